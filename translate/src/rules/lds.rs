//! Transposed reads of LDS, and wide loads from memory straight into it. Both start a plain load at once, and leave the
//! rest until the guest waits, so that its pipelining survives.

use isa::{File, Reg, Role};

use super::lanes::quad_exchange;
use super::modifiers::{ALL, lane_move};
use crate::Reason;
use crate::counters::Counter;
use crate::lower::Builder;
use crate::meaning::{Op, Operation};

/// For a load to LDS: the same load to registers, the LDS write, and their width.
pub(super) fn wide_load(op: Op) -> Option<(Op, Op, u8)> {
    use Op::*;
    Some(match op {
        BUFFER_LOAD_DWORDX3_LDS => (BUFFER_LOAD_DWORDX3, DS_WRITE_B96, 3),
        BUFFER_LOAD_DWORDX4_LDS => (BUFFER_LOAD_DWORDX4, DS_WRITE_B128, 4),
        GLOBAL_LOAD_LDS_DWORDX3 => (GLOBAL_LOAD_DWORDX3, DS_WRITE_B96, 3),
        GLOBAL_LOAD_LDS_DWORDX4 => (GLOBAL_LOAD_DWORDX4, DS_WRITE_B128, 4),
        _ => return None,
    })
}

/// Each active lane's data goes to M0 + offset + 16 * lane, also when it is only 12 bytes.
pub(super) fn load_to_lds(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let (load, write, count) = wide_load(operation.op).ok_or(Reason::NoRule)?;
    let (data, address) = (b.vgprs(count), b.vgpr());
    let is_buffer = operation.operand(Role::Srsrc).is_some();
    b.emit(Operation { op: load, ..operation.clone() }.with(if is_buffer { Role::Vdata } else { Role::Vdst }, data));

    b.lane_number(address);
    b.alu(Op::V_LSHL_ADD_U32, address, &[address.into(), 4.into(), Reg::M0.into()]);
    // An LDS instruction's own offset cannot be negative.
    let mut offset = operation.field(Role::Offset);
    if (offset as i32) < 0 {
        b.alu(Op::V_ADD_U32, address, &[std::mem::take(&mut offset).into(), address.into()]);
    }
    let write =
        Operation::new(write).with(Role::Addr, address).with(Role::Data0, data).with_field(Role::Offset, offset);
    b.later(Counter::Memory, emit_as_it_is, write);
    Ok(())
}

fn emit_as_it_is(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    b.emit(operation.clone());
    Ok(())
}

/// Each lane reads four 16-bit elements, and then each row of 16 lanes is transposed. All lanes must be active.
pub(super) fn read_transposed(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    b.emit(Operation { op: Op::DS_READ_B64, ..operation.clone() });
    b.later(Counter::Lds, transpose, Operation::alu(operation.op, operation.reg(Role::Vdst)?, &[]));
    Ok(())
}

/// Element j of lane 4q + e must become element e of lane 4j + q.
///
/// Write an element's place in its row as six bits: four of the lane, one for the dword and one for the half. Then the
/// dword's bit must trade places with lane bits 1 and 3 in turn, and the half's with lane bits 0 and 2. Lanes can trade
/// whole dwords, so for the second part the half's and the dword's bits are swapped within each lane.
fn transpose(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    /// `v_perm_b32`'s selectors for the low and for the high halves of two registers.
    const HALVES: [u32; 2] = [0x0504_0100, 0x0706_0302];
    let result = operation.reg(Role::Vdst)?;
    let pair = [0, 1].map(|n| b.in_vgpr(result.nth(n).into()));
    let (other, mask) = ([b.vgpr(), b.vgpr()], b.mask());
    let selectors = HALVES.map(|selector| b.in_sgpr(selector));
    for lane_bit in [1, 0] {
        trade_in_quads(b, pair, other, 1 << lane_bit, mask);
        trade_between_quads(b, pair, other, 4 << lane_bit);
        (0..2).for_each(|n| b.alu(Op::V_PERM_B32, pair[n], &[other[1].into(), other[0].into(), selectors[n]]));
    }
    if result.file == File::Accumulator {
        (0..2).for_each(|n| b.copy(result.nth(n), pair[usize::from(n)]));
    }
    Ok(())
}

/// The second register of each lane whose `distance` bit is clear trades with the first of the lane where it is set.
fn trade_in_quads(b: &mut Builder, pair: [Reg; 2], spare: [Reg; 2], distance: u32, mask: Reg) {
    let upper_lanes = (0..32).filter(|lane| lane & distance != 0).map(|lane| 1 << lane).sum::<u32>();
    (0..mask.count).for_each(|n| b.alu(Op::S_MOV_B32, mask.nth(n), &[upper_lanes.into()]));
    (0..2).for_each(|n| {
        b.emit(lane_move(spare[n], pair[n], quad_exchange(distance), ALL, ALL).with_field(Role::BoundCtrl, 1))
    });
    b.alu(Op::V_CNDMASK_B32, pair[0], &[pair[0].into(), spare[1].into(), mask.into()]);
    b.alu(Op::V_CNDMASK_B32, pair[1], &[spare[0].into(), pair[1].into(), mask.into()]);
}

/// The same trade for a distance of 4 or 8, where bank masks can pick the lanes. The result is in `to`.
fn trade_between_quads(b: &mut Builder, pair: [Reg; 2], to: [Reg; 2], distance: u32) {
    const FROM_ABOVE: u32 = 0x100;
    const FROM_BELOW: u32 = 0x110;
    let upper_banks = if distance == 4 { 0b1010 } else { 0b1100 };
    (0..2).for_each(|n| b.copy(to[n], pair[n]));
    b.emit(lane_move(to[0], pair[1], FROM_BELOW + distance, ALL, upper_banks));
    b.emit(lane_move(to[1], pair[0], FROM_ABOVE + distance, ALL, ALL ^ upper_banks));
}
