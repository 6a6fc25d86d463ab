; The hazards of gfx10 and later.

== memory-to-scalar-write
-- gfx1010
  buffer_store_dword v0, off, s[4:7], 0
  ? s_waitcnt_depctr 0xffe3
  s_mov_b32 s5, 0
-- gfx1010
  ds_write_b32 v0, v1
  ? v_nop
  s_mov_b32 exec_lo, -1
-- gfx1010
  ds_write_b32 v0, v1
  s_mov_b32 m0, 0
-- gfx1030
  buffer_store_dword v0, off, s[4:7], 0
  s_mov_b32 s5, 0

== memory-to-saveexec
-- gfx1010
  ds_write_b32 v0, v1
  ? s_waitcnt_depctr 0xffe3
  s_or_saveexec_b32 s0, -1
-- gfx1030
  ds_write_b32 v0, v1
  s_or_saveexec_b32 s0, -1

== scalar-load-to-valu-write
-- gfx1010
  s_load_dword s4, s[0:1], 0
  s_nop 7
  ? s_mov_b32 null, 0
  v_readfirstlane_b32 s0, v0
-- gfx1010
  s_load_dword s4, s[0:1], 0
  ? s_waitcnt lgkmcnt(0)
  v_cmp_eq_u32 s1, v0, v1
-- gfx1010
  s_load_dword s4, s[0:1], 0
  v_readfirstlane_b32 s2, v0

== exec-read-to-valu-write
-- gfx1010
  s_mov_b32 s0, exec_lo
  ? s_waitcnt_depctr 0xfffe
  v_cmpx_eq_u32 v0, v1
-- gfx1010
  s_mov_b32 s0, exec_lo
  v_cmp_eq_u32 s1, v0, v1
  v_cmpx_eq_u32 v0, v1

== lds-branch-memory
-- gfx1010
  ds_write_b32 v0, v1
  s_branch 2f
  2:
  ? s_waitcnt_vscnt null, 0
  global_store_dword v[2:3], v0, off
-- gfx1010
  global_store_dword v[2:3], v0, off
  ? s_waitcnt_vscnt null, 0
  s_cbranch_scc0 0
  ds_write_b32 v0, v1
-- gfx1010
  global_store_dword v[2:3], v0, off
  ds_write_b32 v0, v1
  s_cbranch_scc0 0
  ds_write_b32 v0, v1

== image-to-buffer
-- gfx1010
  image_sample_d v0, [v2, v4, v6, v8, v10, v12], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
  ~ 1
  buffer_load_dword v1, off, s[4:7], 0 offset:4
-- gfx1010
  image_sample_d v0, [v2, v4, v6, v8, v10, v12], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
  buffer_load_dword v1, off, s[4:7], 0 offset:8

== image-in-clause
-- gfx1010
  - s_clause 1
  image_sample v0, v[2:3], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
  image_sample v1, [v2, v4], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
-- gfx1010
  s_clause 1
  image_sample v0, v[2:3], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
  image_sample v1, v[4:5], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D

== atomic-to-denorm-mode
-- gfx1010 gfx1030
  global_atomic_fmax v[0:1], v2, off
  ~ 3
  s_denorm_mode 0
-- gfx1030
  global_atomic_fmax v[0:1], v2, off
  v_nop
  s_denorm_mode 0
  global_atomic_add v[0:1], v2, off
  s_denorm_mode 0

== store-dlc
-- gfx1030
  + global_store_dword v[0:1], v2, off glc
  - global_store_dword v[0:1], v2, off dlc
-- gfx1100
  global_store_dword v[0:1], v2, off dlc

== cmpx-to-permlane
-- gfx1010 gfx1100 gfx1201
  v_cmpx_eq_u32 v0, v1
  v_nop
  ? v_mov_b32 v2, v2
  v_permlane16_b32 v3, v2, s0, s1
-- gfx1030
  v_cmpx_eq_u32 v0, v1
  v_permlane16_b32 v3, v2, s0, s1

== trans-use
-- gfx1100
  v_rcp_f32 v0, v1
  ~ 6 v_nop
  v_add_f32 v2, v0, v0
-- gfx1100
  v_rcp_f32 v0, v1
  ~ 2 v_exp_f32 v3, v4
  v_add_f32 v2, v0, v0
