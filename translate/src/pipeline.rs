//! Runs the steps in order, and decides the fate of each kernel.

use isa::{File, Mode, Setting};

use crate::body::Body;
use crate::elf::{self, Descriptor, Edits, Metadata, Object, Resources};
use crate::error::Blocker;
use crate::find::{self, Program};
use crate::layout::{self, Code};
use crate::link::{Entry, Linked};
use crate::lower::{self, Spent};
use crate::pair::Sizes;
use crate::plan::{self, CALL_REGISTERS, Graph, Habits, Plan, STACK_MARGIN};
use crate::registers::{Counts, RegisterFile};
use crate::{Error, Kernel, Options, Pair, Place, Reason, Refusal, Report, Status, hazards, parallel, waits};

/// The most scratch that a wave can have, on the processors with least.
const WAVE_SCRATCH: u32 = (8 << 20) - 1024;

/// What a function, with all that it can call, asks of a kernel.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Needs {
    spent: Spent,
    changed: bool,
    calls_unknown: bool,
    /// The first function among them that was refused.
    refused: Option<usize>,
}

impl Needs {
    fn join(&self, other: &Self) -> Self {
        Self {
            spent: self.spent.join(other.spent),
            changed: self.changed | other.changed,
            calls_unknown: self.calls_unknown | other.calls_unknown,
            refused: self.refused.into_iter().chain(other.refused).min(),
        }
    }
}

/// The fate of one function. One that nothing needs has neither code nor blockers.
#[derive(Default)]
struct Outcome {
    code: Option<Code>,
    spent: Spent,
    changed: bool,
    blockers: Vec<Blocker>,
}

struct Pipeline<'a> {
    object: &'a Object<'a>,
    pair: Pair,
    options: &'a Options,
    sizes: &'a Sizes,
    metadata: &'a Metadata<'a>,
    program: &'a Program<'a>,
    graph: Graph,
}

pub(crate) fn run(object: &Object, pair: Pair, options: &Options) -> Result<(Vec<u8>, Report), Error> {
    let (sizes, metadata) = (&Sizes::new(pair), &Metadata::read(object)?);
    if pair.needs_only_a_label() {
        return relabel(object, pair, metadata);
    }
    let program = &find::find(object, sizes, options.jobs)?;
    let pipeline = Pipeline { object, pair, options, sizes, metadata, program, graph: Graph::new(program) };

    let mut entries = vec![Entry::Empty; object.kernels.len()];
    for (number, function) in program.functions.iter().enumerate() {
        function.kernels.iter().for_each(|&kernel| entries[kernel] = Entry::Function(number));
    }
    let mut kernels = pipeline.refuse_unfit(&mut entries);

    let wanted = if options.list_blockers { vec![true; program.functions.len()] } else { pipeline.in_use(&entries) };
    let copies: Vec<_> = program.functions.iter().map(|function| Code::copied(function).is_some()).collect();
    let changes =
        wanted.iter().zip(copies).map(|(&wanted, copies)| wanted && (!copies || pipeline.pads_all())).collect();
    let plan = plan::plan(program, &pipeline.graph, changes, metadata, sizes, options.jobs);
    let outcomes = parallel::map(options.jobs, &wanted, |number, &wanted| match wanted {
        true => pipeline.translate(number, &plan).unwrap_or_else(|blockers| Outcome { blockers, ..Outcome::default() }),
        false => Outcome::default(),
    });
    let needs = pipeline.needs(&outcomes);

    let (mut descriptors, mut resources) = (Vec::new(), Vec::new());
    for (number, (kernel, entry)) in kernels.iter_mut().zip(&mut entries).enumerate() {
        let launch = match *entry {
            Entry::Function(function) => {
                pipeline.launch(number, &needs[function], plan.usage[function], &outcomes).map(Some)
            }
            Entry::Empty => pipeline.launch(number, &Needs::default(), plan::Usage::default(), &outcomes).map(Some),
            Entry::Trap => Ok(None),
        };
        let launch = launch.unwrap_or_else(|refusal| {
            (kernel.status, kernel.refusal, *entry) = (Status::Refused, Some(refusal), Entry::Trap);
            None
        });
        let launch = launch.unwrap_or_else(|| pipeline.stub(number));
        if launch.changed {
            kernel.status = Status::Translated;
        }
        kernel.added_private = launch.descriptor.private_size().saturating_sub(kernel.private_size);
        descriptors.push(launch.descriptor);
        resources.push(launch.resources);
    }

    let report = pipeline.report(kernels, &needs, &outcomes);
    let in_use = pipeline.in_use(&entries);
    let keep_guest_code =
        !object.data_in_code.is_empty() || program.functions.iter().any(|function| function.code.reads_code);
    let codes = outcomes.into_iter().zip(in_use).map(|(outcome, in_use)| outcome.code.filter(|_| in_use)).collect();
    let code = &Linked::new(program, codes, entries, sizes.get(pipeline.usual_mode()));
    let notes = metadata.rewrite(report.host, &resources);
    let edits =
        Edits { target: report.host, code: Some(code), keep_guest_code, descriptors, notes, report: report.to_bytes() };
    Ok((elf::write(object, &edits)?, report))
}

