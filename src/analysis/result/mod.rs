//! What the analysis says of a run. Times and lengths are microseconds; reports choose their own units.

mod judgement;
mod pods;
mod traffic;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use judgement::{CleanBound, Doubt, Finding, GateResult, Harms, Untested};
pub use pods::{Band, ContainerStop, Moments, PodId, PodLife, Termination};
pub use traffic::{
    Counts, Generator, Latencies, Percentiles, Placement, Profile, Reconnect, Slice, StreamCounts, StreamPlacement,
    TrafficSummary,
};

use super::timeline::Timeline;
use crate::history::{Ending, Run, TrafficId, Warning};
use crate::model::{Micros, Outcome, Phase, Verdict};

/// Unless a field says otherwise, it leaves out the warm-up, which is recorded but not judged.
#[derive(Debug, Clone)]
pub struct Analysis {
    pub run: Run,
    pub verdict: Verdict,
    /// The reason for the verdict, in one sentence.
    pub headline: String,
    /// In the scenario's order.
    pub gates: Vec<GateResult>,
    /// All that stands in the way of a pass besides a broken gate. A failed run can have some too.
    pub doubts: Vec<Doubt>,
    /// In order of harm.
    pub findings: Vec<Finding>,
    pub untested: Vec<Untested>,
    /// Only on a pass with no finding.
    pub bound: Option<CleanBound>,
    /// Worth knowing, with no bearing on the verdict.
    pub notes: Vec<String>,
    /// The lint warnings that bear on the findings.
    pub warnings: Vec<Warning>,

    pub span: Span,
    /// The steps that started.
    pub steps: Vec<StepSpan>,
    /// Every scheduled request, the warm-up's too.
    pub requests: Counts,
    pub warmup: Counts,
    /// `requests` less `warmup`.
    pub judged: Counts,
    pub streams: StreamCounts,
    /// In the order of `run.traffic`.
    pub traffic: Vec<TrafficSummary>,
    pub generator: Generator,

    /// Every pod of the target, in order of appearance. A `PodId` is a position here.
    pub pods: Vec<PodLife>,
    /// In order of deletion.
    pub terminations: Vec<Termination>,
    /// By the phase in which a request was sent. None is empty, and `unsent` has none.
    pub histograms: BTreeMap<(TrafficId, Phase, Outcome), Latencies>,
    /// One for each moment of a termination that some pod had, and one for `ready` if there were new pods.
    pub profiles: Vec<Profile>,

    pub(super) timeline: Arc<Timeline>,
}

/// The course of the run.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Span {
    pub traffic_started: Option<Micros>,
    pub warmed_up: Option<Micros>,
    pub traffic_stopped: Option<Micros>,
    /// The latest time in the history.
    pub end: Micros,
    /// Missing if the driver died, or the history was cut short.
    pub ending: Option<Ending>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StepSpan {
    /// A position in `run.steps`. People and gates count steps from 1.
    pub step: usize,
    pub label: String,
    pub started: Micros,
    pub ended: Option<Micros>,
    pub problem: Option<String>,
    pub evictions_refused: u64,
}
