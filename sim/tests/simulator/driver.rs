//! The simulated driver, under the real ROCr and HIP.

use std::sync::LazyLock;

use crate::support::{FAMILIES, Program, Ran, Snippet, dev_dir};

const GPUS: [&str; 5] = ["gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"];

fn run(case: &str, settings: &str) -> Ran {
    static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::build("sim/tests/programs/system.hip", &GPUS, "-O2"));
    PROGRAM.run(&format!("RJITSU_TEST_CASE={case} {settings}"), &[])
}

fn passes_everywhere(case: &str, settings: &str) {
    for gpu in GPUS {
        run(case, &format!("RJITSU_SIM_GPU={gpu} {settings}")).passed().printed(&format!("ok {case}"));
    }
}

#[test]
fn several_gpus() {
    let ran = run("each_gpu", "RJITSU_SIM_GPU=GFX942,gfx1100:a0,gfx942:3").passed();
    ran.printed("GPU 0 is gfx942, revision 1")
        .printed("GPU 1 is gfx1100, revision 0")
        .printed("GPU 2 is gfx942, revision 3");
}

#[test]
fn a_bad_setting_is_named_and_leaves_no_gpu() {
    run("each_gpu", "RJITSU_SIM_GPU=gfx9000")
        .failed()
        .printed("rjitsu-sim: error: RJITSU_SIM_GPU: `gfx9000`")
        .printed("hipErrorNoDevice");
}

#[test]
fn without_the_variable_nothing_changes() {
    let read =
        |settings| Program::system("/bin/cat").run(settings, &["/sys/class/kfd/kfd/topology/nodes/1/properties"]);
    let simulated = "device_id 65535";
    read("RJITSU_SIM_GPU=gfx90a").passed().printed("gfx_target_version 90010").printed(simulated);
    let text = read("").text;
    assert!(!text.contains(simulated) && !text.contains("rjitsu"), "{text}");
}

#[test]
fn copies_and_streams() {
    run("large_copies", "RJITSU_SIM_GPU=gfx942").passed();
    run("large_copies", "RJITSU_SIM_GPU=gfx1100").passed();
    passes_everywhere("host_memory_and_streams", "");
}

#[test]
fn cooperative_launch() {
    passes_everywhere("cooperative", "");
}

#[test]
fn scratch_that_is_kept_and_scratch_that_is_borrowed() {
    passes_everywhere("scratch", "");
    passes_everywhere("scratch", "HSA_SCRATCH_SINGLE_LIMIT=4096");
}

#[test]
fn division_and_argument_reduction_are_exact() {
    passes_everywhere("division", "");
    passes_everywhere("huge_angles", "");
}

#[test]
fn printf_and_assert() {
    for gpu in GPUS {
        let settings = format!("RJITSU_SIM_GPU={gpu}");
        run("print", &settings)
            .passed()
            .printed("hello from item 70 of group 0")
            .printed("hello from item 70 of group 2");
        run("false_assertion", &settings)
            .failed()
            .printed("assertion `threadIdx.x < limit' failed")
            .printed("the kernel trapped");
    }
}

#[test]
fn a_wild_store_is_a_memory_fault() {
    let ran = run("wild_store", "RJITSU_SIM_GPU=gfx942").failed().printed("kernel `count` stopped on gfx942");
    ran.printed("global_store_dword").printed("address 0x123000 is not writable").printed("hipErrorIllegalAddress");
}

/// Runs a code object through ROCr alone, with these private and group sizes in the packet.
fn dispatch(gpu: &str, code_object: &[u8], sizes: [u32; 2]) -> Ran {
    static CLIENT: LazyLock<Program> = LazyLock::new(|| {
        let options = format!("-isystem{}/rocm/usr/include -lhsa-runtime64", dev_dir().display());
        Program::build("sim/tests/programs/client.cpp", &[], &options)
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, code_object).unwrap();
    CLIENT.run(
        &format!("RJITSU_SIM_GPU={gpu}"),
        &[file.path().to_str().unwrap(), &sizes[0].to_string(), &sizes[1].to_string()],
    )
}

fn storing(gpu: &str, value: &str) -> Snippet {
    Snippet::new(gpu, &format!("{value}; v_mov_b32 v1, 0; global_store_dword v1, v0, s[2:3]"))
}

#[test]
fn rocr_alone_copies_and_dispatches_on_each_family() {
    for gpu in FAMILIES {
        dispatch(gpu, &storing(gpu, "v_mov_b32 v0, 7").code_object(), [0, 4096]).passed().printed("result 7");
    }
}

#[test]
fn a_packet_must_give_what_the_descriptor_needs() {
    let snippet = storing("gfx942", "v_mov_b32 v0, 7")
        .directive("enable_private_segment 1")
        .directive("private_segment_fixed_size 16");
    let run = |sizes| dispatch("gfx942", &snippet.code_object(), sizes);
    run([16, 4096]).passed().printed("result 7");
    run([12, 4096])
        .failed()
        .printed("gives 12 bytes of private segment, and the descriptor needs 16")
        .printed("queue error");
    run([16, 4000])
        .failed()
        .printed("gives 4000 bytes of group segment, and the descriptor needs 4096")
        .printed("queue error");
    run([16, 65540]).failed().printed("needs 65540 bytes of LDS").printed("queue error 0x1003");
}

#[test]
fn a_relabelled_kernel_stops_at_what_the_gpu_lacks() {
    let mut object = storing("gfx950", "v_prng_b32 v0, 4").code_object();
    dispatch("gfx950", &object, [0, 4096]).passed().printed("result 8");
    object[48] = storing("gfx942", "").code_object()[48];
    dispatch("gfx942", &object, [0, 4096])
        .failed()
        .printed("(on gfx950: v_prng_b32_e32 v0, 4)")
        .printed("queue error 0x2a");
}

#[test]
fn gfx1250_runs_under_a_rocr_that_does_not_know_it() {
    let ran = dispatch("gfx1250", &storing("gfx1250", "v_prng_b32 v0, 4").code_object(), [0, 300_000]).passed();
    ran.printed("gfx1250: amdgcn-amd-amdhsa--gfx1250.").printed("result 8");
    dispatch("gfx1250", &storing("gfx1201", "").code_object(), [0, 4096])
        .failed()
        .printed("hsa_executable_load_agent_code_object");
}
