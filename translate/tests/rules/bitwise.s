; Each result bit is bit 4 * s0 + 2 * s1 + s2 of the table, so sources 0xf0, 0xcc and 0xaa give the table itself.
; from: gfx950
; to: gfx942

; case: s1 | (s0 & s2) is one instruction
    v_bitop3_b32 v1, v2, v3, v4 bitop3:0xec
; run: v2=0xf0 v3=0xcc v4=0xaa => v1=0xec
; expect: 1 instructions for 1
;   v_and_or_b32 v1, v2, v4, v3

; case: the result serves as the temporary
    v_bitop3_b32 v1, v2, v3, v4 bitop3:0xde
; run: v2=0xf0 v3=0xcc v4=0xaa => v1=0xde
; expect: 2 instructions for 1
;   v_xor_b32_e32 v1, v2, v4
;   v_or_b32_e32 v1, v3, v1

; case: the result is a source
    v_bitop3_b32 v3, v2, v3, s8 bitop3:0xde
; run: v2=0xf0 v3=0xcc s8=0xaa => v3=0xde
; expect: 2 instructions for 1
;   v_xor_b32_e32 v48, s8, v2
;   v_or_b32_e32 v3, v3, v48

; case: inactive lanes keep their value
    v_bitop3_b32 v1, v2, 15, v4 bitop3:0x17
; run: exec=0x2 v1=7 v2=0xffffffff v4=0 => v1@0=7 v1@1=0xfffffff0 v1@63=7
; expect: 3 instructions for 1
;   v_xor_b32_e32 v1, 15, v2
;   v_bfi_b32 v1, v1, v4, v2
;   v_not_b32_e32 v1, v1

; case: 16 bits keep the other half
    v_bitop3_b16 v1, v2, v3, v4 bitop3:0xde
; run: v1=0x12345678 v2=0xffff00f0 v3=0xffff00cc v4=0xaa => v1=0x123400de
; expect: 2 instructions for 1
;   v_xor_b32_e32 v48, v2, v4
;   v_or_b32_sdwa v1, v3, v48 dst_sel:WORD_0 dst_unused:UNUSED_PRESERVE src0_sel:DWORD src1_sel:DWORD

; case: op_sel picks halves
    v_bitop3_b16 v1, v2, v3, v1 bitop3:0xec op_sel:[1,0,1,1]
; run: v2=0x00f01111 v3=0x222200cc v1=0x00aa5678 => v1=0x00ec5678
; expect: 4 instructions for 1
;   v_lshrrev_b32_e32 v48, 16, v2
;   v_lshrrev_b32_e32 v49, 16, v1
;   v_and_or_b32 v50, v48, v49, v3
;   v_mov_b32_sdwa v1, v50 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE src0_sel:DWORD
