//! Making and changing instructions. A value is stored only if it reads back the same.

use crate::operand::{ACCUMULATOR, FIRST_FLOAT, LITERAL, LITERAL64, VECTOR, ZERO, m0_and_null};
use crate::slot::{Half, Words};
use crate::{Accepts, Feature, File, Flags, Form, Inst, Mode, Operand, Part, Reg, Role, Slot, Type};

/// The form has no such slot, or the slot cannot hold the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the instruction cannot hold that value as its {0:?}")]
pub struct Misfit(pub Role);

fn split(bits: u128) -> Words {
    [bits as u32, (bits >> 32) as u32, (bits >> 64) as u32, (bits >> 96) as u32, 0]
}

impl Inst {
    /// The form with all its slots zero.
    #[inline]
    pub fn new(form: Form, mode: Mode) -> Self {
        let constant = form.operands().find(|slot| slot.role == Role::Imm).map_or(0, |slot| slot.dwords);
        Self { words: split(form.row().bits), form, dwords: form.dwords() as u8 + constant, mode }
    }

    /// The same bits as an instruction of another processor, if that one has the form.
    #[inline]
    pub fn on(self, mode: Mode) -> Option<Self> {
        self.form.exists_in(mode).then_some(Self { mode, ..self })
    }

    /// Appends the instruction's bytes.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        let end = out.len() + self.size();
        out.extend_from_slice(self.words.map(u32::to_le_bytes).as_flattened());
        out.truncate(end);
    }

    /// DPP8's two marks differ in their low two bits, of which the higher is the field `Fi`. This is the lower.
    pub(crate) fn dpp8_marker(form: Form) -> Option<u8> {
        form.slot(Role::Fi).filter(|_| form.flags().contains(Flags::DPP8)).map(|slot| slot.code_position().0 - 1)
    }

    fn set_bit(&mut self, at: u8, value: bool) {
        let word = &mut self.words[usize::from(at / 32)];
        *word = *word & !(1 << (at % 32)) | u32::from(value) << (at % 32);
    }

    #[inline]
    pub fn set_field(&mut self, role: Role, value: u32) -> Result<(), Misfit> {
        self.set_field_at(self.form.slot(role).filter(|slot| !slot.is_operand()).ok_or(Misfit(role))?, value)
    }

    #[inline]
    pub fn set_field_at(&mut self, slot: &Slot, value: u32) -> Result<(), Misfit> {
        let mut changed = *self;
        slot.write(&mut changed.words, value);
        if changed.field_at(slot) != value {
            return Err(Misfit(slot.role));
        }
        if let (Role::Fi, Some(at)) = (slot.role, Self::dpp8_marker(self.form)) {
            changed.set_bit(at, value == 0);
        }
        *self = changed;
        Ok(())
    }

    /// Set fields before operands, since some widths depend on them. Limits that span operands are the caller's, but
    /// for this one: all literals of an instruction are the same.
    #[inline]
    pub fn set_operand(&mut self, role: Role, operand: Operand) -> Result<(), Misfit> {
        self.set_operand_at(self.form.operands().find(|slot| slot.role == role).ok_or(Misfit(role))?, operand)
    }

    #[inline]
    pub fn set_operand_at(&mut self, slot: &Slot, operand: Operand) -> Result<(), Misfit> {
        let (kind, code) = self.code(slot, operand);
        if !slot.accepts.contains(kind) {
            return Err(Misfit(slot.role));
        }
        let mut changed = *self;
        slot.write(&mut changed.words, code);
        if let (Half::At(at), Operand::Reg(Reg { file: File::Vector, part, .. })) = (slot.half, operand) {
            changed.set_bit(at, part == Part::High);
        }
        if kind == Accepts::LITERAL || usize::from(self.dwords) > self.form.dwords() {
            changed.place_literal(slot, operand)?;
        }
        if changed.operand_at(slot) != operand {
            return Err(Misfit(slot.role));
        }
        *self = changed;
        Ok(())
    }

    #[inline]
    fn code(&self, slot: &Slot, operand: Operand) -> (Accepts, u32) {
        let (m0, null) = m0_and_null(self.mode.processor());
        let scalar = |code| (Accepts::SCALAR, if slot.ty == Type::SdwaMask { code | 0x80 } else { code });
        match operand {
            Operand::Reg(reg @ Reg { file: File::Scalar, index, .. }) => match index {
                _ if slot.ty == Type::SdwaMask && index == Reg::VCC.index => (Accepts::SCALAR, 0),
                _ if index == Reg::M0.index => scalar(m0),
                _ => scalar(reg.index.into()),
            },
            Operand::Reg(Reg { file: File::Vector, index, part, .. }) => {
                let high = slot.half == Half::InNumber && part == Part::High;
                (Accepts::VECTOR, VECTOR | u32::from(index) | u32::from(high) << 7)
            }
            Operand::Reg(reg) => {
                // Before gfx90a the bit that picks AGPRs in a memory instruction means something else.
                let usable = self.encoding().is_vector_alu() || self.mode.processor().has(Feature::GFX90AInsts);
                (
                    if usable { Accepts::ACCUMULATOR } else { Accepts::all() },
                    ACCUMULATOR | VECTOR | u32::from(reg.index),
                )
            }
            Operand::Null => scalar(null),
            Operand::Special(special) => (Accepts::SCALAR, special as u32),
            Operand::Reserved(code) => (Accepts::empty(), code.into()),
            Operand::Int(value) if value >= 0 => (Accepts::INLINE, ZERO + value as u32),
            Operand::Int(value) => (Accepts::INLINE, 192 + u32::from(value.unsigned_abs())),
            Operand::Float(float) => (Accepts::INLINE, FIRST_FLOAT + float as u32),
            Operand::Literal(_) => (Accepts::LITERAL, LITERAL),
            Operand::Literal64(_) => (Accepts::LITERAL, LITERAL64),
        }
    }

    /// Makes the words after the form what its operands now call for.
    fn place_literal(&mut self, slot: &Slot, operand: Operand) -> Result<(), Misfit> {
        let is_literal = |operand: &Operand| matches!(operand, Operand::Literal(_) | Operand::Literal64(_));
        // An `Imm` comes after the sources that may share it, and is zero until then.
        let others = self.form.operands().filter(|other| other.role != slot.role);
        let shared = others.map(|other| (other.role, self.operand_at(other))).find(|(_, other)| is_literal(other));
        let literal = match shared {
            Some((_, other)) if !is_literal(&operand) => other,
            Some((Role::Imm, Operand::Literal(0) | Operand::Literal64(0))) | None => operand,
            Some((_, other)) if other == operand => operand,
            Some(_) => return Err(Misfit(slot.role)),
        };
        let (words, length) = match literal {
            Operand::Literal(bits) => ([bits, 0], 1),
            Operand::Literal64(bits) => ([bits as u32, (bits >> 32) as u32], 2),
            _ => ([0, 0], 0),
        };
        self.words[self.form.dwords()..][..2].copy_from_slice(&words);
        self.dwords = self.form.dwords() as u8 + length;
        Ok(())
    }

    /// The bits that neither the opcode nor any slot accounts for. Hardware ignores them, and assemblers differ on
    /// them.
    pub fn unused_bits(&self) -> [u32; 5] {
        let mask = self.unused_mask();
        std::array::from_fn(|n| self.words[n] & mask[n])
    }

    pub fn set_unused_bits(&mut self, bits: [u32; 5]) {
        let mask = self.unused_mask();
        self.words = std::array::from_fn(|n| self.words[n] & !mask[n] | bits[n] & mask[n]);
    }

    fn unused_mask(&self) -> Words {
        let mut used = Self { words: split(self.form.layout().mask), ..*self };
        for slot in self.form.slots() {
            let implied = slot.ty == Type::SdwaMask && self.reg(slot.role).is_some_and(|reg| reg.overlaps(Reg::VCC));
            if !implied {
                slot.write(&mut used.words, !u32::from(slot.flip));
            }
        }
        if let Some(at) = Self::dpp8_marker(self.form) {
            used.set_bit(at, true);
        }
        std::array::from_fn(|n| if n < self.form.dwords() { !used.words[n] } else { 0 })
    }
}
