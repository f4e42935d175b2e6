//! Kubernetes' own kinds of workload.

use k8s_openapi::api::apps::v1 as apps;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::ApiResource;
use serde_json::Value;

use super::kind::{Hold, Kind, Replicas, count, is_controlled_by, is_observed};

pub struct Deployment;

impl Kind for Deployment {
    fn resource(&self) -> ApiResource {
        ApiResource::erase::<apps::Deployment>(&())
    }

    fn owns(&self, name: &str, pod: &Pod) -> bool {
        let hash = pod.labels().get("pod-template-hash");
        hash.is_some_and(|hash| is_controlled_by(pod, "ReplicaSet", &format!("{name}-{hash}")))
    }

    fn hold(&self, object: &Value) -> Option<Hold> {
        (object["spec"]["paused"] == true).then_some(Hold::Paused)
    }

    fn revision_resource(&self) -> ApiResource {
        ApiResource::erase::<apps::ReplicaSet>(&())
    }

    fn revision(&self, set: &Value) -> Option<(u64, Value)> {
        let number = set["metadata"]["annotations"]["deployment.kubernetes.io/revision"].as_str()?.parse().ok()?;
        let mut template = set["spec"]["template"].clone();
        template.pointer_mut("/metadata/labels")?.as_object_mut()?.remove("pod-template-hash");
        Some((number, template))
    }
}

pub struct StatefulSet;

impl Kind for StatefulSet {
    fn resource(&self) -> ApiResource {
        ApiResource::erase::<apps::StatefulSet>(&())
    }

    fn hold(&self, object: &Value) -> Option<Hold> {
        let partition = count(&object["spec"]["updateStrategy"]["rollingUpdate"]["partition"]);
        on_delete(object).or((partition > 0).then_some(Hold::Partition(partition)))
    }

    fn scaling_deletes_volumes(&self, object: &Value) -> bool {
        object["spec"]["persistentVolumeClaimRetentionPolicy"]["whenScaled"] == "Delete"
    }

    fn starts_in_turn(&self) -> bool {
        true
    }

    /// It waits for a pod of a broken revision to turn ready, even when that revision is withdrawn.
    fn is_stuck_on(&self, object: &Value, pod: &Pod) -> bool {
        let revision = pod.labels().get("controller-revision-hash").map(String::as_str);
        let has = |which: &str| revision == object["status"][which].as_str();
        // A pod that is held back would only come again as it is.
        let is_held = self.hold(object).is_some() && has("currentRevision");
        is_observed(object) && !has("updateRevision") && !is_held
    }
}

pub struct DaemonSet;

impl Kind for DaemonSet {
    fn resource(&self) -> ApiResource {
        ApiResource::erase::<apps::DaemonSet>(&())
    }

    fn hold(&self, object: &Value) -> Option<Hold> {
        on_delete(object)
    }

    fn is_per_node(&self) -> bool {
        true
    }

    fn replicas(&self, object: &Value) -> Replicas {
        let status = &object["status"];
        Replicas {
            desired: count(&status["desiredNumberScheduled"]),
            current: count(&status["currentNumberScheduled"]),
            updated: count(&status["updatedNumberScheduled"]),
            ready: count(&status["numberReady"]),
        }
    }
}

fn on_delete(object: &Value) -> Option<Hold> {
    (object["spec"]["updateStrategy"]["type"] == "OnDelete").then_some(Hold::OnDelete)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn workload(spec: Value, observed: u64, updated: u64) -> Value {
        json!({"metadata": {"generation": 2}, "spec": spec,
               "status": {"observedGeneration": observed, "replicas": 3, "readyReplicas": 3, "updatedReplicas": updated}})
    }

    #[test]
    fn a_status_from_before_the_change_is_no_finished_rollout() {
        assert!(!Deployment.is_rolled_out(&workload(json!({"replicas": 3}), 1, 3)));
        assert!(!Deployment.is_rolled_out(&workload(json!({"replicas": 3}), 2, 2)));
        assert!(Deployment.is_rolled_out(&workload(json!({"replicas": 3}), 2, 3)));
    }

    #[test]
    fn a_partition_holds_pods_back_from_a_rollout() {
        let spec = json!({"replicas": 3, "updateStrategy": {"rollingUpdate": {"partition": 2}}});
        assert!(!StatefulSet.is_rolled_out(&workload(spec.clone(), 2, 0)));
        assert!(StatefulSet.is_rolled_out(&workload(spec, 2, 1)));
    }

    #[test]
    fn a_stateful_set_is_stuck_only_on_a_pod_that_would_come_back_different() {
        let is_stuck = |partition: u64, revision: &str| {
            let mut set = workload(json!({"updateStrategy": {"rollingUpdate": {"partition": partition}}}), 2, 1);
            (set["status"]["currentRevision"], set["status"]["updateRevision"]) = (json!("old"), json!("new"));
            let pod = json!({"metadata": {"labels": {"controller-revision-hash": revision}}});
            StatefulSet.is_stuck_on(&set, &serde_json::from_value(pod).unwrap())
        };
        assert!(is_stuck(0, "old") && is_stuck(2, "withdrawn"));
        assert!(!is_stuck(0, "new") && !is_stuck(2, "old"));
    }

    #[test]
    fn a_deployment_with_a_longer_name_does_not_share_its_pods() {
        let pod = |owner: &str| -> Pod {
            let owner =
                json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": owner, "uid": "u", "controller": true});
            let pod = json!({"metadata": {"labels": {"pod-template-hash": "5c9d"}, "ownerReferences": [owner]}});
            serde_json::from_value(pod).expect("it is a pod")
        };
        assert!(Deployment.owns("web", &pod("web-5c9d")));
        assert!(!Deployment.owns("web", &pod("web-canary-5c9d")));
    }
}
