//! Reads a code object, and checks all that the later steps rely on.

use std::ops::Range;

use isa::Target;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable};
use object::{SectionIndex, elf};

use super::{Descriptor, Header, LE, Rela, Section, Segment, Symbol};
use crate::Error;

const OS_ABI_HSA: u8 = 64;
pub(super) const RELATIVE64: u32 = 13;
/// Code addresses are 32 bits wide in the pipeline. Data may lie higher, but not so high that sums overflow.
const CODE_LIMIT: u64 = 0xf000_0000;
const ADDRESS_LIMIT: u64 = 1 << 48;

pub(crate) struct Code<'a> {
    pub section: usize,
    pub address: u32,
    pub bytes: &'a [u8],
}

impl Code<'_> {
    pub fn end(&self) -> u32 {
        self.address + self.bytes.len() as u32
    }
}

pub(crate) struct Kernel<'a> {
    pub name: &'a [u8],
    /// The descriptor's section and address.
    pub section: usize,
    pub address: u64,
    pub descriptor: Descriptor,
    pub entry: u32,
}

pub(crate) struct FunctionSymbol<'a> {
    pub name: &'a [u8],
    pub address: u32,
    pub size: u32,
    pub exported: bool,
}

pub(crate) struct Object<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) header: &'a Header,
    pub(super) segments: &'a [Segment],
    pub(super) sections: SectionTable<'a, Header>,
    pub target: Target,
    pub code: Vec<Code<'a>>,
    /// In the order of their descriptors.
    pub kernels: Vec<Kernel<'a>>,
    /// In the order of their addresses. One that is in two symbol tables is here twice.
    pub functions: Vec<FunctionSymbol<'a>>,
    /// The variables that lie in a code section.
    pub data_in_code: Vec<Range<u64>>,
}

pub(crate) fn identify(bytes: &[u8]) -> Result<(&Header, Target), Error> {
    if bytes.starts_with(b"__CLANG_OFFLOAD_BUNDLE__") || bytes.starts_with(b"CCOB") {
        return Err(Error::Bundle);
    }
    if !bytes.starts_with(&elf::ELFMAG) {
        return Err(Error::Foreign(if bytes.is_empty() { "it is empty" } else { "it is not an ELF file" }));
    }
    let (header, _) =
        object::from_bytes::<Header>(bytes).map_err(|()| Error::malformed("it ends in its ELF header"))?;
    let version = u32::from(header.e_ident.abi_version) + 2;
    let flags = header.e_flags.get(LE).0;
    if !header.is_supported() || !header.is_little_endian() || header.e_machine.get(LE) != elf::EM_AMDGPU {
        Err(Error::Foreign("it is an ELF file for another machine"))
    } else if header.e_ident.os_abi.0 != OS_ABI_HSA {
        Err(Error::Foreign("it was not built for HSA"))
    } else if header.e_type.get(LE) != elf::ET_DYN {
        Err(Error::Foreign("it has not been linked; use `ld.lld -shared`"))
    } else if !(4..=6).contains(&version) {
        Err(Error::Version(version))
    } else {
        Ok((header, Target::from_elf_flags(flags).ok_or(Error::UnknownProcessor(flags as u8))?))
    }
}

pub(super) fn is_loaded(section: &Section) -> bool {
    section.sh_flags.get(LE).0 & elf::SHF_ALLOC.0 != 0
}

pub(super) fn is_code(section: &Section) -> bool {
    is_loaded(section) && section.sh_flags.get(LE).0 & elf::SHF_EXECINSTR.0 != 0
}

