//! Single instructions that compiled programs seldom reach. Expected values are worked out from AMD's pseudo-code.

use crate::support::Snippet;

/// Each row is code, the inputs from `v0` up, and what `v0` must then hold.
#[track_caller]
fn table(gpu: &str, rows: &[(&str, &[u32], u32)]) {
    for (code, inputs, expected) in rows {
        let got = Snippet::new(gpu, code).uniform(inputs).first_lane()[0];
        assert!(got == *expected, "{code} gives {got:#x} on {gpu}, not {expected:#x}");
    }
}

const fn f(value: f32) -> u32 {
    value.to_bits()
}

#[test]
fn integers() {
    table(
        "gfx950",
        &[
            ("v_add_u32 v0, v0, v1 clamp", &[0xffff_fff0, 0x20], u32::MAX),
            ("v_sub_i32 v0, v0, v1 clamp", &[0x8000_0001, 5], 0x8000_0000),
            ("v_mad_i32_i24 v0, v0, v1, v2", &[0x01ff_fffe, 3, 1], -5i32 as u32),
            ("v_mul_hi_i32_i24 v0, v0, v0", &[0x80_0000], 0x4000),
            ("v_bfe_i32 v0, v0, 4, 4", &[0x90], -7i32 as u32),
            ("v_bfe_i32 v0, v0, 4, 0", &[0xff], 0),
            ("v_bfm_b32 v0, 3, 4", &[], 0x70),
            ("v_ffbh_i32 v0, v0", &[0xffff_0000], 16),
            ("v_ffbl_b32 v0, v0", &[0], u32::MAX),
            ("v_perm_b32 v0, v0, v1, v2", &[0x8011_2233, 0x4455_6677, 0x0b0c_0401], 0xff00_3366),
            ("v_alignbyte_b32 v0, v0, v1, 1", &[0x1122_3344, 0x5566_7788], 0x4455_6677),
            ("v_med3_i16 v0, v0, v1, v2 op_sel:[1,0,0,1]", &[0xfffe_0007, 5, 0xfff0], 0xfffe_0007),
            ("v_msad_u8 v0, v0, v1, 1", &[0x0a0a_0a0a, 0x0100_0f0a], 15),
            ("v_lerp_u8 v0, v0, v1, v2", &[0x01ff, 0x02fe, 0x0001], 0x01ff),
            ("v_bitop3_b32 v0, v0, v1, v2 bitop3:0xde", &[0xf0, 0xcc, 0xaa], 0xde),
            ("v_ashr_pk_i8_i32 v0, v0, v1, 2", &[1000, -12i32 as u32], 0xfd7f),
            ("v_prng_b32 v0, v0", &[0x8000_0001], 199),
            ("v_pk_sub_u16 v0, v0, v1 op_sel:[1,0] op_sel_hi:[0,1] clamp", &[0x0009_0002, 0x0005_0004], 0x0000_0005),
            ("v_dot8_i32_i4 v0, v0, v1, 1", &[0xf000_0007, 0x2000_0003], 20),
            (
                "v_add_u32_sdwa v0, sext(v1), v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_2 src1_sel:BYTE_0",
                &[0, 0x00f0_0001],
                0xffff_f100,
            ),
            (
                "v_mov_b32_sdwa v0, v1 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1",
                &[0x1111_2222, 0xab00],
                0x00ab_2222,
            ),
        ],
    );
}

#[test]
fn scalars() {
    let rows = [
        ("s_mov_b32 s5, 0x1280; s_bfe_i32 s4, s5, 0x40004", -8i32 as u32, true),
        ("s_absdiff_i32 s4, -2, 5", 7, true),
        ("s_add_i32 s4, 0x7fffffff, 1", 0x8000_0000, true),
        ("s_lshl2_add_u32 s4, 0x40000001, 3", 7, true),
        ("s_max_u32 s4, 3, -1", u32::MAX, false),
        ("s_wqm_b32 s4, 0x102", 0xf0f, true),
        ("s_quadmask_b32 s4, 0x102", 5, true),
        ("s_bitreplicate_b64_b32 s[4:5], 5", 0x33, false),
        ("s_flbit_i32_i64 s4, -2", 63, false),
        ("s_bcnt0_i32_b64 s4, 7", 61, true),
        ("s_mov_b32 s4, 9; s_mulk_i32 s4, 0xfffe", -18i32 as u32, false),
        ("s_mov_b32 s4, 0xffff; s_cmpk_eq_u32 s4, 0xffff", 0xffff, true),
        ("s_ashr_i64 s[4:5], 0x80000000, 32", u32::MAX, true),
        ("s_lshr_b64 s[4:5], 0x80000000, 32", 0, false),
        ("s_mov_b32 s12, 5; s_mov_b32 m0, 2; s_movrels_b32 s4, s10", 5, false),
    ];
    for (code, value, scc) in rows {
        let code = format!("s_cmp_eq_u32 0, 1; {code}; v_mov_b32 v0, s4; v_mov_b32 v1, src_scc");
        assert_eq!(Snippet::new("gfx942", &code).first_lane()[..2], [value, scc.into()], "{code}");
    }
}

