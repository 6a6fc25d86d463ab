; Operand limits and errata. What the assembler refuses is given as words, after the text that they would have.

== operand-kind
-- gfx942
  + v_add3_u32 v0, s1, v2, v3
  ; v_add3_u32 v0, (a literal), v2, v3
  - .long 0xd1ff0000, 0x040e04ff
-- gfx942
  + v_readfirstlane_b32 s0, v1
  ; v_readfirstlane_b32 s0, s1
  - .long 0x7e000401
-- gfx1100
  ; v_mov_b32 v0, vccz
  - .long 0x7e0002fb
-- gfx1030
  v_mov_b32 v0, vccz
-- gfx900
  ; v_mov_b32 v0, null
  - .long 0x7e00027d

== register-range
-- gfx900
  .amdhsa_next_free_sgpr 102
  + s_load_dwordx4 s[96:99], s[0:1], 0
  ; s_load_dwordx4 from M0 on
  - .long 0xc00a1f00, 0
-- gfx900
  ; s_load_dwordx4 from VCC on
  - .long 0xc00a1a80, 0

== register-alignment
-- gfx90a gfx950
  ; v_add_f64 v[0:1], v[3:4], v[6:7]
  - .long 0xd2800000, 0x00020d03
-- gfx908
  v_add_f64 v[0:1], v[3:4], v[6:7]
-- gfx900
  ; s_mov_b64 s[0:1], s[3:4]
  - .long 0xbe800103
-- gfx900
  ; s_load_dwordx4 s[6:9], s[0:1], 0
  - .long 0xc00a0180, 0
-- gfx950
  ds_read_b96_tr_b6 v[1:3], v0

== scalar-sources
-- gfx942
  + v_add3_u32 v0, s1, s1, 64
  ; v_add3_u32 v0, s1, s2, v3
  - .long 0xd1ff0000, 0x040c0401
-- gfx900
  ; v_cndmask_b32 v0, s1, v2, vcc
  - .long 0x00000401
-- gfx1030
  + v_add3_u32 v0, s1, s2, v3
  ; v_add3_u32 v0, s1, s2, 0x1234
  - .long 0xd76d0000, 0x03fc0401, 0x1234
-- gfx1030
  ; v_lshlrev_b64 v[0:1], s2, s[4:5]
  - .long 0xd6ff0000, 0x00000802
-- gfx900
  v_writelane_b32 v0, s1, m0

== dual-banks
-- gfx1100 gfx1201
  + v_dual_mul_f32 v0, v2, v4 :: v_dual_mul_f32 v1, v3, v5
  ; The second reads v6 for v3.
  - .long 0xc8c60902, 0x00000b06
-- gfx1100
  ; v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, v6
  - .long 0xca100102, 0x00000106
-- gfx1201
  v_dual_mov_b32 v0, v2 :: v_dual_mov_b32 v1, v6

== destination-overlap
-- gfx900
  + v_qsad_pk_u16_u8 v[0:1], v[2:3], v4, v[6:7]
  ; The result in v[2:3].
  - .long 0xd1e50002, 0x041a0902
-- gfx942
  + v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[16:31]
  ; The result in a[2:17].
  - .long 0xd3cc8002, 0x04420500
-- gfx1100
  + v_mad_u64_u32 v[0:1], null, v2, v3, v[4:5]
  ; The result in v[2:3].
  - .long 0xd6fe7c02, 0x04120702
-- gfx1030 gfx1151
  v_mad_u64_u32 v[2:3], null, v2, v3, v[4:5]

== mad-overlaps-addend
-- gfx1100
  + v_mad_u64_u32 v[6:7], null, v2, v3, v[4:5]
  ; The result in v[5:6].
  - .long 0xd6fe7c05, 0x04120702

== dpp-control
-- gfx1030 gfx1201
  + v_mov_b32 v0, v1 row_xmask:1
  ; row_bcast:15
  - .long 0x7e0002fa, 0xff014201
-- gfx900 gfx942
  + v_mov_b32 v0, v1 row_bcast:15
  ; row_xmask:1
  - .long 0x7e0002fa, 0xff016101

== memory-offset
-- gfx1010
  + flat_load_dword v0, v[2:3]
  ; offset:8
  - .long 0xdc300008, 0x007d0002
-- gfx900
  .amdhsa_system_sgpr_private_segment_wavefront_offset 1
  + scratch_load_dword v0, v1, off offset:-4
  - scratch_load_dword v0, off, s4 offset:-4
-- gfx1010
  .amdhsa_system_sgpr_private_segment_wavefront_offset 1
  + scratch_load_ubyte v0, v1, off offset:-4
  - scratch_load_ubyte v0, v1, off offset:-3
-- gfx1201
  + buffer_load_b32 v0, off, s[4:7], null offset:8
  ; offset:0x800008
  - .long 0xc405007c, 0x00800800, 0x80000800

== clause-length
-- gfx1100 gfx1201
  + s_clause 31
  - s_clause 32
-- gfx1030
  + s_clause 62
  - s_clause 63

== branch-offset
-- gfx1010
  + s_branch 0x40
  - s_branch 0x3f
  .fill 64, 4, 0xbf800000
-- gfx1030
  s_branch 0x3f
  .fill 64, 4, 0xbf800000

== instruction-prefetch
-- gfx1010
  - s_inst_prefetch 1
-- gfx1030
  s_inst_prefetch 1

== mfma-constant
-- gfx908
  + v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], a[0:3]
  ; C is 0.
  - .long 0xd3ca0000, 0x02020500
-- gfx90a
  v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], 0

== shift-amount
-- gfx90a
  .amdhsa_accum_offset 8
  + .amdhsa_next_free_vgpr 9
  - .amdhsa_next_free_vgpr 8
  v_lshlrev_b64 v[0:1], v7, v[2:3]
-- gfx942
  .amdhsa_accum_offset 8
  .amdhsa_next_free_vgpr 8
  v_lshlrev_b64 v[0:1], v7, v[2:3]

== fp8-conversion
-- gfx942
  + v_cvt_f32_fp8_sdwa v0, v1 src0_sel:BYTE_0
  - v_cvt_f32_fp8_e32 v0, v1
-- gfx950
  v_cvt_f32_fp8_e32 v0, v1

== dot-op-sel
-- gfx942 gfx950
  + v_dot2_f32_f16 v0, v1, v2, v3
  ; op_sel:[1,0,0]
  - .long 0xd3a34800, 0x1c0e0501
-- gfx1100
  + v_dot2_f16_f16 v0.h, v1, v2, v3.h
  - v_dot2_f32_f16 v0, v1, v2, v3 op_sel:[1,0,0]
-- gfx90a
  v_dot2_f32_f16 v0, v1, v2, v3 op_sel:[1,0,0]

== scratch-base-high
-- gfx1250
  + s_lshl_b32 s0, s2, src_flat_scratch_base_hi
  - s_lshl_b64 s[0:1], s[2:3], src_flat_scratch_base_hi
