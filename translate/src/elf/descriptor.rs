//! Kernel descriptors: read as the guest means them, written as the host does.

use isa::{Family, Feature, File, Mode, Processor};

use crate::Reason;
use crate::registers::{Counts, RegisterFile};

/// A field: its dword, its first bit and its width.
type Field = (usize, u32, u32);

const GROUP_SIZE: Field = (0, 0, 32);
const PRIVATE_SIZE: Field = (1, 0, 32);
const KERNARG_SIZE: Field = (2, 0, 32);
const ENTRY: usize = 4;
const RSRC3: Field = (11, 0, 32);
const FIRST_AGPR: Field = (11, 0, 6);
const SPLIT_WORKGROUP: Field = (11, 16, 1);
const SHARED_VGPRS: Field = (11, 0, 4);
const NAMED_BARRIERS: Field = (11, 14, 3);
const VGPR_BLOCKS: Field = (12, 0, 6);
const SGPR_BLOCKS: Field = (12, 6, 4);
const ROUNDING: Field = (12, 12, 4);
const DX10_CLAMP: Field = (12, 21, 1);
const IEEE: Field = (12, 23, 1);
const WGP_MODE: Field = (12, 29, 1);
/// MEM_ORDERED and FWD_PROGRESS.
const ORDERING: Field = (12, 30, 2);
const SCRATCH: Field = (13, 0, 1);
const LDS_BLOCKS: Field = (13, 15, 9);
const WAVE32: Field = (14, 10, 1);
const DYNAMIC_STACK: Field = (14, 11, 1);
const PRELOAD: Field = (14, 16, 16);
const PRELOAD_LENGTH: Field = (14, 16, 7);

/// VCC, FLAT_SCRATCH and XNACK_MASK, which gfx9 allocates above a kernel's SGPRs.
const SPECIAL_SGPRS: u16 = 6;

/// What a translated kernel needs at launch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Resources {
    pub registers: Counts,
    pub group_size: u32,
    pub private_size: u32,
}

impl Resources {
    /// A stub uses nothing, but its launch still writes SGPRs and work-item ids.
    pub const STUB: Self = Self { registers: Counts([32, 4, 0]), group_size: 0, private_size: 0 };

