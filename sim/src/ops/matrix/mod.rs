//! Matrix multiply-accumulate: MFMA and WMMA, with their sparse and scaled forms.
//!
//! Each gathers its operands into plain matrices of `f64`, multiplies those, and scatters the result. Factors of f32
//! and f64 round after each fused step. Narrower ones are summed in `f64` and rounded once; hardware's order and inner
//! precision are not published.

mod element;
mod layout;

use isa::{Family, Feature, Operand, Role, Type};

use super::operand::{Rows, Site, Tuple};
use super::{Run, run};
use crate::emulator::wave::{Row, Wave};
use crate::float::{Format, Mode, exponent_scale};
use crate::stop::{Fault, Reason};
use element::{Element, Elements, Packing};
use layout::{FactorLayout, ResultLayout, result_layout, swizzled_lane};

#[derive(Default)]
pub(crate) struct Buffers {
    /// The tuple that is being read or written.
    elements: Elements,
    /// By block, then by k, then by row of A or column of B.
    factors: [Vec<f64>; 2],
}

/// A multiplier for each stretch of a row.
struct Scale {
    input: Tuple,
    /// `None` is E8M0.
    format: Option<Format>,
    stretch: usize,
    /// From a row and the number of a stretch to a lane and a byte.
    place: Box<dyn Fn(usize, usize) -> (usize, usize)>,
}

impl Scale {
    fn of(site: &Site, side: usize, rows: usize) -> Result<Option<Self>, Fault> {
        let role = [Role::ScaleSrc0, Role::ScaleSrc1][side];
        let wmma = site.gpu.generation() > 9;
        match site.inst.operand(role) {
            None => return Ok(None),
            Some(Operand::Int(0)) if wmma => return Ok(None),
            Some(_) => {}
        }
        let byte = usize::from(site.bit(Role::OpSel, side)) + 2 * usize::from(site.bit(Role::OpSelHi, side));
        let first_lane = 16 * usize::from(rows == 16 && site.bit([Role::MatrixAScale, Role::MatrixBScale][side], 0));
        let format = [None, Some(Format::E5M3), Some(Format::FP8)]
            .get(site.field([Role::MatrixAScaleFmt, Role::MatrixBScaleFmt][side]) as usize);
        Ok(Some(Self {
            input: site.tuple(role, None)?,
            format: *format.ok_or(Reason::IllegalInstruction)?,
            stretch: if site.name().contains("scale16") { 16 } else { 32 },
            place: Box::new(
                move |row, stretch| if wmma { (first_lane + row, stretch) } else { (row + rows * stretch, byte) },
            ),
        }))
    }

    fn value(&self, wave: &Wave, row: usize, stretch: usize) -> f64 {
        let (lane, byte) = (self.place)(row, stretch);
        let code = self.input.bits(wave, lane, 8 * byte) as u8;
        self.format.map_or(exponent_scale(code), |format| format.decode(code.into()))
    }
}

/// A or B.
struct Factor {
    tuple: Rows,
    element: Element,
    layout: FactorLayout,
    rows: usize,
    /// What the elements at even and at odd positions are multiplied by.
    signs: [f64; 2],
    /// Smaller magnitudes become zero.
    least: f64,
    /// The bits of a block's number that `broadcast_block` replaces.
    broadcast_mask: usize,
    broadcast_block: usize,
    lane_pattern: u32,
    /// For a sparse A, the register that says which two of each four elements are there, and the first bit of that.
    indices: Option<(Rows, usize)>,
    scale: Option<Scale>,
}

