//! A test for each hazard of gfx9. The figures are those of AMD's manuals and of LLVM 22.

use super::CONDITIONS;
use super::listing::{check, check_with};
use crate::hazards::Conditions;

const ALL: &str = "gfx900 gfx908 gfx90a gfx942 gfx950";
const OLDER: &str = "gfx900 gfx908 gfx90a";
const RECENT: &str = "gfx942 gfx950";

#[test]
fn m0_to_use() {
    check(
        ALL,
        &[
            "s_mov_b32 m0, 0; +s_nop 0; s_sendmsg 1",
            "s_mov_b32 m0, 0; +s_nop 0; s_movrels_b32 s0, s1",
            "s_mov_b32 m0, 0; +s_nop 0; ds_read_addtid_b32 v0",
            "s_mov_b32 m0, 0; +s_nop 0; buffer_load_dword off, s[0:3], 0 lds",
            "s_mov_b32 m0, 0; s_mov_b32 s0, 0; s_sendmsg 1",
            "s_mov_b32 m0, 0; s_mov_b32 s0, m0",
        ],
    );
    check(
        "gfx900",
        &["s_mov_b32 m0, 0; +s_nop 0; ds_read_b32 v0, v1 gds", "s_mov_b32 m0, 0; +s_nop 0; v_mov_b32 v0, lds_direct"],
    );
}

#[test]
fn setreg_to_use() {
    check(
        ALL,
        &[
            "s_setreg_b32 hwreg(1, 0, 4), s0; +s_nop 1; s_getreg_b32 s1, hwreg(1)",
            "s_setreg_b32 hwreg(1, 0, 4), s0; s_getreg_b32 s1, hwreg(2)",
            "s_setreg_b32 hwreg(1, 28, 1), s0; +s_nop 1; v_mov_b32 v0, 0",
            "s_setreg_b32 hwreg(1, 0, 28), s0; v_mov_b32 v0, 0",
            "s_setvskip 1, 0; +s_nop 1; old v_mov_b32 v0, 0",
        ],
    );
}

#[test]
fn indexed_result() {
    let write = "old s_set_gpr_idx_on s0, gpr_idx(DST); old v_mov_b32 v0, 0; old s_set_gpr_idx_off";
    check(ALL, &[&format!("{write}; +s_nop 0; v_mov_b32_dpp v9, v3 row_shl:1"), &format!("{write}; v_mov_b32 v9, v3")]);
}

#[test]
fn store_data_overwritten() {
    check(OLDER, &["global_store_dwordx3 v[0:1], v[2:4], off; +s_nop 0; v_mov_b32 v4, 0"]);
    check(
        RECENT,
        &[
            "global_store_dwordx3 v[0:1], v[2:4], off; +s_nop 1; v_mov_b32 v4, 0",
            "buffer_store_dwordx4 v[0:3], off, s[0:3], s4; +s_nop 1; v_mov_b32 v0, 0",
            "global_store_dwordx2 v[0:1], v[2:3], off; v_mov_b32 v2, 0",
            "global_store_dwordx3 v[0:1], v[2:4], off; v_mov_b32 v0, 0",
        ],
    );
}

#[test]
fn sgpr_to_memory() {
    check(
        ALL,
        &[
            "v_readfirstlane_b32 s1, v0; +s_nop 4; global_load_dword v1, v2, s[0:1]",
            "v_readfirstlane_b32 s1, v0; s_nop 1; +s_nop 2; global_load_dword v1, v2, s[0:1]",
            "v_readfirstlane_b32 s2, v0; global_load_dword v1, v2, s[0:1]",
            "v_cmpx_eq_u32 vcc, 0, v0; +s_nop 4; global_load_dword v1, v2, s[0:1]",
            "s_mov_b32 s1, 0; global_load_dword v1, v2, s[0:1]",
        ],
    );
}

