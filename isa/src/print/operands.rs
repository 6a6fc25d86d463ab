//! Registers and constants as text.

use std::fmt::{self, Display, Formatter};

use crate::{File, Float, Inst, Operand, Part, Reg, Role, Special, Type};

fn range(f: &mut Formatter, prefix: &str, first: u16, count: u8) -> fmt::Result {
    match count {
        0 | 1 => write!(f, "{prefix}{first}"),
        _ => write!(f, "{prefix}[{first}:{}]", first + u16::from(count) - 1),
    }
}

fn pair(f: &mut Formatter, name: &str, reg: Reg) -> fmt::Result {
    write!(f, "{name}{}", if reg.count > 1 { "" } else { ["_lo", "_hi"][usize::from(reg.index % 2)] })
}

impl Display for Reg {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match (self.file, self.index) {
            (File::Scalar, 106 | 107) => pair(f, "vcc", *self),
            (File::Scalar, 108..=123) => range(f, "ttmp", self.index - Reg::FIRST_TTMP.index, self.count),
            (File::Scalar, 124) => f.write_str("m0"),
            (File::Scalar, 126 | 127) => pair(f, "exec", *self),
            (File::Scalar, index) => range(f, "s", index, self.count),
            (File::Vector, index) => range(f, "v", index, self.count),
            (File::Accumulator, index) => range(f, "a", index, self.count),
        }?;
        f.write_str(match self.part {
            Part::Whole => "",
            Part::Low => ".l",
            Part::High => ".h",
        })
    }
}

fn special_name(special: Special) -> &'static str {
    match special {
        Special::FlatScratchBaseLow => "src_flat_scratch_base_lo",
        Special::FlatScratchBaseHigh => "src_flat_scratch_base_hi",
        Special::SharedBase => "src_shared_base",
        Special::SharedLimit => "src_shared_limit",
        Special::PrivateBase => "src_private_base",
        Special::PrivateLimit => "src_private_limit",
        Special::ExitingWaveId => "src_pops_exiting_wave_id",
        Special::Vccz => "src_vccz",
        Special::Execz => "src_execz",
        Special::Scc => "src_scc",
        Special::LdsDirect => "src_lds_direct",
    }
}

/// A number, as the inline constant that has its bits if there is one.
pub(super) fn number(f: &mut Formatter, bits: u64, ty: Type) -> fmt::Result {
    let names = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
    match Operand::inline(bits, ty) {
        Some(Operand::Int(value)) => value.fmt(f),
        Some(Operand::Float(Float::InverseTwoPi)) if bits >> 32 != 0 => f.write_str("0.15915494309189532"),
        Some(Operand::Float(float)) => f.write_str(names[float as usize]),
        _ if ty == Type::F64 && bits as u32 == 0 => write!(f, "{:#x}", bits >> 32),
        _ => write!(f, "{bits:#x}"),
    }
}

/// The part of a literal that an operand of this type reads, extended as an inline integer would be.
fn significant(bits: u32, ty: Type) -> u64 {
    match ty {
        Type::F16 | Type::Bf16 if (-16..0).contains(&(bits as i16)) => u64::from(bits as i16 as u32),
        Type::F16 | Type::Bf16 => u64::from(bits as u16),
        Type::F64 => u64::from(bits) << 32,
        _ => bits.into(),
    }
}

impl Inst {
    /// Names the four registers that gfx9 keeps above its SGPRs, too.
    pub(super) fn register(&self, reg: Reg) -> impl Display {
        let reserved = reg.file == File::Scalar && (self.mode.processor().sgprs()..Reg::VCC.index).contains(&reg.index);
        fmt::from_fn(move |f| match reg.index {
            102 | 103 if reserved => pair(f, "flat_scratch", reg),
            _ if reserved => pair(f, "xnack_mask", reg),
            _ => reg.fmt(f),
        })
    }

    pub(super) fn print_operand(&self, f: &mut Formatter, role: Role) -> fmt::Result {
        let Some(slot) = self.form.slot(role) else { return Ok(()) };
        match self.operand_at(slot) {
            Operand::Reg(reg) => self.register(reg).fmt(f),
            Operand::Null => f.write_str("null"),
            Operand::Special(special) => f.write_str(special_name(special)),
            Operand::Reserved(code) => write!(f, "reserved({code})"),
            Operand::Int(value) => value.fmt(f),
            Operand::Float(float) if slot.ty == Type::I16 => write!(f, "{:#x}", float.bits(Type::F16)),
            Operand::Float(float) => number(f, float.bits(slot.ty), slot.ty),
            // `lit` keeps the assembler from choosing a shorter encoding.
            Operand::Literal(bits) => match significant(bits, slot.ty) {
                value if slot.ty != Type::F64 && Operand::inline(value, slot.ty).is_some() => {
                    write!(f, "lit({bits:#x})")
                }
                value if slot.ty == Type::I16 => write!(f, "{:#x}", value as u16),
                value => number(f, value, slot.ty),
            },
            Operand::Literal64(bits) if (if slot.ty == Type::F64 { bits << 32 } else { bits >> 32 }) == 0 => {
                write!(f, "lit64({bits:#x})")
            }
            Operand::Literal64(bits) => number(f, bits, slot.ty),
        }
    }
}
