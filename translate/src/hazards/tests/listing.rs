//! Tests written as assembly, with the padding that is expected.

use isa::Inst;
use object::{Object as _, ObjectSection as _};

use super::{CONDITIONS, assemble, body_of, decode, isas};
use crate::hazards::{self, Conditions};

/// For each of the hosts and each case, takes out what is marked `+`, and requires the pass to put just that back.
///
/// A case is a kernel, with `;` between instructions. Those marked `old` are the guest's, and the others new. Each gets
/// an old `s_sleep` at its start and an `s_endpgm` at its end, unless it begins with `entry` or `callee`.
#[track_caller]
pub(super) fn check(hosts: &str, cases: &[&str]) {
    check_with(CONDITIONS, hosts, cases);
}

#[track_caller]
pub(super) fn check_with(conditions: Conditions, hosts: &str, cases: &[&str]) {
    let lines_of = |case: &str| {
        let bare = case.strip_prefix("entry;").or(case.strip_prefix("callee;"));
        let whole = bare.map_or(format!("old s_sleep 0; {case}; old s_endpgm"), String::from);
        whole.split(';').map(|line| line.trim().to_owned()).collect::<Vec<_>>()
    };
    let listings: Vec<_> = cases.iter().map(|case| lines_of(case)).collect();
    let source = listings.iter().flatten().map(|line| line.trim_start_matches("old ").trim_start_matches('+'));
    let source = source.collect::<Vec<_>>().join("\n");
    for host in hosts.split(' ') {
        let isas = isas(host);
        let object = assemble(isas.host, &source);
        let object = object::read::elf::ElfFile64::<object::Endianness>::parse(&*object).unwrap();
        let mut code = decode(&isas, object.section_by_name(".text").unwrap().data().unwrap()).into_iter();
        for (case, listing) in cases.iter().zip(&listings) {
            let lines: Vec<_> = listing.iter().filter(|line| !line.ends_with(':')).collect();
            let expected: Vec<_> = code.by_ref().take(lines.len()).collect();
            let mut body =
                body_of(&expected, |n, _| (!lines[n].starts_with('+')).then(|| !lines[n].starts_with("old ")));
            body.blocks[0].entered = case.starts_with("callee;");
            hazards::insert(&mut body, &isas, conditions);
            let found: Vec<_> = body.items.iter().map(|item| item.inst.to_string()).collect();
            let expected: Vec<_> = expected.iter().map(Inst::to_string).collect();
            assert!(found == expected, "on {host}\nexpected: {}\n   found: {}", expected.join("; "), found.join("; "));
        }
    }
}
