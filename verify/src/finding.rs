//! Findings, and how they print.

use std::{collections::HashSet, fmt};

use isa::{File, Inst, Reg};

use crate::{Rule, Rules, image::Image, node::Node};

/// A place in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// As the ELF file numbers it, and `llvm-objdump` prints it.
    pub address: u64,
    /// None where the bytes are no instruction.
    pub inst: Option<Inst>,
}

/// What keeps two instructions apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    WaitStates,
    Valus,
    SgprWrites,
}

/// What a finding adds to its rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Detail {
    None,
    /// Too little lies between the cause and the instruction on some path.
    Gap {
        needed: u8,
        found: u8,
        unit: Unit,
    },
    /// The counter must first have fallen to `at_most`.
    Wait {
        counter: &'static str,
        at_most: u8,
    },
    /// The registers at fault.
    Register(Reg),
    /// Any text from the input is already escaped.
    Text(String),
}

/// One breach of one rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: Rule,
    /// The kernel or function, as the file spells it. Printing the finding escapes it.
    pub symbol: Option<String>,
    /// The instruction that goes wrong. Findings about descriptors and metadata have none.
    pub at: Option<Site>,
    /// The earlier instruction that it conflicts with.
    pub cause: Option<Site>,
    pub detail: Detail,
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:#x}", self.address)?;
        self.inst.map_or(Ok(()), |inst| write!(f, ": {inst}"))
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Gap { needed, found, unit } => {
                let unit = match unit {
                    Unit::WaitStates => "wait states",
                    Unit::Valus => "VALUs",
                    Unit::SgprWrites => "SGPR writes",
                };
                write!(f, "{unit} between them: {found} of {needed}")
            }
            Self::Wait { counter, at_most } => write!(f, "needs {counter}({at_most})"),
            Self::Register(reg) => {
                let file = match reg.file {
                    File::Scalar => 's',
                    File::Vector => 'v',
                    File::Accumulator => 'a',
                };
                match reg.count {
                    0 | 1 => write!(f, "{file}{}", reg.index),
                    _ => write!(f, "{file}[{}:{}]", reg.index, reg.end() - 1),
                }
            }
            Self::Text(text) => f.write_str(text),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.rule, self.rule.trigger())?;
        if let Some(symbol) = &self.symbol {
            write!(f, "\n  in `{}`", symbol.escape_debug())?;
        }
        if let Some(cause) = &self.cause {
            write!(f, "\n  after {cause}")?;
        }
        if let Some(at) = &self.at {
            write!(f, "\n  at {at}")?;
        }
        if self.detail != Detail::None {
            write!(f, "\n  detail: {}", self.detail)?;
        }
        write!(f, "\n  cure: {}", self.rule.cure())
    }
}

/// Collects findings: one for each rule and instruction, however many paths lead there.
pub(crate) struct Findings {
    pub rules: Rules,
    seen: HashSet<(Rule, u64)>,
    list: Vec<Finding>,
}

impl Findings {
    pub fn new(rules: Rules) -> Self {
        Self { rules, seen: HashSet::new(), list: Vec::new() }
    }

    pub fn wants(&self, rule: Rule) -> bool {
        self.rules == Rules::Strict || !rule.is_strict()
    }

    #[cold]
    pub fn at_site(&mut self, rule: Rule, at: Site, cause: Option<Site>, detail: Detail) {
        if self.wants(rule) && self.seen.insert((rule, at.address)) {
            self.list.push(Finding { rule, symbol: None, at: Some(at), cause, detail });
        }
    }

    pub fn at(&mut self, rule: Rule, node: &Node) {
        self.at_site(rule, node.site(), None, Detail::None);
    }

    pub fn between(&mut self, rule: Rule, cause: &Node, node: &Node, detail: Detail) {
        self.at_site(rule, node.site(), Some(cause.site()), detail);
    }

    /// A finding about a kernel as a whole, or with no name about the file.
    pub fn about(&mut self, rule: Rule, kernel: Option<&[u8]>, at: Option<Site>, text: String) {
        if self.wants(rule) {
            let symbol = kernel.map(|name| String::from_utf8_lossy(name).into_owned());
            self.list.push(Finding { rule, symbol, at, cause: None, detail: Detail::Text(text) });
        }
    }

    pub fn finish(mut self, image: &Image) -> Vec<Finding> {
        for finding in self.list.iter_mut().filter(|finding| finding.symbol.is_none()) {
            let name = finding.at.and_then(|at| image.name_around(at.address));
            finding.symbol = name.map(|name| String::from_utf8_lossy(name).into_owned());
        }
        self.list.sort_by_key(|finding| (finding.at.map(|at| at.address), finding.rule));
        self.list
    }
}
