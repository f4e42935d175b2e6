//! summary.json. Fields may be added, each with a default, and none may change: summaries are kept as baselines.
//!
//! Every time is in milliseconds, and a moment is on the run's clock, which began at `started`.

mod convert;
mod work;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::work::{StopWork, Work};
use crate::analysis::{CleanBound, Counts, Harms, StreamCounts};
use crate::history::{Disruption, Warning};
use crate::model::{
    Attribution, Cause, Coverage, MomentKind, Outcome, Phase, Protocol, Reuse, RouteKind, Source, StepKind, Verdict,
};

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub format: u32,
    pub verdict: Verdict,
    pub headline: String,
    pub name: String,
    /// Of the draingauge that made the run.
    pub version: String,
    pub started: jiff::Timestamp,
    pub duration_ms: f64,
    pub target: Target,
    /// The target's pods when the first step began. 0.2.0 did not record them.
    pub replicas: Option<usize>,
    /// On a cluster, how long clients went on dialling each stopping pod.
    pub added_lag_ms: Option<f64>,
    /// With the warm-up's, so that `scheduled` is the number of rows in requests.csv.
    pub requests: Counts,
    pub warmup: Counts,
    pub judged: Counts,
    pub streams: StreamCounts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<Work>,
    pub findings: Vec<Finding>,
    #[serde(default)]
    pub proven: Vec<String>,
    #[serde(default)]
    pub exposures: Vec<Exposure>,
    pub gates: Vec<GateResult>,
    pub doubts: Vec<Doubt>,
    pub untested: Vec<Untested>,
    pub bound: Option<CleanBound>,
    pub notes: Vec<String>,
    pub warnings: Vec<Warning>,
    pub steps: Vec<Step>,
    pub traffic: Vec<Traffic>,
    pub terminations: Vec<Termination>,
    pub generator: Generator,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "stage", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Target {
    None,
    Local { command: String, routing_lag_ms: f64 },
    Kubernetes { context: String, version: String, namespace: String, workload: String, service: Option<String> },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub cause: Cause,
    pub evidence: String,
    /// What its pod printed around the start of the harm.
    #[serde(default)]
    pub log: Vec<String>,
    pub fix: String,
    pub yaml: Option<String>,
    pub harms: Harms,
    pub pods: Vec<String>,
    pub candidates: Vec<Cause>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exposure {
    pub cause: Cause,
    pub evidence: String,
    pub fix: String,
    pub pods: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GateResult {
    pub gate: String,
    /// Missing if it is undecidable.
    pub holds: Option<bool>,
    pub observed: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    pub reason: String,
    /// Empty if the reason says what to change.
    pub change: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Untested {
    /// Missing for what is no kind of coverage: the shutdown of a release that the run shipped.
    pub coverage: Option<Coverage>,
    pub text: String,
}

/// One for each step of the scenario. One that never started has no times.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub label: String,
    /// Missing in a summary of 0.2.0, and for a kind that only a later version has.
    #[serde(default, deserialize_with = "known_kind")]
    pub kind: Option<StepKind>,
    /// Whether it deleted pods by force.
    #[serde(default)]
    pub force: bool,
    pub started_ms: Option<f64>,
    pub ended_ms: Option<f64>,
    pub problem: Option<String>,
    pub evictions_refused: u64,
}

fn known_kind<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<StepKind>, D::Error> {
    Ok(Option::<String>::deserialize(from)?.and_then(|kind| kind.parse().ok()))
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Traffic {
    pub name: String,
    pub protocol: Protocol,
    pub method: String,
    pub path: String,
    pub route: RouteKind,
    pub dns: Option<String>,
    pub connection: Reuse,
    pub rate: Option<f64>,
    /// The scenario's `streams`.
    pub concurrency: Option<u32>,
    pub expected: Option<Vec<u16>>,
    #[serde(default)]
    pub across_signal: bool,
    pub requests: Counts,
    pub outcomes: BTreeMap<Outcome, u64>,
    pub attribution: BTreeMap<Attribution, u64>,
    pub resent: u64,
    #[serde(default)]
    pub retryable: u64,
    pub stalls: u64,
    pub longest_outage_ms: f64,
    pub latency: Option<Percentiles>,
    pub latency_by_phase: BTreeMap<Phase, Percentiles>,
    pub streams: StreamCounts,
    pub stream_ends: BTreeMap<String, u64>,
    pub reconnect_gap: Option<Percentiles>,
    pub echo_latency: Option<Percentiles>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<Work>,
    pub goaways: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Termination {
    pub pod: String,
    pub uid: String,
    pub node: Option<String>,
    pub revision: String,
    /// Counted from 1.
    pub step: Option<usize>,
    pub how: Option<Disruption>,
    pub hook: String,
    pub grace_ms: f64,
    pub killed: Option<bool>,
    pub crashed: Option<bool>,
    pub coverage: Vec<Coverage>,
    pub causes: Vec<Cause>,
    pub requests: Counts,
    #[serde(default)]
    pub retryable: u64,
    pub streams: StreamCounts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub work: Option<StopWork>,
    pub routing_lag_ms: Option<f64>,
    pub lag_tolerated_ms: Option<f64>,
    pub routing_lag_by_node_ms: BTreeMap<String, f64>,
    pub hook_time_ms: Option<f64>,
    pub drain_time_ms: Option<f64>,
    pub termination_time_ms: Option<f64>,
    pub grace_left_ms: Option<f64>,
    pub held_ms: Option<f64>,
    pub longest_request_ms: Option<f64>,
    pub latency_by_phase: BTreeMap<Phase, Percentiles>,
    pub steady_latency: Option<Percentiles>,
    pub moments: BTreeMap<MomentKind, Moment>,
    pub containers: Vec<Container>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Container {
    pub name: String,
    pub serves: bool,
    pub native_sidecar: bool,
    pub hook: String,
    pub hook_failure: Option<String>,
    pub signal: Option<Moment>,
    pub exited: Option<Moment>,
    pub exit_code: Option<i32>,
    pub exit_reason: Option<String>,
    pub killed: Option<bool>,
    pub crashed: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Moment {
    pub at_ms: f64,
    pub earliest_ms: f64,
    pub latest_ms: f64,
    pub source: Source,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Percentiles {
    pub count: u64,
    pub p50_ms: f64,
    pub p90_ms: f64,
    pub p99_ms: f64,
    pub p999_ms: f64,
    pub max_ms: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Generator {
    pub agents: usize,
    pub lateness: Option<Percentiles>,
    pub stalls: usize,
    pub clock_uncertainty_ms: f64,
}
