//! Every self-checking program, on every GPU and pair that suits it, at each optimisation level.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Build, Machine, Output, corpus_file, llvm, run, trial};

/// What the compiler is asked for: a processor, and any flag that changes its mode.
type Guest = (&'static str, &'static str);

/// Programs built for these run on the same GPU, which judges the emulator and the programs. The
/// simulator's own tests do that for fixtures/kernels, on every family.
const NATIVE: &[&str] =
    &["gfx900", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1201"];

/// Programs built for the first run, translated, on the second.
pub const PAIRS: &[(Guest, &str)] = &[(("gfx950", ""), "gfx942"), (("gfx942", ""), "gfx950")];

/// The second runs the first's code under a new label. Each of these runs the programs in [`FOR_SIBLINGS`].
const SIBLINGS: &[(Guest, &str)] = &[
    (("gfx900", ""), "gfx90c"),
    (("gfx1010", ""), "gfx1012"),
    (("gfx1030", ""), "gfx1031"),
    (("gfx1100", ""), "gfx1101"),
    (("gfx1150", ""), "gfx1151"),
    (("gfx1201", ""), "gfx1200"),
];
const FOR_SIBLINGS: &[&str] = &["lanes", "calls", "hiprtc", "bitsandbytes"];

struct Program {
    name: &'static str,
    /// Files under fixtures/, and any flags.
    sources: &'static str,
    levels: &'static [&'static str],
    /// The processors that it can be built for, if not all.
    only: &'static [&'static str],
    /// Text that must be in LLVM's listing of a gfx950 build, or the program no longer tests what it was written for.
    uses: &'static [&'static str],
    /// Corpus files to give it.
    inputs: &'static [&'static str],
    /// How many kernels it launches, if not all that it loads.
    launches: Option<usize>,
    /// False if it has no fat binary, so that only `RJITSU_GUEST` can name its guest.
    carries_code: bool,
}

const PORTABLE: Program = Program {
    name: "",
    sources: "",
    levels: &["-O0", "-O2"],
    only: &[],
    uses: &[],
    inputs: &[],
    launches: None,
    carries_code: true,
};
const FOR_GFX950: Program = Program { only: &["gfx950"], ..PORTABLE };
const LOADER: Program = Program { levels: &["-O2"], carries_code: false, ..PORTABLE };

const PROGRAMS: &[Program] = &[
    Program { name: "lanes", sources: "programs/lanes.hip", ..PORTABLE },
    Program { name: "calls", sources: "programs/calls.hip programs/callback.hip", uses: &["s_swappc_b64"], ..PORTABLE },
    Program { name: "integer", sources: "kernels/integer.hip", ..PORTABLE },
    Program { name: "floating", sources: "kernels/floating.hip", ..PORTABLE },
    Program { name: "memory", sources: "kernels/memory.hip", ..PORTABLE },
    Program { name: "reductions", sources: "kernels/reductions.hip", ..PORTABLE },
    Program { name: "linear_algebra", sources: "kernels/linear_algebra.hip", ..PORTABLE },
    Program {
        name: "mfma_gemm",
        sources: "programs/mfma_gemm.hip",
        uses: &["v_mfma_f32_16x16x32_f16", "v_mfma_f32_32x32x16_bf16", "ds_read_b64_tr_b16", "offen lds"],
        ..FOR_GFX950
    },
    Program {
        name: "gfx950_arithmetic",
        sources: "programs/gfx950_arithmetic.hip",
        uses: &[
            "v_bitop3_b32",
            "v_cvt_pk_f16_f32",
            "v_cvt_pk_bf16_f32",
            "v_dot2",
            "v_permlane16_swap",
            "v_permlane32_swap",
        ],
        ..FOR_GFX950
    },
    // Unoptimised code keeps half of its registers for accumulators, which this program needs for itself.
    Program { name: "spill", sources: "programs/spill.hip", levels: &["-O2"], ..FOR_GFX950 },
    Program {
        name: "preload",
        sources: "programs/preload.hip -mllvm -amdgpu-kernarg-preload-count=16",
        levels: &["-O2"],
        only: &["gfx90a", "gfx942", "gfx950"],
        uses: &[".amdhsa_user_sgpr_kernarg_preload_length"],
        ..PORTABLE
    },
    Program { name: "hiprtc", sources: "programs/hiprtc.hip -lhiprtc", ..LOADER },
    Program {
        name: "triton",
        sources: "programs/triton.hip",
        only: &["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1151", "gfx1201"],
        inputs: &["triton-gemm-f16-64.", "triton-attention-f16-d64."],
        ..LOADER
    },
    Program {
        name: "bitsandbytes",
        sources: "programs/bitsandbytes.hip",
        only: &["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1201"],
        inputs: &["bitsandbytes-rocm715.000"],
        launches: Some(18),
        ..LOADER
    },
];

