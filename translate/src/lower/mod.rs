//! Replaces the instructions that the host cannot run as they are.

mod builder;
mod spill;
mod stack;
mod temporaries;

use std::collections::VecDeque;

use builder::Later;
pub(crate) use builder::{Builder, Rule};
use isa::{Flags, Inst, Reg};
use temporaries::Position;

use crate::body::{Body, Item, Link};
use crate::counters::{Counter, Counting, Wait, counting};
use crate::error::Blocker;
use crate::find::{Fix, Method};
use crate::meaning::{self, Flow, Op, Operation};
use crate::registers::{Counts, RegSet};
use crate::{Reason, pair::Isas, plan::Budget};

/// With fewer cheap VGPRs than this left, work that was put off is done first, to free those that it holds.
const WORKING_VGPRS: u16 = 6;

/// What a function's new code takes.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Spent {
    pub registers: Counts,
    /// The end of its slots at fixed offsets in private memory.
    pub private_end: u32,
    pub spills_on_stack: bool,
    /// It has loads, or touches registers that the guest may be loading.
    pub needs_waits: bool,
}

impl Spent {
    pub fn join(self, other: Self) -> Self {
        Self {
            registers: self.registers.max(other.registers),
            private_end: self.private_end.max(other.private_end),
            spills_on_stack: self.spills_on_stack | other.spills_on_stack,
            needs_waits: self.needs_waits | other.needs_waits,
        }
    }
}

/// Work that waits for a load, and is put off for as long as the guest does not need that load either.
struct Deferred {
    later: Later,
    registers: RegSet,
    origin: u32,
    /// At most so many of the guest's operations have followed the load on its counter.
    since: u8,
}

struct Lowering<'a> {
    guest: &'a Body,
    isas: &'a Isas,
    builder: Builder<'a>,
    items: Vec<Item>,
    deferred: VecDeque<Deferred>,
    blockers: Vec<Blocker>,
}

fn registers_of(operation: &Operation) -> RegSet {
    let mut set = RegSet::default();
    operation.operands.iter().filter_map(|operand| operand.1.reg()).for_each(|reg| set.insert(reg));
    set
}

impl Lowering<'_> {
    /// Runs `write` to make new code, and adds that with whatever frees its temporaries around it.
    fn expand(
        &mut self,
        position: Position,
        origin: u32,
        operands: RegSet,
        write: impl FnOnce(&mut Builder) -> Result<(), Reason>,
    ) {
        let mut reserved = operands;
        self.deferred.iter().for_each(|deferred| reserved |= deferred.registers);
        self.builder.begin(position, reserved);
        match write(&mut self.builder).and_then(|()| self.builder.finish()) {
            Ok(later) => {
                self.items
                    .extend(self.builder.take_code().map(|(inst, link)| Item { link, ..Item::added(inst, origin) }));
                self.deferred.extend(later.map(|later| Deferred {
                    registers: registers_of(&later.operation),
                    later,
                    origin,
                    since: 0,
                }));
            }
            Err(reason) => self.blockers.push((origin, reason)),
        }
    }

    /// Does the first `count` pieces of deferred work, before the item `index`.
    fn catch_up(&mut self, count: usize, block: usize, index: usize, origin: u32) {
        let mut wrote_lds = false;
        for _ in 0..count {
            let Some(Deferred { later, registers, origin: cause, .. }) = self.deferred.pop_front() else { break };
            let (position, blockers) = (Position::before(block, index), self.blockers.len());
            self.expand(position, origin, registers, |builder| (later.rule)(builder, &later.operation));
            self.blockers[blockers..].iter_mut().for_each(|blocker| blocker.0 = cause);
            wrote_lds |= later.writes_lds();
        }
        if wrote_lds {
            self.items.push(Item::added(Wait::NONE.and(Counter::Lds, 0).to_inst(self.isas), origin));
        }
    }

    /// How much of the deferred work must be done before an instruction of the guest.
    fn due_before(&self, inst: &Inst) -> usize {
        let traits = self.isas.traits(inst.form());
        let mut touched = RegSet::default();
        let mut changes_state = inst.flags().contains(Flags::WRITES_MODE) || meaning::op(inst.form()) == Op::S_SETVSKIP;
        inst.for_each_register(|reg, access, _| {
            touched.insert(reg);
            changes_state |= access.writes() && reg.overlaps(Reg::EXEC);
        });
        // A load that the host takes to LDS by itself must not overtake ours.
        let overtakes = inst.flags().contains(Flags::LDS_DMA) && !traits.rewrite;
        let needs_room =
            traits.rewrite && self.builder.is_short_of_vgprs(self.deferred.iter().map(|d| &d.registers), WORKING_VGPRS);
        if changes_state
            || overtakes
            || needs_room
            || inst.flags().contains(Flags::INDEXED)
            || traits.flow != Flow::Next
        {
            return self.deferred.len();
        }
        let wait = Wait::of(inst).unwrap_or(Wait::NONE);
        let is_due = |deferred: &Deferred| {
            // Even with no wait, a counter cannot hold more than its highest value.
            deferred.since >= wait.0[deferred.later.counter as usize] || deferred.registers.intersects(&touched)
        };
        self.deferred.iter().rposition(is_due).map_or(0, |last| last + 1)
    }

    fn instruction(&mut self, block: usize, index: usize, may_be_indexed: bool) {
        let item = self.guest.items[index];
        if !self.deferred.is_empty() {
            self.catch_up(self.due_before(&item.inst), block, index, item.origin);
            let counts = counting(&item.inst);
            for deferred in
                self.deferred.iter_mut().filter(|deferred| counts[deferred.later.counter as usize] != Counting::No)
            {
                deferred.since += 1;
            }
        }
        match item.inst.on(self.isas.host).filter(|_| !self.isas.traits(item.inst.form()).rewrite) {
            Some(inst) => self.items.push(Item { inst, ..item }),
            None => match Operation::lift(&item.inst) {
                _ if may_be_indexed => self.blockers.push((item.origin, Reason::Indexing)),
                Err(reason) => self.blockers.push((item.origin, reason)),
                Ok(operation) => {
                    let position = Position::at(block, index, item.inst.flags().contains(Flags::WRITES_SCC));
                    self.expand(position, item.origin, registers_of(&operation), |builder| builder.replace(&operation));
                }
            },
        }
    }

    /// Adds the fix's amount, which is not known yet, to a pair.
    fn add_to_pair(&mut self, fix: u32, pair: Reg, position: Position, origin: u32) {
        const PLACEHOLDER: u32 = 0x7fff_ffff;
        let mut operands = RegSet::default();
        operands.insert(pair);
        self.expand(position, origin, operands, |builder| {
            for (op, half, link) in
                [(Op::S_ADD_U32, pair.nth(0), Link::Low(fix)), (Op::S_ADDC_U32, pair.nth(1), Link::High(fix))]
            {
                builder.alu(op, half, &[half.into(), PLACEHOLDER.into()]);
                builder.link_last(link);
            }
            Ok(())
        });
    }
}

