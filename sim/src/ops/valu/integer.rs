//! Integer and bitwise operations.

use isa::Role;

use super::kernel::{Kernel, LaneId, Value, lanes};
use crate::ops::operand::Site;

trait Integer: Value + Ord + Into<i128> {
    const LEAST: i128;
    const GREATEST: i128;

    fn wrap(value: i128) -> Self;

    fn saturate(value: i128) -> Self {
        Self::wrap(value.clamp(Self::LEAST, Self::GREATEST))
    }

    fn fit(value: i128, clamp: bool) -> Self {
        if clamp { Self::saturate(value) } else { Self::wrap(value) }
    }
}

macro_rules! integers {
    ($($type:ty),*) => {$(
        impl Integer for $type {
            const LEAST: i128 = Self::MIN as i128;
            const GREATEST: i128 = Self::MAX as i128;

            #[inline(always)]
            fn wrap(value: i128) -> Self {
                value as Self
            }
        }
    )*};
}
integers!(u16, i16, u32, i32, u64, i64);

/// An operation whose exact result wraps, or with `clamp` saturates. Each gets a loop of its own, so that the usual
/// one stays narrow.
macro_rules! exact {
    ($clamp:expr, |$($argument:ident: $type:ty),*| -> $result:ty $body:block) => {
        if $clamp {
            lanes(|$($argument: $type),*| { $(let $argument: i128 = $argument.into();)* <$result>::saturate($body) })
        } else {
            lanes(|$($argument: $type),*| { $(let $argument: i128 = $argument.into();)* <$result>::wrap($body) })
        }
    };
}

/// Operations that exist for several widths and both signs.
fn of_type<T: Integer>(stem: &str, clamp: bool) -> Option<Kernel> {
    Some(match stem {
        "add" => exact!(clamp, |a: T, b: T| -> T { a + b }),
        "sub" => exact!(clamp, |a: T, b: T| -> T { a - b }),
        "min" => lanes(|a: T, b: T| a.min(b)),
        "max" => lanes(|a: T, b: T| a.max(b)),
        "mul_lo" | "mul" => lanes(|a: T, b: T| T::wrap(a.into().wrapping_mul(b.into()))),
        // The rest are rare, and share one loop.
        _ => {
            let compute: fn(i128, i128, i128) -> i128 = match stem {
                "mad" => |a, b, c| a * b + c,
                "min3" => |a, b, c| a.min(b).min(c),
                "max3" => |a, b, c| a.max(b).max(c),
                "med3" => |a, b, c| c.clamp(a.min(b), a.max(b)),
                "minmax" => |a, b, c| a.min(b).max(c),
                "maxmin" => |a, b, c| a.max(b).min(c),
                "add_min" => |a, b, c| T::saturate(a + b).into().min(c),
                "add_max" => |a, b, c| T::saturate(a + b).into().max(c),
                _ => return None,
            };
            lanes(move |a: T, b: T, c: T| T::fit(compute(a.into(), b.into(), c.into()), clamp))
        }
    })
}

fn unsigned_24(x: i128) -> i128 {
    x & 0xff_ffff
}

fn signed_24(x: i128) -> i128 {
    ((x as i32) << 8 >> 8).into()
}

/// `a + b + carry` or `a - b - borrow`, and the carry or borrow out.
#[inline(always)]
fn chained(a: u32, b: u32, carry: bool, subtract: bool, clamp: bool) -> (u32, bool) {
    let step = if subtract { u32::overflowing_sub } else { u32::overflowing_add };
    let (partial, first) = step(a, b);
    let (result, second) = step(partial, carry.into());
    let limit = if subtract { 0 } else { u32::MAX };
    (if clamp && (first | second) { limit } else { result }, first | second)
}

fn position_or_none(count: u32) -> u32 {
    if count == 32 { u32::MAX } else { count }
}

/// Each bit of the result is the table's bit number `4a + 2b + c`.
fn truth_table(table: u32, a: u32, b: u32, c: u32) -> u32 {
    let all_if = |bit: u32| (table >> bit & 1).wrapping_neg();
    let select = |mask: u32, one: u32, zero: u32| mask & one | !mask & zero;
    let given_a =
        |first| select(b, select(c, all_if(first + 3), all_if(first + 2)), select(c, all_if(first + 1), all_if(first)));
    select(a, given_a(4), given_a(0))
}