-- gfx1100
  v_rcp_f32 v0, v1
  ? s_waitcnt_depctr 0x0fff
  v_add_f32 v2, v0, v0
-- gfx1151
  v_rcp_f32 v0, v1
  v_add_f32 v2, v0, v0

== partial-forwarding
-- gfx1100/64 gfx1151/64
  v_mov_b32 v0, 0
  s_mov_b64 exec, -1
  v_mov_b32 v1, 0
  ? s_waitcnt_depctr 0x0fff
  v_add_f32 v2, v0, v1
-- gfx1100/64
  v_mov_b32 v0, 0
  s_mov_b64 exec, -1
  ~ 3 v_nop
  v_mov_b32 v1, 0
  v_add_f32 v2, v0, v1
-- gfx1100/64
  v_mov_b32 v0, 0
  s_mov_b64 exec, -1
  v_mov_b32 v1, 0
  ~ 5 v_nop
  v_add_f32 v2, v0, v1
-- gfx1100
  v_mov_b32 v0, 0
  s_mov_b32 exec_lo, -1
  v_mov_b32 v1, 0
  v_add_f32 v2, v0, v1

== mask-rewrite
-- gfx1100/64
  v_cndmask_b32 v0, v1, v2, s[4:5]
  s_mov_b32 s5, 0
  ? s_waitcnt_depctr 0xfffe
  s_mov_b32 s6, s5
-- gfx1100/64
  v_cndmask_b32 v0, v1, v2, vcc
  v_cmp_eq_u32 vcc, v1, v2
  ? s_waitcnt_depctr 0xfffd
  v_cndmask_b32 v0, v1, v2, vcc
-- gfx1151/64
  v_cndmask_b32 v0, v1, v2, s[4:5]
  v_cmp_eq_u32 s[4:5], v1, v2
  ? s_waitcnt_depctr 0xf1ff
  v_mov_b32 v0, s4
-- gfx1100/64
  v_cndmask_b32 v0, s6, v2, s[4:5]
  s_mov_b32 s6, 0
  s_mov_b32 s7, s6

== mask-overlaps-source
-- gfx1030/64 gfx1201/64
  + v_cmp_eq_u32 s[4:5], s6, v0
  - v_cmp_eq_u32 s[4:5], s4, v0
-- gfx1030/64
  v_add_co_ci_u32 v0, s[4:5], v1, v2, s[4:5]
-- gfx1030
  v_cmp_eq_u32 s4, s4, v0

== sgpr-rewrite
-- gfx1201 gfx1201/64
  v_mov_b32 v0, s4
  s_mov_b32 s5, 0
  ? s_wait_alu 0xfffe
  s_mov_b32 s6, s5
-- gfx1201
  v_mov_b32 v0, s4
  v_readfirstlane_b32 s4, v0
  ? s_wait_alu 0xf1ff
  v_mov_b32 v0, s4
-- gfx1201
  v_add_co_ci_u32 v0, vcc_lo, v1, v2, vcc_lo
  ? s_wait_alu 0xfffd
  v_add_co_ci_u32 v0, vcc_lo, v1, v2, vcc_lo
-- gfx1201
  ; A callee may have read anything, and must be left nothing unfinished.
  s_swappc_b64 s[30:31], s[4:5]
  s_mov_b32 s8, 0
  ? s_wait_alu 0xfffe
  s_swappc_b64 s[30:31], s[4:5]
-- gfx1201
  v_mov_b32 v0, s4
  + ds_nop
  ds_nop
  ds_nop
  ds_nop
  s_mov_b32 s5, 0
  s_mov_b32 s6, s5
-- gfx1201
  v_mov_b32 v0, s4
  s_mov_b32 s6, 0
  v_mov_b32 v0, s6
-- gfx1250
  v_mov_b32 v0, s4
  s_mov_b32 s4, 0
  v_mov_b32 v0, s4

== wmma-to-wmma
-- gfx1100
  v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]
  ~ 1 v_nop
  v_wmma_f32_16x16x16_f16 v[24:31], v[0:7], v[16:23], v[24:31]
-- gfx1201
  v_wmma_f32_16x16x16_f16 v[0:7], v[8:11], v[12:15], v[0:7]
  ~ 1 v_nop
  v_swmmac_f32_16x16x32_f16 v[24:31], v[8:11], v[12:19], v0
