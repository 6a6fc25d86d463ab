//! Follows the value of one `s_getpc_b64` through the scalar registers, along every path, to where it is used.

use std::collections::HashSet;

use arrayvec::ArrayVec;
use isa::{Encoding, File, Flags, Inst, Operand, Reg, Role};

use super::Owners;
use crate::meaning::{self, Flow, Op, branch_target};
use crate::pair::Isas;

/// The most instructions to visit for one `s_getpc_b64`.
const STEPS: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Use {
    Jump,
    /// As the base of a memory access.
    Load,
    /// Still in its registers at a jump to somewhere else, like a return address.
    Carried,
    Other,
    /// Something computed from it, by unknown amounts, is used other than as a base.
    Lost,
}

/// A finished 64-bit addition of a constant to an address.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Sum {
    pub from: u64,
    pub to: u64,
    /// The last instruction, and the pair that has the result after it.
    pub at: u32,
    pub pair: Option<Reg>,
    /// The first instruction, if the two are additions of literals.
    pub literals: Option<u32>,
    /// No branch lies between the `s_getpc_b64` and here.
    pub straight: bool,
}

#[derive(Default)]
pub(super) struct Trace {
    pub sums: Vec<Sum>,
    pub uses: Vec<(u64, Use)>,
    /// The jumps that take the value with no branch before them.
    pub jumps: Vec<u32>,
}

/// What an SGPR holds. Addresses are the guest's, as if it were loaded at zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Held {
    Const(u32),
    Low(u64),
    High(u64),
    /// Computed from that address and something unknown.
    Derived(u64),
}

