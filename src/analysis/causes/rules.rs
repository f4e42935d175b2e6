//! The order in which the rules are tried.

use super::ambiguity::Ambiguity;
use super::case::{Case, Diagnosis};
use super::{crash, kill, registration, routing, shutdown, steady, wrapper};
use crate::analysis::inference::{Loss, Placement, Timeline};

type Rule = fn(&Case) -> Option<Diagnosis>;

/// The first that fits decides. What would do harm however the pod stopped comes before the pod's own conduct.
const RULES: &[Rule] = &[
    steady::gap_of_unready_pods,
    routing::capacity_gap,
    routing::node_without_endpoint,
    steady::stray_endpoint,
    routing::stale_dns,
    routing::unready_published,
    registration::slow_registration,
    routing::start_or_stop,
    routing::ready_too_early,
    steady::steady_pod_failed,
    crash::died_in_a_crash,
    shutdown::sidecar_exits_first,
    shutdown::hook_failed,
    kill::died_with_the_pod,
    kill::dropped_by_a_survivor,
    wrapper::died_with_its_wrapper,
    shutdown::accept_queue_dropped,
    routing::routing_lag,
    shutdown::errors_while_draining,
    shutdown::cancelled_call,
    routing::rejects_while_routed,
    shutdown::no_goaway,
    shutdown::keepalive_race,
    shutdown::no_close_frame,
    shutdown::hard_stop,
    shutdown::drain_deadline_short,
];

pub fn of_loss(timeline: &Timeline, loss: &Loss, place: &Placement) -> Diagnosis {
    let case = Case::new(timeline, loss, place);
    let ambiguity = if case.stop.is_some() { Ambiguity::WhileStopping } else { Ambiguity::NoPod };
    RULES.iter().find_map(|rule| rule(&case)).unwrap_or(Diagnosis::Undetermined(ambiguity))
}
