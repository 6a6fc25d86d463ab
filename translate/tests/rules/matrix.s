; With every element of A at 1 and of B at 2, each result is 2 K plus C.
; from: gfx950
; to: gfx942

; case: 16x16x32 of f16
; given: v[4:7]=0x3c003c00 v[8:11]=0x40004000 v[12:15]=0x3f800000
    v_mfma_f32_16x16x32_f16 v[12:15], v[4:7], v[8:11], v[12:15]
    s_nop 7
; run: => v12=0x42820000 v15=0x42820000
; expect: 3 instructions for 2
;   v_mfma_f32_16x16x16_f16 v[12:15], v[6:7], v[10:11], v[12:15]
;   v_mfma_f32_16x16x16_f16 v[12:15], v[4:5], v[8:9], v[12:15]
;   s_nop 7

; case: 32x32x16 of bf16 in AGPRs, from a constant
; kernel: 20 agprs
; given: a[16:19]=0x3f803f80 v[8:11]=0x40004000
    v_mfma_f32_32x32x16_bf16 a[0:15], a[16:19], v[8:11], 0
    s_nop 11
; run: => a0=0x42000000 a15=0x42000000
; expect: 3 instructions for 2
;   v_mfma_f32_32x32x8_bf16 a[0:15], a[18:19], v[10:11], 0
;   v_mfma_f32_32x32x8_bf16 a[0:15], a[16:17], v[8:9], a[0:15]
;   s_nop 11

; case: the result overwrites A
; given: v[4:7]=0x3c003c00 v[8:11]=0x40004000
    v_mfma_f32_16x16x32_f16 v[4:7], v[4:7], v[8:11], 1.0
    s_nop 7
; run: => v4=0x42820000 v7=0x42820000
; expect: 3 instructions for 2
;   v_mfma_f32_16x16x16_f16 v[48:51], v[6:7], v[10:11], 1.0
;   v_mfma_f32_16x16x16_f16 v[4:7], v[4:5], v[8:9], v[48:51]
;   s_nop 7

; case: a temporary must not be what a multiply is still writing
; kernel: 128 vgprs, 1024 work-items
; dead: v[16:19]
; given: v[8:15]=0x3c003c00
    v_mfma_f32_16x16x16_f16 v[16:19], v[8:9], v[10:11], 0
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
    s_nop 7
; expect: 5 instructions for 3
;   v_mfma_f32_16x16x16_f16 v[16:19], v[8:9], v[10:11], 0
;   s_nop 6
;   v_xor_b32_e32 v16, v1, v3
;   v_or_b32_e32 v1, v2, v16
;   s_nop 7

; case: bytes, of which each sum has 64
; given: v[4:7]=0x01010101 v[8:11]=0xfefefefe
    v_mfma_i32_16x16x64_i8 v[12:15], v[4:7], v[8:11], 1
    s_nop 7
; run: => v12=0xffffff81 v15=0xffffff81
; expect: 3 instructions for 2
;   v_mfma_i32_16x16x32_i8 v[12:15], v[6:7], v[10:11], 1
;   v_mfma_i32_16x16x32_i8 v[12:15], v[4:5], v[8:9], v[12:15]
;   s_nop 7
