//! The translator against its judges: LLVM makes the input, the emulator runs both sides, and the static checker reads
//! every output.

mod build;
mod corpus;
mod exhaustive;
mod files;
mod flow;
mod fuzz;
mod judge;
mod objects;
mod probe;
mod siblings;
