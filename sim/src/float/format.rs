//! Binary floating-point formats of up to 32 bits, and exact conversion between them and `f64`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    Up,
    Down,
    Zero,
    /// Adds these bits below the last place, then truncates.
    Stochastic(u32),
}

/// Which codes are not numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Specials {
    /// The top exponent holds infinities and NaNs.
    Ieee,
    /// Only the code of all ones is NaN, and there is no infinity.
    TopNan,
    /// The code of negative zero is NaN, and there is no infinity.
    Fnuz,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    signed: bool,
    exponent: u32,
    pub mantissa: u32,
    bias: i32,
    specials: Specials,
}

impl Format {
    pub const F32: Self = Self::new(8, 23, 127, Specials::Ieee);
    pub const F16: Self = Self::new(5, 10, 15, Specials::Ieee);
    pub const BF16: Self = Self::new(8, 7, 127, Specials::Ieee);
    pub const FP8: Self = Self::new(4, 3, 7, Specials::TopNan);
    pub const BF8: Self = Self::new(5, 2, 15, Specials::Ieee);
    pub const FP8_FNUZ: Self = Self::new(4, 3, 8, Specials::Fnuz);
    pub const BF8_FNUZ: Self = Self::new(5, 2, 16, Specials::Fnuz);
    pub const FP6: Self = Self::new(2, 3, 1, Specials::None);
    pub const BF6: Self = Self::new(3, 2, 3, Specials::None);
    pub const FP4: Self = Self::new(2, 1, 1, Specials::None);
    pub const E5M3: Self = Self { signed: false, ..Self::new(5, 3, 15, Specials::TopNan) };

    const fn new(exponent: u32, mantissa: u32, bias: i32, specials: Specials) -> Self {
        Self { signed: true, exponent, mantissa, bias, specials }
    }

    /// The format that a part of a mnemonic names. FP8 and BF8 are of the FNUZ kind if `fnuz`, and else OCP's.
    pub fn named(name: &str, fnuz: bool) -> Option<Self> {
        Some(match name {
            "f32" => Self::F32,
            "f16" => Self::F16,
            "bf16" => Self::BF16,
            "fp8" if fnuz => Self::FP8_FNUZ,
            "bf8" if fnuz => Self::BF8_FNUZ,
            "fp8" => Self::FP8,
            "bf8" => Self::BF8,
            "fp6" => Self::FP6,
            "bf6" => Self::BF6,
            "fp4" | "f4" => Self::FP4,
            _ => return None,
        })
    }

    pub const fn bits(self) -> u32 {
        self.signed as u32 + self.exponent + self.mantissa
    }

    const fn sign_bit(self) -> u32 {
        (self.signed as u32) << (self.exponent + self.mantissa)
    }

    const fn all_ones(self) -> u32 {
        (1 << (self.exponent + self.mantissa)) - 1
    }

    /// The code of the largest finite value.
    const fn largest(self) -> u32 {
        match self.specials {
            Specials::Ieee => self.all_ones() - (1 << self.mantissa),
            Specials::TopNan => self.all_ones() - 1,
            Specials::Fnuz | Specials::None => self.all_ones(),
        }
    }

    /// Bits above the format's own are ignored.
    #[inline]
    pub fn decode(self, code: u32) -> f64 {
        let (negative, magnitude) = (code & self.sign_bit() != 0, code & self.all_ones());
        let value = if magnitude >> self.mantissa == 0 {
            let nan = self.specials == Specials::Fnuz && negative && magnitude == 0;
            if nan { f64::NAN } else { f64::from(magnitude) * power_of_two(1 - self.bias - self.mantissa as i32) }
        } else if magnitude <= self.largest() {
            f64::from_bits((u64::from(magnitude) << (52 - self.mantissa)) + (((1023 - self.bias) as u64) << 52))
        } else if self.specials == Specials::Ieee {
            // Infinity, or a NaN, which keeps its payload and becomes quiet.
            let payload = u64::from(magnitude - self.largest() - 1) << (52 - self.mantissa);
            f64::from_bits(f64::INFINITY.to_bits() | payload | u64::from(payload != 0) << 51)
        } else {
            f64::NAN
        };
        f64::from_bits(value.to_bits() | u64::from(negative) << 63)
    }

