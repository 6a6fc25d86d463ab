//! What rules write their code with.
//!
//! A rule says only what is to be computed. The builder picks encodings, moves operands that an encoding cannot take,
//! and hands an operation that the host lacks to its own rule. The first failure is kept until the end, so that rules
//! read straight through.

use isa::{File, Flags, Inst, Mode, Reg, Role};

use super::Spent;
use super::temporaries::{Lanes, Position, Temporaries};
use crate::body::{Body, Link};
use crate::counters::{Counter, Counting, Wait, counting};
use crate::meaning::{Dialect, Op, Operation, SOURCES, Value};
use crate::plan::{Budget, Habits};
use crate::registers::RegSet;
use crate::{Reason, pair::Isas, rules};

pub(crate) type Rule = fn(&mut Builder, &Operation) -> Result<(), Reason>;

/// The part of a replacement that needs the result of its load.
pub(super) struct Later {
    pub rule: Rule,
    pub operation: Operation,
    /// The counter on which the guest waits for the instruction.
    pub counter: Counter,
}

impl Later {
    /// The guest will not wait for an LDS access that stands in for a memory access, so we must.
    pub fn writes_lds(&self) -> bool {
        self.counter == Counter::Memory && self.operation.operand(Role::Addr).is_some()
    }
}

pub(crate) struct Builder<'a> {
    pub(super) isas: &'a Isas,
    pub(super) temporaries: Temporaries<'a>,
    pub(super) code: Vec<(Inst, Link)>,
    later: Option<Later>,
    failure: Option<Reason>,
}

fn commutes(op: Op) -> bool {
    use Op::*;
    matches!(op, V_AND_B32 | V_OR_B32 | V_XOR_B32 | V_XNOR_B32 | V_ADD_U32)
}

impl<'a> Builder<'a> {
    pub(super) fn new(guest: &'a Body, budget: &'a Budget, isas: &'a Isas) -> Self {
        Self { isas, temporaries: Temporaries::new(guest, budget), code: Vec::new(), later: None, failure: None }
    }

    /// Starts new code at a place in the guest's. No temporary will be one of `reserved`.
    pub(super) fn begin(&mut self, position: Position, reserved: RegSet) {
        self.temporaries.begin(position, reserved);
        self.code.clear();
        (self.later, self.failure) = (None, None);
    }

    /// Completes the code, and gives what of it can be put off.
    pub(super) fn finish(&mut self) -> Result<Option<Later>, Reason> {
        // Only registers that the guest never uses can be held while its code runs.
        if !self.temporaries.are_all_cheap()
            && let Some(later) = self.later.take()
        {
            (later.rule)(self, &later.operation)?;
            if later.writes_lds() {
                self.code.push((Wait::NONE.and(Counter::Lds, 0).to_inst(self.isas), Link::None));
            }
        }
        self.preserve_state()?;
        self.temporaries.spent.needs_waits |= self.code.iter().any(|(inst, _)| counting(inst) != [Counting::No; 2]);
        self.failure.take().map_or(Ok(self.later.take()), Err)
    }

    pub(super) fn take_code(&mut self) -> impl Iterator<Item = (Inst, Link)> {
        self.code.drain(..)
    }

    pub(super) fn link_last(&mut self, link: Link) {
        self.code.last_mut().into_iter().for_each(|last| last.1 = link);
    }

    pub(super) fn spent(&self) -> Spent {
        self.temporaries.spent
    }

