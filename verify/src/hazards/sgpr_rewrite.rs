//! gfx120x's SGPR hazard. Once a VALU has read a pair of SGPRs, the hardware may miss that a later write of it is still
//! on its way. The first read can be any distance back, so this is a dataflow.

use isa::{Encoding, Family, Name, Reg};

use crate::flow::{self, State};
use crate::graph::{Graph, Start};
use crate::node::{Dep, Node, Use};
use crate::{Detail, Rule, finding::Findings, kind::Kind};

const VCC: u128 = 0b11 << Reg::VCC.index;

const EVEN: u128 = u128::MAX / 3;

/// Each set has a bit for every scalar register.
#[derive(Clone, Copy, Default, PartialEq)]
struct Sgprs {
    /// Both halves of the pairs that a VALU may have read.
    exposed: u128,
    /// The exposed ones with a write on its way, by who wrote.
    from_salu: u128,
    from_valu: u128,
}

impl State for Sgprs {
    fn join(&mut self, other: &Self) -> bool {
        let before = *self;
        self.exposed |= other.exposed;
        self.from_salu |= other.from_salu;
        self.from_valu |= other.from_valu;
        *self != before
    }
}

/// M0 and EXEC are not affected.
fn set_of<'a>(uses: impl Iterator<Item = &'a Use>) -> u128 {
    let sgprs = uses.filter(|used| used.is_scalar() && used.reg.end() <= Reg::M0.index);
    sgprs.fold(0, |set, used| set | ((1 << used.reg.count) - 1) << used.reg.index)
}

impl Sgprs {
    fn step(&mut self, node: &Node, findings: &mut Findings) {
        let is_flat = matches!(node.inst.encoding(), Encoding::Flat | Encoding::Global | Encoding::Scratch);
        if node.is(Kind::SMEM | Kind::VMEM) && !is_flat {
            (self.from_salu, self.from_valu) = (0, 0);
        } else if node.is(Kind::WAIT_ALU) {
            let unless = |dep, set: u128| if node.waits_for(dep) { !set } else { !0 };
            self.from_salu &= unless(Dep::SaSdst, !0);
            self.from_valu &= unless(Dep::VaSdst, !VCC) & unless(Dep::VaVcc, VCC);
        } else if node.is(Kind::SALU | Kind::VALU) {
            self.read(node, findings);
            if node.is(Kind::CALLS_OUT) {
                // The callee has waited for all of its writes, but may have read anything.
                self.exposed = !0;
            } else if node.is(Kind::WRITES_SGPR) {
                self.write(node);
            }
        }
    }

    fn read(&mut self, node: &Node, findings: &mut Findings) {
        let leaves = node.is(Kind::CALLS_OUT | Kind::RETURNS);
        let read = if leaves { !0 } else { set_of(node.sources()) };
        if node.is(Kind::SALU) && !leaves {
            // A SALU that reads any SGPR waits for the SGPR writes of all VALUs; likewise for VCC.
            for group in [VCC, !VCC].into_iter().filter(|group| read & group != 0) {
                self.from_valu &= !group;
            }
        }
        let stale = read & (self.from_salu | self.from_valu);
        if stale != 0 {
            let detail = Detail::Register(Reg::scalar(stale.trailing_zeros() as u16, 1));
            findings.at_site(Rule::SgprRewrite, node.site(), None, detail);
            (self.from_salu, self.from_valu) = (self.from_salu & !stale, self.from_valu & !stale);
        }
        if node.is(Kind::VALU) {
            self.exposed |= read | (read & EVEN) << 1 | (read & !EVEN) >> 1;
        }
    }

    fn write(&mut self, node: &Node) {
        let mut written = set_of(node.results()) & self.exposed;
        if written & VCC != 0 {
            // VCC counts as one register, and only its last writer matters.
            written |= VCC;
            (self.from_salu, self.from_valu) = (self.from_salu & !VCC, self.from_valu & !VCC);
        }
        *(if node.is(Kind::SALU) { &mut self.from_salu } else { &mut self.from_valu }) |= written;
    }
}

pub fn check(graph: &Graph, findings: &mut Findings) {
    if graph.mode.processor().family != Family::Rdna4 {
        return;
    }
    // Four `ds_nop` in a row, or eight in wave64, make the hardware forget what was read.
    let flush = graph.mode.lanes() as usize / 8;
    let is_flushed = |index: usize| {
        let run = graph.nodes[..=index].iter().rev().take(flush).enumerate();
        run.take_while(|(n, node)| node.name() == Name::DS_NOP && (n + 1 == flush || !node.is_label)).count() == flush
    };
    let initial = Sgprs { exposed: if graph.start == Start::Function { !0 } else { 0 }, ..Sgprs::default() };
    flow::solve(graph, &initial, |sgprs, index| match &graph.nodes[index] {
        node if node.is(Kind::DS) && is_flushed(index) => sgprs.exposed = 0,
        node => sgprs.step(node, findings),
    });
}