pub fn trials() -> Vec<Trial> {
    let rows = NATIVE.iter().map(|&gpu| ((gpu, ""), gpu)).chain([PAIRS, SIBLINGS].concat());
    let mut trials = Vec::new();
    for (guest @ (processor, mode), host) in rows {
        let builds = |program: &&Program| program.only.is_empty() || program.only.contains(&processor);
        let is_new = |program: &&Program| processor != host || !program.sources.starts_with("kernels/");
        let is_chosen = |program: &&Program| !SIBLINGS.contains(&(guest, host)) || FOR_SIBLINGS.contains(&program.name);
        for program in PROGRAMS.iter().filter(builds).filter(is_new).filter(is_chosen) {
            for level in program.levels {
                let name = format!("programs::{}::{processor}{mode}_on_{host}{level}", program.name);
                let row = Row { program, guest, level };
                trials
                    .push(trial(name, move || if processor == host { _ = row.native() } else { row.translated(host) }));
            }
        }
    }
    trials
}

struct Row {
    program: &'static Program,
    guest: Guest,
    level: &'static str,
}

impl Row {
    fn command(&self, machine: &Machine) -> Command {
        let (processor, mode) = self.guest;
        let path: PathBuf = match self.program.carries_code {
            true => Build::hip(self.program.sources, processor).with(mode).with(self.level).path(),
            false => Build::hip(self.program.sources, "gfx900").with("--cuda-host-only").path(),
        };
        let mut command = machine.command(&path);
        command.args(self.program.inputs.iter().map(|input| corpus_file(processor, input)));
        command
    }

    /// rjitsu is there, and must leave everything alone.
    fn native(&self) -> Output {
        let machine = Machine::new(self.guest.0);
        let output = run(&mut self.command(&machine)).succeeded().printed("ok ").said("passing native");
        assert!(!machine.path("cache").exists() && machine.dumps("guest").is_empty(), "{output}");
        output.never_said("presenting").never_said("wrapped a queue")
    }

    fn translated(&self, host: &str) {
        let machine = Machine::new(host);
        let mut command = self.command(&machine);
        if !self.program.carries_code {
            command.env("RJITSU_GUEST", self.guest.0);
        }
        let output =
            run(&mut command).succeeded().printed("ok ").never_said("rjitsu: warning").never_said("passing native");

        let guests = machine.dumps("guest");
        let loaded = guests.iter().flat_map(|file| llvm::kernels(file).into_keys());
        let own: BTreeSet<_> = loaded.filter(|name| !name.starts_with("__amd_rocclr")).collect();
        assert!(!own.is_empty(), "{output}");
        // A sibling's queues are left alone, so its launches go unseen, unless `RJITSU_GUEST` is set.
        let is_watched = !SIBLINGS.contains(&(self.guest, host)) || !self.program.carries_code;
        let launches = if is_watched { self.program.launches.unwrap_or(own.len()) } else { 0 };
        assert_eq!(output.launched().len(), launches, "{output}");
        for (input, translation) in guests.iter().zip(machine.dumps("host")) {
            llvm::assert_is_code_for(&translation, host);
            llvm::assert_no_new_findings(input, &std::fs::read(&translation).unwrap());
        }

        if self.guest.0 == "gfx950" && !self.program.uses.is_empty() {
            let listing: String =
                guests.iter().map(|file| llvm::tool("objdump", &["-d", "-j.text", "-j.rodata"], file)).collect();
            self.program.uses.iter().for_each(|text| assert!(listing.contains(text), "the guest has no {text}"));
        }
        // Code that others wrote must also give the very bytes that it gives on its own GPU.
        if !self.program.inputs.is_empty() {
            assert_eq!(output.stdout, self.native().stdout);
        }
    }
}
