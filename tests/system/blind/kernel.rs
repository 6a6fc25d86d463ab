//! What a code object says about its kernels.

use std::path::{Path, PathBuf};

use isa::{Decoder, Processor};
use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol, SymbolKind};
use rmpv::Value;

const NT_AMDGPU_METADATA: u32 = 32;
/// rocPRIM fills its objects with kernels that only end.
const SMALLEST_BODY: u64 = 8;

pub struct Argument {
    /// The metadata's `value_kind`.
    pub kind: String,
    pub offset: usize,
    pub size: usize,
}

pub struct Kernel {
    pub file: PathBuf,
    pub name: String,
    pub arguments: Vec<Argument>,
    pub largest_workgroup: u16,
    pub lanes: u16,
    pub static_lds: u32,
    pub dynamic_stack: bool,
    /// In its own body, less padding.
    pub instructions: u64,
    /// It has matrix or dot instructions, whose inner rounding differs between GPUs.
    pub sums_in_hardware_order: bool,
}

impl Kernel {
    /// The kernels that have a body.
    pub fn all_in(path: &Path) -> Vec<Self> {
        let bytes = std::fs::read(path).unwrap();
        let elf = ElfFile64::<LE>::parse(&*bytes).unwrap();
        let notes = elf.sections().filter_map(|section| section.elf_section_header().notes(LE, &*bytes).unwrap());
        let metadata = notes.flatten().flatten().filter(|note| note.n_type(LE).0 == NT_AMDGPU_METADATA);
        let metadata: Vec<_> = metadata.map(|note| rmpv::decode::read_value(&mut note.desc()).unwrap()).collect();
        let entries = metadata.iter().filter_map(|note| note["amdhsa.kernels"].as_array()).flatten();

        let processor = Processor::by_machine(bytes[48]).unwrap();
        let text = elf.section_by_name(".text").unwrap();
        let functions = elf.dynamic_symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        let functions: std::collections::HashMap<_, _> =
            functions.map(|symbol| (symbol.name().unwrap(), symbol)).collect();
        let kernel = |entry: &Value| {
            let name = entry[".symbol"].as_str()?.strip_suffix(".kd")?;
            let (symbol, lanes) = (functions.get(name)?, number(entry, ".wavefront_size"));
            let body = &text.data().unwrap()[(symbol.address() - text.address()) as usize..];
            // Hand-written kernels have no size, and are alone in their files.
            let body = if symbol.size() == 0 && functions.len() == 1 { body } else { &body[..symbol.size() as usize] };
            let decoded = Decoder::of(processor.mode_with(lanes as u32)?).decode_all(body);
            let names: Vec<_> = decoded.filter_map(|(_, inst)| Some(inst.ok()?.name().to_string())).collect();
            let padding =
                names.iter().rev().take_while(|name| ["s_nop", "s_code_end"].contains(&name.as_str())).count();
            let argument = |argument: &Value| Argument {
                kind: argument[".value_kind"].as_str().unwrap().into(),
                offset: number(argument, ".offset") as usize,
                size: number(argument, ".size") as usize,
            };
            Some(Self {
                file: path.into(),
                name: name.into(),
                arguments: entry[".args"].as_array().into_iter().flatten().map(argument).collect(),
                largest_workgroup: number(entry, ".max_flat_workgroup_size") as u16,
                lanes: lanes as u16,
                static_lds: number(entry, ".group_segment_fixed_size") as u32,
                dynamic_stack: entry[".uses_dynamic_stack"].as_bool() == Some(true),
                instructions: (names.len() - padding) as u64,
                sums_in_hardware_order: names
                    .iter()
                    .any(|name| ["mfma", "wmma", "_dot"].iter().any(|part| name.contains(part))),
            })
        };
        entries.filter_map(kernel).filter(|kernel| kernel.instructions >= SMALLEST_BODY).collect()
    }

    /// The corpus keeps the needs of the Triton kernels that it builds in their file names.
    pub fn known_dynamic_lds(&self) -> u32 {
        let name = self.file.file_stem().unwrap().to_string_lossy();
        name.rsplit_once(".lds").map_or(0, |(_, bytes)| bytes.parse().unwrap())
    }
}

fn number(map: &Value, key: &str) -> u64 {
    map[key].as_u64().unwrap_or_else(|| panic!("the metadata has no {key}"))
}
