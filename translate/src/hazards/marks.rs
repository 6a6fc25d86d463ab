//! Hazards that no distance cures, which are followed forwards through the whole function.

use super::cure::Cure;
use super::facts::Facts;
use super::padded::Padded;

/// What earlier instructions have left open on some path.
pub(super) trait Marks: Copy + Default + PartialEq {
    /// What unknown code may have left.
    const UNKNOWN: Self;

    fn join(self, other: Self) -> Self;

    /// What must go before `second`.
    fn cure(&self, second: &Facts) -> Cure;

    /// Closes and advances hazards as the instruction does.
    fn pass(&mut self, facts: &Facts);

    /// Adds the hazards that start with the instruction, which has been passed.
    fn open(&mut self, facts: &Facts);
}

#[derive(Clone, Copy, Default, PartialEq)]
struct State<M> {
    all: M,
    /// Those that were open at a new instruction. The guest's compiler has seen to the rest.
    ours: M,
}

impl<M: Marks> State<M> {
    fn step(&mut self, facts: &Facts) {
        self.all.pass(facts);
        self.all.open(facts);
        if facts.new { self.ours = self.all } else { self.ours.pass(facts) }
    }
}

/// Marks and cures only ever grow, so this ends, and each block is last seen with all that can reach it.
pub(super) fn follow<M: Marks>(code: &mut Padded) {
    let body = code.body;
    let start = |entered| State { all: if entered { M::UNKNOWN } else { M::default() }, ours: M::default() };
    let mut entries: Vec<_> = body.blocks.iter().map(|block| start(block.entered)).collect();
    let mut pending = vec![true; body.blocks.len()];
    while pending.contains(&true) {
        for block in 0..body.blocks.len() {
            if !std::mem::take(&mut pending[block]) {
                continue;
            }
            let mut state = entries[block];
            for index in body.blocks[block].items.clone() {
                let facts = code.facts(block, index);
                let cure = if facts.new { state.all.cure(facts) } else { state.ours.cure(facts) };
                code.require(index, cure);
                code.padding_facts(index).for_each(|cure| state.step(&cure));
                state.step(code.facts(block, index));
            }
            for next in body.successors(block) {
                let joined =
                    State { all: entries[next].all.join(state.all), ours: entries[next].ours.join(state.ours) };
                pending[next] |= std::mem::replace(&mut entries[next], joined) != joined;
            }
        }
    }
}
