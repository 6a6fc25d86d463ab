//! Processors as rows of data.

use std::fmt;

use crate::{Feature, generated::processors::PROCESSORS};

/// Processors that share an instruction set, but for small differences in their features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    /// gfx900 to gfx906, gfx909 and gfx90c.
    Vega,
    /// gfx908.
    Cdna1,
    /// gfx90a.
    Cdna2,
    /// gfx942.
    Cdna3,
    /// gfx950.
    Cdna4,
    /// gfx101x.
    Rdna1,
    /// gfx103x.
    Rdna2,
    /// gfx110x.
    Rdna3,
    /// gfx115x.
    Rdna35,
    /// gfx120x.
    Rdna4,
    /// gfx125x.
    Gfx125,
}

/// A chip, or one of LLVM's generic targets.
#[derive(PartialEq, Eq, Hash)]
pub struct Processor {
    number: u8,
    pub name: &'static str,
    /// The low byte of an ELF file's `e_flags`.
    pub machine: u8,
    pub family: Family,
    features: [u64; 4],
}

impl Processor {
    pub(crate) const fn row(number: u8, name: &'static str, machine: u8, family: Family, features: [u64; 4]) -> Self {
        Self { number, name, machine, family, features }
    }

    pub fn all() -> &'static [Self] {
        &PROCESSORS
    }

    pub fn by_name(name: &str) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.name.eq_ignore_ascii_case(name))
    }

    pub fn by_machine(machine: u8) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.machine == machine)
    }

    /// By major version, minor version and step: gfx90a is 9.0.10.
    pub fn by_version(major: u32, minor: u32, step: u32) -> Option<&'static Self> {
        PROCESSORS.iter().find(|processor| processor.version() == Some((major, minor, step)))
    }

    /// Major version, minor version and step. A generic target has none.
    pub fn version(&self) -> Option<(u32, u32, u32)> {
        let (major, rest) = self.name[3..].split_at(self.name.len() - 5);
        let digit = |n| u32::from_str_radix(&rest[n..=n], 16).ok();
        Some((major.parse().ok()?, digit(0)?, digit(1)?))
    }

    pub(crate) fn number(&self) -> usize {
        self.number.into()
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.features[feature as usize / 64] >> (feature as usize % 64) & 1 != 0
    }

    /// Whether it has every feature that `other` has, leaving aside those in `except`.
    pub fn has_all_of(&self, other: &Self, except: &[Feature]) -> bool {
        let mut wanted = other.features;
        except.iter().for_each(|&feature| wanted[feature as usize / 64] &= !(1 << (feature as usize % 64)));
        self.features.iter().zip(wanted).all(|(has, wanted)| has & wanted == wanted)
    }

    /// 9, 10, 11 or 12.
    #[inline]
    pub fn generation(&self) -> u8 {
        match self.family {
            Family::Vega | Family::Cdna1 | Family::Cdna2 | Family::Cdna3 | Family::Cdna4 => 9,
            Family::Rdna1 | Family::Rdna2 => 10,
            Family::Rdna3 | Family::Rdna35 => 11,
            Family::Rdna4 | Family::Gfx125 => 12,
        }
    }

    pub fn is_generic(&self) -> bool {
        self.name.ends_with("-generic")
    }

    /// Whether a loader takes code built for this processor on `chip`.
    pub fn covers(&self, chip: &Self) -> bool {
        let related = match self.family {
            Family::Cdna3 => matches!(chip.family, Family::Cdna3 | Family::Cdna4),
            Family::Rdna3 => chip.generation() == 11,
            family => chip.family == family,
        };
        self == chip || (self.is_generic() && related && !chip.is_generic())
    }

    /// The most LDS that one workgroup can have, in bytes.
    pub fn lds_limit(&self) -> u32 {
        match self.family {
            Family::Cdna4 => 160 << 10,
            Family::Gfx125 => 320 << 10,
            _ => 64 << 10,
        }
    }

    /// How many SGPRs code can name. On gfx9 the next four are FLAT_SCRATCH and XNACK_MASK.
    pub fn sgprs(&self) -> u16 {
        if self.generation() == 9 { 102 } else { 106 }
    }

    /// The processor in the wave size that compilers choose for it.
    pub fn mode(&self) -> Mode {
        Mode(2 * self.number + u8::from(self.generation() > 9))
    }

    /// The processor with waves of 32 or 64 lanes, if it has that size.
    pub fn mode_with(&self, lanes: u32) -> Option<Mode> {
        match lanes {
            32 if !self.has(Feature::WavefrontSize64) => Some(Mode(2 * self.number + 1)),
            64 if !self.has(Feature::WavefrontSize32) => Some(Mode(2 * self.number)),
            _ => None,
        }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name)
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name)
    }
}

/// A processor and a wave size: all that is needed to read an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mode(u8);

impl Mode {
    #[inline]
    pub fn processor(self) -> &'static Processor {
        &PROCESSORS[self.number() / 2]
    }

    #[inline]
    pub fn lanes(self) -> u32 {
        64 >> (self.0 & 1)
    }

    /// How many SGPRs a lane mask takes.
    #[inline]
    pub fn mask_dwords(self) -> u8 {
        2 - (self.0 & 1)
    }

    /// Below [`Mode::COUNT`], for tables.
    #[inline]
    pub fn number(self) -> usize {
        self.0.into()
    }

    pub const COUNT: usize = 2 * PROCESSORS.len();
}

impl fmt::Debug for Mode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} wave{}", self.processor(), self.lanes())
    }
}
