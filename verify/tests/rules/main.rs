//! One test for each rule, under its name, from the cases in the `.s` files beside this one.
//!
//! `== rule` starts a rule's cases, and `-- targets` a case, which is the body of a kernel. Each case is built as it
//! should be, and must pass; and with its fault, when exactly that rule must be found. A case that has no fault is a
//! near miss. The distances are those of the rule's source.
//!
//! | Line | Meaning |
//! |---|---|
//! | `+ text`, `- text` | Only in the sound version; only in the faulty one |
//! | `? text` | A cure. Faulty if it is missing, and if a branch can skip it |
//! | `~ N [instruction]` | N are needed, by default `s_nop 0`. Faulty with one fewer, also along a branch |
//! | `function @name` | Starts a function. `@` makes a name unique |
//! | `.amdhsa_name value`, `note .key: value` | A setting of the descriptor; of the metadata |
//! | `flip OFFSET BITS` | Inverts bits of the descriptor's word at that offset, both in hex |
//! | `bare` | Leaves out the opening that gfx1250 kernels need |

#[path = "../common/mod.rs"]
mod common;
mod kernels;

use std::{fs, path::Path};

use kernels::Kernel;
use libtest_mimic::{Arguments, Failed, Trial};
use rjitsu_verify::{Rule, Rules, check};

const FILES: [&str; 7] = [
    include_str!("flow.s"),
    include_str!("waits.s"),
    include_str!("gfx9.s"),
    include_str!("mfma.s"),
    include_str!("rdna.s"),
    include_str!("operands.s"),
    include_str!("launch.s"),
];

/// A way to build a case.
#[derive(Clone, Copy, Debug)]
struct Version {
    is_faulty: bool,
    /// The path that matters crosses a branch.
    branches: bool,
}

/// The text of one line in this version.
fn expand(line: &str, Version { is_faulty, branches }: Version) -> String {
    let (mark, text) = line.split_once(' ').unwrap_or_default();
    match mark {
        "+" | "?" | "-" if !branches && is_faulty != (mark == "-") => String::new(),
        "+" | "-" => text.into(),
        "?" if is_faulty => format!("s_cbranch_scc0 1f\n{text}\n1:"),
        "?" if branches => format!("s_branch 1f\ns_endpgm\n1:\n{text}"),
        "?" => text.into(),
        "~" => {
            let (count, filler) = text.split_once(' ').unwrap_or((text, "s_nop 0"));
            let count = count.parse::<usize>().unwrap() - usize::from(is_faulty);
            let fill = |count| format!("{filler}\n").repeat(count);
            // The branch is itself a wait state, and the other way round it is long enough.
            match count.checked_sub((filler == "s_nop 0").into()) {
                Some(rest) if branches => format!("s_cbranch_scc0 1f\n{}1:\n{}", fill(20), fill(rest)),
                _ => fill(count),
            }
        }
        _ => line.into(),
    }
}

fn versions(body: &str) -> impl Iterator<Item = Version> {
    let has = |marks: &[&str]| body.lines().any(|line| marks.iter().any(|mark| line.trim().starts_with(mark)));
    let (has_path, has_fault) = (has(&["? ", "~ "]), has(&["? ", "~ ", "+ ", "- "]));
    let all = [(false, false), (true, false), (false, true), (true, true)];
    let all = all.into_iter().map(|(is_faulty, branches)| Version { is_faulty, branches });
    all.filter(move |version| (has_fault || !version.is_faulty) && (has_path || !version.branches))
}

/// The rule's cases, as their targets and their bodies.
fn cases(rule: Rule) -> impl Iterator<Item = (&'static str, &'static str)> {
    let sections = FILES.iter().flat_map(|file| file.split("\n== ").skip(1));
    let own = sections.filter(move |section| section.lines().next() == Some(rule.name()));
    own.flat_map(|section| section.split("\n-- ").skip(1)).map(|case| case.split_once('\n').unwrap())
}

