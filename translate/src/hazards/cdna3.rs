//! The hazards of gfx942 and gfx950, in wait states between two instructions.
//!
//! The figures are those of "Manually Inserted Wait States" and the matrix dependency tables of AMD's CDNA3 and CDNA4
//! manuals, as LLVM 22's `GCNHazardRecognizer` applies them. None was observed on hardware by us.

use arrayvec::ArrayVec;
use isa::{Encoding, Family, File, Flags, Inst, Operand, Processor, Reg, Role, Special};

use crate::meaning::{self, Op};
use crate::registers::RegSet;

/// The longest hazard of ordinary code, and of matrix code.
pub(super) const HORIZON: u8 = 5;
pub(super) const MATRIX_HORIZON: u8 = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    /// Inputs narrower than 32 bits, and xf32.
    Xdl,
    Single,
    Double,
}

#[derive(Clone, Copy)]
struct Matrix {
    unit: Unit,
    passes: u8,
}

impl Matrix {
    /// The shape and the input type are in the name, as in `v_mfma_f32_16x16x32_f16`.
    fn of(inst: &Inst, host: &Processor) -> Option<Self> {
        let name = inst.name().as_str();
        let mut shape =
            name.split('_').find(|part| part.contains('x'))?.split('x').map(|number| number.parse::<u8>().ok());
        let (rows, depth) = (shape.next()??, shape.nth(1)??);
        let unit = match name.rsplit('_').next()? {
            "f64" => Unit::Double,
            "f32" => Unit::Single,
            _ => Unit::Xdl,
        };
        let passes = match (rows, unit) {
            (4, Unit::Double) => 4,
            (_, Unit::Double) => 8 << u8::from(host.family == Family::Cdna4),
            (4, _) => 2,
            _ if depth >= 8 || name.ends_with("xf32") => rows / 4,
            _ => rows / 2,
        };
        let eight_bits =
            name.ends_with("f8f6f4") && inst.field_or_zero(Role::Cbsz).min(inst.field_or_zero(Role::Blgp)) < 2;
        Some(Self { unit, passes: passes << u8::from(eight_bits) })
    }

    /// Until anything but a matrix instruction's accumulator input may touch the result.
    fn latency(self, by_memory: bool, host: &Processor) -> u8 {
        match (self.unit, self.passes) {
            (Unit::Xdl, passes) => passes + 3 + u8::from(host.family == Family::Cdna4 && passes != 2),
            (Unit::Single, passes) => passes + 2,
            (Unit::Double, 4) => {
                if by_memory {
                    9
                } else {
                    6
                }
            }
            (Unit::Double, passes) => {
                if by_memory {
                    18
                } else {
                    passes + 3
                }
            }
        }
    }

    /// Until `next` may read the result, or part of it, as its accumulator.
    fn accumulator_latency(self, next: Self, same_registers: bool, host: &Processor) -> u8 {
        match (self.unit, self.passes) {
            (Unit::Double, 4) if same_registers && next.unit == Unit::Double && next.passes == 4 => 4,
            (_, 2) if same_registers => 2,
            _ if same_registers => 0,
            (Unit::Xdl, passes) => passes + 1 + u8::from(host.family == Family::Cdna4),
            _ if next.unit == Unit::Xdl => 0,
            (Unit::Double, 8..) => self.passes + 1,
            (_, passes) => passes,
        }
    }
}

/// What the hazards ask about an instruction.
#[derive(Clone)]
pub(super) struct Facts {
    inst: Inst,
    op: Op,
    flags: Flags,
    encoding: Encoding,
    matrix: Option<Matrix>,
    /// Each with its role, unless it is implied.
    reads: ArrayVec<(Reg, Option<Role>), 8>,
    writes: ArrayVec<Reg, 4>,
}

impl Facts {
    pub fn of(inst: &Inst, host: &Processor) -> Self {
        let (mut reads, mut writes, flags) = (ArrayVec::new(), ArrayVec::new(), inst.flags());
        inst.for_each_register(|reg, access, slot| {
            reads.extend(access.reads().then_some((reg, slot.map(|slot| slot.role))));
            writes.extend(access.writes().then_some(reg));
        });
        let matrix = flags.contains(Flags::MATRIX).then(|| Matrix::of(inst, host)).flatten();
        Self { inst: *inst, op: meaning::op(inst.form()), flags, encoding: inst.encoding(), matrix, reads, writes }
    }

    fn is_valu(&self) -> bool {
        self.encoding.is_vector_alu()
    }

    pub fn is_vector_memory(&self) -> bool {
        self.encoding.is_vector_memory()
    }

