//! Blind runs: corpus kernels that we know nothing about, on made-up arguments and memory. Whatever a
//! kernel writes on its own GPU, its translation must write on the host.
//!
//! `RJITSU_BLIND_SEED` picks another sample, and `RJITSU_BLIND_KERNELS` says how many to take from each package.

mod kernel;
mod recipe;
mod trace;

use std::collections::BTreeMap;
use std::path::Path;

use fastrand::Rng;
use libtest_mimic::Trial;
use translate::{Options, Translation};

use crate::programs::PAIRS;
use crate::support::{corpus, llvm, trial};
use kernel::Kernel;
use recipe::Recipe;
use trace::{Halt, Likeness, Subject, Trace, run};

/// How many kernels of each package must be compared.
const QUOTAS: &[(&str, usize)] =
    &[("bitsandbytes", 130), ("jax-pjrt", 110), ("jax-plugin", 8), ("triton", 8), ("aiter", 50)];
/// How many recipes are tried on each kernel.
const ATTEMPTS: usize = 16;

pub fn trials() -> Vec<Trial> {
    let rows = PAIRS.iter().flat_map(|&((guest, _), host)| QUOTAS.iter().map(move |&row| (guest, host, row)));
    rows.map(|(guest, host, (package, quota))| {
        trial(format!("blind::{package}::{guest}_on_{host}"), move || sample(package, guest, host, quota))
    })
    .collect()
}

fn setting(name: &str) -> Option<usize> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().parse().unwrap_or_else(|_| panic!("{name}={value} is not a whole number")))
}

fn sample(package: &str, guest: &str, host: &str, quota: usize) {
    let mut random = Rng::with_seed(setting("RJITSU_BLIND_SEED").unwrap_or(0) as u64);
    let files = corpus(guest, &format!("{package}-"));
    let mut kernels: Vec<_> = files.iter().flat_map(|file| Kernel::all_in(file)).collect();
    random.shuffle(&mut kernels);

    let (mut translations, mut tally, mut shares, mut mismatches) =
        (BTreeMap::new(), BTreeMap::new(), Vec::new(), Vec::new());
    for kernel in &kernels {
        if shares.len() == setting("RJITSU_BLIND_KERNELS").unwrap_or(quota) {
            break;
        }
        let translation = translations.entry(&kernel.file).or_insert_with(|| translated(&kernel.file, host));
        let verdict = judge(kernel, translation, guest, host, random.fork());
        *tally.entry(verdict.name()).or_insert(0) += 1;
        if let Verdict::Compared { share, likeness } = verdict {
            shares.push(share);
            if let Likeness::Different(how) = likeness {
                mismatches.push(format!("{} in {}: {how}", kernel.name, kernel.file.display()));
            }
        }
    }
    shares.sort_by(f64::total_cmp);
    let median = shares.get(shares.len() / 2).copied().unwrap_or(0.0);
    println!(
        "{package}, {guest} on {host}: {tally:?}; the median kernel ran {:.0}% of its instructions",
        100.0 * median
    );
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
    assert!(shares.len() >= setting("RJITSU_BLIND_KERNELS").map_or(quota, |_| 1), "too few kernels could be compared");
    assert!(median >= 0.5, "too little of the code ran");
}

fn translated(file: &Path, host: &str) -> Translation<'static> {
    let code = std::fs::read(file).unwrap();
    let translation = translate::translate(&code, &Options::new(host.parse().unwrap()));
    let Translation { image, report } = translation.unwrap_or_else(|why| panic!("{}: {why}", file.display()));
    llvm::assert_no_new_findings(file, &image);
    Translation { image: image.into_owned().into(), report }
}

enum Verdict {
    /// `share` is how much of the kernel's code ran.
    Compared {
        share: f64,
        likeness: Likeness,
    },
    LeftOut(&'static str),
}

impl Verdict {
    fn name(&self) -> &'static str {
        match self {
            Self::Compared { likeness: Likeness::Same, .. } => "same",
            Self::Compared { likeness: Likeness::Close, .. } => "same but for matrix rounding",
            Self::Compared { likeness: Likeness::Different(_), .. } => "different",
            Self::LeftOut(why) => why,
        }
    }
}

fn judge(kernel: &Kernel, translation: &Translation, guest: &str, host: &str, mut random: Rng) -> Verdict {
    let report = translation.report.kernels.iter().find(|other| other.name == kernel.name).unwrap();
    if report.refusal.is_some() {
        return Verdict::LeftOut("refused");
    }
    let lds_limit = translation.report.host.processor.lds_limit().min(translation.report.guest.processor.lds_limit());
    if kernel.static_lds + kernel.known_dynamic_lds() > lds_limit {
        return Verdict::LeftOut("too much LDS");
    }

    // Climb towards the recipe that runs the most code, among those whose result does not depend on wave order.
    let code = std::fs::read(&kernel.file).unwrap();
    let original = Subject { kernel, code: &code, gpu: guest, allowance: 1 };
    let (mut best, mut left_out): (Option<(Recipe, Trace)>, _) = (None, "wrote nothing, or never finished");
    for _ in 0..ATTEMPTS {
        let mut recipe = match &best {
            Some((recipe, _)) if random.bool() => recipe.varied(&mut random),
            _ => Recipe::new(kernel, lds_limit, &mut random),
        };
        let mut outcome = run(original, &recipe, 0);
        if outcome.as_ref().is_err_and(Halt::is_only_in_strict_mode) {
            recipe.strict = false;
            outcome = run(original, &recipe, 0);
        }
        let Ok(trace) = outcome else { continue };
        if trace.wrote_nothing() || best.as_ref().is_some_and(|(_, best)| best.distinct >= trace.distinct) {
            continue;
        }
        let repeats = |order| run(original, &recipe, order).is_ok_and(|again| again.written == trace.written);
        if !(1..=3).all(repeats) {
            left_out = "depends on wave order";
            continue;
        }
        let enough = trace.distinct * 10 >= kernel.instructions * 9;
        best = Some((recipe, trace));
        if enough {
            break;
        }
    }
    let Some((recipe, expected)) = best else { return Verdict::LeftOut(left_out) };
    let likeness = match run(Subject { kernel, code: &translation.image, gpu: host, allowance: 100 }, &recipe, 0) {
        Ok(got) => got.likeness(&expected, kernel.sums_in_hardware_order),
        Err(Halt::Stopped(stop)) => Likeness::Different(stop.to_string()),
        Err(Halt::TooManyPages) => Likeness::Different("it strayed over too much memory".into()),
    };
    Verdict::Compared { share: f64::min(expected.distinct as f64 / kernel.instructions as f64, 1.0), likeness }
}
