; In LDS each 16 bits hold their own number. In the data each dword holds 0x1000 more than its number.
; from: gfx950
; to: gfx942

; case: a transposed read
; given: exec=0xffffffffffffffff v1=8*lane
    ds_read_b64_tr_b16 v[2:3], v1
    s_waitcnt lgkmcnt(0)
; Element j of lane l is element l & 3 of lane (l & 48) + 4 j + (l >> 2 & 3).
; run: => v2@0=0x100000 v3@0=0x300020 v2@6=0x160006 v3@6=0x360026 v2@61=0xdd00cd v3@61=0xfd00ed
; expect: 31 instructions for 2
;   ds_read_b64 v[2:3], v1
;   s_mov_b32 s50, 0x5040100
;   s_mov_b32 s51, 0x7060302
;   s_mov_b32 s48, 0xcccccccc
;   s_mov_b32 s49, 0xcccccccc
;   s_waitcnt lgkmcnt(0)
;   v_mov_b32_dpp v48, v2 quad_perm:[2,3,0,1] row_mask:0xf bank_mask:0xf bound_ctrl:1
;   v_mov_b32_dpp v49, v3 quad_perm:[2,3,0,1] row_mask:0xf bank_mask:0xf bound_ctrl:1
;   v_cndmask_b32_e64 v2, v2, v49, s[48:49]
;   v_cndmask_b32_e64 v3, v48, v3, s[48:49]
;   v_mov_b32_e32 v48, v2
;   v_mov_b32_e32 v49, v3
;   s_nop 0
;   v_mov_b32_dpp v48, v3 row_shr:8 row_mask:0xf bank_mask:0xc
;   v_mov_b32_dpp v49, v2 row_shl:8 row_mask:0xf bank_mask:0x3
;   v_perm_b32 v2, v49, v48, s50
;   v_perm_b32 v3, v49, v48, s51
;   s_mov_b32 s48, 0xaaaaaaaa
;   s_mov_b32 s49, 0xaaaaaaaa
;   v_mov_b32_dpp v48, v2 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
;   v_mov_b32_dpp v49, v3 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf bound_ctrl:1
;   v_cndmask_b32_e64 v2, v2, v49, s[48:49]
;   v_cndmask_b32_e64 v3, v48, v3, s[48:49]
;   v_mov_b32_e32 v48, v2
;   v_mov_b32_e32 v49, v3
;   s_nop 0
;   v_mov_b32_dpp v48, v3 row_shr:4 row_mask:0xf bank_mask:0xa
;   v_mov_b32_dpp v49, v2 row_shl:4 row_mask:0xf bank_mask:0x5
;   v_perm_b32 v2, v49, v48, s50
;   v_perm_b32 v3, v49, v48, s51
;   s_waitcnt lgkmcnt(0)

; case: a load to LDS stays in flight until the guest waits for it
; given: s[8:9]=data v1=32*lane m0=1024
    global_load_lds_dwordx4 v1, s[8:9] offset:16
    v_add_u32 v5, v6, v7
    s_mov_b32 m0, 2048
    s_nop 0
    global_load_lds_dwordx4 v1, s[8:9]
    s_waitcnt vmcnt(1)
    ds_read_b32 v4, v1 offset:1040
    s_waitcnt 0
; given: exec=0xffffffff
; run: => v4@0=0x1004 v4@1=0x1014 lds@1052=0x1007 lds@2064=0x1008
; expect: 20 instructions for 8
;   global_load_dwordx4 v[48:51], v1, s[8:9] offset:16
;   v_mbcnt_lo_u32_b32 v52, -1, 0
;   v_mbcnt_hi_u32_b32 v52, -1, v52
;   v_lshl_add_u32 v52, v52, 4, m0
;   v_add_u32_e32 v5, v6, v7
;   s_mov_b32 m0, 0x800
;   s_nop 0
;   global_load_dwordx4 v[54:57], v1, s[8:9]
;   v_mbcnt_lo_u32_b32 v53, -1, 0
;   v_mbcnt_hi_u32_b32 v53, -1, v53
;   v_lshl_add_u32 v53, v53, 4, m0
;   s_waitcnt vmcnt(1)
;   ds_write_b128 v52, v[48:51] offset:16
;   s_waitcnt lgkmcnt(0)
;   s_waitcnt vmcnt(1)
;   ds_read_b32 v4, v1 offset:1040
;   s_waitcnt vmcnt(0)
;   ds_write_b128 v53, v[54:57]
;   s_waitcnt lgkmcnt(0)
;   s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)

; case: three dwords leave the fourth alone, and lanes past the buffer's end write zeros
; given: s[8:11]=buffer v1=32*lane m0=0
    buffer_load_dwordx3 v1, s[8:11], 0 offen lds
    s_waitcnt vmcnt(0)
; run: => lds@16=0x1008 lds@24=0x100a lds@28=0xf000e lds@512=0 lds@524=0x1070106
; expect: 8 instructions for 2
;   buffer_load_dwordx3 v[48:50], v1, s[8:11], 0 offen
;   v_mbcnt_lo_u32_b32 v51, -1, 0
;   v_mbcnt_hi_u32_b32 v51, -1, v51
;   v_lshl_add_u32 v51, v51, 4, m0
;   s_waitcnt vmcnt(0)
;   ds_write_b96 v51, v[48:50]
;   s_waitcnt lgkmcnt(0)
;   s_waitcnt vmcnt(0)

; case: the lane's place does not depend on which others are active
; given: s[8:11]=buffer v1=16*lane m0=256
    buffer_load_dwordx4 v1, s[8:11], 0 offen lds
    s_waitcnt vmcnt(0)
; run: exec=0x4 => lds@256=0x810080 lds@288=0x1008
; expect: 8 instructions for 2
;   buffer_load_dwordx4 v[48:51], v1, s[8:11], 0 offen
;   v_mbcnt_lo_u32_b32 v52, -1, 0
;   v_mbcnt_hi_u32_b32 v52, -1, v52
;   v_lshl_add_u32 v52, v52, 4, m0
;   s_waitcnt vmcnt(0)
;   ds_write_b128 v52, v[48:51]
;   s_waitcnt lgkmcnt(0)
;   s_waitcnt vmcnt(0)

; case: a load that may be skipped does not count towards a wait
; given: s[8:9]=data v1=16*lane m0=0
    s_setvskip s10, 0
    s_nop 1
    global_load_lds_dwordx4 v1, s[8:9]
    global_load_dword v4, v1, s[8:9]
    s_setvskip 0, 0
    s_waitcnt 0
; expect: 12 instructions for 6
;   s_setvskip s10, 0
;   s_nop 1
;   global_load_dwordx4 v[48:51], v1, s[8:9]
;   v_mbcnt_lo_u32_b32 v52, -1, 0
;   v_mbcnt_hi_u32_b32 v52, -1, v52
;   v_lshl_add_u32 v52, v52, 4, m0
;   global_load_dword v4, v1, s[8:9]
;   s_waitcnt vmcnt(0)
;   ds_write_b128 v52, v[48:51]
;   s_waitcnt lgkmcnt(0)
;   s_setvskip 0, 0
;   s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
