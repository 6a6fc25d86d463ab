//! `rjitsu run`: becomes the program, with the libraries preloaded.

use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};
use isa::Target;
use rjitsu::text::Inert;
use rjitsu::{log, settings};
use tracing::Level;

const LIBRARY: &str = "librjitsu.so";
const SIMULATOR: &str = "librjitsu_sim.so";

/// Run a program, translating its GPU code as it is loaded
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  rjitsu run -- ./hip_app\n  rjitsu run --guest gfx950 --simulate gfx942 -- python3 model.py"
)]
pub struct Run {
    /// The GPU that the program sees [default: chosen from the code that it carries]
    #[arg(long, value_name = "GFX", value_parser = settings::target)]
    guest: Option<Target>,
    /// Run on a simulated GPU instead of a real one
    #[arg(long, value_name = "GFX[:REV]", value_parser = simulated_gpu)]
    simulate: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// Catches a mistyped name here. The simulator judges what follows it.
fn simulated_gpu(text: &str) -> Result<String, String> {
    let text = text.trim().to_ascii_lowercase();
    let (name, rest) = text.split_at(text.find(':').unwrap_or(text.len()));
    Ok(format!("{}{rest}", settings::target(name)?))
}

impl Run {
    pub fn execute(self) -> Result<ExitCode> {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]);
        if let Some(guest) = self.guest {
            command.env("RJITSU_GUEST", guest.to_string());
        }
        match &self.simulate {
            Some(gpu) => preload(command.env("RJITSU_SIM_GPU", gpu), &[LIBRARY, SIMULATOR])?,
            None => preload(&mut command, &[LIBRARY])?,
        }
        let error = command.exec();
        log::print(Level::ERROR, Inert(format_args!("cannot run {}: {error}", self.command[0].display())));
        // What a shell would give as that program's status.
        Ok(ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }))
    }
}

fn preload(command: &mut Command, libraries: &[&str]) -> Result<()> {
    let folder = folder_with(libraries)?;
    let bytes = folder.as_os_str().as_encoded_bytes();
    if bytes.contains(&b':') {
        bail!("the dynamic loader cannot load from {}, as the path has a colon in it", folder.display());
    }
    // A space ends a path in LD_PRELOAD, but not in LD_LIBRARY_PATH.
    if bytes.contains(&b' ') {
        append(command, "LD_LIBRARY_PATH", [&folder]);
        append(command, "LD_PRELOAD", libraries);
    } else {
        append(command, "LD_PRELOAD", libraries.iter().map(|name| folder.join(name)));
    }
    Ok(())
}

/// The libraries are beside the command after a build, and in ../lib once installed.
fn folder_with(libraries: &[&str]) -> Result<PathBuf> {
    let command = std::env::current_exe().context("cannot tell where rjitsu is installed")?;
    let beside = command.parent().unwrap_or(Path::new("/"));
    let folders = [beside.to_owned(), beside.with_file_name("lib")];
    let found = folders.iter().find(|folder| libraries.iter().all(|name| folder.join(name).is_file()));
    found.cloned().with_context(|| {
        format!("cannot find {} in {} or {}", libraries.join(" and "), folders[0].display(), folders[1].display())
    })
}

/// The user's own entries stay first, as a sanitizer's runtime must be.
fn append(command: &mut Command, variable: &str, items: impl IntoIterator<Item: AsRef<OsStr>>) {
    let mut list = std::env::var_os(variable).unwrap_or_default();
    for item in items {
        if !list.is_empty() {
            list.push(":");
        }
        list.push(item);
    }
    command.env(variable, list);
}
