//! Finds the instructions of one function and the edges between them.
//!
//! A callee with a function symbol obeys the calling convention and is checked apart. Any other callee is a subroutine
//! that shares its caller's state, so it is copied into the graph once for each call. The strict rules have the first
//! level of functions copied in as well, to see hazards that span a call or a return.

use std::collections::{BTreeMap, BTreeSet};

use isa::{Decoder, Mode, Name, Reg, Role};

use crate::address::{self, Built, calls_by_register, jumps_by_register};
use crate::image::{Code, Image};
use crate::{Detail, Rule, Rules, Site, finding::Findings, kind::Kind, node::Node};

/// Where the calling convention keeps the return address.
const RETURN_ADDRESS: Reg = Reg::scalar(30, 2);
/// Calls that are deeper than this, or that come after this many copied instructions, are not copied in.
const COPY_DEPTH: usize = 4;
const COPY_BUDGET: usize = 1 << 19;
const ABORT_TRAP: u32 = 2;

/// What is known of the state in which code is entered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// Nothing is in flight.
    Kernel,
    /// The caller may have left anything in flight.
    Function,
    /// A label that is reached by means unknown. It gets the benefit of the doubt.
    Label,
}

pub struct Graph {
    pub nodes: Vec<Node>,
    /// For each node, its place in the flow of the function: its address, or in a copy that of the call.
    pub order: Vec<u64>,
    pub entries: Vec<u32>,
    pub start: Start,
    pub mode: Mode,
    /// Every kind that occurs.
    pub kinds: Kind,
    /// The code outside the graph that it calls or takes the address of.
    pub callees: BTreeSet<u64>,
}

impl Graph {
    /// The node that every path passes just before this one.
    pub fn before(&self, index: usize) -> Option<&Node> {
        if self.nodes[index].is_label { None } else { self.nodes.get(index.checked_sub(1)?) }
    }

    pub fn after(&self, node: &Node) -> Option<&Node> {
        node.next.map(|next| &self.nodes[next as usize])
    }
}

/// One copy of a function or subroutine, while it is being found.
#[derive(Default)]
struct Body {
    entry: u64,
    first_node: usize,
    /// The address of the outermost call that it was copied for.
    call_site: Option<u64>,
    /// Labels yet to be visited, each with a node that jumps there.
    wanted: BTreeSet<(u64, u32)>,
    built: Vec<Built>,
    /// The jumps and calls by register that no address was seen to reach.
    unresolved: Vec<u32>,
    /// The nodes that call, with their callees.
    calls: BTreeMap<u32, BTreeSet<u64>>,
    /// The nodes by which it is left.
    exits: Vec<u32>,
}

pub struct Builder<'a> {
    image: &'a Image<'a>,
    /// For each word of code, the node that last started there. A stale entry fails a check of the node's address.
    node_at: Vec<u32>,
    copied: usize,
    graph: Graph,
}

impl<'a> Builder<'a> {
    pub fn new(image: &'a Image<'a>) -> Self {
        let graph = Graph {
            nodes: Vec::new(),
            order: Vec::new(),
            entries: Vec::new(),
            start: Start::Label,
            mode: image.target.processor.mode(),
            kinds: Kind::empty(),
            callees: BTreeSet::new(),
        };
        Self { image, node_at: vec![u32::MAX; image.code_words()], copied: 0, graph }
    }

    /// The first entry is the function's own address.
    pub fn build(&mut self, entries: &[u64], start: Start, mode: Mode, findings: &mut Findings) -> &mut Graph {
        self.graph.nodes.clear();
        self.graph.order.clear();
        self.graph.callees.clear();
        (self.graph.start, self.graph.mode, self.copied) = (start, mode, 0);

        let mut body = Body { entry: entries[0], ..Body::default() };
        self.graph.entries = entries.iter().filter_map(|&entry| self.visit(&mut body, entry, findings)).collect();
        self.complete(&mut body, 0, findings);
        for exit in body.exits {
            let node = &mut self.graph.nodes[exit as usize];
            match start {
                _ if node.is(Kind::CALLS_OUT) => {}
                Start::Function if node.reg(Role::Src0) == Some(RETURN_ADDRESS) => node.kind |= Kind::RETURNS,
                Start::Kernel => findings.at(Rule::UnknownJump, node),
                Start::Function | Start::Label => {}
            }
        }
        self.graph.kinds = self.graph.nodes.iter().fold(Kind::empty(), |kinds, node| kinds | node.kind);
        &mut self.graph
    }

    fn find(&self, body: &Body, code: &Code, address: u64) -> Option<u32> {
        let index = self.node_at[code.word_number(address)];
        let node = self.graph.nodes.get(index as usize)?;
        (index as usize >= body.first_node && node.address == address).then_some(index)
    }

    /// The node at a label. If it is new, so is all that it falls through to.
    fn visit(&mut self, body: &mut Body, label: u64, findings: &mut Findings) -> Option<u32> {
        let code = self.image.code_at(label)?;
        let index = self.find(body, code, label).or_else(|| self.decode_run(body, code, label, findings))?;
        self.graph.nodes[index as usize].is_label = true;
        Some(index)
    }

