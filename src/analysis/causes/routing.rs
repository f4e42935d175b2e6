//! Rules for traffic that was sent where it could not be served.

use super::ambiguity::Ambiguity;
use super::case::{Case, Diagnosis, found};
use super::shutdown::parted;
use super::stop::SLACK;
use crate::analysis::inference::{Lost, Symptom, Timeline};
use crate::history::{agent_of, is_pinned};
use crate::model::{Attribution, Cause, MILLISECOND, Micros, Outcome, RouteKind, SECOND};

/// How long routing can go on as it was after the endpoints have changed.
const LAG: Micros = 1500 * MILLISECOND;
/// A new pod that first fails later than this after turning ready has another fault.
const JUST_READY: Micros = 2500 * MILLISECOND;

/// The stretch with no ready endpoint that explains a failure to connect between these times.
pub fn gap_in(timeline: &Timeline, from: Micros, to: Micros) -> Option<(Micros, Micros)> {
    // The local stage tells of an endpoint's end only once its routing lag is over.
    let lead = timeline.facts.local_routing_lag();
    timeline.facts.readiness.gaps.meeting(from - LAG, to + lead + SLACK)
}

pub fn capacity_gap(case: &Case) -> Option<Diagnosis> {
    let is_unresolved = case.loss.how == Lost::Failed(Outcome::Dns) && case.loss.traffic.route == RouteKind::Headless;
    let found_no_one = (case.was_turned_away() && case.symptom != Symptom::Rejected) || is_unresolved;
    let reached_a_staying_pod = case.is_proven() && case.stop.is_none();
    found(
        Cause::CapacityGap,
        found_no_one
            && !reached_a_staying_pod
            && gap_in(case.timeline, case.loss.sent, case.loss.last_tried()).is_some(),
    )
}

pub fn node_without_endpoint(case: &Case) -> Option<Diagnosis> {
    let (facts, loss) = (&case.timeline.facts, case.loss);
    let service = facts.service().filter(|_| case.was_turned_away() && case.symptom != Symptom::Rejected)?;
    if loss.connection.is_some_and(|connection| is_pinned(connection.id)) {
        return None;
    }
    let node = match loss.traffic.route {
        RouteKind::Nodeport if service.external_local => facts.nodes.get(&loss.dialed?),
        RouteKind::Service if service.internal_local => {
            Some(facts.agents.get(&agent_of(loss.connection?.id))?.as_ref()?)
        }
        _ => return None,
    };
    let was_empty = node.is_none_or(|node| facts.readiness.node_was_empty(node, loss.sent - LAG, loss.sent + SLACK));
    let reached_a_staying_pod = case.attribution == Attribution::Conntrack && case.stop.is_none();
    found(Cause::NodeWithoutEndpoint, was_empty && !reached_a_staying_pod)
}

pub fn stale_dns(case: &Case) -> Option<Diagnosis> {
    let left = case.stop?.pod.unready?;
    let is_headless = case.loss.traffic.route == RouteKind::Headless && case.is_proven();
    found(Cause::StaleDns, is_headless && case.was_turned_away() && !case.loss.is_reused() && case.loss.sent > left)
}

pub fn unready_published(case: &Case) -> Option<Diagnosis> {
    let (timeline, sent) = (case.timeline, case.loss.sent);
    timeline.facts.service().filter(|service| service.publishes_unready && case.was_turned_away())?;
    let was_unready = match case.pod.filter(|_| case.is_proven()) {
        Some(pod) => timeline.facts.pods[pod].ready.is_none_or(|ready| sent < ready),
        None => timeline.starting.meets(sent, sent),
    };
    // Such a Service keeps a terminating pod's endpoint ready as well, so no sleep outlasts the routing.
    found(Cause::UnreadyPublished, was_unready || (case.stop.is_some() && !case.loss.is_reused()))
}

/// A rollout deletes an old pod the moment a new one is ready, so timing cannot say whose error it was.
pub fn start_or_stop(case: &Case) -> Option<Diagnosis> {
    let is_either = !case.is_proven() && case.symptom == Symptom::Rejected && case.loss.is_server_error();
    let stop = case.stop.filter(|_| is_either)?;
    case.timeline.suspects.new_at(case.loss.sent)?;
    // A proxy in the pod that has outlived its upstream explains its own errors.
    let is_relayed = matches!(case.loss.status, Some(502 | 504)) && parted(&stop, case.ended, true).is_some();
    (!is_relayed).then_some(Diagnosis::Undetermined(Ambiguity::StartOrStop))
}

pub fn ready_too_early(case: &Case) -> Option<Diagnosis> {
    let (timeline, loss) = (case.timeline, case.loss);
    let id = case.pod.filter(|_| case.stop.is_none() && !loss.is_cut())?;
    let (pod, evidence) = (&timeline.facts.pods[id], &timeline.evidence.pods[id]);
    let times = evidence.times.get(&loss.traffic_id).filter(|_| pod.is_new)?;
    let first_failure = times.first_failure?;
    // Errors that come now and then from every pod do not begin with its first request, or end with its start.
    let is_of_the_start = first_failure <= pod.ready? + JUST_READY
        && times.first_success.is_none_or(|first| first_failure <= first + SLACK && loss.sent <= first + JUST_READY);
    if !is_of_the_start {
        return None;
    }
    let recovers = if case.is_proven() {
        // The run can end before its last pod has recovered, so any pod of the revision may show it.
        timeline.recovered.get(&pod.state.revision).is_some_and(|traffic| traffic.contains(&loss.traffic_id))
    } else {
        let last_failure = timeline.evidence.traffic[usize::from(loss.traffic_id)].last_failure?;
        timeline.facts.span.traffic_stopped.is_some_and(|stopped| last_failure + SECOND < stopped)
    };
    found(Cause::ReadyTooEarly, recovers).or(Some(Diagnosis::Undetermined(Ambiguity::NeverRecovered)))
}

pub fn routing_lag(case: &Case) -> Option<Diagnosis> {
    let stop = case.stop?;
    let closed = stop.closed.or(stop.exited)?;
    let came_late = case.symptom == Symptom::NotConnected
        && (case.loss.last_tried() >= closed.earliest - SLACK || stop.was_closed_to_proxy(case.loss));
    found(Cause::RoutingLag, came_late || case.met_a_closing_listener())
}

pub fn rejects_while_routed(case: &Case) -> Option<Diagnosis> {
    let (stop, loss) = (case.stop?, case.loss);
    let times = stop.evidence.times.get(&loss.traffic_id).copied().unwrap_or_default();
    // A pod that failed just before its deletion, or succeeds again after this, is not rejecting because it stops.
    let is_new_conduct = times.last_failure.is_none_or(|at| at < stop.deleted - SECOND);
    let is_lasting = times.last_success.is_none_or(|at| at < loss.sent + 5 * SLACK);
    // A 404 or a redirect is the pod's own fault too, if the warm-up saw none and only stopping pods answer so.
    let elsewhere = case.timeline.evidence.traffic[usize::from(loss.traffic_id)].last_failure_elsewhere;
    let is_changed = case.timeline.facts.expected.contains_key(&loss.traffic_id)
        && elsewhere.is_none_or(|at| !case.timeline.facts.judges(at));
    let is_rejection = case.symptom == Symptom::Rejected && (loss.is_server_error() || is_changed);
    found(Cause::RejectsWhileRouted, is_rejection && is_new_conduct && is_lasting)
}
