//! The checker against what compilers make, whole and damaged.

#[path = "../common/mod.rs"]
mod common;
mod corpus;
mod damage;
mod matrix;
mod mutants;

fn is_long_run() -> bool {
    std::env::var_os("RJITSU_LONG").is_some()
}