    /// Where falling through from this address leaves the function.
    fn limit(&self, code: &Code, address: u64) -> u64 {
        let functions = &self.image.functions;
        let own_end = functions.range(..=address).next_back().map(|(entry, own)| entry.saturating_add(own.size));
        let next_entry = functions.range(address + 1..).next().map(|(&entry, _)| entry);
        own_end.filter(|&end| end > address).into_iter().chain(next_entry).fold(code.end(), u64::min)
    }

    fn decode_run(&mut self, body: &mut Body, code: &Code, start: u64, findings: &mut Findings) -> Option<u32> {
        let (decoder, limit) = (Decoder::of(self.graph.mode), self.limit(code, start));
        let (first, mut address, mut previous) = (self.graph.nodes.len(), start, None::<usize>);
        loop {
            let index = self.graph.nodes.len();
            let inst = match decoder.decode(code.from(address)) {
                Ok(inst) => inst,
                Err(error) => {
                    let site = Site { address, inst: None };
                    findings.at_site(Rule::UnknownInstruction, site, None, Detail::Text(error.to_string()));
                    break;
                }
            };
            if let Some(previous) = previous.replace(index) {
                self.graph.nodes[previous].next = Some(index as u32);
            }
            self.node_at[code.word_number(address)] = index as u32;
            self.graph.nodes.push(Node::new(inst, address));
            self.graph.order.push(body.call_site.unwrap_or(address));
            address += inst.size() as u64;
            if inst.encoding().is_scalar_alu() && !self.note_flow(body, index as u32) {
                break;
            }
            if address >= limit {
                // A call that never returns may be a function's last instruction.
                if !body.calls.contains_key(&(index as u32)) && inst.name() != Name::S_TRAP {
                    findings.at(Rule::MissingEnd, &self.graph.nodes[index]);
                }
                break;
            }
            if let Some(known) = self.find(body, code, address) {
                self.graph.nodes[index].next = Some(known);
                self.graph.nodes[known as usize].is_label = true;
                break;
            }
        }
        previous.map(|_| first as u32)
    }

    /// Records where a scalar instruction leads, and tells whether it also falls through.
    fn note_flow(&self, body: &mut Body, index: u32) -> bool {
        let node = &self.graph.nodes[index as usize];
        let (inst, name) = (&node.inst, node.name());
        match name {
            _ if node.is(Kind::BRANCH) => {
                body.wanted.insert((address::label(inst, node.end()), index));
                name != Name::S_BRANCH
            }
            Name::S_ADD_PC_I64 => {
                // A 32-bit literal is signed here.
                let offset = inst.constant(Role::Src0).map(|n| if inst.size() == 8 { n as i32 as u64 } else { n });
                body.wanted.extend(offset.map(|offset| (node.end().wrapping_add(offset), index)));
                false
            }
            Name::S_CALL_B64 | Name::S_CALL_I64 => {
                body.calls.entry(index).or_default().insert(address::label(inst, node.end()));
                true
            }
            _ if address::reads_pc(name) => {
                body.built.extend(address::follow(self.image, inst, node.end()));
                true
            }
            _ if calls_by_register(name) => {
                body.calls.entry(index).or_default();
                true
            }
            _ if jumps_by_register(name) => {
                body.unresolved.push(index);
                false
            }
            // On gfx11 this trap may do nothing.
            Name::S_TRAP => node.immediate() != ABORT_TRAP || self.graph.mode.processor().generation() == 11,
            Name::S_ENDPGM | Name::S_ENDPGM_SAVED | Name::S_ENDPGM_ORDERED_PS_DONE | Name::S_CODE_END => false,
            Name::S_RFE_B64 | Name::S_RFE_I64 | Name::S_RFE_RESTORE_B64 => false,
            _ => true,
        }
    }

    fn is_function(&self, address: u64) -> bool {
        self.image.functions.contains_key(&address)
    }

    /// The labels whose addresses were built and left for later: in this pair of SGPRs, or with None in any.
    fn parked<'b>(&'b self, body: &'b Body, pair: Option<Reg>) -> impl Iterator<Item = u64> + 'b {
        let is_parked =
            move |built: &&Built| built.taken_at.is_none() && pair.is_none_or(|pair| pair.index == built.pair);
        let addresses = body.built.iter().filter(is_parked).map(|built| built.value);
        addresses.filter(|&label| self.image.code_at(label).is_some() && !self.is_function(label))
    }

    /// Where a jump by register may lead, if no address was seen to reach it.
    fn guess(&self, body: &Body, jump: &Node) -> Vec<u64> {
        let pair = jump.reg(Role::Src0);
        let labels = Vec::from_iter(self.parked(body, pair));
        // A kernel has nowhere to return to, so the address must have come by way of other registers.
        if labels.is_empty() && self.is_kernel(body) { self.parked(body, None).collect() } else { labels }
    }

    fn is_kernel(&self, body: &Body) -> bool {
        self.graph.start == Start::Kernel && body.call_site.is_none()
    }

