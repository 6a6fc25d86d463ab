//! A function with the cures chosen so far, and ways to look back through it.

use std::ops::Range;

use isa::{Inst, Processor};

use super::Conditions;
use super::cure::Cure;
use super::facts::Facts;
use crate::body::Body;
use crate::pair::Isas;

/// How many items' facts are kept. A search seldom goes back further.
const REMEMBERED: usize = 64;

/// What a search has counted along one path.
type Counts = [u32; 4];

pub(super) struct Padded<'a> {
    pub body: &'a Body,
    pub isas: &'a Isas,
    pub conditions: Conditions,
    predecessors: Vec<Vec<usize>>,
    /// For each item, its place in `cures`. The first there is empty.
    cure_of: Vec<u32>,
    /// Each with its part of `instructions`.
    cures: Vec<(Cure, Range<usize>)>,
    instructions: Vec<Inst>,
    remembered: Vec<Option<(usize, Facts)>>,
    /// The blocks that the present search has reached. It is kept only for its capacity.
    paths: Vec<(usize, Counts)>,
}

impl<'a> Padded<'a> {
    pub fn new(body: &'a Body, isas: &'a Isas, conditions: Conditions) -> Self {
        let mut predecessors = vec![Vec::new(); body.blocks.len()];
        for number in 0..body.blocks.len() {
            body.successors(number).for_each(|next| predecessors[next].push(number));
        }
        Self {
            body,
            isas,
            conditions,
            predecessors,
            cure_of: vec![0; body.items.len()],
            cures: vec![Default::default()],
            instructions: Vec::new(),
            remembered: vec![None; REMEMBERED],
            paths: Vec::new(),
        }
    }

    /// Whether nobody has padded for the item yet.
    pub fn is_new(&self, index: usize) -> bool {
        self.conditions.check_guest_code || self.body.items[index].new
    }

    pub fn facts(&mut self, block: usize, index: usize) -> &Facts {
        let (new, block) = (self.is_new(index), &self.body.blocks[block]);
        let slot = &mut self.remembered[index % REMEMBERED];
        if slot.as_ref().is_some_and(|held| held.0 != index) {
            *slot = None;
        }
        let leaves = block.leaves && index + 1 == block.items.end;
        &slot.get_or_insert_with(|| (index, Facts::of(&self.body.items[index].inst, new, leaves))).1
    }

    /// Makes what goes before an item serve for this cure too.
    pub fn require(&mut self, index: usize, cure: Cure) {
        let old = self.cures[self.cure_of[index] as usize].0;
        if old | cure != old {
            let start = self.instructions.len();
            (old | cure).emit(self.isas, &mut self.instructions);
            self.cure_of[index] = self.cures.len() as u32;
            self.cures.push((old | cure, start..self.instructions.len()));
        }
    }

    fn padding(&self, index: usize) -> &[Inst] {
        &self.instructions[self.cures[self.cure_of[index] as usize].1.clone()]
    }

    /// The facts of what goes before an item.
    pub fn padding_facts(&self, index: usize) -> impl DoubleEndedIterator<Item = Facts> {
        self.padding(index).iter().map(|inst| Facts::of(inst, false, false))
    }

    /// As [`Body::insert`] takes them.
    pub fn additions(&self) -> Vec<(usize, Inst)> {
        let padded = (0..self.cure_of.len()).filter(|&index| self.cure_of[index] != 0);
        padded.flat_map(|index| self.padding(index).iter().map(move |&inst| (index, inst))).collect()
    }
}

/// All that can run before one item.
pub(super) struct Past<'a, 'b> {
    pub code: &'b mut Padded<'a>,
    pub block: usize,
    pub index: usize,
}

impl Past<'_, '_> {
    pub fn host(&self) -> &'static Processor {
        self.code.isas.host.processor()
    }

    /// Shows `visit` the earlier instructions, nearest first, along each path until it returns false.
    ///
    /// It is given no instruction where a path comes from unknown code. That is only for the translator's own
    /// instructions: the guest's were put there by someone who knew, and new code closes its hazards before it leaves.
    /// Counts must stay bounded, since a path is dropped only when it enters a block with the same counts again.
    pub fn search(&mut self, mut visit: impl FnMut(&mut Counts, Option<&Facts>) -> bool) {
        let (code, mut visited) = (&mut *self.code, 0);
        let (mut block, mut end, mut counts) = (self.block, self.index, Counts::default());
        code.paths.clear();
        if !code.padding_facts(end).rev().all(|cure| visit(&mut counts, Some(&cure))) {
            return;
        }
        loop {
            let goes_on = (code.body.blocks[block].items.start..end).rev().all(|index| {
                visit(&mut counts, Some(code.facts(block, index)))
                    && code.padding_facts(index).rev().all(|cure| visit(&mut counts, Some(&cure)))
            });
            if goes_on {
                for &earlier in &code.predecessors[block] {
                    if !code.paths.contains(&(earlier, counts)) {
                        code.paths.push((earlier, counts));
                    }
                }
                if code.body.blocks[block].entered && code.body.items[self.index].new {
                    visit(&mut counts, None);
                }
            }
            let Some(&next) = code.paths.get(visited) else { return };
            (block, counts) = next;
            (end, visited) = (code.body.blocks[block].items.end, visited + 1);
        }
    }

    /// The most by which any earlier instruction is closer than it `needs` to be, with distance measured by `length`.
    /// None needs more than `horizon`, and unknown code needs `unknown`.
    pub fn shortfall(
        &mut self,
        [horizon, unknown]: [u8; 2],
        length: impl Fn(&Facts) -> u8,
        needs: impl Fn(&Facts) -> u8,
    ) -> u8 {
        let mut most = 0;
        self.search(|[between, ..], first| {
            most = most.max(first.map_or(unknown, &needs).saturating_sub(*between as u8));
            *between += u32::from(first.map_or(0, &length));
            *between < horizon.into()
        });
        most
    }

    /// How far short of `distance` the nearest producer is. Unknown code may end in one.
    pub fn within(&mut self, distance: u8, length: impl Fn(&Facts) -> u8, produces: impl Fn(&Facts) -> bool) -> u8 {
        self.shortfall([distance; 2], length, |first| if produces(first) { distance } else { 0 })
    }

    /// Whether the item just before can be such a one. This takes it that unknown code ends in a jump.
    pub fn can_follow(&mut self, produces: impl Fn(&Facts) -> bool) -> bool {
        self.shortfall([1, 0], |_| 1, |first| produces(first).into()) > 0
    }

    /// Whether the `count` items just before are in this block, and all pass the test.
    pub fn follows(&mut self, count: usize, test: impl Fn(&Facts) -> bool) -> bool {
        self.index >= self.code.body.blocks[self.block].items.start + count
            && (self.index - count..self.index).all(|index| test(self.code.facts(self.block, index)))
    }
}
