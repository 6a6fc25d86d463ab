//! The errata that came with gfx10. Sources are functions of LLVM 22's `GCNHazardRecognizer`.

use isa::{Encoding, Flags, Role};

use super::cure::{Cure, dep};
use super::facts::{EXEC, Facts};
use super::marks::Marks;
use super::padded::Past;
use crate::meaning::{Flow, Op};

/// **NSA to buffer**, on gfx101x. An image instruction with scattered addresses, of 16 bytes or more, is followed by a
/// buffer access whose offset has bit 1 or 2 set. Cure: one wait state. Source: `checkNSAtoVMEMHazard`.
pub(super) fn nsa_to_buffer(second: &Facts, past: &mut Past) -> Cure {
    let is_buffer = matches!(second.encoding, Encoding::Buffer | Encoding::TypedBuffer);
    let is_long_image = |first: &Facts| first.encoding == Encoding::Image && first.inst.size() >= 16;
    Cure::states(
        (is_buffer && second.inst.field_or_zero(Role::Offset) & 6 != 0 && past.can_follow(is_long_image)).into(),
    )
}

/// **Atomic to denorm mode**, on gfx10. `s_denorm_mode` follows a floating-point atomic. Cure: 3 wait states, unless a
/// VALU instruction or a counter wait is between them. Source: `checkFPAtomicToDenormModeHazard`.
pub(super) fn atomic_to_denorm_mode(second: &Facts, past: &mut Past) -> Cure {
    const STATES: u8 = 3;
    if second.op != Op::S_DENORM_MODE && !second.leaves {
        return Cure::default();
    }
    let length = |facts: &Facts| if facts.is_valu() || facts.named.is_counter_wait { STATES } else { facts.states() };
    let is_atomic = |first: &Facts| first.is_vector_memory() && first.flags.contains(Flags::FLOAT_ATOMIC);
    // A jump is itself one wait state.
    let states = past.within(STATES, length, |first| is_atomic(first) && (first.new || !second.leaves));
    Cure::states(states.saturating_sub(second.leaves.into()))
}

/// **Cmpx to permlane**, on gfx101x and from gfx11 on. `v_cmpx` is the last VALU instruction before a `v_permlane*`.
/// Cure: another between them, and `v_nop` will not do. Source: `fixVcmpxPermlaneHazards`.
pub(super) fn cmpx_to_permlane(second: &Facts, past: &mut Past) -> Cure {
    let length = |facts: &Facts| u8::from(facts.is_valu() && facts.op != Op::V_NOP);
    let is_producer = |first: &Facts| first.is_cmpx() && (first.new || !second.leaves);
    let valu = (second.named.is_permlane || second.leaves) && past.within(1, length, is_producer) > 0;
    Cure { valu, ..Cure::default() }
}

const LDS: u8 = 1;
const VECTOR_MEMORY: u8 = 2;

/// The four ways in which gfx101x lets a write overtake an earlier read.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Overwrites {
    /// **Memory to scalar write.** A vector memory or DS instruction reads a scalar register that a scalar instruction
    /// or load then writes. Cure: a VALU instruction between them, or a wait for `vm_vsrc`.
    /// Source: `fixVMEMtoScalarWriteHazards`.
    read_by_memory: u128,
    /// **Scalar load to VALU write.** A scalar memory instruction reads an SGPR that a VALU instruction then writes.
    /// Cure: a scalar ALU instruction between them, or `lgkmcnt(0)`. Source: `fixSMEMtoVectorWriteHazards`.
    read_by_scalar_load: u128,
    /// **EXEC read to VALU write.** Something other than a VALU instruction reads EXEC, which one then writes. Cure: a
    /// VALU write of an SGPR between them, or a wait for `sa_sdst`. Source: `fixVcmpxExecWARHazard`.
    exec_is_read: bool,
    /// **LDS, branch, memory.** A branch lies between a DS and a vector memory instruction, in either order. Cure:
    /// `s_waitcnt_vscnt null, 0`. Source: `fixLdsBranchVmemWARHazard`. This is the kind of the last such instruction.
    last_access: u8,
    /// The same, once a branch has followed it.
    before_branch: u8,
}

