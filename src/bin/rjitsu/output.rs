//! Writes a command's report to stdout.

use std::fmt::Display;
use std::io::{self, Write};

use anyhow::{Context, Result};

pub fn print(report: impl Display) -> Result<()> {
    match writeln!(io::stdout(), "{report}") {
        // A reader such as `head` has all that it wants.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error).context("cannot print the report"),
        _ => Ok(()),
    }
}
