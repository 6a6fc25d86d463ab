//! Single instructions that some processors run wrongly.

use isa::{Encoding, Family, Feature, Flags, Name, Operand, Processor, Role, Special, Type};

use crate::{Rule, finding::Findings, kind::Kind, node::Node};

const SCHED_MODE: u32 = 26;
const DLC: u32 = 1 << 2;

pub fn check(node: &Node, findings: &mut Findings) {
    let processor = node.inst.mode().processor();
    let mut report = |rule, is_broken: bool| {
        if is_broken {
            findings.at(rule, node);
        }
    };
    if node.is(Kind::VALU) {
        let (inst, name) = (&node.inst, node.name());
        if let Some(rule) = overlap(node, processor) {
            report(rule, true);
        }
        if node.is(Kind::MFMA) && processor.has(Feature::MFMAInlineLiteralBug) {
            report(Rule::MfmaConstant, inst.constant(Role::Src2).is_some());
        }
        if matches!(name, Name::V_CVT_F32_FP8 | Name::V_CVT_F32_BF8) && processor.has(Feature::CvtFP8VOP1Bug) {
            report(Rule::Fp8Conversion, !inst.flags().contains(Flags::SDWA));
        }
        report(Rule::DotOpSel, node.is(Kind::DOT) && selects_halves(node, processor));
        if node.is(Kind::VALU_WRITES_SGPR) && processor.generation() > 9 && inst.mode().lanes() == 64 {
            report(Rule::MaskOverlapsSource, mask_overlaps_source(node));
        }
    } else if node.is(Kind::SALU) {
        if processor.family == Family::Rdna1 {
            report(Rule::BranchOffset, node.is(Kind::BRANCH) && node.immediate() == 0x3f);
            report(Rule::InstructionPrefetch, node.name() == Name::S_INST_PREFETCH);
        }
        if node.is(Kind::READS_SCRATCH_BASE) && node.reg(Role::Sdst).is_some_and(|reg| reg.count == 2) {
            let is_high = |role| node.inst.operand(role) == Some(Operand::Special(Special::FlatScratchBaseHigh));
            report(Rule::ScratchBaseHigh, is_high(Role::Src0) || is_high(Role::Src1));
        }
        if node.is(Kind::SETREG) && processor.generation() == 12 {
            let is_set = node.hardware_field().is_some_and(|field| field.register == SCHED_MODE && field.mask & 3 != 0);
            report(Rule::ExpertScheduling, is_set && node.inst.constant(Role::Imm) != Some(0));
        }
    } else if node.is(Kind::VMEM | Kind::SMEM) {
        report(Rule::MemoryOffset, !has_sound_offset(node, processor));
        if node.is(Kind::VMEM) && processor.generation() == 10 && !node.inst.flags().contains(Flags::LDS_DMA) {
            let stores = node.inst.flags().contains(Flags::STORES);
            report(Rule::StoreDlc, stores && node.inst.field_or_zero(Role::Cpol) & DLC != 0);
        }
    }
}

/// Some instructions write part of their result before they have read all of their sources.
fn overlap(node: &Node, processor: &Processor) -> Option<Rule> {
    if node.is(Kind::MFMA) {
        let (d, c) = node.reg(Role::Vdst).zip(node.reg(Role::Src2))?;
        return (d.count > 4 && d != c && d.overlaps(c)).then_some(Rule::DestinationOverlap);
    }
    let is_mad = matches!(node.name(), Name::V_MAD_U64_U32 | Name::V_MAD_I64_I32);
    // gfx115x shares the encodings of these with gfx110x, but not the fault.
    let is_sound = node.is(Kind::WMMA) || (is_mad && !processor.has(Feature::MADIntraFwdBug));
    if !node.inst.flags().contains(Flags::EARLY_CLOBBER) || is_sound {
        return None;
    }
    let result = node.reg(Role::Vdst)?;
    let mut overlapped = node.sources().filter(|used| !used.access.writes() && used.reg.overlaps(result));
    let source = overlapped.next()?;
    let is_addend_high = is_mad && source.role == Some(Role::Src2) && source.reg.index + 1 == result.index;
    Some(if is_addend_high { Rule::MadOverlapsAddend } else { Rule::DestinationOverlap })
}

fn selects_halves(node: &Node, processor: &Processor) -> bool {
    let (low, high) = (node.inst.field_or_zero(Role::OpSel), node.inst.field(Role::OpSelHi));
    if processor.has(Feature::GFX940Insts) {
        low != 0 || high.is_some_and(|high| high != 0b111)
    } else {
        // The dot products with a 16-bit result may pick the halves of that and of their accumulator.
        processor.generation() >= 11 && (low & 0b11 != 0 || high.is_some_and(|high| high & 0b11 != 0b11))
    }
}

/// Wave64 runs as two halves, and the first writes its part of the mask before the second has read its sources.
fn mask_overlaps_source(node: &Node) -> bool {
    let is_data = |role| node.inst.form().slot(role).is_some_and(|slot| slot.ty != Type::Mask);
    let masks = node.results().filter(|used| used.is_scalar() && used.reg.count == 2);
    masks
        .into_iter()
        .any(|mask| node.sources().any(|used| used.role.is_some_and(is_data) && used.reg.overlaps(mask.reg)))
}

fn has_sound_offset(node: &Node, processor: &Processor) -> bool {
    let offset = node.inst.field_or_zero(Role::Offset) as i32;
    match node.inst.encoding() {
        _ if offset == 0 => true,
        Encoding::Flat if processor.has(Feature::FlatSegmentOffsetBug) => false,
        Encoding::Flat if processor.generation() < 12 => {
            offset < if processor.generation() == 10 { 2048 } else { 4096 }
        }
        Encoding::Scratch if offset < 0 => {
            let faults = processor.has(Feature::NegativeScratchOffsetBug) && node.reg(Role::Saddr).is_some();
            let misreads = processor.has(Feature::NegativeUnalignedScratchOffsetBug) && offset % 4 != 0;
            !faults && !misreads
        }
        Encoding::Buffer | Encoding::TypedBuffer => offset > 0,
        Encoding::Smem => offset > 0 || !node.name().as_str().starts_with("s_buffer"),
        _ => true,
    }
}
