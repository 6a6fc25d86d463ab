//! The ioctls of `/dev/kfd`. Offsets follow the kernel's `kfd_ioctl.h`.

use std::ffi::c_int;
use std::time::Duration;

use libc::{EINVAL, ENOMEM, ENOTTY};

use super::events::{Fired, MemoryFault, Waiter};
use super::queue::{Queue, Ring};
use super::{DOORBELL_BYTES, Driver, topology};
use crate::memory::{LDS_APERTURE, PRIVATE_APERTURE};

/// A structure in the caller's memory. Structures grow between versions, so fields past its end read as 0.
struct Fields<'a>(&'a mut [u8]);

impl Fields<'_> {
    /// # Safety
    /// `size` bytes at `address` are the caller's to read and write.
    unsafe fn at(address: u64, size: usize) -> Self {
        // SAFETY: as the caller promises.
        Self(if address == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(address as *mut u8, size) } })
    }

    fn u32(&self, offset: usize) -> u32 {
        self.0.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |bytes| u32::from_le_bytes(*bytes))
    }

    fn u64(&self, offset: usize) -> u64 {
        u64::from(self.u32(offset)) | u64::from(self.u32(offset + 4)) << 32
    }

    fn set_u32(&mut self, offset: usize, value: u32) {
        if let Some(field) = self.0.get_mut(offset..offset + 4) {
            field.copy_from_slice(&value.to_le_bytes());
        }
    }

    fn set_u64(&mut self, offset: usize, value: u64) {
        self.set_u32(offset, value as u32);
        self.set_u32(offset + 4, (value >> 32) as u32);
    }
}

const GET_VERSION: u8 = 0x01;
const CREATE_QUEUE: u8 = 0x02;
const DESTROY_QUEUE: u8 = 0x03;
const SET_MEMORY_POLICY: u8 = 0x04;
const GET_CLOCK_COUNTERS: u8 = 0x05;
const UPDATE_QUEUE: u8 = 0x07;
const CREATE_EVENT: u8 = 0x08;
const DESTROY_EVENT: u8 = 0x09;
const SET_EVENT: u8 = 0x0a;
const RESET_EVENT: u8 = 0x0b;
const WAIT_EVENTS: u8 = 0x0c;
const SET_SCRATCH_BACKING_VA: u8 = 0x11;
const GET_TILE_CONFIG: u8 = 0x12;
const SET_TRAP_HANDLER: u8 = 0x13;
const GET_PROCESS_APERTURES: u8 = 0x14;
const ACQUIRE_VM: u8 = 0x15;
const ALLOC_MEMORY: u8 = 0x16;
const FREE_MEMORY: u8 = 0x17;
const MAP_MEMORY: u8 = 0x18;
const UNMAP_MEMORY: u8 = 0x19;
const SET_CU_MASK: u8 = 0x1a;
const ALLOC_QUEUE_GWS: u8 = 0x1e;
const SET_XNACK_MODE: u8 = 0x21;
const AVAILABLE_MEMORY: u8 = 0x23;
const RUNTIME_ENABLE: u8 = 0x25;

