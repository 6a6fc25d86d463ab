//! Scalar integer arithmetic. Scalar floating point is the vector unit's, on one lane.

use isa::{Encoding, Role};

use super::operand::{Scalar, ScalarDest, Site};
use super::valu::compare::Predicate;
use super::{Run, run};
use crate::emulator::waits::Span;
use crate::emulator::wave::{EXEC, M0};
use crate::stop::Fault;

/// Operands of 32 bits are zero-extended.
#[derive(Clone, Copy)]
struct Inputs {
    a: u64,
    b: u64,
    /// The destination's old value.
    d: u64,
    scc: bool,
    /// The width of the operation.
    bits: u32,
}

impl Inputs {
    fn signed(self, value: u64) -> i64 {
        (value << (64 - self.bits)) as i64 >> (64 - self.bits)
    }

    /// A shift count or a bit's number.
    fn position(self, value: u64) -> u32 {
        value as u32 & (self.bits - 1)
    }

    fn ones(self) -> u64 {
        low_bits(self.bits)
    }

    /// How many bits lie above the highest set one, or -1.
    fn leading(self, value: u64) -> u64 {
        if value == 0 { u64::MAX } else { (value.leading_zeros() + self.bits - 64).into() }
    }
}

fn low_bits(count: u32) -> u64 {
    u64::MAX.unbounded_shr(64 - count.min(64))
}

fn trailing(value: u64) -> u64 {
    if value == 0 { u64::MAX } else { value.trailing_zeros().into() }
}

/// The low 32 bits, and whether there are more: a carry, or for a negative number a borrow.
fn carried(value: u64) -> (u64, bool) {
    (value, value >> 32 != 0)
}

fn overflowed(value: i64) -> (u64, bool) {
    (value as u64, i32::try_from(value).is_err())
}

fn choose(first: bool, x: Inputs) -> (u64, bool) {
    (if first { x.a } else { x.b }, first)
}

fn extract(x: Inputs, signed: bool) -> u64 {
    let width = (x.b as u32 >> 16 & 0x7f).min(x.bits);
    let shifted = if signed { (x.signed(x.a) >> x.position(x.b)) as u64 } else { x.a >> x.position(x.b) };
    if signed && width != 0 { Inputs { bits: width, ..x }.signed(shifted) as u64 } else { shifted & low_bits(width) }
}

/// Sets `each` bits of the result for each group of `group` bits that is not all zero.
fn regroup(value: u64, group: u32, each: u32) -> u64 {
    let groups = (0..64 / group.max(each)).filter(|index| value >> (index * group) & low_bits(group) != 0);
    groups.fold(0, |result, index| result | low_bits(each) << (index * each))
}

enum Operation {
    /// Leaves SCC alone.
    Plain(fn(Inputs) -> u64),
    /// SCC tells whether the result is not zero.
    Tested(fn(Inputs) -> u64),
    Flagged(fn(Inputs) -> (u64, bool)),
}

fn logic(name: &str) -> Option<fn(Inputs) -> u64> {
    Some(match name {
        "and" => |x| x.a & x.b,
        "or" => |x| x.a | x.b,
        "xor" => |x| x.a ^ x.b,
        "nand" => |x| !(x.a & x.b),
        "nor" => |x| !(x.a | x.b),
        "xnor" => |x| !(x.a ^ x.b),
        "andn1" | "and_not0" => |x| !x.a & x.b,
        "orn1" | "or_not0" => |x| !x.a | x.b,
        "andn2" | "and_not1" => |x| x.a & !x.b,
        "orn2" | "or_not1" => |x| x.a | !x.b,
        _ => return None,
    })
}

