//! Saves and restores, around new code, the guest's state that it disturbs.
//!
//! SCC goes to an SGPR, SGPRs to lanes of a VGPR, and vector registers to a free AGPR or else to private memory.

use isa::{File, Flags, Reg, Role};

use super::temporaries::Lanes;
use super::{Builder, stack};
use crate::Reason;
use crate::meaning::{Op, Operation};
use crate::plan::{Frame, Habits, STACK_MARGIN};
use crate::registers::STACK_POINTER;

/// The highest offset that a scratch instruction holds on every processor that has them.
const MOST_OFFSET: u32 = 2047;

#[derive(Clone, Copy)]
enum Home {
    Register(Reg),
    /// By its offset among the slots.
    Slot(u32),
}

/// Where the slots start: at an offset from a register, or from zero.
#[derive(Clone, Copy, Default)]
struct Slots {
    base: Option<Reg>,
    offset: u32,
}

#[derive(Default)]
struct Saves {
    vectors: Vec<(Reg, Lanes, Home)>,
    slots: Slots,
    /// An SGPR that is set to the slots' address, where an instruction cannot hold their offset.
    far: Option<Reg>,
    scalars: Vec<Reg>,
    /// Has the scalars in its first lanes.
    carrier: Option<Reg>,
    scc: Option<Reg>,
    /// No SGPR can hold SCC while EXEC is inverted, so the stack pointer's lowest bit, which is always clear, does.
    scc_in_stack_pointer: bool,
}

impl Saves {
    fn has_whole_registers(&self) -> bool {
        self.vectors.iter().any(|save| save.1 == Lanes::All)
    }

    fn vector_saves_write_scc(&self) -> bool {
        (self.has_whole_registers() && !self.scc_in_stack_pointer) || (self.far.is_some() && self.slots.base.is_some())
    }
}

fn singles(reg: Reg) -> impl Iterator<Item = Reg> {
    (0..reg.count).map(move |n| reg.nth(n))
}

