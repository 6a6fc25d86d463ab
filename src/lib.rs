//! `librjitsu.so`: sits between a program and ROCr, and translates the GPU code that the program loads.
//!
//! `hooks` is all that ROCr and the program see. It presents the ISA that `guest` chooses from the
//! code that the process has `carried` in, and loads the images that `store` translates or finds in
//! the `cache`. The public modules are shared with the `rjitsu` command.

pub mod bundle;
mod cache;
mod carried;
pub mod diagnostic;
mod guest;
mod hooks;
pub mod log;
pub mod settings;
mod store;
pub mod text;
