//! Where the requests were that broke a gate on latency, and why.

use std::collections::BTreeMap;

use super::ambiguity::Ambiguity;
use super::case::Diagnosis;
use super::harms::{SlowRequests, Slowness};
use super::losses::LossesByCause;
use crate::analysis::checks::GateResult;
use crate::analysis::inference::{Placement, Timeline};
use crate::history::{Record, Replay, Request};
use crate::model::{Cause, Gate, Limit, MILLISECOND, Measure, Micros, Outcome, Phase, SECOND};

/// A connect that takes this long has had to send its SYN again.
const SYN_RETRY: Micros = 900 * MILLISECOND;
/// A new pod that is slow for longer than this after its first request is not warming up.
const WARMING: Micros = 10 * SECOND;

/// Reads the history once more, but only if such a gate is broken. The cause with the most slow requests is entered:
/// any run has a few that are slow for no reason.
pub fn enter_slow(history: &impl Replay, timeline: &Timeline, gates: &[GateResult], all: &mut LossesByCause) {
    let is_on_latency = |gate: &&Gate| matches!(gate.measure, Measure::Percentile(_) | Measure::Max | Measure::Stalls);
    let broken: Vec<_> =
        gates.iter().filter(|it| it.holds == Some(false)).map(|it| &it.gate).filter(is_on_latency).collect();
    if broken.is_empty() {
        return;
    }
    let mut found: BTreeMap<Diagnosis, SlowRequests> = BTreeMap::new();
    history.replay(&mut |record| {
        let Record::Request(request @ Request { outcome: Outcome::Ok, .. }) = record else { return };
        let (place, length) = (timeline.place(request), request.finished - request.scheduled);
        let limits = broken.iter().filter_map(|gate| limit(gate, timeline, request, &place));
        if let Some(limit) = limits.filter(|limit| length > *limit).min() {
            let connect = request.connection.filter(|it| !it.reused).and_then(|it| Some(it.established? - it.opened));
            let (phase, traffic, is_connect) = (place.phase, request.traffic, connect >= Some(SYN_RETRY));
            // A retry's delay belongs to the pod that was tried first, and not to the one that answered.
            let (sent, retried) =
                (request.began(), timeline.retried_after(request).filter(|_| timeline.is_stall(request)));
            let slowness = Slowness { phase, traffic, sent, length, limit, is_connect, is_retried: retried.is_some() };
            let pods = found.entry(diagnose(timeline, request, &place, &slowness)).or_default();
            let (count, slowest) = pods.entry((retried.or(place.pod), traffic)).or_insert((0, slowness));
            *count += 1;
            if length > slowest.length {
                *slowest = slowness;
            }
        }
    });
    let chief = found.into_iter().max_by_key(|(_, pods)| pods.values().map(|(count, _)| count).sum::<u64>());
    if let Some((diagnosis, pods)) = chief {
        all.enter_slow(diagnosis, pods);
    }
}

/// Missing if the gate does not look at the request.
fn limit(gate: &Gate, timeline: &Timeline, request: &Request, place: &Placement) -> Option<Micros> {
    let (filter, run) = (&gate.filter, &timeline.facts.run);
    let step = place.step.and_then(|position| Some((position, run.steps.get(position)?)));
    let is_taken = (filter.traffic.is_empty()
        || filter.traffic.iter().any(|it| it == run.traffic_name(request.traffic)))
        && (filter.phase.is_empty() || filter.phase.contains(&place.phase))
        && (filter.outcome.is_empty() || filter.outcome.contains(&Outcome::Ok))
        && (filter.step.is_empty() || step.is_some_and(|(at, step)| filter.step.iter().any(|it| it.names(at, step))))
        && timeline.facts.traffic(request.traffic).is_some();
    (is_taken && place.judged && place.trusted).then(|| match gate.limit {
        Limit::Time(limit) => limit,
        Limit::Count(_) | Limit::Percent(_) => filter.over.unwrap_or(timeline.stall_threshold(request.traffic)),
    })
}

fn diagnose(timeline: &Timeline, request: &Request, place: &Placement, slow: &Slowness) -> Diagnosis {
    let group = &timeline.evidence.traffic[usize::from(slow.traffic)];
    if slow.is_retried {
        return Diagnosis::Found(Cause::RoutingLag);
    }
    let Some(id) = place.pod else { return Diagnosis::Undetermined(Ambiguity::NoPod) };
    let (pod, evidence) = (&timeline.facts.pods[id], &timeline.evidence.pods[id]);
    let is_early = |first: Micros| pod.is_new && slow.sent < first + WARMING;
    let is_fresh = request.connection.is_some_and(|connection| !connection.reused);
    let is_slow_everywhere = group.shortest_undisturbed > Some(slow.limit);
    Diagnosis::Found(match place.phase_ended {
        _ if is_slow_everywhere => Cause::SteadyStateErrors,
        Phase::Draining | Phase::Gone if is_fresh && place.phase >= Phase::Draining => Cause::RoutingLag,
        Phase::Hook | Phase::Draining | Phase::Gone => return Diagnosis::Undetermined(Ambiguity::SlowWhileStopping),
        _ if slow.is_connect => return Diagnosis::Undetermined(Ambiguity::SlowConnect),
        _ if evidence.seen.first_routed.is_some_and(is_early) => Cause::ReadyTooEarly,
        Phase::Starting | Phase::Steady | Phase::Unknown => Cause::SteadyStateErrors,
    })
}