    /// Rounds `value` once. With `saturate`, a finite value that is too large becomes the largest finite one.
    #[inline(never)]
    pub fn encode(self, value: f64, rounding: Rounding, saturate: bool) -> u32 {
        let negative = value.is_sign_negative();
        let sign = if negative { self.sign_bit() } else { 0 };
        let beyond = match self.specials {
            Specials::Ieee | Specials::TopNan => sign | (self.largest() + 1),
            Specials::Fnuz => self.sign_bit(),
            Specials::None => sign | self.largest(),
        };
        if !value.is_finite() {
            // A NaN keeps the top of its payload, where the format has any, and becomes quiet.
            let payload = (value.to_bits() << 12 | 1 << 63) >> (64 - self.mantissa);
            return beyond | if value.is_nan() && self.specials == Specials::Ieee { payload as u32 } else { 0 };
        }

        let biased = (value.to_bits() >> 52 & 0x7ff) as i32;
        let significand = value.to_bits() & ((1 << 52) - 1) | u64::from(biased != 0) << 52;
        // Subnormals share the lowest exponent, and lose a bit for each step below it.
        let exponent = (biased - 1023).max(1 - self.bias);
        let dropped = (52 - self.mantissa as i32 + exponent - (biased - 1023)).min(127);
        // Far below the last place, all that matters is that there is something.
        let fixed_point = u128::from(significand) << 64 >> dropped | u128::from(dropped > 64 && significand != 0);
        let (kept, fraction) = ((fixed_point >> 64) as u64, fixed_point as u64);
        let (round_up, truncates) = match rounding {
            Rounding::NearestEven => (fraction > 1 << 63 || (fraction == 1 << 63 && kept & 1 == 1), false),
            Rounding::Stochastic(random) => (((fraction >> 32) as u32).checked_add(random).is_none(), false),
            Rounding::Up if !negative => (fraction != 0, false),
            Rounding::Down if negative => (fraction != 0, false),
            _ => (false, true),
        };
        // The leading bit of `kept` adds the last 1 to the exponent field, and a carry moves on into that field.
        let magnitude = (((exponent + self.bias - 1) as u64) << self.mantissa) + kept + u64::from(round_up);
        match magnitude {
            0 if self.specials == Specials::Fnuz => 0,
            _ if magnitude <= self.largest().into() => sign | magnitude as u32,
            _ if saturate || truncates => sign | self.largest(),
            _ => beyond,
        }
    }
}

/// For an exponent from -1022 to 1023.
pub(crate) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The value of an E8M0 scale.
pub(crate) fn exponent_scale(code: u8) -> f64 {
    if code == 0xff { f64::NAN } else { power_of_two(i32::from(code) - 127) }
}

#[cfg(test)]
mod tests {
    use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Single};
    use rustc_apfloat::{Float, FloatConvert, Round};

    use super::*;

    /// Compares with LLVM's APFloat at each value of the format, each midpoint, and the neighbours of those.
    fn agrees_with_apfloat<T: Float + FloatConvert<Double>>(
        format: Format,
        step: usize,
        roundings: &[(Rounding, Round)],
    ) where
        Double: FloatConvert<T>,
    {
        for code in (0..=format.largest()).step_by(step).chain([format.largest()]) {
            let value = format.decode(code);
            let wide: Double = T::from_bits(code.into()).convert(&mut false).value;
            assert_eq!(u128::from(value.to_bits()), wide.to_bits(), "{format:?} {code:#x}");
            let gap =
                if code < format.largest() { format.decode(code + 1) - value } else { value - format.decode(code - 1) };
            let points =
                [value, value + gap / 2.0, value + gap].into_iter().flat_map(|x| [x, x.next_up(), x.next_down()]);
            for x in points.flat_map(|x| [x, -x]) {
                for &(ours, theirs) in roundings {
                    let expected: T = Double::from_bits(x.to_bits().into()).convert_r(theirs, &mut false).value;
                    assert_eq!(
                        u128::from(format.encode(x, ours, false)),
                        expected.to_bits(),
                        "{format:?} {x:e} {ours:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn conversions_match_apfloat() {
        let all = [
            (Rounding::NearestEven, Round::NearestTiesToEven),
            (Rounding::Up, Round::TowardPositive),
            (Rounding::Down, Round::TowardNegative),
            (Rounding::Zero, Round::TowardZero),
        ];
        agrees_with_apfloat::<Single>(Format::F32, 99_991, &all);
        agrees_with_apfloat::<Half>(Format::F16, 1, &all);
        agrees_with_apfloat::<BFloat>(Format::BF16, 1, &all);
        agrees_with_apfloat::<Float8E5M2>(Format::BF8, 1, &all);
        agrees_with_apfloat::<Float8E4M3FN>(Format::FP8, 1, &all[..1]);
    }

    #[test]
    fn small_formats_have_their_published_ranges() {
        let ranges = [
            (Format::FP8_FNUZ, 2f64.powi(-10), 240.0),
            (Format::BF8_FNUZ, 2f64.powi(-17), 57344.0),
            (Format::FP6, 0.125, 7.5),
            (Format::BF6, 0.0625, 28.0),
            (Format::FP4, 0.5, 6.0),
            (Format::E5M3, 2f64.powi(-17), 114688.0),
        ];
        for (format, least, greatest) in ranges {
            assert_eq!((format.decode(1), format.decode(format.largest())), (least, greatest));
            assert_eq!(format.encode(1e9, Rounding::NearestEven, true), format.largest());
            for code in 0..1 << format.bits() {
                assert_eq!(format.encode(format.decode(code), Rounding::NearestEven, false), code, "{format:?}");
            }
        }
    }

    #[test]
    fn fnuz_has_one_nan_and_no_negative_zero() {
        let encode = |x| Format::FP8_FNUZ.encode(x, Rounding::NearestEven, false);
        assert_eq!([-0.0, -1e-9, f64::NAN, f64::INFINITY, 248.0, 247.0].map(encode), [0, 0, 0x80, 0x80, 0x80, 0x7f]);
    }

    #[test]
    fn stochastic_rounding_goes_up_in_proportion() {
        // 1.03125 lies a quarter of the way from 1.0 (0x38) to 1.125.
        let encode = |random| Format::FP8.encode(1.03125, Rounding::Stochastic(random), false);
        assert_eq!([0, 0xbfff_ffff, 0xc000_0000].map(encode), [0x38, 0x38, 0x39]);
    }
}