fn operation(name: &str, stem: &str) -> Option<Operation> {
    use Operation::{Flagged, Plain, Tested};
    Some(match (name, stem) {
        ("add_u32" | "add_co_u32", _) => Flagged(|x| carried(x.a + x.b)),
        ("sub_u32" | "sub_co_u32", _) => Flagged(|x| carried(x.a.wrapping_sub(x.b))),
        ("addc_u32" | "add_co_ci_u32", _) => Flagged(|x| carried(x.a + x.b + u64::from(x.scc))),
        ("subb_u32" | "sub_co_ci_u32", _) => Flagged(|x| carried(x.a.wrapping_sub(x.b + u64::from(x.scc)))),
        ("add_i32" | "add_co_i32" | "addk_i32" | "addk_co_i32", _) => {
            Flagged(|x| overflowed(x.signed(x.a) + x.signed(x.b)))
        }
        ("sub_i32" | "sub_co_i32", _) => Flagged(|x| overflowed(x.signed(x.a) - x.signed(x.b))),
        ("lshl1_add_u32", _) => Flagged(|x| carried((x.a << 1) + x.b)),
        ("lshl2_add_u32", _) => Flagged(|x| carried((x.a << 2) + x.b)),
        ("lshl3_add_u32", _) => Flagged(|x| carried((x.a << 3) + x.b)),
        ("lshl4_add_u32", _) => Flagged(|x| carried((x.a << 4) + x.b)),
        ("min_u32", _) => Flagged(|x| choose(x.a < x.b, x)),
        ("min_i32", _) => Flagged(|x| choose(x.signed(x.a) < x.signed(x.b), x)),
        ("max_u32", _) => Flagged(|x| choose(x.a >= x.b, x)),
        ("max_i32", _) => Flagged(|x| choose(x.signed(x.a) >= x.signed(x.b), x)),
        ("add_nc_u64", _) => Plain(|x| x.a.wrapping_add(x.b)),
        ("sub_nc_u64", _) => Plain(|x| x.a.wrapping_sub(x.b)),
        ("mul_i32" | "mulk_i32" | "mul_u64", _) => Plain(|x| x.a.wrapping_mul(x.b)),
        ("mul_hi_u32", _) => Plain(|x| (x.a * x.b) >> 32),
        ("mul_hi_i32", _) => Plain(|x| ((x.signed(x.a) * x.signed(x.b)) >> 32) as u64),
        ("abs_i32", _) => Tested(|x| x.signed(x.a).unsigned_abs()),
        ("absdiff_i32", _) => Tested(|x| x.signed(x.a.wrapping_sub(x.b)).unsigned_abs()),
        ("sext_i32_i8", _) => Plain(|x| x.a as i8 as u64),
        ("sext_i32_i16", _) => Plain(|x| x.a as i16 as u64),
        ("movk_i32", _) => Plain(|x| x.b),
        ("cmovk_i32", _) => Plain(|x| if x.scc { x.b } else { x.d }),
        ("bfe_u32" | "bfe_u64", _) => Tested(|x| extract(x, false)),
        ("bfe_i32" | "bfe_i64", _) => Tested(|x| extract(x, true)),
        ("flbit_i32" | "flbit_i32_i64" | "cls_i32" | "cls_i32_i64", _) => {
            Plain(|x| x.leading((x.a ^ (x.signed(x.a) >> 63) as u64) & x.ones()))
        }
        (_, "flbit_i32" | "clz_i32") => Plain(|x| x.leading(x.a)),
        (_, "ff1_i32" | "ctz_i32") => Plain(|x| trailing(x.a)),
        (_, "ff0_i32") => Plain(|x| trailing(!x.a & x.ones())),
        (_, "bcnt1_i32") => Tested(|x| x.a.count_ones().into()),
        (_, "bcnt0_i32") => Tested(|x| (x.bits - x.a.count_ones()).into()),
        (_, "mov") => Plain(|x| x.a),
        (_, "cmov") => Plain(|x| if x.scc { x.a } else { x.d }),
        (_, "cselect") => Plain(|x| if x.scc { x.a } else { x.b }),
        (_, "not") => Tested(|x| !x.a),
        (_, "lshl") => Tested(|x| x.a << x.position(x.b)),
        (_, "lshr") => Tested(|x| x.a >> x.position(x.b)),
        (_, "ashr") => Tested(|x| (x.signed(x.a) >> x.position(x.b)) as u64),
        (_, "bfm") => Plain(|x| low_bits(x.position(x.a)) << x.position(x.b)),
        (_, "brev") => Plain(|x| x.a.reverse_bits() >> (64 - x.bits)),
        (_, "bitset0") => Plain(|x| x.d & !(1 << x.position(x.a))),
        (_, "bitset1") => Plain(|x| x.d | 1 << x.position(x.a)),
        (_, "wqm") => Tested(|x| regroup(x.a, 4, 4)),
        (_, "quadmask") => Tested(|x| regroup(x.a, 4, 1)),
        (_, "bitreplicate_b64") => Plain(|x| regroup(x.a, 1, 2)),
        (_, "pack_ll_b32") => Plain(|x| x.a & 0xffff | x.b << 16),
        (_, "pack_lh_b32") => Plain(|x| x.a & 0xffff | x.b & 0xffff_0000),
        (_, "pack_hl_b32") => Plain(|x| x.a >> 16 | x.b << 16),
        (_, "pack_hh_b32") => Plain(|x| x.a >> 16 | x.b & 0xffff_0000),
        _ => Tested(logic(stem)?),
    })
}

/// `None` if the instruction is not integer arithmetic.
pub(super) fn compile(site: &Site) -> Option<Result<Run, Fault>> {
    let name = site.name().strip_prefix("s_")?;
    let (stem, ty) = name.rsplit_once('_').filter(|(_, ty)| !ty.starts_with('f'))?;
    let bits = if ty.ends_with("64") { 64 } else { 32 };
    Some(match stem.rsplit_once('_') {
        Some(("cmp" | "cmpk", relation)) => compare(site, Predicate::named(relation)?, ty.starts_with('i'), bits),
        Some((logical, kept @ ("saveexec" | "wrexec"))) => change_exec(site, logic(logical)?, kept == "saveexec", bits),
        _ if stem.starts_with("bitcmp") => test_bit(site, stem == "bitcmp1", bits),
        _ if stem.starts_with("movrel") => move_relative(site, stem),
        _ => arithmetic(site, operation(name, stem)?, bits),
    })
}

