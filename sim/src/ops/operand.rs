//! Operands, resolved to places in a wave.

use isa::{Encoding, Family, Feature, File, Flags, Inst, Operand, Part, Reg, Role, Special, Type};

use crate::Gpu;
use crate::emulator::waits::{Masks, Span};
use crate::emulator::wave::{DISCARD, Row, Setting, VCC, Wave};
use crate::memory::{LDS_APERTURE, PRIVATE_APERTURE};
use crate::stop::{Fault, Reason};

/// On gfx1250 a generic pointer to scratch is this base, plus the lane from bit 52, plus the private address. Like the
/// real one, it differs between waves and its low half is not 0.
pub(super) fn generic_scratch_base(wave: &Wave) -> u64 {
    1 << 58 | (wave.private.slot as u64) << 32 | 0x1000_0000
}

/// A source with one value for the whole wave.
#[derive(Clone, Copy)]
pub(super) enum Scalar {
    Word(u8),
    Pair(u8),
    Constant(u64),
    Scc,
    VccZero,
    ExecZero,
    ScratchBase { shift: u8 },
}

impl Scalar {
    pub const ZERO: Self = Self::Constant(0);

    #[inline]
    pub fn read(self, wave: &Wave) -> u64 {
        match self {
            Self::Word(index) => wave.word(index).into(),
            Self::Pair(index) => wave.pair(index),
            Self::Constant(value) => value,
            Self::Scc => wave.scc.into(),
            Self::VccZero => (wave.pair(VCC) & wave.all_lanes() == 0).into(),
            Self::ExecZero => (wave.exec() == 0).into(),
            Self::ScratchBase { shift } => generic_scratch_base(wave) >> shift,
        }
    }
}

/// One or two SGPRs to write.
#[derive(Clone, Copy)]
pub(super) struct ScalarDest {
    pub index: u8,
    pub pair: bool,
}

impl ScalarDest {
    #[inline]
    pub fn write(self, wave: &mut Wave, value: u64) {
        if self.pair { wave.set_pair(self.index, value) } else { wave.set_word(self.index, value as u32) }
    }

    pub fn as_source(self) -> Scalar {
        match self.index {
            DISCARD => Scalar::ZERO,
            index if self.pair => Scalar::Pair(index),
            index => Scalar::Word(index),
        }
    }
}

/// Consecutive vector registers.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub first: usize,
    pub count: usize,
}

impl Rows {
    pub fn span(self) -> Span {
        Span::vector(self.first, self.count)
    }

    #[inline]
    pub fn of(self, wave: &Wave) -> &[Row] {
        &wave.vgprs[self.first..][..self.count]
    }

    /// At least 32 bits of one lane, from this bit on, and 64 if the bit starts a register.
    #[inline]
    pub fn bits(self, wave: &Wave, lane: usize, bit: usize) -> u64 {
        let tuple = self.of(wave);
        let next = tuple.get(bit / 32 + 1).map_or(0, |row| row[lane]);
        (u64::from(tuple[bit / 32][lane]) | u64::from(next) << 32) >> (bit % 32)
    }
}

/// A source of any number of registers.
#[derive(Clone, Copy)]
pub(super) enum Tuple {
    Vector(Rows),
    Scalar(Scalar),
}

impl Tuple {
    /// As `Rows::bits`.
    #[inline]
    pub fn bits(self, wave: &Wave, lane: usize, bit: usize) -> u64 {
        match self {
            Self::Vector(rows) => rows.bits(wave, lane, bit),
            Self::Scalar(scalar) => scalar.read(wave).unbounded_shr(bit as u32),
        }
    }
}

/// An instruction to be compiled, with all else that decides what it does.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub inst: Inst,
    pub gpu: Gpu,
    pub setting: Setting,
    pub address: u64,
}

