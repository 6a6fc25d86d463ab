//! What atomics compute, in every memory and under every spelling.

use isa::{Encoding, Feature};

use crate::float::{Bf16, F16, Float, Mode, NanRule, extreme};
use crate::ops::operand::Site;
use crate::stop::Fault;

/// From the old value and two operands to the new value. Only the low `size` bytes of the result count.
type Compute = Box<dyn Fn(u64, u64, u64) -> u64>;

pub(super) struct Atomic {
    pub size: usize,
    pub compute: Compute,
}

impl Atomic {
    /// `name` is the mnemonic after `ds_` or `atomic_`.
    pub fn parse(site: &Site, name: &str) -> Result<Self, Fault> {
        let mut parts: Vec<&str> = name.split('_').filter(|part| !matches!(*part, "rtn" | "num")).collect();
        let ty = parts.pop_if(|part| part.ends_with(|last: char| last.is_ascii_digit())).unwrap_or("");
        let (size, stem) = (if ty.ends_with("64") || ty == "x2" { 8 } else { 4 }, parts.join("_"));
        // Before gfx11 the type is a prefix of the operation, if it matters.
        let (kind, stem) = match stem.as_str() {
            "smin" | "smax" => ("i", &stem[1..]),
            "umin" | "umax" | "fmin" | "fmax" | "fcmpswap" => stem.split_at(1),
            stem => (ty.trim_end_matches(char::is_numeric), stem),
        };

        // LDS follows the wave's denormal mode. Memory has its own, which on older chips flushes f32 sums.
        let flushes = match site.inst.encoding() {
            Encoding::Ds => site.setting.mode.flushes_results(8 * size as u32),
            _ => stem == "add" && size == 4 && !site.gpu.has(Feature::MemoryAtomicFAddF32DenormalSupport),
        };
        let compute = match (kind, stem) {
            ("bf", "pk_add") => Some(packed_sum::<Bf16>()),
            ("f", "pk_add") => Some(packed_sum::<F16>()),
            ("f", _) if size == 4 => real::<f32>(stem, flushes),
            ("f", _) => real::<f64>(stem, flushes),
            _ => integer(stem, u64::from(kind == "i") << (8 * size - 1)),
        };
        Ok(Self { size, compute: compute.ok_or_else(|| site.unimplemented())? })
    }
}

/// `sign` is the sign bit for a signed operation, and else 0.
fn integer(stem: &str, sign: u64) -> Option<Compute> {
    let compute: fn(u64, u64, u64) -> u64 = match stem {
        "min" => return Some(Box::new(move |old, a, _| (old ^ sign).min(a ^ sign) ^ sign)),
        "max" => return Some(Box::new(move |old, a, _| (old ^ sign).max(a ^ sign) ^ sign)),
        "add" => |old, a, _| old.wrapping_add(a),
        "sub" => |old, a, _| old.wrapping_sub(a),
        "rsub" => |old, a, _| a.wrapping_sub(old),
        "and" => |old, a, _| old & a,
        "or" => |old, a, _| old | a,
        "xor" => |old, a, _| old ^ a,
        "mskor" => |old, mask, bits| old & !mask | bits,
        "inc" => |old, limit, _| if old >= limit { 0 } else { old + 1 },
        "dec" => |old, limit, _| if old == 0 || old > limit { limit } else { old - 1 },
        "csub" | "sub_clamp" => |old, a, _| old.saturating_sub(a),
        "cond_sub" => |old, a, _| old.checked_sub(a).unwrap_or(old),
        "wrap" => |old, a, b| old.checked_sub(a).unwrap_or(old + b),
        "swap" | "wrxchg" | "storexchg" => |_, new, _| new,
        "cmpswap" | "cmpstore" => |old, new, expected| if old == expected { new } else { old },
        "cmpst" => |old, expected, new| if old == expected { new } else { old },
        _ => return None,
    };
    Some(Box::new(compute))
}

fn real<T: Float>(stem: &str, flushes: bool) -> Option<Compute> {
    let compute: fn(T, T, T) -> T = match stem {
        "add" => |old, a, _| T::add(old, a, Mode::NEAREST),
        "min" => |old, a, _| extreme(old, a, false, NanRule::Ignore),
        "max" => |old, a, _| extreme(old, a, true, NanRule::Ignore),
        "cmpswap" | "cmpstore" => |old, new, expected| if old.widen() == expected.widen() { new } else { old },
        "cmpst" => |old, expected, new| if old.widen() == expected.widen() { new } else { old },
        _ => return None,
    };
    let flushes = flushes && stem == "add";
    let flush = move |x: T| if flushes { x.flushed() } else { x };
    Some(Box::new(move |old, a, b| {
        let [old, a, b] = [old, a, b].map(|code| flush(T::from_code(code)));
        flush(compute(old, a, b)).code()
    }))
}

fn packed_sum<T: Float>() -> Compute {
    let half = |old: u64, a: u64, shift: u32| {
        T::add(T::from_code(old >> shift), T::from_code(a >> shift), Mode::NEAREST).code() << shift
    };
    Box::new(move |old, a, _| half(old, a, 0) | half(old, a, 16))
}
