//! The decoder, the encoder and the printer against LLVM 22.

mod corpus;
mod judge;
mod random;
