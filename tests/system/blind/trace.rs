//! One run of a kernel on the emulator, and what it wrote.

use std::any::Any;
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

/// A kernel, the code object that holds it, and the GPU to run it on.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub kernel: &'a Kernel,
    pub code: &'a [u8],
    pub gpu: &'a str,
    /// Multiplies the limits on instructions and pages.
    pub allowance: u64,
}

#[derive(Debug)]
pub enum Halt {
    Stopped(Stop),
    TooManyPages,
}

impl Halt {
    pub fn is_only_in_strict_mode(&self) -> bool {
        matches!(self, Self::Stopped(Stop { reason: Reason::UseBeforeWait { .. } | Reason::LdsOutOfRange { .. }, .. }))
    }
}

impl Trace {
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

/// `order` seeds the order of the waves.
pub fn run(Subject { kernel, code, gpu, allowance }: Subject, recipe: &Recipe, order: u64) -> Result<Trace, Halt> {
    let options =
        Options { seed: order, strict: recipe.strict, step_limit: Some(STEP_LIMIT * allowance), ..Options::default() };
    let mut machine = Machine::new(gpu.parse().unwrap(), options).unwrap();
    let entry = machine.load(code).unwrap().kernel(&kernel.name).unwrap();
    let (data, seed, pages) = (recipe.data, recipe.data_seed, Cell::new(0));
    machine.map_on_demand(move |address, page| {
        if pages.replace(pages.get() + 1) > PAGE_LIMIT * allowance {
            resume_unwind(Box::new(Halt::TooManyPages));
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
    let halt = |payload: Box<dyn Any + Send>| *payload.downcast::<Halt>().unwrap_or_else(|panic| resume_unwind(panic));
    let statistics =
        catch_unwind(AssertUnwindSafe(|| machine.run(entry, &dispatch))).map_err(halt)?.map_err(Halt::Stopped)?;
    Ok(Trace { written: changes(&machine, recipe), distinct: statistics.distinct_instructions })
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
