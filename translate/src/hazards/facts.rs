//! What the hazards ask about an instruction.

use std::sync::OnceLock;

use arrayvec::ArrayVec;
use isa::{Encoding, File, Flags, Form, Inst, Operand, Reg, Role, Special};

use super::cure::{LONGEST_NOP, dep};
use crate::meaning::{self, Op};

/// The type of a matrix instruction's factors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Factors {
    F64,
    F32,
    Xf32,
    Integer,
    /// Of 8, 6 or 4 bits, as two fields say.
    Formatted,
    /// Other floating-point types.
    Narrow,
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub rows: u8,
    pub depth: u8,
    pub factors: Factors,
    pub sparse: bool,
}

impl Shape {
    /// From a name such as `v_mfma_f32_16x16x32_f16` or `v_mfma_f32_4x4x4bf16_1k`.
    fn parse(name: &str) -> Option<Self> {
        let mut sizes = name.split('_').find(|part| part.contains('x'))?.split('x');
        let (rows, depth) = (sizes.next()?, sizes.nth(1)?.split(char::is_alphabetic).next()?);
        let endings = [
            ("f64", Factors::F64),
            ("xf32", Factors::Xf32),
            ("f32", Factors::F32),
            ("i8", Factors::Integer),
            ("iu8", Factors::Integer),
            ("iu4", Factors::Integer),
            ("f8f6f4", Factors::Formatted),
        ];
        let factors = endings.iter().find(|row| name.ends_with(row.0)).map_or(Factors::Narrow, |row| row.1);
        let sparse = name.starts_with("v_s");
        Some(Self { rows: rows.parse().ok()?, depth: depth.parse().ok()?, factors, sparse })
    }
}

/// What only the mnemonic tells.
#[derive(Clone, Copy)]
pub(super) struct Named {
    pub matrix: Option<Shape>,
    pub is_permlane: bool,
    pub is_scaled_conversion: bool,
    pub is_counter_wait: bool,
}

impl Named {
    /// Each form's name is read once in the life of the process.
    fn of(form: Form) -> Self {
        static KNOWN: [OnceLock<Named>; Form::COUNT] = [const { OnceLock::new() }; Form::COUNT];
        *KNOWN[form.number()].get_or_init(|| {
            let name = form.name().as_str();
            Self {
                matrix: Shape::parse(name).filter(|_| form.flags().contains(Flags::MATRIX)),
                is_permlane: name.starts_with("v_permlane"),
                is_scaled_conversion: name.starts_with("v_cvt_scale"),
                is_counter_wait: name.starts_with("s_waitcnt") && meaning::op(form) != Op::S_WAITCNT_DEPCTR,
            }
        })
    }
}

/// The number of the mode register, for `s_getreg_b32` and `s_setreg_b32`.
pub(super) const MODE: u32 = 1;

/// M0 picks an element of an array of VGPRs, which compilers make no longer than this.
const LONGEST_ARRAY: u8 = 32;

/// A bit for each scalar register, by its number.
pub(super) const fn bits(reg: Reg) -> u128 {
    match reg.file {
        File::Scalar => ((1 << reg.count) - 1) << reg.index,
        _ => 0,
    }
}

pub(super) const VCC: u128 = bits(Reg::VCC);
pub(super) const EXEC: u128 = bits(Reg::EXEC);
/// SGPRs, VCC and the trap handler's registers, but neither M0 nor EXEC.
pub(super) const GENERAL: u128 = bits(Reg::M0) - 1;

#[derive(Clone)]
pub(super) struct Facts {
    pub inst: Inst,
    pub op: Op,
    pub flags: Flags,
    pub encoding: Encoding,
    pub named: Named,
    /// Nobody has padded for it yet: the translator made it, or the host is stricter than the guest.
    pub new: bool,
    /// It passes control to unknown code, which may use anything.
    pub leaves: bool,
    /// Each with its role, unless it is implied. An image instruction has the most.
    pub reads: ArrayVec<(Reg, Option<Role>), 20>,
    pub writes: ArrayVec<Reg, 6>,
    /// As [`bits`].
    pub scalar_reads: u128,
    pub scalar_writes: u128,
}

/// Whether two operands may share a register. gfx1250 supplies the high bits of a VGPR's number apart from the
/// instruction, so numbers that agree in their low eight bits count as equal.
#[inline]
pub(super) fn overlap(a: Reg, b: Reg) -> bool {
    let starts_in = |a: Reg, b: Reg| (a.index.wrapping_sub(b.index) as u8) < b.count;
    a.file == b.file && (starts_in(a, b) || starts_in(b, a))
}

