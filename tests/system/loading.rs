//! Plain HSA clients: every way to load, with and without ROCr's table, and bytes that are not ours.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use libtest_mimic::Trial;

use crate::support::{Build, GUEST, HOST, Machine, artifact, llvm, replace, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        every_kind_of_reader_works,
        symbols_have_the_guests_sizes,
        the_uri_names_the_translation,
        settings_are_read_once,
        concurrent_loads_translate_once,
        a_client_that_opens_rocr_itself_is_served,
        without_the_table_code_is_still_translated,
        without_the_table_added_scratch_is_refused,
        bytes_that_are_not_ours_get_rocrs_own_error,
        disabled_passes_everything_through,
    ]
}

fn kernels(level: &str) -> PathBuf {
    // Unoptimised code would otherwise keep half of the registers for accumulators.
    let no_accumulators = "-Xclang -default-function-attr -Xclang amdgpu-agpr-alloc=0";
    Build::code_object("hsa/kernels.hip", GUEST).with(no_accumulators).with(level).path()
}

fn client(machine: &Machine, level: &str) -> Command {
    let mut command = machine.command(&Build::hsa("hsa/client.cpp").path());
    command.arg(kernels(level));
    command
}

/// The program also starts and stops ROCr for each of its cases.
fn every_kind_of_reader_works() {
    for (host, level) in [(GUEST, "-O0"), (GUEST, "-O2"), (HOST, "-O0"), (HOST, "-O2")] {
        let output = run(&mut client(&Machine::new(host), level)).succeeded().printed("ok from_part_of_a_file");
        let translated = if host == GUEST { &[][..] } else { &["crowd", "no_arguments"] };
        assert_eq!(Vec::from_iter(output.launched()), translated, "{output}");
    }
}

fn symbols_have_the_guests_sizes() {
    for (level, implicit_arguments) in [("-O0", 256), ("-O2", 0)] {
        let machine = Machine::new(HOST);
        let mut output = run(client(&machine, level).env("RJITSU_TEST_CASE", "sizes")).succeeded();
        let guest = llvm::kernels(&kernels(level));
        assert_eq!(guest["no_arguments"].kernarg, implicit_arguments);
        assert!(
            llvm::kernels(&machine.dumps("host")[0])["crowd"].private > guest["crowd"].private,
            "nothing was spilled"
        );
        for (name, llvm::Sizes { kernarg, group, private }) in guest {
            output = output.printed(&format!("{name}: kernarg {kernarg}, group {group}, private {private}\n"));
        }
    }
}

fn the_uri_names_the_translation() {
    let machine = Machine::new(HOST);
    let output = run(client(&machine, "-O2").env("RJITSU_TEST_CASE", "uri")).succeeded();
    // 0x4c is EF_AMDGPU_MACH_AMDGCN_GFX942.
    let size = fs::metadata(&machine.dumps("host")[0]).unwrap().len();
    output.printed(&format!("the URI names {size} bytes for machine 0x4c"));
}

fn settings_are_read_once() {
    let machine = Machine::new(HOST);
    let mut command = client(&machine, "-O2");
    run(command.env("RJITSU_TEST_CASE", "settings_changed_too_late")).succeeded().said("launching `crowd`");
    assert!(machine.path("cache").exists());
}

fn concurrent_loads_translate_once() {
    let machine = Machine::new(HOST);
    let mut command = client(&machine, "-O2");
    let output = run(command.env("RJITSU_TEST_CASE", "from_many_threads").env("RJITSU_CACHE_SIZE", "0")).succeeded();
    assert_eq!(output.messages("translated ").len(), 1, "{output}");
    assert!(output.launched().contains("crowd") && !machine.path("cache").exists());
}

/// As Python does: the client is a library, opened so that its ROCr stays out of the global search order.
fn a_client_that_opens_rocr_itself_is_served() {
    let (opener, library) =
        (Build::hsa("hsa/open_locally.cpp -Wl,--as-needed").path(), Build::hsa("hsa/client.cpp -shared -fPIC").path());
    let machine = Machine::new(HOST);
    run(machine.command(&opener).arg(library).arg(kernels("-O2"))).succeeded().said("launching `crowd`");
}

/// A copy of the library that ROCr does not take for a tool, as it does not when a profiler has the table.
fn library_without_table(machine: &Machine) -> [PathBuf; 1] {
    let bytes =
        replace(fs::read(artifact("librjitsu.so")).unwrap(), b"HSA_AMD_TOOL_PRIORITY", b"HIDDEN_FROM_THE_ROCR_");
    fs::write(machine.path("librjitsu.so"), bytes).unwrap();
    [machine.path("librjitsu.so")]
}

fn without_the_table_code_is_still_translated() {
    let machine = Machine::new(HOST);
    let program = Build::hip("programs/mfma_gemm.hip", GUEST).path();
    let output = run(&mut machine.preloading(&library_without_table(&machine), &program)).succeeded();
    output.said("did not share its API table").said("`gemm_f16`").never_said("wrapped a queue");
}

fn without_the_table_added_scratch_is_refused() {
    let machine = Machine::new(HOST);
    let mut command = machine.preloading(&library_without_table(&machine), &Build::hsa("hsa/client.cpp").path());
    let output = run(command.arg(kernels("-O2"))).failed().printed("ok sizes\nFAILED the queue");
    output.said("cannot translate kernel `crowd`").said("HSA_TOOLS_LIB");
}

fn bytes_that_are_not_ours_get_rocrs_own_error() {
    let machine = Machine::new(HOST);
    let whole = fs::read(kernels("-O2")).unwrap();
    let with_byte = |at: usize, byte: u8| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    let bundle = fs::read(Build::hip("hsa/kernels.hip --cuda-device-only -c", GUEST).path()).unwrap();
    let inputs = [
        ("text", b"this is not a code object\n".repeat(20)),
        ("bundle", bundle),
        ("unknown processor", with_byte(48, 0xfe)),
        ("other machine", with_byte(18, 62)),
        ("truncated", whole[..whole.len() / 2].to_vec()),
    ];
    let loader = Build::hsa("hsa/load.cpp").path();
    for (name, bytes) in inputs {
        fs::write(machine.path(name), bytes).unwrap();
        let [plain, ours] =
            [machine.without_rjitsu(&loader), machine.command(&loader)].map(|mut c| run(c.arg(machine.path(name))));
        assert!(!plain.stdout.starts_with("0x0000"), "{plain}");
        assert_eq!((ours.status, &ours.stdout), (plain.status, &plain.stdout), "{ours}");
    }
}

fn disabled_passes_everything_through() {
    let mut command = Machine::new(HOST).command(&Build::hsa("hsa/load.cpp").path());
    // HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS
    run(command.arg(kernels("-O2")).env("RJITSU_DISABLE", " True")).printed("0x100d ").never_said("rjitsu:");
}
