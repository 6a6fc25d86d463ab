//! What a function's instructions use.

use isa::{File, Flags, Inst, Role};

use crate::liveness::indexes_registers;
use crate::meaning::{self, Op};
use crate::registers::{Counts, STACK_POINTER};

bitflags::bitflags! {
    /// What code may do that binds all other code of the same wave.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Habits: u8 {
        const USES_UNNAMED_REGISTERS = 1;
        /// Other than to nearest even.
        const ROUNDS_OTHERWISE = 1 << 1;
        const MULTIPLIES_MATRICES = 1 << 2;
        const SKIPS_VECTOR_CODE = 1 << 3;
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub named: Counts,
    pub habits: Habits,
    /// The function does so itself, whatever its callees do.
    pub sets_stack_pointer: bool,
}

impl Usage {
    pub(super) fn add(&mut self, inst: &Inst, sgprs: u16) {
        const VSKIP_BIT: u32 = 28;
        inst.for_each_register(|reg, access, _| {
            if reg.file != File::Scalar || reg.index < sgprs {
                self.named.cover(reg);
                self.sets_stack_pointer |= access.writes() && reg.overlaps(STACK_POINTER);
            }
        });
        let mut note = |habit, shown: bool| self.habits |= if shown { habit } else { Habits::empty() };
        note(Habits::USES_UNNAMED_REGISTERS, indexes_registers(inst));
        note(Habits::MULTIPLIES_MATRICES, inst.flags().contains(Flags::MATRIX));
        match meaning::op(inst.form()) {
            Op::S_ROUND_MODE => note(Habits::ROUNDS_OTHERWISE, true),
            Op::S_SETVSKIP => note(Habits::SKIPS_VECTOR_CODE, true),
            Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32 => {
                let field = inst.field_or_zero(Role::Simm16);
                let (is_mode, first) = (field & 63 == 1, field >> 6 & 31);
                note(Habits::ROUNDS_OTHERWISE, is_mode && first < 4);
                note(Habits::SKIPS_VECTOR_CODE, is_mode && (first..=first + (field >> 11)).contains(&VSKIP_BIT));
            }
            _ => {}
        }
    }

    pub(super) fn with_callee(&self, callee: &Self) -> Self {
        Self { named: self.named.max(callee.named), habits: self.habits | callee.habits, ..*self }
    }
}
