//! The catalogue of instructions, and what `llc` makes of sequences of them.

use std::collections::HashMap;
use std::fmt::Write as _;

use isa::{Family, Inst, Mode};

use super::{decode, llvm, target_arguments};
use crate::hazards::cure::Cure;
use crate::meaning::Op;
use crate::pair::Isas;

/// Goes to the next instruction, which starts a block.
pub(super) const BRANCH: &str = "S_BRANCH";

/// The lines of `catalogue.txt` for a processor and a wave size.
pub(super) fn catalogue(mode: Mode) -> Vec<String> {
    let wave = format!("wave{}", mode.lanes());
    let applies = |names: &str| names.split(' ').any(|name| mode.processor().name.starts_with(name) || name == wave);
    let (low, is_cdna1) = (if mode.lanes() == 32 { "_lo" } else { "" }, mode.processor().family == Family::Cdna1);
    let (mut lines, mut in_section) = (Vec::new(), false);
    for line in include_str!("catalogue.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (line, only) = line.split_once(" #").unwrap_or((line, "gfx"));
        if line.starts_with('[') {
            in_section = applies(line.trim_matches(['[', ']']));
        } else if in_section && applies(only) {
            let line = line.replace("{vcc}", &format!("$vcc{low}")).replace("{exec}", &format!("$exec{low}"));
            let line = line.replace("{lanes}", &mode.lanes().to_string());
            let line = line.replace("%m", &format!("%s{}", mode.mask_dwords()));
            let (accumulator, suffix) = if is_cdna1 { ("%a", "_e64") } else { ("%v", "_vgprcd_e64") };
            lines.push(line.replace("%c", accumulator).replace("{cd}", suffix));
        }
    }
    lines
}

/// A register operand of a catalogue line that the sweep chooses.
#[derive(Clone, Copy)]
pub(super) struct Hole {
    pub number: usize,
    pub file: char,
    pub is_result: bool,
}

pub(super) fn holes(line: &str) -> Vec<Hole> {
    let results_end = line.find(" = ").unwrap_or(0);
    let places =
        line.match_indices('%').map(|(at, _)| (at, line.as_bytes()[at + 1] as char)).filter(|hole| hole.1 != '=');
    places.enumerate().map(|(number, (at, file))| Hole { number, file, is_result: at < results_end }).collect()
}

/// The MIR of a line. Its `shared` operand starts at register 0, and the others lie in one of three separate areas.
pub(super) fn fill(line: &str, shared: Option<Hole>, area: usize) -> String {
    let (mut vector, mut scalar) = ([32, 104, 176][area], [16, 40, 64][area]);
    let tuple = |file, first, count| Vec::from_iter((first..first + count).map(|n| format!("{file}gpr{n}"))).join("_");
    let mut filled: Vec<String> = Vec::new();
    let words = line.split(' ').map(|word| {
        let (name, comma) = word.strip_suffix(',').map_or((word, ""), |name| (name, ","));
        let (file, number) = name.trim_start_matches('%').split_at(1);
        match number.parse::<usize>() {
            _ if name == "%=" => format!("${}{comma}", filled[0]),
            Ok(count) if name.starts_with('%') => {
                let next = if file == "s" { &mut scalar } else { &mut vector };
                let own = std::mem::replace(next, *next + count.next_multiple_of(4));
                filled.push(tuple(
                    file,
                    if shared.is_some_and(|hole| hole.number == filled.len()) { 0 } else { own },
                    count,
                ));
                format!("${}{comma}", filled[filled.len() - 1])
            }
            Ok(first) if "vsa".contains(file) => format!("${}{comma}", tuple(file, first, 1)),
            _ => word.to_owned(),
        }
    });
    let text = words.collect::<Vec<_>>().join(" ");
    let (text, memory) = text.split_at(text.find(" ::").unwrap_or(text.len()));
    let implied = match opcode(text) {
        "V_NOP_e32" => " implicit $exec",
        name if name.starts_with("S_") => "",
        name if name.starts_with("V_") => ", implicit $mode, implicit $exec",
        _ => ", implicit $exec",
    };
    format!("{text}{implied}{memory}")
}

pub(super) fn opcode(line: &str) -> &str {
    line.split_once(" = ").map_or(line, |parts| parts.1).split_whitespace().next().unwrap_or("")
}

