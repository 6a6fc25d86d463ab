//! A test for each hazard from gfx10 on. The cures are those of LLVM 22, and of the later changes that the rules name.

use super::listing::check;

const VM_VSRC: &str = "s_waitcnt_depctr 0xffe3";
const SA_SDST: &str = "s_waitcnt_depctr 0xfffe";
const VA_VCC: &str = "s_waitcnt_depctr 0xfffd";
const VA_SDST: &str = "s_waitcnt_depctr 0xf1ff";
const VA_VDST: &str = "s_waitcnt_depctr 0x0fff";
const RETURN: &str = "old s_setpc_b64 s[30:31]";
const RDNA1: &str = "gfx1010/32 gfx1010/64";

/// So many VALU instructions that touch nothing of interest.
fn valus(count: usize) -> String {
    vec!["old v_mov_b32 v99, 0"; count].join("; ")
}

fn v_nops(count: usize) -> String {
    vec!["+v_nop"; count].join("; ")
}

#[test]
fn nsa_to_buffer() {
    let image = "image_sample_d v0, [v1, v3, v5, v7, v9, v11], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D";
    let load = "buffer_load_dword v20, off, s[0:3], 0";
    check(RDNA1, &[&format!("{image}; +s_nop 0; {load} offset:2"), &format!("{image}; {load} offset:8")]);
    check("gfx1030", &[&format!("{image}; {load} offset:2")]);
}

#[test]
fn atomic_to_denorm_mode() {
    let atomic = "global_atomic_fmax v[0:1], v2, off";
    check(
        "gfx1010 gfx1030",
        &[
            &format!("{atomic}; +s_nop 2; old s_denorm_mode 0"),
            &format!("{atomic}; s_branch 1f; 1:; +s_nop 1; s_denorm_mode 0"),
            &format!("{atomic}; v_mov_b32 v3, 0; s_denorm_mode 0"),
            "global_atomic_add v[0:1], v2, off; s_denorm_mode 0",
        ],
    );
    check("gfx1030", &[&format!("{atomic}; +s_nop 1; {RETURN}")]);
}

#[test]
fn cmpx_to_permlane() {
    let (cmpx, permlane) = ("v_cmpx_eq_u32 0, v0", "v_permlane16_b32 v1, v2, 0, 0");
    let cure = "+v_cmp_eq_u32_e64 null, 0, 0";
    check(
        "gfx1010/32 gfx1010/64 gfx1100/32 gfx1151/64 gfx1201 gfx1250",
        &[
            &format!("{cmpx}; {cure}; old {permlane}"),
            &format!("{cmpx}; v_nop; s_branch 1f; 1:; {cure}; {permlane}"),
            &format!("{cmpx}; {}; {permlane}", valus(1)),
            &format!("{cmpx}; {cure}; {RETURN}"),
        ],
    );
    check("gfx1030", &[&format!("{cmpx}; {permlane}")]);
}

#[test]
fn memory_to_scalar_write() {
    let load = "global_load_dword v0, v1, s[0:1]";
    check(
        RDNA1,
        &[
            &format!("{load}; +{VM_VSRC}; old s_mov_b32 s1, 0; old s_mov_b32 s0, 0"),
            &format!("old {load}; s_cbranch_scc0 1f; {}; 1:; +{VM_VSRC}; s_load_dword s0, s[2:3], 0", valus(1)),
            &format!("ds_read_b32 v0, v1; +{VM_VSRC}; s_mov_b32 exec_lo, -1"),
            &format!("{load}; s_mov_b32 s2, 0; {}; s_mov_b32 s0, 0", valus(1)),
            &format!("s_mov_b32 s2, 0; old {load}; old s_mov_b32 s0, 0"),
            &format!("callee; +{VM_VSRC}; s_mov_b32 s0, 0"),
        ],
    );
    check("gfx1030", &[&format!("{load}; s_mov_b32 s1, 0")]);
}

