//! What a journal holds, and how it is undone: by the run itself, or by `cleanup` after its death.

use k8s_openapi::api::core::v1::Pod;
use kube::api::{DeleteParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::call::{POLL, call, found, persist};
use super::changes::{self, Change};
use super::workload::{self, WorkloadApi};
use super::{agents, cordon, namespace};
use crate::error::{Error, Result};
use crate::objects::text;
use crate::scenario::{Workload, WorkloadKind};

/// A later version's `cleanup` reads this: add fields, with defaults, and change none.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entries {
    /// The namespace says so itself, with its label.
    #[serde(skip)]
    pub owns_namespace: bool,
    pub cordon: Option<String>,
    pub edits: Option<Edits>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Edits {
    /// As `deployment/web`.
    workload: String,
    uid: String,
    pub changes: Vec<Change>,
}

impl Entries {
    pub fn describe(&self, namespace: &str) -> Vec<String> {
        let cordon = self.cordon.iter().map(|node| format!("uncordon the node {node}, if the run cordoned it"));
        let edits = self.edits.iter().map(|edits| format!("undo its changes to {} in {namespace}", edits.workload));
        let last = match self.owns_namespace {
            true => format!("delete its namespace {namespace}"),
            false => format!("delete its agents and its Lease in {namespace}"),
        };
        cordon.chain(edits).chain([last]).collect()
    }

    /// Gives a note for each thing that was left because someone else had changed it.
    pub async fn undo(&self, client: &Client, namespace: &str, run: &str) -> Result<Vec<String>> {
        if let Some(node) = &self.cordon {
            cordon::uncordon(client.clone(), node, run).await?;
        }
        let notes = match &self.edits {
            Some(edits) => edits.revert(client, namespace).await?,
            None => Vec::new(),
        };
        if self.owns_namespace {
            namespace::delete(client, namespace, run).await?;
        } else {
            agents::delete(client, namespace, run).await?;
        }
        Ok(notes)
    }

    /// Waits for the workload to be whole again and, if `thorough`, for the run's namespace to have gone.
    pub async fn await_rest(&self, client: &Client, namespace: &str, thorough: bool) -> Result<()> {
        match &self.edits {
            Some(edits) => edits.await_rollout(client, namespace).await,
            None if self.owns_namespace && thorough => namespace::await_removal(client, namespace).await,
            None => Ok(()),
        }
    }
}

impl Edits {
    pub fn of(workload: &Workload, object: &Value) -> Self {
        Self { workload: workload.to_string(), uid: text(&object["metadata"]["uid"]).into(), changes: Vec::new() }
    }

    fn api(&self, client: &Client, namespace: &str) -> Result<WorkloadApi> {
        let workload =
            self.workload.parse().map_err(|problem| Error::Harness(format!("the journal is damaged: {problem}")))?;
        Ok(WorkloadApi::new(client, namespace, &workload))
    }

    async fn revert(&self, client: &Client, namespace: &str) -> Result<Vec<String>> {
        let WorkloadApi { api, workload } = self.api(client, namespace)?;
        let purpose = format!("undo the changes to {workload}");
        let left = persist(|| async {
            let live = found(call(&purpose, api.get(&workload.name)).await)?;
            let Some(mut live) = live.filter(|live| live.uid().as_ref() == Some(&self.uid)) else {
                return Ok(Vec::new());
            };
            let mut object = json!(live);
            let left = changes::revert(&mut object, &self.changes);
            if object != json!(live) {
                live = serde_json::from_value(object).unwrap_or(live);
                call(&purpose, api.replace(&workload.name, &PostParams::default(), &live)).await?;
            }
            Ok(left)
        });
        let note = |path| format!("Left {path} of {workload} as it is: someone else changed it during the run.");
        Ok(left.await?.into_iter().map(note).collect())
    }

    async fn await_rollout(&self, client: &Client, namespace: &str) -> Result<()> {
        let api = self.api(client, namespace)?;
        let began = Instant::now();
        while let Some(object) = found(persist(|| api.get()).await)?.filter(|object| !workload::is_rolled_out(object)) {
            let each = workload::start_allowance(&object) + workload::grace(&object);
            if began.elapsed() > each * workload::desired(&object).max(1) as u32 {
                return Err(Error::Harness(format!(
                    "{} has its spec back, but its pods are not all ready",
                    api.workload
                )));
            }
            if api.workload.kind == WorkloadKind::StatefulSet && workload::is_observed(&object) {
                unstick(&Api::namespaced(client.clone(), namespace), &api.workload, &object).await?;
            }
            sleep(2 * POLL).await;
        }
        Ok(())
    }
}

/// A StatefulSet waits for ever for a pod of a broken revision to turn ready, even when that revision is withdrawn.
async fn unstick(pods: &Api<Pod>, set: &Workload, object: &Value) -> Result<()> {
    let selected = workload::selected(object)?;
    for pod in persist(|| call("list the workload's pods", pods.list(&selected))).await? {
        let revision = pod.labels().get("controller-revision-hash").map(String::as_str);
        if workload::owns(set, &pod)
            && pod.metadata.deletion_timestamp.is_none()
            && !super::convert::is_ready(&pod)
            && revision != object["status"]["updateRevision"].as_str()
        {
            found(call("delete a stuck pod", pods.delete(&pod.name_any(), &DeleteParams::default())).await)?;
        }
    }
    Ok(())
}
