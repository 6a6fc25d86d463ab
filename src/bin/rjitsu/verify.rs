//! `rjitsu verify`: the static checker.

use std::{fs, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, anyhow};
use rjitsu::bundle;
use rjitsu::text::{ascii_json, count, demangled};
use serde_json::{Value, json};
use verify::{Detail, Finding, Report, Rules, Site};

use crate::output;

/// Check a code object's waits, hazards, operands and descriptors
#[derive(clap::Args)]
#[command(after_help = "The exit status is 1 if there are findings.\n\nExample:\n  rjitsu verify kernels.gfx942.co")]
pub struct Verify {
    /// An AMDGPU code object
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Also apply the rules that LLVM 22 lacks, which compiled code often breaks
    #[arg(long)]
    strict: bool,
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub fn execute(self) -> Result<ExitCode> {
        let code = fs::read(&self.file).with_context(|| format!("cannot read {}", self.file.display()))?;
        let report = self.check(&code).with_context(|| format!("cannot verify {}", self.file.display()))?;
        output::print(if self.json { ascii_json(&as_json(&report)) } else { as_text(&report) })?;
        Ok(if report.findings.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    fn check(&self, code: &[u8]) -> Result<Report> {
        verify::check(code, if self.strict { Rules::Strict } else { Rules::Llvm }).map_err(|error| {
            match bundle::targets(bundle::fat_binary(code).unwrap_or(code)).next() {
                Some(_) => anyhow!("it holds offload bundles; unpack one with `clang-offload-bundler --unbundle`"),
                None => error.into(),
            }
        })
    }
}

fn as_text(report: &Report) -> String {
    let findings = report.findings.iter().map(|finding| {
        // A finding escapes the name itself.
        let symbol = finding.symbol.as_deref().map(|symbol| demangled(symbol).0);
        format!("{}\n\n", Finding { symbol, ..finding.clone() })
    });
    let (found, kernels) = (count(report.findings.len(), "finding"), count(report.kernels, "kernel"));
    let summary = format!("{found} in {kernels} and {} bytes of {} code", report.code_bytes, report.target);
    findings.chain([summary]).collect()
}

fn as_json(report: &Report) -> Value {
    let site = |site: Site| json!({"address": site.address, "instruction": site.inst.map(|inst| inst.to_string())});
    let findings = report.findings.iter().map(|finding| {
        json!({
            "rule": finding.rule.name(),
            "symbol": finding.symbol,
            "at": finding.at.map(site),
            "cause": finding.cause.map(site),
            "detail": (finding.detail != Detail::None).then(|| finding.detail.to_string()),
        })
    });
    json!({
        "target": report.target.to_string(),
        "kernels": report.kernels,
        "code_bytes": report.code_bytes,
        "findings": findings.collect::<Vec<_>>(),
    })
}