    pub fn is_vector(&self) -> bool {
        self.is_valu() || self.is_vector_memory() || self.encoding == Encoding::Ds
    }

    fn reads(&self, reg: Reg) -> bool {
        self.reads.iter().any(|read| read.0.overlaps(reg))
    }

    fn reads_as(&self, role: Role, reg: Reg) -> bool {
        self.reads.iter().any(|read| read.1 == Some(role) && read.0.overlaps(reg))
    }

    fn writes(&self, reg: Reg) -> bool {
        self.writes.iter().any(|written| written.overlaps(reg))
    }

    fn is_lane_access(&self) -> bool {
        matches!(self.op, Op::V_READLANE_B32 | Op::V_READFIRSTLANE_B32 | Op::V_WRITELANE_B32)
    }

    fn is_lane_swap(&self) -> bool {
        matches!(self.op, Op::V_PERMLANE16_SWAP_B32 | Op::V_PERMLANE32_SWAP_B32)
    }

    /// The accumulator, which for a sparse or a `v_dot2c` form is the destination.
    fn is_accumulator(role: Option<Role>) -> bool {
        matches!(role, Some(Role::Src2 | Role::Vdst))
    }

    /// It writes a byte or a half that needs shifting into place.
    fn writes_part(&self) -> bool {
        const WHOLE: u32 = 6;
        let picks_byte = matches!(self.op, Op::V_CVT_SR_FP8_F32 | Op::V_CVT_SR_BF8_F32)
            || self.inst.name().as_str().starts_with("v_cvt_scale");
        let select = if self.encoding == Encoding::Vop3 { self.inst.field_or_zero(Role::OpSel) } else { 0 };
        self.inst.field(Role::DstSel).is_some_and(|select| select != WHOLE) || select & 8 != 0 || picks_byte
    }

    fn hardware_register(&self) -> Option<u32> {
        let is_access = matches!(self.op, Op::S_GETREG_B32 | Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32);
        is_access.then(|| self.inst.field_or_zero(Role::Simm16) & 63)
    }

    /// The most that any later instruction can need after this one.
    pub fn reach(&self) -> u8 {
        match self.matrix {
            Some(Matrix { unit: Unit::Double, .. }) => MATRIX_HORIZON,
            Some(matrix) => matrix.passes + 4,
            None if self.is_valu() && self.writes.iter().any(|reg| reg.file == File::Scalar) => HORIZON,
            None if self.flags.contains(Flags::DOT) => 3,
            None if self.is_vector() || self.hardware_register().is_some() => 2,
            None => u8::from(self.writes(Reg::M0)),
        }
    }
}

/// The wait states that must lie between two instructions.
pub(super) fn wait_states(first: &Facts, second: &Facts, host: &Processor) -> u8 {
    let after_write = first.writes.iter().map(|&reg| match (reg.file, first.matrix) {
        (File::Scalar, _) if first.is_valu() => after_scalar_result(first, second, reg),
        (File::Scalar, _) => {
            u8::from(first.encoding.is_scalar_alu() && reg.overlaps(Reg::M0) && reads_m0_early(second))
        }
        _ if !second.is_vector() || !(second.reads(reg) || second.writes(reg)) => 0,
        (_, Some(matrix)) => after_matrix_result(matrix, second, reg, host),
        (_, None) => after_vector_result(first, second, reg),
    });
    after_write.fold(after_read(first, second).max(after_mode_change(first, second)), u8::max)
}

/// A vector instruction has written an SGPR, VCC or EXEC.
fn after_scalar_result(first: &Facts, second: &Facts, reg: Reg) -> u8 {
    let (exec, vcc) = (reg.overlaps(Reg::EXEC), reg.overlaps(Reg::VCC));
    let tests_zero =
        |special| second.inst.form().operands().any(|slot| second.inst.operand_at(slot) == Operand::Special(special));
    match () {
        _ if second.is_vector_memory() => 5 * u8::from(second.reads(reg)),
        _ if !second.is_valu() => 0,
        _ if exec && second.flags.contains(Flags::DPP) => 5,
        _ if (exec && tests_zero(Special::Execz)) || (vcc && tests_zero(Special::Vccz)) => 5,
        _ if second.is_lane_access() && (exec || second.reads_as(Role::Src1, reg)) => 4,
        _ if vcc && matches!(second.op, Op::V_DIV_FMAS_F32 | Op::V_DIV_FMAS_F64) => 4,
        _ if exec && (second.matrix.is_some() || (second.is_lane_swap() && first.flags.contains(Flags::COMPARE))) => 4,
        _ => 2 * u8::from(second.reads.iter().any(|&(read, role)| read.overlaps(reg) && (role.is_some() || vcc))),
    }
}

