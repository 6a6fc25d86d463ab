//! The hazards of gfx9's matrix unit. An MFMA computes D = A x B + C, in a number of passes that its shape decides.

use isa::{Family, Feature, Processor, Reg, Role};

use super::gfx9::{from_gfx90a, reads_vector_result};
use super::{Hazard, Pair, when};
use crate::node::{Node, Use};
use crate::{Rule, kind::Kind};

fn any(processor: &Processor) -> bool {
    processor.has(Feature::MAIInsts)
}

fn gfx908(processor: &Processor) -> bool {
    processor.family == Family::Cdna1
}

fn gfx90a(processor: &Processor) -> bool {
    processor.family == Family::Cdna2
}

const ACCVGPR: Kind = Kind::ACCVGPR_READ.union(Kind::ACCVGPR_WRITE);

pub const HAZARDS: &[Hazard] = &[
    Hazard::new(Rule::MfmaInput, any, Kind::VALU_WRITES_EXEC, Kind::MFMA, 4),
    Hazard::new(Rule::MfmaInput, gfx908, Kind::VALU_WRITES_EXEC, Kind::ACCVGPR_WRITE, 4),
    Hazard::new(Rule::MfmaInput, gfx908, Kind::VALU_WRITES_VGPR, Kind::MFMA.union(Kind::ACCVGPR_WRITE), 2)
        .needs(|pair| when(pair.first.feeds(pair.second, |used| used.reg.file == isa::File::Vector))),
    Hazard::new(Rule::MfmaInput, from_gfx90a, Kind::VALU_WRITES_VGPR, Kind::MFMA, 2)
        .needs(|pair| if pair.first.is(Kind::MFMA.union(Kind::DOT)) { 0 } else { reads_vector_result(pair) }),
    Hazard::new(Rule::MfmaToMfma, any, Kind::MFMA, Kind::MFMA, 20).needs(mfma_to_mfma),
    Hazard::new(Rule::MfmaResult, any, Kind::MFMA, Kind::VECTOR, 20).needs(result),
    Hazard::new(Rule::MfmaAccumulator, any, Kind::MFMA, Kind::WRITES_VGPR, 15).needs(accumulator),
    Hazard::new(Rule::DoubleMfmaToFma, from_gfx90a, Kind::DOUBLE_MATRIX, Kind::FMA64, 2),
    Hazard::new(Rule::MatrixHidesWrite, gfx90a, Kind::VALU_WRITES_VGPR, Kind::MEMORY, 2)
        .needs(hidden_write)
        .cured(|pair| !pair.second.is(Kind::DOUBLE_MATRIX)),
    Hazard::new(Rule::MatrixHidesWrite, gfx908, Kind::VALU_WRITES_VGPR, Kind::MEMORY, 2)
        .needs(|pair| if pair.first.is(ACCVGPR) { 0 } else { hidden_write(pair) })
        .cured(|pair| !pair.second.is(ACCVGPR)),
    Hazard::new(Rule::AccvgprWrite, gfx908, Kind::ACCVGPR_WRITE, Kind::MFMA.union(Kind::ACCVGPR_READ), 3)
        .needs(|pair| longest(pair, |used| if is_c(used) { 1 } else { 3 })),
    Hazard::new(Rule::AccvgprRead, gfx908, Kind::ACCVGPR_READ, Kind::MEMORY, 2).needs(reads_vector_result),
];

/// The unit that an MFMA runs on.
#[derive(Clone, Copy, PartialEq)]
enum Pipe {
    Xdl,
    /// From gfx942, f32 inputs have their own.
    Single,
    Double,
}

fn pipe(mfma: &Node, processor: &Processor) -> Pipe {
    if mfma.is(Kind::DOUBLE_MATRIX) {
        Pipe::Double
    } else if mfma.is(Kind::SINGLE_MATRIX) && processor.has(Feature::GFX940Insts) {
        Pipe::Single
    } else {
        Pipe::Xdl
    }
}

/// M and K of a mnemonic that holds MxNxK.
fn shape(mfma: &Node) -> (u32, u32) {
    let shape = mfma.name().as_str().split('_').find(|part| part.contains('x')).unwrap_or_default();
    let mut numbers = shape.split(|c: char| !c.is_ascii_digit()).map(|number| number.parse().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.nth(1).unwrap_or(0))
}

/// For the pipes other than [`Pipe::Double`].
fn passes(mfma: &Node, processor: &Processor) -> u8 {
    let ((m, k), name) = (shape(mfma), mfma.name().as_str());
    let is_fast = if name.ends_with("f8f6f4") {
        // The formats 0 and 1 have eight bits.
        [Role::Cbsz, Role::Blgp].into_iter().all(|format| mfma.inst.field_or_zero(format) > 1)
    } else {
        processor.has(Feature::GFX940Insts) && (k >= 8 || name.ends_with("xf32"))
    };
    if m == 4 { 2 } else { m as u8 / 2 / (1 + u8::from(is_fast)) }
}

fn is_small_double(mfma: &Node) -> bool {
    mfma.is(Kind::DOUBLE_MATRIX) && mfma.reg(Role::Vdst).is_some_and(|d| d.count == 2)
}

