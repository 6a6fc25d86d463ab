//! The hazard of memory instructions that are replayed after a page fault.

use isa::{Encoding, Flags, Processor};

use super::cure::Cure;
use super::facts::Facts;
use super::groups::Group;
use super::padded::Past;
use crate::registers::RegSet;

#[derive(PartialEq)]
pub(super) enum Kind {
    Scalar,
    Vector,
}

/// Adjacent instructions of one kind form a clause.
pub(super) fn kind(encoding: Encoding, host: &Processor) -> Option<Kind> {
    match encoding {
        Encoding::Smem => Some(Kind::Scalar),
        _ => (encoding.is_vector_memory() && Group::WaitStates.affects(host)).then_some(Kind::Vector),
    }
}

/// **Replayed clause**, wherever XNACK may be on: of scalar memory instructions, and on gfx9 of vector ones too.
///
/// A clause is replayed as a whole, so none of it may overwrite what any of it reads, and no store may follow a load.
/// One wait state ends it. Source: LLVM's `checkSoftClauseHazards`.
pub(super) fn replayed_clause(last: &Facts, past: &mut Past) -> Cure {
    let host = past.host();
    let Some(own) = kind(last.encoding, host) else { return Cure::default() };
    let (mut read, mut written) = (RegSet::default(), RegSet::default());
    let mut collides = |facts: &Facts| {
        facts.reads.iter().for_each(|&(reg, _)| read.insert(reg));
        facts.writes.iter().for_each(|&reg| written.insert(reg));
        written.intersects(&read)
    };
    collides(last);
    let (mut any_new, mut spoiled) = (last.new, false);
    // A branch ends a clause, so at most one path goes on.
    past.search(|_, first| {
        let Some(first) = first.filter(|first| kind(first.encoding, host).as_ref() == Some(&own)) else { return false };
        any_new |= first.new;
        spoiled |= collides(first) || (last.flags.contains(Flags::STORES) && !first.writes.is_empty());
        !(any_new && spoiled)
    });
    Cure::states((any_new && spoiled).into())
}
