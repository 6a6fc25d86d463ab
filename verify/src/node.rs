//! An instruction in a function's graph, with the registers that it uses.

use isa::{Access, File, Flags, Inst, Name, Operand, Part, Reg, Role, Special, Type};
use smallvec::SmallVec;

use crate::{Site, descriptor::bits, kind::Kind, operands::is_accepted};

/// The value of an SDWA selector that means all 32 bits.
const WHOLE_DWORD: u32 = 6;

#[derive(Clone, Copy)]
pub struct Use {
    pub reg: Reg,
    pub access: Access,
    /// None if the instruction implies the register.
    pub role: Option<Role>,
}

/// A field of `s_waitcnt_depctr`, by its bits.
#[derive(Clone, Copy)]
pub enum Dep {
    VaVdst = 0xf000,
    VaSdst = 0x0e00,
    VmVsrc = 0x001c,
    VaVcc = 0x0002,
    SaSdst = 0x0001,
}

/// The field that `s_getreg` or `s_setreg` names.
#[derive(Clone, Copy)]
pub struct HardwareField {
    pub register: u32,
    /// Its bits within the register.
    pub mask: u32,
}

impl HardwareField {
    pub const MODE: u32 = 1;
}

pub struct Node {
    pub inst: Inst,
    pub address: u64,
    pub kind: Kind,
    pub uses: SmallVec<[Use; 6]>,
    /// The node that it falls through to.
    pub next: Option<u32>,
    /// Its other successors.
    pub jumps: SmallVec<[u32; 2]>,
    /// Whether it is reached other than from the node just before it.
    pub is_label: bool,
}

/// Whether two operands share any bits. The halves of one VGPR do not.
pub fn meet(a: Reg, b: Reg) -> bool {
    a.overlaps(b) && (a.part == b.part || a.part == Part::Whole || b.part == Part::Whole)
}

impl Node {
    pub fn new(inst: Inst, address: u64) -> Self {
        let kind = Kind::of(inst.form());
        let mut node =
            Self { inst, address, kind, uses: SmallVec::new(), next: None, jumps: SmallVec::new(), is_label: false };
        if node.is(Kind::DS) && (inst.flags().contains(Flags::GDS) || inst.field_or_zero(Role::Gds) != 0) {
            node.kind |= Kind::GDS | Kind::NEEDS_M0;
        }
        // The tables have M0 in most DS instructions, as chips before gfx9 kept the LDS limit there.
        let ignores_m0 =
            node.is(Kind::DS) && !node.is(Kind::NEEDS_M0) && !matches!(inst.name(), Name::DS_APPEND | Name::DS_CONSUME);
        let (processor, mut named) = (inst.mode().processor(), 0);
        let half = match processor.generation() {
            11.. if node.is(Kind::MOVES_LOW_HALF) => Part::Low,
            11.. if node.is(Kind::MOVES_HIGH_HALF) => Part::High,
            _ => Part::Whole,
        };
        inst.for_each_register(|mut reg, access, slot| {
            if let Some(slot) = slot {
                named += 1;
                if half != Part::Whole && matches!(slot.role, Role::Vdst | Role::Vdata | Role::Data0) && reg.count == 1
                {
                    reg.part = half;
                }
                if !is_accepted(slot, reg.into(), processor) {
                    node.kind |= Kind::MISFIT;
                }
            }
            if !(ignores_m0 && reg == Reg::M0) {
                node.add(Use { reg, access, role: slot.map(|slot| slot.role) }, slot.map(|slot| slot.ty));
            }
        });
        if inst.form().operands().nth(named).is_some() {
            node.note_constants();
        }
        if node.is(Kind::VALU_WRITES_VGPR) && node.writes_part() {
            node.kind |= Kind::PARTIAL_WRITE;
        }
        node
    }

    fn add(&mut self, used: Use, ty: Option<Type>) {
        let (reg, valu, salu) = (used.reg, self.is(Kind::VALU), self.is(Kind::SALU));
        let when = |condition: bool, kind: Kind| if condition { kind } else { Kind::empty() };
        if used.access.writes() {
            self.kind |= match reg.file {
                File::Scalar => {
                    let exec = reg.overlaps(Reg::EXEC);
                    Kind::WRITES_SGPR
                        | when(valu, Kind::VALU_WRITES_SGPR | when(exec, Kind::VALU_WRITES_EXEC))
                        | when(salu && exec, Kind::SALU_WRITES_EXEC)
                        | when(salu && reg == Reg::M0, Kind::SALU_WRITES_M0)
                        | when(reg.count == 1 && reg.overlaps(Reg::VCC), Kind::WRITES_HALF_VCC)
                }
                _ => Kind::WRITES_VGPR | when(valu, Kind::VALU_WRITES_VGPR),
            };
        }
        if used.access.reads() {
            let is_mask = ty.map_or(reg.index == Reg::VCC.index, |ty| ty == Type::Mask);
            let is_wide_data = used.role == Some(Role::Vdata) && reg.count > 2;
            self.kind |= when(valu && is_mask, Kind::READS_MASK)
                | when(!valu && reg.overlaps(Reg::EXEC), Kind::NON_VALU_READS_EXEC)
                | when(is_wide_data && self.inst.flags().contains(Flags::STORES), Kind::WIDE_STORE);
        }
        self.uses.push(used);
    }

