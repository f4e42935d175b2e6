//! Rules for what no start or stop of the workload's pods brought about.

use super::case::{Case, Diagnosis, found};
use super::routing::gap_in;
use crate::analysis::events::{Facts, Lapse, PodId};
use crate::analysis::inference::{Loss, Symptom, Timeline};
use crate::analysis::terminations::LONG;
use crate::history::{Stray, TrafficId};
use crate::model::{Cause, Micros, SECOND};

/// How far the routing can be from what the watches tell of an endpoint.
const ROUTING: Micros = 2 * SECOND;

/// The time from which every pod failed a traffic group that it had served, and went on doing so.
pub fn turn_of(timeline: &Timeline, traffic: TrafficId) -> Option<Micros> {
    let pods = || timeline.evidence.pods.iter().zip(&timeline.phases);
    let times = || pods().filter_map(|(pod, phases)| Some((pod.times.get(&traffic)?, phases.deleted)));
    let turn = times().filter_map(|(times, _)| times.last_success).max()?;
    let has_turned = times().any(|(times, deleted)| {
        let is_steady = |at: Micros| deleted.is_none_or(|deleted| at < deleted - LONG);
        let (first, last) = (times.first_failure, times.last_failure);
        times.first_success.is_some()
            && last >= Some(turn)
            && first > times.first_success
            && first.is_some_and(is_steady)
    });
    let last_failure = timeline.evidence.traffic[usize::from(traffic)].last_failure?;
    (has_turned && last_failure > turn + SECOND).then_some(turn)
}

/// Pods that start or stop after such a turn fail as all the others do.
pub fn came_of_turn(turn: Option<Micros>, loss: &Loss) -> bool {
    loss.symptom == Symptom::Rejected && turn.is_some_and(|turn| loss.sent >= turn - LONG)
}

/// A pod that had turned unready by itself at some time in a stretch.
pub fn lapse_in(facts: &Facts, from: Micros, to: Micros) -> Option<(PodId, &Lapse)> {
    let lapses = facts.pods.iter().enumerate().flat_map(|(id, pod)| pod.lapses.iter().map(move |lapse| (id, lapse)));
    lapses.filter(|(_, it)| it.from <= to && it.to.is_none_or(|end| end >= from)).min_by_key(|(_, lapse)| lapse.from)
}

/// No budget or surge keeps up a Service whose pods fail their own probes.
pub fn gap_of_unready_pods(case: &Case) -> Option<Diagnosis> {
    let (from, _) = gap_in(case.timeline, case.loss.sent, case.loss.last_tried())?;
    let reached_a_stopping_pod = case.is_proven() && case.stop.is_some();
    let found_no_one = case.was_turned_away() && case.symptom != Symptom::Rejected && !reached_a_stopping_pod;
    found(Cause::SteadyStateErrors, found_no_one && lapse_in(&case.timeline.facts, from, from + SECOND).is_some())
}

pub fn steady_pod_failed(case: &Case) -> Option<Diagnosis> {
    let (timeline, loss) = (case.timeline, case.loss);
    // With no pod known, an answer that came before any pod started or stopped is still some steady pod's.
    let is_before_any_change = || {
        let is_answer = loss.symptom == Symptom::Rejected && loss.traffic.route.path().ends_at_pod();
        is_answer && case.pod.is_none() && !timeline.facts.pods.is_empty() && is_before_any_stop(timeline, loss.ended)
    };
    found(Cause::SteadyStateErrors, case.stop.is_none() && (case.is_proven() || is_before_any_change()))
}

pub fn is_before_any_stop(timeline: &Timeline, at: Micros) -> bool {
    timeline.stops.iter().flatten().all(|stop| at < stop.deleted)
}

/// The endpoint, not of the workload, that a loss was sent to. With no address known, one that was listed then.
pub fn stray_of<'a>(timeline: &'a Timeline, loss: &Loss, has_pod: bool) -> Option<&'a Stray> {
    let (facts, routed) = (&timeline.facts, loss.connection.map_or(loss.sent, |connection| connection.opened));
    let fits = |(since, stray): &&(Micros, Stray)| {
        let until = facts.readiness.unready.get(&stray.uid);
        let was_listed = routed >= since - ROUTING && until.is_none_or(|until| routed <= until + ROUTING);
        if loss.backend == Some(stray.address) { was_listed || !has_pod } else { was_listed && !has_pod }
    };
    facts.strays.iter().filter(fits).max_by_key(|(_, it)| loss.backend == Some(it.address)).map(|(_, stray)| stray)
}

pub fn stray_endpoint(case: &Case) -> Option<Diagnosis> {
    found(Cause::StrayEndpoint, stray_of(case.timeline, case.loss, case.pod.is_some()).is_some())
}
