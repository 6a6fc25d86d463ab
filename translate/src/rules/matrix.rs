//! Matrix multiplies that are deeper than the host's.

use isa::Role;

use crate::Reason;
use crate::lower::Builder;
use crate::meaning::{Op, Operation};

/// The same shape and types, with half the depth.
pub(super) fn half_depth(op: Op) -> Option<Op> {
    use Op::*;
    Some(match op {
        V_MFMA_F32_16X16X32_F16 => V_MFMA_F32_16X16X16F16,
        V_MFMA_F32_16X16X32_BF16 => V_MFMA_F32_16X16X16BF16_1K,
        V_MFMA_F32_32X32X16_F16 => V_MFMA_F32_32X32X8F16,
        V_MFMA_F32_32X32X16_BF16 => V_MFMA_F32_32X32X8BF16_1K,
        V_MFMA_I32_16X16X64_I8 => V_MFMA_I32_16X16X32I8,
        V_MFMA_I32_32X32X32_I8 => V_MFMA_I32_32X32X16I8,
        _ => return None,
    })
}

/// Any order of k gives the same sum as long as A and B share it, so each half of their registers is one multiply. The
/// upper half goes first, which is reported to round as the deep instruction does.
pub(super) fn split_depth(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let op = half_depth(operation.op).ok_or(Reason::NoRule)?;
    let (result, x, y) = (operation.reg(Role::Vdst)?, operation.reg(Role::Src0)?, operation.reg(Role::Src1)?);
    let half = x.count / 2;
    // These instructions write every lane, and the accumulator must be in the result's file.
    let sum =
        if result.overlaps(x) || result.overlaps(y) { b.whole_registers(result.file, result.count) } else { result };
    let step = |first| {
        Operation { op, ..operation.clone() }
            .with(Role::Src0, x.slice(first, half))
            .with(Role::Src1, y.slice(first, half))
    };
    b.emit(step(half).with(Role::Vdst, sum));
    b.emit(step(0).with(Role::Src2, sum));
    Ok(())
}
