//! Finds free memory above the stack pointer, for code that can run at any depth of the stack.
//!
//! The stack grows upwards, and what lies at and above the pointer is not always free. A function that makes no call
//! keeps its whole frame there. One that does moves the pointer past its frame when it starts, moves it back before it
//! returns, and in between puts its callees' arguments there. Where the code does not show how far that goes, there is
//! no answer.

use isa::{Encoding, Inst, Reg, Role};

use super::temporaries::Position;
use crate::body::Body;
use crate::meaning::{self, Op};
use crate::registers::STACK_POINTER;

/// The widest access, in bytes.
const WIDEST: u32 = 16;
/// The frame pointer and the base pointer, which are copies of the stack pointer from before it moves.
const FRAME_POINTERS: Reg = Reg::scalar(33, 2);

/// Whether the instruction reads the stack pointer, and whether it writes it.
fn touches(inst: &Inst) -> (bool, bool) {
    let mut found = (false, false);
    inst.for_each_register(|reg, access, _| {
        if reg.overlaps(STACK_POINTER) {
            found = (found.0 | access.reads(), found.1 | access.writes());
        }
    });
    found
}

/// The constant that an instruction adds to the stack pointer, wherever it puts the sum.
fn addend(inst: &Inst) -> Option<i32> {
    match meaning::op(inst.form()) {
        Op::S_ADDK_I32 => inst.field(Role::Simm16).map(|bits| (bits as i16).into()),
        Op::S_ADD_I32 | Op::S_ADD_U32 if inst.reg(Role::Src0) == Some(STACK_POINTER) => {
            inst.constant(Role::Src1).map(|bits| bits as i32)
        }
        _ => None,
    }
}

fn first_write(body: &Body) -> Option<usize> {
    body.items.iter().position(|item| touches(&item.inst).1)
}

/// Whether a kernel has not yet set its stack pointer, which it does before its first branch that can go two ways.
pub(super) fn is_before_stack(body: &Body, position: Position) -> bool {
    first_write(body).is_none_or(|write| position.first <= write)
}

/// The offset from the stack pointer at which free memory starts.
pub(super) fn free_offset(body: &Body, position: Position, is_kernel: bool) -> Option<u32> {
    let Some(write) = first_write(body) else {
        // A tail call may pass on arguments that this function never touches.
        let is_tail_call = |inst: &Inst| meaning::op(inst.form()) == Op::S_SETPC_B64 && !meaning::is_return(inst);
        return extent(body, false).filter(|_| !body.items.iter().any(|item| is_tail_call(&item.inst)));
    };
    let block = &body.blocks[position.block];
    let ends_function = meaning::op(body.items[block.items.end - 1].inst.form()) == Op::S_SETPC_B64;
    let moved_back =
        ends_function && (block.items.start..position.first).any(|n| n > write && touches(&body.items[n].inst).1);
    if !is_kernel && (position.first <= write || moved_back) {
        return u32::try_from(addend(&body.items[write].inst)?).ok().map(|size| size.next_multiple_of(4));
    }
    extent(body, true)
}

/// How far above the stack pointer the function reaches.
fn extent(body: &Body, moves_pointer: bool) -> Option<u32> {
    let mut end = 0;
    for inst in body.items.iter().map(|item| &item.inst).filter(|inst| touches(inst) == (true, false)) {
        let sets_frame = moves_pointer && inst.reg(Role::Sdst).is_some_and(|reg| reg.overlaps(FRAME_POINTERS));
        let (offset, size) = match inst.encoding() {
            Encoding::Scratch if inst.operand(Role::Vaddr).is_none() => {
                let data = inst.reg(Role::Vdata).or(inst.reg(Role::Vdst));
                (inst.field(Role::Offset)? as i32, data.map_or(WIDEST, |reg| 4 * u32::from(reg.count)))
            }
            _ if sets_frame => continue,
            // Arguments are stored at known offsets. In a frame, the address could be that of an array.
            _ if moves_pointer => (addend(inst)?, WIDEST),
            _ => return None,
        };
        end = end.max(size.saturating_add_signed(offset));
    }
    Some(end.next_multiple_of(4))
}
