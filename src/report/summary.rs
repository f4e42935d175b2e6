//! summary.json. Fields may be added, each with a default, and none may change: summaries are kept as baselines.
//!
//! Every time is in milliseconds, and a moment is on the run's clock, which began at `started`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::analysis::{self, Analysis, CleanBound, Counts, Doubt, GateResult, Harms, StreamCounts, Untested};
use crate::history::{Disruption, RouteKind, StageFacts, TrafficFacts, Warning};
use crate::model::{
    self, Attribution, Cause, Coverage, MomentKind, Outcome, Phase, Protocol, Reuse, Source, Verdict, milliseconds,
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
    /// With the warm-up's, so that `scheduled` is the number of rows in requests.csv.
    pub requests: Counts,
    pub warmup: Counts,
    pub judged: Counts,
    pub streams: StreamCounts,
    pub findings: Vec<Finding>,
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
    pub fix: String,
    pub yaml: Option<String>,
    pub harms: Harms,
    pub pods: Vec<String>,
    pub candidates: Vec<Cause>,
}

/// One for each step of the scenario. One that never started has no times.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub label: String,
    pub started_ms: Option<f64>,
    pub ended_ms: Option<f64>,
    pub problem: Option<String>,
    pub evictions_refused: u64,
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
    pub requests: Counts,
    pub outcomes: BTreeMap<Outcome, u64>,
    pub attribution: BTreeMap<Attribution, u64>,
    pub resent: u64,
    pub stalls: u64,
    pub longest_outage_ms: f64,
    pub latency: Option<Percentiles>,
    pub latency_by_phase: BTreeMap<Phase, Percentiles>,
    pub streams: StreamCounts,
    pub stream_ends: BTreeMap<String, u64>,
    pub reconnect_gap: Option<Percentiles>,
    pub echo_latency: Option<Percentiles>,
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
    pub coverage: Vec<Coverage>,
    pub causes: Vec<Cause>,
    pub requests: Counts,
    pub streams: StreamCounts,
    pub routing_lag_ms: Option<f64>,
    pub routing_lag_by_node_ms: BTreeMap<String, f64>,
    pub hook_time_ms: Option<f64>,
    pub drain_time_ms: Option<f64>,
    pub termination_time_ms: Option<f64>,
    pub grace_left_ms: Option<f64>,
    pub longest_request_ms: Option<f64>,
    pub latency_by_phase: BTreeMap<Phase, Percentiles>,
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

impl From<&Analysis> for Summary {
    fn from(analysis: &Analysis) -> Self {
        let run = &analysis.run;
        let traffic = run.traffic.iter().zip(&analysis.traffic).zip(0..);
        Self {
            format: FORMAT,
            verdict: analysis.verdict,
            headline: analysis.headline.clone(),
            name: run.name.clone(),
            version: run.version.clone(),
            started: run.started,
            duration_ms: milliseconds(analysis.span.end),
            target: run.stage.clone().into(),
            requests: analysis.requests,
            warmup: analysis.warmup,
            judged: analysis.judged,
            streams: analysis.streams,
            findings: analysis.findings.iter().map(|finding| Finding::of(finding.clone(), analysis)).collect(),
            gates: analysis.gates.clone(),
            doubts: analysis.doubts.clone(),
            untested: analysis.untested.clone(),
            bound: analysis.bound,
            notes: analysis.notes.clone(),
            warnings: analysis.warnings.clone(),
            steps: (0..run.steps.len()).map(|step| Step::of(step, analysis)).collect(),
            traffic: traffic.map(|((facts, sum), id)| Traffic::of(id, facts.clone(), sum.clone(), analysis)).collect(),
            terminations: analysis.terminations.iter().cloned().map(Into::into).collect(),
            generator: Generator {
                agents: analysis.generator.agents,
                lateness: analysis.generator.lateness.map(Into::into),
                stalls: analysis.generator.stalls.len(),
                clock_uncertainty_ms: milliseconds(analysis.generator.clock_uncertainty),
            },
        }
    }
}

impl From<StageFacts> for Target {
    fn from(stage: StageFacts) -> Self {
        match stage {
            StageFacts::None => Self::None,
            StageFacts::Local { command, routing_lag, .. } => {
                Self::Local { command, routing_lag_ms: milliseconds(routing_lag) }
            }
            StageFacts::Kubernetes { context, version, namespace, workload, service, .. } => {
                Self::Kubernetes { context, version, namespace, workload, service: service.map(|service| service.name) }
            }
        }
    }
}

