//! The metadata note.

use std::collections::HashMap;

use isa::Target;
use rmpv::{ValueRef, decode::read_value_ref_with_max_depth};

use crate::{Rule, finding::Findings, image::Image};

/// Real notes nest five deep, and the reader counts some levels twice.
const DEPTH: usize = 32;

/// The numbers that the note gives for one kernel.
pub struct Record<'a>(Vec<(&'a [u8], u64)>);

impl Record<'_> {
    pub fn get(&self, key: &str) -> Option<u64> {
        self.0.iter().find(|(name, _)| *name == key.as_bytes()).map(|&(_, value)| value)
    }
}

fn text<'a>(value: &ValueRef<'a>) -> Option<&'a str> {
    if let ValueRef::String(text) = value { text.into_str() } else { None }
}

fn entries<'a, 'b>(map: &'b ValueRef<'a>) -> impl Iterator<Item = (&'a str, &'b ValueRef<'a>)> {
    let entries = if let ValueRef::Map(entries) = map { entries.as_slice() } else { &[] };
    entries.iter().filter_map(|(key, value)| Some((text(key)?, value)))
}

fn get<'a, 'b>(map: &'b ValueRef<'a>, key: &str) -> Option<&'b ValueRef<'a>> {
    entries(map).find(|(name, _)| *name == key).map(|(_, value)| value)
}

fn kernels_of<'a, 'b>(root: &'b ValueRef<'a>) -> &'b [ValueRef<'a>] {
    if let Some(ValueRef::Array(kernels)) = get(root, "amdhsa.kernels") { kernels } else { &[] }
}

/// The records by kernel name. Checks what concerns the file as a whole.
pub fn read<'a>(image: &Image<'a>, findings: &mut Findings) -> HashMap<&'a [u8], Record<'a>> {
    let mut records = HashMap::new();
    let mut fault = |kernel, text| findings.about(Rule::Metadata, kernel, None, text);
    let kernels: std::collections::HashSet<_> = image.kernels.iter().map(|kernel| kernel.name).collect();
    for mut note in image.metadata.iter().copied() {
        let Ok(root) = read_value_ref_with_max_depth(&mut note, DEPTH) else {
            fault(None, "the note is not valid MessagePack".into());
            continue;
        };
        if let Some(id) = get(&root, "amdhsa.target").and_then(text) {
            // The triple before the processor has more than one spelling.
            let named = id.find("-gfx").and_then(|at| id[at + 1..].parse::<Target>().ok());
            if named.is_none_or(|named| named.to_string() != image.target.to_string()) {
                fault(None, format!("the note is for {id:?}, the header for {}", image.target));
            }
        }
        for kernel in kernels_of(&root) {
            let symbol = get(kernel, ".symbol").and_then(text).unwrap_or_default().as_bytes();
            let Some(name) = symbol.strip_suffix(b".kd").filter(|name| kernels.contains(name)) else {
                fault(Some(symbol), "the note names a descriptor that the file lacks".into());
                continue;
            };
            let numbers = entries(kernel).filter_map(|(key, value)| Some((key.as_bytes(), value.as_u64()?)));
            records.insert(name, Record(numbers.collect()));
        }
    }
    records
}
