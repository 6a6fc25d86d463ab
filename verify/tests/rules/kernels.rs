//! Wraps the bodies of cases in kernels, with descriptors and metadata that suit them.

use std::{collections::BTreeMap, fmt::Write};

use isa::{Family, Feature, Setting, Target};
use object::{Object, ObjectSection, ObjectSymbol};

use crate::common;

#[derive(Default)]
pub struct Kernel {
    pub name: String,
    code: String,
    settings: BTreeMap<String, String>,
    notes: BTreeMap<String, String>,
    flips: Vec<(usize, u32)>,
    is_bare: bool,
}

impl Kernel {
    pub fn new(name: String, text: &str) -> Self {
        let mut kernel = Self { name, ..Self::default() };
        for line in text.replace('@', &kernel.name).lines() {
            let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
            let (key, value) = rest.split_once(' ').unwrap_or_default();
            let hex = |text| u32::from_str_radix(text, 16).unwrap();
            match word {
                "bare" => kernel.is_bare = true,
                "flip" => kernel.flips.push((hex(key) as usize, hex(value))),
                "note" => drop(kernel.notes.insert(key.into(), value.into())),
                "function" => writeln!(kernel.code, ".type {rest},@function\n{rest}:").unwrap(),
                _ if word.starts_with(".amdhsa_") => drop(kernel.settings.insert(word.into(), rest.into())),
                _ => writeln!(kernel.code, "{line}").unwrap(),
            }
        }
        kernel
    }

    fn text(&self, target: Target) -> String {
        let (name, processor) = (&self.name, target.processor);
        let mut settings = BTreeMap::from([(".amdhsa_next_free_vgpr", "128"), (".amdhsa_next_free_sgpr", "96")]);
        if processor.has(Feature::GFX90AInsts) {
            settings.insert(".amdhsa_accum_offset", "64");
        }
        if processor.has(Feature::UserSGPRInit16Bug) {
            settings.insert(".amdhsa_user_sgpr_count", "15");
        }
        settings.extend(self.settings.iter().map(|(key, value)| (key.as_str(), value.as_str())));
        let opening = if processor.family == Family::Gfx125 && !self.is_bare { "global_wb\nv_nop" } else { "" };
        format!(
            ".text\n.p2align 8\n.globl {name}\n.protected {name}\n.type {name},@function\n\
             {name}:\n{opening}\n{}s_endpgm\n\
             .rodata\n.p2align 6\n.amdhsa_kernel {name}\n{}.end_amdhsa_kernel\n",
            self.code,
            lines(settings, ""),
        )
    }

    fn record(&self, lanes: &str) -> String {
        let symbol = format!("{}.kd", self.name);
        let mut notes = BTreeMap::from([
            (".symbol:", symbol.as_str()),
            (".wavefront_size:", lanes),
            (".max_flat_workgroup_size:", "64"),
            (".kernarg_segment_align:", "8"),
            (".kernarg_segment_size:", "0"),
            (".group_segment_fixed_size:", "0"),
            (".private_segment_fixed_size:", "0"),
            (".sgpr_count:", "106"),
            (".vgpr_count:", "1024"),
        ]);
        notes.extend(self.notes.iter().map(|(key, value)| (key.as_str(), value.as_str())));
        format!("  - .name: {}\n{}", self.name, lines(notes, "    "))
    }
}

fn lines(pairs: BTreeMap<&str, &str>, indent: &str) -> String {
    pairs.into_iter().map(|(key, value)| format!("{indent}{key} {value}\n")).collect()
}

/// XNACK is off unless the target says otherwise.
pub fn build(name: &str, kernels: &[Kernel]) -> Vec<u8> {
    let (id, wave) = name.split_at(name.find('/').unwrap_or(name.len()));
    let target: Target = id.parse().unwrap();
    let lanes = if wave.is_empty() { target.processor.mode().lanes() } else { 64 };
    let mut text: String = kernels.iter().map(|kernel| kernel.text(target)).collect();
    text += ".text\n.fill 256, 4, 0\n.amdgpu_metadata\namdhsa.version: [1, 2]\namdhsa.kernels:\n";
    text.extend(kernels.iter().map(|kernel| kernel.record(&lanes.to_string())));
    text += ".end_amdgpu_metadata\n";

    let xnack = if target.xnack == Setting::Any { ":xnack-" } else { "" };
    let true16 = if text.contains(".l") || text.contains(".h") { ":real-true16+" } else { "" };
    let true16 = if target.processor.generation() > 10 { true16 } else { "" };
    let mut image = common::build(&format!("{id}{xnack}{true16}{wave}"), &text);
    for kernel in kernels {
        for &(offset, bits) in &kernel.flips {
            let file = object::File::parse(&*image).unwrap();
            let symbol = file.symbol_by_name(&format!("{}.kd", kernel.name)).unwrap();
            let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
            let at = (symbol.address() - section.address() + section.file_range().unwrap().0) as usize + offset;
            image[at..].iter_mut().zip(bits.to_le_bytes()).for_each(|(byte, bits)| *byte ^= bits);
        }
    }
    image
}
