//! What instructions do. Each is compiled once, into a closure that has its operands and modes built in.
//!
//! Behaviour is chosen by the mnemonic's text, whose parts name the operation and the types. That is how one table
//! row serves every processor and every spelling.

mod access;
mod control;
mod matrix;
mod operand;
mod salu;
mod valu;

use isa::{Encoding, Feature, Flags, Inst, Role};

use crate::Gpu;
use crate::emulator::context::Context;
use crate::emulator::waits::Masks;
use crate::emulator::wave::Setting;
use crate::stop::{Fault, Reason};
pub(crate) use access::InFlight;
use operand::Site;

type Run = Box<dyn Fn(&mut Context) -> Result<(), Fault>>;

/// Boxes an instruction's behaviour. The bound lets closures leave out their types.
fn run(behaviour: impl Fn(&mut Context) -> Result<(), Fault> + 'static) -> Result<Run, Fault> {
    Ok(Box::new(behaviour))
}

fn nothing() -> Result<Run, Fault> {
    run(|_| Ok(()))
}

/// Working space, kept so that no instruction allocates or clears any.
#[derive(Default)]
pub(crate) struct Buffers {
    alu: Box<valu::Buffers>,

    matrices: matrix::Buffers,
}

pub(crate) struct Op {
    /// When it runs, the wave's `pc` is already that of the next instruction.
    pub run: Run,
    pub size: u64,
    /// The registers that must not be blocked.
    pub registers: Masks,
}

pub(crate) fn compile(inst: Inst, gpu: Gpu, setting: Setting, address: u64) -> Result<Op, Fault> {
    let site = Site { inst, gpu, setting, address };
    let (encoding, size) = (inst.encoding(), inst.size() as u64);
    if setting.skip_vector && !encoding.is_scalar_alu() && encoding != Encoding::Smem {
        return Ok(Op { run: nothing()?, size, registers: Masks::new() });
    }
    site.check_alignment()?;
    let mut behaviour = match encoding {
        Encoding::Smem => access::scalar::compile(&site),
        Encoding::Ds => access::ds::compile(&site),
        Encoding::Buffer | Encoding::Flat | Encoding::Global | Encoding::Scratch => access::vector::compile(&site),
        _ if encoding.is_scalar_alu() => {
            control::compile(&site).or_else(|| salu::compile(&site)).unwrap_or_else(|| valu::compile(&site))
        }
        _ if inst.flags().contains(Flags::MATRIX) => matrix::compile(&site),
        _ if encoding.is_vector_alu() => valu::compile(&site),
        _ => Err(site.unimplemented()),
    }?;
    // While gfx9 indexes registers, M0 holds the index.
    if gpu.has(Feature::VGPRIndexMode) && inst.reg(Role::Sdst).or(inst.reg(Role::Vdst)) == Some(isa::Reg::M0) {
        behaviour = run(move |cx| behaviour(cx).map(|()| cx.wave.refresh_setting(&gpu)))?;
    }
    let halves = site.halves();
    if !halves.is_empty() {
        behaviour = run(move |cx| {
            halves.iter().try_for_each(|&half| cx.wave.waits.check_half(half)).and_then(|()| behaviour(cx))
        })?;
    }
    Ok(Op { run: behaviour, size, registers: site.registers() })
}

/// Tells whether the emulator can execute an instruction, without running it. A fuzzer can ask before it tries.
pub fn check_instruction(inst: Inst) -> Result<(), Reason> {
    let gpu = inst.mode().processor().name.parse().map_err(|_| Reason::Unimplemented("generic processors".into()))?;
    let setting = Setting { wave32: inst.mode().lanes() == 32, ..Setting::default() };
    compile(inst, gpu, setting, 0).map(drop).map_err(|fault| *fault)
}
