//! What an instruction does, apart from how any processor encodes it.

use arrayvec::ArrayVec;
use isa::{Accepts, Encoding, Family, File, Flags, Form, Inst, Operand, Processor, Reg, Role, Slot, Special, Type};

use crate::generated::ops::OPS;
pub(crate) use crate::generated::ops::Op;
use crate::{Reason, registers::RETURN_ADDRESS};

#[inline]
pub(crate) fn op(form: Form) -> Op {
    OPS[form.number()]
}

/// Tells apart the behaviours of an operation that processors do not agree on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    #[default]
    Common,
    /// Biases 8 and 16, one NaN, and no negative zero.
    Fp8Fnuz,
    /// Biases 7 and 15.
    Fp8Ocp,
}

impl Dialect {
    pub fn of(form: Form, processor: &Processor) -> Self {
        let is_fp8 = |part: &[u8]| matches!(part, b"fp8" | b"bf8");
        match processor.family {
            _ if !form.encoding().is_vector_alu() || !form.name().as_str().as_bytes().windows(3).any(is_fp8) => {
                Self::Common
            }
            Family::Cdna3 => Self::Fp8Fnuz,
            _ => Self::Fp8Ocp,
        }
    }
}

/// What an operation does to the program counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Flow {
    #[default]
    Next,
    End,
    Trap,
    Branch,
    ConditionalBranch,
    Call,
    GetPc,
    /// To an address in registers: a return, a tail call or a long branch.
    Jump,
    IndirectCall,
    Unsupported,
}

impl Flow {
    pub fn of(op: Op) -> Self {
        use Op::*;
        match op {
            S_ENDPGM | S_ENDPGM_SAVED | S_ENDPGM_ORDERED_PS_DONE | S_CODE_END => Self::End,
            S_TRAP => Self::Trap,
            S_BRANCH => Self::Branch,
            S_CBRANCH_SCC0
            | S_CBRANCH_SCC1
            | S_CBRANCH_VCCZ
            | S_CBRANCH_VCCNZ
            | S_CBRANCH_EXECZ
            | S_CBRANCH_EXECNZ
            | S_CBRANCH_CDBGSYS
            | S_CBRANCH_CDBGUSER
            | S_CBRANCH_CDBGSYS_OR_USER
            | S_CBRANCH_CDBGSYS_AND_USER => Self::ConditionalBranch,
            S_CALL_B64 => Self::Call,
            S_GETPC_B64 => Self::GetPc,
            S_SETPC_B64 => Self::Jump,
            S_SWAPPC_B64 => Self::IndirectCall,
            S_CBRANCH_G_FORK
            | S_CBRANCH_I_FORK
            | S_CBRANCH_JOIN
            | S_RFE_B64
            | S_RFE_RESTORE_B64
            | S_ADD_PC_I64
            | S_SUBVECTOR_LOOP_BEGIN
            | S_SUBVECTOR_LOOP_END => Self::Unsupported,
            _ => Self::Next,
        }
    }
}

/// Where a direct branch or call at `address` goes. Past either end of the address space it wraps, to no code.
pub(crate) fn branch_target(inst: &Inst, address: u32) -> u32 {
    let dwords = inst.field_or_zero(Role::Simm16) as i16;
    address.wrapping_add(4).wrapping_add_signed(4 * i32::from(dwords))
}

/// A jump to the address that a call by the calling convention leaves.
pub(crate) fn is_return(inst: &Inst) -> bool {
    op(inst.form()) == Op::S_SETPC_B64 && inst.reg(Role::Src0) == Some(RETURN_ADDRESS)
}

/// The trap with which a kernel aborts.
pub(crate) const ABORT: u16 = 2;

/// An operand. A constant is the bits that the operation reads, however the guest encoded them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Value {
    Reg(Reg),
    Const(u64),
    Null,
    Special(Special),
}

impl Value {
    pub fn reg(self) -> Option<Reg> {
        if let Self::Reg(reg) = self { Some(reg) } else { None }
    }

    pub fn overlaps(self, other: Reg) -> bool {
        self.reg().is_some_and(|reg| reg.overlaps(other))
    }

    pub fn is_vector(self) -> bool {
        self.reg().is_some_and(|reg| reg.file == File::Vector)
    }
}