    pub(super) fn is_short_of_vgprs<'s>(&self, held: impl Iterator<Item = &'s RegSet>, wanted: u16) -> bool {
        self.temporaries.is_short_of_vgprs(held, wanted)
    }

    pub(super) fn fail(&mut self, reason: Reason) {
        self.failure.get_or_insert(reason);
    }

    pub fn host(&self) -> Mode {
        self.isas.host
    }

    /// Whether the rounding mode is known to be the usual one.
    pub fn rounds_to_nearest(&self) -> bool {
        !self.temporaries.budget.habits.contains(Habits::ROUNDS_OTHERWISE)
    }

    fn temporary(&mut self, file: File, count: u8, lanes: Lanes) -> Reg {
        self.temporaries.take(file, count, lanes).unwrap_or_else(|| {
            self.fail(Reason::NoRegister);
            Reg::new(file, 0, count)
        })
    }

    /// VGPRs that may be written in the lanes that are active in the guest.
    pub fn vgprs(&mut self, count: u8) -> Reg {
        self.temporary(File::Vector, count, Lanes::Active)
    }

    pub fn vgpr(&mut self) -> Reg {
        self.vgprs(1)
    }

    /// Vector registers that may be written in every lane.
    pub fn whole_registers(&mut self, file: File, count: u8) -> Reg {
        self.temporary(file, count, Lanes::All)
    }

    pub fn sgprs(&mut self, count: u8) -> Reg {
        self.temporary(File::Scalar, count, Lanes::All)
    }

    /// SGPRs with a bit for each lane.
    pub fn mask(&mut self) -> Reg {
        self.sgprs(self.host().mask_dwords())
    }

    /// Runs `rule` when the load that was just written is needed, or earlier.
    pub fn later(&mut self, counter: Counter, rule: Rule, operation: Operation) {
        self.later = Some(Later { rule, operation, counter });
    }

    pub fn alu(&mut self, op: Op, result: Reg, sources: &[Value]) {
        self.emit(Operation::alu(op, result, sources));
    }

    /// An operation into a new VGPR.
    pub fn compute(&mut self, op: Op, sources: &[Value]) -> Reg {
        let result = self.vgpr();
        self.alu(op, result, sources);
        result
    }

    /// The value, in a VGPR.
    pub fn in_vgpr(&mut self, value: Value) -> Reg {
        match value {
            Value::Reg(reg) if reg.file == File::Vector => reg,
            Value::Reg(reg) if reg.file == File::Accumulator => self.compute(Op::V_ACCVGPR_READ_B32, &[value]),
            _ => self.compute(Op::V_MOV_B32, &[value]),
        }
    }

    /// A constant, in an SGPR.
    pub fn in_sgpr(&mut self, bits: u32) -> Value {
        let reg = self.sgprs(1);
        self.alu(Op::S_MOV_B32, reg, &[bits.into()]);
        reg.into()
    }

    /// Copies one register.
    pub fn copy(&mut self, to: Reg, from: Reg) {
        let op = match (to.file, from.file) {
            (File::Accumulator, File::Accumulator) => Op::V_ACCVGPR_MOV_B32,
            (File::Accumulator, _) => Op::V_ACCVGPR_WRITE_B32,
            (_, File::Accumulator) => Op::V_ACCVGPR_READ_B32,
            _ => Op::V_MOV_B32,
        };
        if to != from {
            self.alu(op, to, &[from.into()]);
        }
    }

    /// Runs `write` with every lane active.
    pub fn with_all_lanes<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let (saved, exec) = (self.mask(), Reg::EXEC.slice(0, self.host().mask_dwords()));
        let (op, all) = if exec.count == 2 { (Op::S_MOV_B64, !0) } else { (Op::S_MOV_B32, u32::MAX.into()) };
        self.alu(op, saved, &[exec.into()]);
        self.alu(op, exec, &[Value::Const(all)]);
        let result = write(self);
        self.alu(op, exec, &[saved.into()]);
        result
    }

    /// Writes each lane's own number, which does not depend on EXEC.
    pub fn lane_number(&mut self, result: Reg) {
        self.alu(Op::V_MBCNT_LO_U32_B32, result, &[u32::MAX.into(), 0.into()]);
        if self.host().lanes() == 64 {
            self.alu(Op::V_MBCNT_HI_U32_B32, result, &[u32::MAX.into(), result.into()]);
        }
    }

    pub fn emit(&mut self, operation: Operation) {
        if let Err(reason) = self.replace(&operation) {
            self.fail(reason);
        }
    }

    /// The operation itself if the host has it, or else what its rule makes of it.
    pub(super) fn replace(&mut self, operation: &Operation) -> Result<(), Reason> {
        let selector = self.isas.selector();
        if selector.has(operation) {
            return self.encode(operation);
        }
        match rules::find(operation.op) {
            Some(_) if operation.modes.contains(Flags::DPP) => rules::without_dpp(self, operation),
            Some(_) if operation.modes.contains(Flags::SDWA) => rules::without_sdwa(self, operation),
            Some(rule) => rule(self, operation),
            None if operation.dialect != Dialect::Common && selector.has_namesake(operation.op) => {
                Err(Reason::Fp8Format)
            }
            None => Err(Reason::NoRule),
        }
    }

    fn encode(&mut self, operation: &Operation) -> Result<(), Reason> {
        let source = |n: usize| operation.operand(SOURCES[n]);
        // The short encodings take only a VGPR as their second source.
        if let (true, Some(first), Some(second)) = (commutes(operation.op), source(0), source(1))
            && first.is_vector()
            && !second.is_vector()
            && operation.modes.is_empty()
        {
            return self.encode(&operation.clone().with(Role::Src0, second).with(Role::Src1, first));
        }
        if let Some(inst) = self.isas.selector().select(operation) {
            self.code.push((inst, Link::None));
            return Ok(());
        }
        // The remedy below is itself a plain move.
        if operation.op == Op::V_MOV_B32 && operation.modes.is_empty() {
            return Err(Reason::Form);
        }
        // A literal that the encoding cannot hold, or one scalar too many: move one to a VGPR, and try again.
        let movable = |value: &Value| value.reg().is_none_or(|reg| reg.file == File::Scalar && reg.count == 1);
        let rank = |value: &Value| match value {
            Value::Const(bits) if isa::Operand::inline(*bits, isa::Type::I32).is_some() => 0,
            Value::Const(_) => 2,
            _ => 1,
        };
        let candidates = (0..3).filter_map(|n| Some((n, source(n).filter(movable)?)));
        let is_vector_op =
            operation.operand(Role::Vdst).is_some() || operation.operand(Role::Src1).is_some_and(Value::is_vector);
        let (n, value) =
            candidates.max_by_key(|(_, value)| rank(value)).filter(|_| is_vector_op).ok_or(Reason::Form)?;
        let moved = self.in_vgpr(value);
        self.encode(&operation.clone().with(SOURCES[n], moved))
    }
}
