//! The namespace of a run's own, and the manifests applied in it.

use std::collections::HashMap;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Namespace, Pod, Service, ServiceAccount};
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams, PostParams,
};
use kube::discovery::{Scope, pinned_kind};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use strum::IntoEnumIterator;
use tokio::time::{Instant, sleep};

use super::call::{Failure, POLL, call, found, persist};
use super::{RUN_LABEL, workload};
use crate::error::{Error, Result};
use crate::objects::{name, text};
use crate::scenario::{Manifest, WorkloadKind};

/// In a scenario, this image stands for the running binary.
pub const OWN_IMAGE: &str = "draingauge";
const PATIENCE: Duration = Duration::from_secs(30);

pub async fn create(client: Client, namespace: String, run: String) -> Result<(), Failure> {
    let mut wanted = Namespace::default();
    wanted.metadata.name = Some(namespace.clone());
    wanted.labels_mut().insert(RUN_LABEL.into(), run);
    let api = Api::<Namespace>::all(client.clone());
    call(format!("create the namespace {namespace}"), api.create(&PostParams::default(), &wanted)).await?;
    // Pods are refused until it exists, and their controllers then back off.
    let (accounts, deadline) = (Api::<ServiceAccount>::namespaced(client, &namespace), Instant::now() + PATIENCE / 6);
    while call("", accounts.get("default")).await.is_err_and(|failure| failure.is(404)) && Instant::now() < deadline {
        sleep(POLL / 10).await;
    }
    Ok(())
}

/// Where each manifest goes. Refuses what the cluster does not know, and what is not confined to a namespace.
pub async fn resolve(client: &Client, manifests: &[Manifest]) -> Result<Vec<ApiResource>> {
    let (mut known, mut resources) = (HashMap::new(), Vec::new());
    for Manifest { origin, object, .. } in manifests {
        let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
        if let Some(resource) = known.get(&(api_version, kind)) {
            resources.push(ApiResource::clone(resource));
            continue;
        }
        let (group, version) = api_version.rsplit_once('/').unwrap_or(("", api_version));
        let gvk = GroupVersionKind::gvk(group, version, kind);
        let discovered = async {
            match pinned_kind(client, &gvk).await {
                Err(kube::Error::Discovery(_)) => Ok(None),
                other => other.map(Some),
            }
        };
        let Some((resource, capabilities)) = found(call("discover the cluster's kinds", discovered).await)?.flatten()
        else {
            return Err(Error::Input(format!(
                "{origin}: the cluster has no {kind} in {api_version}. Install its definition, or leave this manifest out"
            )));
        };
        if capabilities.scope == Scope::Cluster {
            return Err(Error::Input(format!(
                "{origin}: a {kind} is cluster-scoped, and a run changes only a namespace of its own. \
                 Apply it yourself, and leave it out"
            )));
        }
        known.insert((api_version, kind), resource.clone());
        resources.push(resource);
    }
    Ok(resources)
}

pub async fn apply(client: &Client, namespace: &str, manifests: &[Manifest], resources: &[ApiResource]) -> Result<()> {
    let mut order: Vec<_> = manifests.iter().zip(resources).collect();
    // A pod that starts before its ConfigMap or account exists waits out a back-off.
    order.sort_by_key(|(manifest, _)| manifest.object["spec"]["template"].is_object());
    for (Manifest { origin, object, .. }, resource) in order {
        let api = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, resource);
        let strict = PatchParams::apply("draingauge").force().validation_strict();
        let patch = Patch::Apply(portable(object, namespace));
        let purpose = format!("apply {} {} ({origin})", resource.kind, name(object));
        call(purpose, api.patch(name(object), &strict, &patch)).await.map_err(|failure| match failure.status {
            // A manifest that does not fit its schema is answered with 500.
            Some(_) => Error::Input(failure.to_string()),
            None => failure.into(),
        })?;
    }
    Ok(())
}

/// Without what ties the output of `kubectl get` to the place it came from.
fn portable(object: &Value, namespace: &str) -> Value {
    let mut object = object.clone();
    if let Some(metadata) = object["metadata"].as_object_mut() {
        let exported = metadata.contains_key("uid");
        metadata.retain(|key, _| matches!(key.as_str(), "name" | "labels" | "annotations"));
        metadata.insert("namespace".into(), json!(namespace));
        if exported
            && object["kind"] == "Service"
            && object["spec"]["clusterIP"] != "None"
            && let Some(spec) = object["spec"].as_object_mut()
        {
            spec.retain(|key, _| !matches!(key.as_str(), "clusterIP" | "clusterIPs"));
        }
    }
    object
}

pub fn put_own_image(value: &mut Value, image: &str) {
    match value {
        Value::Object(map) => {
            if map.get("image").is_some_and(|named| named == OWN_IMAGE) {
                map.insert("image".into(), json!(image));
                map.insert("imagePullPolicy".into(), json!("IfNotPresent"));
            }
            map.values_mut().for_each(|value| put_own_image(value, image));
        }
        Value::Array(list) => list.iter_mut().for_each(|value| put_own_image(value, image)),
        _ => {}
    }
}

pub async fn delete(client: &Client, namespace: &str, run: &str) -> Result<(), Failure> {
    let (api, purpose) = (Api::<Namespace>::all(client.clone()), format!("delete the namespace {namespace}"));
    let is_ours = |found: Namespace| found.labels().get(RUN_LABEL).is_some_and(|by| by == run);
    if !found(persist(|| call(&purpose, api.get(namespace))).await)?.is_some_and(is_ours) {
        return Ok(());
    }
    let (now, all) = (DeleteParams::background(), ListParams::default());
    found(persist(|| call(&purpose, api.delete(namespace, &now))).await)?;

    // The namespace's controller would do the rest, but only after 5 s and each pod's grace. Until then node ports
    // stay taken and the pods share the machine with the next run.
    for kind in WorkloadKind::iter() {
        let workloads = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &workload::resource(kind));
        let _ = call("", workloads.delete_collection(&now, &all)).await;
    }
    let _ = call("", Api::<Service>::namespaced(client.clone(), namespace).delete_collection(&now, &all)).await;
    let _ =
        call("", Api::<Pod>::namespaced(client.clone(), namespace).delete_collection(&now.grace_period(1), &all)).await;
    Ok(())
}

pub async fn await_removal(client: &Client, namespace: &str) -> Result<()> {
    let (api, deadline) = (Api::<Namespace>::all(client.clone()), Instant::now() + PATIENCE);
    while found(persist(|| call(format!("read the namespace {namespace}"), api.get(namespace))).await)?.is_some() {
        if Instant::now() > deadline {
            crate::output::tell(&format!("The namespace {namespace} is deleted, and is still terminating."));
            break;
        }
        sleep(POLL).await;
    }
    Ok(())
}
