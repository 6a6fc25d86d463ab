//! Writes the translated object.
//!
//! Every address but those of code stays as it is. The new code goes in a segment above all others, and the guest's
//! code leaves the file, unless data lies in it. With no new code, the guest's stays too, and only labels change.

use std::borrow::Cow;
use std::ops::Range;

use isa::Target;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Pod, SectionIndex, U32, U64, bytes_of, bytes_of_slice, elf};

use super::read::{is_code, is_loaded};
use super::{Descriptor, ENTRY_ALIGNMENT, Header, LE, Object, Rela, Section, Segment, Symbol};
use crate::{Error, report};

const PAGE: u64 = 4096;
/// Holds the guest's code section where data lies in it.
const DATA_SECTION: &[u8] = b".rjitsu.data";

/// The translated code. Offsets are from its start.
pub(crate) trait NewCode {
    fn size(&self) -> usize;
    /// Appends the code, as it must be at `address`.
    fn write(&self, address: u64, out: &mut Vec<u8>);
    /// Where the code at a guest address went, and the size of what starts there. What was dropped leads to a trap.
    fn locate(&self, address: u32) -> (u64, u64);
    /// The same for a kernel, by its number.
    fn locate_kernel(&self, kernel: usize) -> (u64, u64);
}

pub(crate) struct Edits<'a> {
    pub target: Target,
    pub code: Option<&'a dyn NewCode>,
    /// The code reads its own section as data.
    pub keep_guest_code: bool,
    pub descriptors: Vec<Descriptor>,
    pub notes: Vec<(usize, Vec<u8>)>,
    pub report: Vec<u8>,
}

struct Writer<'a> {
    object: &'a Object<'a>,
    edits: &'a Edits<'a>,
    out: Vec<u8>,
    loads: Vec<Segment>,
    sections: Vec<Section>,
    /// The sections that are in the file already.
    placed: Vec<bool>,
    names: Vec<u8>,
    /// For each section of the input, the one that has its data now.
    homes: Vec<usize>,
    code_address: u64,
}

fn addresses(section: &Section) -> Range<u64> {
    section.sh_addr.get(LE)..section.sh_addr.get(LE) + section.sh_size.get(LE)
}

fn holds(segment: &Segment, section: &Section) -> bool {
    let start = segment.p_vaddr.get(LE);
    let size = if section.sh_type.get(LE) == elf::SHT_NOBITS { segment.p_memsz } else { segment.p_filesz }.get(LE);
    is_loaded(section) && start <= addresses(section).start && addresses(section).end <= start + size
}

pub(crate) fn write(object: &Object, edits: &Edits) -> Result<Vec<u8>, Error> {
    let sections: Vec<_> = object.sections.iter().copied().collect();
    let names_index = object.header.shstrndx(LE, object.bytes)? as usize;
    let loads = object.segments.iter().filter(|segment| segment.p_type.get(LE) == elf::PT_LOAD);
    let ends = loads.clone().map(|segment| segment.p_vaddr.get(LE) + segment.p_memsz.get(LE));
    let end =
        ends.chain(sections.iter().filter(|section| is_loaded(section)).map(|section| addresses(section).end)).max();
    let notes: usize = edits.notes.iter().map(|note| note.1.len()).sum();
    let code_size = edits.code.map_or(0, NewCode::size);
    let mut writer = Writer {
        object,
        edits,
        // Pages that are never touched cost nothing, and growing would copy everything.
        out: Vec::with_capacity(object.bytes.len() + code_size + notes + edits.report.len() + (1 << 16)),
        loads: Vec::new(),
        placed: vec![false; sections.len()],
        names: object.sections.section(SectionIndex(names_index))?.data(LE, object.bytes)?.to_vec(),
        homes: (0..sections.len()).collect(),
        sections,
        code_address: end.unwrap_or(0).next_multiple_of(PAGE),
    };
    if edits.keep_guest_code {
        writer.keep_code_as_data();
    }
    loads.for_each(|segment| writer.copy_segment(segment));
    writer.add_code_segment();
    let report_index = writer.report_section();
    writer.copy_other_sections(report_index, names_index)?;
    if let Some(code) = edits.code {
        writer.move_symbols(code)?;
        writer.move_pointers(code)?;
        writer.put_descriptors(code)?;
    }
    writer.finish()
}

