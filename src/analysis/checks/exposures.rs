//! What would lose traffic, whether or not chance let this run show it.

use std::collections::{BTreeMap, BTreeSet};

use super::retries::Retries;
use crate::analysis::events::PodId;
use crate::analysis::inference::Timeline;
use crate::analysis::terminations::{LONG, Termination};
use crate::history::{Connection, ConnectionEnd, HoldEnd, Request, TrafficFacts, is_pinned};
use crate::model::{Cause, KUBE_PROXY_LAG, Micros, MomentKind, Outcome, Reuse};

/// The last stream of a GOAWAY that only warns (RFC 9113, 6.8).
const EVERY_STREAM: u32 = (1 << 31) - 1;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exposure {
    pub what: Exposed,
    pub pods: BTreeSet<PodId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exposed {
    /// The pod that was quickest to close its listener did so this long after its deletion, within this lag.
    ClosedEarly {
        pod: PodId,
        closed: Micros,
        lag: Micros,
    },
    /// A proxy tried pods that had closed their listeners, up to `lag` after their deletion, and then another pod. This
    /// many requests were held up, the worst for `longest`.
    Retried {
        lag: Micros,
        stalls: u64,
        longest: Micros,
    },
    Connections {
        end: AbruptEnd,
        count: u64,
    },
    /// A hold that was under way at the stop signal got this status, as the next request on a busy connection would.
    Rejected {
        status: u16,
    },
    /// The pod that fetched most jobs after its stop signal, and how many.
    FetchedJobs {
        pod: PodId,
        count: u64,
    },
}

/// A way to end a kept-alive connection that a request can cross.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AbruptEnd {
    /// On HTTP/1.1, with no `Connection: close` before it.
    Unannounced,
    NoGoaway,
    /// A GOAWAY that refuses the streams that are on their way, with none before it that warns.
    OneGoaway,
}

impl Exposure {
    pub fn cause(&self) -> Cause {
        match self.what {
            Exposed::ClosedEarly { .. } | Exposed::Retried { .. } => Cause::RoutingLag,
            Exposed::Rejected { .. } => Cause::RejectsWhileRouted,
            Exposed::FetchedJobs { .. } => Cause::TakesWorkWhileStopping,
            Exposed::Connections { end: AbruptEnd::NoGoaway, .. } => Cause::NoGoaway,
            Exposed::Connections { end: AbruptEnd::Unannounced | AbruptEnd::OneGoaway, .. } => Cause::KeepaliveRace,
        }
    }
}

#[derive(Default)]
pub struct Exposures {
    ends: BTreeMap<AbruptEnd, (u64, BTreeSet<PodId>)>,
    retries: Retries,
}

impl Exposures {
    pub fn request(&mut self, timeline: &Timeline, request: &Request) {
        if request.outcome == Outcome::Ok && !request.connection.is_some_and(|it| is_pinned(it.id)) {
            self.retries.success(timeline, request);
        }
    }

    pub fn connection(&mut self, timeline: &Timeline, connection: &Connection, traffic: &TrafficFacts) {
        let is_kept = traffic.connection == Reuse::Pooled && !traffic.protocol.is_stream() && connection.requests > 0;
        let (end, at) = match (connection.goaways.first(), connection.end) {
            _ if !is_kept || is_pinned(connection.id) || !traffic.route.path().ends_at_pod() => return,
            (Some(goaway), _) if goaway.last_stream < EVERY_STREAM => (AbruptEnd::OneGoaway, goaway.at),
            (Some(_), _) | (None, ConnectionEnd::Client | ConnectionEnd::Goodbye) => return,
            (None, _) if traffic.protocol.is_over_http2() => (AbruptEnd::NoGoaway, connection.ended),
            (None, _) => (AbruptEnd::Unannounced, connection.ended),
        };
        let pod = timeline.directory.of_connection(connection, traffic).or_else(|| timeline.suspects.ending_at(at));
        let stop = pod.and_then(|pod| timeline.stops[pod].as_ref());
        if let Some(stop) =
            stop.filter(|stop| timeline.facts.judges(stop.deleted) && stopped_itself(stop) && at >= stop.deleted - LONG)
        {
            let (count, pods) = self.ends.entry(end).or_default();
            *count += 1;
            pods.insert(stop.id);
        }
    }

