//! Limits on operands: what the encoding has room for, but the processor cannot do.

use isa::{Accepts, Encoding, Feature, File, Flags, Name, Operand, Processor, Reg, Role, Slot, Special};
use smallvec::SmallVec;

use crate::node::{Node, Use};
use crate::{Detail, Rule, finding::Findings, kind::Kind};

pub fn check(node: &Node, findings: &mut Findings) {
    let (inst, processor) = (&node.inst, node.inst.mode().processor());
    for used in node.uses.iter().filter(|used| used.reg.count > 1) {
        if !is_in_range(used.reg, processor) {
            findings.at_site(Rule::RegisterRange, node.site(), None, Detail::Register(used.reg));
        } else if !used.reg.index.is_multiple_of(alignment(node, used, processor)) {
            findings.at_site(Rule::RegisterAlignment, node.site(), None, Detail::Register(used.reg));
        }
    }

    if node.is(Kind::MISFIT) {
        findings.at(Rule::OperandKind, node);
    }
    if node.is(Kind::VALU) {
        if node.is(Kind::HAS_LITERAL) || node.uses.iter().any(Use::is_scalar_operand) {
            scalar_sources(node, processor, findings);
        }
        if inst.encoding() == Encoding::Dual && !are_halves_apart(node, processor) {
            findings.at(Rule::DualBanks, node);
        }
        if inst.flags().contains(Flags::DPP) && !has_dpp_control(node, processor) {
            findings.at(Rule::DppControl, node);
        }
    } else if node.is(Kind::GDS) && !inst.flags().contains(Flags::GWS) && !processor.has(Feature::GDS) {
        findings.at_site(Rule::OperandKind, node.site(), None, Detail::Text("the processor has no GDS".into()));
    } else if node.name() == Name::S_CLAUSE {
        let longest = if processor.has(Feature::MaxHardClauseLength32) { 32 } else { 63 };
        if (node.immediate() & 63) + 1 > longest {
            findings.at(Rule::ClauseLength, node);
        }
    }
}

fn is_in_range(reg: Reg, processor: &Processor) -> bool {
    match reg.file {
        // A tuple stays within the SGPRs, the TTMPs, or one special pair.
        File::Scalar if reg.index < processor.sgprs() => reg.end() <= processor.sgprs(),
        File::Scalar if (Reg::FIRST_TTMP.index..Reg::M0.index).contains(&reg.index) => reg.end() <= Reg::M0.index,
        File::Scalar => reg.count == 2 && reg.index != Reg::M0.index,
        File::Vector if processor.has(Feature::_1024AddressableVGPRs) => reg.end() <= 1024,
        File::Vector | File::Accumulator => reg.end() <= 256,
    }
}

fn alignment(node: &Node, used: &Use, processor: &Processor) -> u16 {
    let takes_any = || {
        used.access.writes()
            && matches!(node.name(), Name::DS_READ_B96_TR_B6 | Name::DS_LOAD_TR6_B96 | Name::GLOBAL_LOAD_TR6_B96)
    };
    match used.reg.file {
        File::Scalar if used.reg.count > 2 => 4,
        File::Scalar => 2,
        _ if processor.has(Feature::RequiresAlignedVGPRs) && !takes_any() => 2,
        _ => 1,
    }
}

#[inline]
pub fn is_accepted(slot: &Slot, operand: Operand, processor: &Processor) -> bool {
    let kind = match operand {
        Operand::Reg(reg) => match reg.file {
            File::Scalar => Accepts::SCALAR,
            File::Vector => Accepts::VECTOR,
            File::Accumulator => Accepts::ACCUMULATOR,
        },
        Operand::Special(Special::Vccz | Special::Execz) if processor.generation() > 10 => return false,
        Operand::Special(Special::LdsDirect) => {
            return slot.role == Role::Src0 && processor.generation() < 11 && !processor.has(Feature::GFX90AInsts);
        }
        Operand::Null | Operand::Special(_) => Accepts::SCALAR,
        Operand::Int(_) | Operand::Float(_) => Accepts::INLINE,
        Operand::Literal(_) | Operand::Literal64(_) => Accepts::LITERAL,
        Operand::Reserved(_) => return false,
    };
    slot.accepts.contains(kind)
}

