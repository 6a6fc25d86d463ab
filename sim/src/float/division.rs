//! The helpers from which compilers build division and argument reduction.

use super::{Float, Mode};

/// Scaling is by 2^64 for f32 and 2^128 for f64.
fn step<T: Float>() -> i32 {
    2 * T::WIDTH as i32
}

/// Scales `value`, which is the numerator or the denominator, so that the iteration meets no subnormal. The flag says
/// that only one of the two is scaled, so that `div_fmas` must scale the quotient back.
pub(crate) fn div_scale<T: Float>(value: T, denominator: T, numerator: T, mode: Mode) -> (T, bool) {
    let (d, n) = (denominator.widen(), numerator.widen());
    let least_normal = T::from_code(1 << T::MANTISSA).widen();
    let tiny = |x: f64| x.abs() < least_normal;
    let scaled = |direction: i32| value.ldexp(direction * step::<T>(), mode);
    let scaled_if = |which: f64, direction| if value.widen() == which { scaled(direction) } else { value };
    let huge_quotient = numerator.biased_exponent() - denominator.biased_exponent() >= (T::BIAS + 1) * 3 / 4;
    match () {
        () if n == 0.0 || d == 0.0 => (T::from_code(T::INFINITY).quieted(), false),
        () if huge_quotient => (scaled_if(d, 1), true),
        () if tiny(d) => (scaled(1), false),
        () if tiny(1.0 / d) && tiny(n / d) => (scaled_if(d, -1), true),
        () if tiny(1.0 / d) => (scaled(-1), false),
        () if tiny(n / d) => (scaled_if(n, 1), true),
        () if numerator.biased_exponent() <= T::MANTISSA as i32 + 1 => (scaled(1), false),
        () => (value, false),
    }
}

/// The last step of the iteration. A quotient that `div_scale` made smaller is still above 1, and one that it made
/// larger is still below, which tells which way to scale back.
#[inline(always)]
pub(crate) fn div_fmas<T: Float>(a: T, b: T, quotient: T, rescale: bool, mode: Mode) -> T {
    let direction = if quotient.biased_exponent() > T::BIAS { 1 } else { -1 };
    T::scaled_fma(a, b, quotient, if rescale { direction * step::<T>() } else { 0 }, mode)
}

/// Replaces `quotient` in the cases that the iteration gets wrong.
pub(crate) fn div_fixup<T: Float>(quotient: T, denominator: T, numerator: T, mode: Mode) -> T {
    let signed = |magnitude: u64| T::from_code((denominator.code() ^ numerator.code()) & T::SIGN | magnitude);
    let (d, n) = (denominator.magnitude(), numerator.magnitude());
    let underflows = numerator.biased_exponent() - denominator.biased_exponent() < -T::BIAS - T::MANTISSA as i32;
    match () {
        () if numerator.nan() => numerator.quieted(),
        () if denominator.nan() => denominator.quieted(),
        () if d == n && (d == 0 || d == T::INFINITY) => T::from_code(T::SIGN | T::INFINITY).quieted(),
        () if d == 0 || n == T::INFINITY => signed(T::INFINITY),
        () if d == T::INFINITY || n == 0 => signed(0),
        () if T::WIDTH == 16 => signed(quotient.magnitude()),
        // Scaling far out of range gives whatever the rounding mode makes of an underflow or overflow.
        () if underflows => signed(T::one().code()).ldexp(-4 * T::BIAS, mode),
        () if quotient.magnitude() >= T::INFINITY => signed(T::one().code()).ldexp(4 * T::BIAS, mode),
        () => signed(quotient.magnitude()),
    }
}

/// The binary fraction of 2/π.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
];

/// 53 bits of 2/π: the given segment of those that matter when `x` is reduced modulo π/2.
pub(crate) fn two_over_pi_segment(x: f64, segment: u32, mode: Mode) -> f64 {
    const KNOWN_BITS: usize = 1201;
    let exponent = x.biased_exponent();
    let start = (segment & 31) as usize * 53 + (exponent - 1077).max(0) as usize;
    let bit = |index: usize| if index < KNOWN_BITS { TWO_OVER_PI[index / 64] >> (63 - index % 64) & 1 } else { 0 };
    let bits = (start..start + 53).fold(0, |bits, index| bits << 1 | bit(index));
    (bits as f64).ldexp(-53 - start as i32 + if exponent >= 1968 { 128 } else { 0 }, mode)
}
