//! Applying manifests in the run's namespace.

use std::collections::HashMap;

use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::discovery::{Scope, pinned_kind};
use kube::{Api, Client, Resource};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::objects::{name, text};
use crate::scenario::Manifest;
use crate::stage::kubernetes::api::call::{Failure, call, found};
use crate::stage::kubernetes::api::names::MANAGER;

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
        let purpose = format!("apply {} {} ({origin})", resource.kind, name(object));
        let applied = apply_one(client, namespace, resource, &portable(object, namespace), &purpose).await;
        applied.map_err(|failure| match failure.status {
            // A manifest that does not fit its schema can be answered with 500.
            Some(_) => Error::Input(failure.to_string()),
            None => failure.into(),
        })?;
    }
    Ok(())
}

/// It is created, as by `kubectl apply`: a server-side apply refuses a list that names one variable or port twice.
async fn apply_one(
    client: &Client,
    namespace: &str,
    resource: &ApiResource,
    object: &Value,
    purpose: &str,
) -> Result<(), Failure> {
    let create = async {
        let path = DynamicObject::url_path(resource, Some(namespace));
        let request = http::Request::post(format!("{path}?fieldValidation=Strict"))
            .header(http::header::CONTENT_TYPE, "application/json")
            .body(object.to_string().into_bytes());
        client.request_text(request.map_err(kube::Error::HttpError)?).await
    };
    match call(purpose, create).await {
        // A new namespace is not empty: it has the ServiceAccount `default`, at least.
        Err(failure) if failure.is(409) => {
            let api = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, resource);
            let strict = PatchParams::apply(MANAGER).force().validation_strict();
            call(purpose, api.patch(name(object), &strict, &Patch::Apply(object))).await.map(drop)
        }
        created => created.map(drop),
    }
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