#[test]
fn scalar_load_to_valu_write() {
    let (load, write) = ("s_load_dword s2, s[0:1], 0", "v_readfirstlane_b32 s0, v0");
    check(
        RDNA1,
        &[
            &format!("{load}; {}; s_waitcnt vmcnt(0); +s_mov_b32 null, 0; old {write}", valus(20)),
            &format!("1:; +s_mov_b32 null, 0; old {write}; {load}; old s_cbranch_scc0 1b"),
            &format!("{load}; s_waitcnt lgkmcnt(0); {write}"),
            &format!("{load}; s_mov_b32 s3, 0; {write}"),
            &format!("{load}; +s_mov_b32 null, 0; {RETURN}"),
        ],
    );
}

#[test]
fn exec_read_to_valu_write() {
    let (read, write) = ("s_mov_b32 s0, exec_lo", "v_cmpx_eq_u32 0, v0");
    check(
        RDNA1,
        &[
            &format!("{read}; {}; s_branch 1f; 1:; +{SA_SDST}; {write}", valus(1)),
            &format!("{read}; v_cmp_eq_u32 0, v0; {write}"),
            &format!("{read}; +{SA_SDST}; {RETURN}"),
        ],
    );
}

#[test]
fn lds_branch_memory() {
    let (ds, load, cure) = ("ds_read_b32 v0, v1", "global_load_dword v2, v[4:5], off", "s_waitcnt_vscnt null, 0");
    check(
        RDNA1,
        &[
            &format!("{ds}; old s_cbranch_scc0 1f; 1:; +{cure}; old {load}"),
            &format!("old {load}; s_branch 1f; 1:; +{cure}; old {ds}"),
            &format!("{ds}; {cure}; s_branch 1f; 1:; {load}"),
            &format!("{ds}; s_branch 1f; 1:; {ds}; {load}"),
            &format!("{ds}; +{cure}; +s_waitcnt_depctr 0xffe2; {RETURN}"),
        ],
    );
}

#[test]
fn transcendental_use() {
    let (exp, other, read) = ("v_exp_f32 v0, v1", "v_log_f32 v3, v1", "old v_mov_b32 v2, v0");
    check(
        "gfx1100/32",
        &[
            &format!("{exp}; {}; s_branch 1f; 1:; +{VA_VDST}; {read}", valus(5)),
            &format!("{exp}; {}; {read}", valus(6)),
            &format!("{exp}; {other}; +{VA_VDST}; {read}; {read}"),
            &format!("{exp}; {other}; {other}; {read}"),
            &format!("{exp}; ds_read_b32 v4, v5; {read}"),
            &format!("{exp}; 1:; old s_cbranch_scc0 1b; +{VA_VDST}; {RETURN}"),
            &format!("callee; +{VA_VDST}; v_mov_b32 v2, v0"),
            &format!("v_exp_f32 v9, v1; +{VA_VDST}; old v_movrels_b32 v2, v4"),
        ],
    );
    check("gfx1151 gfx1201", &[&format!("{exp}; {read}")]);
}

#[test]
fn partial_forwarding() {
    let (a, exec, b, read) = ("v_mov_b32 v0, 0", "s_mov_b32 exec_lo, -1", "v_mov_b32 v1, 0", "v_add_f32 v2, v0, v1");
    check(
        "gfx1100/64 gfx1151/64",
        &[
            &format!("old {a}; {exec}; old {b}; +{VA_VDST}; old {read}"),
            &format!("{a}; {}; {exec}; old {b}; s_branch 1f; 1:; {}; +{VA_VDST}; old {read}", valus(2), valus(4)),
            &format!("{a}; {}; {exec}; {b}; {read}", valus(3)),
            &format!("{a}; {exec}; {b}; {}; {read}", valus(5)),
            &format!("{a}; {b}; {exec}; {read}"),
            &format!("{a}; {exec}; {a}; {read}"),
            &format!("{a}; +{VA_VDST}; {RETURN}"),
        ],
    );
    check("gfx1100/32 gfx1201/64", &[&format!("{a}; {exec}; {b}; {read}")]);
}

