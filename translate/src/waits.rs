//! Adds the waits that new code needs.
//!
//! The guest's waits stay. They still prove what they did, since a replacement only ever adds operations to a counter.
//! What remains is new code that touches a register with a load in flight, and loads of new code that the guest's code
//! does not expect. The pass follows the pending loads along all paths, and waits for no more than it must.

use std::ops::Range;

use isa::{Inst, Reg};

use crate::body::{Body, Item};
use crate::counters::{COUNTERS, Counter, Counting, Wait, counting};
use crate::pair::Isas;
use crate::registers::{VECTOR_SPAN, span};

#[derive(Clone, PartialEq, Eq)]
struct Pending {
    /// The registers that it will write.
    span: Range<u16>,
    counter: Counter,
    in_order: bool,
    /// New code issued it.
    new: bool,
    /// At least so many operations follow it in order.
    age: u8,
}

#[derive(Clone, Default)]
struct State(Vec<Pending>);

impl State {
    /// Where control comes from other code, any load of the guest's may be in flight.
    fn unknown() -> Self {
        let any = |counter, span| Pending { span, counter, in_order: false, new: false, age: 0 };
        Self(vec![any(Counter::Memory, VECTOR_SPAN), any(Counter::Lds, 0..VECTOR_SPAN.end)])
    }

    /// Tells whether that made anything newer or more pending.
    fn add(&mut self, pending: &Pending) -> bool {
        match self.0.iter_mut().find(|old| **old == Pending { age: old.age, ..pending.clone() }) {
            Some(old) if old.age <= pending.age => return false,
            Some(old) => old.age = pending.age,
            None => self.0.push(pending.clone()),
        }
        true
    }

    fn is_in_order(&self, counter: Counter) -> bool {
        self.0.iter().all(|pending| pending.counter != counter || pending.in_order)
    }

    fn wait(&mut self, wait: Wait) {
        for counter in COUNTERS {
            if let Some(count) = wait.on(counter).filter(|&count| count == 0 || self.is_in_order(counter)) {
                self.0.retain(|pending| pending.counter != counter || pending.age < count);
            }
        }
    }

    fn wait_for(&self, wait: Wait, mut needed: impl FnMut(&Pending) -> bool) -> Wait {
        self.0.iter().filter(|pending| needed(pending)).fold(wait, |wait, pending| {
            wait.and(pending.counter, if self.is_in_order(pending.counter) { pending.age } else { 0 })
        })
    }

    fn needed_before(&self, item: &Item, leaves: bool) -> Wait {
        // Other code knows nothing of our loads.
        let mut wait = self.wait_for(Wait::NONE, |pending| leaves && pending.new && !pending.span.is_empty());
        if self.0.iter().any(|pending| item.new || pending.new) {
            let is_ordered_load = counting(&item.inst)[Counter::Memory as usize] == Counting::InOrder;
            item.inst.for_each_register(|reg, access, _| {
                let (used, overtakes) = (span(reg), !is_ordered_load || access.reads());
                wait = self.wait_for(wait, |pending| {
                    let in_turn = !overtakes && pending.counter == Counter::Memory && pending.in_order;
                    (item.new || pending.new)
                        && used.start < pending.span.end
                        && pending.span.start < used.end
                        && !in_turn
                });
            });
        }
        wait
    }

    /// An instruction that may be skipped cannot be counted on to follow the others.
    fn issue(&mut self, item: &Item, may_be_skipped: bool) {
        for (counter, how) in COUNTERS.into_iter().zip(counting(&item.inst)) {
            let in_order = match how {
                Counting::No | Counting::Perhaps => continue,
                how => how == Counting::InOrder,
            };
            for pending in self.0.iter_mut().filter(|pending| in_order && !may_be_skipped && pending.counter == counter)
            {
                pending.age = pending.age.saturating_add(1);
            }
            let written = result(&item.inst).map_or(0..0, span);
            if !(written.is_empty() && in_order) {
                self.add(&Pending { span: written, counter, in_order, new: item.new, age: 0 });
            }
        }
    }
}

fn result(inst: &Inst) -> Option<Reg> {
    inst.operand_at(inst.form().operands().find(|slot| slot.access.writes())?).reg()
}

fn run_block(body: &Body, number: usize, may_skip: bool, state: &mut State, mut add: impl FnMut(usize, Wait)) {
    let block = &body.blocks[number];
    for (index, item) in block.items.clone().zip(&body.items[block.items.clone()]) {
        let needed = state.needed_before(item, block.leaves && index + 1 == block.items.end);
        if needed != Wait::NONE {
            add(index, needed);
            state.wait(needed);
        }
        match Wait::of(&item.inst) {
            Some(wait) => state.wait(wait),
            None => state.issue(item, may_skip),
        }
    }
}

pub(crate) fn insert(body: &mut Body, isas: &Isas, may_skip_vector_code: bool) {
    let mut entries: Vec<_> =
        body.blocks.iter().map(|block| if block.entered { State::unknown() } else { State::default() }).collect();
    let mut waits = vec![Vec::new(); body.blocks.len()];
    let mut stale = vec![true; body.blocks.len()];
    while stale.contains(&true) {
        for number in 0..body.blocks.len() {
            if std::mem::take(&mut stale[number]) {
                let mut state = entries[number].clone();
                waits[number].clear();
                run_block(body, number, may_skip_vector_code, &mut state, |index, wait| {
                    waits[number].push((index, wait))
                });
                for next in body.successors(number) {
                    state.0.iter().for_each(|pending| stale[next] |= entries[next].add(pending));
                }
            }
        }
    }
    let additions: Vec<_> = waits.into_iter().flatten().map(|(index, wait)| (index, wait.to_inst(isas))).collect();
    body.insert(&additions);
}
