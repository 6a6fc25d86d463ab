//! The two 16-bit floats. Widening, and rounding to nearest, go through f32 without branches, so that loops over lanes
//! vectorise. They give what `Format` gives. They set a NaN's quiet bit themselves, since a cast of Rust's need not.

use super::{Float, Format, Mode, power_of_two};

#[derive(Clone, Copy, Debug)]
pub(crate) struct F16(pub u16);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bf16(pub u16);

/// The bits of the f32 next to `value` towards zero, with the last one set if that is inexact. Rounding those again is
/// like rounding once.
#[inline(always)]
fn odd_single(value: f64) -> u32 {
    let single = value as f32;
    let (ours, exact) = (f64::from(single).abs(), value.abs());
    (single.to_bits() - u32::from(ours > exact)) | u32::from((ours > exact) | (ours < exact))
}

/// Drops the low `count` bits, to nearest even.
#[inline(always)]
fn shortened(bits: u32, count: u32) -> u32 {
    bits.wrapping_add((1 << (count - 1)) - 1 + (bits >> count & 1)) >> count
}

const SINGLE_INFINITY: u32 = 0x7f80_0000;

macro_rules! stored_in_16_bits {
    () => {
        const WIDTH: u32 = 16;

        #[inline(always)]
        fn code(self) -> u64 {
            self.0.into()
        }

        #[inline(always)]
        fn from_code(code: u64) -> Self {
            Self(code as u16)
        }
    };
}

impl Float for F16 {
    const MANTISSA: u32 = 10;
    stored_in_16_bits!();

    #[inline(always)]
    fn widen(self) -> f64 {
        let magnitude = u32::from(self.0 & 0x7fff);
        let bits = match magnitude {
            0..0x400 => (magnitude as i32 as f32 * power_of_two(-24) as f32).to_bits(),
            0x400..0x7c00 => (magnitude << 13) + (112 << 23),
            _ => magnitude << 13 | SINGLE_INFINITY,
        };
        f32::from_bits(bits | u32::from(self.0 >> 15) << 31).into()
    }

    #[inline(always)]
    fn round(value: f64, mode: Mode) -> Self {
        if !mode.is_nearest(16) {
            return Self(Format::F16.encode(value, mode.rounding(16), mode.has(Mode::FP16_OVERFLOW)) as u16);
        }
        let bits = odd_single(value);
        let magnitude = bits & !(1 << 31);
        let code = match magnitude {
            // The last place of 0.5 in f32 is that of f16's subnormals, so adding it rounds them.
            0..0x3880_0000 => (f32::from_bits(magnitude) + 0.5).to_bits() - 0.5f32.to_bits(),
            0x3880_0000..=SINGLE_INFINITY => shortened(magnitude - (112 << 23), 13).min(0x7c00),
            _ => magnitude >> 13 & 0x7fff | 0x200,
        };
        Self((code | bits >> 31 << 15) as u16)
    }
}

impl Float for Bf16 {
    const MANTISSA: u32 = 7;
    stored_in_16_bits!();

    #[inline(always)]
    fn widen(self) -> f64 {
        f32::from_bits(u32::from(self.0) << 16).into()
    }

    /// No instruction rounds bf16 by the mode.
    #[inline(always)]
    fn round(value: f64, _: Mode) -> Self {
        let bits = odd_single(value);
        Self(if value.is_nan() { bits >> 16 | 0x40 } else { shortened(bits, 16) } as u16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::float::Rounding;

    /// At each code, NaNs included, at each midpoint, and beside those.
    fn agrees_with<T: Float>(format: Format) {
        for code in 0..=0xffff {
            let value = format.decode(code);
            assert_eq!(T::from_code(code.into()).widen().to_bits(), value.to_bits(), "{code:#x}");
            let middle = value + (value - format.decode(code.saturating_sub(1))) / 2.0;
            for x in [value, middle, middle.next_up(), middle.next_down(), value * 1e30, value * 1e-300] {
                assert_eq!(
                    T::round(x, Mode::NEAREST).code(),
                    format.encode(x, Rounding::NearestEven, false).into(),
                    "{x:e}"
                );
            }
        }
    }

    #[test]
    fn the_quick_conversions_match_the_general_ones() {
        agrees_with::<F16>(Format::F16);
        agrees_with::<Bf16>(Format::BF16);
    }
}
