; Where registers for new code come from. The table 0xde needs one VGPR when its result is also a source.
; from: gfx950
; to: gfx942

; case: one that the kernel never names, if it costs no occupancy
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
; expect: 2 instructions for 1
;   v_xor_b32_e32 v48, v1, v3
;   v_or_b32_e32 v1, v2, v48

; case: a dead one, rather than a lower occupancy
; kernel: 64 vgprs
; dead: v9
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
; expect: 2 instructions for 1
;   v_xor_b32_e32 v9, v1, v3
;   v_or_b32_e32 v1, v2, v9

; case: a dead one only after its load has landed
; kernel: 64 vgprs
; dead: v9
    global_load_dword v9, v0, s[0:1]
    global_load_dword v10, v0, s[0:1] offset:4
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
; expect: 5 instructions for 3
;   global_load_dword v9, v0, s[0:1]
;   global_load_dword v10, v0, s[0:1] offset:4
;   s_waitcnt vmcnt(1)
;   v_xor_b32_e32 v9, v1, v3
;   v_or_b32_e32 v1, v2, v9

; case: one that is about to be overwritten in the same lanes
; kernel: 64 vgprs
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
    v_mov_b32 v9, 0
; expect: 3 instructions for 2
;   v_xor_b32_e32 v9, v1, v3
;   v_or_b32_e32 v1, v2, v9
;   v_mov_b32_e32 v9, 0

; case: but not in fewer lanes
; kernel: 64 vgprs
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
    s_and_b64 exec, exec, s[8:9]
    v_mov_b32 v9, 0
; expect: 4 instructions for 3
;   v_xor_b32_e32 v64, v1, v3
;   v_or_b32_e32 v1, v2, v64
;   s_and_b64 exec, exec, s[8:9]
;   v_mov_b32_e32 v9, 0

; case: nor only in half
; kernel: 64 vgprs
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
    v_mad_u16 v9, v4, v5, v6
; expect: 3 instructions for 2
;   v_xor_b32_e32 v64, v1, v3
;   v_or_b32_e32 v1, v2, v64
;   v_mad_u16 v9, v4, v5, v6

; case: nor where vector code may be skipped
; kernel: 64 vgprs
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
    s_setvskip s8, 0
    s_nop 1
    v_mov_b32 v9, 0
    s_setvskip 0, 0
    s_nop 1
; expect: 7 instructions for 6
;   v_xor_b32_e32 v64, v1, v3
;   v_or_b32_e32 v1, v2, v64
;   s_setvskip s8, 0
;   s_nop 1
;   v_mov_b32_e32 v9, 0
;   s_setvskip 0, 0
;   s_nop 1

; case: one more moves the AGPRs up
; kernel: 64 vgprs, 64 agprs
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
; expect: 2 instructions for 1
;   v_xor_b32_e32 v64, v1, v3
;   v_or_b32_e32 v1, v2, v64

; case: at the limit a live one is saved in a dead AGPR
; kernel: 96 vgprs, 32 agprs, 1024 work-items
; dead: a5
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
; expect: 4 instructions for 1
;   v_accvgpr_write_b32 a5, v0
;   v_xor_b32_e32 v0, v1, v3
;   v_or_b32_e32 v1, v2, v0
;   v_accvgpr_read_b32 v0, a5

; case: or else above the kernel's private memory
; kernel: 128 vgprs, 1024 work-items, 20 private
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
; expect: 4 instructions for 1, 4 more bytes of scratch
;   scratch_store_dword off, v0, off offset:20
;   v_xor_b32_e32 v0, v1, v3
;   v_or_b32_e32 v1, v2, v0
;   scratch_load_dword v0, off, off offset:20

; case: however large that is
; kernel: 128 vgprs, 1024 work-items, 8000 private
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
; expect: 5 instructions for 1, 4 more bytes of scratch
;   s_mov_b32 s48, 0x1f40
;   scratch_store_dword off, v0, s48
;   v_xor_b32_e32 v0, v1, v3
;   v_or_b32_e32 v1, v2, v0
;   scratch_load_dword v0, off, s48

; case: or above a dynamic stack
; kernel: 128 vgprs, 1024 work-items, 16 private, dynamic stack
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
; expect: 4 instructions for 1, 256 more bytes of scratch
;   scratch_store_dword off, v0, s32 offset:16
;   v_xor_b32_e32 v0, v1, v3
;   v_or_b32_e32 v1, v2, v0
;   scratch_load_dword v0, off, s32 offset:16

; case: a callee leaves its caller's registers alone
; kernel: in callee
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
; expect: 3 instructions for 1
;   s_nop 1
;   v_xor_b32_e32 v48, v1, v3
;   v_or_b32_e32 v1, v2, v48

; case: one that other objects can call assumes nothing, and spills past its own frame
; kernel: in export, 8 private
    scratch_store_dword off, v8, s32 offset:4
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
    scratch_load_dword v9, off, s32 offset:4
; given: exec=0xffffffffffffffff
; expect: 5 instructions for 3
;   scratch_store_dword off, v8, s32 offset:4
;   s_nop 0
;   v_xor_b32_e32 v9, v1, v3
;   v_or_b32_e32 v1, v2, v9
;   scratch_load_dword v9, off, s32 offset:4

; case: unless the frame's size cannot be told
; kernel: in export, dynamic stack
    v_mov_b32 v8, s32
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
; expect: refused, since its replacement must spill a register, and no place on the stack is known to be free

; case: live SGPRs are kept in lanes
; kernel: 102 sgprs
    v_permlane16_swap_b32 v1, v2