#[test]
fn floats() {
    table(
        "gfx950",
        &[
            ("v_fract_f32 v0, v0", &[f(-1e-20)], f(1.0) - 1),
            ("v_ldexp_f32 v0, v0, v1", &[f(1.5), -149i32 as u32], 2),
            ("v_frexp_exp_i32_f32 v0, v0", &[1], -148i32 as u32),
            ("v_sin_f32 v0, 0.5", &[], 0),
            ("v_cos_f32 v0, 0.5", &[], f(-1.0)),
            ("v_exp_f32 v0, v0", &[f(-130.0)], 0),
            ("v_min_f32 v0, v0, v1", &[f(0.0), f(-0.0)], f(-0.0)),
            ("v_med3_f32 v0, v0, 2.0, 4.0", &[f(f32::NAN)], f(2.0)),
            ("v_mul_legacy_f32 v0, v0, 0", &[f(f32::INFINITY)], 0),
            ("v_cvt_u32_f32 v0, -1.0", &[], 0),
            ("v_cvt_i32_f32 v0, v0", &[f(3e9)], 0x7fff_ffff),
            ("v_cvt_rpi_i32_f32 v0, v0", &[f(-2.5)], -2i32 as u32),
            ("v_cvt_pkrtz_f16_f32 v0, v0, v1", &[f(1.0009765), f(1e6)], 0x7bff_3c00),
            ("v_cvt_pk_bf16_f32 v0, v0, v1", &[0x3f80_8000, 0x3f81_8000], 0x3f82_3f80),
            ("v_cvt_f32_bf16 v0, 1.0", &[], f(1.0)),
            ("v_cvt_pknorm_i16_f32 v0, -2.0, 0.5", &[], 0x4000_8001),
            ("v_cmp_class_f32 vcc, v0, v1; v_cndmask_b32 v0, 0, 1, vcc", &[0x8000_0001, 1 << 4], 1),
            ("v_pk_fma_f16 v0, v0, 2.0, v0 op_sel_hi:[1,0,1] neg_hi:[1,0,0]", &[0x3c00_3c00], 0xbc00_4200),
            ("v_fma_mixhi_f16 v0, v1, 2.0, -v1 op_sel:[1,0,0] op_sel_hi:[1,0,1]", &[0x1234, 0x4200_3c00], 0x4500_1234),
            ("v_dot2c_f32_bf16_e64 v0, -v1, |v2|", &[f(1.0), 0x4000_3f80, 0x4040_4080], f(-9.0)),
        ],
    );
    table(
        "gfx1201",
        &[
            ("s_mov_b32 s4, 2.0; s_fmamk_f32 s4, s4, 0x40400000, s4; v_mov_b32 v0, s4", &[], f(8.0)),
            ("s_cvt_pk_rtz_f16_f32 s4, 1.0, 2.0; v_mov_b32 v0, s4", &[], 0x4000_3c00),
            ("v_s_rcp_f32 s4, 4.0; v_mov_b32 v0, s4", &[], f(0.25)),
            ("v_cvt_f32_fp8_e64 v0, v0 byte_sel:1", &[0x0038_4000], f(2.0)),
        ],
    );
}

