//! The GPU code that this process carries in its program and libraries.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use isa::Target;
use memmap2::Mmap;

use crate::bundle;

/// A library may have hundreds of bundles, nearly always for the same targets, and start-up waits for us.
const BUNDLES_PER_FILE: usize = 16;

/// Bundles that were all built for the same targets.
pub struct Code {
    /// The first file that has such a bundle.
    pub file: PathBuf,
    pub targets: Vec<String>,
}

impl Code {
    pub fn known_targets(&self) -> impl Iterator<Item = Target> {
        self.targets.iter().filter_map(|target| target.parse().ok())
    }

    /// Whether HIP finds something to load here for a GPU that it believes to be `device`.
    pub fn serves(&self, device: Target) -> bool {
        // HIP compiles SPIR-V for whatever device it sees.
        self.targets.iter().any(|target| target == "amdgcnspirv") || self.known_targets().any(|t| t.runs_on(device))
    }
}

#[derive(Default)]
pub struct Carried {
    pub code: Vec<Code>,
    pub uses_hip: bool,
}

impl Carried {
    pub fn by_this_process() -> Self {
        let mut carried = Self::default();
        for file in executable_files() {
            carried.uses_hip |= file.file_name().is_some_and(|name| name.as_bytes().starts_with(b"libamdhip64"));
            carried.add(&file);
        }
        carried
    }

    fn add(&mut self, file: &Path) {
        // SAFETY: the file is mapped as code already, so changing it would break the process anyway.
        let Ok(elf) = File::open(file).and_then(|file| unsafe { Mmap::map(&file) }) else { return };
        for targets in bundle::targets(bundle::fat_binary(&elf).unwrap_or_default()).take(BUNDLES_PER_FILE) {
            if !targets.is_empty() && self.code.iter().all(|known| known.targets != targets) {
                self.code.push(Code { file: file.to_owned(), targets });
            }
        }
    }
}

/// The program and its libraries. Unlike the loader's own list, the memory map has the program's path
/// even when it was started as an argument of `ld.so`.
fn executable_files() -> Vec<PathBuf> {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let paths = maps.split(|&byte| byte == b'\n').filter_map(|line| {
        let permissions = line.split(|&byte| byte == b' ').nth(1)?;
        let path = &line[line.iter().position(|&byte| byte == b'/')?..];
        permissions.contains(&b'x').then(|| Path::new(OsStr::from_bytes(path)))
    });
    // The last name still opens a program whose file has been replaced.
    BTreeSet::from_iter(paths).into_iter().chain([Path::new("/proc/self/exe")]).map(Path::to_owned).collect()
}
