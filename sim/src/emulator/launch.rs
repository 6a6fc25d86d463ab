//! The state in which a wave starts. What the descriptor does not ask for is poison.

use isa::{Family, Feature};

use super::Options;
use super::descriptor::{Kernel, Packet};
use super::wave::{EXEC, POISON, PrivateMemory, Status, TTMP, Wave};
use crate::Gpu;
use crate::memory::Memory;
use crate::stop::Fault;

/// The buffer that holds the private memory of all resident waves.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scratch {
    pub base: u64,
    pub waves: usize,
    pub wave_bytes: u64,
}

/// A dispatch, with all that its waves are told about it.
pub(crate) struct Launch {
    pub packet: Packet,
    pub packet_address: u64,
    pub queue_address: u64,
    pub id: u64,
    pub scratch: Scratch,
}

/// Starts the waves of one dispatch.
pub(super) struct Launcher<'a> {
    strict: bool,
    kernel: &'a Kernel,
    launch: &'a Launch,
    entry: u64,
    /// The scalar registers as they are for all waves.
    sgprs: [u32; 256],
}

impl<'a> Launcher<'a> {
    pub fn new(options: Options, kernel: &'a Kernel, launch: &'a Launch, memory: &mut Memory) -> Result<Self, Fault> {
        let (gpu, packet, scratch) = (kernel.gpu, &launch.packet, launch.scratch.base);
        let values: [u128; 7] = [
            scratch_descriptor(gpu, scratch, kernel.lanes),
            launch.packet_address.into(),
            launch.queue_address.into(),
            packet.kernargs.into(),
            launch.id.into(),
            scratch.into(),
            packet.private_size.next_multiple_of(4).into(),
        ];
        let words = |(which, size): (usize, u8)| (0..size).map(move |word| (values[which] >> (32 * word)) as u32);
        let mut user: Vec<u32> = kernel.enabled_user_sgprs().flat_map(words).collect();

        // Before gfx1250, firmware that preloads skips the 256 bytes of code that would do it in software.
        let (first, count) = kernel.preload;
        let has_prologue = gpu.family() != Family::Gfx125;
        let preloads = count != 0 && (options.preload || !has_prologue);
        for index in first..first + if preloads { count.into() } else { 0 } {
            user.push(u32::from_le_bytes(memory.read_array(packet.kernargs + 4 * index)?));
        }
        let mut sgprs = [POISON; 256];
        sgprs[..user.len()].copy_from_slice(&user);
        let entry = kernel.entry + if preloads && has_prologue { 256 } else { 0 };
        Ok(Self { strict: options.strict, kernel, launch, entry, sgprs })
    }

    /// The size of a workgroup, which is less than the packet's at the grid's edges.
    pub fn extent(&self, group: [u32; 3]) -> [u32; 3] {
        let Packet { workgroup, grid, .. } = self.launch.packet;
        std::array::from_fn(|axis| workgroup[axis].min(grid[axis] - group[axis] * workgroup[axis]))
    }

    /// `slot` is the wave's place among all that are resident.
    pub fn start(
        &self,
        wave: &mut Wave,
        group: [u32; 3],
        index: usize,
        slot: usize,
        memory: &mut Memory,
    ) -> Result<(), Fault> {
        let (gpu, kernel) = (self.kernel.gpu, self.kernel);
        (wave.pc, wave.sgprs, wave.scc, wave.mode) = (self.entry, self.sgprs, true, kernel.mode);
        (wave.status, wave.index, wave.unit) = (Status::Running, index, kernel.spans_units.then_some(index % 2));
        (wave.barrier_signalled, wave.barrier_complete, wave.gws_round, wave.asked_to_abort) =
            (false, false, None, false);
        (wave.setting.wave32, wave.setting.first_agpr) = (kernel.lanes == 32, kernel.first_agpr as u16);
        wave.refresh_setting(&gpu);
        wave.waits.reset(kernel.unallocated, self.strict, gpu.has(Feature::MAIInsts).then_some(kernel.first_agpr));
        kernel.rows.iter().for_each(|rows| wave.allocate(rows.clone()));

        let extent = self.extent(group);
        self.set_work_item_ids(wave, extent);
        self.set_private_memory(wave, slot, memory)?;
        self.set_system_sgprs(wave, group, extent.iter().product::<u32>().div_ceil(kernel.lanes as u32));
        Ok(())
    }

