use std::path::PathBuf;
use std::process::ExitCode;

use super::flags::{ClusterFlags, HoldFlag, ImageFlag, LagFlag};
use crate::driver::{self, Options};
use crate::error::{Result, exit_code};
use crate::model::{Hook, micros};
use crate::output;
use crate::scenario::{Scenario, parse_duration, parse_hook};
use crate::tuning::json;
use crate::tuning::sweep::{Axes, PAGE_FILE, Sweep, Swept, Variant};

/// Try a grid of preStop hooks, grace periods and variants; exit 0 if some cell passes
#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("grid").required(true).multiple(true)))]
pub struct Args {
    /// The scenario file
    scenario: PathBuf,
    /// Hooks to try, as `0s,1s,3s` (0s is no hook) or `3s,exec sleep 3`
    #[arg(long, value_name = "HOOKS", value_parser = hooks, group = "grid")]
    pre_stop: Vec<Hooks>,
    /// Grace periods to try, as `5s,30s`
    #[arg(long, value_name = "DURATIONS", value_parser = parse_duration, value_delimiter = ',', group = "grid")]
    grace: Vec<std::time::Duration>,
    /// A variant to try: FILE is a patch, manifests, or a scenario with another target. NAME alone changes nothing
    #[arg(long, value_name = "NAME=FILE", group = "grid")]
    variant: Vec<Variant>,
    /// Trials for each cell
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeat: u16,
    /// The folder for the results [default: a new one under results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Keep the finished trials in --out, and run the rest
    #[arg(long, requires = "out")]
    resume: bool,
    /// Let `exec` run commands on this host
    #[arg(long)]
    allow_exec: bool,
    /// With no cluster, let `work` submit real jobs to this host. May be repeated
    #[arg(long, value_name = "HOST")]
    allow_jobs: Vec<String>,
    /// Print the grid and what would be touched, and change nothing
    #[arg(long, conflicts_with_all = ["json", "resume"])]
    dry_run: bool,
    /// Print sweep.json in place of the table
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

#[derive(Clone)]
struct Hooks(Vec<Hook>);

/// A handler in JSON has commas of its own, so it stands alone.
fn hooks(typed: &str) -> Result<Hooks, String> {
    let parts = if typed.trim_start().starts_with('{') { vec![typed] } else { typed.split(',').collect() };
    parts.into_iter().map(parse_hook).collect::<Result<_, _>>().map(Hooks)
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let scenario = self.hold.apply(self.image.apply(self.lag.apply(Scenario::load(&self.scenario)?)?));
        let axes = Axes {
            variants: self.variant,
            hooks: self.pre_stop.into_iter().flat_map(|hooks| hooks.0).collect(),
            graces: self.grace.into_iter().map(micros).collect(),
        };
        let mut options = Options {
            out: self.out,
            access: self.cluster.access(),
            allow_exec: self.allow_exec,
            allow_jobs: self.allow_jobs,
            ..Options::default()
        };
        let sweep = Sweep::plan(&scenario, &axes, self.repeat, &options).await?;
        if self.dry_run {
            output::print(sweep.dry_run(&options).await?)?;
            return Ok(ExitCode::SUCCESS);
        }
        options.interrupt = driver::interrupt();
        let Swept { folder, outcome, stopped } = sweep.run(self.resume, options).await?;
        output::tell("");
        output::print(if self.json { json(&outcome) } else { outcome.document().terminal() })?;
        output::tell(&format!("\nReport: {}", folder.join(PAGE_FILE).display()));
        let Some(error) = stopped else { return Ok(exit_code(outcome.verdict)) };
        output::tell(&format!(
            "The finished trials are kept. To go on, repeat the command with --resume --out {}",
            folder.display()
        ));
        Err(error)
    }
}
