//! Puts gfx1250 under a ROCr that does not know it.
//!
//! The driver reports a gfx1201, and this tool, which sits nearest ROCr, hides that from all above it: it renames the
//! agent, and relabels code objects on their way to the loader. It marks them with their true processor, by which the
//! emulator runs them. ROCr's own copy kernels stay gfx1201 code, and run as that.

use std::collections::HashSet;
use std::ffi::{c_char, c_int, c_void};
use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::FileExt;
use std::sync::{LazyLock, OnceLock};

use hsa::{Agent, ApiTable, CoreApi, Isa, IsaCallback, Reader, STATUS_SUCCESS, Status};
use isa::Processor;
use parking_lot::Mutex;

use crate::Gpu;
use crate::emulator::TRUE_MACHINE_OFFSET;

/// Tools load in rising order of this.
#[unsafe(no_mangle)]
static HSA_AMD_TOOL_PRIORITY: u32 = 0;

struct Tool {
    real: CoreApi,
    /// The GPUs that ROCr knows by another name.
    disguised: Vec<Gpu>,
}

static TOOL: OnceLock<Tool> = OnceLock::new();

/// ROCr calls this during each `hsa_init`, with its table of functions.
#[unsafe(no_mangle)]
unsafe extern "C" fn OnLoad(table: *const ApiTable, _: u64, _: u64, _: *const *const c_char) -> bool {
    let gpus = super::interpose::driver().map_or(&[][..], |driver| &driver.settings.gpus);
    let disguised: Vec<Gpu> = gpus.iter().copied().filter(|gpu| gpu.stand_in() != *gpu).collect();
    if disguised.is_empty() {
        return true;
    }
    // SAFETY: it is ROCr's table, and no other thread can call ROCr before `hsa_init` returns.
    unsafe {
        let Some((current, _)) = (*table).read() else { return false };
        TOOL.get_or_init(|| Tool { real: current, disguised });
        (*table).write(&CoreApi {
            hsa_agent_get_info: agent_get_info,
            hsa_agent_iterate_isas: agent_iterate_isas,
            hsa_isa_get_info_alt: isa_get_info,
            hsa_code_object_reader_create_from_file: reader_from_file,
            hsa_code_object_reader_create_from_memory: reader_from_memory,
            ..current
        });
    }
    true
}

fn with_tool(hook: impl FnOnce(&Tool) -> Status) -> Status {
    let guarded = std::panic::AssertUnwindSafe(|| TOOL.get().map_or(hsa::STATUS_ERROR_NOT_INITIALIZED, hook));
    std::panic::catch_unwind(guarded).unwrap_or(hsa::STATUS_ERROR)
}

impl Tool {
    /// Puts the true name in place of a stand-in's, which is as long. Returns whether there was one.
    fn rename(&self, text: &mut [u8]) -> bool {
        self.disguised.iter().any(|gpu| {
            let (from, to) = (gpu.stand_in().name().as_bytes(), gpu.name().as_bytes());
            let start = text.windows(from.len()).position(|window| window == from);
            start.inspect(|&start| text[start..][..to.len()].copy_from_slice(to)).is_some()
        })
    }

    /// The `e_flags` that a code object needs, if they are not its own, and its true machine.
    fn relabel(&self, machine: u8) -> Option<(u32, u8)> {
        let built_for = Processor::by_machine(machine)?;
        match self.disguised.iter().find(|gpu| built_for.covers(gpu.processor)) {
            Some(gpu) => Some((gpu.stand_in().processor.machine.into(), machine)),
            // Code for the stand-in itself must fail to load, so it gets the flags of one that ROCr does not know.
            None => self
                .disguised
                .iter()
                .find(|gpu| built_for.covers(gpu.stand_in().processor))
                .map(|gpu| (gpu.processor.machine.into(), 0)),
        }
    }

