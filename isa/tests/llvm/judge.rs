//! Asks LLVM's disassembler what encodings mean.

use std::{io::Write as _, process::Command};

use rjitsu_isa::{Inst, Mode, Role};

/// Marks where one answer ends. All processors encode it alike.
const SEPARATOR: &str = "s_nop 0x7777";
const SEPARATOR_BYTES: &str = "[0x77,0x77,0x80,0xbf]";

pub struct Answer {
    pub text: String,
    /// What LLVM would encode for that text.
    pub bytes: Vec<u8>,
}

/// LLVM's reading of each encoding, if it finds exactly one instruction there.
pub fn disassemble(mode: Mode, encodings: &[Vec<u8>]) -> Vec<Option<Answer>> {
    let questions = encodings.iter().map(|bytes| format!("{bytes:?}\n{SEPARATOR_BYTES}\n"));
    ask(mode, "-disassemble", &Vec::from_iter(questions))
}

pub fn assemble<'a>(mode: Mode, texts: impl Iterator<Item = &'a str>) -> Vec<Option<Answer>> {
    ask(mode, "-assemble", &Vec::from_iter(texts.map(|text| format!("{text}\n{SEPARATOR}\n"))))
}

fn ask(mode: Mode, action: &str, questions: &[String]) -> Vec<Option<Answer>> {
    let mut input = tempfile::NamedTempFile::new().unwrap();
    input.write_all(questions.concat().as_bytes()).unwrap();
    let true16 = if mode.processor().generation() > 10 { ",+real-true16" } else { "" };
    let output = Command::new("llvm-mc-22")
        .args(["-triple=amdgcn-amd-amdhsa", action, "-show-encoding", &format!("-mcpu={}", mode.processor())])
        .arg(format!("-mattr=+wavefrontsize{}{true16}", mode.lanes()))
        .arg(input.path())
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .output()
        .expect("llvm-mc-22 must be installed");
    if output.status.code().is_none() {
        // Some encodings crash LLVM. Find them, and keep the other answers.
        let (first, second) = questions.split_at(questions.len() / 2);
        return match first {
            [] => vec![None],
            _ => ask(mode, action, first).into_iter().chain(ask(mode, action, second)).collect(),
        };
    }
    let stdout = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<_> = stdout.lines().filter_map(|line| line.split_once("; encoding: ")).collect();
    let mut answers: Vec<_> = lines.split(|(text, _)| text.trim() == SEPARATOR).map(answer).collect();
    answers.pop();
    assert_eq!(answers.len(), questions.len(), "llvm-mc lost its place on {mode:?}");
    answers
}

fn answer(lines: &[(&str, &str)]) -> Option<Answer> {
    let [(text, bytes)] = lines else { return None };
    let bytes = bytes.trim_matches(['[', ']']).split(',').map(|byte| u8::from_str_radix(byte.get(2..)?, 16).ok());
    Some(Answer { text: text.split_whitespace().collect::<Vec<_>>().join(" "), bytes: bytes.collect::<Option<_>>()? })
}

pub fn bytes_of(inst: &Inst) -> Vec<u8> {
    let mut bytes = Vec::new();
    inst.encode(&mut bytes);
    bytes
}

/// The instruction made again from nothing but its decoded fields and operands.
pub fn rebuild(inst: &Inst) -> Result<Inst, rjitsu_isa::Misfit> {
    let mut copy = Inst::new(inst.form(), inst.mode());
    for slot in inst.form().slots().filter(|slot| !slot.is_operand()) {
        copy.set_field_at(slot, inst.field_at(slot))?;
    }
    let (constant, others): (Vec<_>, Vec<_>) = inst.form().operands().partition(|slot| slot.role == Role::Imm);
    for slot in constant.into_iter().chain(others) {
        copy.set_operand_at(slot, inst.operand_at(slot))?;
    }
    Ok(copy)
}

pub fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "{} faults, such as:\n{}", faults.len(), faults[..faults.len().min(40)].join("\n"));
}
