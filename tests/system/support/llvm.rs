//! What LLVM's tools make of a file.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use isa::Processor;

use super::run;

#[derive(Debug, Default, PartialEq)]
pub struct Sizes {
    pub kernarg: u32,
    pub group: u32,
    pub private: u32,
}

pub fn tool(name: &str, arguments: &[&str], file: &Path) -> String {
    run(Command::new(format!("llvm-{name}-22")).args(arguments).arg(file)).succeeded().stdout
}

/// Each kernel's sizes, from the metadata note.
pub fn kernels(file: &Path) -> BTreeMap<String, Sizes> {
    let (mut kernels, mut sizes) = (BTreeMap::new(), Sizes::default());
    // Keys are in alphabetical order, so a kernel's sizes come before its symbol.
    for line in tool("readelf", &["--notes"], file).lines() {
        let Some((key, value)) = line.trim_start_matches([' ', '-']).split_once(": ") else { continue };
        let number = || value.trim().parse().unwrap();
        match key {
            ".kernarg_segment_size" => sizes.kernarg = number(),
            ".group_segment_fixed_size" => sizes.group = number(),
            ".private_segment_fixed_size" => sizes.private = number(),
            ".symbol" => {
                _ = kernels.insert(value.trim().trim_end_matches(".kd").to_owned(), std::mem::take(&mut sizes))
            }
            _ => {}
        }
    }
    kernels
}

/// The file says that it is for `processor`, and both LLVM and the static checker find its code valid there.
pub fn assert_is_code_for(file: &Path, processor: &str) {
    let header = tool("readelf", &["--file-header"], file);
    assert!(header.split([' ', ',', '\n']).any(|word| word == processor), "{header}");
    // LLVM reads the halves of registers only when it is told to.
    let has_halves = Processor::by_name(processor).unwrap().generation() > 10;
    let features = if has_halves { "--mattr=+real-true16" } else { "--mattr=" };
    let code = tool("objdump", &["--disassemble", &format!("--mcpu={processor}"), features], file);
    let invalid = |line: &&str| [".long", "<unknown>", "nvalid", "Warning"].iter().any(|sign| line.contains(sign));
    assert_eq!(code.lines().find(invalid), None, "in {}", file.display());
    let findings = verify::check(&std::fs::read(file).unwrap(), verify::Rules::Llvm).unwrap().findings;
    assert_eq!(findings.first().map(ToString::to_string), None, "in {}", file.display());
}

pub fn assert_no_new_findings(input: &Path, translation: &[u8]) {
    let added = verify::added_findings(&std::fs::read(input).unwrap(), translation).unwrap();
    assert_eq!(added.first().map(ToString::to_string), None, "in the translation of {}", input.display());
}
