//! Dot products. The floating-point ones round after each step, in the order that AMD's guides give.

use isa::{Encoding, Role};

use super::kernel::{Kernel, lanes};
use super::pipeline::Source;
use crate::float::{Bf16, F16, Float, Format};
use crate::ops::operand::Site;

/// `neg_lo` and `neg_hi` negate the halves of 16-bit floats, and `neg_lo` the accumulator. The forms that accumulate
/// into their destination have no `neg_hi`, and use `abs` for it.
pub(super) fn modify_source(site: &Site, source: Source, index: usize) -> Source {
    let sign_if = |role, bit: u32| u32::from(site.bit(role, index)) << bit;
    let flip = match index {
        2 if site.name().contains("_f32_") => sign_if(Role::Neg, 31),
        _ if site.name().ends_with("f16") => sign_if(Role::Neg, 15) | sign_if(Role::NegHi, 31) | sign_if(Role::Abs, 31),
        _ => 0,
    };
    Source { flip, ..source }
}

/// Rearranges a pair of halves as `op_sel` and `op_sel_hi` say.
fn selector(site: &Site, index: usize) -> impl Fn(u32) -> u32 + Copy + use<> {
    let applies = site.inst.encoding() == Encoding::Vop3p && site.name().ends_with("16");
    let shift =
        |role, default| 16 * site.inst.field(role).filter(|_| applies).map_or(default, |bits| bits >> index & 1);
    let (low, high) = (shift(Role::OpSel, 0), shift(Role::OpSelHi, 1));
    move |word| word >> low & 0xffff | word >> high << 16
}

fn products(formats: [Format; 2], a: u32, b: u32) -> impl Iterator<Item = f32> {
    let shifts = (0..32).step_by(formats[0].bits() as usize);
    shifts.map(move |shift| (formats[0].decode(a >> shift) * formats[1].decode(b >> shift)) as f32)
}

pub(super) fn kernel(site: &Site, name: &str) -> Option<Kernel> {
    let parts: Vec<&str> = name.strip_prefix("dot")?.split('_').collect();
    let (&[variant, result, first, ..], &[.., second]) = (&parts[..], &parts[..]) else { return None };
    let (select_a, select_b, mode) = (selector(site, 0), selector(site, 1), site.setting.mode.to_nearest());

    if let (Some(first), Some(second)) = (Format::named(first, false), Format::named(second, false)) {
        let addend_last = variant == "2" && name.ends_with("f32_bf16");
        let dot = move |a: u32, b: u32, c: f32| {
            let products = products([first, second], select_a(a), select_b(b));
            if addend_last { products.sum::<f32>() + c } else { products.fold(c, |sum, product| sum + product) }
        };
        return Some(match result {
            "f16" => lanes(move |a: u32, b: u32, c: F16| F16::round(dot(a, b, c.widen() as f32).into(), mode)),
            "bf16" => lanes(move |a: u32, b: u32, c: Bf16| Bf16::round(dot(a, b, c.widen() as f32).into(), mode)),
            _ => lanes(dot),
        });
    }

    let bits: u32 = first.trim_start_matches(['i', 'u']).parse().ok()?;
    // In the `iu` forms, `neg_lo` says which factors are signed.
    let signed =
        [0, 1].map(|index| if first.starts_with("iu") { site.bit(Role::Neg, index) } else { first.starts_with('i') });
    let (signed_result, clamp) = (result == "i32", site.bit(Role::Clamp, 0));
    let element = move |word: u32, shift: u32, signed: bool| {
        let top = word >> shift << (32 - bits);
        if signed { i64::from(top as i32 >> (32 - bits)) } else { i64::from(top >> (32 - bits)) }
    };
    Some(lanes(move |a: u32, b: u32, c: u32| {
        let (a, b) = (select_a(a), select_b(b));
        let sum: i64 = (0..32 / bits).map(|n| element(a, n * bits, signed[0]) * element(b, n * bits, signed[1])).sum();
        match (clamp, signed_result) {
            (false, _) => c.wrapping_add(sum as u32),
            (true, true) => (sum + i64::from(c as i32)).clamp(i32::MIN.into(), i32::MAX.into()) as u32,
            (true, false) => (sum + i64::from(c)).min(u32::MAX.into()) as u32,
        }
    }))
}
