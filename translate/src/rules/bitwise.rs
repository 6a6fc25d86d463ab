//! Any function of three bits, given by its truth table.

use std::sync::OnceLock;

use isa::{Reg, Role};

use super::modifiers::{HIGH, KEEP, LOW, into_part};
use crate::Reason;
use crate::lower::Builder;
use crate::meaning::{Op, Operation, Value};

/// The tables of the three sources: bit `4 * s0 + 2 * s1 + s2` of a table is the result for those bits.
const SOURCE_TABLES: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// An operation, how many sources it has, and what it does to their tables. Shorter encodings come first.
type Gate = (Op, usize, fn([u8; 3]) -> u8);

const GATES: [Gate; 8] = [
    (Op::V_NOT_B32, 1, |[x, _, _]| !x),
    (Op::V_AND_B32, 2, |[x, y, _]| x & y),
    (Op::V_OR_B32, 2, |[x, y, _]| x | y),
    (Op::V_XOR_B32, 2, |[x, y, _]| x ^ y),
    (Op::V_XNOR_B32, 2, |[x, y, _]| !(x ^ y)),
    (Op::V_AND_OR_B32, 3, |[x, y, z]| x & y | z),
    (Op::V_OR3_B32, 3, |[x, y, z]| x | y | z),
    (Op::V_BFI_B32, 3, |[x, y, z]| x & y | !x & z),
];

/// The last gate of a smallest formula, and the tables of its inputs. Sources and constants have none.
type Formula = Option<(usize, [u8; 3])>;

fn formulas() -> &'static [Formula; 256] {
    static FORMULAS: OnceLock<[Formula; 256]> = OnceLock::new();
    FORMULAS.get_or_init(|| {
        // `by_size[n]` has the tables that take n gates.
        let mut by_size = vec![[&SOURCE_TABLES[..], &[0, !0]].concat()];
        let (mut formulas, mut known) = ([None; 256], [false; 256]);
        by_size[0].iter().for_each(|&table| known[usize::from(table)] = true);
        while known.contains(&false) {
            let (below, mut found) = (by_size.len() - 1, Vec::new());
            let splits = (0..=below).flat_map(|x| (0..=below - x).map(move |y| [x, y, below - x - y]));
            for (gate, &(_, count, apply)) in GATES.iter().enumerate() {
                for sizes in splits.clone().filter(|sizes| sizes[count..].iter().all(|&size| size == 0)) {
                    let [xs, ys, zs] = std::array::from_fn(|n| if n < count { &by_size[sizes[n]][..] } else { &[0] });
                    for inputs in
                        xs.iter().flat_map(|&x| ys.iter().flat_map(move |&y| zs.iter().map(move |&z| [x, y, z])))
                    {
                        let table = apply(inputs);
                        if !std::mem::replace(&mut known[usize::from(table)], true) {
                            formulas[usize::from(table)] = Some((gate, inputs));
                            found.push(table);
                        }
                    }
                }
            }
            by_size.push(found);
        }
        formulas
    })
}

/// Writes all of a table's formula but its last operation, and gives that. `spare` may be overwritten at any time.
fn all_but_last(b: &mut Builder, table: u8, sources: &[Value; 3], result: Reg, mut spare: Option<Reg>) -> Operation {
    let leaf = |table| match SOURCE_TABLES.iter().position(|&source| source == table) {
        Some(n) => sources[n],
        None => Value::from(table as i8 as u32),
    };
    let Some((gate, inputs)) = formulas()[usize::from(table)] else {
        return Operation::alu(Op::V_MOV_B32, result, &[leaf(table)]);
    };
    let (op, count, _) = GATES[gate];
    let inputs = inputs.map(|input| match formulas()[usize::from(input)] {
        None => leaf(input),
        Some(_) => {
            let reg = spare.take().unwrap_or_else(|| b.vgpr());
            let last = all_but_last(b, input, sources, reg, Some(reg));
            b.emit(last);
            reg.into()
        }
    });
    Operation::alu(op, result, &inputs[..count])
}

pub(super) fn bitop3_b32(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let (result, sources) = operation.parts()?;
    let spare = (!sources.iter().any(|source| source.overlaps(result))).then_some(result);
    let last = all_but_last(b, operation.field(Role::Bitop3) as u8, &sources, result, spare);
    b.emit(last);
    Ok(())
}

/// The work is done in the low halves. Like all instructions with `op_sel`, it keeps the other half of its result.
pub(super) fn bitop3_b16(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let (result, mut sources) = operation.parts::<3>()?;
    for (_, source) in sources.iter_mut().enumerate().filter(|&(n, _)| operation.bit(Role::OpSel, n)) {
        *source = b.compute(Op::V_LSHRREV_B32, &[16.into(), *source]).into();
    }
    let mut last = all_but_last(b, operation.field(Role::Bitop3) as u8, &sources, result, None);
    // Only the short encodings can write a half.
    if last.operand(Role::Src2).is_some() {
        let whole = b.vgpr();
        b.emit(last.with(Role::Vdst, whole));
        last = Operation::alu(Op::V_MOV_B32, result, &[whole.into()]);
    }
    b.emit(into_part(last, if operation.bit(Role::OpSel, 3) { HIGH } else { LOW }, KEEP));
    Ok(())
}
