//! Code objects as files: ELF, kernel descriptors and the metadata note.

mod descriptor;
mod metadata;
mod read;
mod write;

pub(crate) use descriptor::{Descriptor, Resources};
pub(crate) use metadata::Metadata;
use object::{LittleEndian, elf};
pub(crate) use read::{Kernel, Object, identify};
pub(crate) use write::{Edits, NewCode, write};

const LE: LittleEndian = LittleEndian;

type Header = elf::FileHeader64<LittleEndian>;
type Segment = elf::ProgramHeader64<LittleEndian>;
type Section = elf::SectionHeader64<LittleEndian>;
type Symbol = elf::Sym64<LittleEndian>;
type Rela = elf::Rela64<LittleEndian>;

/// Kernel entries are aligned to this.
pub(crate) const ENTRY_ALIGNMENT: u32 = 256;
/// Firmware that preloads arguments starts a kernel this far past its entry.
pub(crate) const PRELOAD_ENTRY: u32 = 256;
