//! The changes that a run makes to a workload, as strategic merge patches.

use k8s_openapi::api::apps::v1::{ControllerRevision, ReplicaSet};
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::{Value, json};

use super::call::call;
use super::wiring::listed;
use super::workload;
use crate::error::{Error, Result};
use crate::objects::{containers, text};
use crate::scenario::Cluster;

pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";

/// kubectl's annotation, but finer than its whole seconds, within which a second restart would change nothing.
pub fn restart() -> Value {
    json!({"spec": {"template": {"metadata": {"annotations": {RESTARTED_AT: jiff::Timestamp::now().to_string()}}}}})
}

pub fn replace_template(mut template: Value) -> Value {
    template["$patch"] = json!("replace");
    json!({"spec": {"template": template}})
}

pub fn image(object: &Value, container: &str, image: &str) -> Result<Value> {
    let mut template = object["spec"]["template"].clone();
    container_mut(&mut template, container)?["image"] = json!(image);
    Ok(replace_template(template))
}

fn container_mut<'a>(template: &'a mut Value, name: &str) -> Result<&'a mut Value> {
    let known = listed(containers(&template["spec"]).map(|container| text(&container["name"])));
    let lists = template.get_mut("spec").and_then(Value::as_object_mut).into_iter().flatten();
    (lists.filter(|(key, _)| matches!(key.as_str(), "containers" | "initContainers")))
        .filter_map(|(_, list)| list.as_array_mut())
        .flatten()
        .find(|container| container["name"] == name)
        .ok_or_else(|| Error::Input(format!("the workload has no container {name}. It has: {known}")))
}

/// The workload's template with the scenario's hook and grace.
pub fn overridden(object: &Value, target: &Cluster, container: &str, has_sleep_action: bool) -> Result<Value> {
    let mut template = object["spec"]["template"].clone();
    let container = container_mut(&mut template, container)?;
    match target.pre_stop.as_ref().map(|hook| hook.for_cluster(has_sleep_action).handler()) {
        Some(Some((kind, fields))) if container["lifecycle"].is_object() => {
            container["lifecycle"]["preStop"] = json!({kind: fields});
        }
        Some(Some((kind, fields))) => container["lifecycle"] = json!({"preStop": {kind: fields}}),
        Some(None) => {
            container.get_mut("lifecycle").and_then(Value::as_object_mut).map(|lifecycle| lifecycle.remove("preStop"));
        }
        None => {}
    }
    if let Some(grace) = target.grace {
        template["spec"]["terminationGracePeriodSeconds"] = json!(grace.as_secs());
    }
    Ok(template)
}

/// What `kubectl rollout undo` would apply, if there is an earlier revision.
pub async fn undo(client: &Client, namespace: &str, object: &Value) -> Result<Option<Value>> {
    let selected = workload::selected(object)?;
    let purpose = "list the workload's revisions";
    let mut revisions: Vec<(i64, Value)> = if object["kind"] == "Deployment" {
        let sets = call(purpose, Api::<ReplicaSet>::namespaced(client.clone(), namespace).list(&selected)).await?;
        let revision = |set: ReplicaSet| {
            let number = set.annotations().get("deployment.kubernetes.io/revision")?.parse().ok()?;
            let mut template = set.spec.template?;
            template.metadata.as_mut()?.labels.as_mut()?.remove("pod-template-hash");
            Some((number, replace_template(json!(template))))
        };
        sets.into_iter().filter(|set| is_owned(set, object)).filter_map(revision).collect()
    } else {
        let api = Api::<ControllerRevision>::namespaced(client.clone(), namespace);
        let owned = call(purpose, api.list(&selected)).await?.into_iter().filter(|revision| is_owned(revision, object));
        owned.map(|revision| (revision.revision.unwrap_or(0), revision.data.0)).collect()
    };
    revisions.sort_by_key(|(number, _)| *number);
    Ok(revisions.into_iter().rev().nth(1).map(|(_, patch)| patch))
}

fn is_owned(revision: &impl Resource, by: &Value) -> bool {
    revision.owner_references().iter().any(|owner| by["metadata"]["uid"] == owner.uid)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Hook, SECOND};

    #[test]
    fn an_override_replaces_the_whole_handler_and_leaves_the_rest_of_the_lifecycle() {
        let (old, start) = (json!({"exec": {"command": ["drain"]}}), json!({"exec": {"command": ["warm"]}}));
        let containers = json!([{"name": "app", "lifecycle": {"preStop": old, "postStart": start}}, {"name": "bare"}]);
        let object = json!({"spec": {"template": {"spec": {"containers": containers}}}});
        let lifecycle = |hook, name, at: usize| {
            let target = Cluster { pre_stop: Some(hook), ..Cluster::of("deploy/web".parse().unwrap()) };
            overridden(&object, &target, name, true).unwrap()["spec"]["containers"][at]["lifecycle"].take()
        };
        let sleep = json!({"sleep": {"seconds": 2}});
        assert_eq!(lifecycle(Hook::Sleep(2 * SECOND), "app", 0), json!({"preStop": sleep, "postStart": start}));
        assert_eq!(lifecycle(Hook::None, "app", 0), json!({"postStart": start}));
        assert_eq!(lifecycle(Hook::Sleep(2 * SECOND), "bare", 1), json!({"preStop": sleep}));
    }
}
