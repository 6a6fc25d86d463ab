//! The environment variables.

use crate::{Gpu, Options};

/// ROCr keeps one doorbell page and one render node for each; eight is the largest real machine.
const MAX_GPUS: usize = 8;

#[derive(Debug)]
pub(super) struct Settings {
    pub gpus: Vec<Gpu>,
    pub options: Options,
}

impl Settings {
    /// `None` if no GPU is asked for. An error is a message that names the variable.
    pub fn from_env() -> Result<Option<Self>, String> {
        Self::parse(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    }

    fn parse(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let read =
            |name: &str| variable(name).map(|value| value.trim().to_lowercase()).filter(|value| !value.is_empty());
        let Some(list) = read("RJITSU_SIM_GPU") else { return Ok(None) };
        let gpus: Vec<Gpu> = list
            .split(',')
            .map(str::parse)
            .collect::<Result<_, _>>()
            .map_err(|error| format!("RJITSU_SIM_GPU: {error}"))?;
        if gpus.len() > MAX_GPUS {
            return Err(format!("RJITSU_SIM_GPU: {} GPUs are listed, and the limit is {MAX_GPUS}", gpus.len()));
        }

        let clashes =
            |gpu: &&Gpu| gpu.stand_in() != **gpu && gpus.iter().any(|other| other.family() == gpu.stand_in().family());
        if let Some(gpu) = gpus.iter().find(clashes) {
            return Err(format!("RJITSU_SIM_GPU: {} cannot be listed with gfx1200 or gfx1201", gpu.name()));
        }

        let mut options = Options::default();
        if let Some(seed) = read("RJITSU_SIM_SEED") {
            options.seed = seed.parse().map_err(|_| format!("RJITSU_SIM_SEED: `{seed}` is not a whole number"))?;
        }
        for (name, option) in [("RJITSU_SIM_STRICT", &mut options.strict), ("RJITSU_SIM_PRELOAD", &mut options.preload)]
        {
            match read(name).as_deref() {
                None => {}
                Some("1" | "on" | "true" | "yes") => *option = true,
                Some("0" | "off" | "false" | "no") => *option = false,
                Some(other) => return Err(format!("{name}: `{other}` is neither 0 nor 1")),
            }
        }
        Ok(Some(Self { gpus, options }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(pairs: &[(&str, &str)]) -> Result<Option<Settings>, String> {
        Settings::parse(|name| pairs.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string()))
    }

    #[test]
    fn case_and_spaces_are_forgiven() {
        let settings =
            parse(&[("RJITSU_SIM_GPU", " GFX942 , gfx1250 : A0 "), ("RJITSU_SIM_STRICT", " Off")]).unwrap().unwrap();
        let gpus: Vec<_> = settings.gpus.iter().map(|gpu| (gpu.name(), gpu.revision())).collect();
        assert_eq!(gpus, [("gfx942", 1), ("gfx1250", 0)]);
        assert!(!settings.options.strict);
    }

    #[test]
    fn no_gpu_means_no_simulation() {
        assert!(parse(&[("RJITSU_SIM_SEED", "junk")]).unwrap().is_none());
        assert!(parse(&[("RJITSU_SIM_GPU", " ")]).unwrap().is_none());
    }

    #[test]
    fn a_bad_value_names_its_variable() {
        for gpus in ["gfx1", "gfx942,", "gfx942:z9", "gfx11-generic", "gfx1201,gfx1250", &["gfx942"; 9].join(",")] {
            assert!(parse(&[("RJITSU_SIM_GPU", gpus)]).unwrap_err().starts_with("RJITSU_SIM_GPU: "), "{gpus}");
        }
        for name in ["RJITSU_SIM_SEED", "RJITSU_SIM_STRICT", "RJITSU_SIM_PRELOAD"] {
            assert!(parse(&[("RJITSU_SIM_GPU", "gfx942"), (name, "maybe")]).unwrap_err().starts_with(name));
        }
    }
}