/// A sparse MFMA accumulates in its destination.
fn is_c(used: &Use) -> bool {
    matches!(used.role, Some(Role::Src2 | Role::Vdst))
}

fn c(mfma: &Node) -> Option<Reg> {
    mfma.sources().find(|used| is_c(used)).map(|used| used.reg)
}

/// The most that any source of the second instruction needs, among those that the first writes.
fn longest(pair: Pair, needs: impl Fn(&Use) -> u8) -> u8 {
    pair.second.sources().filter(|used| is_in_result(pair, used)).map(needs).max().unwrap_or(0)
}

/// The registers of the first instruction's result that lie in `reg`, as bits.
fn part_of_result(first: &Node, reg: Reg) -> u32 {
    let Some(d) = first.reg(Role::Vdst).filter(|d| d.overlaps(reg)) else { return 0 };
    let below = |index: u16| (1u64 << (index.clamp(d.index, d.end()) - d.index)) - 1;
    (below(reg.end()) & !below(reg.index)) as u32
}

/// What a later MFMA overwrites is its concern from then on, as it finishes later.
pub fn replaces(first: &Node, second: &Node) -> u32 {
    let d = (first.is(Kind::MFMA) && second.is(Kind::MFMA)).then(|| second.reg(Role::Vdst)).flatten();
    d.map_or(0, |d| part_of_result(first, d))
}

fn is_in_result(pair: Pair, used: &Use) -> bool {
    part_of_result(pair.first, used.reg) & !pair.replaced != 0
}

/// The wait states until D can be read as an ordinary source, from gfx90a on.
fn latency(mfma: &Node, processor: &Processor) -> u8 {
    let gfx950 = processor.family == Family::Cdna4;
    match pipe(mfma, processor) {
        Pipe::Double if is_small_double(mfma) => 6,
        Pipe::Double if gfx950 => 19,
        Pipe::Double => 11,
        Pipe::Single => passes(mfma, processor) + 2,
        Pipe::Xdl => match passes(mfma, processor) {
            2 => 5,
            passes => passes + 3 + u8::from(gfx950),
        },
    }
}

fn mfma_to_mfma(pair: Pair) -> u8 {
    let Pair { first, processor, .. } = pair;
    longest(pair, |used| match (is_c(used), gfx908(processor)) {
        (true, _) => chained(pair, Some(used.reg) == first.reg(Role::Vdst)),
        (false, true) => 4,
        (false, false) => latency(first, processor),
    })
}

/// The wait states until D can be read as C: as the `same` registers, or as others that overlap them.
fn chained(Pair { first, second, processor, .. }: Pair, same: bool) -> u8 {
    let (from, to, family) = (pipe(first, processor), pipe(second, processor), processor.family);
    if same {
        return match from {
            Pipe::Double => 4 * u8::from(is_small_double(first) && is_small_double(second)),
            _ => 2 * u8::from(processor.has(Feature::GFX940Insts) && passes(first, processor) == 2),
        };
    }
    let passes = passes(first, processor);
    match (from, to, family) {
        (_, _, Family::Cdna1) => 2,
        (Pipe::Double | Pipe::Single, Pipe::Xdl, _) => 0,
        (Pipe::Double, ..) if is_small_double(first) => 4,
        (Pipe::Double, _, Family::Cdna4) => 17,
        (Pipe::Double, ..) => 9,
        (Pipe::Single, ..) => passes,
        (Pipe::Xdl, _, Family::Cdna2) => passes + u8::from(to == Pipe::Double),
        (Pipe::Xdl, _, Family::Cdna4) if to == Pipe::Xdl || passes > 2 => passes + 2,
        (Pipe::Xdl, ..) => passes + 1,
    }
}

fn result(pair @ Pair { first, second, processor, .. }: Pair) -> u8 {
    if second.is(Kind::MFMA) {
        return 0;
    }
    let is_double = first.is(Kind::DOUBLE_MATRIX);
    let needs = |used: &Use| match used.access.reads() {
        true if gfx908(processor) => passes(first, processor) + 2,
        false if gfx908(processor) => passes(first, processor) - 1,
        true if is_double && !second.is(Kind::VALU) => 18 >> u8::from(is_small_double(first)),
        false if is_double && !is_small_double(first) => 11,
        _ => latency(first, processor),
    };
    second.uses.iter().filter(|used| is_in_result(pair, used)).map(needs).max().unwrap_or(0)
}

fn accumulator(Pair { first, second, processor, .. }: Pair) -> u8 {
    if second.is(Kind::MFMA) || pipe(first, processor) != Pipe::Xdl || !c(first).is_some_and(|c| second.writes(c)) {
        return 0;
    }
    passes(first, processor).saturating_sub(if gfx908(processor) { 3 } else { 1 })
}

/// The hardware would hold the memory instruction back, but is misled by the one instruction in between.
fn hidden_write(pair: Pair) -> u8 {
    if pair.gap == 1 { reads_vector_result(pair) } else { 0 }
}
