//! A kind cluster that lasts for one command.

use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::error::{Error, Result};
use crate::host::{self, Finally, PrivateFolder};
use crate::output;
use crate::scenario::{Action, Scenario, Target};

/// It is deleted when this is dropped, and also if this process is killed. The user's kubeconfig is not touched.
pub struct OwnCluster {
    name: String,
    deletion: Finally,
    folder: PrivateFolder,
}

impl OwnCluster {
    pub fn check_fits(target: &Target) -> Result<()> {
        if matches!(target, Target::Cluster(cluster) if !cluster.is_live()) {
            return Ok(());
        }
        Err(Error::Input(
            "--kind starts an empty cluster, so it needs something to install: --chart, --image or -f".into(),
        ))
    }

    /// Nothing is created yet.
    pub fn new(scenario: &Scenario) -> Result<Self> {
        Self::check_fits(&scenario.target)?;
        let (name, folder) = (format!("draingauge-{}", super::api::names::new_run()), PrivateFolder::new()?);
        // kind makes the folder again, for a lock, if it has been removed already.
        let script = r#"kind delete cluster --name "$0" --kubeconfig "$1/kubeconfig"; rm -rf -- "$1""#;
        let deletion = Finally::new(["/bin/sh", "-c", script, &name, &folder.path().to_string_lossy()])
            .map_err(|error| Error::Harness(format!("cannot run /bin/sh: {error}")))?;
        Ok(Self { name, deletion, folder })
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    pub async fn create(&self, scenario: &Scenario, node_image: Option<&str>) -> Result<()> {
        let roles = std::iter::once("control-plane").chain(std::iter::repeat_n("worker", workers(scenario)));
        let nodes: Vec<_> = roles.map(|role| json!({"role": role})).collect();
        let config = json!({"kind": "Cluster", "apiVersion": "kind.x-k8s.io/v1alpha4", "nodes": nodes});
        let mut command = self.kind("create");
        command.args(["--wait=180s", "--config"]).arg(self.folder.write("kind.yaml", config.to_string())?);
        command.args(node_image.map(|image| format!("--image={image}")));
        output::tell(&format!("Creating the kind cluster {}, which takes about a minute", self.name));
        host::run(command).await?.map(drop).map_err(|said| refusal(&said))
    }

    pub async fn delete(self) -> Result<()> {
        output::tell(&format!("Deleting the kind cluster {}", self.name));
        let said = host::run(self.kind("delete")).await?;
        self.deletion.cancel();
        let fix = format!("Delete it with `kind delete cluster --name {}`", self.name);
        said.map(drop).map_err(|said| Error::Harness(format!("the cluster was not deleted: {said}. {fix}")))
    }

    fn kind(&self, verb: &str) -> Command {
        let mut command = Command::new("kind");
        command.args([verb, "cluster", "--name", &self.name, "--kubeconfig"]).arg(self.kubeconfig());
        command
    }
}

/// One node starts soonest. A drain needs another for its pods to go to, and agents need one each.
fn workers(scenario: &Scenario) -> usize {
    let drains = scenario.steps.iter().any(|step| matches!(step.action, Action::Drain { .. }));
    usize::from(scenario.agent.replicas.unwrap_or(1).saturating_sub(1)).max(if drains { 2 } else { 0 })
}

fn refusal(said: &str) -> Error {
    let said = said.find("ERROR: ").map_or(said, |start| &said[start + "ERROR: ".len()..]);
    let fix = if said.contains("could not find a log line") {
        "kind gives a node only 30 s to boot, which a busy machine can miss. Run this again when it is less busy, or \
         make one cluster with `kind create cluster` and leave out --kind. If it fails on an idle machine too, raise \
         the inotify limits: https://kind.sigs.k8s.io/docs/user/known-issues/"
    } else if said.contains("executable file not found") {
        "kind needs a container engine. Install Docker with `sudo apt install docker.io`, or see \
         https://docs.docker.com/get-docker/"
    } else {
        "Check that `docker info` works for this user, and that the engine has or can pull the node image \
         (--kind-image). On a busy machine, try again when it is less so"
    };
    Error::Harness(format!("kind could not create a cluster: {said}\n{fix}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_has_one_node_unless_the_scenario_needs_more() {
        let count = |rest: &str| workers(&Scenario::parse_generated(&format!("target: deploy/web\n{rest}")).unwrap());
        assert_eq!(["", "steps: [delete, drain]", "agent: {replicas: 4}"].map(count), [0, 2, 3]);
    }

    #[test]
    fn a_node_that_booted_too_slowly_is_told_with_what_to_do() {
        let said = "Creating cluster\nERROR: failed to create cluster: could not find a log line that matches \"...\"";
        let error = refusal(said).to_string();
        assert!(error.contains("30 s to boot") && error.contains("leave out --kind") && !error.contains("Creating"));
    }
}
