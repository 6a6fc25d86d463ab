//! The wait counters of gfx9: which instructions count on which, and what a wait says.

use isa::{Encoding, Flags, Inst, Role};

use crate::meaning::{self, Op};
use crate::pair::Isas;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    /// vmcnt.
    Memory,
    /// lgkmcnt, which also counts scalar memory and messages.
    Lds,
}

pub(crate) const COUNTERS: [Counter; 2] = [Counter::Memory, Counter::Lds];

/// For each counter, how many operations may remain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Wait(pub [u8; 2]);

impl Wait {
    pub const NONE: Self = Self([63, 15]);

    pub fn of(inst: &Inst) -> Option<Self> {
        let bits = (meaning::op(inst.form()) == Op::S_WAITCNT).then(|| inst.field_or_zero(Role::Simm16))?;
        Some(Self([(bits & 15 | bits >> 14 << 4) as u8, (bits >> 8 & 15) as u8]))
    }

    /// Also leaves no more than `count` on the counter. The highest value would mean no wait at all.
    pub fn and(mut self, counter: Counter, count: u8) -> Self {
        let (own, none) = (&mut self.0[counter as usize], Self::NONE.0[counter as usize]);
        *own = (*own).min(count).min(none - 1);
        self
    }

    /// How many operations it leaves on the counter, unless it ignores that one.
    pub fn on(self, counter: Counter) -> Option<u8> {
        Some(self.0[counter as usize]).filter(|&count| count != Self::NONE.0[counter as usize])
    }

    pub fn to_inst(self, isas: &Isas) -> Inst {
        const NO_EXPORT_WAIT: u16 = 7 << 4;
        let [memory, lds] = self.0.map(u16::from);
        isas.control(Op::S_WAITCNT, memory & 15 | memory >> 4 << 14 | lds << 8 | NO_EXPORT_WAIT)
    }
}

/// How an instruction counts on a counter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Counting {
    No,
    InOrder,
    /// While it is pending, only a count of zero proves anything.
    OutOfOrder,
    /// Sources disagree, as on cache invalidations.
    Perhaps,
}

#[inline]
pub(crate) fn counting(inst: &Inst) -> [Counting; 2] {
    use Counting::*;
    match inst.encoding() {
        Encoding::Flat => [OutOfOrder; 2],
        Encoding::Smem => [No, OutOfOrder],
        Encoding::Ds if inst.flags().contains(Flags::GDS) || inst.field(Role::Gds) == Some(1) => [No, OutOfOrder],
        Encoding::Ds => [No, InOrder],
        Encoding::Sopp if matches!(meaning::op(inst.form()), Op::S_SENDMSG | Op::S_SENDMSGHALT) => [No, OutOfOrder],
        encoding if encoding.is_vector_memory() => {
            [if inst.form().operands().next().is_some() { InOrder } else { Perhaps }, No]
        }
        _ => [No; 2],
    }
}