    fn note_constants(&mut self) {
        for slot in self.inst.form().operands() {
            let operand = self.inst.operand_at(slot);
            if !is_accepted(slot, operand, self.inst.mode().processor()) {
                self.kind |= Kind::MISFIT;
            }
            if matches!(operand, Operand::Literal(_) | Operand::Literal64(_) | Operand::Special(_)) {
                self.kind |= Kind::HAS_LITERAL;
            }
            self.kind |= match operand {
                Operand::Special(Special::Vccz | Special::Execz) => Kind::READS_ZERO_FLAG,
                Operand::Special(Special::FlatScratchBaseLow | Special::FlatScratchBaseHigh) => {
                    Kind::READS_SCRATCH_BASE
                }
                Operand::Special(Special::LdsDirect) => Kind::NEEDS_M0,
                _ => continue,
            };
        }
    }

    /// Whether the result is shifted into part of its VGPR.
    fn writes_part(&self) -> bool {
        let inst = &self.inst;
        if inst.flags().contains(Flags::SDWA) {
            return inst.field(Role::DstSel).is_some_and(|select| select != WHOLE_DWORD);
        }
        let selectors = if self.is(Kind::WRITES_BYTE) { 0b1100 } else { 0b1000 };
        self.is(Kind::ALWAYS_PARTIAL)
            || (inst.encoding() == isa::Encoding::Vop3 && inst.field_or_zero(Role::OpSel) & selectors != 0)
    }

    pub fn site(&self) -> Site {
        Site { address: self.address, inst: Some(self.inst) }
    }

    /// The address after it.
    pub fn end(&self) -> u64 {
        self.address + self.inst.size() as u64
    }

    /// Whether it is of any of these kinds.
    pub fn is(&self, kinds: Kind) -> bool {
        self.kind.intersects(kinds)
    }

    pub fn name(&self) -> Name {
        self.inst.name()
    }

    pub fn immediate(&self) -> u32 {
        self.inst.field_or_zero(Role::Simm16) & 0xffff
    }

    pub fn reg(&self, role: Role) -> Option<Reg> {
        self.uses.iter().find(|used| used.role == Some(role)).map(|used| used.reg)
    }

    pub fn sources(&self) -> impl Iterator<Item = &Use> {
        self.uses.iter().filter(|used| used.access.reads())
    }

    pub fn results(&self) -> impl Iterator<Item = &Use> {
        self.uses.iter().filter(|used| used.access.writes())
    }

    pub fn reads(&self, reg: Reg) -> bool {
        self.sources().any(|used| meet(used.reg, reg))
    }

    pub fn writes(&self, reg: Reg) -> bool {
        self.results().any(|used| meet(used.reg, reg))
    }

    /// Whether it writes the registers that `other` has in this role.
    pub fn writes_operand(&self, other: &Self, role: Role) -> bool {
        other.reg(role).is_some_and(|reg| self.writes(reg))
    }

    /// Whether it writes any of the sources of `other` that `counts` picks.
    pub fn feeds(&self, other: &Self, counts: impl Fn(&Use) -> bool) -> bool {
        other.sources().any(|used| counts(used) && self.writes(used.reg))
    }

    /// Whether it waits for this field to be zero.
    pub fn waits_for(&self, dep: Dep) -> bool {
        self.is(Kind::WAIT_ALU) && self.immediate() & dep as u32 == 0
    }

    pub fn wait_states(&self) -> u8 {
        if self.is(Kind::SALU) && self.name() == Name::S_NOP { 1 + (self.immediate() & 15) as u8 } else { 1 }
    }

    pub fn hardware_field(&self) -> Option<HardwareField> {
        self.is(Kind::SETREG | Kind::GETREG).then(|| {
            let code = self.immediate();
            let mask = u32::MAX >> (31 - bits(code, 11, 5)) << bits(code, 6, 5);
            HardwareField { register: bits(code, 0, 6), mask }
        })
    }

    /// The bits of MODE that an `s_setreg` names.
    pub fn mode_bits_set(&self) -> u32 {
        let field =
            self.hardware_field().filter(|field| self.is(Kind::SETREG) && field.register == HardwareField::MODE);
        field.map_or(0, |field| field.mask)
    }

    /// Whether it is the message that gives back the wave's VGPRs.
    pub fn deallocates(&self) -> bool {
        self.name() == Name::S_SENDMSG && self.immediate() == 3 && self.inst.mode().processor().generation() >= 11
    }
}

impl Use {
    pub fn is_scalar(&self) -> bool {
        self.reg.file == File::Scalar
    }

    pub fn is_vector(&self) -> bool {
        !self.is_scalar()
    }

    /// An SGPR that the instruction names, or VCC: any scalar but the EXEC and M0 that it implies.
    pub fn is_scalar_operand(&self) -> bool {
        self.is_scalar() && (self.role.is_some() || self.reg.index == Reg::VCC.index)
    }
}
