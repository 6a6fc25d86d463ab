//! Where one name, or one bit pattern, means different things on different processors.

use rjitsu_sim::{Dispatch, Machine, Options, Reason};

use crate::support::Snippet;

/// Runs the code on each GPU, and checks what it leaves in lane 0 of `v0`.
#[track_caller]
fn tell_apart(code: &str, inputs: &[u32], expected: &[(&str, u32)]) {
    for (gpu, value) in expected {
        let got = Snippet::new(gpu, code).uniform(inputs).first_lane()[0];
        assert!(got == *value, "{code} gives {got:#x} on {gpu}, not {value:#x}");
    }
}

const ONE: u32 = 1f32.to_bits();

#[test]
fn cmpx_writes_vcc_only_on_gfx9() {
    tell_apart("s_mov_b32 vcc_lo, 5; v_cmpx_eq_u32_e32 v0, v0; v_mov_b32 v0, vcc_lo", &[], &[("gfx1030", 5)]);
    tell_apart(
        "s_mov_b32 vcc_lo, 5; v_cmpx_eq_u32_e32 vcc, v0, v0; v_mov_b32 v0, vcc_lo",
        &[],
        &[("gfx942", u32::MAX)],
    );
}

#[test]
fn compare_and_store_swaps_its_operands_at_gfx11() {
    let code = |name: &str| format!("ds_write_b32 v0, v1; {name} v0, v1, v2; ds_read_b32 v0, v0");
    tell_apart(&code("ds_cmpst_b32"), &[0, 7, 9], &[("gfx1030", 9)]);
    tell_apart(&code("ds_cmpstore_b32"), &[0, 7, 9], &[("gfx1100", 7)]);
}

#[test]
fn permutes_stay_in_their_half_on_gfx10_and_gfx11() {
    for (gpu, source) in [("gfx942", 40), ("gfx1030", 8), ("gfx1100", 8), ("gfx1201", 40)] {
        let snippet = Snippet::new(gpu, "ds_bpermute_b32 v0, v0, v1").lanes(64).uniform(&[4 * 40]).input(|lane| lane);
        assert_eq!(snippet.first_lane()[0], source, "{gpu}");
    }
}

#[test]
fn dpp_controls_come_and_go() {
    // `v_mov_b32_dpp v0, v1` with the control 0x142, which is `row_bcast:15`, or 0x153, which reads each row's lane 3.
    let mov = |gpu, control: u32| {
        Snippet::new(gpu, &format!(".long 0x7e0002fa, 0xff0{control:03x}01")).uniform(&[99]).input(|lane| lane)
    };
    assert_eq!(mov("gfx942", 0x142).run()[0][15..=16], [99, 15]);
    assert_eq!(mov("gfx1030", 0x142).stops(), Reason::IllegalInstruction);
    assert_eq!(mov("gfx908", 0x153).stops(), Reason::IllegalInstruction);
    ["gfx90a", "gfx1030"].into_iter().for_each(|gpu| assert_eq!(mov(gpu, 0x153).run()[0][20], 19));
}

#[test]
fn a_16_bit_result_clears_or_keeps_the_high_half() {
    let inputs = [0xabcd_0000, 0x3c00];
    tell_apart("v_add_f16 v0, v1, v1", &inputs, &[("gfx942", 0x4000), ("gfx1030", 0xabcd_4000)]);
    tell_apart("v_fma_f16 v0, v1, v1, v1", &inputs, &[("gfx942", 0xabcd_4000)]);
    tell_apart("v_fma_legacy_f16 v0, v1, v1, v1", &inputs, &[("gfx942", 0x4000)]);
    tell_apart("v_mac_f16 v0, v1, v1", &inputs, &[("gfx942", 0xabcd_3c00)]);
}

#[test]
fn a_16_bit_load_clears_the_other_half_with_sram_ecc() {
    let expected =
        [("gfx900", 0x0302_5678), ("gfx1030", 0x0302_5678), ("gfx90a", 0x0302_0000), ("gfx1250", 0x0302_0000)];
    tell_apart("global_load_short_d16_hi v0, v1, s[2:3]", &[0x1234_5678, 2], &expected);
}

