use std::process::ExitCode;

use super::flags::ClusterFlags;
use crate::error::Result;
use crate::output;
use crate::stage::kubernetes;

/// Undo what runs that were killed left in the cluster. Runs that are alive are not touched
#[derive(clap::Args)]
pub struct Args {
    /// Look in this namespace alone [default: all]
    #[arg(long, short)]
    namespace: Option<String>,
    /// Print what would be undone, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let say = |line: &str| output::print(output::printable(line) + "\n");
        kubernetes::cleanup(&self.cluster.access(), self.namespace.as_deref(), self.dry_run, say).await?;
        Ok(ExitCode::SUCCESS)
    }
}
