//! Loads that transpose small tiles across lanes on the way to the registers.

use super::Data;
use crate::ops::operand::Site;
use crate::stop::Fault;

#[derive(Clone, Copy)]
pub(super) struct Transpose {
    element_bits: usize,
    /// Elements for each lane. Each lane gets the element at its own position from as many others.
    count: usize,
    /// From a lane and the position of one of its results to the lane that loaded it.
    source: fn(usize, usize, usize) -> usize,
}

impl Transpose {
    /// `None` for a plain load. `size` is the bytes for each lane.
    pub fn of(site: &Site, size: usize) -> Result<Option<Self>, Fault> {
        let Some((_, suffix)) = site.name().split_once("_tr") else { return Ok(None) };
        let element_bits = match (site.gpu.generation(), suffix) {
            (9, _) => suffix.trim_start_matches("_b").parse().ok(),
            (_, "_b128" | "16_b128") if site.setting.wave32 => Some(16),
            (_, "_b64" | "8_b64") if site.setting.wave32 => Some(8),
            _ => None,
        };
        let element_bits: usize = element_bits.ok_or_else(|| site.unimplemented())?;
        let source = match (site.gpu.generation(), element_bits) {
            // Sixteen lanes load a tile of 16 columns, row by row.
            (9, _) => |lane, position, count| lane / 16 * 16 + position * (16 / count) + lane % 16 / count,
            // Eight lanes load a row each.
            (_, 16) => |lane, position, _| lane / 8 * 8 + position,
            // Sixteen lanes load a tile of 16 columns, four half rows at a time.
            _ => |lane, position, _| lane / 16 * 16 + position / 4 * 8 + lane / 8 % 2 * 4 + position % 4,
        };
        Ok(Some(Self { element_bits, count: 8 * size / element_bits, source }))
    }

    pub fn apply(self, data: &mut Data, lanes: usize) {
        let size = self.count * self.element_bits / 8;
        let mut loaded = [0u128; 64];
        for (value, bytes) in loaded.iter_mut().zip(data.chunks_exact(size)) {
            *value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte));
        }
        for (lane, bytes) in data.chunks_exact_mut(size).take(lanes).enumerate() {
            let element =
                |position| loaded[(self.source)(lane, position, self.count)] >> (lane % self.count * self.element_bits);
            let mask = (1 << self.element_bits) - 1;
            let value: u128 =
                (0..self.count).map(|position| (element(position) & mask) << (position * self.element_bits)).sum();
            bytes.copy_from_slice(&value.to_le_bytes()[..size]);
        }
    }
}
