//! Any other owner of pods. Nothing is known of its spec, so a run changes it only through its scale subresource.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use super::WorkloadApi;
use super::kind::{Hold, Kind};
use crate::error::{Error, Result};
use crate::objects::{listed, pod_spec, selects};
use crate::stage::kubernetes::api::call::{Failure, call};
use crate::stage::kubernetes::api::{kinds, pods};

/// As far as from a pod, through a ReplicaSet and a Deployment, to an operator's resource and the one above that.
const GENERATIONS: usize = 4;

pub struct Custom {
    client: Client,
    resource: ApiResource,
    has_scale: bool,
    /// For the UID of each pod's owner, whether that is the workload or something that it made.
    lineage: Mutex<HashMap<String, bool>>,
    /// The template of its first pod, and how many it had then, for a spec that does not say.
    first: OnceLock<(Value, usize)>,
}

impl Custom {
    /// `typed` is as `rollouts.argoproj.io`.
    pub async fn find(client: &Client, typed: &str) -> Result<Self> {
        let (word, group) = typed.split_once('.').unwrap_or((typed, ""));
        let mut known = kinds::read(client, Some(group)).await?;
        known.retain(|kind| kind.is_namespaced);
        let Some(found) = known.iter().find(|kind| kind.names.iter().any(|name| name == word)) else {
            return Err(Error::Input(format!(
                "the cluster has no {typed}. Install its definition and its controller first. The group {group} has: {}",
                listed(known.iter().map(|kind| &kind.resource.plural))
            )));
        };
        let (resource, has_scale) = (found.resource.clone(), found.has_scale);
        Ok(Self { client: client.clone(), resource, has_scale, lineage: Mutex::default(), first: OnceLock::new() })
    }

    fn lineage(&self) -> MutexGuard<'_, HashMap<String, bool>> {
        self.lineage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Follows a pod's owners upwards, so that `owns` can tell.
    pub async fn trace(&self, name: &str, pod: &Pod) -> Result<(), Failure> {
        let Some(first) = owner(pod).filter(|owner| !self.lineage().contains_key(&owner.uid)) else { return Ok(()) };
        let (mut next, mut is_its) = (Some(first.clone()), false);
        for _ in 0..GENERATIONS {
            let Some(above) = next else { break };
            let (group, version) = above.api_version.rsplit_once('/').unwrap_or(("", &above.api_version));
            is_its = group == self.resource.group && above.kind == self.resource.kind && above.name == name;
            if is_its {
                break;
            }
            let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, &above.kind));
            let namespace = pod.namespace().unwrap_or_default();
            let api = Api::<DynamicObject>::namespaced_with(self.client.clone(), &namespace, &resource);
            next = match call(format!("read the {} {}", above.kind, above.name), api.get(&above.name)).await {
                // The namespace holds other teams' pods too.
                Err(failure) if failure.is(403) || failure.is(404) => None,
                read => owner(&read?).cloned(),
            };
        }
        self.lineage().insert(first.uid.clone(), is_its);
        Ok(())
    }

    /// Gives the object the template, selector and replicas that a built-in kind has.
    pub async fn complete(&self, workload: &WorkloadApi, object: &mut Value) -> Result<(), Failure> {
        let has_template = pod_spec(object)["containers"].is_array();
        if !object["spec"].is_object() {
            object["spec"] = json!({});
        }
        if !selects(&object["spec"]["selector"], &object["spec"]["template"]["metadata"]["labels"]) {
            object["spec"]["selector"] = json!({});
        }
        if self.has_scale {
            let scale =
                call(format!("read the scale of {workload}"), workload.api.get_scale(&workload.id.name)).await?;
            object["spec"]["replicas"] = json!(scale.spec.and_then(|spec| spec.replicas).unwrap_or(0));
        }
        if has_template && object["spec"]["replicas"].is_u64() {
            return Ok(());
        }
        let mut running = workload.pods(object).await?;
        running.retain(|pod| !pods::is_terminating(pod) && !pods::has_ended(pod));
        if let Some(pod) = running.first() {
            self.first.get_or_init(|| (json!({"metadata": {"labels": pod.labels()}, "spec": pod.spec}), running.len()));
        }
        let (template, count) = self.first.get().cloned().unwrap_or_default();
        if !has_template {
            object["spec"]["template"] = template;
        }
        if !object["spec"]["replicas"].is_u64() {
            object["spec"]["replicas"] = json!(count.max(running.len()));
        }
        Ok(())
    }
}

fn owner(object: &impl ResourceExt) -> Option<&OwnerReference> {
    let owners = object.owner_references();
    owners.iter().find(|owner| owner.controller == Some(true)).or(owners.first())
}

impl Kind for Custom {
    fn resource(&self) -> ApiResource {
        self.resource.clone()
    }

    fn owns(&self, _name: &str, pod: &Pod) -> bool {
        owner(pod).is_some_and(|owner| self.lineage().get(&owner.uid) == Some(&true))
    }

    fn hold(&self, _object: &Value) -> Option<Hold> {
        None
    }

    fn takes_patches(&self) -> bool {
        false
    }

    fn has_scale(&self) -> bool {
        self.has_scale
    }

    fn is_rolled_out(&self, object: &Value) -> bool {
        has_caught_up(object)
    }
}

/// By those of the usual fields that its status has. Its pods are counted apart from this.
fn has_caught_up(object: &Value) -> bool {
    // Argo writes the generation as text.
    let number = |value: &Value| value.as_u64().or_else(|| value.as_str()?.parse().ok());
    let reaches =
        |field: &str, wanted: &Value| number(&object["status"][field]).is_none_or(|it| Some(it) >= number(wanted));
    reaches("observedGeneration", &object["metadata"]["generation"])
        && reaches("updatedReplicas", &object["spec"]["replicas"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_canary_that_pauses_half_way_has_not_finished_and_a_silent_status_holds_nothing_up() {
        let is_done =
            |status| has_caught_up(&json!({"metadata": {"generation": 2}, "spec": {"replicas": 4}, "status": status}));
        assert!(!is_done(json!({"observedGeneration": "2", "updatedReplicas": 2})));
        assert!(!is_done(json!({"observedGeneration": "1", "updatedReplicas": 4})));
        assert!(is_done(json!({"observedGeneration": 2, "updatedReplicas": 4})) && is_done(Value::Null));
    }
}
