//! Running commands, and programs on a simulated machine.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{artifact, files, scratch_dir};

/// Only so that a hang ends as a failure.
const TIME_LIMIT_SECONDS: &str = "600";
const TIMED_OUT: i32 = 124;

pub struct Output {
    command: String,
    /// None if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Output {
    let output = command.output().unwrap_or_else(|why| panic!("cannot run {command:?}: {why}"));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let (status, stdout, stderr) = (output.status.code(), text(&output.stdout), text(&output.stderr));
    let output = Output { command: format!("{command:?}"), status, stdout, stderr };
    assert!(status != Some(TIMED_OUT) && !output.stderr.contains("panicked"), "{output}");
    output
}

impl Output {
    #[track_caller]
    pub fn exited(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{self}");
        self
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        self.exited(0)
    }

    #[track_caller]
    pub fn failed(self) -> Self {
        assert_ne!(self.status, Some(0), "{self}");
        self
    }

    #[track_caller]
    pub fn printed(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "stdout lacks {text:?}: {self}");
        self
    }

    #[track_caller]
    pub fn said(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "stderr lacks {text:?}: {self}");
        self
    }

    #[track_caller]
    pub fn never_said(self, text: &str) -> Self {
        assert!(!self.stderr.contains(text), "stderr has {text:?}: {self}");
        self
    }

    /// The rest of each of rjitsu's messages that begins with `start`.
    pub fn messages<'a>(&'a self, start: &str) -> Vec<&'a str> {
        self.stderr.lines().filter_map(|line| line.strip_prefix("rjitsu: ")?.strip_prefix(start)).collect()
    }

    /// The program's own kernels that were dispatched from a translated image.
    pub fn launched(&self) -> BTreeSet<&str> {
        let names = self.messages("launching `").into_iter().filter_map(|rest| rest.split('`').next());
        names.filter(|name| !name.starts_with("__amd_rocclr")).collect()
    }
}

impl fmt::Display for Output {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { command, status, stdout, stderr } = self;
        write!(out, "{command}\nstatus: {status:?}\n--- stdout\n{stdout:.6000}\n--- stderr\n{stderr:.12000}")
    }
}

/// A command with a time limit, and none of the settings of whoever runs the tests.
fn isolated(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("timeout");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).arg(TIME_LIMIT_SECONDS).arg(program);
    command
}

pub fn rjitsu() -> Command {
    isolated(artifact("rjitsu"))
}

/// A simulated GPU, with a cache and a dump folder that start empty.
pub struct Machine {
    gpu: String,
    dir: TempDir,
}

impl Machine {
    pub fn new(gpu: &str) -> Self {
        Self { gpu: gpu.into(), dir: scratch_dir() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The code objects that were given to the translator (`guest`) or came from it (`host`).
    pub fn dumps(&self, side: &str) -> Vec<PathBuf> {
        files(&self.path("dump"), &format!(".{side}."))
    }

    /// `program` under `LD_PRELOAD=librjitsu.so`, logging all that it does.
    pub fn command(&self, program: &Path) -> Command {
        self.preloading(&[artifact("librjitsu.so")], program)
    }

    pub fn without_rjitsu(&self, program: &Path) -> Command {
        self.preloading(&[], program)
    }

    pub fn preloading(&self, libraries: &[PathBuf], program: &Path) -> Command {
        let mut command = isolated(program);
        let preload = std::env::join_paths(libraries.iter().chain([&artifact("librjitsu_sim.so")])).unwrap();
        command.env("LD_PRELOAD", preload).env("RJITSU_SIM_GPU", &self.gpu);
        self.configure(&mut command);
        command
    }

    pub fn configure(&self, command: &mut Command) {
        command
            .env("RJITSU_LOG", "debug")
            .env("RJITSU_CACHE_DIR", self.path("cache"))
            .env("RJITSU_DUMP_DIR", self.path("dump"));
        // HIP compiles its own copy kernels at each start unless it finds them here.
        command.env("AMD_COMGR_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("comgr"));
    }
}
