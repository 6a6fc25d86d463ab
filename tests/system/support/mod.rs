//! Building fixtures, running them, and asking LLVM about the results.

mod build;
pub mod llvm;
mod run;

use std::path::{Path, PathBuf};

pub use build::{Build, artifact, corpus, corpus_file, dev_dir, scratch_dir};
use libtest_mimic::Trial;
pub use run::{Machine, Output, rjitsu, run};

/// The pair for tests that are about the runtime and not about a pair.
pub const GUEST: &str = "gfx950";
pub const HOST: &str = "gfx942";

/// A test that fails by panicking.
pub fn trial(name: impl Into<String>, body: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        body();
        Ok(())
    })
}

/// A test for each function, named after it and its module.
macro_rules! trials {
    ($($function:ident),* $(,)?) => {
        vec![$($crate::support::trial(
            concat!(module_path!(), "::", stringify!($function)).trim_start_matches("system::"),
            $function,
        )),*]
    };
}
pub(crate) use trials;

/// The files in a folder whose names contain `part`, in order.
pub fn files(dir: &Path, part: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap());
    let matching = entries.filter(|entry| entry.file_name().to_string_lossy().contains(part));
    let mut paths: Vec<_> = matching.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// `bytes` with every `from` changed to `to`, which is as long.
pub fn replace(mut bytes: Vec<u8>, from: &[u8], to: &[u8]) -> Vec<u8> {
    let places: Vec<_> =
        bytes.windows(from.len()).enumerate().filter(|(_, at)| *at == from).map(|(at, _)| at).collect();
    assert!(!places.is_empty(), "there is no {}", from.escape_ascii());
    places.into_iter().for_each(|at| bytes[at..at + from.len()].copy_from_slice(to));
    bytes
}
