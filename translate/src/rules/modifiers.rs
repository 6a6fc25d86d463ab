//! DPP and SDWA: writing operations that use them, and taking them off an operation that has a rule.

use isa::{Flags, Reg, Role};

use crate::Reason;
use crate::lower::Builder;
use crate::meaning::{Op, Operation, SOURCES, Value};

/// SDWA's selections.
pub(super) const LOWEST_BYTE: u32 = 0;
pub(super) const LOW: u32 = 4;
pub(super) const HIGH: u32 = 5;
const WHOLE: u32 = 6;
/// What SDWA does with the rest of its result.
pub(super) const CLEAR: u32 = 0;
pub(super) const KEEP: u32 = 2;

const SOURCE_SELECTS: [Role; 2] = [Role::Src0Sel, Role::Src1Sel];
const DPP_FIELDS: [Role; 5] = [Role::DppCtrl, Role::RowMask, Role::BankMask, Role::BoundCtrl, Role::Fi];
/// In a row or a bank mask.
pub(super) const ALL: u32 = 0xf;

/// The operation on whole sources, writing only a part of its result.
pub(super) fn into_part(operation: Operation, part: u32, rest: u32) -> Operation {
    let sources = SOURCES.into_iter().zip(SOURCE_SELECTS).filter(|&(source, _)| operation.operand(source).is_some());
    let selects: arrayvec::ArrayVec<_, 2> = sources.map(|(_, select)| select).collect();
    let operation = selects.into_iter().fold(operation, |operation, select| operation.with_field(select, WHOLE));
    operation.with_mode(Flags::SDWA).with_field(Role::DstSel, part).with_field(Role::DstUnused, rest)
}

/// A move between lanes, into those of these rows and banks.
pub(super) fn lane_move(to: Reg, from: Reg, control: u32, rows: u32, banks: u32) -> Operation {
    let operation = Operation::alu(Op::V_MOV_B32, to, &[from.into()]).with_mode(Flags::DPP);
    operation.with_field(Role::DppCtrl, control).with_field(Role::RowMask, rows).with_field(Role::BankMask, banks)
}

/// Gives source `to` of an operation the neg and abs that source `from` of `guest` has.
pub(super) fn with_signs(operation: Operation, to: usize, guest: &Operation, from: usize) -> Operation {
    [Role::Neg, Role::Abs].into_iter().fold(operation, |operation, role| {
        let bits = operation.field(role) | u32::from(guest.bit(role, from)) << to;
        operation.with_field(role, bits)
    })
}

/// A move with the same control fetches the first source, and a second one tells which lanes DPP would write: it leaves
/// out those that are masked and, unless `bound_ctrl` is set, those whose source lane is missing or inactive.
pub(crate) fn without_dpp(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let (result, source) = (operation.reg(Role::Vdst)?, operation.reg(Role::Src0)?);
    if result.count > 1 || source.count > 1 {
        return Err(Reason::Form);
    }
    let fetch = |to, from| lane_move(to, from, 0, 0, 0).with_fields_of(operation, &DPP_FIELDS);
    let fetched = b.vgpr();
    b.emit(fetch(fetched, source));
    let plain = operation.clone().without_mode(Flags::DPP, &DPP_FIELDS).with(Role::Src0, fetched);
    if [Role::RowMask, Role::BankMask, Role::BoundCtrl].map(|role| operation.field(role)) == [ALL, ALL, 1] {
        b.emit(plain);
        return Ok(());
    }

    // An operation may read its result's old value, so it works in place and the lanes left out are put back.
    let (old, zeros) = (b.compute(Op::V_MOV_B32, &[result.into()]), b.compute(Op::V_MOV_B32, &[0.into()]));
    let left_out = b.compute(Op::V_MOV_B32, &[u32::MAX.into()]);
    b.emit(fetch(left_out, zeros));
    b.emit(plain);
    b.alu(Op::V_BFI_B32, result, &[left_out.into(), old.into(), result.into()]);
    Ok(())
}

/// Moves extract the sources and insert the result. A 16-bit source needs none: its half is chosen as `op_sel` would.
pub(crate) fn without_sdwa(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let fields = [Role::Src0Sel, Role::Src1Sel, Role::DstSel, Role::DstUnused, Role::Sext];
    let (mut plain, result) = (operation.clone().without_mode(Flags::SDWA, &fields), operation.reg(Role::Vdst)?);
    for (n, (role, select)) in SOURCES.into_iter().zip(SOURCE_SELECTS).enumerate() {
        match (operation.operand(role), operation.field(select)) {
            (None, _) | (_, WHOLE) => {}
            (_, part @ (LOW | HIGH)) if operation.narrow >> n & 1 != 0 => {
                let halves = plain.field(Role::OpSel) | u32::from(part == HIGH) << n;
                plain = plain.with_field(Role::OpSel, halves);
            }
            (Some(source), part @ ..WHOLE) => {
                let extracted = b.vgpr();
                let extract = into_part(Operation::alu(Op::V_MOV_B32, extracted, &[source]), WHOLE, CLEAR);
                b.emit(
                    extract.with_field(Role::Src0Sel, part).with_field(Role::Sext, operation.bit(Role::Sext, n).into()),
                );
                plain = plain.with(role, extracted);
            }
            _ => return Err(Reason::Form),
        }
    }
    match (operation.field(Role::DstSel), operation.field(Role::DstUnused)) {
        (WHOLE, _) => b.emit(plain),
        (part @ ..WHOLE, rest @ ..=KEEP) => {
            let whole = b.vgpr();
            b.emit(plain.with(Role::Vdst, whole));
            b.emit(into_part(Operation::alu(Op::V_MOV_B32, result, &[Value::Reg(whole)]), part, rest));
        }
        _ => return Err(Reason::Form),
    }
    Ok(())
}
