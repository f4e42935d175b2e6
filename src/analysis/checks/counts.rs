//! Requests and streams, counted by traffic group and by pod.

use std::collections::{BTreeMap, BTreeSet};

use super::exposures::lag_tolerated;
use super::outage::Outages;
use super::pod_phases::PodPhases;
use crate::analysis::inference::{Placement, StreamPlacement, Timeline};
use crate::analysis::support::latency::{self, COARSE, FINE, Latencies, Percentiles};
use crate::analysis::terminations::{Holding, Termination};
use crate::history::{Request, Stream, StreamEnd};
use crate::model::{Attribution, Coverage, Micros, Outcome, Phase};

/// `scheduled` is the sum of the others.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Counts {
    pub scheduled: u64,
    pub ok: u64,
    pub failed: u64,
    pub unsent: u64,
}

impl Counts {
    pub fn count(&mut self, outcome: Outcome) {
        self.scheduled += 1;
        match outcome {
            Outcome::Ok => self.ok += 1,
            Outcome::Unsent => self.unsent += 1,
            _ => self.failed += 1,
        }
    }
}

/// Streams that were open at some time after the warm-up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StreamCounts {
    pub opened: u64,
    pub cut: u64,
    /// Ended by the server as the protocol asks.
    pub goodbye: u64,
    /// Those whose reconnect landed on a pod that was terminating too.
    pub reopened_on_dying_pod: u64,
    /// Numbered server-sent events skipped, and seen twice, across reconnects.
    pub ids_lost: u64,
    pub ids_repeated: u64,
}

impl StreamCounts {
    pub fn count(&mut self, stream: &Stream, placement: &StreamPlacement) {
        self.opened += 1;
        self.cut += u64::from(stream.end.is_cut());
        self.goodbye += u64::from(stream.end == StreamEnd::Goodbye);
        self.reopened_on_dying_pod += u64::from(placement.reconnect.is_some_and(|it| it.on_dying_pod == Some(true)));
        self.ids_lost += stream.ids_lost;
        self.ids_repeated += stream.ids_repeated;
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TrafficSummary {
    pub warmup: Counts,
    pub last_warmup_failure: Option<WarmUpFailure>,
    pub requests: Counts,
    /// Only those that occurred, here and below.
    pub outcomes: BTreeMap<Outcome, u64>,
    pub attribution: BTreeMap<Attribution, u64>,
    pub resent: u64,
    /// Whether any was answered with 202, which promises work for later.
    pub has_deferred: bool,
    /// The failures that common clients would have sent again.
    pub retryable: u64,
    /// Of the successful requests.
    pub latency: Option<Percentiles>,
    /// Successful requests that took over twice the group's median plus 250 ms.
    pub stalls: u64,
    /// The longest stretch of the schedule in which every request failed.
    pub longest_outage: Micros,
    pub streams: StreamCounts,
    pub stream_ends: Vec<(StreamEnd, u64)>,
    /// From the server's ending of a stream until its slot worked again.
    pub reconnect_gap: Option<Percentiles>,
    /// From a message on a stream to its answer.
    pub echo_latency: Option<Percentiles>,
    /// HTTP/2 connections that got a GOAWAY.
    pub goaways: u64,
    /// Whether it provably reached a pod that was terminating.
    pub touched_termination: bool,
    /// Whether one of its requests was in flight, or one of its streams open, across a pod's stop signal.
    pub crossed_signal: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WarmUpFailure {
    pub outcome: Outcome,
    pub status: Option<u16>,
    pub detail: Option<String>,
}

/// A pod's requests and streams that ended after its deletion, those inferred to be its own too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TerminationTraffic {
    pub requests: Counts,
    pub streams: StreamCounts,
    /// Of the successful requests, by the phase in which they were sent.
    pub latency: BTreeMap<Phase, Percentiles>,
    /// Of all the successes that it was sent while it was steady, and not only of those that outlived its deletion.
    pub steady_latency: Option<Percentiles>,
    pub coverage: Vec<Coverage>,
    /// The longest successful request that the pod served in the whole run.
    pub longest_request: Option<Micros>,
    /// Of the failed requests, those that common clients would have sent again.
    pub retryable: u64,
    /// From the deletion until the pod stopped serving new connections.
    pub lag_tolerated: Option<Micros>,
}

/// How well the generator itself did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Generator {
    pub agents: usize,
    /// Sent less scheduled.
    pub lateness: Option<Percentiles>,
    /// From when until when it did not run, or ran over 250 ms behind its schedule.
    pub stalls: Vec<(Micros, Micros)>,
    /// The most that an agent's times can be from the driver's.
    pub clock_uncertainty: Micros,
}

pub struct TrafficTally {
    pub summary: TrafficSummary,
    pub echoes: Latencies,
    successes: Latencies,
    reconnects: Latencies,
    outages: Outages,
}

impl TrafficTally {
    pub fn new() -> Self {
        let [echoes, successes, reconnects] = [FINE; 3].map(latency::empty);
        Self { summary: TrafficSummary::default(), echoes, successes, reconnects, outages: Outages::default() }
    }

