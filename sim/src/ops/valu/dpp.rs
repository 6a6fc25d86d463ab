//! Reading another lane's value: DPP in all its forms.

use isa::{Feature, Flags, Role};

use crate::emulator::wave::{Row, lanes_in};
use crate::ops::operand::Site;
use crate::stop::{Fault, Reason};

/// For each lane, the lane that it reads.
#[derive(Clone)]
pub(in crate::ops) struct Shuffle {
    from: [u8; 64],
    /// The lanes that have a source at all.
    in_range: u64,
    /// The lanes that the row and bank masks leave on.
    pub enabled: u64,
    /// Whether an inactive lane can be a source.
    pub fetch_inactive: bool,
    /// Whether a lane without a source goes on with 0. Otherwise it is not written.
    pub zero_fill: bool,
}

impl Shuffle {
    /// Every lane is written, with 0 if its source is missing or inactive.
    pub fn new(source_of: impl Fn(usize) -> Option<usize>) -> Self {
        let mut shuffle =
            Self { from: [0; 64], in_range: 0, enabled: u64::MAX, fetch_inactive: false, zero_fill: true };
        for (lane, source) in (0..64).filter_map(|lane| Some((lane, source_of(lane)?))) {
            shuffle.from[lane] = source as u8 % 64;
            shuffle.in_range |= 1 << lane;
        }
        shuffle
    }

    /// The instruction's own DPP control, if it has one.
    pub fn of(site: &Site) -> Result<Option<Self>, Fault> {
        if site.is(Flags::DPP8) {
            let selectors = site.field(Role::Dpp8) as usize;
            let shuffle = Self::new(|lane| Some(lane & !7 | selectors >> (lane % 8 * 3) & 7));
            return Ok(Some(Self { fetch_inactive: site.bit(Role::Fi, 0), ..shuffle }));
        }
        if !site.is(Flags::DPP) {
            return Ok(None);
        }
        let control = site.field(Role::DppCtrl) as usize;
        let (count, gfx9) = (control & 15, site.gpu.generation() == 9);
        let in_row = |position: &dyn Fn(usize) -> usize| {
            Self::new(|lane| {
                Some(position(lane % 16)).filter(|&position| position < 16).map(|position| lane & !15 | position)
            })
        };
        let shuffle = match control {
            ..=0xff => Self::new(|lane| Some(lane & !3 | control >> (lane % 4 * 2) & 3)),
            0x101..=0x10f => in_row(&|position| position + count),
            0x111..=0x11f => in_row(&|position| position.wrapping_sub(count)),
            0x121..=0x12f => in_row(&|position| position.wrapping_sub(count) % 16),
            0x130 if gfx9 => Self::new(|lane| (lane < 63).then_some(lane + 1)),
            0x134 if gfx9 => Self::new(|lane| Some(lane + 1)),
            0x138 if gfx9 => Self::new(|lane| lane.checked_sub(1)),
            0x13c if gfx9 => Self::new(|lane| Some(lane + 63)),
            0x140 => in_row(&|position| position ^ 15),
            0x141 => in_row(&|position| position ^ 7),
            0x142 if gfx9 => Self::new(|lane| (lane & !15).checked_sub(1)),
            0x143 if gfx9 => Self::new(|lane| (lane >= 32).then_some(31)),
            0x150..0x160 if !gfx9 || site.gpu.has(Feature::GFX90AInsts) => in_row(&|_| count),
            0x160..0x170 if !gfx9 => in_row(&|position| position ^ count),
            _ => return Err(Reason::IllegalInstruction.into()),
        };
        let enabled =
            (0..64).filter(|lane| site.bit(Role::RowMask, lane / 16) && site.bit(Role::BankMask, lane / 4 % 4));
        Ok(Some(Self {
            enabled: enabled.fold(0, |mask, lane| mask | 1 << lane),
            fetch_inactive: site.bit(Role::Fi, 0),
            zero_fill: site.bit(Role::BoundCtrl, 0),
            ..shuffle
        }))
    }

    /// The lanes that get a value from another.
    fn supplied(&self, exec: u64) -> u64 {
        if self.fetch_inactive || exec == u64::MAX {
            return self.in_range;
        }
        lanes_in(self.in_range & exec).fold(0, |mask, lane| mask | (exec >> self.from[lane] & 1) << lane)
    }

    pub fn writes(&self, exec: u64) -> u64 {
        exec & self.enabled & if self.zero_fill { u64::MAX } else { self.supplied(exec) }
    }

    pub fn gather(&self, exec: u64, from: &Row, to: &mut Row) {
        to.iter_mut().zip(self.from).for_each(|(word, source)| *word = from[usize::from(source % 64)]);
        lanes_in(exec & !self.supplied(exec)).for_each(|lane| to[lane] = 0);
    }
}
