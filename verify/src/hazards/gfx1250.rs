//! The hazards of gfx1250 that are a pair of instructions. Its VALUs run beside its matrix and transcendental units.

use isa::{Encoding, Family, Name, Operand, Processor, Reg, Role, Special};

use super::rdna::{feeds_factor, is_factor};
use super::{Hazard, Pair, when};
use crate::node::{Dep, Node, Use};
use crate::{Rule, Unit, kind::Kind};

/// For each half of the flat scratch base: the SGPR that is mistaken for it, its operand and its hardware register.
const SCRATCH_BASE: [(Reg, Special, u32); 2] =
    [(Reg::scalar(102, 1), Special::FlatScratchBaseLow, 20), (Reg::scalar(103, 1), Special::FlatScratchBaseHigh, 21)];

fn gfx125x(processor: &Processor) -> bool {
    processor.family == Family::Gfx125
}

pub const HAZARDS: &[Hazard] = &[
    Hazard::new(Rule::TransOverlap, gfx125x, Kind::TRANS, Kind::VALU, 1).counting(Unit::Valus).needs(trans_overlap),
    Hazard::new(Rule::WmmaToWmma, gfx125x, Kind::WMMA, Kind::WMMA, 9).counting(Unit::Valus).needs(wmma_to_wmma),
    Hazard::new(Rule::WmmaToValu, gfx125x, Kind::WMMA, Kind::VALU, 8).counting(Unit::Valus).needs(wmma_to_valu),
    Hazard::new(Rule::WmmaToOtherWrite, gfx125x, Kind::WMMA, Kind::VALU_WRITES_VGPR, 8)
        .counting(Unit::Valus)
        .needs(wmma_to_other_write),
    Hazard::new(Rule::ScratchBaseRead, gfx125x, Kind::WRITES_SGPR, Kind::READS_SCRATCH_BASE.union(Kind::GETREG), 10)
        .counting(Unit::SgprWrites)
        .needs(scratch_base)
        .cured(|Pair { first, second, .. }| {
            !first.writes(Reg::scalar(102, 2)) || (second.waits_for(Dep::SaSdst) && second.waits_for(Dep::VaSdst))
        }),
    Hazard::new(Rule::BankAfterModeWrite, gfx125x, Kind::SETREG, Kind::SALU, 1)
        .needs(|pair| when(pair.first.mode_bits_set() != 0 && pair.second.name() == Name::S_SET_VGPR_MSB)),
];

fn is_dual(node: &Node) -> bool {
    node.inst.encoding() == Encoding::Dual
}

fn trans_overlap(Pair { first, second, .. }: Pair) -> u8 {
    let overwrites =
        !is_dual(second) && first.sources().any(|used| second.reg(Role::Vdst).is_some_and(|d| d.overlaps(used.reg)));
    when(!second.is(Kind::TRANS) && (overwrites || first.feeds(second, |used| used.role.is_some())))
}

/// For how many VALUs a WMMA keeps using its registers.
fn shadow(wmma: &Node) -> u8 {
    if wmma.is(Kind::SINGLE_MATRIX) {
        return 0;
    }
    // The formats 0 and 1 have eight bits.
    let has_8_bits = |format| wmma.inst.field(format).is_some_and(|format| format < 2);
    let is_slow = wmma.is(Kind::INTEGER_MATRIX) || has_8_bits(Role::MatrixAFmt) || has_8_bits(Role::MatrixBFmt);
    4 << u8::from(is_slow) >> u8::from(wmma.is(Kind::SPARSE))
}

fn wmma_to_wmma(pair: Pair) -> u8 {
    let applies = !pair.first.is(Kind::SINGLE_MATRIX) && !pair.second.is(Kind::SINGLE_MATRIX) && feeds_factor(pair);
    if applies { shadow(pair.first) + 1 } else { 0 }
}

/// The shadow, if the second instruction runs beside the first and `conflicts`.
fn beside(pair: Pair, conflicts: bool) -> u8 {
    if conflicts && !pair.second.is(Kind::TRANS | Kind::WMMA) { shadow(pair.first) } else { 0 }
}

fn wmma_to_valu(pair @ Pair { first, second, .. }: Pair) -> u8 {
    let overwrites = second.writes_operand(first, Role::Vdst) || second.feeds(first, |used| is_factor(first, used));
    beside(pair, first.feeds(second, Use::is_vector) || (overwrites && !is_dual(second)))
}

fn wmma_to_other_write(pair @ Pair { first, second, .. }: Pair) -> u8 {
    let overwrites = second.writes_operand(first, Role::Vdst)
        || second.feeds(first, |used| matches!(used.role, Some(Role::Src0 | Role::Src1 | Role::Src2)));
    beside(pair, overwrites && wmma_to_valu(pair) == 0)
}

fn scratch_base(Pair { first, second, .. }: Pair) -> u8 {
    when(SCRATCH_BASE.into_iter().any(|(sgpr, half, register)| {
        let reads = |slot: &isa::Slot| match second.inst.operand_at(slot) {
            Operand::Special(Special::FlatScratchBaseLow) if slot.dwords == 2 => true,
            operand => operand == Operand::Special(half),
        };
        let gets = second.is(Kind::GETREG) && second.hardware_field().is_some_and(|field| field.register == register);
        first.writes(sgpr) && (gets || second.inst.form().operands().any(reads))
    }))
}
