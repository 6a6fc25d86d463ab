//! A function as the passes see it: a flat list of instructions, cut into basic blocks.

use std::ops::Range;

use isa::Inst;

use crate::elf::{Object, PRELOAD_ENTRY};
use crate::find::{Function, Method};
use crate::meaning::{Flow, Op, branch_target};
use crate::pair::Isas;

/// What an instruction is to a [`Fix`](crate::find::Fix), with that one's number.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Link {
    None,
    GetPc(u32),
    Low(u32),
    High(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Item {
    pub inst: Inst,
    /// The guest's address of the instruction that this is, or that it was added for.
    pub origin: u32,
    pub link: Link,
    /// The guest's compiler never saw it, so nothing has been done about its waits and hazards.
    pub new: bool,
}

impl Item {
    /// For code that stands before the guest's first instruction.
    pub const NO_ORIGIN: u32 = u32::MAX;

    pub fn added(inst: Inst, origin: u32) -> Self {
        Self { inst, origin, link: Link::None, new: true }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Block {
    pub items: Range<usize>,
    /// The block that its last instruction names, as a branch or a call.
    pub target: Option<usize>,
    pub falls_through: bool,
    /// It ends in a call, a return or an indirect jump, so nothing is known of what runs next.
    pub leaves: bool,
    /// Nothing is known of what can run before it.
    pub entered: bool,
}

pub(crate) struct Body {
    pub items: Vec<Item>,
    pub blocks: Vec<Block>,
}

impl Body {
    /// The body starts with the function's entry, and has its second entry, if any, at the right distance.
    pub fn decode(function: &Function, is_callee: bool, object: &Object, isas: &Isas) -> Self {
        let code = &function.code;
        let size: usize = code.runs.iter().map(Range::len).sum();
        let mut body = Self { items: Vec::with_capacity(size / 5), blocks: Vec::new() };
        // Until all blocks are there, targets are the guest's addresses.
        body.add_entries(function, isas);
        let (first, mut starts) = (body.blocks.len(), Vec::new());

        let mut links = links(function).into_iter().peekable();
        let (mut labels, mut ends) = (code.labels.iter().peekable(), code.ends.iter().peekable());
        let (mut open, mut after_call) = (false, false);
        for (address, inst) in function.instructions(object, isas) {
            if labels.next_if(|&&label| label <= address).is_some() || !open {
                let entered = after_call || code.entries.binary_search(&address).is_ok();
                body.blocks.push(Block { items: body.items.len()..body.items.len(), entered, ..Block::default() });
                starts.push(address);
            }
            let link = links.next_if(|link| link.0 == address).map_or(Link::None, |link| link.1);
            let flow = isas.traits(inst.form()).flow;
            body.push(Item { inst, origin: address, link, new: false }, flow);
            after_call = matches!(flow, Flow::Call | Flow::IndirectCall);
            open = matches!(flow, Flow::Next | Flow::GetPc | Flow::Trap);

            if ends.next_if(|&&end| end <= address + inst.size() as u32).is_some() {
                body.blocks.push(Block { items: body.items.len()..body.items.len(), ..Block::default() });
                starts.push(address);
                body.push(Item { new: false, ..Item::added(isas.control(Op::S_ENDPGM, 0), address) }, Flow::End);
                (open, after_call) = (false, false);
            }
        }
        for block in &mut body.blocks {
            block.target =
                block.target.map(|address| first + starts.partition_point(|&start| (start as usize) < address));
        }
        body.blocks[0].entered |= is_callee;
        body
    }

    fn push(&mut self, item: Item, flow: Flow) {
        self.items.push(item);
        let block = self.blocks.last_mut().expect("a block is open");
        block.items.end += 1;
        block.falls_through = matches!(flow, Flow::Next | Flow::GetPc | Flow::Trap | Flow::ConditionalBranch);
        block.leaves = matches!(flow, Flow::Call | Flow::IndirectCall | Flow::Jump);
        if matches!(flow, Flow::Branch | Flow::ConditionalBranch | Flow::Call) {
            block.target = Some(branch_target(&item.inst, item.origin) as usize);
        }
    }

    /// A branch for each entry, unless the code starts with its only one.
    fn add_entries(&mut self, function: &Function, isas: &Isas) {
        let mut block = |op, count: u32, target: Option<u32>| {
            let (start, item) =
                (self.items.len(), Item { new: false, ..Item::added(isas.control(op, 0), Item::NO_ORIGIN) });
            self.items.extend((0..count).map(|_| item));
            self.blocks.push(Block {
                items: start..self.items.len(),
                target: target.map(|at| at as usize),
                ..Block::default()
            });
        };
        if function.second_entry || function.code.runs[0].start != function.root {
            block(Op::S_BRANCH, 1, Some(function.root));
        }
        if function.second_entry {
            block(Op::S_NOP, PRELOAD_ENTRY / 4 - 1, None);
            block(Op::S_BRANCH, 1, Some(function.root + PRELOAD_ENTRY));
        }
    }

    /// The blocks of this function that are known to come next.
    pub fn successors(&self, number: usize) -> impl Iterator<Item = usize> + use<> {
        let block = &self.blocks[number];
        let next = (block.falls_through && number + 1 < self.blocks.len()).then_some(number + 1);
        next.into_iter().chain(block.target.filter(|_| !block.leaves))
    }

    /// Puts each instruction before the item with its number. The numbers must be in order.
    pub fn insert(&mut self, additions: &[(usize, Inst)]) {
        if additions.is_empty() {
            return;
        }
        let (mut items, mut copied) = (Vec::with_capacity(self.items.len() + additions.len()), 0);
        for &(before, inst) in additions {
            items.extend_from_slice(&self.items[copied..before]);
            items.push(Item::added(inst, self.items[before].origin));
            copied = before;
        }
        items.extend_from_slice(&self.items[copied..]);
        self.items = items;
        let moved = |index: usize| index + additions.partition_point(|addition| addition.0 < index);
        self.blocks.iter_mut().for_each(|block| block.items = moved(block.items.start)..moved(block.items.end));
    }
}

/// The guest's instructions that fixes refer to, in order.
fn links(function: &Function) -> Vec<(u32, Link)> {
    let mut links = Vec::new();
    for (fix, number) in function.code.fixes.iter().zip(0..) {
        links.extend(fix.getpc.map(|at| (at, Link::GetPc(number))));
        if let Method::Literals { low, high } = fix.method {
            links.extend([(low, Link::Low(number)), (high, Link::High(number))]);
        }
    }
    links.sort_unstable_by_key(|link| link.0);
    links
}
