//! The metadata note. It can be a third of an object, and few of its values change, so it is not parsed into a tree:
//! one pass notes where those values lie, and the output is the input with them replaced.

use std::{collections::HashMap, ops::Range};

use isa::{File, Mode, Target};
use object::read::elf::SectionHeader;
use rmp::{Marker, decode, encode};

use super::{LE, Object, Resources};
use crate::{Error, registers::RegisterFile};

const NOTE_OWNER: &[u8] = b"AMDGPU";
const NOTE_METADATA: u32 = 32;

#[derive(Clone, Copy)]
enum Key {
    Target,
    Sgprs,
    Vgprs,
    Agprs,
    GroupSize,
    PrivateSize,
    WaveSize,
}

struct Note<'a> {
    owner: &'a [u8],
    kind: u32,
    body: &'a [u8],
    /// Each value that may change, in order, with the number of its kernel in the object.
    values: Vec<(Range<usize>, Key, Option<usize>)>,
}

#[derive(Default)]
pub(crate) struct Metadata<'a> {
    /// Each section that has metadata, with all its notes.
    sections: Vec<(usize, Vec<Note<'a>>)>,
    /// By the kernel's number in the object.
    largest_workgroups: HashMap<usize, u32>,
}

/// A position in MessagePack.
struct Cursor<'a> {
    all: &'a [u8],
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    fn offset(&self) -> usize {
        self.all.len() - self.rest.len()
    }

    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn length(&mut self, bytes: usize) -> Option<usize> {
        Some(self.take(bytes)?.iter().fold(0, |length, &byte| length << 8 | usize::from(byte)))
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let length = decode::read_str_len(&mut self.rest).ok()?;
        self.take(length as usize)
    }

    /// Passes one value, however deeply it nests, and gives where it lay.
    fn skip(&mut self) -> Option<Range<usize>> {
        use Marker::*;
        let (start, mut values) = (self.offset(), 1usize);
        while values > 0 {
            let (bytes, nested) = match Marker::from_u8(*self.rest.split_off_first()?) {
                FixPos(_) | FixNeg(_) | Null | True | False => (0, 0),
                FixStr(length) => (length.into(), 0),
                FixArray(length) => (0, length.into()),
                FixMap(length) => (0, 2 * usize::from(length)),
                U8 | I8 => (1, 0),
                U16 | I16 => (2, 0),
                U32 | I32 | F32 => (4, 0),
                U64 | I64 | F64 => (8, 0),
                Str8 | Bin8 => (self.length(1)?, 0),
                Str16 | Bin16 => (self.length(2)?, 0),
                Str32 | Bin32 => (self.length(4)?, 0),
                Array16 => (0, self.length(2)?),
                Array32 => (0, self.length(4)?),
                Map16 => (0, 2 * self.length(2)?),
                Map32 => (0, 2 * self.length(4)?),
                _ => return None,
            };
            self.take(bytes)?;
            values = (values - 1).checked_add(nested)?;
        }
        Some(start..self.offset())
    }
}

impl<'a> Metadata<'a> {
    pub fn read(object: &Object<'a>) -> Result<Self, Error> {
        let mut metadata = Self::default();
        let numbers = object.kernels.iter().enumerate().map(|(number, kernel)| (kernel.name, number)).collect();
        for (index, section) in object.sections.enumerate() {
            let mut notes = Vec::new();
            for note in section.notes(LE, object.bytes)?.into_iter().flatten() {
                let note = note?;
                let mut new =
                    Note { owner: note.name_bytes(), kind: note.n_type(LE).0, body: note.desc(), values: vec![] };
                if note.name() == NOTE_OWNER && new.kind == NOTE_METADATA {
                    metadata.scan(&mut new, &numbers).ok_or(Error::malformed("its metadata note cannot be read"))?;
                }
                notes.push(new);
            }
            if notes.iter().any(|note| !note.values.is_empty()) {
                metadata.sections.push((index.0, notes));
            }
        }
        Ok(metadata)
    }

    fn scan(&mut self, note: &mut Note<'a>, numbers: &HashMap<&[u8], usize>) -> Option<()> {
        let mut cursor = Cursor { all: note.body, rest: note.body };
        for _ in 0..decode::read_map_len(&mut cursor.rest).ok()? {
            match cursor.text()? {
                b"amdhsa.target" => note.values.push((cursor.skip()?, Key::Target, None)),
                b"amdhsa.kernels" => {
                    for _ in 0..decode::read_array_len(&mut cursor.rest).ok()? {
                        self.scan_kernel(&mut cursor, note, numbers)?;
                    }
                }
                _ => _ = cursor.skip()?,
            }
        }
        Some(())
    }

