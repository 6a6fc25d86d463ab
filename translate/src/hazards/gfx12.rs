//! The erratum of gfx120x.

use isa::Encoding;

use super::cure::{Cure, dep};
use super::facts::{Facts, GENERAL, VCC};
use super::marks::Marks;

/// **SGPR after VALU read**, on gfx120x. Once a VALU instruction has read either of an aligned pair of SGPRs, later
/// writes to the pair are not interlocked: a scalar one with any ALU read, and a vector one with a VALU read. Cure: a
/// wait for the write, before the read. Source: LLVM 22's `AMDGPUWaitSGPRHazards`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct SgprAfterValuRead {
    /// Both halves of each pair that has been read.
    exposed: u128,
    /// Of those, the ones with a write that may not have landed.
    written_by_salu: u128,
    written_by_valu: u128,
}

/// The halves of VCC are tracked as one.
fn tracked(registers: u128) -> u128 {
    registers & GENERAL | if registers & VCC != 0 { VCC } else { 0 }
}

impl Marks for SgprAfterValuRead {
    /// All code waits for its writes before it leaves, but a call then writes the address to return to.
    const UNKNOWN: Self = Self { exposed: GENERAL, written_by_salu: GENERAL, written_by_valu: 0 };

    fn join(self, other: Self) -> Self {
        Self {
            exposed: self.exposed | other.exposed,
            written_by_salu: self.written_by_salu | other.written_by_salu,
            written_by_valu: self.written_by_valu | other.written_by_valu,
        }
    }

    fn cure(&self, second: &Facts) -> Cure {
        let reads = tracked(second.scalar_reads);
        let (by_any, by_valu) = match () {
            _ if second.leaves => (GENERAL, GENERAL),
            _ if second.is_valu() => (reads, reads),
            _ if second.is_salu() => (reads, 0),
            _ => (0, 0),
        };
        Cure::wait(dep::SA_SDST).when(self.written_by_salu & by_any != 0)
            | Cure::wait(dep::of_valu_writes(self.written_by_valu & by_valu))
    }

    fn pass(&mut self, facts: &Facts) {
        // The hardware holds these until every write has landed. LLVM does not trust flat, global or scratch ones to.
        let drains =
            matches!(facts.encoding, Encoding::Smem | Encoding::Buffer | Encoding::TypedBuffer | Encoding::Image);
        if drains || facts.awaits(dep::SA_SDST) {
            self.written_by_salu = 0;
        }
        // It also holds a scalar read until vector writes of that kind have landed.
        let scalar_reads = if facts.is_salu() { facts.scalar_reads & self.exposed } else { 0 };
        for (kind, field) in [(VCC, dep::VA_VCC), (!VCC, dep::VA_SDST)] {
            if drains || facts.awaits(field) || scalar_reads & kind != 0 {
                self.written_by_valu &= !kind;
            }
        }
        self.note_writes(facts);
    }

    fn open(&mut self, facts: &Facts) {
        const EVEN: u128 = u128::MAX / 3;
        if facts.is_valu() {
            let reads = facts.scalar_reads & GENERAL;
            self.exposed |= ((reads | reads >> 1) & EVEN) * 3;
            // It may write what it has itself just exposed.
            self.note_writes(facts);
        }
    }
}

impl SgprAfterValuRead {
    fn note_writes(&mut self, facts: &Facts) {
        let written = tracked(facts.scalar_writes) & self.exposed;
        if facts.is_salu() {
            self.written_by_salu |= written;
        } else if facts.is_valu() {
            self.written_by_valu |= written;
        }
    }
}
