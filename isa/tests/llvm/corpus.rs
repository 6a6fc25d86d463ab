//! Every instruction of real code objects decodes, encodes to the same bytes, and prints as LLVM does.

use std::{collections::HashSet, env, fs, path::PathBuf};

use object::{Object, ObjectSection, SectionKind};
use rjitsu_isa::{Decoder, Inst, Mode, Processor};

use crate::judge::{assert_none, bytes_of, disassemble, rebuild};

const TARGETS: [&str; 12] = [
    "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1201",
    "gfx1250",
];
/// How many distinct encodings of each target go before LLVM, unless `RJITSU_LONG` asks for all.
const SAMPLE: usize = 20_000;

/// The number of instructions in the target's objects, and the distinct ones.
fn decode_objects(mode: Mode, faults: &mut Vec<String>) -> (usize, Vec<Inst>) {
    let folder = PathBuf::from(env::var_os("RJITSU_DEV_DIR").expect("run the tests by scripts/test"));
    let (mut count, mut distinct) = (0, HashSet::new());
    for entry in fs::read_dir(folder.join("corpus").join(mode.processor().name)).expect("the corpus must be fetched") {
        let path = entry.unwrap().path();
        let bytes = fs::read(&path).unwrap();
        for section in object::File::parse(&*bytes).unwrap().sections().filter(|s| s.kind() == SectionKind::Text) {
            let code = section.data().unwrap();
            for (offset, inst) in Decoder::of(mode).decode_all(code) {
                match inst {
                    Ok(inst) if bytes_of(&inst) == code[offset..][..inst.size()] => {
                        count += 1;
                        distinct.insert(inst);
                    }
                    // Linkers pad with zeros, which from gfx10 are no instruction.
                    Err(_) if code[offset..].starts_with(&[0; 4]) => {}
                    wrong => faults.push(format!("{} +{offset:#x}: {wrong:?}", path.display())),
                }
            }
        }
    }
    let mut distinct = Vec::from_iter(distinct);
    distinct.sort_unstable_by(|a, b| a.words().cmp(b.words()));
    (count, distinct)
}

#[test]
fn real_instructions_round_trip_and_print_as_llvm_does() {
    let mut faults = Vec::new();
    for target in TARGETS {
        let mode = Processor::by_name(target).unwrap().mode();
        let (count, mut distinct) = decode_objects(mode, &mut faults);
        assert!(count > 10_000, "the corpus has too little for {target}");
        for inst in &distinct {
            let copy = rebuild(inst).map(|mut copy| {
                copy.set_unused_bits(inst.unused_bits());
                copy
            });
            if copy != Ok(*inst) {
                faults.push(format!("{target}: {inst:?} encodes as {copy:?}"));
            }
        }
        if env::var_os("RJITSU_LONG").is_none() {
            fastrand::Rng::with_seed(1).shuffle(&mut distinct);
            distinct.truncate(SAMPLE);
        }
        let mut unknown = 0;
        for (inst, answer) in distinct.iter().zip(disassemble(mode, &Vec::from_iter(distinct.iter().map(bytes_of)))) {
            match answer {
                Some(answer) if answer.text == inst.to_string() => {}
                Some(answer) => faults.push(format!("{target}: {inst:?} should be {}", answer.text)),
                // Newer assemblers fill an unused field of these in a way that LLVM 22 rejects.
                None if inst.name().as_str().starts_with("v_wmma_scale") => unknown += 1,
                None => faults.push(format!("{target}: LLVM finds no single instruction in {inst:?}")),
            }
        }
        println!(
            "{target}: {count} instructions, {} distinct ones compared, {unknown} unknown to LLVM",
            distinct.len()
        );
    }
    assert_none(&faults);
}
