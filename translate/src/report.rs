//! What became of each kernel. A translated image carries this in a section of its own, so it is complete in itself.

use std::fmt;

use isa::Target;
use serde::{Deserialize, Serialize};

use crate::{Refusal, elf::Object};

pub(crate) const SECTION: &[u8] = b".rjitsu";
/// The section's first bytes. The rest is [`Record`] in MessagePack; change the number whenever that changes.
const FORMAT: &[u8] = b"rjitsu report 1\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// Some of its instructions, or of those that it calls, were replaced.
    Translated,
    /// All its instructions mean the same on the host.
    Unchanged,
    Refused,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Translated => "translated",
            Self::Unchanged => "unchanged",
            Self::Refused => "refused",
        })
    }
}

/// The sizes are those that the guest's descriptor gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Kernel {
    /// The descriptor's symbol without `.kd`. It is not stored, since the symbol table has it.
    #[serde(skip)]
    pub name: String,
    pub status: Status,
    pub refusal: Option<Refusal>,
    pub kernarg_size: u32,
    pub group_size: u32,
    pub private_size: u32,
    /// What each dispatch must add to its private size.
    pub added_private: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub guest: Target,
    pub host: Target,
    /// In the order of their descriptors.
    pub kernels: Vec<Kernel>,
    /// Refused functions that other objects could call, by name or through a pointer. They trap.
    pub refused_functions: Vec<(String, Refusal)>,
    /// Every instruction that cannot be translated, in order, if the options ask. It is not stored.
    pub blockers: Vec<Refusal>,
}

/// The guest's ELF flags, the kernels and the refused functions.
type Record = (u32, Vec<Kernel>, Vec<(String, Refusal)>);

impl Kernel {
    pub(crate) fn unchanged(kernel: &crate::elf::Kernel) -> Self {
        Self {
            name: String::from_utf8_lossy(kernel.name).into(),
            status: Status::Unchanged,
            refusal: None,
            kernarg_size: kernel.descriptor.kernarg_size(),
            group_size: kernel.descriptor.group_size(),
            private_size: kernel.descriptor.private_size(),
            added_private: 0,
        }
    }
}

impl Report {
    /// The report stored in an image that this version of the translator made.
    pub fn read(image: &[u8]) -> Option<Self> {
        Self::stored_in(&Object::parse(image).ok()?)
    }

    pub(crate) fn stored_in(object: &Object) -> Option<Self> {
        let record = object.section_named(SECTION)?.1.strip_prefix(FORMAT)?;
        let (guest, mut kernels, refused_functions): Record = rmp_serde::from_slice(record).ok()?;
        for (kernel, symbol) in kernels.iter_mut().zip(&object.kernels) {
            kernel.name = String::from_utf8_lossy(symbol.name).into();
        }
        let (guest, host) = (Target::from_elf_flags(guest)?, object.target);
        (kernels.len() == object.kernels.len()).then_some(Self {
            guest,
            host,
            kernels,
            refused_functions,
            blockers: vec![],
        })
    }

    /// Nothing is to be done, but kernels that an earlier translation refused stay refused.
    pub(crate) fn of_native(object: &Object) -> Self {
        let mut kernels: Vec<_> = object.kernels.iter().map(Kernel::unchanged).collect();
        for (kernel, refusal) in kernels.iter_mut().zip(Self::earlier_refusals(object)) {
            if refusal.is_some() {
                (kernel.status, kernel.refusal) = (Status::Refused, refusal);
            }
        }
        Self { guest: object.target, host: object.target, kernels, refused_functions: vec![], blockers: vec![] }
    }

    /// For each kernel, and without end.
    pub(crate) fn earlier_refusals(object: &Object) -> impl Iterator<Item = Option<Refusal>> + use<> {
        let kernels = Self::stored_in(object).into_iter().flat_map(|report| report.kernels);
        kernels.map(|kernel| kernel.refusal).chain(std::iter::repeat(None))
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = FORMAT.to_vec();
        let record = (self.guest.elf_flags(), &self.kernels, &self.refused_functions);
        rmp_serde::encode::write(&mut bytes, &record).expect("writing to memory cannot fail");
        bytes
    }

    pub fn count(&self, status: Status) -> usize {
        self.kernels.iter().filter(|kernel| kernel.status == status).count()
    }
}