#[test]
fn mask_to_early_use() {
    check(
        ALL,
        &[
            "v_cmpx_eq_u32 vcc, 0, v0; +s_nop 4; v_mov_b32_dpp v1, v2 row_shl:1",
            "s_mov_b64 exec, -1; v_mov_b32_dpp v1, v2 row_shl:1",
            "v_cmp_eq_u32 vcc, 0, v0; +s_nop 3; v_div_fmas_f32 v0, v1, v2, v3",
            "v_cmp_eq_u32 vcc, 0, v0; +s_nop 4; v_mov_b32 v0, src_vccz",
            "v_cmp_eq_u32 vcc, 0, v0; v_mov_b32 v0, src_execz",
        ],
    );
}

#[test]
fn sgpr_to_lane_select() {
    check(ALL, &["v_readfirstlane_b32 s0, v0; +s_nop 3; v_readlane_b32 s1, v1, s0"]);
    check(OLDER, &["v_readfirstlane_b32 s0, v0; v_writelane_b32 v1, s0, 0"]);
}

#[test]
fn sgpr_to_valu() {
    check(
        RECENT,
        &[
            "v_cmp_eq_u32 vcc, 0, v0; +s_nop 1; v_cndmask_b32 v0, v1, v2, vcc",
            "v_readfirstlane_b32 s0, v0; +s_nop 1; v_mov_b32 v1, s0",
            "v_readfirstlane_b32 s0, v0; s_mov_b32 s1, s0",
        ],
    );
    check(OLDER, &["v_cmp_eq_u32 vcc, 0, v0; v_cndmask_b32 v0, v1, v2, vcc"]);
}

#[test]
fn exec_to_lane_access() {
    check(RECENT, &["v_cmpx_eq_u32 vcc, 0, v0; +s_nop 3; v_readfirstlane_b32 s0, v1"]);
    check(OLDER, &["v_cmpx_eq_u32 vcc, 0, v0; v_readfirstlane_b32 s0, v1"]);
    check("gfx950", &["v_cmpx_eq_u32 vcc, 0, v0; +s_nop 3; v_permlane32_swap_b32 v1, v2"]);
}

#[test]
fn vgpr_to_dpp() {
    check(
        ALL,
        &[
            "v_mov_b32 v0, 0; +s_nop 1; v_mov_b32_dpp v1, v0 row_shl:1",
            "v_mov_b32 v2, 0; v_mov_b32_dpp v1, v0 row_shl:1",
        ],
    );
}

#[test]
fn dot_result() {
    check(
        "gfx90a gfx942",
        &[
            "v_dot2c_f32_f16 v0, v1, v2; +s_nop 2; v_mov_b32 v3, v0",
            "v_dot2c_f32_f16 v0, v1, v2; +s_nop 2; v_dot2c_f32_f16 v3, v0, v2",
            "v_dot2c_f32_f16 v0, v1, v2; v_dot2c_f32_f16 v0, v1, v2",
        ],
    );
    check("gfx908", &["v_dot2c_f32_f16 v0, v1, v2; v_mov_b32 v3, v0"]);
}

#[test]
fn vgpr_to_lane_access() {
    check(
        RECENT,
        &["v_mov_b32 v0, 0; +s_nop 0; v_readlane_b32 s0, v0, 1", "v_mov_b32 v0, 0; v_writelane_b32 v0, s0, 1"],
    );
    check(OLDER, &["v_mov_b32 v0, 0; v_readlane_b32 s0, v0, 1"]);
    check("gfx950", &["v_mov_b32 v2, 0; +s_nop 1; v_permlane32_swap_b32 v1, v2"]);
}

#[test]
fn late_result() {
    check(
        RECENT,
        &[
            "v_exp_f32 v0, v1; +s_nop 0; v_mov_b32 v2, v0",
            "v_exp_f32 v0, v1; v_log_f32 v2, v0",
            "v_mov_b32_sdwa v0, v1 dst_sel:WORD_1; +s_nop 0; v_mov_b32 v0, 0",
            "v_mov_b32_sdwa v0, v1 dst_sel:DWORD dst_unused:UNUSED_PAD; v_mov_b32 v2, v0",
            "v_pk_add_f16 v0, v1, v2; +s_nop 0; v_mov_b32 v2, v0",
        ],
    );
    check(OLDER, &["v_exp_f32 v0, v1; v_mov_b32 v2, v0"]);
}

