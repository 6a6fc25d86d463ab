//! The simulated chip: a processor, a stepping, and the limits that follow from them.

use std::str::FromStr;

use isa::{Family, Feature, Processor};

/// Every simulated GPU has this many compute units, each with room for `WAVES_PER_UNIT` waves.
pub(crate) const COMPUTE_UNITS: usize = 4;
pub(crate) const WAVES_PER_UNIT: usize = 32;

/// A GPU to simulate. It parses from `GFX` or `GFX:REV`, such as `gfx942` or `gfx1250:a0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gpu {
    pub(crate) processor: &'static Processor,
    revision: u8,
}

/// Text that names no GPU.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseGpuError {
    /// The part before any colon.
    #[error("`{0}` is not a GPU that can be simulated; names look like gfx942 or gfx1100")]
    Processor(String),
    /// The part after the colon.
    #[error("`{0}` is not a revision; use a0, b0, or a number from 0 to 15")]
    Revision(String),
}

impl FromStr for Gpu {
    type Err = ParseGpuError;

    fn from_str(text: &str) -> Result<Self, ParseGpuError> {
        let text = text.to_lowercase();
        let (name, revision) = text.split_once(':').unwrap_or((&text, "b0"));
        let processor = Processor::by_name(name.trim()).filter(|processor| !processor.is_generic());
        let processor = processor.ok_or_else(|| ParseGpuError::Processor(name.trim().into()))?;
        let revision = match revision.trim() {
            "a0" => 0,
            "b0" => 1,
            number => {
                number.parse().ok().filter(|&number| number < 16).ok_or(ParseGpuError::Revision(number.into()))?
            }
        };
        Ok(Self { processor, revision })
    }
}

impl Gpu {
    /// Such as `gfx942`.
    pub fn name(&self) -> &'static str {
        self.processor.name
    }

    /// The ASIC revision that the driver reports: 0 for A0, and by default 1 for B0.
    pub fn revision(&self) -> u8 {
        self.revision
    }

    /// What ROCr is told that this GPU is. No released ROCr knows gfx125x.
    pub(crate) fn stand_in(&self) -> Self {
        let name = match self.name() {
            "gfx1250" => "gfx1201",
            "gfx1251" => "gfx1200",
            name => name,
        };
        self.with_processor(Processor::by_name(name).unwrap_or(self.processor))
    }

    pub(crate) fn with_processor(&self, processor: &'static Processor) -> Self {
        Self { processor, ..*self }
    }

    pub(crate) fn family(&self) -> Family {
        self.processor.family
    }

    pub(crate) fn generation(&self) -> u8 {
        self.processor.generation()
    }

    pub(crate) fn has(&self, feature: Feature) -> bool {
        self.processor.has(feature)
    }

    /// gfx906 can have it too, but as a setting, which we leave off.
    pub(crate) fn has_sram_ecc(&self) -> bool {
        self.has(Feature::SupportsSRAMECC) && self.family() != Family::Vega
    }

    /// Whether FP8 and BF8 are of the FNUZ kind.
    pub(crate) fn has_fnuz(&self) -> bool {
        self.family() == Family::Cdna3
    }

    /// Whether plain stores stay in a cache until an instruction writes it back. Elsewhere waiting for them is enough.
    pub(crate) fn needs_write_back(&self) -> bool {
        matches!(self.family(), Family::Cdna3 | Family::Cdna4 | Family::Gfx125)
    }

    pub(crate) fn lds_granule(&self) -> u32 {
        match self.family() {
            Family::Cdna4 => 1280,
            Family::Gfx125 => 2048,
            _ => 512,
        }
    }

    /// The vector registers of one SIMD, and the multiple in which a wave gets them.
    pub(crate) fn register_file(&self, lanes: usize) -> (usize, usize) {
        let (size, granule) = match self.family() {
            Family::Vega | Family::Cdna1 => return (256, 4),
            Family::Cdna2 | Family::Cdna3 | Family::Cdna4 => return (512, 8),
            Family::Rdna1 => (1024, 8),
            _ if self.has(Feature::_1_5xVGPRs) => (1536, 24),
            _ => (1024, 16),
        };
        (size * 32 / lanes, granule * 32 / lanes)
    }
}
