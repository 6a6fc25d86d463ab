//! Why a dispatch did not finish, and where.

use std::fmt;

/// A [`Reason`] on its way up from an instruction. The box keeps the usual result one word wide.
pub(crate) type Fault = Box<Reason>;

/// What a wave tried to do with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Load from it.
    Read,
    /// Store to it.
    Write,
    /// Run code from it.
    Fetch,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(["readable", "writable", "executable"][*self as usize])
    }
}

/// Why the emulator stopped. Sizes are in bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // The messages say what each means.
pub enum Reason {
    #[error("this GPU has no such instruction")]
    IllegalInstruction,
    #[error("the emulator does not implement {0}")]
    Unimplemented(String),
    #[error("the hardware's behaviour is undefined: {0}")]
    Undefined(String),
    #[error("{register} is used before a wait has shown that the load into it is complete")]
    UseBeforeWait { register: String },
    #[error("{register} lies beyond the registers that the descriptor allocates")]
    RegisterOutOfRange { register: String },
    #[error("LDS address {address:#x} lies beyond the workgroup's {size} bytes")]
    LdsOutOfRange { address: u32, size: u32 },
    #[error("scratch address {address:#x} lies beyond the work-item's {size} bytes")]
    ScratchOutOfRange { address: u64, size: u32 },
    #[error("address {address:#x} is not {access} on the GPU")]
    MemoryFault { address: u64, access: Access },
    #[error("the kernel trapped with code {0}")]
    Trap(u32),
    #[error("every wave is waiting at a barrier that cannot complete")]
    Deadlock,
    #[error("the limit of {0} instructions was reached")]
    StepLimit(u64),
    #[error("the queue was destroyed")]
    Cancelled,
    #[error("its code object was built for {image}")]
    WrongIsa { image: String },
    #[error("its descriptor is invalid: {0}")]
    BadDescriptor(&'static str),
    #[error("a workgroup must have 1 to 1024 work-items")]
    BadDimensions,
    #[error("the dispatch gives {given} bytes of {segment} segment, and the descriptor needs {needed}")]
    SegmentTooSmall { segment: &'static str, given: u32, needed: u32 },
    #[error("it needs {needed} bytes of LDS, and the GPU has {limit}")]
    TooMuchLds { needed: u32, limit: u32 },
    #[error("a workgroup of {waves} waves with {registers} vector registers each does not fit the register file")]
    WorkgroupDoesNotFit { waves: usize, registers: usize },
}

/// The instruction at which a wave stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Its address in the code object, as a disassembler shows it. For code without one, its GPU address.
    pub address: u64,
    /// The nearest function symbol before it, and the distance from that.
    pub symbol: Option<(String, u64)>,
    /// The instruction in LLVM's syntax.
    pub instruction: String,
    /// The id of the wave's workgroup.
    pub workgroup: [u32; 3],
    /// The wave's number in its workgroup.
    pub wave: usize,
}

/// A dispatch that did not finish. It prints as a full diagnostic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    /// The simulated processor.
    pub gpu: &'static str,
    /// The kernel's symbol.
    pub kernel: String,
    /// `None` if the launch itself was at fault.
    pub location: Option<Box<Location>>,
    /// What went wrong.
    pub reason: Reason,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { gpu, kernel, location, reason } = self;
        match location.as_deref() {
            None => writeln!(f, "cannot launch kernel `{kernel}` on {gpu}")?,
            Some(Location { address, symbol, instruction, workgroup: [x, y, z], wave }) => {
                writeln!(f, "kernel `{kernel}` stopped on {gpu}, in wave {wave} of workgroup ({x}, {y}, {z})")?;
                match symbol {
                    Some((name, offset)) => writeln!(f, "  at {address:#x} ({name}+{offset:#x}): {instruction}")?,
                    None => writeln!(f, "  at {address:#x}: {instruction}")?,
                }
            }
        }
        write!(f, "  reason: {reason}")
    }
}

impl std::error::Error for Stop {}
