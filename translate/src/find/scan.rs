//! Follows one function's control flow, and notes what the later steps need to know before they decode it again.

use std::collections::HashMap;

use isa::{DecodeError, Feature, Role};

use super::{Function, Owners, Reference, Scanned, addresses::Site};
use crate::error::Blocker;
use crate::meaning::{ABORT, Flow, branch_target, is_return};
use crate::{Reason, pair::Isas};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Mark {
    #[default]
    Unseen,
    Start,
    Inside,
}

/// A mark for each dword. Nearly all lie shortly after the root, so those are in an array that grows as needed.
struct Marks {
    root: u32,
    near: Vec<Mark>,
    far: HashMap<u32, Mark>,
}

impl Marks {
    const NEAR: u32 = 1 << 22;

    #[inline]
    fn at(&mut self, address: u32) -> &mut Mark {
        let offset = address.wrapping_sub(self.root);
        if offset >= Self::NEAR {
            return self.far.entry(address).or_default();
        }
        let index = offset as usize / 4;
        if index >= self.near.len() {
            self.near.resize((index + 1).next_multiple_of(1024), Mark::Unseen);
        }
        &mut self.near[index]
    }
}

struct Scan<'a> {
    function: &'a Function,
    owners: &'a Owners<'a>,
    isas: &'a Isas,
    marks: Marks,
    /// Each place that control goes to, with the instruction that sends it there. Those from `followed` on are new.
    targets: Vec<(u32, u32)>,
    followed: usize,
    /// Where control stops unless something else leads there: after an abort, or after a call that cannot return.
    soft_ends: Vec<u32>,
    getpcs: Vec<u32>,
    /// Jumps and calls through registers, but for returns.
    indirect: Vec<u32>,
    result: Scanned,
}

pub(super) fn scan(function: &Function, second_entry: Option<u32>, owners: &Owners, isas: &Isas) -> Scanned {
    let entries = function.entries.iter().copied();
    let mut scan = Scan {
        function,
        owners,
        isas,
        marks: Marks { root: function.root, near: Vec::new(), far: HashMap::new() },
        targets: [function.root].into_iter().chain(second_entry).chain(entries.clone()).map(|at| (at, at)).collect(),
        followed: 0,
        soft_ends: Vec::new(),
        getpcs: Vec::new(),
        indirect: Vec::new(),
        result: Scanned { entries: entries.collect(), ..Scanned::default() },
    };
    match scan.run() {
        Ok(()) => scan.result,
        Err(blocker) => Scanned { blocker: Some(blocker), ..Scanned::default() },
    }
}