; expect: 14 instructions for 1
;   v_writelane_b32 v49, s0, 0
;   v_writelane_b32 v49, s1, 1
;   s_mov_b64 s[0:1], exec
;   s_mov_b64 exec, -1
;   v_mov_b32_e32 v48, v2
;   s_nop 1
;   v_mov_b32_dpp v48, v1 quad_perm:[0,1,2,3] row_mask:0xa bank_mask:0xf
;   ds_swizzle_b32 v48, v48 offset:swizzle(SWAP,16)
;   s_mov_b64 exec, s[0:1]
;   s_waitcnt lgkmcnt(0)
;   v_mov_b32_dpp v1, v48 quad_perm:[0,1,2,3] row_mask:0xa bank_mask:0xf
;   v_mov_b32_dpp v2, v48 quad_perm:[0,1,2,3] row_mask:0x5 bank_mask:0xf
;   v_readlane_b32 s0, v49, 0
;   v_readlane_b32 s1, v49, 1

; case: all lanes of a live VGPR are saved, and SCC across that
; kernel: 128 vgprs, 1024 work-items
    v_permlane16_swap_b32 v1, v2
; expect: 21 instructions for 1, 4 more bytes of scratch
;   s_cselect_b32 s50, 1, 0
;   scratch_store_dword off, v0, off
;   s_not_b64 exec, exec
;   scratch_store_dword off, v0, off
;   s_not_b64 exec, exec
;   s_cmp_lg_u32 s50, 0
;   s_mov_b64 s[48:49], exec
;   s_mov_b64 exec, -1
;   v_mov_b32_e32 v0, v2
;   s_nop 1
;   v_mov_b32_dpp v0, v1 quad_perm:[0,1,2,3] row_mask:0xa bank_mask:0xf
;   ds_swizzle_b32 v0, v0 offset:swizzle(SWAP,16)
;   s_mov_b64 exec, s[48:49]
;   s_waitcnt lgkmcnt(0)
;   v_mov_b32_dpp v1, v0 quad_perm:[0,1,2,3] row_mask:0xa bank_mask:0xf
;   v_mov_b32_dpp v2, v0 quad_perm:[0,1,2,3] row_mask:0x5 bank_mask:0xf
;   scratch_load_dword v0, off, off
;   s_not_b64 exec, exec
;   scratch_load_dword v0, off, off
;   s_not_b64 exec, exec
;   s_cmp_lg_u32 s50, 0

; case: indexing can reach every VGPR of the allocation
; kernel: 64 vgprs
; dead: v9
; given: s8=7
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
    s_set_gpr_idx_on s8, gpr_idx(SRC0)
    v_mov_b32 v4, v2
    s_set_gpr_idx_off
; expect: 5 instructions for 4
;   v_xor_b32_e32 v64, v1, v3
;   v_or_b32_e32 v1, v2, v64
;   s_set_gpr_idx_on s8, gpr_idx(SRC0)
;   v_mov_b32_e32 v4, v2
;   s_set_gpr_idx_off

; case: and would redirect new code
    s_set_gpr_idx_on s8, gpr_idx(SRC0)
    v_bitop3_b32 v1, v1, v2, v3 bitop3:0xde
    s_set_gpr_idx_off
; expect: refused, since it may run while VGPRs are indexed, which would redirect the code that replaces it

; case: with nothing at all free, SCC waits in the stack pointer while a VGPR is saved
; kernel: in export
    v_permlane16_swap_b32 v1, v2
    s_cselect_b32 s8, s8, s9
; expect: 40 instructions for 2, 256 more bytes of scratch
;   s_nop 1
;   scratch_store_dword off, v0, s32
;   scratch_store_dword off, v3, s32 offset:4
;   s_addc_u32 s32, s32, 0
;   s_not_b64 exec, exec
;   s_bitcmp1_b32 s32, 0
;   s_bitset0_b32 s32, 0
;   scratch_store_dword off, v0, s32
;   scratch_store_dword off, v3, s32 offset:4
;   s_addc_u32 s32, s32, 0
;   s_not_b64 exec, exec
;   s_bitcmp1_b32 s32, 0
;   s_bitset0_b32 s32, 0
;   v_writelane_b32 v3, s0, 0
;   v_writelane_b32 v3, s1, 1
;   s_mov_b64 s[0:1], exec
;   s_mov_b64 exec, -1
;   v_mov_b32_e32 v0, v2
;   s_nop 1
;   v_mov_b32_dpp v0, v1 quad_perm:[0,1,2,3] row_mask:0xa bank_mask:0xf
;   ds_swizzle_b32 v0, v0 offset:swizzle(SWAP,16)
;   s_mov_b64 exec, s[0:1]
;   s_waitcnt lgkmcnt(0)
;   v_mov_b32_dpp v1, v0 quad_perm:[0,1,2,3] row_mask:0xa bank_mask:0xf
;   v_mov_b32_dpp v2, v0 quad_perm:[0,1,2,3] row_mask:0x5 bank_mask:0xf
;   v_readlane_b32 s0, v3, 0
;   v_readlane_b32 s1, v3, 1
;   scratch_load_dword v0, off, s32
;   scratch_load_dword v3, off, s32 offset:4
;   s_addc_u32 s32, s32, 0
;   s_not_b64 exec, exec
;   s_bitcmp1_b32 s32, 0
;   s_bitset0_b32 s32, 0
;   scratch_load_dword v0, off, s32
;   scratch_load_dword v3, off, s32 offset:4
;   s_addc_u32 s32, s32, 0
;   s_not_b64 exec, exec
;   s_bitcmp1_b32 s32, 0
;   s_bitset0_b32 s32, 0
;   s_cselect_b32 s8, s8, s9
