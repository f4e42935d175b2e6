//! The command line: one file for each subcommand.

mod agent;
mod check;
mod cleanup;
mod compare;
mod completions;
mod demo;
mod explain;
mod flags;
mod image;
mod init;
mod lint;
mod post_render;
mod reaper;
mod report;
mod run;
mod sample;
mod schema;
mod sweep;
#[cfg(test)]
mod tests;
mod tune;
mod validate;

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
    Run(run::Args),
    Check(check::Args),
    Init(init::Args),
    Demo(demo::Args),
    Report(report::Args),
    Compare(compare::Args),
    Sweep(sweep::Args),
    Tune(tune::Args),
    Lint(lint::Args),
    Explain(explain::Args),
    Validate(validate::Args),
    Schema(schema::Args),
    Image(image::Args),
    Cleanup(cleanup::Args),
    Completions(completions::Args),
    Sample(sample::Args),
    #[command(hide = true)]
    Agent(agent::Args),
    #[command(hide = true)]
    Reaper(reaper::Args),
    #[command(hide = true)]
    PostRender(post_render::Args),
}

impl Cli {
    pub async fn execute(self) -> Result<ExitCode> {
        match self.command {
            Command::Run(args) => args.execute().await,
            Command::Check(args) => args.execute().await,
            Command::Init(args) => args.execute().await,
            Command::Demo(args) => args.execute().await,
            Command::Report(args) => args.execute().await,
            Command::Compare(args) => args.execute().await,
            Command::Sweep(args) => args.execute().await,
            Command::Tune(args) => args.execute().await,
            Command::Lint(args) => args.execute().await,
            Command::Explain(args) => args.execute().await,
            Command::Validate(args) => args.execute().await,
            Command::Schema(args) => args.execute().await,
            Command::Image(args) => args.execute().await,
            Command::Cleanup(args) => args.execute().await,
            Command::Completions(args) => args.execute().await,
            Command::Sample(args) => args.execute().await,
            Command::Agent(args) => args.execute().await,
            Command::PostRender(args) => args.execute().await,
            Command::Reaper(args) => args.execute().await,
        }
    }
}
