//! Conversions among integers and the floats of 16 bits and more. Those to integers saturate, and make 0 of a NaN.

use super::integer::next_random;
use super::kernel::{Kernel, Value, lanes};
use crate::float::{Bf16, F16, Float, Format, Mode, Rounding};
use crate::ops::operand::Site;

fn rounding_to<From: Value, To: Float + Value>(widen: impl Fn(From) -> f64 + Copy + 'static, mode: Mode) -> Kernel {
    if mode.is_nearest(To::WIDTH) {
        lanes(move |x: From| To::round(widen(x), Mode::NEAREST))
    } else {
        lanes(move |x: From| To::round(widen(x), mode))
    }
}

fn between<From: Float + Value, To: Float + Value>(mode: Mode) -> Kernel {
    rounding_to::<From, To>(From::widen, mode)
}

fn from_integer<From: Value + Into<f64>, To: Float + Value>(mode: Mode) -> Kernel {
    rounding_to::<From, To>(From::into, mode)
}

/// To a 16-bit fraction of 1, signed or not.
fn normalised<From: Float + Value>(signed: bool) -> Kernel {
    let (least, scale) = if signed { (-1.0, 32767.0) } else { (0.0, 65535.0) };
    lanes(move |x: From| (x.widen().clamp(least, 1.0) * scale).round_ties_even() as i32 as u16)
}

fn stochastic(format: Format, x: f32, random: u32, mode: Mode) -> u16 {
    format.encode(x.into(), Rounding::Stochastic(random), format == Format::F16 && mode.has(Mode::FP16_OVERFLOW)) as u16
}

pub(super) fn kernel(site: &Site, name: &str) -> Option<Kernel> {
    let (mode, name) = (site.setting.mode, name.strip_prefix("cvt_")?);
    let narrow = if name.contains("bf16") { Format::BF16 } else { Format::F16 };
    Some(match name {
        "f32_f16" | "hi_f32_f16" => between::<F16, f32>(mode),
        "f16_f32" => between::<f32, F16>(mode),
        "f32_f64" => between::<f64, f32>(mode),
        "f64_f32" => between::<f32, f64>(mode),
        "f32_bf16" => Kernel { flushes: [Some(false); 2], ..lanes(|x: Bf16| f32::from_bits(u32::from(x.0) << 16)) },
        "sr_f16_f32" | "sr_bf16_f32" => lanes(move |x: f32, random: u32| stochastic(narrow, x, random, mode)),
        "sr_pk_f16_f32" | "sr_pk_bf16_f32" => lanes(move |a: f32, b: f32, random: u32| {
            u32::from(stochastic(narrow, a, random, mode))
                | u32::from(stochastic(narrow, b, next_random(random), mode)) << 16
        }),

        "f16_u16" => from_integer::<u16, F16>(mode),
        "f16_i16" => from_integer::<i16, F16>(mode),
        "f32_u32" => from_integer::<u32, f32>(mode),
        "f32_i32" => from_integer::<i32, f32>(mode),
        "f64_u32" => from_integer::<u32, f64>(mode),
        "f64_i32" => from_integer::<i32, f64>(mode),
        "f32_ubyte0" | "f32_ubyte1" | "f32_ubyte2" | "f32_ubyte3" => {
            let shift = 8 * name.strip_prefix("f32_ubyte")?.parse::<u32>().ok()?;
            lanes(move |x: u32| f32::from((x >> shift) as u8))
        }
        "off_f32_i4" => lanes(|x: i32| (x << 28 >> 28) as f32 / 16.0),

        "u16_f16" => lanes(|x: F16| x.widen() as u16),
        "i16_f16" => lanes(|x: F16| x.widen() as i16),
        "u32_f32" => lanes(|x: f32| x as u32),
        "i32_f32" => lanes(|x: f32| x as i32),
        "u32_f64" => lanes(|x: f64| x as u32),
        "i32_f64" => lanes(|x: f64| x as i32),
        "flr_i32_f32" | "floor_i32_f32" => lanes(|x: f32| x.floor() as i32),
        "rpi_i32_f32" | "nearest_i32_f32" => lanes(|x: f32| (f64::from(x) + 0.5).floor() as i32),
        "norm_i16_f16" | "norm_u16_f16" => normalised::<F16>(name.contains("i16")),
        "pk_u8_f32" | "pkaccum_u8_f32" => lanes(|x: f32, byte: u32, old: u32| {
            let shift = byte % 4 * 8;
            old & !(0xff << shift) | u32::from(x.round_ties_even() as u8) << shift
        }),
        _ => return None,
    })
}

/// For an instruction that converts two sources into the halves of one register, the conversion of one.
pub(super) fn paired(site: &Site, name: &str) -> Option<Kernel> {
    let mode = site.setting.mode;
    Some(match name {
        "pack_b32_f16" => lanes(|x: F16| x),
        "cvt_pk_f16_f32" => between::<f32, F16>(mode.to_nearest()),
        "cvt_pk_bf16_f32" => between::<f32, Bf16>(mode.to_nearest()).keeping_inputs(),
        "cvt_pkrtz_f16_f32" | "cvt_pk_rtz_f16_f32" => between::<f32, F16>(mode.toward_zero()),
        "cvt_pk_u16_u32" => lanes(|x: u32| x.min(0xffff) as u16),
        "cvt_pk_i16_i32" => lanes(|x: i32| x.clamp(-0x8000, 0x7fff) as i16),
        "cvt_pk_u16_f32" => lanes(|x: f32| x as u16),
        "cvt_pk_i16_f32" => lanes(|x: f32| x as i16),
        _ => match name.strip_prefix("cvt_pknorm_").or(name.strip_prefix("cvt_pk_norm_"))?.split_once('_')? {
            (to, "f16") => normalised::<F16>(to == "i16"),
            (to, _) => normalised::<f32>(to == "i16"),
        },
    })
}
