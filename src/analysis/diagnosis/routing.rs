//! Rules for traffic that was sent where it could not be served.

use super::{Case, Diagnosis, Puzzle, SLACK, found};
use crate::analysis::harm::{self, Loss, Symptom};
use crate::analysis::timeline::Timeline;
use crate::history::RouteKind;
use crate::model::{Attribution, Cause, MILLISECOND, Micros, Outcome, SECOND};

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
    let is_unresolved = case.harm.loss == Loss::Failed(Outcome::Dns) && case.harm.traffic.route == RouteKind::Headless;
    let found_no_one = (case.was_turned_away() && case.symptom != Symptom::Rejected) || is_unresolved;
    let reached_a_staying_pod = case.is_proven() && case.stop.is_none();
    found(
        Cause::CapacityGap,
        found_no_one
            && !reached_a_staying_pod
            && gap_in(case.timeline, case.harm.sent, case.harm.last_tried()).is_some(),
    )
}

pub fn node_without_endpoint(case: &Case) -> Option<Diagnosis> {
    let (facts, harm) = (&case.timeline.facts, case.harm);
    let service = facts.service().filter(|_| case.was_turned_away() && case.symptom != Symptom::Rejected)?;
    let node = match harm.traffic.route {
        RouteKind::Nodeport if service.external_local => facts.nodes.get(&harm.dialed?),
        RouteKind::Service if service.internal_local => {
            Some(facts.agents.get(&harm::agent(harm.connection?.id))?.as_ref()?)
        }
        _ => return None,
    };
    let was_empty = node.is_none_or(|node| facts.readiness.node_was_empty(node, harm.sent - LAG, harm.sent + SLACK));
    let reached_a_staying_pod = case.attribution == Attribution::Conntrack && case.stop.is_none();
    found(Cause::NodeWithoutEndpoint, was_empty && !reached_a_staying_pod)
}

pub fn stale_dns(case: &Case) -> Option<Diagnosis> {
    let left = case.stop?.pod.unready?;
    let is_headless = case.harm.traffic.route == RouteKind::Headless && case.is_proven();
    found(Cause::StaleDns, is_headless && case.was_turned_away() && !case.harm.is_reused() && case.harm.sent > left)
}

pub fn unready_published(case: &Case) -> Option<Diagnosis> {
    let (timeline, sent) = (case.timeline, case.harm.sent);
    timeline.facts.service().filter(|service| service.publishes_unready && case.was_turned_away())?;
    let was_unready = match case.pod.filter(|_| case.is_proven()) {
        Some(pod) => timeline.facts.pods[pod].ready.is_none_or(|ready| sent < ready),
        None => timeline.starting.meets(sent, sent),
    };
    // Such a Service keeps a terminating pod's endpoint ready as well, so no sleep outlasts the routing.
    found(Cause::UnreadyPublished, was_unready || (case.stop.is_some() && !case.harm.is_reused()))
}

/// A rollout deletes an old pod the moment a new one is ready, so timing cannot say whose error it was.
pub fn start_or_stop(case: &Case) -> Option<Diagnosis> {
    let is_either = !case.is_proven() && case.symptom == Symptom::Rejected && case.harm.is_server_error();
    case.timeline.suspects.new_at(case.harm.sent).filter(|_| is_either && case.stop.is_some())?;
    Some(Diagnosis::Undetermined(Puzzle::StartOrStop))
}

pub fn ready_too_early(case: &Case) -> Option<Diagnosis> {
    let (timeline, harm) = (case.timeline, case.harm);
    let id = case.pod.filter(|_| case.stop.is_none() && !harm.is_cut())?;
    let (pod, witness) = (&timeline.facts.pods[id], &timeline.testimony.pods[id]);
    let dealings = witness.dealings.get(&harm.traffic_id).filter(|_| pod.is_new)?;
    let first_failure = dealings.first_failure?;
    // Errors that come now and then from every pod do not begin with its first request, or end with its start.
    let is_of_the_start = first_failure <= pod.ready? + JUST_READY
        && dealings.first_success.is_none_or(|first| first_failure <= first + SLACK && harm.sent <= first + JUST_READY);
    if !is_of_the_start {
        return None;
    }
    let recovers = if case.is_proven() {
        // The run can end before its last pod has recovered, so any pod of the revision may show it.
        timeline.recovered.get(&pod.state.revision).is_some_and(|traffic| traffic.contains(&harm.traffic_id))
    } else {
        let last_failure = timeline.testimony.traffic[usize::from(harm.traffic_id)].last_failure?;
        timeline.facts.span.traffic_stopped.is_some_and(|stopped| last_failure + SECOND < stopped)
    };
    found(Cause::ReadyTooEarly, recovers).or(Some(Diagnosis::Undetermined(Puzzle::NeverRecovered)))
}

pub fn routing_lag(case: &Case) -> Option<Diagnosis> {
    let stop = case.stop?;
    let closed = stop.closed.or(stop.exited)?;
    let came_late = case.symptom == Symptom::NotConnected && case.harm.last_tried() >= closed.earliest - SLACK;
    found(Cause::RoutingLag, came_late || case.met_a_closing_listener())
}

pub fn rejects_while_routed(case: &Case) -> Option<Diagnosis> {
    let (stop, harm) = (case.stop?, case.harm);
    let dealings = stop.witness.dealings.get(&harm.traffic_id).copied().unwrap_or_default();
    // A pod that failed just before its deletion, or succeeds again after this, is not rejecting because it stops.
    let is_new_conduct = dealings.last_failure.is_none_or(|at| at < stop.deleted - SECOND);
    let is_lasting = dealings.last_success.is_none_or(|at| at < harm.sent + 5 * SLACK);
    let is_rejection = case.symptom == Symptom::Rejected && harm.is_server_error();
    found(Cause::RejectsWhileRouted, is_rejection && is_new_conduct && is_lasting)
}
