//! Dispatch packets and kernel descriptors, and the checks that come before a launch.

use std::ops::Range;

use isa::{Family, Feature};

use super::waits::Registers;

use crate::Gpu;
use crate::float::Mode;
use crate::stop::Reason;

/// The fields of an AQL dispatch packet.
#[derive(Clone, Copy)]
pub(crate) struct Packet {
    pub workgroup: [u32; 3],
    /// In work-items.
    pub grid: [u32; 3],
    pub private_size: u32,
    pub group_size: u32,
    pub kernel_object: u64,
    pub kernargs: u64,
}

impl Packet {
    pub fn from_words(words: [u64; 8]) -> Self {
        Self {
            workgroup: [words[0] >> 32, words[0] >> 48, words[1]].map(|size| (size as u16).into()),
            grid: [words[1] >> 32, words[2], words[2] >> 32].map(|size| size as u32),
            private_size: words[3] as u32,
            group_size: (words[3] >> 32) as u32,
            kernel_object: words[4],
            kernargs: words[5],
        }
    }

    pub fn work_items(&self) -> u64 {
        self.workgroup.iter().map(|&size| u64::from(size)).product()
    }
}

/// The sizes of the user SGPRs, in the order of their enable bits: private segment buffer, dispatch pointer, queue
/// pointer, kernarg pointer, dispatch id, flat scratch base, private segment size.
pub(super) const USER_SGPR_SIZES: [u8; 7] = [4, 2, 2, 2, 2, 2, 1];

/// A kernel descriptor, as one processor reads it.
#[derive(Clone)]
pub(crate) struct Kernel {
    /// The processor that runs it.
    pub(super) gpu: Gpu,
    pub lanes: usize,
    pub(super) entry: u64,
    pub group_size: u32,
    pub private_size: u32,
    pub(super) mode: u32,
    /// A bit for each of `USER_SGPR_SIZES`.
    pub(super) user_sgprs: u8,
    pub(super) user_sgpr_count: u8,
    /// The first preloaded dword of the arguments, and how many there are.
    pub(super) preload: (u64, u8),
    /// Whether the workgroup's three ids and its info word are wanted.
    pub(super) system_sgprs: [bool; 4],
    pub(super) work_item_ids: usize,
    pub(super) uses_scratch: bool,
    /// Whether a workgroup spans two compute units.
    pub(super) spans_units: bool,
    /// The rows that a wave may use, and that of `a0`.
    pub(super) rows: [Range<usize>; 2],
    pub(super) first_agpr: usize,
    /// What a wave takes from the register file.
    allocation: usize,
    pub(super) unallocated: Registers,
}

