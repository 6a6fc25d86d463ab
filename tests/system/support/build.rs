//! Where things are, and compiling fixtures. Each is compiled once for as long as its inputs stay the same.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use tempfile::TempDir;

use super::{files, run};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub fn dev_dir() -> PathBuf {
    std::env::var_os("RJITSU_DEV_DIR").expect("RJITSU_DEV_DIR is not set: use scripts/test").into()
}

/// The corpus's files in `folder` whose names begin with `part`. There must be some.
pub fn corpus(folder: &str, part: &str) -> Vec<PathBuf> {
    let mut found = files(&dev_dir().join("corpus").join(folder), part);
    found.retain(|path| path.file_name().unwrap().to_string_lossy().starts_with(part));
    assert!(!found.is_empty(), "the corpus has no {folder}/{part}: use scripts/test");
    found
}

pub fn corpus_file(folder: &str, part: &str) -> PathBuf {
    corpus(folder, part).remove(0)
}

/// A file that `cargo build --release` leaves. `cargo test` alone does not refresh the libraries.
pub fn artifact(name: &str) -> PathBuf {
    static BUILT: LazyLock<&Path> = LazyLock::new(|| {
        run(Command::new(env!("CARGO")).args(["build", "--release", "--quiet"]).current_dir(ROOT)).succeeded();
        Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
    });
    BUILT.join("release").join(name)
}

pub fn scratch_dir() -> TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// Arguments for scripts/hipcc, which runs in fixtures/.
#[derive(Clone)]
pub struct Build(Vec<String>);

impl Build {
    /// A HIP program. `sources` and `targets` are lists with spaces between the items.
    pub fn hip(sources: &str, targets: &str) -> Self {
        let arches: Vec<_> = targets.split(' ').map(|target| format!("--offload-arch={target}")).collect();
        Self(arches).with("-O2").with(sources)
    }

    /// A bare code object.
    pub fn code_object(source: &str, target: &str) -> Self {
        Self::hip(source, target).with("--cuda-device-only --no-gpu-bundle-output -c")
    }

    /// A client of ROCr alone.
    pub fn hsa(source: &str) -> Self {
        let headers = format!("-isystem{}", dev_dir().join("rocm/usr/include").display());
        Self(vec![headers]).with("-O1").with(source).with("-lhsa-runtime64")
    }

    pub fn with(mut self, arguments: &str) -> Self {
        self.0.extend(arguments.split_whitespace().map(String::from));
        self
    }

    pub fn path(&self) -> PathBuf {
        static FOLDER: LazyLock<PathBuf> = LazyLock::new(folder_for_current_inputs);
        let output = FOLDER.join(&blake3::hash(self.0.join("\n").as_bytes()).to_hex()[..16]);
        let lock = File::create(output.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        if !output.exists() {
            let mut hipcc = Command::new(Path::new(ROOT).join("scripts/hipcc"));
            hipcc.current_dir(Path::new(ROOT).join("fixtures")).args(["-Iinclude", "-Wall", "-Werror"]);
            run(hipcc.args(&self.0).arg("-o").arg(&output)).succeeded();
        }
        lock.unlock().unwrap();
        output
    }
}

/// A folder named after the fixtures' sources and the tools. Those of older inputs are removed.
fn folder_for_current_inputs() -> PathBuf {
    let sources = files(&Path::new(ROOT).join("fixtures"), "").into_iter().flat_map(|folder| files(&folder, ""));
    let mut hasher = blake3::Hasher::new();
    for input in sources.chain([Path::new(ROOT).join("scripts/hipcc"), dev_dir().join("rocm/packages.txt")]) {
        hasher.update(input.as_os_str().as_encoded_bytes()).update(&fs::read(&input).unwrap());
    }
    let all = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let folder = all.join(format!("fixtures-{}", &hasher.finalize().to_hex()[..16]));
    files(all, "fixtures-").iter().filter(|&old| *old != folder).for_each(|old| fs::remove_dir_all(old).unwrap());
    fs::create_dir_all(&folder).unwrap();
    folder
}
