//! The two ways in: as a tool that ROCr hands its API table, and as symbols that precede ROCr's own.
//!
//! The table is the main way. ROCr's own symbols call through it, so while it is ours our symbols only
//! forward, and each call is handled once.

use std::ffi::{CStr, CString, c_char, c_int, c_void};

use hsa::{Agent, ApiTable, CodeObject, CoreApi, Executable, IsaCallback, LoadedCodeObject, Reader, Status, Symbol};
use libloading::os::unix::{Library, RTLD_LAZY};
use once_cell::sync::OnceCell;
use tracing::{error, info};

use super::{Runtime, contain, over};
use crate::settings;

/// ROCr looks for this symbol in every loaded library. Tools with lower numbers sit nearer to ROCr.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 100;

/// With a profiler in the process, AMD's builds of ROCr call no `OnLoad` unless this is set.
#[ctor::ctor(unsafe)]
fn ask_for_the_table() {
    // SAFETY: the strings are terminated, and a preloaded library starts before any other thread.
    unsafe { libc::setenv(c"HSA_TOOLS_ROCPROFILER_V1_TOOLS".as_ptr(), c"1".as_ptr(), 0) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(table: &ApiTable, _version: u64, _failed: u64, _names: *const *const c_char) -> bool {
    let installed = contain(|| {
        // SAFETY: ROCr passes its table, from inside `hsa_init`, before any other call can be made.
        let (rocr, amd) = unsafe { table.read() }.filter(|_| !settings::get().disabled)?;
        Runtime::start(rocr, Some(amd));
        // SAFETY: as above.
        unsafe { table.write(&over(rocr)) };
        Some(())
    });
    installed.is_some()
}

#[unsafe(no_mangle)]
extern "C" fn OnUnload() {
    contain(Runtime::stop);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_init() -> Status {
    with_exports(|rocr| {
        let enabled = !settings::get().disabled;
        if enabled && Runtime::current().is_none() {
            register_with_old_rocr();
        }
        // SAFETY: it has no preconditions.
        let status = unsafe { (rocr.hsa_init)() };
        if enabled && status == hsa::STATUS_SUCCESS && Runtime::current().is_none() {
            info!("ROCr did not share its API table, so dispatches cannot be rewritten");
            Runtime::start(rocr, None);
        }
        status
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hsa_shut_down() -> Status {
    with_exports(|rocr| {
        // SAFETY: neither has preconditions; a null callback is reported as an error.
        let (status, probe) =
            unsafe { ((rocr.hsa_shut_down)(), (rocr.hsa_iterate_agents)(None, std::ptr::null_mut())) };
        // Without the table, no `OnUnload` says that this was the last user.
        if probe == hsa::STATUS_ERROR_NOT_INITIALIZED && Runtime::current().is_some_and(|runtime| runtime.amd.is_none())
        {
            Runtime::stop();
        }
        status
    })
}

macro_rules! export {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> Status {
            with_exports(|rocr| {
                let without_table = Runtime::current().is_some_and(|runtime| runtime.amd.is_none());
                let api = if without_table { over(rocr) } else { rocr };
                // SAFETY: the caller keeps this function's contract.
                unsafe { (api.$name)($($argument),*) }
            })
        }
    )*};
}

export! {
    hsa_agent_get_info(agent: Agent, attribute: u32, value: *mut c_void);
    hsa_agent_iterate_isas(agent: Agent, callback: Option<IsaCallback>, data: *mut c_void);
    hsa_code_object_deserialize(bytes: *mut c_void, size: usize, options: *const c_char, object: *mut CodeObject);
    hsa_code_object_destroy(object: CodeObject);
    hsa_code_object_reader_create_from_file(file: c_int, reader: *mut Reader);
    hsa_code_object_reader_create_from_memory(bytes: *const c_void, size: usize, reader: *mut Reader);
    hsa_code_object_reader_destroy(reader: Reader);
    hsa_executable_destroy(executable: Executable);
    hsa_executable_freeze(executable: Executable, options: *const c_char);
    hsa_executable_load_agent_code_object(
        executable: Executable, agent: Agent, reader: Reader, options: *const c_char, loaded: *mut LoadedCodeObject
    );
    hsa_executable_load_code_object(executable: Executable, agent: Agent, object: CodeObject, options: *const c_char);
    hsa_executable_symbol_get_info(symbol: Symbol, attribute: u32, value: *mut c_void);
    hsa_system_get_major_extension_table(extension: u16, version: u16, size: usize, table: *mut c_void);
}

/// Runs `body` with the symbols that ours hide.
fn with_exports(body: impl FnOnce(CoreApi) -> Status) -> Status {
    static EXPORTS: OnceCell<CoreApi> = OnceCell::new();
    // SAFETY: these names are ROCr's.
    let find = || unsafe { CoreApi::collect(|name, _| rocr_symbol(name)) }.ok_or(());
    let status = contain(|| match EXPORTS.get_or_try_init(find) {
        Ok(rocr) => body(*rocr),
        Err(()) => {
            settings::get();
            error!("an HSA function was called, but ROCr (libhsa-runtime64.so) is not loaded");
            hsa::STATUS_ERROR
        }
    });
    status.unwrap_or(hsa::STATUS_ERROR)
}

/// The next definition of `name` after ours, or null.
fn rocr_symbol(name: &str) -> *mut c_void {
    let name = CString::new(name).unwrap_or_default();
    // SAFETY: the name is terminated. Opening a library that is already loaded runs none of its code.
    unsafe {
        let next = libc::dlsym(libc::RTLD_NEXT, name.as_ptr());
        if !next.is_null() {
            return next;
        }
        // Python loads its extensions, and so ROCr, out of the global search order.
        let open = |file| Library::open(Some(file), RTLD_LAZY | libc::RTLD_NOLOAD).ok();
        let rocr = ["libhsa-runtime64.so.1", "libhsa-runtime64.so"].into_iter().find_map(open);
        // The handle is never closed, as we keep the address.
        rocr.map_or(std::ptr::null_mut(), |rocr| libc::dlsym(rocr.into_raw(), name.as_ptr()))
    }
}

/// Early releases of ROCm 5 find tools only through `HSA_TOOLS_LIB`. Being listed does the later ones
/// no harm, so the test is for a function that came with ROCm 6.
fn register_with_old_rocr() {
    if !rocr_symbol("hsa_amd_vmem_map").is_null() {
        return;
    }
    // SAFETY: `Dl_info` is plain data, and on success names the file that holds the address.
    let path = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(register_with_old_rocr as *const c_void, &mut info) == 0 {
            return;
        }
        CStr::from_ptr(info.dli_fname).to_string_lossy()
    };
    let tools = std::env::var("HSA_TOOLS_LIB").unwrap_or_default();
    if !tools.contains(&*path) {
        // SAFETY: not provably, as another thread may be reading the environment; but ROCr 5 offers no
        // other way in, and glibc keeps the old strings alive.
        unsafe { std::env::set_var("HSA_TOOLS_LIB", format!("\"{path}\" {tools}").trim_end()) };
    }
}
