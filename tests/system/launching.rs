//! What happens at dispatch: added scratch, refusals, and calls back to the host.

use std::fs;

use isa::Processor;
use libtest_mimic::Trial;

use crate::support::{Build, GUEST, HOST, Machine, Output, replace, run, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        a_mere_relabel_fails,
        spills_get_more_scratch,
        a_sibling_keeps_its_cooperative_queue,
        both_preload_entries_work,
        a_refused_kernel_is_right_on_its_own_gpu,
        a_refused_kernel_does_not_harm_the_others,
        a_refused_kernel_fails_at_launch_by_name,
        too_much_dynamic_lds_fails_by_name,
        device_printf_reaches_the_host,
        device_assert_ends_the_program,
    ]
}

fn run_case(source: &str, host: &str, case: &str) -> Output {
    run(Machine::new(host).command(&Build::hip(source, GUEST).path()).env("RJITSU_TEST_CASE", case))
}

/// What `HSA_OVERRIDE_GFX_VERSION` amounts to.
fn a_mere_relabel_fails() {
    let machine = Machine::new(HOST);
    let (original, relabelled) = (Build::hip("programs/mfma_gemm.hip", GUEST).path(), machine.path("relabelled"));
    let mut bytes = replace(fs::read(&original).unwrap(), GUEST.as_bytes(), HOST.as_bytes());
    let header = bytes.windows(8).position(|at| at == b"\x7fELF\x02\x01\x01\x40").unwrap();
    bytes[header + 48] = Processor::by_name(HOST).unwrap().machine;
    fs::copy(&original, &relabelled).unwrap();
    fs::write(&relabelled, bytes).unwrap();
    run(&mut machine.without_rjitsu(&relabelled)).failed().said("ILLEGAL_INSTRUCTION");
}

fn spills_get_more_scratch() {
    for case in ["without_scratch", "with_scratch"] {
        run_case("programs/spill.hip", HOST, case)
            .succeeded()
            .said(&format!("launching `{case}`"))
            .messages(&format!("launching `{case}`"))
            .iter()
            .for_each(|message| assert!(!message.contains(" 0 bytes of scratch"), "{message}"));
    }
}

/// Firmware that cannot preload enters at the kernel's first byte instead.
/// On gfx1030 a grid synchronises by GWS, which the driver gives to that queue alone.
fn a_sibling_keeps_its_cooperative_queue() {
    let mut command = Machine::new("gfx1031").command(&Build::hip("programs/grid_sync.hip", "gfx1030").path());
    run(command.env("RJITSU_GUEST", "gfx1030")).succeeded().said("left the cooperative queue alone");
}

fn both_preload_entries_work() {
    let program = Build::hip("programs/preload.hip -mllvm -amdgpu-kernarg-preload-count=16", GUEST).path();
    for preload in ["0", "1"] {
        run(Machine::new(HOST).command(&program).env("RJITSU_SIM_PRELOAD", preload))
            .succeeded()
            .said("launching `preloaded`");
    }
}

fn a_refused_kernel_is_right_on_its_own_gpu() {
    run(&mut Machine::new(GUEST).command(&Build::hip("programs/refused.hip", GUEST).path()))
        .succeeded()
        .printed("ok scaled_fp4");
}

fn a_refused_kernel_does_not_harm_the_others() {
    let output = run_case("programs/refused.hip", HOST, "ordinary").succeeded().said("1 refused");
    output.said("launching `ordinary`").never_said("rjitsu: error").never_said("rjitsu: warning");
}

fn a_refused_kernel_fails_at_launch_by_name() {
    let machine = Machine::new(HOST);
    let mut command = machine.command(&Build::hip("programs/refused.hip", GUEST).path());
    command.env("RJITSU_TEST_CASE", "scaled_fp4");
    // The second run has only the cache to tell it.
    for source in ["translated", "cached"] {
        let output =
            run(&mut command).failed().printed("FAILED hipDeviceSynchronize").said(&format!("rjitsu: {source}"));
        assert_eq!(
            output.messages("error: "),
            ["cannot translate kernel `scaled_fp4` from gfx950 to gfx942"],
            "{output}"
        );
        output.said("v_cvt_scalef32_pk_f32_fp4");
    }
}

fn too_much_dynamic_lds_fails_by_name() {
    let output = run_case("programs/refused.hip", HOST, "dynamic_lds")
        .failed()
        .printed("65536 bytes are right")
        .printed("FAILED hipDeviceSynchronize");
    output.said("cannot launch kernel `dynamic_lds`").said("65540 bytes of LDS");
}

fn device_printf_reaches_the_host() {
    for host in [GUEST, HOST] {
        let output = run_case("programs/device_io.hip", host, "print").succeeded();
        let mut lines: Vec<_> = output.stdout.lines().filter(|line| line.starts_with("item")).collect();
        lines.sort();
        let line = |(item, group)| format!("item {item} of group {group}: wave 2.500 0x10000000000");
        assert_eq!(lines, [(3, 0), (3, 1), (43, 0), (43, 1)].map(line));
        assert_eq!(output.launched().contains("print"), host != GUEST);
    }
}

fn device_assert_ends_the_program() {
    for host in [GUEST, HOST] {
        run_case("programs/device_io.hip", host, "true_assertion").succeeded();
        run_case("programs/device_io.hip", host, "false_assertion").failed().said("`threadIdx.x < limit' failed");
    }
}
