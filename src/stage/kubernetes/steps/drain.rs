//! Draining a node by kubectl's rules, and then giving it back.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use tokio::time::{Instant, sleep};

use super::evict::{self, PodRef, Stopped};
use crate::error::Result;
use crate::scenario::DrainScope;
use crate::stage::Problem;
use crate::stage::kubernetes::api::call::{POLL, call, found};
use crate::stage::kubernetes::api::names::AGENT_LABEL;
use crate::stage::kubernetes::api::pods;
use crate::stage::kubernetes::journal::Journal;
use crate::stage::kubernetes::target::Target;

/// kubectl's flags for pods that are not the target's.
#[derive(Debug, Clone, Copy)]
pub struct Consent {
    pub force: bool,
    pub delete_empty_dir_data: bool,
}

pub async fn drain(
    target: &Target,
    journal: &mut Journal,
    node: Option<String>,
    scope: DrainScope,
    consent: Consent,
    deadline: Instant,
) -> Result<Stopped> {
    let Some(node) = node.or_else(|| busiest(target)) else {
        return Ok(Err("every pod of the target shares a node with an agent. Move the agent with agent.node".into()));
    };
    // A refusal must come before the cordon, and the list that counts after it.
    if let Err(problem) = to_evict(target, &node, scope, consent).await? {
        return Ok(Err(problem));
    }
    journal.cordon(&node).await?;
    let stopped = match to_evict(target, &node, scope, consent).await? {
        Ok(evicted) => match evict::evict(target, &evicted, None, deadline).await? {
            Ok(stopped) => await_gone(target, &evicted, deadline).await.map(|()| stopped),
            blocked => blocked,
        },
        Err(problem) => Err(problem),
    };
    journal.uncordon().await?;
    Ok(stopped)
}

fn busiest(target: &Target) -> Option<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for node in target.feed.view().staying().filter_map(|pod| pod.node.clone()) {
        *counts.entry(node).or_default() += 1;
    }
    counts.retain(|node, _| !target.agent_nodes.contains(node));
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(node, _)| node)
}

async fn to_evict(
    target: &Target,
    node: &str,
    scope: DrainScope,
    consent: Consent,
) -> Result<Result<Vec<PodRef>, Problem>> {
    let api: Api<Pod> = match scope {
        DrainScope::Target => target.survey.namespaced(),
        DrainScope::Node => Api::all(target.survey.connection.client.clone()),
    };
    let on_node = ListParams::default().fields(&format!("spec.nodeName={node}"));
    let pods = call(format!("list the pods on {node}"), api.list(&on_node)).await?;
    let (mut evicted, mut has_target) = (Vec::new(), false);
    for pod in &pods {
        let is_target = target.feed.view().staying().any(|staying| pod.uid().as_ref() == Some(&staying.uid));
        has_target |= is_target;
        match (is_target, scope) {
            (true, _) => evicted.push(pod.into()),
            (false, DrainScope::Target) => {}
            (false, DrainScope::Node) => match is_evicted(pod, consent) {
                Ok(goes) => evicted.extend(goes.then(|| pod.into())),
                Err(problem) => return Ok(Err(problem)),
            },
        }
    }
    Ok(if has_target {
        Ok(evicted)
    } else {
        Err(format!("no pod of the target is on {node}. Name another node, or none"))
    })
}

fn is_evicted(pod: &Pod, consent: Consent) -> Result<bool, Problem> {
    let name = format!("{}/{}", pod.namespace().unwrap_or_default(), pod.name_any());
    let controller = pod.owner_references().iter().find(|owner| owner.controller == Some(true));
    let mut volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
    if controller.is_some_and(|owner| owner.kind == "DaemonSet")
        || pod.annotations().contains_key("kubernetes.io/config.mirror")
        || pod.labels().contains_key(AGENT_LABEL)
    {
        Ok(false)
    } else if pods::has_ended(pod) {
        Ok(true)
    } else if controller.is_none() && !consent.force {
        Err(format!("the pod {name} has no controller, so nothing would bring it back. To evict it, set `force: true`"))
    } else if volumes.any(|volume| volume.empty_dir.is_some()) && !consent.delete_empty_dir_data {
        Err(format!("the pod {name} would lose its emptyDir data. To evict it, set `deleteEmptyDirData: true`"))
    } else {
        Ok(true)
    }
}

async fn await_gone(target: &Target, evicted: &[PodRef], deadline: Instant) -> Result<(), Problem> {
    for stopped in evicted {
        let api = stopped.api(target);
        let has_gone = |pod: Option<Pod>| pod.is_none_or(|pod| pod.uid().as_ref() != Some(&stopped.uid));
        while !found(call("", api.get(&stopped.name)).await).is_ok_and(has_gone) {
            if Instant::now() > deadline {
                return Err(format!("the pod {} was still terminating at the step's timeout", stopped.name));
            }
            sleep(POLL).await;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const NONE: Consent = Consent { force: false, delete_empty_dir_data: false };

    fn pod(controller: Option<&str>, volumes: Value) -> Pod {
        let owner = controller
            .map(|kind| json!([{"apiVersion": "v1", "kind": kind, "name": "o", "uid": "u", "controller": true}]));
        let pod = json!({"metadata": {"name": "p", "ownerReferences": owner}, "spec": {"containers": [], "volumes": volumes}});
        serde_json::from_value(pod).expect("it is a pod")
    }

    #[test]
    fn a_daemon_sets_pod_is_skipped_whatever_it_holds() {
        assert_eq!(is_evicted(&pod(Some("DaemonSet"), json!([{"name": "v", "emptyDir": {}}])), NONE), Ok(false));
    }

    #[test]
    fn a_pod_that_would_be_lost_or_lose_data_needs_its_own_consent() {
        let (bare, with_data) = (pod(None, json!([])), pod(Some("ReplicaSet"), json!([{"name": "v", "emptyDir": {}}])));
        let (force, data) = (Consent { force: true, ..NONE }, Consent { delete_empty_dir_data: true, ..NONE });
        assert!(is_evicted(&bare, data).is_err() && is_evicted(&with_data, force).is_err());
        assert_eq!((is_evicted(&bare, force), is_evicted(&with_data, data)), (Ok(true), Ok(true)));
    }
}