    /// A run that `lost_requests` has a finding, whose fault may be what made its routing look slow.
    pub fn finish(self, timeline: &Timeline, lost_requests: bool) -> Vec<Exposure> {
        let of_ends = |(end, (count, pods))| Exposure { what: Exposed::Connections { end, count }, pods };
        let Retries { pods, lag, stalls, longest } = self.retries;
        let retried = (!pods.is_empty()).then_some(Exposure { what: Exposed::Retried { lag, stalls, longest }, pods });
        retried
            .or_else(|| closed_early(timeline).filter(|_| !lost_requests))
            .into_iter()
            .chain(rejected(timeline).filter(|_| !lost_requests))
            .chain(fetched_jobs(timeline))
            .chain(self.ends.into_iter().map(of_ends))
            .collect()
    }
}

/// A 502 or a 504 is a proxy's word that its application has gone.
fn rejected(timeline: &Timeline) -> Option<Exposure> {
    let status = |stop: &Termination| {
        let round =
            timeline.facts.pods[stop.id].holds.iter().flatten().next_back().filter(|round| !round.served_after)?;
        round.holds.iter().find_map(|hold| match hold.end {
            HoldEnd::Rejected(status @ (500 | 503)) => Some((status, stop.id)),
            _ => None,
        })
    };
    let rejected: Vec<_> = timeline.judged_stops().filter_map(status).collect();
    let &(status, _) = rejected.first()?;
    Some(Exposure { what: Exposed::Rejected { status }, pods: rejected.iter().map(|(_, pod)| *pod).collect() })
}

fn fetched_jobs(timeline: &Timeline) -> Option<Exposure> {
    let fetched = timeline.judged_stops().map(|stop| (timeline.work.pods[stop.id].fetched_late, stop.id));
    let fetched: BTreeSet<_> = fetched.filter(|(count, _)| *count > 0).collect();
    let &(count, pod) = fetched.last()?;
    Some(Exposure { what: Exposed::FetchedJobs { pod, count }, pods: fetched.iter().map(|(_, pod)| *pod).collect() })
}

/// A pod that died or was killed has a finding, and how its connections ended says nothing of its graceful shutdown.
fn stopped_itself(stop: &Termination) -> bool {
    ![stop.killed, stop.crashed].contains(&Some(true)) && stop.dropped_holds().is_none()
}

/// kube-proxy syncs at once when it is idle, so a lone delete can pass where a rollout would not.
fn closed_early(timeline: &Timeline) -> Option<Exposure> {
    let facts = &timeline.facts;
    // A pod with no successor is routed to for as long as it serves, which says nothing of the lag.
    let is_lag = |stop: &&Termination| !facts.readiness.gaps.meets(stop.deleted, stop.deleted + stop.grace);
    let measured =
        timeline.judged_stops().filter(is_lag).filter_map(|stop| stop.routing_lag).fold(KUBE_PROXY_LAG, Micros::max);
    let lag = facts.set_routing_lag().max(if facts.is_local() { 0 } else { measured });
    let closed = |stop: &Termination| {
        let moment = stop.moments.get(&MomentKind::ListenerClosed).filter(|it| it.latest - stop.deleted < lag)?;
        Some((moment.at - stop.deleted, stop.id))
    };
    let early: BTreeSet<_> = timeline.judged_stops().filter(|stop| stopped_itself(stop)).filter_map(closed).collect();
    let &(closed, pod) = early.first()?;
    Some(Exposure {
        what: Exposed::ClosedEarly { pod, closed, lag },
        pods: early.iter().map(|(_, pod)| *pod).collect(),
    })
}

/// From a pod's deletion until it stopped serving new connections. An open port alone does not show that it served.
pub fn lag_tolerated(timeline: &Timeline, stop: &Termination) -> Option<Micros> {
    if timeline.facts.run.is_portless {
        return None;
    }
    let closed = stop.at(MomentKind::ListenerClosed).or(stop.at(MomentKind::Exited))?;
    let served_until = if timeline.facts.pods[stop.id].served_after_signal == Some(true) {
        closed
    } else {
        // During a plain sleep the application does not know that it is to stop.
        let unaware = stop.hook.plain_sleep().and(stop.at(MomentKind::Signal));
        let slept = stop.deleted + stop.hook.leading_sleep().unwrap_or(0);
        unaware.unwrap_or(slept).max(timeline.evidence.pods[stop.id].last_fresh_success.unwrap_or(stop.deleted))
    };
    Some((served_until.min(closed) - stop.deleted).max(0))
}