impl Writer<'_> {
    fn add_section(&mut self, name: &[u8], section: Section) -> usize {
        self.sections.push(Section { sh_name: U32::new(LE, self.names.len() as u32), ..section });
        self.placed.push(false);
        self.names.extend(name.iter().chain(b"\0"));
        self.sections.len() - 1
    }

    fn keep_code_as_data(&mut self) {
        for code in &self.object.code {
            let data = Section { sh_flags: U64::new(LE, elf::SHF_ALLOC), ..self.sections[code.section] };
            self.homes[code.section] = self.add_section(DATA_SECTION, data);
        }
    }

    fn report_section(&mut self) -> usize {
        let blank = Section { sh_type: U32::new(LE, elf::SHT_PROGBITS), sh_addralign: U64::new(LE, 1), ..zeroed() };
        let existing = self.object.section_named(report::SECTION).filter(|&(index, _)| !self.placed[index]);
        existing.map_or_else(|| self.add_section(report::SECTION, blank), |(index, _)| index)
    }

    /// Pads the file to where its offset and `address` agree within a page.
    fn pad_for(&mut self, address: u64) -> u64 {
        let end = self.out.len() as u64;
        let offset = end + address.wrapping_sub(end) % PAGE;
        self.out.resize(offset as usize, 0);
        offset
    }

    fn copy_segment(&mut self, old: &Segment) {
        let members: Vec<_> =
            (0..self.sections.len()).filter(|&n| !self.placed[n] && holds(old, &self.sections[n])).collect();
        let replaces_code = self.edits.code.is_some();
        if replaces_code && !members.is_empty() && members.iter().all(|&n| is_code(&self.sections[n])) {
            return;
        }
        // The ELF header and the program headers stay at the start, whether or not a segment loads them.
        if self.out.is_empty() && old.p_offset.get(LE) != 0 {
            self.out.resize(size_of::<Header>(), 0);
        }
        let (address, offset) = (old.p_vaddr.get(LE), self.pad_for(old.p_vaddr.get(LE)));
        self.out.extend(old.data(LE, self.object.bytes).unwrap_or_default());
        for n in members {
            let start = offset + (addresses(&self.sections[n]).start - address);
            if !replaces_code || !is_code(&self.sections[n]) {
                self.sections[n].sh_offset.set(LE, start);
                self.placed[n] = true;
            } else if !self.edits.keep_guest_code && self.sections[n].sh_type.get(LE) != elf::SHT_NOBITS {
                self.out[start as usize..][..self.sections[n].sh_size.get(LE) as usize].fill(0);
            }
        }
        let lost_flags = if replaces_code { elf::PF_X.0 } else { 0 };
        self.loads.push(Segment {
            p_offset: U64::new(LE, offset),
            p_flags: U32::new(LE, elf::ProgramFlags(old.p_flags.get(LE).0 & !lost_flags)),
            p_align: U64::new(LE, PAGE),
            ..*old
        });
    }

    /// A note that has outgrown its place follows the code.
    fn add_code_segment(&mut self) {
        self.out.resize(self.out.len().max(size_of::<Header>()).next_multiple_of(ENTRY_ALIGNMENT as usize), 0);
        let offset = self.out.len() as u64;
        self.code_address += offset % PAGE;
        if let Some(new) = self.edits.code {
            new.write(self.code_address, &mut self.out);
            for (n, code) in self.object.code.iter().enumerate() {
                self.place(code.section, offset, if n == 0 { new.size() } else { 0 });
                self.sections[code.section].sh_addr.set(LE, self.code_address);
                self.sections[code.section].sh_addralign.set(LE, ENTRY_ALIGNMENT.into());
            }
        }
        for (index, note) in &self.edits.notes {
            if !self.placed[*index] {
                continue;
            }
            let (mut at, room) =
                (self.sections[*index].sh_offset.get(LE), self.sections[*index].sh_size.get(LE) as usize);
            let old = &mut self.out[at as usize..][..room];
            old.fill(0);
            if let Some(place) = old.get_mut(..note.len()) {
                place.copy_from_slice(note);
            } else {
                at = self.out.len() as u64;
                self.out.extend(note);
                self.sections[*index].sh_addr.set(LE, self.code_address + (at - offset));
            }
            self.place(*index, at, note.len());
        }
        let size = U64::new(LE, self.out.len() as u64 - offset);
        if size.get(LE) > 0 && !self.object.segments.is_empty() {
            let address = U64::new(LE, self.code_address);
            self.loads.push(Segment {
                p_type: U32::new(LE, elf::PT_LOAD),
                p_flags: U32::new(LE, elf::ProgramFlags(elf::PF_R.0 | elf::PF_X.0)),
                p_offset: U64::new(LE, offset),
                p_vaddr: address,
                p_paddr: address,
                p_filesz: size,
                p_memsz: size,
                p_align: U64::new(LE, PAGE),
            });
        }
    }

    fn place(&mut self, index: usize, offset: u64, size: usize) {
        self.sections[index].sh_offset.set(LE, offset);
        self.sections[index].sh_size.set(LE, size as u64);
        self.placed[index] = true;
    }

    /// Debug information and link-time relocations would mislead about new code. They are emptied.
    fn copy_other_sections(&mut self, report: usize, names: usize) -> Result<(), Error> {
        for index in 1..self.sections.len() {
            let section = self.sections[index];
            if self.placed[index] || section.sh_type.get(LE) == elf::SHT_NOBITS {
                continue;
            }
            let name = self.object.sections.section_name(LE, &section).unwrap_or_default();
            let stale = name.starts_with(b".debug_") || matches!(section.sh_type.get(LE), elf::SHT_RELA | elf::SHT_REL);
            let bytes: Cow<[u8]> = match self.edits.notes.iter().find(|note| note.0 == index) {
                Some((_, note)) => note.into(),
                None if index == report => (&self.edits.report).into(),
                None if index == names => self.names.clone().into(),
                None if stale && self.edits.code.is_some() && !is_loaded(&section) => {
                    self.sections[index].sh_flags.set(LE, elf::SectionFlags(0));
                    Cow::default()
                }
                None => section.data(LE, self.object.bytes)?.into(),
            };
            self.out.resize(self.out.len().next_multiple_of(8), 0);
            self.place(index, self.out.len() as u64, bytes.len());
            self.out.extend_from_slice(&bytes);
        }
        Ok(())
    }

    /// Overwrites part of what was a section of the input.
    fn put(&mut self, index: usize, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let section = &self.sections[self.homes[index]];
        let content = self
            .out
            .get_mut(section.sh_offset.get(LE) as usize..)
            .and_then(|rest| rest.get_mut(..section.sh_size.get(LE) as usize));
        let place = content.and_then(|content| content.get_mut(offset..offset + bytes.len()));
        place.ok_or(Error::malformed("one section serves two purposes"))?.copy_from_slice(bytes);
        Ok(())
    }

    fn moved_symbol(&self, new_code: &dyn NewCode, symbol: &Symbol, name: &[u8], kernels: &[(u32, usize)]) -> Symbol {
        let (mut new, address) = (*symbol, symbol.st_value.get(LE));
        let Some(code) = self.object.code_of(symbol) else { return new };
        let set_section = |new: &mut Symbol, index: usize| new.st_shndx.set(LE, elf::SymbolSection(index as u16));
        if self.object.code_at(address).is_some() && !self.object.is_code(address) && symbol.st_type() != elf::STT_FUNC
        {
            set_section(&mut new, self.homes[code.section]);
            return new;
        }
        // Kernels can share an address and still differ, as when one is refused.
        let here = &kernels[kernels.partition_point(|kernel| u64::from(kernel.0) < address)..];
        let kernel =
            here.iter().take_while(|k| u64::from(k.0) == address).find(|k| self.object.kernels[k.1].name == name);
        let (offset, size) = match kernel {
            Some(&(_, kernel)) => new_code.locate_kernel(kernel),
            None if symbol.st_type() == elf::STT_SECTION => (0, 0),
            None => new_code.locate(address as u32),
        };
        new.st_value.set(LE, self.code_address + offset);
        new.st_size.set(LE, if symbol.st_type() == elf::STT_FUNC { size } else { 0 });
        set_section(&mut new, self.object.code[0].section);
        new
    }

    fn move_symbols(&mut self, code: &dyn NewCode) -> Result<(), Error> {
        let object = self.object;
        let mut kernels: Vec<_> = object.kernels.iter().enumerate().map(|(n, kernel)| (kernel.entry, n)).collect();
        kernels.sort_unstable();
        for kind in [elf::SHT_DYNSYM, elf::SHT_SYMTAB] {
            let table = object.sections.symbols(LE, object.bytes, kind)?;
            for (number, symbol) in table.enumerate().filter(|(_, symbol)| object.code_of(symbol).is_some()) {
                let new = self.moved_symbol(code, symbol, table.symbol_name(LE, symbol)?, &kernels);
                self.put(table.section().0, number.0 * size_of::<Symbol>(), bytes_of(&new))?;
            }
        }
        Ok(())
    }

    /// Sets each addend so that it leads to the translated code, from wherever its symbol now is.
    fn move_pointers(&mut self, code: &dyn NewCode) -> Result<(), Error> {
        let object = self.object;
        for (index, section) in object.sections.enumerate().filter(|(_, section)| is_loaded(section)) {
            let relocations = section.rela(LE, object.bytes)?.map_or(&[][..], |(relocations, _)| relocations);
            for (number, relocation) in relocations.iter().enumerate() {
                let (target, symbol) = object.relocation_target(section, relocation)?;
                let base = match symbol {
                    Some(symbol) if object.code_of(symbol).is_none() || symbol.st_type() == elf::STT_OBJECT => continue,
                    Some(symbol) if symbol.st_type() == elf::STT_FUNC && relocation.r_addend.get(LE) == 0 => continue,
                    Some(symbol) => self.moved_symbol(code, symbol, b"", &[]).st_value.get(LE),
                    None => 0,
                };
                let target =
                    if object.is_code(target) { self.code_address + code.locate(target as u32).0 } else { target };
                let mut new = *relocation;
                new.r_addend.set(LE, target.wrapping_sub(base) as i64);
                self.put(index.0, number * size_of::<Rela>(), bytes_of(&new))?;
            }
        }
        Ok(())
    }

    fn put_descriptors(&mut self, code: &dyn NewCode) -> Result<(), Error> {
        for (number, (kernel, mut descriptor)) in
            self.object.kernels.iter().zip(self.edits.descriptors.iter().copied()).enumerate()
        {
            let entry = self.code_address + code.locate_kernel(number).0;
            descriptor.set_entry_offset(entry.wrapping_sub(kernel.address) as i64);
            let offset = kernel.address.wrapping_sub(self.sections[self.homes[kernel.section]].sh_addr.get(LE));
            self.put(kernel.section, offset as u32 as usize, descriptor.to_bytes().as_flattened())?;
        }
        Ok(())
    }

    /// A segment that loads nothing itself follows the note or the loaded bytes that it names.
    fn follow(&self, old: &Segment) -> Segment {
        let (mut new, address) = (*old, old.p_vaddr.get(LE));
        let was_here =
            |index: usize| self.object.sections.iter().nth(index).is_some_and(|s| s.sh_offset == old.p_offset);
        let note = self.edits.notes.iter().find(|note| old.p_type.get(LE) == elf::PT_NOTE && was_here(note.0));
        if let Some(section) = note.map(|note| &self.sections[note.0]) {
            (new.p_offset, new.p_vaddr, new.p_paddr) = (section.sh_offset, section.sh_addr, section.sh_addr);
            (new.p_filesz, new.p_memsz) = (section.sh_size, section.sh_size);
        } else if let Some(load) = self.loads.iter().rfind(|load| load.p_vaddr.get(LE) <= address) {
            new.p_offset.set(LE, load.p_offset.get(LE).wrapping_add(address - load.p_vaddr.get(LE)));
        }
        new
    }

    /// The program headers, and where they go.
    fn program_headers(&self) -> (Vec<Segment>, Option<u64>) {
        let others = self.object.segments.iter().filter(|segment| segment.p_type.get(LE) != elf::PT_LOAD);
        let (table, rest): (Vec<_>, Vec<_>) =
            others.map(|old| self.follow(old)).partition(|s| s.p_type.get(LE) == elf::PT_PHDR);
        let mut all = [table, self.loads.clone(), rest].concat();
        let (room, offset) = (self.object.segments.len(), self.object.header.e_phoff.get(LE));
        let first =
            self.object.segments.iter().find(|segment| segment.p_type.get(LE) == elf::PT_LOAD).zip(self.loads.first());
        let in_first_load = first.is_some_and(|(old, new)| {
            let copied_as_is = old.p_vaddr == new.p_vaddr && old.p_offset.get(LE) == 0 && new.p_offset.get(LE) == 0;
            copied_as_is && offset + size_of_val(self.object.segments) as u64 <= old.p_filesz.get(LE)
        });
        if all.len() != room || !in_first_load {
            // No GPU loader reads these two.
            all.retain(|segment| !matches!(segment.p_type.get(LE), elf::PT_PHDR | elf::PT_GNU_STACK));
        }
        let fits = in_first_load && all.len() <= room;
        (all, fits.then_some(offset))
    }

    fn append(&mut self, bytes: &[u8]) -> u64 {
        self.out.resize(self.out.len().next_multiple_of(8), 0);
        self.out.extend_from_slice(bytes);
        (self.out.len() - bytes.len()) as u64
    }

    fn finish(mut self) -> Result<Vec<u8>, Error> {
        let (segments, place) = self.program_headers();
        if self.sections.len().max(segments.len()) >= 0xff00 {
            return Err(Error::Unsupported("more than 65,000 sections or segments"));
        }
        let (mut header, table) = (*self.object.header, bytes_of_slice(&segments));
        match place {
            Some(offset) => self.out[offset as usize..][..table.len()].copy_from_slice(table),
            None => header.e_phoff.set(LE, if table.is_empty() { 0 } else { self.append(table) }),
        }
        let sections = std::mem::take(&mut self.sections);
        header.e_shoff.set(LE, self.append(bytes_of_slice(&sections)));
        header.e_phnum.set(LE, segments.len() as u16);
        header.e_shnum.set(LE, sections.len() as u16);
        header.e_entry.set(LE, 0);
        header.e_flags.set(LE, elf::FileFlags(self.edits.target.elf_flags()));
        self.out[..size_of::<Header>()].copy_from_slice(bytes_of(&header));
        Ok(self.out)
    }
}

fn zeroed<T: Pod>() -> T {
    *object::from_bytes(&[0; 64]).expect("no ELF structure is larger").0
}
