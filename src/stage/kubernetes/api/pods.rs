//! Reading a pod as the API has it.

use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::ResourceExt;

pub fn node_of(pod: &Pod) -> Option<&String> {
    pod.spec.as_ref()?.node_name.as_ref()
}

/// The hash of the template that it was made from.
pub fn revision(pod: &Pod) -> Option<&String> {
    // Other controllers put their own name before these, as in `rollouts-pod-template-hash`.
    let named = |end| pod.labels().iter().find(|(label, _)| label.ends_with(end)).map(|(_, hash)| hash);
    ["pod-template-hash", "controller-revision-hash"].into_iter().find_map(named)
}

pub fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

pub fn is_terminating(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_some()
}

/// Whether it is meant to be ready, and is not.
pub fn is_starting(pod: &Pod) -> bool {
    !is_terminating(pod) && !is_ready(pod)
}

pub fn has_ended(pod: &Pod) -> bool {
    matches!(pod.status.as_ref().and_then(|status| status.phase.as_deref()), Some("Succeeded" | "Failed"))
}

/// Those of its init containers too.
pub fn statuses(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    pod.status
        .iter()
        .flat_map(|status| status.init_container_statuses.iter().chain(&status.container_statuses).flatten())
}
