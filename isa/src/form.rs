//! Forms: one encoding of one instruction, and what the tables say of it.

use std::fmt;

use crate::generated::forms::{FLAG_SETS, FORMS, MODE_SETS};
use crate::generated::layouts::{LAYOUTS, SLOT_LISTS, SLOTS};
use crate::generated::names::{BOUNDS, TEXT};
use crate::{Mode, Name, Role, Slot, width::ImageAddress};

/// The format of an instruction's first words. DPP and SDWA are [`Flags`] beside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    /// Packed arithmetic and matrix instructions.
    Vop3p,
    /// VOPD: two operations in one instruction.
    Dual,
    Ds,
    Buffer,
    TypedBuffer,
    Flat,
    Global,
    Scratch,
    /// Images, and gfx1250's tensor transfers.
    Image,
    Export,
    Interpolation,
}

impl Encoding {
    #[inline]
    pub fn is_scalar_alu(self) -> bool {
        matches!(self, Self::Sop1 | Self::Sop2 | Self::Sopc | Self::Sopk | Self::Sopp)
    }

    #[inline]
    pub fn is_vector_alu(self) -> bool {
        matches!(self, Self::Vop1 | Self::Vop2 | Self::Vopc | Self::Vop3 | Self::Vop3p | Self::Dual)
    }

    /// DS instructions are not among these.
    #[inline]
    pub fn is_vector_memory(self) -> bool {
        matches!(self, Self::Buffer | Self::TypedBuffer | Self::Flat | Self::Global | Self::Scratch | Self::Image)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Flags: u64 {
        const READS_VCC = 1;
        const READS_EXEC = 1 << 1;
        const READS_SCC = 1 << 2;
        const READS_M0 = 1 << 3;
        const READS_MODE = 1 << 4;
        const WRITES_VCC = 1 << 5;
        const WRITES_EXEC = 1 << 6;
        const WRITES_SCC = 1 << 7;
        const WRITES_M0 = 1 << 8;
        const WRITES_MODE = 1 << 9;
        const LOADS = 1 << 10;
        const STORES = 1 << 11;
        const ATOMIC = 1 << 12;
        /// An atomic that gives back the old value.
        const RETURNS = 1 << 13;
        const FLOAT_ATOMIC = 1 << 14;
        /// A buffer access with an offset in `Vaddr`; it follows the index if there is one.
        const OFFEN = 1 << 15;
        /// A buffer access with an index in `Vaddr`.
        const IDXEN = 1 << 16;
        const TFE = 1 << 17;
        /// Moves data straight between memory and LDS.
        const LDS_DMA = 1 << 18;
        const ASYNC = 1 << 19;
        const TENSOR = 1 << 20;
        /// Always uses GDS. Other DS instructions have the field `Gds`.
        const GDS = 1 << 21;
        const GWS = 1 << 22;
        const GATHER = 1 << 23;
        const DPP = 1 << 24;
        const DPP8 = 1 << 25;
        const SDWA = 1 << 26;
        const PACKED = 1 << 27;
        const COMPARE = 1 << 28;
        const TRANSCENDENTAL = 1 << 29;
        const DOT = 1 << 30;
        /// MFMA, WMMA and their sparse forms.
        const MATRIX = 1 << 31;
        /// M0 is added to a register number.
        const INDEXED = 1 << 32;
        /// The destination may not overlap a source.
        const EARLY_CLOBBER = 1 << 33;
        /// gfx1250's 96-bit VOPD3.
        const WIDE_DUAL = 1 << 34;
    }
}

impl Flags {
    pub const fn of(flags: &[Self]) -> Self {
        match flags {
            [] => Self::empty(),
            [first, rest @ ..] => first.union(Self::of(rest)),
        }
    }
}

/// What forms that differ only in their opcode share.
pub(crate) struct Layout {
    pub mask: u128,
    pub encoding: Encoding,
    pub dwords: u8,
    pub slots: (u16, u8),
    pub pieces: (u16, u8),
    pub image: Option<ImageAddress>,
}

impl Layout {
    pub const fn row(
        encoding: Encoding,
        dwords: u8,
        mask: u128,
        slots: (u16, u8),
        pieces: (u16, u8),
        image: Option<ImageAddress>,
    ) -> Self {
        Self { mask, encoding, dwords, slots, pieces, image }
    }
}

pub(crate) struct Row {
    /// The fixed bits, and what the assembler puts in unused ones.
    pub bits: u128,
    names: [Name; 2],
    layout: u16,
    flags: u16,
    modes: u16,
}

pub(crate) const fn row(names: [Name; 2], bits: u128, layout: u16, flags: u16, modes: u16) -> Row {
    Row { bits, names, layout, flags, modes }
}

/// One encoding of one instruction. Processors that encode it alike share the form.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Form(u16);

impl Form {
    pub const COUNT: usize = FORMS.len();

    /// The forms of a processor, in the order in which the decoder tries them.
    pub fn all(mode: Mode) -> impl DoubleEndedIterator<Item = Self> + Clone {
        (0..Self::COUNT as u16).map(Self).filter(move |form| form.exists_in(mode))
    }

    /// Below [`Form::COUNT`], for tables.
    #[inline]
    pub fn number(self) -> usize {
        self.0.into()
    }

    #[inline]
    pub(crate) fn row(self) -> &'static Row {
        &FORMS[self.number()]
    }

    #[inline]
    pub(crate) fn layout(self) -> &'static Layout {
        &LAYOUTS[usize::from(self.row().layout)]
    }

    #[inline]
    pub fn exists_in(self, mode: Mode) -> bool {
        MODE_SETS[usize::from(self.row().modes)] >> mode.number() & 1 != 0
    }

    /// The mnemonic; of a dual instruction, the first.
    #[inline]
    pub fn name(self) -> Name {
        self.row().names[0]
    }

    /// The second mnemonic of a dual instruction.
    pub fn second_name(self) -> Option<Name> {
        (self.encoding() == Encoding::Dual).then(|| self.row().names[1])
    }

    #[inline]
    pub fn encoding(self) -> Encoding {
        self.layout().encoding
    }

    #[inline]
    pub fn flags(self) -> Flags {
        FLAG_SETS[usize::from(self.row().flags)]
    }

    /// The length without any literal.
    #[inline]
    pub fn dwords(self) -> usize {
        self.layout().dwords.into()
    }

    /// Operands first, destinations before sources; then the other fields.
    #[inline]
    pub fn slots(self) -> impl Iterator<Item = &'static Slot> + Clone {
        let (first, count) = self.layout().slots;
        SLOT_LISTS[first.into()..][..count.into()].iter().map(|&slot| &SLOTS[usize::from(slot)])
    }

    /// The slots that hold registers or constants.
    #[inline]
    pub fn operands(self) -> impl Iterator<Item = &'static Slot> + Clone {
        self.slots().take_while(|slot| slot.is_operand())
    }

    #[inline]
    pub fn slot(self, role: Role) -> Option<&'static Slot> {
        self.slots().find(|slot| slot.role == role)
    }
}

impl fmt::Debug for Form {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({:?}, form {})", self.name(), self.encoding(), self.0)
    }
}

impl Name {
    /// Above every `Name as usize`, for tables.
    pub const COUNT: usize = BOUNDS.len() - 1;

    pub fn as_str(self) -> &'static str {
        &TEXT[BOUNDS[self as usize] as usize..BOUNDS[self as usize + 1] as usize]
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}