/// Whether `s_set_gpr_idx_on` holds after an instruction, given whether it did before.
fn indexing_after(inst: &Inst, before: bool) -> bool {
    match meaning::op(inst.form()) {
        Op::S_SET_GPR_IDX_ON => true,
        Op::S_SET_GPR_IDX_OFF => false,
        _ => before,
    }
}

/// Stops at the first instruction that it cannot replace, unless `keep_going`.
pub(crate) fn lower(
    guest: Body,
    fixes: &[Fix],
    budget: &Budget,
    isas: &Isas,
    keep_going: bool,
) -> Result<(Body, Spent), Vec<Blocker>> {
    let sums = fixes.iter().zip(0..).filter_map(|(fix, number)| match fix.method {
        Method::Add { after, pair } => Some((after, number, pair)),
        Method::Literals { .. } => None,
    });
    let mut sums: Vec<_> = sums.collect();
    sums.sort_unstable_by_key(|sum| std::cmp::Reverse(sum.0));
    // Compilers index within a block. If a block ends with indexing on, it may be on anywhere.
    let ends_indexed = |items: &[Item]| items.iter().fold(false, |on, item| indexing_after(&item.inst, on));
    let always_indexed = guest.blocks.iter().any(|block| ends_indexed(&guest.items[block.items.clone()]));

    let (items, builder) = (Vec::with_capacity(guest.items.len() * 5 / 4), Builder::new(&guest, budget, isas));
    let mut lowering =
        Lowering { guest: &guest, isas, builder, items, deferred: VecDeque::new(), blockers: Vec::new() };
    let mut blocks = guest.blocks.clone();
    for (number, block) in blocks.iter_mut().enumerate() {
        let (start, mut indexed) = (lowering.items.len(), false);
        for index in block.items.clone() {
            let item = &guest.items[index];
            lowering.instruction(number, index, indexed || always_indexed);
            indexed = indexing_after(&item.inst, indexed);
            while let Some((_, fix, pair)) = sums.pop_if(|sum| sum.0 == item.origin) {
                lowering.add_to_pair(fix, pair, Position::before(number, index + 1), item.origin);
            }
            if !keep_going && !lowering.blockers.is_empty() {
                return Err(lowering.blockers);
            }
        }
        lowering.catch_up(lowering.deferred.len(), number, block.items.end, guest.items[block.items.end - 1].origin);
        block.items = start..lowering.items.len();
    }
    if !lowering.blockers.is_empty() {
        return Err(lowering.blockers);
    }
    Ok((Body { items: lowering.items, blocks }, lowering.builder.spent()))
}