impl Driver {
    /// The error is an `errno`.
    ///
    /// # Safety
    /// `argument`, and the arrays that it points to, are as `request` describes.
    pub(super) unsafe fn ioctl(&'static self, request: u32, argument: *mut u8) -> Result<(), c_int> {
        // SAFETY: as the caller promises, here and for the arrays below.
        let mut args = unsafe { Fields::at(argument as u64, (request >> 16 & 0x3fff) as usize) };
        let array = |address, count: u32, item: usize| unsafe { Fields::at(address, count as usize * item) };
        let gpu = |id| self.gpu_index(id).ok_or(EINVAL);
        match request as u8 {
            GET_VERSION => {
                args.set_u32(0, 1);
                args.set_u32(4, 17);
            }
            GET_PROCESS_APERTURES => {
                self.describe_apertures(array(args.u64(0), args.u32(8), 56));
                args.set_u32(8, self.settings.gpus.len() as u32);
            }
            GET_CLOCK_COUNTERS => {
                let ticks = self.ticks();
                for (index, value) in [ticks, ticks * 10, ticks * 10, 1_000_000_000].into_iter().enumerate() {
                    args.set_u64(index * 8, value);
                }
            }
            // Negative asks for the mode, and positive for page-fault replay, which we do not have.
            SET_XNACK_MODE if args.u32(0) as i32 > 0 => return Err(libc::EPERM),
            SET_XNACK_MODE => args.set_u32(0, 0),
            RUNTIME_ENABLE => args.set_u32(12, 0),
            AVAILABLE_MEMORY => args.set_u64(0, self.memory.available(gpu(args.u32(8))?)),
            ALLOC_MEMORY => {
                let (address, size, host, flags) = (args.u64(0), args.u64(8), args.u64(24), args.u32(36));
                let (handle, offset) =
                    self.memory.allocate(gpu(args.u32(32))?, address, size, flags, host).ok_or(ENOMEM)?;
                args.set_u64(16, handle);
                args.set_u64(24, offset);
            }
            FREE_MEMORY => self.memory.free(args.u64(0)).ok_or(EINVAL)?,
            number @ (MAP_MEMORY | UNMAP_MEMORY) => {
                let count = args.u32(16);
                let ids = array(args.u64(8), count, 4);
                let gpus = (0..count as usize)
                    .try_fold(0, |mask, index| gpu(ids.u32(index * 4)).map(|gpu| mask | 1 << gpu))?;
                self.memory.set_mapped(args.u64(0), gpus, number == MAP_MEMORY).ok_or(EINVAL)?;
                args.set_u32(20, count);
            }
            CREATE_EVENT => {
                let id = self.events.create(args.u32(12), args.u32(16) != 0).ok_or(ENOMEM)?;
                // With a page offset of 0, ROCr would give the signal no mailbox.
                args.set_u64(0, DOORBELL_BYTES);
                [8, 24, 28].into_iter().for_each(|offset| args.set_u32(offset, id));
            }
            DESTROY_EVENT => self.events.destroy(args.u32(0)).ok_or(EINVAL)?,
            SET_EVENT => self.events.set(args.u32(0)).ok_or(EINVAL)?,
            RESET_EVENT => self.events.reset(args.u32(0)).ok_or(EINVAL)?,
            WAIT_EVENTS => {
                let timeout = Duration::from_millis(args.u32(16).into());
                let fired = self.wait_events(array(args.u64(0), args.u32(8), 48), args.u32(12) != 0, timeout)?;
                args.set_u32(20, u32::from(!fired));
            }
            CREATE_QUEUE => self.create_queue(gpu(args.u32(36))?, &mut args)?,
            DESTROY_QUEUE => {
                // Dropping it joins its thread, so the lock must be gone by then.
                let queue = self.queues.lock().remove(&args.u32(0));
                drop(queue.ok_or(EINVAL)?);
            }
            SET_MEMORY_POLICY
            | UPDATE_QUEUE
            | SET_SCRATCH_BACKING_VA
            | GET_TILE_CONFIG
            | SET_TRAP_HANDLER
            | ACQUIRE_VM
            | SET_CU_MASK
            | ALLOC_QUEUE_GWS => {}
            _ => return Err(ENOTTY),
        }
        Ok(())
    }

    fn describe_apertures(&self, entries: Fields) {
        let size = u64::from(u32::MAX);
        let ranges =
            [LDS_APERTURE, LDS_APERTURE + size, PRIVATE_APERTURE, PRIVATE_APERTURE + size, 0x10000, (1 << 47) - 1];
        for (index, entry) in entries.0.chunks_mut(56).take(self.settings.gpus.len()).enumerate() {
            let mut entry = Fields(entry);
            ranges.into_iter().enumerate().for_each(|(field, value)| entry.set_u64(field * 8, value));
            entry.set_u32(48, topology::gpu_id(index));
        }
    }

    fn wait_events(&self, entries: Fields, all: bool, timeout: Duration) -> Result<bool, c_int> {
        let mut entries: Vec<_> = entries.0.chunks_mut(48).map(Fields).collect();
        let mut waiters: Vec<_> =
            entries.iter().map(|entry| Waiter { id: entry.u32(40), age: entry.u64(0), outcome: None }).collect();
        let fired = self.events.wait(&mut waiters, all, timeout).ok_or(EINVAL)?;
        for (entry, waiter) in entries.iter_mut().zip(waiters) {
            match waiter.outcome {
                Some(Fired::Signal { age }) => entry.set_u64(0, age),
                Some(Fired::Fault(MemoryFault { address, gpu_id })) => {
                    entry.set_u32(0, 1);
                    entry.set_u64(16, address);
                    entry.set_u32(24, gpu_id);
                }
                Some(Fired::Other) | None => {}
            }
        }
        Ok(fired)
    }

    fn create_queue(&'static self, gpu: usize, args: &mut Fields) -> Result<(), c_int> {
        const AQL: u32 = 2;
        let packets = u64::from(args.u32(32)) / 64;
        if args.u32(40) != AQL || packets == 0 {
            return Err(EINVAL);
        }
        let ring = Ring {
            base: args.u64(0),
            packets,
            write_index: args.u64(8),
            read_index: args.u64(16),
            save_area: args.u64(72),
        };
        let mut queues = self.queues.lock();
        let id = (0..DOORBELL_BYTES as u32 / 8).find(|id| !queues.contains_key(id)).ok_or(ENOMEM)?;
        queues.insert(id, Queue::start(self, gpu, ring).map_err(|_| ENOMEM)?);
        args.set_u64(24, DOORBELL_BYTES * (gpu as u64 + 1) + u64::from(id) * 8);
        args.set_u32(52, id);
        Ok(())
    }
}
