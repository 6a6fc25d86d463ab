//! The hazards of gfx9, in wait states between two instructions. The cure is always `s_nop`.
//!
//! The figures are those of "Manually Inserted Wait States" in AMD's manuals, as LLVM 22's `GCNHazardRecognizer`
//! applies them. A rule holds for every gfx9 unless it says otherwise. Those of the matrix unit are in [`mfma`].

use isa::{Encoding, File, Flags, Processor, Reg, Role, Special};

use super::cure::Cure;
use super::facts::{EXEC, Facts, MODE, VCC, bits};
use super::groups::Group;
use super::mfma;
use super::padded::Past;
use crate::meaning::Op;

/// The longest hazard outside matrix code.
const HORIZON: u8 = 5;
const FLAT_SCRATCH: Reg = Reg::scalar(102, 2);

pub(super) fn wait_states(second: &Facts, past: &mut Past) -> Cure {
    let host = past.host();
    let horizon = if past.code.conditions.has_matrix_code { mfma::HORIZON } else { HORIZON };
    // The jump that leaves, or that came from unknown code, is itself one wait state.
    let unknown = if second.is_vector() { horizon - 1 } else { hardware_register(second).is_some().into() };
    let needs = |first: &Facts| match () {
        _ if second.leaves && first.new => reach(first, host).saturating_sub(1),
        _ if first.new || second.new => between(first, second, host),
        _ => 0,
    };
    Cure::states(past.shortfall([horizon, unknown], Facts::states, needs))
}

/// The most that any later instruction can need after this one.
pub(super) fn reach(first: &Facts, host: &Processor) -> u8 {
    mfma::reach(first, host).max(match () {
        _ if first.is_valu() && first.scalar_writes != 0 => HORIZON,
        _ if first.flags.contains(Flags::DOT) => 3,
        _ if first.is_vector() || hardware_register(first).is_some() || first.op == Op::S_SETVSKIP => 2,
        _ => (first.writes(Reg::M0) || first.op == Op::S_SET_GPR_IDX_OFF).into(),
    })
}

fn between(first: &Facts, second: &Facts, host: &Processor) -> u8 {
    if !first.is_vector() {
        return m0_to_use(first, second).max(setreg_to_use(first, second)).max(indexed_result(first, second, host));
    } else if !second.is_vector() {
        return 0;
    }
    let mut most = store_data_overwritten(first, second, host).max(mfma::between(first, second, host));
    if first.is_valu() && first.scalar_writes != 0 {
        most = most.max(sgpr_to_memory(first, second)).max(mask_to_early_use(first, second));
        most = most.max(sgpr_to_lane_select(first, second));
        if Group::Forwarding.affects(host) {
            most = most.max(sgpr_to_valu(first, second)).max(exec_to_lane_access(first, second));
        }
    }
    for reg in first.vector_results().filter(|&reg| second.reads(reg) || second.writes(reg)) {
        most = most.max(vgpr_to_dpp(second, reg));
        if Group::DotResults.affects(host) {
            most = most.max(dot_result(first, second, reg));
        }
        if Group::Forwarding.affects(host) && first.is_valu() && second.reads_like_valu() {
            most = most.max(vgpr_to_lane_access(second, reg)).max(late_result(first, second, reg));
        }
    }
    most
}

fn hardware_register(facts: &Facts) -> Option<u32> {
    facts.gets_register().or(facts.sets_register())
}

fn is_lane_access(facts: &Facts) -> bool {
    matches!(facts.op, Op::V_READLANE_B32 | Op::V_READFIRSTLANE_B32 | Op::V_WRITELANE_B32)
}

