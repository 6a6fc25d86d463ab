//! A kernel's descriptor and metadata, against the processor, each other and the code.

use isa::{Family, Feature, Processor, Setting};

use crate::descriptor::{Descriptor, Word};
use crate::image::{Image, Kernel};
use crate::usage::{Peak, Usage};
use crate::{Rule, finding::Findings, metadata::Record};

struct Launch<'a> {
    image: &'a Image<'a>,
    processor: &'static Processor,
    name: &'a [u8],
    descriptor: Descriptor<'a>,
    usage: &'a Usage,
    findings: &'a mut Findings,
}

pub fn check(image: &Image, kernel: &Kernel, record: Option<&Record>, usage: &Usage, findings: &mut Findings) {
    let (processor, name, descriptor) = (image.target.processor, kernel.name, kernel.descriptor);
    let mut launch = Launch { image, processor, name, descriptor, usage, findings };
    if !kernel.is_empty {
        launch.placement();
    }
    launch.fields();
    launch.user_sgprs();
    launch.registers();
    launch.scratch();
    match record {
        Some(record) => {
            launch.metadata(record);
            launch.fit(record);
        }
        None => launch.fault(Rule::Metadata, "the note has no record of this kernel".into()),
    }
}

/// The bits of a word that must be zero on this processor.
fn reserved(word: Word, processor: &Processor) -> u32 {
    let (generation, gfx125) = (processor.generation(), processor.family == Family::Gfx125);
    let when = |condition: bool, bits: u32| if condition { bits } else { 0 };
    match word {
        Word::Rsrc1 => {
            // Priority, privilege and debug bits are the command processor's to set.
            0x1340_0c00
                | 1 << 20
                | when(!gfx125, 1 << 27)
                | when(generation == 9, 0b111 << 29)
                | when(generation == 12, 1 << 23)
                | when(gfx125, 1 << 29)
        }
        // Bits 23:15, the LDS size, come from the dispatch packet.
        Word::Rsrc2 => 0x80ff_e000 | when(generation < 12, 1 << 6),
        Word::Rsrc3 => match generation {
            9 if processor.has(Feature::GFX90AInsts) => !0x1_003f,
            9 => !0,
            10 => !0xf,
            11 => !0x8000_0fff,
            _ if gfx125 => !0x803f_eff0,
            _ => !0x8000_2ff0,
        },
        Word::Properties => {
            0xf380
                | when(processor.has(Feature::ArchitectedFlatScratch), 0b10_0001)
                | when(generation == 9, 1 << 10)
                | when(!processor.has(Feature::KernargPreload), 0xffff << 16)
        }
        Word::GroupSize | Word::PrivateSize | Word::KernargSize => 0,
    }
}

