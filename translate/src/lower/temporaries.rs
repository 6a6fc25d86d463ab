//! Finds registers for new code: first those that cost nothing, then dead ones, then more than the guest had, and last
//! live ones, which `spill` saves.

use isa::{File, Reg};

use super::Spent;
use crate::body::Body;
use crate::liveness::{Live, Liveness};
use crate::plan::Budget;
use crate::registers::{RegSet, SCC, STACK_POINTER};

/// The lanes in which new code writes a vector temporary.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lanes {
    Active,
    All,
}

/// Where new code stands: in place of the guest's items `first..last` of a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub block: usize,
    pub first: usize,
    pub last: usize,
    /// What it replaces writes SCC.
    pub defines_scc: bool,
}

impl Position {
    pub fn before(block: usize, index: usize) -> Self {
        Self { block, first: index, last: index, defines_scc: false }
    }

    pub fn at(block: usize, index: usize, defines_scc: bool) -> Self {
        Self { block, first: index, last: index + 1, defines_scc }
    }
}

pub(super) struct Temporaries<'a> {
    pub guest: &'a Body,
    pub budget: &'a Budget,
    pub spent: Spent,
    pub position: Position,
    /// The live registers that the present code has taken.
    pub borrowed: Vec<(Reg, Lanes)>,
    liveness: Option<Liveness>,
    taken: RegSet,
    all_cheap: bool,
}

impl<'a> Temporaries<'a> {
    pub fn new(guest: &'a Body, budget: &'a Budget) -> Self {
        let (spent, position, borrowed, liveness, taken) = Default::default();
        Self { guest, budget, spent, position, borrowed, liveness, taken, all_cheap: true }
    }

    pub fn begin(&mut self, position: Position, reserved: RegSet) {
        (self.position, self.taken, self.all_cheap) = (position, reserved, true);
        self.borrowed.clear();
    }

    pub fn are_all_cheap(&self) -> bool {
        self.all_cheap
    }

    /// Whether what is held leaves fewer than `wanted` cheap VGPRs, and is the reason for that.
    pub fn is_short_of_vgprs<'s>(&self, held: impl Iterator<Item = &'s RegSet>, wanted: u16) -> bool {
        let mut all = RegSet::default();
        held.for_each(|set| all |= *set);
        let cheap = self.budget.named[File::Vector]..self.budget.cheap[File::Vector];
        let free = cheap.clone().filter(|&index| !all.overlaps(Reg::vector(index, 1))).count();
        free < wanted.into() && free < cheap.len()
    }

    fn live(&mut self) -> Live {
        let liveness = self.liveness.get_or_insert_with(|| Liveness::new(self.guest, self.budget));
        liveness.across(self.guest, self.position.block, self.position.first, self.position.last)
    }

    pub fn is_scc_live(&mut self) -> bool {
        self.live().in_any_lane.overlaps(SCC)
    }

    /// Tuples are even-aligned, which all processors accept.
    fn find(&self, file: File, count: u8, from: u16, to: u16, busy: &RegSet) -> Option<Reg> {
        let alignment = u16::from(count.min(2));
        let candidates =
            (from.next_multiple_of(alignment)..).step_by(alignment.into()).map(|index| Reg::new(file, index, count));
        candidates.take_while(|reg| reg.end() <= to).find(|&reg| !self.taken.overlaps(reg) && !busy.overlaps(reg))
    }

    fn claim(&mut self, reg: Reg) -> Reg {
        self.taken.insert(reg);
        self.spent.registers.cover(reg);
        self.spent.needs_waits |= reg.index < self.budget.named[reg.file];
        reg
    }

    /// Registers that need no saving and cost no occupancy.
    pub fn take_free(&mut self, file: File, count: u8, lanes: Lanes) -> Option<Reg> {
        let (named, cheap) = (self.budget.named[file], self.budget.cheap[file]);
        let reg = self.find(file, count, named, cheap, &RegSet::default()).or_else(|| {
            self.all_cheap = false;
            let live = self.live();
            self.find(
                file,
                count,
                0,
                named,
                if lanes == Lanes::All { &live.in_any_lane } else { &live.in_active_lanes },
            )
        });
        reg.map(|reg| self.claim(reg))
    }

    /// Registers that need no saving.
    pub fn take_unused(&mut self, file: File, count: u8, lanes: Lanes) -> Option<Reg> {
        self.take_free(file, count, lanes).or_else(|| {
            let grown = self.find(file, count, self.budget.named[file], self.budget.limit[file], &RegSet::default());
            grown.map(|reg| self.claim(reg))
        })
    }

    pub fn take(&mut self, file: File, count: u8, lanes: Lanes) -> Option<Reg> {
        self.take_unused(file, count, lanes).or_else(|| {
            // Spill code may need the stack pointer.
            let mut busy = RegSet::default();
            busy.insert(STACK_POINTER);
            let reg = self.find(file, count, 0, self.budget.named[file], &busy)?;
            self.borrowed.push((reg, lanes));
            Some(self.claim(reg))
        })
    }
}