/// **M0 to use.** A scalar instruction writes M0, and one of those that read it early follows: 1.
/// Source: `checkReadM0Hazards`.
fn m0_to_use(first: &Facts, second: &Facts) -> u8 {
    use Op::*;
    let reads_early = || {
        second.flags.intersects(Flags::LDS_DMA | Flags::GDS | Flags::GWS | Flags::INDEXED)
            || matches!(second.op, S_SENDMSG | S_SENDMSGHALT | S_TTRACEDATA | DS_READ_ADDTID_B32 | DS_WRITE_ADDTID_B32)
            || second.encoding == Encoding::Interpolation
            || (second.is_valu() && second.flags.contains(Flags::READS_M0))
            || second.inst.field(Role::Gds) == Some(1)
            || second.reads_special(Special::LdsDirect)
    };
    (first.is_salu() && first.scalar_writes & bits(Reg::M0) != 0 && reads_early()).into()
}

/// **Setreg to use.** A hardware register is set, then read or set; or VSKIP is set, then a vector instruction
/// follows: 2. Source: `checkGetRegHazards` and `checkSetRegHazards`; for VSKIP, the manuals.
fn setreg_to_use(first: &Facts, second: &Facts) -> u8 {
    const VSKIP: u32 = 28;
    let Some(id) = first.sets_register().or((first.op == Op::S_SETVSKIP).then_some(MODE)) else { return 0 };
    let last_bit = (first.immediate() >> 6 & 31) + (first.immediate() >> 11 & 31);
    let sets_vskip = first.op == Op::S_SETVSKIP || (id == MODE && last_bit >= VSKIP);
    2 * u8::from(hardware_register(second) == Some(id) || (sets_vskip && second.is_vector()))
}

/// **Indexed result.** The VALU instruction before `s_set_gpr_idx_off` may have written any VGPR, so whatever needs two
/// states after such a write needs 1 here. Source: LLVM has that instruction define the whole array.
fn indexed_result(first: &Facts, second: &Facts, host: &Processor) -> u8 {
    let reads_early =
        || second.flags.contains(Flags::DPP) || second.named.is_permlane || mfma::enters_unit(second, host);
    (first.op == Op::S_SET_GPR_IDX_OFF && reads_early()).into()
}

/// **Store data overwritten.** A VALU instruction overwrites the data of a store or atomic of more than 64 bits: 1,
/// and 2 from gfx942 on. Source: `checkVALUHazardsHelper`. That exempts a buffer store with an SGPR offset, which
/// LLVM's report 197267 finds wrong, so we do not.
fn store_data_overwritten(first: &Facts, second: &Facts, host: &Processor) -> u8 {
    let is_lost = |&(reg, role): &(Reg, _)| role == Some(Role::Vdata) && reg.count > 2 && second.writes(reg);
    let stores = first.is_vector_memory() && first.flags.contains(Flags::STORES);
    u8::from(stores && second.reads_like_valu() && first.reads.iter().any(is_lost))
        << u8::from(Group::Forwarding.affects(host))
}

/// **SGPR to memory.** A VALU instruction writes a scalar register, EXEC included, that a vector memory instruction
/// reads: 5. Source: `checkVMEMHazards`.
fn sgpr_to_memory(first: &Facts, second: &Facts) -> u8 {
    let implied = if matches!(second.encoding, Encoding::Flat | Encoding::Scratch) { bits(FLAT_SCRATCH) } else { 0 };
    5 * u8::from(second.is_vector_memory() && first.scalar_writes & (second.scalar_reads | implied) != 0)
}

/// **Mask to early use.** A VALU instruction writes EXEC before DPP: 5. It writes VCC before `v_div_fmas`: 4. It writes
/// either before its zero flag is read as data: 5. Source: `checkDPPHazards`, `checkDivFMasHazards`, and the manuals.
fn mask_to_early_use(first: &Facts, second: &Facts) -> u8 {
    let (exec, vcc) = (first.scalar_writes & EXEC != 0, first.scalar_writes & VCC != 0);
    match () {
        _ if exec && (second.flags.contains(Flags::DPP) || second.reads_special(Special::Execz)) => 5,
        _ if vcc && second.reads_special(Special::Vccz) => 5,
        _ => 4 * u8::from(vcc && matches!(second.op, Op::V_DIV_FMAS_F32 | Op::V_DIV_FMAS_F64)),
    }
}

