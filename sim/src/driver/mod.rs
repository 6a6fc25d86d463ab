//! A stand-in for the amdkfd kernel driver, in user space.
//!
//! `interpose` takes over the few libc and libdrm calls by which ROCr reaches the kernel. Both device files are
//! memfds, so the runtime's own `mmap` calls work unhooked. Each queue gets a thread that runs its packets on the
//! emulator.

mod disguise;
mod events;
mod interpose;
mod ioctl;
mod memory;
mod queue;
mod settings;
mod topology;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{FromRawFd, RawFd};
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

use parking_lot::Mutex;

use events::Events;
use memory::GpuMemory;
use queue::Queue;
use settings::Settings;

/// Where `/dev/kfd` holds the doorbells, after the MMIO page, and the bytes that each GPU has of them.
const DOORBELL_BYTES: u64 = 8192;

struct Driver {
    settings: Settings,
    /// The directory that stands for the driver's sysfs tree.
    sysfs: PathBuf,
    /// What the process gets for `/dev/kfd`.
    kfd: File,
    /// Which GPU each descriptor of a render node was opened for.
    render_nodes: Mutex<HashMap<RawFd, usize>>,
    memory: GpuMemory,
    events: Events,
    queues: Mutex<HashMap<u32, Queue>>,
    /// Counts instruction cache invalidations. ROCr sends one on a queue of its own, for all queues.
    code_generation: AtomicU64,
    started: Instant,
}

impl Driver {
    fn new(settings: Settings) -> io::Result<Self> {
        Ok(Self {
            sysfs: topology::publish(&settings.gpus)?,
            kfd: memfd(c"rjitsu-sim-kfd", DOORBELL_BYTES * (settings.gpus.len() as u64 + 1))?,
            render_nodes: Mutex::default(),
            memory: GpuMemory::new()?,
            events: Events::default(),
            queues: Mutex::default(),
            code_generation: AtomicU64::new(0),
            started: Instant::now(),
            settings,
        })
    }

    /// The GPU's clock, which runs at 100 MHz.
    fn ticks(&self) -> u64 {
        self.started.elapsed().as_nanos() as u64 / 10 + 1
    }

    /// The position in the list of GPUs of the one with this id.
    fn gpu_index(&self, id: u32) -> Option<usize> {
        (0..self.settings.gpus.len()).find(|&index| topology::gpu_id(index) == id)
    }
}

fn memfd(name: &std::ffi::CStr, size: u64) -> io::Result<File> {
    // SAFETY: `name` is a C string.
    let fd = unsafe { libc::memfd_create(name.as_ptr(), libc::MFD_CLOEXEC) };
    if fd < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, so nothing else owns it.
    let file = unsafe { File::from_raw_fd(fd) };
    file.set_len(size)?;
    Ok(file)
}

/// Prints in one write, since other threads and the application share stderr. A closed stderr is not our concern.
fn report(error: impl std::fmt::Display) {
    let _ = io::stderr().write_all(format!("rjitsu-sim: error: {error}\n").as_bytes());
}
