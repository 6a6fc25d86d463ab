//! Decides, over the call graph, which registers each function may take for temporaries and where it may spill. After
//! that the functions are translated apart.

use std::collections::HashSet;

use isa::{File, Flags, Inst, Reg, Role};

use crate::elf::{Metadata, Object};
use crate::find::{Function, Program, looks_compiled};
use crate::liveness::indexes_registers;
use crate::meaning::{self, Op};
use crate::pair::Sizes;
use crate::parallel;
use crate::registers::{Counts, RegisterFile, SCC, STACK_POINTER};

/// The convention between objects that are translated apart. A function that foreign code may call keeps to the
/// registers that it names or that every call has, and spills no further than this past the top of the stack. A kernel
/// that may call foreign code provides both.
pub(crate) const STACK_MARGIN: u32 = 256;
pub(crate) const CALL_REGISTERS: Counts = Counts([34, 40, 0]);
/// What the guest's calling convention lets a function clobber, and never returns a result in.
const CLOBBERED: [Reg; 3] = [SCC, Reg::scalar(4, 26), Reg::vector(32, 8)];
/// More SGPRs than this cost a gfx9 processor its eighth wave.
const CHEAP_SGPRS: u16 = 94;

/// The call graph. After the functions comes one more node, which stands for a call to an unknown address.
pub(crate) struct Graph {
    callees: Vec<Vec<usize>>,
    callers: Vec<Vec<usize>>,
}

impl Graph {
    pub fn new(program: &Program) -> Self {
        let unknown = program.functions.len();
        let callees_of = |function: &Function| {
            let known = function.code.references.iter().filter_map(|to| program.function_of(to.address));
            let mut callees: Vec<_> = known.chain(function.code.calls_unknown.then_some(unknown)).collect();
            callees.sort_unstable();
            callees.dedup();
            callees
        };
        let mut callees: Vec<_> = program.functions.iter().map(callees_of).collect();
        callees.push((0..unknown).filter(|&n| program.functions[n].escapes).collect());
        let mut callers = vec![Vec::new(); callees.len()];
        for (caller, list) in callees.iter().enumerate() {
            list.iter().for_each(|&callee| callers[callee].push(caller));
        }
        Self { callees, callers }
    }

    pub fn callees(&self, function: usize) -> &[usize] {
        &self.callees[function]
    }

    pub fn is_callee(&self, function: usize) -> bool {
        !self.callers[function].is_empty()
    }

    /// Joins each value into those of its neighbours until nothing changes. `values` has one for each function.
    fn spread<T: Clone + Default + PartialEq>(
        mut values: Vec<T>,
        neighbours: &[&[Vec<usize>]],
        join: impl Fn(&T, &T) -> T,
    ) -> Vec<T> {
        values.push(T::default());
        let mut pending: Vec<_> = (0..values.len()).collect();
        while let Some(from) = pending.pop() {
            for &to in neighbours.iter().flat_map(|edges| &edges[from]) {
                let joined = join(&values[to], &values[from]);
                if joined != values[to] {
                    values[to] = joined;
                    pending.push(to);
                }
            }
        }
        values.pop();
        values
    }

    /// Each function's value joined with those of all that it can call.
    pub fn over_callees<T: Clone + Default + PartialEq>(&self, values: Vec<T>, join: impl Fn(&T, &T) -> T) -> Vec<T> {
        Self::spread(values, &[&self.callers], join)
    }

    /// Each function's value joined with those of all that can call it.
    pub fn over_callers<T: Clone + Default + PartialEq>(&self, values: Vec<T>, join: impl Fn(&T, &T) -> T) -> Vec<T> {
        Self::spread(values, &[&self.callees], join)
    }

    /// Each function's value joined with those of its whole connected part.
    fn over_part<T: Clone + Default + PartialEq>(&self, values: Vec<T>, join: impl Fn(&T, &T) -> T) -> Vec<T> {
        Self::spread(values, &[&self.callees, &self.callers], join)
    }
}

/// What a function's instructions use.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Usage {
    pub named: Counts,
    /// It may use registers that it does not name.
    pub unnamed: bool,
    pub may_change_rounding: bool,
    pub has_matrix_code: bool,
    pub may_skip_vector_code: bool,
    pub sets_stack_pointer: bool,
}

