//! Least and greatest values, and saturation.

use isa::Role;

use super::convert::{OUTPUT_MODIFIERS, with_modifiers};
use super::modifiers::{HIGH, KEEP, LOW, LOWEST_BYTE, into_part, with_signs};
use crate::Reason;
use crate::lower::Builder;
use crate::meaning::{Op, Operation};

/// The host's three-way minimum and maximum order zeros alike, but pass over a NaN, which these must give.
pub(super) fn extreme_or_nan(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let (result, sources @ [x, y, z]) = operation.parts()?;
    let op = if operation.op == Op::V_MINIMUM3_F32 { Op::V_MIN3_F32 } else { Op::V_MAX3_F32 };
    let (extreme, ordered) = (b.vgpr(), b.mask());
    b.emit((0..3).fold(Operation::alu(op, extreme, &sources), |plain, n| with_signs(plain, n, operation, n)));
    // Compilers repeat a source to compare two values.
    if z != x && z != y {
        b.alu(Op::V_CMP_O_F32, ordered, &[z, z]);
        b.alu(Op::V_CNDMASK_B32, extreme, &[u32::MAX.into(), extreme.into(), ordered.into()]);
    }
    b.alu(Op::V_CMP_O_F32, ordered, &[x, y]);
    b.alu(Op::V_CNDMASK_B32, result, &[u32::MAX.into(), extreme.into(), ordered.into()]);
    let outputs = Operation::new(operation.op).with_fields_of(operation, &OUTPUT_MODIFIERS);
    with_modifiers(b, &outputs, 0, result.into(), |_| result);
    Ok(())
}

/// Shifts two values right, and saturates each to a byte. The other half of the result stays.
pub(super) fn shift_and_pack_bytes(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let (result, [x, y, shift]) = operation.parts()?;
    // No manual says what these do to an integer.
    if [Role::Neg, Role::Abs].into_iter().any(|role| operation.field(role) != 0) {
        return Err(Reason::Form);
    }
    let (least, most) = if operation.op == Op::V_ASHR_PK_I8_I32 { (-128i32, 127) } else { (0, 255) };
    let [low, high] = [x, y].map(|value| {
        let byte = b.compute(Op::V_ASHRREV_I32, &[shift, value]);
        b.alu(Op::V_MAX_I32, byte, &[(least as u32).into(), byte.into()]);
        b.alu(Op::V_MIN_I32, byte, &[most.into(), byte.into()]);
        byte
    });
    b.alu(Op::V_LSHLREV_B32, high, &[8.into(), high.into()]);
    let half = if operation.bit(Role::OpSel, 3) { HIGH } else { LOW };
    let merge = into_part(Operation::alu(Op::V_OR_B32, result, &[low.into(), high.into()]), half, KEEP);
    b.emit(merge.with_field(Role::Src0Sel, LOWEST_BYTE));
    Ok(())
}
