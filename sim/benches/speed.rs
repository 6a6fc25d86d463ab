//! How many wave instructions a second the emulator runs, on one core and with all strict checks on.

use std::error::Error;
use std::process::Command;

use rjitsu_sim::{Dispatch, Machine, Options};

/// This thread's own time, so that a busy machine matters less.
fn cpu_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

fn compile(gpu: &str) -> Result<Vec<u8>, Box<dyn Error>> {
    let output = tempfile::NamedTempFile::new()?;
    let mut hipcc = Command::new("../scripts/hipcc");
    hipcc.args(["-O2", &format!("--offload-arch={gpu}"), "--cuda-device-only", "--no-gpu-bundle-output", "-c"]);
    if !hipcc.args(["benches/kernels.hip", "-o"]).arg(output.path()).status()?.success() {
        return Err("cannot compile the kernels".into());
    }
    Ok(std::fs::read(output.path())?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let only = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let numbers: Vec<u8> = (0..1 << 20).flat_map(|index| (1.0 + (index % 977) as f32 / 1000.0).to_le_bytes()).collect();
    println!("{:10}{:20}{:>14}{:>20}", "GPU", "kernel", "instructions", "millions a second");
    for gpu in ["gfx942", "gfx1100"] {
        let mut machine = Machine::new(gpu.parse()?, Options::default())?;
        let module = machine.load(&compile(gpu)?)?;
        let kernargs = [machine.upload(&numbers), machine.upload(&numbers)].map(u64::to_le_bytes).concat();
        let dispatch =
            Dispatch { grid: [64 * 256, 1, 1], workgroup: [256, 1, 1], kernargs: &kernargs, ..Dispatch::default() };
        for (name, kernel) in module.kernels().filter(|(name, _)| only.as_ref().is_none_or(|only| only == name)) {
            let (mut instructions, mut quickest) = (0, f64::INFINITY);
            for _ in 0..3 {
                let start = cpu_seconds();
                instructions = machine.run(kernel, &dispatch)?.instructions;
                quickest = quickest.min(cpu_seconds() - start);
            }
            println!("{gpu:10}{name:20}{instructions:>14}{:>20.1}", instructions as f64 / quickest / 1e6);
        }
    }
    Ok(())
}
