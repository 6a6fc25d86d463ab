//! The rules: each gives an operation that a host may lack in terms of simpler ones.
//!
//! A rule changes what its operation changes and nothing else, and its result may be the same register as any source.
//! What it writes is lowered again, so it need not ask what the host has.

mod bitwise;
mod convert;
mod dot;
mod lanes;
mod lds;
mod limits;
mod matrix;
mod modifiers;

pub(crate) use modifiers::{without_dpp, without_sdwa};

use crate::lower::Rule;
use crate::meaning::Op;

pub(crate) fn find(op: Op) -> Option<Rule> {
    use Op::*;
    Some(match op {
        V_BITOP3_B32 => bitwise::bitop3_b32,
        V_BITOP3_B16 => bitwise::bitop3_b16,
        V_CVT_PK_F16_F32 => convert::pack_f16,
        V_CVT_PK_BF16_F32 => convert::pack_bf16,
        V_CVT_F32_BF16 => convert::widen_bf16,
        V_DOT2_F32_BF16 => dot::dot2_bf16,
        V_DOT2C_F32_BF16 => dot::dot2_bf16_accumulate,
        V_MINIMUM3_F32 | V_MAXIMUM3_F32 => limits::extreme_or_nan,
        V_ASHR_PK_I8_I32 | V_ASHR_PK_U8_I32 => limits::shift_and_pack_bytes,
        V_PERMLANE16_SWAP_B32 | V_PERMLANE32_SWAP_B32 => lanes::swap_rows,
        DS_READ_B64_TR_B16 => lds::read_transposed,
        _ if lds::wide_load(op).is_some() => lds::load_to_lds,
        _ if matrix::half_depth(op).is_some() => matrix::split_depth,
        _ => return None,
    })
}
