//! What a journal holds, and how it is undone: by the run itself, or by `cleanup` after its death.

use k8s_openapi::api::batch::v1::Job;
use kube::api::DeleteParams;
use kube::{Api, Client};
use serde::{Deserialize, Serialize};

use super::edits::Edits;
use super::release::Installed;
use super::scale::Scaled;
use super::{cordon, namespace};
use crate::error::Result;
use crate::stage::kubernetes::api::access::Connection;
use crate::stage::kubernetes::api::call::{call, found, persist};
use crate::stage::kubernetes::api::names;

/// Where a Lease holds them.
pub const ANNOTATION: &str = "draingauge/journal";

/// A later version's `cleanup` reads this: add fields, with defaults, and change none.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Entries {
    /// The namespace says so itself, with its label.
    #[serde(skip)]
    pub owns_namespace: bool,
    pub cordon: Option<String>,
    pub edits: Option<Edits>,
    pub scaled: Option<Scaled>,
    pub release: Option<Installed>,
}

impl Entries {
    pub fn describe(&self, namespace: &str) -> Vec<String> {
        let cordon = self.cordon.iter().map(|node| format!("uncordon the node {node}, if the run cordoned it"));
        let edits = self.edits.iter().map(|edits| format!("undo its changes to {} in {namespace}", edits.workload));
        let scaled = self.scaled.iter().map(|it| format!("scale {} in {namespace} back to {}", it.workload, it.before));
        let release = self.release.iter().flat_map(|release| {
            let outside = release.outside.iter().map(|object| format!("delete the {object}, if the run made it"));
            [format!("uninstall its release {}", release.name)].into_iter().chain(outside)
        });
        let last = match self.owns_namespace {
            true => format!("delete its namespace {namespace}"),
            false => format!("delete its agents and its Lease in {namespace}"),
        };
        cordon.chain(edits).chain(scaled).chain(release).chain([last]).collect()
    }

    /// Gives a note for each thing that was left because someone else had changed it.
    pub async fn undo(&mut self, connection: &Connection, namespace: &str, run: &str) -> Result<Vec<String>> {
        let client = &connection.client;
        if let Some(node) = &self.cordon {
            cordon::uncordon(client.clone(), node, run).await?;
        }
        let mut notes = match &mut self.edits {
            Some(edits) => edits.undo(client, namespace).await?,
            None => Vec::new(),
        };
        if let Some(scaled) = &self.scaled {
            notes.extend(scaled.undo(client, namespace).await?);
        }
        if let Some(release) = &self.release {
            notes.extend(release.remove(connection, namespace).await?);
        }
        if self.owns_namespace {
            namespace::delete(client, namespace, run).await?;
        } else {
            let jobs = Api::<Job>::namespaced(client.clone(), namespace);
            let with_pods = DeleteParams::background();
            for name in [names::agent_job(run), names::observer_job(run)] {
                found(persist(|| call("delete the agent's Job", jobs.delete(&name, &with_pods))).await)?;
            }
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
