//! gfx1250's VGPR banks: the bits above the eight that an instruction holds, one pair for each of four roles.

use isa::{Encoding, Feature, File, Name, Role};

use crate::flow::{self, State};
use crate::{Detail, Rule, descriptor::bits, finding::Findings, graph::Graph, kind::Kind, node::Node};

/// Laid out as in `s_set_vgpr_msb`: src0, src1, src2 and the destination, from bit 0.
#[derive(Clone, Copy, Default, PartialEq)]
struct Banks {
    value: u8,
    unknown: u8,
}

impl State for Banks {
    fn join(&mut self, other: &Self) -> bool {
        let before = self.unknown;
        self.unknown |= other.unknown | (self.value ^ other.value);
        self.unknown != before
    }
}

impl Banks {
    fn step(&mut self, node: &Node) {
        let mode_bits = node.mode_bits_set();
        if node.name() == Name::S_SET_VGPR_MSB {
            *self = Self { value: node.immediate() as u8, unknown: 0 };
        } else if let Some(literal) = node.inst.constant(Role::Imm).filter(|_| mode_bits != 0) {
            // Whichever field it names, the banks come from the literal. MODE has the destination's first.
            *self = Self { value: (bits(literal as u32, 12, 8) as u8).rotate_right(2), unknown: 0 };
        } else {
            self.unknown |= (bits(mode_bits, 12, 8) as u8).rotate_right(2);
        }
    }
}

/// Which of the four banks an operand takes.
fn position(node: &Node, role: Role) -> Option<u8> {
    let is_fmamk = |name: Name| name.as_str().contains("fmamk");
    Some(match role {
        Role::Src1 if is_fmamk(node.name()) => 2,
        Role::Src1Y if node.inst.form().second_name().is_some_and(is_fmamk) => 2,
        Role::Vdata if matches!(node.inst.encoding(), Encoding::Flat | Encoding::Global | Encoding::Scratch) => 1,
        Role::Src0 | Role::Src0Y | Role::Addr | Role::Vaddr => 0,
        Role::Src1 | Role::Src1Y | Role::Data0 | Role::Vaddr1 => 1,
        Role::Src2 | Role::Src2Y | Role::Data1 | Role::Vaddr2 => 2,
        Role::Vdst | Role::VdstY | Role::Vdata => 3,
        _ => return None,
    })
    .filter(|_| !node.name().as_str().starts_with("v_wmma_ld_scale"))
}

/// Gives every VGPR in the graph its full number.
pub fn resolve(graph: &mut Graph, findings: &mut Findings) {
    if !graph.mode.processor().has(Feature::_1024AddressableVGPRs) {
        return;
    }
    let mut before = vec![Banks::default(); graph.nodes.len()];
    flow::solve(graph, &Banks::default(), |banks, index| {
        before[index] = *banks;
        banks.step(&graph.nodes[index]);
    });
    for (node, banks) in graph.nodes.iter_mut().zip(before).filter(|(_, banks)| *banks != Banks::default()) {
        if node.is(Kind::CALLS_OUT | Kind::RETURNS) {
            findings.at(Rule::VgprBank, node);
        }
        for n in 0..node.uses.len() {
            let used = node.uses[n];
            let role = used.role.filter(|_| used.reg.file == File::Vector);
            let Some(shift) = role.and_then(|role| position(node, role)).map(|position| 2 * position) else { continue };
            if banks.unknown >> shift & 3 != 0 {
                findings.at_site(Rule::VgprBank, node.site(), None, Detail::Register(used.reg));
            }
            node.uses[n].reg.index += 256 * u16::from(banks.value >> shift & 3);
        }
    }
}
