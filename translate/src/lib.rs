//! Translates a code object for another AMD GPU: bytes in, bytes and a report out.
//!
//! ```text
//! elf -> find -> plan -> lower (rules, temporaries) -> waits -> hazards -> layout -> link -> elf
//! ```
//!
//! The *guest* is the processor that the object was built for, and the *host* the one that is to run it.
//! `docs/translator.md` describes each step.

#![forbid(unsafe_code)]

mod body;
mod counters;
mod elf;
mod error;
mod find;
mod hazards;
mod layout;
mod link;
mod liveness;
mod lower;
mod meaning;
mod pair;
mod parallel;
mod pipeline;
mod plan;
mod registers;
mod report;
mod rules;
mod select;
#[cfg(test)]
mod unit_tests;
mod waits;

#[rustfmt::skip]
mod generated {
    pub mod ops;
}

use std::borrow::Cow;

pub use error::{Error, Place, Reason, Refusal};
use isa::Target;
pub use pair::{Gap, Pair};
pub use report::{Kernel, Report, Status};

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub host: Target,
    /// Whether dispatches can be given more scratch. If not, a kernel that needs more is refused.
    pub can_add_scratch: bool,
    /// Fills [`Report::blockers`]. It does not change the image.
    pub list_blockers: bool,
    /// How many threads to use. It does not change the image.
    pub jobs: usize,
}

impl Options {
    pub fn new(host: Target) -> Self {
        Self { host, can_add_scratch: true, list_blockers: false, jobs: 1 }
    }
}

pub struct Translation<'a> {
    /// The input itself if it is native to the host. Refused kernels are in it, and trap.
    pub image: Cow<'a, [u8]>,
    pub report: Report,
}

/// The target that a code object was built for. Only the ELF header is read.
pub fn identify(image: &[u8]) -> Result<Target, Error> {
    elf::identify(image).map(|(_, target)| target)
}

/// The result depends on nothing but the arguments.
pub fn translate<'a>(image: &'a [u8], options: &Options) -> Result<Translation<'a>, Error> {
    let object = elf::Object::parse(image)?;
    if object.target.runs_on(options.host) {
        return Ok(Translation { image: image.into(), report: Report::of_native(&object) });
    }
    let pair = Pair::new(object.target, options.host)?;
    let (image, report) = pipeline::run(&object, pair, options)?;
    Ok(Translation { image: image.into(), report })
}
