//! Floating-point arithmetic.

use std::f64::consts::TAU;

use isa::Role;

use super::kernel::{Kernel, Kind, Value, lanes};
use crate::float::{self, Bf16, F16, Float, Mode, NanRule, extreme};
use crate::ops::operand::Site;

pub(super) fn kernel(site: &Site, name: &str) -> Option<Kernel> {
    let mode = site.setting.mode;
    if name.contains("_mix") {
        return Some(mixed(site, name));
    }
    let (stem, ty) = name.rsplit_once('_')?;
    let quick = match ty {
        "f16" if mode.is_nearest(16) => nearest(
            stem,
            |a, b| F16::add(a, b, NEAREST),
            |a, b| F16::mul(a, b, NEAREST),
            |a, b, c| F16::fma(a, b, c, NEAREST),
        ),
        "f32" if mode.is_nearest(32) => nearest(stem, |a, b| a + b, |a, b| a * b, f32::mul_add),
        "f64" if mode.is_nearest(64) => nearest(stem, |a, b| a + b, |a, b| a * b, f64::mul_add),
        _ => None,
    };
    quick.or_else(|| match (stem, ty) {
        ("ldexp", "f16") => Some(lanes(move |x: F16, scale: i16| x.ldexp(scale.into(), mode))),
        ("trig_preop", "f64") => Some(lanes(move |x: f64, segment: u32| float::two_over_pi_segment(x, segment, mode))),
        (_, "f16") => any_width::<F16>(stem, mode),
        (_, "bf16") => any_width::<Bf16>(stem, mode.to_nearest()),
        (_, "f32") => only_f32(stem, mode).or_else(|| any_width::<f32>(stem, mode)),
        (_, "f64") => any_width::<f64>(stem, mode),
        _ => None,
    })
}

const NEAREST: Mode = Mode::NEAREST;

/// The commonest operations, in the default rounding mode. They give what `any_width`'s give, in loops that vectorise.
fn nearest<T: Float + Value>(
    stem: &str,
    add: impl Fn(T, T) -> T + Copy + 'static,
    mul: impl Fn(T, T) -> T + Copy + 'static,
    fma: impl Fn(T, T, T) -> T + Copy + 'static,
) -> Option<Kernel> {
    fn unary<T: Float + Value>(compute: impl Fn(f64) -> f64 + Copy + 'static) -> Kernel {
        lanes(move |x: T| T::round(compute(x.widen()), NEAREST))
    }
    Some(match stem {
        "add" => lanes(add),
        "sub" => lanes(move |a: T, b: T| add(a, b.negated())),
        "subrev" => lanes(move |a: T, b: T| add(b, a.negated())),
        "mul" => lanes(mul),
        "fma" | "fmac" | "fmaak" | "fmamk" => lanes(fma),
        "mad" | "mac" | "madak" | "madmk" => {
            lanes(move |a: T, b: T, c: T| add(mul(a, b).flushed(), c)).always_flushing()
        }
        "rcp" | "rcp_iflag" => approximation(unary::<T>(f64::recip)),
        "sqrt" => approximation(unary::<T>(f64::sqrt)),
        "rsq" => approximation(unary::<T>(|x| x.sqrt().recip())),
        "trunc" => unary::<T>(f64::trunc),
        "rndne" => unary::<T>(f64::round_ties_even),
        "ldexp" if T::WIDTH == 32 => lanes(|x: T, scale: i32| x.ldexp(scale, NEAREST)),
        "div_fmas" if T::WIDTH == 32 => {
            lanes(|a: T, b: T, c: T, rescale: bool| float::div_fmas(a, b, c, rescale, NEAREST)).keeping_inputs()
        }
        _ => return None,
    })
}

/// Hardware is within about an ulp of the true result, which we round once. For f32 it has no subnormals.
fn approximation(kernel: Kernel) -> Kernel {
    if kernel.result == Kind::Float(32) { kernel.always_flushing() } else { kernel }
}

/// Two roundings, and no subnormal product.
fn unfused<T: Float>(a: T, b: T, c: T, mode: Mode) -> T {
    T::add(T::mul(a, b, mode).flushed(), c, mode)
}

