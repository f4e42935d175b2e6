use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::agent::image::Image;
use crate::error::{Error, Result};
use crate::output;
use crate::report::folder::{holds, refuse_existing};

/// Write this binary as an OCI archive, to push as the agent's image for a cluster that is not kind
#[derive(clap::Args)]
pub struct Args {
    /// Where to write the archive
    #[arg(long, short, value_name = "FILE", default_value = "draingauge-image.tar")]
    out: PathBuf,
    /// Replace the file even if it is not an archive that draingauge wrote
    #[arg(long)]
    overwrite: bool,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        // A pipe or a device, as /dev/stdout is, holds nothing to lose.
        let is_stream = self.out.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
        let is_ours = holds(&self.out, r#""io.containerd.image.name":"localhost/draingauge:"#);
        refuse_existing(Path::new(""), [&self.out], self.overwrite || is_stream || is_ours)?;
        let image = Image::of_this_binary()?;
        image.archive().and_then(|archive| std::fs::write(&self.out, archive)).map_err(|error| {
            Error::Input(format!("cannot write {}: {error}. Name another file with --out", self.out.display()))
        })?;
        output::tell(&format!("Wrote {}. Push it to your registry and name it in agent.image.", self.out.display()));
        output::print(format!("{}\n", image.name))?;
        Ok(ExitCode::SUCCESS)
    }
}