    /// Visits every label of a body, then settles its calls.
    fn complete(&mut self, body: &mut Body, depth: usize, findings: &mut Findings) {
        let (mut followed, mut seen_built) = (BTreeSet::new(), 0);
        let mut taken = BTreeMap::<u64, BTreeSet<u64>>::new();
        loop {
            while let Some((label, from)) = body.wanted.pop_first() {
                if followed.insert((label, from)) {
                    self.jump(body, from, label, findings);
                }
            }
            for built in &body.built[std::mem::replace(&mut seen_built, body.built.len())..] {
                if let Some(at) = built.taken_at {
                    taken.entry(at).or_default().insert(built.value);
                }
            }
            let mut wanted = BTreeSet::new();
            for &from in &body.unresolved {
                let node = &self.graph.nodes[from as usize];
                match taken.get(&node.address) {
                    Some(labels) => wanted.extend(labels.iter().map(|&label| (label, from))),
                    None => wanted.extend(self.guess(body, node).into_iter().map(|label| (label, from))),
                }
            }
            body.wanted = &wanted - &followed;
            if body.wanted.is_empty() {
                break;
            }
        }
        let leads_nowhere = |node: &Node| node.jumps.is_empty() && !node.is(Kind::CALLS_OUT);
        body.exits.extend(body.unresolved.iter().filter(|&&from| leads_nowhere(&self.graph.nodes[from as usize])));
        for &(label, from) in &followed {
            if self.is_inside_instruction(body, label) {
                findings.at(Rule::BranchTarget, &self.graph.nodes[from as usize]);
            }
        }

        let mut reached: BTreeSet<_> = followed.iter().map(|&(label, _)| label).collect();
        for (call, mut callees) in std::mem::take(&mut body.calls) {
            let node = &self.graph.nodes[call as usize];
            callees.extend(taken.get(&node.address).into_iter().flatten());
            if let Some(pair) = node.reg(Role::Src0) {
                callees.extend(self.parked(body, Some(pair)));
            }
            reached.extend(&callees);
            self.call(body, call, &callees, depth, findings);
        }
        for built in body.built.iter().filter(|built| !reached.contains(&built.value)) {
            let pointee = self.image.pointers.get(&built.value).copied().unwrap_or(built.value);
            // Any other address in the code may be that of data.
            if self.is_function(pointee) {
                self.graph.callees.insert(pointee);
            }
        }
    }

    fn is_inside_instruction(&self, body: &Body, label: u64) -> bool {
        (1..5).filter_map(|words| label.checked_sub(4 * words)).any(|address| {
            let index = self.image.code_at(address).and_then(|code| self.find(body, code, address));
            index.is_some_and(|index| self.graph.nodes[index as usize].end() > label)
        })
    }

    fn jump(&mut self, body: &mut Body, from: u32, label: u64, findings: &mut Findings) {
        if self.image.code_at(label).is_none() {
            findings.at(Rule::BranchTarget, &self.graph.nodes[from as usize]);
        } else if label != body.entry && self.is_function(label) && self.graph.nodes[from as usize].next.is_none() {
            // A tail call.
            self.graph.nodes[from as usize].kind |= Kind::CALLS_OUT;
            self.graph.callees.insert(label);
            body.exits.push(from);
        } else if let Some(to) = self.visit(body, label, findings) {
            self.graph.nodes[from as usize].jumps.push(to);
        }
    }

    fn call(&mut self, body: &Body, call: u32, callees: &BTreeSet<u64>, depth: usize, findings: &mut Findings) {
        if callees.iter().any(|&callee| self.image.code_at(callee).is_none()) {
            findings.at(Rule::BranchTarget, &self.graph.nodes[call as usize]);
        }
        let copies_functions = depth == 0 && findings.rules == Rules::Strict;
        let copies = !callees.is_empty()
            && depth < COPY_DEPTH
            && self.copied < COPY_BUDGET
            && callees.iter().all(|&callee| copies_functions || !self.is_function(callee));
        let apart = callees.iter().filter(|&callee| !copies || self.image.functions.contains_key(callee));
        self.graph.callees.extend(apart);
        let node = &mut self.graph.nodes[call as usize];
        if !copies {
            node.kind |= Kind::CALLS_OUT;
            return;
        }
        let (resume, call_site) = (node.next.take(), body.call_site.or(Some(node.address)));
        for &entry in callees {
            let mut copy = Body { entry, first_node: self.graph.nodes.len(), call_site, ..Body::default() };
            let first = self.visit(&mut copy, entry, findings);
            self.graph.nodes[call as usize].jumps.extend(first);
            let copied = self.copied;
            self.complete(&mut copy, depth + 1, findings);
            self.copied = copied + self.graph.nodes.len() - copy.first_node;
            copy.exits.iter().for_each(|&exit| self.graph.nodes[exit as usize].jumps.extend(resume));
        }
        if let Some(resume) = resume {
            self.graph.nodes[resume as usize].is_label = true;
        }
    }
}
