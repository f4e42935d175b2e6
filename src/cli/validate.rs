use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::error::{Error, Result};
use crate::output;
use crate::scenario::{Scenario, Target};
use crate::stage::kubernetes::Wiring;

/// Check scenario files and their manifests or charts, with no cluster
#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "SCENARIO", required = true)]
    scenarios: Vec<PathBuf>,
    /// Print each scenario with its defaults filled in and its secrets removed
    #[arg(long)]
    resolved: bool,
}

impl Args {
    pub async fn execute(self) -> Result<ExitCode> {
        let mut errors = Vec::new();
        for path in &self.scenarios {
            match load(path) {
                Ok(scenario) if self.resolved => output::print(format!("---\n{}", scenario.to_yaml()))?,
                Ok(scenario) => {
                    output::print(output::shown(&format!("{} is valid: {}\n", path.display(), outline(&scenario))))?;
                }
                Err(error) => errors.push(error.to_string()),
            }
        }
        if errors.is_empty() { Ok(ExitCode::SUCCESS) } else { Err(Error::Input(errors.join("\nerror: "))) }
    }
}

/// With an installer, what a run would say about its Services can be said with no cluster.
fn load(path: &Path) -> Result<Scenario> {
    let scenario = Scenario::load(path)?;
    scenario.learn_secrets();
    if let Target::Cluster(cluster) = &scenario.target
        && let Some(installer) = &cluster.installer
    {
        let objects = installer.manifests().map(|all| Vec::from_iter(all.into_iter().map(|manifest| manifest.object)));
        (objects.and_then(|objects| Wiring::of(&scenario, cluster, &objects)))
            .map_err(|error| Error::Input(format!("{}: {error}", path.display())))?;
    }
    Ok(scenario)
}

fn outline(scenario: &Scenario) -> String {
    let target = match &scenario.target {
        Target::None => "no target".to_owned(),
        Target::Cluster(cluster) => cluster.workload.to_string(),
        Target::Local(local) => format!("{} on the local stage", local.command.first().map_or("", String::as_str)),
    };
    let traffic: Vec<_> = scenario.traffic.iter().map(|traffic| traffic.name.as_str()).collect();
    let steps: Vec<_> = scenario.steps.iter().map(|step| step.action.to_string()).collect();
    format!(
        "{target}; traffic: {}; steps: {}",
        if traffic.is_empty() { "none".into() } else { traffic.join(", ") },
        steps.join(", ")
    )
}