fn any_width<T: Float + Value>(stem: &str, mode: Mode) -> Option<Kernel> {
    let binary = |compute: fn(T, T, Mode) -> T| lanes(move |a: T, b: T| compute(a, b, mode));
    let ternary = |compute: fn(T, T, T, Mode) -> T| lanes(move |a: T, b: T, c: T| compute(a, b, c, mode));
    let unary = |compute: fn(f64) -> f64| lanes(move |x: T| T::round(compute(x.widen()), mode.to_nearest()));
    let approximate = |compute| approximation(unary(compute));
    Some(match stem {
        "add" => binary(T::add),
        "sub" => binary(|a, b, mode| T::add(a, b.negated(), mode)),
        "subrev" => binary(|a, b, mode| T::add(b, a.negated(), mode)),
        "mul" => binary(T::mul),
        "fma" | "fmac" | "fmaak" | "fmamk" => ternary(T::fma),
        "mad" | "mac" | "madak" | "madmk" => ternary(unfused).always_flushing(),
        "ldexp" => lanes(move |x: T, scale: i32| x.ldexp(scale, mode)),

        "floor" => unary(f64::floor),
        "ceil" => unary(f64::ceil),
        "trunc" => unary(f64::trunc),
        "rndne" => unary(f64::round_ties_even),
        // The result stays below 1, even for a tiny negative number.
        "fract" => lanes(move |x: T| match T::add(x, T::round(-x.widen().floor(), mode), mode) {
            fraction if fraction.code() == T::one().code() => T::from_code(fraction.code() - 1),
            fraction => fraction,
        }),
        "frexp_mant" => unary(|x| float::frexp(x).0),
        "frexp_exp_i32" => lanes(|x: T| float::frexp(x.widen()).1),
        "frexp_exp_i16" => lanes(|x: T| float::frexp(x.widen()).1 as i16),

        "rcp" | "rcp_iflag" => approximate(f64::recip),
        "sqrt" => approximate(f64::sqrt),
        "rsq" => approximate(|x| x.sqrt().recip()),
        "exp" | "exp_legacy" => approximate(f64::exp2),
        "log" | "log_legacy" => approximate(f64::log2),
        "sin" => unary(sine_of_turns),
        "cos" => unary(|turns| sine_of_turns(0.25 - (turns - turns.round()).abs())),
        "tanh" => unary(f64::tanh),

        "div_scale" => lanes(move |x: T, d: T, n: T| float::div_scale(x, d, n, mode)),
        "div_fmas" => {
            lanes(move |a: T, b: T, c: T, rescale: bool| float::div_fmas(a, b, c, rescale, mode)).keeping_inputs()
        }
        "div_fixup" => ternary(float::div_fixup),
        _ => return selection::<T>(stem, mode),
    })
}

/// Reduces the angle exactly first, so that whole and half turns give exactly 0.
fn sine_of_turns(turns: f64) -> f64 {
    let reduced = if turns == 0.0 { turns } else { turns - turns.round_ties_even() };
    let folded = if reduced.abs() > 0.25 { 0.5f64.copysign(reduced) - reduced } else { reduced };
    (folded * TAU).sin()
}

/// Minima, maxima and medians.
fn selection<T: Float + Value>(stem: &str, mode: Mode) -> Option<Kernel> {
    let (stem, rule) = match stem.strip_suffix("_num") {
        Some(stem) => (stem.to_string(), NanRule::Ignore),
        None if stem.contains("imum") => (stem.replace("imum", ""), NanRule::Keep),
        None => (stem.to_string(), if mode.has(Mode::IEEE) { NanRule::KeepSignalling } else { NanRule::Ignore }),
    };

    let three = |first, second| lanes(move |a: T, b: T, c: T| extreme(extreme(a, b, first, rule), c, second, rule));
    Some(match stem.as_str() {
        "min" => lanes(move |a: T, b: T| extreme(a, b, false, rule)),
        "max" => lanes(move |a: T, b: T| extreme(a, b, true, rule)),
        "min3" => three(false, false),
        "max3" => three(true, true),
        "minmax" => three(false, true),
        "maxmin" => three(true, false),
        "med3" => lanes(move |a: T, b: T, c: T| {
            let pick = |a, b, greatest| extreme(a, b, greatest, rule);
            match pick(pick(a, b, true), c, true).widen() {
                _ if a.nan() || b.nan() || c.nan() => pick(pick(a, b, false), c, false),
                greatest if greatest == a.widen() => pick(b, c, true),
                greatest if greatest == b.widen() => pick(a, c, true),
                _ => pick(a, b, true),
            }
        }),
        _ => return None,
    })
}

