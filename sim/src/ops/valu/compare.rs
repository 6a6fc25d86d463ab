//! Comparisons and class tests.

use super::kernel::{Kernel, Value, lanes};
use crate::float::{F16, Float};
use crate::ops::operand::Site;

/// The outcomes of a comparison for which it is true.
#[derive(Clone, Copy)]
pub(in crate::ops) struct Predicate {
    less: bool,
    equal: bool,
    greater: bool,
    unordered: bool,
}

impl Predicate {
    pub fn named(name: &str) -> Option<Self> {
        // In the order of the opcodes, whose bits are the four outcomes.
        let names = ["f", "lt", "eq", "le", "gt", "lg", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t"];
        let name = match name {
            "ne" => "lg",
            "tru" => "t",
            other => other,
        };
        let bits = names.iter().position(|&known| known == name)?;
        Some(Self { less: bits & 1 != 0, equal: bits & 2 != 0, greater: bits & 4 != 0, unordered: bits & 8 != 0 })
    }

    #[inline(always)]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        let (less, equal, greater) = (a < b, a == b, a > b);
        less & self.less | equal & self.equal | greater & self.greater | !(less | equal | greater) & self.unordered
    }

    fn on<T: Value + PartialOrd>(self) -> Kernel {
        lanes(move |a: T, b: T| self.holds(a, b))
    }
}

/// Tests the bit of the mask that stands for the value's class.
fn class<T: Float + Value>() -> Kernel {
    lanes(|x: T, classes: u32| {
        let distance_from_zero = match x.magnitude() {
            _ if x.nan() => return classes >> u32::from(!x.signalling()) & 1 != 0,
            0 => 0,
            _ if x.biased_exponent() == 0 => 1,
            magnitude if magnitude < T::INFINITY => 2,
            _ => 3,
        };
        classes >> (if x.negative() { 5 - distance_from_zero } else { 6 + distance_from_zero }) & 1 != 0
    })
    .keeping_inputs()
}

pub(super) fn kernel(_: &Site, name: &str) -> Option<Kernel> {
    let (relation, ty) = name.strip_prefix("cmp_").or(name.strip_prefix("cmpx_"))?.split_once('_')?;
    Some(match (Predicate::named(relation), ty) {
        (None, "f16") => class::<F16>(),
        (None, "f32") => class::<f32>(),
        (None, "f64") => class::<f64>(),
        (Some(predicate), "f16") => lanes(move |a: F16, b: F16| predicate.holds(a.widen(), b.widen())),
        (Some(predicate), "f32") => predicate.on::<f32>(),
        (Some(predicate), "f64") => predicate.on::<f64>(),
        (Some(predicate), "u16") => predicate.on::<u16>(),
        (Some(predicate), "i16") => predicate.on::<i16>(),
        (Some(predicate), "u32") => predicate.on::<u32>(),
        (Some(predicate), "i32") => predicate.on::<i32>(),
        (Some(predicate), "u64") => predicate.on::<u64>(),
        (Some(predicate), "i64") => predicate.on::<i64>(),
        _ => return None,
    })
}
