//! The fields of a kernel descriptor.

use isa::{Family, Feature, Mode, Processor};

/// A 32-bit word of the descriptor, by its offset.
#[derive(Clone, Copy, Debug)]
pub enum Word {
    GroupSize = 0,
    PrivateSize = 4,
    KernargSize = 8,
    Rsrc3 = 44,
    Rsrc1 = 48,
    Rsrc2 = 52,
    /// The enabled user SGPRs and other properties, with the kernarg preload in the high half.
    Properties = 56,
}

#[derive(Clone, Copy)]
pub struct Descriptor<'a> {
    pub address: u64,
    pub bytes: &'a [u8; 64],
}

/// `count` bits of `value`, from bit `first`.
pub const fn bits(value: u32, first: u32, count: u32) -> u32 {
    value >> first & ((1 << count) - 1)
}

impl Descriptor<'_> {
    pub fn word(self, word: Word) -> u32 {
        u32::from_le_bytes(self.bytes.as_chunks().0[word as usize / 4])
    }

    pub fn field(self, word: Word, first: u32, count: u32) -> u32 {
        bits(self.word(word), first, count)
    }

    pub fn flag(self, word: Word, bit: u32) -> bool {
        self.field(word, bit, 1) != 0
    }

    pub fn entry(self) -> u64 {
        self.address.wrapping_add(u64::from_le_bytes(self.bytes.as_chunks().0[2]))
    }

    /// Where firmware that preloads kernel arguments enters, if that is elsewhere.
    pub fn second_entry(self, processor: &Processor) -> Option<u64> {
        let applies = self.preloaded() > 0 && processor.has(Feature::GFX90AInsts);
        applies.then(|| self.entry().wrapping_add(256))
    }

    pub fn preloaded(self) -> u32 {
        self.field(Word::Properties, 16, 7)
    }

    pub fn mode(self, processor: &Processor) -> Mode {
        let lanes = if self.flag(Word::Properties, 10) { 32 } else { 64 };
        processor.mode_with(lanes).filter(|_| processor.family != Family::Gfx125).unwrap_or(processor.mode())
    }

    /// How many vector registers a wave gets. From gfx90a that includes the AGPRs.
    pub fn vector_registers(self, processor: &Processor) -> u32 {
        let granule = match processor.family {
            Family::Gfx125 => 16,
            _ if processor.has(Feature::GFX90AInsts) || self.mode(processor).lanes() == 32 => 8,
            _ => 4,
        };
        (self.field(Word::Rsrc1, 0, 6) + 1) * granule
    }

    /// How many VGPRs and how many AGPRs code can name.
    pub fn vgprs_and_agprs(self, processor: &Processor) -> (u32, u32) {
        let all = self.vector_registers(processor);
        if processor.has(Feature::GFX90AInsts) {
            let first_agpr = 4 * (self.field(Word::Rsrc3, 0, 6) + 1);
            (first_agpr.min(all), all.saturating_sub(first_agpr))
        } else {
            (all + self.shared_vgprs(processor), all)
        }
    }

    pub fn shared_vgprs(self, processor: &Processor) -> u32 {
        if matches!(processor.generation(), 10 | 11) { 8 * self.field(Word::Rsrc3, 0, 4) } else { 0 }
    }

    pub fn user_sgprs(self, processor: &Processor) -> u32 {
        self.field(Word::Rsrc2, 1, if processor.family == Family::Gfx125 { 6 } else { 5 })
    }

    /// How many user SGPRs the enabled values take.
    pub fn enabled_user_sgprs(self) -> u32 {
        let sizes = (0..).zip([4, 2, 2, 2, 2, 2, 1]).filter(|&(bit, _)| self.flag(Word::Properties, bit));
        sizes.map(|(_, size)| size).sum::<u32>() + self.preloaded()
    }

    /// The workgroup's ids and information, which follow the user SGPRs.
    pub fn workgroup_sgprs(self) -> u32 {
        self.field(Word::Rsrc2, 7, 4).count_ones()
    }

    pub fn has_private_segment(self) -> bool {
        self.flag(Word::Rsrc2, 0)
    }
}
