use std::process::ExitCode;

use crate::error::{Error, Result};

#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        Err(Error::Harness("`report` is not built yet".into()))
    }
}
