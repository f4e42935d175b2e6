//! Flags that several commands share.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::driver::{self, Finished, Options};
use crate::error::{self, Error, Result};
use crate::model::RoutingLag;
use crate::scenario::{Scenario, Target, parse_lag};
use crate::stage::kubernetes::{Access, OwnCluster};
use crate::{output, report};

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    /// The kubeconfig context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig file [default: $KUBECONFIG, or ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Allow this context although its cluster is not kind
    #[arg(long, value_name = "NAME")]
    allow_context: Option<String>,
    /// Let a chart make cluster-scoped objects there too. They are deleted at the end
    #[arg(long)]
    allow_cluster_objects: bool,
}

impl ClusterFlags {
    pub fn access(&self) -> Access {
        Access {
            context: self.context.clone(),
            kubeconfig: self.kubeconfig.clone(),
            allow_context: self.allow_context.clone(),
            allow_cluster_objects: self.allow_cluster_objects,
        }
    }
}

#[derive(Debug, Clone, clap::Args)]
pub struct ImageFlag {
    /// An image of draingauge that the cluster can pull, in place of the scenario's agent.image
    #[arg(long, value_name = "IMAGE", env = "DRAINGAUGE_AGENT_IMAGE")]
    agent_image: Option<String>,
}

impl ImageFlag {
    /// The variable stays exported through local runs, whose stored scenario would be refused with an `agent`.
    pub fn apply(self, mut scenario: Scenario) -> Scenario {
        if matches!(scenario.target, Target::Cluster(_)) {
            scenario.agent.image = self.agent_image.filter(|image| !image.is_empty()).or(scenario.agent.image);
        }
        scenario
    }
}

#[derive(Debug, Clone, clap::Args)]
pub struct LagFlag {
    /// Go on dialling each stopping pod this long, as production does: 10s, or gke, gcp-lb, aws-alb or aws-nlb
    #[arg(long, value_name = "LAG", value_parser = parse_lag)]
    routing_lag: Option<RoutingLag>,
}

impl LagFlag {
    pub fn apply(self, mut scenario: Scenario) -> Result<Scenario> {
        let set = self.routing_lag.map_or(Ok(()), |lag| scenario.set_routing_lag(lag));
        set.map(|()| scenario).map_err(|why| Error::Input(format!("--routing-lag: {why}")))
    }
}

#[derive(Debug, Clone, clap::Args)]
pub struct HoldFlag {
    /// Keep no request open across each pod's SIGTERM
    #[arg(long)]
    pub no_hold: bool,
}

impl HoldFlag {
    pub fn apply(self, mut scenario: Scenario) -> Scenario {
        if self.no_hold {
            scenario.leave_out_holds();
        }
        scenario
    }
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Run")]
pub struct RunFlags {
    /// The folder for the results [default: a new one under results/]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Replace the results that --out holds
    #[arg(long, requires = "out")]
    overwrite: bool,
    /// Take the steps this many times, to gather more terminations
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeat: u16,
    /// Let `exec` run commands on this host
    #[arg(long)]
    allow_exec: bool,
    /// With no cluster, let `work` submit real jobs to this host. May be repeated
    #[arg(long, value_name = "HOST")]
    allow_jobs: Vec<String>,
    /// Keep what stopping pods print, in output/ [default on kind and the local stage]
    #[arg(long, overrides_with = "no_logs")]
    logs: bool,
    /// Keep nothing that pods print
    #[arg(long)]
    no_logs: bool,
    /// Print what would be touched, and change nothing
    #[arg(long, conflicts_with = "json")]
    dry_run: bool,
    /// Print summary.json in place of the summary
    #[arg(long)]
    json: bool,
    /// Create a kind cluster for this run, and delete it after
    #[arg(long, conflicts_with_all = ["context", "kubeconfig", "dry_run"], help_heading = "Cluster")]
    pub kind: bool,
    /// The node image of that cluster [default: kind's own]
    #[arg(long, value_name = "IMAGE", env = "DRAINGAUGE_KIND_IMAGE", help_heading = "Cluster")]
    kind_image: Option<String>,
    #[command(flatten)]
    hold: HoldFlag,
    #[command(flatten)]
    image: ImageFlag,
    #[command(flatten)]
    pub cluster: ClusterFlags,
}

impl RunFlags {
    pub async fn execute(self, scenario: Scenario) -> Result<ExitCode> {
        let mut scenario = self.hold.apply(self.image.apply(scenario));
        scenario.logs = (self.logs || self.no_logs).then_some(self.logs).or(scenario.logs);
        scenario.repeat(self.repeat.into());
        let mut options = Options {
            out: self.out,
            overwrite: self.overwrite,
            access: self.cluster.access(),
            allow_exec: self.allow_exec,
            allow_jobs: self.allow_jobs,
            progress: true,
            ..Options::default()
        };
        if self.dry_run {
            output::print(driver::dry_run(&scenario, &options).await?)?;
            return Ok(ExitCode::SUCCESS);
        }
        options.interrupt = driver::interrupt();
        if !self.kind {
            return run_and_print(&scenario, &options, self.json).await;
        }
        driver::check_folder(&scenario, &options)?;
        let cluster = OwnCluster::new(&scenario)?;
        options.access.kubeconfig = Some(cluster.kubeconfig());
        let creation = cluster.create(&scenario, self.kind_image.as_deref());
        options.interrupt.run_until_cancelled(creation).await.unwrap_or(Err(Error::Interrupted))?;
        let outcome = run_and_print(&scenario, &options, self.json).await;
        let deleted = cluster.delete().await;
        outcome.and_then(|code| deleted.map(|()| code))
    }
}

async fn run_and_print(scenario: &Scenario, options: &Options, json: bool) -> Result<ExitCode> {
    let Finished { directory, analysis } = driver::run(scenario, options).await?;
    output::tell("");
    output::print(if json { report::summary_json(&analysis) } else { report::terminal(&analysis) })?;
    output::tell(&format!("\nReport: {}", directory.join(report::PAGE_FILE).display()));
    Ok(error::exit_code(analysis.verdict))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::cli::Cli;

    fn applied(image: &str, scenario: &str) -> Scenario {
        ImageFlag { agent_image: Some(image.into()) }.apply(Scenario::parse_generated(scenario).unwrap())
    }

    #[test]
    fn an_image_replaces_the_scenarios_unless_it_is_empty() {
        let image = |given| applied(given, "target: deploy/web\nagent: {image: own}").agent.image.unwrap();
        assert_eq!([image("given"), image("")], ["given", "own"]);
    }

    #[test]
    fn an_image_leaves_a_local_scenario_fit_to_run_again() {
        Scenario::parse_generated(&applied("given", "target: {command: serve}").to_yaml()).unwrap();
    }

    #[test]
    fn every_command_that_starts_agents_takes_their_image_from_the_environment() {
        let cli = Cli::command();
        for name in ["run", "check", "sweep", "tune"] {
            let mut variables = cli.find_subcommand(name).unwrap().get_arguments().filter_map(clap::Arg::get_env);
            assert!(variables.any(|variable| variable == "DRAINGAUGE_AGENT_IMAGE"), "{name}");
        }
    }
}