impl Site {
    pub fn name(&self) -> &'static str {
        self.inst.name().as_str()
    }

    /// 0 if the form lacks it.
    pub fn field(&self, role: Role) -> u32 {
        self.inst.field_or_zero(role)
    }

    pub fn bit(&self, role: Role, bit: usize) -> bool {
        self.field(role) >> bit & 1 != 0
    }

    pub fn is(&self, flags: Flags) -> bool {
        self.inst.flags().intersects(flags)
    }

    pub fn unimplemented(&self) -> Fault {
        Reason::Unimplemented(self.name().into()).into()
    }

    pub fn lanes(&self) -> usize {
        self.inst.mode().lanes() as usize
    }

    /// Which of the setting's offsets applies to a role.
    fn offset(&self, role: Role) -> usize {
        let encoding = self.inst.encoding();
        if self.gpu.family() != Family::Gfx125 && !encoding.is_vector_alu() {
            return 0;
        }
        // Where a constant is the second factor, the register in the second field is the third source.
        let shifted = |name: Option<isa::Name>| usize::from(name.is_some_and(|name| name.as_str().contains("mk_")));
        let operand = match role {
            Role::Src0 | Role::Src0Y | Role::Addr | Role::Vaddr => 0,
            Role::Src1 => 1 + shifted(Some(self.inst.name())),
            Role::Src1Y => 1 + shifted(self.inst.form().second_name()),
            Role::Vdata if encoding == Encoding::Buffer => 3,
            Role::Data0 | Role::Vdata => 1,
            Role::Src2 | Role::Src2Y | Role::Data1 => 2,
            Role::Vdst | Role::VdstY => 3,
            _ => return 0,
        };
        self.setting.offsets[operand].into()
    }

    fn rows_of(&self, reg: Reg, role: Role) -> Option<Rows> {
        let first = match reg.file {
            File::Scalar => return None,
            File::Vector => usize::from(reg.index) + self.offset(role),
            File::Accumulator => usize::from(reg.index + self.setting.first_agpr),
        };
        let count = reg.count.into();
        // A VGPR number that runs past 255 must not reach the AGPRs. No wave has the row that it gets instead.
        let overruns = reg.file == File::Vector && self.gpu.has(Feature::MAIInsts) && first + count > 256;
        Some(Rows { first: if overruns { 1024 } else { first }, count })
    }

    /// `None` unless the operand is there and is a vector register.
    pub fn try_rows(&self, role: Role) -> Option<Rows> {
        self.rows_of(self.inst.reg(role)?, role)
    }

    pub fn rows(&self, role: Role) -> Result<Rows, Fault> {
        self.try_rows(role).ok_or_else(|| Reason::IllegalInstruction.into())
    }

    /// An operand that is absent reads as 0.
    pub fn scalar(&self, role: Role) -> Result<Scalar, Fault> {
        self.scalar_as(role, None)
    }

    /// With `ty`, constants are read as that type and not as the table's.
    pub fn scalar_as(&self, role: Role, ty: Option<Type>) -> Result<Scalar, Fault> {
        let Some(slot) = self.inst.form().operands().find(|slot| slot.role == role) else { return Ok(Scalar::ZERO) };
        let wide = self.inst.width(slot) > 1;
        let narrowed = |value: u64| Scalar::Constant(if wide { value } else { value & 0xffff_ffff });
        Ok(match self.inst.operand_at(slot) {
            Operand::Reg(Reg { file: File::Scalar, index, .. }) => {
                ScalarDest { index: index as u8, pair: wide }.as_source()
            }
            Operand::Null => Scalar::ZERO,
            // Only an operation on signed numbers extends a literal's sign.
            Operand::Literal(bits) if slot.ty == Type::I64 && self.name().contains("_i64") => {
                narrowed(bits as i32 as u64)
            }
            Operand::Special(special) => match special {
                Special::SharedBase => narrowed(LDS_APERTURE),
                Special::SharedLimit => narrowed(LDS_APERTURE | 0xffff_ffff),
                Special::PrivateBase => narrowed(PRIVATE_APERTURE),
                Special::PrivateLimit => narrowed(PRIVATE_APERTURE | 0xffff_ffff),
                Special::FlatScratchBaseHigh if !wide => Scalar::ScratchBase { shift: 32 },
                Special::FlatScratchBaseLow | Special::FlatScratchBaseHigh => Scalar::ScratchBase { shift: 0 },
                Special::Scc => Scalar::Scc,
                Special::Vccz if self.gpu.generation() < 11 => Scalar::VccZero,
                Special::Execz if self.gpu.generation() < 11 => Scalar::ExecZero,
                _ => return Err(Reason::IllegalInstruction.into()),
            },
            other => Scalar::Constant(other.constant(ty.unwrap_or(slot.ty)).ok_or(Reason::IllegalInstruction)?),
        })
    }

    pub fn tuple(&self, role: Role, constant_type: Option<Type>) -> Result<Tuple, Fault> {
        self.try_rows(role)
            .map_or_else(|| self.scalar_as(role, constant_type).map(Tuple::Scalar), |rows| Ok(Tuple::Vector(rows)))
    }

    pub fn scalar_dest(&self, role: Role) -> Result<ScalarDest, Fault> {
        match self.inst.operand(role) {
            Some(Operand::Reg(Reg { file: File::Scalar, index, count, .. })) => {
                Ok(ScalarDest { index: index as u8, pair: count > 1 })
            }
            Some(Operand::Null) => Ok(ScalarDest { index: DISCARD, pair: true }),
            _ => Err(Reason::IllegalInstruction.into()),
        }
    }

    /// VCC or EXEC, as wide as the wave.
    pub fn mask_register(&self, index: u8) -> ScalarDest {
        ScalarDest { index, pair: !self.setting.wave32 }
    }

    /// If the instruction reads or loads only 16 bits of this operand's register, whether they are the high ones.
    pub fn half(&self, role: Role) -> Option<bool> {
        let (name, part) = (self.name(), self.inst.reg(role)?.part);
        let is_data = matches!(role, Role::Vdata | Role::Data0 | Role::Vdst) && !self.is(Flags::LDS_DMA);
        let narrow_store =
            self.is(Flags::STORES) && ["byte", "short", "b8", "b16"].iter().any(|size| name.ends_with(size));
        let narrow = is_data
            && (narrow_store || (name.contains("_d16") && (self.is(Flags::STORES) || !self.gpu.has_sram_ecc())));
        (narrow || part != Part::Whole).then_some(part == Part::High || name.contains("d16_hi"))
    }

    /// The half registers that the instruction reads.
    pub fn halves(&self) -> Vec<Span> {
        let sources = self.inst.form().operands().filter(|slot| !slot.access.writes());
        sources.filter_map(|slot| Some(self.try_rows(slot.role)?.span().half(Some(self.half(slot.role)?)))).collect()
    }

    /// All other registers that the instruction names, but for the destination of a vector load, which checks its own.
    pub fn registers(&self) -> Masks {
        let encoding = self.inst.encoding();
        let loads = encoding == Encoding::Ds || encoding.is_vector_memory();
        let mut masks = Masks::new();
        self.inst.for_each_register(|reg, access, slot| {
            let span = match slot.and_then(|slot| self.rows_of(reg, slot.role)) {
                Some(_) if loads && access.writes() && !(access.reads() && self.is(Flags::ATOMIC)) => return,
                Some(_) if !access.writes() && slot.is_some_and(|slot| self.half(slot.role).is_some()) => return,
                Some(rows) => rows.span(),
                // EXEC, M0 and the trap temporaries are always allocated, and no load writes them.
                None if reg.index >= Reg::FIRST_TTMP.index => return,
                None => Span::scalar(reg.index as u8, reg.count.into()),
            };
            for (word, mask) in span.masks() {
                match masks.iter_mut().find(|(known, _)| *known == word) {
                    Some((_, known)) => *known |= mask,
                    None => masks.push((word, mask)),
                }
            }
        });
        masks
    }

    /// Hardware drops the low bits of a misaligned tuple's number, or worse.
    pub fn check_alignment(&self) -> Result<(), Fault> {
        let even_vectors =
            self.gpu.generation() == 9 && self.gpu.has(Feature::GFX90AInsts) && !self.name().ends_with("tr_b6");
        let mut aligned = true;
        self.inst.for_each_register(|reg, _, _| {
            let multiple = match (reg.file, reg.count) {
                (_, 0 | 1) => 1,
                (File::Scalar, 3..) => 4,
                (file, _) => 1 + u16::from(file == File::Scalar || even_vectors),
            };
            aligned &= reg.index.is_multiple_of(multiple);
        });
        if aligned { Ok(()) } else { Err(Reason::Undefined("a register tuple is not aligned".into()).into()) }
    }
}
