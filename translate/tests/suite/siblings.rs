//! Pairs that need only a new label.

use isa::{Processor, Target};
use object::{Object, ObjectSection, ObjectSegment};
use rjitsu_translate::{Pair, Report, Status};

use crate::build::{self, inspect};
use crate::{corpus, judge};

/// Chips in one group are alike in every feature of LLVM's.
const TWINS: [&str; 5] = [
    "gfx900 gfx902 gfx909 gfx90c",
    "gfx1011 gfx1012",
    "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036",
    "gfx1150 gfx1152",
    "gfx1200 gfx1201",
];
/// The hosts have more instructions, more registers or fewer errata than the guests.
const ONE_WAY: [(&str, &str); 5] = [
    ("gfx1010", "gfx1011 gfx1012 gfx1013"),
    ("gfx1100 gfx1103", "gfx1101"),
    ("gfx1102", "gfx1100 gfx1101 gfx1103"),
    ("gfx1150 gfx1152", "gfx1151 gfx1153"),
    ("gfx1250", "gfx1251"),
];

#[test]
fn only_hosts_that_lack_nothing_take_a_mere_label() {
    let chips = || Processor::all().iter().filter(|chip| !chip.is_generic());
    for (guest, host) in chips().flat_map(|guest| chips().map(move |host| (guest, host))) {
        let mut rows = TWINS.map(|group| (group, group)).into_iter().chain(ONE_WAY);
        let listed = rows.any(|(guests, hosts)| guests.contains(guest.name) && hosts.contains(host.name));
        let pair = Pair::new(Target::any(guest), Target::any(host));
        assert_eq!(pair.is_ok_and(|pair| pair.needs_only_a_label()), listed || guest == host, "{guest} on {host}");
    }
}

fn assert_only_labels_change(input: &[u8], host: &str) -> Vec<u8> {
    let output = judge::translate(input, host);
    assert_eq!(output.report.count(Status::Unchanged), output.report.kernels.len());
    assert_eq!(Report::read(&output.image), Some(output.report));
    let [before, after] = [input, &output.image].map(|image| object::File::parse(image).unwrap());
    for (old, new) in before.sections().zip(after.sections()) {
        let name = old.name().unwrap();
        assert_eq!((name, old.address()), (new.name().unwrap(), new.address()));
        assert!([".note", ".shstrtab"].contains(&name) || old.data() == new.data(), "{name} has changed");
    }
    let segments = |file: &object::File| Vec::from_iter(file.segments().map(|s| (s.address(), s.size(), s.flags())));
    assert_eq!(segments(&before), segments(&after));
    output.image
}

#[test]
fn real_objects_keep_all_but_their_labels() {
    for (guest, host) in [("gfx1030", "gfx1032"), ("gfx1100", "gfx1101"), ("gfx1201", "gfx1200")] {
        let objects = corpus::objects(guest).filter(|(name, _)| judge::is_long_run() || !name.starts_with("jax-pjrt"));
        let outputs: Vec<_> = objects.map(|(_, input)| assert_only_labels_change(&input, host)).collect();
        assert!(!outputs.is_empty());
    }
}

#[test]
fn code_is_not_read_and_debug_information_stays() {
    let code = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, s2\ns_setpc_b64 s[0:1]\n.long 0xffffffff";
    let source = build::source("gfx1030", &[], &format!(".globl f\n{}", build::function("f", code)));
    let output = assert_only_labels_change(&build::link_with("gfx1030", &source, &["-g"], &[]), "gfx1036");
    let facts = inspect("llvm-readelf", &["--all"], &output);
    assert!(facts.contains("gfx1036") && !facts.contains("gfx1030"), "{facts}");
    assert!(inspect("llvm-objdump", &["-d", "-l"], &output).contains("in.s"));
}
