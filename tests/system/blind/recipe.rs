//! Made-up launches: a grid, arguments, and the contents of all memory.

use fastrand::Rng;

use super::kernel::Kernel;

/// Each pointer argument gets its own stretch of addresses, with room on both sides.
const FIRST_POINTER: u64 = 0x2000_0000_0000;
const POINTER_SPACING: u64 = 1 << 36;
/// Sizes, strides and counts that let tiled kernels do some work and then end.
const SIZES: [u32; 12] = [1, 2, 4, 16, 32, 64, 128, 128, 256, 256, 1000, 4096];

/// What memory holds. All but `Bits` and `Reals` keep sums of products exact.
#[derive(Clone, Copy, Debug)]
pub enum Data {
    Bits,
    Reals,
    Counts,
    WholeF32,
    WholeF16,
    WholeBf16,
}

impl Data {
    pub fn fill(self, seed: u64, address: u64, page: &mut [u8]) {
        let mut random = Rng::with_seed(seed ^ address.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        for word in page.as_chunks_mut::<4>().0 {
            let mut pair = |values: [u32; 5]| values[random.usize(..5)] | values[random.usize(..5)] << 16;
            // Without its top exponent bit, no f32, bf16 or f16 is a NaN, whose payload need not be kept.
            *word = u32::to_le_bytes(match self {
                Self::WholeF16 => pair([0xc000, 0xbc00, 0, 0x3c00, 0x4000]),
                Self::WholeBf16 => pair([0xc000, 0xbf80, 0, 0x3f80, 0x4000]),
                Self::Bits => random.u32(..) & 0xbfff_bfff,
                Self::Reals => (random.f32() * 4.0 - 2.0).to_bits() & !0x4000,
                Self::Counts => random.u32(..130),
                Self::WholeF32 => (random.i32(-4..=4) as f32).to_bits(),
            });
        }
    }
}

#[derive(Clone, Debug)]
pub struct Recipe {
    pub workgroup: u16,
    pub workgroups: u32,
    pub dynamic_lds: u32,
    pub data: Data,
    pub data_seed: u64,
    /// Hand-written kernels rely on what the emulator's strict mode forbids.
    pub strict: bool,
    /// The words of the arguments that are passed by value, in order.
    values: Vec<u32>,
}

impl Recipe {
    pub fn new(kernel: &Kernel, lds_limit: u32, random: &mut Rng) -> Self {
        let (largest, size) = (kernel.largest_workgroup, *random.choice(&SIZES[4..]).unwrap());
        let (uniform, pointers) = (random.bool(), random.u8(..3));
        let mut values = Vec::new();
        for argument in kernel.arguments.iter().filter(|argument| argument.kind == "by_value") {
            let end = values.len() + argument.size.div_ceil(4);
            // Eight bytes of a struct may be a pointer, a long, or two ints.
            while values.len() < end {
                let [first, second] = [(); 2].map(|()| if uniform { size } else { *random.choice(&SIZES).unwrap() });
                let pointer = pointer(kernel.arguments.len() + values.len());
                values.extend(match random.u8(..4) {
                    _ if argument.size < 8 => [first, 0],
                    kind if kind < pointers => [pointer as u32, (pointer >> 32) as u32],
                    3 if argument.size > 8 => [first, second],
                    _ => [first, 0],
                });
            }
            values.truncate(end);
        }
        let exact = [Data::Counts, Data::WholeF32, Data::WholeF16, Data::WholeBf16];
        let inexact = (!kernel.sums_in_hardware_order && random.bool()).then_some(&[Data::Bits, Data::Reals][..]);
        Self {
            // A compiler that was given no bound allows 1,024, whatever the kernel was written for.
            workgroup: if largest < 1024 { largest } else { kernel.lanes << random.u8(..5) },
            workgroups: random.u32(1..=2),
            dynamic_lds: total_lds(kernel, lds_limit) - kernel.static_lds,
            data: *random.choice(inexact.unwrap_or(&exact)).unwrap(),
            data_seed: random.u64(..),
            strict: true,
            values,
        }
    }

    /// The same, with some arguments changed.
    pub fn varied(&self, random: &mut Rng) -> Self {
        let mut recipe = Self { data_seed: random.u64(..), ..self.clone() };
        for value in &mut recipe.values {
            if SIZES.contains(value) && random.usize(..=self.values.len()) < 2 {
                let choices = [0, 1f32.to_bits(), *value * 2, *value * 3 + 1, *random.choice(&SIZES).unwrap()];
                *value = random.choice(choices).unwrap();
            }
        }
        recipe
    }

    pub fn kernargs(&self, kernel: &Kernel) -> Vec<u8> {
        let mut bytes =
            vec![0; kernel.arguments.iter().map(|argument| argument.offset + argument.size).max().unwrap_or(0)];
        let mut values = self.values.iter();
        for (index, argument) in kernel.arguments.iter().enumerate() {
            let place = &mut bytes[argument.offset..][..argument.size];
            let value = match argument.kind.as_str() {
                "by_value" => {
                    place
                        .chunks_mut(4)
                        .zip(&mut values)
                        .for_each(|(to, from)| to.copy_from_slice(&from.to_le_bytes()[..to.len()]));
                    continue;
                }
                "global_buffer" => pointer(index),
                "hidden_block_count_x" => self.workgroups.into(),
                "hidden_group_size_x" => self.workgroup.into(),
                "hidden_dynamic_lds_size" => self.dynamic_lds.into(),
                "hidden_block_count_y"
                | "hidden_block_count_z"
                | "hidden_group_size_y"
                | "hidden_group_size_z"
                | "hidden_grid_dims" => 1,
                _ => 0,
            };
            place.iter_mut().zip(value.to_le_bytes()).for_each(|(to, from)| *to = from);
        }
        bytes
    }
}

/// A made-up launch may stray beyond the LDS that the kernel declares, into the rest of its last block.
/// GPUs differ in the size of those blocks, so this is a whole number of them on every GPU, if that fits.
fn total_lds(kernel: &Kernel, limit: u32) -> u32 {
    const COMMON_BLOCK: u32 = 10240;
    match kernel.static_lds + kernel.known_dynamic_lds() {
        0 => limit / COMMON_BLOCK * COMMON_BLOCK,
        needed => needed.next_multiple_of(COMMON_BLOCK).min(limit),
    }
}

fn pointer(number: usize) -> u64 {
    FIRST_POINTER + number as u64 * POINTER_SPACING
}
