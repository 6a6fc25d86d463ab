//! Conversions between f32 and the 16-bit formats.

use isa::{Reg, Role};

use super::modifiers::{CLEAR, HIGH, KEEP, LOW, into_part, with_signs};
use crate::Reason;
use crate::lower::Builder;
use crate::meaning::{Op, Operation, Value};

const SIGN: u32 = 1 << 31;
pub(super) const OUTPUT_MODIFIERS: [Role; 2] = [Role::Clamp, Role::Omod];

/// Runs `write` with the mode set to round to nearest even.
fn rounding_to_nearest(b: &mut Builder, write: impl FnOnce(&mut Builder)) {
    /// Bits 3:0 of the mode register.
    const ROUNDING: u32 = 1 | 3 << 11;
    if b.rounds_to_nearest() {
        return write(b);
    }
    let saved = b.sgprs(1);
    b.emit(Operation::new(Op::S_GETREG_B32).with(Role::Sdst, saved).with_field(Role::Simm16, ROUNDING));
    b.emit(Operation::new(Op::S_SETREG_IMM32_B32).with(Role::Imm, 0).with_field(Role::Simm16, ROUNDING));
    write(b);
    b.emit(Operation::new(Op::S_SETREG_B32).with(Role::Sdst, saved).with_field(Role::Simm16, ROUNDING));
}

/// Two single conversions. Unlike those, the packed one rounds to nearest whatever the mode says.
pub(super) fn pack_f16(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let (result, mut sources) = operation.parts::<2>()?;
    if sources.iter().all(|source| source.overlaps(result)) {
        sources[1] = b.compute(Op::V_MOV_B32, &[sources[1]]).into();
    }
    let convert = |n: usize| {
        let single = Operation::alu(Op::V_CVT_F16_F32, result, &[sources[n]]);
        with_signs(single, 0, operation, n).with_fields_of(operation, &OUTPUT_MODIFIERS)
    };
    // The source that is also the result is converted first.
    let (first, second) = match sources[1].overlaps(result) {
        true => (into_part(convert(1), HIGH, CLEAR), into_part(convert(0), LOW, KEEP)),
        false => (convert(0), into_part(convert(1), HIGH, KEEP)),
    };
    rounding_to_nearest(b, |b| {
        b.emit(first);
        b.emit(second);
    });
    Ok(())
}

/// An f32 with source `n`'s neg and abs and the operation's clamp and omod, in `to` if there are any. Signs are changed
/// by integer operations, which flush no denormal.
pub(super) fn with_modifiers(
    b: &mut Builder,
    operation: &Operation,
    n: usize,
    mut value: Value,
    mut to: impl FnMut(&mut Builder) -> Reg,
) -> Value {
    let sign = match (operation.bit(Role::Neg, n), operation.bit(Role::Abs, n)) {
        (true, true) => Some((Op::V_OR_B32, SIGN)),
        (true, false) => Some((Op::V_XOR_B32, SIGN)),
        (false, true) => Some((Op::V_AND_B32, !SIGN)),
        (false, false) => None,
    };
    let scales = OUTPUT_MODIFIERS.iter().any(|&role| operation.field(role) != 0);
    if sign.is_none() && !scales {
        return value;
    }
    let reg = to(b);
    if let Some((op, bits)) = sign {
        b.alu(op, reg, &[bits.into(), value]);
        value = reg.into();
    }
    if scales {
        b.emit(Operation::alu(Op::V_MAX_F32, reg, &[value, value]).with_fields_of(operation, &OUTPUT_MODIFIERS));
    }
    reg.into()
}

/// Adding 0x7fff and the lowest kept bit rounds to nearest even, and carries into infinity when it should. A NaN is
/// made quiet instead, so that it stays one. Clamping and scaling by two commute with rounding, so they come first.
pub(super) fn pack_bf16(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    const QUIET: u32 = 1 << 22;
    let (result, sources) = operation.parts::<2>()?;
    let (bias, is_nan, low, quieted) = (b.in_sgpr(0x7fff), b.mask(), b.vgpr(), b.vgpr());
    let high = if sources[1].overlaps(result) { b.vgpr() } else { result };
    for (n, rounded, done) in [(0, low, low), (1, high, result)] {
        let x = with_modifiers(b, operation, n, sources[n], |_| quieted);
        b.alu(Op::V_CMP_U_F32, is_nan, &[x, x]);
        b.alu(Op::V_BFE_U32, rounded, &[x, 16.into(), 1.into()]);
        b.alu(Op::V_ADD3_U32, rounded, &[rounded.into(), x, bias]);
        b.alu(Op::V_OR_B32, quieted, &[QUIET.into(), x]);
        b.alu(Op::V_CNDMASK_B32, done, &[rounded.into(), quieted.into(), is_nan.into()]);
    }
    b.emit(into_part(Operation::alu(Op::V_MOV_B32, result, &[low.into()]), LOW, KEEP).with_field(Role::Src0Sel, HIGH));
    Ok(())
}

/// The f32 that a half of `source` is as a bf16, which is that half with zeros below it.
pub(super) fn bf16_half(b: &mut Builder, to: Reg, source: Value, high: bool) {
    match (source, high) {
        (Value::Const(bits), _) => {
            b.alu(Op::V_MOV_B32, to, &[(if high { bits as u32 & !0xffff } else { (bits as u32) << 16 }).into()])
        }
        (_, true) => b.alu(Op::V_AND_B32, to, &[0xffff_0000.into(), source]),
        (_, false) => b.alu(Op::V_LSHLREV_B32, to, &[16.into(), source]),
    }
}

pub(super) fn widen_bf16(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let (result, [source]) = operation.parts()?;
    bf16_half(b, result, source, operation.bit(Role::OpSel, 0));
    with_modifiers(b, operation, 0, result.into(), |_| result);
    Ok(())
}
