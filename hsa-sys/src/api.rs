//! ROCr's tables of functions. Each struct holds the few that we use, copied out of their slots.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::NonNull;

use crate::types::*;

/// `ApiTableVersion`, which begins every table.
#[repr(C)]
struct Version {
    major: u32,
    bytes: u32,
    step: u32,
    reserved: u32,
}

/// The start of `HsaApiTable`, which ROCr passes to a tool's `OnLoad`.
#[repr(C)]
pub struct ApiTable {
    version: Version,
    core: *mut Version,
    amd: *mut Version,
}

impl ApiTable {
    /// The core and the AMD functions, unless this ROCr lacks one of them.
    ///
    /// # Safety
    /// `self` must be ROCr's table.
    pub unsafe fn read(&self) -> Option<(CoreApi, AmdApi)> {
        // SAFETY: ROCr's tables state their own size, and new releases only append slots.
        unsafe {
            let (core, amd) = (self.core.as_ref()?.bytes as usize, self.amd.as_ref()?.bytes as usize);
            Some((CoreApi::read(self.core.cast(), core)?, AmdApi::read(self.amd.cast(), amd)?))
        }
    }

    /// Sends every later call of these core functions to `api`.
    ///
    /// # Safety
    /// [`ApiTable::read`] must have succeeded, and no other thread may be calling ROCr.
    pub unsafe fn write(&self, api: &CoreApi) {
        // SAFETY: `read` found every slot.
        unsafe { api.write(self.core.cast()) }
    }
}

macro_rules! table {
    ($(#[$doc:meta])* $table:ident { $($offset:literal => $name:ident($($argument:ty),*),)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> Status,)*
        }

        impl $table {
            /// Each function's name, its byte offset in ROCr's table, and its arguments' sizes.
            pub const SLOTS: &[(&str, usize, &[usize])] =
                &[$((stringify!($name), $offset, &[$(size_of::<$argument>()),*]),)*];

            /// Asks `find` for the address of each function, given its name and its offset.
            ///
            /// # Safety
            /// Each address must be null or that of ROCr's function of that name.
            pub unsafe fn collect(mut find: impl FnMut(&str, usize) -> *mut c_void) -> Option<Self> {
                Some(Self {$(
                    $name: {
                        type Function = unsafe extern "C" fn($($argument),*) -> Status;
                        let address = NonNull::new(find(stringify!($name), $offset))?;
                        // SAFETY: the caller vouches for the function, and our tests for its type.
                        unsafe { std::mem::transmute::<NonNull<c_void>, Function>(address) }
                    },
                )*})
            }

            /// # Safety
            /// `table` must point to the first `bytes` bytes of ROCr's table of this kind.
            pub unsafe fn read(table: *const c_void, bytes: usize) -> Option<Self> {
                // SAFETY: only slots within `bytes` are read.
                unsafe {
                    Self::collect(|_, offset| match offset + size_of::<usize>() <= bytes {
                        true => table.byte_add(offset).cast::<*mut c_void>().read(),
                        false => std::ptr::null_mut(),
                    })
                }
            }

            /// # Safety
            /// `read` must have succeeded on `table`, which must be writable.
            pub unsafe fn write(&self, table: *mut c_void) {
                // SAFETY: `read` found every slot.
                $(unsafe { table.byte_add($offset).cast::<*const c_void>().write(self.$name as *const c_void) };)*
            }
        }
    };
}

table! {
    /// From `CoreApiTable`. ROCr also exports these as symbols, which call through that table.
    CoreApi {
        16 => hsa_init(),
        24 => hsa_shut_down(),
        56 => hsa_iterate_agents(Option<AgentCallback>, *mut c_void),
        64 => hsa_agent_get_info(Agent, u32, *mut c_void),
        72 => hsa_queue_create(Agent, u32, u32, Option<QueueErrorCallback>, *mut c_void, u32, u32, *mut *mut Queue),
        88 => hsa_queue_destroy(*mut Queue),
        312 => hsa_signal_create(i64, u32, *const Agent, *mut Signal),
        320 => hsa_signal_destroy(Signal),
        600 => hsa_isa_from_name(*const c_char, *mut Isa),
        632 => hsa_code_object_deserialize(*mut c_void, usize, *const c_char, *mut CodeObject),
        640 => hsa_code_object_destroy(CodeObject),
        688 => hsa_executable_destroy(Executable),
        696 => hsa_executable_load_code_object(Executable, Agent, CodeObject, *const c_char),
        704 => hsa_executable_freeze(Executable, *const c_char),
        760 => hsa_executable_symbol_get_info(Symbol, u32, *mut c_void),
        800 => hsa_system_get_major_extension_table(u16, u16, usize, *mut c_void),
        880 => hsa_agent_iterate_isas(Agent, Option<IsaCallback>, *mut c_void),
        888 => hsa_isa_get_info_alt(Isa, u32, *mut c_void),
        936 => hsa_code_object_reader_create_from_file(c_int, *mut Reader),
        944 => hsa_code_object_reader_create_from_memory(*const c_void, usize, *mut Reader),
        952 => hsa_code_object_reader_destroy(Reader),
        976 => hsa_executable_load_agent_code_object(Executable, Agent, Reader, *const c_char, *mut LoadedCodeObject),
        992 => hsa_executable_get_symbol_by_name(Executable, *const c_char, *const Agent, *mut Symbol),
    }
}

table! {
    /// From `AmdExtTable`. Only that table offers intercept queues.
    AmdApi {
        72 => hsa_amd_signal_async_handler(Signal, u32, i64, SignalHandler, *mut c_void),
        312 => hsa_amd_queue_intercept_create(
            Agent, u32, u32, Option<QueueErrorCallback>, *mut c_void, u32, u32, *mut *mut Queue
        ),
        320 => hsa_amd_queue_intercept_register(*mut Queue, PacketHandler, *mut c_void),
    }
}

table! {
    /// From `hsa_ven_amd_loader_1_03_pfn_t`, which ROCr copies out to whoever asks for it.
    LoaderApi {
        40 => hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(c_int, usize, usize, *mut Reader),
    }
}