/// `second` reads or writes a vector register that `first`, which is no matrix instruction, has written.
fn after_vector_result(first: &Facts, second: &Facts, reg: Reg) -> u8 {
    let reads = second.reads(reg);
    let as_factor = || second.reads.iter().any(|&(read, role)| read.overlaps(reg) && !Facts::is_accumulator(role));
    match () {
        _ if first.flags.contains(Flags::DOT) && (second.op != first.op || as_factor()) => 3,
        _ if reads && second.flags.contains(Flags::DPP) => 2,
        _ if !first.is_valu() || !second.is_valu() => 0,
        _ if reads && (second.matrix.is_some() || second.is_lane_swap()) => 2,
        _ if reads && first.flags.contains(Flags::TRANSCENDENTAL) && !second.flags.contains(Flags::TRANSCENDENTAL) => 1,
        _ => u8::from((second.is_lane_access() && second.reads_as(Role::Src0, reg)) || first.writes_part()),
    }
}

/// `second` reads or writes a register of a matrix instruction's result.
fn after_matrix_result(matrix: Matrix, second: &Facts, result: Reg, host: &Processor) -> u8 {
    let Some(next) = second.matrix else {
        return matrix.latency(!second.is_valu() && second.reads(result), host);
    };
    let inputs = second.reads.iter().filter(|read| read.0.overlaps(result));
    let latency = |&(input, role): &(Reg, _)| match Facts::is_accumulator(role) {
        true => matrix.accumulator_latency(next, input == result, host),
        false => matrix.latency(false, host),
    };
    inputs.map(latency).max().unwrap_or(0)
}

/// `second` overwrites what `first` is still reading.
fn after_read(first: &Facts, second: &Facts) -> u8 {
    let overwritten = |wanted: fn(Reg, Option<Role>) -> bool| {
        first.reads.iter().any(|&(reg, role)| wanted(reg, role) && second.writes(reg))
    };
    match first.matrix {
        Some(Matrix { unit: Unit::Double, .. }) if matches!(second.op, Op::V_FMA_F64 | Op::V_FMAC_F64) => 2,
        Some(Matrix { unit: Unit::Xdl, passes })
            if second.matrix.is_none() && overwritten(|_, role| Facts::is_accumulator(role)) =>
        {
            passes - 1
        }
        None if first.is_vector_memory() && second.is_valu() && first.flags.contains(Flags::STORES) => {
            2 * u8::from(overwritten(|reg, role| role == Some(Role::Vdata) && reg.count > 2))
        }
        _ => 0,
    }
}

fn after_mode_change(first: &Facts, second: &Facts) -> u8 {
    if !matches!(first.op, Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32 | Op::S_SETVSKIP) {
        return 0;
    }
    const MODE: u32 = 1;
    let (id, field) = (first.hardware_register().unwrap_or(MODE), first.inst.field_or_zero(Role::Simm16));
    let sets_vskip = id == MODE && first.op != Op::S_SETVSKIP && (field >> 6 & 31) + (field >> 11) >= 28;
    2 * u8::from(second.hardware_register() == Some(id) || (sets_vskip && second.is_vector()))
}

/// These read M0 before a scalar write to it has landed.
fn reads_m0_early(facts: &Facts) -> bool {
    use Op::*;
    facts.flags.intersects(Flags::LDS_DMA | Flags::GDS | Flags::GWS | Flags::INDEXED)
        || matches!(facts.op, S_SENDMSG | S_SENDMSGHALT | S_TTRACEDATA | DS_READ_ADDTID_B32 | DS_WRITE_ADDTID_B32)
}

/// Whether the last of these adjacent memory instructions would spoil a replay of them all.
pub(super) fn is_unsafe_clause<'a>(mut clause: impl DoubleEndedIterator<Item = &'a Facts>) -> bool {
    let Some(last) = clause.next_back() else { return false };
    let (mut read, mut written) = (RegSet::default(), RegSet::default());
    let mut add = |facts: &Facts, written: &mut RegSet| {
        facts.reads.iter().for_each(|&(reg, _)| read.insert(reg));
        facts.writes.iter().for_each(|&reg| written.insert(reg));
    };
    clause.for_each(|facts| add(facts, &mut written));
    let has_load = written != RegSet::default();
    add(last, &mut written);
    (has_load && last.flags.contains(Flags::STORES)) || written.intersects(&read)
}
