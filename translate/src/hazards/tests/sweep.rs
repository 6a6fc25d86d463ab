//! For producers, consumers and distances, we pad at least as much as LLVM's own passes do.
//!
//! First each instruction of the catalogue is put before each other one: with no register in common, and with each pair
//! of operands in common of which one is a result. Every sequence that LLVM pads is then stretched, by each instruction
//! of the catalogue, by a branch, and by runs of instructions that are longer than the hazard.

use std::collections::{BTreeMap, HashMap};

use isa::Inst;

use super::mir::{self, BRANCH};
use super::{CONDITIONS, as_padding, body_of, is_long_run, isas};
use crate::hazards::{self, Conditions, cure::Cure};
use crate::meaning::Op;
use crate::pair::Isas;

/// How many of the stretched sequences the usual run picks at random.
const SAMPLE: usize = 10_000;
/// To keep `llc`'s memory small.
const BATCH: usize = 5000;
/// The fields of `s_waitcnt_depctr` that every processor has.
const DEP_FIELDS: u16 = 0xff1f;
/// Runs are made of these: a vector, a scalar and an idle instruction.
const RUNS: [&str; 3] = ["%v1 = V_MOV_B32_e32 0", "%s1 = S_MOV_B32 0", "S_NOP 0"];

/// The padding before each instruction that is not padding itself.
fn gaps(code: &[Option<Cure>]) -> Vec<Cure> {
    let add = |sum: Cure, next: &Cure| Cure {
        states: sum.states + next.states,
        v_nops: sum.v_nops + next.v_nops,
        deps: (sum.deps | next.deps) & DEP_FIELDS,
        ..sum | *next
    };
    code.split_inclusive(Option::is_none).map(|gap| gap.iter().flatten().fold(Cure::default(), add)).collect()
}

fn covers(more: &[Cure], less: &[Cure]) -> bool {
    more.len() == less.len() && more.iter().zip(less).all(|(&more, &less)| more | less == more)
}

struct Sweep<'a> {
    isas: &'a Isas,
    encoded: HashMap<&'a str, Inst>,
    tried: usize,
    padded_by_llvm: usize,
    earlier: usize,
    weaker: Vec<String>,
    /// How often we pad more, by the first and the last opcode, with an example.
    stronger: BTreeMap<[&'a str; 2], (usize, String)>,
}

impl<'a> Sweep<'a> {
    fn ours(&self, code: &[Inst]) -> Vec<Inst> {
        // The first instruction is the guest's, so that a kernel's opening does not count.
        let whole = [&[self.isas.control(Op::S_SLEEP, 0)], code].concat();
        let mut body = body_of(&whole, |number, _| Some(number > 0));
        let xnack = self.isas.host.processor().has(isa::Feature::SupportsXNACK);
        hazards::insert(&mut body, self.isas, Conditions { xnack, ..CONDITIONS });
        body.items[1..].iter().map(|item| item.inst).collect()
    }

