//! Loads, stores and atomics. This file has what they share: the shape of the data, and moving it between the
//! registers, a staging buffer, and whichever memory each lane's address leads to.

mod address;
mod atomic;
pub(super) mod ds;
mod in_flight;
pub(super) mod scalar;
mod transpose;
pub(super) mod vector;

pub(crate) use in_flight::InFlight;

use super::operand::Site;
use crate::emulator::context::Group;
use crate::emulator::lds::LANE_BYTES;
use crate::emulator::wave::{Row, Wave, each_lane, lanes_in};
use crate::memory::Memory;
use crate::memory::cache::Route;
use crate::stop::Fault;

/// How one lane's bytes lie in its registers.
#[derive(Clone, Copy)]
struct Shape {
    size: usize,
    signed: bool,
    /// For an access to one half of a register, the half's first bit.
    half: Option<u32>,
    /// Whether a load to one half keeps the other. With SRAM ECC it is cleared.
    keeps_other_half: bool,
}

impl Shape {
    fn of(site: &Site) -> Result<Self, Fault> {
        let parts = || site.name().split('_');
        let (size, signed) = parts()
            .find_map(|part| match part {
                "byte" | "ubyte" | "b8" | "u8" => Some((1, false)),
                "sbyte" | "i8" => Some((1, true)),
                "short" | "ushort" | "b16" | "u16" => Some((2, false)),
                "sshort" | "i16" => Some((2, true)),
                "dword" => Some((4, false)),
                _ => match part.strip_prefix("dwordx") {
                    Some(dwords) => Some((4 * dwords.parse::<usize>().ok()?, false)),
                    None => Some((part.strip_prefix('b')?.parse::<usize>().ok()? / 8, false)),
                },
            })
            .ok_or_else(|| site.unimplemented())?;
        let half = parts().any(|part| part == "d16").then(|| if parts().any(|part| part == "hi") { 16 } else { 0 });
        Ok(Self { size, signed, half, keeps_other_half: !site.gpu.has_sram_ecc() })
    }

    /// Widens one or two bytes to a dword.
    #[inline]
    fn extend(self, bytes: &[u8]) -> u32 {
        match (self.size, self.signed) {
            (1, false) => bytes[0].into(),
            (1, true) => bytes[0] as i8 as u32,
            (_, false) => u16::from_le_bytes([bytes[0], bytes[1]]).into(),
            (_, true) => i16::from_le_bytes([bytes[0], bytes[1]]) as u32,
        }
    }

    /// From the staging buffer into registers, from the row `first`.
    fn unpack(self, data: &Data, wave: &mut Wave, first: usize, lanes: u64) {
        if self.size < 4 {
            let row = &mut wave.vgprs[first];
            for lane in lanes_in(lanes) {
                let value = self.extend(&data[lane * self.size..]);
                row[lane] = match self.half {
                    None => value,
                    Some(shift) if self.keeps_other_half => {
                        row[lane] & 0xffff_0000 >> shift | (value & 0xffff) << shift
                    }
                    Some(shift) => (value & 0xffff) << shift,
                };
            }
        }
        let rows = &mut wave.vgprs[first..];
        match self.size / 4 {
            1 => unpack_dwords::<1>(data, rows, lanes),
            2 => unpack_dwords::<2>(data, rows, lanes),
            3 => unpack_dwords::<3>(data, rows, lanes),
            4 => unpack_dwords::<4>(data, rows, lanes),
            _ => {}
        }
    }

    fn pack(self, data: &mut Data, wave: &Wave, first: usize, lanes: u64) {
        if self.size < 4 {
            for lane in lanes_in(lanes) {
                let bytes = (wave.vgprs[first][lane] >> self.half.unwrap_or(0)).to_le_bytes();
                data[lane * self.size] = bytes[0];
                data[lane * self.size + self.size - 1] = bytes[self.size - 1];
            }
        }
        let rows = &wave.vgprs[first..];
        match self.size / 4 {
            1 => pack_dwords::<1>(data, rows),
            2 => pack_dwords::<2>(data, rows),
            3 => pack_dwords::<3>(data, rows),
            4 => pack_dwords::<4>(data, rows),
            _ => {}
        }
    }
}

/// With the count fixed, this and `pack_dwords` become vector shuffles.
fn unpack_dwords<const N: usize>(data: &Data, rows: &mut [Row], lanes: u64) {
    let (words, rows) = (&data.as_chunks::<4>().0.as_chunks::<N>().0[..64], &mut rows[..N]);
    each_lane(lanes, |lane| {
        rows.iter_mut().zip(words[lane]).for_each(|(row, word)| row[lane] = u32::from_le_bytes(word))
    });
}

