//! Runs instructions one at a time, where every address is valid.

use isa::{Feature, Inst, Mode};
use rjitsu_sim::{Dispatch, Machine, Options, Reason};

use super::assemble;

pub struct Single {
    machine: Machine,
    kernel: u64,
    /// Where the instruction goes.
    place: u64,
    lanes: u32,
}

impl Single {
    /// The first `cleared` SGPRs hold 0, and all other registers are poison.
    pub fn new(mode: Mode, cleared: u64) -> Self {
        let (processor, lanes) = (mode.processor(), mode.lanes());
        let wave_size = format!("wavefront_size32 {}", u8::from(lanes == 32));
        let unified = processor.has(Feature::GFX90AInsts);
        let mut directives = vec!["next_free_sgpr 102", "group_segment_fixed_size 4096"];
        directives.extend(if unified {
            &["next_free_vgpr 512", "accum_offset 256"][..]
        } else {
            &["next_free_vgpr 256"]
        });
        directives.extend((processor.generation() > 9).then_some(wave_size.as_str()));
        let body: String = (0..cleared).map(|index| format!("s_mov_b32 s{index}, 0\n")).collect();

        let options = Options { strict: false, step_limit: Some(cleared + 1), ..Options::default() };
        let mut machine = Machine::new(processor.name.parse().unwrap(), options).unwrap();
        machine.map_on_demand(|_, _| {});
        let module =
            machine.load(&assemble(processor.name, lanes as usize, &(body + ".fill 8, 4"), &directives)).unwrap();
        Self {
            machine,
            kernel: module.kernel("test").unwrap(),
            place: module.symbol("test").unwrap() + 4 * cleared,
            lanes,
        }
    }

    /// Why the instruction itself stopped, if it did.
    pub fn run(&mut self, inst: Inst) -> Option<Reason> {
        let mut bytes = Vec::new();
        inst.encode(&mut bytes);
        self.machine.write(self.place, &bytes).unwrap();
        let dispatch =
            Dispatch { grid: [self.lanes, 1, 1], workgroup: [self.lanes as u16, 1, 1], ..Dispatch::default() };
        let outcome =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.machine.run(self.kernel, &dispatch)));
        let stop = outcome.unwrap_or_else(|_| panic!("{inst} panicked on {:?}", inst.mode())).err();
        stop.map(|stop| stop.reason).filter(|reason| !matches!(reason, Reason::StepLimit(_)))
    }
}