fn test(rule: Rule) -> Result<(), Failed> {
    let mut by_target = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (heading, body) in cases(rule) {
        let rules = if rule.is_strict() || heading.ends_with(" strict") { Rules::Strict } else { Rules::Llvm };
        for target in heading.split(' ').filter(|word| *word != "strict") {
            by_target.entry(target).or_default().extend(versions(body).map(|version| (body, version, rules)));
        }
    }
    if !by_target.values().flatten().any(|(_, version, _)| version.is_faulty) {
        return Err("no case breaks this rule".into());
    }
    let mut failures = Vec::new();
    for (target, builds) in by_target {
        let texts = builds.iter().map(|&(body, version, _)| {
            body.lines().map(|line| expand(line.trim(), version) + "\n").collect::<String>()
        });
        let kernels: Vec<_> = texts.enumerate().map(|(n, text)| Kernel::new(format!("case{n}_"), &text)).collect();
        let image = kernels::build(target, &kernels);
        let [usual, strict] = [Rules::Llvm, Rules::Strict].map(|rules| check(&image, rules).unwrap().findings);
        for (kernel, (body, version, rules)) in kernels.iter().zip(builds) {
            let found = |findings: &[rjitsu_verify::Finding]| {
                let own =
                    findings.iter().filter(|found| found.symbol.as_ref().is_none_or(|s| s.starts_with(&kernel.name)));
                own.cloned().collect::<Vec<_>>()
            };
            let (usual, applied) = (found(&usual), found(if rules == Rules::Strict { &strict } else { &usual }));
            let is_right = applied.is_empty() != version.is_faulty && applied.iter().all(|found| found.rule == rule);
            if !is_right || (rules == Rules::Strict && !usual.is_empty()) {
                let found: String = applied.iter().map(|finding| format!("{finding}\n")).collect();
                failures.push(format!("{target}, {version:?}:\n{body}\nfound:\n{found}"));
            }
        }
    }
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

/// This rule is about the whole section, so it needs files of its own.
fn code_padding() -> Result<(), Failed> {
    for (target, words) in [("gfx942", 256), ("gfx1030", 48), ("gfx1100", 96)] {
        for (words, expected) in [(words, None), (words - 1, Some(Rule::CodePadding))] {
            let image = common::build(target, &format!(".type f,@function\nf: s_endpgm\n.fill {words}, 4, 0"));
            let found = check(&image, Rules::Strict).unwrap().findings;
            assert_eq!(Vec::from_iter(found.iter().map(|finding| finding.rule)), Vec::from_iter(expected), "{target}");
        }
    }
    Ok(())
}

/// `RJITSU_BLESS=1` rewrites the page.
fn the_manual_lists_every_rule() -> Result<(), Failed> {
    let mut page = String::from("# The checker's rules\n\nThis page is made from `verify/src/rule.rs`. ");
    page += "See [verify.md](verify.md) for the terms. A bare name\nunder Source is a function or a feature of ";
    page += "LLVM 22's AMDGPU target. Other sources are cited at second hand.\n";
    page += "No rule was tried on a GPU.\n";
    for (title, is_strict) in [("Always applied", false), ("Applied with `--strict`", true)] {
        page += &format!("\n## {title}\n\n| Rule | Targets | Trigger | Cure | Source |\n|---|---|---|---|---|\n");
        for rule in Rule::ALL.iter().filter(|rule| rule.is_strict() == is_strict) {
            page += &format!(
                "| `{rule}` | {} |\n",
                [rule.targets(), rule.trigger(), rule.cure(), rule.source()].join(" | ")
            );
        }
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/verify-rules.md");
    if std::env::var_os("RJITSU_BLESS").is_some() {
        fs::write(&path, &page)?;
    }
    if fs::read_to_string(path)? == page {
        Ok(())
    } else {
        Err("docs/verify-rules.md is stale; set RJITSU_BLESS=1".into())
    }
}

fn main() {
    let trial = |&rule: &Rule| match rule {
        Rule::CodePadding => Trial::test(rule.name(), code_padding),
        _ => Trial::test(rule.name(), move || test(rule)),
    };
    let mut trials: Vec<_> = Rule::ALL.iter().map(trial).collect();
    trials.push(Trial::test("the_manual_lists_every_rule", the_manual_lists_every_rule));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
