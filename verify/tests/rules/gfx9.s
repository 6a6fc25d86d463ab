; gfx9's hazards, but for those of matrix instructions.

== sgpr-to-memory
-- gfx900 gfx908 gfx942
  v_readfirstlane_b32 s4, v0
  ~ 5
  buffer_load_dword v1, off, s[4:7], 0
-- gfx900
  v_cmpx_eq_u32 vcc, v0, v1
  + s_nop 4
  - s_nop 3
  global_load_dword v1, v[2:3], off
-- gfx900
  v_readfirstlane_b32 s8, v0
  s_mov_b32 s4, 0
  buffer_load_dword v1, off, s[4:7], 0
-- gfx1030
  v_readfirstlane_b32 s4, v0
  buffer_load_dword v1, off, s[4:7], 0
-- gfx942 strict
  ; Across a return.
  s_call_b64 s[30:31], @f
  + s_nop 3
  - s_nop 2
  buffer_load_dword v1, off, s[4:7], 0
  s_endpgm
  function @f
  s_waitcnt 0
  v_readfirstlane_b32 s4, v0
  s_setpc_b64 s[30:31]

== exec-to-dpp
-- gfx900 gfx950
  v_cmpx_eq_u32 vcc, v0, v1
  ~ 5
  v_mov_b32 v2, v3 row_shr:1
-- gfx900
  s_mov_b64 exec, -1
  v_mov_b32 v2, v3 row_shr:1

== vgpr-to-dpp
-- gfx900 gfx950
  v_mov_b32 v3, 0
  ~ 2
  v_mov_b32 v2, v3 row_shr:1
-- gfx900
  v_mov_b32 v2, 0
  ~ 2
  v_mov_b32 v2, v3 row_shr:1
-- gfx900
  ; Around a loop.
  2: v_mov_b32 v2, v3 row_shr:1
  v_mov_b32 v3, 0
  + s_nop 0
  s_cbranch_scc0 2b
-- gfx900
  v_mov_b32 v4, 0
  v_mov_b32 v2, v3 row_shr:1

== sgpr-to-lane-select
-- gfx900 gfx90a
  v_readfirstlane_b32 s4, v0
  ~ 4
  v_readlane_b32 s5, v1, s4
-- gfx900
  v_readfirstlane_b32 s4, v0
  v_writelane_b32 v1, s4, 3

== vcc-to-div-fmas
-- gfx900 gfx942
  v_div_scale_f32 v0, vcc, v1, v2, v1
  ~ 4
  v_div_fmas_f32 v3, v4, v5, v6
-- gfx900
  v_div_scale_f32 v0, s[4:5], v1, v2, v1
  s_mov_b64 vcc, 0
  v_div_fmas_f32 v3, v4, v5, v6

== zero-flag-as-data
-- gfx900
  v_cmp_eq_u32 vcc, v0, v1
  ~ 5
  v_mov_b32 v2, vccz
-- gfx900
  v_cmp_eq_u32 vcc, v0, v1
  v_mov_b32 v2, execz

== setreg-to-access
-- gfx900 gfx942
  s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0
  ~ 2
  s_getreg_b32 s1, hwreg(HW_REG_MODE)
-- gfx900
  s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0
  ~ 2
  s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 4), 0
-- gfx900
  s_setreg_b32 hwreg(HW_REG_TRAPSTS), s0
  ~ 1
  s_rfe_b64 s[2:3]
-- gfx900
  s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0
  s_getreg_b32 s1, hwreg(HW_REG_HW_ID)

== vskip
-- gfx942
  s_setreg_b32 hwreg(HW_REG_MODE, 28, 1), s0
  ~ 2
  v_mov_b32 v0, 0
-- gfx942
  s_setvskip 1, 0
  ~ 2
  s_getreg_b32 s1, hwreg(HW_REG_MODE)
-- gfx942
  s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s0
  v_mov_b32 v0, 0

== m0-to-use
-- gfx900 gfx942
  s_mov_b32 m0, 0
  ~ 1
  buffer_load_dword off, s[4:7], 0 lds
-- gfx900
  s_mov_b32 m0, 0
  ~ 1
  s_sendmsg sendmsg(MSG_INTERRUPT)
-- gfx900
  s_mov_b32 m0, 0
  ~ 1
  s_movrels_b32 s0, s1
-- gfx900
  s_mov_b32 m0, 0
  ~ 1
  ds_write_b32 v0, v1 gds
-- gfx900
  s_mov_b32 m0, 0
  ds_write_b32 v0, v1

== wide-store-data
-- gfx900 gfx90a
  global_store_dwordx3 v[0:1], v[4:6], off
  ~ 1
  v_mov_b32 v6, 0
-- gfx942 gfx950
  buffer_store_dwordx4 v[4:7], off, s[4:7], 0
  ~ 2
  v_mov_b32 v4, 0
-- gfx942
  global_store_dwordx2 v[0:1], v[4:5], off
  v_mov_b32 v4, 0
  global_store_dwordx4 v[0:1], v[4:7], off
  v_mov_b32 v0, 0

