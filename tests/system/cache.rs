//! The cache, as programs meet it.

use std::fs;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Build, GUEST, HOST, Machine, Output, artifact, corpus_file, files, replace, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_second_run_translates_nothing,
        another_translator_uses_no_old_entry,
        a_damaged_entry_is_made_again,
        processes_started_together_translate_once,
        the_default_folder_follows_xdg,
        an_unusable_folder_costs_only_time,
    ]
}

fn program(machine: &Machine) -> Command {
    machine.command(&Build::hip("programs/spill.hip", GUEST).path())
}

/// How many objects a successful run translated, and how many it took from the cache.
fn counts(output: Output) -> (usize, usize) {
    let output = output.succeeded();
    (output.messages("translated ").len(), output.messages("cached ").len())
}

/// The program's own code object, and HIP's copy kernels.
const OBJECTS: usize = 2;

fn a_second_run_translates_nothing() {
    let machine = Machine::new(HOST);
    assert_eq!(counts(run(&mut program(&machine))), (OBJECTS, 0));
    assert_eq!(counts(run(&mut program(&machine)).said("launching `with_scratch`")), (0, OBJECTS));
}

fn another_translator_uses_no_old_entry() {
    let machine = Machine::new(HOST);
    let (hash, other) = (env!("RJITSU_TRANSLATOR_HASH"), [machine.path("librjitsu.so")]);
    let library = fs::read(artifact("librjitsu.so")).unwrap();
    fs::write(&other[0], replace(library, hash.as_bytes(), &vec![b'0'; hash.len()])).unwrap();
    run(&mut program(&machine)).succeeded();
    let spill = Build::hip("programs/spill.hip", GUEST).path();
    assert_eq!(counts(run(&mut machine.preloading(&other, &spill))), (OBJECTS, 0));
}

fn a_damaged_entry_is_made_again() {
    let machine = Machine::new(HOST);
    run(&mut program(&machine)).succeeded();
    let entry = &files(&machine.path("cache"), ".entry")[0];
    let mut bytes = fs::read(entry).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(entry, bytes).unwrap();
    assert_eq!(counts(run(&mut program(&machine))), (1, OBJECTS - 1));
    assert_eq!(counts(run(&mut program(&machine))), (0, OBJECTS));
}

fn processes_started_together_translate_once() {
    let machine = Machine::new(HOST);
    let (loader, object) = (Build::hsa("hsa/load.cpp").path(), corpus_file(GUEST, "bitsandbytes-rocm715.000"));
    let load = || counts(run(machine.command(&loader).arg(&object)).printed("0x0000 "));
    let mut all =
        std::thread::scope(|scope| [(); 8].map(|()| scope.spawn(load)).map(|process| process.join().unwrap()));
    all.sort();
    assert_eq!((all[0], all[6], all[7]), ((0, 1), (0, 1), (1, 0)));
}

fn the_default_folder_follows_xdg() {
    let machine = Machine::new(HOST);
    for (variable, folder) in [("XDG_CACHE_HOME", "rjitsu"), ("HOME", ".cache/rjitsu")] {
        run(program(&machine).env_remove("RJITSU_CACHE_DIR").env(variable, machine.path(variable))).succeeded();
        assert_eq!(files(&machine.path(variable).join(folder), ".entry").len(), OBJECTS);
    }
}

fn an_unusable_folder_costs_only_time() {
    let machine = Machine::new(HOST);
    fs::write(machine.path("cache"), "a file of the user's").unwrap();
    let output = run(&mut program(&machine)).succeeded();
    assert_eq!(output.messages("warning: cannot write to the cache").len(), 1, "{output}");
    assert_eq!(fs::read_to_string(machine.path("cache")).unwrap(), "a file of the user's");
}
