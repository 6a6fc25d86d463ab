//! Code that hardware might get away with, and that must stop here. Each has a near miss that must run.

use rjitsu_sim::{Access, Dispatch, Machine, MachineError, Options, Reason};

use crate::support::{FAMILIES, Snippet};

/// `code` runs with `enough` in place of its `?`, and stops on `register` with `too_little`.
#[track_caller]
fn needs_wait(gpu: &str, code: &str, too_little: &str, enough: &str, register: &str) {
    let snippet = |wait| Snippet::new(gpu, &code.replace('?', wait));
    snippet(enough).run();
    assert_eq!(snippet(too_little).stops(), Reason::UseBeforeWait { register: register.into() }, "{gpu}: {code}");
}

const LOAD: &str = "global_load_dword v1, v0, s[2:3]";
const STORE: &str = "global_store_dword v0, v0, s[2:3]";

#[test]
fn a_load_owns_its_registers_until_a_wait() {
    for gpu in FAMILIES {
        needs_wait(gpu, &format!("{LOAD}; ?; v_mov_b32 v2, v1"), "", "WAIT", "v1");
        needs_wait(gpu, &format!("{LOAD}; ?; v_mov_b32 v1, 0"), "", "WAIT", "v1");
        needs_wait(gpu, "ds_read_b64 v[2:3], v0; ?; ds_write_b32 v0, v3", "", "WAIT", "v3");
        needs_wait(gpu, "s_load_dwordx2 s[4:5], s[2:3], 0; ?; v_mov_b32 v0, s5", "", "WAIT", "s5");
    }
}

#[test]
fn stores_count_with_loads_only_on_gfx9() {
    let code = format!("{LOAD}; {STORE}; ?; v_mov_b32 v2, v1");
    needs_wait("gfx942", &code, "s_waitcnt vmcnt(2)", "s_waitcnt vmcnt(1)", "v1");
    needs_wait("gfx1100", &code, "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)", "v1");
    needs_wait("gfx1201", &code, "s_wait_loadcnt 1", "s_wait_loadcnt_dscnt 0x3f", "v1");
}

#[test]
fn scalar_and_flat_loads_complete_in_any_order() {
    let scalar = "s_load_dword s4, s[2:3], 0; s_load_dword s5, s[2:3], 0; ?; v_mov_b32 v0, s4";
    needs_wait("gfx942", scalar, "s_waitcnt lgkmcnt(1)", "s_waitcnt lgkmcnt(0)", "s4");
    needs_wait("gfx1201", scalar, "s_wait_dscnt 0", "s_wait_kmcnt 0", "s4");
    let mixed = "ds_read_b32 v1, v0; s_load_dword s4, s[2:3], 0; ?; v_mov_b32 v0, v1";
    needs_wait("gfx942", mixed, "s_waitcnt lgkmcnt(1)", "s_waitcnt lgkmcnt(0)", "v1");
    let flat = "v_mov_b32 v2, s2; v_mov_b32 v3, s3;
        flat_load_dword v1, v[2:3]; flat_load_dword v4, v[2:3]; ?; v_mov_b32 v0, v1";
    needs_wait("gfx942", flat, "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)", "v1");
    needs_wait("gfx1030", flat, "s_waitcnt vmcnt(2)", "s_waitcnt vmcnt(1)", "v1");
}

#[test]
fn two_loads_into_one_register_need_a_wait_from_gfx12() {
    let code = format!("{LOAD}; ?; {LOAD}");
    needs_wait("gfx1201", &code, "", "s_wait_loadcnt 0", "v1");
    Snippet::new("gfx1100", &code.replace('?', "")).run();
    needs_wait("gfx1100", &format!("{LOAD}; ?; ds_read_b32 v1, v0"), "", "s_waitcnt vmcnt(0)", "v1");
}

#[test]
fn the_other_half_of_a_16_bit_load_may_be_read_and_not_written() {
    let code = "global_load_d16_hi_b16 v1, v0, s[2:3]; ?";
    needs_wait("gfx1100", code, "v_mov_b16 v2.l, v1.h", "v_mov_b16 v2.l, v1.l", "v1");
    needs_wait("gfx1100", code, "v_mov_b16 v1.l, v2.l", "ds_store_b16 v0, v1", "v1");
}

