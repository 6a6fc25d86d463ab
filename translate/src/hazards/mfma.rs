//! The hazards of the matrix unit, from gfx908 to gfx950, in wait states. The cure is always `s_nop`.
//!
//! The figures are those of the matrix dependency tables in AMD's CDNA manuals, as LLVM 22's `GCNHazardRecognizer`
//! applies them.

use isa::{File, Processor, Reg, Role};

use super::cure::Cure;
use super::facts::{EXEC, Factors, Facts, overlap};
use super::groups::Group;
use super::padded::Past;
use crate::meaning::Op;

/// The longest hazard.
pub(super) const HORIZON: u8 = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    Xdl,
    /// Factors of f32, from gfx942 on.
    Single,
    Double,
}

#[derive(Clone, Copy)]
struct Timing {
    unit: Unit,
    passes: u8,
}

impl Timing {
    /// Source: LLVM's `SISchedule.td`.
    fn of(facts: &Facts, host: &Processor) -> Option<Self> {
        let (shape, is_recent) = (facts.named.matrix?, Group::Forwarding.affects(host));
        let unit = match shape.factors {
            Factors::F64 => Unit::Double,
            Factors::F32 if is_recent => Unit::Single,
            _ => Unit::Xdl,
        };
        let passes = match (shape.rows, unit) {
            (4, Unit::Double) => 4,
            (_, Unit::Double) => 8 << u8::from(Group::Cdna4Matrix.affects(host)),
            (4, _) => 2,
            (rows, _) if is_recent && (shape.depth >= 8 || shape.factors == Factors::Xf32) => rows / 4,
            (rows, _) => rows / 2,
        };
        Some(Self { unit, passes: passes << u8::from(facts.has_8_bit_format([Role::Cbsz, Role::Blgp])) })
    }
}

/// The most that any later instruction can need after this one.
pub(super) fn reach(first: &Facts, host: &Processor) -> u8 {
    match Timing::of(first, host) {
        Some(Timing { unit: Unit::Double, .. }) => HORIZON,
        Some(_) if Group::Cdna1Matrix.affects(host) => HORIZON,
        Some(timing) => timing.passes + 4,
        None => 3 * u8::from(first.op == Op::V_ACCVGPR_WRITE_B32 && Group::Cdna1Matrix.affects(host)),
    }
}

/// For two vector instructions.
pub(super) fn between(first: &Facts, second: &Facts, host: &Processor) -> u8 {
    match Timing::of(first, host) {
        Some(timing) => after_mfma(timing, first, second, host),
        None if Group::Cdna1Matrix.affects(host) => {
            valu_to_mfma(first, second, host).max(accvgpr_result(first, second))
        }
        None => valu_to_mfma(first, second, host),
    }
}

fn after_mfma(timing: Timing, first: &Facts, second: &Facts, host: &Processor) -> u8 {
    let after_result = first.vector_results().map(|result| match Timing::of(second, host) {
        Some(next) => mfma_to_mfma([timing, next], second, result, host),
        None if second.reads(result) || second.writes(result) => mfma_result(timing, second, result, host),
        None => 0,
    });
    after_result.fold(accumulator_overwritten(timing, first, second, host).max(double_to_fma(timing, second)), u8::max)
}

pub(super) fn enters_unit(facts: &Facts, host: &Processor) -> bool {
    facts.named.matrix.is_some() || (facts.op == Op::V_ACCVGPR_WRITE_B32 && Group::Cdna1Matrix.affects(host))
}

/// **VALU to MFMA.** A VALU instruction writes an input of an MFMA: 2; or EXEC: 4. On gfx908 `v_accvgpr_write_b32`
/// waits as an MFMA does. Source: `checkMAIHazards908` and `checkMAIHazards90A`.
fn valu_to_mfma(first: &Facts, second: &Facts, host: &Processor) -> u8 {
    let is_cdna1 = Group::Cdna1Matrix.affects(host);
    let is_input = |reg: Reg| second.reads(reg) && !(is_cdna1 && reg.file == File::Accumulator);
    match () {
        _ if !enters_unit(second, host) || !first.is_valu() => 0,
        _ if first.scalar_writes & EXEC != 0 => 4,
        _ => 2 * u8::from(first.vector_results().any(is_input)),
    }
}

/// **Accvgpr result**, on gfx908. `v_accvgpr_write_b32` needs 1 before an MFMA adds to its result, and 3 before any
/// other use. `v_accvgpr_read_b32` needs 2 before a memory instruction reads its result.
/// Source: `checkMAIHazards908` and `checkMAILdStHazards`.
fn accvgpr_result(first: &Facts, second: &Facts) -> u8 {
    let Some(result) = first.vector_results().next() else { return 0 };
    match first.op {
        Op::V_ACCVGPR_WRITE_B32
            if second.reads_as_factor(result) || (second.op == first.op && second.writes(result)) =>
        {
            3
        }
        Op::V_ACCVGPR_WRITE_B32 => second.reads(result).into(),
        Op::V_ACCVGPR_READ_B32 => 2 * u8::from(second.is_vector_memory_or_ds() && second.reads(result)),
        _ => 0,
    }
}

