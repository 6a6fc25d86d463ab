//! The hazards of gfx125x. Sources are functions of LLVM 22's `GCNHazardRecognizer`, or the numbers of later changes to
//! LLVM, for what that release lacks.

use isa::{Reg, Role, Special};

use super::cure::{Cure, dep};
use super::facts::{Factors, Facts, MODE, bits};
use super::padded::Past;
use crate::meaning::{self, Op};

/// The longest hazard after a WMMA, in VALU instructions.
const WMMA_HORIZON: u8 = 9;
/// The SGPRs whose codes differ from those of the scratch base only in their top bit.
const SCRATCH_BASE_SHADOW: Reg = Reg::scalar(102, 2);

pub(super) fn all(second: &Facts, past: &mut Past) -> Cure {
    kernel_opening(second, past)
        | transcendental_overlap(second, past)
        | wmma_overlap(second, past)
        | mode_write(second, past)
        | status_read(second, past)
        | scratch_base(second, past)
        | async_barrier(second, past)
}

/// **Kernel opening.** A kernel must start with `global_wb` at CU scope and `v_nop`. Source: change 208467.
fn kernel_opening(second: &Facts, past: &mut Past) -> Cure {
    let body = past.code.body;
    let is_entry = past.index == 0 && !body.blocks[0].entered && second.new;
    let has_opening =
        || body.items.iter().take(2).map(|item| meaning::op(item.inst.form())).eq([Op::GLOBAL_WB, Op::V_NOP]);
    Cure { write_back: true, ..Cure::v_nops(1) }.when(is_entry && !has_opening())
}

fn overwrites_source(first: &Facts, second: &Facts) -> bool {
    first.reads.iter().any(|&(reg, role)| role.is_some() && second.writes(reg))
}

/// **Transcendental overlap.** The next VALU instruction, unless it is transcendental too, reads a transcendental's
/// result or overwrites its source. Cure: `v_nop`. Source: `fixVALUTransCoexecutionHazards`.
fn transcendental_overlap(second: &Facts, past: &mut Past) -> Cure {
    if !second.leaves && (!second.reads_like_valu() || second.is_transcendental()) {
        return Cure::default();
    }
    let conflicts = |first: &Facts| match second.leaves {
        true => first.new,
        false => first.writes.iter().any(|&reg| second.reads(reg)) || overwrites_source(first, second),
    };
    Cure::v_nops(past.within(1, Facts::valus, |first| first.is_transcendental() && conflicts(first)))
}

/// How many VALU instructions can start while this one runs beside them.
fn overlapping_valus(facts: &Facts) -> Option<u8> {
    let shape = facts.named.matrix.filter(|shape| shape.factors != Factors::F32)?;
    let is_slow = shape.factors == Factors::Integer || facts.has_8_bit_format([Role::MatrixAFmt, Role::MatrixBFmt]);
    Some(if shape.sparse { 2 } else { 4 } << u8::from(is_slow))
}

/// **WMMA overlap.** A VALU instruction touches the result of a WMMA that is still running, or overwrites an input; or
/// another WMMA reads the result as a factor or index, which needs one more. Cure: `v_nop`.
/// Source: `checkWMMACoexecutionHazards`; for dual instructions change 183573, and for the accumulator 222932.
fn wmma_overlap(second: &Facts, past: &mut Past) -> Cure {
    if !past.code.conditions.has_matrix_code || !(second.reads_like_valu() || second.leaves) {
        return Cure::default();
    }
    let is_wmma = second.named.matrix.is_some() || second.leaves;
    let conflicts = |first: &Facts| match () {
        _ if second.leaves => first.new,
        _ if is_wmma => first.vector_results().any(|reg| second.reads_as_factor(reg)),
        _ => {
            first.vector_results().any(|reg| second.reads(reg) || second.writes(reg))
                || overwrites_source(first, second)
        }
    };
    let needs =
        |first: &Facts| overlapping_valus(first).filter(|_| conflicts(first)).map_or(0, |n| n + u8::from(is_wmma));
    Cure::v_nops(past.shortfall([WMMA_HORIZON, WMMA_HORIZON - u8::from(!is_wmma)], Facts::valus, needs))
}

/// **Mode write.** Two `v_nop` must come just before a write of MODE, and an `s_set_vgpr_msb` just after it is lost,
/// unless an `s_nop` is between them. Source: `fixSetRegMode` and change 184904.
fn mode_write(second: &Facts, past: &mut Past) -> Cure {
    let sets_mode = |facts: &Facts| facts.sets_register() == Some(MODE);
    Cure::v_nops(2).when(sets_mode(second) && (second.new || !past.follows(2, |first| first.op == Op::V_NOP)))
        | Cure::states(1).when(second.op == Op::S_SET_VGPR_MSB && past.can_follow(sets_mode))
}

/// A wait that must come just before the instruction, unless it is there.
fn wait_just_before(deps: u16, past: &mut Past) -> Cure {
    Cure::wait(deps).when(!past.follows(1, |first| first.awaits(deps)))
}

/// **Status read.** The ALUs must be idle when STATUS, STATE_PRIV or the exception flags are read. Cure:
/// `s_wait_alu 0`. Source: `fixGetRegWaitIdle`.
fn status_read(second: &Facts, past: &mut Past) -> Cure {
    match second.gets_register() {
        Some(2 | 4 | 17 | 18) => wait_just_before(dep::ALL, past),
        _ => Cure::default(),
    }
}

pub(super) fn shadows_scratch_base(facts: &Facts) -> bool {
    facts.writes(SCRATCH_BASE_SHADOW)
}

/// **Scratch base.** Within 10 SGPR writes of one to s102 or s103, a read of that half of the flat scratch base gets
/// the SGPR's value. Cure: a wait for `sa_sdst` and `va_sdst`. Source: `fixScratchBaseForwardingHazard`.
fn scratch_base(second: &Facts, past: &mut Past) -> Cure {
    const WRITES: u8 = 10;
    const DEPS: u16 = dep::SA_SDST | dep::VA_SDST;
    // Each half as an operand, and as a hardware register.
    let halves = [(Special::FlatScratchBaseLow, 20), (Special::FlatScratchBaseHigh, 21)].into_iter().zip(0..);
    let read = halves
        .filter(|&((special, id), _)| second.reads_special(special) || second.gets_register() == Some(id))
        .fold(0, |all, (_, half)| all | bits(SCRATCH_BASE_SHADOW.nth(half)));
    if read == 0 && !second.leaves {
        return Cure::default();
    }
    let length = |facts: &Facts| match facts.awaits(DEPS) {
        true => WRITES,
        false => ((facts.is_salu() || facts.is_valu()) && facts.scalar_writes != 0).into(),
    };
    let is_producer =
        |first: &Facts| first.scalar_writes & read != 0 || (second.leaves && first.new && shadows_scratch_base(first));
    Cure::wait(DEPS).when(past.within(WRITES, length, is_producer) > 0)
}

/// **Async barrier.** `ds_atomic_async_barrier_arrive_b64` needs a wait for `vm_vsrc` on either side.
/// Source: `fixDsAtomicAsyncBarrierArriveB64`.
fn async_barrier(second: &Facts, past: &mut Past) -> Cure {
    let arrives = |facts: &Facts| facts.op == Op::DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64;
    match arrives(second) {
        true => wait_just_before(dep::VM_VSRC, past),
        false => Cure::wait(dep::VM_VSRC).when(!second.awaits(dep::VM_VSRC) && past.can_follow(arrives)),
    }
}
