//! Which registers hold a value that may still be read.
//!
//! A vector write reaches only the active lanes, so it ends the life of those alone, and only until EXEC changes. Two
//! sets follow from that: one for temporaries that are written under the guest's EXEC, one for those that need every
//! lane.

use isa::{Access, Encoding, File, Flags, Inst, Operand, Reg, Role, Special};

use crate::body::Body;
use crate::meaning::{self, Op};
use crate::plan::{Budget, Habits};
use crate::registers::{RegSet, SCC};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Live {
    pub in_active_lanes: RegSet,
    pub in_any_lane: RegSet,
}

impl Live {
    const ALL: Self = Self { in_active_lanes: RegSet::ALL, in_any_lane: RegSet::ALL };

    fn add(&mut self, other: &Self) {
        self.in_active_lanes |= other.in_active_lanes;
        self.in_any_lane |= other.in_any_lane;
    }
}

/// What a stretch of code does to liveness.
#[derive(Clone, Copy, Default)]
struct Transfer {
    /// Live before it, whatever follows.
    read: Live,
    /// Written before the first change of EXEC.
    written_in_active_lanes: RegSet,
    written_scalars: RegSet,
    changes_exec: bool,
}

/// Whether the tables call a result written though some of its bits may stay. Erring towards yes is safe.
fn may_keep_bits(inst: &Inst) -> bool {
    match inst.encoding() {
        Encoding::Vop3p => inst.name().as_str().contains("_mix"),
        Encoding::Vop1 | Encoding::Vop2 | Encoding::Vop3 | Encoding::Dual => {
            inst.form().slot(Role::OpSel).is_some() || inst.name().as_str().ends_with("16")
        }
        _ => matches!(meaning::op(inst.form()), Op::S_CMOV_B32 | Op::S_CMOV_B64 | Op::S_CMOVK_I32),
    }
}

/// M0 is added to the numbers of registers, so any may be read.
pub(crate) fn indexes_registers(inst: &Inst) -> bool {
    inst.flags().contains(Flags::INDEXED)
        || matches!(meaning::op(inst.form()), Op::S_SET_GPR_IDX_ON | Op::S_SET_GPR_IDX_OFF)
}

impl Transfer {
    /// Puts an instruction in front of the stretch.
    fn prepend(&mut self, inst: &Inst, vector_writes_count: bool) {
        let (mut reads, mut changes_exec) = (RegSet::default(), false);
        let mut write = |this: &mut Self, reg: Reg| {
            changes_exec |= reg.overlaps(Reg::EXEC);
            if reg.file == File::Scalar {
                this.written_scalars.insert(reg);
                this.read.in_any_lane.remove(reg);
            }
            this.written_in_active_lanes.insert(reg);
            this.read.in_active_lanes.remove(reg);
        };
        inst.for_each_register(|reg, access, _| {
            if access.writes() {
                write(self, reg);
            }
            if access != Access::Write || (reg.file != File::Scalar && !vector_writes_count) || may_keep_bits(inst) {
                reads.insert(reg);
            }
        });
        if inst.flags().contains(Flags::WRITES_SCC) {
            write(self, SCC);
        }
        let is_scc = |slot| inst.operand_at(slot) == Operand::Special(Special::Scc);
        if inst.flags().contains(Flags::READS_SCC) || inst.form().operands().any(is_scc) {
            reads.insert(SCC);
        }
        if changes_exec {
            (self.changes_exec, self.read.in_active_lanes) = (true, self.read.in_any_lane);
            self.written_in_active_lanes = self.written_scalars;
        }
        let reads = if indexes_registers(inst) { RegSet::ALL } else { reads };
        self.read.add(&Live { in_active_lanes: reads, in_any_lane: reads });
    }

    fn live_before(&self, after: &Live) -> Live {
        let active = if self.changes_exec { after.in_any_lane } else { after.in_active_lanes };
        let mut live = Live {
            in_active_lanes: active.without(self.written_in_active_lanes),
            in_any_lane: after.in_any_lane.without(self.written_scalars),
        };
        live.add(&self.read);
        live
    }
}

pub(crate) struct Liveness {
    vector_writes_count: bool,
    after_block: Vec<Live>,
    /// For the block last asked about: what is live before each instruction, and after the last.
    detail: (usize, Vec<Live>),
}

impl Liveness {
    /// Where vector instructions may be skipped, no vector write is sure to happen. All is live at a call or a
    /// jump, and at a return all but what the budget names.
    pub fn new(body: &Body, budget: &Budget) -> Self {
        let vector_writes_count = !budget.habits.contains(Habits::SKIPS_VECTOR_CODE);
        let mut at_return = Live::ALL;
        for &reg in budget.dead_at_return {
            at_return.in_active_lanes.remove(reg);
            if reg.file == File::Scalar {
                at_return.in_any_lane.remove(reg);
            }
        }
        let transfers = body.blocks.iter().map(|block| {
            let mut transfer = Transfer::default();
            body.items[block.items.clone()]
                .iter()
                .rev()
                .for_each(|item| transfer.prepend(&item.inst, vector_writes_count));
            transfer
        });
        let transfers: Vec<_> = transfers.collect();
        let after_block = body.blocks.iter().map(|block| match block.leaves {
            true if meaning::is_return(&body.items[block.items.end - 1].inst) => at_return,
            true => Live::ALL,
            false => Live::default(),
        });
        let mut after_block: Vec<_> = after_block.collect();
        let mut before_block = vec![Live::default(); body.blocks.len()];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for number in (0..body.blocks.len()).rev() {
                body.successors(number).for_each(|next| after_block[number].add(&before_block[next]));
                let before = transfers[number].live_before(&after_block[number]);
                changed |= std::mem::replace(&mut before_block[number], before) != before;
            }
        }
        Self { vector_writes_count, after_block, detail: (usize::MAX, Vec::new()) }
    }

    /// What is live at any point from just before item `first` of a block to just before item `last`.
    pub fn across(&mut self, body: &Body, block: usize, first: usize, last: usize) -> Live {
        let (items, (cached, detail)) = (body.blocks[block].items.clone(), &mut self.detail);
        if std::mem::replace(cached, block) != block {
            let (mut transfer, after) = (Transfer::default(), self.after_block[block]);
            detail.clear();
            detail.push(after);
            for item in body.items[items.clone()].iter().rev() {
                transfer.prepend(&item.inst, self.vector_writes_count);
                detail.push(transfer.live_before(&after));
            }
        }
        let mut live = Live::default();
        detail[items.end - last..=items.end - first].iter().for_each(|other| live.add(other));
        live
    }
}
