; The hazards of gfx9's matrix unit.

== mfma-input
-- gfx908 gfx90a gfx950
  v_mov_b32 v0, 0
  ~ 2
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
-- gfx908 gfx942
  v_cmpx_eq_u32 vcc, v8, v9
  ~ 4
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
-- gfx908
  v_mov_b32 v8, 0
  ~ 2
  v_accvgpr_write_b32 a0, v8
-- gfx90a
  v_mov_b32 v8, 0
  v_accvgpr_write_b32 a0, v8
  v_mfma_f32_16x16x16f16 a[4:7], v[0:1], v[2:3], a[4:7]

== mfma-to-mfma
-- gfx908 gfx90a gfx942 gfx950
  v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
  v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
-- gfx942 gfx950
  v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], a[0:3]
  ~ 2
  v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], a[0:3]
-- gfx908
  v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
  ~ 2
  v_mfma_f32_16x16x16f16 a[16:19], v[0:1], v[2:3], a[0:3]
-- gfx90a
  v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
  ~ 16
  v_mfma_f32_16x16x16f16 a[16:19], v[0:1], v[2:3], a[0:3]
-- gfx942
  v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
  ~ 9
  v_mfma_f32_16x16x16f16 a[16:19], v[0:1], v[2:3], a[0:3]
-- gfx950
  v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
  ~ 10
  v_mfma_f32_16x16x16f16 a[16:19], v[0:1], v[2:3], a[0:3]
-- gfx908
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
  ~ 4
  v_mfma_f32_16x16x16f16 a[4:7], a[0:1], v[2:3], a[4:7]
-- gfx90a
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
  ~ 11
  v_mfma_f32_16x16x16f16 a[4:7], a[0:1], v[2:3], a[4:7]
-- gfx942
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
  ~ 7
  v_mfma_f32_16x16x16f16 a[4:7], a[0:1], v[2:3], a[4:7]
-- gfx950
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
  ~ 8
  v_mfma_f32_16x16x16f16 a[4:7], a[0:1], v[2:3], a[4:7]
-- gfx90a
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
  ~ 9
  v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
-- gfx942
  v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3]
  ~ 8
  v_mfma_f32_16x16x4f32 a[4:7], v0, v1, a[2:5]
-- gfx942
  v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3]
  ~ 10
  v_mfma_f32_16x16x4f32 a[4:7], a0, v1, a[4:7]
-- gfx90a gfx942
  v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
  ~ 4
  v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
-- gfx90a gfx942
  v_mfma_f64_16x16x4f64 a[0:7], v[0:1], v[2:3], a[0:7]
  ~ 9
  v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
-- gfx950
  v_mfma_f64_16x16x4f64 a[0:7], v[0:1], v[2:3], a[0:7]
  ~ 17
  v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
-- gfx90a
  ; The third reads only what the second wrote.
  v_mfma_f32_16x16x16f16 a[2:5], v[0:1], v[2:3], a[2:5]
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[2:5]
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]

== mfma-result
-- gfx908
  v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
  ~ 18
  v_accvgpr_read_b32 v8, a0
-- gfx90a
  v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
  ~ 19
  v_accvgpr_read_b32 v8, a0
-- gfx942
  v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
  ~ 11
  v_accvgpr_read_b32 v8, a0
-- gfx950
  v_mfma_f32_32x32x8f16 a[0:15], v[0:1], v[2:3], a[0:15]
  ~ 12
  v_accvgpr_read_b32 v8, a0
-- gfx90a gfx942 gfx950
  v_mfma_f32_4x4x4f16 a[0:3], v[0:1], v[2:3], a[0:3]
  ~ 5
  global_store_dword v[8:9], a0, off
-- gfx908
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[4:7]
  ~ 7
  v_accvgpr_write_b32 a0, v8
-- gfx942
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], 0
  ~ 7
  ds_read_b32 a0, v8
-- gfx942 gfx950
  v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3]
  ~ 10
  v_accvgpr_read_b32 v8, a0
-- gfx942
  v_smfmac_f32_16x16x32_f16 a[0:3], v[0:1], v[2:5], v6
  ~ 7
  v_accvgpr_read_b32 v8, a0
