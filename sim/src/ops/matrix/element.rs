//! The numbers in a matrix, and reading and writing them in register tuples.

use crate::emulator::wave::Row;
use crate::float::{Format, Rounding};

/// Every kind is exact in `f64`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Element {
    Float(Format),
    /// An f32 of which only ten mantissa bits count.
    Xf32,
    F64,
    Integer {
        bits: usize,
        signed: bool,
    },
}

impl Element {
    /// `signed` is for the `iu` types.
    pub fn named(name: &str, fnuz: bool, signed: bool) -> Option<Self> {
        Some(match name {
            "xf32" => Self::Xf32,
            "f64" => Self::F64,
            "i8" | "i32" => Self::Integer { bits: name[1..].parse().ok()?, signed: true },
            "iu4" | "iu8" => Self::Integer { bits: name[2..].parse().ok()?, signed },
            _ => Self::Float(Format::named(name, fnuz)?),
        })
    }

    pub fn bits(self) -> usize {
        match self {
            Self::Float(format) => format.bits() as usize,
            Self::Xf32 => 32,
            Self::F64 => 64,
            Self::Integer { bits, .. } => bits,
        }
    }

    /// Bits above the element's own are ignored.
    #[inline]
    pub fn decode(self, code: u64) -> f64 {
        match self {
            Self::Float(Format::F32) => f32::from_bits(code as u32).into(),
            Self::Float(format) => format.decode(code as u32),
            Self::Xf32 => f32::from_bits(code as u32 & 0xffff_e000).into(),
            Self::F64 => f64::from_bits(code),
            Self::Integer { bits, signed: true } => ((code << (64 - bits)) as i64 >> (64 - bits)) as f64,
            Self::Integer { bits, .. } => (code << (64 - bits) >> (64 - bits)) as f64,
        }
    }

    /// With `saturate`, integers and f16 stop at their limits.
    #[inline]
    pub fn encode(self, value: f64, saturate: bool) -> u64 {
        match self {
            Self::Float(Format::F16) if saturate => {
                Format::F16.encode(value.clamp(-65504.0, 65504.0), Rounding::NearestEven, true).into()
            }
            Self::Float(Format::F32) | Self::Xf32 => (value as f32).to_bits().into(),
            Self::Float(format) => format.encode(value, Rounding::NearestEven, false).into(),
            Self::F64 => value.to_bits(),
            Self::Integer { .. } if saturate => (value as i32 as u32).into(),
            Self::Integer { .. } => (value as i64 as u32).into(),
        }
    }
}

/// For 16, 32 or 64 bits at a multiple of their size.
#[inline]
pub(super) fn write_bits(tuple: &mut [Row], lane: usize, bit: usize, bits: usize, code: u64) {
    let word = &mut tuple[bit / 32][lane];
    *word = if bits == 16 { *word & 0xffff_0000 >> (bit % 32) | (code as u32) << (bit % 32) } else { code as u32 };
    if bits == 64 {
        tuple[bit / 32 + 1][lane] = (code >> 32) as u32;
    }
}
