//! `rjitsu translate`: one code object, from a file to a file.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::num::NonZero;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use isa::{Family, Target};
use rjitsu::text::{ascii_json, count};
use rjitsu::{bundle, diagnostic, log, settings};
use serde_json::json;
use tracing::Level;
use translate::{Options, Report, Translation};

/// Translate one code object, without the cache
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rjitsu translate kernels.gfx950.co --target gfx942 -o kernels.gfx942.co")]
pub struct Translate {
    /// An AMDGPU code object
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The GPU to translate for, such as gfx942 or gfx90a:xnack-
    #[arg(long, value_name = "GFX", value_parser = settings::target)]
    target: Target,
    /// The stepping of a target that has several
    #[arg(long, value_name = "REV", ignore_case = true)]
    revision: Option<Revision>,
    /// Where to write the translation
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Write the output even if kernels are refused, with a trap in place of each
    #[arg(long)]
    keep_going: bool,
    /// Print each kernel's name, status and reason for refusal as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Revision {
    A0,
    B0,
}

impl Translate {
    pub fn execute(self) -> Result<ExitCode> {
        // Compilers write code for B0, and elsewhere steppings do not differ. Passing code through
        // unchanged for an A0 would look like success.
        if self.revision == Some(Revision::A0) && self.target.processor.family == Family::Gfx125 {
            bail!("code cannot be translated for the A0 stepping of {}", self.target.processor);
        }
        let code = fs::read(&self.input).with_context(|| format!("cannot read {}", self.input.display()))?;
        let translation =
            self.translate(&code).with_context(|| format!("cannot translate {}", self.input.display()))?;
        let report = &translation.report;
        let refusals = diagnostic::refused_kernels(report).chain(diagnostic::refused_functions(report));
        let refused = refusals.map(|refusal| log::print(Level::ERROR, refusal)).count();
        if refused == 0 || self.keep_going {
            write(&self.output, &translation.image)
                .with_context(|| format!("cannot write {}", self.output.display()))?;
        }
        if self.json {
            print_json(report)?;
        }
        match (count(refused, "refusal"), self.keep_going) {
            _ if refused == 0 => Ok(ExitCode::SUCCESS),
            (refusals, true) => bail!("{refusals}: that code is a trap in {}", self.output.display()),
            (refusals, false) => bail!("{refusals}: nothing was written; --keep-going writes the rest"),
        }
    }

    fn translate<'a>(&self, code: &'a [u8]) -> Result<Translation<'a>> {
        let jobs = self.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
        translate::translate(code, &Options { jobs, ..Options::new(self.target) }).or_else(|error| {
            let fat_binary = bundle::fat_binary(code);
            let Some(targets) = bundle::targets(fat_binary.unwrap_or(code)).next() else { bail!(error) };
            let (what, help) = match fat_binary {
                Some(_) => ("a host program or library with offload bundles", "use `rjitsu run`"),
                None => ("an offload bundle", "unpack it with `clang-offload-bundler --unbundle`"),
            };
            bail!("it is {what} for {}, not a bare code object; {help}", targets.join(", "))
        })
    }
}

/// Replaces `path` whole or not at all.
fn write(path: &Path, image: &[u8]) -> io::Result<()> {
    // A rename would replace a device or a pipe, such as /dev/stdout, instead of writing to it.
    if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, image);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    file.write_all(image)?;
    file.persist(path)?;
    Ok(())
}

fn print_json(report: &Report) -> Result<()> {
    let kernels = report.kernels.iter().map(|kernel| {
        json!({"name": kernel.name, "status": kernel.status.to_string(), "reason": kernel.refusal.as_ref().map(ToString::to_string)})
    });
    crate::output::print(ascii_json(&json!({"kernels": kernels.collect::<Vec<_>>()})))
}
