//! Requests and streams, counted and placed.

use std::collections::BTreeMap;

use hdrhistogram::Histogram;

use super::PodId;
use crate::history::StreamEnd;
use crate::model::{Attribution, Cause, Micros, MomentKind, Outcome, Phase};

/// Microseconds from the scheduled time. They grow as needed, so any two can be added.
pub type Latencies = Histogram<u64>;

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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Percentiles {
    pub count: u64,
    pub p50: Micros,
    pub p90: Micros,
    pub p99: Micros,
    pub p999: Micros,
    pub max: Micros,
}

impl Percentiles {
    pub fn of(latencies: &Latencies) -> Option<Self> {
        let at = |quantile| latencies.value_at_quantile(quantile) as Micros;
        (!latencies.is_empty()).then(|| Self {
            count: latencies.len(),
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            p999: at(0.999),
            max: latencies.max() as Micros,
        })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TrafficSummary {
    pub name: String,
    pub requests: Counts,
    /// Only those that occurred, here and below.
    pub outcomes: BTreeMap<Outcome, u64>,
    pub attribution: BTreeMap<Attribution, u64>,
    pub resent: u64,
    /// Of the successful requests.
    pub latency: Option<Percentiles>,
    /// Successful requests that took over twice the traffic's median plus 250 ms.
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

/// Requests by their time from one moment of their pod, pooled over the pods: the signature picture.
#[derive(Debug, Clone, PartialEq)]
pub struct Profile {
    pub moment: MomentKind,
    /// How many pods had that moment.
    pub pods: usize,
    /// The length of each slice.
    pub width: Micros,
    /// In order and with no gap.
    pub slices: Vec<Slice>,
    /// Whether it holds requests of no known pod, placed against the nearest such moment of any pod.
    pub has_unattributed: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Slice {
    /// Its start, from the moment: negative before it.
    pub from: Micros,
    /// The requests sent in it.
    pub sent: Counts,
    /// Of the successful ones among those.
    pub latencies: Latencies,
    /// The failures that came to light in it, whenever they were sent: work in flight dies long after it was sent.
    pub failed_ended: u64,
    /// The streams cut in it.
    pub cut: u64,
}

/// Where one request belongs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placement {
    pub pod: Option<PodId>,
    pub attribution: Attribution,
    /// When it was sent.
    pub phase: Phase,
    pub phase_ended: Phase,
    /// From its pod's deletion to when it was sent: negative before it.
    pub since_deleted: Option<Micros>,
    pub since_signal: Option<Micros>,
    /// The last step that started before it ended, as a position in `run.steps`.
    pub step: Option<usize>,
    /// False in the warm-up.
    pub judged: bool,
    /// False if the generator stalled while it ran, or for a stream, as it ended.
    pub trusted: bool,
    /// For a failure that is judged and trusted.
    pub cause: Option<Cause>,
}

/// Where one stream belongs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StreamPlacement {
    /// `phase` is of its opening; `since_deleted` and `since_signal` run to its end.
    pub place: Placement,
    /// Missing if the client ended it, or its slot never worked again.
    pub reconnect: Option<Reconnect>,
}

/// The stream that took an ended one's place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reconnect {
    /// From the end of the one until the other worked.
    pub gap: Micros,
    pub pod: Option<PodId>,
    /// Whether that pod was already terminating. Missing if it is not known.
    pub on_dying_pod: Option<bool>,
}
