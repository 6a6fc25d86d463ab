//! Picks the host's shortest encoding of an operation.

use isa::{File, Form, Inst, Mode, Operand, Reg, Role, Slot, Type};

use crate::generated::ops;
use crate::meaning::{self, Dialect, MODES, Op, Operation, SOURCES, Value};

pub(crate) struct Selector {
    host: Mode,
    /// The forms of operation `n` are `forms[starts[n]..starts[n + 1]]`, shortest first.
    starts: Vec<u16>,
    forms: Vec<Form>,
}

fn encode_value(value: Value, slot: &Slot) -> Option<Operand> {
    match value {
        Value::Reg(reg) => Some(Operand::Reg(reg)),
        Value::Null => Some(Operand::Null),
        Value::Special(special) => Some(Operand::Special(special)),
        Value::Const(bits) => Operand::inline(bits, slot.ty).filter(|_| slot.role != Role::Imm).or_else(|| {
            // Processors differ on how they extend a literal for a 64-bit integer.
            let literal = Operand::Literal(if slot.ty == Type::F64 { (bits >> 32) as u32 } else { bits as u32 });
            let unambiguous = slot.ty != Type::I64 || bits >> 31 == 0;
            (literal.constant(slot.ty) == Some(bits) && unambiguous).then_some(literal)
        }),
    }
}

impl Selector {
    pub fn new(host: Mode) -> Self {
        let mut starts = vec![0u16; ops::COUNT + 1];
        let mut forms: Vec<_> = Form::all(host).collect();
        forms.iter().for_each(|&form| starts[meaning::op(form) as usize] += 1);
        (1..starts.len()).for_each(|n| starts[n] += starts[n - 1]);
        // The decoder's order has the longest forms first, and each bucket fills from its end.
        for form in forms.clone() {
            let start = &mut starts[meaning::op(form) as usize];
            *start -= 1;
            forms[usize::from(*start)] = form;
        }
        Self { host, starts, forms }
    }

    fn forms_of(&self, op: Op) -> &[Form] {
        &self.forms[self.starts[op as usize].into()..self.starts[op as usize + 1].into()]
    }

    fn candidates(&self, operation: &Operation) -> impl Iterator<Item = Form> {
        let (modes, dialect, host) = (operation.modes, operation.dialect, self.host.processor());
        let same_dialect = move |form| dialect == Dialect::Common || dialect == Dialect::of(form, host);
        self.forms_of(operation.op)
            .iter()
            .copied()
            .filter(move |&form| form.flags() & MODES == modes && same_dialect(form))
    }

    /// Whether the host has the operation, though perhaps not for these operands.
    pub fn has(&self, operation: &Operation) -> bool {
        self.candidates(operation).next().is_some()
    }

    /// Whether the host has an operation of this name, in any mode and any dialect.
    pub fn has_namesake(&self, op: Op) -> bool {
        !self.forms_of(op).is_empty()
    }

    pub fn select(&self, operation: &Operation) -> Option<Inst> {
        self.candidates(operation).find_map(|form| self.encode(form, operation))
    }

    pub fn control(&self, op: Op, immediate: u16) -> Inst {
        let operation = Operation::new(op).with_field(Role::Simm16, immediate.into());
        self.select(&operation).expect("every processor has the basic control instructions")
    }

    fn encode(&self, form: Form, operation: &Operation) -> Option<Inst> {
        let mut inst = Inst::new(form, self.host);
        for &(role, value) in &operation.fields {
            inst.set_field(role, value).ok()?;
        }
        let mut placed = 0;
        for slot in form.operands() {
            inst.set_operand_at(slot, encode_value(operation.operand(meaning::role(slot))?, slot)?).ok()?;
            placed += 1;
        }
        let vcc = Some(Value::Reg(Reg::VCC.slice(0, self.host.mask_dwords())));
        for role in meaning::implied_vcc(form) {
            (operation.operand(role) == vcc).then_some(())?;
            placed += 1;
        }
        (placed == operation.operands.len() && self.fits_constant_bus(&inst, operation)).then_some(inst)
    }

    /// A vector instruction can read only so many different scalar values.
    fn fits_constant_bus(&self, inst: &Inst, operation: &Operation) -> bool {
        if !inst.encoding().is_vector_alu() {
            return true;
        }
        let scalars = SOURCES.map(|role| {
            operation.operand(role).filter(|value| match value {
                Value::Reg(reg) => reg.file == File::Scalar,
                Value::Const(_) => matches!(inst.operand(role), Some(Operand::Literal(_))),
                Value::Null => false,
                Value::Special(_) => true,
            })
        });
        let distinct = (0..3).filter(|&n| scalars[n].is_some() && !scalars[..n].contains(&scalars[n])).count();
        let wide_shift = matches!(operation.op, Op::V_LSHLREV_B64 | Op::V_LSHRREV_B64 | Op::V_ASHRREV_I64);
        let limit = if self.host.processor().generation() == 9 || wide_shift { 1 } else { 2 };
        distinct + usize::from(operation.operand(Role::Imm).is_some()) <= limit
    }
}