/// Direct3D 9's products, in which zero times anything is zero, and the cube map helpers.
fn only_f32(stem: &str, mode: Mode) -> Option<Kernel> {
    let ternary = |compute: fn(f32, f32, f32, Mode) -> f32| lanes(move |a: f32, b: f32, c: f32| compute(a, b, c, mode));
    fn product(a: f32, b: f32, mode: Mode) -> f32 {
        if a == 0.0 || b == 0.0 { 0.0 } else { Float::mul(a, b, mode) }
    }
    Some(match stem {
        "mul_legacy" | "mul_dx9_zero" => lanes(move |a: f32, b: f32| product(a, b, mode)),
        "mad_legacy" | "mac_legacy" => {
            ternary(|a, b, c, mode| Float::add(product(a, b, mode).flushed(), c, mode)).always_flushing()
        }
        "fma_legacy" | "fmac_legacy" | "fma_dx9_zero" | "fmac_dx9_zero" => {
            ternary(|a, b, c, mode| if a == 0.0 || b == 0.0 { c } else { Float::fma(a, b, c, mode) })
        }
        "mullit" => ternary(|a, b, c, mode| if b > f32::MIN && c > 0.0 { product(a, b, mode) } else { f32::MIN }),
        "cubeid" => ternary(|x, y, z, _| cube(x, y, z)[0]),
        "cubesc" => ternary(|x, y, z, _| cube(x, y, z)[1]),
        "cubetc" => ternary(|x, y, z, _| cube(x, y, z)[2]),
        "cubema" => ternary(|x, y, z, _| cube(x, y, z)[3]),
        _ => return None,
    })
}

/// The face that a direction points at, the two coordinates on it, and twice the major axis.
fn cube(x: f32, y: f32, z: f32) -> [f32; 4] {
    match (z.abs() >= x.abs() && z.abs() >= y.abs(), y.abs() >= x.abs()) {
        (true, _) if z < 0.0 => [5.0, -x, -y, 2.0 * z],
        (true, _) => [4.0, x, -y, 2.0 * z],
        (_, true) if y < 0.0 => [3.0, x, -z, 2.0 * y],
        (_, true) => [2.0, x, z, 2.0 * y],
        _ if x < 0.0 => [1.0, z, -y, 2.0 * x],
        _ => [0.0, -z, -y, 2.0 * x],
    }
}

/// The type of a mixed-precision operation's source.
pub(super) fn mixed_source(site: &Site, index: usize) -> Kind {
    match site.bit(Role::OpSelHi, index) {
        false => Kind::Float(32),
        true if site.name().ends_with("bf16") => Kind::Bf16,
        true => Kind::Float(16),
    }
}

/// A multiply-add in f32, of sources that may be halves, to a result that may be one.
fn mixed(site: &Site, name: &str) -> Kernel {
    let (mode, fused, kinds) =
        (site.setting.mode, name.starts_with("fma"), [0, 1, 2].map(|index| mixed_source(site, index)));
    let compute = move |codes: [u32; 3]| {
        let [a, b, c] = std::array::from_fn(|index| match kinds[index] {
            Kind::Float(16) => F16(codes[index] as u16).widen() as f32,
            Kind::Bf16 => f32::from_bits(codes[index] << 16),
            _ => f32::from_bits(codes[index]),
        });
        if fused { Float::fma(a, b, c, mode) } else { unfused(a.flushed(), b.flushed(), c.flushed(), mode).flushed() }
    };
    match name.rsplit_once('_') {
        _ if name.contains("mix_") => lanes(move |a: u32, b: u32, c: u32| compute([a, b, c])),
        Some((_, "bf16")) => {
            lanes(move |a: u32, b: u32, c: u32| Bf16::round(compute([a, b, c]).into(), mode.to_nearest()))
        }
        _ => lanes(move |a: u32, b: u32, c: u32| F16::round(compute([a, b, c]).into(), mode)),
    }
}
