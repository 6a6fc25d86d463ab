//! Instructions as text, in LLVM's syntax. 16-bit operands print as with its `real-true16`.

mod control;
mod fields;
mod operands;

use std::fmt::{self, Display, Formatter};

use crate::generated::syntax::{PIECES, WORDS};
use crate::{Inst, Operand, Reg, Role, Type};

/// A step in printing a form. Words are numbers into a table, and single bits are positions in the instruction; one
/// past its end is always clear.
#[derive(Clone, Copy)]
pub(crate) enum Piece {
    Text(u8),
    /// VCC where the encoding implies it.
    Vcc,
    Operand(Role),
    /// An operand, and its bits for neg, abs and sext.
    Source(Role, u8, u8, u8),
    /// The constant that always follows the instruction.
    Constant,
    ImageAddress,
    /// A word, if the field is set.
    Flag(Role, u8),
    /// `word:value`; whether in hex, and whether also when zero.
    Number(Role, u8, bool, bool),
    /// `word:[a,b]` of so many bits, unless all have the usual value.
    List(u8, u8, [u8; 4], bool),
    Field(Role, Style),
}

/// Fields with a syntax of their own.
#[derive(Clone, Copy)]
pub(crate) enum Style {
    Attribute,
    BufferFormat,
    CachePolicy,
    Channel,
    Decimal,
    Delay,
    Dependencies,
    Dimension,
    Dpp8,
    DppControl,
    ExportSource,
    ExportTarget,
    HardwareRegister,
    Hex,
    Immediate,
    IndexMode,
    InterpolationSlot,
    MatrixFormat,
    MatrixScale,
    MatrixScaleFormat,
    Message,
    Offset,
    Optional,
    OutputModifier,
    SdwaSelect,
    SdwaUnused,
    SignedHex,
    Swizzle,
    TruthTable,
    Version,
    WaitCounts,
}

fn word(number: u8) -> &'static str {
    WORDS[usize::from(number)]
}

fn signed_hex(value: u32) -> impl Display {
    let value = value as i32;
    fmt::from_fn(move |f| write!(f, "{}{:#x}", if value < 0 { "-" } else { "" }, value.unsigned_abs()))
}

fn join(f: &mut Formatter, separator: &str, items: impl IntoIterator<Item = impl Display>) -> fmt::Result {
    items.into_iter().enumerate().try_for_each(|(n, item)| write!(f, "{}{item}", if n == 0 { "" } else { separator }))
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.name().as_str())?;
        let (first, count) = self.form.layout().pieces;
        PIECES[first.into()..][..count.into()].iter().try_for_each(|&piece| self.piece(f, piece))
    }
}

impl Inst {
    fn piece(&self, f: &mut Formatter, piece: Piece) -> fmt::Result {
        match piece {
            Piece::Text(text) => f.write_str(word(text)),
            Piece::Vcc => self.register(Reg::VCC.slice(0, self.mode.mask_dwords())).fmt(f),
            Piece::Operand(role) => self.print_operand(f, role),
            Piece::Source(role, neg, abs, sext) => {
                let is_number = || {
                    let text = fmt::from_fn(|f| self.print_operand(f, role)).to_string();
                    !text.starts_with(char::is_alphabetic)
                };
                let (before, after) = match (self.bit(neg), self.bit(abs)) {
                    _ if self.bit(sext) => ("sext(", ")"),
                    (true, true) => ("-|", "|"),
                    (false, true) => ("|", "|"),
                    // A minus sign would make another constant.
                    (true, false) if is_number() => ("neg(", ")"),
                    (true, false) => ("-", ""),
                    (false, false) => ("", ""),
                };
                f.write_str(before)?;
                self.print_operand(f, role)?;
                f.write_str(after)
            }
            Piece::Constant => match self.operand(Role::Imm) {
                Some(Operand::Literal64(_)) => self.print_operand(f, Role::Imm),
                _ => write!(f, "{:#x}", self.constant(Role::Imm).unwrap_or(0)),
            },
            Piece::ImageAddress => self.image_address(f),
            Piece::Flag(role, name) if self.field_or_zero(role) != 0 => write!(f, " {}", word(name)),
            Piece::Flag(..) => Ok(()),
            Piece::Number(role, name, hex, always) => match self.field_or_zero(role) {
                0 if !always => Ok(()),
                value if hex => write!(f, " {}:{}", word(name), signed_hex(value)),
                value => write!(f, " {}:{}", word(name), value as i32),
            },
            Piece::List(name, count, bits, usual) => {
                let values = bits[..count.into()].iter().map(|&at| self.bit(at));
                if values.clone().all(|value| value == usual) {
                    return Ok(());
                }
                write!(f, " {}:[", word(name))?;
                join(f, ",", values.map(u8::from))?;
                f.write_str("]")
            }
            Piece::Field(role, style) => self.print_field(f, role, style),
        }
    }

    fn image_address(&self, f: &mut Formatter) -> fmt::Result {
        let is_address = |ty, role: Role| ty == Type::ImageAddress || (Role::Vaddr..=Role::Vaddr9).contains(&role);
        let slots = self.form.operands().filter(|slot| is_address(slot.ty, slot.role));
        let registers = slots.filter_map(|slot| self.operand_at(slot).reg()).filter(|reg| reg.count > 0);
        let (open, close) = if registers.clone().count() > 1 { ("[", "]") } else { ("", "") };
        f.write_str(open)?;
        join(f, ", ", registers.map(|reg| self.register(reg)))?;
        f.write_str(close)
    }
}