    fn set_work_item_ids(&self, wave: &mut Wave, [width, height, depth]: [u32; 3]) {
        let Kernel { lanes, work_item_ids, .. } = *self.kernel;
        let first = (wave.index * lanes) as u32;
        let active = lanes.min((width * height * depth - first) as usize);
        wave.set_pair(EXEC, u64::MAX >> (64 - active));
        let packed = self.kernel.gpu.has(Feature::PackedTID);
        let mut id = [first % width, first / width % height, first / width / height];
        for lane in 0..active {
            let ids = id[..work_item_ids].iter().enumerate();
            if packed {
                wave.vgprs[0][lane] = ids.map(|(axis, id)| id << (10 * axis)).sum();
            } else {
                ids.for_each(|(axis, &id)| wave.vgprs[axis][lane] = id);
            }
            id = match id {
                [x, y, z] if x + 1 < width => [x + 1, y, z],
                [_, y, z] if y + 1 < height => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
    }

    fn set_private_memory(&self, wave: &mut Wave, slot: usize, memory: &mut Memory) -> Result<(), Fault> {
        let Launch { packet, scratch, .. } = self.launch;
        let granted =
            (scratch.wave_bytes / self.kernel.lanes as u64).min(packet.private_size.next_multiple_of(4).into());
        let size = if self.kernel.uses_scratch { granted as u32 } else { 0 };
        wave.private = PrivateMemory { slot, base: scratch.base + slot as u64 * scratch.wave_bytes, size };
        let architected = self.kernel.gpu.has(Feature::ArchitectedFlatScratch);
        wave.flat_scratch = if architected { wave.private.base } else { u64::from(POISON) * 0x1_0000_0001 };

        let poison = [POISON.to_le_bytes(); 64];
        let row = &poison.as_flattened()[..4 * self.kernel.lanes];
        (0..u64::from(size) / 4).try_for_each(|dword| memory.write(wave.private.base + dword * row.len() as u64, row))
    }

    fn set_system_sgprs(&self, wave: &mut Wave, [x, y, z]: [u32; 3], waves: u32) {
        let (kernel, index) = (self.kernel, wave.index as u32);
        if self.kernel.gpu.has(Feature::ArchitectedSGPRs) {
            let wanted = |axis: usize, id: u32| if kernel.system_sgprs[axis] { id } else { 0 };
            wave.set_word(TTMP + 7, wanted(1, y) & 0xffff | wanted(2, z) << 16);
            wave.set_word(TTMP + 8, index << 25);
            wave.set_word(TTMP + 9, x);
            return;
        }
        let wave_index = if self.kernel.gpu.generation() > 9 { index << 20 } else { 0 };
        let info = u32::from(index == 0) << 31 | wave_index | index << 6 | waves;
        let wave_offset = (wave.private.base - self.launch.scratch.base) as u32;
        let wants_offset = kernel.uses_scratch && !self.kernel.gpu.has(Feature::ArchitectedFlatScratch);
        let values = [x, y, z, info].into_iter().zip(kernel.system_sgprs).chain([(wave_offset, wants_offset)]);
        for (register, (value, _)) in (kernel.user_sgpr_count..).zip(values.filter(|(_, wanted)| *wanted)) {
            wave.set_word(register, value);
        }
    }
}

/// The buffer descriptor through which code for gfx10 and before reaches scratch: swizzled, with the lane as index.
fn scratch_descriptor(gpu: Gpu, base: u64, lanes: usize) -> u128 {
    const SWIZZLE: u64 = 1 << 63;
    const IDENTITY_CHANNELS: u32 = 0xfac;
    const ADD_LANE: u32 = 1 << 23;
    let index_stride = (lanes.ilog2() - 3) << 21;
    // 32-bit unsigned elements; on gfx10 also the resource level, and a range check that only tests for no records.
    let format = if gpu.generation() == 9 { 4 << 12 | 4 << 15 | 1 << 19 } else { 20 << 12 | 1 << 24 | 2 << 28 };
    u128::from(base | SWIZZLE)
        | u128::from(u32::MAX) << 64
        | u128::from(IDENTITY_CHANNELS | format | index_stride | ADD_LANE) << 96
}
