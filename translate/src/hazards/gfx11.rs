//! The errata that came with gfx11. Sources in lower case are functions of LLVM 22's `GCNHazardRecognizer`.

use isa::{File, Reg, Role, Type};

use super::cure::{Cure, dep};
use super::facts::{EXEC, Facts, VCC, bits};
use super::marks::Marks;
use super::padded::Past;
use crate::meaning::Op;

fn vector_sources(facts: &Facts) -> impl Iterator<Item = Reg> {
    facts.reads.iter().map(|read| read.0).filter(|reg| reg.file == File::Vector)
}

/// **Transcendental use**, on gfx110x. A VALU instruction reads a transcendental's result with at most 5 VALU
/// instructions between them, of which at most one is transcendental. Cure: a wait for `va_vdst`.
/// Source: `fixVALUTransUseHazard`.
pub(super) fn transcendental_use(second: &Facts, past: &mut Past) -> Cure {
    let is_used = |first: &Facts| (second.leaves && first.new) || first.vector_results().any(|reg| second.reads(reg));
    let mut found = false;
    if second.leaves || (second.reads_like_valu() && vector_sources(second).next().is_some()) {
        past.search(|[valus, transcendentals, ..], first| {
            found |= first.is_none_or(|first| first.is_transcendental() && is_used(first));
            let Some(first) = first else { return false };
            *valus += u32::from(first.valus());
            *transcendentals += u32::from(first.is_transcendental());
            !found && !first.drains_valu() && *valus <= 5 && *transcendentals <= 1
        });
    }
    Cure::wait(dep::VA_VDST).when(found)
}

/// **Partial forwarding**, on gfx11 in wave64. A VALU instruction reads two VGPRs that others wrote on either side of a
/// scalar write of EXEC, with at most 2 VALU instructions between the writes and 4 after them. Cure: a wait for
/// `va_vdst`. Source: `fixVALUPartialForwardingHazard`.
pub(super) fn partial_forwarding(second: &Facts, past: &mut Past) -> Cure {
    const BETWEEN: u32 = 2;
    const AFTER: u32 = 4;
    // How much of the pattern has been met, going backwards.
    const NOTHING: u32 = 0;
    const LATER_WRITE: u32 = 1;
    const EXEC_WRITE: u32 = 2;

    if past.code.isas.host.lanes() != 64 {
        return Cure::default();
    } else if second.leaves {
        // Unknown code can supply the rest of the pattern, given its first write.
        let horizon = (BETWEEN + AFTER + 2) as u8;
        let length = |facts: &Facts| if facts.drains_valu() { horizon } else { facts.valus() };
        let writes = |first: &Facts| u8::from(first.new && first.is_valu() && first.vector_results().next().is_some());
        return Cure::wait(dep::VA_VDST)
            .when(past.shortfall([horizon, 0], length, |first| horizon * writes(first)) > 0);
    }
    let sources = || vector_sources(second).flat_map(|reg| (0..reg.count).map(move |n| reg.nth(n)));
    if !second.reads_like_valu() || sources().next().is_none_or(|one| sources().all(|other| other == one)) {
        return Cure::default();
    }
    let mut found = false;
    // `written` has a bit for each source whose value comes from an instruction that has been passed. Only indexed
    // operands have more sources than it has bits, and those never count as written.
    past.search(|[valus, stage, since_write, written], first| {
        let Some(first) = first else {
            found = true;
            return false;
        };
        if first.is_valu() {
            let own = sources().zip(0..u32::BITS).fold(0, |all, (reg, n)| all | u32::from(first.writes(reg)) << n);
            let supplies = own & !*written != 0 || sources().skip(u32::BITS as usize).any(|reg| first.writes(reg));
            found |= supplies && *stage == EXEC_WRITE;
            if supplies && *valus <= AFTER {
                (*stage, *since_write) = (LATER_WRITE, 0);
            } else if *since_write == BETWEEN {
                *stage = NOTHING;
            } else {
                *since_write += 1;
            }
            (*valus, *written) = (*valus + 1, *written | own);
        } else if *stage == LATER_WRITE && first.is_salu() && first.scalar_writes & EXEC != 0 {
            *stage = EXEC_WRITE;
        }
        !found && !first.drains_valu() && (*stage != NOTHING || *valus <= AFTER)
    });
    Cure::wait(dep::VA_VDST).when(found)
}

