//! `check` runs the scenario that `init` prints for the same words.

mod curl;
mod deploy;
mod draft;
mod port;
#[cfg(test)]
mod tests;
mod traffic;
mod words;

use std::process::ExitCode;

pub(super) use curl::{Curl, traffic_alone};
pub(super) use draft::Draft;
pub(super) use port::{Port, objects};
pub(super) use words::Words;

use super::flags::RunFlags;
use crate::error::Result;
use crate::output;
use crate::stage::kubernetes::OwnCluster;

pub(super) const EXAMPLES: &str = "\
Examples:
  draingauge check deployment/web -n shop
  draingauge check --chart ./chart --set image.tag=1.4 --upgrade-set image.tag=1.5
  draingauge check --image web:1.4 --port 8080 --slow-path /export
  kubectl kustomize . | draingauge check -f -
  draingauge check --pre-stop 2s -- gunicorn -b '127.0.0.1:$PORT' app:app";

/// Test a workload, a chart, an image, manifests or a local command, with no scenario file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub struct Args {
    #[command(flatten)]
    words: Words,
    #[command(flatten)]
    flags: RunFlags,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let target = Draft::target(&self.words)?.scenario()?.target;
        if self.flags.kind {
            OwnCluster::check_fits(&target)?;
        }
        let objects = objects(&target, &self.flags.cluster.access()).await?;
        let draft = Draft::whole(&self.words, &target, &Port::wanted(&self.words.traffic, &target, &objects)?)?;
        let scenario = draft.scenario()?;
        draft.guesses().iter().for_each(|guess| output::tell(guess));
        self.flags.execute(scenario).await
    }
}
