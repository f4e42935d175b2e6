//! The changes that a run makes to a workload, as strategic merge patches.

use k8s_openapi::api::apps::v1::{ControllerRevision, ReplicaSet};
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::{Value, json};

use super::call::call;
use super::wiring::listed;
use super::workload;
use crate::error::{Error, Result};
use crate::model::{Hook, SECOND, seconds};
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
    let handler = target.pre_stop.as_ref().map(|hook| match hook {
        Hook::None | Hook::Sleep(0) => None,
        Hook::Sleep(length) if has_sleep_action && length % SECOND == 0 => {
            Some(json!({"sleep": {"seconds": length / SECOND}}))
        }
        Hook::Sleep(length) => Some(json!({"exec": {"command": ["sleep", seconds(*length).to_string()]}})),
        Hook::Exec(command) => Some(json!({"exec": {"command": command}})),
        Hook::HttpGet(handler) => Some(json!({"httpGet": handler})),
    });
    match handler {
        Some(Some(handler)) if container["lifecycle"].is_object() => container["lifecycle"]["preStop"] = handler,
        Some(Some(handler)) => container["lifecycle"] = json!({"preStop": handler}),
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
