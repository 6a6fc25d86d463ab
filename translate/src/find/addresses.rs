//! Decides what each address that is built from the program counter names, and how to keep it naming that.
//!
//! Where a sum has literals, they are changed. Otherwise the guest's arithmetic stays, and the PC that it starts from
//! is moved so that the result comes out right: data stays in place, so for data that is the guest's own PC.

use isa::{Reg, Role};

use super::trace::{self, Sum, Use};
use super::{Owners, Reference, looks_compiled};
use crate::error::Blocker;
use crate::{Reason, pair::Isas};

/// A 64-bit amount that only the final layout tells: `constant`, plus the host's address of `code`, less the host's PC
/// after `getpc`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fix {
    pub method: Method,
    pub constant: u64,
    pub code: Option<u32>,
    pub getpc: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Method {
    /// It replaces the literals of these two instructions.
    Literals { low: u32, high: u32 },
    /// New code adds it to a pair, after this instruction.
    Add { after: u32, pair: Reg },
}

#[derive(Clone, Copy)]
struct Named {
    address: u64,
    is_code: bool,
    called: bool,
    escapes: bool,
}

/// One `s_getpc_b64`, and all that is made from it.
pub(super) struct Site {
    pub getpc: u32,
    pub jumps: Vec<u32>,
    pub reads_code: bool,
    pair: Option<Reg>,
    sums: Vec<Sum>,
    named: Vec<Named>,
}

impl Site {
    pub fn trace(
        getpc: u32,
        owners: &Owners,
        isas: &Isas,
        mut is_reached: impl FnMut(u32) -> bool,
    ) -> Result<Self, Blocker> {
        let mut trace = trace::trace(getpc, owners, isas);
        trace.uses.sort_unstable();
        let mut named = Vec::new();
        for uses in trace.uses.chunk_by(|a, b| a.0 == b.0) {
            let (address, has) = (uses[0].0, |how| uses.iter().any(|other| other.1 == how));
            let (at, is_pc) = (address as u32, address == u64::from(getpc) + 4);
            let is_code = match (has(Use::Jump), has(Use::Load)) {
                _ if has(Use::Lost) => None,
                _ if !is_pc && !owners.object.is_code(address) => Some(false),
                (true, true) => None,
                (true, false) => Some(true),
                (false, true) => Some(false).filter(|_| !has(Use::Other)),
                // A PC that only lingers in its registers, after it has served as a base, names nothing.
                _ if is_pc && !has(Use::Other) && !trace.sums.is_empty() => continue,
                _ if !has(Use::Other) || is_pc || owners.has_symbol_at(at) || is_reached(at) => Some(true),
                _ => looks_compiled(owners.object, at, isas).then_some(true),
            };
            let is_code = is_code.ok_or((getpc, Reason::UnknownAddress))?;
            named.push(Named { address, is_code, called: has(Use::Jump), escapes: has(Use::Other) });
        }
        // A function's address may be made only for a callee to use.
        for sum in &trace.sums {
            if owners.object.is_code(sum.to) && owners.has_symbol_at(sum.to as u32) && named.is_empty() {
                named.push(Named { address: sum.to, is_code: true, called: false, escapes: true });
            }
        }
        let reads_code = named.iter().any(|named| !named.is_code && owners.object.code_at(named.address).is_some());
        let pair = isas.decoder.decode(owners.object.bytes_from(getpc)).ok().and_then(|inst| inst.reg(Role::Sdst));
        Ok(Self { getpc, jumps: trace.jumps, reads_code, pair, sums: trace.sums, named })
    }

    pub fn references(&self) -> impl Iterator<Item = Reference> {
        let code = self.named.iter().filter(|named| named.is_code);
        code.map(|&Named { address, called, escapes, .. }| Reference { address: address as u32, called, escapes })
    }

    /// `straight(from, to)` tells that no label lies after `from` and up to `to`.
    pub fn add_fixes(&self, fixes: &mut Vec<Fix>, straight: impl Fn(u32, u32) -> bool) -> Result<(), Blocker> {
        let (getpc, pc, lost) = (Some(self.getpc), u64::from(self.getpc) + 4, (self.getpc, Reason::UnknownAddress));
        // Nothing but this `s_getpc_b64` feeds such a sum.
        let is_private = |sum: &Sum| sum.from == pc && sum.straight && straight(self.getpc, sum.at);
        let after_getpc = self.pair.map(|pair| Method::Add { after: self.getpc, pair }).ok_or(lost.clone());
        match (&self.named[..], &self.sums[..]) {
            ([named], [sum @ Sum { literals: Some(low), .. }]) if named.address == sum.to && is_private(sum) => {
                let (constant, code) = if named.is_code { (0, Some(sum.to as u32)) } else { (sum.to, None) };
                fixes.push(Fix { method: Method::Literals { low: *low, high: sum.at }, constant, code, getpc });
            }
            ([Named { address, is_code: true, .. }], _) => {
                let code = Some(*address as u32);
                fixes.push(Fix { method: after_getpc?, constant: pc.wrapping_sub(*address), code, getpc });
            }
            _ => {
                fixes.push(Fix { method: after_getpc?, constant: pc, code: None, getpc });
                for Reference { address, .. } in self.references() {
                    let mut related = self.sums.iter().filter(|sum| [sum.from, sum.to].contains(&address.into()));
                    let only = related
                        .next()
                        .filter(|sum| sum.to == address.into() && is_private(sum) && related.next().is_none());
                    let method = only
                        .and_then(|sum| Some(Method::Add { after: sum.at, pair: sum.pair? }))
                        .ok_or(lost.clone())?;
                    fixes.push(Fix {
                        method,
                        constant: u64::from(address).wrapping_neg(),
                        code: Some(address),
                        getpc: None,
                    });
                }
            }
        }
        Ok(())
    }
}