impl From<Reg> for Value {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

impl From<u32> for Value {
    fn from(bits: u32) -> Self {
        Self::Const(bits.into())
    }
}

pub(crate) const SOURCES: [Role; 3] = [Role::Src0, Role::Src1, Role::Src2];

/// The flags that are part of what an operation does.
pub(crate) const MODES: Flags =
    Flags::of(&[Flags::DPP, Flags::DPP8, Flags::SDWA, Flags::OFFEN, Flags::IDXEN, Flags::TFE, Flags::RETURNS]);

/// A scalar result is always `Sdst`, though some encodings put it where a vector result would be.
#[inline]
pub(crate) fn role(slot: &Slot) -> Role {
    if slot.role == Role::Vdst && slot.accepts == Accepts::SCALAR { Role::Sdst } else { slot.role }
}

/// The operands for which a 32-bit encoding implies VCC.
pub(crate) fn implied_vcc(form: Form) -> impl Iterator<Item = Role> + Clone {
    let short = matches!(form.encoding(), Encoding::Vop2 | Encoding::Vopc);
    let roles = [(Flags::WRITES_VCC, Role::Sdst), (Flags::READS_VCC, Role::Src2)].into_iter();
    roles
        .filter(move |&(flag, role)| short && form.flags().contains(flag) && form.slot(role).is_none())
        .map(|row| row.1)
}

/// An instruction by its meaning. It exists only while one guest instruction is being replaced.
#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub op: Op,
    pub dialect: Dialect,
    /// A subset of [`MODES`].
    pub modes: Flags,
    /// A bit for each source that is 16 bits wide.
    pub narrow: u8,
    pub operands: ArrayVec<(Role, Value), 8>,
    /// Those that are not zero.
    pub fields: ArrayVec<(Role, u32), 16>,
}

impl Operation {
    pub fn new(op: Op) -> Self {
        Self {
            op,
            dialect: Dialect::Common,
            modes: Flags::empty(),
            narrow: 0,
            operands: ArrayVec::new(),
            fields: ArrayVec::new(),
        }
    }

    /// An ALU operation with its result and its sources.
    pub fn alu(op: Op, result: Reg, sources: &[Value]) -> Self {
        let mut operation = Self::new(op);
        operation.operands.push((if result.file == File::Scalar { Role::Sdst } else { Role::Vdst }, result.into()));
        operation.operands.extend(SOURCES.into_iter().zip(sources.iter().copied()));
        operation
    }

    pub fn lift(inst: &Inst) -> Result<Self, Reason> {
        let (form, mode) = (inst.form(), inst.mode());
        let mut lifted =
            Self { dialect: Dialect::of(form, mode.processor()), modes: form.flags() & MODES, ..Self::new(op(form)) };
        for slot in form.operands() {
            let value = match inst.operand_at(slot) {
                Operand::Reg(reg) if reg.file != File::Scalar && reg.end() > 256 => return Err(Reason::Form),
                Operand::Reg(reg) => Value::Reg(reg),
                Operand::Null => Value::Null,
                Operand::Special(special) => Value::Special(special),
                constant => Value::Const(constant.constant(slot.ty).ok_or(Reason::Form)?),
            };
            if let (Some(n), Type::I16 | Type::F16 | Type::Bf16) =
                (SOURCES.iter().position(|&r| r == slot.role), slot.ty)
            {
                lifted.narrow |= 1 << n;
            }
            lifted.operands.try_push((role(slot), value)).map_err(|_| Reason::Form)?;
        }
        lifted.operands.extend(implied_vcc(form).map(|role| (role, Reg::VCC.slice(0, mode.mask_dwords()).into())));
        let fields = form.slots().filter(|slot| !slot.is_operand()).map(|slot| (slot.role, inst.field_at(slot)));
        lifted.fields.extend(fields.filter(|&(_, value)| value != 0));
        Ok(lifted)
    }

    pub fn operand(&self, role: Role) -> Option<Value> {
        self.operands.iter().find(|operand| operand.0 == role).map(|operand| operand.1)
    }

    pub fn reg(&self, role: Role) -> Result<Reg, Reason> {
        self.operand(role).and_then(Value::reg).ok_or(Reason::Form)
    }

    /// The vector result and the first sources.
    pub fn parts<const N: usize>(&self) -> Result<(Reg, [Value; N]), Reason> {
        let sources: ArrayVec<_, N> = SOURCES[..N].iter().filter_map(|&role| self.operand(role)).collect();
        Ok((self.reg(Role::Vdst)?, sources.into_inner().map_err(|_| Reason::Form)?))
    }

    pub fn field(&self, role: Role) -> u32 {
        self.fields.iter().find(|field| field.0 == role).map_or(0, |field| field.1)
    }

    /// Whether a field that has a bit for each source has that of source `n`.
    pub fn bit(&self, role: Role, n: usize) -> bool {
        self.field(role) >> n & 1 != 0
    }

    pub fn with(mut self, role: Role, value: impl Into<Value>) -> Self {
        match self.operands.iter_mut().find(|operand| operand.0 == role) {
            Some(operand) => operand.1 = value.into(),
            None => self.operands.push((role, value.into())),
        }
        self
    }

    pub fn with_field(mut self, role: Role, value: u32) -> Self {
        self.fields.retain(|field| field.0 != role);
        self.fields.extend((value != 0).then_some((role, value)));
        self
    }

    /// With these fields as `other` has them.
    pub fn with_fields_of(self, other: &Self, roles: &[Role]) -> Self {
        roles.iter().fold(self, |operation, &role| operation.with_field(role, other.field(role)))
    }

    pub fn with_mode(self, mode: Flags) -> Self {
        Self { modes: self.modes | mode, ..self }
    }

    pub fn without_mode(mut self, mode: Flags, fields: &[Role]) -> Self {
        self.fields.retain(|field| !fields.contains(&field.0));
        Self { modes: self.modes - mode, ..self }
    }
}
