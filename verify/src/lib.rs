//! A static checker of AMD GPU code objects.
//!
//! It finds the code by itself, and shows for every path through it that
//!
//! - no register is touched while a memory operation still owns it;
//! - instructions that the hardware does not interlock are far enough apart;
//! - each instruction exists, with operands that the processor can supply;
//! - each kernel's descriptor and metadata are legal, agree, and cover what its code uses.
//!
//! Both sides of every branch count as taken. The rules come from LLVM, Mesa and AMD's manuals; none was tried on a
//! GPU. Nothing here is shared with the translator, whose output it judges.
//!
//! ```no_run
//! use rjitsu_verify::{Rules, check};
//!
//! let report = check(&std::fs::read("kernels.co")?, Rules::Llvm)?;
//! for finding in &report.findings {
//!     println!("{finding}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod address;
mod banks;
mod descriptor;
mod errata;
mod finding;
mod flow;
mod graph;
mod hazards;
mod image;
mod kind;
mod launch;
mod metadata;
mod node;
mod operands;
mod program;
mod rule;
mod usage;
mod waits;

use std::collections::HashSet;

pub use finding::{Detail, Finding, Site, Unit};
pub use image::Error;
pub use rule::{Rule, Rules};

/// The outcome of [`check`].
#[derive(Clone, Debug)]
pub struct Report {
    pub target: isa::Target,
    pub kernels: usize,
    /// How many bytes of instructions were reached, and so checked.
    pub code_bytes: u64,
    /// In the order of their addresses, after those that concern no instruction.
    pub findings: Vec<Finding>,
}

/// Checks a linked code object of version 4 or later.
pub fn check(bytes: &[u8], rules: Rules) -> Result<Report, Error> {
    let image = image::Image::parse(bytes)?;
    let mut findings = finding::Findings::new(rules);
    let program = program::Program::check(&image, &mut findings);
    let metadata = metadata::read(&image, &mut findings);
    for kernel in &image.kernels {
        launch::check(&image, kernel, metadata.get(kernel.name), &program.usage(kernel), &mut findings);
    }
    Ok(Report {
        target: image.target,
        kernels: image.kernels.len(),
        code_bytes: program.code_bytes,
        findings: findings.finish(&image),
    })
}

/// The strict rules that a translation breaks in a function where its input does not. Compilers do not keep them all.
pub fn added_findings(input: &[u8], translation: &[u8]) -> Result<Vec<Finding>, Error> {
    let (before, mut after) = (check(input, Rules::Strict)?.findings, check(translation, Rules::Strict)?.findings);
    let inherited: HashSet<_> = before.iter().map(|finding| (finding.rule, finding.symbol.as_deref())).collect();
    after.retain(|finding| !inherited.contains(&(finding.rule, finding.symbol.as_deref())));
    Ok(after)
}
