//! Runs dispatches: checks the launch, starts the waves, takes them in turns, and explains a stop.

mod code;
pub(crate) mod context;
mod descriptor;
mod image;
mod launch;
pub(crate) mod lds;
mod scheduler;
pub(crate) mod waits;
pub(crate) mod wave;

use std::collections::HashMap;

use isa::Processor;
use object::elf::{STT_FUNC, STT_OBJECT};

use code::Code;
use context::Device;
pub(crate) use descriptor::{Kernel, Packet};
pub(crate) use image::TRUE_MACHINE_OFFSET;
use image::{Image, Machines};
pub(crate) use launch::{Launch, Scratch};
use scheduler::{Culprit, Failure, Workgroup};

use crate::Gpu;
use crate::memory::{Memory, Platform};
use crate::stop::{Location, Reason, Stop};

/// How the emulator behaves where hardware has a choice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// Decides the order in which waves take turns. The same seed gives the same run.
    pub seed: u64,
    /// Stop on a use before its wait and on LDS beyond the allocation, and keep data in caches for as long as the code
    /// allows. Without it memory is always coherent, and such LDS accesses read zeros and write nothing. On by default.
    pub strict: bool,
    /// Preload kernel arguments and enter at the second entry point, as current firmware does. On by default.
    pub preload: bool,
    /// Stop a dispatch after this many wave instructions.
    pub step_limit: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Self { seed: 0, strict: true, preload: true, step_limit: None }
    }
}

/// What a dispatch that finished has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statistics {
    /// Instructions executed, each counted once for a whole wave.
    pub instructions: u64,
    /// How many different instructions of the code those were.
    pub distinct_instructions: u64,
}

/// The lane loops are compiled for AVX2 and FMA. No `Emulator` may run unless this has passed.
pub(crate) fn check_cpu() -> Result<(), String> {
    let capable = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    if capable { Ok(()) } else { Err("the simulator needs a CPU with AVX2 and FMA".into()) }
}

pub(crate) struct Emulator {
    gpu: Gpu,
    options: Options,
    device: Device,
    code: Code,
    /// What each descriptor's image was built for, since finding them means searching memory.
    machines: HashMap<u64, Option<Machines>>,
    /// Finished workgroups, whose storage the next ones reuse. Boxes, because they are large and change lists often.
    #[allow(clippy::vec_box)]
    idle: Vec<Box<Workgroup>>,
}

impl Emulator {
    pub fn new(gpu: Gpu, options: Options) -> Self {
        let device = Device {
            gpu,
            strict: options.strict,
            clock: 0,
            global_barriers: [Default::default(); _],
            buffers: Default::default(),
        };
        Self { gpu, options, device, code: Code::default(), machines: HashMap::new(), idle: Vec::new() }
    }

    /// Code in memory may have changed.
    pub fn forget_code(&mut self) {
        self.code = Code::default();
        self.machines.clear();
    }

    /// Reads the descriptor at `address`, and checks that its code is for this GPU.
    pub fn kernel(&mut self, platform: &dyn Platform, address: u64) -> Result<Kernel, Stop> {
        let memory = &mut Memory::new(platform);
        let machines =
            *self.machines.entry(address).or_insert_with(|| Some(Image::containing(memory, address)?.machines));
        let kernel = self.runner(machines).and_then(|gpu| {
            Kernel::parse(gpu, address, &memory.read_array(address).map_err(|fault| *fault)?, machines.is_none())
        });
        kernel.map_err(|reason| self.explain(memory, address, Failure { reason, culprit: None }))
    }

    /// The processor that runs an image's code. It differs from the GPU only where one stands in for another.
    fn runner(&self, machines: Option<Machines>) -> Result<Gpu, Reason> {
        // Code without an image is ROCr's own, for the GPU that it believes it has.
        let Some(machines) = machines else { return Ok(self.gpu.stand_in()) };
        match machines.map(Processor::by_machine) {
            [_, Some(truth)] if self.gpu.with_processor(truth).stand_in() == self.gpu.stand_in() => {
                Ok(self.gpu.with_processor(truth))
            }
            [Some(label), _] if label.covers(self.gpu.processor) => Ok(self.gpu),
            [label, _] => {
                Err(Reason::WrongIsa { image: label.map_or("an unknown processor", |label| label.name).into() })
            }
        }
    }

    /// Checks that the packet suits the kernel and the GPU. It comes before `run`, and before scratch is sought.
    pub fn admit(&self, platform: &dyn Platform, kernel: &Kernel, packet: &Packet) -> Result<(), Stop> {
        let refuse =
            |reason| self.explain(&mut Memory::new(platform), packet.kernel_object, Failure { reason, culprit: None });
        kernel.admit(packet).map_err(refuse)
    }

    pub fn run(&mut self, platform: &dyn Platform, kernel: &Kernel, launch: &Launch) -> Result<Statistics, Stop> {
        let memory = &mut Memory::new(platform);
        self.schedule(memory, kernel, launch)
            .map_err(|failure| self.explain(memory, launch.packet.kernel_object, failure))
    }

    fn explain(&self, memory: &mut Memory, descriptor: u64, Failure { reason, culprit }: Failure) -> Stop {
        let symbol =
            Image::containing(memory, descriptor).and_then(|image| image.symbol(memory, STT_OBJECT, descriptor));
        let kernel = symbol.map_or(format!("{descriptor:#x}"), |(name, _)| name.trim_end_matches(".kd").into());
        let location = culprit.map(|Culprit { pc, setting, workgroup, wave }| {
            let image = Image::containing(memory, pc);
            Box::new(Location {
                address: pc.wrapping_sub(image.as_ref().map_or(0, |image| image.bias)),
                symbol: image.and_then(|image| image.symbol(memory, STT_FUNC, pc)),
                instruction: code::describe(memory, self.device.gpu, setting, pc),
                workgroup,
                wave,
            })
        });
        Stop { gpu: self.gpu.name(), kernel, location, reason }
    }
}
