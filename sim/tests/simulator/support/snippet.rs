//! A few lines of assembly, made into a kernel by LLVM and run on a `Machine`.

use std::process::Command;

use isa::{Feature, Processor};
use rjitsu_sim::{Dispatch, Machine, Options, Reason, Stop};

use super::run_tool;

/// By register, then by work-item.
pub type Registers = Vec<Vec<u32>>;

/// The code starts with its inputs in `v0` and up, a page of memory at `s[2:3]`, the work-item's id in `v63` and the
/// workgroup's in `s8`. The page's bytes count up from 0, modulo 256. `s[20:25]` and `v62` are the harness's own.
/// `WAIT` stands for a wait for everything, and `;` ends a line.
#[derive(Clone)]
pub struct Snippet {
    processor: &'static Processor,
    code: String,
    directives: Vec<String>,
    inputs: Registers,
    lanes: usize,
    waves: usize,
    groups: usize,
    registers: usize,
    pub options: Options,
}

impl Snippet {
    pub fn new(gpu: &str, code: &str) -> Self {
        let processor = Processor::by_name(gpu).unwrap();
        Self {
            processor,
            code: code.into(),
            directives: Vec::new(),
            inputs: Vec::new(),
            lanes: processor.mode().lanes() as usize,
            waves: 1,
            groups: 1,
            registers: 8,
            options: Options { step_limit: Some(1_000_000), ..Options::default() },
        }
    }

