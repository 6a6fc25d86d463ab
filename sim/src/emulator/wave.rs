//! The state of one wave.

use std::ops::{Deref, DerefMut};

use super::waits::Waits;
use crate::float::Mode;

/// What registers, LDS and scratch hold before they are written. It is a wild pointer and a huge float.
pub(crate) const POISON: u32 = 0xdead_beef;

/// Places in `Wave::sgprs`, which are the same on all processors.
pub(crate) const FLAT_SCRATCH: u8 = 102;
pub(crate) const VCC: u8 = 106;
pub(crate) const TTMP: u8 = 108;
pub(crate) const M0: u8 = 124;
pub(crate) const EXEC: u8 = 126;
/// Takes what is written to the null register.
pub(crate) const DISCARD: u8 = 128;

/// One vector register. A wave of 32 uses the first half.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Row(pub [u32; 64]);

impl Row {
    pub const ZERO: Self = Self([0; 64]);
}

impl Deref for Row {
    type Target = [u32; 64];

    #[inline]
    fn deref(&self) -> &[u32; 64] {
        &self.0
    }
}

impl DerefMut for Row {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u32; 64] {
        &mut self.0
    }
}

/// The numbers of the set bits, in rising order.
#[inline]
pub(crate) fn lanes_in(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// As `lanes_in`, with a plain loop for the usual case, in which the first so many lanes are active.
#[inline(always)]
pub(crate) fn each_lane(lanes: u64, visit: impl FnMut(usize)) {
    if lanes & lanes.wrapping_add(1) == 0 {
        (0..lanes.trailing_ones() as usize).for_each(visit);
    } else {
        lanes_in(lanes).for_each(visit);
    }
}

/// All state that changes what an instruction's bits mean. Instructions are compiled for one setting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Setting {
    pub mode: Mode,
    pub wave32: bool,
    /// The row of `a0`. From gfx90a it lies among the VGPRs, where the descriptor says.
    pub first_agpr: u16,
    /// gfx9's VSKIP: vector instructions do nothing.
    pub skip_vector: bool,
    /// What is added to the register numbers of the three sources and the destination: gfx9's index, or gfx1250's bank.
    pub offsets: [u16; 4],
}

/// Bits of the MODE register, beside those of `Mode`.
pub(crate) const MODE_BANKS_SHIFT: u32 = 12;
pub(crate) const MODE_INDEXING: u32 = 1 << 27;
pub(crate) const MODE_SKIP_VECTOR: u32 = 1 << 28;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Status {
    Running,
    AtBarrier,
    #[default]
    Ended,
}

/// A wave's share of the scratch buffer.
#[derive(Clone, Copy, Default)]
pub(crate) struct PrivateMemory {
    pub slot: usize,
    pub base: u64,
    /// Bytes for each lane.
    pub size: u32,
}

pub(crate) struct Wave {
    pub pc: u64,
    /// As many as a byte can index, which saves a bounds check.
    pub sgprs: [u32; 256],
    pub scc: bool,
    pub vgprs: Vec<Row>,
    pub mode: u32,
    pub setting: Setting,
    pub waits: Waits,
    pub status: Status,
    /// Its number in the workgroup.
    pub index: usize,
    /// Its compute unit, if the workgroup spans two.
    pub unit: Option<usize>,
    pub private: PrivateMemory,
    /// The base of `scratch_*` accesses on processors that keep it outside the SGPRs.
    pub flat_scratch: u64,
    /// Whether it has signalled the workgroup's barrier, and whether that has completed since it last waited.
    pub barrier_signalled: bool,
    pub barrier_complete: bool,
    /// The round of the GWS barrier whose end it waits for.
    pub gws_round: Option<u64>,
    /// Whether its last interrupt asked the host to abort the queue.
    pub asked_to_abort: bool,
}

impl Default for Wave {
    fn default() -> Self {
        Self {
            pc: 0,
            sgprs: [0; 256],
            scc: false,
            vgprs: Vec::new(),
            mode: 0,
            setting: Setting::default(),
            waits: Waits::default(),
            status: Status::default(),
            index: 0,
            unit: None,
            private: PrivateMemory::default(),
            flat_scratch: 0,
            barrier_signalled: false,
            barrier_complete: false,
            gws_round: None,
            asked_to_abort: false,
        }
    }
}

impl Wave {
    #[inline]
    pub fn lanes(&self) -> usize {
        if self.setting.wave32 { 32 } else { 64 }
    }

    #[inline]
    pub fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.lanes())
    }

    #[inline]
    pub fn word(&self, index: u8) -> u32 {
        self.sgprs[usize::from(index)]
    }

    #[inline]
    pub fn set_word(&mut self, index: u8, value: u32) {
        self.sgprs[usize::from(index)] = value;
    }

    #[inline]
    pub fn pair(&self, index: u8) -> u64 {
        u64::from(self.word(index)) | u64::from(self.word(index.wrapping_add(1))) << 32
    }

    #[inline]
    pub fn set_pair(&mut self, index: u8, value: u64) {
        self.set_word(index, value as u32);
        self.set_word(index.wrapping_add(1), (value >> 32) as u32);
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.pair(EXEC) & self.all_lanes()
    }

    /// Two consecutive registers of one lane.
    #[inline]
    pub fn vector_pair(&self, row: usize, lane: usize) -> u64 {
        u64::from(self.vgprs[row][lane]) | u64::from(self.vgprs[row + 1][lane]) << 32
    }

    /// Gives the wave these rows, poisoned. Others are never touched, because `Waits` blocks them.
    pub fn allocate(&mut self, rows: std::ops::Range<usize>) {
        if self.vgprs.len() < rows.end {
            self.vgprs.resize(rows.end, Row::ZERO);
        }
        self.vgprs[rows].fill(Row([POISON; 64]));
    }

    /// Brings `setting` up to date after a write to MODE or M0.
    pub fn refresh_setting(&mut self, gpu: &crate::Gpu) {
        let (mode, m0) = (self.mode, self.word(M0));
        self.setting.mode = match gpu.generation() {
            // gfx12 has neither bit, and acts as older processors do with only DX10_CLAMP set.
            12.. => Mode(mode & Mode::MASK & !Mode::IEEE | Mode::DX10_CLAMP),
            _ => Mode(mode & Mode::MASK),
        };
        self.setting.skip_vector = gpu.generation() == 9 && mode & MODE_SKIP_VECTOR != 0;
        self.setting.offsets = std::array::from_fn(|operand| match gpu.family() {
            // MODE has the destination's bank first.
            isa::Family::Gfx125 => (mode >> (MODE_BANKS_SHIFT + 2 * ((operand as u32 + 1) % 4)) & 3) as u16 * 256,
            _ if gpu.generation() == 9 && mode & MODE_INDEXING != 0 => {
                (m0 >> (12 + operand) & 1) as u16 * (m0 & 0xff) as u16
            }
            _ => 0,
        });
    }
}
