//! What the ELF file says: its target, its code, and the places where that code can be entered.

use std::collections::BTreeMap;

use isa::Target;
use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{
    LittleEndian, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
    SectionKind, SymbolKind, elf,
};

use crate::descriptor::Descriptor;

/// Why a file could not be checked at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("not a valid 64-bit ELF file: {0}")]
    Elf(#[from] object::Error),
    #[error("an ELF file, but not an AMD GPU code object")]
    NotAmdgpu,
    #[error("the code object is not linked; link it with `ld.lld -shared`")]
    Unlinked,
    #[error("not an HSA code object of version 4 or later")]
    Version,
    #[error("the code object is for an unknown processor (machine {0:#04x})")]
    Processor(u8),
    #[error("the code sections overlap, or lie outside the address space")]
    Sections,
    #[error("the kernel descriptor {0:?} lies outside the file")]
    Descriptor(String),
}

const OSABI_HSA: u8 = 64;
/// The ABI version of code object version 4.
const FIRST_ABI_VERSION: u8 = 2;
const METADATA_NOTE: u32 = 32;
/// Leaves room to add sizes and offsets to addresses of code.
const ADDRESS_LIMIT: u64 = 1 << 62;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// An executable section.
pub struct Code<'a> {
    pub address: u64,
    pub bytes: &'a [u8],
    /// The number of its first word, counting through all the code.
    first_word: usize,
    /// Whether the loader maps it executable.
    pub mapped: bool,
}

impl<'a> Code<'a> {
    /// The bytes from an address in it on.
    pub fn from(&self, address: u64) -> &'a [u8] {
        &self.bytes[(address - self.address) as usize..]
    }

    pub fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }

    pub fn word_number(&self, address: u64) -> usize {
        self.first_word + (address - self.address) as usize / 4
    }
}

pub struct Kernel<'a> {
    /// Without `.kd`.
    pub name: &'a [u8],
    pub descriptor: Descriptor<'a>,
    /// The compiler proved it unreachable and gave it no code, so its entry is the next function's.
    pub is_empty: bool,
}

/// A place that a function symbol, a descriptor or a relocation names.
#[derive(Clone, Copy, Default)]
pub struct Function<'a> {
    name: Option<&'a [u8]>,
    /// 0 if unknown.
    pub size: u64,
    pub is_kernel: bool,
}

pub struct Image<'a> {
    pub target: Target,
    /// In the order of their addresses.
    pub code: Vec<Code<'a>>,
    pub kernels: Vec<Kernel<'a>>,
    /// Kernels and functions with symbols, by entry.
    pub functions: BTreeMap<u64, Function<'a>>,
    /// The code addresses that the loader stores, by where it stores them.
    pub pointers: BTreeMap<u64, u64>,
    pub metadata: Vec<&'a [u8]>,
}

