; from: gfx950
; to: gfx942

; case: two f16
    v_cvt_pk_f16_f32 v1, v2, v3
; run: v2=0x3f800000 v3=0xc0000000 => v1=0xc0003c00
; Ties go to even, and 65520 is the least that overflows.
; run: v2=0x3f801000 v3=0x3f803000 => v1=0x3c023c00
; run: v2=0x477fefff v3=0x477ff000 => v1=0x7c007bff
; expect: 2 instructions for 1
;   v_cvt_f16_f32_e32 v1, v2
;   v_cvt_f16_f32_sdwa v1, v3 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:DWORD

; case: two f16 into the second source, with modifiers
    v_cvt_pk_f16_f32 v3, -v2, |v3| clamp
; run: v2=0xbf000000 v3=0xc0400000 => v3=0x3c003800
; expect: 3 instructions for 1
;   v_cvt_f16_f32_sdwa v3, |v3| clamp dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:DWORD
;   s_nop 0
;   v_cvt_f16_f32_sdwa v3, -v2 clamp dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE src0_sel:DWORD

; case: two f16 round to nearest whatever the mode says
; kernel: float_round_mode_16_64 3, float_round_mode_32 3
    v_cvt_pk_f16_f32 v1, v2, v2
    v_cvt_f16_f32 v4, v2
; run: v2=0x3f801fff => v1=0x3c013c01 v4=0x3c00
; expect: 6 instructions for 2
;   s_getreg_b32 s48, hwreg(HW_REG_MODE, 0, 4)
;   s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 4), 0
;   v_cvt_f16_f32_e32 v1, v2
;   v_cvt_f16_f32_sdwa v1, v2 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:DWORD
;   s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s48
;   v_cvt_f16_f32_e32 v4, v2

; case: two bf16
    v_cvt_pk_bf16_f32 v1, v2, v3
; run: v2=0x3f808000 v3=0x3f818000 => v1=0x3f823f80
; run: v2=0x7f7fffff v3=0xff800000 => v1=0xff807f80
; A NaN whose payload is all in the dropped bits must not become infinity, nor one of all ones wrap.
; run: v2=0x7f800001 v3=0xffffffff => v1=0xffff7fc0
; expect: 12 instructions for 1
;   s_mov_b32 s48, 0x7fff
;   v_cmp_u_f32_e64 s[50:51], v2, v2
;   v_bfe_u32 v48, v2, 16, 1
;   v_add3_u32 v48, v48, v2, s48
;   v_or_b32_e32 v49, 0x400000, v2
;   v_cndmask_b32_e64 v48, v48, v49, s[50:51]
;   v_cmp_u_f32_e64 s[50:51], v3, v3
;   v_bfe_u32 v1, v3, 16, 1
;   v_add3_u32 v1, v1, v3, s48
;   v_or_b32_e32 v49, 0x400000, v3
;   v_cndmask_b32_e64 v1, v1, v49, s[50:51]
;   v_mov_b32_sdwa v1, v48 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1

; case: two bf16 from a negated scalar and a constant
    v_cvt_pk_bf16_f32 v1, -s8, 2.0
; run: s8=0x40490fdb => v1=0x4000c049
; expect: 15 instructions for 1
;   s_mov_b32 s48, 0x7fff
;   v_mov_b32_e32 v50, 0x80000000
;   v_xor_b32_e32 v49, s8, v50
;   v_cmp_u_f32_e64 s[50:51], v49, v49
;   v_bfe_u32 v48, v49, 16, 1
;   v_add3_u32 v48, v48, v49, s48
;   v_or_b32_e32 v49, 0x400000, v49
;   v_cndmask_b32_e64 v48, v48, v49, s[50:51]
;   v_cmp_u_f32_e64 s[50:51], 2.0, 2.0
;   v_bfe_u32 v1, 2.0, 16, 1
;   v_add3_u32 v1, v1, 2.0, s48
;   v_mov_b32_e32 v51, 0x400000
;   v_or_b32_e32 v49, 2.0, v51
;   v_cndmask_b32_e64 v1, v1, v49, s[50:51]
;   v_mov_b32_sdwa v1, v48 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1

; case: bf16 to f32
    v_cvt_f32_bf16 v1, v2
; run: v2=0x1234c049 => v1=0xc0490000
; expect: 1 instructions for 1
;   v_lshlrev_b32_e32 v1, 16, v2

; case: bf16 to f32 from the high half
    v_cvt_f32_bf16_sdwa v1, v2 src0_sel:WORD_1
; run: v2=0x1234c049 => v1=0x12340000
; expect: 1 instructions for 1
;   v_and_b32_e32 v1, 0xffff0000, v2

; case: an inline constant is a bf16
    v_cvt_f32_bf16 v1, -4.0
; run: => v1=0xc0800000
; expect: 1 instructions for 1
;   v_mov_b32_e32 v1, -4.0

; case: DPP leaves out the lanes that have no source
    v_cvt_f32_bf16_dpp v1, v2 row_shr:1 row_mask:0x7 bank_mask:0xf
; run: v1=9 v2=lane => v1@0=9 v1@5=0x40000 v1@16=9 v1@47=0x2e0000 v1@50=9
; expect: 8 instructions for 1
;   v_mov_b32_dpp v48, v2 row_shr:1 row_mask:0x7 bank_mask:0xf
;   v_mov_b32_e32 v49, v1
;   v_mov_b32_e32 v50, 0
;   v_mov_b32_e32 v51, -1
;   s_nop 1
;   v_mov_b32_dpp v51, v50 row_shr:1 row_mask:0x7 bank_mask:0xf
;   v_lshlrev_b32_e32 v1, 16, v48
;   v_bfi_b32 v1, v51, v49, v1

; case: FP8 means other numbers on the host, so it is not copied
    v_cvt_f32_fp8 v1, v2
; expect: refused, since the host has another FP8 format, and no rule converts between the two

; case: nor is an FP8 matrix multiply
    v_mfma_f32_16x16x32_fp8_fp8 v[8:11], v[2:3], v[4:5], 0
    s_nop 7
; expect: refused, since the host has another FP8 format, and no rule converts between the two

; case: an inline constant under SDWA is a bf16 too
    .long 0x7e02b6f9, 0x008406f3 ; v_cvt_f32_bf16_sdwa v1, -1.0 src0_sel:WORD_0
; run: v1=0 => v1=0xbf800000
; expect: 1 instructions for 1
;   v_mov_b32_e32 v1, -1.0
