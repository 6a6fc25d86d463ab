//! The numbers in a matrix, and reading and writing them in register tuples.

use crate::emulator::wave::Row;
use crate::float::{Bf16, F16, Float, Format, Mode};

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

    /// Fills `elements` from a tuple.
    #[target_feature(enable = "avx2,fma")]
    pub fn decode(self, tuple: &[Row], packing: Packing, elements: &mut Elements) {
        let bits = self.bits() as u32;
        match self {
            Self::Float(Format::F32) => packing.decode(tuple, elements, |code| f32::from_code(code).into()),
            Self::Float(Format::F16) => packing.decode(tuple, elements, |code| F16::from_code(code).widen()),
            Self::Float(Format::BF16) => packing.decode(tuple, elements, |code| Bf16::from_code(code).widen()),
            Self::Float(format) => packing.decode(tuple, elements, |code| format.decode(code as u32)),
            Self::Xf32 => packing.decode(tuple, elements, |code| f32::from_code(code & 0xffff_e000).into()),
            Self::F64 => packing.decode(tuple, elements, f64::from_bits),
            Self::Integer { signed, .. } => packing.decode(tuple, elements, |code| {
                let top = (code as u32) << (32 - bits);
                f64::from(if signed { top as i32 >> (32 - bits) } else { (top >> (32 - bits)) as i32 })
            }),
        }
    }

    /// Writes `elements` to a tuple. With `saturate`, integers and f16 stop at their limits.
    #[target_feature(enable = "avx2,fma")]
    pub fn encode(self, tuple: &mut [Row], packing: Packing, elements: &Elements, saturate: bool) {
        let limit = if saturate { 65504.0 } else { f64::INFINITY };
        match self {
            Self::Float(Format::F16) => {
                packing.encode(tuple, elements, |x| F16::round(x.clamp(-limit, limit), Mode::NEAREST))
            }
            Self::Float(Format::BF16) => packing.encode(tuple, elements, |x| Bf16::round(x, Mode::NEAREST)),
            Self::Float(_) | Self::Xf32 => packing.encode(tuple, elements, |x| x as f32),
            Self::F64 => packing.encode(tuple, elements, |x| x),
            Self::Integer { .. } => {
                packing.encode(tuple, elements, |x| {
                    f32::from_bits(if saturate { x as i32 as u32 } else { x as i64 as u32 })
                });
            }
        }
    }
}

/// A tuple's numbers, by position and then by lane.
pub(super) type Elements = Vec<[f64; 64]>;

/// Where the elements lie in each lane of a tuple, in bits.
#[derive(Clone, Copy)]
pub(super) struct Packing {
    pub first: usize,
    pub stride: usize,
}

impl Packing {
    /// `decode` gets at least 32 bits from the element's first on, and 64 if that starts a register.
    #[inline(always)]
    fn decode(self, tuple: &[Row], elements: &mut Elements, decode: impl Fn(u64) -> f64) {
        elements.resize(32 * tuple.len() / self.stride, [0.0; 64]);
        for (values, bit) in elements.iter_mut().zip((self.first..).step_by(self.stride)) {
            let (lows, highs) = (&tuple[bit / 32], tuple.get(bit / 32 + 1).unwrap_or(&Row::ZERO));
            for (value, (&low, &high)) in values.iter_mut().zip(lows.iter().zip(highs.iter())) {
                *value = decode((u64::from(low) | u64::from(high) << 32) >> (bit % 32));
            }
        }
    }

    #[inline(always)]
    fn encode<T: Float>(self, tuple: &mut [Row], elements: &Elements, encode: impl Fn(f64) -> T) {
        for (values, bit) in elements.iter().zip((self.first..).step_by(self.stride)) {
            let kept = if T::WIDTH == 16 { 0xffff_0000 >> (bit % 32) } else { 0 };
            for (row, shift) in tuple[bit / 32..].iter_mut().zip([0, 32]).take(T::WIDTH.div_ceil(32) as usize) {
                for (word, &value) in row.iter_mut().zip(values) {
                    *word = *word & kept | ((encode(value).code() >> shift) as u32) << (bit % 32);
                }
            }
        }
    }
}
