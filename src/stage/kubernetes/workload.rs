//! What a Deployment, StatefulSet or DaemonSet says of itself.

use std::time::Duration;

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, StatefulSet};
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::core::Selector;
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use super::call::{Failure, call};
use crate::error::{Error, Result};
use crate::model::duration;
use crate::objects::{self, containers, items, pod_spec};
use crate::scenario::{Workload, WorkloadKind};

pub fn resource(kind: WorkloadKind) -> ApiResource {
    match kind {
        WorkloadKind::Deployment => ApiResource::erase::<Deployment>(&()),
        WorkloadKind::StatefulSet => ApiResource::erase::<StatefulSet>(&()),
        WorkloadKind::DaemonSet => ApiResource::erase::<DaemonSet>(&()),
    }
}

#[derive(Clone)]
pub struct WorkloadApi {
    pub api: Api<DynamicObject>,
    pub workload: Workload,
}

impl WorkloadApi {
    pub fn new(client: &Client, namespace: &str, workload: &Workload) -> Self {
        Self {
            api: Api::namespaced_with(client.clone(), namespace, &resource(workload.kind)),
            workload: workload.clone(),
        }
    }

    pub async fn get(&self) -> Result<Value, Failure> {
        Ok(json!(call(format!("read {}", self.workload), self.api.get(&self.workload.name)).await?))
    }
}

pub fn selector(object: &Value) -> Result<String> {
    serde_json::from_value::<LabelSelector>(object["spec"]["selector"].clone())
        .ok()
        .and_then(|selector| Selector::try_from(selector).ok())
        .map(|selector| selector.to_string())
        .ok_or_else(|| Error::Input("the workload has no valid spec.selector".into()))
}

/// For listing what its selector matches.
pub fn selected(object: &Value) -> Result<ListParams> {
    Ok(ListParams::default().labels(&selector(object)?))
}

/// Labels are not enough: another workload's pods can match the same selector.
pub fn owns(workload: &Workload, pod: &Pod) -> bool {
    let (kind, name) = match (workload.kind, pod.labels().get("pod-template-hash")) {
        (WorkloadKind::Deployment, Some(hash)) => ("ReplicaSet".into(), format!("{}-{hash}", workload.name)),
        (kind, _) => (kind.to_string(), workload.name.clone()),
    };
    pod.owner_references()
        .iter()
        .any(|owner| owner.controller == Some(true) && owner.kind == kind && owner.name == name)
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

pub fn desired(object: &Value) -> u64 {
    if object["kind"] == "DaemonSet" {
        count(&object["status"]["desiredNumberScheduled"])
    } else {
        object["spec"]["replicas"].as_u64().unwrap_or(1)
    }
}

pub fn is_observed(object: &Value) -> bool {
    count(&object["status"]["observedGeneration"]) >= count(&object["metadata"]["generation"]).max(1)
}

/// Whether its controller has nothing left to do. Old pods may still be terminating.
pub fn is_rolled_out(object: &Value) -> bool {
    let (status, desired) = (&object["status"], desired(object));
    let (all, updated, ready) = match object["kind"] == "DaemonSet" {
        true => ("currentNumberScheduled", "updatedNumberScheduled", "numberReady"),
        false => ("replicas", "updatedReplicas", "readyReplicas"),
    };
    let held_back = match frozen(object) {
        Some(_) => desired,
        None => count(&object["spec"]["updateStrategy"]["rollingUpdate"]["partition"]),
    };
    is_observed(object)
        && count(&status[all]) == desired
        && count(&status[ready]) == desired
        && count(&status[updated]) + held_back >= desired
}

/// Why a change of its template would stop no pod.
pub fn frozen(object: &Value) -> Option<&'static str> {
    if object["spec"]["paused"] == true {
        Some("it is paused")
    } else {
        (object["spec"]["updateStrategy"]["type"] == "OnDelete").then_some("its update strategy is OnDelete")
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn workload(kind: &str, spec: Value, observed: u64, updated: u64) -> Value {
        json!({"kind": kind, "metadata": {"generation": 2}, "spec": spec,
               "status": {"observedGeneration": observed, "replicas": 3, "readyReplicas": 3, "updatedReplicas": updated}})
    }

    #[test]
    fn a_status_from_before_the_change_is_no_finished_rollout() {
        assert!(!is_rolled_out(&workload("Deployment", json!({"replicas": 3}), 1, 3)));
        assert!(!is_rolled_out(&workload("Deployment", json!({"replicas": 3}), 2, 2)));
        assert!(is_rolled_out(&workload("Deployment", json!({"replicas": 3}), 2, 3)));
    }

    #[test]
    fn a_partition_holds_pods_back_from_a_rollout() {
        let spec = json!({"replicas": 3, "updateStrategy": {"rollingUpdate": {"partition": 2}}});
        assert!(!is_rolled_out(&workload("StatefulSet", spec.clone(), 2, 0)));
        assert!(is_rolled_out(&workload("StatefulSet", spec, 2, 1)));
    }

    #[test]
    fn a_deployment_with_a_longer_name_does_not_share_its_pods() {
        let pod = |owner: &str| -> Pod {
            let owner =
                json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "uid": "u", "controller": true});
            let pod = json!({"metadata": {"labels": {"pod-template-hash": "5c9d"}, "ownerReferences": [owner]}});
            serde_json::from_value(pod).expect("it is a pod")
        };
        let web = Workload { kind: WorkloadKind::Deployment, name: "web".into() };
        assert!(owns(&web, &pod("web-5c9d")));
        assert!(!owns(&web, &pod("web-canary-5c9d")));
    }
}