    /// As the metadata and gfx9's descriptors count them.
    pub fn sgprs_with_special(&self, host: &Processor) -> u16 {
        self.registers[File::Scalar] + if host.generation() == 9 { SPECIAL_SGPRS } else { 2 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Descriptor([u32; 16]);

fn vgpr_granule(mode: Mode) -> u32 {
    match mode.processor().family {
        Family::Gfx125 => 16,
        _ if mode.processor().has(Feature::GFX90AInsts) || mode.lanes() == 32 => 8,
        _ => 4,
    }
}

/// Processors with the same number lay out RSRC3 alike.
fn rsrc3_layout(processor: &Processor) -> u8 {
    match processor.family {
        Family::Vega | Family::Cdna1 => 0,
        Family::Gfx125 => 13,
        _ => processor.generation(),
    }
}

impl Descriptor {
    pub fn new(bytes: &[u8; 64]) -> Self {
        Self(std::array::from_fn(|n| u32::from_le_bytes(bytes.as_chunks().0[n])))
    }

    pub fn to_bytes(self) -> [[u8; 4]; 16] {
        self.0.map(u32::to_le_bytes)
    }

    fn get(&self, (dword, shift, width): Field) -> u32 {
        self.0[dword] >> shift & !0 >> (32 - width)
    }

    fn set(&mut self, field @ (dword, shift, _): Field, value: u32) {
        self.0[dword] ^= (self.get(field) ^ value) << shift;
    }

    pub fn group_size(&self) -> u32 {
        self.get(GROUP_SIZE)
    }

    pub fn private_size(&self) -> u32 {
        self.get(PRIVATE_SIZE)
    }

    pub fn kernarg_size(&self) -> u32 {
        self.get(KERNARG_SIZE)
    }

    pub fn entry_offset(&self) -> i64 {
        i64::from(self.0[ENTRY + 1]) << 32 | i64::from(self.0[ENTRY])
    }

    pub fn set_entry_offset(&mut self, offset: i64) {
        (self.0[ENTRY], self.0[ENTRY + 1]) = (offset as u32, (offset >> 32) as u32);
    }

    pub fn has_scratch(&self) -> bool {
        self.get(SCRATCH) != 0
    }

    pub fn has_dynamic_stack(&self) -> bool {
        self.get(DYNAMIC_STACK) != 0
    }

    pub fn rounds_to_nearest(&self) -> bool {
        self.get(ROUNDING) == 0
    }

    /// gfx1250 preloads too, but has one entry.
    pub fn has_second_entry(&self, processor: &Processor) -> bool {
        self.get(PRELOAD_LENGTH) != 0 && processor.has(Feature::KernargPreload) && processor.generation() == 9
    }

    pub fn mode(&self, processor: &'static Processor) -> Mode {
        processor.mode_with(64 >> self.get(WAVE32)).unwrap_or(processor.mode())
    }

    /// How many SIMDs a workgroup can spread over.
    pub fn simds(&self, processor: &Processor) -> u32 {
        if processor.generation() == 9 || processor.family == Family::Gfx125 || self.get(WGP_MODE) != 0 { 4 } else { 2 }
    }

    /// The registers that the kernel is given, which may be a few more than it uses.
    pub fn registers(&self, processor: &'static Processor) -> Counts {
        let total = ((self.get(VGPR_BLOCKS) + 1) * vgpr_granule(self.mode(processor))) as u16;
        let sgprs = match processor.generation() {
            9 => ((self.get(SGPR_BLOCKS) as u16 + 1) * 8 - SPECIAL_SGPRS).min(processor.sgprs()),
            _ => processor.sgprs(),
        };
        if processor.has(Feature::GFX90AInsts) {
            let vgprs = total.min((self.get(FIRST_AGPR) as u16 + 1) * 4);
            Counts([sgprs, vgprs, (total - vgprs).min(256)])
        } else {
            Counts([sgprs, total, if processor.has(Feature::MAIInsts) { total } else { 0 }])
        }
    }

    /// The descriptor for the host. All that is not named here, reserved bits too, stays as it is.
    pub fn for_host(&self, guest: &'static Processor, host: Mode, needs: &Resources) -> Result<Self, Reason> {
        let (mut new, to) = (*self, host.processor());
        if rsrc3_layout(guest) != rsrc3_layout(to) {
            new.set(RSRC3, self.portable_rsrc3(guest, to)?);
        }
        new.set_modes(guest, host);

        // A kernel may ask for more than it uses, to keep its occupancy down.
        let file = RegisterFile::of(host);
        let total = u32::from(file.total(needs.registers).max(file.total(self.registers(guest))));
        let shared = if matches!(to.generation(), 10 | 11) { 8 * new.get(SHARED_VGPRS) } else { 0 };
        let limit = if shared > 0 { 256 - shared } else { 64 * vgpr_granule(host) };
        if total > limit || (needs.registers[File::Vector] > 256 && to.family != Family::Gfx125) {
            return Err(Reason::Registers { needed: total, limit });
        }
        new.set(VGPR_BLOCKS, total.div_ceil(vgpr_granule(host)) - 1);
        if to.has(Feature::GFX90AInsts) {
            new.set(FIRST_AGPR, u32::from(needs.registers[File::Vector].max(1)).div_ceil(4) - 1);
        }
        let sgpr_blocks = u32::from(needs.sgprs_with_special(to)).div_ceil(8) - 1;
        new.set(SGPR_BLOCKS, if to.generation() == 9 { sgpr_blocks } else { 0 });

        new.set(GROUP_SIZE, needs.group_size);
        new.set(LDS_BLOCKS, 0);
        new.set(PRIVATE_SIZE, needs.private_size);
        new.set(SCRATCH, u32::from(self.has_scratch() || needs.private_size > self.private_size()));
        if !to.has(Feature::KernargPreload) {
            new.set(PRELOAD, 0);
        }
        Ok(new)
    }

    /// The descriptor of a stub that has one entry and uses nothing.
    pub fn for_stub(&self, guest: &'static Processor, host: Mode) -> Self {
        let mut bare = *self;
        for field in [RSRC3, VGPR_BLOCKS, PRELOAD, DYNAMIC_STACK] {
            bare.set(field, 0);
        }
        bare.for_host(guest, host, &Resources::STUB).expect("every host can launch a stub")
    }

    /// Prefetch sizes are only hints, and register counts are set afresh. The rest must not be lost.
    fn portable_rsrc3(&self, guest: &Processor, host: &Processor) -> Result<u32, Reason> {
        let lacks = |what: &str| Err(Reason::Descriptor(what.into()));
        match rsrc3_layout(guest) {
            9 if self.get(SPLIT_WORKGROUP) != 0 => lacks("workgroups split over compute units"),
            10 | 11 if matches!(host.generation(), 10 | 11) => Ok(self.get(SHARED_VGPRS)),
            10 | 11 if self.get(SHARED_VGPRS) != 0 => lacks("shared VGPRs"),
            13 if self.get(NAMED_BARRIERS) != 0 => lacks("named barriers"),
            _ => Ok(0),
        }
    }

    fn set_modes(&mut self, guest: &Processor, host: Mode) {
        let (from, to) = (guest.generation(), host.processor().generation());
        if (from == 12) != (to == 12) {
            self.set(DX10_CLAMP, u32::from(to < 12));
            self.set(IEEE, u32::from(to < 12));
        }
        if (from == 9) != (to == 9) {
            self.set(ORDERING, if to == 9 { 0 } else { 3 });
        }
        // A gfx9 guest counts on its workgroup sharing one cache, so it keeps CU mode.
        if to == 9 || host.processor().family == Family::Gfx125 {
            self.set(WGP_MODE, 0);
        }
        self.set(WAVE32, u32::from(host.lanes() == 32));
    }
}
