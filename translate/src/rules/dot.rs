//! Dot products. A product of two bf16 is exact in f32, so fusing it into the sum changes nothing.

use isa::{Reg, Role};

use super::convert::bf16_half;
use crate::Reason;
use crate::lower::Builder;
use crate::meaning::{Op, Operation, Value};

/// `result = x * y + sum`, or the bare product, of these halves of the two sources. `signs` has their negations.
fn product(
    b: &mut Builder,
    factors: [Reg; 2],
    sources: [Value; 2],
    halves: u32,
    signs: u32,
    sum: Option<Reg>,
    result: Reg,
) -> Operation {
    for n in 0..2 {
        bf16_half(b, factors[n], sources[n], halves >> n & 1 != 0);
    }
    let [x, y] = factors.map(Value::from);
    let operation = match sum {
        Some(sum) => Operation::alu(Op::V_FMA_F32, result, &[x, y, sum.into()]),
        None => Operation::alu(Op::V_MUL_F32, result, &[x, y]),
    };
    operation.with_field(Role::Neg, signs & 3)
}

/// The two products are summed first, and then the third source is added.
pub(super) fn dot2_bf16(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let (result, [x, y, addend]) = operation.parts()?;
    let (factors, sum) = ([b.vgpr(), b.vgpr()], b.vgpr());
    for (halves, signs, so_far) in [(Role::OpSel, Role::Neg, None), (Role::OpSelHi, Role::NegHi, Some(sum))] {
        let step = product(b, factors, [x, y], operation.field(halves), operation.field(signs), so_far, sum);
        b.emit(step);
    }
    let add = Operation::alu(Op::V_ADD_F32, result, &[addend, sum.into()]);
    b.emit(add.with_field(Role::Neg, operation.bit(Role::Neg, 2).into()).with_fields_of(operation, &[Role::Clamp]));
    Ok(())
}

/// Each product is added to the result in turn. Here neg negates the low factors, and abs negates the high ones.
pub(super) fn dot2_bf16_accumulate(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let (result, sources) = operation.parts::<2>()?;
    let factors = [b.vgpr(), b.vgpr()];
    let sum = if sources.iter().any(|source| source.overlaps(result)) { b.vgpr() } else { result };
    let low = product(b, factors, sources, 0b00, operation.field(Role::Neg), Some(result), sum);
    b.emit(low);
    let high = product(b, factors, sources, 0b11, operation.field(Role::Abs), Some(sum), result);
    b.emit(high.with_fields_of(operation, &[Role::Clamp, Role::Omod]));
    Ok(())
}
