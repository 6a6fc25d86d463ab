//! Wait counters: no register is touched while a memory operation owns it.
//!
//! The state lists the operations that may be in flight. Each has the least number, on any path, of younger operations
//! that cannot finish before it. While it is in flight so are those, and the counter exceeds their number; so a wait
//! for that number or less proves that it has finished. Operations of other streams on the same counter can only keep
//! the counter higher, and prove nothing.

pub mod counters;

use isa::{Encoding, Family, Feature, File, Flags, Name, Processor, Reg};

use crate::flow::{self, State};
use crate::graph::{Graph, Start};
use crate::node::{Node, Use, meet};
use crate::{Detail, Rule, Rules, finding::Findings, kind::Kind};
use counters::{Counter, Stream};

/// SCC has no number, so it gets one that no operand can have.
const SCC: Reg = Reg::scalar(200, 1);
/// Stands in for the registers of an operation that owns none.
const NOTHING: Reg = Reg::scalar(0, 0);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    /// It will write the registers.
    Result,
    /// It may still read them.
    Source,
    /// The caller's loads, which may be to any register.
    Inherited,
    ScratchStore,
}

#[derive(Clone, Copy)]
struct Pending {
    reg: Reg,
    claim: Claim,
    counter: Counter,
    stream: Stream,
    younger: u8,
    /// For translations, how many loads and how many stores were issued with it or since. Addresses are translated in
    /// order, so the end of any of those ends it.
    followers: [u8; 2],
    /// The node that issued it.
    from: u32,
}

impl Pending {
    fn new(reg: Reg, claim: Claim, (counter, stream): (Counter, Stream), from: usize) -> Self {
        Self { reg, claim, counter, stream, younger: 0, followers: [0; 2], from: from as u32 }
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.reg, self.claim, self.counter, self.stream) == (other.reg, other.claim, other.counter, other.stream)
    }

    fn ends_at(&self, counter: Counter, count: u8) -> bool {
        match (self.counter, counter) {
            (Counter::Translation, Counter::Load) => self.followers[0] > count,
            (Counter::Translation, Counter::Store) => self.followers[1] > count,
            (Counter::Translation, Counter::Scalar) => self.stream == Stream::Unordered && count == 0,
            _ => self.counter == counter && self.younger >= count,
        }
    }
}

#[derive(Clone, Default)]
struct InFlight {
    list: Vec<Pending>,
    /// A superset of the registers that the list claims; see [`footprint`].
    claimed: [u128; 3],
}

/// Registers as bits of a word for their file. They share a bit with those 128 further on.
fn footprint(reg: Reg) -> (usize, u128) {
    (reg.file as usize, ((1u128 << reg.count.min(127)) - 1).rotate_left(reg.index.into()))
}

impl InFlight {
    fn claim(&mut self, pending: &Pending) {
        let (file, bits) = footprint(pending.reg);
        self.claimed[file] |= bits;
        if pending.claim == Claim::Inherited {
            self.claimed = [!0; 3];
        }
    }

    /// Tells whether it was news.
    fn add(&mut self, new: Pending) -> bool {
        let Some(old) = self.list.iter_mut().find(|old| old.is_like(&new)) else {
            self.claim(&new);
            self.list.push(new);
            return true;
        };
        let before = (old.younger, old.followers);
        if new.younger < old.younger {
            (old.younger, old.from) = (new.younger, new.from);
        }
        old.followers = [0, 1].map(|n| old.followers[n].min(new.followers[n]));
        before != (old.younger, old.followers)
    }

    fn retire(&mut self, has_ended: impl Fn(&Pending) -> bool) {
        let mut list = std::mem::take(&mut self.list);
        list.retain(|pending| !has_ended(pending));
        self.claimed = [0; 3];
        list.iter().for_each(|pending| self.claim(pending));
        self.list = list;
    }

    fn wait(&mut self, counter: Counter, count: u8) {
        self.retire(|pending| pending.ends_at(counter, count));
    }

    /// Counts one more operation of a stream.
    fn age(&mut self, (counter, stream): (Counter, Stream), processor: &Processor) {
        let (ordered, most) = (stream != Stream::Unordered, counter.most(processor));
        for older in self.list.iter_mut().filter(|older| ordered && (older.counter, older.stream) == (counter, stream))
        {
            older.younger = most.min(older.younger + 1);
        }
    }
}

impl State for InFlight {
    fn join(&mut self, other: &Self) -> bool {
        other.list.iter().fold(false, |is_news, &pending| self.add(pending) | is_news)
    }
}

struct Checker<'a> {
    graph: &'a Graph,
    processor: &'static Processor,
    findings: &'a mut Findings,
}

