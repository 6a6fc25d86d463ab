//! Keeps instructions as far apart as the host needs them.
//!
//! This runs last, so that it sees the real distances. Unless the host is stricter than the guest, only hazards that
//! involve a new instruction are cured. Most end after a short distance, and are found by looking back from each
//! instruction near new code. Those that do not are [`marks`]. `docs/hazards.md` lists them all.
//!
//! Each rule names its source. None was observed on hardware by us.

mod clause;
mod cure;
mod facts;
mod gfx10;
mod gfx11;
mod gfx12;
mod gfx125;
mod gfx9;
mod groups;
mod marks;
mod mfma;
mod padded;
#[cfg(test)]
mod tests;

use cure::Cure;
use facts::Facts;
use groups::Group;
pub(crate) use groups::is_stricter;
use isa::Flags;
use padded::{Padded, Past};

use crate::body::Body;
use crate::pair::Isas;

#[derive(Clone, Copy)]
pub(crate) struct Conditions {
    pub check_guest_code: bool,
    /// In this function, or in any that runs with it.
    pub has_matrix_code: bool,
    /// A memory instruction may be replayed after a page fault.
    pub xnack: bool,
}

/// From gfx10 on, no hazard that distance cures is longer than this many vector ALU instructions.
const VALU_REACH: u8 = 9;
/// A reach that does not run out.
const ENDLESS: u8 = u8::MAX;

type Rule = fn(&Facts, &mut Past) -> Cure;

/// The rules that look back. Each gives what must go before an instruction.
const RULES: [(Group, Rule); 12] = [
    (Group::WaitStates, gfx9::wait_states),
    (Group::Cdna1Matrix, mfma::valu_to_memory_across_matrix),
    (Group::Cdna1Matrix, mfma::behind_longer_mfma),
    (Group::Cdna2Matrix, mfma::valu_to_memory_across_matrix),
    (Group::NsaToBuffer, gfx10::nsa_to_buffer),
    (Group::AtomicToDenormMode, gfx10::atomic_to_denorm_mode),
    (Group::CmpxToPermlane, gfx10::cmpx_to_permlane),
    (Group::TranscendentalUse, gfx11::transcendental_use),
    (Group::Halves, gfx11::partial_forwarding),
    (Group::WmmaToWmma, gfx11::wmma_to_wmma),
    (Group::Deallocation, gfx11::deallocation),
    (Group::Gfx125, gfx125::all),
];

/// How far past an item new code can matter, given how far it could before the item.
fn reach_after(code: &mut Padded, block: usize, index: usize, before: u8) -> u8 {
    let (item, host) = (&code.body.items[index], code.isas.host.processor());
    if before == ENDLESS || (before == 0 && !item.new) {
        return before;
    }
    let encoding = item.inst.encoding();
    if Group::WaitStates.affects(host) {
        let own = if item.new { gfx9::reach(code.facts(block, index), host) } else { 0 };
        // A clause is as long as it is, whatever the distance.
        own.max(before.saturating_sub(1)).max(clause::kind(encoding, host).is_some().into())
    } else if !item.new {
        before - u8::from(encoding.is_vector_alu())
    } else if Group::Gfx125.affects(host) && gfx125::shadows_scratch_base(code.facts(block, index)) {
        ENDLESS
    } else {
        VALU_REACH
    }
}

/// For each block, how far into it new code before it can matter.
fn reach_into_blocks(code: &mut Padded) -> Vec<u8> {
    let body = code.body;
    if code.conditions.check_guest_code {
        return vec![ENDLESS; body.blocks.len()];
    }
    let mut reach = vec![0u8; body.blocks.len()];
    let mut pending: Vec<_> = (0..body.blocks.len()).rev().collect();
    while let Some(block) = pending.pop() {
        let items = body.blocks[block].items.clone();
        let left = items.fold(reach[block], |left, index| reach_after(code, block, index, left));
        for next in body.successors(block) {
            if reach[next] < left {
                reach[next] = left;
                pending.push(next);
            }
        }
    }
    reach
}

/// A cure further on is not yet there when a loop's back edge is followed, which can only make code seem tighter.
fn look_back_from_each(code: &mut Padded) {
    let (body, host) = (code.body, code.isas.host.processor());
    let mut rules: Vec<_> = RULES.iter().filter(|row| row.0.affects(host)).map(|row| row.1).collect();
    rules.extend(code.conditions.xnack.then_some(clause::replayed_clause as Rule));
    for (block, mut reach) in reach_into_blocks(code).into_iter().enumerate() {
        for index in body.blocks[block].items.clone() {
            if reach > 0 || body.items[index].new {
                let second = code.facts(block, index).clone();
                let past = &mut Past { code, block, index };
                let cure = rules.iter().fold(Cure::default(), |cure, rule| cure | rule(&second, past));
                code.require(index, cure);
                reach = reach_after(code, block, index, reach);
            }
        }
    }
}

pub(crate) fn insert(body: &mut Body, isas: &Isas, mut conditions: Conditions) {
    let mut new_items = body.items.iter().filter(|item| item.new).peekable();
    if !conditions.check_guest_code && new_items.peek().is_none() {
        return;
    }
    conditions.has_matrix_code |= new_items.any(|item| item.inst.flags().contains(Flags::MATRIX));
    let (mut code, host) = (Padded::new(body, isas, conditions), isas.host.processor());
    if Group::Rdna1Overwrites.affects(host) {
        marks::follow::<gfx10::Overwrites>(&mut code);
    }
    if Group::Halves.affects(host) && isas.host.lanes() == 64 {
        marks::follow::<gfx11::MaskWrite>(&mut code);
    }
    if Group::SgprAfterValuRead.affects(host) {
        marks::follow::<gfx12::SgprAfterValuRead>(&mut code);
    }
    look_back_from_each(&mut code);
    let additions = code.additions();
    body.insert(&additions);
}