/// One function, in which no path leads from one sequence to another.
fn run_llc(mode: Mode, options: &[&str], sequences: &[Vec<&str>]) -> String {
    let (mut text, mut block) = (String::from("---\nname: f\nbody: |\n  bb.0:\n    S_ENDPGM 0\n"), 0);
    for sequence in sequences {
        block += 1;
        writeln!(text, "  bb.{block}:").unwrap();
        for &line in sequence {
            if line == BRANCH {
                block += 1;
                writeln!(text, "    {BRANCH} %bb.{block}\n  bb.{block}:").unwrap();
            } else {
                writeln!(text, "    {line}").unwrap();
            }
        }
        text += "    S_ENDPGM 0\n";
    }
    let [cpu, features] = target_arguments(mode);
    let arguments = [&["-x=mir", "-mtriple=amdgcn-amd-amdhsa", &cpu, &features], options].concat();
    String::from_utf8(llvm("llc-22", &arguments, text.as_bytes())).unwrap()
}

/// Each line as `llc` encodes it, with none of its passes run.
pub(super) fn encode<'a>(isas: &Isas, lines: impl Iterator<Item = &'a str>) -> HashMap<&'a str, Inst> {
    let mut lines: Vec<_> = lines.filter(|&line| line != BRANCH).collect();
    lines.sort_unstable();
    lines.dedup();
    let output = run_llc(isas.host, &["-start-after=branch-relaxation", "-show-mc-encoding"], &[lines.clone()]);
    let encodings = output.lines().filter_map(|line| line.split_once("encoding: [")?.1.strip_suffix(']'));
    let bytes = encodings.flat_map(|bytes| bytes.split(',')).map(|byte| u8::from_str_radix(&byte[2..], 16).unwrap());
    let code = decode(isas, &bytes.collect::<Vec<_>>());
    assert_eq!(code.len(), lines.len() + 2, "two `s_endpgm` and an instruction for each line");
    lines.into_iter().zip(code.into_iter().skip(1)).chain([(BRANCH, isas.control(Op::S_BRANCH, 0))]).collect()
}

/// What a line of MIR amounts to, if it does nothing but keep others apart.
fn as_padding(line: &str) -> Option<Cure> {
    let (none, words) = (Cure::default(), Vec::from_iter(line.split([' ', ',']).filter(|word| !word.is_empty())));
    match words[..] {
        ["S_NOP", count] => Some(Cure::states(count.parse::<u8>().unwrap() + 1)),
        ["V_NOP_e32", ..] => Some(Cure::v_nops(1)),
        ["S_WAITCNT_DEPCTR", fields] => Some(Cure::wait(!(fields.parse::<i32>().unwrap() as u16))),
        ["S_WAITCNT_VSCNT", .., "$sgpr_null", "0"] => Some(Cure { store_wait: true, ..none }),
        ["$sgpr_null", "=", "S_MOV_B32", "0"] => Some(Cure { salu: true, ..none }),
        [to, "=", "V_MOV_B32_e32", "killed", from, ..] if to == from => Some(Cure { valu: true, ..none }),
        _ => None,
    }
}

/// The lines that amount to this padding.
pub(super) fn padding_lines(cure: Cure) -> impl Iterator<Item = String> {
    let lines = [
        (cure.salu.into(), "$sgpr_null = S_MOV_B32 0".into()),
        (cure.store_wait.into(), "S_WAITCNT_VSCNT $sgpr_null, 0".into()),
        ((cure.deps != 0).into(), format!("S_WAITCNT_DEPCTR {}", !cure.deps)),
        (cure.valu.into(), "$vgpr250 = V_MOV_B32_e32 killed $vgpr250, implicit $exec".into()),
        (cure.v_nops, "V_NOP_e32 implicit $exec".into()),
        (cure.states, "S_NOP 0".into()),
    ];
    lines.into_iter().flat_map(|(count, line)| std::iter::repeat_n(line, count.into()))
}

/// Each sequence after LLVM's hazard passes, and its `s_endpgm`: for each instruction, what it is as padding.
pub(super) fn pad(mode: Mode, sequences: &[Vec<&str>]) -> Vec<Vec<Option<Cure>>> {
    let output = run_llc(mode, &["-run-pass=post-RA-hazard-rec,amdgpu-wait-sgpr-hazards"], sequences);
    let body = output.split_once("  bb.0:\n").unwrap().1.lines().filter_map(|line| line.strip_prefix("    "));
    let lines: Vec<_> = body.filter(|line| !line.trim().is_empty() && !line.starts_with("successors:")).collect();
    let padded = lines.split_inclusive(|line| line.starts_with("S_ENDPGM")).skip(1);
    let padded: Vec<_> = padded.map(|lines| lines.iter().map(|line| as_padding(line)).collect()).collect();
    assert_eq!(padded.len(), sequences.len());
    padded
}
