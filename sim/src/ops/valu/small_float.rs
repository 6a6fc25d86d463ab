//! Conversions to and from floats of 8 bits and less, with and without a scale.

use isa::Role;

use super::integer::next_random;
use super::kernel::{Kernel, lanes};
use super::pipeline::Field;
use crate::emulator::wave::{Wave, lanes_in};
use crate::float::{F16, Float, Format, Mode, Rounding, exponent_scale};
use crate::ops::operand::{Site, Tuple};
use crate::ops::{Run, run};
use crate::stop::Fault;

/// What a mnemonic such as `cvt_scalef32_sr_pk32_fp6_f16` says.
#[derive(Clone, Copy)]
struct Conversion {
    from: Format,
    to: Format,
    count: usize,
    scaled: bool,
    stochastic: bool,
    saturate: bool,
}

impl Conversion {
    fn parse(site: &Site, name: &str) -> Option<Self> {
        let mut parts: Vec<&str> = name.strip_prefix("cvt_")?.split('_').collect();
        // On gfx1250 the clamp bit turns FP8 into unsigned E5M3.
        let e5m3 = site.gpu.generation() == 12 && site.bit(Role::Clamp, 0) && name.contains("f32");
        let format =
            |name| if name == "fp8" && e5m3 { Some(Format::E5M3) } else { Format::named(name, site.gpu.has_fnuz()) };
        let (from, to) = (format(parts.pop()?)?, format(parts.pop()?)?);
        let count = match parts.last().and_then(|part| part.split_once("pk")) {
            None => 1,
            Some(("2x", _)) => 32,
            Some((_, count)) => count.parse().unwrap_or(2),
        };
        let (scaled, stochastic) = (parts.contains(&"scalef32"), parts.contains(&"sr"));
        let saturate = site.setting.mode.has(Mode::FP16_OVERFLOW) && to != Format::BF16 && to != Format::F32;
        let known = from.bits().min(to.bits()) <= 8 && !parts.contains(&"scale");
        known.then_some(Self { from, to, count, scaled, stochastic, saturate })
    }

    fn narrows(self) -> bool {
        self.to.bits() < self.from.bits()
    }

    fn encode(self, value: f64, random: u32) -> u32 {
        let rounding = if self.stochastic { Rounding::Stochastic(random) } else { Rounding::NearestEven };
        // Unlike f16, the 8-bit formats saturate even infinity.
        let value = if self.saturate && self.narrows() { value.clamp(f64::MIN, f64::MAX) } else { value };
        self.to.encode(value, rounding, self.saturate)
    }

    /// Which part of a register holds the narrow side, if that is less than a register.
    fn narrow_field(self, site: &Site) -> Field {
        let bits = self.count as u32 * self.from.bits().min(self.to.bits());
        let selectors = site.inst.field(Role::ByteSel).unwrap_or(match (self.narrows(), bits) {
            (true, 8) => site.field(Role::OpSel) >> 2,
            (true, _) => site.field(Role::OpSel) >> 3,
            (false, _) => site.field(Role::OpSel),
        });
        if bits < 32 { Field::nth(bits, selectors % (32 / bits)) } else { Field::WHOLE }
    }
}

/// The byte that an unscaled conversion of one value writes.
pub(super) fn byte_dest(site: &Site, name: &str) -> Option<Field> {
    Conversion::parse(site, name)
        .filter(|conversion| conversion.narrows() && conversion.count == 1)
        .map(|c| c.narrow_field(site))
}

/// The unscaled conversions, which can have DPP or SDWA.
pub(super) fn kernel(site: &Site, name: &str) -> Option<Kernel> {
    let conversion = Conversion::parse(site, name)?;
    let Conversion { from, to, count, .. } = conversion;
    let shift = 8 * site.field(Role::ByteSel);
    let widened = move |codes: u32| conversion.encode(from.decode(codes), 0);
    let pack = move |a: f64, b: f64| (conversion.encode(a, 0) | conversion.encode(b, 0) << 8) as u16;
    Some(match (from.bits(), to.bits(), count) {
        (8, 32, 1) => lanes(move |codes: u32| f32::from_bits(widened(codes >> shift))),
        (8, 16, 1) => lanes(move |codes: u32| widened(codes >> shift) as u16),
        (8, 32, 2) => {
            lanes(move |codes: u16| u64::from(widened(codes.into())) | u64::from(widened(u32::from(codes) >> 8)) << 32)
        }
        (8, 16, 2) => lanes(move |codes: u16| widened(codes.into()) | widened(u32::from(codes) >> 8) << 16),
        (32, 8, 1) => lanes(move |x: f32, random: u32| conversion.encode(x.into(), random)),
        (16, 8, 1) => lanes(move |x: F16, random: u32| conversion.encode(x.widen(), random)),
        (32, 8, 2) => lanes(move |a: f32, b: f32| pack(a.into(), b.into())),
        (16, 8, 2) => lanes(move |halves: u32| pack(from.decode(halves), from.decode(halves >> 16))),
        _ => return None,
    })
}