impl Held {
    fn address(self) -> Option<u64> {
        match self {
            Self::Const(_) => None,
            Self::Low(address) | Self::High(address) | Self::Derived(address) => Some(address),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scc {
    Unknown,
    Known(bool),
    /// The carry of `from + addend` or the borrow of `from - addend`, whose low half is in the SGPR `low`.
    Carry {
        from: u64,
        addend: u32,
        subtract: bool,
        low: u16,
        literal_at: Option<u32>,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    held: ArrayVec<(u16, Held), 12>,
    scc: Scc,
    straight: bool,
}

impl State {
    fn get(&self, index: u16) -> Option<Held> {
        self.held.iter().find(|held| held.0 == index).map(|held| held.1)
    }

    /// One dword of a source.
    fn source(&self, inst: &Inst, role: Role, dword: u16) -> Option<Held> {
        match inst.operand(role)? {
            Operand::Reg(reg) if reg.file == File::Scalar => self.get(reg.index + dword),
            _ => Some(Held::Const((inst.constant(role)? >> (32 * dword)) as u32)),
        }
    }

    fn addresses(&self) -> impl Iterator<Item = u64> + use<> {
        self.held.clone().into_iter().filter_map(|held| held.1.address())
    }
}

struct Tracer<'a> {
    owners: &'a Owners<'a>,
    isas: &'a Isas,
    pc: u64,
    pending: Vec<(u32, State)>,
    seen: HashSet<(u32, State)>,
    trace: Trace,
}

pub(super) fn trace(getpc: u32, owners: &Owners, isas: &Isas) -> Trace {
    let pc = u64::from(getpc) + 4;
    let mut tracer = Tracer { owners, isas, pc, pending: Vec::new(), seen: HashSet::new(), trace: Trace::default() };
    let mut state = State { held: ArrayVec::new(), scc: Scc::Unknown, straight: true };
    if let Some(pair) = tracer.decode(getpc).and_then(|inst| inst.reg(Role::Sdst)) {
        state.held.extend([(pair.index, Held::Low(pc)), (pair.index + 1, Held::High(pc))]);
    }
    tracer.pending.push((pc as u32, state));
    let mut steps = 0;
    while let Some((mut at, mut state)) = tracer.pending.pop() {
        let limit = owners.limit(at);
        while state.addresses().next().is_some()
            && at < limit
            && let Some(inst) = tracer.decode(at)
        {
            steps += 1;
            if steps > STEPS {
                state.addresses().for_each(|address| tracer.note(address, Use::Lost));
                break;
            }
            tracer.execute(&inst, at, &mut state);
            if !tracer.advance(&inst, at, &mut state) {
                break;
            }
            at += inst.size() as u32;
        }
    }
    tracer.trace
}

impl Tracer<'_> {
    fn decode(&self, at: u32) -> Option<Inst> {
        self.isas.decoder.decode(self.owners.object.bytes_from(at)).ok()
    }

    fn note(&mut self, address: u64, how: Use) {
        if !self.trace.uses.contains(&(address, how)) {
            self.trace.uses.push((address, how));
        }
    }

    fn set(&mut self, state: &mut State, index: u16, value: Option<Held>) {
        state.held.retain(|held| held.0 != index);
        if let Some(value) = value
            && state.held.try_push((index, value)).is_err()
        {
            value.address().into_iter().for_each(|address| self.note(address, Use::Lost));
        }
    }

    /// Compilers leave a callee's address in registers that later paths treat as undefined. Arithmetic on it there is
    /// no address arithmetic.
    fn is_settled(&self, state: &State, address: u64) -> bool {
        !state.straight && address != self.pc && u32::try_from(address).is_ok_and(|at| self.owners.has_symbol_at(at))
    }

    fn fork(&mut self, to: u32, state: &State) {
        if self.seen.insert((to, state.clone())) {
            self.pending.push((to, state.clone()));
        }
    }

    /// Queues the places that the instruction can go to, and tells whether to go straight on.
    fn advance(&mut self, inst: &Inst, at: u32, state: &mut State) -> bool {
        let (flow, next) = (self.isas.traits(inst.form()).flow, at + inst.size() as u32);
        if matches!(flow, Flow::Next | Flow::GetPc | Flow::Trap) {
            return true;
        }
        let taken = match (meaning::op(inst.form()), state.scc) {
            (Op::S_CBRANCH_SCC0, Scc::Known(scc)) => Some(!scc),
            (Op::S_CBRANCH_SCC1, Scc::Known(scc)) => Some(scc),
            (Op::S_BRANCH, _) => Some(true),
            _ => None,
        };
        state.straight = false;
        // Constants that change in a loop would make states without end.
        if taken.is_none() || branch_target(inst, at) <= at {
            state.held.retain(|held| held.1.address().is_some());
        }
        match flow {
            Flow::Branch | Flow::ConditionalBranch | Flow::Call => {
                let ways = [(branch_target(inst, at), true), (next, false)];
                ways.into_iter().filter(|way| taken != Some(!way.1)).for_each(|(to, _)| self.fork(to, state));
            }
            Flow::IndirectCall => self.fork(next, state),
            Flow::Jump => match inst.reg(Role::Src0).and_then(|pair| state.get(pair.index)) {
                // The PC itself is still held, and may be the base of more addresses after the jump.
                Some(Held::Low(to)) if state.addresses().any(|other| other != to) => self.fork(to as u32, state),
                Some(_) => {}
                None => state.addresses().for_each(|address| self.note(address, Use::Carried)),
            },
            _ => {}
        }
        false
    }

    fn execute(&mut self, inst: &Inst, at: u32, state: &mut State) {
        if inst.encoding().is_scalar_alu() && self.compute(inst, at, state).is_some() {
            return;
        }
        let flow = self.isas.traits(inst.form()).flow;
        let (before, mut derived) = (state.clone(), None);
        let computes = inst.encoding().is_scalar_alu() && flow == Flow::Next;
        inst.for_each_register(|reg, access, slot| {
            let read = before.held.iter().filter(|held| access.reads() && reg.overlaps(Reg::scalar(held.0, 1)));
            for (value, address) in read.filter_map(|held| Some((held.1, held.1.address()?))) {
                let is_base = slot.is_some_and(|slot| matches!(slot.role, Role::Sbase | Role::Saddr | Role::Srsrc));
                match value {
                    _ if self.is_settled(&before, address) && flow == Flow::Next => self.note(address, Use::Other),
                    _ if is_base => self.note(address, Use::Load),
                    _ if computes && inst.encoding() != Encoding::Sopc => derived = Some(Held::Derived(address)),
                    Held::Derived(_) => self.note(address, Use::Lost),
                    _ if matches!(flow, Flow::Jump | Flow::IndirectCall) => {
                        self.note(address, Use::Jump);
                        self.trace.jumps.extend(before.straight.then_some(at));
                    }
                    _ => self.note(address, Use::Other),
                }
            }
        });
        inst.for_each_register(|reg, access, _| {
            if access.writes() && reg.file == File::Scalar {
                (reg.index..reg.end()).for_each(|index| self.set(state, index, derived));
            }
        });
        if inst.flags().contains(Flags::WRITES_SCC) || flow == Flow::IndirectCall {
            state.scc = Scc::Unknown;
        }
    }

    /// The scalar operations with which addresses are built and moved. Gives nothing for any other.
    fn compute(&mut self, inst: &Inst, at: u32, state: &mut State) -> Option<()> {
        use Held::*;
        let (op, result) = (meaning::op(inst.form()), inst.reg(Role::Sdst).map(|reg| reg.index));
        let (x, y) = (state.source(inst, Role::Src0, 0), state.source(inst, Role::Src1, 0));
        let subtract = matches!(op, Op::S_SUB_U32 | Op::S_SUBB_U32 | Op::S_SUB_U64);
        let (x, y) = if !subtract && y.and_then(Held::address).is_some() { (y, x) } else { (x, y) };
        let apply =
            |from: u64, amount: u64| if subtract { from.wrapping_sub(amount) } else { from.wrapping_add(amount) };
        let has_literal = !subtract && inst.size() > 4;
        let settled = x.and_then(Held::address).is_some_and(|address| self.is_settled(state, address));
        match (op, x, y) {
            (Op::S_MOV_B32, ..) | (Op::S_SEXT_I32_I16, Some(High(_)), _) => self.set(state, result?, x),
            (Op::S_MOVK_I32, ..) => self.set(state, result?, Some(Const(inst.field(Role::Simm16)? as i16 as u32))),
            (Op::S_MOV_B64 | Op::S_CSELECT_B64, ..) if y.and_then(Held::address).is_none() => {
                let roles = [Role::Src0, Role::Src1].into_iter();
                let pairs = roles
                    .map(|role| [0, 1].map(|dword| state.source(inst, role, dword).filter(|v| v.address().is_some())));
                let pair = pairs.into_iter().find(|pair| *pair != [None; 2]).unwrap_or_default();
                (result?..).zip(pair).for_each(|(index, value)| self.set(state, index, value));
            }
            (Op::S_ADD_I32 | Op::S_ADD_U32, Some(Const(x)), Some(Const(y))) => {
                self.set(state, result?, Some(Const(x.wrapping_add(y))));
                state.scc = Scc::Unknown;
            }
            (Op::S_ABS_I32, Some(Const(x)), _) => {
                self.set(state, result?, Some(Const((x as i32).unsigned_abs())));
                state.scc = Scc::Known(x != 0);
            }
            (Op::S_CMP_GE_I32 | Op::S_CMP_LT_I32, Some(Const(x)), Some(Const(y))) => {
                state.scc = Scc::Known((x as i32 >= y as i32) == (op == Op::S_CMP_GE_I32));
            }
            _ if settled => return None,
            (Op::S_ADD_U32 | Op::S_SUB_U32, Some(Low(from)), Some(Const(addend))) => {
                self.set(state, result?, Some(Low(apply(from, addend as i32 as u64))));
                state.scc = Scc::Carry { from, addend, subtract, low: result?, literal_at: has_literal.then_some(at) };
            }
            (Op::S_ADDC_U32 | Op::S_SUBB_U32, Some(High(high)), Some(Const(upper))) => {
                let Scc::Carry { from, addend, subtract: borrowed, low, literal_at } = state.scc else { return None };
                let intact = state.get(low) == Some(Low(apply(from, addend as i32 as u64)));
                (from == high && borrowed == subtract && intact).then_some(())?;
                state.scc = Scc::Unknown;
                let (to, literals) =
                    (apply(from, u64::from(upper) << 32 | u64::from(addend)), literal_at.filter(|_| has_literal));
                self.finish(
                    state,
                    [low, result?],
                    Sum { from, to, at, pair: None, literals, straight: state.straight },
                );
            }
            (Op::S_ADD_U64 | Op::S_SUB_U64, Some(Low(from)), Some(Const(_))) => {
                (state.source(inst, Role::Src0, 1) == Some(High(from))).then_some(())?;
                let amount = match inst.operand(Role::Src1)? {
                    // Processors differ on how they extend a literal, and assemblers avoid the cases where it matters.
                    Operand::Literal(bits) if bits >> 31 != 0 => return None,
                    _ => inst.constant(Role::Src1)?,
                };
                let sum =
                    Sum { from, to: apply(from, amount), at, pair: None, literals: None, straight: state.straight };
                self.finish(state, [result?, result? + 1], sum);
            }
            _ => return None,
        }
        Some(())
    }

    /// An address of data stays right whatever is done with it, so it is followed no further.
    fn finish(&mut self, state: &mut State, [low, high]: [u16; 2], sum: Sum) {
        let is_code = self.owners.object.is_code(sum.to);
        self.set(state, low, is_code.then_some(Held::Low(sum.to)));
        self.set(state, high, is_code.then_some(Held::High(sum.to)));
        if !is_code {
            self.note(sum.to, Use::Load);
        }
        let sum = Sum { pair: (high == low + 1).then_some(Reg::scalar(low, 2)), ..sum };
        if !self.trace.sums.contains(&sum) {
            self.trace.sums.push(sum);
        }
    }
}
