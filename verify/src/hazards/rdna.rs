//! The hazards of gfx10 to gfx120x that are a pair of instructions.

use isa::{Encoding, Feature, Name, Processor, Role};

use super::{Hazard, Pair, when};
use crate::node::{Dep, Node, Use};
use crate::waits::counters::{Counter, drains};
use crate::{Rule, Unit, kind::Kind};

fn gfx101x(processor: &Processor) -> bool {
    processor.family == isa::Family::Rdna1
}

pub const HAZARDS: &[Hazard] = &[
    Hazard::until(Rule::MemoryToScalarWrite, gfx101x, Kind::MEMORY, Kind::WRITES_SGPR, sources_were_read)
        .needs(|pair| scalar_overwrite(pair, |used| used.role.is_some())),
    Hazard::until(Rule::MemoryToSaveexec, gfx101x, Kind::MEMORY, Kind::SALU_WRITES_EXEC, sources_were_read)
        .needs(|pair| scalar_overwrite(pair, |used| used.role.is_none())),
    Hazard::until(Rule::ScalarLoadToValuWrite, gfx101x, Kind::SMEM, Kind::VALU_WRITES_SGPR, parts_from_scalar_load)
        .needs(|pair| when(pair.second.feeds(pair.first, Use::is_scalar))),
    Hazard::until(Rule::ExecReadToValuWrite, gfx101x, Kind::NON_VALU_READS_EXEC, Kind::VALU_WRITES_EXEC, exec_was_read),
    Hazard::new(Rule::ImageToBuffer, gfx101x, Kind::VMEM, Kind::VMEM, 1).needs(image_to_buffer),
    Hazard::new(Rule::AtomicToDenormMode, |processor| processor.generation() == 10, Kind::FLOAT_ATOMIC, Kind::SALU, 3)
        .needs(|pair| when(pair.second.name() == Name::S_DENORM_MODE))
        .cured(|pair| pair.second.is(Kind::VALU.union(Kind::WAIT))),
    Hazard::until(
        Rule::CmpxToPermlane,
        |processor| processor.has(Feature::VcmpxPermlaneHazard),
        Kind::VALU_WRITES_EXEC,
        Kind::PERMLANE,
        |pair| pair.second.is(Kind::VALU) && pair.second.name() != Name::V_NOP,
    ),
    Hazard::new(Rule::WmmaToWmma, |_| true, Kind::WMMA, Kind::WMMA, 1)
        .counting(Unit::Valus)
        .needs(|pair| when(feeds_factor(pair))),
];

/// Whether a WMMA's source is A, B or the sparse index.
pub fn is_factor(wmma: &Node, used: &Use) -> bool {
    matches!(used.role, Some(Role::Src0 | Role::Src1)) || (used.role == Some(Role::Src2) && wmma.is(Kind::SPARSE))
}

pub fn feeds_factor(Pair { first, second, .. }: Pair) -> bool {
    first.feeds(second, |used| is_factor(second, used))
}

fn scalar_overwrite(Pair { first, second, .. }: Pair, counts: fn(&Use) -> bool) -> u8 {
    when(!second.is(Kind::VALU) && second.results().any(|used| counts(used) && first.reads(used.reg)))
}

fn sources_were_read(Pair { second, .. }: Pair) -> bool {
    second.is(Kind::VALU)
        || second.waits_for(Dep::VmVsrc)
        || (second.name() == Name::S_WAITCNT && second.immediate() == 0)
}

fn parts_from_scalar_load(Pair { second, .. }: Pair) -> bool {
    let computes = second.is(Kind::SALU)
        && !second.is(Kind::WAIT)
        && second.inst.encoding() != Encoding::Sopp
        && second.name() != Name::S_VERSION;
    computes || drains(second, Counter::Ds)
}

/// A VALU that writes a mask waits for earlier scalar reads. A later reader of EXEC starts a search of its own.
fn exec_was_read(Pair { second, .. }: Pair) -> bool {
    let writes_mask = second.is(Kind::VALU_WRITES_SGPR) && !second.is(Kind::READLANE);
    let discards_mask = second.is(Kind::VALU) && second.inst.form().slot(Role::Sdst).is_some();
    writes_mask || discards_mask || second.waits_for(Dep::SaSdst) || second.is(Kind::NON_VALU_READS_EXEC)
}

/// The image encoding that lists its address registers is the only one longer than 8 bytes.
pub fn is_listed_image(node: &Node) -> bool {
    node.inst.encoding() == Encoding::Image && node.inst.size() > 8
}

fn image_to_buffer(Pair { first, second, .. }: Pair) -> u8 {
    let is_buffer = matches!(second.inst.encoding(), Encoding::Buffer | Encoding::TypedBuffer);
    when(
        is_listed_image(first)
            && first.inst.size() >= 16
            && is_buffer
            && second.inst.field_or_zero(Role::Offset) & 6 != 0,
    )
}
