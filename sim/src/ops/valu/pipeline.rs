//! Runs a vector instruction: fetch and modify the sources, compute, modify the result, and write the active lanes.

use std::arch::x86_64::{_mm256_castsi256_ps, _mm256_loadu_si256, _mm256_movemask_ps};

use smallvec::SmallVec;

use super::dpp::Shuffle;
use super::kernel::{Kernel, Kind, Results};
use crate::emulator::wave::{Row, Wave};
use crate::float::{Bf16, F16, Float, Mode, power_of_two};
use crate::ops::operand::{Scalar, ScalarDest};

pub(crate) struct Buffers {
    sources: [[Row; 2]; 4],
    results: [Results; 2],
}

impl Default for Buffers {
    fn default() -> Self {
        Self { sources: [[Row::ZERO; 2]; 4], results: [[Row::ZERO; 3]; 2] }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Origin {
    Vector(usize),
    Scalar(Scalar),
    /// Each lane gets its own bit.
    Mask(Scalar),
    Nowhere,
}

/// Some adjacent bits of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Field {
    pub first: u32,
    pub bits: u32,
}

impl Field {
    pub const WHOLE: Self = Self { first: 0, bits: 32 };

    /// The field at this index among those of its size.
    pub fn nth(bits: u32, index: impl Into<u32>) -> Self {
        Self { first: bits * index.into(), bits }
    }

