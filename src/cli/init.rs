use std::process::ExitCode;

use super::check::{Draft, EXAMPLES, Port, Words, objects};
use super::flags::{ClusterFlags, HoldFlag};
use crate::error::Result;
use crate::output;

/// Print the scenario that `check` would run for the same words
#[derive(clap::Args)]
#[command(after_help = EXAMPLES.replace(" check ", " init "), arg_required_else_help = true)]
pub struct Args {
    #[command(flatten)]
    words: Words,
    /// An image of draingauge that the cluster can pull
    #[arg(long, value_name = "IMAGE", conflicts_with = "command", help_heading = "Cluster")]
    agent_image: Option<String>,
    #[command(flatten)]
    hold: HoldFlag,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Args {
    pub async fn execute(mut self) -> Result<ExitCode> {
        self.words.cluster.agent_image = self.agent_image;
        self.words.no_hold = self.hold.no_hold;
        let target = Draft::target(&self.words)?.scenario()?.target;
        let port = match objects(&target, &self.cluster.access()).await {
            Ok(objects) => Port::behind(&target, &objects)?,
            // A scenario can be written before its workload runs.
            Err(error) => {
                output::tell(&format!("warning: the protocol and path are defaults, not the workload's: {error}"));
                Port::default()
            }
        };
        let draft = Draft::whole(&self.words, &target, &port)?;
        draft.scenario()?;
        output::print(draft.text())?;
        Ok(ExitCode::SUCCESS)
    }
}
