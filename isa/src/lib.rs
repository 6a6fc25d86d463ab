//! AMD GPU instructions, exactly as each processor encodes them.
//!
//! A [`Form`] is one encoding of one instruction, and its [`Slot`]s say where the operands and modifiers lie. An
//! [`Inst`] is a form and the bits, so decoding is one table look-up and loses nothing. Nothing here says what an
//! instruction does, or which instructions of two processors do the same.
//!
//! ```
//! use rjitsu_isa::{Decoder, Name, Operand, Processor, Reg, Role};
//!
//! let decoder = Decoder::of(Processor::by_name("gfx942").unwrap().mode());
//! let mut inst = decoder.decode(&[0x01, 0x05, 0x00, 0x02]).unwrap();
//! assert_eq!(inst.name(), Name::V_ADD_F32);
//! assert_eq!(inst.operand(Role::Src1), Some(Operand::Reg(Reg::vector(2, 1))));
//! inst.set_operand(Role::Src0, Operand::Literal(0x1234)).unwrap();
//! assert_eq!(inst.to_string(), "v_add_f32_e32 v0, 0x1234, v2");
//! ```

mod decode;
mod encode;
mod form;
mod inst;
mod operand;
mod print;
mod processor;
mod slot;
mod target;
mod width;

#[rustfmt::skip]
mod generated {
    pub mod forms;
    pub mod layouts;
    pub mod names;
    pub mod processors;
    pub mod symbols;
    pub mod syntax;
}

pub use decode::{DecodeError, Decoder};
pub use encode::Misfit;
pub use form::{Encoding, Flags, Form};
pub use generated::{layouts::Role, names::Name, processors::Feature};
pub use inst::Inst;
pub use operand::{File, Float, Operand, Part, Reg, Special};
pub use processor::{Family, Mode, Processor};
pub use slot::{Accepts, Access, Slot, Type};
pub use target::{Setting, Target, TargetError};
