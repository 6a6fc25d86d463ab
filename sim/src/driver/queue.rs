//! The packet processor: one thread for each AQL queue.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::events::MemoryFault;
use super::{Driver, report, topology};
use crate::emulator::{Emulator, Launch, Packet, Scratch};
use crate::memory::{Page, Platform};
use crate::{Reason, Stop};

/// Offsets in ROCr's `amd_queue_t`.
mod queue_field {
    pub const READ_INDEX: u64 = 128;
    pub const TMPRING_SIZE: u64 = 140;
    pub const SCRATCH_BASE: u64 = 160;
    pub const SCRATCH_PER_WAVE64_LANE: u64 = 176;
    pub const PROPERTIES: u64 = 180;
    pub const INACTIVE_SIGNAL: u64 = 192;
}

/// Offsets in ROCr's `amd_signal_t`.
mod signal_field {
    pub const VALUE: u64 = 8;
    pub const MAILBOX: u64 = 16;
    pub const EVENT_ID: u64 = 24;
    pub const START_TICK: u64 = 32;
    pub const END_TICK: u64 = 40;
}

const VENDOR: u8 = 0;
const INVALID: u8 = 1;
const DISPATCH: u8 = 2;
const BARRIER_AND: u8 = 3;
const BARRIER_OR: u8 = 5;
const VENDOR_PM4: u8 = 1;
const VENDOR_BARRIER_VALUE: u8 = 2;

/// Where a queue lies, in GPU addresses.
pub(super) struct Ring {
    pub base: u64,
    pub packets: u64,
    pub write_index: u64,
    pub read_index: u64,
    pub save_area: u64,
}