fn permute_bytes(high: u32, low: u32, selectors: u32) -> u32 {
    let bytes = u64::from(high) << 32 | u64::from(low);
    u32::from_le_bytes(selectors.to_le_bytes().map(|selector| match selector {
        0..8 => (bytes >> (8 * selector)) as u8,
        8..12 => ((bytes >> (16 * (selector - 8) + 8)) as i8 >> 7) as u8,
        12 => 0,
        _ => 0xff,
    }))
}

/// The sum of absolute differences of bytes. With `masked`, reference bytes of 0 are left out.
fn byte_differences(a: u32, reference: u32, masked: bool) -> i128 {
    let pairs = a.to_le_bytes().into_iter().zip(reference.to_le_bytes());
    pairs.filter(|&(_, reference)| !masked || reference != 0).map(|(a, b)| i128::from(a.abs_diff(b))).sum()
}

pub(super) fn next_random(state: u32) -> u32 {
    state << 1 ^ if state >> 31 != 0 { 197 } else { 0 }
}

pub(super) fn kernel(site: &Site, name: &str) -> Option<Kernel> {
    let (clamp, table) = (site.bit(Role::Clamp, 0), site.field(Role::Bitop3));
    Some(match name {
        "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => lanes(|a: u32| a),
        "mov_b16" => lanes(|a: u16| a),
        "mov_b64" => lanes(|a: u64| a),
        "cndmask_b32" => lanes(|a: u32, b: u32, second: bool| if second { b } else { a }),
        "cndmask_b16" => lanes(|a: u16, b: u16, second: bool| if second { b } else { a }),

        "not_b32" => lanes(|a: u32| !a),
        "and_b32" => lanes(|a: u32, b: u32| a & b),
        "or_b32" => lanes(|a: u32, b: u32| a | b),
        "xor_b32" => lanes(|a: u32, b: u32| a ^ b),
        "xnor_b32" => lanes(|a: u32, b: u32| !(a ^ b)),
        "not_b16" => lanes(|a: u16| !a),
        "and_b16" => lanes(|a: u16, b: u16| a & b),
        "or_b16" => lanes(|a: u16, b: u16| a | b),
        "xor_b16" => lanes(|a: u16, b: u16| a ^ b),
        "or3_b32" => lanes(|a: u32, b: u32, c: u32| a | b | c),
        "xor3_b32" => lanes(|a: u32, b: u32, c: u32| a ^ b ^ c),
        "and_or_b32" => lanes(|a: u32, b: u32, c: u32| a & b | c),
        "bfi_b32" => lanes(|a: u32, b: u32, c: u32| a & b | !a & c),
        "bitop3_b32" => lanes(move |a: u32, b: u32, c: u32| truth_table(table, a, b, c)),
        "bitop3_b16" => lanes(move |a: u16, b: u16, c: u16| truth_table(table, a.into(), b.into(), c.into()) as u16),
        "bitop2_b32" => lanes(move |a: u32, b: u32| truth_table(table, a, b, 0)),

        "lshlrev_b16" => lanes(|count: u16, a: u16| a.wrapping_shl(count.into())),
        "lshrrev_b16" => lanes(|count: u16, a: u16| a.wrapping_shr(count.into())),
        "ashrrev_i16" => lanes(|count: u16, a: i16| a.wrapping_shr(count.into())),
        "lshlrev_b32" => lanes(|count: u32, a: u32| a.wrapping_shl(count)),
        "lshrrev_b32" => lanes(|count: u32, a: u32| a.wrapping_shr(count)),
        "ashrrev_i32" => lanes(|count: u32, a: i32| a.wrapping_shr(count)),
        "lshlrev_b64" => lanes(|count: u32, a: u64| a.wrapping_shl(count)),
        "lshrrev_b64" => lanes(|count: u32, a: u64| a.wrapping_shr(count)),
        "ashrrev_i64" => lanes(|count: u32, a: i64| a.wrapping_shr(count)),
        "lshl_or_b32" => lanes(|a: u32, count: u32, c: u32| a.wrapping_shl(count) | c),
        "lshl_add_u32" => lanes(|a: u32, count: u32, c: u32| a.wrapping_shl(count).wrapping_add(c)),
        "lshl_add_u64" => lanes(|a: u64, count: u32, c: u64| (a << (count & 7)).wrapping_add(c)),
        "add_lshl_u32" => lanes(|a: u32, b: u32, count: u32| a.wrapping_add(b).wrapping_shl(count)),
        "alignbit_b32" => {
            lanes(|a: u32, b: u32, count: u32| ((u64::from(a) << 32 | u64::from(b)) >> (count & 31)) as u32)
        }
        "alignbyte_b32" => {
            lanes(|a: u32, b: u32, count: u32| ((u64::from(a) << 32 | u64::from(b)) >> (count % 4 * 8)) as u32)
        }
        "perm_b32" => lanes(permute_bytes),

        "bfe_u32" => lanes(|a: u32, first: u32, width: u32| a.wrapping_shr(first) & !u32::MAX.wrapping_shl(width)),
        "bfe_i32" => lanes(|a: i32, first: u32, width: u32| {
            let spare = 32 - width % 32;
            a.wrapping_shr(first).unbounded_shl(spare).wrapping_shr(spare)
        }),
        "bfm_b32" => lanes(|width: u32, first: u32| (!u32::MAX.wrapping_shl(width)).wrapping_shl(first)),
        "bfrev_b32" => lanes(u32::reverse_bits),
        "ffbh_u32" | "clz_i32_u32" => lanes(|a: u32| position_or_none(a.leading_zeros())),
        "ffbl_b32" | "ctz_i32_b32" => lanes(|a: u32| position_or_none(a.trailing_zeros())),
        "ffbh_i32" | "cls_i32" => lanes(|a: i32| position_or_none((a ^ a >> 31).leading_zeros())),
        "bcnt_u32_b32" => lanes(|a: u32, b: u32| a.count_ones().wrapping_add(b)),
        "mbcnt_lo_u32_b32" | "mbcnt_hi_u32_b32" => {
            let first = if name.contains("_hi_") { 32 } else { 0 };
            lanes(move |a: u32, b: u32, LaneId(lane)| {
                (a & !u32::MAX.unbounded_shl(lane.saturating_sub(first))).count_ones().wrapping_add(b)
            })
        }
        "prng_b32" => lanes(next_random),

        "subrev_u32" => exact!(clamp, |a: u32, b: u32| -> u32 { b - a }),
        "subrev_u16" => exact!(clamp, |a: u16, b: u16| -> u16 { b - a }),
        "add3_u32" => lanes(|a: u32, b: u32, c: u32| a.wrapping_add(b).wrapping_add(c)),
        "xad_u32" => lanes(|a: u32, b: u32, c: u32| (a ^ b).wrapping_add(c)),
        "add_co_u32" => lanes(move |a: u32, b: u32| chained(a, b, false, false, clamp)),
        "sub_co_u32" => lanes(move |a: u32, b: u32| chained(a, b, false, true, clamp)),
        "subrev_co_u32" => lanes(move |a: u32, b: u32| chained(b, a, false, true, clamp)),
        "addc_co_u32" | "add_co_ci_u32" => lanes(move |a: u32, b: u32, carry: bool| chained(a, b, carry, false, clamp)),
        "subb_co_u32" | "sub_co_ci_u32" => {
            lanes(move |a: u32, b: u32, borrow: bool| chained(a, b, borrow, true, clamp))
        }
        "subbrev_co_u32" | "subrev_co_ci_u32" => {
            lanes(move |a: u32, b: u32, borrow: bool| chained(b, a, borrow, true, clamp))
        }

        "mul_hi_u32" => lanes(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        "mul_hi_i32" => lanes(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32),
        "mul_u32_u24" => exact!(clamp, |a: u32, b: u32| -> u32 { unsigned_24(a) * unsigned_24(b) }),
        "mul_i32_i24" => exact!(clamp, |a: u32, b: u32| -> i32 { signed_24(a) * signed_24(b) }),
        "mul_hi_u32_u24" => lanes(|a: u32, b: u32| ((unsigned_24(a.into()) * unsigned_24(b.into())) >> 32) as u32),
        "mul_hi_i32_i24" => lanes(|a: u32, b: u32| ((signed_24(a.into()) * signed_24(b.into())) >> 32) as u32),
        "mad_u32_u24" => exact!(clamp, |a: u32, b: u32, c: u32| -> u32 { unsigned_24(a) * unsigned_24(b) + c }),
        "mad_i32_i24" => exact!(clamp, |a: u32, b: u32, c: i32| -> i32 { signed_24(a) * signed_24(b) + c }),
        "mad_u32_u16" => exact!(clamp, |a: u16, b: u16, c: u32| -> u32 { a * b + c }),
        "mad_i32_i16" => exact!(clamp, |a: i16, b: i16, c: i32| -> i32 { a * b + c }),
        "mad_u64_u32" | "mad_co_u64_u32" => lanes(move |a: u32, b: u32, c: u64| {
            let (sum, carry) = (u64::from(a) * u64::from(b)).overflowing_add(c);
            (if clamp && carry { u64::MAX } else { sum }, carry)
        }),
        // The flag is bit 64 of the exact result.
        "mad_i64_i32" | "mad_co_i64_i32" => lanes(move |a: i32, b: i32, c: i64| {
            let sum = i128::from(i64::from(a) * i64::from(b)) + i128::from(c);
            (i64::fit(sum, clamp), sum < 0)
        }),

        "sad_u8" | "sad_hi_u8" | "msad_u8" => {
            let (masked, shift) = (name == "msad_u8", if name == "sad_hi_u8" { 16 } else { 0 });
            lanes(move |a: u32, b: u32, c: u32| {
                u32::fit((byte_differences(a, b, masked) << shift) + i128::from(c), clamp)
            })
        }
        "sad_u16" => exact!(clamp, |a: u32, b: u32, c: u32| -> u32 {
            ((a & 0xffff) - (b & 0xffff)).abs() + ((a >> 16) - (b >> 16)).abs() + c
        }),
        "sad_u32" => exact!(clamp, |a: u32, b: u32, c: u32| -> u32 { (a - b).abs() + c }),
        "qsad_pk_u16_u8" | "mqsad_pk_u16_u8" => {
            let masked = name.starts_with('m');
            lanes(move |a: u64, b: u32, c: u64| {
                let sum =
                    |n: u32| byte_differences((a >> (8 * n)) as u32, b, masked) + i128::from((c >> (16 * n)) as u16);
                (0..4).map(|n| u64::from(u16::fit(sum(n), clamp)) << (16 * n)).sum::<u64>()
            })
        }
        "lerp_u8" => lanes(|a: u32, b: u32, c: u32| {
            let mean = |shift: u32| ((a >> shift & 0xff) + (b >> shift & 0xff) + (c >> shift & 1)) >> 1 << shift;
            [0, 8, 16, 24].map(mean).into_iter().sum::<u32>()
        }),

        "cvt_u32_u16" => lanes(|a: u16| u32::from(a)),
        "cvt_i32_i16" => lanes(|a: i16| i32::from(a)),
        "sat_pk_u8_i16" => {
            lanes(|a: u32| u16::from_le_bytes([a, a >> 16].map(|half| (half as i16).clamp(0, 255) as u8)))
        }
        "sat_pk4_i4_i8" | "sat_pk4_u4_u8" => {
            let signed = name.ends_with("i8");
            let nibble =
                move |byte: u8| if signed { (byte as i8).clamp(-8, 7) as u16 & 15 } else { byte.min(15).into() };
            lanes(move |a: u32| a.to_be_bytes().into_iter().fold(0u16, |packed, byte| packed << 4 | nibble(byte)))
        }
        "ashr_pk_i8_i32" | "ashr_pk_u8_i32" => {
            let least = if name.contains("i8") { -128 } else { 0 };
            lanes(move |a: i32, b: i32, count: u32| {
                u16::from_le_bytes([a, b].map(|x| x.wrapping_shr(count).clamp(least, least + 255) as u8))
            })
        }

        _ => match name.rsplit_once('_')? {
            (stem, "u16") => of_type::<u16>(stem, clamp)?,
            (stem, "i16") => of_type::<i16>(stem, clamp)?,
            (stem, "u32") => of_type::<u32>(stem, clamp)?,
            (stem, "i32") => of_type::<i32>(stem, clamp)?,
            (stem, "u64") => of_type::<u64>(stem, clamp)?,
            (stem, "i64") => of_type::<i64>(stem, clamp)?,
            _ => return None,
        },
    })
}
