//! An instruction, and reading its operands and fields.

use std::fmt;

use crate::operand::{ACCUMULATOR, LITERAL, LITERAL64, VECTOR};
use crate::slot::{Half, Words};
use crate::{Accepts, Access, Encoding, Feature, File, Flags, Form, Mode, Name, Operand, Part, Reg, Role, Slot, Type};

/// An instruction of one processor. It prints as LLVM does.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inst {
    /// Zero from `dwords` on.
    pub(crate) words: Words,
    pub(crate) form: Form,
    pub(crate) dwords: u8,
    pub(crate) mode: Mode,
}

/// The value of `DstUnused` that keeps the rest of an SDWA destination.
const PRESERVE: u32 = 2;

impl Inst {
    #[inline]
    pub fn form(&self) -> Form {
        self.form
    }

    #[inline]
    pub fn mode(&self) -> Mode {
        self.mode
    }

    #[inline]
    pub fn name(&self) -> Name {
        self.form.name()
    }

    #[inline]
    pub fn encoding(&self) -> Encoding {
        self.form.encoding()
    }

    #[inline]
    pub fn flags(&self) -> Flags {
        self.form.flags()
    }

    /// The length in bytes, with any literal.
    #[inline]
    pub fn size(&self) -> usize {
        4 * usize::from(self.dwords)
    }

    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.words[..self.dwords.into()]
    }

    #[inline]
    pub(crate) fn bit(&self, at: u8) -> bool {
        self.words.get(usize::from(at / 32)).is_some_and(|word| word >> (at % 32) & 1 != 0)
    }

    /// A field's value, sign-extended if its type is [`Type::Signed`].
    #[inline]
    pub fn field_at(&self, slot: &Slot) -> u32 {
        let value = slot.read(&self.words);
        if slot.ty != Type::Signed {
            return value;
        }
        let unused = slot.value_mask().leading_zeros();
        ((value << unused) as i32 >> unused) as u32
    }

    #[inline]
    pub fn field(&self, role: Role) -> Option<u32> {
        self.form.slot(role).map(|slot| self.field_at(slot))
    }

    /// A field's value, or 0 if the form lacks it.
    #[inline]
    pub fn field_or_zero(&self, role: Role) -> u32 {
        self.field(role).unwrap_or(0)
    }

    #[inline]
    pub fn operand(&self, role: Role) -> Option<Operand> {
        self.form.operands().find(|slot| slot.role == role).map(|slot| self.operand_at(slot))
    }

    #[inline]
    pub fn reg(&self, role: Role) -> Option<Reg> {
        self.operand(role)?.reg()
    }

    /// The bits of an inline constant or a literal; see [`Operand::constant`].
    #[inline]
    pub fn constant(&self, role: Role) -> Option<u64> {
        let slot = self.form.operands().find(|slot| slot.role == role)?;
        self.operand_at(slot).constant(slot.ty)
    }

    #[inline]
    pub fn operand_at(&self, slot: &Slot) -> Operand {
        let (mut code, count) = (slot.read(&self.words), self.width(slot));
        match slot.ty {
            Type::SdwaMask => code = if code & 0x80 == 0 { Reg::VCC.index.into() } else { code & 0x7f },
            Type::OppositeBank => code |= !self.field_or_zero(Role::Vdst) & 1,
            _ => {}
        }
        if code & VECTOR == 0 {
            return self.scalar_operand(slot, code & 0xff, count);
        }
        let half = |high| if high { Part::High } else { Part::Low };
        let (index, part) = match slot.half {
            Half::Whole => (code & 0xff, Part::Whole),
            Half::InNumber => (code & 0x7f, half(code & 0x80 != 0)),
            Half::At(at) => (code & 0xff, half(self.bit(at))),
        };
        let file = if code & ACCUMULATOR == 0 { File::Vector } else { File::Accumulator };
        Operand::Reg(Reg { file, index: index as u16, count, part })
    }

    #[inline]
    fn scalar_operand(&self, slot: &Slot, code: u32, count: u8) -> Operand {
        let processor = self.mode.processor();
        if code >= LITERAL64 && slot.accepts.contains(Accepts::LITERAL) {
            let word = |n| self.words[self.form.dwords() + n];
            if code == LITERAL {
                return Operand::Literal(word(0));
            }
            if processor.has(Feature::_64BitLiterals) {
                return Operand::Literal64(u64::from(word(1)) << 32 | u64::from(word(0)));
            }
        }
        Operand::scalar(code, count, processor)
    }

    /// Visits every register that the instruction uses, implied VCC, EXEC and M0 included, each with its slot if it has
    /// one. SCC and the mode register are only in [`Flags`].
    #[inline]
    pub fn for_each_register(&self, mut visit: impl FnMut(Reg, Access, Option<&'static Slot>)) {
        let flags = self.flags();
        for slot in self.form.operands() {
            match self.operand_at(slot) {
                Operand::Reg(reg) if reg.count > 0 => {
                    let merges = flags.contains(Flags::SDWA) && self.field(Role::DstUnused) == Some(PRESERVE);
                    visit(reg, if merges && slot.access.writes() { Access::Modify } else { slot.access }, Some(slot));
                }
                _ => {}
            }
        }
        let lanes = self.mode.mask_dwords();
        for (reg, reads, writes) in [
            (Reg::VCC.slice(0, lanes), Flags::READS_VCC, Flags::WRITES_VCC),
            (Reg::EXEC.slice(0, lanes), Flags::READS_EXEC, Flags::WRITES_EXEC),
            (Reg::M0, Flags::READS_M0, Flags::WRITES_M0),
        ] {
            match (flags.contains(reads), flags.contains(writes)) {
                (true, true) => visit(reg, Access::Modify, None),
                (true, false) => visit(reg, Access::Read, None),
                (false, true) => visit(reg, Access::Write, None),
                (false, false) => {}
            }
        }
    }
}

impl fmt::Debug for Inst {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self} {:08x?}", self.words())
    }
}
