//! The `rjitsu` command.

mod output;
mod run;
mod translate;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use rjitsu::log;
use rjitsu::text::Inert;
use tracing::Level;

/// Runs programs built for one AMD GPU on another.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 success, 1 refusal, finding or bad input, 2 wrong usage; `run` returns the program's."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Translate(translate::Translate),
    Verify(verify::Verify),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Run(run) => run.execute(),
        Command::Translate(translate) => translate.execute(),
        Command::Verify(verify) => verify.execute(),
    };
    outcome.unwrap_or_else(|error| {
        log::print(Level::ERROR, Inert(format_args!("{error:#}")));
        ExitCode::FAILURE
    })
}
