//! The simulator against outside evidence: CPU references, AMD's guides, and code that compilers made.

mod arithmetic;
mod corpus;
mod differences;
mod driver;
mod forms;
mod lanes;
mod matrix;
mod memory_model;
mod programs;
mod strictness;
mod support;
mod triton;