    pub fn lanes(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    pub fn size(self, waves: usize, groups: usize) -> Self {
        Self { waves, groups, ..self }
    }

    /// An `.amdhsa_` directive, without that prefix. It replaces the harness's own.
    pub fn directive(mut self, directive: &str) -> Self {
        self.directives.push(directive.into());
        self
    }

    /// Fills the next register, from each lane's number.
    pub fn input(mut self, value: impl Fn(u32) -> u32) -> Self {
        self.inputs.push((0..64).map(value).collect());
        self.registers = self.registers.max(self.inputs.len());
        self
    }

    /// Fills the next registers, alike in all lanes.
    pub fn uniform(self, values: &[u32]) -> Self {
        values.iter().fold(self, |snippet, &value| snippet.input(|_| value))
    }

    pub fn code_object(&self) -> Vec<u8> {
        let gfx12 = self.processor.generation() == 12;
        let items = self.lanes * self.waves * self.groups;
        let each = |line: &str| -> String {
            let line = |register| {
                format!("{}; v_add_nc_u32 v62, {}, v62;", line.replace('#', &format!("v{register}")), 4 * items)
            };
            let start = format!(
                "s_mul_i32 s22, s23, {}; v_add_nc_u32 v62, s22, v63; v_lshlrev_b32 v62, 2, v62;",
                items / self.groups
            );
            start + &(0..self.registers).map(line).collect::<String>()
        };
        let body = format!(
            "s_mov_b32 s8, {}; s_mov_b32 s23, s8; s_mov_b64 s[24:25], exec; v_mov_b32 v63, v0;
             s_load_dwordx2 s[20:21], s[0:1], 0; s_load_dwordx2 s[2:3], s[0:1], 8; WAIT;
             {} WAIT; {}; s_mov_b64 exec, s[24:25]; WAIT; {} s_endpgm",
            if gfx12 { "ttmp9" } else { "s2" },
            each("global_load_dword #, v62, s[20:21]"),
            self.code,
            each("global_store_dword v62, #, s[20:21]"),
        );
        let wait = ["s_waitcnt 0", "s_waitcnt 0; s_waitcnt_vscnt null, 0", "s_wait_idle"]
            [usize::from(self.processor.generation() - 8) / 2];
        let add = if self.processor.generation() == 9 { "v_add_u32" } else { "v_add_nc_u32" };
        let body = body.replace("WAIT", wait).replace("v_add_nc_u32", add).replace(';', "\n");

        let mut directives: Vec<&str> = self.directives.iter().map(String::as_str).collect();
        let defaults = [
            ("user_sgpr_kernarg_segment_ptr 1", true),
            ("next_free_vgpr 72", true),
            ("next_free_sgpr 32", true),
            ("group_segment_fixed_size 4096", true),
            ("float_denorm_mode_32 3", true),
            ("accum_offset 64", self.processor.has(Feature::GFX90AInsts)),
            (&format!("wavefront_size32 {}", u8::from(self.lanes == 32)), self.processor.generation() > 9),
        ];
        for (default, _) in defaults.into_iter().filter(|(_, applies)| *applies) {
            if !self.directives.iter().any(|given| given.split(' ').next() == default.split(' ').next()) {
                directives.push(default);
            }
        }
        assemble(self.processor.name, self.lanes, &body, &directives)
    }

    /// Runs an object that `code_object` made, perhaps for another processor or with changes.
    pub fn run_object(&self, code_object: &[u8]) -> Result<Registers, Stop> {
        let mut machine = Machine::new(self.processor.name.parse().unwrap(), self.options).unwrap();
        let kernel = machine.load(code_object).unwrap().kernel("test").unwrap();
        let (size, items) = (self.lanes * self.waves, self.lanes * self.waves * self.groups);
        let input = |index: usize| self.inputs.get(index / items).map_or(0, |values| values[index % self.lanes]);
        let registers =
            machine.upload(&(0..self.registers * items).map(input).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
        let page = machine.upload(&std::array::from_fn::<u8, 4096, _>(|index| index as u8));
        let kernargs = [registers, page].map(u64::to_le_bytes).concat();
        machine.run(
            kernel,
            &Dispatch {
                grid: [items as u32, 1, 1],
                workgroup: [size as u16, 1, 1],
                kernargs: &kernargs,
                ..Dispatch::default()
            },
        )?;
        let bytes = machine.read(registers, 4 * self.registers * items).unwrap();
        Ok(bytes
            .as_chunks()
            .0
            .chunks(items)
            .map(|row| row.iter().map(|word| u32::from_le_bytes(*word)).collect())
            .collect())
    }

    pub fn try_run(&self) -> Result<Registers, Stop> {
        self.run_object(&self.code_object())
    }

    #[track_caller]
    pub fn run(&self) -> Registers {
        self.try_run().unwrap_or_else(|stop| panic!("{stop}\nin: {}", self.code))
    }

    /// Lane 0 of each register.
    #[track_caller]
    pub fn first_lane(&self) -> Vec<u32> {
        self.run().iter().map(|row| row[0]).collect()
    }

    #[track_caller]
    pub fn stops(&self) -> Reason {
        self.try_run()
            .map(drop)
            .expect_err(&format!("on {}, this ran to its end: {}", self.processor, self.code))
            .reason
    }
}

/// A code object with one kernel, `test`. The directives have no `.amdhsa_` prefix.
pub fn assemble(gpu: &str, lanes: usize, body: &str, directives: &[&str]) -> Vec<u8> {
    let processor = Processor::by_name(gpu).unwrap();
    let source = format!(
        ".text\n.globl test\n.protected test\n.p2align 8\n.type test,@function\ntest:\n{body}\n\
         .rodata\n.p2align 6\n.amdhsa_kernel test\n.amdhsa_{}\n.end_amdhsa_kernel\n",
        directives.join("\n.amdhsa_")
    );
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("test.s"), source).unwrap();
    let true16 = if processor.generation() >= 11 { ",+real-true16" } else { "" };
    let mut assembler = Command::new("llvm-mc-22");
    assembler.args([format!("-mcpu={processor}"), format!("-mattr=+wavefrontsize{lanes}{true16}")]);
    run_tool(
        assembler.args(["-triple=amdgcn-amd-amdhsa", "-filetype=obj", "test.s", "-o", "test.o"]).current_dir(&folder),
    );
    run_tool(Command::new("ld.lld-22").args(["-shared", "test.o", "-o", "test.co"]).current_dir(&folder));
    std::fs::read(folder.path().join("test.co")).unwrap()
}