/// SGPRs and literals reach a VALU over a bus that carries one value, or from gfx10 two.
fn scalar_sources(node: &Node, processor: &Processor, findings: &mut Findings) {
    let mut values = SmallVec::<[(Operand, u8); 4]>::new();
    let mut carry = |operand, dwords| {
        if !values.contains(&(operand, dwords)) {
            values.push((operand, dwords));
        }
    };
    for used in node.sources().filter(|used| used.is_scalar()) {
        let is_free = match used.role {
            None => used.reg.index == Reg::EXEC.index,
            Some(Role::Src1) => node.is(Kind::WRITELANE) && used.reg == Reg::M0,
            Some(_) => false,
        };
        if !is_free {
            carry(Operand::Reg(used.reg), 0);
        }
    }
    for slot in node.inst.form().operands().filter(|_| node.is(Kind::HAS_LITERAL)) {
        match node.inst.operand_at(slot) {
            Operand::Special(Special::LdsDirect) => {}
            operand @ (Operand::Literal(_) | Operand::Literal64(_) | Operand::Special(_)) => {
                carry(operand, slot.dwords)
            }
            _ => {}
        }
    }
    let limit = if processor.generation() == 9 || node.is(Kind::SHIFT64) { 1 } else { 2 };
    if values.len() > limit {
        let text = format!("it has {}, and may have {limit}", values.len());
        findings.at_site(Rule::ScalarSources, node.site(), None, Detail::Text(text));
    }
}

/// Each source position reads both halves' VGPRs at once, so they must be in different banks.
fn are_halves_apart(node: &Node, processor: &Processor) -> bool {
    let form = node.inst.form();
    let is_wide = form.flags().contains(Flags::WIDE_DUAL);
    let vgpr = |role| node.reg(role).filter(|reg| reg.file == File::Vector);
    let ports = |name: Option<Name>, [d, a, b, c]: [Role; 4]| {
        let accumulator = node.sources().find(|used| used.role == Some(d)).map(|used| used.reg);
        match name {
            Some(Name::V_DUAL_FMAMK_F32) => [vgpr(a), None, vgpr(b)],
            _ => [vgpr(a), vgpr(b), vgpr(c).or(accumulator)],
        }
    };
    let x = ports(Some(form.name()), [Role::Vdst, Role::Src0, Role::Src1, Role::Src2]);
    let y = ports(form.second_name(), [Role::VdstY, Role::Src0Y, Role::Src1Y, Role::Src2Y]);
    // From gfx12 the second of two moves reads through the third port.
    let are_moves = form.name() == Name::V_DUAL_MOV_B32 && form.second_name() == Some(Name::V_DUAL_MOV_B32);
    let clashes = (0..3).any(|port| {
        let banks = if port == 2 && !is_wide { 2 } else { 4 };
        x[port].zip(y[port]).is_some_and(|(x, y)| {
            let meet = (x.index..x.end()).any(|x| (y.index..y.end()).any(|y| x % banks == y % banks));
            meet && !(x == y && processor.generation() >= 12)
        })
    });
    let collide = vgpr(Role::Vdst).zip(vgpr(Role::VdstY)).is_some_and(|(x, y)| x.overlaps(y));
    !collide && (!clashes || (are_moves && processor.generation() >= 12))
}

fn has_dpp_control(node: &Node, processor: &Processor) -> bool {
    let gfx9 = processor.generation() == 9;
    let is_wide = node.reg(Role::Src0).is_some_and(|reg| reg.count > 1);
    match node.inst.field_or_zero(Role::DppCtrl) {
        // row_share, which gfx90a calls row_newbcast. No other pattern moves 64 bits.
        0x150..=0x15f => !gfx9 || processor.has(Feature::GFX90AInsts),
        _ if is_wide => false,
        // quad_perm, row_shl, row_shr, row_ror and the two mirrors.
        0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 => true,
        // Shifts and rotations of the whole wave, and row_bcast.
        0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143 => gfx9,
        // row_xmask.
        0x160..=0x16f => !gfx9,
        _ => false,
    }
}
