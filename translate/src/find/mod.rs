//! Finds the code: all that a kernel's entry, an exported name or a stored pointer can lead to.
//!
//! A *function* is a root and everything that direct control flow reaches from it, so code that two roots share is in
//! both. Indirect control flow need not be followed. Every address of code comes from a symbol, a relocation, a call or
//! `s_getpc_b64`, and once those give host addresses, so does every jump.

mod addresses;
mod scan;
mod trace;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(crate) use addresses::{Fix, Method};
use isa::{Inst, Mode};

use crate::elf::{Object, PRELOAD_ENTRY};
use crate::error::Blocker;
use crate::meaning::{self, Op};
use crate::pair::{Isas, Sizes};
use crate::{Error, parallel};

pub(crate) struct Function {
    pub root: u32,
    pub mode: Mode,
    /// The kernels that start at the root, by number.
    pub kernels: Vec<usize>,
    /// A kernel also starts [`PRELOAD_ENTRY`] bytes past the root.
    pub second_entry: bool,
    /// Its address can be had from a symbol or from memory, so any code at all may call it.
    pub escapes: bool,
    /// The places past the root that an indirect jump or a call can enter.
    pub entries: BTreeSet<u32>,
    pub code: Scanned,
}

/// What the instructions of a function tell.
#[derive(Default)]
pub(crate) struct Scanned {
    /// The bytes that control can reach, in order.
    pub runs: Vec<Range<u32>>,
    /// Where control can arrive other than from the instruction before, in order.
    pub labels: Vec<u32>,
    /// The labels that calls and indirect jumps enter, in order.
    pub entries: Vec<u32>,
    /// Where control would run off the code, in order. The wave ends there.
    pub ends: Vec<u32>,
    pub fixes: Vec<Fix>,
    /// The addresses of other functions, or in them, that this one builds.
    pub references: Vec<Reference>,
    pub calls_unknown: bool,
    pub reads_code: bool,
    /// Some instruction must be replaced.
    pub rewrites: bool,
    pub blocker: Option<Blocker>,
}

#[derive(Clone, Copy)]
pub(crate) struct Reference {
    pub address: u32,
    /// This function itself jumps there.
    pub called: bool,
    /// It does something else with the address, such as store it.
    pub escapes: bool,
}

impl Function {
    /// The instructions that control can reach, each with its address.
    pub fn instructions<'a>(&'a self, object: &'a Object, isas: &'a Isas) -> impl Iterator<Item = (u32, Inst)> + 'a {
        self.code.runs.iter().flat_map(move |run| {
            let decoded = isas.decoder.decode_all(&object.bytes_from(run.start)[..run.len()]);
            decoded.filter_map(|(offset, inst)| Some((run.start + offset as u32, inst.ok()?)))
        })
    }
}

/// Which function symbol or kernel each part of the code belongs to.
pub(crate) struct Owners<'a> {
    pub object: &'a Object<'a>,
    /// Starts in order, each with its end if a symbol gives one.
    extents: Vec<(u32, Option<u32>)>,
}

impl<'a> Owners<'a> {
    fn new(object: &'a Object<'a>) -> Self {
        let symbols = object
            .functions
            .iter()
            .map(|symbol| (symbol.address, (symbol.size > 0).then_some(symbol.address + symbol.size)));
        let mut extents: Vec<_> = symbols.chain(object.kernels.iter().map(|kernel| (kernel.entry, None))).collect();
        extents.sort_unstable_by_key(|&(start, end)| (start, std::cmp::Reverse(end)));
        extents.dedup_by_key(|extent| extent.0);
        // The code of a symbol inside another goes on to the end of the outer one.
        let mut outer: Option<u32> = None;
        for (start, end) in &mut extents {
            *end = (*end).max(outer.filter(|outer| *outer > *start));
            outer = *end;
        }
        Self { object, extents }
    }

    fn extent(&self, address: u32) -> Option<(u32, Option<u32>)> {
        let (start, end) = *self.extents[..self.extents.partition_point(|extent| extent.0 <= address)].last()?;
        let section = self.object.code_at(address.into())?;
        (start >= section.address && end.is_none_or(|end| address < end)).then_some((start, end))
    }

    /// The root of the function that has the address. Code with no symbol, as in a stripped object, is its own root.
    pub fn root_of(&self, address: u32) -> u32 {
        self.extent(address).map_or(address, |extent| extent.0)
    }

