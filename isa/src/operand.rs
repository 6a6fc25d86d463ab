//! Operands, numbered alike on all processors.

use crate::{Feature, Processor, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum File {
    /// SGPRs from 0, VCC at 106, TTMPs from 108, M0 at 124 and EXEC at 126.
    Scalar,
    Vector,
    Accumulator,
}

/// Which bits of a VGPR a 16-bit operand of gfx11 or later names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Whole,
    Low,
    High,
}

/// Consecutive registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg {
    pub file: File,
    pub index: u16,
    pub count: u8,
    pub part: Part,
}

impl Reg {
    pub const VCC: Self = Self::scalar(106, 2);
    pub const FIRST_TTMP: Self = Self::scalar(108, 1);
    pub const M0: Self = Self::scalar(124, 1);
    pub const EXEC: Self = Self::scalar(126, 2);

    #[inline]
    pub const fn new(file: File, index: u16, count: u8) -> Self {
        Self { file, index, count, part: Part::Whole }
    }

    #[inline]
    pub const fn scalar(index: u16, count: u8) -> Self {
        Self::new(File::Scalar, index, count)
    }

    #[inline]
    pub const fn vector(index: u16, count: u8) -> Self {
        Self::new(File::Vector, index, count)
    }

    /// One past the last register.
    #[inline]
    pub const fn end(self) -> u16 {
        self.index + self.count as u16
    }

    /// `count` of these registers, from the one at `offset`.
    #[inline]
    pub const fn slice(self, offset: u8, count: u8) -> Self {
        Self::new(self.file, self.index + offset as u16, count)
    }

    #[inline]
    pub const fn nth(self, offset: u8) -> Self {
        self.slice(offset, 1)
    }

    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.file == other.file && self.index < other.end() && other.index < self.end()
    }
}

/// The inline floating-point constants, in the order of their codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Float {
    Half,
    MinusHalf,
    One,
    MinusOne,
    Two,
    MinusTwo,
    Four,
    MinusFour,
    InverseTwoPi,
}

impl Float {
    pub const ALL: [Self; 9] = {
        use Float::*;
        [Half, MinusHalf, One, MinusOne, Two, MinusTwo, Four, MinusFour, InverseTwoPi]
    };

    /// The bits that an operand of this type reads. Integer operands get the f32 or f64 pattern.
    #[inline]
    pub fn bits(self, ty: Type) -> u64 {
        let (half, exponent_step, sign, inverse_two_pi): (u64, u64, u64, u64) = match ty {
            Type::F16 | Type::PackedF16 | Type::SplatF16 => (0x3800, 1 << 10, 1 << 15, 0x3118),
            Type::Bf16 | Type::PackedBf16 => (0x3f00, 1 << 7, 1 << 15, 0x3e22),
            Type::F64 | Type::I64 => (0x3fe0 << 48, 1 << 52, 1 << 63, 0x3fc4_5f30_6dc9_c882),
            _ => (0x3f00_0000, 1 << 23, 1 << 31, 0x3e22_f983),
        };
        match self {
            Self::InverseTwoPi => inverse_two_pi,
            _ => half + self as u64 / 2 * exponent_step + self as u64 % 2 * sign,
        }
    }
}

/// Sources that the hardware supplies. The numbers are their codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    FlatScratchBaseLow = 230,
    FlatScratchBaseHigh = 231,
    SharedBase = 235,
    SharedLimit = 236,
    PrivateBase = 237,
    PrivateLimit = 238,
    ExitingWaveId = 239,
    Vccz = 251,
    Execz = 252,
    Scc = 253,
    LdsDirect = 254,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    /// Reads as zero and discards what is written.
    Null,
    /// An inline integer, from -16 to 64.
    Int(i8),
    Float(Float),
    Literal(u32),
    Literal64(u64),
    Special(Special),
    /// A code that means nothing in its slot.
    Reserved(u16),
}

pub(crate) const VECTOR: u32 = 256;
pub(crate) const ACCUMULATOR: u32 = 512;
pub(crate) const LITERAL: u32 = 255;
pub(crate) const LITERAL64: u32 = 254;
pub(crate) const ZERO: u32 = 128;
pub(crate) const FIRST_FLOAT: u32 = 240;

/// The codes of M0 and of null, which changed places at gfx11.
#[inline]
pub(crate) fn m0_and_null(processor: &Processor) -> (u32, u32) {
    if processor.generation() < 11 { (124, 125) } else { (125, 124) }
}

impl Operand {
    /// What a code below 256 stands for, unless it is a literal.
    #[inline]
    pub(crate) fn scalar(code: u32, count: u8, processor: &Processor) -> Self {
        use Special::*;
        match code {
            124 | 125 if code == m0_and_null(processor).0 => Self::Reg(Reg::scalar(Reg::M0.index, count)),
            124 | 125 if processor.generation() > 9 => Self::Null,
            0..=123 | 126 | 127 => Self::Reg(Reg::scalar(code as u16, count)),
            ZERO..=192 => Self::Int((code - ZERO) as i8),
            193..=208 => Self::Int((192 - code as i32) as i8),
            FIRST_FLOAT..=248 => Self::Float(Float::ALL[(code - FIRST_FLOAT) as usize]),
            230 if processor.has(Feature::GloballyAddressableScratch) => Self::Special(FlatScratchBaseLow),
            231 if processor.has(Feature::GloballyAddressableScratch) => Self::Special(FlatScratchBaseHigh),
            235..=239 => {
                Self::Special([SharedBase, SharedLimit, PrivateBase, PrivateLimit, ExitingWaveId][code as usize - 235])
            }
            251..=254 => Self::Special([Vccz, Execz, Scc, LdsDirect][code as usize - 251]),
            _ => Self::Reserved(code as u16),
        }
    }

    #[inline]
    pub fn reg(self) -> Option<Reg> {
        if let Self::Reg(reg) = self { Some(reg) } else { None }
    }

    /// The bits that a constant gives an operand of this type: 64 for the 64-bit types, else 32. A 16-bit operand
    /// reads the low half of them.
    #[inline]
    pub fn constant(self, ty: Type) -> Option<u64> {
        let wide = matches!(ty, Type::I64 | Type::F64 | Type::Mask);
        Some(match self {
            Self::Int(value) if wide => i64::from(value) as u64,
            Self::Int(value) => u64::from(i32::from(value) as u32),
            Self::Float(float) => float.bits(ty),
            Self::Literal(bits) if ty == Type::F64 => u64::from(bits) << 32,
            Self::Literal(bits) => bits.into(),
            Self::Literal64(bits) => bits,
            _ => return None,
        })
    }

    /// The inline constant that gives an operand of this type these bits.
    #[inline]
    pub fn inline(bits: u64, ty: Type) -> Option<Self> {
        let int = Self::Int((bits as i8).clamp(-16, 64));
        let float = || Float::ALL.into_iter().find(|float| float.bits(ty) == bits).map(Self::Float);
        if int.constant(ty) == Some(bits) { Some(int) } else { float() }
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}
