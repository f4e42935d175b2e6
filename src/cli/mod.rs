//! The command line: one file for each subcommand.

mod completions;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::Result;

/// Finds out whether a Kubernetes workload loses requests when its pods stop, why, and what to change.
#[derive(Parser)]
#[command(name = "draingauge", version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_CODES: &str =
    "Exit codes: 0 pass, 1 fail, 2 bad input, 3 inconclusive, 4 the harness or cluster broke, 130 interrupted.";

#[derive(Subcommand)]
enum Command {
    Completions(completions::Args),
}

impl Cli {
    pub async fn execute(self) -> Result<ExitCode> {
        match self.command {
            Command::Completions(args) => args.execute(),
        }
    }
}