== wide-store-data-soffset
-- gfx942 gfx950
  buffer_store_dwordx4 v[4:7], off, s[4:7], s8
  ~ 2
  v_mov_b32 v4, 0
-- gfx90a
  buffer_store_dwordx4 v[4:7], off, s[4:7], s8
  v_mov_b32 v4, 0

== replayed-clause
-- gfx900:xnack+ gfx942:xnack+ gfx1010:xnack+
  s_load_dword s4, s[0:1], 0
  ~ 1
  s_load_dwordx2 s[0:1], s[2:3], 0
-- gfx942:xnack+
  global_load_dword v0, v[0:1], off
  ~ 1
  global_load_dword v4, v[2:3], off
-- gfx942:xnack+
  global_load_dword v4, v[0:1], off
  ~ 1
  global_store_dword v[2:3], v5, off
-- gfx942:xnack+
  global_store_dword v[2:3], v5, off
  global_load_dword v4, v[0:1], off
  s_load_dwordx2 s[0:1], s[0:1], 0
-- gfx942
  s_load_dword s4, s[0:1], 0
  s_load_dwordx2 s[0:1], s[2:3], 0

== long-replayed-clause
-- gfx942:xnack+
  global_load_dword v4, v[0:1], off
  .irp n, 5, 6, 7, 8, 9
  global_load_dword v\n, v[2:3], off
  .endr
  ~ 1
  global_load_dword v0, v[2:3], off

== stale-vccz
-- gfx900 gfx942
  s_mov_b32 vcc_lo, 0
  ? s_mov_b64 vcc, vcc
  s_cbranch_vccz 0
-- gfx1030/64
  s_mov_b32 vcc_lo, 0
  s_cbranch_vccz 0

== dot-result
-- gfx90a gfx942
  v_dot4_u32_u8 v0, v1, v2, v3
  ~ 3
  v_mov_b32 v0, 0
-- gfx90a
  v_dot4_u32_u8 v0, v1, v2, v3
  ~ 3
  v_dot4_u32_u8 v4, v0, v2, v3
-- gfx90a
  v_dot4_u32_u8 v0, v1, v2, v3
  v_dot4_u32_u8 v0, v1, v2, v0
-- gfx908
  v_dot4_u32_u8 v0, v1, v2, v3
  v_mov_b32 v4, v0

== trans-forwarding
-- gfx942 gfx950
  v_rcp_f32 v0, v1
  ~ 1
  v_add_f32 v2, v0, v0
-- gfx942
  v_rcp_f32 v0, v1
  v_exp_f32 v2, v0
-- gfx90a
  v_rcp_f32 v0, v1
  v_add_f32 v2, v0, v0

== partial-write
-- gfx942 gfx950
  v_mov_b32_sdwa v0, v1 dst_sel:WORD_1
  ~ 1
  v_mov_b32 v0, 0
-- gfx942
  v_fma_f16 v0, v1, v2, v3 op_sel:[0,0,0,1]
  ~ 1
  v_mov_b32 v4, v0
-- gfx942
  v_cvt_sr_fp8_f32 v0, v1, v2 op_sel:[0,0,1,0]
  ~ 1
  v_mov_b32 v4, v0
-- gfx950
  v_cvt_scalef32_sr_pk_fp4_f16 v0, v1, v2, v3
  ~ 1
  v_mov_b32 v4, v0
-- gfx942
  v_mov_b32_sdwa v0, v1 dst_sel:DWORD src0_sel:WORD_1
  v_fma_f16 v0, v0, v2, v3 op_sel:[1,1,1,0]
  v_mov_b32 v4, v0

== sgpr-to-valu
-- gfx942 gfx950
  v_cmp_eq_u32 vcc, v0, v1
  ~ 2
  v_cndmask_b32 v2, v3, v4, vcc
-- gfx942
  v_readfirstlane_b32 s4, v0
  ~ 2
  v_mov_b32 v1, s4
-- gfx942
  v_cmpx_eq_u32 vcc, v0, v1
  v_mov_b32 v1, s4
-- gfx90a
  v_cmp_eq_u32 vcc, v0, v1
  v_cndmask_b32 v2, v3, v4, vcc

== exec-to-lane-access
-- gfx942 gfx950
  v_cmpx_eq_u32 vcc, v0, v1
  ~ 4
  v_writelane_b32 v2, s4, 0
-- gfx90a
  v_cmpx_eq_u32 vcc, v0, v1
  v_readfirstlane_b32 s4, v2

== vgpr-to-readlane
-- gfx942 gfx950
  v_mov_b32 v0, 0
  ~ 1
  v_readlane_b32 s4, v0, 1
-- gfx942
  v_mov_b32 v1, 0
  v_readfirstlane_b32 s4, v0

== permlane-swap
-- gfx950
  v_cmpx_eq_u32 vcc, v0, v1
  ~ 4
  v_permlane16_swap_b32 v2, v3
-- gfx950
  v_mov_b32 v2, 0
  ~ 2
  v_permlane32_swap_b32 v2, v3
-- gfx950
  v_mov_b32 v4, 0
  v_permlane32_swap_b32 v2, v3
