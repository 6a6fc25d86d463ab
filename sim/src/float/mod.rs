//! Floating-point arithmetic as the GPU does it, for every width at once.

mod division;
mod format;

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status};

pub(crate) use division::{div_fixup, div_fmas, div_scale, two_over_pi_segment};
pub(crate) use format::{Format, Rounding, exponent_scale, power_of_two};

/// The part of the MODE register that governs arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mode(pub u32);

impl Mode {
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    pub const FP16_OVERFLOW: u32 = 1 << 23;
    pub const MASK: u32 = 0xff | Self::DX10_CLAMP | Self::IEEE | Self::FP16_OVERFLOW;

    /// f32 has fields of its own. f16 and f64 share theirs.
    fn field(self, first: u32, bits: u32) -> u32 {
        self.0 >> (first + if bits == 32 { 0 } else { 2 }) & 3
    }

    pub fn rounding(self, bits: u32) -> Rounding {
        [Rounding::NearestEven, Rounding::Up, Rounding::Down, Rounding::Zero][self.field(0, bits) as usize]
    }

    pub fn to_nearest(self) -> Self {
        Self(self.0 & !0xf)
    }

    pub fn toward_zero(self) -> Self {
        Self(self.0 | 0xf)
    }

    pub fn flushes_inputs(self, bits: u32) -> bool {
        self.field(4, bits) & 1 == 0
    }

    pub fn flushes_results(self, bits: u32) -> bool {
        self.field(4, bits) & 2 == 0
    }

    pub fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct F16(pub u16);
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bf16(pub u16);

/// An IEEE-like type. All of its values are exact in `f64`.
pub(crate) trait Float: Copy + Send + Sync + 'static {
    const WIDTH: u32;
    const MANTISSA: u32;
    const SIGN: u64 = 1 << (Self::WIDTH - 1);
    const INFINITY: u64 = Self::SIGN - (1 << Self::MANTISSA);
    const QUIET: u64 = 1 << (Self::MANTISSA - 1);
    const BIAS: i32 = (Self::INFINITY >> (Self::MANTISSA + 1)) as i32;

    fn code(self) -> u64;
    fn from_code(code: u64) -> Self;
    fn widen(self) -> f64;
    fn round(value: f64, mode: Mode) -> Self;

    /// `(a * b + c) * 2^scale`, rounded once. All other arithmetic is built on this.
    fn scaled_fma(a: Self, b: Self, c: Self, scale: i32, mode: Mode) -> Self {
        // The product of two narrower values is exact in f64, and so is the scaling.
        let sum = odd_sum(a.widen() * b.widen(), c.widen(), mode.rounding(Self::WIDTH));
        Self::round(sum * power_of_two(scale.clamp(-600, 600)), mode)
    }

    fn fma(a: Self, b: Self, c: Self, mode: Mode) -> Self {
        Self::scaled_fma(a, b, c, 0, mode)
    }

    fn add(a: Self, b: Self, mode: Mode) -> Self {
        Self::fma(a, Self::one(), b, mode)
    }

    fn mul(a: Self, b: Self, mode: Mode) -> Self {
        // Adding the zero that has the product's sign changes nothing, in any rounding mode.
        Self::fma(a, b, Self::from_code((a.code() ^ b.code()) & Self::SIGN), mode)
    }

    fn ldexp(self, scale: i32, mode: Mode) -> Self {
        Self::scaled_fma(self, Self::one(), self.signed_zero(), scale, mode)
    }

    fn one() -> Self {
        Self::from_code((Self::BIAS as u64) << Self::MANTISSA)
    }

    fn signed_zero(self) -> Self {
        Self::from_code(self.code() & Self::SIGN)
    }

    fn negated(self) -> Self {
        Self::from_code(self.code() ^ Self::SIGN)
    }

    fn magnitude(self) -> u64 {
        self.code() & !Self::SIGN
    }

    fn biased_exponent(self) -> i32 {
        (self.magnitude() >> Self::MANTISSA) as i32
    }

    fn nan(self) -> bool {
        self.magnitude() > Self::INFINITY
    }

    fn signalling(self) -> bool {
        self.nan() && self.code() & Self::QUIET == 0
    }

    fn quieted(self) -> Self {
        Self::from_code(self.code() | Self::QUIET)
    }

    fn flushed(self) -> Self {
        if self.biased_exponent() == 0 { self.signed_zero() } else { self }
    }

    /// Orders all but NaNs, with -0 below +0.
    fn rank(self) -> i64 {
        if self.code() & Self::SIGN == 0 { self.magnitude() as i64 } else { -1 - self.magnitude() as i64 }
    }
}

/// `a + b`, with the last bit set if it is inexact, so that rounding it to a narrower type is like rounding once.
pub(crate) fn odd_sum(a: f64, b: f64, rounding: Rounding) -> f64 {
    let sum = a + b;
    if sum == 0.0 && rounding == Rounding::Down {
        return -(-a - b);
    }
    let share = sum - a;
    let error = (a - (sum - share)) + (b - share);
    match sum.to_bits() & 1 {
        0 if error > 0.0 => sum.next_up(),
        0 if error < 0.0 => sum.next_down(),
        _ => sum,
    }
}

