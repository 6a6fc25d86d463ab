//! The caches between a workgroup and memory, as unhelpful as the memory model allows.
//!
//! Each workgroup acts as if it ran on a part of the chip of its own. It keeps a line that it has read until the
//! code invalidates or bypasses it, and keeps what it writes to itself until the code releases it. So a missing scope
//! bit, invalidation or write-back shows as stale data.

use super::{Memory, pieces};
use crate::stop::{Access, Fault};

const LINE: usize = 64;
const EMPTY: u64 = u64::MAX;

/// Who must agree on an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    /// The waves on one compute unit.
    Unit,
    Workgroup,
    /// The whole GPU, and the host.
    Agent,
}

#[derive(Clone, Copy)]
struct Line {
    /// The address over the line size, or `EMPTY`.
    tag: u64,
    /// A bit for each byte that memory does not have yet.
    dirty: u64,
    /// Whether `Lines::used` has this slot.
    listed: bool,
    data: [u8; LINE],
}

impl Line {
    fn write_back(&mut self, memory: &mut Memory) -> Result<(), Fault> {
        while self.dirty != 0 {
            let start = self.dirty.trailing_zeros() as usize;
            let end = start + (self.dirty >> start).trailing_ones() as usize;
            memory.write(self.tag * LINE as u64 + start as u64, &self.data[start..end])?;
            self.dirty &= !byte_mask(start, end - start);
        }
        Ok(())
    }

    /// Takes from `newer` all but the dirty bytes.
    fn merge(&self, mut newer: [u8; LINE]) -> [u8; LINE] {
        if self.dirty != 0 {
            (0..LINE).filter(|byte| self.dirty >> byte & 1 != 0).for_each(|byte| newer[byte] = self.data[byte]);
        }
        newer
    }
}

fn byte_mask(start: usize, length: usize) -> u64 {
    u64::MAX >> (LINE - length) << start
}

fn fetch(memory: &mut Memory, address: u64) -> Result<[u8; LINE], Fault> {
    let host = memory.translate(address, Access::Read)?;
    // SAFETY: a line lies within one page.
    Ok(unsafe { host.sub(address as usize % LINE).cast::<[u8; LINE]>().read() })
}

/// A direct-mapped set of lines.
struct Lines<const N: usize> {
    slots: Vec<Line>,
    /// The slots that may be full, so that emptying the set costs no more than filling it did.
    used: Vec<u16>,
}

impl<const N: usize> Default for Lines<N> {
    fn default() -> Self {
        Self { slots: vec![Line { tag: EMPTY, dirty: 0, listed: false, data: [0; LINE] }; N], used: Vec::new() }
    }
}

impl<const N: usize> Lines<N> {
    fn index(tag: u64) -> usize {
        // Folding in higher bits keeps buffers at like offsets from evicting each other.
        (tag ^ tag >> N.ilog2() ^ tag >> (2 * N.ilog2())) as usize % N
    }

    fn find(&mut self, tag: u64) -> Option<&mut Line> {
        Some(&mut self.slots[Self::index(tag)]).filter(|line| line.tag == tag)
    }

    /// The line with this tag. If it is absent, `fill` gets the line to evict and returns the data.
    #[inline]
    fn get(&mut self, tag: u64, fill: impl FnOnce(&mut Line) -> Result<[u8; LINE], Fault>) -> Result<&mut Line, Fault> {
        let index = Self::index(tag);
        let line = &mut self.slots[index];
        if line.tag != tag {
            line.data = fill(line)?;
            line.tag = tag;
            if !std::mem::replace(&mut line.listed, true) {
                self.used.push(index as u16);
            }
        }
        Ok(line)
    }

    fn forget(&mut self, tag: u64) {
        if let Some(line) = self.find(tag) {
            line.tag = EMPTY;
        }
    }

    /// Empties all lines that hold nothing unwritten.
    fn forget_clean(&mut self) {
        self.used.retain(|&index| {
            let line = &mut self.slots[usize::from(index)];
            if line.dirty == 0 {
                (line.tag, line.listed) = (EMPTY, false);
            }
            line.listed
        });
    }
}

/// The write-back cache that all waves of the workgroup share.
#[derive(Default)]
struct Shared {
    lines: Lines<1024>,
    /// The tags of the lines that have been made dirty since the last write-back.
    dirtied: Vec<u64>,
}

impl Shared {
    #[inline]
    fn line(&mut self, memory: &mut Memory, address: u64) -> Result<&mut Line, Fault> {
        self.lines
            .get(address / LINE as u64, |evicted| evicted.write_back(memory).and_then(|()| fetch(memory, address)))
    }

    /// The line as memory has it now, with our own writes on top.
    fn latest(&mut self, memory: &mut Memory, address: u64) -> Result<[u8; LINE], Fault> {
        let mut data = fetch(memory, address)?;
        if let Some(line) = self.lines.find(address / LINE as u64) {
            data = line.merge(data);
            line.data = data;
        }
        Ok(data)
    }
}