impl<'a> Image<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let file = Elf::parse(bytes)?;
        let mut image = Self {
            target: target(&file)?,
            code: code(&file)?,
            kernels: Vec::new(),
            functions: BTreeMap::new(),
            pointers: BTreeMap::new(),
            metadata: metadata(&file)?,
        };
        image.read_symbols(&file)?;
        image.read_relocations(&file);
        Ok(image)
    }

    fn read_symbols(&mut self, file: &Elf<'a>) -> Result<(), Error> {
        let (mut descriptors, mut sizes) = (BTreeMap::new(), BTreeMap::new());
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            let Some(section) = symbol.section_index() else { continue };
            let (name, address) = (symbol.name_bytes()?, symbol.address());
            if symbol.kind() == SymbolKind::Text && self.code_at(address).is_some() {
                sizes.insert(name, symbol.size());
                let function = self.functions.entry(address).or_default();
                if symbol.size() >= function.size {
                    (function.name, function.size) = (Some(name), symbol.size());
                }
            } else if let (SymbolKind::Data, Some(kernel)) = (symbol.kind(), name.strip_suffix(b".kd")) {
                let bytes = file.section_by_index(section)?.data_range(address, 64)?.and_then(<[u8]>::first_chunk);
                let bytes = bytes.ok_or_else(|| Error::Descriptor(String::from_utf8_lossy(name).into_owned()))?;
                descriptors.insert((address, kernel), Descriptor { address, bytes });
            }
        }
        for ((_, name), descriptor) in descriptors {
            let mut is_empty = false;
            if self.code_at(descriptor.entry()).is_some() {
                let function = self.functions.entry(descriptor.entry()).or_default();
                is_empty = function.size > 0 && sizes.get(name) == Some(&0);
                function.is_kernel |= !is_empty;
                function.name.get_or_insert(name);
            } else if self.code.iter().any(|code| code.end() == descriptor.entry()) {
                is_empty = true;
            }
            self.kernels.push(Kernel { name, descriptor, is_empty });
        }
        Ok(())
    }

    fn read_relocations(&mut self, file: &Elf<'a>) {
        for (place, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let base = match relocation.target() {
                RelocationTarget::Symbol(index) => {
                    let symbol = file.dynamic_symbol_table().and_then(|table| table.symbol_by_index(index).ok());
                    symbol.filter(|symbol| !symbol.is_undefined()).map(|symbol| symbol.address())
                }
                _ => Some(0),
            };
            let address = base.map(|base| base.wrapping_add_signed(relocation.addend()));
            if let Some(address) = address.filter(|&address| self.code_at(address).is_some()) {
                self.pointers.insert(place, address);
            }
        }
    }

    /// The section in which an instruction could start at this address.
    pub fn code_at(&self, address: u64) -> Option<&Code<'a>> {
        let code = self.code.get(self.code.partition_point(|code| code.end() <= address))?;
        (code.address <= address && address.is_multiple_of(4)).then_some(code)
    }

    /// Above every [`Code::word_number`].
    pub fn code_words(&self) -> usize {
        self.code.last().map_or(0, |code| code.word_number(code.end()) + 1)
    }

    /// The name of the last function that starts at or before the address.
    pub fn name_around(&self, address: u64) -> Option<&'a [u8]> {
        self.functions.range(..=address).next_back()?.1.name
    }
}

fn target(file: &Elf) -> Result<Target, Error> {
    let header = file.elf_header();
    if header.e_machine(LittleEndian) != elf::EM_AMDGPU {
        return Err(Error::NotAmdgpu);
    }
    if file.kind() == ObjectKind::Relocatable {
        return Err(Error::Unlinked);
    }
    if header.e_ident.os_abi.0 != OSABI_HSA || header.e_ident.abi_version < FIRST_ABI_VERSION {
        return Err(Error::Version);
    }
    let flags = header.e_flags(LittleEndian).0;
    Target::from_elf_flags(flags).ok_or(Error::Processor(flags as u8))
}

fn code<'a>(file: &Elf<'a>) -> Result<Vec<Code<'a>>, Error> {
    let mut code = Vec::new();
    for section in file.sections().filter(|section| section.kind() == SectionKind::Text && section.size() > 0) {
        let (address, bytes) = (section.address(), section.data()?);
        let mapped = file.segments().any(|segment| {
            let loaded = segment.data_range(address, bytes.len() as u64).ok().flatten();
            segment.permissions().executable() && loaded.is_some_and(|loaded| std::ptr::eq(loaded, bytes))
        });
        code.push(Code { address, bytes, first_word: 0, mapped });
    }
    code.sort_by_key(|code| code.address);
    let (mut end, mut words) = (0, 0);
    for code in &mut code {
        // Sections that share the file's bytes could otherwise claim any amount of memory.
        if !(end..ADDRESS_LIMIT).contains(&code.address) || words > file.data().len() {
            return Err(Error::Sections);
        }
        (code.first_word, end) = (words, code.end());
        words += code.bytes.len().div_ceil(4);
    }
    Ok(code)
}

fn metadata<'a>(file: &Elf<'a>) -> Result<Vec<&'a [u8]>, Error> {
    let mut found = Vec::new();
    for section in file.elf_section_table().iter() {
        let Some(mut notes) = section.notes(LittleEndian, file.data())? else { continue };
        while let Some(note) = notes.next()? {
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == METADATA_NOTE {
                found.push(note.desc());
            }
        }
    }
    Ok(found)
}
