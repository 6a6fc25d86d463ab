; Descriptors and metadata. RSRC3 is at offset 0x2c, RSRC1 at 0x30, RSRC2 at 0x34, the properties at 0x38.

== entry
-- gfx942 gfx1100
  s_nop 0
  - flip 10 4
-- gfx942
  - flip 14 1

== descriptor-field
-- gfx900 gfx942
  ; Forward progress.
  - flip 30 80000000
-- gfx1201
  ; IEEE mode.
  - flip 30 800000
-- gfx942 gfx1030
  ; The LDS size.
  - flip 34 8000
-- gfx908
  ; The first AGPR.
  - flip 2c 1
-- gfx1030
  ; Shared VGPRs in wave32.
  - flip 2c 1
-- gfx1030/64
  flip 2c 1
-- gfx1201
  .amdhsa_user_sgpr_count 4
  ; The private segment buffer.
  - flip 38 1
-- gfx942
  + .amdhsa_group_segment_fixed_size 65536
  + note .group_segment_fixed_size: 65536
  - .amdhsa_group_segment_fixed_size 65540
  - note .group_segment_fixed_size: 65540
-- gfx950
  .amdhsa_group_segment_fixed_size 163840
  note .group_segment_fixed_size: 163840

== user-sgprs
-- gfx942 gfx1201
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  ; The dispatch pointer too.
  - flip 38 2
-- gfx942
  .amdhsa_user_sgpr_count 16
  - flip 34 2
-- gfx1100
  + .amdhsa_user_sgpr_count 15
  - .amdhsa_user_sgpr_count 14
-- gfx1100/64 gfx1101
  .amdhsa_user_sgpr_count 2

== register-allocation
-- gfx900 gfx1030 gfx1100/64 gfx1250
  + v_mov_b32 v127, 0
  - v_mov_b32 v128, 0
-- gfx90a gfx950
  + v_mov_b32 v63, 0
  - v_mov_b32 v64, 0
-- gfx942
  + v_accvgpr_write_b32 a63, 0
  - v_accvgpr_write_b32 a64, 0
-- gfx942
  .amdhsa_next_free_sgpr 10
  + s_mov_b32 s9, 0
  - s_mov_b32 s10, 0
-- gfx1250
  .amdhsa_next_free_vgpr 256
  + s_set_vgpr_msb 1
  - s_set_vgpr_msb 0x40
  v_mov_b32 v0, 0
-- gfx1030
  ; In a callee's callee.
  s_call_b64 s[30:31], @f
  s_endpgm
  function @f
  s_branch @g
  function @g
  s_waitcnt 0
  + v_mov_b32 v127, 0
  - v_mov_b32 v128, 0
  s_setpc_b64 s[30:31]

== scratch-disabled
-- gfx942 gfx1100
  + .amdhsa_enable_private_segment 1
  scratch_store_dword off, v0, s0
-- gfx900
  + .amdhsa_system_sgpr_private_segment_wavefront_offset 1
  .amdhsa_private_segment_fixed_size 16
  note .private_segment_fixed_size: 16

== workgroup-fit
-- gfx900
  note .max_flat_workgroup_size: 1024
  + .amdhsa_next_free_vgpr 64
  - .amdhsa_next_free_vgpr 65
-- gfx942 gfx1030 gfx1250
  note .max_flat_workgroup_size: 1024
  + .amdhsa_next_free_vgpr 128
  - .amdhsa_next_free_vgpr 129
-- gfx1100 gfx1201/64
  note .max_flat_workgroup_size: 1024
  .amdhsa_workgroup_processor_mode 0
  + .amdhsa_next_free_vgpr 96
  - .amdhsa_next_free_vgpr 97

== metadata
-- gfx942
  .amdhsa_group_segment_fixed_size 16
  + note .group_segment_fixed_size: 16
-- gfx1030
  - note .wavefront_size: 64
-- gfx942
  v_mov_b32 v9, 0
  + note .vgpr_count: 10
  - note .vgpr_count: 9
-- gfx942
  - note .symbol: @other.kd
