//! Runs LLVM's tools.

use std::{fs, process::Command};

/// Runs a tool on `input`, and gives what it wrote.
pub fn run(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (from, to) = (folder.path().join("input"), folder.path().join("output"));
    fs::write(&from, input).unwrap();
    let output = command.arg(&from).arg("-o").arg(&to).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    fs::read(to).unwrap()
}

/// LLVM's options for a target such as `gfx90a:xnack-`. A `/64` after it asks for wave64.
pub fn options(target: &str) -> [String; 2] {
    let (target, wave64) = target.strip_suffix("/64").map_or((target, None), |rest| (rest, Some("wavefrontsize64+")));
    let mut parts = target.split(':');
    let processor = parts.next().unwrap();
    let features = parts.chain(wave64).map(|feature| feature.split_at(feature.len() - 1));
    let features: Vec<_> = features.map(|(name, sign)| format!("{sign}{name}")).collect();
    [format!("-mcpu={processor}"), format!("-mattr={}", features.join(","))]
}

pub fn assemble(target: &str, text: &str) -> Vec<u8> {
    let mut assembler = Command::new("llvm-mc-22");
    run(assembler.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj"]).args(options(target)), text.as_bytes())
}

/// Assembles and links a code object.
pub fn build(target: &str, text: &str) -> Vec<u8> {
    run(Command::new("ld.lld-22").args(["-shared", "--threads=1"]), &assemble(target, text))
}
