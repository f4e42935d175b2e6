//! The rules: a function each.

mod capacity;
mod hooks;
mod probes;
mod service;
mod signal;

use super::Flaw;
use super::subject::{Container, Object, Subject};

type ContainerRule = fn(&Subject, &Container) -> Option<Flaw>;
type WorkloadRule = fn(&Subject) -> Option<Flaw>;

const CONTAINER_RULES: [ContainerRule; 6] = [
    hooks::no_hook,
    hooks::hook_leaves_no_grace,
    hooks::hook_needs_post,
    hooks::sidecar_not_native,
    probes::probe_needs_drain_marker,
    signal::shell_keeps_signal,
];

const WORKLOAD_RULES: [WorkloadRule; 5] = [
    probes::no_readiness_probe,
    capacity::rollout_leaves_no_pod,
    capacity::single_replica,
    capacity::no_budget,
    capacity::budgets_overlap,
];

pub fn of_workload(subject: &Subject) -> Vec<Flaw> {
    let of_container = |container| CONTAINER_RULES.iter().filter_map(move |rule| rule(subject, container));
    subject
        .containers
        .iter()
        .flat_map(of_container)
        .chain(WORKLOAD_RULES.iter().filter_map(|rule| rule(subject)))
        .collect()
}

/// For a Service or a budget, whose workloads may not be at hand.
pub fn of_selector(object: Object, subjects: &[Subject]) -> Option<Flaw> {
    let is_selected =
        |subject: &&Subject| subject.services.iter().chain(&subject.budgets).any(|it| it.index == object.index);
    let selected = || subjects.iter().filter(is_selected).collect::<Vec<_>>();
    match object.kind() {
        "Service" => service::publishes_unready(object, &selected()),
        "PodDisruptionBudget" => capacity::budget_blocks_eviction(object, &selected()),
        _ => None,
    }
}