/// **WMMA to WMMA**, from gfx11 on. One's result is a factor or the sparse index of the next. Cure: a VALU instruction
/// between them, such as `v_nop`. Source: `fixWMMAHazards`.
pub(super) fn wmma_to_wmma(second: &Facts, past: &mut Past) -> Cure {
    if !past.code.conditions.has_matrix_code || (second.named.matrix.is_none() && !second.leaves) {
        return Cure::default();
    }
    let is_used =
        |first: &Facts| (second.leaves && first.new) || first.vector_results().any(|reg| second.reads_as_factor(reg));
    Cure::v_nops(past.within(1, Facts::valus, |first| first.named.matrix.is_some() && is_used(first)))
}

/// **Deallocation**, on gfx11 and gfx120x. The message that frees the wave's VGPRs must follow an `s_nop`.
/// Source: LLVM's `SIInsertWaitcnts`.
pub(super) fn deallocation(second: &Facts, past: &mut Past) -> Cure {
    const DEALLOC_VGPRS: u32 = 3;
    let frees = second.op == Op::S_SENDMSG && second.immediate() == DEALLOC_VGPRS;
    Cure::states((frees && !past.follows(1, |first| first.op == Op::S_NOP)).into())
}

/// **Mask write**, on gfx11 in wave64. A VALU instruction reads a scalar register as a lane mask, and an ALU
/// instruction then writes it: a later read can get the old value. Cure: a wait for that write, straight after it.
/// Source: `fixVALUMaskWriteHazard`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct MaskWrite {
    /// Read as masks, and not written since.
    masks: u128,
    /// The same, for all that we know, in unknown code.
    foreign_masks: u128,
    /// The [`dep`] fields that the last instruction left to wait for.
    owed: u16,
}

/// SGPRs and VCC.
const WRITABLE: u128 = bits(Reg::FIRST_TTMP) - 1;

impl Marks for MaskWrite {
    const UNKNOWN: Self = Self { masks: 0, foreign_masks: WRITABLE, owed: 0 };

    fn join(self, other: Self) -> Self {
        Self {
            masks: self.masks | other.masks,
            foreign_masks: self.foreign_masks | other.foreign_masks,
            owed: self.owed | other.owed,
        }
    }

    fn cure(&self, second: &Facts) -> Cure {
        // Only a write ends the hazard, so before leaving we supply one.
        let close = Cure { rewrites: self.masks, ..Cure::wait(dep::SA_SDST) };
        Cure::wait(self.owed).when(!second.awaits(self.owed)) | close.when(second.leaves && self.masks != 0)
    }

    fn pass(&mut self, facts: &Facts) {
        let hit = facts.scalar_writes & (self.masks | self.foreign_masks);
        self.owed = match () {
            _ if hit != 0 && facts.is_salu() => dep::SA_SDST,
            _ if hit != 0 && facts.is_valu() => dep::of_valu_writes(hit),
            _ => 0,
        };
        self.masks &= !facts.scalar_writes;
        self.foreign_masks &= !facts.scalar_writes;
    }

    fn open(&mut self, facts: &Facts) {
        if facts.is_valu() {
            let is_mask = |role: Role| facts.inst.form().slot(role).is_some_and(|slot| slot.ty == Type::Mask);
            let masks = facts.reads.iter().filter(|&&(reg, role)| role.map_or(bits(reg) & VCC != 0, is_mask));
            self.masks |= masks.fold(0, |all, read| all | bits(read.0)) & WRITABLE;
        }
    }
}
