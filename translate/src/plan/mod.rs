//! Decides, over the call graph, which registers each function may take for temporaries and where it may spill. After
//! that the functions are translated apart.

mod graph;
mod usage;

use std::collections::HashSet;

pub(crate) use graph::Graph;
use isa::{File, Reg};
pub(crate) use usage::{Habits, Usage};

use crate::elf::{Metadata, Object};
use crate::find::{Program, looks_compiled};
use crate::pair::Sizes;
use crate::parallel;
use crate::registers::{Counts, RegisterFile, SCC};

/// The convention between objects that are translated apart. A function that foreign code may call keeps to the
/// registers that it names or that every call has, and spills no further than this past the top of the stack. A kernel
/// that may call foreign code provides both.
pub(crate) const STACK_MARGIN: u32 = 256;
pub(crate) const CALL_REGISTERS: Counts = Counts([34, 40, 0]);
/// What the guest's calling convention lets a function clobber, and never returns a result in.
const CLOBBERED: [Reg; 3] = [SCC, Reg::scalar(4, 26), Reg::vector(32, 8)];
/// More SGPRs than this cost a gfx9 processor its eighth wave.
const CHEAP_SGPRS: u16 = 94;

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
    habits: Habits,
}

impl Default for Allowance {
    fn default() -> Self {
        let (any, (named, private_size, dynamic_stack, open, habits)) = (Counts([u16::MAX; 3]), Default::default());
        Self { named, cheap: any, limit: any, private_size, dynamic_stack, open, habits }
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
            habits: self.habits | other.habits,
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
    /// Those of all code that can run in one wave with it.
    pub habits: Habits,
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
        let mut named =
            if usage.habits.contains(Habits::USES_UNNAMED_REGISTERS) { usage.named.max(declared) } else { usage.named };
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
            habits: if descriptor.rounds_to_nearest() { usage.habits } else { usage.habits | Habits::ROUNDS_OTHERWISE },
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
        let mut usage = Usage::default();
        usage.habits.set(Habits::USES_UNNAMED_REGISTERS | Habits::ROUNDS_OTHERWISE, function.code.calls_unknown);
        if involved[number] {
            let sgprs = object.target.processor.sgprs();
            function.instructions(object, sizes.get(function.mode)).for_each(|(_, inst)| usage.add(&inst, sgprs));
        }
        usage
    });
    let usage = graph.over_callees(own.clone(), Usage::with_callee);

    let planner = Planner { object, metadata, sizes };
    let allowances = program.functions.iter().zip(&usage).map(|(function, usage)| {
        // Nothing is known of the mode in which another object calls.
        let habits = if function.escapes { usage.habits | Habits::ROUNDS_OTHERWISE } else { usage.habits };
        let open = Allowance { open: function.escapes, habits, ..Allowance::default() };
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
        Budget { named, cheap, limit, frame, dead_at_return, habits: allowed.habits }
    });
    Plan { budgets: budgets.collect(), usage }
}
