//! Works out the address that code builds from `s_getpc_b64`.

use isa::{Decoder, File, Inst, Name, Operand, Reg, Role};

use crate::image::Image;

/// How many instructions are followed. Compilers keep the sum together; assembly spreads it a little.
const REACH: usize = 48;

/// An address that was built from the program counter.
pub struct Built {
    pub value: u64,
    /// The first SGPR of the pair that holds it.
    pub pair: u16,
    /// The address of the jump or call that was seen to take it.
    pub taken_at: Option<u64>,
}

pub fn reads_pc(name: Name) -> bool {
    matches!(name, Name::S_GETPC_B64 | Name::S_GET_PC_I64)
}

pub fn jumps_by_register(name: Name) -> bool {
    matches!(name, Name::S_SETPC_B64 | Name::S_SET_PC_I64)
}

pub fn calls_by_register(name: Name) -> bool {
    matches!(name, Name::S_SWAPPC_B64 | Name::S_SWAP_PC_I64)
}

/// Where a branch or `s_call` that ends at `end` leads.
pub fn label(inst: &Inst, end: u64) -> u64 {
    end.wrapping_add_signed(4 * i64::from(inst.field_or_zero(Role::Simm16) as i16))
}

/// The scalar values that are known.
struct Known {
    registers: [Option<u32>; 128],
    scc: Option<bool>,
}

impl Known {
    fn register(&self, index: u16) -> Option<u64> {
        self.registers.get(usize::from(index)).copied().flatten().map(u64::from)
    }

    fn get(&self, reg: Reg) -> Option<u64> {
        let high = if reg.count == 2 { self.register(reg.index + 1)? } else { 0 };
        Some(high << 32 | self.register(reg.index)?)
    }

    fn set(&mut self, reg: Reg, value: Option<u64>) {
        let registers = self.registers.iter_mut().skip(reg.index.into()).take(reg.count.into());
        for (n, register) in registers.enumerate() {
            *register = value.filter(|_| n < 2).map(|value| (value >> (32 * n)) as u32);
        }
    }

    fn source(&self, inst: &Inst, role: Role) -> Option<u64> {
        match inst.operand(role)? {
            Operand::Reg(reg) => self.get(reg),
            _ => inst.constant(role),
        }
    }

    /// The result and the new SCC, for the instructions that addresses are built with.
    fn evaluate(&self, inst: &Inst) -> Option<(u64, Option<bool>)> {
        let (a, b) = (self.source(inst, Role::Src0)?, self.source(inst, Role::Src1));
        let with_carry = |sum: u64| (sum, Some(sum >> 32 != 0));
        let carry = self.scc.map(u64::from);
        Some(match inst.name() {
            Name::S_MOV_B32 | Name::S_MOV_B64 => (a, self.scc),
            Name::S_SEXT_I32_I16 => (a as i16 as u64, self.scc),
            Name::S_ABS_I32 => ((a as i32).unsigned_abs().into(), None),
            Name::S_ADD_I32 | Name::S_ADD_CO_I32 => (a.wrapping_add(b?), None),
            Name::S_ADD_U32 | Name::S_ADD_CO_U32 => with_carry(a.wrapping_add(b?)),
            Name::S_ADDC_U32 | Name::S_ADD_CO_CI_U32 => with_carry(a.wrapping_add(b?).wrapping_add(carry?)),
            Name::S_SUB_U32 | Name::S_SUB_CO_U32 => with_carry(a.wrapping_sub(b?)),
            Name::S_SUBB_U32 | Name::S_SUB_CO_CI_U32 => with_carry(a.wrapping_sub(b?).wrapping_sub(carry?)),
            Name::S_ADD_NC_U64 => (a.wrapping_add(b?), self.scc),
            Name::S_SUB_NC_U64 => (a.wrapping_sub(b?), self.scc),
            Name::S_CMP_GE_I32 => (0, Some(a as i32 >= b? as i32)),
            _ => return None,
        })
    }

    /// Runs an instruction, and tells whether its outcome is known.
    fn run(&mut self, inst: &Inst) -> bool {
        let outcome = inst.encoding().is_scalar_alu().then(|| self.evaluate(inst)).flatten();
        inst.for_each_register(|reg, access, _| {
            if access.writes() && reg.file == File::Scalar {
                self.set(reg, outcome.map(|(value, _)| value));
            }
        });
        if inst.flags().contains(isa::Flags::WRITES_SCC) {
            self.scc = outcome.and_then(|(_, scc)| scc);
        }
        outcome.is_some()
    }
}

/// Follows the code after an `s_getpc_b64` that ends at `address`, until something uses the sum.
pub fn follow(image: &Image, getpc: &Inst, mut address: u64) -> Option<Built> {
    let (decoder, pair) = (Decoder::of(getpc.mode()), getpc.reg(Role::Sdst)?);
    let mut known = Known { registers: [None; 128], scc: None };
    known.set(pair, Some(address));
    let mut built = None;
    for _ in 0..REACH {
        let Some(Ok(inst)) = image.code_at(address).map(|code| decoder.decode(code.from(address))) else { break };
        let (name, end) = (inst.name(), address + inst.size() as u64);
        if jumps_by_register(name) || calls_by_register(name) {
            let taken = inst.reg(Role::Src0).and_then(|reg| Some((reg.index, known.get(reg)?)));
            return taken.map(|(pair, value)| Built { value, pair, taken_at: Some(address) }).or(built);
        }
        let (mut reads, mut writes_high) = (false, false);
        inst.for_each_register(|reg, access, _| {
            reads |= access.reads() && reg.overlaps(pair);
            writes_high |= access.writes() && reg.overlaps(pair.nth(1));
        });
        let is_known = known.run(&inst);
        match known.get(pair) {
            // An add to the high half completes a sum.
            Some(value) if reads && writes_high && name != Name::S_SEXT_I32_I16 => {
                built = Some(Built { value, pair: pair.index, taken_at: None });
            }
            Some(_) if is_known || !reads => {}
            _ => break,
        }
        address = match (name, known.scc) {
            (Name::S_ENDPGM, _) => break,
            (Name::S_BRANCH, _) | (Name::S_CBRANCH_SCC0, Some(false)) | (Name::S_CBRANCH_SCC1, Some(true)) => {
                label(&inst, end)
            }
            _ => end,
        };
    }
    built
}
