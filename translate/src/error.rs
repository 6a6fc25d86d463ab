//! Why an object, or one kernel of it, was not translated.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Gap;

/// The whole object cannot be translated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("it is an offload bundle, not a bare code object; unpack it with `clang-offload-bundler --unbundle`")]
    Bundle,
    #[error("it is not an AMD GPU code object: {0}")]
    Foreign(&'static str),
    #[error("it is truncated or damaged: {0}")]
    Malformed(String),
    #[error("it is a code object of version {0}; only versions 4 to 6 can be translated")]
    Version(u32),
    #[error("it was built for an unknown processor (ELF machine {0:#x})")]
    UnknownProcessor(u8),
    #[error("it has {0}, which cannot be translated")]
    Unsupported(&'static str),
    #[error(transparent)]
    Pair(#[from] Gap),
}

impl Error {
    pub(crate) fn malformed(what: impl ToString) -> Self {
        Self::Malformed(what.to_string())
    }
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Self {
        Self::malformed(error)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Reason {
    #[error("the code runs into the word {0:#010x}, which is no instruction")]
    Undecodable(u32),
    #[error("control goes outside the code, or into the middle of an instruction")]
    BadTarget,
    #[error("this kind of control flow cannot be followed")]
    ControlFlow,
    #[error("an address is built from the program counter in a way that cannot be followed")]
    UnknownAddress,
    #[error("the host lacks this instruction, and no rule expands it")]
    NoRule,
    #[error("the host has another FP8 format, and no rule converts between the two")]
    Fp8Format,
    #[error("no rule takes the instruction with these operands and modifiers")]
    Form,
    #[error("it may run while VGPRs are indexed, which would redirect the code that replaces it")]
    Indexing,
    #[error("its replacement needs a register, and none can be freed here")]
    NoRegister,
    #[error("its replacement must spill a register, and no place on the stack is known to be free")]
    NoSpillSlot,
    #[error("a branch cannot be made to reach its target")]
    BranchRange,
    #[error("it calls code that also runs in another wave size")]
    WaveSize,
    #[error("it needs {needed} bytes of LDS, and the host has {limit}")]
    Lds { needed: u32, limit: u32 },
    #[error("it needs {needed} vector registers, and its largest workgroup leaves the host {limit}")]
    Registers { needed: u32, limit: u32 },
    #[error("it needs {needed} bytes of scratch a lane, and the host allows {limit}")]
    Scratch { needed: u32, limit: u32 },
    #[error("it needs more scratch than its dispatches ask for, and they cannot be rewritten")]
    CannotAddScratch,
    #[error("its descriptor asks for {0}, which the host lacks")]
    Descriptor(String),
}

/// An instruction of the guest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// From the start of its section.
    pub offset: u32,
    /// Empty if it does not decode.
    pub instruction: String,
}

/// Why a kernel or a function was not translated. It prints as one line.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub reason: Reason,
    pub place: Option<Place>,
}

impl From<Reason> for Refusal {
    fn from(reason: Reason) -> Self {
        Self { reason, place: None }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, ".text+{:#x}", self.offset)?;
        if self.instruction.is_empty() { Ok(()) } else { write!(f, ": {}", self.instruction) }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.place {
            Some(place) => write!(f, "at {place}: {}", self.reason),
            None => self.reason.fmt(f),
        }
    }
}

/// A refusal inside the pipeline: the guest's address, and the reason.
pub(crate) type Blocker = (u32, Reason);