impl Builder<'_> {
    pub(super) fn preserve_state(&mut self) -> Result<(), Reason> {
        let defines_scc = self.temporaries.position.defines_scc;
        let clobbers_scc = !defines_scc && self.code.iter().any(|(inst, _)| inst.flags().contains(Flags::WRITES_SCC));
        if self.temporaries.borrowed.is_empty() && !clobbers_scc {
            return Ok(());
        }
        let saves = self.plan_saves(clobbers_scc)?;
        let own = std::mem::take(&mut self.code);
        let scc_is_carried = saves.scc.is_some_and(|reg| saves.scalars.contains(&reg));
        let (outer, inner) = if scc_is_carried { (None, saves.scc) } else { (saves.scc, None) };

        outer.into_iter().for_each(|reg| self.save_scc(reg));
        self.move_vectors(&saves, true);
        outer.filter(|_| saves.vector_saves_write_scc()).into_iter().for_each(|reg| self.restore_scc(reg));
        for (&reg, lane) in saves.scalars.iter().zip(0..) {
            saves
                .carrier
                .into_iter()
                .for_each(|carrier| self.alu(Op::V_WRITELANE_B32, carrier, &[reg.into(), lane.into()]));
        }
        inner.into_iter().for_each(|reg| self.save_scc(reg));

        self.code.extend(own);

        inner.into_iter().for_each(|reg| self.restore_scc(reg));
        for (&reg, lane) in saves.scalars.iter().zip(0..) {
            saves
                .carrier
                .into_iter()
                .for_each(|carrier| self.alu(Op::V_READLANE_B32, reg, &[carrier.into(), lane.into()]));
        }
        self.move_vectors(&saves, false);
        outer.into_iter().for_each(|reg| self.restore_scc(reg));
        Ok(())
    }

    /// Each kind of save can need a register of the next kind, so the order matters.
    fn plan_saves(&mut self, clobbers_scc: bool) -> Result<Saves, Reason> {
        let mut saves = Saves::default();
        if clobbers_scc && self.temporaries.is_scc_live() {
            saves.scc = Some(self.sgprs(1));
        }
        let borrowed = self.temporaries.borrowed.iter().filter(|borrowed| borrowed.0.file == File::Scalar);
        saves.scalars = borrowed.flat_map(|borrowed| singles(borrowed.0)).collect();
        if !saves.scalars.is_empty() {
            // The lane instructions would be skipped, and the scalar code that overwrites the SGPRs would not.
            if self.temporaries.budget.habits.contains(Habits::SKIPS_VECTOR_CODE) {
                return Err(Reason::NoRegister);
            }
            saves.carrier = Some(self.whole_registers(File::Vector, 1));
        }

        let mut size = 0;
        for (tuple, lanes) in
            self.temporaries.borrowed.clone().into_iter().filter(|borrowed| borrowed.0.file != File::Scalar)
        {
            for reg in singles(tuple) {
                let agpr = (reg.file == File::Vector)
                    .then(|| self.temporaries.take_free(File::Accumulator, 1, lanes))
                    .flatten();
                saves.vectors.push((reg, lanes, agpr.map_or(Home::Slot(size), Home::Register)));
                size += if agpr.is_some() { 0 } else { 4 };
            }
        }
        if size > 0 {
            saves.slots = self.reserve_slots(size)?;
            if saves.slots.offset + size > MOST_OFFSET {
                saves.far = Some(self.temporaries.take_unused(File::Scalar, 1, Lanes::All).ok_or(Reason::NoRegister)?);
            }
        }

        if saves.vector_saves_write_scc() && self.temporaries.is_scc_live() {
            let kept = saves.scc.filter(|reg| !saves.scalars.contains(reg));
            let reg = kept.or_else(|| self.temporaries.take_unused(File::Scalar, 1, Lanes::All));
            let is_callee_on_stack = self.temporaries.budget.frame == Frame::Stack { kernel_size: None };
            match reg.filter(|_| !self.temporaries.position.defines_scc) {
                Some(reg) => saves.scc = Some(reg),
                None if is_callee_on_stack && saves.far.is_none() => saves.scc_in_stack_pointer = true,
                None => return Err(Reason::NoRegister),
            }
        }
        Ok(saves)
    }

    fn reserve_slots(&mut self, size: u32) -> Result<Slots, Reason> {
        let temporaries = &mut self.temporaries;
        let fixed = match temporaries.budget.frame {
            Frame::Fixed(offset) => Some(offset),
            Frame::Stack { kernel_size } => {
                kernel_size.filter(|_| stack::is_before_stack(temporaries.guest, temporaries.position))
            }
        };
        if let Some(offset) = fixed {
            temporaries.spent.private_end =
                temporaries.spent.private_end.max(offset.checked_add(size).ok_or(Reason::NoSpillSlot)?);
            return Ok(Slots { base: None, offset });
        }
        let is_kernel = matches!(temporaries.budget.frame, Frame::Stack { kernel_size: Some(_) });
        let offset =
            stack::free_offset(temporaries.guest, temporaries.position, is_kernel).filter(|_| size <= STACK_MARGIN);
        temporaries.spent.spills_on_stack = true;
        Ok(Slots { base: Some(STACK_POINTER), offset: offset.ok_or(Reason::NoSpillSlot)? })
    }

    fn save_scc(&mut self, reg: Reg) {
        self.alu(Op::S_CSELECT_B32, reg, &[1.into(), 0.into()]);
    }

    fn restore_scc(&mut self, reg: Reg) {
        self.emit(Operation::new(Op::S_CMP_LG_U32).with(Role::Src0, reg).with(Role::Src1, 0));
    }

    /// The inactive lanes are reached by inverting EXEC, which takes no register.
    fn move_vectors(&mut self, saves: &Saves, out: bool) {
        let slots = saves.far.map_or(saves.slots, |far| Slots { base: Some(far), offset: 0 });
        match (saves.far.filter(|_| out), saves.slots) {
            (Some(far), Slots { base: Some(base), offset }) => {
                self.alu(Op::S_ADD_I32, far, &[base.into(), offset.into()])
            }
            (Some(far), Slots { base: None, offset }) => self.alu(Op::S_MOV_B32, far, &[offset.into()]),
            (None, _) => {}
        }
        saves.vectors.iter().for_each(|&(reg, _, home)| self.move_vector(reg, home, slots, out));
        if saves.has_whole_registers() {
            self.invert_exec(saves);
            for &(reg, _, home) in saves.vectors.iter().filter(|save| save.1 == Lanes::All) {
                self.move_vector(reg, home, slots, out);
            }
            self.invert_exec(saves);
        }
    }

    fn invert_exec(&mut self, saves: &Saves) {
        let exec = Reg::EXEC.slice(0, self.host().mask_dwords());
        if saves.scc_in_stack_pointer {
            self.alu(Op::S_ADDC_U32, STACK_POINTER, &[STACK_POINTER.into(), 0.into()]);
        }
        self.alu(if exec.count == 2 { Op::S_NOT_B64 } else { Op::S_NOT_B32 }, exec, &[exec.into()]);
        if saves.scc_in_stack_pointer {
            self.emit(Operation::new(Op::S_BITCMP1_B32).with(Role::Src0, STACK_POINTER).with(Role::Src1, 0));
            self.alu(Op::S_BITSET0_B32, STACK_POINTER, &[0.into()]);
        }
    }

    fn move_vector(&mut self, reg: Reg, home: Home, slots: Slots, out: bool) {
        match home {
            Home::Register(home) if out => self.copy(home, reg),
            Home::Register(home) => self.copy(reg, home),
            Home::Slot(offset) => {
                let (op, role) =
                    if out { (Op::SCRATCH_STORE_DWORD, Role::Vdata) } else { (Op::SCRATCH_LOAD_DWORD, Role::Vdst) };
                let access = Operation::new(op).with(role, reg).with_field(Role::Offset, slots.offset + offset);
                self.emit(slots.base.into_iter().fold(access, |access, base| access.with(Role::Saddr, base)));
            }
        }
    }
}