/// A load to LDS is of both kinds.
fn access(facts: &Facts) -> u8 {
    let lds = facts.encoding == Encoding::Ds || facts.flags.contains(Flags::LDS_DMA);
    u8::from(lds) * LDS + u8::from(facts.is_vector_memory()) * VECTOR_MEMORY
}

/// Whether it is this wait of the kind that adds a register to its count, and waits for zero.
fn awaits_zero(facts: &Facts, wait: Op) -> bool {
    facts.op == wait && facts.immediate() == 0 && facts.reads.is_empty()
}

impl Marks for Overwrites {
    const UNKNOWN: Self = Self {
        read_by_memory: !0,
        read_by_scalar_load: !0,
        exec_is_read: true,
        last_access: LDS | VECTOR_MEMORY,
        before_branch: LDS | VECTOR_MEMORY,
    };

    fn join(self, other: Self) -> Self {
        Self {
            read_by_memory: self.read_by_memory | other.read_by_memory,
            read_by_scalar_load: self.read_by_scalar_load | other.read_by_scalar_load,
            exec_is_read: self.exec_is_read | other.exec_is_read,
            last_access: self.last_access | other.last_access,
            before_branch: self.before_branch | other.before_branch,
        }
    }

    fn cure(&self, second: &Facts) -> Cure {
        let (by_scalar, by_valu, opposite) = match () {
            _ if second.leaves => (!0, !0, self.last_access | self.before_branch),
            _ if second.is_valu() => (0, second.scalar_writes, 0),
            _ => {
                (second.scalar_writes, 0, self.before_branch & [0, VECTOR_MEMORY, LDS, !0][usize::from(access(second))])
            }
        };
        Cure { salu: self.read_by_scalar_load & by_valu != 0, store_wait: opposite != 0, ..Cure::default() }
            | Cure::wait(dep::VM_VSRC).when(self.read_by_memory & by_scalar != 0)
            | Cure::wait(dep::SA_SDST).when(self.exec_is_read && by_valu & EXEC != 0)
    }

    fn pass(&mut self, facts: &Facts) {
        use Op::*;
        const LGKMCNT: u32 = 63 << 8;
        let counters_awaited = |fields: u32| facts.op == S_WAITCNT && facts.immediate() & fields == 0;
        if facts.is_valu() || facts.awaits(dep::VM_VSRC) || counters_awaited(!0) {
            self.read_by_memory = 0;
        }
        let is_control = facts.encoding == Encoding::Sopp || facts.named.is_counter_wait || facts.op == S_VERSION;
        if (facts.is_salu() && !is_control) || counters_awaited(LGKMCNT) || awaits_zero(facts, S_WAITCNT_LGKMCNT) {
            self.read_by_scalar_load = 0;
        }
        let names_no_result = matches!(facts.op, V_READLANE_B32 | V_READFIRSTLANE_B32);
        if (facts.is_valu() && facts.scalar_writes != 0 && !names_no_result) || facts.awaits(dep::SA_SDST) {
            self.exec_is_read = false;
        }
        if access(facts) != 0 || awaits_zero(facts, S_WAITCNT_VSCNT) {
            (self.last_access, self.before_branch) = (0, 0);
        } else if matches!(Flow::of(facts.op), Flow::Branch | Flow::ConditionalBranch) {
            self.before_branch |= self.last_access;
        }
    }

    fn open(&mut self, facts: &Facts) {
        if facts.is_vector_memory_or_ds() {
            self.read_by_memory |= facts.scalar_reads;
        } else if facts.encoding == Encoding::Smem {
            self.read_by_scalar_load |= facts.scalar_reads;
        }
        self.exec_is_read |= !facts.is_valu() && facts.scalar_reads & EXEC != 0;
        self.last_access |= access(facts);
    }
}
