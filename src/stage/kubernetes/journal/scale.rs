//! The replicas of a custom resource, changed and put back through its scale subresource.

use kube::Client;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::stage::kubernetes::api::call::{found, persist};
use crate::stage::kubernetes::workload::WorkloadApi;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Scaled {
    /// As `rollouts.argoproj.io/web`.
    pub workload: String,
    pub uid: String,
    pub before: u64,
    /// Each count that the run has asked for.
    pub asked: Vec<u64>,
}

impl Scaled {
    /// Gives a note if someone else has scaled it since.
    pub async fn undo(&self, client: &Client, namespace: &str) -> Result<Option<String>> {
        let id = self.workload.parse().map_err(|why| Error::Harness(format!("the journal is damaged: {why}")))?;
        let workload = WorkloadApi::find(client, namespace, &id).await?;
        let live = found(persist(|| workload.get()).await)?.filter(|object| object["metadata"]["uid"] == self.uid);
        match live.map(|object| workload.desired(&object)).filter(|now| *now != self.before) {
            Some(now) if self.asked.contains(&now) => {
                persist(|| workload.scale(self.before)).await?;
                Ok(None)
            }
            Some(_) => Ok(Some(format!("Left the replicas of {workload} as they are: someone else changed them."))),
            None => Ok(None),
        }
    }
}
