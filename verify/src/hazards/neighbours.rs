//! Rules about the instructions that stand directly beside one.

use isa::{Family, Feature, Flags, Name, Setting, Target};

use super::rdna::is_listed_image;
use crate::graph::{Graph, Start};
use crate::node::{Dep, Node};
use crate::waits::counters::{Counter, drains};
use crate::{Detail, Rule, finding::Findings, kind::Kind};

/// STATUS, STATE_PRIV and the two registers of exception flags.
const STATUS_REGISTERS: [u32; 4] = [2, 4, 17, 18];
/// The code of `hwreg(HW_REG_MODE, 0, 1)`, the only write of MODE that LLVM 22 pads.
const MODE_BIT_0: u32 = 1;
/// No more memory operations than this can be in flight, so no more are replayed together.
const LONGEST_CLAUSE: usize = 64;
/// How many instructions back LLVM looks for a clause's members.
const LLVM_WINDOW: usize = 5;

pub fn check(graph: &Graph, target: Target, findings: &mut Findings) {
    let processor = target.processor;
    let gfx125x = processor.family == Family::Gfx125;
    let replayed = match target.xnack {
        Setting::On | Setting::Any if processor.generation() == 9 => Kind::SMEM | Kind::VMEM,
        Setting::On | Setting::Any => Kind::SMEM,
        Setting::Off | Setting::Unsupported => Kind::empty(),
    };
    for (index, node) in graph.nodes.iter().enumerate().filter(|(_, node)| !node.is(Kind::VALU)) {
        if node.is(replayed) && node.is(Kind::WRITES_SGPR | Kind::WRITES_VGPR) {
            replayed_clause(graph, node, findings);
        }
        if node.inst.flags().contains(Flags::GWS) && !graph.after(node).is_some_and(|next| drains(next, Counter::Ds)) {
            findings.at(Rule::WaitAfterGws, node);
        }
        if node.name() == Name::S_CLAUSE && processor.has(Feature::NSAClauseBug) {
            let clause = following(graph, node).take(1 + (node.immediate() & 63) as usize);
            for image in clause.filter(|member| is_listed_image(member)) {
                findings.between(Rule::ImageInClause, node, image, Detail::None);
            }
        }
        if gfx125x {
            guards(graph, index, findings);
        } else if node.deallocates() && graph.before(index).is_none_or(|before| before.name() != Name::S_NOP) {
            findings.at(Rule::DeallocNop, node);
        }
    }
    if gfx125x && graph.start == Start::Kernel {
        graph.entries.iter().for_each(|&entry| opening(graph, &graph.nodes[entry as usize], findings));
    }
}

fn following<'a>(graph: &'a Graph, node: &'a Node) -> impl Iterator<Item = &'a Node> {
    std::iter::successors(graph.after(node), |node| graph.after(node))
}

/// After a page fault a whole run of memory instructions is issued again, so none may destroy what one of them needs.
fn replayed_clause(graph: &Graph, load: &Node, findings: &mut Findings) {
    let kind = load.kind & (Kind::SMEM | Kind::VMEM);
    let overwrites = |writer: &Node, reader: &Node| writer.feeds(reader, |_| true);
    let harms_itself = overwrites(load, load);
    let length = if findings.wants(Rule::LongReplayedClause) { LONGEST_CLAUSE } else { LLVM_WINDOW };
    for (gap, later) in following(graph, load).take_while(|later| later.is(kind)).take(length).enumerate() {
        let stores = later.inst.flags().contains(Flags::STORES);
        if stores || harms_itself || overwrites(later, later) || overwrites(load, later) || overwrites(later, load) {
            let rule = if gap < LLVM_WINDOW { Rule::ReplayedClause } else { Rule::LongReplayedClause };
            return findings.between(rule, load, later, Detail::None);
        }
    }
}

/// What gfx1250 wants around certain instructions.
fn guards(graph: &Graph, index: usize, findings: &mut Findings) {
    let node = &graph.nodes[index];
    let before = graph.before(index);
    if node.mode_bits_set() != 0 {
        let is_nop = |node: Option<&Node>| node.is_some_and(|node| node.name() == Name::V_NOP);
        if !(is_nop(before) && is_nop(graph.before(index - 1))) {
            findings.at(if node.immediate() == MODE_BIT_0 { Rule::ModeWrite } else { Rule::AnyModeWrite }, node);
        }
    }
    let reads_status =
        node.is(Kind::GETREG) && node.hardware_field().is_some_and(|field| STATUS_REGISTERS.contains(&field.register));
    let deps = [Dep::VaVdst, Dep::VaSdst, Dep::VmVsrc, Dep::VaVcc, Dep::SaSdst];
    if reads_status && !before.is_some_and(|before| deps.into_iter().all(|dep| before.waits_for(dep))) {
        findings.at(Rule::StatusRead, node);
    }
    let is_guard = |node: Option<&Node>| node.is_some_and(|node| node.waits_for(Dep::VmVsrc));
    if node.name() == Name::DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64 && !(is_guard(before) && is_guard(graph.after(node))) {
        findings.at(Rule::AsyncBarrierArrive, node);
    }
}

/// The first vector memory instruction must be a harmless one outside any clause, with a `v_nop` beside it.
fn opening(graph: &Graph, entry: &Node, findings: &mut Findings) {
    let code = std::iter::once(entry).chain(following(graph, entry));
    let is_quiet = |node: &&Node| node.jumps.is_empty() && !node.is(Kind::VMEM) && node.name() != Name::S_CLAUSE;
    let mut before = None;
    let first = code.inspect(|node| before = Some(*node).filter(is_quiet).or(before)).find(|node| !is_quiet(node));
    let Some(first) = first else { return };
    let has_nop = [before, graph.after(first)].into_iter().flatten().any(|node| node.name() == Name::V_NOP);
    if !(has_nop && matches!(first.name(), Name::GLOBAL_WB | Name::GLOBAL_PREFETCH_B8)) {
        findings.at(Rule::KernelOpening, entry);
    }
}