#[test]
fn bit_7_of_a_register_number_is_the_high_half_from_gfx11() {
    // `v_cvt_f32_f16_e32 v0, v129`, or `v0, v1.h`.
    for (gpu, value) in [("gfx1030", 1.0), ("gfx1100", 2.0)] {
        let snippet = Snippet::new(gpu, "v_mov_b32 v129, 0x3c00; .long 0x7e001781").directive("next_free_vgpr 136");
        assert_eq!(f32::from_bits(snippet.uniform(&[0, 0x4000_0000]).first_lane()[0]), value);
    }
}

#[test]
fn both_halves_of_a_dual_instruction_read_first() {
    let registers =
        Snippet::new("gfx1100", "v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0").uniform(&[1, 2]).first_lane();
    assert_eq!(registers[..2], [2, 1]);
}

#[test]
fn mad_rounds_twice_where_fma_rounds_once() {
    // (1 + 2^-12)^2 - (1 + 2^-11) is 2^-24, which a rounded product loses.
    let (inputs, exact) = ([0, ONE + (1 << 11), 0x8000_0000 | (ONE + (1 << 12))], 2f32.powi(-24).to_bits());
    tell_apart("v_mad_f32 v0, v1, v1, v2", &inputs, &[("gfx900", 0), ("gfx1010", 0)]);
    tell_apart("v_fma_f32 v0, v1, v1, v2", &inputs, &[("gfx900", exact)]);
    // The same bits are `v_mad_mix_f32` or `v_fma_mix_f32`, and `v_mac_legacy_f32` or `v_fmac_legacy_f32`.
    tell_apart(".long 0xd3a00000, 0x040a0301", &inputs, &[("gfx900", 0), ("gfx906", exact)]);
    tell_apart("v_mov_b32 v0, v2; .long 0x0c000301", &inputs, &[("gfx1010", 0), ("gfx1030", exact)]);
    // The same in f16: (1 + 2^-6)^2 - (1 + 2^-5) is 2^-12.
    tell_apart("v_mad_f16 v0, v1, v1, v2", &[0, 0x3c10, 0xbc20], &[("gfx900", 0)]);
    tell_apart("v_fma_f16 v0, v1, v1, v2", &[0, 0x3c10, 0xbc20], &[("gfx900", 0x0c00)]);
    // And `mad` has no subnormals, whatever the mode.
    tell_apart("v_mad_f32 v0, v1, 1.0, 0", &[0, 5], &[("gfx900", 0)]);
}

#[test]
fn min_and_max_treat_nan_in_three_ways() {
    let (signalling, quiet) = (0x7f80_0001, 0x7fc0_0001);
    tell_apart("v_max_f32 v0, v1, 1.0", &[0, signalling], &[("gfx942", quiet), ("gfx1100", quiet), ("gfx1201", ONE)]);
    tell_apart("v_max_f32 v0, v1, 1.0", &[0, quiet], &[("gfx942", ONE), ("gfx1201", ONE)]);
    tell_apart("v_maximum3_f32 v0, v1, 1.0, 1.0", &[0, quiet], &[("gfx950", quiet), ("gfx1201", quiet)]);
    let without_ieee = Snippet::new("gfx942", "v_max_f32 v0, v1, 1.0").directive("ieee_mode 0");
    assert_eq!(without_ieee.uniform(&[0, signalling]).first_lane()[0], ONE);
}

#[test]
fn output_modifiers_depend_on_the_mode_before_gfx12() {
    let doubled = |gpu, ieee: u8, subnormals: u8| {
        let snippet =
            Snippet::new(gpu, "v_add_f32 v0, 1.0, 0 mul:2").directive(&format!("float_denorm_mode_32 {subnormals}"));
        let snippet = if gpu == "gfx1201" { snippet } else { snippet.directive(&format!("ieee_mode {ieee}")) };
        f32::from_bits(snippet.first_lane()[0]) == 2.0
    };
    assert_eq!(
        [doubled("gfx1100", 0, 0), doubled("gfx1100", 1, 0), doubled("gfx1100", 0, 3), doubled("gfx1201", 0, 3)],
        [true, false, false, true]
    );

    let clamped = Snippet::new("gfx1100", "v_add_f32 v0, v0, v0 clamp").uniform(&[f32::NAN.to_bits()]);
    assert_eq!(clamped.first_lane()[0], 0);
    assert!(f32::from_bits(clamped.directive("dx10_clamp 0").first_lane()[0]).is_nan());
}

