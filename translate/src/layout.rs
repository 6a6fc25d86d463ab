//! Gives a function's instructions their places, aims its branches and encodes it.
//!
//! A branch reaches 128 KiB. One that must go further hops over *islands*: branches set among the code, which control
//! otherwise passes by. Unlike a computed jump that needs no register and leaves SCC alone, so it always works, and for
//! up to four hops it is also fewer instructions.

use std::collections::HashMap;
use std::ops::Range;

use isa::{Inst, Role};

use crate::body::{Body, Item, Link};
use crate::error::Blocker;
use crate::find::{Function, Method};
use crate::meaning::Op;
use crate::{Reason, pair::Isas};

/// Places for islands lie this far apart, which leaves most of a branch's reach for the islands themselves.
const SPACING: u32 = 32 << 10;

/// Where the parts of a [`Fix`](crate::find::Fix) ended up, from the start of the function.
#[derive(Clone, Copy, Default)]
pub(crate) struct Placed {
    /// The ends of the two instructions that have the literals, and of the `s_getpc_b64`.
    pub low: u32,
    pub high: u32,
    pub pc: u32,
}

/// A translated function. It starts with its entry.
pub(crate) struct Code {
    /// Nothing, if the guest's bytes serve as they are.
    pub bytes: Option<Vec<u8>>,
    pub size: u32,
    /// Guest addresses in order, each with its offset here. Up to the next one, code keeps its distance from that.
    pub moves: Vec<(u32, u32)>,
    pub fixes: Vec<Placed>,
}

impl Code {
    /// The function as it stands, if every instruction can keep its distance from the entry.
    pub fn copied(function: &Function) -> Option<Self> {
        let (code, root) = (&function.code, function.root);
        let end = code.runs.last()?.end.max(code.ends.last().map_or(0, |end| end + 4));
        let reached: usize = code.runs.iter().map(Range::len).sum();
        let is_dense = code.runs[0].start == root && (end - root) as usize <= 2 * reached + 1024;
        let has_room = code.ends.iter().all(|end| code.runs.binary_search_by_key(end, |run| run.start).is_err());
        let placed = code.fixes.iter().map(|fix| match fix.method {
            Method::Literals { low, high } => {
                Some(Placed { low: low + 8 - root, high: high + 8 - root, pc: fix.getpc? + 4 - root })
            }
            Method::Add { .. } => None,
        });
        (is_dense && has_room && !code.rewrites).then_some(())?;
        Some(Self { bytes: None, size: end - root, moves: vec![(root, 0)], fixes: placed.collect::<Option<_>>()? })
    }
}

/// An item, or an island by its group and its number there.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spot {
    Item(usize),
    Island(usize, usize),
}

/// A branch of the function, or an island.
struct Hop {
    from: Spot,
    to: Spot,
    /// The item where it must arrive in the end.
    goal: usize,
    origin: u32,
}

/// Islands that stand together, behind a branch that passes them.
struct Group {
    before: usize,
    /// Each island's number, by its goal.
    goals: HashMap<usize, usize>,
}

impl Group {
    fn size(&self) -> u32 {
        if self.goals.is_empty() { 0 } else { 4 * (self.goals.len() as u32 + 1) }
    }
}

struct Layout {
    /// Each item's offset if there were no islands.
    plain: Vec<u32>,
    groups: Vec<Group>,
    /// For each group, the size of all before it; then that of all.
    grown: Vec<u32>,
    hops: Vec<Hop>,
}

fn distance(from: u32, to: u32) -> Option<i16> {
    i16::try_from((i64::from(to) - i64::from(from)) / 4 - 1).ok()
}

impl Layout {
    fn new(body: &Body) -> Self {
        let (mut plain, mut groups, mut offset) = (Vec::with_capacity(body.items.len() + 1), Vec::new(), 0);
        for (index, item) in body.items.iter().enumerate() {
            if offset >= SPACING * (groups.len() as u32 + 1) {
                groups.push(Group { before: index, goals: HashMap::new() });
            }
            plain.push(offset);
            offset += item.inst.size() as u32;
        }
        plain.push(offset);
        let hops = body.blocks.iter().filter_map(|block| {
            let (branch, goal) = (block.items.end - 1, body.blocks[block.target?].items.start);
            Some(Hop { from: Spot::Item(branch), to: Spot::Item(goal), goal, origin: body.items[branch].origin })
        });
        Self { plain, grown: vec![0; groups.len() + 1], groups, hops: hops.collect() }
    }