impl Finding {
    fn of(finding: analysis::Finding, analysis: &Analysis) -> Self {
        let analysis::Finding { cause, evidence, fix, yaml, harms, pods, candidates } = finding;
        let pods = pods.iter().map(|&pod| analysis.pods[pod].name.clone()).collect();
        Self { cause, evidence, fix, yaml, harms, pods, candidates }
    }
}

impl Step {
    fn of(step: usize, analysis: &Analysis) -> Self {
        let span = analysis.steps.iter().find(|span| span.step == step);
        Self {
            label: analysis.run.steps[step].clone(),
            started_ms: span.map(|span| milliseconds(span.started)),
            ended_ms: span.and_then(|span| span.ended).map(milliseconds),
            problem: span.and_then(|span| span.problem.clone()),
            evictions_refused: span.map_or(0, |span| span.evictions_refused),
        }
    }
}

impl Traffic {
    fn of(id: u16, facts: TrafficFacts, sum: analysis::TrafficSummary, analysis: &Analysis) -> Self {
        let successes = analysis.histograms.iter().filter(|(key, _)| key.0 == id && key.2 == Outcome::Ok);
        let latency_by_phase = successes
            .filter_map(|(&(_, phase, _), latencies)| Some((phase, analysis::Percentiles::of(latencies)?.into())))
            .collect();
        Self {
            name: facts.name,
            protocol: facts.protocol,
            method: facts.method,
            path: facts.path,
            route: facts.route,
            dns: facts.dns,
            connection: facts.connection,
            rate: facts.rate,
            concurrency: facts.streams,
            requests: sum.requests,
            outcomes: sum.outcomes,
            attribution: sum.attribution,
            resent: sum.resent,
            stalls: sum.stalls,
            longest_outage_ms: milliseconds(sum.longest_outage),
            latency: sum.latency.map(Into::into),
            latency_by_phase,
            streams: sum.streams,
            stream_ends: sum.stream_ends.iter().map(|(end, count)| (end.to_string(), *count)).collect(),
            reconnect_gap: sum.reconnect_gap.map(Into::into),
            echo_latency: sum.echo_latency.map(Into::into),
            goaways: sum.goaways,
        }
    }
}

fn convert<K: Ord, A, B>(map: BTreeMap<K, A>, by: impl Fn(A) -> B) -> BTreeMap<K, B> {
    map.into_iter().map(|(key, value)| (key, by(value))).collect()
}

impl From<analysis::Termination> for Termination {
    fn from(stop: analysis::Termination) -> Self {
        Self {
            pod: stop.pod,
            uid: stop.uid,
            node: stop.node,
            revision: stop.revision,
            step: stop.step.map(|step| step + 1),
            how: stop.how,
            hook: stop.hook.to_string(),
            grace_ms: milliseconds(stop.grace),
            killed: stop.killed,
            coverage: stop.coverage,
            causes: stop.causes,
            requests: stop.requests,
            streams: stop.streams,
            routing_lag_ms: stop.routing_lag.map(milliseconds),
            routing_lag_by_node_ms: convert(stop.routing_lag_by_node, milliseconds),
            hook_time_ms: stop.hook_time.map(milliseconds),
            drain_time_ms: stop.drain_time.map(milliseconds),
            termination_time_ms: stop.termination_time.map(milliseconds),
            grace_left_ms: stop.grace_left.map(milliseconds),
            longest_request_ms: stop.longest_request.map(milliseconds),
            latency_by_phase: convert(stop.latency, Into::into),
            moments: convert(stop.moments, Into::into),
            containers: stop.containers.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<analysis::ContainerStop> for Container {
    fn from(stop: analysis::ContainerStop) -> Self {
        Self {
            name: stop.name,
            serves: stop.serves,
            native_sidecar: stop.native_sidecar,
            hook: stop.hook.to_string(),
            hook_failure: stop.hook_failure.map(|(_, message)| message),
            signal: stop.signal.map(Into::into),
            exited: stop.exited.map(Into::into),
            exit_code: stop.exit_code,
            exit_reason: stop.exit_reason,
            killed: stop.killed,
        }
    }
}

impl From<model::Moment> for Moment {
    fn from(moment: model::Moment) -> Self {
        let [at_ms, earliest_ms, latest_ms] = [moment.at, moment.earliest, moment.latest].map(milliseconds);
        Self { at_ms, earliest_ms, latest_ms, source: moment.source }
    }
}

impl From<analysis::Percentiles> for Percentiles {
    fn from(of: analysis::Percentiles) -> Self {
        let [p50_ms, p90_ms, p99_ms, p999_ms, max_ms] = [of.p50, of.p90, of.p99, of.p999, of.max].map(milliseconds);
        Self { count: of.count, p50_ms, p90_ms, p99_ms, p999_ms, max_ms }
    }
}