#[test]
fn replayed_clause() {
    let scalar = "s_load_dword s4, s[0:1], 0; s_load_dword s5, s[2:3], 0; +s_nop 0; s_load_dword s0, s[2:3], 0";
    check("gfx900 gfx942 gfx1010", &[scalar]);
    check_with(Conditions { xnack: false, ..CONDITIONS }, "gfx900", &[&scalar.replace("+s_nop 0;", "")]);
    check(
        ALL,
        &[
            "global_load_dword v2, v0, s[0:1]; +s_nop 0; global_store_dword v0, v1, s[0:1]",
            "global_store_dword v0, v1, s[0:1]; global_load_dword v2, v0, s[0:1]",
            "global_load_dword v2, v0, s[0:1]; s_load_dword s0, s[2:3], 0",
            "flat_load_dword v2, v[0:1]; 1:; +s_nop 0; old flat_load_dword v0, v[4:5]; old s_cbranch_scc0 1b",
        ],
    );
    check("gfx1010", &["global_load_dword v2, v0, s[0:1]; global_load_dword v0, v1, s[0:1]"]);
}

#[test]
fn valu_to_mfma() {
    check(
        "gfx908 gfx90a gfx942",
        &[
            "v_mov_b32 v0, 0; +s_nop 1; v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]",
            "v_mov_b32 v2, 0; v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]",
            "v_cmpx_eq_u32 vcc, 0, v0; +s_nop 3; v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]",
        ],
    );
    check("gfx908", &["v_mov_b32 v0, 0; +s_nop 1; v_accvgpr_write_b32 a0, v0"]);
    check("gfx90a", &["v_mov_b32 v0, 0; v_accvgpr_write_b32 a0, v0"]);
}

#[test]
fn accvgpr_result() {
    check(
        "gfx908",
        &[
            "v_accvgpr_write_b32 a0, v2; +s_nop 0; v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]",
            "v_accvgpr_write_b32 a4, v2; +s_nop 2; v_mfma_f32_4x4x1f32 a[0:3], a4, v1, a[0:3]",
            "v_accvgpr_write_b32 a0, v2; +s_nop 2; old v_accvgpr_read_b32 v0, a0",
            "v_accvgpr_read_b32 v0, a0; +s_nop 1; ds_write_b32 v1, v0",
            "v_accvgpr_read_b32 v0, a0; v_mov_b32 v1, v0",
        ],
    );
    check("gfx90a", &["v_accvgpr_write_b32 a0, v2; v_accvgpr_read_b32 v0, a0"]);
}

const MFMA: &str = "v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[4:7]";
const DOUBLE: &str = "v_mfma_f64_16x16x4f64 v[0:7], v[8:9], v[8:9], v[0:7]";

#[test]
fn mfma_result() {
    for (host, read, write) in [("gfx908", 9, 6), ("gfx90a", 10, 10), ("gfx942", 6, 6), ("gfx950", 7, 7)] {
        check(
            host,
            &[
                &format!("{MFMA}; +s_nop {read}; v_accvgpr_read_b32 v4, a3"),
                &format!("{MFMA}; +s_nop {write}; v_accvgpr_write_b32 a3, v4"),
                &format!("{MFMA}; v_accvgpr_read_b32 v4, a4"),
            ],
        );
    }
    check(
        "gfx90a gfx942",
        &[
            &format!("{DOUBLE}; +s_nop 10; v_mov_b32 v10, v0"),
            &format!("{DOUBLE}; +s_nop 15; +s_nop 1; ds_write_b32 v10, v0"),
        ],
    );
}

