//! Checks all the code that can be reached, one function at a time.

use std::collections::{BTreeSet, HashMap, VecDeque};

use isa::{Family, Feature, Mode, Processor};

use crate::graph::{Builder, Start};
use crate::image::{Image, Kernel};
use crate::{Rule, banks, errata, finding::Findings, hazards, operands, usage::Usage, waits};

/// A way into the code. A function that is called in both wave sizes is checked in both.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Root {
    entry: u64,
    second_entry: Option<u64>,
    mode: Mode,
}

impl Root {
    fn of(kernel: &Kernel, processor: &Processor) -> Self {
        let descriptor = kernel.descriptor;
        let (entry, second_entry) = (descriptor.entry(), descriptor.second_entry(processor));
        Self { entry, second_entry, mode: descriptor.mode(processor) }
    }

    fn function(entry: u64, mode: Mode) -> Self {
        Self { entry, second_entry: None, mode }
    }
}

pub struct Program<'a> {
    image: &'a Image<'a>,
    /// What each root uses by itself, and what it calls.
    checked: HashMap<Root, (Usage, Vec<Root>)>,
    /// A bit for each word of code that some instruction covers.
    reached: Vec<u64>,
    pub code_bytes: u64,
}

impl<'a> Program<'a> {
    pub fn check(image: &'a Image<'a>, findings: &mut Findings) -> Self {
        let reached = vec![0; image.code_words().div_ceil(64)];
        let mut program = Self { image, checked: HashMap::new(), reached, code_bytes: 0 };
        let (processor, mut builder) = (image.target.processor, Builder::new(image));
        let kernels = image.kernels.iter().filter(|kernel| !kernel.is_empty);
        let kernels: VecDeque<_> = kernels.map(|kernel| Root::of(kernel, processor)).collect();

        // Nothing tells the wave size of a function that no kernel calls by name, so take that of the first kernel.
        let mode = kernels.front().map_or(processor.mode(), |kernel| kernel.mode);
        program.check_from(kernels, &mut builder, findings);
        let called: BTreeSet<_> = program.checked.keys().map(|root| root.entry).collect();
        let others = image.functions.keys().chain(image.pointers.values()).filter(|entry| !called.contains(entry));
        program.check_from(others.map(|&entry| Root::function(entry, mode)).collect(), &mut builder, findings);
        program.check_padding(findings);
        program
    }

    fn check_from(&mut self, mut roots: VecDeque<Root>, builder: &mut Builder, findings: &mut Findings) {
        while let Some(root) = roots.pop_front() {
            if self.checked.contains_key(&root) {
                continue;
            }
            let start = match self.image.functions.get(&root.entry) {
                Some(function) if function.is_kernel => Start::Kernel,
                Some(_) => Start::Function,
                None => Start::Label,
            };
            let entries: Vec<_> = [root.entry].into_iter().chain(root.second_entry).collect();
            let graph = builder.build(&entries, start, root.mode, findings);
            banks::resolve(graph, findings);

            let mut usage = Usage::default();
            for node in &graph.nodes {
                usage.add(node);
                operands::check(node, findings);
                errata::check(node, findings);
                self.mark(node.address, node.inst.size());
            }
            waits::check(graph, findings);
            hazards::check(graph, self.image.target, findings);

            let callees: Vec<_> = graph.callees.iter().map(|&entry| Root::function(entry, root.mode)).collect();
            roots.extend(&callees);
            self.checked.insert(root, (usage, callees));
        }
    }

    fn mark(&mut self, address: u64, size: usize) {
        let Some(word) = self.image.code_at(address).map(|code| code.word_number(address)) else { return };
        let (bits, bit) = (&mut self.reached[word / 64], 1 << (word % 64));
        self.code_bytes += if *bits & bit == 0 { size as u64 } else { 0 };
        *bits |= bit;
    }

    /// Instruction fetch runs ahead by this many bytes, which must be mapped.
    fn check_padding(&self, findings: &mut Findings) {
        let processor = self.image.target.processor;
        let padding = match processor.family {
            _ if processor.has(Feature::GFX90AInsts) => 1024,
            Family::Vega | Family::Cdna1 => 0,
            Family::Rdna1 | Family::Rdna2 => 3 * 64,
            _ => 3 * 128,
        };
        for code in &self.image.code {
            let mut tail =
                code.word_number(code.end().saturating_sub(padding).max(code.address))..code.word_number(code.end());
            if tail.any(|word| self.reached[word / 64] >> (word % 64) & 1 != 0) {
                let text = format!("the section that ends at {:#x} has code in its last {padding} bytes", code.end());
                findings.about(Rule::CodePadding, None, None, text);
            }
        }
    }

    /// What a kernel and all that it calls by name use.
    pub fn usage(&self, kernel: &Kernel) -> Usage {
        let mut roots = Vec::from_iter((!kernel.is_empty).then(|| Root::of(kernel, self.image.target.processor)));
        let (mut total, mut seen) = (Usage::default(), std::collections::HashSet::new());
        while let Some(root) = roots.pop() {
            if let Some((usage, callees)) = self.checked.get(&root).filter(|_| seen.insert(root)) {
                total = total.with(usage);
                roots.extend(callees);
            }
        }
        total
    }
}