-- gfx950
  v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:7], v[0:7], a[0:3]
  ~ 12
  v_accvgpr_read_b32 v8, a0
-- gfx950
  v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[0:3], v[4:7], a[0:3] cbsz:4 blgp:4
  ~ 8
  v_accvgpr_read_b32 v8, a0
-- gfx90a gfx950
  v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
  ~ 6
  v_accvgpr_read_b32 v8, a0
-- gfx90a
  v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
  ~ 9
  global_store_dword v[8:9], a0, off
-- gfx942
  v_mfma_f64_16x16x4f64 a[0:7], v[0:1], v[2:3], a[0:7]
  ~ 11
  v_accvgpr_read_b32 v8, a0
-- gfx950
  v_mfma_f64_16x16x4f64 a[0:7], v[0:1], v[2:3], a[0:7]
  ~ 19
  v_accvgpr_read_b32 v8, a0
-- gfx942
  v_mfma_f64_16x16x4f64 a[0:7], v[0:1], v[2:3], a[0:7]
  ~ 18
  global_store_dword v[8:9], a0, off
-- gfx950
  v_mfma_f64_16x16x4f64 a[0:7], v[0:1], v[2:3], a[0:7]
  ~ 11
  v_accvgpr_write_b32 a0, v8
-- gfx942
  v_mfma_f32_16x16x16f16 a[4:7], v[0:1], v[2:3], a[4:7]
  v_accvgpr_read_b32 v8, a0
  v_mov_b32 v0, 0

== mfma-accumulator
-- gfx908
  v_mfma_f32_32x32x8f16 a[16:31], v[0:1], v[2:3], a[0:15]
  ~ 13
  v_accvgpr_write_b32 a0, v8
-- gfx90a
  v_mfma_f32_32x32x8f16 a[16:31], v[0:1], v[2:3], a[0:15]
  ~ 15
  v_accvgpr_write_b32 a0, v8
-- gfx942 gfx950
  v_mfma_f32_32x32x8f16 a[16:31], v[0:1], v[2:3], a[0:15]
  ~ 7
  v_accvgpr_write_b32 a0, v8
-- gfx942
  v_mfma_f32_16x16x4f32 a[4:7], v0, v1, a[0:3]
  v_accvgpr_write_b32 a0, v8

== dot-to-mfma
-- gfx90a gfx942
  v_dot4_u32_u8 v0, v4, v5, v6
  ~ 3
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
-- gfx942
  v_dot4_u32_u8 v4, v4, v5, v6
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]

== double-mfma-to-fma
-- gfx90a gfx942
  v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
  ~ 2
  v_fma_f64 v[8:9], v[8:9], v[8:9], v[8:9]
-- gfx90a
  v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
  v_add_f64 v[8:9], v[8:9], v[8:9]

== matrix-hides-write
-- gfx90a
  v_mov_b32 v8, 0
  v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
  ~ 1
  ds_write_b32 v8, v9
-- gfx908
  v_mov_b32 v9, 0
  v_accvgpr_read_b32 v8, a0
  ~ 1
  ds_write_b32 v9, v10
-- gfx90a
  v_mov_b32 v8, 0
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
  ds_write_b32 v8, v9
-- gfx942
  v_mov_b32 v8, 0
  v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[2:3], a[0:1]
  ds_write_b32 v8, v9

== accvgpr-write
-- gfx908
  v_accvgpr_write_b32 a0, v8
  ~ 1
  v_mfma_f32_16x16x16f16 a[0:3], v[0:1], v[2:3], a[0:3]
-- gfx908
  v_accvgpr_write_b32 a0, v8
  ~ 3
  v_accvgpr_read_b32 v8, a0
-- gfx90a
  v_accvgpr_write_b32 a0, v8
  v_accvgpr_read_b32 v8, a0

== accvgpr-read
-- gfx908
  v_accvgpr_read_b32 v8, a0
  ~ 2
  ds_write_b32 v9, v8
-- gfx908
  v_accvgpr_read_b32 v8, a0
  ds_write_b32 v9, v10
