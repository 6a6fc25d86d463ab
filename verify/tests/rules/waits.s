; Wait counters.

== missing-wait
-- gfx900 gfx90a gfx950 gfx1010 gfx1030 gfx1100
  global_load_dword v0, v[2:3], off
  ? s_waitcnt vmcnt(0)
  v_mov_b32 v1, v0
-- gfx900 gfx942 gfx1030 gfx1100
  global_load_dword v0, v[2:3], off
  global_load_dword v1, v[2:3], off
  + s_waitcnt vmcnt(1)
  - s_waitcnt vmcnt(2)
  v_mov_b32 v0, 0
-- gfx942
  ; Stores count with loads on gfx9 only.
  global_load_dword v0, v[2:3], off
  global_store_dword v[2:3], v1, off
  s_waitcnt vmcnt(1)
  v_mov_b32 v1, v0
-- gfx1030 gfx1100
  global_load_dword v0, v[2:3], off
  global_store_dword v[2:3], v1, off
  + s_waitcnt vmcnt(0)
  - s_waitcnt vmcnt(1)
  v_mov_b32 v1, v0
-- gfx942 gfx1030
  ; Scalar loads finish in any order.
  s_load_dword s4, s[0:1], 0
  s_load_dword s5, s[0:1], 4
  + s_waitcnt lgkmcnt(0)
  - s_waitcnt lgkmcnt(1)
  s_mov_b32 s6, s4
-- gfx942
  ds_read_b32 v0, v2
  + ds_read_b32 v1, v2
  - s_load_dword s5, s[0:1], 4
  s_waitcnt lgkmcnt(1)
  v_mov_b32 v3, v0
-- gfx942
  ; All ones are no wait.
  ds_read_b32 v0, v2
  .rept 20
  ds_write_b32 v2, v1
  .endr
  + s_waitcnt lgkmcnt(14)
  - s_waitcnt lgkmcnt(15)
  v_mov_b32 v3, v0
-- gfx942
  flat_load_dword v0, v[2:3]
  flat_load_dword v1, v[2:3]
  + s_waitcnt vmcnt(0) lgkmcnt(0)
  - s_waitcnt vmcnt(1) lgkmcnt(1)
  v_mov_b32 v4, v0
-- gfx1030
  flat_load_dword v0, v[2:3]
  flat_load_dword v1, v[2:3]
  + s_waitcnt vmcnt(1) lgkmcnt(1)
  - s_waitcnt vmcnt(1)
  v_mov_b32 v4, v0
-- gfx942
  ; The younger load is on one path only.
  global_load_dword v0, v[2:3], off
  ? global_load_dword v1, v[2:3], off
  s_waitcnt vmcnt(1)
  v_mov_b32 v4, v0
-- gfx942
  ; Around a loop.
  2:
  + s_waitcnt vmcnt(0)
  v_mov_b32 v4, v0
  global_load_dword v0, v[2:3], off
  s_cbranch_scc0 2b
-- gfx942 gfx1100
  global_load_dword v0, v[2:3], off
  global_load_dword v0, v[2:3], off
-- gfx1201
  global_load_b32 v0, v[2:3], off
  ? s_wait_loadcnt 0
  global_load_b32 v0, v[2:3], off
-- gfx1201 gfx1250
  ds_load_b32 v0, v2
  s_load_b32 s4, s[0:1], 0
  + s_wait_loadcnt_dscnt 0x3f00
  - s_wait_kmcnt 0
  v_mov_b32 v1, v0
-- gfx1201
  s_barrier_signal_isfirst -1
  + s_wait_kmcnt 0
  s_cselect_b32 s0, 1, 0
-- gfx1100
  s_sendmsg_rtn_b32 s0, sendmsg(MSG_RTN_GET_DOORBELL)
  ? s_waitcnt lgkmcnt(0)
  s_mov_b32 s1, s0
-- gfx1100
  global_load_d16_hi_b16 v0, v[2:3], off
  ? s_waitcnt vmcnt(0)
  v_cvt_f32_f16 v1, v0.l
-- gfx1100 strict
  global_load_d16_hi_b16 v0, v[2:3], off
  + s_waitcnt vmcnt(0)
  ds_store_b16 v1, v0
-- gfx1250
  ; v256 is not v0.
  .amdhsa_next_free_vgpr 512
  s_set_vgpr_msb 0x40
  ds_load_b32 v0, v2
  + s_set_vgpr_msb 0x4000
  - s_set_vgpr_msb 0x4001
  v_mov_b32 v1, v0

== source-in-flight
-- gfx1250
  global_store_b32 v[2:3], v0, off
  + s_wait_xcnt 0
  v_mov_b32 v0, 0
-- gfx1250
  global_load_b32 v0, v[2:3], off
  global_load_b32 v1, v[4:5], off
  + s_wait_loadcnt 1
  - s_wait_xcnt 2
  v_mov_b32 v2, 0
-- gfx1250
  s_load_b32 s4, s[0:1], 0
  + s_wait_kmcnt 0
  s_mov_b32 s0, 0
-- gfx1250 strict
  global_store_b32 v[2:3], v0, off
  s_branch 2f
  2:
  + s_wait_xcnt 0
  s_mov_b32 exec_lo, -1
-- gfx900
  ds_write_b32 v0, v1 gds
  ? s_waitcnt expcnt(0)
  v_mov_b32 v1, 0
-- gfx1201
  global_store_b32 v[2:3], v0, off
  v_mov_b32 v0, 0

== wait-at-entry
-- gfx942 gfx1100
  s_endpgm
  function @f
  ? s_waitcnt vmcnt(0) lgkmcnt(0)
  v_mov_b32 v0, v1

== wait-at-return
-- gfx942 gfx1100
  s_endpgm
  function @f
  s_waitcnt 0
  global_load_dword v0, v[2:3], off
  ? s_waitcnt vmcnt(0)
  s_setpc_b64 s[30:31]
-- gfx1100
  ; The callee waits for its caller's loads, and nobody for its stores.
  global_load_dword v0, v[2:3], off
  s_call_b64 s[30:31], @f
  v_mov_b32 v1, v0
  s_endpgm
  function @f
  s_waitcnt 0
  global_store_dword v[2:3], v0, off
  s_setpc_b64 s[30:31]

== wait-at-barrier
-- gfx900 gfx908
  ds_write_b32 v0, v1
  ? s_waitcnt lgkmcnt(0)
  s_barrier
-- gfx90a gfx1030
  ds_write_b32 v0, v1
  s_barrier

== wait-after-gws
-- gfx900 gfx90a gfx1030
  ds_gws_barrier v0 gds
  + s_waitcnt 0

== dealloc-with-scratch
-- gfx1100
  .amdhsa_enable_private_segment 1
  scratch_store_b32 off, v0, off
  ? s_waitcnt_vscnt null, 0
  s_nop 0
  s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
-- gfx1100
  global_store_b32 v[2:3], v0, off
  s_nop 0
  s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)

== atomic-replay
-- gfx1250
  global_store_b32 v[2:3], v0, off
  ? s_wait_xcnt 0
  global_atomic_add_u32 v[2:3], v0, off
