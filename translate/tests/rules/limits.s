; from: gfx950
; to: gfx942

; case: the least of three, with -0 below 0
    v_minimum3_f32 v1, v2, -v3, v4
; run: v2=0x3f800000 v3=0x40000000 v4=0 => v1=0xc0000000
; run: v2=0 v3=0 v4=0x3f800000 => v1=0x80000000
; given: v2=0 v3=0 v4=0
; expect: 7 instructions for 1
;   v_min3_f32 v48, v2, -v3, v4
;   v_cmp_o_f32_e64 s[48:49], v4, v4
;   s_nop 1
;   v_cndmask_b32_e64 v48, -1, v48, s[48:49]
;   v_cmp_o_f32_e64 s[48:49], v2, v3
;   s_nop 1
;   v_cndmask_b32_e64 v1, -1, v48, s[48:49]

; case: the greater of two, or a NaN if either is one
    v_maximum3_f32 v2, v2, v3, v3
    v_cmp_u_f32 vcc, v2, v2
    s_nop 1
    v_cndmask_b32_e64 v2, v2, 7, vcc
; run: v2=0x3f800000 v3=0x40000000 => v2=0x40000000
; run: v2=0x7fc00000 v3=0x40000000 => v2=7
; run: v2=0x3f800000 v3=0x7f800001 => v2=7
; expect: 7 instructions for 4
;   v_max3_f32 v48, v2, v3, v3
;   v_cmp_o_f32_e64 s[48:49], v2, v3
;   s_nop 1
;   v_cndmask_b32_e64 v2, -1, v48, s[48:49]
;   v_cmp_u_f32_e32 vcc, v2, v2
;   s_nop 1
;   v_cndmask_b32_e64 v2, v2, 7, vcc

; case: signed bytes
    v_ashr_pk_i8_i32 v1, v2, v3, 4
; run: v1=0x12345678 v2=0xfffffff0 v3=0x10000 => v1=0x12347fff
; run: v1=0 v2=0x80000000 v3=0x50 => v1=0x0580
; expect: 8 instructions for 1
;   v_ashrrev_i32_e32 v48, 4, v2
;   v_max_i32_e32 v48, 0xffffff80, v48
;   v_min_i32_e32 v48, 0x7f, v48
;   v_ashrrev_i32_e32 v49, 4, v3
;   v_max_i32_e32 v49, 0xffffff80, v49
;   v_min_i32_e32 v49, 0x7f, v49
;   v_lshlrev_b32_e32 v49, 8, v49
;   v_or_b32_sdwa v1, v48, v49 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_0 src1_sel:DWORD

; case: unsigned bytes, into the high half
    v_ashr_pk_u8_i32 v1, v2, v3, s8 op_sel:[0,0,0,1]
; run: v1=0x12345678 v2=0xfffffff0 v3=0x10000 s8=36 => v1=0xff005678
; expect: 8 instructions for 1
;   v_ashrrev_i32_e32 v48, s8, v2
;   v_max_i32_e32 v48, 0, v48
;   v_min_i32_e32 v48, 0xff, v48
;   v_ashrrev_i32_e32 v49, s8, v3
;   v_max_i32_e32 v49, 0, v49
;   v_min_i32_e32 v49, 0xff, v49
;   v_lshlrev_b32_e32 v49, 8, v49
;   v_or_b32_sdwa v1, v48, v49 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_0 src1_sel:DWORD
