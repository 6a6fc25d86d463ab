; Finding the code. A missing wait at the far end shows that a path was followed.

== unknown-instruction
-- gfx942
  ; gfx950's v_prng_b32
  - .long 0x7e00b101
-- gfx950
  .long 0x7e00b101
-- gfx900 gfx1030 gfx1201
  ; Nothing reaches this word.
  + s_branch 1f
  .long 0xffffffff
  1:
-- gfx942 gfx1030
  s_trap 2
  .long 0xffffffff
-- gfx1100
  s_trap 2
  - .long 0xffffffff

== branch-target
-- gfx900 gfx1100
  + s_branch 2
  - s_branch 0x7fff
  s_mov_b32 s0, 0x12345
-- gfx900
  ; The literal is also an instruction.
  + s_cbranch_scc0 2
  - s_cbranch_scc0 1
  s_mov_b32 s0, 0xbf800001
-- gfx942
  s_getpc_b64 s[4:5]
  s_add_u32 s4, s4, 12
  + s_addc_u32 s5, s5, 0
  - s_addc_u32 s5, s5, 1
  s_setpc_b64 s[4:5]

== missing-end
-- gfx942 gfx1100
  s_nop 0
  + s_endpgm
  function @next
-- gfx942
  s_swappc_b64 s[30:31], s[4:5]
  function @next

== unknown-jump
-- gfx942
  + s_getpc_b64 s[4:5]
  s_add_u32 s4, s4, 12
  s_addc_u32 s5, s5, 0
  s_setpc_b64 s[4:5]

== missing-wait
-- gfx900
  ; A label whose address passes through other registers.
  s_getpc_b64 s[4:5]
  2: s_add_u32 s4, s4, 3f-2b
  s_addc_u32 s5, s5, 0
  v_writelane_b32 v0, s4, 0
  v_writelane_b32 v0, s5, 1
  s_load_dword s8, s[0:1], 0
  v_readlane_b32 s6, v0, 0
  v_readlane_b32 s7, v0, 1
  s_setpc_b64 s[6:7]
  3:
  + s_waitcnt lgkmcnt(0)
  s_mov_b32 s9, s8

-- gfx942
  ; Islands.
  s_load_dword s8, s[0:1], 0
  s_branch 2f
  3: s_branch 4f
  2: s_branch 3b
  4:
  + s_waitcnt lgkmcnt(0)
  s_mov_b32 s9, s8
-- gfx942
  ; A long jump with two sums, the second negative.
  s_load_dword s8, s[0:1], 0
  s_getpc_b64 s[4:5]
  2: s_add_u32 s4, s4, 3f-2b+0x1000
  s_addc_u32 s5, s5, 0
  s_add_u32 s4, s4, -0x1000
  s_addc_u32 s5, s5, -1
  s_setpc_b64 s[4:5]
  s_endpgm
  3:
  + s_waitcnt lgkmcnt(0)
  s_mov_b32 s9, s8
-- gfx942
  ; A long jump backward, as Tensile writes it.
  s_branch 3f
  2:
  + s_waitcnt lgkmcnt(0)
  s_mov_b32 s9, s8
  s_endpgm
  3: s_load_dword s8, s[0:1], 0
  s_getpc_b64 s[4:5]
  4: s_add_i32 s6, 2b-4b-4, 4
  s_abs_i32 s6, s6
  s_sub_u32 s4, s4, s6
  s_subb_u32 s5, s5, 0
  s_setpc_b64 s[4:5]
-- gfx1201
  ds_load_b32 v0, v1
  s_getpc_b64 s[4:5]
  2: s_sext_i32_i16 s5, s5
  s_add_co_u32 s4, s4, 3f-2b
  s_add_co_ci_u32 s5, s5, 0
  s_setpc_b64 s[4:5]
  3:
  + s_wait_dscnt 0
  v_mov_b32 v2, v0
-- gfx1250
  ds_load_b32 v0, v1
  s_get_pc_i64 s[4:5]
  s_add_nc_u64 s[4:5], s[4:5], 8
  s_set_pc_i64 s[4:5]
  s_add_pc_i64 4
  s_endpgm
  + s_wait_dscnt 0
  v_mov_b32 v2, v0
-- gfx942
  ; A subroutine shares its caller's state, and returns to the call that it came from.
  s_call_b64 s[4:5], 2f
  s_mov_b32 s9, s8
  s_load_dword s8, s[0:1], 0
  s_call_b64 s[4:5], 2f
  + s_waitcnt lgkmcnt(0)
  s_mov_b32 s9, s8
  s_endpgm
  2: s_setpc_b64 s[4:5]
-- gfx942
  ; A subroutine whose address waits in a register.
  s_getpc_b64 s[4:5]
  2: s_add_u32 s4, s4, 3f-2b
  s_addc_u32 s5, s5, 0
  .fill 60, 4, 0xbf800000
  s_load_dword s8, s[0:1], 0
  s_swappc_b64 s[6:7], s[4:5]
  s_endpgm
  3:
  + s_waitcnt lgkmcnt(0)
  s_mov_b32 s9, s8
  s_setpc_b64 s[6:7]
-- gfx90a gfx942
  ; Only firmware that preloads arguments gets here.
  .amdhsa_user_sgpr_kernarg_preload_length 1
  s_endpgm
  .p2align 8
  s_load_dword s8, s[0:1], 0
  + s_waitcnt lgkmcnt(0)
  s_mov_b32 s9, s8
-- gfx942
  ; Only a pointer in data leads here.
  s_endpgm
  2: s_load_dword s8, s[0:1], 0
  + s_waitcnt lgkmcnt(0)
  s_mov_b32 s9, s8
  .data
  .quad 2b
  .text

== vgpr-bank
-- gfx1250
  .amdhsa_next_free_vgpr 512
  s_cbranch_scc0 2f
  s_set_vgpr_msb 1
  2:
  ? s_set_vgpr_msb 0
  v_mov_b32 v0, v1
-- gfx1250
  ; Only the first source's bank is in doubt.
  s_cbranch_scc0 2f
  s_set_vgpr_msb 1
  2: v_mov_b32 v0, s1
-- gfx1250
  s_set_vgpr_msb 0x40
  ? s_set_vgpr_msb 0x4000
  s_swap_pc_i64 s[30:31], s[4:5]