impl Factor {
    #[target_feature(enable = "avx2,fma")]
    fn gather(&self, wave: &Wave, elements: &mut Elements, matrix: &mut Vec<f64>) {
        let layout = &self.layout;
        self.element.decode(self.tuple.of(wave), Packing { first: 0, stride: self.element.bits() }, elements);
        if self.signs != [1.0; 2] || self.least != 0.0 || self.lane_pattern != 0 {
            for (values, sign) in elements.iter_mut().zip(self.signs.into_iter().cycle()) {
                let swizzled: [f64; 64] = std::array::from_fn(|lane| values[swizzled_lane(self.lane_pattern, lane)]);
                *values = swizzled.map(|value| if value.abs() < self.least { 0.0 } else { value * sign });
            }
        }

        matrix.clear();
        matrix.resize(layout.blocks * layout.depth * self.rows, 0.0);
        for (block, matrix) in matrix.chunks_mut(layout.depth * self.rows).enumerate() {
            let source = block & !self.broadcast_mask | self.broadcast_block;
            for (run, lines) in matrix.chunks_mut(layout.run * self.rows).enumerate() {
                for first_row in (0..self.rows).step_by(layout.rows) {
                    let (lane, position) = layout.place(source, first_row, run);
                    self.copy_run(wave, elements, lane, position, &mut lines[first_row..]);
                }
            }
        }
        if let Some(scale) = &self.scale {
            for (stretch, lines) in matrix.chunks_mut(scale.stretch * self.rows).enumerate() {
                let scales: [f64; 32] = std::array::from_fn(|row| scale.value(wave, row % self.rows, stretch));
                lines
                    .chunks_mut(self.rows)
                    .flat_map(|line| line.iter_mut().zip(scales))
                    .for_each(|(value, scale)| *value *= scale);
            }
        }
    }

    /// Copies one run of k, for the rows that lie side by side from `lane`, into as many lines of the matrix.
    #[inline(always)]
    fn copy_run(&self, wave: &Wave, elements: &Elements, lane: usize, position: usize, lines: &mut [f64]) {
        let count = self.layout.rows;
        let Some((indices, first_bit)) = self.indices else {
            for (line, values) in lines.chunks_mut(self.rows).zip(&elements[position..]) {
                line[..count].copy_from_slice(&values[lane..][..count]);
            }
            return;
        };
        for (kept, position) in (position / 2..).take(self.layout.run / 2).enumerate() {
            for row in 0..count {
                let k = kept / 2 * 4 + indices.bits(wave, lane + row, first_bit + 2 * position) as usize % 4;
                lines[k * self.rows + row] += elements[position][lane + row];
            }
        }
    }

    /// gfx11 wants a whole copy of each factor in every 16 lanes.
    fn is_repeated(&self, wave: &Wave) -> bool {
        self.tuple.of(wave).iter().all(|row| row[..wave.lanes()].chunks(16).all(|copy| *copy == row[..16]))
    }
}

struct Product {
    a: Factor,
    b: Factor,
    addend: Tuple,
    addend_element: Element,
    /// Whether the addend loses its sign, and what it is then multiplied by.
    addend_modifiers: (bool, f64),
    dest: Rows,
    element: Element,
    layout: ResultLayout,
    /// On gfx11 a 16-bit element has a register to itself. This is its first bit there.
    half: Option<usize>,
    saturate: bool,
}

impl Product {
    fn packing(&self, element: Element) -> Packing {
        self.half.map_or(Packing { first: 0, stride: element.bits() }, |first| Packing { first, stride: 32 })
    }

    #[target_feature(enable = "avx2,fma")]
    fn execute(&self, wave: &mut Wave, Buffers { elements, factors: [a, b] }: &mut Buffers) {
        self.a.gather(wave, elements, a);
        self.b.gather(wave, elements, b);
        match self.addend {
            Tuple::Vector(tuple) => {
                self.addend_element.decode(tuple.of(wave), self.packing(self.addend_element), elements)
            }
            Tuple::Scalar(scalar) => {
                let constant = [0, 32].map(|shift| Row([(scalar.read(wave) >> shift) as u32; 64]));
                self.addend_element.decode(&constant, Packing { first: 0, stride: 64 }, elements);
                elements.resize(32 * self.dest.count / self.packing(self.element).stride, elements[0]);
            }
        }
        if self.addend_modifiers != (false, 1.0) {
            let (abs, sign) = self.addend_modifiers;
            elements
                .as_flattened_mut()
                .iter_mut()
                .for_each(|value| *value = if abs { value.abs() } else { *value } * sign);
        }
        match self.b.rows {
            4 => self.accumulate::<4>(a, b, elements),
            16 => self.accumulate::<16>(a, b, elements),
            _ => self.accumulate::<32>(a, b, elements),
        }
        let dest = &mut wave.vgprs[self.dest.first..][..self.dest.count];
        self.element.encode(dest, self.packing(self.element), elements, self.saturate);
    }

