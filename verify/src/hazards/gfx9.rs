//! gfx9's hazards, but for those of matrix instructions.

use isa::{Encoding, Feature, Name, Operand, Processor, Reg, Role, Special};

use super::{Hazard, Pair, when};
use crate::node::{HardwareField, Node, Use};
use crate::{Rule, kind::Kind};

const TRAPSTS: u32 = 3;
const VSKIP: u32 = 1 << 28;

fn gfx9(processor: &Processor) -> bool {
    processor.generation() == 9
}

pub fn from_gfx90a(processor: &Processor) -> bool {
    processor.has(Feature::GFX90AInsts)
}

fn from_gfx942(processor: &Processor) -> bool {
    processor.has(Feature::GFX940Insts)
}

fn gfx950(processor: &Processor) -> bool {
    processor.has(Feature::GFX950Insts)
}

const LANE_ACCESS: Kind = Kind::READLANE.union(Kind::WRITELANE);

pub const HAZARDS: &[Hazard] = &[
    Hazard::new(Rule::SgprToMemory, gfx9, Kind::VALU_WRITES_SGPR, Kind::VMEM, 5)
        .needs(|pair| when(pair.first.feeds(pair.second, Use::is_scalar))),
    Hazard::new(Rule::ExecToDpp, gfx9, Kind::VALU_WRITES_EXEC, Kind::DPP, 5),
    Hazard::new(Rule::VgprToDpp, gfx9, Kind::WRITES_VGPR, Kind::DPP, 2).needs(reads_vector_result),
    Hazard::new(Rule::SgprToLaneSelect, gfx9, Kind::VALU_WRITES_SGPR, LANE_ACCESS, 4)
        .needs(|pair| when(pair.first.writes_operand(pair.second, Role::Src1))),
    Hazard::new(Rule::VccToDivFmas, gfx9, Kind::VALU_WRITES_SGPR, Kind::DIV_FMAS, 4)
        .needs(|pair| when(pair.first.writes(Reg::VCC))),
    Hazard::new(Rule::ZeroFlagAsData, gfx9, Kind::VALU_WRITES_SGPR, Kind::READS_ZERO_FLAG, 5).needs(zero_flag),
    Hazard::new(Rule::SetregToAccess, gfx9, Kind::SETREG, Kind::SALU, 2).needs(setreg),
    Hazard::new(Rule::Vskip, gfx9, Kind::SETREG, Kind::VECTOR, 2)
        .needs(|pair| when(pair.first.mode_bits_set() & VSKIP != 0)),
    Hazard::new(Rule::Vskip, gfx9, Kind::SALU, Kind::GETREG, 2).needs(|pair| {
        when(pair.first.name() == Name::S_SETVSKIP && register(pair.second) == Some(HardwareField::MODE))
    }),
    Hazard::new(Rule::M0ToUse, gfx9, Kind::SALU_WRITES_M0, Kind::NEEDS_M0, 1),
    Hazard::new(Rule::WideStoreData, gfx9, Kind::WIDE_STORE, Kind::VALU_WRITES_VGPR, 2)
        .needs(|pair| if has_sgpr_offset(pair.first) { 0 } else { store_data(pair) }),
    Hazard::new(Rule::WideStoreDataSoffset, from_gfx942, Kind::WIDE_STORE, Kind::VALU_WRITES_VGPR, 2)
        .needs(|pair| if has_sgpr_offset(pair.first) { store_data(pair) } else { 0 }),
    Hazard::until(Rule::StaleVccz, gfx9, Kind::WRITES_HALF_VCC, Kind::VCC_BRANCH, |pair| pair.second.writes(Reg::VCC)),
    Hazard::new(Rule::DotResult, from_gfx90a, Kind::DOT, Kind::VECTOR, 3)
        .needs(|pair| if pair.second.is(Kind::MFMA) { 0 } else { dot_result(pair) }),
    Hazard::new(Rule::DotToMfma, from_gfx90a, Kind::DOT, Kind::MFMA, 3).needs(dot_result),
    Hazard::new(Rule::TransForwarding, from_gfx942, Kind::TRANS, Kind::VALU, 1)
        .needs(|pair| if pair.second.is(Kind::TRANS) { 0 } else { reads_vector_result(pair) }),
    Hazard::new(Rule::PartialWrite, from_gfx942, Kind::PARTIAL_WRITE, Kind::VALU, 1)
        .needs(|pair| when(pair.second.uses.iter().any(|used| used.is_vector() && pair.first.writes(used.reg)))),
    Hazard::new(Rule::SgprToValu, from_gfx942, Kind::VALU_WRITES_SGPR, Kind::VALU, 2)
        .needs(|pair| when(pair.first.feeds(pair.second, Use::is_scalar_operand))),
    Hazard::new(Rule::ExecToLaneAccess, from_gfx942, Kind::VALU_WRITES_EXEC, LANE_ACCESS, 4),
    Hazard::new(Rule::VgprToReadlane, from_gfx942, Kind::VALU_WRITES_VGPR, Kind::READLANE, 1)
        .needs(reads_vector_result),
    Hazard::new(Rule::PermlaneSwap, gfx950, Kind::VALU_WRITES_EXEC, Kind::PERMLANE, 4),
    Hazard::new(Rule::PermlaneSwap, gfx950, Kind::VALU_WRITES_VGPR, Kind::PERMLANE, 2).needs(reads_vector_result),
];

pub fn reads_vector_result(pair: Pair) -> u8 {
    when(pair.first.feeds(pair.second, Use::is_vector))
}

fn zero_flag(Pair { first, second, .. }: Pair) -> u8 {
    let reads = |flag| second.inst.form().operands().any(|slot| second.inst.operand_at(slot) == Operand::Special(flag));
    let flags = [(Reg::VCC, Special::Vccz), (Reg::EXEC, Special::Execz)];
    when(second.is(Kind::VALU) && flags.into_iter().any(|(reg, flag)| first.writes(reg) && reads(flag)))
}

fn register(node: &Node) -> Option<u32> {
    node.hardware_field().map(|field| field.register)
}

fn setreg(Pair { first, second, .. }: Pair) -> u8 {
    match second.name() {
        Name::S_RFE_B64 | Name::S_RFE_RESTORE_B64 => (register(first) == Some(TRAPSTS)).into(),
        _ => when(register(first) == register(second)),
    }
}

fn has_sgpr_offset(store: &Node) -> bool {
    store.reg(Role::Soffset).is_some()
}

fn store_data(Pair { first, second, processor, .. }: Pair) -> u8 {
    // An image store is safe with the 256-bit descriptors that compute code uses.
    let conflicts = first.inst.encoding() != Encoding::Image && second.writes_operand(first, Role::Vdata);
    u8::from(conflicts) * (1 + u8::from(from_gfx942(processor)))
}

fn dot_result(Pair { first, second, .. }: Pair) -> u8 {
    let is_accumulator =
        |used: &Use| first.name() == second.name() && matches!(used.role, Some(Role::Src2 | Role::Vdst));
    let mut touched = second.uses.iter().filter(|used| used.is_vector() && !is_accumulator(used));
    when(touched.any(|used| first.writes(used.reg)))
}
