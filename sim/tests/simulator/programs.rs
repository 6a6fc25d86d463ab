//! The self-checking HIP kernels, compiled by clang for each family, against their CPU references.

use isa::Processor;

use crate::support::{FAMILIES, Program};

fn check(name: &str, options: &str, gpus: &[&str]) {
    let source = format!("fixtures/kernels/{name}.hip");
    let (unknown, known): (Vec<&str>, Vec<&str>) = gpus.iter().partition(|gpu| **gpu == "gfx1250");
    let program = Program::build(&source, &known, options);
    for (seed, gpu) in known.iter().enumerate() {
        program.run(&format!("RJITSU_SIM_GPU={gpu} RJITSU_SIM_SEED={seed}"), &[]).passed().printed("\nok ");
    }
    if unknown.is_empty() {
        return;
    }
    // HIP does not know gfx1250, so it is told of a gfx1201, and the code gets the label and the mark that the
    // simulator's own tool would give it.
    let stand_in = u32::from(Processor::by_name("gfx1201").unwrap().machine);
    let disguised = Program::build(&source, &unknown, options).relabelled("gfx1250", "gfx1201", |header| {
        header[15] = header[48];
        header[48..52].copy_from_slice(&stand_in.to_le_bytes());
    });
    disguised.run("RJITSU_SIM_GPU=gfx1201", &[]).passed().printed("\nok ");
}

macro_rules! programs {
    ($($name:ident: $wave64:expr;)*) => {$(
        mod $name {
            #[test]
            fn optimised() {
                super::check(stringify!($name), "-O2", &super::FAMILIES);
            }

            #[test]
            fn unoptimised() {
                super::check(stringify!($name), "-O0", &super::FAMILIES);
            }

            #[test]
            fn wave64_in_cu_mode() {
                super::check(stringify!($name), "-O2 -mwavefrontsize64 -mcumode", $wave64);
            }
        }
    )*};
}

// HIP's shuffles do not cross the halves of a wave of 64 before gfx12, so programs that use them would fail there.
programs! {
    floating: &["gfx1010", "gfx1030", "gfx1100", "gfx1201"];
    integer: &["gfx1010", "gfx1030", "gfx1100", "gfx1201"];
    memory: &["gfx1010", "gfx1030", "gfx1100", "gfx1201"];
    linear_algebra: &["gfx1201"];
    reductions: &["gfx1201"];
}
