//! Cordons that carry the name of the run that made them.

use k8s_openapi::api::core::v1::Node;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use crate::stage::kubernetes::api::call::{Failure, call, found, persist};

const CORDONED_BY: &str = "draingauge/cordoned-by";

fn is_cordoned(node: &Node) -> bool {
    node.spec.as_ref().is_some_and(|spec| spec.unschedulable == Some(true))
}

/// A node that is cordoned already gets no mark, and so stays cordoned.
pub async fn cordon(client: Client, node: String, run: String) -> Result<(), Failure> {
    let ours = json!({"metadata": {"annotations": {CORDONED_BY: run}}, "spec": {"unschedulable": true}});
    change(client, &node, "cordon", |node| (!is_cordoned(node)).then(|| ours.clone())).await
}

pub async fn uncordon(client: Client, node: &str, run: &str) -> Result<(), Failure> {
    let plain = json!({"metadata": {"annotations": {CORDONED_BY: null}}, "spec": {"unschedulable": null}});
    let is_ours = |node: &Node| node.annotations().get(CORDONED_BY).is_some_and(|by| by == run);
    change(client, node, "uncordon", |node| is_ours(node).then(|| plain.clone())).await
}

async fn change(
    client: Client,
    name: &str,
    verb: &str,
    patch_for: impl Fn(&Node) -> Option<Value>,
) -> Result<(), Failure> {
    let (api, purpose) = (Api::<Node>::all(client), format!("{verb} the node {name}"));
    persist(|| async {
        let Some(node) = found(call(&purpose, api.get(name)).await)? else { return Ok(()) };
        let Some(mut patch) = patch_for(&node) else { return Ok(()) };
        patch["metadata"]["resourceVersion"] = json!(node.resource_version());
        call(&purpose, api.patch(name, &PatchParams::default(), &Patch::Merge(patch))).await.map(drop)
    })
    .await
}