    pub fn warm_up(&mut self, request: &Request) {
        let (summary, &Request { outcome, status, .. }) = (&mut self.summary, request);
        summary.warmup.count(outcome);
        // What is abandoned when a failed warm-up ends says less than any real failure.
        if outcome.is_failure() || (outcome == Outcome::Unsent && summary.warmup.failed == 0) {
            summary.last_warmup_failure = Some(WarmUpFailure { outcome, status, detail: request.detail.clone() });
        }
    }

    pub fn judge(&mut self, request: &Request, place: &Placement, stall_threshold: Micros) {
        let (summary, length) = (&mut self.summary, request.finished - request.scheduled);
        summary.requests.count(request.outcome);
        *summary.outcomes.entry(request.outcome).or_default() += 1;
        *summary.attribution.entry(place.attribution).or_default() += 1;
        summary.resent += u64::from(request.resent);
        summary.has_deferred |= request.status == Some(202);
        if request.outcome == Outcome::Ok {
            latency::record(&mut self.successes, length);
            summary.stalls += u64::from(length > stall_threshold);
        }
        if request.outcome != Outcome::Unsent {
            self.outages.note(request.scheduled, request.outcome.is_failure());
        }
    }

    pub fn stream(&mut self, stream: &Stream, placement: &StreamPlacement) {
        self.summary.streams.count(stream, placement);
        match self.summary.stream_ends.iter_mut().find(|(end, _)| *end == stream.end) {
            Some((_, count)) => *count += 1,
            None => self.summary.stream_ends.push((stream.end, 1)),
        }
        if let Some(reconnect) = placement.reconnect {
            latency::record(&mut self.reconnects, reconnect.gap);
        }
    }

    pub fn finish(self) -> TrafficSummary {
        TrafficSummary {
            latency: Percentiles::of(&self.successes),
            reconnect_gap: Percentiles::of(&self.reconnects),
            echo_latency: Percentiles::of(&self.echoes),
            longest_outage: self.outages.longest(),
            ..self.summary
        }
    }
}

#[derive(Clone, Default)]
pub struct PodTally {
    pub streams: StreamCounts,
    pub coverage: BTreeSet<Coverage>,
    pub retryable: u64,
    requests: Counts,
    latencies: BTreeMap<Phase, Latencies>,
}

impl PodTally {
    pub fn request(&mut self, request: &Request, phase: Phase) {
        self.requests.count(request.outcome);
        if request.outcome == Outcome::Ok {
            let latencies = self.latencies.entry(phase).or_insert_with(|| latency::empty(COARSE));
            latency::record(latencies, request.finished - request.scheduled);
        }
    }

    pub fn finish(&self, timeline: &Timeline, stop: &Termination, phases: &PodPhases) -> TerminationTraffic {
        let routing = stop.routing_lag.map(|_| Coverage::Routing);
        let held =
            matches!(stop.holding, Some(Holding::Finished | Holding::Dropped { .. })).then_some(Coverage::InFlight);
        let coverage: BTreeSet<_> = self.coverage.iter().copied().chain(routing).chain(held).collect();
        TerminationTraffic {
            requests: self.requests,
            streams: self.streams,
            latency: self.latencies.iter().filter_map(|(phase, it)| Some((*phase, Percentiles::of(it)?))).collect(),
            coverage: coverage.into_iter().collect(),
            longest_request: timeline.evidence.pods[stop.id].longest_success,
            steady_latency: phases.get(&stop.id).and_then(|phases| phases.get(&Phase::Steady)?.successes),
            retryable: self.retryable,
            lag_tolerated: lag_tolerated(timeline, stop),
        }
    }
}
