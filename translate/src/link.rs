//! Puts the translated functions one after another, and fills in the addresses that they build.

use isa::Feature;

use crate::elf::{ENTRY_ALIGNMENT, NewCode};
use crate::find::{Function, Program};
use crate::layout::Code;
use crate::meaning::{ABORT, Op};
use crate::pair::Isas;

/// One line of the instruction cache.
const FUNCTION_ALIGNMENT: u64 = 64;

/// What a kernel's descriptor leads to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entry {
    Function(usize),
    Empty,
    Trap,
}

pub(crate) struct Linked<'a> {
    program: &'a Program<'a>,
    /// For each function that is in the output, its offset and its code.
    functions: Vec<Option<(u64, Code)>>,
    entries: Vec<Entry>,
    /// The offsets of two stubs that all kernels share: one does nothing, the other traps.
    empty: u64,
    trap: u64,
    size: u64,
    end_word: [u8; 4],
    trap_word: [u8; 4],
    padding_word: [u8; 4],
}

fn fill(out: &mut Vec<u8>, end: usize, word: [u8; 4]) {
    let start = out.len();
    out.resize(end, 0);
    out[start..].as_chunks_mut().0.fill(word);
}

impl<'a> Linked<'a> {
    pub fn new(program: &'a Program, codes: Vec<Option<Code>>, entries: Vec<Entry>, isas: &Isas) -> Self {
        let (mut end, host) = (0u64, isas.host.processor());
        let mut place = |size: u64, alignment: u64| {
            end = end.next_multiple_of(alignment) + size;
            end - size
        };
        let entry_alignment = ENTRY_ALIGNMENT.into();
        let functions = codes.into_iter().zip(&program.functions).map(|(code, function)| {
            let alignment = if function.kernels.is_empty() { FUNCTION_ALIGNMENT } else { entry_alignment };
            code.map(|code| (place(code.size.into(), alignment), code))
        });
        let functions = functions.collect();
        // A stub serves at either entry of a kernel that preloads.
        let (empty, trap) = (place(entry_alignment + 4, entry_alignment), place(8, entry_alignment));
        // Instruction fetch runs ahead of the code.
        place(if host.has(Feature::GFX90AInsts) { 1024 } else { 384 }, 128);

        let word = |op, immediate| isas.control(op, immediate).words()[0].to_le_bytes();
        Self {
            program,
            functions,
            entries,
            empty,
            trap,
            size: if program.owners.object.code.is_empty() { 0 } else { end },
            end_word: word(Op::S_ENDPGM, 0),
            trap_word: word(Op::S_TRAP, ABORT),
            padding_word: word(if host.generation() == 9 { Op::S_NOP } else { Op::S_CODE_END }, 0),
        }
    }

    /// What control cannot reach is not copied. The wave ends there, should control run off the code.
    fn copy(&self, function: &Function, size: u32, out: &mut Vec<u8>) {
        let start = out.len();
        for run in &function.code.runs {
            fill(out, start + (run.start - function.root) as usize, self.end_word);
            out.extend_from_slice(&self.program.owners.object.bytes_from(run.start)[..run.len()]);
        }
        fill(out, start + size as usize, self.end_word);
    }
}

impl NewCode for Linked<'_> {
    fn size(&self) -> usize {
        self.size as usize
    }

    fn write(&self, address: u64, out: &mut Vec<u8>) {
        if self.size == 0 {
            return;
        }
        let base = out.len();
        for (function, placed) in self.program.functions.iter().zip(&self.functions) {
            let Some((offset, code)) = placed else { continue };
            let start = base + *offset as usize;
            fill(out, start, self.padding_word);
            match &code.bytes {
                Some(bytes) => out.extend_from_slice(bytes),
                None => self.copy(function, code.size, out),
            }
            for (fix, placed) in function.code.fixes.iter().zip(&code.fixes) {
                let target = fix.code.map_or(0, |guest| address + self.locate(guest).0);
                let pc = fix.getpc.map_or(0, |_| address + offset + u64::from(placed.pc));
                let amount = fix.constant.wrapping_add(target).wrapping_sub(pc).to_le_bytes();
                out[start + placed.low as usize - 4..][..4].copy_from_slice(&amount[..4]);
                out[start + placed.high as usize - 4..][..4].copy_from_slice(&amount[4..]);
            }
        }
        fill(out, base + self.empty as usize, self.padding_word);
        fill(out, base + self.trap as usize, self.end_word);
        out.extend([self.trap_word, self.end_word].as_flattened());
        fill(out, base + self.size as usize, self.padding_word);
    }

    fn locate(&self, address: u32) -> (u64, u64) {
        let found = self.program.function_of(address).and_then(|number| {
            let (function, (offset, code)) = (&self.program.functions[number], self.functions[number].as_ref()?);
            if address == function.root {
                return Some((*offset, code.size.into()));
            }
            let runs = &function.code.runs;
            runs.get(runs.partition_point(|run| run.end <= address)).filter(|run| run.contains(&address))?;
            let &(guest, host) = code.moves[..code.moves.partition_point(|&(guest, _)| guest <= address)].last()?;
            Some((offset + u64::from(host + (address - guest)), 0))
        });
        found.unwrap_or((self.trap, 8))
    }

    fn locate_kernel(&self, kernel: usize) -> (u64, u64) {
        match self.entries[kernel] {
            Entry::Function(number) => self.locate(self.program.functions[number].root),
            Entry::Empty => (self.empty, (ENTRY_ALIGNMENT + 4).into()),
            Entry::Trap => (self.trap, 8),
        }
    }
}
