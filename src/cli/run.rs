use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::{LagFlag, RunFlags};
use crate::error::Result;
use crate::scenario::Scenario;

/// Run a scenario: send its traffic, stop its pods, and give the verdict
#[derive(clap::Args)]
pub struct Args {
    /// The scenario file
    scenario: PathBuf,
    #[command(flatten)]
    lag: LagFlag,
    #[command(flatten)]
    flags: RunFlags,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        self.flags.execute(self.lag.apply(Scenario::load(&self.scenario)?)?).await
    }
}
