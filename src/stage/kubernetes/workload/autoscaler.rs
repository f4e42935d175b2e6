//! How many replicas an autoscaler keeps.

use serde_json::{Value, json};

use crate::objects::name;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Autoscaler {
    pub least: u64,
    pub most: u64,
}

impl Autoscaler {
    /// The HorizontalPodAutoscaler among `objects` that scales `workload`, or the ScaledObject that KEDA makes one of.
    pub fn of<'a>(workload: &Value, objects: impl IntoIterator<Item = &'a Value>) -> Option<Self> {
        objects.into_iter().find_map(|object| {
            let (least, most) = match object["kind"].as_str()? {
                "HorizontalPodAutoscaler" => ("minReplicas", "maxReplicas"),
                "ScaledObject" => ("minReplicaCount", "maxReplicaCount"),
                _ => return None,
            };
            let (spec, target) = (&object["spec"], &object["spec"]["scaleTargetRef"]);
            let is_its =
                target["name"] == name(workload) && workload["kind"] == target["kind"].as_str().unwrap_or("Deployment");
            // One that can scale to zero has a pod as soon as there is traffic.
            let least = spec[least].as_u64().unwrap_or(1).max(1);
            is_its.then(|| Self { least, most: spec[most].as_u64().unwrap_or(u64::MAX).max(least) })
        })
    }

    pub fn allows(self, replicas: u64) -> bool {
        (self.least..=self.most).contains(&replicas)
    }

    /// Gives a manifest the count that the autoscaler would give it at its first look, which comes only after 15 s.
    /// It leaves a workload with no replicas alone.
    pub fn scale(self, workload: &mut Value) {
        let replicas = workload["spec"]["replicas"].as_u64().unwrap_or(1);
        if replicas > 0 && !self.allows(replicas) && workload["spec"].is_object() {
            workload["spec"]["replicas"] = json!(replicas.clamp(self.least, self.most));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started_with(replicas: Value, autoscaler: &Value) -> Value {
        let mut web = json!({"kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": replicas}});
        if let Some(autoscaler) = Autoscaler::of(&web, [autoscaler]) {
            autoscaler.scale(&mut web);
        }
        web["spec"]["replicas"].take()
    }

    fn three_to_six(kind: &str, name: &str) -> Value {
        let spec = json!({"scaleTargetRef": {"kind": kind, "name": name}, "minReplicas": 3, "maxReplicas": 6});
        json!({"kind": "HorizontalPodAutoscaler", "spec": spec})
    }

    #[test]
    fn a_workload_starts_within_its_autoscalers_range() {
        for (written, expected) in [(None, 3), (Some(1), 3), (Some(4), 4), (Some(9), 6), (Some(0), 0)] {
            assert_eq!(started_with(json!(written), &three_to_six("Deployment", "web")), expected);
        }
        let keda = json!({"kind": "ScaledObject", "spec": {"scaleTargetRef": {"name": "web"}, "minReplicaCount": 2}});
        assert_eq!(started_with(Value::Null, &keda), 2);
    }

    #[test]
    fn another_workloads_autoscaler_changes_nothing() {
        assert_eq!(started_with(json!(1), &three_to_six("Deployment", "api")), 1);
        assert_eq!(started_with(json!(1), &three_to_six("StatefulSet", "web")), 1);
    }
}