-- gfx1250
  v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]
  ~ 5 v_nop
  v_wmma_f32_16x16x32_f16 v[24:31], v[0:7], v[16:23], v[24:31]
-- gfx1250
  v_wmma_i32_16x16x64_iu8 v[0:7], v[8:15], v[16:23], v[0:7]
  ~ 9 v_nop
  v_wmma_f32_16x16x32_f16 v[24:31], v[0:7], v[16:23], v[24:31]
-- gfx1100
  v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]
  v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]

== dealloc-nop
-- gfx1100 gfx1201
  + s_nop 0
  s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
-- gfx1250
  s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)

== expert-scheduling
-- gfx1201
  + s_setreg_imm32_b32 hwreg(26, 0, 2), 0
  - s_setreg_imm32_b32 hwreg(26, 0, 2), 2

== trans-overlap
-- gfx1250
  v_rcp_f32 v0, v1
  ~ 1 v_nop
  v_add_f32 v2, v0, v0
-- gfx1250
  v_rcp_f32 v0, v1
  ~ 1 v_nop
  v_mov_b32 v1, 0
-- gfx1250
  v_rcp_f32 v0, v1
  v_exp_f32 v1, v0

== wmma-to-valu
-- gfx1250
  v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]
  ~ 4 v_nop
  v_mov_b32 v24, v7
-- gfx1250
  v_wmma_f32_16x16x128_f8f6f4 v[0:7], v[8:23], v[24:39], v[0:7]
  ~ 8 v_nop
  v_mov_b32 v8, 0
-- gfx1250
  v_swmmac_f32_16x16x64_f16 v[0:7], v[8:15], v[16:31], v32
  ~ 2 v_nop
  v_mov_b32 v32, 0
-- gfx1250
  v_swmmac_i32_16x16x128_iu8 v[0:7], v[8:15], v[16:31], v[32:33]
  ~ 4 v_nop
  v_mov_b32 v0, 0
-- gfx1250
  v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]
  v_mov_b32 v24, v8

== wmma-to-other-write
-- gfx1250
  v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[24:31]
  ~ 4 v_nop
  v_mov_b32 v24, 0
-- gfx1250
  v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[0:7]
  ~ 4 v_nop
  v_dual_mov_b32 v40, 0 :: v_dual_mov_b32 v9, 0
-- gfx1250
  v_wmma_f32_16x16x32_f16 v[0:7], v[8:15], v[16:23], v[24:31]
  v_mov_b32 v40, v24

== mode-write
-- gfx1250
  s_nop 0
  ~ 2 v_nop
  s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 1), 0

== any-mode-write
-- gfx1250
  s_nop 0
  ~ 2 v_nop
  s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
-- gfx1201
  s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 0, 4), 1

== bank-after-mode-write
-- gfx1250
  v_nop
  s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1
  ~ 1
  s_set_vgpr_msb 0

== status-read
-- gfx1250
  ? s_wait_alu 0
  s_getreg_b32 s0, hwreg(HW_REG_WAVE_STATUS)
-- gfx1250
  s_getreg_b32 s0, hwreg(HW_REG_WAVE_MODE)

== scratch-base-read
-- gfx1250
  s_mov_b32 s102, 0
  ~ 10 s_mov_b32 s0, 0
  v_mov_b32 v0, src_flat_scratch_base_lo
-- gfx1250
  s_mov_b32 s103, 0
  ? s_wait_alu 0xf1fe
  s_getreg_b32 s0, hwreg(21)
-- gfx1250
  s_mov_b32 s103, 0
  v_mov_b32 v0, src_flat_scratch_base_lo

== async-barrier-arrive
-- gfx1250
  ? s_wait_alu 0xffe3
  ds_atomic_async_barrier_arrive_b64 v0
  s_wait_alu 0xffe3
-- gfx1250
  s_wait_alu 0xffe3
  ds_atomic_async_barrier_arrive_b64 v0
  + s_wait_alu 0xffe3

== kernel-opening
-- gfx1250
  bare
  + global_wb
  v_nop
  global_load_b32 v0, v[2:3], off
-- gfx1250
  bare
  s_mov_b64 s[64:65], 0
  + v_nop
  global_prefetch_b8 v0, s[64:65] scope:SCOPE_SE
