//! All that an instruction can reach, and the steps that several kinds of instruction share.

use super::lds::{Lds, LdsWrite};
use super::waits::{Counter, Effect, Pending};
use super::wave::{Status, Wave};
use crate::Gpu;
use crate::memory::Memory;
use crate::memory::cache::Caches;
use crate::ops::{Buffers, InFlight};
use crate::stop::Fault;

/// What the waves of a workgroup share.
#[derive(Default)]
pub(crate) struct Group {
    pub id: [u32; 3],
    pub lds: Lds,
    pub caches: Caches,
    /// Each wave's last store to LDS. Other waves see it only once that wave has waited for it or used LDS again.
    pub held_stores: Vec<LdsWrite>,
    /// The waves that have not ended, and how many of those have signalled the barrier.
    pub live: usize,
    pub signalled: usize,
}

/// A global wave sync resource, used as a barrier.
#[derive(Clone, Copy, Default)]
pub(crate) struct GlobalBarrier {
    pub remaining: u32,
    pub round: u64,
}

/// What lasts from one dispatch to the next.
pub(crate) struct Device {
    pub gpu: Gpu,
    pub strict: bool,
    /// Instructions executed before the current turn.
    pub clock: u64,
    pub global_barriers: [GlobalBarrier; 64],
    pub buffers: Buffers,
}

pub(crate) struct Context<'a, 'p> {
    pub wave: &'a mut Wave,
    pub in_flight: &'a mut InFlight,
    pub group: &'a mut Group,
    pub device: &'a mut Device,
    pub memory: &'a mut Memory<'p>,
    /// Set by an instruction after which another wave should have its turn.
    pub yielded: bool,
}

impl Context<'_, '_> {
    /// The clock, which moves on with each reading.
    pub fn clock(&mut self) -> u64 {
        self.device.clock += 1;
        self.memory.platform.ticks().unwrap_or(self.device.clock)
    }

    /// Starts a memory operation. A full counter stalls the wave, which is as good as a wait.
    pub fn issue(&mut self, pending: Pending) -> Result<(), Fault> {
        let counter = pending.counter;
        let limit = if counter == Counter::Lds && self.device.gpu.generation() == 9 { 15 } else { 63 };
        if self.wave.waits.issue(pending) > limit { self.wait(counter, limit) } else { Ok(()) }
    }

    pub fn wait(&mut self, counter: Counter, count: usize) -> Result<(), Fault> {
        if !self.wave.waits.exceeds(counter, count) {
            return Ok(());
        }
        let (mut release, mut stored) = (false, false);
        self.wave.waits.retire(counter, count, |effect| match effect {
            Effect::None => {}
            Effect::Release => release = true,
            Effect::LdsStore => stored = true,
            Effect::LdsWrite(mut write) => self.group.lds.apply(&mut write),
        });
        if stored && !self.wave.waits.any_pending(counter, |effect| matches!(effect, Effect::LdsStore)) {
            self.finish_lds_store();
        }
        if self.in_flight.counter() == Some(counter) && !self.wave.waits.any_pending(counter, |_| true) {
            self.finish_access()?;
        }
        if release { self.group.caches.write_back(self.memory) } else { Ok(()) }
    }

    /// Completes this wave's last vector memory access. A wave's accesses are in order, so each starts with this.
    pub fn finish_access(&mut self) -> Result<(), Fault> {
        self.in_flight.finish(self.wave, self.group, self.memory)
    }

    /// Performs this wave's held store. LDS works in order, so each of the wave's accesses starts with this.
    #[inline]
    pub fn finish_lds_store(&mut self) {
        let held = &mut self.group.held_stores[self.wave.index];
        if held.lanes != 0 {
            self.group.lds.apply(held);
        }
    }

    pub fn wait_for_all(&mut self) -> Result<(), Fault> {
        Counter::ALL.into_iter().try_for_each(|counter| self.wait(counter, 0))
    }

    /// Returns whether the wave is the first to signal.
    pub fn signal_barrier(&mut self) -> bool {
        self.yielded = true;
        self.in_flight.pass_barrier();
        if !std::mem::replace(&mut self.wave.barrier_signalled, true) {
            self.group.signalled += 1;
        }
        self.group.signalled == 1
    }

    pub fn wait_at_barrier(&mut self) {
        if !std::mem::take(&mut self.wave.barrier_complete) {
            self.wave.status = Status::AtBarrier;
            self.yielded = true;
        }
    }

    pub fn end_wave(&mut self) -> Result<(), Fault> {
        self.wave.status = Status::Ended;
        self.yielded = true;
        self.group.live -= 1;
        self.group.signalled -= usize::from(self.wave.barrier_signalled);
        self.wait_for_all()
    }
}
