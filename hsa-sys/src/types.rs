//! Handles, constants, packets and callbacks.

use std::ffi::c_void;

macro_rules! handles {
    ($($name:ident = $c_name:literal,)*) => {$(
        #[doc = concat!("`", $c_name, "`.")]
        #[repr(C)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub u64);
    )*};
}

handles! {
    Agent = "hsa_agent_t",
    CodeObject = "hsa_code_object_t",
    Executable = "hsa_executable_t",
    Isa = "hsa_isa_t",
    LoadedCodeObject = "hsa_loaded_code_object_t",
    Reader = "hsa_code_object_reader_t",
    Signal = "hsa_signal_t",
    Symbol = "hsa_executable_symbol_t",
}

/// `hsa_queue_t`, which we only pass along.
#[repr(C)]
pub struct Queue([u8; 0]);

/// `hsa_status_t`.
pub type Status = u32;

macro_rules! constants {
    ($($name:ident: $type:ty = $value:literal,)*) => {
        $(pub const $name: $type = $value;)*

        /// Every constant, by its name in ROCr's headers less the leading `HSA_`.
        pub const CONSTANTS: &[(&str, u64)] = &[$((stringify!($name), $value),)*];
    };
}

constants! {
    STATUS_SUCCESS: Status = 0,
    STATUS_ERROR: Status = 0x1000,
    STATUS_ERROR_INVALID_ARGUMENT: Status = 0x1001,
    STATUS_ERROR_INVALID_ALLOCATION: Status = 0x1003,
    STATUS_ERROR_NOT_INITIALIZED: Status = 0x100b,
    STATUS_ERROR_INCOMPATIBLE_ARGUMENTS: Status = 0x100d,
    STATUS_ERROR_EXCEPTION: Status = 0x1016,

    AGENT_INFO_NAME: u32 = 0,
    AGENT_INFO_WAVEFRONT_SIZE: u32 = 6,
    AGENT_INFO_ISA: u32 = 19,
    ISA_INFO_NAME_LENGTH: u32 = 0,
    ISA_INFO_NAME: u32 = 1,
    EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE: u32 = 11,
    EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE: u32 = 13,
    EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE: u32 = 14,
    EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT: u32 = 22,

    QUEUE_TYPE_MULTI: u32 = 0,
    QUEUE_TYPE_COOPERATIVE: u32 = 2,
    PACKET_TYPE_KERNEL_DISPATCH: u8 = 2,
    PACKET_TYPE_BARRIER_AND: u8 = 3,
    PACKET_HEADER_BARRIER: u16 = 8,
    PACKET_HEADER_SCRELEASE_FENCE_SCOPE: u16 = 11,
    FENCE_SCOPE_SYSTEM: u16 = 2,
    SIGNAL_CONDITION_EQ: u32 = 0,
    EXTENSION_AMD_LOADER: u16 = 0x201,
}

/// An AQL packet, with the fields of `hsa_kernel_dispatch_packet_t`. Packets of other types share
/// only its size, `header` and `completion_signal`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Packet {
    pub header: u16,
    pub setup: u16,
    pub workgroup_size: [u16; 3],
    pub reserved0: u16,
    pub grid_size: [u32; 3],
    pub private_segment_size: u32,
    pub group_segment_size: u32,
    pub kernel_object: u64,
    pub kernarg_address: u64,
    pub reserved2: u64,
    pub completion_signal: Signal,
}

impl Packet {
    pub fn is_dispatch(&self) -> bool {
        self.header as u8 == PACKET_TYPE_KERNEL_DISPATCH
    }

    /// A packet that decrements `signal` once all earlier packets are done and their writes visible.
    pub fn barrier(signal: Signal) -> Self {
        let order = 1 << PACKET_HEADER_BARRIER | FENCE_SCOPE_SYSTEM << PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
        Self { header: u16::from(PACKET_TYPE_BARRIER_AND) | order, completion_signal: signal, ..Self::default() }
    }
}

pub type AgentCallback = unsafe extern "C" fn(Agent, *mut c_void) -> Status;
pub type IsaCallback = unsafe extern "C" fn(Isa, *mut c_void) -> Status;
pub type QueueErrorCallback = unsafe extern "C" fn(Status, *mut Queue, *mut c_void);
/// Returns whether to keep watching the signal.
pub type SignalHandler = unsafe extern "C" fn(i64, *mut c_void) -> bool;
/// Passes packets on towards the GPU.
pub type PacketWriter = unsafe extern "C" fn(*const c_void, u64);
/// Receives an intercept queue's packets, their count, the first one's index and the registered data.
pub type PacketHandler = unsafe extern "C" fn(*const c_void, u64, u64, *mut c_void, PacketWriter);
