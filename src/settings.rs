//! The `RJITSU_*` variables. They are read once, so a program that changes them cannot split a run in two.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;

use etcetera::BaseStrategy;
use isa::Target;
use tracing::Level;
use tracing_subscriber::filter::Targets;

use crate::log;
use crate::text::Inert;

const DEFAULT_CACHE_SIZE: u64 = 10 << 30;

pub struct Settings {
    pub disabled: bool,
    pub guest: Option<Target>,
    /// None if the cache is off, or there is no home to keep it in.
    pub cache_dir: Option<PathBuf>,
    pub cache_size: u64,
    pub dump_dir: Option<PathBuf>,
}

/// The first call also starts the log.
pub fn get() -> &'static Settings {
    static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
        log::start(parsed("RJITSU_LOG", log_filter).unwrap_or_else(|| Targets::new().with_default(log::DEFAULT_LEVEL)));
        let cache_size = parsed("RJITSU_CACHE_SIZE", size).unwrap_or(DEFAULT_CACHE_SIZE);
        let default_cache_dir = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("rjitsu"));
        Settings {
            disabled: parsed("RJITSU_DISABLE", switch).unwrap_or(false),
            guest: parsed("RJITSU_GUEST", target),
            cache_dir: folder("RJITSU_CACHE_DIR").or_else(default_cache_dir).filter(|_| cache_size > 0),
            cache_size,
            dump_dir: folder("RJITSU_DUMP_DIR"),
        }
    });
    &SETTINGS
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.as_encoded_bytes().trim_ascii().is_empty())
}

/// Made absolute now, as the program may change its working folder.
fn folder(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(variable(name)?);
    // Container files and service units do not expand `~`.
    let home_relative = path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    std::path::absolute(home_relative.unwrap_or(path)).ok()
}

fn parsed<T>(name: &str, parse: fn(&str) -> Result<T, String>) -> Option<T> {
    let value = variable(name)?;
    let value = value.to_string_lossy();
    let complain = |why: &String| log::print(Level::ERROR, Inert(format_args!("ignoring {name}={value}: {why}")));
    parse(&value).inspect_err(complain).ok()
}

/// Neither case nor spaces matter in any value.
fn plain(value: &str) -> String {
    value.split_whitespace().collect::<String>().to_ascii_lowercase()
}

/// A target as people write it: `gfx942`, `GFX90A:xnack-`.
pub fn target(value: &str) -> Result<Target, String> {
    plain(value).parse::<Target>().map_err(|why| why.to_string())
}

fn switch(value: &str) -> Result<bool, String> {
    match plain(value).as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => Err("expected 1 or 0".into()),
    }
}

fn size(value: &str) -> Result<u64, String> {
    let size = plain(value).parse::<bytesize::ByteSize>();
    size.map(|size| size.as_u64()).map_err(|_| "expected a size such as 500M, 10G or 2GiB, or 0 for no cache".into())
}

fn log_filter(value: &str) -> Result<Targets, String> {
    // Any word parses as a module's name, so a misspelt level would silently match nothing.
    let ours = |filter: &Targets| filter.iter().all(|(module, _)| module.starts_with("rjitsu"));
    let filter = plain(value).parse::<Targets>().ok().filter(ours);
    let filter = filter.ok_or("expected off, error, warn, info, debug, or a filter such as rjitsu::cache=debug")?;
    Ok(if filter.default_level().is_some() { filter } else { filter.with_default(log::DEFAULT_LEVEL) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        for (text, bytes) in
            [("0", 0), ("4096", 4096), ("10G", 10_000_000_000), (" 2 gib ", 2 << 30), ("1.5mb", 1_500_000)]
        {
            assert_eq!(size(text), Ok(bytes), "{text}");
        }
        for text in ["big", "-1", "10 Q", "G"] {
            assert!(size(text).is_err(), "{text}");
        }
    }

    #[test]
    fn switches() {
        assert_eq!(
            ["1", " Yes", "OFF", "0", "maybe"].map(|text| switch(text).ok()),
            [Some(true), Some(true), Some(false), Some(false), None]
        );
    }

    #[test]
    fn targets() {
        assert_eq!(target(" GFX90A : xnack- ").unwrap().to_string(), "gfx90a:xnack-");
        assert!(target("gfx9999").is_err());
    }

    #[test]
    fn a_filter_for_one_module_keeps_the_others_warnings() {
        let filter = log_filter("rjitsu::cache = DEBUG").unwrap();
        assert!(filter.would_enable("rjitsu::cache", &Level::DEBUG));
        assert!(filter.would_enable("rjitsu::hooks", &Level::WARN));
        assert!(!filter.would_enable("rjitsu::hooks", &Level::INFO));
        assert!(log_filter("Info").unwrap().would_enable("rjitsu::hooks", &Level::INFO));
        assert!(log_filter("verbose").is_err());
    }
}