#[test]
fn rounding_and_denormal_modes() {
    // 1 + 2^-25 and its negative, in each of the four modes.
    for (mode, results) in [[0, 0], [1, 0], [0, 1], [0, 0]].into_iter().enumerate() {
        let code = format!("s_round_mode {mode}; v_add_f32 v1, 1.0, v0; v_sub_f32 v2, -1.0, v0");
        let registers = Snippet::new("gfx1030", &code).uniform(&[f(2f32.powi(-25))]).first_lane();
        assert_eq!([registers[1] - f(1.0), registers[2] - f(-1.0)], results);
    }
    // Doubling the subnormal 2^-127 shows whether inputs are flushed, and halving 2^-126 whether results are.
    for (mode, results) in [[0, 0], [1 << 23, 0], [0, 1 << 22], [1 << 23, 1 << 22]].into_iter().enumerate() {
        let snippet =
            Snippet::new("gfx942", "v_mul_f32 v0, 2.0, v0; v_mul_f32 v1, 0.5, v1").uniform(&[1 << 22, 1 << 23]);
        assert_eq!(snippet.directive(&format!("float_denorm_mode_32 {mode}")).first_lane()[..2], results);
    }
    let overflow = Snippet::new("gfx950", "v_cvt_pk_fp8_f32 v1, v0, v2; v_cvt_f16_f32 v0, v0").uniform(&[
        f(1e6),
        0,
        f(f32::INFINITY),
    ]);
    assert_eq!(overflow.first_lane()[..2], [0x7c00, 0x7f7f]);
    assert_eq!(overflow.directive("fp16_overflow 1").first_lane()[..2], [0x7bff, 0x7e7e]);
}

#[test]
fn small_floats() {
    table(
        "gfx950",
        &[
            ("v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,1,0]", &[0x1111_1111, f(1.0625), 1 << 31], 0x1111_3911),
            ("v_cvt_f32_bf8_sdwa v0, v0 src0_sel:BYTE_3", &[0xc200_0000], f(-3.0)),
            (
                "v_cvt_scalef32_pk_fp4_f32 v0, v1, v2, 4.0 op_sel:[0,0,0,1]",
                &[0x1111_1111, f(10.0), f(-100.0)],
                0x11f4_1111,
            ),
            ("v_cvt_scalef32_f32_fp8 v0, v0, v1 op_sel:[1,0,0]", &[0x3c00, f(12.0)], f(12.0)),
            ("v_cvt_scalef32_pk_bf16_fp4 v0, v0, 0.5", &[0x97], 0xbe80_4040),
        ],
    );
    // Thirty-two values of FP6, there and back. The odd ones come from the second source.
    let code = "v_cvt_scalef32_2xpk16_fp6_f32 v[32:37], v[0:15], v[16:31], 2.0;
        v_cvt_scalef32_pk32_f32_fp6 v[0:31], v[32:37], 1.0";
    let inputs: Vec<u32> = (0..32).map(|n| f(if n < 16 { n as f32 / 2.0 } else { 16.0 - n as f32 })).collect();
    let expected: Vec<u32> = (0..32).map(|n| f(f32::from_bits(inputs[n / 2 + n % 2 * 16]) / 2.0)).collect();
    assert_eq!(Snippet::new("gfx950", code).uniform(&inputs).first_lane(), expected);
    table("gfx1250", &[("v_cvt_pk_fp8_f32 v0.l, v1, v2 clamp", &[0, 0x3f98_0000, 0x47e8_0000], 0xfe7a)]);
}

#[test]
fn atomics() {
    let lds = |operation: &str| format!("ds_write_b32 v3, v0; s_mov_b64 exec, 1; {operation}; ds_read_b32 v0, v3");
    table(
        "gfx942",
        &[
            (&lds("ds_inc_u32 v3, v1"), &[5, 5], 0),
            (&lds("ds_dec_u32 v3, v1"), &[0, 9], 9),
            (&lds("ds_rsub_u32 v3, v1"), &[2, 9], 7),
            (&lds("ds_min_i32 v3, v1"), &[2, u32::MAX], u32::MAX),
            (&lds("ds_mskor_b32 v3, v1, v2"), &[0xff, 0x0f, 0x102], 0x1f2),
            (&lds("ds_max_f32 v3, v1"), &[f(-1.0), f(-2.0)], f(-1.0)),
            (&lds("ds_pk_add_bf16 v3, v1"), &[0x3f80_4000, 0x3f80_3f80], 0x4000_4040),
            (
                "s_mov_b32 s4, -1; s_atomic_inc s4, s[2:3], 4 glc; WAIT;
                 s_load_dword s4, s[2:3], 4 glc; WAIT; v_mov_b32 v0, s4",
                &[],
                0x0706_0505,
            ),
        ],
    );
}