#[test]
fn the_signed_dot_product_is_unsigned_by_default_from_gfx11() {
    tell_apart("v_dot4_i32_i8 v0, v1, v2, 0", &[0, 0xff, 2], &[("gfx1030", -2i32 as u32), ("gfx1100", 510)]);
    tell_apart("v_dot4_i32_iu8 v0, v1, v2, 0 neg_lo:[1,1,0]", &[0, 0xff, 2], &[("gfx1100", -2i32 as u32)]);
}

#[test]
fn fp8_is_fnuz_only_on_gfx942() {
    tell_apart(
        "v_cvt_f32_fp8 v0, v1",
        &[0, 0x40],
        &[("gfx942", ONE), ("gfx950", 2f32.to_bits()), ("gfx1201", 2f32.to_bits())],
    );
    // 448 is OCP's largest number, and too large for FNUZ. Negative zero does not exist there.
    tell_apart(
        "v_cvt_pk_fp8_f32 v0, v1, v2",
        &[0, 448f32.to_bits(), 1 << 31],
        &[("gfx942", 0x0080), ("gfx950", 0x807e)],
    );
}

#[test]
fn packed_f32_reads_one_sgpr_on_gfx1250() {
    let code = |add: &str| format!("s_mov_b32 s4, 1.0; s_mov_b32 s5, 2.0; {add}; v_mov_b32 v0, v3");
    tell_apart(&code("v_pk_add_f32 v[2:3], s[4:5], v[2:3]"), &[], &[("gfx90a", 2f32.to_bits())]);
    // The same, which LLVM refuses to assemble because it would mislead.
    tell_apart(&code(".long 0xcc294002, 0x1a020404"), &[], &[("gfx1250", ONE)]);
}

#[test]
fn only_some_additions_write_a_carry() {
    let scc_after = |add: &str| format!("s_cmp_eq_u32 0, 1; {add}; s_cselect_b32 s4, 1, 0; v_mov_b32 v0, s4");
    tell_apart(&scc_after("s_add_u32 s4, -1, -1"), &[], &[("gfx942", 1), ("gfx1201", 1)]);
    tell_apart(&scc_after("s_add_nc_u64 s[4:5], -1, -1"), &[], &[("gfx1201", 0)]);
    tell_apart("s_mov_b64 vcc, 6; v_add_u32 v1, -1, v1; v_mov_b32 v0, vcc_lo", &[0, 1], &[("gfx942", 6)]);
}

#[test]
fn registers_are_indexed_by_mode_by_m0_or_by_bank() {
    let inputs = [0, 11, 12, 13];
    tell_apart("s_set_gpr_idx_on 2, gpr_idx(SRC0); v_mov_b32 v0, v1; s_set_gpr_idx_off", &inputs, &[("gfx942", 13)]);
    tell_apart("s_mov_b32 m0, 2; v_movrels_b32 v0, v1", &inputs, &[("gfx1030", 13)]);
    let code = "s_set_vgpr_msb 0x40; v_mov_b32 v1, 77; s_set_vgpr_msb 0x4001; v_mov_b32 v0, v1; s_set_vgpr_msb 0x100";
    assert_eq!(
        Snippet::new("gfx1250", code).directive("next_free_vgpr 272").uniform(&inputs).first_lane()[..2],
        [77, 11]
    );
}

#[test]
fn the_program_counter_is_zero_extended_only_on_rdna4() {
    for (gpu, high) in [("gfx1100", 0xffff_8000u32), ("gfx1201", 0x8000)] {
        let mut machine = Machine::new(gpu.parse().unwrap(), Options::default()).unwrap();
        let code = "s_getpc_b64 s[4:5]; v_mov_b32 v0, s5; v_mov_b32 v1, 0; global_store_b32 v1, v0, s[2:3]";
        let module = machine.load_at(0xffff_8000 << 32, &Snippet::new(gpu, code).code_object()).unwrap();
        let buffers = [(); 2].map(|()| machine.allocate(4096));
        let dispatch = Dispatch { kernargs: &buffers.map(u64::to_le_bytes).concat(), ..Dispatch::default() };
        machine.run(module.kernel("test").unwrap(), &dispatch).unwrap();
        assert_eq!(machine.read(buffers[1], 4).unwrap(), high.to_le_bytes());
    }
}

