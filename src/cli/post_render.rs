use std::io::Read;
use std::process::ExitCode;

use crate::error::{Error, Result};
use crate::output;
use crate::stage::kubernetes::Images;

/// Helm's post-renderer, which keeps pods from pulling the images that were loaded
#[derive(clap::Args)]
pub struct Args {
    own: String,
    loaded: Vec<String>,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let mut rendered = Vec::new();
        std::io::stdin().read_to_end(&mut rendered).map_err(|error| Error::Harness(error.to_string()))?;
        output::print(Images { own: self.own, loaded: self.loaded }.post_render(&rendered)?)?;
        Ok(ExitCode::SUCCESS)
    }
}
