//! What `--dry-run` prints of a cluster.

use kube::ResourceExt;

use super::api::access::Access;
use super::install::{Installation, load};
use super::survey::Survey;
use crate::error::Result;
use crate::objects::{listed, name, text};
use crate::redact;
use crate::scenario::{Action, Cluster, DrainScope, Scenario};

/// Also tells whether the workload is reached through a Service.
pub async fn dry_run(scenario: &Scenario, target: &Cluster, access: &Access) -> Result<(Vec<String>, bool)> {
    let survey = Survey::take(scenario, target, access).await?;
    let Survey { connection, namespace, workload, wiring, .. } = &survey;
    let kind = if connection.is_kind() { "kind" } else { "not kind" };
    let mut lines = vec![
        format!("Context: {} (Kubernetes {}, {kind})", connection.context, connection.version),
        match &wiring.service {
            Some(service) => format!("Target: {workload}, behind port {} of the Service {service}", wiring.port),
            None => format!("Target: {workload}, as a worker with no Service"),
        },
    ];
    if survey.owns_namespace {
        let objects = listed(survey.objects.iter().map(|object| format!("{} {}", text(&object["kind"]), name(object))));
        lines.push(format!("Would create a namespace, and delete it at the end, with: {objects}"));
        lines.extend(survey.autoscaler().map(|_| {
            format!("Would start {} replicas, which its autoscaler keeps", workload.desired(survey.object()))
        }));
        lines.extend(target.left_out().iter().map(|hook| format!("Would leave out {hook}, as `helm install` does")));
    } else {
        let pods = listed(workload.pods(survey.object()).await?.iter().map(ResourceExt::name_any));
        lines.push(format!("Could stop these pods in {namespace}, and their replacements: {pods}"));
    }
    if let Some(Installation::Release(planned)) = &survey.installation {
        lines.push(format!("Would install those with helm as the release {}, and run its hooks", planned.release.name));
        lines.extend(planned.outside.iter().map(|it| format!("Would create the cluster-scoped {it}, and delete it")));
    }
    lines.extend(target.images.iter().map(|image| format!("Would load {image} into the nodes")));
    let undone = if survey.owns_namespace { "" } else { ", which rolls the pods, and set it back at the end" };
    lines.extend(target.patch.iter().map(|_| format!("Would patch the workload{undone}")));
    lines.extend(target.pre_stop.iter().map(|hook| format!("Would set preStop to {}{undone}", redact::hook(hook))));
    lines.extend(target.grace.iter().map(|grace| format!("Would set the grace period to {grace:?}{undone}")));
    lines.push(format!("Would create a Lease, and a Job with the agent on the {} network", survey.agent_network));
    if load::agent_image(scenario, connection).is_none() {
        lines.push("Would load this binary into the nodes as an image".into());
    }
    if survey.observes(scenario) {
        lines.push("Would create a Job with an observer of packets on every node, on the host network".into());
    }
    for step in &scenario.steps {
        if let Action::Drain { node, scope, .. } = &step.action {
            let whose =
                if *scope == DrainScope::Node { "every pod on it, other teams' too" } else { "the target's pods" };
            let node = node.as_deref().unwrap_or("the node with the most target pods");
            lines.push(format!("Would cordon {node}, evict {whose}, and uncordon it"));
        }
    }
    Ok((lines, wiring.service.is_some()))
}