macro_rules! narrow_float {
    ($type:ty, $format:expr, $word:ty, $to_bits:expr, $from_bits:expr) => {
        impl Float for $type {
            const WIDTH: u32 = $format.bits();
            const MANTISSA: u32 = $format.mantissa;

            #[inline]
            fn code(self) -> u64 {
                $to_bits(self).into()
            }

            #[inline]
            fn from_code(code: u64) -> Self {
                $from_bits(code as $word)
            }

            #[inline]
            fn widen(self) -> f64 {
                if Self::WIDTH == 32 {
                    f32::from_bits(self.code() as u32).into()
                } else {
                    $format.decode(self.code() as u32)
                }
            }

            fn round(value: f64, mode: Mode) -> Self {
                let saturate = $format == Format::F16 && mode.has(Mode::FP16_OVERFLOW);
                match mode.rounding(Self::WIDTH) {
                    Rounding::NearestEven if Self::WIDTH == 32 => Self::from_code((value as f32).code()),
                    rounding => Self::from_code($format.encode(value, rounding, saturate).into()),
                }
            }
        }
    };
}
narrow_float!(f32, Format::F32, u32, f32::to_bits, f32::from_bits);
narrow_float!(F16, Format::F16, u16, |x: F16| x.0, F16);
narrow_float!(Bf16, Format::BF16, u16, |x: Bf16| x.0, Bf16);

impl Float for f64 {
    const WIDTH: u32 = 64;
    const MANTISSA: u32 = 52;

    #[inline]
    fn code(self) -> u64 {
        self.to_bits()
    }

    #[inline]
    fn from_code(code: u64) -> Self {
        Self::from_bits(code)
    }

    #[inline]
    fn widen(self) -> f64 {
        self
    }

    #[inline]
    fn round(value: f64, _: Mode) -> Self {
        value
    }

    fn scaled_fma(a: Self, b: Self, c: Self, scale: i32, mode: Mode) -> Self {
        let round = match mode.rounding(64) {
            Rounding::Up => Round::TowardPositive,
            Rounding::Down => Round::TowardNegative,
            Rounding::Zero => Round::TowardZero,
            _ => Round::NearestTiesToEven,
        };
        let plain = a.mul_add(b, c);
        if round == Round::NearestTiesToEven && (-1022..=1023).contains(&scale) {
            let scaled = plain * power_of_two(scale);
            if scale == 0
                || (plain.is_normal() && scaled.is_normal() && plain.abs().min(scaled.abs()) > f64::MIN_POSITIVE)
            {
                return scaled;
            }
        }
        // As in `odd_sum`, but with 113 bits.
        let [a, b, c] =
            [a, b, c].map(|x| FloatConvert::<Quad>::convert(Double::from_bits(x.to_bits().into()), &mut false).value);
        let truncated = a.mul_add_r(b, c, Round::TowardZero);
        let odd = match truncated.status.contains(Status::INEXACT) {
            true => Quad::from_bits(truncated.value.to_bits() | 1),
            false => a.mul_add_r(b, c, round).value,
        };
        let result: Double = odd.scalbn(scale.clamp(-5000, 5000)).convert_r(round, &mut false).value;
        Self::from_bits(result.to_bits() as u64)
    }
}

/// What a minimum or maximum does with a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NanRule {
    /// Returns the other operand.
    Ignore,
    /// Returns a signalling NaN, quieted, and ignores a quiet one.
    KeepSignalling,
    Keep,
}

#[inline]
pub(crate) fn extreme<T: Float>(a: T, b: T, greatest: bool, rule: NanRule) -> T {
    let kept = |x: T| match rule {
        NanRule::Ignore => a.nan() && b.nan(),
        NanRule::KeepSignalling => x.signalling(),
        NanRule::Keep => x.nan(),
    };
    match () {
        () if kept(a) => a.quieted(),
        () if kept(b) => b.quieted(),
        () if a.nan() => b,
        () if b.nan() || (a.rank() > b.rank()) == greatest => a,
        () => b,
    }
}

/// The significand, in [0.5, 1), and the exponent. Zero, infinity and NaN come back whole, with exponent 0.
pub(crate) fn frexp(x: f64) -> (f64, i32) {
    if x.is_subnormal() {
        let (significand, exponent) = frexp(x * power_of_two(64));
        (significand, exponent - 64)
    } else if x.is_normal() {
        (f64::from_bits(x.to_bits() & !<f64 as Float>::INFINITY | 1022 << 52), x.biased_exponent() - 1022)
    } else {
        (x, 0)
    }
}

#[cfg(test)]
mod tests {
    use rustc_apfloat::ieee::{Half, Single};

    use super::*;

    fn fma_matches_apfloat<T: Float, A: rustc_apfloat::Float>() {
        let mut random = fastrand::Rng::with_seed(1);
        let rounds = [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero];
        for _ in 0..40_000 {
            let field = random.u32(..4);
            let (mode, round) = (Mode(field * 5), rounds[field as usize]);
            // Few mantissa bits make ties and exact zeros common.
            let low_bits = random.u32(..T::WIDTH);
            let [a, b, mut c] = [(); 3].map(|()| T::from_code(random.u64(..) >> low_bits << low_bits));
            if random.bool() {
                c = T::from_code(T::mul(a, b, mode).negated().code() ^ random.u64(..4));
            }
            let [x, y, z] = [a, b, c].map(|value| A::from_bits(value.code().into()));
            for (ours, theirs) in [
                (T::fma(a, b, c, mode), x.mul_add_r(y, z, round)),
                (T::add(a, c, mode), x.add_r(z, round)),
                (T::mul(a, b, mode), x.mul_r(y, round)),
            ] {
                let same = u128::from(ours.code()) == theirs.value.to_bits() || (ours.nan() && theirs.value.is_nan());
                assert!(same, "{x} {y} {z} {round:?}: {:#x}, not {:#x}", ours.code(), theirs.value.to_bits());
            }
        }
    }

    #[test]
    fn arithmetic_matches_apfloat_in_every_rounding_mode() {
        fma_matches_apfloat::<F16, Half>();
        fma_matches_apfloat::<f32, Single>();
        fma_matches_apfloat::<f64, Double>();
    }
}