    /// `None` if the code object needs no change.
    fn reader(&self, code_object: &[u8], reader: *mut Reader) -> Option<Status> {
        const FLAGS: usize = 48;
        // ROCr keeps pointers into these for as long as it likes. Loading the same object again adds nothing.
        static COPIES: LazyLock<Mutex<HashSet<&'static [u8]>>> = LazyLock::new(Mutex::default);
        let header = code_object.first_chunk::<64>().filter(|header| header.starts_with(&object::elf::ELFMAG))?;
        let (flags, machine) = self.relabel(header[FLAGS])?;
        let mut copy = code_object.to_vec();
        copy[FLAGS..FLAGS + 4].copy_from_slice(&flags.to_le_bytes());
        copy[TRUE_MACHINE_OFFSET] = machine;
        let mut copies = COPIES.lock();
        let kept = copies.get(&copy[..]).copied().unwrap_or_else(|| copy.leak());
        copies.insert(kept);
        // SAFETY: the bytes live for ever, and `reader` is the caller's.
        Some(unsafe { (self.real.hsa_code_object_reader_create_from_memory)(kept.as_ptr().cast(), kept.len(), reader) })
    }
}

/// The size of an agent's name.
const NAME_BYTES: usize = 64;

unsafe extern "C" fn agent_get_info(agent: Agent, attribute: u32, value: *mut c_void) -> Status {
    // SAFETY: the arguments are the caller's, and the real function has accepted them.
    with_tool(|tool| unsafe {
        let status = (tool.real.hsa_agent_get_info)(agent, attribute, value);
        if status == STATUS_SUCCESS && attribute == hsa::AGENT_INFO_NAME {
            tool.rename(&mut *value.cast::<[u8; NAME_BYTES]>());
        }
        status
    })
}

/// Leaves out the stand-in's generic ISA.
unsafe extern "C" fn agent_iterate_isas(agent: Agent, callback: Option<IsaCallback>, data: *mut c_void) -> Status {
    // SAFETY: the arguments are the caller's, or places of the sizes that the attributes have.
    with_tool(|tool| unsafe {
        let (mut name, mut isa) = ([0u8; NAME_BYTES], Isa::default());
        (tool.real.hsa_agent_get_info)(agent, hsa::AGENT_INFO_NAME, name.as_mut_ptr().cast());
        let Some(callback) = callback.filter(|_| tool.rename(&mut name)) else {
            return (tool.real.hsa_agent_iterate_isas)(agent, callback, data);
        };
        (tool.real.hsa_agent_get_info)(agent, hsa::AGENT_INFO_ISA, (&raw mut isa).cast());
        callback(isa, data)
    })
}

unsafe extern "C" fn isa_get_info(isa: Isa, attribute: u32, value: *mut c_void) -> Status {
    // SAFETY: the arguments are the caller's, and the real function has written a name of this length.
    with_tool(|tool| unsafe {
        let (status, mut length) = ((tool.real.hsa_isa_get_info_alt)(isa, attribute, value), 0u32);
        if status == STATUS_SUCCESS && attribute == hsa::ISA_INFO_NAME {
            (tool.real.hsa_isa_get_info_alt)(isa, hsa::ISA_INFO_NAME_LENGTH, (&raw mut length).cast());
            tool.rename(std::slice::from_raw_parts_mut(value.cast(), length as usize));
        }
        status
    })
}

unsafe extern "C" fn reader_from_memory(bytes: *const c_void, size: usize, reader: *mut Reader) -> Status {
    // SAFETY: the arguments are the caller's.
    with_tool(|tool| unsafe {
        let relabelled =
            (!bytes.is_null()).then(|| tool.reader(std::slice::from_raw_parts(bytes.cast(), size), reader));
        relabelled
            .flatten()
            .unwrap_or_else(|| (tool.real.hsa_code_object_reader_create_from_memory)(bytes, size, reader))
    })
}

unsafe extern "C" fn reader_from_file(fd: c_int, reader: *mut Reader) -> Status {
    let contents = || {
        // SAFETY: the descriptor is only borrowed.
        let file = ManuallyDrop::new((fd >= 0).then(|| unsafe { File::from_raw_fd(fd) })?);
        let mut bytes = vec![0; file.metadata().ok()?.len() as usize];
        file.read_exact_at(&mut bytes, 0).ok().map(|()| bytes)
    };
    with_tool(|tool| {
        let relabelled = contents().and_then(|bytes| tool.reader(&bytes, reader));
        // SAFETY: the arguments are the caller's.
        relabelled.unwrap_or_else(|| unsafe { (tool.real.hsa_code_object_reader_create_from_file)(fd, reader) })
    })
}
