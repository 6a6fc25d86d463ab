; from: gfx950
; to: gfx942

; case: rows of 16
    v_permlane16_swap_b32 v1, v2
; run: v1=lane v2=lane+100 => v1@0=0 v1@16=100 v1@47=47 v1@63=147 v2@0=16 v2@16=116 v2@32=48 v2@63=163
; expect: 10 instructions for 1
;   s_mov_b64 s[48:49], exec
;   s_mov_b64 exec, -1
;   v_mov_b32_e32 v48, v2
;   s_nop 1
;   v_mov_b32_dpp v48, v1 quad_perm:[0,1,2,3] row_mask:0xa bank_mask:0xf
;   ds_swizzle_b32 v48, v48 offset:swizzle(SWAP,16)
;   s_mov_b64 exec, s[48:49]
;   s_waitcnt lgkmcnt(0)
;   v_mov_b32_dpp v1, v48 quad_perm:[0,1,2,3] row_mask:0xa bank_mask:0xf
;   v_mov_b32_dpp v2, v48 quad_perm:[0,1,2,3] row_mask:0x5 bank_mask:0xf

; case: halves, reading inactive lanes but not writing them
    v_permlane32_swap_b32 v1, v2
; run: v1=lane v2=lane+100 => v1@31=31 v1@32=100 v1@63=131 v2@0=32 v2@31=63 v2@32=132
; run: exec=0x200000001 v1=lane v2=lane+100 => v1@32=32 v1@33=101 v2@0=32 v2@1=101
; expect: 12 instructions for 1
;   s_mov_b64 s[48:49], exec
;   s_mov_b64 exec, -1
;   v_mov_b32_e32 v48, v2
;   v_mbcnt_lo_u32_b32 v49, -1, 0
;   v_mbcnt_hi_u32_b32 v49, -1, v49
;   v_lshlrev_b32_e32 v49, 2, v49
;   v_mov_b32_dpp v48, v1 quad_perm:[0,1,2,3] row_mask:0xc bank_mask:0xf
;   ds_bpermute_b32 v48, v49, v48 offset:128
;   s_mov_b64 exec, s[48:49]
;   s_waitcnt lgkmcnt(0)
;   v_mov_b32_dpp v1, v48 quad_perm:[0,1,2,3] row_mask:0xc bank_mask:0xf
;   v_mov_b32_dpp v2, v48 quad_perm:[0,1,2,3] row_mask:0x3 bank_mask:0xf

; case: one register with itself
    v_permlane32_swap_b32 v1, v1
; run: v1=lane => v1@0=32 v1@40=8
; expect: 13 instructions for 1
;   s_mov_b64 s[48:49], exec
;   s_mov_b64 exec, -1
;   v_mov_b32_e32 v48, v1
;   v_mbcnt_lo_u32_b32 v49, -1, 0
;   v_mbcnt_hi_u32_b32 v49, -1, v49
;   v_lshlrev_b32_e32 v49, 2, v49
;   v_mov_b32_dpp v48, v1 quad_perm:[0,1,2,3] row_mask:0xc bank_mask:0xf
;   ds_bpermute_b32 v48, v49, v48 offset:128
;   s_mov_b64 exec, s[48:49]
;   s_waitcnt lgkmcnt(0)
;   v_mov_b32_dpp v1, v48 quad_perm:[0,1,2,3] row_mask:0xc bank_mask:0xf
;   s_nop 1
;   v_mov_b32_dpp v1, v48 quad_perm:[0,1,2,3] row_mask:0x3 bank_mask:0xf
