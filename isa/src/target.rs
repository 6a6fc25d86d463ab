//! Target ids such as `gfx90a:sramecc+:xnack-`, as text and as ELF flags.

use std::{fmt, str::FromStr};

use crate::{Feature, Processor};

/// The state of XNACK or SRAM ECC. The numbers are those of `e_flags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Unsupported = 0,
    Any = 1,
    Off = 2,
    On = 3,
}

impl Setting {
    fn from_bits(bits: u32) -> Self {
        [Self::Unsupported, Self::Any, Self::Off, Self::On][bits as usize & 3]
    }

    fn is_stated(self) -> bool {
        matches!(self, Self::Off | Self::On)
    }
}

/// A processor with its settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub processor: &'static Processor,
    pub xnack: Setting,
    pub sramecc: Setting,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TargetError {
    #[error("{0:?} is not a known processor; names look like gfx942 or gfx1100")]
    Processor(String),
    #[error("{0} has no setting {1:?}; settings look like xnack- or sramecc+")]
    Setting(&'static Processor, String),
}

impl Target {
    /// Code for this target runs whatever the processor's settings are.
    pub fn any(processor: &'static Processor) -> Self {
        let setting = |feature| if processor.has(feature) { Setting::Any } else { Setting::Unsupported };
        Self { processor, xnack: setting(Feature::SupportsXNACK), sramecc: setting(Feature::SupportsSRAMECC) }
    }

    /// From the `e_flags` of a code object of version 4 or later.
    pub fn from_elf_flags(flags: u32) -> Option<Self> {
        let processor = Processor::by_machine(flags as u8)?;
        Some(Self { processor, xnack: Setting::from_bits(flags >> 8), sramecc: Setting::from_bits(flags >> 10) })
    }

    pub fn elf_flags(self) -> u32 {
        let generic_version = u32::from(self.processor.is_generic());
        u32::from(self.processor.machine)
            | (self.xnack as u32) << 8
            | (self.sramecc as u32) << 10
            | generic_version << 24
    }

    /// Whether code built for this target is native to `agent`. A setting that either leaves open matches.
    pub fn runs_on(self, agent: Self) -> bool {
        let agree = |code: Setting, agent: Setting| code == agent || !code.is_stated() || !agent.is_stated();
        self.processor.covers(agent.processor) && agree(self.xnack, agent.xnack) && agree(self.sramecc, agent.sramecc)
    }
}

/// Takes `gfx942`, `GFX90A:xnack-`, `11.0.0` and `amdgcn-amd-amdhsa--gfx1030`.
impl FromStr for Target {
    type Err = TargetError;

    fn from_str(text: &str) -> Result<Self, TargetError> {
        let text = text.trim().to_ascii_lowercase();
        let mut parts = text.trim_start_matches("amdgcn-amd-amdhsa--").split(':').map(str::trim);
        let name = parts.next().unwrap_or_default();
        let by_version = || match name.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>().as_deref() {
            Ok(&[major, minor, step]) => Processor::by_version(major, minor, step),
            _ => None,
        };
        let processor = Processor::by_name(name).or_else(by_version).ok_or(TargetError::Processor(name.into()))?;
        let mut target = Self::any(processor);
        for part in parts {
            let setting = match part {
                "xnack+" | "xnack-" if target.xnack == Setting::Any => &mut target.xnack,
                "sramecc+" | "sramecc-" if target.sramecc == Setting::Any => &mut target.sramecc,
                _ => return Err(TargetError::Setting(processor, part.into())),
            };
            *setting = if part.ends_with('+') { Setting::On } else { Setting::Off };
        }
        Ok(target)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.processor.name)?;
        for (name, setting) in [("sramecc", self.sramecc), ("xnack", self.xnack)] {
            if setting.is_stated() {
                write!(f, ":{name}{}", if setting == Setting::On { '+' } else { '-' })?;
            }
        }
        Ok(())
    }
}
