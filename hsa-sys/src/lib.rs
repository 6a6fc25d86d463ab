//! The part of ROCr's C interface that rjitsu uses. Nothing is linked: functions come from the API
//! table that ROCr hands to a tool, or from the dynamic loader.
//!
//! A test checks every constant, offset and argument size here against ROCr's own headers.

mod api;
mod types;

pub use api::{AmdApi, ApiTable, CoreApi, LoaderApi};
pub use types::*;