impl Kernel {
    /// `legacy` is for the header of ROCr's built-in kernels, which has other fields where the segment sizes go.
    pub(super) fn parse(gpu: Gpu, address: u64, bytes: &[u8; 64], legacy: bool) -> Result<Self, Reason> {
        let word = |offset: usize| u32::from_le_bytes(bytes.as_chunks().0[offset / 4]);
        let bits = |offset, first: u32, count: u32| (word(offset) >> first & ((1 << count) - 1)) as usize;
        let (rsrc3, rsrc1, rsrc2, properties) = (44, 48, 52, 56);
        let (family, generation) = (gpu.family(), gpu.generation());

        let lanes = if bits(properties, 10, 1) == 1 || family == Family::Gfx125 { 32 } else { 64 };
        let unified = gpu.has(Feature::GFX90AInsts);
        let granule = match family {
            Family::Gfx125 => 16,
            _ if unified || lanes == 32 => 8,
            _ => 4,
        };
        let total = (bits(rsrc1, 0, 6) + 1) * granule;
        // gfx908 has a second file as large as the first. Later, one file holds both kinds, and VGPR numbers may run on
        // into the AGPRs, as hipBLASLt's do.
        let first_agpr = if unified { (bits(rsrc3, 0, 6) + 1) * 4 } else { 256 };
        let rows = [0..total, if family == Family::Cdna1 { first_agpr..first_agpr + total } else { 0..0 }];
        let addressable = gpu.processor.sgprs().into();
        // gfx9 allocates SGPRs in sixteens. VCC, XNACK_MASK and FLAT_SCRATCH come out of them, from gfx942 always.
        let sgprs = match ((bits(rsrc1, 6, 4) + 1) * 8).next_multiple_of(16) {
            count if gpu.has(Feature::GFX940Insts) => count - 6,
            count if generation == 9 => count,
            _ => addressable,
        };
        let mut mode = bits(rsrc1, 12, 8) as u32 | (bits(rsrc1, 26, 1) as u32 * Mode::FP16_OVERFLOW);
        if generation < 12 {
            mode |= (bits(rsrc1, 21, 1) as u32 * Mode::DX10_CLAMP) | (bits(rsrc1, 23, 1) as u32 * Mode::IEEE);
        }

        let kernel = Self {
            gpu,
            lanes,
            entry: address.wrapping_add(u64::from(word(16)) | u64::from(word(20)) << 32),
            group_size: if legacy { 0 } else { word(0) },
            private_size: if legacy { 0 } else { word(4) },
            mode,
            user_sgprs: bits(properties, 0, 7) as u8,
            user_sgpr_count: bits(rsrc2, 1, if family == Family::Gfx125 { 6 } else { 5 }) as u8,
            preload: if legacy { (0, 0) } else { (bits(properties, 23, 9) as u64, bits(properties, 16, 7) as u8) },
            system_sgprs: [7, 8, 9, 10].map(|bit| bits(rsrc2, bit, 1) == 1),
            work_item_ids: (bits(rsrc2, 11, 2) + 1).min(3),
            uses_scratch: bits(rsrc2, 0, 1) == 1,
            spans_units: generation > 9 && family != Family::Gfx125 && bits(rsrc1, 29, 1) == 1,
            first_agpr,
            allocation: total.next_multiple_of(gpu.register_file(lanes).1),
            unallocated: Registers::beyond(0..sgprs.min(addressable), addressable, rows.clone()),
            rows,
        };
        let wanted = kernel.enabled_user_sgprs().map(|(_, size)| size).sum::<u8>() + kernel.preload.1;
        let flaws = [
            (lanes == 32 && generation == 9, "this GPU has no wave32"),
            (!kernel.entry.is_multiple_of(256), "the entry point is not a multiple of 256"),
            (unified && first_agpr > total, "the first AGPR lies beyond the allocated registers"),
            (total > if unified { 512 } else { 256 } && family != Family::Gfx125, "it has too many vector registers"),
            (wanted > kernel.user_sgpr_count, "it enables more user SGPRs than it counts"),
            (kernel.preload.1 != 0 && !gpu.has(Feature::KernargPreload), "this GPU cannot preload arguments"),
            (
                kernel.user_sgprs & 0b10_0001 != 0 && gpu.has(Feature::ArchitectedFlatScratch),
                "this GPU has no private segment buffer and no flat scratch SGPRs",
            ),
        ];
        flaws.into_iter().find(|(present, _)| *present).map_or(Ok(kernel), |(_, flaw)| Err(Reason::BadDescriptor(flaw)))
    }

    /// The place in `USER_SGPR_SIZES` and the size of each that is enabled.
    pub(super) fn enabled_user_sgprs(&self) -> impl Iterator<Item = (usize, u8)> {
        USER_SGPR_SIZES.into_iter().enumerate().filter(|(bit, _)| self.user_sgprs >> bit & 1 != 0)
    }

    /// Checks that the packet gives the kernel what it needs, and that the GPU has it.
    pub(super) fn admit(&self, packet: &Packet) -> Result<(), Reason> {
        let gpu = self.gpu;
        if !(1..=1024).contains(&packet.work_items()) {
            return Err(Reason::BadDimensions);
        }
        for (segment, given, needed) in
            [("group", packet.group_size, self.group_size), ("private", packet.private_size, self.private_size)]
        {
            if given < needed {
                return Err(Reason::SegmentTooSmall { segment, given, needed });
            }
        }
        if packet.group_size > gpu.processor.lds_limit() {
            return Err(Reason::TooMuchLds { needed: packet.group_size, limit: gpu.processor.lds_limit() });
        }
        let waves = (packet.work_items() as usize).div_ceil(self.lanes);
        let simds = if gpu.generation() == 9 || gpu.family() == Family::Gfx125 || self.spans_units { 4 } else { 2 };
        if waves.div_ceil(simds) * self.allocation > gpu.register_file(self.lanes).0 {
            return Err(Reason::WorkgroupDoesNotFit { waves, registers: self.allocation });
        }
        Ok(())
    }
}
