//! Wait counters, and the registers that a wave may not touch.
//!
//! A load puts its data in place at once, but its registers stay blocked until a wait proves it complete. Any use
//! before then stops the wave, so no program can tell this from the latest possible delivery. Loads straight to LDS
//! really are held back, since nothing blocks LDS.

use std::collections::VecDeque;
use std::ops::Range;

use smallvec::SmallVec;

use super::lds::LdsWrite;

use crate::stop::{Fault, Reason};

/// Registers are numbered together here: 128 scalar ones, then the vector rows.
const FIRST_ROW: usize = 128;
/// 1024 rows, and one word that stands for everything beyond.
const WORDS: usize = (FIRST_ROW + 1024) / 64 + 1;

/// Up to 64 consecutive registers.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    start: u16,
    count: u16,
    /// For an access to 16 bits of one register, whether they are the high ones.
    high: Option<bool>,
    lanes: u64,
}

impl Span {
    pub const NONE: Self = Self { start: 0, count: 0, high: None, lanes: u64::MAX };

    pub fn scalar(index: u8, count: usize) -> Self {
        Self { start: index.into(), count: count.min(FIRST_ROW.saturating_sub(index.into())) as u16, ..Self::NONE }
    }

    pub fn vector(row: usize, count: usize) -> Self {
        Self { start: (FIRST_ROW + row.min(1024)) as u16, count: count as u16, ..Self::NONE }
    }

    pub fn half(self, high: Option<bool>) -> Self {
        Self { high, ..self }
    }

    pub fn in_lanes(self, lanes: u64) -> Self {
        Self { lanes, ..self }
    }

    fn is_other_half(self, other: Self) -> bool {
        self.start == other.start && self.high.zip(other.high).is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// The words of a `Registers` that the span covers, each with its bits.
    #[inline]
    pub fn masks(self) -> impl Iterator<Item = (usize, u64)> {
        let (word, bits) = (usize::from(self.start / 64), ((1u128 << self.count) - 1) << (self.start % 64));
        [(word, bits as u64), (word + 1, (bits >> 64) as u64)].into_iter().filter(|&(_, mask)| mask != 0)
    }
}

/// An instruction's registers, as `Span::masks` gives them. Few instructions have more than fit in place.
pub(crate) type Masks = SmallVec<[(usize, u64); 3]>;

/// A set of registers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Registers([u64; WORDS]);

impl Registers {
    /// All but these SGPRs, the special scalar registers, and these rows.
    pub fn beyond(sgprs: Range<usize>, special: usize, rows: [Range<usize>; 2]) -> Self {
        let mut set = Self([u64::MAX; WORDS]);
        let rows = rows.into_iter().flatten().map(|row| FIRST_ROW + row);
        sgprs.chain(special..FIRST_ROW).chain(rows).for_each(|index| set.0[index / 64] &= !(1 << (index % 64)));
        set
    }

    #[inline]
    fn insert(&mut self, span: Span) {
        for (word, mask) in span.masks() {
            self.0[word] |= mask;
        }
    }

    #[inline]
    fn remove(&mut self, span: Span) {
        for (word, mask) in span.masks() {
            self.0[word] &= !mask;
        }
    }

    #[inline]
    fn first_of(&self, (word, mask): (usize, u64)) -> Option<usize> {
        let common = self.0[word] & mask;
        (common != 0).then(|| word * 64 + common.trailing_zeros() as usize)
    }
}

/// The counters, by their gfx12 names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    /// `vmcnt`. On gfx9 it counts stores too.
    Load,
    Store,
    /// `lgkmcnt`. Before gfx12 it counts scalar memory too.
    Lds,
    Scalar,
    Async,
}

impl Counter {
    pub const ALL: [Self; 5] = [Self::Load, Self::Store, Self::Lds, Self::Scalar, Self::Async];
}

/// What becomes of an operation when it is known to be complete.
#[derive(Default)]
pub(crate) enum Effect {
    #[default]
    None,
    /// The workgroup's stores reach memory.
    Release,
    /// An earlier store to LDS is done, if it is still held back.
    LdsStore,
    LdsWrite(Box<LdsWrite>),
}

/// A memory operation as one counter sees it.
pub(crate) struct Pending {
    pub counter: Counter,
    /// Whether it completes after all earlier such operations of its counter.
    pub in_order: bool,
    pub destination: Span,
    pub effect: Effect,
}

#[derive(Default)]
struct Queue {
    in_order: VecDeque<Pending>,
    /// Only a wait for 0 proves any of these complete.
    unordered: Vec<Pending>,
}

#[derive(Default)]
pub(crate) struct Waits {
    queues: [Queue; Counter::ALL.len()],
    unallocated: Registers,
    /// The unallocated registers, and those that a load may still write.
    blocked: Registers,
    /// Whether some register may be waiting for more than one operation.
    shared: bool,
    /// Without this, loads block nothing.
    strict: bool,
    /// The first row that may be an AGPR, for messages.
    first_agpr: Option<usize>,
}

impl Waits {
    pub fn reset(&mut self, unallocated: Registers, strict: bool, first_agpr: Option<usize>) {
        for queue in &mut self.queues {
            queue.in_order.clear();
            queue.unordered.clear();
        }
        (self.unallocated, self.blocked, self.strict, self.first_agpr) = (unallocated, unallocated, strict, first_agpr);
    }

