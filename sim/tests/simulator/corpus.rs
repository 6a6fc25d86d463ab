//! Real kernels, with made-up arguments. They compute nothing that we can check, but all were built to run, so none may
//! stop for a missing wait, a register that it lacks, a bad descriptor or an unknown instruction.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use isa::{Decoder, Processor};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian as LE, Object, ObjectSection, ObjectSymbol};
use rjitsu_sim::{Dispatch, Machine, Options, Reason};
use rmpv::Value;

use crate::support::{Single, dev_dir, entries};

/// Each processor that the corpus has code for, and its files.
fn targets() -> Vec<(&'static Processor, Vec<std::path::PathBuf>)> {
    let folders = entries(&dev_dir().join("corpus"));
    let targets: Vec<_> = folders
        .iter()
        .filter_map(|folder| Some((Processor::by_name(folder.file_name()?.to_str()?)?, entries(folder))))
        .collect();
    assert!(targets.len() >= 12, "the corpus is incomplete: use scripts/test");
    targets
}

#[test]
fn each_form_of_instruction_that_occurs_executes() {
    let mut missing = BTreeMap::new();
    for (processor, files) in targets() {
        let (decoder, mut seen) = (Decoder::of(processor.mode()), HashSet::new());
        let mut single = Single::new(processor.mode(), 102);
        for bytes in files.iter().map(|file| std::fs::read(file).unwrap()) {
            let file = ElfFile64::<LE>::parse(&*bytes).unwrap();
            let mut code = file.section_by_name(".text").map_or(&[][..], |text| text.data().unwrap());
            while !code.is_empty() {
                // Zeros pad between kernels.
                let inst = decoder.decode(code).ok().filter(|_| code[..4] != [0; 4]);
                if let Some(inst) = inst.filter(|inst| seen.insert(inst.form()))
                    && let Some(reason @ (Reason::Unimplemented(_) | Reason::IllegalInstruction)) = single.run(inst)
                {
                    missing.insert(format!("{processor} {inst}"), reason.to_string());
                }
                code = &code[inst.map_or(4, |inst| inst.size())..];
            }
        }
        assert!(seen.len() > 200, "{processor} has only {} forms", seen.len());
    }
    assert!(missing.is_empty(), "{missing:#?}");
}

fn kernels_of(bytes: &[u8]) -> Vec<Value> {
    let file = ElfFile64::<LE>::parse(bytes).unwrap();
    // rocPRIM has kernels that must never be launched. They have no body, and run on into whatever follows.
    let empty: HashSet<_> = file
        .dynamic_symbols()
        .filter(|symbol| symbol.size() < 32)
        .map(|symbol| symbol.name().unwrap())
        .filter(|name| name.contains("rocprim"))
        .collect();
    let mut kernels = Vec::new();
    for mut notes in file.elf_program_headers().iter().filter_map(|segment| segment.notes(LE, bytes).unwrap()) {
        while let Some(note) = notes.next().unwrap() {
            let metadata = rmpv::decode::read_value(&mut note.desc()).unwrap_or(Value::Nil);
            kernels.extend(metadata["amdhsa.kernels"].as_array().into_iter().flatten().cloned());
        }
    }
    kernels.retain(|kernel| !empty.contains(kernel[".name"].as_str().unwrap()));
    kernels
}

/// Buffers lie far apart, and every number is 64 or, where it could be a high half, 0.
fn arguments(kernel: &Value, workgroup: u64) -> Vec<u8> {
    let mut bytes = vec![0; kernel[".kernarg_segment_size"].as_u64().unwrap() as usize];
    for (index, argument) in kernel[".args"].as_array().into_iter().flatten().enumerate() {
        let value = match argument[".value_kind"].as_str().unwrap() {
            "global_buffer" => (index as u64 + 1) << 36,
            "by_value" => 64,
            "hidden_group_size_x" => workgroup,
            kind => u64::from(kind.starts_with("hidden_group_size") || kind.starts_with("hidden_block_count")),
        };
        let [offset, size] = [".offset", ".size"].map(|key| argument[key].as_u64().unwrap() as usize);
        bytes
            .iter_mut()
            .skip(offset)
            .take(size)
            .zip(value.to_le_bytes().into_iter().cycle())
            .for_each(|(to, from)| *to = from);
    }
    bytes
}

/// Runs some of a file's kernels. Returns the number that finished, and adds to `faults` what must not happen.
fn run_blind(processor: &Processor, path: &Path, sample: usize, faults: &mut Vec<String>) -> usize {
    let (bytes, options) = (std::fs::read(path).unwrap(), Options { step_limit: Some(50_000), ..Options::default() });
    let mut machine = Machine::new(processor.name.parse().unwrap(), options).unwrap();
    machine.map_on_demand(|_, page| {
        page.iter_mut().step_by(8).enumerate().for_each(|(index, byte)| *byte = index as u8 % 5)
    });
    let module = machine.load(&bytes).unwrap();
    let mut finished = 0;
    for kernel in fastrand::Rng::with_seed(1).choose_multiple(kernels_of(&bytes), sample) {
        let size = kernel[".max_flat_workgroup_size"].as_u64().unwrap().min(256);
        let dispatch = Dispatch {
            grid: [size as u32, 1, 1],
            workgroup: [size as u16, 1, 1],
            kernargs: &arguments(&kernel, size),
            dynamic_lds: processor
                .lds_limit()
                .saturating_sub(kernel[".group_segment_fixed_size"].as_u64().unwrap() as u32),
            dynamic_stack: 0,
        };
        match machine.run(module.symbol(kernel[".symbol"].as_str().unwrap()).unwrap(), &dispatch) {
            Ok(_) => finished += 1,
            Err(stop) => match &stop.reason {
                // Nonsense arguments can lead to these.
                Reason::StepLimit(_) | Reason::Trap(_) | Reason::MemoryFault { .. } => {}
                Reason::LdsOutOfRange { .. } | Reason::ScratchOutOfRange { .. } => {}
                // ggml has kernels for GPUs with more LDS, which it does not launch on these.
                Reason::TooMuchLds { .. } => {}
                Reason::Undefined(what) if what.contains("atomic's address") => {}
                // A real fault: clang 21 writes half of a register while a load fills the other half, which LLVM 22
                // knows to be unsafe on gfx11.
                Reason::UseBeforeWait { .. }
                    if path.to_string_lossy().contains("gfx1100/ggml") && stop.to_string().contains("v_mov_b16") => {}
                _ => faults.push(format!("{}: {stop}", path.display())),
            },
        }
    }
    finished
}

#[test]
fn real_kernels_pass_the_strict_checks() {
    let sample = std::env::var("RJITSU_TEST_SAMPLE").map_or(8, |count| count.parse().unwrap());
    let mut faults = Vec::new();
    for (processor, files) in targets() {
        let finished: usize = files.iter().map(|file| run_blind(processor, file, sample, &mut faults)).sum();
        println!("{processor}: {finished} kernels ran to their end");
        assert!(finished >= 10, "only {finished} kernels for {processor} ran to their end");
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
