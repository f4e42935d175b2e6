use std::path::PathBuf;
use std::process::ExitCode;

use crate::agent::image::Image;
use crate::error::{Error, Result};
use crate::output;

/// Write this binary as an OCI archive, to push as the agent's image for a cluster that is not kind
#[derive(clap::Args)]
pub struct Args {
    /// Where to write the archive
    #[arg(long, short, value_name = "FILE", default_value = "draingauge-image.tar")]
    out: PathBuf,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let image = Image::of_this_binary()?;
        image.archive().and_then(|archive| std::fs::write(&self.out, archive)).map_err(|error| {
            Error::Input(format!("cannot write {}: {error}. Name another file with --out", self.out.display()))
        })?;
        output::tell(&format!("Wrote {}. Push it to your registry and name it in agent.image.", self.out.display()));
        output::print(format!("{}\n", image.name))?;
        Ok(ExitCode::SUCCESS)
    }
}
