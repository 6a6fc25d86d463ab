//! Hazards: instructions that the hardware does not keep apart by itself.
//!
//! Most are a pair of instructions and a distance, and are rows of [`Hazard`]. From each possible first instruction
//! every path is searched until it is long enough or meets a cure. [`Rule`] has each one's description and source.

mod gfx1250;
mod gfx9;
mod mfma;
mod neighbours;
mod rdna;
mod sequences;
mod sgpr_rewrite;

use isa::{Processor, Target};

use crate::{Detail, Rule, Unit, finding::Findings, flow, graph::Graph, kind::Kind, node::Node};

/// Two instructions, and how much lies between them on some path.
#[derive(Clone, Copy)]
struct Pair<'a> {
    first: &'a Node,
    second: &'a Node,
    gap: u8,
    /// A bit for each register of an MFMA's result that a later MFMA has overwritten.
    replaced: u32,
    processor: &'static Processor,
}

struct Hazard {
    rule: Rule,
    on: fn(&Processor) -> bool,
    /// The first instruction is of one of these kinds, and the second of one of those.
    first: Kind,
    second: Kind,
    /// What counts as distance. With None only a cure helps.
    unit: Option<Unit>,
    /// The greatest distance that a pair can need.
    reach: u8,
    /// The distance that this pair needs; 0 if it is harmless.
    needs: fn(Pair) -> u8,
    /// Whether the pair's second instruction ends the danger from its first.
    cured: fn(Pair) -> bool,
}

impl Hazard {
    /// A hazard that `reach` wait states always end.
    const fn new(rule: Rule, on: fn(&Processor) -> bool, first: Kind, second: Kind, reach: u8) -> Self {
        Self { rule, on, first, second, unit: Some(Unit::WaitStates), reach, needs: |_| u8::MAX, cured: |_| false }
    }

    /// A hazard that no distance ends.
    const fn until(rule: Rule, on: fn(&Processor) -> bool, first: Kind, second: Kind, cured: fn(Pair) -> bool) -> Self {
        Self { unit: None, cured, ..Self::new(rule, on, first, second, 1) }
    }

    const fn needs(self, needs: fn(Pair) -> u8) -> Self {
        Self { needs, ..self }
    }

    const fn cured(self, cured: fn(Pair) -> bool) -> Self {
        Self { cured, ..self }
    }

    const fn counting(self, unit: Unit) -> Self {
        Self { unit: Some(unit), ..self }
    }

    fn search(&self, graph: &Graph, first: &Node, findings: &mut Findings) {
        let processor = graph.mode.processor();
        flow::search(graph, first, (0, 0), |(gap, replaced), second| {
            let pair = Pair { first, second, gap, replaced, processor };
            let needed = if second.is(self.second) { (self.needs)(pair).min(self.reach) } else { 0 };
            if gap < needed {
                let detail = self.unit.map_or(Detail::None, |unit| Detail::Gap { needed, found: gap, unit });
                findings.between(self.rule, first, second, detail);
            }
            let gap = gap
                + match self.unit {
                    Some(Unit::WaitStates) => second.wait_states(),
                    Some(Unit::Valus) => second.is(Kind::VALU).into(),
                    Some(Unit::SgprWrites) => (second.is(Kind::WRITES_SGPR) && !second.is(Kind::SMEM)).into(),
                    None => 0,
                };
            (gap < self.reach && !(self.cured)(pair)).then(|| (gap, replaced | mfma::replaces(first, second)))
        });
    }
}

/// For [`Hazard::needs`]: the whole reach if the pair conflicts.
fn when(conflicts: bool) -> u8 {
    if conflicts { u8::MAX } else { 0 }
}

pub fn check(graph: &Graph, target: Target, findings: &mut Findings) {
    let hazards = [gfx9::HAZARDS, mfma::HAZARDS, rdna::HAZARDS, gfx1250::HAZARDS].into_iter().flatten();
    let possible: Vec<_> = hazards
        .filter(|hazard| graph.kinds.intersects(hazard.first) && graph.kinds.intersects(hazard.second))
        .filter(|hazard| (hazard.on)(target.processor) && findings.wants(hazard.rule))
        .collect();
    for node in &graph.nodes {
        for hazard in possible.iter().filter(|hazard| node.is(hazard.first)) {
            hazard.search(graph, node, findings);
        }
    }
    sequences::check(graph, findings);
    neighbours::check(graph, target, findings);
    sgpr_rewrite::check(graph, findings);
}
