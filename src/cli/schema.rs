use std::process::ExitCode;

use crate::error::Result;
use crate::{output, scenario};

/// Print the JSON Schema of a scenario, for editors
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        output::print(format!("{:#}\n", scenario::json_schema()))?;
        Ok(ExitCode::SUCCESS)
    }
}
