//! The rules: a function each.

mod capacity;
mod hook_command;
mod hooks;
mod probes;
mod service;
mod signal;

use super::Flaw;
use super::container::Container;
use super::object::Object;
use super::selection::Selection;
use super::subject::Subject;

type ContainerRule = fn(&Subject, &Container) -> Option<Flaw>;
type WorkloadRule = fn(&Subject) -> Option<Flaw>;

const CONTAINER_RULES: [ContainerRule; 9] = [
    hooks::no_hook,
    hook_command::hook_cannot_run,
    hook_command::hook_does_not_wait,
    hooks::hook_leaves_no_grace,
    hooks::hook_needs_post,
    hooks::sidecar_not_native,
    probes::probe_needs_drain_marker,
    signal::shell_keeps_signal,
    signal::wrapper_keeps_signal,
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
pub fn of_selector(object: Object, selection: &Selection) -> Vec<Flaw> {
    let selected = selection.selected_by(object);
    match object.kind() {
        "Service" => {
            let strays =
                selection.strays_of(object).into_iter().map(|stray| service::selects_stray_pods(object, stray));
            strays.chain(service::publishes_unready(object, &selected)).collect()
        }
        "PodDisruptionBudget" => Vec::from_iter(capacity::budget_blocks_eviction(object, &selected)),
        _ => Vec::new(),
    }
}