/// **SGPR to lane select.** A VALU instruction writes the SGPR that picks the lane of `v_readlane_b32` or
/// `v_writelane_b32`: 4. Source: `checkRWLaneHazards`.
fn sgpr_to_lane_select(first: &Facts, second: &Facts) -> u8 {
    4 * u8::from(is_lane_access(second) && second.inst.reg(Role::Src1).is_some_and(|select| first.writes(select)))
}

/// **SGPR to VALU**, from gfx942 on. One VALU instruction writes a scalar register that another names, or VCC that it
/// implies: 2. Source: `checkVALUHazards`.
fn sgpr_to_valu(first: &Facts, second: &Facts) -> u8 {
    let operands = second.reads.iter().filter(|(reg, role)| reg.file == File::Scalar && role.is_some());
    let vcc = if second.scalar_reads & VCC != 0 { VCC } else { 0 };
    2 * u8::from(second.is_valu() && operands.fold(vcc, |all, read| all | bits(read.0)) & first.scalar_writes != 0)
}

/// **EXEC to lane access**, from gfx942 on. A VALU instruction writes EXEC before a single lane is read or written; or,
/// on gfx950, `v_cmpx` comes before a lane swap: 4. Source: `checkVALUHazards` and `checkPermlaneHazards`.
fn exec_to_lane_access(first: &Facts, second: &Facts) -> u8 {
    let before_access = first.scalar_writes & EXEC != 0 && is_lane_access(second);
    4 * u8::from(before_access || (first.is_cmpx() && second.named.is_permlane))
}

/// **VGPR to DPP.** Anything writes a VGPR that a DPP instruction reads: 2. Source: `checkDPPHazards`.
fn vgpr_to_dpp(second: &Facts, reg: Reg) -> u8 {
    2 * u8::from(second.flags.contains(Flags::DPP) && second.reads(reg))
}

/// **Dot result**, from gfx90a on. Anything touches a dot product's result, other than the same operation adding to it
/// or replacing it: 3. Source: `checkMAIVALUHazards`.
fn dot_result(first: &Facts, second: &Facts, reg: Reg) -> u8 {
    3 * u8::from(first.flags.contains(Flags::DOT) && (second.op != first.op || second.reads_as_factor(reg)))
}

/// **VGPR to lane access**, from gfx942 on. A VALU instruction writes a VGPR from which one lane is read: 1; or, on
/// gfx950, whose lanes are swapped: 2. Source: `checkVALUHazards` and `checkPermlaneHazards`.
fn vgpr_to_lane_access(second: &Facts, reg: Reg) -> u8 {
    match second.named.is_permlane {
        true => 2 * u8::from(second.reads(reg)),
        false => (is_lane_access(second) && second.reads_as(Role::Src0, reg)).into(),
    }
}

/// **Late result**, from gfx942 on. An ordinary VALU instruction reads a transcendental's result, or any touches a VGPR
/// into which a byte or a half is being shifted: 1. Source: `checkVALUHazards` and `getDstSelForwardingOperand`.
fn late_result(first: &Facts, second: &Facts, reg: Reg) -> u8 {
    const WHOLE: u32 = 6;
    const HIGH_DESTINATION: u32 = 8;
    let writes_part = || {
        first.inst.field(Role::DstSel).is_some_and(|select| select != WHOLE)
            || (first.encoding == Encoding::Vop3 && first.inst.field_or_zero(Role::OpSel) & HIGH_DESTINATION != 0)
            // LLVM keeps that bit where a packed instruction has `op_sel_hi` for its first source, and pads for both.
            || (first.encoding == Encoding::Vop3p && first.inst.field_or_zero(Role::OpSelHi) & 1 != 0)
            || matches!(first.op, Op::V_CVT_SR_FP8_F32 | Op::V_CVT_SR_BF8_F32 | Op::V_FMA_MIXHI_F16)
            || first.named.is_scaled_conversion
    };
    ((first.is_transcendental() && !second.is_transcendental() && second.reads(reg)) || writes_part()).into()
}
