//! Assembling snippets, and building and running HIP programs.

mod hip;
pub mod numbers;
mod single;
mod snippet;

use std::path::{Path, PathBuf};
use std::process::Command;

pub use hip::{Program, Ran};
pub use single::Single;
pub use snippet::{Snippet, assemble};

/// One processor of each family.
pub const FAMILIES: [&str; 11] = [
    "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250",
];

pub fn dev_dir() -> PathBuf {
    std::env::var_os("RJITSU_DEV_DIR").expect("RJITSU_DEV_DIR is not set: use scripts/test").into()
}

/// What a folder holds, in order. There must be something.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = std::fs::read_dir(folder).unwrap_or_else(|error| panic!("{}: {error}", folder.display()));
    let mut paths: Vec<PathBuf> = listing.map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty(), "{} is empty", folder.display());
    paths.sort();
    paths
}

fn run_tool(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}\n{}", String::from_utf8_lossy(&output.stderr));
}
