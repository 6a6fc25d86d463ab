//! The cache of compiled instructions, and the loop that runs them.

use std::collections::HashMap;

use isa::{Decoder, Inst, Processor};

use super::context::Context;
use super::wave::Setting;
use crate::Gpu;
use crate::memory::{Memory, PAGE};
use crate::ops::{self, Op};
use crate::stop::{Access, Fault, Reason};

/// The longest instruction, with its literal.
const MAX_BYTES: usize = 20;

struct Entry {
    op: Op,
    setting: Setting,
    /// The last dispatch that ran it.
    dispatch: u32,
    /// The same instruction, compiled for another setting.
    other: Option<Box<Entry>>,
}

type CodePage = [Option<Box<Entry>>; PAGE as usize / 4];

#[derive(Default)]
pub(super) struct Code {
    pages: HashMap<u64, Box<CodePage>>,
    dispatch: u32,
    /// How many different instructions the current dispatch has run.
    pub reached: u64,
}

/// How a wave's turn went.
pub(super) struct Turn {
    pub executed: u64,
    /// With a fault, the wave's `pc` is that of the instruction at fault.
    pub outcome: Result<(), Fault>,
}

impl Code {
    pub fn start_dispatch(&mut self) {
        (self.dispatch, self.reached) = (self.dispatch.wrapping_add(1), 0);
    }

    /// Runs a wave until it yields or faults, or has executed `budget` instructions.
    pub fn run(&mut self, cx: &mut Context, budget: u64) -> Turn {
        let mut executed = 0;
        while executed < budget && !cx.yielded {
            let number = cx.wave.pc / PAGE;
            let page = self.pages.entry(number).or_insert_with(|| Box::new([const { None }; _]));
            while executed < budget && !cx.yielded && cx.wave.pc / PAGE == number {
                let pc = cx.wave.pc;
                let slot = &mut page[(pc % PAGE / 4) as usize];
                let outcome = select(slot, cx).and_then(|entry| {
                    self.reached += u64::from(std::mem::replace(&mut entry.dispatch, self.dispatch) != self.dispatch);
                    cx.wave.waits.check(entry.op.registers.iter().copied())?;
                    cx.wave.pc += entry.op.size;
                    (entry.op.run)(cx)
                });
                if outcome.is_err() {
                    cx.wave.pc = pc;
                    return Turn { executed, outcome };
                }
                executed += 1;
            }
        }
        Turn { executed, outcome: Ok(()) }
    }
}

#[inline]
fn select<'a>(slot: &'a mut Option<Box<Entry>>, cx: &mut Context) -> Result<&'a mut Entry, Fault> {
    if slot.as_ref().is_none_or(|entry| entry.setting != cx.wave.setting) {
        promote(slot, cx)?;
    }
    Ok(slot.as_mut().expect("`promote` fills the slot"))
}

/// Puts the entry for the wave's setting first in its slot, compiling it if need be.
#[cold]
fn promote(slot: &mut Option<Box<Entry>>, cx: &mut Context) -> Result<(), Fault> {
    let setting = cx.wave.setting;
    let dispatch = slot.as_ref().map_or(0, |first| first.dispatch);
    let mut link = &mut *slot;
    while link.as_ref().is_some_and(|entry| entry.setting != setting) {
        link = &mut link.as_mut().expect("just tested").other;
    }
    let mut entry = match link.take() {
        Some(mut entry) => {
            *link = entry.other.take();
            entry
        }
        None => {
            let bytes = fetch(cx.memory, cx.wave.pc)?;
            let inst = decode(cx.device.gpu.processor, setting, &bytes).ok_or(Reason::IllegalInstruction)?;
            Box::new(Entry {
                op: ops::compile(inst, cx.device.gpu, setting, cx.wave.pc)?,
                setting,
                dispatch,
                other: None,
            })
        }
    };
    (entry.other, entry.dispatch) = (slot.take(), dispatch);
    *slot = Some(entry);
    Ok(())
}

/// The bytes at `pc`, as far as they are mapped.
fn fetch(memory: &mut Memory, pc: u64) -> Result<Vec<u8>, Fault> {
    memory.translate(pc, Access::Fetch)?;
    let words = (pc..).step_by(4).take(MAX_BYTES / 4).map_while(|address| memory.read_array::<4>(address).ok());
    Ok(words.flatten().collect())
}

fn decode(processor: &Processor, setting: Setting, bytes: &[u8]) -> Option<Inst> {
    Decoder::of(processor.mode_with(if setting.wave32 { 32 } else { 64 })?).decode(bytes).ok()
}

/// The instruction at `pc` as text. If the GPU lacks it, a related processor may tell what was meant.
pub(super) fn describe(memory: &mut Memory, gpu: Gpu, setting: Setting, pc: u64) -> String {
    let Ok(bytes) = fetch(memory, pc) else { return "no code".into() };
    if let Some(inst) = decode(gpu.processor, setting, &bytes) {
        return inst.to_string();
    }
    let word = bytes.first_chunk().map_or(0, |word| u32::from_le_bytes(*word));
    let mut others: Vec<_> = Processor::all().iter().filter(|other| !other.is_generic()).collect();
    others.sort_by_key(|other| {
        (other.generation() != gpu.generation(), (other.family as u8).abs_diff(gpu.family() as u8))
    });
    let foreign =
        others.into_iter().find_map(|other| Some(format!(" (on {other}: {})", decode(other, setting, &bytes)?)));
    format!(".long {word:#010x}{}", foreign.unwrap_or_default())
}
