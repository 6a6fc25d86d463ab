//! librjitsu.so as a file, and as a guest in processes that have no use for it.

use std::path::Path;

use libtest_mimic::Trial;

use crate::support::{HOST, Machine, artifact, llvm, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![exports_are_pinned, carries_no_command_line_or_simulator, does_nothing_without_hsa]
}

/// Each of these hides a symbol of that name in every process that preloads us.
const EXPORTS: [&str; 18] = [
    "HSA_AMD_TOOL_PRIORITY",
    "OnLoad",
    "OnUnload",
    "hsa_agent_get_info",
    "hsa_agent_iterate_isas",
    "hsa_code_object_deserialize",
    "hsa_code_object_destroy",
    "hsa_code_object_reader_create_from_file",
    "hsa_code_object_reader_create_from_memory",
    "hsa_code_object_reader_destroy",
    "hsa_executable_destroy",
    "hsa_executable_freeze",
    "hsa_executable_load_agent_code_object",
    "hsa_executable_load_code_object",
    "hsa_executable_symbol_get_info",
    "hsa_init",
    "hsa_shut_down",
    "hsa_system_get_major_extension_table",
];

fn exports_are_pinned() {
    let symbols = llvm::tool("nm", &["--dynamic", "--defined-only", "--just-symbol-name"], &artifact("librjitsu.so"));
    assert_eq!(Vec::from_iter(symbols.lines()), EXPORTS);
}

fn carries_no_command_line_or_simulator() {
    let symbols = llvm::tool("nm", &["--demangle"], &artifact("librjitsu.so"));
    assert!(symbols.contains("rjitsu_translate::"));
    for unwanted in ["clap_builder::", "anyhow::", "serde_json::", "rjitsu_sim::"] {
        assert!(!symbols.contains(unwanted), "{unwanted}");
    }
    let libraries = llvm::tool("readelf", &["--needed-libs"], &artifact("librjitsu.so"));
    assert!(!libraries.contains("hsa") && !libraries.contains("LLVM"), "{libraries}");
}

/// Not even a bad setting is noticed.
fn does_nothing_without_hsa() {
    let machine = Machine::new(HOST);
    let output =
        run(machine.command(Path::new("cat")).arg("/proc/self/maps").env("RJITSU_GUEST", "nonsense")).succeeded();
    assert_eq!(output.printed("librjitsu.so").stderr, "");
    assert!(!machine.path("cache").exists());
}