pub(super) struct Queue {
    closing: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Queue {
    pub fn start(driver: &'static Driver, gpu: usize, ring: Ring) -> io::Result<Self> {
        let closing = Arc::new(AtomicBool::new(false));
        let processor = Processor { driver, gpu, ring, closing: closing.clone() };
        let thread = thread::Builder::new().name("rjitsu-sim".into()).spawn(move || processor.serve())?;
        Ok(Self { closing, thread: Some(thread) })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.closing.store(true, SeqCst);
        if let Some(thread) = self.thread.take() {
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}

/// Why a queue runs no more packets.
enum Halt {
    Closed,
    Kernel(Stop),
    BadPacket(String),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        if stop.reason == Reason::Cancelled { Self::Closed } else { Self::Kernel(stop) }
    }
}

struct Processor {
    driver: &'static Driver,
    gpu: usize,
    ring: Ring,
    closing: Arc<AtomicBool>,
}

impl Platform for Processor {
    fn page(&self, address: u64) -> Option<Page> {
        self.driver.memory.page(self.gpu, address)
    }

    fn interrupt(&self, event: u32) {
        self.driver.events.interrupt(event);
    }

    fn ticks(&self) -> Option<u64> {
        Some(self.driver.ticks())
    }

    fn cancelled(&self) -> bool {
        self.closing.load(SeqCst)
    }
}

impl Processor {
    fn serve(&self) {
        // Queue error codes, from the kernel's `kfd_dbg_trap_exception_code`.
        const TRAP: u32 = 2;
        const ILLEGAL_INSTRUCTION: u32 = 4;
        const MEMORY_VIOLATION: u32 = 5;
        const BAD_DIMENSIONS: u32 = 16;
        const TOO_MUCH_LDS: u32 = 17;
        const BAD_CODE: u32 = 18;
        const BAD_PACKET: u32 = 20;
        const TOO_MANY_REGISTERS: u32 = 22;

        let halt = catch_unwind(AssertUnwindSafe(|| self.run_packets()));
        let code = match halt.unwrap_or_else(|_| Err(Halt::BadPacket("the simulator has a bug, and panicked".into()))) {
            Ok(()) | Err(Halt::Closed) => return,
            Err(Halt::BadPacket(message)) => {
                report(message);
                BAD_PACKET
            }
            Err(Halt::Kernel(stop)) => {
                report(&stop);
                match stop.reason {
                    Reason::MemoryFault { address, .. } => {
                        return self
                            .driver
                            .events
                            .raise_fault(MemoryFault { address, gpu_id: topology::gpu_id(self.gpu) });
                    }
                    Reason::Trap(_) => TRAP,
                    Reason::LdsOutOfRange { .. } | Reason::ScratchOutOfRange { .. } => MEMORY_VIOLATION,
                    Reason::BadDimensions => BAD_DIMENSIONS,
                    Reason::TooMuchLds { .. } => TOO_MUCH_LDS,
                    Reason::WrongIsa { .. } | Reason::BadDescriptor(_) | Reason::SegmentTooSmall { .. } => BAD_CODE,
                    Reason::WorkgroupDoesNotFit { .. } => TOO_MANY_REGISTERS,
                    _ => ILLEGAL_INSTRUCTION,
                }
            }
        };
        if self.raise_queue_error(code).is_err() {
            report("the queue has no place for its error code");
        }
    }

    fn raise_queue_error(&self, code: u32) -> Result<(), Halt> {
        self.store(self.load(self.ring.save_area + 24)?, 1 << (code - 1))?;
        self.driver.events.set(self.load_u32(self.ring.save_area + 32)?);
        Ok(())
    }

    fn run_packets(&self) -> Result<(), Halt> {
        let settings = &self.driver.settings;
        let mut emulator = Emulator::new(settings.gpus[self.gpu], settings.options);
        let mut code_generation = 0;
        loop {
            let index = self.load(self.ring.read_index)?;
            let address = self.ring.base + index % self.ring.packets * 64;
            // The doorbell is a plain store that wakes nobody, so it tells us no more than the ring does.
            self.poll(|| Ok(index < self.load(self.ring.write_index)? && self.load(address)? as u8 != INVALID))?;
            let mut words = [0; 8];
            for (word, address) in words.iter_mut().zip((address..).step_by(8)) {
                *word = self.load(address)?;
            }

            let start = self.driver.ticks();
            match (words[0] as u8, (words[0] >> 16) as u8) {
                (DISPATCH, _) => {
                    let latest = self.driver.code_generation.load(SeqCst);
                    if std::mem::replace(&mut code_generation, latest) != latest {
                        emulator.forget_code();
                    }
                    self.dispatch(&mut emulator, Packet::from_words(words), address, index)?;
                }
                (kind @ (BARRIER_AND | BARRIER_OR), _) => self.barrier(&words[1..6], kind == BARRIER_AND)?,
                (VENDOR, VENDOR_BARRIER_VALUE) => self.barrier_value(&words)?,
                (VENDOR, VENDOR_PM4) => _ = self.driver.code_generation.fetch_add(1, SeqCst),
                _ => return Err(Halt::BadPacket(format!("unknown packet with header {:#010x}", words[0] as u32))),
            }

            self.store(address, words[0] & !0xff | u64::from(INVALID))?;
            self.store(self.ring.read_index, index + 1)?;
            let signal = words[7];
            if signal != 0 {
                self.store(signal + signal_field::START_TICK, start)?;
                self.store(signal + signal_field::END_TICK, self.driver.ticks())?;
                self.signal(signal, |value| value.wrapping_sub(1))?;
            }
        }
    }

    fn barrier(&self, signals: &[u64], all: bool) -> Result<(), Halt> {
        // A signal that has been 0 once counts, even if it is reused before the others are done.
        let mut pending: Vec<u64> = signals.iter().copied().filter(|&signal| signal != 0).collect();
        let enough = if all { 0 } else { pending.len().saturating_sub(1) };
        self.poll(|| {
            for index in (0..pending.len()).rev() {
                if self.load(pending[index] + signal_field::VALUE)? == 0 {
                    pending.swap_remove(index);
                }
            }
            Ok(pending.len() <= enough)
        })
    }

    fn barrier_value(&self, &[_, signal, reference, mask, condition, ..]: &[u64; 8]) -> Result<(), Halt> {
        if signal == 0 {
            return Ok(());
        }
        self.poll(|| {
            let order = ((self.load(signal + signal_field::VALUE)? & mask) as i64).cmp(&(reference as i64));
            let outcomes = [order.is_eq(), order.is_ne(), order.is_lt(), order.is_ge()];
            let met = outcomes.get(condition as u32 as usize).copied();
            met.ok_or_else(|| Halt::BadPacket(format!("unknown barrier condition {}", condition as u32)))
        })
    }

    fn dispatch(&self, emulator: &mut Emulator, packet: Packet, address: u64, index: u64) -> Result<(), Halt> {
        const USE_SCRATCH_ONCE: u32 = 1 << 4;
        let queue = self.ring.read_index - queue_field::READ_INDEX;
        let kernel = emulator.kernel(self, packet.kernel_object)?;
        emulator.admit(self, &kernel, &packet)?;
        let mut launch =
            Launch { packet, packet_address: address, queue_address: queue, id: index, scratch: Scratch::default() };
        if packet.private_size == 0 {
            emulator.run(self, &kernel, &launch)?;
            return Ok(());
        }

        // ROCr sizes the buffer from the packet at the read index, and clears the signal when it has done so.
        let inactive = self.load(queue + queue_field::INACTIVE_SIGNAL)?;
        let wave32 = kernel.lanes == 32;
        let needed = packet.private_size.div_ceil(if wave32 { 2 } else { 1 });
        if needed > self.load_u32(queue + queue_field::SCRATCH_PER_WAVE64_LANE)? {
            self.signal(inactive, |_| if wave32 { 0x400 } else { 1 })?;
            self.poll(|| Ok(self.load(inactive + signal_field::VALUE)? == 0))?;
        }
        let tmpring = self.load_u32(queue + queue_field::TMPRING_SIZE)?;
        let unit = if self.driver.settings.gpus[self.gpu].generation() >= 11 { 256 } else { 1024 };
        let base = self.load(queue + queue_field::SCRATCH_BASE)?;
        launch.scratch =
            Scratch { base, waves: (tmpring & 0xfff) as usize, wave_bytes: u64::from(tmpring >> 12) * unit };
        emulator.run(self, &kernel, &launch)?;

        let borrowed = || Ok(self.load_u32(queue + queue_field::PROPERTIES)? & USE_SCRATCH_ONCE != 0);
        if borrowed()? {
            self.signal(inactive, |_| 512)?;
            self.poll(|| borrowed().map(|borrowed: bool| !borrowed))?;
        }
        Ok(())
    }

    /// Changes a signal's value and wakes its waiters.
    fn signal(&self, signal: u64, change: impl Fn(u64) -> u64) -> Result<(), Halt> {
        // Read first: a waiter that sees the new value may free the signal.
        let mailbox = self.load(signal + signal_field::MAILBOX)?;
        let event = self.load_u32(signal + signal_field::EVENT_ID)?;
        let memory = &self.driver.memory;
        memory.with_u64(self.gpu, signal + signal_field::VALUE, |word| {
            word.fetch_update(SeqCst, SeqCst, |old| Some(change(old)))
        });
        if mailbox != 0 {
            memory.with_u64(self.gpu, mailbox, |word| word.store(event.into(), SeqCst));
            self.driver.events.set(event);
        }
        Ok(())
    }

    /// Waits until `ready`, sleeping for longer the longer it takes.
    fn poll(&self, mut ready: impl FnMut() -> Result<bool, Halt>) -> Result<(), Halt> {
        let mut tries = 0u64;
        while !ready()? {
            if self.cancelled() {
                return Err(Halt::Closed);
            }
            tries += 1;
            match tries.checked_sub(16) {
                None => thread::yield_now(),
                Some(sleeps) => thread::park_timeout(Duration::from_micros((sleeps * 5).min(2000))),
            }
        }
        Ok(())
    }

    fn load(&self, address: u64) -> Result<u64, Halt> {
        self.driver.memory.with_u64(self.gpu, address, |word| word.load(SeqCst)).ok_or_else(|| unmapped(address))
    }

    fn load_u32(&self, address: u64) -> Result<u32, Halt> {
        self.driver.memory.load_u32(self.gpu, address).ok_or_else(|| unmapped(address))
    }

    fn store(&self, address: u64, value: u64) -> Result<(), Halt> {
        self.driver
            .memory
            .with_u64(self.gpu, address, |word| word.store(value, SeqCst))
            .ok_or_else(|| unmapped(address))
    }
}

fn unmapped(address: u64) -> Halt {
    Halt::BadPacket(format!("a queue or signal at {address:#x} is not mapped on the GPU"))
}