#[test]
fn mfma_to_mfma() {
    for (host, overlap, factor) in [("gfx908", 1, 3), ("gfx90a", 7, 10), ("gfx942", 4, 6), ("gfx950", 5, 7)] {
        check(
            host,
            &[
                &format!("{MFMA}; v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]"),
                &format!("{MFMA}; +s_nop {overlap}; v_mfma_f32_16x16x16f16 a[8:11], v[0:1], v[2:3], a[2:5]"),
                &format!("{MFMA}; +s_nop {factor}; v_mfma_f32_16x16x16f16 a[8:11], a[0:1], v[2:3], a[8:11]"),
            ],
        );
    }
}

#[test]
fn accumulator_overwritten() {
    for (host, nop) in [("gfx908", 4), ("gfx90a", 6), ("gfx942", 2)] {
        check(
            host,
            &[&format!("{MFMA}; +s_nop {nop}; v_accvgpr_write_b32 a4, v4"), &format!("{MFMA}; v_mov_b32 v0, 0")],
        );
    }
}

#[test]
fn double_to_fma() {
    check(
        "gfx90a gfx942",
        &[
            &format!("{DOUBLE}; +s_nop 1; v_fma_f64 v[10:11], v[10:11], 1.0, 1.0"),
            &format!("{DOUBLE}; v_add_f64 v[10:11], v[10:11], 1.0"),
        ],
    );
}

#[test]
fn behind_longer_mfma() {
    let (short, read) = ("v_mfma_f32_4x4x1f32 a[8:11], v0, v1, a[8:11]", "old v_accvgpr_read_b32 v4, a8");
    check(
        "gfx908",
        &[&format!("{short}; old {MFMA}; +s_nop 8; {read}"), &format!("{MFMA}; {short}; +s_nop 3; {read}")],
    );
}

#[test]
fn valu_to_memory_across_matrix() {
    check(
        "gfx908",
        &[
            "v_mov_b32 v0, 0; v_accvgpr_read_b32 v1, a0; +s_nop 0; ds_read_b32 v2, v0",
            "v_mov_b32 v0, 0; v_mov_b32 v1, 0; ds_read_b32 v2, v0",
        ],
    );
    check("gfx90a", &[&format!("old v_mov_b32 v10, 0; {DOUBLE}; +s_nop 0; old ds_read_b32 v11, v10")]);
    check("gfx942", &[&format!("v_mov_b32 v10, 0; {DOUBLE}; ds_read_b32 v11, v10")]);
}

const WRITE: &str = "v_readfirstlane_b32 s0, v0";
const LOAD: &str = "global_load_dword v1, v2, s[0:1]";

#[test]
fn the_shortest_path_counts() {
    check(
        ALL,
        &[
            &format!("{WRITE}; old s_cbranch_scc0 1f; old s_nop 7; 1:; +s_nop 3; old {LOAD}"),
            &format!("{WRITE}; old s_endpgm; {LOAD}"),
            &format!("1:; +s_nop 3; old {LOAD}; {WRITE}; old s_cbranch_scc0 1b"),
        ],
    );
}

#[test]
fn guest_code_is_trusted_unless_the_host_is_stricter() {
    check(ALL, &[&format!("old {WRITE}; s_mov_b32 s4, 0; old {LOAD}"), &format!("old {WRITE}; +s_nop 4; {LOAD}")]);
    check_with(
        Conditions { check_guest_code: true, ..CONDITIONS },
        ALL,
        &[&format!("old {WRITE}; +s_nop 4; old {LOAD}")],
    );
}

#[test]
fn unknown_code_is_kept_at_a_distance() {
    check_with(
        Conditions { has_matrix_code: false, ..CONDITIONS },
        ALL,
        &[
            &format!("{WRITE}; +s_nop 3; old s_setpc_b64 s[30:31]"),
            &format!("old {WRITE}; s_mov_b32 s4, 0; old s_setpc_b64 s[30:31]"),
            &format!("old s_swappc_b64 s[30:31], s[4:5]; +s_nop 3; {LOAD}"),
            &format!("callee; s_mov_b32 s4, 0; old {LOAD}"),
        ],
    );
    check("gfx950", &["callee; +s_nop 15; +s_nop 2; v_mov_b32 v0, v1"]);
}