#[test]
fn wmma_to_wmma() {
    let wmma =
        |d: u8, a: u8, c: u8| format!("v_wmma_f32_16x16x16_f16 v[{d}:{d}+7], v[{a}:{a}+7], v[40:47], v[{c}:{c}+7]");
    let first = wmma(0, 8, 0);
    check(
        "gfx1100 gfx1151",
        &[
            &format!("{first}; s_branch 1f; 1:; +v_nop; old {}", wmma(16, 0, 16)),
            &format!("{first}; {}; {}", valus(1), wmma(16, 0, 16)),
            &format!("{first}; {}", wmma(16, 8, 0)),
            &format!("{first}; +v_nop; {RETURN}"),
        ],
    );
    let sparse = |index| format!("v_swmmac_f32_16x16x32_f16 v[0:7], v[8:11], v[12:19], v{index}");
    check("gfx1201", &[&format!("{}; +v_nop; {}", sparse(20), sparse(7)), &format!("{0}; {0}", sparse(20))]);
}

#[test]
fn deallocation() {
    let free = "s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)";
    check(
        "gfx1100 gfx1201",
        &[&format!("old s_nop 0; s_waitcnt 0; +s_nop 0; old {free}"), &format!("s_nop 0; {free}")],
    );
    check("gfx1250", &[free]);
}

#[test]
fn mask_write() {
    let copies = "+s_waitcnt_lgkmcnt null, 0; +s_mov_b32 s0, s0; +s_mov_b32 s1, s1";
    let (select, implied) = ("v_cndmask_b32 v0, 0, 1, s[0:1]", "v_cndmask_b32 v0, 0, v1, vcc");
    check(
        "gfx1100/64 gfx1151/64",
        &[
            &format!("{select}; {}; old s_branch 1f; 1:; old s_mov_b32 s1, 0; +{SA_SDST}", valus(20)),
            &format!("old {select}; v_readfirstlane_b32 s0, v1; +{VA_SDST}; s_mov_b32 s0, 0"),
            &format!("{implied}; v_cmp_eq_u32 vcc, 0, v0; +{VA_VCC}"),
            &format!("{select}; s_mov_b32 s1, 0; {SA_SDST}"),
            "v_mov_b32 v0, s0; s_mov_b32 s0, 0",
            &format!("callee; s_mov_b32 s0, 0; +{SA_SDST}; old s_endpgm"),
            &format!("{select}; {copies}; +s_waitcnt_depctr 0x0ffe; {RETURN}"),
        ],
    );
    check("gfx1100/32", &["v_cndmask_b32 v0, 0, 1, s0; s_mov_b32 s0, 0"]);
}

#[test]
fn sgpr_after_valu_read() {
    let (expose, by_salu, by_valu) = ("v_mov_b32 v0, s1", "s_mov_b32 s0, 0", "v_readfirstlane_b32 s0, v1");
    let (salu_read, valu_read) = ("s_mov_b32 s2, s0", "v_mov_b32 v2, s0");
    check(
        "gfx1201/32 gfx1201/64",
        &[
            &format!("{expose}; {}; old {by_salu}; old s_branch 1f; 1:; +{SA_SDST}; old {salu_read}", valus(20)),
            &format!("{expose}; {by_valu}; +{VA_SDST}; {valu_read}"),
            &format!("{expose}; {by_valu}; {salu_read}; {valu_read}"),
            &format!("{expose}; {by_salu}; s_load_b32 s8, s[4:5], 0; {valu_read}"),
            &format!("{by_salu}; {valu_read}"),
            &format!("1:; {by_salu}; +{SA_SDST}; {valu_read}; s_cbranch_scc0 1b"),
            &format!("v_mov_b32 v0, vcc_lo; v_cmp_eq_u32 0, v0; +{VA_VCC}; v_cndmask_b32 v0, 0, v1"),
            &format!("{expose}; {by_salu}; +{SA_SDST}; {RETURN}"),
            &format!("old s_swappc_b64 s[30:31], s[4:5]; {by_valu}; +s_waitcnt_depctr 0xf1fe; {valu_read}"),
        ],
    );
    check("gfx1250 gfx1100", &[&format!("{expose}; {by_salu}; {valu_read}")]);
}

#[test]
fn kernel_opening() {
    check(
        "gfx1250",
        &[
            "entry; +global_wb; +v_nop; s_mov_b32 s0, 0",
            "entry; global_wb; v_nop; s_mov_b32 s0, 0",
            "callee; s_mov_b32 s0, 0",
        ],
    );
    check("gfx1201", &["entry; s_mov_b32 s0, 0"]);
}