impl Launch<'_> {
    fn fault(&mut self, rule: Rule, text: String) {
        self.findings.about(rule, Some(self.name), None, text);
    }

    fn at_most(&mut self, rule: Rule, what: &str, value: u32, limit: u32) {
        if value > limit {
            self.fault(rule, format!("{what}: {value}, but at most {limit} can be had"));
        }
    }

    fn placement(&mut self) {
        let (address, entry) = (self.descriptor.address, self.descriptor.entry());
        if !address.is_multiple_of(64) {
            self.fault(Rule::Entry, format!("the descriptor at {address:#x} is misaligned"));
        }
        for entry in [Some(entry), self.descriptor.second_entry(self.processor)].into_iter().flatten() {
            if !entry.is_multiple_of(256) {
                self.fault(Rule::Entry, format!("the entry {entry:#x} is misaligned"));
            } else if !self.image.code_at(entry).is_some_and(|code| code.mapped) {
                self.fault(Rule::Entry, format!("the entry {entry:#x} is not in loaded code"));
            }
        }
    }

    fn fields(&mut self) {
        let (descriptor, processor, rule) = (self.descriptor, self.processor, Rule::DescriptorField);
        for word in [Word::Rsrc1, Word::Rsrc2, Word::Rsrc3, Word::Properties] {
            let set = descriptor.word(word) & reserved(word, processor);
            if set != 0 {
                self.fault(rule, format!("{word:?} has the reserved bits {set:#x} set"));
            }
        }
        self.at_most(rule, "bytes of LDS", descriptor.word(Word::GroupSize), processor.lds_limit());

        let (vectors, shared) = (descriptor.vector_registers(processor), descriptor.shared_vgprs(processor));
        let unified = processor.has(Feature::GFX90AInsts);
        let limit = if processor.family == Family::Gfx125 { 1024 } else { 256 << u32::from(unified) };
        self.at_most(rule, "vector registers", vectors + shared, limit);
        if descriptor.mode(processor).lanes() == 32 {
            self.at_most(rule, "shared VGPRs in wave32", shared, 0);
        }
        if unified {
            self.at_most(rule, "registers before the AGPRs", 4 * (descriptor.field(Word::Rsrc3, 0, 6) + 1), vectors);
        }
    }

    fn user_sgprs(&mut self) {
        let (descriptor, processor) = (self.descriptor, self.processor);
        let (count, enabled) = (descriptor.user_sgprs(processor), descriptor.enabled_user_sgprs());
        if count < enabled {
            self.fault(Rule::UserSgprs, format!("{enabled} are enabled, but the count is {count}"));
        }
        self.at_most(Rule::UserSgprs, "user SGPRs", count, if processor.family == Family::Gfx125 { 32 } else { 16 });
        let total = count + descriptor.workgroup_sgprs();
        if processor.has(Feature::UserSGPRInit16Bug) && descriptor.mode(processor).lanes() == 32 && total < 16 {
            self.fault(Rule::UserSgprs, format!("only {total} SGPRs are initialised"));
        }
    }

    fn covers(&mut self, rule: Rule, peak: Peak, what: &str, count: u64) {
        if u64::from(peak.count) > count {
            let text = format!("the code needs {} {what}, but has {count}", peak.count);
            self.findings.about(rule, Some(self.name), peak.site, text);
        }
    }

    fn registers(&mut self) {
        let (descriptor, processor, usage) = (self.descriptor, self.processor, self.usage);
        let (vgprs, agprs) = descriptor.vgprs_and_agprs(processor);
        self.covers(Rule::RegisterAllocation, usage.vgprs, "VGPRs", vgprs.into());
        self.covers(Rule::RegisterAllocation, usage.agprs, "AGPRs", agprs.into());
        if processor.generation() == 9 {
            // VCC, the XNACK mask and the scratch base lie at the top of the allocation, in that order downward.
            let special = if usage.flat_scratch || processor.has(Feature::ArchitectedFlatScratch) {
                6
            } else if self.image.target.xnack == Setting::On {
                4
            } else {
                2 * u32::from(usage.vcc)
            };
            let allocated = 8 * (descriptor.field(Word::Rsrc1, 6, 4) + 1);
            self.covers(Rule::RegisterAllocation, usage.sgprs, "ordinary SGPRs", (allocated - special).into());
        }
        if processor.family == Family::Cdna2 && usage.shift_amount.count == descriptor.vector_registers(processor) {
            let text = format!("v{} is not allocated", usage.shift_amount.count);
            self.findings.about(Rule::ShiftAmount, Some(self.name), usage.shift_amount.site, text);
        }
    }

    fn scratch(&mut self) {
        let size = self.descriptor.word(Word::PrivateSize);
        if !self.descriptor.has_private_segment() && (size > 0 || self.usage.scratch.is_some()) {
            let text = format!("the descriptor asks for {size} private bytes");
            self.findings.about(Rule::ScratchDisabled, Some(self.name), self.usage.scratch, text);
        }
    }

    fn metadata(&mut self, record: &Record) {
        let descriptor = self.descriptor;
        let kernarg_size = descriptor.word(Word::KernargSize);
        for (key, value) in [
            (".group_segment_fixed_size", Some(descriptor.word(Word::GroupSize))),
            (".private_segment_fixed_size", Some(descriptor.word(Word::PrivateSize))),
            // A descriptor may leave this one open.
            (".kernarg_segment_size", (kernarg_size > 0).then_some(kernarg_size)),
            (".wavefront_size", Some(descriptor.mode(self.processor).lanes())),
        ] {
            if let (Some(noted), Some(value)) = (record.get(key), value)
                && noted != u64::from(value)
            {
                self.fault(Rule::Metadata, format!("{key} is {noted}, but the descriptor says {value}"));
            }
        }
        let usage = self.usage;
        for (key, peak) in [(".vgpr_count", usage.vgprs), (".agpr_count", usage.agprs), (".sgpr_count", usage.sgprs)] {
            if let Some(noted) = record.get(key) {
                self.covers(Rule::Metadata, peak, &format!("in {key}"), noted);
            }
        }
    }

    /// All the waves of a workgroup must be resident at once.
    fn fit(&mut self, record: &Record) {
        let (descriptor, processor) = (self.descriptor, self.processor);
        let Some(items) = record.get(".max_flat_workgroup_size") else { return };
        let lanes = descriptor.mode(processor).lanes();
        let (file, granule) = match processor.family {
            Family::Vega | Family::Cdna1 => (256, 4),
            Family::Cdna2 | Family::Cdna3 | Family::Cdna4 => (512, 8),
            Family::Rdna1 => (1024 * 32 / lanes, 8 * 32 / lanes),
            _ if processor.has(Feature::_1_5xVGPRs) => (1536 * 32 / lanes, 24 * 32 / lanes),
            _ => (1024 * 32 / lanes, 16 * 32 / lanes),
        };
        let rdna = processor.generation() > 9 && processor.family != Family::Gfx125;
        let simds = if rdna && !descriptor.flag(Word::Rsrc1, 29) { 2 } else { 4 };
        let waves = items.div_ceil(lanes.into()).div_ceil(simds);
        let each = descriptor.vector_registers(processor).next_multiple_of(granule);
        if waves.saturating_mul(each.into()) > file.into() {
            let text = format!("{items} work-items put {waves} waves of {each} VGPRs on a SIMD that has {file}");
            self.fault(Rule::WorkgroupFit, text);
        }
    }
}
