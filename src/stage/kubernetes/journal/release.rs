//! A Helm release of the run's own, and how it is removed with all that it made outside its namespace.

use std::time::Duration;

use k8s_openapi::api::core::v1::Namespace;
use kube::api::{DeleteParams, Preconditions};
use kube::{Api, ResourceExt};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::error::Result;
use crate::stage::kubernetes::api::access::Connection;
use crate::stage::kubernetes::api::call::{POLL, call, found, persist};
use crate::stage::kubernetes::install::helm::Helm;
use crate::stage::kubernetes::install::outside::Outside;

/// Helm puts it on all that a release holds, but for its hooks and the definitions in crds/.
const OWNER: &str = "meta.helm.sh/release-namespace";
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Installed {
    pub name: String,
    /// None of them was there before the run.
    pub outside: Vec<Outside>,
}

impl Installed {
    /// Helm runs the chart's own hooks of deletion. If it fails, deleting the objects and the namespace still does the
    /// rest, and a note says so.
    pub async fn remove(&self, connection: &Connection, namespace: &str) -> Result<Option<String>> {
        let uninstall = async { Helm::new(connection, namespace)?.uninstall(&self.name).await };
        let failure = uninstall.await.unwrap_or_else(|error| Err(error.to_string())).err();
        let namespaces = Api::<Namespace>::all(connection.client.clone());
        let Some(own) = found(persist(|| call("read the run's namespace", namespaces.get(namespace))).await)? else {
            return Ok(None);
        };
        for object in &self.outside {
            let (api, purpose) = (object.api(&connection.client), format!("delete the {object}"));
            let Some(live) = found(persist(|| call(&purpose, api.get(&object.name))).await)? else { continue };
            let is_newer = live.creation_timestamp() >= own.creation_timestamp();
            if is_newer && live.annotations().get(OWNER).is_none_or(|owner| owner == namespace) {
                let preconditions = Some(Preconditions { uid: live.uid(), resource_version: None });
                let only_this = DeleteParams { preconditions, ..DeleteParams::background() };
                found(persist(|| call(&purpose, api.delete(&object.name, &only_this))).await)?;
                // A definition takes a moment to go, in which the next run would take it for the cluster's own.
                let deadline = Instant::now() + PATIENCE;
                while call("", api.get(&object.name)).await.is_ok() && Instant::now() < deadline {
                    sleep(POLL).await;
                }
            }
        }
        Ok(failure.map(|why| format!("The release {} was removed without `helm uninstall`: {why}.", self.name)))
    }
}