/// **MFMA result.** Something touches the result, other than an MFMA's accumulator input.
/// Source: `checkMAIHazards908` and `checkMAIVALUHazards`.
fn mfma_result(timing: Timing, second: &Facts, result: Reg, host: &Processor) -> u8 {
    let by_memory = !second.is_valu() && second.reads(result);
    match (timing.unit, timing.passes) {
        (_, passes) if Group::Cdna1Matrix.affects(host) => match () {
            _ if second.named.matrix.is_some() => 4,
            _ if second.reads(result) => passes + 2,
            _ => passes - 1,
        },
        (Unit::Xdl, passes) => passes + 3 + u8::from(Group::Cdna4Matrix.affects(host) && passes != 2),
        (Unit::Single, passes) => passes + 2,
        (Unit::Double, 4) if by_memory => 9,
        (Unit::Double, 4) => 6,
        (Unit::Double, _) if by_memory => 18,
        (Unit::Double, passes) => passes + 3,
    }
}

/// **MFMA to MFMA.** One reads another's result. Adding to exactly the same registers is nearly free, adding to an
/// overlap is not, and a factor waits as any other reader does. Source: `checkMAIHazards908` and `checkMAIHazards90A`.
fn mfma_to_mfma([timing, next]: [Timing; 2], second: &Facts, result: Reg, host: &Processor) -> u8 {
    let as_accumulator = |same_registers| match (timing.unit, timing.passes) {
        (Unit::Double, 4) if same_registers && next.unit == Unit::Double && next.passes == 4 => 4,
        (_, 2) if same_registers && Group::Forwarding.affects(host) => 2,
        _ if same_registers => 0,
        _ if Group::Cdna1Matrix.affects(host) => 2,
        (Unit::Xdl, passes) if Group::Cdna2Matrix.affects(host) => passes + u8::from(next.unit == Unit::Double),
        (Unit::Xdl, passes) => passes + 1 + u8::from(Group::Cdna4Matrix.affects(host)),
        _ if next.unit == Unit::Xdl => 0,
        (Unit::Double, passes @ 8..) => passes + 1,
        (_, passes) => passes,
    };
    let latency = |&(input, role): &(Reg, _)| match second.is_accumulator(role) {
        true => as_accumulator(input == result),
        false => mfma_result(timing, second, result, host),
    };
    second.reads.iter().filter(|read| overlap(read.0, result)).map(latency).max().unwrap_or(0)
}

/// **Accumulator overwritten.** Something other than an MFMA writes what an XDL one is still reading as its
/// accumulator: a state less than its passes, or 3 less on gfx908. Source: `checkMAIHazards908`, `checkMAIVALUHazards`.
fn accumulator_overwritten(timing: Timing, first: &Facts, second: &Facts, host: &Processor) -> u8 {
    let is_lost = |&(reg, role): &(Reg, _)| first.is_accumulator(role) && second.writes(reg);
    match timing.unit == Unit::Xdl && second.named.matrix.is_none() && first.reads.iter().any(is_lost) {
        true => timing.passes.saturating_sub(if Group::Cdna1Matrix.affects(host) { 3 } else { 1 }),
        false => 0,
    }
}

/// **Double to FMA.** `v_fma_f64` follows an MFMA of f64, whatever their registers: 2. Source: `checkMAIVALUHazards`.
fn double_to_fma(timing: Timing, second: &Facts) -> u8 {
    2 * u8::from(timing.unit == Unit::Double && matches!(second.op, Op::V_FMA_F64 | Op::V_FMAC_F64))
}

/// **Behind longer MFMA**, on gfx908. When `v_accvgpr_*` must wait for an MFMA, it waits as if that one had the passes
/// of the longest MFMA since. The manual does not ask for this. Source: `checkMAIHazards908`.
pub(super) fn behind_longer_mfma(second: &Facts, past: &mut Past) -> Cure {
    let (host, mut most) = (past.host(), 0);
    if is_accvgpr_move(second) {
        past.search(|[between, longest, ..], first| {
            let Some(first) = first else { return false };
            if let Some(own) = Timing::of(first, host) {
                if u32::from(own.passes) < *longest {
                    let needs = after_mfma(Timing { passes: *longest as u8, ..own }, first, second, host);
                    most = most.max(needs.saturating_sub(*between as u8));
                }
                *longest = (*longest).max(own.passes.into());
            }
            *between += u32::from(first.states());
            *between < HORIZON.into()
        });
    }
    Cure::states(most)
}

fn is_accvgpr_move(facts: &Facts) -> bool {
    matches!(facts.op, Op::V_ACCVGPR_READ_B32 | Op::V_ACCVGPR_WRITE_B32)
}

/// **VALU to memory across matrix**, on gfx908 and gfx90a. The hardware keeps a memory instruction two states from a
/// VALU write of its operand, but miscounts if `v_accvgpr_*` (gfx908) or an MFMA of f64 (gfx90a) is between them: 1
/// more. Source: `checkMAILdStHazards` and `checkMAIVALUHazards`.
pub(super) fn valu_to_memory_across_matrix(last: &Facts, past: &mut Past) -> Cure {
    let is_cdna1 = Group::Cdna1Matrix.affects(past.host());
    let misleads = |facts: &Facts| match is_cdna1 {
        true => is_accvgpr_move(facts),
        false => facts.named.matrix.is_some_and(|shape| shape.factors == Factors::F64),
    };
    let mut found = false;
    if last.is_vector_memory_or_ds() {
        past.search(|[passed, ..], facts| {
            let Some(facts) = facts else { return false };
            *passed += 1;
            found |= *passed == 2 && facts.is_valu() && facts.vector_results().any(|reg| last.reads(reg));
            *passed == 1 && misleads(facts)
        });
    }
    Cure::states(found.into())
}
