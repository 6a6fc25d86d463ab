//! A wave's last vector memory access, which other waves may overtake.
//!
//! On gfx9 the waves of a workgroup reach memory in the order in which they ask. From gfx10 only a wait orders them, a
//! barrier does not. So there a store is held back until the wave waits for it or makes another access, and a load
//! that is still in flight at a barrier gets what memory holds at that later time.

use super::{Shape, Transfer};
use crate::emulator::context::Group;
use crate::emulator::waits::Counter;
use crate::emulator::wave::Wave;
use crate::memory::Memory;
use crate::memory::cache::{Route, Scope};
use crate::stop::{Access, Fault};

#[derive(Clone, Copy)]
pub(super) enum Unfinished {
    Store { route: Route, size: usize },
    Load { route: Route, shape: Shape, dest: usize, overtaken: bool },
}

#[derive(Default)]
pub(crate) struct InFlight {
    pub(super) transfer: Transfer,
    unfinished: Option<Unfinished>,
}

impl InFlight {
    /// Whether `hold` can take the access whose addresses are in `transfer`.
    pub(super) fn is_plain(&self, wave: &Wave) -> bool {
        self.transfer.places.global == wave.exec()
    }

    /// A store's addresses are checked now, so that a fault is reported at the right instruction.
    pub(super) fn hold(&mut self, access: Unfinished, memory: &mut Memory) -> Result<(), Fault> {
        if let Unfinished::Store { size, .. } = access {
            let places = &self.transfer.places;
            places.runs(places.global, size, |address, part| {
                [address, address + part.len() as u64 - 1]
                    .into_iter()
                    .try_for_each(|end| memory.translate(end, Access::Write).map(drop))
            })?;
        }
        self.unfinished = Some(access);
        Ok(())
    }

    pub fn counter(&self) -> Option<Counter> {
        self.unfinished
            .map(|access| if matches!(access, Unfinished::Store { .. }) { Counter::Store } else { Counter::Load })
    }

    pub fn pass_barrier(&mut self) {
        if let Some(Unfinished::Load { overtaken, route, .. }) = &mut self.unfinished {
            (*overtaken, route.scope) = (true, route.scope.max(Scope::Workgroup));
        }
    }

    #[inline]
    pub fn finish(&mut self, wave: &mut Wave, group: &mut Group, memory: &mut Memory) -> Result<(), Fault> {
        match self.unfinished.take() {
            Some(Unfinished::Store { route, size }) => self.transfer.store(group, memory, route, size),
            Some(Unfinished::Load { route, shape, dest, overtaken: true }) => {
                let lanes = self.transfer.places.global;
                self.transfer.load(group, memory, route, shape.size, lanes)?;
                shape.unpack(&self.transfer.data, wave, dest, lanes);
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
