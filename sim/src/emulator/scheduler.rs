//! Keeps several workgroups resident and gives their waves turns, in an order that follows from the seed.

use fastrand::Rng;

use super::context::{Context, Group};
use super::descriptor::Kernel;
use super::launch::{Launch, Launcher};
use super::wave::{Setting, Status, Wave};
use super::{Emulator, Statistics};
use crate::gpu::{COMPUTE_UNITS, WAVES_PER_UNIT};
use crate::memory::Memory;
use crate::ops::InFlight;
use crate::stop::{Fault, Reason};

/// After this many instructions of a workgroup, what it has written becomes visible even if it never said so.
/// Otherwise a relaxed store followed by a spin would never arrive.
const WRITE_DELAY: u64 = 1 << 16;

#[derive(Default)]
pub(super) struct Workgroup {
    shared: Group,
    waves: Vec<Wave>,
    in_flight: Vec<InFlight>,
    /// Its place among the resident workgroups, which decides where its scratch lies.
    slot: usize,
    since_write_back: u64,
}

/// The wave that was running when a dispatch stopped.
pub(super) struct Culprit {
    pub pc: u64,
    pub setting: Setting,
    pub workgroup: [u32; 3],
    pub wave: usize,
}

pub(super) struct Failure {
    pub reason: Reason,
    pub culprit: Option<Culprit>,
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self { reason: *fault, culprit: None }
    }
}

impl Workgroup {
    fn blame(&self, wave: usize, reason: Reason) -> Failure {
        let Wave { pc, setting, .. } = self.waves[wave];
        Failure { reason, culprit: Some(Culprit { pc, setting, workgroup: self.shared.id, wave }) }
    }

    /// Completes the barrier if all waves that are left have signalled it.
    fn settle_barrier(&mut self) {
        if self.shared.signalled == 0 || self.shared.signalled < self.shared.live {
            return;
        }
        self.shared.signalled = 0;
        for wave in &mut self.waves {
            wave.barrier_signalled = false;
            match wave.status {
                Status::AtBarrier => wave.status = Status::Running,
                _ => wave.barrier_complete = true,
            }
        }
    }

    /// One of the waves with this status.
    fn pick(&self, status: Status, random: &mut Rng) -> Option<usize> {
        let (first, count) = (random.usize(..self.waves.len()), self.waves.len());
        (first..first + count).map(|index| index % count).find(|&index| self.waves[index].status == status)
    }
}

impl Emulator {
    pub(super) fn schedule(
        &mut self,
        memory: &mut Memory,
        kernel: &Kernel,
        launch: &Launch,
    ) -> Result<Statistics, Failure> {
        let (gpu, packet) = (kernel.gpu, &launch.packet);
        self.device.gpu = gpu;
        let launcher = Launcher::new(self.options, kernel, launch, memory)?;
        let waves = (packet.work_items() as usize).div_ceil(kernel.lanes);
        let lds = packet.group_size.next_multiple_of(gpu.lds_granule());

        // At least as many as HIP's occupancy query promises, or a cooperative launch would never finish.
        let by_waves = COMPUTE_UNITS * WAVES_PER_UNIT / waves;
        let by_lds = COMPUTE_UNITS * (gpu.processor.lds_limit() / packet.group_size.max(1)) as usize;
        let by_scratch = if packet.private_size == 0 { usize::MAX } else { launch.scratch.waves / waves };
        if by_scratch == 0 {
            return Err(Box::new(Reason::Undefined("the queue's scratch cannot hold one workgroup".into())).into());
        }
        let mut free_slots: Vec<usize> = (0..by_waves.min(by_lds).min(by_scratch)).rev().collect();

        let [width, height, depth] = std::array::from_fn(|axis| packet.grid[axis].div_ceil(packet.workgroup[axis]));
        let mut ids = (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])));
        let mut resident: Vec<Box<Workgroup>> = Vec::new();
        let mut random = Rng::with_seed(self.options.seed);
        let (mut instructions, mut next_arrival) = (0, 0);
        self.code.start_dispatch();
        loop {
            // The first few start together. More come only while those last, which keeps the host's caches warm.
            if !free_slots.is_empty()
                && (resident.len() < COMPUTE_UNITS || instructions >= next_arrival)
                && let Some(id) = ids.next()
            {
                let mut group = self.idle.pop().unwrap_or_default();
                (group.slot, group.since_write_back) = (free_slots.pop().unwrap_or_default(), 0);
                let count = (launcher.extent(id).iter().product::<u32>() as usize).div_ceil(kernel.lanes);
                (group.shared.id, group.shared.live, group.shared.signalled) = (id, count, 0);
                group.shared.lds.reset(lds, self.options.strict);
                group.shared.held_stores.resize_with(count, Default::default);
                group.waves.resize_with(count, Wave::default);
                group.in_flight.resize_with(count, InFlight::default);
                for (index, wave) in group.waves.iter_mut().enumerate() {
                    launcher.start(wave, id, index, group.slot * waves + index, memory)?;
                }
                resident.push(group);
                next_arrival = instructions + WRITE_DELAY;
                continue;
            }
            if resident.is_empty() {
                return Ok(Statistics { instructions, distinct_instructions: self.code.reached });
            }

            let place = random.usize(..resident.len());
            let group = &mut resident[place];
            instructions += self.take_turn(memory, group, &mut random, instructions)?;
            if group.shared.live == 0 {
                group.shared.caches.drain(memory)?;
                free_slots.push(group.slot);
                self.idle.push(resident.swap_remove(place));
                next_arrival = instructions + WRITE_DELAY;
            }
        }
    }

    /// Runs one wave of the workgroup for a while, and returns the number of instructions.
    fn take_turn(
        &mut self,
        memory: &mut Memory,
        group: &mut Workgroup,
        random: &mut Rng,
        so_far: u64,
    ) -> Result<u64, Failure> {
        let Some(index) = group.pick(Status::Running, random) else {
            return Err(group.blame(group.pick(Status::AtBarrier, random).unwrap_or(0), Reason::Deadlock));
        };
        let limit = self.options.step_limit.unwrap_or(u64::MAX);
        if so_far >= limit {
            return Err(group.blame(index, Reason::StepLimit(limit)));
        }
        if memory.platform.cancelled() {
            return Err(group.blame(index, Reason::Cancelled));
        }

        // Turns of all lengths are as likely, from one instruction up: short ones find races, and long ones are quick.
        let longest = 1 << random.u32(..12);
        let budget = random.u64(1..=longest).min(limit - so_far);
        let (wave, in_flight, shared) = (&mut group.waves[index], &mut group.in_flight[index], &mut group.shared);
        let turn = self.code.run(
            &mut Context { wave, in_flight, group: shared, device: &mut self.device, memory, yielded: false },
            budget,
        );
        turn.outcome.map_err(|fault| group.blame(index, *fault))?;
        self.device.clock += turn.executed;
        group.settle_barrier();

        group.since_write_back += turn.executed;
        if group.since_write_back >= WRITE_DELAY {
            for (wave, in_flight) in group.waves.iter_mut().zip(&mut group.in_flight) {
                in_flight.finish(wave, &mut group.shared, memory)?;
            }
            let Group { lds, held_stores, caches, .. } = &mut group.shared;
            held_stores.iter_mut().for_each(|store| lds.apply(store));
            caches.write_back(memory)?;
            group.since_write_back = 0;
        }
        Ok(turn.executed)
    }
}
