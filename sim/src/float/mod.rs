//! Floating-point arithmetic as the GPU does it, for every width at once.

mod division;
mod format;
mod half;

use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float as _, FloatConvert, Round, Status};

pub(crate) use division::{div_fixup, div_fmas, div_scale, two_over_pi_segment};
pub(crate) use format::{Format, Rounding, exponent_scale, power_of_two};
pub(crate) use half::{Bf16, F16};

/// The part of the MODE register that governs arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Mode(pub u32);

impl Mode {
    pub const NEAREST: Self = Self(0);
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

    /// Whether results of this width round as they do in `Mode::NEAREST`. Code that knows so is much quicker.
    pub fn is_nearest(self, bits: u32) -> bool {
        self.rounding(bits) == Rounding::NearestEven && !(bits == 16 && self.has(Self::FP16_OVERFLOW))
    }

    pub fn has(self, flag: u32) -> bool {
        self.0 & flag != 0
    }
}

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
    #[inline(always)]
    fn scaled_fma(a: Self, b: Self, c: Self, scale: i32, mode: Mode) -> Self {
        // The product of two narrower values is exact in f64, and so is the scaling.
        let sum = odd_sum(a.widen() * b.widen(), c.widen(), mode.rounding(Self::WIDTH));
        Self::round(sum * power_of_two(scale.clamp(-600, 600)), mode)
    }

    #[inline(always)]
    fn fma(a: Self, b: Self, c: Self, mode: Mode) -> Self {
        Self::scaled_fma(a, b, c, 0, mode)
    }

    #[inline(always)]
    fn add(a: Self, b: Self, mode: Mode) -> Self {
        Self::fma(a, Self::one(), b, mode)
    }

    #[inline(always)]
    fn mul(a: Self, b: Self, mode: Mode) -> Self {
        // Adding the zero that has the product's sign changes nothing, in any rounding mode.
        Self::fma(a, b, Self::from_code((a.code() ^ b.code()) & Self::SIGN), mode)
    }

    #[inline(always)]
    fn ldexp(self, scale: i32, mode: Mode) -> Self {
        Self::scaled_fma(self, Self::one(), self.signed_zero(), scale, mode)
    }

    #[inline(always)]
    fn one() -> Self {
        Self::from_code((Self::BIAS as u64) << Self::MANTISSA)
    }

    #[inline(always)]
    fn signed_zero(self) -> Self {
        Self::from_code(self.code() & Self::SIGN)
    }

    #[inline(always)]
    fn negated(self) -> Self {
        Self::from_code(self.code() ^ Self::SIGN)
    }

    #[inline(always)]
    fn magnitude(self) -> u64 {
        self.code() & !Self::SIGN
    }

    #[inline(always)]
    fn biased_exponent(self) -> i32 {
        (self.magnitude() >> Self::MANTISSA) as i32
    }

    #[inline(always)]
    fn nan(self) -> bool {
        self.magnitude() > Self::INFINITY
    }

    #[inline(always)]
    fn signalling(self) -> bool {
        self.nan() & (self.code() & Self::QUIET == 0)
    }

    #[inline(always)]
    fn quieted(self) -> Self {
        Self::from_code(self.code() | Self::QUIET)
    }

    #[inline(always)]
    fn flushed(self) -> Self {
        if self.biased_exponent() == 0 { self.signed_zero() } else { self }
    }

    /// For all but NaNs, with +0 above -0.
    #[inline(always)]
    fn exceeds(self, other: Self) -> bool {
        let [a, b] =
            [self, other].map(|x| x.code() ^ if x.negative() { Self::SIGN | (Self::SIGN - 1) } else { Self::SIGN });
        // Narrow lanes make for fewer vectors.
        if Self::WIDTH <= 32 { a as u32 > b as u32 } else { a > b }
    }

    #[inline(always)]
    fn negative(self) -> bool {
        self.code() & Self::SIGN != 0
    }
}

/// `a + b`, with the last bit set if it is inexact, so that rounding it to a narrower type is like rounding once.
#[inline(always)]
fn odd_sum(a: f64, b: f64, rounding: Rounding) -> f64 {
    let sum = if a + b == 0.0 && rounding == Rounding::Down { -(-a - b) } else { a + b };
    let share = sum - a;
    let error = (a - (sum - share)) + (b - share);
    // An error of the other sign means that the sum was rounded away from zero. Infinities leave a NaN here.
    let inexact = error.abs() > 0.0;
    let overshot = inexact & (error.is_sign_negative() != sum.is_sign_negative());
    f64::from_bits((sum.to_bits() - u64::from(overshot)) | u64::from(inexact))
}

impl Float for f32 {
    const WIDTH: u32 = 32;
    const MANTISSA: u32 = 23;

    #[inline(always)]
    fn code(self) -> u64 {
        self.to_bits().into()
    }

    #[inline(always)]
    fn from_code(code: u64) -> Self {
        Self::from_bits(code as u32)
    }

    #[inline(always)]
    fn widen(self) -> f64 {
        self.into()
    }

    #[inline(always)]
    fn round(value: f64, mode: Mode) -> Self {
        match mode.rounding(32) {
            Rounding::NearestEven => value as f32,
            rounding => Self::from_bits(Format::F32.encode(value, rounding, false)),
        }
    }
}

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

/// Written without branches, so that it vectorises.
#[inline(always)]
pub(crate) fn extreme<T: Float>(a: T, b: T, greatest: bool, rule: NanRule) -> T {
    let kept = |x: T| (rule == NanRule::Keep) & x.nan() | (rule == NanRule::KeepSignalling) & x.signalling();
    let by_value = b.nan() | !a.nan() & (a.exceeds(b) == greatest);
    let chosen = if kept(a) | !kept(b) & by_value { a } else { b };
    if chosen.nan() { chosen.quieted() } else { chosen }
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
