; As bf16 pairs, 0x40003f80 is (1, 2) and 0x40804040 is (3, 4). 0x42c80000 is 100.
; from: gfx950
; to: gfx942

; case: a dot product
; given: v2=0x40003f80 v3=0x40804040 v4=0x42c80000
    v_dot2_f32_bf16 v1, v2, v3, v4
; run: => v1=0x42de0000
; expect: 7 instructions for 1
;   v_lshlrev_b32_e32 v48, 16, v2
;   v_lshlrev_b32_e32 v49, 16, v3
;   v_mul_f32_e32 v50, v48, v49
;   v_and_b32_e32 v48, 0xffff0000, v2
;   v_and_b32_e32 v49, 0xffff0000, v3
;   v_fma_f32 v50, v48, v49, v50
;   v_add_f32_e32 v1, v4, v50

; case: negated factors and a negated sum, -3 + 8 - 100
; given: v2=0x40003f80 s8=0x40804040 v1=0x42c80000
    v_dot2_f32_bf16 v1, v2, s8, v1 neg_lo:[1,0,1] neg_hi:[1,1,1]
; run: => v1=0xc2be0000
; expect: 8 instructions for 1
;   v_lshlrev_b32_e32 v48, 16, v2
;   v_lshlrev_b32_e64 v49, 16, s8
;   v_mul_f32_e64 v50, -v48, v49
;   v_and_b32_e32 v48, 0xffff0000, v2
;   v_mov_b32_e32 v51, 0xffff0000
;   v_and_b32_e32 v49, s8, v51
;   v_fma_f32 v50, -v48, -v49, v50
;   v_add_f32_e64 v1, -v1, v50

; case: clamp
; given: v2=0x40003f80 v3=0x40804040
    v_dot2_f32_bf16 v1, v2, v3, 0 clamp
; run: => v1=0x3f800000
; expect: 7 instructions for 1
;   v_lshlrev_b32_e32 v48, 16, v2
;   v_lshlrev_b32_e32 v49, 16, v3
;   v_mul_f32_e32 v50, v48, v49
;   v_and_b32_e32 v48, 0xffff0000, v2
;   v_and_b32_e32 v49, 0xffff0000, v3
;   v_fma_f32 v50, v48, v49, v50
;   v_add_f32_e64 v1, 0, v50 clamp

; case: accumulating, with a literal
; given: v1=0x42c80000 v3=0x40804040
    v_dot2c_f32_bf16 v1, 0x40003f80, v3
; run: => v1=0x42de0000
; expect: 6 instructions for 1
;   v_mov_b32_e32 v48, 1.0
;   v_lshlrev_b32_e32 v49, 16, v3
;   v_fma_f32 v1, v48, v49, v1
;   v_mov_b32_e32 v48, 2.0
;   v_and_b32_e32 v49, 0xffff0000, v3
;   v_fma_f32 v1, v48, v49, v1
