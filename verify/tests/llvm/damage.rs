//! Bad input gives an error or findings, never a panic, and its text stays inert.

use std::fs;

use rjitsu_verify::{Error, Rule, Rules, check};

use crate::{common, corpus, is_long_run};

const FUNCTION: &str = ".type f,@function\nf: s_endpgm";

#[test]
fn other_files_are_refused_with_a_reason() {
    let object = common::build("gfx942", FUNCTION);
    let with = |offset: usize, byte| {
        let mut bytes = object.clone();
        bytes[offset] = byte;
        check(&bytes, Rules::Llvm).err()
    };
    assert!(matches!(check(b"", Rules::Llvm), Err(Error::Elf(_))));
    assert!(matches!(check(&object[..object.len() / 2], Rules::Llvm), Err(Error::Elf(_))));
    assert_eq!(check(&common::assemble("gfx942", FUNCTION), Rules::Llvm).err(), Some(Error::Unlinked));
    assert_eq!(with(8, 1), Some(Error::Version));
    assert_eq!(with(18, 62), Some(Error::NotAmdgpu));
    assert_eq!(with(48, 0xfe), Some(Error::Processor(0xfe)));
}

#[test]
fn a_relabelled_object_disagrees_with_its_note() {
    let mut bytes = fs::read(corpus::folder().join("gfx942/jax-plugin-linalg.000.co")).unwrap();
    bytes[48] = isa::Processor::by_name("gfx950").unwrap().machine;
    let findings = check(&bytes, Rules::Llvm).unwrap().findings;
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| finding.rule)), [Rule::Metadata]);
}

#[test]
fn a_finding_says_what_and_where_and_escapes_names() {
    let text = ".type clear_2J,@function\nclear_2J: s_waitcnt 0\nds_read_b32 v0, v1\nv_mov_b32 v2, v0\ns_endpgm";
    let mut bytes = common::build("gfx942", text);
    let at = bytes.windows(8).position(|name| name == b"clear_2J").unwrap();
    bytes[at + 4..at + 6].copy_from_slice(b"\x1b[");
    let [finding] = &check(&bytes, Rules::Llvm).unwrap().findings[..] else { panic!("one finding is due") };
    let load = finding.cause.unwrap().address;
    let expected = format!(
        "missing-wait: a register is used while a memory operation may still write it\n  in `clea\\u{{1b}}[2J`\n  \
         after {load:#x}: ds_read_b32 v0, v1\n  at {:#x}: v_mov_b32_e32 v2, v0\n  detail: needs lgkmcnt(0)\n  \
         cure: wait for its counter",
        load + 8
    );
    assert_eq!(finding.to_string(), expected);
}

/// Random bytes anywhere, and sound code under another processor's name.
#[test]
fn damaged_objects_do_not_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut refused, mut faulted) = (0, 0);
    for target in ["gfx908", "gfx950", "gfx1010", "gfx1100", "gfx1201", "gfx1250"] {
        let sound = fs::read(corpus::folder().join(target).join("jax-plugin-linalg.000.co")).unwrap();
        for _ in 0..if is_long_run() { 3000 } else { 300 } {
            let mut bytes = sound.clone();
            for _ in 0..1 << random.u32(..9) {
                bytes[random.usize(..sound.len())] = if random.bool() { random.u8(..) } else { 0xff };
            }
            if random.u8(..4) == 0 {
                bytes[48] = random.choice(isa::Processor::all()).unwrap().machine;
            }
            match check(&bytes, if random.bool() { Rules::Strict } else { Rules::Llvm }) {
                Ok(report) => faulted += usize::from(report.findings.iter().any(|found| !found.to_string().is_empty())),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > 100 && faulted > 100, "{refused} refused, {faulted} with findings");
}