impl<'a> Object<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let (header, target) = identify(bytes)?;
        let (segments, sections) = (header.program_headers(LE, bytes)?, header.sections(LE, bytes)?);
        if sections.is_empty() {
            return Err(Error::malformed("it has no sections"));
        }
        let (code, kernels, functions, data_in_code) = Default::default();
        let mut object = Self { bytes, header, segments, sections, target, code, kernels, functions, data_in_code };
        object.check_extents()?;
        for (index, section) in sections.enumerate().filter(|(_, section)| is_code(section)) {
            let (address, bytes) = (section.sh_addr.get(LE), section.data(LE, bytes)?);
            if address + bytes.len() as u64 > CODE_LIMIT {
                return Err(Error::Unsupported("code at an address near or above 4 GiB"));
            }
            object.code.push(Code { section: index.0, address: address as u32, bytes });
        }
        object.code.sort_by_key(|code| code.address);
        object.read_symbols()?;
        Ok(object)
    }

    /// Everything lies in the file, and nothing overlaps, so that writing it again takes about the same room.
    fn check_extents(&self) -> Result<(), Error> {
        let (mut end, mut loaded, mut stored) = (0, 0, 0);
        for segment in self.segments.iter().filter(|segment| segment.p_type.get(LE) == elf::PT_LOAD) {
            let size =
                segment.data(LE, self.bytes).map_err(|()| Error::malformed("a segment ends past the file"))?.len();
            let (address, in_memory) = (segment.p_vaddr.get(LE), segment.p_memsz.get(LE));
            if address < end || size as u64 > in_memory || address.saturating_add(in_memory) > ADDRESS_LIMIT {
                return Err(Error::malformed("its segments overlap or are out of order"));
            }
            (end, loaded) = (address + in_memory, loaded + size);
        }
        for section in self.sections.iter() {
            stored += section.data(LE, self.bytes)?.len();
            if is_loaded(section) && section.sh_addr.get(LE).saturating_add(section.sh_size.get(LE)) > ADDRESS_LIMIT {
                return Err(Error::malformed("a section lies outside the address space"));
            }
        }
        if loaded.max(stored) > self.bytes.len() { Err(Error::malformed("its parts overlap")) } else { Ok(()) }
    }

    fn read_symbols(&mut self) -> Result<(), Error> {
        for kind in [elf::SHT_DYNSYM, elf::SHT_SYMTAB] {
            let table = self.sections.symbols(LE, self.bytes, kind)?;
            for symbol in table.iter().filter(|symbol| matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_OBJECT)) {
                let (address, size) = (symbol.st_value.get(LE), symbol.st_size.get(LE));
                let code = self.code_of(symbol).map(|code| (code.address, code.end()));
                if symbol.st_type() == elf::STT_OBJECT {
                    self.data_in_code.extend(code.map(|_| address..address.saturating_add(size.max(1))));
                    if size == 64
                        && let Some(name) = table.symbol_name(LE, symbol)?.strip_suffix(b".kd")
                    {
                        self.kernels.extend(self.kernel(name, symbol)?);
                    }
                } else if let Some((start, end)) = code
                    && (start.into()..=end.into()).contains(&address)
                {
                    let (name, address) = (table.symbol_name(LE, symbol)?, address as u32);
                    let exported = kind == elf::SHT_DYNSYM && symbol.st_bind() != elf::STB_LOCAL;
                    self.functions.push(FunctionSymbol {
                        name,
                        address,
                        size: size.min((end - address).into()) as u32,
                        exported,
                    });
                }
            }
        }
        self.kernels.sort_by_key(|kernel| (kernel.address, kernel.name));
        self.kernels.dedup_by_key(|kernel| (kernel.address, kernel.name));
        self.functions.sort_by_key(|function| function.address);
        self.data_in_code.sort_by_key(|range| range.start);
        Ok(())
    }

    /// A descriptor whose entry is not in code belongs to no kernel.
    fn kernel(&self, name: &'a [u8], symbol: &Symbol) -> Result<Option<Kernel<'a>>, Error> {
        let (index, address) = (usize::from(symbol.st_shndx.get(LE).0), symbol.st_value.get(LE));
        let Ok(section) = self.sections.section(SectionIndex(index)) else { return Ok(None) };
        let offset = usize::try_from(address.wrapping_sub(section.sh_addr.get(LE))).unwrap_or(usize::MAX);
        let bytes = section.data(LE, self.bytes)?.get(offset..).and_then(<[u8]>::first_chunk);
        let descriptor =
            Descriptor::new(bytes.ok_or(Error::malformed("a kernel descriptor lies outside its section"))?);
        let entry = u32::try_from(address.wrapping_add_signed(descriptor.entry_offset())).ok();
        let entry = entry.filter(|entry| self.code.iter().any(|code| (code.address..=code.end()).contains(entry)));
        Ok(entry.map(|entry| Kernel { name, section: index, address, descriptor, entry }))
    }

    pub(super) fn code_of(&self, symbol: &Symbol) -> Option<&Code<'a>> {
        self.code.iter().find(|code| code.section == usize::from(symbol.st_shndx.get(LE).0))
    }

    #[inline]
    pub fn code_at(&self, address: u64) -> Option<&Code<'a>> {
        self.code.iter().find(|code| (code.address.into()..code.end().into()).contains(&address))
    }

    /// From an address to the end of its code section.
    #[inline]
    pub fn bytes_from(&self, address: u32) -> &'a [u8] {
        self.code_at(address.into()).map_or(&[], |code| &code.bytes[(address - code.address) as usize..])
    }

    /// Whether an address is in a code section, and not in a variable there.
    pub fn is_code(&self, address: u64) -> bool {
        let before = self.data_in_code.partition_point(|range| range.start <= address);
        self.code_at(address).is_some()
            && !self.data_in_code[..before].last().is_some_and(|range| range.contains(&address))
    }

    pub fn section_named(&self, name: &[u8]) -> Option<(usize, &'a [u8])> {
        let (index, section) = self.sections.section_by_name(LE, name)?;
        Some((index.0, section.data(LE, self.bytes).ok()?))
    }

    /// The address that a relocation stores, and the symbol that it is relative to.
    pub(super) fn relocation_target(
        &self,
        section: &Section,
        relocation: &Rela,
    ) -> Result<(u64, Option<&'a Symbol>), Error> {
        let addend = relocation.r_addend.get(LE);
        let number = relocation.r_sym(LE, false) as usize;
        if relocation.r_type(LE, false).0 == RELATIVE64 || number == 0 {
            return Ok((addend as u64, None));
        }
        let symbols: &[Symbol] = self.sections.section(section.link(LE))?.data_as_array(LE, self.bytes)?;
        let symbol = symbols.get(number).ok_or(Error::malformed("a relocation names no symbol"))?;
        Ok((symbol.st_value.get(LE).wrapping_add_signed(addend), Some(symbol)))
    }

    /// The code addresses that the loader stores in data.
    pub fn code_pointers(&self) -> Result<Vec<u32>, Error> {
        let mut pointers = Vec::new();
        for section in self.sections.iter().filter(|section| is_loaded(section)) {
            if section.sh_type.get(LE) == elf::SHT_REL && section.sh_size.get(LE) > 0 && !self.code.is_empty() {
                return Err(Error::Unsupported("relocations without addends"));
            }
            for relocation in section.rela(LE, self.bytes)?.map_or(&[][..], |(relocations, _)| relocations) {
                if self.is_code(relocation.r_offset.get(LE)) {
                    return Err(Error::Unsupported("a relocation inside its code"));
                }
                match self.relocation_target(section, relocation)? {
                    (_, Some(symbol)) if self.code_of(symbol).is_none() || symbol.st_type() == elf::STT_OBJECT => {}
                    (target, _) if self.is_code(target) => pointers.push(target as u32),
                    (_, Some(symbol)) if symbol.st_type() == elf::STT_FUNC && symbol.st_size.get(LE) > 0 => {
                        return Err(Error::Unsupported("a pointer past the end of a function"));
                    }
                    _ => {}
                }
            }
        }
        Ok(pointers)
    }
}
