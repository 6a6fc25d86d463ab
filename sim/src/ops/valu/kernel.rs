//! Turns a function of one lane's values into a loop over a wave.
//!
//! The function's signature is the instruction's: its argument and result types say how wide each operand is, and
//! whether the denormal mode, clamping and output modifiers apply to it.

use crate::emulator::wave::Row;
use crate::float::{Bf16, F16, Float};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// An integer, or anything else of this width that is taken as it is.
    Bits(u32),
    /// An IEEE number of this width.
    Float(u32),
    Bf16,
    /// One bit of a lane mask.
    Flag,
    LaneId,
}

impl Kind {
    pub fn bits(self) -> u32 {
        match self {
            Self::Bits(bits) | Self::Float(bits) => bits,
            Self::Bf16 => 16,
            _ => 32,
        }
    }
}

/// The low and the high register of an operand. A narrow one ignores the second.
pub(super) type Operand<'a> = [&'a Row; 2];

/// A result's two registers, then a row with the sign bit set in each lane whose flag is.
pub(super) type Results = [Row; 3];

pub(super) trait Value: Copy + 'static {
    const KIND: Kind;
    fn load(operand: Operand, lane: usize) -> Self;
    fn store(self, results: &mut Results, lane: usize);
}

macro_rules! values {
    ($($type:ty: $kind:expr, $from:expr, $to:expr;)*) => {$(
        impl Value for $type {
            const KIND: Kind = $kind;

            #[inline(always)]
            fn load([low, high]: Operand, lane: usize) -> Self {
                $from(u64::from(low[lane]) | if size_of::<Self>() == 8 { u64::from(high[lane]) << 32 } else { 0 })
            }

            #[inline(always)]
            fn store(self, results: &mut Results, lane: usize) {
                let bits: u64 = $to(self);
                results[0][lane] = bits as u32;
                if size_of::<Self>() == 8 {
                    results[1][lane] = (bits >> 32) as u32;
                }
            }
        }
    )*};
}

values! {
    u16: Kind::Bits(16), |x| x as u16, u64::from;
    i16: Kind::Bits(16), |x| x as i16, |x| u64::from(x as u16);
    u32: Kind::Bits(32), |x| x as u32, u64::from;
    i32: Kind::Bits(32), |x| x as i32, |x| x as u64;
    u64: Kind::Bits(64), |x| x, |x| x;
    i64: Kind::Bits(64), |x| x as i64, |x| x as u64;
    F16: Kind::Float(16), F16::from_code, F16::code;
    Bf16: Kind::Bf16, Bf16::from_code, Bf16::code;
    f32: Kind::Float(32), f32::from_code, f32::code;
    f64: Kind::Float(64), f64::from_code, f64::code;
}

impl Value for bool {
    const KIND: Kind = Kind::Flag;

    #[inline(always)]
    fn load([flags, _]: Operand, lane: usize) -> Self {
        flags[lane] != 0
    }

    #[inline(always)]
    fn store(self, results: &mut Results, lane: usize) {
        results[2][lane] = if self { u32::MAX } else { 0 };
    }
}

/// The lane's own number, as an argument.
#[derive(Clone, Copy)]
pub(super) struct LaneId(pub u32);

impl Value for LaneId {
    const KIND: Kind = Kind::LaneId;

    #[inline(always)]
    fn load(_: Operand, lane: usize) -> Self {
        Self(lane as u32)
    }

    fn store(self, _: &mut Results, _: usize) {}
}

/// A value, or a value and a flag.
pub(super) trait Outcome {
    const KIND: Kind;
    const HAS_FLAG: bool;
    fn put(self, results: &mut Results, lane: usize);
}

impl<T: Value> Outcome for T {
    const KIND: Kind = T::KIND;
    const HAS_FLAG: bool = matches!(T::KIND, Kind::Flag);

    #[inline(always)]
    fn put(self, results: &mut Results, lane: usize) {
        self.store(results, lane);
    }
}

impl<T: Value> Outcome for (T, bool) {
    const KIND: Kind = T::KIND;
    const HAS_FLAG: bool = true;

    #[inline(always)]
    fn put(self, results: &mut Results, lane: usize) {
        self.0.store(results, lane);
        self.1.store(results, lane);
    }
}

/// Takes the operands, and whether the upper 32 lanes matter.
type Loop = Box<dyn Fn(&[Operand; 4], &mut Results, bool)>;

pub(super) struct Kernel {
    pub sources: Vec<Kind>,
    pub result: Kind,
    pub has_flag: bool,
    /// Overrides the denormal mode, for inputs and for the result.
    pub flushes: [Option<bool>; 2],
    pub compute: Loop,
}

impl Kernel {
    /// For operations that have no subnormals in any mode.
    pub fn always_flushing(self) -> Self {
        Self { flushes: [Some(true); 2], ..self }
    }

    /// For operations that see their inputs as they are in any mode.
    pub fn keeping_inputs(self) -> Self {
        Self { flushes: [Some(false), self.flushes[1]], ..self }
    }
}

pub(super) trait LaneFunction<Arguments> {
    fn into_kernel(self) -> Kernel;
}

macro_rules! lane_functions {
    ($($each:ident: $($type:ident $index:literal),*;)*) => {$(
        #[target_feature(enable = "avx2,fma")]
        fn $each<$($type: Value,)* R: Outcome>(
            function: impl Fn($($type),*) -> R,
            operands: &[Operand; 4],
            results: &mut Results,
            upper: bool,
        ) {
            let operands = [$(operands[$index]),*];
            // Loops of a known length need no remainder.
            for first in [0, 32].into_iter().take(1 + usize::from(upper)) {
                for lane in (0..32).map(|lane| (first & 32) + lane) {
                    function($($type::load(operands[$index], lane)),*).put(results, lane);
                }
            }
        }

        impl<$($type: Value,)* R: Outcome, F: Fn($($type),*) -> R + Copy + 'static> LaneFunction<($($type,)*)> for F {
            fn into_kernel(self) -> Kernel {
                // SAFETY: `check_cpu` has passed before anything runs.
                let compute: Loop =
                    Box::new(move |operands, results, upper| unsafe { $each(self, operands, results, upper) });
                let sources = vec![$($type::KIND),*];
                Kernel { sources, result: R::KIND, has_flag: R::HAS_FLAG, flushes: [None; 2], compute }
            }
        }
    )*};
}

lane_functions! {
    each_of_one: A 0;
    each_of_two: A 0, B 1;
    each_of_three: A 0, B 1, C 2;
    each_of_four: A 0, B 1, C 2, D 3;
}

pub(super) fn lanes<Arguments>(function: impl LaneFunction<Arguments>) -> Kernel {
    function.into_kernel()
}