#[test]
fn transcendental_overlap() {
    check(
        "gfx1250",
        &[
            "v_exp_f32 v0, v1; s_branch 1f; 1:; +v_nop; old v_mov_b32 v2, v0",
            "v_exp_f32 v0, v1; +v_nop; v_dual_mov_b32 v2, v4 :: v_dual_mov_b32 v1, v7",
            "v_exp_f32 v0, v1; v_mov_b32 v2, v1; v_mov_b32 v2, v0",
            "v_exp_f32 v0, v1; v_log_f32 v2, v0",
            &format!("v_exp_f32 v0, v1; +v_nop; {RETURN}"),
        ],
    );
}

#[test]
fn wmma_overlap() {
    let dense = "v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[24:31]";
    let integer = "v_wmma_i32_16x16x64_iu8 v[0:7], v[8:15], v[16:23], v[0:7]";
    let sparse = "v_swmmac_f32_16x16x64_f16 v[0:7], v[8:15], v[16:31], v32";
    let next = "v_wmma_f32_16x16x32_f16 v[40:47], v[0:7], v[16:23], v[40:47]";
    for (first, count) in [(dense, 4), (integer, 8), (sparse, 2)] {
        check(
            "gfx1250",
            &[
                &format!("{first}; {}; old v_mov_b32 v40, v0", v_nops(count)),
                &format!("{first}; s_branch 1f; 1:; {}; {}; old v_mov_b32 v8, 0", valus(1), v_nops(count - 1)),
                &format!("{first}; {}; +v_nop; old {next}", valus(count)),
                &format!("{first}; v_mov_b32 v40, v8; {first}"),
                &format!("{first}; {}; {RETURN}", v_nops(count + 1)),
            ],
        );
    }
    check(
        "gfx1250",
        &[
            &format!("{dense}; {}; v_mov_b32 v24, 0", v_nops(4)),
            &format!("{dense}; {}; v_dual_mov_b32 v40, v44 :: v_dual_mov_b32 v1, v47", v_nops(4)),
            // With other high bits, v1 is v257.
            &format!("v_wmma_f32_16x16x32_f16 v[252:259], v[8:15], v[16:23], 0; {}; v_mov_b32 v40, v1", v_nops(4)),
        ],
    );
}

#[test]
fn mode_write() {
    let write = "s_setreg_b32 hwreg(1, 0, 4), s0";
    check(
        "gfx1250",
        &[
            &format!("+v_nop; +v_nop; {write}; +s_nop 0; old s_set_vgpr_msb 1"),
            &format!("v_nop; v_nop; old {write}; s_mov_b32 s0, 0; s_set_vgpr_msb 1"),
            "s_setreg_b32 hwreg(17, 0, 4), s0; s_set_vgpr_msb 1",
        ],
    );
}

#[test]
fn status_read() {
    check(
        "gfx1250",
        &[
            "+s_wait_alu 0; s_getreg_b32 s0, hwreg(2)",
            "s_wait_alu 0; s_getreg_b32 s0, hwreg(18)",
            "s_getreg_b32 s0, hwreg(1)",
        ],
    );
}

#[test]
fn scratch_base() {
    let (read, cure) = ("old s_mov_b32 s0, src_flat_scratch_base_lo", "+s_wait_alu 0xf1fe");
    let writes = |count| vec!["old s_mov_b32 s1, 0"; count].join("; ");
    check(
        "gfx1250",
        &[
            &format!("s_mov_b32 s102, 0; {}; old s_branch 1f; 1:; {}; {cure}; {read}", valus(20), writes(9)),
            &format!("s_mov_b32 s102, 0; {}; {read}", writes(10)),
            &format!("s_mov_b32 s103, 0; {read}"),
            &format!("s_mov_b32 s103, 0; {cure}; {RETURN}"),
        ],
    );
}

#[test]
fn async_barrier() {
    let arrive = "ds_atomic_async_barrier_arrive_b64 v0";
    check("gfx1250", &[&format!("+{VM_VSRC}; {arrive}; +{VM_VSRC}"), &format!("{VM_VSRC}; {arrive}; {VM_VSRC}")]);
}