/// One workgroup's caches.
#[derive(Default)]
pub(crate) struct Caches {
    shared: Shared,
    /// In WGP mode the waves are spread over two compute units, each with a read cache of its own in front.
    units: [Lines<256>; 2],
    scalar: Lines<64>,
}

/// How one instruction goes through the caches.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub scope: Scope,
    /// The wave's compute unit, in WGP mode.
    pub unit: Option<usize>,
}

impl Caches {
    pub fn read(&mut self, memory: &mut Memory, route: Route, address: u64, bytes: &mut [u8]) -> Result<(), Fault> {
        for (address, part) in pieces(address, bytes.len(), LINE as u64) {
            let tag = address / LINE as u64;
            let latest;
            let data = match (route.scope, route.unit.map(|unit| &mut self.units[unit])) {
                (Scope::Unit, Some(unit)) => &unit.get(tag, |_| Ok(self.shared.line(memory, address)?.data))?.data,
                (scope, unit) => {
                    // A later read must not go back to an older value.
                    unit.into_iter().for_each(|unit| unit.forget(tag));
                    if scope == Scope::Agent {
                        latest = self.shared.latest(memory, address)?;
                        &latest
                    } else {
                        &self.shared.line(memory, address)?.data
                    }
                }
            };
            copy(&mut bytes[part], &data[address as usize % LINE..]);
        }
        Ok(())
    }

    /// Reads through the scalar cache, which vector stores do not update.
    pub fn read_scalar(
        &mut self,
        memory: &mut Memory,
        bypass: bool,
        address: u64,
        bytes: &mut [u8],
    ) -> Result<(), Fault> {
        for (address, part) in pieces(address, bytes.len(), LINE as u64) {
            let tag = address / LINE as u64;
            if bypass {
                self.scalar.forget(tag);
            }
            let line = self.scalar.get(tag, |_| self.shared.latest(memory, address))?;
            copy(&mut bytes[part], &line.data[address as usize % LINE..]);
        }
        Ok(())
    }

    pub fn write(&mut self, memory: &mut Memory, route: Route, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        for (address, part) in pieces(address, bytes.len(), LINE as u64) {
            let (tag, start, bytes) = (address / LINE as u64, address as usize % LINE, &bytes[part]);
            memory.translate(address, Access::Write)?;
            route.unit.into_iter().for_each(|unit| self.units[unit].forget(tag));
            let line = self.shared.line(memory, address)?;
            copy(&mut line.data[start..start + bytes.len()], bytes);
            let mask = byte_mask(start, bytes.len());
            if route.scope == Scope::Agent {
                line.dirty &= !mask;
                memory.write(address, bytes)?;
            } else {
                let was_clean = line.dirty == 0;
                line.dirty |= mask;
                self.shared.dirtied.extend(was_clean.then_some(tag));
            }
        }
        Ok(())
    }

    /// Makes memory the only home of the line at `address`, for an atomic to work on.
    pub fn surrender(&mut self, memory: &mut Memory, unit: Option<usize>, address: u64) -> Result<(), Fault> {
        let tag = address / LINE as u64;
        if let Some(line) = self.shared.lines.find(tag) {
            line.write_back(memory)?;
            line.tag = EMPTY;
        }
        unit.into_iter().for_each(|unit| self.units[unit].forget(tag));
        Ok(())
    }

    /// Lets everyone see all that the workgroup has written.
    pub fn write_back(&mut self, memory: &mut Memory) -> Result<(), Fault> {
        let Shared { lines, dirtied } = &mut self.shared;
        dirtied.drain(..).try_for_each(|tag| lines.find(tag).map_or(Ok(()), |line| line.write_back(memory)))
    }

    pub fn invalidate_shared(&mut self, memory: &mut Memory) -> Result<(), Fault> {
        let lines = &mut self.shared.lines;
        lines.forget_clean();
        for &index in &lines.used {
            let line = &mut lines.slots[usize::from(index)];
            line.data = line.merge(fetch(memory, line.tag * LINE as u64)?);
        }
        Ok(())
    }

    pub fn invalidate_unit(&mut self, unit: Option<usize>) {
        unit.into_iter().for_each(|unit| self.units[unit].forget_clean());
    }

    pub fn invalidate_scalar(&mut self) {
        self.scalar.forget_clean();
    }

    /// Writes everything back and empties the caches, at the end of a workgroup.
    pub fn drain(&mut self, memory: &mut Memory) -> Result<(), Fault> {
        self.write_back(memory)?;
        self.units.iter_mut().for_each(Lines::forget_clean);
        self.invalidate_scalar();
        self.invalidate_shared(memory)
    }
}

/// Fills `to` from the start of `from`. The common sizes avoid a call to `memcpy`.
#[inline]
pub(crate) fn copy(to: &mut [u8], from: &[u8]) {
    match to.len() {
        4 => to.copy_from_slice(&from[..4]),
        8 => to.copy_from_slice(&from[..8]),
        16 => to.copy_from_slice(&from[..16]),
        LINE => to.copy_from_slice(&from[..LINE]),
        length => to.copy_from_slice(&from[..length]),
    }
}
