//! Hazards of gfx10 and gfx11 that take three or more instructions, or count two things at once.

use isa::{Feature, Flags, Reg, Role};

use crate::node::{Dep, Node, Use};
use crate::waits::counters::{Counter, drains};
use crate::{Detail, Rule, finding::Findings, flow::search, graph::Graph, kind::Kind};

type Search = fn(&Graph, &Node, &mut Findings);

pub fn check(graph: &Graph, findings: &mut Findings) {
    let processor = graph.mode.processor();
    let gfx11_wave64 = processor.generation() == 11 && graph.mode.lanes() == 64;
    let searches: [(bool, Kind, Search); 4] = [
        (processor.has(Feature::LdsBranchVmemWARHazard), Kind::MEMORY, lds_branch_memory),
        (processor.has(Feature::VALUTransUseHazard), Kind::TRANS, trans_use),
        (gfx11_wave64, Kind::VALU_WRITES_VGPR, partial_forwarding),
        (gfx11_wave64, Kind::READS_MASK, mask_rewrite),
    ];
    for (_, kind, search) in searches.into_iter().filter(|&(applies, ..)| applies) {
        graph.nodes.iter().filter(|node| node.is(kind)).for_each(|first| search(graph, first, findings));
    }
}

fn lds_branch_memory(graph: &Graph, first: &Node, findings: &mut Findings) {
    let is_lds = |node: &Node| node.is(Kind::DS) || node.inst.flags().contains(Flags::LDS_DMA);
    search(graph, first, false, |branched, node| {
        if node.is(Kind::MEMORY) {
            if branched && is_lds(node) != is_lds(first) {
                findings.between(Rule::LdsBranchMemory, first, node, Detail::None);
            }
            return None;
        }
        (!drains(node, Counter::Store)).then_some(branched || node.is(Kind::BRANCH))
    });
}

/// Whether all earlier VALUs have written their VGPRs once this has issued.
fn drains_valus(node: &Node) -> bool {
    node.is(Kind::MEMORY | Kind::EXPORT) || node.waits_for(Dep::VaVdst)
}

fn trans_use(graph: &Graph, first: &Node, findings: &mut Findings) {
    search(graph, first, (0, 0), |(valus, transcendentals), node| {
        if node.is(Kind::VALU) && first.feeds(node, Use::is_vector) {
            findings.between(Rule::TransUse, first, node, Detail::None);
        }
        let after = (valus + u8::from(node.is(Kind::VALU)), transcendentals + u8::from(node.is(Kind::TRANS)));
        (after.0 <= 5 && after.1 <= 1 && !drains_valus(node)).then_some(after)
    });
}

/// From the first write, through a scalar write of EXEC, to the second write with at most two VALUs on the way.
fn partial_forwarding(graph: &Graph, first: &Node, findings: &mut Findings) {
    let Some(a) = first.reg(Role::Vdst) else { return };
    search(graph, first, (0, false), |(valus, exec_changed), second| {
        if second.writes(a) && second.is(Kind::VALU) {
            return None;
        }
        if let Some(b) = second.reg(Role::Vdst).filter(|_| exec_changed && second.is(Kind::VALU_WRITES_VGPR)) {
            search(graph, second, 0, |valus, node| {
                let source = |reg: Reg| node.sources().position(|used| used.reg.overlaps(reg));
                let is_valu = node.is(Kind::VALU);
                if is_valu && source(a).zip(source(b)).is_some_and(|(a, b)| a != b) {
                    findings.between(Rule::PartialForwarding, first, node, Detail::None);
                }
                let (valus, is_replaced) = (valus + u8::from(is_valu), is_valu && (node.writes(a) || node.writes(b)));
                (valus <= 4 && !is_replaced && !drains_valus(node)).then_some(valus)
            });
        }
        let valus = valus + u8::from(second.is(Kind::VALU));
        (valus <= 2 && !drains_valus(second)).then_some((valus, exec_changed || second.is(Kind::SALU_WRITES_EXEC)))
    });
}

fn mask_rewrite(graph: &Graph, reader: &Node, findings: &mut Findings) {
    let mask = reader.reg(Role::Src2).filter(|_| !reader.inst.flags().contains(Flags::READS_VCC)).unwrap_or(Reg::VCC);
    if mask.file != isa::File::Scalar || mask.overlaps(Reg::EXEC) {
        return;
    }
    for half in [mask.nth(0), mask.nth(1)] {
        search(graph, reader, (), |(), node| {
            if node.writes(half) {
                if !node.is(Kind::SMEM) {
                    rewritten_mask(graph, node, half, findings);
                }
                return None;
            }
            // Another reader starts a search of its own.
            let is_reader = node.is(Kind::READS_MASK) && node.reg(Role::Src2) == reader.reg(Role::Src2);
            (!is_reader || node.inst.flags() != reader.inst.flags()).then_some(())
        });
    }
}

fn rewritten_mask(graph: &Graph, writer: &Node, half: Reg, findings: &mut Findings) {
    let cure = match writer.is(Kind::VALU) {
        false => Dep::SaSdst,
        true if half.overlaps(Reg::VCC) => Dep::VaVcc,
        true => Dep::VaSdst,
    };
    search(graph, writer, (), |(), node| {
        if node.reads(half) && node.is(Kind::VALU | Kind::SALU) {
            findings.between(Rule::MaskRewrite, writer, node, Detail::None);
            return None;
        }
        (!node.waits_for(cure)).then_some(())
    });
}
