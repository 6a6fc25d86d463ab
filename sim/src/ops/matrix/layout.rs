//! Which lane and which register hold each element of a matrix.

use isa::Family;

/// The two factors are laid out alike: a row of A, or a column of B, is spread along k over several lanes.
#[derive(Clone, Copy)]
pub(super) struct FactorLayout {
    /// The rows that lie side by side in lanes. Any more lie in further registers.
    pub rows: usize,
    pub blocks: usize,
    /// How many lanes share one row.
    pub groups: usize,
    /// How many consecutive k a lane has, before the next lane's turn.
    pub run: usize,
    pub depth: usize,
}

impl FactorLayout {
    /// The lane that has the `run`th run of a row, and the position there of the run's first element.
    #[inline]
    pub fn place(&self, block: usize, row: usize, run: usize) -> (usize, usize) {
        let lane = row % self.rows + self.rows * (block + self.blocks * (run % self.groups));
        (lane, self.run * (run / self.groups) + row / self.rows * (self.depth / self.groups))
    }
}

/// From a block and a row of the result to the lane of its first column, and the position of the element there. The
/// other columns are in the lanes that follow.
pub(super) type ResultLayout = fn(usize, usize) -> (usize, usize);

pub(super) fn result_layout(family: Family, lanes: usize, rows: usize, doubles: bool) -> ResultLayout {
    match (family, lanes, rows) {
        (Family::Rdna3 | Family::Rdna35, 32, _) => |_, i| (16 * (i % 2), i / 2),
        (Family::Rdna3 | Family::Rdna35, ..) => |_, i| (16 * (i % 4), i / 4),
        (Family::Rdna4 | Family::Gfx125, 32, _) => |_, i| (16 * (i / 8 % 2), i % 8 + 8 * (i / 16)),
        (Family::Rdna4, ..) => |_, i| (32 * (i / 4 % 2) + 16 * (i / 8), i % 4),
        _ if doubles => |block, i| (16 * (i % 4) + 4 * block, i / 4),
        (_, _, 4) => |block, i| (4 * block, i),
        (_, _, 16) => |block, i| (16 * (i / 4), 4 * block + i % 4),
        _ => |block, i| (32 * (i / 4 % 2), 16 * block + 4 * (i / 8) + i % 4),
    }
}

/// The lane from which MFMA's `blgp` makes a lane take its part of B.
pub(super) fn swizzled_lane(pattern: u32, lane: usize) -> usize {
    match pattern {
        0 => lane,
        1 => lane % 32,
        2 => lane % 32 + 32,
        3 => (lane + 16) % 64,
        _ => lane % 16 + 16 * (pattern as usize - 4),
    }
}