    /// Gives back the sequences that LLVM pads, each with the most states or `v_nop` that it puts in one place.
    fn compare(&mut self, sequences: &[Vec<&'a str>]) -> Vec<(Vec<&'a str>, u8)> {
        let gaps_of = |code: &[Inst]| gaps(&code.iter().map(as_padding).collect::<Vec<_>>());
        let answers = sequences.chunks(BATCH).flat_map(|batch| mir::pad(self.isas.host, batch));
        let (mut padded, mut doubtful) = (Vec::new(), Vec::<(Vec<_>, _, _)>::new());
        for (sequence, answer) in sequences.iter().zip(answers) {
            let end = self.isas.control(Op::S_ENDPGM, 0);
            let code: Vec<_> = sequence.iter().map(|line| self.encoded[line]).chain([end]).collect();
            let (output, llvm) = (self.ours(&code), gaps(&answer));
            let describe = || {
                let theirs = llvm.iter().map(|&gap| Vec::from_iter(mir::padding_lines(gap)).join(", "));
                let ours = Vec::from_iter(output.iter().map(Inst::to_string)).join("; ");
                format!("{ours}  <- LLVM has {:?}", Vec::from_iter(theirs))
            };
            let ours = gaps_of(&output);
            if !covers(&ours, &llvm) {
                let lines = sequence.iter().filter(|line| as_padding(&self.encoded[*line]).is_none());
                let lines = lines.map(|line| Some(line.to_string())).chain([None]);
                let lines = ours.iter().zip(lines).flat_map(|(&gap, line)| mir::padding_lines(gap).chain(line));
                doubtful.push((lines.collect(), ours, describe()));
            } else if ours != llvm {
                let ends = [sequence[0], sequence[sequence.len() - 1]].map(mir::opcode);
                self.stronger.entry(ends).or_insert_with(|| (0, describe())).0 += 1;
            }
            if llvm != gaps_of(&code) {
                padded.push((sequence.clone(), llvm.iter().map(|gap| gap.states.max(gap.v_nops)).max().unwrap()));
            }
        }
        // Padding in an earlier place can make LLVM's needless. Then LLVM adds nothing to our output.
        let outputs: Vec<_> = doubtful.iter().map(|case| case.0.iter().map(String::as_str).collect()).collect();
        for ((_, ours, description), answer) in doubtful.iter().zip(mir::pad(self.isas.host, &outputs)) {
            match *ours == gaps(&answer) {
                true => self.earlier += 1,
                false => self.weaker.push(description.clone()),
            }
        }
        (self.tried, self.padded_by_llvm) = (self.tried + sequences.len(), self.padded_by_llvm + padded.len());
        padded
    }
}

fn sample(mut sequences: Vec<Vec<&str>>) -> Vec<Vec<&str>> {
    if !is_long_run() {
        fastrand::Rng::with_seed(1).shuffle(&mut sequences);
        sequences.truncate(SAMPLE);
    }
    sequences
}

fn sweep(host: &str) {
    let isas = &isas(host);
    let (stories, lines): (Vec<_>, Vec<_>) = mir::catalogue(isas.host).into_iter().partition(|line| line.contains(';'));
    let variants = |area| {
        let shared = |line| mir::holes(line).into_iter().map(Some).chain([None]);
        Vec::from_iter(lines.iter().flat_map(|line| shared(line).map(move |hole| (hole, mir::fill(line, hole, area)))))
    };
    let (firsts, seconds) = (variants(0), variants(1));
    let fillers: Vec<_> = lines.iter().map(|line| mir::fill(line, None, 2)).chain([BRANCH.into()]).collect();
    let runs = RUNS.map(|line| mir::fill(line, None, 2));
    let stories: Vec<Vec<_>> =
        stories.iter().map(|story| story.split("; ").map(|line| mir::fill(line, None, 0)).collect()).collect();

    let all = firsts.iter().chain(&seconds).map(|variant| &variant.1).chain(&fillers).chain(&runs);
    let encoded = mir::encode(isas, all.chain(stories.iter().flatten()).map(String::as_str));
    let mut sweep =
        Sweep { isas, encoded, tried: 0, padded_by_llvm: 0, earlier: 0, weaker: Vec::new(), stronger: BTreeMap::new() };

    let pairs = firsts.iter().flat_map(|first| seconds.iter().map(move |second| (first, second)));
    let pairs = pairs.filter(|(first, second)| match (first.0, second.0) {
        (Some(one), Some(other)) => one.file == other.file && (one.is_result || other.is_result),
        (one, other) => one.is_none() && other.is_none(),
    });
    let mut adjacent: Vec<_> = pairs.map(|(first, second)| vec![first.1.as_str(), second.1.as_str()]).collect();
    adjacent.extend(stories.iter().map(|story| story.iter().map(String::as_str).collect()));

    let (mut stretched, mut always) = (Vec::new(), Vec::new());
    for (sequence, most) in sweep.compare(&adjacent) {
        // A wait says nothing of its hazard's length, so only runs show that. None that ends is longer than 10.
        let lengths = 1..=if most == 0 { 11 } else { usize::from(most) + 1 };
        let long = runs.iter().flat_map(|line| lengths.clone().map(move |length| vec![line.as_str(); length]));
        for between in fillers.iter().map(|line| vec![line.as_str()]).chain(long) {
            let list = if most == 0 && between.len() > 1 { &mut always } else { &mut stretched };
            list.extend((1..sequence.len()).map(|at| [&sequence[..at], &between, &sequence[at..]].concat()));
        }
    }
    sweep.compare(&[always, sample(stretched)].concat());

    let Sweep { tried, padded_by_llvm, earlier, weaker, stronger, .. } = sweep;
    let more: usize = stronger.values().map(|entry| entry.0).sum();
    println!("{host}: {tried} sequences, LLVM pads {padded_by_llvm}, we pad more in {more} and earlier in {earlier}");
    stronger.values().for_each(|(count, example)| println!("  {host} more, {count} like: {example}"));
    assert!(padded_by_llvm > 0, "nothing was compared");
    assert!(weaker.is_empty(), "{} are weaker, as:\n{}", weaker.len(), weaker[..weaker.len().min(20)].join("\n"));
}

macro_rules! sweeps {
    ($($test:ident: $host:literal,)*) => {
        $(#[test]
        fn $test() {
            sweep($host);
        })*
    };
}

sweeps! {
    gfx900: "gfx900",
    gfx908: "gfx908",
    gfx90a: "gfx90a",
    gfx942: "gfx942",
    gfx950: "gfx950",
    gfx1010_wave32: "gfx1010/32",
    gfx1010_wave64: "gfx1010/64",
    gfx1030_wave32: "gfx1030/32",
    gfx1030_wave64: "gfx1030/64",
    gfx1100_wave32: "gfx1100/32",
    gfx1100_wave64: "gfx1100/64",
    gfx1151_wave32: "gfx1151/32",
    gfx1151_wave64: "gfx1151/64",
    gfx1201_wave32: "gfx1201/32",
    gfx1201_wave64: "gfx1201/64",
    gfx1250: "gfx1250",
}