/// Values of a tuple, with its modifiers.
#[derive(Clone, Copy)]
struct Elements {
    tuple: Tuple,
    first_bit: usize,
    abs: bool,
    neg: bool,
}

impl Elements {
    fn of(site: &Site, index: usize) -> Result<Self, Fault> {
        let role = [Role::Src0, Role::Src1, Role::Src2][index];
        Ok(Self {
            tuple: site.tuple(role, None)?,
            first_bit: 0,
            abs: site.bit(Role::Abs, index),
            neg: site.bit(Role::Neg, index),
        })
    }

    /// At least 32 bits from this one on.
    fn bits(&self, wave: &Wave, lane: usize, bit: usize) -> u32 {
        self.tuple.bits(wave, lane, self.first_bit + bit) as u32
    }

    fn value(&self, wave: &Wave, lane: usize, format: Format, index: usize) -> f64 {
        let value = format.decode(self.bits(wave, lane, index * format.bits() as usize));
        let value = if self.abs { value.abs() } else { value };
        if self.neg { -value } else { value }
    }
}

/// The scaled conversions, whose operands can be long tuples. `None` for any other instruction.
pub(super) fn compile_tuple(site: &Site, name: &str) -> Option<Result<Run, Fault>> {
    Conversion::parse(site, name).filter(|conversion| conversion.scaled).map(|conversion| scaled(site, conversion))
}

/// Narrowing divides by the scale, and widening multiplies. Only the scale's exponent counts.
fn scaled(site: &Site, conversion: Conversion) -> Result<Run, Fault> {
    let Conversion { from, to, count, stochastic, .. } = conversion;
    let three_sources = site.inst.operand(Role::Src2).is_some();
    let (mut first, second, scale) =
        (Elements::of(site, 0)?, Elements::of(site, 1)?, Elements::of(site, 1 + usize::from(three_sources))?);
    // Values come from the first two sources in turn, unless the second holds random bits or the scale.
    let interleaved = three_sources && !stochastic;
    let field = match (conversion.narrows(), count as u32 * to.bits()) {
        (true, _) => conversion.narrow_field(site),
        (false, 16) => Field::nth(16, site.bit(Role::OpSel, 3)),
        (false, _) => Field::WHOLE,
    };
    first.first_bit = match conversion.narrows() {
        true => 16 * usize::from(from.bits() == 16 && count == 1 && site.bit(Role::OpSel, 0)),
        false => conversion.narrow_field(site).first as usize,
    };
    let dest = site.rows(Role::Vdst)?;
    run(move |cx| {
        for lane in lanes_in(cx.wave.exec()) {
            let scale = exponent_scale((scale.bits(cx.wave, lane, 0) >> 23) as u8);
            let mut random = second.bits(cx.wave, lane, 0);
            let mut words = [0u32; 33];
            for index in 0..count {
                let (source, position) =
                    if interleaved { ([first, second][index % 2], index / 2) } else { (first, index) };
                let value = source.value(cx.wave, lane, from, position);
                let code = conversion.encode(if conversion.narrows() { value / scale } else { value * scale }, random);
                let bit = index * to.bits() as usize;
                let placed = u64::from(code) << (bit % 32);
                words[bit / 32] |= placed as u32;
                words[bit / 32 + 1] |= (placed >> 32) as u32;
                random = next_random(random);
            }
            let kept = !(u32::MAX >> (32 - field.bits) << field.first);
            for (row, word) in cx.wave.vgprs[dest.first..][..dest.count].iter_mut().zip(words) {
                row[lane] = row[lane] & kept | word << field.first;
            }
        }
        Ok(())
    })
}
