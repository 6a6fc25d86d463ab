//! Events, by which the GPU wakes a waiting thread.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

const SIGNAL: u32 = 0;
const MEMORY_FAULT: u32 = 8;
/// A signal event's id is its slot in a page of mailboxes. Other events are numbered above those.
const SIGNAL_SLOTS: u32 = 4096;

#[derive(Clone, Copy)]
pub(super) struct MemoryFault {
    pub address: u64,
    pub gpu_id: u32,
}

struct Event {
    kind: u32,
    auto_reset: bool,
    set: bool,
    /// One more than the number of times it was set, so that several waiters can each notice.
    age: u64,
    fault: Option<MemoryFault>,
}

impl Event {
    fn raise(&mut self) {
        self.set = true;
        self.age += 1;
    }
}

/// One event of a wait.
pub(super) struct Waiter {
    pub id: u32,
    /// The age that the caller last saw, or 0 if it keeps no count.
    pub age: u64,
    pub outcome: Option<Fired>,
}

pub(super) enum Fired {
    Signal { age: u64 },
    Fault(MemoryFault),
    Other,
}

#[derive(Default)]
pub(super) struct Events {
    table: Mutex<BTreeMap<u32, Event>>,
    changed: Condvar,
}

impl Events {
    pub fn create(&self, kind: u32, auto_reset: bool) -> Option<u32> {
        let mut table = self.table.lock();
        let mut ids = if kind == SIGNAL { 1..SIGNAL_SLOTS } else { SIGNAL_SLOTS..u32::MAX };
        let mut taken = table.range(ids.clone()).map(|(&id, _)| id);
        let id = ids.find(|&id| taken.next() != Some(id))?;
        table.insert(id, Event { kind, auto_reset, set: false, age: 1, fault: None });
        Some(id)
    }

    pub fn destroy(&self, id: u32) -> Option<()> {
        self.table.lock().remove(&id)?;
        self.changed.notify_all();
        Some(())
    }

    pub fn set(&self, id: u32) -> Option<()> {
        self.table.lock().get_mut(&id)?.raise();
        self.changed.notify_all();
        Some(())
    }

    pub fn reset(&self, id: u32) -> Option<()> {
        self.table.lock().get_mut(&id).map(|event| event.set = false)
    }

    /// A wave's interrupt message. It may carry only the low byte of the id; a needless wake-up does no harm.
    pub fn interrupt(&self, partial_id: u32) {
        let mut table = self.table.lock();
        table
            .range_mut(..SIGNAL_SLOTS)
            .filter(|(id, _)| **id as u8 == partial_id as u8)
            .for_each(|(_, event)| event.raise());
        self.changed.notify_all();
    }

    pub fn raise_fault(&self, fault: MemoryFault) {
        for event in self.table.lock().values_mut().filter(|event| event.kind == MEMORY_FAULT) {
            event.fault = Some(fault);
            event.raise();
        }
        self.changed.notify_all();
    }

    /// Waits for one of the events, or all. Returns whether that came before the timeout, or `None` for a bad id.
    pub fn wait(&self, waiters: &mut [Waiter], all: bool, timeout: Duration) -> Option<bool> {
        let deadline = Instant::now() + timeout;
        let mut table = self.table.lock();
        loop {
            for waiter in waiters.iter_mut().filter(|waiter| waiter.outcome.is_none()) {
                let event = table.get_mut(&waiter.id)?;
                let missed = event.kind == SIGNAL && waiter.age != 0 && waiter.age != event.age;
                if event.set || missed {
                    event.set &= !event.auto_reset;
                    waiter.outcome = Some(match event.fault {
                        Some(fault) => Fired::Fault(fault),
                        None if event.kind == SIGNAL && waiter.age != 0 => Fired::Signal { age: event.age },
                        None => Fired::Other,
                    });
                }
            }
            let fired = waiters.iter().filter(|waiter| waiter.outcome.is_some()).count();
            if fired == waiters.len() || (fired > 0 && !all) {
                return Some(true);
            }
            if self.changed.wait_until(&mut table, deadline).timed_out() {
                return Some(false);
            }
        }
    }
}