    /// Adds the product to `elements`, a row of `WIDTH` at a time.
    #[inline(always)]
    fn accumulate<const WIDTH: usize>(&self, a: &[f64], b: &[f64], elements: &mut Elements) {
        let (rows, depth) = (self.a.rows, self.a.layout.depth);
        for (block, (a, b)) in a.chunks(depth * rows).zip(b.as_chunks::<WIDTH>().0.chunks(depth)).enumerate() {
            for row in 0..rows {
                let (lane, position) = (self.layout)(block, row);
                let place = elements[position][lane..].first_chunk_mut::<WIDTH>().expect("a row lies within the wave");
                let mut sums = *place;
                for (factors, others) in a.chunks(rows).zip(b) {
                    let x = factors[row];
                    if self.a.element == Element::Float(Format::F32) {
                        sums.iter_mut()
                            .zip(others)
                            .for_each(|(sum, &y)| *sum = (x as f32).mul_add(y as f32, *sum as f32).into());
                    } else {
                        sums.iter_mut().zip(others).for_each(|(sum, &y)| *sum = x.mul_add(y, *sum));
                    }
                }
                *place = sums;
            }
        }
    }
}

/// What a mnemonic such as `v_mfma_f32_32x32x4_2b_f16` or `v_mfma_f32_32x32x4f16` says.
struct Signature<'a> {
    result: &'a str,
    /// The rows of A, the columns of B, and the depth.
    size: [usize; 3],
    factors: [&'a str; 2],
    sparse: bool,
}

impl<'a> Signature<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        let start = name.find('x').and_then(|x| name[..x].rfind('_'))?;
        let end = start + 1 + name[start + 1..].find(|c: char| c != 'x' && !c.is_ascii_digit())?;
        let size: Vec<usize> = name[start + 1..end].split('x').map_while(|number| number.parse().ok()).collect();
        let mut types = name[end..].split('_').filter(|part| part.starts_with(char::is_alphabetic));
        let first = types.next()?;
        Some(Self {
            result: name[..start].rsplit('_').next()?,
            size: size.try_into().ok()?,
            factors: [first, types.next().unwrap_or(first)],
            sparse: name.starts_with("v_s"),
        })
    }
}

pub(super) fn compile(site: &Site) -> Result<Run, Fault> {
    let signature = Signature::parse(site.name()).ok_or_else(|| site.unimplemented())?;
    let ([rows, width, _], gpu) = (signature.size, site.gpu);
    let named = |name| Element::named(name, false, true).ok_or_else(|| site.unimplemented());
    let (element, addend_element) = match signature.result {
        "bf16f32" => (named("bf16")?, named(if signature.sparse { "bf16" } else { "f32" })?),
        name => (named(name)?, named(name)?),
    };
    let (dest, wmma, doubles) = (site.rows(Role::Vdst)?, gpu.generation() > 9, element == Element::F64);
    let blocks = if wmma { 1 } else { dest.count * 32 * 64 / (rows * width * element.bits()) };
    let constant_type = match addend_element {
        Element::Float(Format::F16) => Type::F16,
        Element::Float(Format::BF16) => Type::Bf16,
        Element::F64 => Type::F64,
        _ => Type::F32,
    };
    let modified = matches!(element, Element::Float(_)) && wmma;
    let product = Product {
        a: factor(site, &signature, 0, blocks)?,
        b: factor(site, &signature, 1, blocks)?,
        addend: if signature.sparse { Tuple::Vector(dest) } else { site.tuple(Role::Src2, Some(constant_type))? },
        addend_element,
        addend_modifiers: (
            modified && site.bit(Role::NegHi, 2),
            sign((modified && site.bit(Role::Neg, 2)) || negates_double(site, 2)),
        ),
        dest,
        element,
        layout: result_layout(gpu.family(), site.lanes(), rows, doubles),
        half: (gpu.generation() == 11 && element.bits() == 16).then(|| 16 * usize::from(site.bit(Role::OpSel, 2))),
        saturate: if modified { site.setting.mode.has(Mode::FP16_OVERFLOW) } else { site.bit(Role::Clamp, 0) },
    };
    run(move |cx| {
        // MFMA ignores EXEC. WMMA does nothing with no lane active, and needs all of them otherwise.
        let (wave, checks) = (&mut *cx.wave, wmma && cx.device.strict);
        if wmma && wave.exec() == 0 {
            return Ok(());
        }
        if checks && wave.exec() != wave.all_lanes() {
            return Err(Reason::Undefined("WMMA with only some lanes active".into()).into());
        }
        if checks && gpu.generation() == 11 && !(product.a.is_repeated(wave) && product.b.is_repeated(wave)) {
            return Err(Reason::Undefined("WMMA with a factor that differs between its copies".into()).into());
        }
        // SAFETY: `check_cpu` has passed before anything runs.
        unsafe { product.execute(wave, &mut cx.device.buffers.matrices) };
        Ok(())
    })
}