impl Scan<'_> {
    fn run(&mut self) -> Result<(), Blocker> {
        let mut sites = Vec::new();
        loop {
            if let Some(&(target, from)) = self.targets.get(self.followed) {
                self.followed += 1;
                self.follow(target, from)?;
            } else if let Some(getpc) = self.getpcs.pop() {
                let site = Site::trace(getpc, self.owners, self.isas, |at| *self.marks.at(at) == Mark::Start)?;
                for reference @ Reference { address, .. } in site.references() {
                    let own = self.owners.root_of(address) == self.function.root;
                    if own && address != self.function.root {
                        self.enter(address, getpc);
                    } else {
                        self.result.references.push(reference);
                    }
                }
                sites.push(site);
            } else {
                return self.finish(&sites);
            }
        }
    }

    fn enter(&mut self, address: u32, from: u32) {
        self.targets.push((address, from));
        self.result.entries.push(address);
    }

    /// Decodes from `start` until control leaves, or meets code that has been seen.
    fn follow(&mut self, start: u32, from: u32) -> Result<(), Blocker> {
        let (bytes, limit) = (self.owners.object.bytes_from(start), self.owners.limit(start));
        if bytes.is_empty() || !start.is_multiple_of(4) || *self.marks.at(start) == Mark::Inside {
            return Err((from, Reason::BadTarget));
        }
        let (mut at, mut after_call) = (start, false);
        loop {
            if at >= limit {
                self.result.ends.push(at);
                break;
            }
            if *self.marks.at(at) == Mark::Start {
                break;
            }
            let inst = match self.isas.decoder.decode(&bytes[(at - start) as usize..]) {
                Ok(inst) => inst,
                Err(_) if after_call => {
                    self.soft_ends.push(at);
                    break;
                }
                Err(DecodeError::Unknown(word)) => return Err((at, Reason::Undecodable(word))),
                Err(DecodeError::Truncated) => return Err((at, Reason::BadTarget)),
            };
            let (here, traits) = (at, self.isas.traits(inst.form()));
            at += inst.size() as u32;
            self.mark(here, at)?;
            self.result.rewrites |= traits.rewrite;
            after_call = matches!(traits.flow, Flow::Call | Flow::IndirectCall);
            if traits.flow != Flow::Next && !self.control(&inst, traits.flow, here)? {
                break;
            }
        }
        self.result.runs.extend((at > start).then_some(start..at));
        Ok(())
    }

    #[inline]
    fn mark(&mut self, start: u32, end: u32) -> Result<(), Blocker> {
        *self.marks.at(start) = Mark::Start;
        for inside in (start + 4..end).step_by(4) {
            if std::mem::replace(self.marks.at(inside), Mark::Inside) == Mark::Start {
                let branch = self.targets.iter().find(|target| target.0 == inside);
                return Err((branch.map_or(start, |target| target.1), Reason::BadTarget));
            }
        }
        Ok(())
    }

    /// Notes where the instruction can send control, and tells whether the next one can run.
    fn control(&mut self, inst: &isa::Inst, flow: Flow, at: u32) -> Result<bool, Blocker> {
        match flow {
            Flow::Branch | Flow::ConditionalBranch => self.targets.push((branch_target(inst, at), at)),
            Flow::Call => self.enter(branch_target(inst, at), at),
            Flow::GetPc => self.getpcs.push(at),
            Flow::Jump if self.function.kernels.is_empty() && is_return(inst) => {}
            Flow::Jump | Flow::IndirectCall => self.indirect.push(at),
            // Where the trap can do nothing, compilers follow it with another way to abort.
            Flow::Trap if self.isas.guest.processor().has(Feature::PrivEnabledTrap2NopBug) => {}
            Flow::Trap if inst.field(Role::Simm16) == Some(ABORT.into()) => {
                self.soft_ends.push(at + 4);
                return Ok(false);
            }
            Flow::Unsupported => return Err((at, Reason::ControlFlow)),
            Flow::Next | Flow::End | Flow::Trap => {}
        }
        Ok(!matches!(flow, Flow::Branch | Flow::End | Flow::Jump))
    }

    fn finish(&mut self, sites: &[Site]) -> Result<(), Blocker> {
        let result = &mut self.result;
        result.labels.extend(self.targets.iter().map(|target| target.0));
        result.ends.extend(self.soft_ends.iter().filter(|&&at| *self.marks.at(at) != Mark::Start));
        for list in [&mut result.labels, &mut result.entries, &mut result.ends] {
            list.sort_unstable();
            list.dedup();
        }
        result.runs.sort_unstable_by_key(|run| run.start);

        let labels = &result.labels;
        let straight =
            |from: u32, to: u32| labels.get(labels.partition_point(|&at| at <= from)).is_none_or(|&at| at > to);
        let mut resolved = Vec::new();
        for site in sites {
            site.add_fixes(&mut result.fixes, straight)?;
            result.reads_code |= site.reads_code;
            resolved.extend(site.jumps.iter().filter(|&&jump| straight(site.getpc, jump)));
        }
        resolved.sort_unstable();
        result.calls_unknown = self.indirect.iter().any(|jump| resolved.binary_search(jump).is_err());
        Ok(())
    }
}