    fn scan_kernel(&mut self, cursor: &mut Cursor, note: &mut Note, numbers: &HashMap<&[u8], usize>) -> Option<()> {
        let (first, mut number, mut largest) = (note.values.len(), None, None);
        for _ in 0..decode::read_map_len(&mut cursor.rest).ok()? {
            let (name, value) = (cursor.text()?, cursor.skip()?);
            let mut inner = Cursor { rest: &cursor.all[value.clone()], ..*cursor };
            let key = match name {
                b".sgpr_count" => Key::Sgprs,
                b".vgpr_count" => Key::Vgprs,
                b".agpr_count" => Key::Agprs,
                b".group_segment_fixed_size" => Key::GroupSize,
                b".private_segment_fixed_size" => Key::PrivateSize,
                b".wavefront_size" => Key::WaveSize,
                b".symbol" => {
                    number = inner.text()?.strip_suffix(b".kd").and_then(|name| numbers.get(name)).copied();
                    continue;
                }
                b".max_flat_workgroup_size" => {
                    largest = decode::read_int(&mut inner.rest).ok().filter(|&size: &u32| size > 0);
                    continue;
                }
                _ => continue,
            };
            note.values.push((value, key, None));
        }
        note.values[first..].iter_mut().for_each(|value| value.2 = number);
        self.largest_workgroups.extend(number.zip(largest));
        Some(())
    }

    pub fn largest_workgroup(&self, kernel: usize) -> u32 {
        self.largest_workgroups.get(&kernel).copied().unwrap_or(1024)
    }

    /// The new content of each section that has metadata. A kernel with no new resources keeps its values.
    pub fn rewrite(&self, target: Target, kernels: &[Option<(Mode, Resources)>]) -> Vec<(usize, Vec<u8>)> {
        let section = |notes: &[Note]| {
            let mut out = Vec::with_capacity(notes.iter().map(|note| note.body.len() + 64).sum());
            notes.iter().for_each(|note| note.write(&mut out, target, kernels));
            out
        };
        self.sections.iter().map(|(index, notes)| (*index, section(notes))).collect()
    }
}

impl Note<'_> {
    fn write(&self, out: &mut Vec<u8>, target: Target, kernels: &[Option<(Mode, Resources)>]) {
        let header = out.len();
        out.extend([self.owner.len() as u32, 0, self.kind].map(u32::to_le_bytes).as_flattened());
        out.extend(self.owner);
        out.resize(out.len().next_multiple_of(4), 0);
        let (start, mut copied) = (out.len(), 0);
        for (range, key, kernel) in &self.values {
            let old = &self.body[range.clone()];
            out.extend(&self.body[copied..range.start]);
            copied = range.end;
            match (key, kernel.and_then(|kernel| kernels[kernel])) {
                (Key::Target, _) => write_target(out, old, target),
                (_, Some((mode, needs))) => drop(encode::write_uint(out, number(*key, mode, &needs).into())),
                (_, None) => out.extend(old),
            }
        }
        out.extend(&self.body[copied..]);
        let size = (out.len() - start) as u32;
        out[header + 4..][..4].copy_from_slice(&size.to_le_bytes());
        out.resize(out.len().next_multiple_of(4), 0);
    }
}

/// Compilers differ in how they spell the triple before the target id, so that part is kept.
fn write_target(out: &mut Vec<u8>, old: &[u8], target: Target) {
    let old = decode::read_str_from_slice(old).map_or("", |(text, _)| text);
    let triple = old.split_once("gfx").map_or("amdgcn-amd-amdhsa--", |(triple, _)| triple);
    encode::write_str(out, &format!("{triple}{target}")).expect("writing to memory cannot fail");
}

fn number(key: Key, mode: Mode, needs: &Resources) -> u32 {
    match key {
        Key::Sgprs => needs.sgprs_with_special(mode.processor()).into(),
        Key::Vgprs => RegisterFile::of(mode).total(needs.registers).into(),
        Key::Agprs => needs.registers[File::Accumulator].into(),
        Key::GroupSize => needs.group_size,
        Key::PrivateSize => needs.private_size,
        Key::WaveSize | Key::Target => mode.lanes(),
    }
}
