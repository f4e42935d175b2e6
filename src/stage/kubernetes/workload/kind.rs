//! What differs between kinds of workload. Another kind is one more implementation of `Kind`.

use std::fmt;

use k8s_openapi::api::apps::v1::ControllerRevision;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::ApiResource;
use serde_json::{Value, json};

pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

/// Each `object` is a workload of this kind, as JSON. The defaults are what most kinds do.
pub trait Kind: Send + Sync {
    fn resource(&self) -> ApiResource;

    /// Labels are not enough: another workload's pods can match the same selector.
    fn owns(&self, name: &str, pod: &Pod) -> bool {
        is_controlled_by(pod, &self.resource().kind, name)
    }

    /// Whether its spec is known well enough to be patched, and the patch to be undone.
    fn takes_patches(&self) -> bool {
        true
    }

    fn has_scale(&self) -> bool {
        !self.is_per_node()
    }

    /// kubectl's annotation, but finer than its whole seconds, within which a second restart would change nothing.
    fn restart(&self) -> Value {
        json!({"spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: jiff::Timestamp::now().to_string()}}}}})
    }

    /// What keeps a new template from its pods. `object` may be a patch.
    fn hold(&self, object: &Value) -> Option<Hold>;

    /// The kind of object in which it keeps its templates.
    fn revision_resource(&self) -> ApiResource {
        ApiResource::erase::<ControllerRevision>(&())
    }

    /// The number and the pod template of one of those objects.
    fn revision(&self, stored: &Value) -> Option<(u64, Value)> {
        Some((stored["revision"].as_u64()?, stored["data"]["spec"]["template"].clone()))
    }

    /// Whether its pods belong to nodes, so that it has no replicas to scale and a drain skips them.
    fn is_per_node(&self) -> bool {
        false
    }

    fn scale(&self, replicas: u32) -> Value {
        json!({"spec": {"replicas": replicas}})
    }

    /// Whether a pod that is scaled away takes its volumes with it. `object` may be a patch.
    fn scaling_deletes_volumes(&self, _object: &Value) -> bool {
        false
    }

    fn replicas(&self, object: &Value) -> Replicas {
        let status = &object["status"];
        Replicas {
            desired: object["spec"]["replicas"].as_u64().unwrap_or(1),
            current: count(&status["replicas"]),
            updated: count(&status["updatedReplicas"]),
            ready: count(&status["readyReplicas"]),
        }
    }

    /// Whether each pod may wait for the one before it to turn ready.
    fn starts_in_turn(&self) -> bool {
        false
    }

    /// Whether a pod that is not ready would block its rollout for ever.
    fn is_stuck_on(&self, _object: &Value, _pod: &Pod) -> bool {
        false
    }

    /// Whether its controller has nothing left to do. Old pods may still be terminating.
    fn is_rolled_out(&self, object: &Value) -> bool {
        let Replicas { desired, current, updated, ready } = self.replicas(object);
        let held = self.hold(object).map_or(0, |hold| hold.pods(desired));
        is_observed(object) && current == desired && ready == desired && updated + held >= desired
    }
}

/// Counts of pods.
pub struct Replicas {
    pub desired: u64,
    pub current: u64,
    /// Those that have its present template.
    pub updated: u64,
    pub ready: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    Paused,
    OnDelete,
    Partition(u64),
}

impl Hold {
    /// How many of the `desired` pods keep their template through a rollout.
    pub fn pods(self, desired: u64) -> u64 {
        match self {
            Self::Paused | Self::OnDelete => desired,
            Self::Partition(partition) => partition.min(desired),
        }
    }

    /// The field of the spec that holds them. Its default does not.
    pub fn field(self) -> &'static str {
        match self {
            Self::Paused => "paused",
            Self::OnDelete | Self::Partition(_) => "updateStrategy",
        }
    }
}

impl fmt::Display for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Paused => f.write_str("it is paused"),
            Self::OnDelete => f.write_str("its update strategy is OnDelete"),
            Self::Partition(partition) => write!(f, "its update strategy has a partition of {partition}"),
        }
    }
}

pub fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

pub fn is_observed(object: &Value) -> bool {
    count(&object["status"]["observedGeneration"]) >= count(&object["metadata"]["generation"]).max(1)
}

pub fn is_controlled_by(pod: &Pod, kind: &str, name: &str) -> bool {
    let mut owners = pod.owner_references().iter();
    owners.any(|owner| owner.controller == Some(true) && owner.kind == kind && owner.name == name)
}
