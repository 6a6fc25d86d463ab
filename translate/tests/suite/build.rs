//! Makes code objects from assembly, with LLVM.

use std::{fmt::Write, fs, path::Path, process::Command};

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    /// The kernel starts with the address of its arguments in `s[0:1]`.
    pub code: String,
    pub vgprs: u16,
    pub agprs: u16,
    pub sgprs: u16,
    pub lds: u32,
    pub private: u32,
    pub dynamic_stack: bool,
    pub largest_workgroup: u32,
    /// More directives for the descriptor.
    pub directives: String,
}

impl Kernel {
    pub fn new(name: &str, code: &str) -> Self {
        Self {
            name: name.into(),
            code: code.into(),
            vgprs: 8,
            agprs: 0,
            sgprs: 40,
            lds: 0,
            private: 0,
            dynamic_stack: false,
            largest_workgroup: 64,
            directives: String::new(),
        }
    }

    fn total_vgprs(&self) -> u16 {
        if self.agprs == 0 { self.vgprs } else { self.vgprs.next_multiple_of(4) + self.agprs }
    }

    pub fn descriptor(&self) -> String {
        let Self { name, sgprs, lds, private, directives, .. } = self;
        format!(
            ".rodata\n.p2align 6\n.amdhsa_kernel {name}
            .amdhsa_next_free_vgpr {}\n.amdhsa_accum_offset {}\n.amdhsa_next_free_sgpr {sgprs}
            .amdhsa_group_segment_fixed_size {lds}\n.amdhsa_private_segment_fixed_size {private}
            .amdhsa_enable_private_segment {}\n{}
            .amdhsa_kernarg_size 16\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_float_denorm_mode_32 3
            {directives}\n.end_amdhsa_kernel\n",
            self.total_vgprs(),
            self.vgprs.next_multiple_of(4),
            u8::from(*private > 0 || self.dynamic_stack),
            if self.dynamic_stack { ".amdhsa_uses_dynamic_stack 1" } else { "" },
        )
    }

    fn metadata(&self) -> String {
        let Self { name, agprs, lds, private, dynamic_stack, largest_workgroup, .. } = self;
        format!(
            "  - {{ .name: {name}, .symbol: {name}.kd, .kernarg_segment_size: 16, .kernarg_segment_align: 8, \
            .group_segment_fixed_size: {lds}, .private_segment_fixed_size: {private}, .wavefront_size: 64, \
            .sgpr_count: {}, .vgpr_count: {}, .agpr_count: {agprs}, .uses_dynamic_stack: {dynamic_stack}, \
            .max_flat_workgroup_size: {largest_workgroup} }}\n",
            self.sgprs + 6,
            self.total_vgprs(),
        )
    }
}

/// A function with a symbol that gives its size.
pub fn function(name: &str, code: &str) -> String {
    format!(".text\n.type {name},@function\n{name}:\n{code}\n.size {name}, .-{name}\n")
}

/// Descriptors and metadata for kernels whose code is in `text`.
pub fn source_with(target: &str, text: &str, kernels: &[Kernel]) -> String {
    let mut source = format!("{text}\n.text\n.p2align 6\n.fill 256, 4, 0xbf800000\n");
    kernels.iter().for_each(|kernel| source += &kernel.descriptor());
    write!(source, ".amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.target: amdgcn-amd-amdhsa--{target}\n")
        .unwrap();
    source += if kernels.is_empty() { "amdhsa.kernels: []\n" } else { "amdhsa.kernels:\n" };
    kernels.iter().for_each(|kernel| source += &kernel.metadata());
    source + "...\n.end_amdgpu_metadata\n"
}

/// The kernels, and then `rest`.
pub fn source(target: &str, kernels: &[Kernel], rest: &str) -> String {
    let code = |Kernel { name, code, .. }: &Kernel| {
        format!(".text\n.p2align 8\n.globl {name}\n.protected {name}\n{}", function(name, code))
    };
    source_with(target, &(kernels.iter().map(code).collect::<String>() + rest), kernels)
}

/// Runs one of LLVM's tools, and gives what it prints.
pub fn llvm(tool: &str, arguments: &[&str], folder: &Path) -> String {
    let output = Command::new(format!("{tool}-22")).args(arguments).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("{tool}-22 must be installed: {error}"));
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaints.is_empty(), "{tool}: {complaints:.2000}");
    String::from_utf8_lossy(&output.stdout).into()
}

pub fn link_with(target: &str, source: &str, assembler: &[&str], linker: &[&str]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in.s"), source).unwrap();
    let processor = format!("-mcpu={target}");
    let usual = ["-triple=amdgcn-amd-amdhsa", &processor, "-filetype=obj", "in.s", "-o", "in.o"];
    llvm("llvm-mc", &[&usual, assembler].concat(), folder.path());
    llvm("ld.lld", &[&["-shared", "in.o", "-o", "out.co"], linker].concat(), folder.path());
    fs::read(folder.path().join("out.co")).unwrap()
}

pub fn link(target: &str, source: &str) -> Vec<u8> {
    link_with(target, source, &[], &[])
}

/// What one of LLVM's tools prints of an image.
pub fn inspect(tool: &str, arguments: &[&str], image: &[u8]) -> String {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("image.co"), image).unwrap();
    llvm(tool, &[arguments, &["image.co"]].concat(), folder.path())
}