#[test]
fn a_load_to_lds_lands_at_its_wait() {
    let code = "s_mov_b32 m0, 0; v_lshlrev_b32 v1, 4, v63; global_load_lds_dwordx4 v1, s[2:3]; ds_read_b32 v2, v1;
                s_waitcnt vmcnt(0); ds_read_b32 v3, v1 offset:12";
    let registers = Snippet::new("gfx950", code).run();
    assert_eq!([registers[2][1], registers[3][1]], [0xdead_beef, 0x1f1e_1d1c]);
}

#[test]
fn what_the_descriptor_does_not_ask_for_is_poison() {
    let code = "v_mov_b32 v0, v20; v_mov_b32 v1, s10; v_accvgpr_read_b32 v2, a1;
        ds_read_b32 v3, v3; scratch_load_dword v4, off, off";
    let snippet =
        Snippet::new("gfx942", code).directive("enable_private_segment 1").directive("private_segment_fixed_size 4");
    assert_eq!(snippet.first_lane()[..5], [0xdead_beef; 5]);
}

#[test]
fn registers_end_with_the_allocation() {
    let beyond = |gpu, code: &str, first_bad: u32, register: &str| {
        Snippet::new(gpu, &code.replace('?', &(first_bad - 1).to_string())).run();
        let reason = Snippet::new(gpu, &code.replace('?', &first_bad.to_string())).stops();
        assert_eq!(reason, Reason::RegisterOutOfRange { register: register.into() });
    };
    beyond("gfx1030", "v_mov_b32 v?, 0", 72, "v72");
    beyond("gfx1030", "global_load_dword v?, v0, s[2:3]", 72, "v72");
    beyond("gfx1030", "s_mov_b32 m0, ?; v_movrels_b32 v0, v0", 72, "v72");
    beyond("gfx942", "v_accvgpr_write_b32 a?, 0", 8, "v72 or a8");
    beyond("gfx908", "v_accvgpr_write_b32 a?, 0", 72, "a72");
    // 32 and the 6 reserved ones round up to 48.
    beyond("gfx942", "s_mov_b32 s?, 0", 42, "s42");
}

#[test]
fn agprs_overlay_the_vgprs_from_their_offset() {
    assert_eq!(Snippet::new("gfx90a", "v_accvgpr_write_b32 a1, 7; v_mov_b32 v0, v65").first_lane()[0], 7);
}

#[test]
fn lds_and_scratch_end_with_the_allocation() {
    let read = |address| Snippet::new("gfx942", "ds_read_b64 v[0:1], v0").uniform(&[address]);
    read(4088).run();
    // Triton's mark for a lane that is off.
    assert_eq!(read(0x7fff_ffff).first_lane()[0], 0);
    assert_eq!(read(4092).stops(), Reason::LdsOutOfRange { address: 4092, size: 4096 });
    let mut lenient = read(4096);
    lenient.options.strict = false;
    assert_eq!(lenient.first_lane()[0], 0);

    let store = |address| {
        let snippet = Snippet::new("gfx1100", "scratch_store_b64 v0, v[0:1], off").uniform(&[address]);
        snippet.directive("enable_private_segment 1").directive("private_segment_fixed_size 32")
    };
    store(24).run();
    assert_eq!(store(28).stops(), Reason::ScratchOutOfRange { address: 28, size: 32 });
}

