//! What a run must be allowed to do, asked before it does any of it.

use futures::future::try_join_all;
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview};
use kube::Api;
use kube::api::PostParams;

use crate::error::{Error, Result};
use crate::scenario::{Action, Channel, Cluster, DrainScope, Rollout, Route, Scenario};
use crate::stage::kubernetes::api::call::call;
use crate::stage::kubernetes::api::names::NODE_LEASES;
use crate::stage::kubernetes::workload::WorkloadApi;

const LEASE: [&str; 4] = ["create", "get", "patch", "delete"];

/// Verbs on a resource, as `jobs.batch` or `pods/exec`, in a namespace or in none.
struct Need<'a> {
    verbs: &'a [&'a str],
    resource: String,
    namespace: Option<&'a str>,
}

fn needs<'a>(scenario: &Scenario, target: &Cluster, workload: &WorkloadApi, namespace: &'a str) -> Vec<Need<'a>> {
    let here = Some(namespace);
    let (workloads, revisions) = (workload.resource(), workload.kind.revision_resource());
    let (revisions, scale) =
        (format!("{}.{}", revisions.plural, revisions.group), workloads.replacen('.', "/scale.", 1));
    let mut needs = Vec::new();
    let mut need = |verbs, resource: &str, namespace| needs.push(Need { verbs, resource: resource.into(), namespace });
    need(&["get"], &workloads, here);
    if target.is_custom() && workload.kind.has_scale() {
        need(&["get"], &scale, here);
    }
    need(&["list"], "services", here);
    need(&["list", "watch"], "pods", here);
    need(&["list", "watch"], "events", here);
    need(&["list", "watch"], "endpointslices.discovery.k8s.io", here);
    need(&LEASE, "leases.coordination.k8s.io", here);
    need(&["create", "delete"], "jobs.batch", here);
    // Over a WebSocket, exec is a GET; newer API servers ask for both verbs.
    need(&["get", "create"], "pods/exec", here);
    if !target.is_live() {
        need(&["create", "get", "delete"], "namespaces", None);
    } else if target.has_overrides() {
        need(&["patch", "update"], &workloads, here);
    }
    let mut witnesses = scenario.traffic.iter().flat_map(|group| group.witnesses());
    if target.signal_log.is_some() || witnesses.any(|(_, witness)| witness.channel == Channel::Log) {
        need(&["get"], "pods/log", here);
    }
    if scenario.traffic.iter().any(|traffic| traffic.route == Route::Nodeport) {
        need(&["list"], "nodes", None);
    }
    for step in &scenario.steps {
        match &step.action {
            Action::Delete { .. } => need(&["delete"], "pods", here),
            Action::Evict { .. } => need(&["create"], "pods/eviction", here),
            Action::Drain { scope, .. } => {
                let reach = if *scope == DrainScope::Node { None } else { here };
                need(&["get", "list", "patch"], "nodes", None);
                need(&LEASE, "leases.coordination.k8s.io", Some(NODE_LEASES));
                need(&["get", "list"], "pods", reach);
                need(&["create"], "pods/eviction", reach);
            }
            Action::Rollout(Rollout::Restart) => need(&["patch"], &workloads, here),
            Action::Scale { .. } if target.is_custom() => need(&["patch"], &scale, here),
            Action::Rollout(_) | Action::Scale { .. } => need(&["patch", "update"], &workloads, here),
            Action::Wait(_) | Action::Exec { .. } | Action::Http { .. } | Action::Await => {}
            // What Helm needs depends on the chart, and it says so itself.
            Action::Upgrade(_) | Action::Rollback => {}
        }
        if step.action == Action::Rollout(Rollout::Undo) {
            need(&["list"], &revisions, here);
        }
    }
    needs
}

pub async fn check(
    client: &kube::Client,
    scenario: &Scenario,
    target: &Cluster,
    workload: &WorkloadApi,
    namespace: &str,
) -> Result<()> {
    let needs = needs(scenario, target, workload, namespace);
    let mut asked: Vec<_> = needs
        .iter()
        .flat_map(|need| need.verbs.iter().map(|verb| (need.namespace, need.resource.as_str(), *verb)))
        .collect();
    asked.sort_unstable();
    asked.dedup();
    let api = Api::<SelfSubjectAccessReview>::all(client.clone());
    // Most runs are an administrator's, and one question settles those.
    if is_allowed(&api, (None, "*.*", "*")).await? {
        return Ok(());
    }
    let answers = try_join_all(asked.iter().map(|question| is_allowed(&api, *question))).await?;
    let missing: Vec<_> = (asked.iter().zip(answers).filter(|(_, allowed)| !allowed))
        .map(|((namespace, resource, verb), _)| match namespace {
            Some(namespace) => format!("  {verb} {resource} in {namespace}"),
            None => format!("  {verb} {resource} in the whole cluster"),
        })
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(Error::Input(format!(
        "this run needs permissions that you do not have. Nothing was changed.\n{}\n\
         The roles in the project's deploy/ folder grant what a run needs",
        missing.join("\n")
    )))
}

async fn is_allowed(api: &Api<SelfSubjectAccessReview>, question: (Option<&str>, &str, &str)) -> Result<bool> {
    let (namespace, resource, verb) = question;
    let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let mut review = SelfSubjectAccessReview::default();
    review.spec.resource_attributes = Some(ResourceAttributes {
        namespace: namespace.map(Into::into),
        group: Some(group.into()),
        resource: Some(resource.into()),
        subresource: Some(subresource.into()),
        verb: Some(verb.into()),
        ..ResourceAttributes::default()
    });
    let answer = call("ask for this user's permissions", api.create(&PostParams::default(), &review)).await?;
    Ok(answer.status.is_some_and(|status| status.allowed))
}