impl Usage {
    fn add(&mut self, inst: &Inst, sgprs: u16) {
        inst.for_each_register(|reg, access, _| {
            if reg.file != File::Scalar || reg.index < sgprs {
                self.named.cover(reg);
                self.sets_stack_pointer |= access.writes() && reg.overlaps(STACK_POINTER);
            }
        });
        self.unnamed |= indexes_registers(inst);
        self.has_matrix_code |= inst.flags().contains(Flags::MATRIX);
        match meaning::op(inst.form()) {
            Op::S_ROUND_MODE => self.may_change_rounding = true,
            Op::S_SETVSKIP => self.may_skip_vector_code = true,
            Op::S_SETREG_B32 | Op::S_SETREG_IMM32_B32 => {
                let field = inst.field_or_zero(Role::Simm16);
                let (is_mode, first) = (field & 63 == 1, field >> 6 & 31);
                self.may_change_rounding |= is_mode && first < 4;
                self.may_skip_vector_code |= is_mode && (first..=first + (field >> 11)).contains(&28);
            }
            _ => {}
        }
    }

    fn join(&self, other: &Self) -> Self {
        Self {
            named: self.named.max(other.named),
            unnamed: self.unnamed | other.unnamed,
            may_change_rounding: self.may_change_rounding | other.may_change_rounding,
            has_matrix_code: self.has_matrix_code | other.has_matrix_code,
            may_skip_vector_code: self.may_skip_vector_code | other.may_skip_vector_code,
            sets_stack_pointer: self.sets_stack_pointer,
        }
    }
}

/// What the kernels that reach a function allow it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Allowance {
    /// The registers that may hold their values.
    named: Counts,
    cheap: Counts,
    limit: Counts,
    private_size: u32,
    dynamic_stack: bool,
    /// Code in another object may call the function.
    open: bool,
    may_change_rounding: bool,
    has_matrix_code: bool,
    may_skip_vector_code: bool,
}

impl Default for Allowance {
    fn default() -> Self {
        let (any, no) = (Counts([u16::MAX; 3]), false);
        Self {
            named: Counts::default(),
            cheap: any,
            limit: any,
            private_size: 0,
            dynamic_stack: no,
            open: no,
            may_change_rounding: no,
            has_matrix_code: no,
            may_skip_vector_code: no,
        }
    }
}

impl Allowance {
    fn join(&self, other: &Self) -> Self {
        Self {
            named: self.named.max(other.named),
            cheap: self.cheap.min(other.cheap),
            limit: self.limit.min(other.limit),
            private_size: self.private_size.max(other.private_size),
            dynamic_stack: self.dynamic_stack | other.dynamic_stack,
            open: self.open | other.open,
            may_change_rounding: self.may_change_rounding | other.may_change_rounding,
            has_matrix_code: self.has_matrix_code | other.has_matrix_code,
            may_skip_vector_code: self.may_skip_vector_code | other.may_skip_vector_code,
        }
    }
}

/// Where a function's spill slots lie in private memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Frame {
    /// From this offset, above all that any kernel that runs it uses.
    Fixed(u32),
    /// Above the stack. A kernel's own code starts before there is a stack, and has its fixed size until then.
    Stack { kernel_size: Option<u32> },
}

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// Registers below these may hold the guest's values.
    pub named: Counts,
    /// Up to here registers cost no occupancy.
    pub cheap: Counts,
    /// Up to here every workgroup still fits.
    pub limit: Counts,
    pub frame: Frame,
    /// What no caller needs after a return, in the lanes that are then active.
    pub dead_at_return: &'static [Reg],
    pub rounds_to_nearest: bool,
    pub has_matrix_code: bool,
    pub may_skip_vector_code: bool,
}

pub(crate) struct Plan {
    /// For each function, with all that it can call. Where nothing has to change it is left empty.
    pub usage: Vec<Usage>,
    pub budgets: Vec<Budget>,
}

/// The most that a wave of the kernel can take from the register file.
pub(crate) fn register_limit(object: &Object, metadata: &Metadata, sizes: &Sizes, kernel: usize) -> u16 {
    let (descriptor, guest) = (&object.kernels[kernel].descriptor, object.target.processor);
    let mode = descriptor.mode(guest);
    let (guest_file, host_file) = (RegisterFile::of(mode), RegisterFile::of(sizes.get(mode).host));
    // Without metadata the guest's own allocation is the only sign that workgroups are smaller than the largest.
    let simds = descriptor.simds(guest);
    let possible = guest_file.largest_workgroup(guest_file.total(descriptor.registers(guest)), simds);
    host_file.for_workgroup(metadata.largest_workgroup(kernel).min(possible), simds)
}

struct Planner<'a> {
    object: &'a Object<'a>,
    metadata: &'a Metadata<'a>,
    sizes: &'a Sizes,
}

