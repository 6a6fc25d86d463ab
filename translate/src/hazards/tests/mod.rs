//! What the tests of the hazard pass share.

mod corpus;
mod gfx9;
mod listing;
mod mir;
mod rdna;
mod sweep;

use std::process::Command;

use isa::{Inst, Mode, Operand, Processor, Role};

use super::cure::Cure;
use super::{Conditions, is_stricter};
use crate::body::{Block, Body, Item};
use crate::meaning::{self, Flow, Op, branch_target};
use crate::pair::Isas;

const CONDITIONS: Conditions = Conditions { check_guest_code: false, has_matrix_code: true, xnack: true };

fn is_long_run() -> bool {
    std::env::var_os("RJITSU_LONG").is_some_and(|value| value == "1")
}

/// From `gfx1100`, or `gfx1100/64` for the other wave size.
fn isas(name: &str) -> Isas {
    let (name, lanes) = name.split_once('/').map_or((name, None), |(name, lanes)| (name, lanes.parse().ok()));
    let processor = Processor::by_name(name).unwrap();
    let mode = lanes.map_or(processor.mode(), |lanes| processor.mode_with(lanes).unwrap());
    Isas::new(mode, mode)
}

/// Runs one of LLVM's tools on a file with this content, and gives what it writes.
fn llvm(tool: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (from, to) = (folder.path().join("in"), folder.path().join("out"));
    std::fs::write(&from, input).unwrap();
    let result = Command::new(tool).args(arguments).arg(from).arg("-o").arg(&to).output();
    let result = result.unwrap_or_else(|error| panic!("{tool} must be installed: {error}"));
    let messages = String::from_utf8_lossy(&result.stderr);
    assert!(result.status.success(), "{tool} {arguments:?}:\n{messages:.4000}");
    std::fs::read(to).unwrap()
}

fn target_arguments(mode: Mode) -> [String; 2] {
    [format!("-mcpu={}", mode.processor()), format!("-mattr=+wavefrontsize{}", mode.lanes())]
}

fn assemble(mode: Mode, source: &str) -> Vec<u8> {
    let [cpu, features] = target_arguments(mode);
    llvm("llvm-mc-22", &["-triple=amdgcn-amd-amdhsa", "-filetype=obj", &cpu, &features], source.as_bytes())
}

fn decode(isas: &Isas, bytes: &[u8]) -> Vec<Inst> {
    isas.decoder.decode_all(bytes).map(|(_, inst)| inst.unwrap()).collect()
}

/// A kernel of these instructions. `keep` is given each with its number, and says whether it is new, or to drop it.
fn body_of(code: &[Inst], keep: impl Fn(usize, &Inst) -> Option<bool>) -> Body {
    let addresses = code.iter().scan(0, |next, inst| Some(std::mem::replace(next, *next + inst.size() as u32)));
    let placed: Vec<_> =
        code.iter().zip(addresses).map(|(inst, at)| (inst, at, Flow::of(meaning::op(inst.form())))).collect();
    let target = |&(inst, at, flow): &(&Inst, u32, Flow)| {
        matches!(flow, Flow::Branch | Flow::ConditionalBranch).then(|| branch_target(inst, at))
    };
    let after_jumps = placed.windows(2).filter(|pair| pair[0].2 != Flow::Next).map(|pair| pair[1].1);
    let mut starts: Vec<_> = placed.iter().filter_map(target).chain(after_jumps).chain([0]).collect();
    starts.sort_unstable();
    starts.dedup();

    let mut body = Body { items: Vec::new(), blocks: Vec::new() };
    for (number, place @ &(inst, at, flow)) in placed.iter().enumerate() {
        if starts.binary_search(&at).is_ok() {
            let entered = number > 0 && placed[number - 1].2 == Flow::IndirectCall;
            body.blocks.push(Block { items: body.items.len()..body.items.len(), entered, ..Block::default() });
        }
        body.items.extend(keep(number, inst).map(|new| Item { new, ..Item::added(*inst, at) }));
        let block = body.blocks.last_mut().unwrap();
        block.items.end = body.items.len();
        block.target = target(place).map(|at| starts.binary_search(&at).unwrap());
        block.falls_through = matches!(flow, Flow::Next | Flow::Trap | Flow::ConditionalBranch);
        block.leaves = matches!(flow, Flow::Jump | Flow::IndirectCall);
    }
    body
}

/// What an instruction amounts to, if it does nothing but keep others apart.
fn as_padding(inst: &Inst) -> Option<Cure> {
    let (none, immediate) = (Cure::default(), inst.field_or_zero(Role::Simm16));
    let discards = inst.form().operands().next().is_some_and(|slot| inst.operand_at(slot) == Operand::Null);
    match meaning::op(inst.form()) {
        Op::S_NOP => Some(Cure::states(immediate as u8 + 1)),
        Op::V_NOP => Some(Cure::v_nops(1)),
        Op::S_WAITCNT_DEPCTR => Some(Cure::wait(!immediate as u16)),
        Op::S_WAITCNT_VSCNT if discards && immediate == 0 => Some(Cure { store_wait: true, ..none }),
        Op::S_MOV_B32 if discards => Some(Cure { salu: true, ..none }),
        Op::V_CMP_EQ_U32 if discards => Some(Cure { valu: true, ..none }),
        _ => None,
    }
}

#[test]
fn a_host_is_stricter_if_it_has_a_hazard_that_the_guest_lacks() {
    let stricter = |host, guest| is_stricter(Processor::by_name(host).unwrap(), Processor::by_name(guest).unwrap());
    for (host, guest) in [("gfx950", "gfx942"), ("gfx90a", "gfx906"), ("gfx1010", "gfx1030"), ("gfx1100", "gfx1151")] {
        assert!(stricter(host, guest) && !stricter(guest, host), "{host} and {guest}");
    }
    for (one, other) in [("gfx908", "gfx90a"), ("gfx90a", "gfx942"), ("gfx1201", "gfx1250"), ("gfx900", "gfx1030")] {
        assert!(stricter(one, other) && stricter(other, one), "{one} and {other}");
    }
    for (host, guest) in [("gfx906", "gfx900"), ("gfx1031", "gfx1030"), ("gfx950", "gfx9-4-generic")] {
        assert!(!stricter(host, guest), "{host} and {guest}");
    }
}