#[test]
fn a_workgroup_must_fit_the_register_file() {
    let fits = |gpu, registers: u32, mode: &str| {
        let snippet = Snippet::new(gpu, "").lanes(64).size(16, 1).directive(&format!("next_free_vgpr {registers}"));
        let outcome = (if mode.is_empty() { snippet } else { snippet.directive(mode) }).try_run();
        outcome
            .inspect_err(|stop| assert!(matches!(stop.reason, Reason::WorkgroupDoesNotFit { waves: 16, .. }), "{stop}"))
            .is_ok()
    };
    let cu_mode = "workgroup_processor_mode 0";
    for (gpu, most, mode) in
        [("gfx900", 64, ""), ("gfx942", 128, ""), ("gfx1102", 128, ""), ("gfx1100", 192, ""), ("gfx1100", 96, cu_mode)]
    {
        assert!(fits(gpu, most, mode) && !fits(gpu, most + 1, mode), "{gpu} {mode}");
    }
}

#[test]
fn lds_must_fit_the_gpu() {
    let large = |gpu| Snippet::new(gpu, "").directive("group_segment_fixed_size 100000");
    large("gfx950").run();
    assert_eq!(large("gfx942").stops(), Reason::TooMuchLds { needed: 100_000, limit: 65536 });
}

#[test]
fn code_must_be_for_the_gpu() {
    let mut object = Snippet::new("gfx950", "v_bitop3_b32 v0, v1, v2, v3 bitop3:0xec").code_object();
    let host = Snippet::new("gfx942", "");
    assert_eq!(host.run_object(&object).unwrap_err().reason, Reason::WrongIsa { image: "gfx950".into() });

    object[48] = host.code_object()[48];
    let message = host.run_object(&object).unwrap_err().to_string();
    for part in [
        "kernel `test` stopped on gfx942",
        "(test+0x",
        "(on gfx950: v_bitop3_b32 v0, v1, v2, v3 bitop3:0xec)",
        "no such instruction",
    ] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn wild_addresses_and_endless_code_stop() {
    let stops = |gpu, code| Snippet::new(gpu, code).stops();
    assert_eq!(
        stops("gfx942", "global_store_dword v[0:1], v0, off"),
        Reason::MemoryFault { address: 0, access: Access::Write }
    );
    assert!(matches!(stops("gfx942", "s_setpc_b64 s[2:3]"), Reason::MemoryFault { access: Access::Fetch, .. }));
    assert_eq!(stops("gfx942", "1: s_branch 1b"), Reason::StepLimit(1_000_000));
    assert_eq!(stops("gfx1201", "s_barrier_wait -1"), Reason::Deadlock);
    assert!(matches!(stops("gfx1030", "ds_read_b32 v0, v0 gds"), Reason::Unimplemented(_)));
}

#[test]
fn preloaded_arguments_enter_at_the_second_entry() {
    // Only the first entry meets the first trap.
    let object = crate::support::assemble(
        "gfx942",
        64,
        "s_trap 2\n.p2align 8\ns_cmp_eq_u32 s2, 77\ns_cbranch_scc1 1f\ns_trap 1\n1: s_endpgm",
        &[
            "next_free_vgpr 4",
            "next_free_sgpr 8",
            "accum_offset 4",
            "user_sgpr_kernarg_segment_ptr 1",
            "user_sgpr_kernarg_preload_length 1",
            "user_sgpr_kernarg_preload_offset 1",
        ],
    );
    let run = |preload| {
        let mut machine = Machine::new("gfx942".parse().unwrap(), Options { preload, ..Options::default() }).unwrap();
        let kernel = machine.load(&object).unwrap().kernel("test").unwrap();
        let outcome = machine.run(kernel, &Dispatch { kernargs: &[0, 0, 0, 0, 77, 0, 0, 0], ..Dispatch::default() });
        outcome.map(|done| (done.instructions, done.distinct_instructions)).map_err(|stop| stop.reason)
    };
    assert_eq!([run(true), run(false)], [Ok((3, 3)), Err(Reason::Trap(2))]);
}

#[test]
fn a_broken_file_is_an_error() {
    let (mut machine, object) = (
        Machine::new("gfx942".parse().unwrap(), Options::default()).unwrap(),
        Snippet::new("gfx942", "").code_object(),
    );
    for bytes in [&b"not ELF"[..], &object[..object.len() / 2], &std::fs::read("/bin/sh").unwrap()] {
        assert!(matches!(machine.load(bytes), Err(MachineError::CodeObject(_))));
    }
}
