//! Keeps instructions as far apart as the host needs them.
//!
//! This runs last, so that it sees the real distances. Replacing an instruction brings no two others closer, so unless
//! the host is stricter than the guest, only pairs with a new instruction in them are looked at.

mod cdna3;

use std::cell::OnceCell;

use cdna3::Facts;
use isa::{Family, Feature, Processor, Role};

use crate::body::Body;
use crate::meaning::{self, Op};
use crate::pair::Isas;

/// The most wait states that one `s_nop` gives.
const LONGEST_NOP: u8 = 16;

pub(crate) fn knows(host: &Processor) -> bool {
    host.has(Feature::GFX940Insts)
}

/// Whether code that is padded for the guest may be too tight for the host. Generic code is padded for all its members.
pub(crate) fn is_stricter(host: &Processor, guest: &Processor) -> bool {
    host.family == Family::Cdna4 && guest.family != Family::Cdna4 && !guest.covers(host)
}

pub(crate) struct Conditions {
    pub check_guest_code: bool,
    /// In this function, or in any that runs with it.
    pub has_matrix_code: bool,
    /// A memory instruction may be replayed after a page fault.
    pub xnack: bool,
}

struct Pass<'a> {
    body: &'a Body,
    host: &'static Processor,
    conditions: Conditions,
    /// No hazard needs more wait states than this.
    horizon: u8,
    predecessors: Vec<Vec<usize>>,
    facts: Vec<OnceCell<Box<Facts>>>,
    /// The wait states that go before each item.
    padding: Vec<u8>,
}

impl Pass<'_> {
    fn facts(&self, index: usize) -> &Facts {
        self.facts[index].get_or_init(|| Box::new(Facts::of(&self.body.items[index].inst, self.host)))
    }

    /// The wait states from the start of an item's padding to the end of the item.
    fn length(&self, index: usize) -> u8 {
        let inst = &self.body.items[index].inst;
        let extra = if meaning::op(inst.form()) == Op::S_NOP {
            inst.field_or_zero(Role::Simm16) as u8 % LONGEST_NOP
        } else {
            0
        };
        1 + extra + self.padding[index]
    }

    /// The most that `needs` asks for, less what lies between, over all that can come before item `end` of a block. It
    /// is given no item where the code before is unknown.
    fn look_back(&self, block: usize, end: usize, mut between: u8, needs: &impl Fn(Option<usize>) -> u8) -> u8 {
        let mut most = 0;
        for index in (self.body.blocks[block].items.start..end).rev() {
            if between >= self.horizon {
                return most;
            }
            most = most.max(needs(Some(index)).saturating_sub(between));
            between += self.length(index);
        }
        if self.body.blocks[block].entered {
            // The jump itself is one wait state.
            most = most.max(needs(None).saturating_sub(between + 1));
        }
        let earlier = self.predecessors[block].iter().filter(|_| between < self.horizon);
        earlier
            .map(|&other| self.look_back(other, self.body.blocks[other].items.end, between, needs))
            .fold(most, u8::max)
    }

    fn needed_before(&self, block: usize, index: usize) -> u8 {
        let (items, second) = (&self.body.items, self.facts(index));
        let checks_all = items[index].new || self.conditions.check_guest_code;
        let leaves = self.body.blocks[block].leaves && index + 1 == self.body.blocks[block].items.end;
        let needed = self.look_back(block, index, 0, &|first| match first {
            None if items[index].new && second.is_vector() => self.horizon,
            Some(first) if leaves && items[first].new => self.facts(first).reach().saturating_sub(1),
            Some(first) if checks_all || items[first].new => cdna3::wait_states(self.facts(first), second, self.host),
            _ => 0,
        });
        needed.max(u8::from(self.conditions.xnack && second.is_vector_memory() && self.must_end_clause(block, index)))
    }

    /// Adjacent memory instructions are replayed together, so none of them may overwrite what one of them reads.
    fn must_end_clause(&self, block: usize, index: usize) -> bool {
        // A branch is not a memory instruction, so a clause can only have come by falling through.
        let falls = |first: &usize| {
            *first >= self.body.blocks[block].items.start || self.predecessors[block].contains(&(block - 1))
        };
        let is_member =
            |first: &usize| self.body.items[*first].inst.encoding().is_vector_memory() && self.padding[first + 1] == 0;
        let count = (0..index).rev().take_while(|first| falls(first) && is_member(first)).count();
        let clause = index - count..=index;
        count > 0
            && clause.clone().any(|n| self.body.items[n].new)
            && cdna3::is_unsafe_clause(clause.map(|n| self.facts(n)))
    }

    /// For each block, how far into it new code before it can matter.
    fn reach_into_blocks(&self) -> Vec<u8> {
        let mut reach = vec![0u8; self.body.blocks.len()];
        let mut pending: Vec<_> = (0..self.body.blocks.len()).rev().collect();
        while let Some(number) = pending.pop() {
            let items = self.body.blocks[number].items.clone();
            let last = items.start.max(items.end.saturating_sub(self.horizon.into()))..items.end;
            let left = last.fold(reach[number], |left, index| self.reach_after(index, left));
            for next in self.body.successors(number).filter(|&next| reach[next] < left).collect::<Vec<_>>() {
                reach[next] = left;
                pending.push(next);
            }
        }
        reach
    }

    fn reach_after(&self, index: usize, before: u8) -> u8 {
        let own = if self.body.items[index].new { self.facts(index).reach() } else { 0 };
        // A clause is as long as it is, whatever the distance.
        let in_clause = before > 0 && self.body.items[index].inst.encoding().is_vector_memory();
        own.max(before.saturating_sub(1)).max(in_clause.into())
    }
}

pub(crate) fn insert(body: &mut Body, isas: &Isas, conditions: Conditions) {
    let mut predecessors = vec![Vec::new(); body.blocks.len()];
    for number in 0..body.blocks.len() {
        body.successors(number).for_each(|next| predecessors[next].push(number));
    }
    let horizon = if conditions.has_matrix_code { cdna3::MATRIX_HORIZON } else { cdna3::HORIZON };
    let (facts, padding) = (vec![OnceCell::new(); body.items.len()], vec![0; body.items.len()]);
    let mut pass = Pass { body, host: isas.host.processor(), conditions, horizon, predecessors, facts, padding };

    let mut additions = Vec::new();
    for (block, mut reach) in pass.reach_into_blocks().into_iter().enumerate() {
        for index in body.blocks[block].items.clone() {
            if reach > 0 || body.items[index].new || pass.conditions.check_guest_code {
                pass.padding[index] = pass.needed_before(block, index);
                for left in (1..=pass.padding[index]).rev().step_by(LONGEST_NOP.into()) {
                    additions.push((index, isas.control(Op::S_NOP, (left.min(LONGEST_NOP) - 1).into())));
                }
                reach = pass.reach_after(index, reach);
            }
        }
    }
    body.insert(&additions);
}
