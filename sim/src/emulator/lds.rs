//! A workgroup's local data share.

use super::wave::{POISON, each_lane, lanes_in};
use crate::memory::cache::copy;
use crate::stop::{Fault, Reason};

/// The most that one lane moves in one instruction.
pub(crate) const LANE_BYTES: usize = 16;

/// Addresses by which Triton and Tensile switch a lane off on purpose. Offsets may be added to them.
const DEAD_LANE_MARKS: [u32; 2] = [0x7fff_ffff, 0xf0_0000];

/// A store by several lanes that has not happened yet.
pub(crate) struct LdsWrite {
    pub lanes: u64,
    pub addresses: [u32; 64],
    /// Bytes for each lane, which lie end to end in `data`.
    pub size: usize,
    pub data: [u8; 64 * LANE_BYTES],
}

impl Default for LdsWrite {
    fn default() -> Self {
        Self { lanes: 0, addresses: [0; 64], size: 0, data: [0; 64 * LANE_BYTES] }
    }
}

#[derive(Default)]
pub(crate) struct Lds {
    bytes: Vec<u8>,
    strict: bool,
}

impl Lds {
    pub fn reset(&mut self, size: u32, strict: bool) {
        self.bytes.resize(size as usize, 0);
        self.bytes.as_chunks_mut().0.fill(POISON.to_le_bytes());
        self.strict = strict;
    }

    /// Beyond the allocation hardware reads zeros and drops writes. A strict emulator stops, unless the lane is marked.
    #[inline]
    pub fn check(&self, address: u32, size: usize) -> Result<(), Fault> {
        let marked = || DEAD_LANE_MARKS.iter().any(|mark| address.wrapping_sub(*mark) < 1 << 20);
        if self.strict && address as usize + size > self.bytes.len() && !marked() {
            return Err(Reason::LdsOutOfRange { address, size: self.bytes.len() as u32 }.into());
        }
        Ok(())
    }

    #[inline]
    pub fn read(&self, address: u32, bytes: &mut [u8]) -> Result<(), Fault> {
        let available = self.bytes.get(address as usize..).unwrap_or_default();
        if available.len() >= bytes.len() {
            copy(bytes, available);
            return Ok(());
        }
        bytes.fill(0);
        bytes[..available.len()].copy_from_slice(available);
        self.check(address, bytes.len())
    }

    /// Checks the addresses of these lanes.
    pub fn check_all(&self, lanes: u64, addresses: &[u32; 64], size: usize) -> Result<(), Fault> {
        let end = addresses.iter().fold(0, |highest, &address| highest.max(address)) as usize + size;
        if end <= self.bytes.len() {
            Ok(())
        } else {
            lanes_in(lanes).try_for_each(|lane| self.check(addresses[lane], size))
        }
    }

    /// Reads `size` bytes for each of these lanes into `data`, end to end.
    pub fn gather(
        &self,
        lanes: u64,
        bases: &[u32; 64],
        offset: u32,
        size: usize,
        data: &mut [u8],
    ) -> Result<(), Fault> {
        match size {
            4 => self.gather_sized::<4>(lanes, bases, offset, data),
            8 => self.gather_sized::<8>(lanes, bases, offset, data),
            16 => self.gather_sized::<16>(lanes, bases, offset, data),
            _ => lanes_in(lanes)
                .try_for_each(|lane| self.read(bases[lane].wrapping_add(offset), &mut data[lane * size..][..size])),
        }
    }

    fn gather_sized<const N: usize>(
        &self,
        lanes: u64,
        bases: &[u32; 64],
        offset: u32,
        data: &mut [u8],
    ) -> Result<(), Fault> {
        let (data, mut beyond) = (&mut data.as_chunks_mut::<N>().0[..64], 0);
        each_lane(lanes, |lane| {
            let address = bases[lane].wrapping_add(offset) as usize;
            match self.bytes.get(address..address + N) {
                Some(bytes) => data[lane].copy_from_slice(bytes),
                None => beyond |= 1 << lane,
            }
        });
        lanes_in(beyond).try_for_each(|lane| self.read(bases[lane].wrapping_add(offset), &mut data[lane]))
    }

    /// The caller has checked the address.
    #[inline]
    pub fn write(&mut self, address: u32, bytes: &[u8]) {
        let available = self.bytes.get_mut(address as usize..).unwrap_or_default();
        let length = available.len().min(bytes.len());
        copy(&mut available[..length], bytes);
    }

    /// Performs a write, and leaves it empty.
    pub fn apply(&mut self, write: &mut LdsWrite) {
        for lane in lanes_in(std::mem::take(&mut write.lanes)) {
            self.write(write.addresses[lane], &write.data[lane * write.size..][..write.size]);
        }
    }

    /// Replaces a word of 4 or 8 bytes, and returns its old value.
    pub fn update(&mut self, address: u32, size: usize, change: &dyn Fn(u64) -> u64) -> Result<u64, Fault> {
        let mut bytes = [0; 8];
        self.read(address, &mut bytes[..size])?;
        let old = u64::from_le_bytes(bytes);
        self.write(address, &change(old).to_le_bytes()[..size]);
        Ok(old)
    }
}