fn pack_dwords<const N: usize>(data: &mut Data, rows: &[Row]) {
    let (words, rows) = (&mut data.as_chunks_mut::<4>().0.as_chunks_mut::<N>().0[..64], &rows[..N]);
    for (lane, words) in words.iter_mut().enumerate() {
        *words = std::array::from_fn(|dword| rows[dword][lane].to_le_bytes());
    }
}

/// Each lane's bytes, end to end.
type Data = [u8; 64 * LANE_BYTES];

/// Where each lane's access goes. An active lane in none of the masks is out of its buffer's range.
struct Places {
    addresses: [u64; 64],
    global: u64,
    lds: u64,
    /// Lanes in interleaved memory, as scratch is: each dword lies `stride` bytes after the one before.
    interleaved: u64,
    stride: u64,
    /// Global lanes of which only the first `lengths` bytes are in range.
    partial: u64,
    lengths: [u8; 64],
}

impl Places {
    fn clear(&mut self) {
        (self.global, self.lds, self.interleaved, self.partial) = (0, 0, 0, 0);
    }

    /// Visits stretches of memory, each with its part of the staging buffer. Lanes that follow on are joined.
    #[inline]
    fn runs(
        &self,
        lanes: u64,
        size: usize,
        mut visit: impl FnMut(u64, std::ops::Range<usize>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let mut left = lanes & !self.partial;
        while left != 0 {
            let first = left.trailing_zeros() as usize;
            let (limit, mut end) = (first + (left >> first).trailing_ones() as usize, first + 1);
            while end < limit && self.addresses[end] == self.addresses[end - 1].wrapping_add(size as u64) {
                end += 1;
            }
            visit(self.addresses[first], first * size..end * size)?;
            left &= u64::MAX.unbounded_shl(end as u32);
        }
        lanes_in(lanes & self.partial).try_for_each(|lane| {
            visit(self.addresses[lane], lane * size..lane * size + usize::from(self.lengths[lane]))
        })
    }

    /// As `runs`, for the interleaved lanes.
    #[inline]
    fn interleaved_runs(
        &self,
        size: usize,
        mut visit: impl FnMut(u64, std::ops::Range<usize>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        if size == 4 && lanes_in(self.interleaved).all(|lane| self.addresses[lane].is_multiple_of(4)) {
            return self.runs(self.interleaved, size, visit);
        }
        for lane in lanes_in(self.interleaved) {
            let mut dword = self.addresses[lane] & !3;
            for (address, part) in crate::memory::pieces(self.addresses[lane], size, 4) {
                visit(dword + address % 4, lane * size + part.start..lane * size + part.end)?;
                dword += self.stride;
            }
        }
        Ok(())
    }
}

/// One instruction's addresses and data.
struct Transfer {
    places: Places,
    data: Data,
}

impl Default for Transfer {
    fn default() -> Self {
        let places =
            Places { addresses: [0; 64], global: 0, lds: 0, interleaved: 0, stride: 0, partial: 0, lengths: [0; 64] };
        Self { places, data: [0; _] }
    }
}

impl Transfer {
    /// Scratch goes past the caches, since no other wave can see it.
    fn load(
        &mut self,
        group: &mut Group,
        memory: &mut Memory,
        route: Route,
        size: usize,
        lanes: u64,
    ) -> Result<(), Fault> {
        let Self { places, data } = self;
        if (places.global | places.lds | places.interleaved) & !places.partial != lanes {
            data[..64 * size].fill(0);
        }
        places.runs(places.global, size, |address, part| group.caches.read(memory, route, address, &mut data[part]))?;
        places.interleaved_runs(size, |address, part| memory.read(address, &mut data[part]))?;
        lanes_in(places.lds)
            .try_for_each(|lane| group.lds.read(places.addresses[lane] as u32, &mut data[lane * size..][..size]))
    }

    fn store(&self, group: &mut Group, memory: &mut Memory, route: Route, size: usize) -> Result<(), Fault> {
        let Self { places, data } = self;
        places.runs(places.global, size, |address, part| group.caches.write(memory, route, address, &data[part]))?;
        places.interleaved_runs(size, |address, part| memory.write(address, &data[part]))?;
        for lane in lanes_in(places.lds) {
            group.lds.check(places.addresses[lane] as u32, size)?;
            group.lds.write(places.addresses[lane] as u32, &data[lane * size..][..size]);
        }
        Ok(())
    }
}

/// One lane's operand of one or two registers.
fn lane_value(wave: &Wave, first: usize, size: usize, lane: usize) -> u64 {
    if size == 8 { wave.vector_pair(first, lane) } else { wave.vgprs[first][lane].into() }
}

fn set_lane_value(wave: &mut Wave, first: usize, size: usize, lane: usize, value: u64) {
    for (row, shift) in wave.vgprs[first..][..size / 4].iter_mut().zip([0, 32]) {
        row[lane] = (value >> shift) as u32;
    }
}
