//! HIP programs, on the real HIP and ROCr over the simulated driver.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use super::{dev_dir, entries, run_tool};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

pub struct Program(PathBuf);

impl Program {
    /// Compiles a source, named from the project's root, unless the same inputs were compiled before.
    pub fn build(source: &str, targets: &[&str], options: &str) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let mut inputs = entries(&root.join("fixtures/include"));
        inputs.extend([root.join(source), root.join("scripts/hipcc"), dev_dir().join("rocm/packages.txt")]);
        let contents: Vec<_> = inputs.iter().map(|path| std::fs::read(path).unwrap()).collect();
        Self::cached((contents, targets, options), |output| {
            let mut hipcc = Command::new(root.join("scripts/hipcc"));
            hipcc.current_dir(root).args(targets.iter().map(|target| format!("--offload-arch={target}")));
            run_tool(hipcc.args(["-Ifixtures/include", source]).args(options.split_whitespace()).arg("-o").arg(output));
        })
    }

    fn cached(key: impl Hash, make: impl FnOnce(&Path)) -> Self {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let path = Path::new(SCRATCH).join(format!("simulated-{:016x}", hasher.finish()));
        if !path.exists() {
            let folder = tempfile::tempdir_in(SCRATCH).unwrap();
            make(&folder.path().join("program"));
            std::fs::rename(folder.path().join("program"), &path).unwrap();
        }
        Self(path)
    }

    /// The same code under another processor's name. `edit` gets the ELF header of each code object.
    pub fn relabelled(&self, from: &str, to: &str, edit: impl Fn(&mut [u8])) -> Self {
        let mut bytes = std::fs::read(&self.0).unwrap();
        for start in 0..bytes.len() - 64 {
            let here = &mut bytes[start..];
            if here.starts_with(from.as_bytes()) {
                here[..to.len()].copy_from_slice(to.as_bytes());
            } else if here.starts_with(&object::elf::ELFMAG) && here[18..20] == object::elf::EM_AMDGPU.0.to_le_bytes() {
                edit(&mut here[..64]);
            }
        }
        Self::cached(&bytes, |output| {
            std::fs::write(output, &bytes).unwrap();
            std::fs::set_permissions(output, PermissionsExt::from_mode(0o755)).unwrap();
        })
    }

    pub fn system(path: &str) -> Self {
        Self(path.into())
    }

    /// `settings` are pairs such as `RJITSU_SIM_GPU=gfx942`, with spaces between them.
    pub fn run(&self, settings: &str, arguments: &[&str]) -> Ran {
        let library = std::env::current_exe().unwrap().with_file_name("librjitsu_sim.so");
        assert!(library.exists(), "there is no {}", library.display());
        // The time limit only makes a hang end as a failure.
        let mut command = Command::new("/usr/bin/timeout");
        command.env_clear().env("LD_PRELOAD", library).env("AMD_COMGR_CACHE_DIR", Path::new(SCRATCH).join("comgr"));
        command.envs(settings.split_whitespace().map(|setting| setting.split_once('=').unwrap()));
        let Output { status, stdout, stderr } =
            command.current_dir(SCRATCH).arg("600").arg(&self.0).args(arguments).output().unwrap();
        let text = format!("with {settings}: {status}\n{}", String::from_utf8_lossy(&[stdout, stderr].concat()));
        assert!(status.code() != Some(124) && !text.contains("panicked"), "{text}");
        Ran { succeeded: status.success(), text }
    }
}

pub struct Ran {
    succeeded: bool,
    /// All that it printed.
    pub text: String,
}

impl Ran {
    #[track_caller]
    pub fn passed(self) -> Self {
        assert!(self.succeeded && !self.text.contains("rjitsu-sim:"), "{}", self.text);
        self
    }

    #[track_caller]
    pub fn failed(self) -> Self {
        assert!(!self.succeeded, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn printed(self, text: &str) -> Self {
        assert!(self.text.contains(text), "no {text:?} {}", self.text);
        self
    }
}
