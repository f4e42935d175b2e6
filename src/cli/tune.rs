use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::{ClusterFlags, HoldFlag, ImageFlag, LagFlag};
use crate::driver::{self, Options};
use crate::error::{Result, exit_code};
use crate::output;
use crate::scenario::Scenario;
use crate::tuning::{json, tune};

/// Measure routing lag and drain time, choose a preStop sleep and a grace period, verify them, and write patch.yaml
#[derive(clap::Args)]
pub struct Args {
    /// The scenario file
    scenario: PathBuf,
    /// Runs that the chosen setting must pass
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeat: u16,
    /// The folder for the results [default: a new one under results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Let `exec` run commands on this host
    #[arg(long)]
    allow_exec: bool,
    /// With no cluster, let `work` submit real jobs to this host. May be repeated
    #[arg(long, value_name = "HOST")]
    allow_jobs: Vec<String>,
    /// Print what the first trial would touch, and change nothing
    #[arg(long, conflicts_with = "json")]
    dry_run: bool,
    /// Print tune.json in place of the summary
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    lag: LagFlag,
    #[command(flatten)]
    hold: HoldFlag,
    #[command(flatten)]
    image: ImageFlag,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let scenario = self.hold.apply(self.image.apply(self.lag.apply(Scenario::load(&self.scenario)?)?));
        let mut options = Options {
            out: self.out,
            access: self.cluster.access(),
            allow_exec: self.allow_exec,
            allow_jobs: self.allow_jobs,
            ..Options::default()
        };
        let tuner = tune::Tuner::new(scenario, self.repeat.into(), &options.access).await?;
        if self.dry_run {
            output::print(driver::dry_run(&tuner.next_trial(), &options).await?)?;
            return Ok(ExitCode::SUCCESS);
        }
        options.interrupt = driver::interrupt();
        let (folder, outcome) = tuner.run(options).await?;
        output::tell("");
        output::print(if self.json { json(&outcome) } else { outcome.document().terminal() })?;
        output::tell(&format!("\nReport: {}", folder.join(tune::PAGE_FILE).display()));
        Ok(exit_code(outcome.verdict))
    }
}