impl Facts {
    pub fn of(inst: &Inst, new: bool, leaves: bool) -> Self {
        let mut facts = Self {
            inst: *inst,
            op: meaning::op(inst.form()),
            flags: inst.flags(),
            encoding: inst.encoding(),
            named: Named::of(inst.form()),
            new,
            leaves,
            reads: ArrayVec::new(),
            writes: ArrayVec::new(),
            scalar_reads: 0,
            scalar_writes: 0,
        };
        inst.for_each_register(|mut reg, access, slot| {
            if reg.file == File::Vector && facts.flags.contains(Flags::INDEXED) {
                reg.count = LONGEST_ARRAY;
            }
            if access.reads() {
                facts.reads.push((reg, slot.map(|slot| slot.role)));
                facts.scalar_reads |= bits(reg);
            }
            if access.writes() {
                facts.writes.push(reg);
                facts.scalar_writes |= bits(reg);
            }
        });
        facts
    }

    pub fn is_salu(&self) -> bool {
        self.encoding.is_scalar_alu()
    }

    pub fn is_valu(&self) -> bool {
        self.encoding.is_vector_alu()
    }

    /// Whether it reads its operands as a vector ALU instruction does. LLVM says so of transfers to and from LDS too.
    pub fn reads_like_valu(&self) -> bool {
        self.is_valu()
            || self.encoding == Encoding::Interpolation
            || self.flags.intersects(Flags::LDS_DMA | Flags::TENSOR)
    }

    pub fn is_vector_memory(&self) -> bool {
        self.encoding.is_vector_memory()
    }

    pub fn is_vector_memory_or_ds(&self) -> bool {
        self.is_vector_memory() || self.encoding == Encoding::Ds
    }

    pub fn is_vector(&self) -> bool {
        !self.is_salu() && self.encoding != Encoding::Smem
    }

    pub fn is_transcendental(&self) -> bool {
        self.flags.contains(Flags::TRANSCENDENTAL)
    }

    pub fn is_cmpx(&self) -> bool {
        self.flags.contains(Flags::COMPARE) && self.scalar_writes & EXEC != 0
    }

    /// Whether an operand that it reads is what a matrix or dot product is added to.
    pub fn is_accumulator(&self, role: Option<Role>) -> bool {
        role == Some(Role::Vdst) || (role == Some(Role::Src2) && !self.named.matrix.is_some_and(|shape| shape.sparse))
    }

    /// Whether these two format fields give a matrix instruction a factor of eight bits.
    pub fn has_8_bit_format(&self, fields: [Role; 2]) -> bool {
        const FIRST_NARROWER: u32 = 2;
        self.named.matrix.is_some_and(|shape| shape.factors == Factors::Formatted)
            && fields.iter().any(|&field| self.inst.field_or_zero(field) < FIRST_NARROWER)
    }

    pub fn reads(&self, reg: Reg) -> bool {
        self.reads.iter().any(|read| overlap(read.0, reg))
    }

    pub fn reads_as(&self, role: Role, reg: Reg) -> bool {
        self.reads.iter().any(|read| read.1 == Some(role) && overlap(read.0, reg))
    }

    pub fn reads_as_factor(&self, reg: Reg) -> bool {
        self.reads.iter().any(|&(read, role)| overlap(read, reg) && !self.is_accumulator(role))
    }

    pub fn reads_special(&self, special: Special) -> bool {
        self.inst.form().operands().any(|slot| self.inst.operand_at(slot) == Operand::Special(special))
    }

    pub fn writes(&self, reg: Reg) -> bool {
        self.writes.iter().any(|&written| overlap(written, reg))
    }

    /// The VGPRs and AGPRs that it writes.
    pub fn vector_results(&self) -> impl Iterator<Item = Reg> {
        self.writes.iter().copied().filter(|reg| reg.file != File::Scalar)
    }

    pub fn immediate(&self) -> u32 {
        self.inst.field_or_zero(Role::Simm16)
    }

    pub fn gets_register(&self) -> Option<u32> {
        (self.op == Op::S_GETREG_B32).then(|| self.immediate() & 63)
    }

    pub fn sets_register(&self) -> Option<u32> {
        matches!(self.op, Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32).then(|| self.immediate() & 63)
    }

    /// Whether it waits for all of these [`dep`] fields.
    pub fn awaits(&self, deps: u16) -> bool {
        self.op == Op::S_WAITCNT_DEPCTR && self.immediate() as u16 & deps == 0
    }

    /// Whether every earlier vector instruction has written its VGPRs before this one issues.
    pub fn drains_valu(&self) -> bool {
        self.is_vector_memory_or_ds() || self.encoding == Encoding::Export || self.awaits(dep::VA_VDST)
    }

    /// Its length in wait states.
    pub fn states(&self) -> u8 {
        1 + if self.op == Op::S_NOP { self.immediate() as u8 % LONGEST_NOP } else { 0 }
    }

    /// Its length where only vector ALU instructions count.
    pub fn valus(&self) -> u8 {
        self.is_valu().into()
    }
}