pub fn check(graph: &Graph, findings: &mut Findings) {
    let processor = graph.mode.processor();
    let mut initial = InFlight::default();
    if graph.start == Start::Function {
        let images = [Counter::Sample, Counter::Bvh].into_iter().filter(|_| processor.family != Family::Gfx125);
        for counter in [Counter::Load, Counter::Ds, Counter::Scalar].into_iter().chain(images) {
            initial.add(Pending::new(NOTHING, Claim::Inherited, (counter.on(processor), Stream::Unordered), 0));
        }
    }
    let mut checker = Checker { graph, processor, findings };
    flow::solve(graph, &initial, |state, index| checker.step(state, index));
}

impl Checker<'_> {
    fn step(&mut self, state: &mut InFlight, index: usize) {
        let node = &self.graph.nodes[index];
        if node.is(Kind::WAIT) {
            return counters::waits(node).into_iter().for_each(|(counter, count)| state.wait(counter, count));
        }
        if !state.list.is_empty() {
            for used in &node.uses {
                self.touch(state, node, used);
            }
            if node.is(Kind::SALU) {
                self.scalar_control(state, node);
            }
        }
        if !node.is(Kind::VALU) {
            self.issue(state, node, index);
        }
    }

    /// Reports the operation that needs the longest wait, and goes on as if all had been waited for.
    fn require(&mut self, state: &mut InFlight, node: &Node, conflict: impl Fn(&Pending) -> Option<Rule>) {
        let conflicts = state.list.iter().filter_map(|pending| Some((pending, conflict(pending)?)));
        let Some((pending, rule)) = conflicts.min_by_key(|(pending, _)| pending.younger) else { return };
        let cause = (pending.claim != Claim::Inherited).then(|| self.graph.nodes[pending.from as usize].site());
        let detail = Detail::Wait { counter: pending.counter.name(self.processor), at_most: pending.younger };
        self.findings.at_site(rule, node.site(), cause, detail);
        state.retire(|pending| conflict(pending).is_some());
    }

    fn touch(&mut self, state: &mut InFlight, node: &Node, used: &Use) {
        let (file, bits) = footprint(used.reg);
        if state.claimed[file] & bits == 0 {
            return;
        }
        let (graph, processor, writes) = (self.graph, self.processor, used.access.writes());
        let overlaps = |pending: &Pending| pending.reg.overlaps(used.reg);
        if writes && node.is(Kind::VMEM) {
            // Its own address is translated after the earlier ones, and only then can it write.
            let earlier = state.list.iter().filter(|old| old.counter == Counter::Translation && overlaps(old));
            if let Some(count) = earlier.map(|old| old.younger).min() {
                state.wait(Counter::Translation, count);
            }
        }
        let rules = self.findings.rules;
        self.require(state, node, |pending| match pending.claim {
            Claim::Result if overlaps(pending) && !is_other_half(node, used, pending, rules) => {
                let earlier = &graph.nodes[pending.from as usize];
                (!writes || pending.stream != Stream::Vector || !lands_after(node, earlier))
                    .then_some(Rule::MissingWait)
            }
            Claim::Source if writes && overlaps(pending) => Some(Rule::SourceInFlight),
            Claim::Inherited => {
                let is_loadable = match used.reg.file {
                    File::Scalar => {
                        used.reg.index < processor.sgprs() && pending.counter == Counter::Scalar.on(processor)
                    }
                    _ => pending.counter != Counter::Scalar,
                };
                is_loadable.then_some(Rule::WaitAtEntry)
            }
            _ => None,
        });
    }

    /// What scalar instructions demand or imply, beyond their registers.
    fn scalar_control(&mut self, state: &mut InFlight, node: &Node) {
        let flags = node.inst.flags();
        if flags.intersects(Flags::READS_SCC | Flags::WRITES_SCC) {
            self.require(state, node, |pending| (pending.reg == SCC).then_some(Rule::MissingWait));
        }
        // Compilers after LLVM 22 rely on the hardware to finish translating before these. The strict rules do not.
        let translates = node.is(Kind::BRANCH | Kind::GETREG | Kind::SETREG)
            || matches!(node.name(), Name::S_SET_VGPR_MSB | Name::S_BARRIER_SIGNAL | Name::S_BARRIER_WAIT);
        if translates && self.processor.has(Feature::WaitXcnt) && self.findings.rules == Rules::Llvm {
            state.wait(Counter::Translation, 0);
        }
        match node.name() {
            Name::S_BARRIER if !self.processor.has(Feature::BackOffBarrier) && self.processor.generation() == 9 => {
                self.require(state, node, |_| Some(Rule::WaitAtBarrier));
            }
            // The barrier cannot complete before its signal has been answered.
            Name::S_BARRIER_WAIT => state.retire(|pending| pending.reg == SCC),
            _ if node.deallocates() => self.require(state, node, |pending| {
                (pending.claim == Claim::ScratchStore).then_some(Rule::DeallocWithScratch)
            }),
            _ if node.is(Kind::RETURNS) => self.require(state, node, |pending| {
                (pending.claim == Claim::Result && pending.reg != NOTHING).then_some(Rule::WaitAtReturn)
            }),
            _ if node.is(Kind::CALLS_OUT) => state.retire(|pending| pending.counter != Counter::Store),
            _ => {}
        }
    }

    fn issue(&mut self, state: &mut InFlight, node: &Node, index: usize) {
        let raised = counters::raised(node);
        for &queue in &raised {
            state.age(queue, self.processor);
            let mut results = node.results().map(|used| used.reg).peekable();
            if results.peek().is_none() {
                let reg = if node.inst.flags().contains(Flags::WRITES_SCC) { SCC } else { NOTHING };
                let claim = if node.inst.encoding() == Encoding::Scratch { Claim::ScratchStore } else { Claim::Result };
                state.add(Pending::new(reg, claim, queue, index));
            }
            for reg in results {
                state.add(Pending::new(reg, Claim::Result, queue, index));
            }
        }
        if node.is(Kind::GDS | Kind::EXPORT) {
            let queue = (Counter::Export, if node.is(Kind::GDS) { Stream::Gds } else { Stream::Vector });
            state.age(queue, self.processor);
            for used in node.sources().filter(|used| used.reg != Reg::M0) {
                state.add(Pending::new(used.reg, Claim::Source, queue, index));
            }
        }
        if let Some(&(counter, _)) = raised.first()
            && self.processor.has(Feature::WaitXcnt)
            && node.is(Kind::VMEM | Kind::SMEM)
        {
            self.translate(state, node, index, counter);
        }
    }

    /// Until its address is translated an operation may be replayed, and read its sources again.
    fn translate(&mut self, state: &mut InFlight, node: &Node, index: usize, counter: Counter) {
        let is_translation = |pending: &Pending| pending.counter == Counter::Translation;
        let stream = if node.is(Kind::SMEM) { Stream::Unordered } else { Stream::Vector };
        if !matches!(node.name(), Name::GLOBAL_INV | Name::GLOBAL_WB | Name::GLOBAL_WBINV) {
            // The hardware drains the counter between scalar and vector operations.
            state.retire(|pending| is_translation(pending) && pending.stream != stream);
            if node.inst.flags().contains(Flags::ATOMIC) && self.findings.wants(Rule::AtomicReplay) {
                self.require(state, node, |pending| is_translation(pending).then_some(Rule::AtomicReplay));
            }
            state.age((Counter::Translation, stream), self.processor);
            for used in node.sources() {
                state.add(Pending::new(used.reg, Claim::Source, (Counter::Translation, stream), index));
            }
        }
        if let Some(n) = [Counter::Load, Counter::Store].iter().position(|&known| known == counter) {
            for pending in state.list.iter_mut().filter(|old| is_translation(old) && old.stream == Stream::Vector) {
                pending.followers[n] = pending.followers[n].saturating_add(1);
            }
        }
    }
}

/// Whether an operand is safe because the pending load is to the other half of its VGPR.
fn is_other_half(node: &Node, used: &Use, pending: &Pending, rules: Rules) -> bool {
    // Where such a load rewrites the whole VGPR, compilers after LLVM 22 still let a store, or a load of the same
    // stream, use the other half. The strict rules do not.
    let is_spared = || {
        let is_in_step = !used.access.writes() || counters::raised(node)[..] == [(pending.counter, pending.stream)];
        rules == Rules::Llvm && node.is(Kind::MEMORY) && is_in_step
    };
    !meet(pending.reg, used.reg) && (!node.inst.mode().processor().has(Feature::D16Writes32BitVgpr) || is_spared())
}

/// Whether a vector load writes its VGPRs after an earlier one has, with no wait.
fn lands_after(node: &Node, earlier: &Node) -> bool {
    node.is(Kind::VMEM)
        && node.inst.mode().processor().has(Feature::VmemWriteVgprInOrder)
        && node.inst.encoding() != Encoding::Flat
        && !(node.inst.flags().contains(Flags::ATOMIC) && node.results().any(|used| used.access.reads()))
        && counters::vector_counter(node) == counters::vector_counter(earlier)
}
