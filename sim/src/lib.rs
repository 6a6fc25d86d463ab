//! An emulator of AMD GPUs, from gfx900 to gfx1250, built to expose wrong code rather than to forgive it.
//!
//! There are two ways in. Preloaded as `librjitsu_sim.so`, it stands in for the kernel driver, so that the real ROCr
//! and HIP run on the GPUs that `RJITSU_SIM_GPU` names. As a Rust library, a [`Machine`] runs one dispatch at a time on
//! plain memory:
//!
//! ```no_run
//! use rjitsu_sim::{Dispatch, Machine, Options};
//!
//! let mut machine = Machine::new("gfx942".parse()?, Options::default())?;
//! let module = machine.load(&std::fs::read("double.co")?)?;
//! let buffer = machine.upload(&[1; 256]);
//! let kernargs = &buffer.to_le_bytes();
//! let dispatch = Dispatch { grid: [64, 1, 1], workgroup: [64, 1, 1], kernargs, ..Dispatch::default() };
//! machine.run(module.kernel("double").ok_or("no such kernel")?, &dispatch)?;
//! assert_eq!(machine.read(buffer, 256)?, [2; 256]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `docs/simulator.md` says what is checked and what is assumed.

#![warn(missing_docs)]

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
compile_error!("the simulator, like ROCm, needs x86-64 Linux");

mod driver;
mod emulator;
mod float;
mod gpu;
mod machine;
mod memory;
mod ops;
mod stop;

pub use emulator::{Options, Statistics};
pub use gpu::{Gpu, ParseGpuError};
pub use machine::{Dispatch, Machine, MachineError, Module};
pub use ops::check_instruction;
pub use stop::{Access, Location, Reason, Stop};
