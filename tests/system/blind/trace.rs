//! One run of a kernel on the emulator, and what it wrote.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use sim::{Dispatch, Machine, Options, Reason, Stop};

use super::kernel::Kernel;
use super::recipe::Recipe;

const PAGE: usize = 4096;
const STEP_LIMIT: u64 = 400_000;
const PAGE_LIMIT: u64 = 4000;

pub struct Trace {
    /// The words that changed, by address.
    pub written: BTreeMap<u64, u32>,
    /// How many different instructions ran.
    pub distinct: u64,
}

pub enum Likeness {
    Same,
    /// Only in the last bits, and only for a kernel whose sums are in the hardware's order.
    Close,
    Different(String),
}

impl Trace {
    /// Gives up strict mode for a kernel that breaks its rules on its own GPU.
    pub fn of_guest(code: &[u8], gpu: &str, kernel: &Kernel, recipe: &mut Recipe) -> Result<Self, String> {
        let outcome = run(code, gpu, kernel, recipe, 0, 1);
        if let Some(Err(Stop { reason: Reason::UseBeforeWait { .. } | Reason::LdsOutOfRange { .. }, .. })) = outcome {
            recipe.strict = false;
            return Self::of(code, gpu, kernel, recipe, 0, 1);
        }
        described(outcome)
    }

    /// `order` seeds the order of the waves, and `allowance` multiplies the limits.
    pub fn of(
        code: &[u8],
        gpu: &str,
        kernel: &Kernel,
        recipe: &Recipe,
        order: u64,
        allowance: u64,
    ) -> Result<Self, String> {
        described(run(code, gpu, kernel, recipe, order, allowance))
    }

    pub fn wrote_nothing(&self) -> bool {
        self.written.is_empty()
    }

    pub fn likeness(&self, expected: &Self, may_round: bool) -> Likeness {
        let words = |address| (address, self.written.get(address), expected.written.get(address));
        let mut different =
            self.written.keys().chain(expected.written.keys()).map(words).filter(|(_, a, b)| a != b).peekable();
        if different.peek().is_none() {
            return Likeness::Same;
        }
        match different.find(|(_, a, b)| !(may_round && a.zip(*b).is_some_and(|(&a, &b)| close(a, b)))) {
            None => Likeness::Close,
            Some((address, got, want)) => {
                Likeness::Different(format!("{address:#x} holds {got:08x?}, not {want:08x?}"))
            }
        }
    }
}

/// As an f32 within 16 units in the last place, or as two 16-bit floats within one.
fn close(a: u32, b: u32) -> bool {
    a.abs_diff(b) <= 16 || [0, 16].iter().all(|shift| ((a >> shift) as u16).abs_diff((b >> shift) as u16) <= 1)
}

fn described(outcome: Option<Result<Trace, Stop>>) -> Result<Trace, String> {
    outcome.ok_or("it touched too many pages")?.map_err(|stop| stop.to_string())
}

/// None if the kernel strays over too much memory.
fn run(
    code: &[u8],
    gpu: &str,
    kernel: &Kernel,
    recipe: &Recipe,
    order: u64,
    allowance: u64,
) -> Option<Result<Trace, Stop>> {
    struct TooManyPages;
    let options =
        Options { seed: order, strict: recipe.strict, step_limit: Some(STEP_LIMIT * allowance), ..Options::default() };
    let mut machine = Machine::new(gpu.parse().unwrap(), options).unwrap();
    let entry = machine.load(code).unwrap().kernel(&kernel.name).unwrap();
    let (data, seed, pages) = (recipe.data, recipe.data_seed, Cell::new(0));
    machine.map_on_demand(move |address, page| {
        if pages.replace(pages.get() + 1) > PAGE_LIMIT * allowance {
            resume_unwind(Box::new(TooManyPages));
        }
        data.fill(seed, address, page);
    });
    let dispatch = Dispatch {
        grid: [recipe.workgroups * u32::from(recipe.workgroup), 1, 1],
        workgroup: [recipe.workgroup, 1, 1],
        kernargs: &recipe.kernargs(kernel),
        dynamic_lds: recipe.dynamic_lds,
        dynamic_stack: if kernel.dynamic_stack { 4096 } else { 0 },
    };
    let outcome = match catch_unwind(AssertUnwindSafe(|| machine.run(entry, &dispatch))) {
        Ok(outcome) => outcome,
        Err(payload) if payload.is::<TooManyPages>() => return None,
        Err(payload) => resume_unwind(payload),
    };
    Some(
        outcome
            .map(|statistics| Trace { written: changes(&machine, recipe), distinct: statistics.distinct_instructions }),
    )
}

fn changes(machine: &Machine, recipe: &Recipe) -> BTreeMap<u64, u32> {
    let (mut written, mut before) = (Vec::new(), [0; PAGE]);
    for page in machine.touched_pages() {
        recipe.data.fill(recipe.data_seed, page, &mut before);
        let after = machine.read(page, PAGE).unwrap();
        let words = (page..).step_by(4).zip(before.as_chunks::<4>().0.iter().zip(after.as_chunks::<4>().0));
        written.extend(
            words.filter(|(_, (old, new))| old != new).map(|(address, (_, new))| (address, u32::from_le_bytes(*new))),
        );
    }
    BTreeMap::from_iter(written)
}
