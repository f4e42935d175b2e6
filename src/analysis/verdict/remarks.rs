//! What is worth knowing beside a verdict, and has no bearing on it.

use std::collections::BTreeMap;

use super::routes::{self, RouteRemark};
use crate::analysis::causes::{Evidence, Finding};
use crate::analysis::checks::{Checks, TrafficSummary};
use crate::analysis::events::{Facts, PodId};
use crate::analysis::inference::Timeline;
use crate::analysis::terminations::Termination;
use crate::history::{Note, StageFacts, Stray, TrafficId};
use crate::model::{Cause, Hook, Micros, RoutingLag, SECOND, TrafficPath};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remark {
    Noted(Note),
    Route(RouteRemark),
    /// These traffic groups had no success in the warm-up, only these statuses, which then counted as served.
    NeverSucceeded {
        traffic: Vec<TrafficId>,
        statuses: Vec<u16>,
        is_grpc: bool,
    },
    /// Successful requests that took far longer than their traffic group's median.
    Stalled {
        count: u64,
        traffic: Vec<TrafficId>,
        longest: Micros,
    },
    Resent {
        count: u64,
        traffic: Vec<TrafficId>,
    },
    /// No finding names it.
    Stray(Stray),
    LagWasSet(Micros),
    /// Clients went on dialling each stopping pod this long, which may be what lost requests.
    LagWasAdded(RoutingLag),
    HookUsedAllGrace {
        pod: PodId,
        grace: Micros,
    },
    SlowRouting(Micros),
    GraceShortened {
        pod: PodId,
        from: Micros,
        to: Micros,
    },
    Restarted(PodId),
    ReopenedOnStoppingPod(u64),
    EventIds {
        lost: u64,
        repeated: u64,
    },
}

pub fn remarks(timeline: &Timeline, checks: &Checks, findings: &[Finding]) -> Vec<Remark> {
    let (facts, streams) = (&timeline.facts, checks.streams);
    let mut remarks = stalls_and_resends(checks);
    remarks.extend(never_succeeded(facts));
    remarks.extend(routes::remarks(timeline).into_iter().map(Remark::Route));
    if findings.iter().all(|finding| finding.cause != Cause::StrayEndpoint) {
        remarks.extend(facts.strays.first().map(|(_, stray)| Remark::Stray(stray.clone())));
    }
    remarks.extend(notes(&facts.notes).into_iter().map(Remark::Noted));
    if let StageFacts::Local { routing_lag, .. } = facts.run.stage {
        remarks.extend((!facts.run.is_portless).then_some(Remark::LagWasSet(routing_lag)));
    } else if !findings.is_empty() {
        remarks.extend(facts.run.added_lag.map(Remark::LagWasAdded));
    }
    if findings.iter().flat_map(|finding| &finding.pods).all(|pod| !checks.terminations.contains_key(pod)) {
        let overran =
            |stop: &&Termination| stop.hook != Hook::None && stop.grace > 0 && stop.hook_time >= Some(stop.grace);
        let stop = timeline.judged_stops().find(overran);
        remarks.extend(stop.map(|stop| Remark::HookUsedAllGrace { pod: stop.id, grace: stop.grace }));
    }
    remarks.extend(slow_routing(timeline, findings));
    remarks.extend(timeline.judged_stops().find_map(|stop| {
        Some(Remark::GraceShortened { pod: stop.id, from: stop.grace, to: facts.pods[stop.id].shortened.last()?.1 })
    }));
    if findings.iter().all(|finding| !matches!(finding.evidence, Some(Evidence::Lapsed { .. }))) {
        let restarted = facts.pods.iter().position(|pod| pod.restarts.iter().any(|at| facts.judges(*at)));
        remarks.extend(restarted.map(Remark::Restarted));
    }
    if streams.reopened_on_dying_pod > 0 {
        remarks.push(Remark::ReopenedOnStoppingPod(streams.reopened_on_dying_pod));
    }
    if streams.ids_lost + streams.ids_repeated > 0 {
        remarks.push(Remark::EventIds { lost: streams.ids_lost, repeated: streams.ids_repeated });
    }
    remarks
}

fn stalls_and_resends(checks: &Checks) -> Vec<Remark> {
    let sum = |count: fn(&TrafficSummary) -> u64| {
        let traffic: Vec<_> = (0..).zip(&checks.traffic).filter(|(_, it)| count(it) > 0).map(|(id, _)| id).collect();
        (!traffic.is_empty()).then(|| (checks.traffic.iter().map(count).sum(), traffic))
    };
    let stalled = checks.traffic.iter().filter(|traffic| traffic.stalls > 0);
    let longest = stalled.filter_map(|traffic| Some(traffic.latency?.max)).max().unwrap_or(0);
    let stalls = sum(|it| it.stalls).map(|(count, traffic)| Remark::Stalled { count, traffic, longest });
    stalls.into_iter().chain(sum(|it| it.resent).map(|(count, traffic)| Remark::Resent { count, traffic })).collect()
}

/// Each generator makes its own, so counts are added and repeats are dropped.
fn notes(told: &[Note]) -> Vec<Note> {
    let mut notes = Vec::new();
    let mut not_serving = BTreeMap::new();
    for note in told {
        match note {
            Note::NotServing { traffic, count } => *not_serving.entry(*traffic).or_default() += count,
            Note::Server(_) => {}
            _ if notes.contains(note) => {}
            _ => notes.push(note.clone()),
        }
    }
    notes.extend(not_serving.into_iter().map(|(traffic, count)| Note::NotServing { traffic, count }));
    notes
}

fn never_succeeded(facts: &Facts) -> Vec<Remark> {
    let mut alike: BTreeMap<(Vec<u16>, bool), Vec<TrafficId>> = BTreeMap::new();
    for (id, statuses) in &facts.expected {
        let is_grpc = facts.traffic(*id).is_some_and(|traffic| traffic.protocol.is_grpc());
        let success = if is_grpc { 0..1 } else { 200..300 };
        if !statuses.is_empty() && !statuses.iter().any(|status| success.contains(status)) {
            alike.entry((statuses.iter().copied().collect(), is_grpc)).or_default().push(*id);
        }
    }
    alike
        .into_iter()
        .map(|((statuses, is_grpc), traffic)| Remark::NeverSucceeded { traffic, statuses, is_grpc })
        .collect()
}

/// A sleep that would do on a healthy cluster loses requests on one that is short of CPU.
fn slow_routing(timeline: &Timeline, findings: &[Finding]) -> Option<Remark> {
    let run = &timeline.facts.run;
    let is_kube_proxys = matches!(run.stage, StageFacts::Kubernetes { .. })
        && run.traffic.iter().all(|traffic| traffic.route.path() == TrafficPath::KubeProxy);
    let lagging = &findings.iter().find(|finding| finding.cause == Cause::RoutingLag)?.pods;
    let lag = lagging.iter().filter_map(|pod| timeline.stops[*pod].as_ref()?.routing_lag).max()?;
    (is_kube_proxys && lag > 5 * SECOND / 2).then_some(Remark::SlowRouting(lag))
}
