//! What code needs from its kernel's descriptor.

use isa::{Encoding, File, Reg, Role};

use crate::{Site, kind::Kind, node::Node};

/// How many registers are needed, and the instruction that names the last.
#[derive(Clone, Copy, Default)]
pub struct Peak {
    pub count: u32,
    pub site: Option<Site>,
}

impl Peak {
    fn reach(&mut self, reg: Reg, node: &Node) {
        if u32::from(reg.end()) > self.count {
            *self = Self { count: reg.end().into(), site: Some(node.site()) };
        }
    }

    fn max(self, other: Self) -> Self {
        if other.count > self.count { other } else { self }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub sgprs: Peak,
    pub vgprs: Peak,
    pub agprs: Peak,
    /// Of the VGPRs that hold the amount of a 64-bit shift.
    pub shift_amount: Peak,
    pub vcc: bool,
    /// gfx9's FLAT_SCRATCH is named.
    pub flat_scratch: bool,
    /// A `scratch_*` instruction.
    pub scratch: Option<Site>,
}

impl Usage {
    pub fn add(&mut self, node: &Node) {
        let ordinary = node.inst.mode().processor().sgprs();
        for used in &node.uses {
            let reg = used.reg;
            match reg.file {
                File::Vector => self.vgprs.reach(reg, node),
                File::Accumulator => self.agprs.reach(reg, node),
                File::Scalar if reg.index < ordinary => self.sgprs.reach(reg, node),
                File::Scalar => {
                    self.vcc |= reg.overlaps(Reg::VCC);
                    self.flat_scratch |= reg.overlaps(Reg::scalar(102, 2));
                }
            }
        }
        if node.is(Kind::SHIFT64)
            && let Some(amount) = node.reg(Role::Src0).filter(|reg| reg.file == File::Vector)
        {
            self.shift_amount.reach(amount, node);
        }
        if node.is(Kind::VMEM) && node.inst.encoding() == Encoding::Scratch {
            self.scratch.get_or_insert(node.site());
        }
    }

    pub fn with(self, other: &Self) -> Self {
        Self {
            sgprs: self.sgprs.max(other.sgprs),
            vgprs: self.vgprs.max(other.vgprs),
            agprs: self.agprs.max(other.agprs),
            shift_amount: self.shift_amount.max(other.shift_amount),
            vcc: self.vcc || other.vcc,
            flat_scratch: self.flat_scratch || other.flat_scratch,
            scratch: self.scratch.or(other.scratch),
        }
    }
}
