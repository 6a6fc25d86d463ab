//! The GPUs' address space: which addresses are allocated, and what host memory stands behind them.
//!
//! A GPU address is not a host pointer. Pinned user memory lies at another address, and VRAM may be hidden from the
//! CPU, so every access goes through this table, which also makes faults real.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};

use memmap2::{MmapOptions, MmapRaw};
use parking_lot::RwLock;

use super::topology::VRAM_BYTES;
use crate::memory::{PAGE, Page};

/// The size of the sparse file behind VRAM and GTT.
const BACKING_BYTES: u64 = 1 << 40;

const VRAM: u32 = 1;
const GTT: u32 = 2;
const USERPTR: u32 = 4;
const EXECUTABLE: u32 = 1 << 30;
const WRITABLE: u32 = 1 << 31;

struct Allocation {
    address: u64,
    size: u64,
    flags: u32,
    gpu: usize,
    /// An offset in the backing file, or for `USERPTR` a host address.
    origin: u64,
    /// A bit for each GPU that has it mapped.
    mapped: u32,
}

#[derive(Default)]
struct Table {
    by_handle: BTreeMap<u64, Allocation>,
    /// The handles of the mapped allocations, by GPU address.
    by_address: BTreeMap<u64, u64>,
    /// The used parts of the backing file: start to end.
    backing: BTreeMap<u64, u64>,
    last_handle: u64,
    /// VRAM in use, by GPU.
    used: BTreeMap<usize, u64>,
}

impl Table {
    /// Takes the space after the last part in use, or failing that the first gap that is large enough.
    fn take_backing(&mut self, size: u64) -> Option<u64> {
        let tail = self.backing.last_key_value().map_or(PAGE, |(_, &end)| end);
        let gaps = std::iter::once(PAGE).chain(self.backing.values().copied()).zip(self.backing.keys().copied());
        let (start, _) = std::iter::once((tail, BACKING_BYTES)).chain(gaps).find(|(start, end)| end - start >= size)?;
        self.backing.insert(start, start + size);
        Some(start)
    }
}

pub(super) struct GpuMemory {
    file: File,
    mapping: MmapRaw,
    table: RwLock<Table>,
}

impl GpuMemory {
    pub fn new() -> io::Result<Self> {
        let file = super::memfd(c"rjitsu-sim-memory", BACKING_BYTES)?;
        let mapping = MmapOptions::new().map_raw(&file)?;
        // A core dump would otherwise walk the whole terabyte.
        mapping.advise(memmap2::Advice::DontDump)?;
        Ok(Self { file, mapping, table: RwLock::default() })
    }

    /// What the process gets for a render node.
    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn available(&self, gpu: usize) -> u64 {
        VRAM_BYTES - self.table.read().used.get(&gpu).unwrap_or(&0)
    }

    /// Returns the handle and the offset at which the runtime maps the memory, or `None` if there is too little.
    pub fn allocate(&self, gpu: usize, address: u64, size: u64, flags: u32, host: u64) -> Option<(u64, u64)> {
        let size = size.max(1).checked_next_multiple_of(PAGE)?;
        let table = &mut *self.table.write();
        let vram = if flags & VRAM != 0 { size } else { 0 };
        if vram > VRAM_BYTES - *table.used.entry(gpu).or_default() {
            return None;
        }
        let origin = match flags {
            _ if flags & (VRAM | GTT) != 0 => table.take_backing(size)?,
            _ if flags & USERPTR != 0 => host,
            // Doorbells and the MMIO page, which the runtime maps from `/dev/kfd`.
            _ => 0,
        };
        *table.used.entry(gpu).or_default() += vram;
        table.last_handle += 1;
        table.by_handle.insert(table.last_handle, Allocation { address, size, flags, gpu, origin, mapped: 0 });
        Some((table.last_handle, origin))
    }

    pub fn free(&self, handle: u64) -> Option<()> {
        self.set_mapped(handle, u32::MAX, false)?;
        let table = &mut *self.table.write();
        let Allocation { size, flags, gpu, origin, .. } = table.by_handle.remove(&handle)?;
        if flags & VRAM != 0 {
            *table.used.entry(gpu).or_default() -= size;
        }
        if flags & (VRAM | GTT) != 0 {
            let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
            // SAFETY: no memory is passed.
            unsafe { libc::fallocate(self.file.as_raw_fd(), mode, origin as i64, size as i64) };
            table.backing.remove(&origin);
        }
        Some(())
    }

    /// Maps or unmaps an allocation on the GPUs whose bits are set.
    pub fn set_mapped(&self, handle: u64, gpus: u32, mapped: bool) -> Option<()> {
        let table = &mut *self.table.write();
        let allocation = table.by_handle.get_mut(&handle)?;
        allocation.mapped = if mapped { allocation.mapped | gpus } else { allocation.mapped & !gpus };
        if allocation.mapped != 0 {
            table.by_address.insert(allocation.address, handle);
        } else if table.by_address.get(&allocation.address) == Some(&handle) {
            table.by_address.remove(&allocation.address);
        }
        Some(())
    }

    fn find(&self, table: &Table, gpu: usize, address: u64) -> Option<Page> {
        let (_, handle) = table.by_address.range(..=address).next_back()?;
        let allocation = table.by_handle.get(handle)?;
        let offset = address - allocation.address;
        if offset >= allocation.size || allocation.mapped >> gpu & 1 == 0 {
            return None;
        }
        let host = match allocation.flags {
            flags if flags & (VRAM | GTT) != 0 => self.mapping.as_mut_ptr() as u64 + allocation.origin,
            flags if flags & USERPTR != 0 => allocation.origin,
            _ => allocation.address,
        };
        Some(Page {
            host: (host + offset / PAGE * PAGE) as *mut u8,
            writable: allocation.flags & WRITABLE != 0,
            executable: allocation.flags & EXECUTABLE != 0,
        })
    }

    pub fn page(&self, gpu: usize, address: u64) -> Option<Page> {
        self.find(&self.table.read(), gpu, address)
    }

    /// Calls `access` on the host address of an aligned word. The lock keeps the runtime from freeing it meanwhile.
    fn with_word<T, R>(&self, gpu: usize, address: u64, access: impl FnOnce(*mut T) -> R) -> Option<R> {
        let table = self.table.read();
        let page = self.find(&table, gpu, address).filter(|_| address.is_multiple_of(size_of::<T>() as u64))?;
        Some(access(page.host.wrapping_add((address % PAGE) as usize).cast()))
    }

    pub fn with_u64<R>(&self, gpu: usize, address: u64, access: impl FnOnce(&AtomicU64) -> R) -> Option<R> {
        // SAFETY: the word is mapped and aligned.
        self.with_word(gpu, address, |word| access(unsafe { AtomicU64::from_ptr(word) }))
    }

    pub fn load_u32(&self, gpu: usize, address: u64) -> Option<u32> {
        // SAFETY: the word is mapped and aligned.
        self.with_word(gpu, address, |word| unsafe { AtomicU32::from_ptr(word) }.load(SeqCst))
    }
}