    #[inline(always)]
    fn extract(self, word: u32, signed: bool) -> u32 {
        let top = word << (32 - self.first - self.bits);
        if signed { (top as i32 >> (32 - self.bits)) as u32 } else { top >> (32 - self.bits) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Source {
    pub origin: Origin,
    pub kind: Kind,
    pub field: Field,
    pub sign_extend: bool,
    /// The sign bit, if `abs` clears it or `neg` then flips it. For 64 bits they apply to the high register.
    pub clear: u32,
    pub flip: u32,
    pub flush: bool,
    /// Whether none of the above changes the register's value. `settled` works it out.
    pub plain: bool,
}

impl Source {
    pub fn new(origin: Origin, kind: Kind) -> Self {
        Self { origin, kind, field: Field::WHOLE, sign_extend: false, clear: 0, flip: 0, flush: false, plain: false }
    }

    /// The last step in making a source.
    pub fn settled(self, flush: bool) -> Self {
        Self { flush, plain: self.field == Field::WHOLE && self.clear | self.flip == 0 && !flush, ..self }
    }

    /// Leaves the source's value in `rows`.
    #[target_feature(enable = "avx2,fma")]
    #[inline(never)]
    fn fetch(&self, wave: &Wave, shuffle: Option<&Shuffle>, rows: &mut [Row; 2]) {
        let count = self.kind.bits().div_ceil(32) as usize;
        // The sign is in the last register.
        let modified = |word: u32, index: usize| {
            let word = self.field.extract(word, self.sign_extend);
            if index + 1 == count { word & !self.clear ^ self.flip } else { word }
        };
        for (index, row) in rows.iter_mut().enumerate().take(count) {
            match (self.origin, shuffle) {
                (Origin::Nowhere, _) => {}
                (Origin::Mask(mask), _) => expand(mask.read(wave), row),
                (Origin::Scalar(scalar), _) => row.fill(modified((scalar.read(wave) >> (32 * index)) as u32, index)),
                (Origin::Vector(first), None) => {
                    row.iter_mut()
                        .zip(wave.vgprs[first + index].iter())
                        .for_each(|(to, &from)| *to = modified(from, index));
                }
                (Origin::Vector(first), Some(shuffle)) => {
                    shuffle.gather(wave.exec(), &wave.vgprs[first + index], row);
                    row.iter_mut().for_each(|word| *word = modified(*word, index));
                }
            }
        }
        if self.flush {
            flush(self.kind, rows);
        }
    }
}

/// Sets all bits in each lane whose bit of `mask` is set, and clears the other lanes.
#[inline(always)]
fn expand(mask: u64, row: &mut Row) {
    for (half, bits) in row.as_chunks_mut::<32>().0.iter_mut().zip([mask as u32, (mask >> 32) as u32]) {
        for (word, bit) in half.iter_mut().zip(BITS) {
            *word = if bits & bit != 0 { u32::MAX } else { 0 };
        }
    }
}

const BITS: [u32; 32] = {
    let (mut bits, mut index) = ([0; 32], 0);
    while index < 32 {
        bits[index] = 1 << index;
        index += 1;
    }
    bits
};

/// The sign bit of each lane.
#[target_feature(enable = "avx2,fma")]
fn compress(row: &Row) -> u64 {
    row.as_chunks::<8>().0.iter().rev().fold(0, |mask, words| {
        // SAFETY: eight words are as wide as the vector.
        let vector = unsafe { _mm256_loadu_si256(words.as_ptr().cast()) };
        mask << 8 | _mm256_movemask_ps(_mm256_castsi256_ps(vector)) as u64
    })
}

/// Replaces each lane's float in place.
#[inline(always)]
fn map_floats<T: Float>(rows: &mut [Row], change: impl Fn(T) -> T) {
    let [lows, highs, ..] = rows else { return };
    for (low, high) in lows.iter_mut().zip(highs.iter_mut()) {
        let code =
            change(T::from_code(u64::from(*low) | if T::WIDTH == 64 { u64::from(*high) << 32 } else { 0 })).code();
        *low = code as u32;
        if T::WIDTH == 64 {
            *high = (code >> 32) as u32;
        }
    }
}

#[target_feature(enable = "avx2,fma")]
#[inline(never)]
fn flush(kind: Kind, rows: &mut [Row; 2]) {
    match kind {
        Kind::Float(16) => map_floats(rows, F16::flushed),
        Kind::Float(32) => map_floats(rows, f32::flushed),
        Kind::Float(_) => map_floats(rows, f64::flushed),
        _ => {}
    }
}

/// What happens to a floating-point result before it is written.
#[derive(Clone, Copy, Default)]
pub(super) struct Finish {
    /// The output modifier, as a power of two.
    pub scale: i32,
    pub clamp: bool,
    pub flush: bool,
    pub mode: Mode,
}

impl Finish {
    #[inline(never)]
    fn modify(&self, kind: Kind, rows: &mut [Row]) {
        match kind {
            Kind::Float(16) => map_floats(rows, |x: F16| self.modified(x)),
            Kind::Float(32) => map_floats(rows, |x: f32| self.modified(x)),
            Kind::Float(_) => map_floats(rows, |x: f64| self.modified(x)),
            _ => map_floats(rows, |x: Bf16| self.modified(x)),
        }
    }

    #[inline(never)]
    fn modified<T: Float>(&self, mut x: T) -> T {
        if self.scale != 0 {
            // The output modifier has no subnormals and no negative zero.
            x = T::round(x.flushed().widen() * power_of_two(self.scale), self.mode).flushed();
            x = if x.magnitude() == 0 { T::from_code(0) } else { x };
        }
        match x {
            _ if !self.clamp || (x.nan() && !self.mode.has(Mode::DX10_CLAMP)) => x,
            _ if x.nan() || x.negative() => T::from_code(0),
            _ if x.exceeds(T::one()) => T::one(),
            _ => x,
        }
    }
}

/// What becomes of the bits of the destination register outside its field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rest {
    Zero,
    /// Zeros below the field, and its sign above.
    Sign,
    Keep,
}

#[derive(Clone, Copy)]
pub(super) enum Dest {
    Vector {
        first: usize,
        field: Field,
        rest: Rest,
    },
    /// Gets lane 0's result, whatever EXEC is.
    Scalar(ScalarDest),
    /// Lane 0's result goes in this SGPR's high half, which the part before has cleared.
    ScalarHigh(u8),
    /// Gets lane 0's flag.
    Scc,
    Nowhere,
}

/// One computation. Packed and dual instructions have two.
pub(super) struct Part {
    pub kernel: Kernel,
    pub sources: SmallVec<[Source; 3]>,
    pub finish: Finish,
    pub dest: Dest,
}

/// The usual one is a single allocation, because following pointers is most of what a short instruction costs.
pub(super) struct Instruction {
    pub parts: SmallVec<[Part; 2]>,
    /// DPP, which applies to each part's first source.
    pub shuffle: Option<Box<Shuffle>>,
    /// The registers that get the first part's flags.
    pub masks: SmallVec<[ScalarDest; 2]>,
}

impl Instruction {
    #[target_feature(enable = "avx2,fma")]
    pub fn execute(&self, wave: &mut Wave, buffers: &mut Buffers) {
        let active = self.shuffle.as_ref().map_or(wave.exec(), |shuffle| shuffle.writes(wave.exec()));
        // All parts read before any writes.
        for (part, results) in self.parts.iter().zip(&mut buffers.results) {
            let mut operands = [[&Row::ZERO; 2]; 4];
            let mut shuffle = self.shuffle.as_deref();
            for ((source, rows), operand) in part.sources.iter().zip(&mut buffers.sources).zip(&mut operands) {
                *operand = match (source.origin, shuffle.take()) {
                    (Origin::Vector(first), None) if source.plain => {
                        [&wave.vgprs[first], &wave.vgprs[first + usize::from(source.kind.bits() == 64)]]
                    }
                    (Origin::Scalar(Scalar::Constant(value)), _) if source.plain && source.kind.bits() <= 32 => {
                        rows[0].fill(value as u32);
                        [&rows[0]; 2]
                    }
                    (Origin::Scalar(Scalar::Word(index)), _) if source.plain && source.kind.bits() <= 32 => {
                        rows[0].fill(wave.word(index));
                        [&rows[0]; 2]
                    }
                    (_, shuffle) => {
                        source.fetch(wave, shuffle, rows);
                        [&rows[0], &rows[1]]
                    }
                };
            }
            (part.kernel.compute)(&operands, results, active >> 32 != 0);
            if part.finish.scale != 0 || part.finish.clamp {
                part.finish.modify(part.kernel.result, results);
            }
            if part.finish.flush {
                flush(part.kernel.result, results.first_chunk_mut().expect("there are three rows"));
            }
        }

        for (part, results) in self.parts.iter().zip(&buffers.results) {
            match part.dest {
                Dest::Vector { first, field, rest } => {
                    write(wave, first, &results[0], active, field, rest);
                    if part.kernel.result.bits() == 64 {
                        write(wave, first + 1, &results[1], active, field, rest);
                    }
                }
                Dest::Scalar(dest) => dest.write(wave, results[0][0].into()),
                Dest::ScalarHigh(index) => wave.set_word(index, wave.word(index) | results[0][0] << 16),
                Dest::Scc => wave.scc = results[2][0] != 0,
                Dest::Nowhere => {}
            }
        }
        if !self.masks.is_empty() {
            let flags = compress(&buffers.results[0][2]) & active;
            self.masks.iter().for_each(|mask| mask.write(wave, flags));
        }
    }
}

#[inline(always)]
fn write(wave: &mut Wave, row: usize, values: &Row, active: u64, field: Field, rest: Rest) {
    if field != Field::WHOLE || active != wave.all_lanes() {
        // SAFETY: `check_cpu` has passed before anything runs.
        unsafe { merge(&mut wave.vgprs[row], values, active, field, rest) };
    } else {
        wave.vgprs[row] = *values;
    }
}

#[target_feature(enable = "avx2,fma")]
#[inline(never)]
fn merge(register: &mut Row, values: &Row, active: u64, field: Field, rest: Rest) {
    let mut written = Row::ZERO;
    expand(active, &mut written);
    let low = Field { first: 0, ..field };
    let changed = if rest == Rest::Keep { low.extract(u32::MAX, false) << field.first } else { u32::MAX };
    for ((word, &value), &written) in register.iter_mut().zip(values.iter()).zip(written.iter()) {
        let (value, written) = (low.extract(value, rest == Rest::Sign) << field.first, written & changed);
        *word = *word & !written | value & written;
    }
}

/// Writes the active lanes of a whole register.
pub(in crate::ops) fn write_lanes(wave: &mut Wave, row: usize, values: &Row, active: u64) {
    write(wave, row, values, active, Field::WHOLE, Rest::Zero);
}