    pub fn has_symbol_at(&self, address: u32) -> bool {
        self.extent(address).is_some_and(|extent| extent.0 == address)
    }

    /// How far control can run on from an address.
    fn limit(&self, address: u32) -> u32 {
        let section = self.object.code_at(address.into()).map_or(address, |code| code.end());
        self.extent(address).and_then(|extent| extent.1).map_or(section, |end| end.min(section))
    }
}

pub(crate) struct Program<'a> {
    pub owners: Owners<'a>,
    /// In the order of their roots.
    pub functions: Vec<Function>,
}

impl Program<'_> {
    /// The number of the function that has the address, if that function is in use.
    pub fn function_of(&self, address: u32) -> Option<usize> {
        self.functions.binary_search_by_key(&self.owners.root_of(address), |function| function.root).ok()
    }
}

/// Every function that a compiler makes starts by waiting for its caller's loads.
pub(crate) fn looks_compiled(object: &Object, address: u32, isas: &Isas) -> bool {
    let first = isas.decoder.decode(object.bytes_from(address));
    first.is_ok_and(|inst| matches!(meaning::op(inst.form()), Op::S_WAITCNT | Op::S_WAIT_LOADCNT_DSCNT))
}

/// Clang gives a kernel that cannot be reached no code at all: it shares its address with whatever follows.
fn is_empty(object: &Object, kernel: usize) -> bool {
    let (entry, name) = (object.kernels[kernel].entry, object.kernels[kernel].name);
    let here = &object.functions[object.functions.partition_point(|symbol| symbol.address < entry)..];
    let here = here.iter().take_while(|symbol| symbol.address == entry);
    let shadowed = here.clone().any(|symbol| symbol.size > 0) && here.clone().any(|s| s.size == 0 && s.name == name);
    shadowed || object.code_at(entry.into()).is_none()
}

/// The functions found so far, and those that must be scanned, or scanned again for a new entry.
struct Search<'a> {
    owners: Owners<'a>,
    functions: BTreeMap<u32, Function>,
    stale: BTreeSet<u32>,
}

impl Search<'_> {
    fn function(&mut self, root: u32, mode: Mode) -> &mut Function {
        self.functions.entry(root).or_insert_with(|| {
            self.stale.insert(root);
            let (kernels, entries, code) = Default::default();
            Function { root, mode, kernels, second_entry: false, escapes: false, entries, code }
        })
    }

    fn reach(&mut self, address: u32, mode: Mode, escapes: bool) {
        let root = self.owners.root_of(address);
        let function = self.function(root, mode);
        function.escapes |= escapes;
        if address != root && function.entries.insert(address) {
            self.stale.insert(root);
        }
    }
}

pub(crate) fn find<'a>(object: &'a Object<'a>, sizes: &Sizes, jobs: usize) -> Result<Program<'a>, Error> {
    let guest = object.target.processor;
    let mut search = Search { owners: Owners::new(object), functions: BTreeMap::new(), stale: BTreeSet::new() };
    for (number, kernel) in object.kernels.iter().enumerate().filter(|&(number, _)| !is_empty(object, number)) {
        let function = search.function(kernel.entry, kernel.descriptor.mode(guest));
        function.kernels.push(number);
        function.second_entry |= kernel.descriptor.has_second_entry(guest);
    }
    let usual = object.kernels.first().map_or(guest.mode(), |kernel| kernel.descriptor.mode(guest));
    for symbol in object.functions.iter().filter(|symbol| symbol.exported && object.is_code(symbol.address.into())) {
        if search.functions.get(&symbol.address).is_none_or(|function| function.kernels.is_empty()) {
            search.reach(symbol.address, usual, true);
        }
    }
    for pointer in object.code_pointers()? {
        search.reach(pointer, usual, true);
    }

    while !search.stale.is_empty() {
        let round: Vec<_> = std::mem::take(&mut search.stale).into_iter().collect();
        let scanned = parallel::map(jobs, &round, |_, root| {
            let function = &search.functions[root];
            let second = function.second_entry.then(|| function.root + PRELOAD_ENTRY);
            scan::scan(function, second, &search.owners, sizes.get(function.mode))
        });
        for (root, code) in round.into_iter().zip(scanned) {
            let mode = search.functions[&root].mode;
            code.references.iter().for_each(|to| search.reach(to.address, mode, to.escapes));
            search.function(root, mode).code = code;
        }
    }
    Ok(Program { owners: search.owners, functions: search.functions.into_values().collect() })
}