/// The last step alone: no other has anything to do.
fn relabel(object: &Object, pair: Pair, metadata: &Metadata) -> Result<(Vec<u8>, Report), Error> {
    let report = Report { host: pair.output(), ..Report::of_native(object) };
    let (target, notes) = (report.host, metadata.rewrite(report.host, &vec![None; object.kernels.len()]));
    let edits =
        Edits { target, code: None, keep_guest_code: false, descriptors: vec![], notes, report: report.to_bytes() };
    Ok((elf::write(object, &edits)?, report))
}

/// How a kernel is launched on the host.
struct Launch {
    descriptor: Descriptor,
    /// For the metadata, unless the guest's figures stand.
    resources: Option<(Mode, Resources)>,
    changed: bool,
}

impl Pipeline<'_> {
    fn usual_mode(&self) -> Mode {
        self.program.functions.first().map_or(self.pair.guest.processor.mode(), |function| function.mode)
    }

    fn pads_all(&self) -> bool {
        hazards::is_stricter(self.pair.host.processor, self.pair.guest.processor)
    }

    /// Starts each kernel's report, and refuses those whose code need not be looked at.
    fn refuse_unfit(&self, entries: &mut [Entry]) -> Vec<Kernel> {
        let limit = self.pair.host.processor.lds_limit();
        let kernels = self.object.kernels.iter().map(Kernel::unchanged).zip(Report::earlier_refusals(self.object));
        let checked = kernels.zip(entries).map(|((kernel, earlier), entry)| {
            let lds = (kernel.group_size > limit).then(|| Reason::Lds { needed: kernel.group_size, limit }.into());
            let Some(refusal) = earlier.or(lds) else { return kernel };
            *entry = Entry::Trap;
            Kernel { status: Status::Refused, refusal: Some(refusal), ..kernel }
        });
        checked.collect()
    }

    /// The functions that these entries, or other objects, can reach.
    fn in_use(&self, entries: &[Entry]) -> Vec<bool> {
        let is_root = |(number, function): (usize, &find::Function)| {
            let launched = function.kernels.iter().any(|&kernel| entries[kernel] == Entry::Function(number));
            launched || function.escapes
        };
        self.graph.over_callers(self.program.functions.iter().enumerate().map(is_root).collect(), |a, b| a | b)
    }

    fn translate(&self, number: usize, plan: &Plan) -> Result<Outcome, Vec<Blocker>> {
        let (function, budget) = (&self.program.functions[number], &plan.budgets[number]);
        let isas = self.sizes.get(function.mode);
        let other_size =
            |&callee: &usize| self.program.functions.get(callee).is_some_and(|callee| callee.mode != function.mode);
        if let Some(blocker) = &function.code.blocker {
            return Err(vec![blocker.clone()]);
        } else if self.graph.callees(number).iter().any(other_size) {
            return Err(vec![(function.root, Reason::WaveSize)]);
        } else if let Some(code) = Code::copied(function).filter(|_| !self.pads_all()) {
            return Ok(Outcome { code: Some(code), ..Outcome::default() });
        }

        let guest = Body::decode(function, self.graph.is_callee(number), self.object, isas);
        let (mut body, spent) = lower::lower(guest, &function.code.fixes, budget, isas, self.options.list_blockers)?;
        if spent.needs_waits {
            waits::insert(&mut body, isas, budget.habits.contains(Habits::SKIPS_VECTOR_CODE));
        }
        let xnack = matches!(self.pair.output().xnack, Setting::Any | Setting::On);
        let conditions = hazards::Conditions {
            check_guest_code: self.pads_all(),
            has_matrix_code: budget.habits.contains(Habits::MULTIPLIES_MATRICES),
            xnack,
        };
        hazards::insert(&mut body, isas, conditions);
        let code = layout::lay_out(&body, function.code.fixes.len(), isas).map_err(|blocker| vec![blocker])?;
        Ok(Outcome { code: Some(code), spent, changed: body.items.iter().any(|item| item.new), blockers: Vec::new() })
    }

    fn needs(&self, outcomes: &[Outcome]) -> Vec<Needs> {
        let own = outcomes.iter().zip(&self.program.functions).enumerate().map(|(number, (outcome, function))| Needs {
            spent: outcome.spent,
            changed: outcome.changed,
            calls_unknown: function.code.calls_unknown,
            refused: (!outcome.blockers.is_empty()).then_some(number),
        });
        self.graph.over_callees(own.collect(), Needs::join)
    }

    fn launch(
        &self,
        kernel: usize,
        needs: &Needs,
        usage: plan::Usage,
        outcomes: &[Outcome],
    ) -> Result<Launch, Refusal> {
        if let Some(function) = needs.refused {
            return Err(self.refusal(function, &outcomes[function].blockers[0]));
        }
        let (old, guest) = (&self.object.kernels[kernel].descriptor, self.pair.guest.processor);
        let (host, declared) = (self.sizes.get(old.mode(guest)).host, old.registers(guest));
        // Code that follows the calling convention has a stack.
        let calls_abroad = needs.calls_unknown && (old.has_scratch() || old.has_dynamic_stack());

        let mut registers = declared;
        if needs.changed && !usage.habits.contains(Habits::USES_UNNAMED_REGISTERS) {
            registers[File::Accumulator] = 0;
        }
        registers = registers.max(usage.named).max(needs.spent.registers);
        if RegisterFile::of(host).aliases_agprs(usage.named, declared) {
            let past = usage.named[File::Vector] - declared[File::Vector];
            registers =
                Counts([registers[File::Scalar], declared[File::Vector], registers[File::Accumulator].max(past)]);
        }
        registers = if calls_abroad { registers.max(CALL_REGISTERS) } else { registers };
        let (needed, limit) = (
            RegisterFile::of(host).total(registers),
            plan::register_limit(self.object, self.metadata, self.sizes, kernel),
        );
        if needed > limit {
            return Err(Reason::Registers { needed: needed.into(), limit: limit.into() }.into());
        }

        if needs.spent.spills_on_stack && !usage.sets_stack_pointer {
            return Err(Reason::NoSpillSlot.into());
        }
        let margin = if needs.spent.spills_on_stack || calls_abroad { STACK_MARGIN } else { 0 };
        let private_size = old.private_size().saturating_add(margin).max(needs.spent.private_end);
        if private_size > old.private_size() && !self.options.can_add_scratch {
            return Err(Reason::CannotAddScratch.into());
        }
        if private_size > old.private_size().max(WAVE_SCRATCH / host.lanes()) {
            return Err(Reason::Scratch { needed: private_size, limit: WAVE_SCRATCH / host.lanes() }.into());
        }

        let resources = Resources { registers, group_size: old.group_size(), private_size };
        let (descriptor, changed) = (old.for_host(guest, host, &resources)?, needs.changed || margin > 0);
        Ok(Launch { descriptor, resources: changed.then_some((host, resources)), changed: needs.changed })
    }

    fn stub(&self, kernel: usize) -> Launch {
        let (old, guest) = (&self.object.kernels[kernel].descriptor, self.pair.guest.processor);
        let host = self.sizes.get(old.mode(guest)).host;
        Launch { descriptor: old.for_stub(guest, host), resources: Some((host, Resources::STUB)), changed: false }
    }

    fn refusal(&self, function: usize, (address, reason): &Blocker) -> Refusal {
        let decoder = self.sizes.get(self.program.functions[function].mode).decoder;
        let place = self.object.code_at((*address).into()).map(|code| Place {
            offset: address - code.address,
            instruction: decoder
                .decode(self.object.bytes_from(*address))
                .map(|inst| inst.to_string())
                .unwrap_or_default(),
        });
        Refusal { reason: reason.clone(), place }
    }

    fn report(&self, kernels: Vec<Kernel>, needs: &[Needs], outcomes: &[Outcome]) -> Report {
        let symbols = &self.object.functions;
        let escaping = self.program.functions.iter().zip(needs).filter(|(function, _)| function.escapes);
        let refused_functions = escaping.filter_map(|(function, needs)| {
            let (culprit, symbol) =
                (needs.refused?, symbols.binary_search_by_key(&function.root, |symbol| symbol.address));
            let name =
                symbol.map_or(format!("{:#x}", function.root), |n| String::from_utf8_lossy(symbols[n].name).into());
            Some((name, self.refusal(culprit, &outcomes[culprit].blockers[0])))
        });
        let listed = outcomes.iter().enumerate().filter(|_| self.options.list_blockers);
        let mut blockers: Vec<_> =
            listed.flat_map(|(n, outcome)| outcome.blockers.iter().map(move |blocker| (blocker, n))).collect();
        blockers.sort_by_key(|(blocker, _)| blocker.0);
        blockers.dedup_by_key(|(blocker, _)| blocker.0);
        Report {
            guest: self.pair.guest,
            host: self.pair.output(),
            kernels,
            refused_functions: refused_functions.collect(),
            blockers: blockers.into_iter().map(|(blocker, function)| self.refusal(function, blocker)).collect(),
        }
    }
}