fn sign(negative: bool) -> f64 {
    if negative { -1.0 } else { 1.0 }
}

/// From gfx942, `blgp` of an f64 MFMA negates its operands.
fn negates_double(site: &Site, operand: usize) -> bool {
    site.gpu.has(Feature::GFX940Insts)
        && site.name().ends_with("f64")
        && (site.bit(Role::Blgp, operand) || site.bit(Role::Neg, operand))
}

/// A for side 0, and B for side 1.
fn factor(site: &Site, signature: &Signature, side: usize, blocks: usize) -> Result<Factor, Fault> {
    let (gpu, wmma, name) = (site.gpu, site.gpu.generation() > 9, signature.factors[side]);
    let (tuple, rows, depth) = (site.rows([Role::Src0, Role::Src1][side])?, signature.size[side], signature.size[2]);
    // In these forms `cbsz` and `blgp` choose the formats.
    let any_format = name == "f8f6f4";
    let format = site.field([[Role::Cbsz, Role::Blgp], [Role::MatrixAFmt, Role::MatrixBFmt]][usize::from(wmma)][side]);
    let name = if any_format {
        ["fp8", "bf8", "fp6", "bf6", "fp4"].get(format as usize).ok_or(Reason::IllegalInstruction)?
    } else {
        name
    };
    let element =
        Element::named(name, gpu.has_fnuz(), site.bit(Role::Neg, side)).ok_or_else(|| site.unimplemented())?;

    let dense_registers = site.rows(Role::Src1)?.count;
    let groups = match gpu.generation() {
        9 => 64 / (rows * blocks),
        11 => 1,
        // With few bits in all, the upper half of a wave of 64 holds nothing.
        _ => (site.lanes() / 16).min(depth * element.bits() / 32),
    };
    // A lane's k are consecutive, unless it has 32 bytes or more: then they come in runs of 16 bytes. The order of k
    // only matters where the two factors differ in it.
    let dense = !signature.sparse || side == 1;
    let in_runs = if wmma {
        !signature.sparse && depth == 128
    } else {
        dense && (any_format || (signature.sparse && dense_registers == 8))
    };
    let run = if in_runs { (128 / element.bits()).next_power_of_two() } else { depth / groups };

    let negated =
        |role| wmma && matches!(element, Element::Float(_)) && site.bit(role, side) || negates_double(site, side);
    let flushes = |format: Format| match format.bits() {
        32 => !wmma && site.setting.mode.flushes_inputs(32),
        _ => gpu.family() == Family::Cdna2,
    };
    let broadcasts = !wmma && !any_format && !signature.sparse && element != Element::F64;
    let broadcast_mask = if broadcasts && side == 0 { (1 << site.field(Role::Cbsz)) - 1 } else { 0 };
    if broadcast_mask >= blocks {
        return Err(Reason::Undefined("`cbsz` spans more blocks than there are".into()).into());
    }
    let indices = (!dense).then(|| site.rows(if wmma { Role::Src2 } else { Role::Idx })).transpose()?.map(|indices| {
        let set = if site.field(Role::Cbsz) == 0 { site.field(Role::Abid) + site.field(Role::IndexKey) } else { 0 };
        (indices, set as usize * (depth / groups) % (32 * indices.count))
    });
    Ok(Factor {
        tuple,
        element,
        layout: FactorLayout { rows: if wmma { 16 } else { rows }, blocks, groups, run, depth },
        rows,
        signs: [Role::Neg, if element.bits() == 16 { Role::NegHi } else { Role::Neg }].map(|role| sign(negated(role))),
        least: match element {
            Element::Float(format) if flushes(format) => format.decode(1 << format.mantissa),
            _ => 0.0,
        },
        broadcast_mask,
        broadcast_block: site.field(Role::Abid) as usize & broadcast_mask,
        lane_pattern: if broadcasts && side == 1 { site.field(Role::Blgp) } else { 0 },
        indices,
        scale: Scale::of(site, side, rows)?,
    })
}
