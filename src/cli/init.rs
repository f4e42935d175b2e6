use std::process::ExitCode;

use super::check::{Curl, Draft, EXAMPLES, Port, Words, objects, traffic_alone};
use super::flags::{ClusterFlags, HoldFlag};
use crate::error::{Error, Result};
use crate::output;
use crate::scenario::{Scenario, read_standard_input};

/// Print the scenario that `check` would run for the same words
#[derive(clap::Args)]
#[command(after_help = EXAMPLES.replace(" check ", " init "), arg_required_else_help = true)]
pub struct Args {
    #[command(flatten)]
    words: Words,
    /// Send the request of this curl command, as a browser copies it. `-` reads it from standard input
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["path", "method", "body", "grpc"], help_heading = "Traffic")]
    from_curl: Option<String>,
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
        let curl = self.from_curl.as_deref().map(read_curl).transpose()?;
        if let Some(curl) = &curl {
            let has_target = self.words.names_a_target();
            curl.describe(&mut self.words.traffic, has_target);
            if !has_target {
                Scenario::parse_generated(&traffic_alone(&self.words.traffic)?)
                    .map_err(|mistake| Error::Input(format!("--from-curl: {}", mistake.message)))?;
                let needed = curl.move_credentials(&mut self.words.traffic);
                return print(&traffic_alone(&self.words.traffic)?, &needed);
            }
        }
        let target = Draft::target(&self.words)?.scenario()?.target;
        let port = match objects(&target, &self.cluster.access()).await {
            Ok(objects) => Port::wanted(&self.words.traffic, &target, &objects)?,
            // A scenario can be written before its workload runs.
            Err(error) => {
                output::tell(&format!("warning: the protocol and path are defaults, not the workload's: {error}"));
                Port { is_absent: self.words.traffic.no_traffic, ..Port::default() }
            }
        };
        // It is checked before it names variables that are not set yet.
        Draft::whole(&self.words, &target, &port)?.scenario()?;
        let needed = curl.map(|curl| curl.move_credentials(&mut self.words.traffic)).unwrap_or_default();
        print(Draft::whole(&self.words, &target, &port)?.text(), &needed)
    }
}

fn read_curl(given: &str) -> Result<Curl> {
    if given != "-" {
        return Curl::read(given);
    }
    Curl::read(&read_standard_input().map_err(|why| Error::Input(format!("--from-curl: {why}")))?)
}

/// `needed` describes the variables that the scenario takes from the environment.
fn print(scenario: &str, needed: &[String]) -> Result<ExitCode> {
    let lines: String = needed.iter().map(|line| format!("#   {}\n", line.replace(char::is_control, " "))).collect();
    let heading =
        if needed.is_empty() { "" } else { "# The command's credentials are left out. Export these first:\n" };
    output::print(format!("{heading}{lines}{scenario}"))?;
    Ok(ExitCode::SUCCESS)
}
