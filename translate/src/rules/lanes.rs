//! Moves between lanes.

use isa::{File, Reg, Role};

use super::modifiers::{ALL, lane_move};
use crate::Reason;
use crate::lower::Builder;
use crate::meaning::{Op, Operation};

/// DPP's control for a permutation of each four lanes: lane n reads lane `n ^ distance`.
pub(super) fn quad_exchange(distance: u32) -> u32 {
    (0..4).map(|lane| (lane ^ distance) << (2 * lane)).sum()
}

/// Swaps the first register's upper rows with the second one's lower rows, in each 32 lanes or in all 64.
///
/// Every lane gives one value and gets one, so one exchange of a merged register does it. Inactive lanes give theirs
/// too, but are not written.
pub(super) fn swap_rows(b: &mut Builder, operation: &Operation) -> Result<(), Reason> {
    let (first, second) = (operation.reg(Role::Vdst)?, operation.reg(Role::Src0)?);
    let (distance, upper_rows) = if operation.op == Op::V_PERMLANE16_SWAP_B32 { (16, 0b1010) } else { (32, 0b1100) };
    let rows = |to, from, rows| lane_move(to, from, quad_exchange(0), rows, ALL);
    let merged = b.whole_registers(File::Vector, 1);
    b.with_all_lanes(|b| {
        b.copy(merged, second);
        let address = (distance == 32).then(|| lane_addresses(b));
        b.emit(rows(merged, first, upper_rows));
        let exchange = match address {
            Some(address) => Operation::new(Op::DS_BPERMUTE_B32).with(Role::Addr, address).with(Role::Data0, merged),
            None => Operation::new(Op::DS_SWIZZLE_B32).with(Role::Addr, merged),
        };
        // A permute's address wraps around the wave. A swizzle's pattern keeps five bits of the lane, and flips some.
        let offset = if address.is_some() { 4 * distance } else { 0x1f | distance << 10 };
        b.emit(exchange.with(Role::Vdst, merged).with_field(Role::Offset, offset));
    });
    b.emit(rows(first, merged, upper_rows));
    b.emit(rows(second, merged, ALL ^ upper_rows));
    Ok(())
}

/// The address by which `ds_bpermute_b32` names each lane itself.
fn lane_addresses(b: &mut Builder) -> Reg {
    let address = b.whole_registers(File::Vector, 1);
    b.lane_number(address);
    b.alu(Op::V_LSHLREV_B32, address, &[2.into(), address.into()]);
    address
}
