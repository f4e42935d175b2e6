//! A workload is whatever owns pods. Owning, restarting, patching, scaling and waiting differ only by its `Kind`.

pub mod autoscaler;
mod built_in;
mod custom;
mod kind;
pub mod patches;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
pub use kind::{Hold, Kind, RESTARTED_AT};
use kube::api::{DynamicObject, ListParams, Patch, PatchParams};
use kube::core::Selector;
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use self::custom::Custom;
use self::kind::count;
use super::api::call::{Failure, call};
use crate::error::Result;
use crate::model::{Workload, WorkloadKind, duration};
use crate::objects::{self, containers, items, pod_spec};
use crate::redact;

/// Only a cluster can tell about a custom resource.
pub fn built_in(kind: &WorkloadKind) -> Option<Arc<dyn Kind>> {
    match kind {
        WorkloadKind::Deployment => Some(Arc::new(built_in::Deployment)),
        WorkloadKind::StatefulSet => Some(Arc::new(built_in::StatefulSet)),
        WorkloadKind::DaemonSet => Some(Arc::new(built_in::DaemonSet)),
        WorkloadKind::Custom(_) => None,
    }
}

/// One workload in a cluster. It is shown as `deployment/web`.
#[derive(Clone)]
pub struct WorkloadApi {
    pub id: Workload,
    pub kind: Arc<dyn Kind>,
    pub api: Api<DynamicObject>,
    pub pod_api: Api<Pod>,
    revision_api: Api<DynamicObject>,
    /// The same as `kind`, where that has more to ask of the cluster.
    custom: Option<Arc<Custom>>,
}

/// A pod template that a workload has, or has had.
pub struct Revision {
    /// It ends with the hash that its pods have as a label.
    pub name: String,
    pub template: Value,
}

impl WorkloadApi {
    pub async fn find(client: &Client, namespace: &str, id: &Workload) -> Result<Self> {
        let (kind, custom): (Arc<dyn Kind>, _) = match built_in(&id.kind) {
            Some(kind) => (kind, None),
            None => {
                let custom = Arc::new(Custom::find(client, &id.kind.to_string()).await?);
                (custom.clone(), Some(custom))
            }
        };
        Ok(Self {
            id: id.clone(),
            api: Api::namespaced_with(client.clone(), namespace, &kind.resource()),
            pod_api: Api::namespaced(client.clone(), namespace),
            revision_api: Api::namespaced_with(client.clone(), namespace, &kind.revision_resource()),
            kind,
            custom,
        })
    }

    pub async fn get(&self) -> Result<Value, Failure> {
        let mut object = json!(call(format!("read {self}"), self.api.get(&self.id.name)).await?);
        if let Some(custom) = &self.custom {
            custom.complete(self, &mut object).await?;
        }
        redact::learn_object(&object);
        Ok(object)
    }

    /// As `deployments.apps`.
    pub fn resource(&self) -> String {
        let resource = self.kind.resource();
        format!("{}.{}", resource.plural, resource.group)
    }

    /// Through its scale subresource.
    pub async fn scale(&self, replicas: u64) -> Result<(), Failure> {
        let (params, patch) = (PatchParams::default(), Patch::Merge(json!({"spec": {"replicas": replicas}})));
        call(format!("scale {self}"), self.api.patch_scale(&self.id.name, &params, &patch)).await.map(drop)
    }

    /// Gives the workload as patched.
    pub async fn patch(&self, patch: Value, params: PatchParams) -> Result<Value, Failure> {
        let patch = Patch::Strategic(patch);
        Ok(json!(call(format!("patch {self}"), self.api.patch(&self.id.name, &params, &patch)).await?))
    }

    /// Finds out what `owns` needs to know of this pod.
    pub async fn trace(&self, pod: &Pod) -> Result<(), Failure> {
        match &self.custom {
            Some(custom) => custom.trace(&self.id.name, pod).await,
            None => Ok(()),
        }
    }

    pub fn owns(&self, pod: &Pod) -> bool {
        self.kind.owns(&self.id.name, pod)
    }

    pub fn desired(&self, object: &Value) -> u64 {
        self.kind.replicas(object).desired
    }

    pub async fn pods(&self, object: &Value) -> Result<Vec<Pod>, Failure> {
        let selected = selected(object);
        let pods = call("list the workload's pods", self.pod_api.list(&selected)).await?;
        for pod in &pods.items {
            self.trace(pod).await?;
        }
        Ok(pods.into_iter().filter(|pod| self.owns(pod)).collect())
    }

    /// Oldest first.
    pub async fn revisions(&self, object: &Value) -> Result<Vec<Revision>, Failure> {
        let selected = selected(object);
        let stored = call("list the workload's revisions", self.revision_api.list(&selected)).await?;
        let is_its = |stored: &DynamicObject| {
            stored.owner_references().iter().any(|owner| object["metadata"]["uid"] == owner.uid)
        };
        let numbered = |stored: DynamicObject| {
            let (number, template) = self.kind.revision(&json!(stored))?;
            Some((number, Revision { name: stored.name_any(), template }))
        };
        let mut revisions: Vec<_> = stored.into_iter().filter(is_its).filter_map(numbered).collect();
        revisions.sort_by_key(|(number, _)| *number);
        Ok(revisions.into_iter().map(|(_, revision)| revision).collect())
    }
}

impl fmt::Display for WorkloadApi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id.fmt(f)
    }
}

/// Empty, and so every pod, for a custom resource that has none.
pub fn selector(object: &Value) -> String {
    let selector = serde_json::from_value::<LabelSelector>(object["spec"]["selector"].clone()).unwrap_or_default();
    Selector::try_from(selector).unwrap_or_default().to_string()
}

fn selected(object: &Value) -> ListParams {
    ListParams::default().labels(&selector(object))
}

pub fn grace(object: &Value) -> Duration {
    duration(objects::grace(pod_spec(object)))
}

/// How long a pod may take to turn ready: a fixed time, and what its probes allow on top.
pub fn start_allowance(object: &Value) -> Duration {
    let spec = pod_spec(object);
    let slowest = containers(spec).map(|container| {
        let (startup, readiness) = (&container["startupProbe"], &container["readinessProbe"]);
        let period = |probe: &Value| if probe.is_null() { 0 } else { probe["periodSeconds"].as_u64().unwrap_or(10) };
        count(&startup["initialDelaySeconds"])
            + period(startup) * startup["failureThreshold"].as_u64().unwrap_or(3)
            + count(&readiness["initialDelaySeconds"])
            + period(readiness) * readiness["successThreshold"].as_u64().unwrap_or(1)
    });
    let inits = 30 * items(&spec["initContainers"]).len() as u64;
    Duration::from_secs(30 + inits + slowest.max().unwrap_or(0) + count(&object["spec"]["minReadySeconds"]))
}