impl Planner<'_> {
    fn allowance(&self, kernel: usize, usage: &Usage) -> Allowance {
        let (descriptor, guest) = (&self.object.kernels[kernel].descriptor, self.object.target.processor);
        let host = self.sizes.get(descriptor.mode(guest)).host;
        let (file, declared) = (RegisterFile::of(host), descriptor.registers(guest));
        let mut named = if usage.unnamed { usage.named.max(declared) } else { usage.named };
        let most = register_limit(self.object, self.metadata, self.sizes, kernel);
        let mut limit = file.fill(named, most);
        let mut cheap = file.fill(named, file.at_same_occupancy(file.total(named).max(file.total(declared))));
        if file.aliases_agprs(named, declared) {
            named = Counts([named[File::Scalar], declared[File::Vector], 0]);
            (limit, cheap) = (named, named);
        }
        limit[File::Scalar] = host.processor().sgprs();
        cheap[File::Scalar] = if named[File::Scalar] <= CHEAP_SGPRS { CHEAP_SGPRS } else { limit[File::Scalar] };
        Allowance {
            named,
            cheap: cheap.min(limit),
            limit,
            private_size: descriptor.private_size().saturating_add(3) & !3,
            dynamic_stack: descriptor.has_dynamic_stack(),
            open: false,
            may_change_rounding: usage.may_change_rounding || !descriptor.rounds_to_nearest(),
            has_matrix_code: usage.has_matrix_code,
            may_skip_vector_code: usage.may_skip_vector_code,
        }
    }
}

/// `changes` tells the functions whose instructions cannot simply be copied.
pub(crate) fn plan(
    program: &Program,
    graph: &Graph,
    changes: Vec<bool>,
    metadata: &Metadata,
    sizes: &Sizes,
    jobs: usize,
) -> Plan {
    let object = program.owners.object;
    let involved = graph.over_part(changes, |a, b| a | b);
    let own = parallel::map(jobs, &program.functions, |number, function| {
        let unknown = function.code.calls_unknown;
        let mut usage = Usage { unnamed: unknown, may_change_rounding: unknown, ..Usage::default() };
        if involved[number] {
            let sgprs = object.target.processor.sgprs();
            function.instructions(object, sizes.get(function.mode)).for_each(|(_, inst)| usage.add(&inst, sgprs));
        }
        usage
    });
    let usage = graph.over_callees(own.clone(), Usage::join);

    let planner = Planner { object, metadata, sizes };
    let allowances = program.functions.iter().zip(&usage).map(|(function, usage)| {
        let open = Allowance { open: function.escapes, ..Allowance::default() };
        function.kernels.iter().fold(open, |all, &kernel| all.join(&planner.allowance(kernel, usage)))
    });
    let allowances = graph.over_callers(allowances.collect(), Allowance::join);

    let references = program.functions.iter().flat_map(|function| &function.code.references);
    let called: HashSet<_> = references.filter(|to| to.called).map(|to| to.address).collect();

    let budgets = allowances.iter().enumerate().map(|(number, allowed)| {
        let (function, is_callee) = (&program.functions[number], graph.is_callee(number));
        // A call through a pointer can count on nothing but the convention. A compiler that sees the callee counts on
        // every register that it leaves alone, though never on SCC.
        let keeps_convention = allowed.open
            && function.code.entries.is_empty()
            && looks_compiled(object, function.root, sizes.get(function.mode));
        let dead_at_return = match (keeps_convention, called.contains(&function.root)) {
            (false, _) => &[],
            (true, true) => &CLOBBERED[..1],
            (true, false) => &CLOBBERED,
        };
        let (named, cheap, limit) = if allowed.open {
            let named = own[number].named.max(CALL_REGISTERS);
            (named, named, named)
        } else {
            (allowed.named, allowed.cheap, allowed.limit)
        };
        let frame = match allowed.open || allowed.dynamic_stack {
            true => Frame::Stack { kernel_size: (!is_callee).then_some(allowed.private_size) },
            false => Frame::Fixed(allowed.private_size),
        };
        Budget {
            named,
            cheap,
            limit,
            frame,
            dead_at_return,
            rounds_to_nearest: !(allowed.open || allowed.may_change_rounding),
            has_matrix_code: allowed.has_matrix_code || usage[number].has_matrix_code,
            may_skip_vector_code: allowed.may_skip_vector_code || usage[number].may_skip_vector_code,
        }
    });
    Plan { budgets: budgets.collect(), usage }
}
