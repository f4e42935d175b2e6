use std::process::ExitCode;

use crate::error::{Error, Result};
use crate::stage::local::reaper;

/// Watches over one replica of the local stage. The driver starts it.
#[derive(clap::Args)]
pub struct Args {
    /// The first child will be PID 1 of a new namespace.
    #[arg(long)]
    pid1: bool,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        reaper::serve(self.pid1)
            .await
            .map_err(|error| Error::Harness(format!("cannot watch over a replica: {error}")))?;
        Ok(ExitCode::SUCCESS)
    }
}
