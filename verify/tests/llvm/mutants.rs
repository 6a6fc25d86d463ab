//! The checker passes what LLVM 22 compiles, and notices when one wait or pad is taken away.
//!
//! Fences, volatile accesses and memory orders are first struck from the IR. Every wait or pad that is left in the
//! output was then put there by LLVM's passes for waits and hazards, which would put it back.

use std::collections::{BTreeMap, BTreeSet};
use std::{path::Path, process::Command};

use rjitsu_verify::{Rules, check};

use crate::{common, is_long_run, matrix};

const TARGETS: [&str; 15] = [
    "gfx900",
    "gfx908",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx1010",
    "gfx1010/64",
    "gfx1030",
    "gfx1100",
    "gfx1100/64",
    "gfx1151",
    "gfx1201",
    "gfx1201/64",
    "gfx1250",
    "gfx906:xnack-",
];
/// The usual run takes one of these for each of a few targets.
const PROGRAMS: [&str; 6] = [
    "kernels/floating",
    "kernels/reductions",
    "kernels/integer",
    "kernels/memory",
    "kernels/linear_algebra",
    "programs/calls",
];
const USUAL: [(&str, usize); 5] = [("gfx942", 0), ("gfx1010", 1), ("gfx1100/64", 2), ("gfx1201", 5), ("gfx1250", 3)];

/// The IR of a HIP program, with nothing that orders memory.
fn unordered_ir(target: &str, program: &str) -> String {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut hipcc = Command::new(root.join("scripts/hipcc"));
    hipcc.current_dir(&root).args([
        "-Ifixtures/include",
        "-Ifixtures/programs",
        "-O2",
        "--cuda-device-only",
        "-emit-llvm",
        "-S",
    ]);
    hipcc.arg(format!("--offload-arch={}", target.trim_end_matches("/64")));
    hipcc.args(target.ends_with("/64").then_some("-mwavefrontsize64")).args(["-x", "hip"]);
    let source = std::fs::read(root.join(format!("fixtures/{program}.hip"))).unwrap();
    let ir = String::from_utf8(common::run(&mut hipcc, &source)).unwrap();
    let lines = ir.lines().filter(|line| !line.trim_start().starts_with("fence "));
    let ir: String = lines.map(|line| line.replace(" volatile ", " ") + "\n").collect();
    [" acquire", " release", " acq_rel", " seq_cst"].iter().fold(ir, |ir, order| ir.replace(order, " monotonic"))
}

fn compile(target: &str, level: &str, ir: &str) -> String {
    let mut llc = Command::new("llc-22");
    llc.args(["-mtriple=amdgcn-amd-amdhsa", "-asm-verbose=false", level]).args(common::options(target));
    String::from_utf8(common::run(&mut llc, ir.as_bytes())).unwrap()
}

/// What takes the place of a wait or pad. A longer `s_nop` only loses one wait state.
fn weakened(line: &str) -> Option<String> {
    match line.trim().split_once(' ').unwrap_or((line.trim(), "")) {
        ("s_nop", count) => {
            Some(count.parse::<u8>().unwrap().checked_sub(1).map_or(String::new(), |n| format!("s_nop {n}")))
        }
        ("v_nop", _) | ("s_mov_b32", "null, 0") => Some(String::new()),
        (name, _) => name.starts_with("s_wait").then(String::new),
    }
}

/// For each mnemonic, how many mutants were found and how many were tried.
#[derive(Default)]
struct Score(BTreeMap<String, (usize, usize)>);

impl Score {
    /// Each round mutates a different line of every function, as the checker judges functions apart.
    fn add(&mut self, target: &str, assembly: &str, rounds: usize) {
        let findings =
            |lines: &[String]| check(&common::build(target, &lines.join("\n")), Rules::Llvm).unwrap().findings;
        let lines: Vec<_> = assembly.lines().map(String::from).collect();
        let whole = findings(&lines);
        assert!(whole.is_empty(), "{target}: {} findings in LLVM's output, such as\n{}", whole.len(), whole[0]);

        let (mut sites, mut function) = (BTreeMap::<_, Vec<_>>::new(), "");
        for (n, line) in lines.iter().enumerate() {
            if let Some(name) =
                line.trim().strip_prefix(".type").and_then(|rest| rest.trim().strip_suffix(",@function"))
            {
                function = name;
            }
            sites.entry(function).or_default().extend(weakened(line).map(|weaker| (n, weaker)));
        }
        let mut random = fastrand::Rng::with_seed(1);
        sites.values_mut().for_each(|sites| random.shuffle(sites));
        for round in 0..rounds.min(sites.values().map(Vec::len).max().unwrap()) {
            let chosen = sites.iter().filter_map(|(function, sites)| Some((function, sites.get(round)?)));
            let mut mutant = lines.clone();
            chosen.clone().for_each(|(_, (n, weaker))| mutant[*n].clone_from(weaker));
            let blamed: BTreeSet<_> = findings(&mutant).into_iter().filter_map(|finding| finding.symbol).collect();
            for (function, &(n, _)) in chosen {
                let (found, tried) = self.0.entry(lines[n].split_whitespace().next().unwrap().into()).or_default();
                (*found, *tried) = (*found + usize::from(blamed.contains(*function)), *tried + 1);
            }
        }
    }

    fn totals(&self) -> (usize, usize) {
        self.0.values().fold((0, 0), |sum, (found, tried)| (sum.0 + found, sum.1 + tried))
    }
}

#[test]
fn llvm_output_passes_and_a_missing_wait_or_pad_is_found() {
    let (mut all_found, mut all_tried) = (0, 0);
    let (levels, rounds) = if is_long_run() { (&["-O0", "-O2"][..], 12) } else { (&["-O2"][..], 6) };
    for target in TARGETS {
        let mut score = Score::default();
        if let Some(ir) = matrix::module(target) {
            score.add(target, &compile(target, "-O2", &ir), if is_long_run() { rounds } else { 2 });
        }
        for (n, program) in PROGRAMS.iter().enumerate() {
            if is_long_run() || USUAL.contains(&(target, n)) {
                let ir = unordered_ir(target, program);
                levels.iter().for_each(|level| score.add(target, &compile(target, level, &ir), rounds));
            }
        }
        let (found, tried) = score.totals();
        if tried > 0 {
            println!("{target}: {found} of {tried} {:?}", score.0);
        }
        (all_found, all_tried) = (all_found + found, all_tried + tried);
    }
    println!("all: {all_found} of {all_tried}");
    assert!(all_tried > 1000 && 100 * all_found >= 95 * all_tried);
}
