//! Finding the loaded code object that an address belongs to.
//!
//! A loaded image keeps its ELF header and dynamic symbols, so the GPU's memory is all that we need.

use object::LittleEndian as LE;
use object::elf::{self, Dyn64, FileHeader64, ProgramHeader64, Sym64};
use object::pod::{self, Pod};

use crate::memory::{Memory, PAGE};
use crate::stop::Access;

/// A byte of the ELF header's padding. In a code object that was relabelled for ROCr, it holds the true machine.
pub(crate) const TRUE_MACHINE_OFFSET: usize = 15;

/// The low byte of `e_flags`, and that at `TRUE_MACHINE_OFFSET`.
pub(super) type Machines = [u8; 2];

pub(super) struct Image {
    /// What was added to the file's addresses.
    pub bias: u64,
    pub machines: Machines,
    dynamic: Option<u64>,
}

fn read<T: Pod>(memory: &mut Memory, address: u64) -> Option<T> {
    // Words, so that the buffer is aligned for any `T`.
    let mut buffer = [0u64; 8];
    let bytes = &mut pod::bytes_of_slice_mut(&mut buffer)[..size_of::<T>()];
    memory.read(address, bytes).ok()?;
    pod::from_bytes(bytes).ok().map(|(value, _)| *value)
}

fn entries<'a, T: Pod>(memory: &'a mut Memory, address: u64) -> impl Iterator<Item = T> + 'a {
    (address..).step_by(size_of::<T>()).map_while(|address| read(memory, address))
}

impl Image {
    /// `None` for code that never passed a loader, such as ROCr's own copy kernels.
    pub fn containing(memory: &mut Memory, address: u64) -> Option<Self> {
        // An image is executable as a whole, so the search can end at the first page that is not.
        let pages = (0..=address / PAGE).rev().map(|page| page * PAGE);
        let (start, header) = pages
            .map_while(|page| {
                memory
                    .translate(page, Access::Fetch)
                    .ok()
                    .and_then(|_| Some((page, read::<FileHeader64<LE>>(memory, page)?)))
            })
            .find(|(_, header)| header.e_ident.magic == elf::ELFMAG && header.e_machine.get(LE) == elf::EM_AMDGPU)?;
        let segments: Vec<ProgramHeader64<LE>> =
            entries(memory, start.checked_add(header.e_phoff.get(LE))?).take(header.e_phnum.get(LE).into()).collect();
        let of_type = |kind| segments.iter().filter(move |segment| segment.p_type.get(LE) == kind);
        let bias = start.wrapping_sub(of_type(elf::PT_LOAD).next()?.p_vaddr.get(LE));
        let start_of = |segment: &ProgramHeader64<LE>| bias.wrapping_add(segment.p_vaddr.get(LE));
        let inside =
            of_type(elf::PT_LOAD).any(|segment| address.wrapping_sub(start_of(segment)) < segment.p_memsz.get(LE));
        inside.then(|| Self {
            bias,
            machines: [header.e_flags.get(LE).0 as u8, pod::bytes_of(&header)[TRUE_MACHINE_OFFSET]],
            dynamic: of_type(elf::PT_DYNAMIC).next().map(start_of),
        })
    }

    /// The symbol of this type that holds `address`, or the last before it if that has no size.
    pub fn symbol(&self, memory: &mut Memory, kind: elf::SymbolType, address: u64) -> Option<(String, u64)> {
        let tags: Vec<Dyn64<LE>> = entries(memory, self.dynamic?)
            .take_while(|entry: &Dyn64<LE>| entry.d_tag.get(LE) != elf::DT_NULL)
            .collect();
        let table =
            |tag| Some(self.bias.wrapping_add(tags.iter().find(|entry| entry.d_tag.get(LE) == tag)?.d_val.get(LE)));
        let (symbols, strings) = (table(elf::DT_SYMTAB)?, table(elf::DT_STRTAB)?);
        // Nothing gives the table's length, so take it to end at the next table.
        let others = [elf::DT_STRTAB, elf::DT_HASH, elf::DT_GNU_HASH].into_iter().filter_map(table);
        let count = (others.filter(|&other| other > symbols).min()? - symbols) as usize / size_of::<Sym64<LE>>();

        let wanted = address.wrapping_sub(self.bias);
        let symbol = entries::<Sym64<LE>>(memory, symbols)
            .take(count)
            .filter(|symbol| symbol.st_type() == kind && symbol.st_value.get(LE) <= wanted)
            .max_by_key(|symbol| symbol.st_value.get(LE))?;
        let (offset, size) = (wanted - symbol.st_value.get(LE), symbol.st_size.get(LE));
        let name = entries::<u8>(memory, strings + u64::from(symbol.st_name.get(LE))).take_while(|&byte| byte != 0);
        (size == 0 || offset < size).then(|| (String::from_utf8_lossy(&name.collect::<Vec<_>>()).into_owned(), offset))
    }
}
