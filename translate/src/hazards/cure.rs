//! What can be put before an instruction to make it safe.

use std::ops::{BitOr, BitOrAssign};

use isa::{Inst, Reg, Role};

use crate::meaning::{Op, Operation, Value};
use crate::pair::Isas;

/// The fields of `s_waitcnt_depctr`, which gfx12 calls `s_wait_alu`. It waits for those that are zero.
pub(super) mod dep {
    /// Vector instructions' writes to VGPRs.
    pub const VA_VDST: u16 = 0xf000;
    /// Their writes to SGPRs.
    pub const VA_SDST: u16 = 0x0e00;
    /// Memory instructions' reads of their operands.
    pub const VM_VSRC: u16 = 0x001c;
    /// Vector instructions' writes to VCC.
    pub const VA_VCC: u16 = 0x0002;
    /// Scalar instructions' writes to SGPRs and VCC.
    pub const SA_SDST: u16 = 0x0001;
    pub const ALL: u16 = !0;

    /// The fields that count vector instructions' writes to these scalar registers.
    pub fn of_valu_writes(registers: u128) -> u16 {
        use crate::hazards::facts::VCC;
        VA_VCC * u16::from(registers & VCC != 0) + VA_SDST * u16::from(registers & !VCC != 0)
    }
}

/// The most wait states that one `s_nop` gives.
pub(super) const LONGEST_NOP: u8 = 16;

/// None of its instructions changes a register's value, so it can go anywhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Cure {
    /// `global_wb` at CU scope.
    pub write_back: bool,
    /// A bit for each SGPR that is copied onto itself.
    pub rewrites: u128,
    /// A scalar instruction that is not program control.
    pub salu: bool,
    /// `s_waitcnt_vscnt null, 0`.
    pub store_wait: bool,
    /// The [`dep`] fields to wait for.
    pub deps: u16,
    /// A vector instruction that, unlike `v_nop`, reaches the ALU.
    pub valu: bool,
    pub v_nops: u8,
    /// Wait states, by `s_nop`.
    pub states: u8,
}

impl Cure {
    pub fn states(states: u8) -> Self {
        Self { states, ..Self::default() }
    }

    pub fn v_nops(v_nops: u8) -> Self {
        Self { v_nops, ..Self::default() }
    }

    pub fn wait(deps: u16) -> Self {
        Self { deps, ..Self::default() }
    }

    pub fn when(self, needed: bool) -> Self {
        if needed { self } else { Self::default() }
    }

    pub fn emit(self, isas: &Isas, out: &mut Vec<Inst>) {
        let select = |operation: Operation| isas.selector().select(&operation).expect("a host has its own cures");
        let discarded = |op| Operation::new(op).with(Role::Sdst, Value::Null);
        out.extend(self.write_back.then(|| select(Operation::new(Op::GLOBAL_WB))));
        if self.rewrites != 0 {
            // On some path a scalar load to one of them may be pending, and a copy would race with it.
            out.push(select(discarded(Op::S_WAITCNT_LGKMCNT)));
            let sgprs = (0..128).filter(|n| self.rewrites >> n & 1 != 0).map(|n| Reg::scalar(n, 1));
            out.extend(sgprs.map(|sgpr| select(Operation::alu(Op::S_MOV_B32, sgpr, &[sgpr.into()]))));
        }
        out.extend(self.salu.then(|| select(discarded(Op::S_MOV_B32).with(Role::Src0, 0))));
        out.extend(self.store_wait.then(|| select(discarded(Op::S_WAITCNT_VSCNT))));
        out.extend((self.deps != 0).then(|| isas.control(Op::S_WAITCNT_DEPCTR, !self.deps)));
        // LLVM copies a VGPR onto itself. A compare needs no register that is known to be ready, and on gfx1250 it
        // cannot be misdirected by `s_set_vgpr_msb`.
        out.extend(self.valu.then(|| select(discarded(Op::V_CMP_EQ_U32).with(Role::Src0, 0).with(Role::Src1, 0))));
        out.extend((0..self.v_nops).map(|_| select(Operation::new(Op::V_NOP))));
        let nops = (1..=self.states).rev().step_by(LONGEST_NOP.into());
        out.extend(nops.map(|left| isas.control(Op::S_NOP, (left.min(LONGEST_NOP) - 1).into())));
    }
}

/// The least that serves for both.
impl BitOr for Cure {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self {
            write_back: self.write_back | other.write_back,
            rewrites: self.rewrites | other.rewrites,
            salu: self.salu | other.salu,
            store_wait: self.store_wait | other.store_wait,
            deps: self.deps | other.deps,
            valu: self.valu | other.valu,
            v_nops: self.v_nops.max(other.v_nops),
            states: self.states.max(other.states),
        }
    }
}

impl BitOrAssign for Cure {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}