    /// Fails if any of these registers is blocked.
    #[inline]
    pub fn check(&self, masks: impl IntoIterator<Item = (usize, u64)>) -> Result<(), Fault> {
        masks.into_iter().find_map(|mask| self.blocked.first_of(mask)).map_or(Ok(()), |index| Err(self.blame(index)))
    }

    /// Checks a load's destination. It may share registers with earlier loads of the counter `queue`, if those are
    /// sure to land first or fill other lanes or another half.
    pub fn check_destination(&self, destination: Span, queue: Option<Counter>, lands_last: bool) -> Result<(), Fault> {
        if self.check_quietly(destination) {
            return Ok(());
        }
        let harmless =
            |other: Span| lands_last || other.lanes & destination.lanes == 0 || other.is_other_half(destination);
        let blocked =
            self.blocked_without(|other| other.in_order && Some(other.counter) == queue && harmless(other.destination));
        self.check_against(destination, &blocked)
    }

    /// Checks a read of half a register, which a load into the other half does not hinder.
    pub fn check_half(&self, half: Span) -> Result<(), Fault> {
        if self.check_quietly(half) {
            return Ok(());
        }

        self.check_against(half, &self.blocked_without(|pending| pending.destination.is_other_half(half)))
    }

    fn check_against(&self, span: Span, blocked: &Registers) -> Result<(), Fault> {
        span.masks().find_map(|mask| blocked.first_of(mask)).map_or(Ok(()), |index| Err(self.blame(index)))
    }

    fn check_quietly(&self, span: Span) -> bool {
        span.masks().all(|mask| self.blocked.first_of(mask).is_none())
    }

    #[cold]
    fn blame(&self, index: usize) -> Fault {
        let register = match index.checked_sub(FIRST_ROW) {
            Some(row) => match self.first_agpr.and_then(|first| row.checked_sub(first)) {
                Some(agpr) if row < 256 => format!("v{row} or a{agpr}"),
                Some(agpr) => format!("a{agpr}"),
                None => format!("v{row}"),
            },
            None if index / 2 == usize::from(super::wave::VCC) / 2 => "vcc".into(),
            None => format!("s{index}"),
        };
        Box::new(match self.unallocated.first_of((index / 64, 1 << (index % 64))) {
            Some(_) => Reason::RegisterOutOfRange { register },
            None => Reason::UseBeforeWait { register },
        })
    }

    /// The blocked registers, leaving out some operations.
    fn blocked_without(&self, ignored: impl Fn(&Pending) -> bool) -> Registers {
        let mut blocked = self.unallocated;
        for queue in &self.queues {
            let add = |pending: &Pending| blocked.insert(pending.destination);
            queue.in_order.iter().chain(&queue.unordered).filter(|pending| !ignored(pending)).for_each(add);
        }
        blocked
    }

    /// Adds an operation, and returns how many of its counter are now in flight in order.
    pub fn issue(&mut self, mut pending: Pending) -> usize {
        if !self.strict {
            pending.destination = Span::NONE;
        }
        self.shared |= !self.check_quietly(pending.destination);
        self.blocked.insert(pending.destination);
        let queue = &mut self.queues[pending.counter as usize];
        if pending.in_order {
            queue.in_order.push_back(pending);
        } else {
            // Operations that block nothing add no information beyond the first, and a loop may never wait for them.
            let alike =
                |other: &Pending| std::mem::discriminant(&other.effect) == std::mem::discriminant(&pending.effect);
            if pending.destination.count != 0 || !queue.unordered.iter().any(alike) {
                queue.unordered.push(pending);
            }
        }
        queue.in_order.len()
    }

    /// Whether a wait for `count` would complete anything.
    #[inline]
    pub fn exceeds(&self, counter: Counter, count: usize) -> bool {
        let queue = &self.queues[counter as usize];
        queue.in_order.len() > count || (count == 0 && !queue.unordered.is_empty())
    }

    /// Completes what a wait for `count` proves complete, and hands over each operation's effect.
    ///
    /// If an in-order operation were still in flight, so would all later ones be. So with at most `count` in flight,
    /// all but the last `count` of them are done, whatever else shares the counter.
    pub fn retire(&mut self, counter: Counter, count: usize, mut apply: impl FnMut(Effect)) {
        let queue = &mut self.queues[counter as usize];

        let mut complete = |pending: Pending| {
            self.blocked.remove(pending.destination);
            apply(pending.effect);
        };
        while queue.in_order.len() > count {
            queue.in_order.pop_front().map(&mut complete);
        }
        while let Some(pending) = queue.unordered.pop_if(|_| count == 0) {
            complete(pending);
        }
        if self.shared {
            self.blocked = self.blocked_without(|_| false);
            self.shared = self.blocked.0 != self.unallocated.0;
        }
    }

    pub fn any_pending(&self, counter: Counter, matches: impl Fn(&Effect) -> bool) -> bool {
        let queue = &self.queues[counter as usize];
        queue.in_order.iter().chain(&queue.unordered).any(|pending| matches(&pending.effect))
    }
}