    fn offset(&self, spot: Spot) -> u32 {
        match spot {
            Spot::Item(index) => {
                self.plain[index] + self.grown[self.groups.partition_point(|group| group.before <= index)]
            }
            Spot::Island(group, number) => {
                self.plain[self.groups[group].before] + self.grown[group] + 4 * (number as u32 + 1)
            }
        }
    }

    /// Sends a hop to the furthest group on its way that it can reach.
    fn shorten(&mut self, hop: usize) -> Result<(), Blocker> {
        let Hop { from, to, goal, origin } = self.hops[hop];
        let (start, end) = (self.offset(from), self.offset(to));
        let island = |group: usize| {
            Spot::Island(group, *self.groups[group].goals.get(&goal).unwrap_or(&self.groups[group].goals.len()))
        };
        let near = self.groups.partition_point(|group| self.offset(Spot::Item(group.before)) < start);
        let on_the_way = (near.saturating_sub(5)..self.groups.len().min(near + 5)).filter(|&group| {
            let at = self.offset(island(group));
            start.min(end) < at && at < start.max(end) && distance(start, at).is_some()
        });
        let group = on_the_way
            .max_by_key(|&group| self.offset(island(group)).abs_diff(start))
            .ok_or((origin, Reason::BranchRange))?;
        let spot @ Spot::Island(_, number) = island(group) else { unreachable!() };
        self.hops[hop].to = spot;
        if self.groups[group].goals.insert(goal, number).is_none() {
            self.hops.push(Hop { from: spot, to: Spot::Item(goal), goal, origin });
            for n in group..self.groups.len() {
                self.grown[n + 1] = self.grown[n] + self.groups[n].size();
            }
        }
        Ok(())
    }

    /// A new island moves code, and can put other branches out of reach. Hops only ever get shorter, so this ends.
    fn settle(&mut self) -> Result<(), Blocker> {
        let (mut hop, mut in_reach) = (0, 0);
        while in_reach < self.hops.len() {
            hop %= self.hops.len();
            if distance(self.offset(self.hops[hop].from), self.offset(self.hops[hop].to)).is_some() {
                (hop, in_reach) = (hop + 1, in_reach + 1);
            } else {
                self.shorten(hop)?;
                in_reach = 0;
            }
        }
        Ok(())
    }
}

pub(crate) fn lay_out(body: &Body, fix_count: usize, isas: &Isas) -> Result<Code, Blocker> {
    let mut layout = Layout::new(body);
    layout.settle()?;

    let mut bytes = Vec::with_capacity(layout.offset(Spot::Item(body.items.len())) as usize + size_of::<Inst>());
    let (mut moves, mut fixes) = (Vec::<(u32, u32)>::new(), vec![Placed::default(); fix_count]);
    let (mut groups, mut origin) = (layout.groups.iter().peekable(), Item::NO_ORIGIN);
    for (index, item) in body.items.iter().enumerate() {
        if let Some(group) = groups.next_if(|group| group.before == index).filter(|group| group.size() > 0) {
            let count = u16::try_from(group.goals.len())
                .ok()
                .filter(|&count| count < 1 << 15)
                .ok_or((item.origin, Reason::BranchRange))?;
            (0..=count).for_each(|_| isas.control(Op::S_BRANCH, count).encode(&mut bytes));
        }
        let offset = bytes.len() as u32;
        if std::mem::replace(&mut origin, item.origin) != item.origin
            && moves.last().is_none_or(|&(guest, host)| item.origin - guest != offset - host)
        {
            moves.push((item.origin, offset));
        }
        item.inst.encode(&mut bytes);
        match item.link {
            Link::None => {}
            Link::GetPc(fix) => fixes[fix as usize].pc = bytes.len() as u32,
            Link::Low(fix) => fixes[fix as usize].low = bytes.len() as u32,
            Link::High(fix) => fixes[fix as usize].high = bytes.len() as u32,
        }
    }
    for hop in &layout.hops {
        let at = layout.offset(hop.from);
        let mut branch = match hop.from {
            Spot::Item(index) => body.items[index].inst,
            Spot::Island(..) => isas.control(Op::S_BRANCH, 0),
        };
        let dwords = distance(at, layout.offset(hop.to)).ok_or((hop.origin, Reason::BranchRange))?;
        branch.set_field(Role::Simm16, (dwords as u16).into()).map_err(|_| (hop.origin, Reason::Form))?;
        bytes[at as usize..][..4].copy_from_slice(&branch.words()[0].to_le_bytes());
    }
    Ok(Code { size: bytes.len() as u32, bytes: Some(bytes), moves, fixes })
}
