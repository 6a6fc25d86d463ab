//! Tests of the built library and command, on the real ROCr and HIP over the simulated driver.
//! Run them with scripts/test, which fetches what they need.

mod blind;
mod bundles;
mod cache;
mod command;
mod corpus;
mod identity;
mod launching;
mod library;
mod loading;
mod programs;
mod support;
mod verifying;

use libtest_mimic::Arguments;

fn main() {
    let groups = [
        programs::trials,
        corpus::trials,
        blind::trials,
        launching::trials,
        loading::trials,
        identity::trials,
        cache::trials,
        bundles::trials,
        command::trials,
        verifying::trials,
        library::trials,
    ];
    libtest_mimic::run(&Arguments::from_args(), groups.iter().flat_map(|group| group()).collect()).exit();
}
