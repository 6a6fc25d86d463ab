//! Sets and counts of registers, and how many a processor has room for.

use std::ops::{BitOrAssign, Index, IndexMut, Range};

use isa::{Feature, File, Mode, Reg};

/// SCC takes the one scalar number that no register has.
pub(crate) const SCC: Reg = Reg::scalar(125, 1);
/// The stack pointer, and the address to return to, by the calling convention.
pub(crate) const STACK_POINTER: Reg = Reg::scalar(32, 1);
pub(crate) const RETURN_ADDRESS: Reg = Reg::scalar(30, 2);

/// The registers' numbers when all files are counted as one.
#[inline]
pub(crate) fn span(reg: Reg) -> Range<u16> {
    let (base, size) = [(0, 128), (128, 256), (384, 256)][reg.file as usize];
    base + reg.index.min(size)..base + reg.end().min(size)
}

pub(crate) const VECTOR_SPAN: Range<u16> = 128..640;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RegSet([u64; 10]);

impl RegSet {
    pub const ALL: Self = Self([!0; 10]);

    /// The one or two words that hold the register's bits, each with its mask.
    #[inline]
    fn words(reg: Reg) -> [(usize, u64); 2] {
        let span = span(reg);
        let mask = ((1u128 << span.len()) - 1) << (span.start % 64);
        let word = usize::from(span.start / 64);
        [(word.min(9), mask as u64), ((word + 1).min(9), (mask >> 64) as u64)]
    }

    #[inline]
    pub fn insert(&mut self, reg: Reg) {
        Self::words(reg).into_iter().for_each(|(word, mask)| self.0[word] |= mask);
    }

    #[inline]
    pub fn remove(&mut self, reg: Reg) {
        Self::words(reg).into_iter().for_each(|(word, mask)| self.0[word] &= !mask);
    }

    #[inline]
    pub fn overlaps(&self, reg: Reg) -> bool {
        Self::words(reg).into_iter().any(|(word, mask)| self.0[word] & mask != 0)
    }

    pub fn intersects(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).any(|(word, other)| word & other != 0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|n| self.0[n] & !other.0[n]))
    }
}

impl BitOrAssign for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word |= other);
    }
}

/// A number of registers for each file, counted from its first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counts(pub [u16; 3]);

impl Counts {
    pub fn max(self, other: Self) -> Self {
        Self(std::array::from_fn(|n| self.0[n].max(other.0[n])))
    }

    pub fn min(self, other: Self) -> Self {
        Self(std::array::from_fn(|n| self.0[n].min(other.0[n])))
    }

    #[inline]
    pub fn cover(&mut self, reg: Reg) {
        self[reg.file] = self[reg.file].max(reg.end());
    }
}

impl Index<File> for Counts {
    type Output = u16;

    #[inline]
    fn index(&self, file: File) -> &u16 {
        &self.0[file as usize]
    }
}

impl IndexMut<File> for Counts {
    #[inline]
    fn index_mut(&mut self, file: File) -> &mut u16 {
        &mut self.0[file as usize]
    }
}

/// The vector registers of one SIMD, which its resident waves share.
#[derive(Clone, Copy)]
pub(crate) struct RegisterFile {
    size: u16,
    granule: u16,
    most_waves: u16,
    lanes: u32,
    /// AGPRs follow the VGPRs in the same file.
    unified: bool,
}

impl RegisterFile {
    pub fn of(mode: Mode) -> Self {
        let (processor, lanes) = (mode.processor(), mode.lanes());
        let unified = processor.has(Feature::GFX90AInsts);
        let halves = u16::from(mode.mask_dwords());
        let (size, granule, most_waves) = match processor.generation() {
            9 if unified => (512, 8, 8),
            9 => (256, 4, 10),
            10 if !processor.has(Feature::GFX10_3Insts) => (1024 / halves, 8 / halves, 20),
            _ if processor.has(Feature::_1_5xVGPRs) => (1536 / halves, 24 / halves, 16),
            _ => (1024 / halves, 16 / halves, 16),
        };
        Self { size, granule, most_waves, lanes, unified }
    }

    /// What a wave that uses these registers takes from the file.
    pub fn total(self, counts: Counts) -> u16 {
        let (vgprs, agprs) = (counts[File::Vector], counts[File::Accumulator]);
        if self.unified && agprs > 0 { vgprs.next_multiple_of(4) + agprs } else { vgprs.max(agprs) }
    }

    /// Hand-written code names VGPRs past its first AGPR, which then are AGPRs. The boundary must stay where it is, and
    /// nothing is known of what is live above it.
    pub fn aliases_agprs(self, named: Counts, declared: Counts) -> bool {
        self.unified && named[File::Accumulator] > 0 && named[File::Vector] > declared[File::Vector]
    }

    fn share(self, waves: u16) -> u16 {
        self.size / waves.max(1) / self.granule * self.granule
    }

    /// The most that a wave can take with no fewer waves resident than at `total`.
    pub fn at_same_occupancy(self, total: u16) -> u16 {
        self.share((self.size / total.max(1).next_multiple_of(self.granule)).min(self.most_waves))
    }

    /// The most that a wave can take if a workgroup is to fit on so many SIMDs.
    pub fn for_workgroup(self, work_items: u32, simds: u32) -> u16 {
        self.share(work_items.min(1024).div_ceil(self.lanes).div_ceil(simds) as u16)
    }

    /// The most work-items that so many SIMDs hold, if each wave takes `total`.
    pub fn largest_workgroup(self, total: u16, simds: u32) -> u32 {
        u32::from(self.size / total.max(1).next_multiple_of(self.granule)) * simds * self.lanes
    }

    /// `named` with its vector files grown to take `total`. VGPRs are the more useful, so they grow first.
    pub fn fill(self, named: Counts, total: u16) -> Counts {
        let mut grown = named;
        if self.unified {
            grown[File::Vector] = (total.saturating_sub(named[File::Accumulator]) / 4 * 4).min(256);
            grown[File::Accumulator] = if grown[File::Vector] == 256 { (total - 256).min(256) } else { 0 };
        } else {
            grown[File::Vector] = total.min(256);
        }
        grown.max(named)
    }
}