#[test]
fn the_cycle_counter_has_20_bits_before_gfx12() {
    let code = "s_mov_b32 s4, 400000; 1: s_sub_u32 s4, s4, 1; s_cmp_lg_u32 s4, 0; s_cbranch_scc1 1b;
                s_getreg_b32 s4, hwreg(29); s_lshr_b32 s4, s4, 20; v_mov_b32 v0, s4";
    for (gpu, high_bits) in [("gfx1100", 0), ("gfx1201", 1)] {
        let mut snippet = Snippet::new(gpu, code);
        snippet.options.step_limit = None;
        assert_eq!(snippet.first_lane()[0], high_bits);
    }
}

#[test]
fn a_bare_trap_can_do_nothing_on_gfx110x() {
    assert_eq!(Snippet::new("gfx1151", "s_trap 2").stops(), Reason::Trap(2));
    tell_apart("s_trap 2; v_mov_b32 v0, 1", &[], &[("gfx1100", 1)]);
    let compiled = "s_trap 2; s_sendmsg_rtn_b32 s4, sendmsg(MSG_RTN_GET_DOORBELL); WAIT; s_or_b32 m0, s4, 0x400;
                    s_sendmsg sendmsg(MSG_INTERRUPT); s_sethalt 5";
    assert_eq!(Snippet::new("gfx1100", compiled).stops(), Reason::Trap(2));
}

#[test]
fn vskip_skips_vector_instructions_only() {
    let code = "s_setvskip 1, 0; v_mov_b32 v1, 5; s_mov_b32 s4, 6; s_setvskip 0, 0; v_add_u32 v0, s4, v1";
    tell_apart(code, &[0, 1], &[("gfx942", 7)]);
}

#[test]
fn operand_codes_and_hardware_registers_are_reused() {
    // `v_mov_b32 v0, <code 124>`.
    tell_apart("s_mov_b32 m0, 9; .long 0x7e00027c", &[], &[("gfx1030", 9), ("gfx1100", 0)]);
    tell_apart(
        "s_setreg_imm32_b32 hwreg(20), 0x300; s_getreg_b32 s4, hwreg(20); v_mov_b32 v0, s4",
        &[],
        &[("gfx1030", 0x300)],
    );
    tell_apart("s_getreg_b32 s4, hwreg(20); v_mov_b32 v0, s4", &[7], &[("gfx942", 0)]);
}

#[test]
fn a_buffer_descriptor_only_suits_its_own_generation() {
    let load = |word3: u32| {
        format!(
            "s_mov_b64 s[4:5], s[2:3]; s_mov_b32 s6, 64; s_mov_b32 s7, {word3}; s_mov_b32 s9, 0;
             buffer_load_dword v0, v1, s[4:7], s9 offen"
        )
    };
    tell_apart(&load(0x0002_0000), &[1, 4], &[("gfx942", 0x0706_0504), ("gfx1100", 0)]);
    tell_apart(&load(0x3100_4000), &[1, 4], &[("gfx942", 0), ("gfx1100", 0x0706_0504)]);
    // A dword that starts in range and ends beyond it.
    tell_apart(&load(0x3101_4000), &[1, 62], &[("gfx1030", 0x4140_3f3e), ("gfx1100", 0)]);
}

#[test]
fn a_vector_offset_is_signed_only_on_gfx1250() {
    let code = "s_add_u32 s2, s2, 8; global_load_b32 v0, v1, s[2:3]";
    tell_apart(code, &[0, -4i32 as u32], &[("gfx1250", 0x0706_0504)]);
    assert!(matches!(Snippet::new("gfx1201", code).uniform(&[0, -4i32 as u32]).stops(), Reason::MemoryFault { .. }));
}