/// With a 16-bit constant, the register is the first operand and the constant the second.
fn sources(site: &Site, signed: bool) -> Result<[Scalar; 2], Fault> {
    if site.inst.encoding() != Encoding::Sopk {
        return Ok([site.scalar(Role::Src0)?, site.scalar(Role::Src1)?]);
    }
    let constant = site.field(Role::Simm16);
    Ok([site.scalar(Role::Sdst)?, Scalar::Constant(if signed { constant as i16 as u32 } else { constant }.into())])
}

fn arithmetic(site: &Site, operation: Operation, bits: u32) -> Result<Run, Fault> {
    let ([a, b], dest) = (sources(site, true)?, site.scalar_dest(Role::Sdst)?);
    let (old, mask) = (dest.as_source(), low_bits(bits));
    run(move |cx| {
        let wave = &mut *cx.wave;
        let inputs = Inputs { a: a.read(wave) & mask, b: b.read(wave) & mask, d: old.read(wave), scc: wave.scc, bits };
        let (result, scc) = match operation {
            Operation::Plain(compute) => (compute(inputs), wave.scc),
            Operation::Flagged(compute) => compute(inputs),
            Operation::Tested(compute) => {
                let result = compute(inputs);
                (result, result & mask != 0)
            }
        };
        dest.write(wave, result);
        wave.scc = scc;
        Ok(())
    })
}

fn compare(site: &Site, predicate: Predicate, signed: bool, bits: u32) -> Result<Run, Fault> {
    let [a, b] = sources(site, signed)?;
    // Flipping the sign bit makes unsigned order the same as signed order.
    let flip = u64::from(signed) << (bits - 1);
    run(move |cx| {
        cx.wave.scc = predicate.holds(a.read(cx.wave) ^ flip, b.read(cx.wave) ^ flip);
        Ok(())
    })
}

fn test_bit(site: &Site, wanted: bool, bits: u32) -> Result<Run, Fault> {
    let [value, bit] = sources(site, false)?;
    run(move |cx| {
        cx.wave.scc = (value.read(cx.wave) >> (bit.read(cx.wave) % u64::from(bits)) & 1 != 0) == wanted;
        Ok(())
    })
}

/// Combines the source with EXEC. The destination gets the old EXEC if `saves`, and else the new one.
fn change_exec(site: &Site, combine: fn(Inputs) -> u64, saves: bool, bits: u32) -> Result<Run, Fault> {
    let (source, dest, exec) =
        (site.scalar(Role::Src0)?, site.scalar_dest(Role::Sdst)?, ScalarDest { index: EXEC, pair: bits == 64 });
    run(move |cx| {
        let old = exec.as_source().read(cx.wave);
        let new = combine(Inputs { a: source.read(cx.wave), b: old, d: 0, scc: false, bits }) & low_bits(bits);
        exec.write(cx.wave, new);
        dest.write(cx.wave, if saves { old } else { new });
        cx.wave.scc = new != 0;
        Ok(())
    })
}

/// What M0 adds to the source's and the destination's number, for `*_movrel*` and `v_swaprel`.
pub(super) fn relative_offsets(stem: &str) -> fn(u32) -> [usize; 2] {
    match stem {
        "movrels" => |m0| [m0 as usize, 0],
        "movreld" => |m0| [0, m0 as usize],
        "movrelsd" => |m0| [m0 as usize; 2],
        _ => |m0| [m0 as usize & 0x3ff, m0 as usize >> 16 & 0x3ff],
    }
}

fn move_relative(site: &Site, stem: &str) -> Result<Run, Fault> {
    let (source, dest, offsets) = (site.scalar(Role::Src0)?, site.scalar_dest(Role::Sdst)?, relative_offsets(stem));
    let limit = usize::from(site.gpu.processor.sgprs());
    run(move |cx| {
        let [from, to] = offsets(cx.wave.word(M0));
        let moved = |index: u8, offset: usize| {
            let moved = usize::from(index) + offset;
            if offset != 0 && moved >= limit {
                return Err(crate::Reason::RegisterOutOfRange { register: format!("s{moved}") }.into());
            }
            cx.wave.waits.check(Span::scalar(moved as u8, 1 + usize::from(dest.pair)).masks())?;
            Ok::<_, Fault>(ScalarDest { index: moved as u8, ..dest })
        };
        let source = match source {
            Scalar::Word(index) | Scalar::Pair(index) => moved(index, from)?.as_source(),
            other => other,
        };
        let (dest, value) = (moved(dest.index, to)?, source.read(cx.wave));
        dest.write(cx.wave, value);
        Ok(())
    })
}
