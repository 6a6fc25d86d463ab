//! Slots: where an operand or a modifier lies in an instruction, and what it may hold.

use crate::Role;

bitflags::bitflags! {
    /// The kinds of operand that a slot can encode.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Accepts: u8 {
        const SCALAR = 1;
        const VECTOR = 1 << 1;
        const ACCUMULATOR = 1 << 2;
        const INLINE = 1 << 3;
        const LITERAL = 1 << 4;
    }
}

/// What a slot holds. For a source this decides what a constant means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// An unsigned field, or registers that take no constant.
    Bits,
    /// A signed field.
    Signed,
    I16,
    F16,
    Bf16,
    I32,
    F32,
    I64,
    F64,
    PackedI16,
    PackedF16,
    PackedBf16,
    /// Two f16; from gfx11 an inline constant fills both.
    SplatF16,
    PackedI32,
    PackedF32,
    /// A bit for each lane.
    Mask,
    /// An SDWA compare's mask, which is VCC unless the field's top bit is set.
    SdwaMask,
    /// A dual instruction's second destination, whose low bit is the inverse of the first one's.
    OppositeBank,
    /// A matrix whose size depends on its format field.
    Formatted,
    ImageData,
    ImageAddress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
    /// Written, with the old value an input or partly kept.
    Modify,
}

impl Access {
    #[inline]
    pub fn reads(self) -> bool {
        self != Self::Write
    }

    #[inline]
    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// How a 16-bit operand names the half of its VGPR.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Half {
    Whole,
    /// By bit 7 of the register's number.
    InNumber,
    /// By this bit of the instruction.
    At(u8),
}

/// Adjacent bits of one word that hold adjacent bits of a value.
#[derive(Clone, Copy, Debug)]
struct Run {
    word: u8,
    shift: u8,
    length: u8,
    to: u8,
}

impl Run {
    #[inline]
    fn mask(self) -> u32 {
        ((1u64 << self.length) - 1) as u32
    }
}

pub(crate) type Words = [u32; 5];

/// An operand or a field of a form.
///
/// Roles bear LLVM's operand names, with these exceptions.
///
/// - Source modifiers have a field for each kind, with bit *n* for source *n*: `Neg` (also `neg_lo`), `Abs`, `NegHi`,
///   `Sext`, `OpSelHi`, and `OpSel`, whose bit 3 is the destination's.
/// - A dual instruction's first half has the usual roles, and its second half those that end in `Y`.
/// - `Imm` is the constant that always follows `v_fmaak_f32`, `s_setreg_imm32_b32` and their like.
/// - A source that must be the destination has no slot; the destination's access is [`Access::Modify`].
///
/// `Cpol` has glc or sc0 in bit 0, slc or nt in 1, dlc in 2, and scc or sc1 in 4. On gfx12 it has the temporal hint in
/// bits 2:0, the scope in 4:3, nv in 5 and scale_offset in 11.
#[derive(Debug)]
pub struct Slot {
    pub role: Role,
    pub ty: Type,
    pub accepts: Accepts,
    pub access: Access,
    /// The usual number of registers. [`Inst::width`](crate::Inst::width) knows the exceptions.
    pub dwords: u8,
    pub(crate) half: Half,
    /// XORed with the bits, which makes every operand's code 256 + n for vn and 768 + n for an.
    pub(crate) flip: u16,
    runs: [Run; 4],
    run_count: u8,
}

impl Slot {
    /// Each run is (first bit of the instruction, length, first bit of the value).
    pub(crate) const fn field(role: Role, ty: Type, flip: u16, given: &[(u8, u8, u8)]) -> Self {
        let mut runs = [Run { word: 0, shift: 0, length: 0, to: 0 }; 4];
        let mut n = 0;
        while n < given.len() {
            let (at, length, to) = given[n];
            runs[n] = Run { word: at / 32, shift: at % 32, length, to };
            n += 1;
        }
        let (accepts, access, half) = (Accepts::empty(), Access::Read, Half::Whole);
        Self { role, ty, accepts, access, dwords: 0, half, flip, runs, run_count: n as u8 }
    }

    pub(crate) const fn operand(self, kinds: &[Accepts], dwords: u8, access: Access, half: Half) -> Self {
        match kinds {
            [] => Self { dwords, access, half, ..self },
            [kind, rest @ ..] => {
                Self { accepts: self.accepts.union(*kind), ..self }.operand(rest, dwords, access, half)
            }
        }
    }

    #[inline]
    pub fn is_operand(&self) -> bool {
        !self.accepts.is_empty()
    }

    #[inline]
    fn runs(&self) -> &[Run] {
        &self.runs[..self.run_count.into()]
    }

    /// The bits of a value that the instruction has room for.
    #[inline]
    pub fn value_mask(&self) -> u32 {
        self.runs().iter().fold(0, |mask, run| mask | run.mask() << run.to)
    }

    #[inline]
    pub(crate) fn read(&self, words: &Words) -> u32 {
        let bits = |run: &Run| (words[usize::from(run.word)] >> run.shift & run.mask()) << run.to;
        self.runs().iter().fold(0, |value, run| value | bits(run)) ^ u32::from(self.flip)
    }

    /// Drops the bits that do not fit; the caller reads back to tell.
    #[inline]
    pub(crate) fn write(&self, words: &mut Words, value: u32) {
        let value = value ^ u32::from(self.flip);
        for run in self.runs() {
            let word = &mut words[usize::from(run.word)];
            *word = *word & !(run.mask() << run.shift) | (value >> run.to & run.mask()) << run.shift;
        }
    }

    /// Where the operand's code lies in the first 64 bits, as a shift and a mask.
    pub(crate) fn code_position(&self) -> (u8, u16) {
        (32 * self.runs[0].word + self.runs[0].shift, self.runs[0].mask() as u16)
    }
}
