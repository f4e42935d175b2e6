//! From a history to terminations, phases, histograms, findings and a verdict. Nothing here does I/O or makes a sentence.
//!
//! The parts are a line, and each uses only those before it: `events`, `attribution`, `terminations`, `inference`,
//! `checks`, `causes`, `verdict`. The history is read three times, so that nothing holds all its requests.

mod attribution;
mod causes;
mod checks;
mod events;
mod inference;
mod support;
mod terminations;
mod verdict;

use std::collections::BTreeMap;
use std::ops::Deref;

use causes::LossesByCause;
pub use causes::{Ambiguity, Code, Evidence, Finding, Harms, Need, Slowness, WorkEvidence};
pub use checks::{
    AbruptEnd, Caveat, Counts, Exposed, Exposure, GateResult, Generator, GroupWork, JobCounts, Observed, Profile,
    Slice, StreamCounts, TerminationTraffic, TrafficSummary, UncertainEnd, WarmUpFailure, WorkSummary,
};
use checks::{Checks, PodPhases};
use events::Facts;
pub use events::{PodId, Span, StepSpan};
pub use inference::{Job, Placement, PodWork, StreamPlacement, Unproven, Unsettled};
use inference::{Loss, Timeline};
pub use support::latency::{Latencies, Percentiles};
pub use terminations::{ContainerStop, Crash, Fate, Holding, PodLife, Termination, Untold};
pub use verdict::{CleanBound, Doubt, Remark, RouteRemark, Untested, UntestedWork, WorkDoubt};

use crate::history::{LogLine, Note, Replay, Request, Run, Stream, TrafficId, Warning};
use crate::model::{Cause, Outcome, Phase, Server, Verdict};

/// Times and lengths are microseconds. Unless a field says otherwise, it leaves out the warm-up, which is not judged.
#[derive(Debug, Clone)]
pub struct Analysis {
    pub run: Run,
    pub verdict: Verdict,
    /// In the scenario's order.
    pub gates: Vec<GateResult>,
    /// A failed run can have some too.
    pub doubts: Vec<Doubt>,
    /// In order of harm.
    pub findings: Vec<Finding>,
    pub exposures: Vec<Exposure>,
    pub untested: Vec<Untested>,
    /// Only on a pass with no finding. It counts the terminations that traffic reached.
    pub bound: Option<CleanBound>,
    pub remarks: Vec<Remark>,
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
    /// With the jobs of the warm-up, which are owed like any other.
    pub work: Option<WorkSummary>,

    /// Every pod of the target, in order of appearance. A `PodId` is a position here.
    pub pods: Vec<PodLife>,
    /// In order of deletion.
    pub terminations: Vec<TerminationResult>,
    /// By the phase in which a request was sent. None is empty, and `unsent` has none.
    pub histograms: BTreeMap<(TrafficId, Phase, Outcome), Latencies>,
    pub pod_phases: PodPhases,
    /// One for each moment of a termination that some pod had, and one for `ready` if there were new pods.
    pub profiles: Vec<Profile>,

    timeline: Timeline,
    losses: LossesByCause,
}

/// A termination, and what came of it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TerminationResult {
    termination: Termination,
    pub traffic: TerminationTraffic,
    /// Missing if the run had no `work`.
    pub work: Option<PodWork>,
    /// The causes of the harm done here, the worst first.
    pub causes: Vec<Cause>,
}

pub fn analyse(history: &impl Replay) -> Analysis {
    let timeline = Timeline::read(history, Facts::read(history));
    let mut losses = LossesByCause::new(&timeline);
    let checks = Checks::read(history, &timeline, |loss, place| losses.enter(&timeline, loss, place));
    causes::fold(&timeline, &mut losses);
    causes::enter_slow(history, &timeline, &checks.gates, &mut losses);
    let findings = causes::findings(&timeline, &losses);
    let doubts = verdict::doubts(&timeline, &checks);
    let verdict = verdict::verdict(&timeline, &checks, &doubts);

    let result = |stop: &Termination| TerminationResult {
        termination: stop.clone(),
        traffic: checks.terminations[&stop.id].clone(),
        causes: losses.causes_at(stop.id),
        work: (!timeline.facts.run.work.is_empty()).then(|| timeline.work.pods[stop.id].clone()),
    };
    let mut terminations: Vec<_> = timeline.judged_stops().map(result).collect();
    terminations.sort_by_key(|stop| stop.deleted);
    let had_jobs = |stop: &TerminationResult| stop.work.as_ref().is_some_and(|work| work.at_signal > 0);
    let reached = terminations.iter().filter(|stop| !stop.traffic.coverage.is_empty() || had_jobs(stop)).count();
    let bears = |warning: &&Warning| findings.iter().any(|it| warning.causes.iter().any(|cause| it.may_be(*cause)));
    let facts = &timeline.facts;
    Analysis {
        run: facts.run.clone(),
        verdict,
        doubts,
        untested: verdict::untested(&timeline, &checks),
        bound: (verdict == Verdict::Pass && findings.is_empty() && reached > 0).then(|| CleanBound::of(reached)),
        remarks: verdict::remarks(&timeline, &checks, &findings),
        warnings: facts.warnings.iter().filter(bears).cloned().collect(),
        findings,
        gates: checks.gates,
        exposures: checks.exposures,
        span: Span { end: timeline.end, ..facts.span.clone() },
        steps: facts.steps.clone(),
        requests: checks.requests,
        warmup: checks.warmup,
        judged: checks.judged,
        streams: checks.streams,
        traffic: checks.traffic,
        generator: checks.generator,
        work: WorkSummary::of(&timeline),
        pods: (0..facts.pods.len()).map(|id| timeline.life(id)).collect(),
        terminations,
        histograms: checks.histograms,
        pod_phases: checks.pod_phases,
        profiles: checks.profiles,
        timeline,
        losses,
    }
}

/// Each takes a record of the history that was analysed. A loss has a cause if it is judged and trusted.
impl Analysis {
    pub fn place(&self, request: &Request) -> (Placement, Option<Cause>) {
        let (place, traffic) = (self.timeline.place(request), self.timeline.facts.traffic(request.traffic));
        (place, self.cause(traffic.and_then(|traffic| Loss::of_request(request, traffic)), &place))
    }

    pub fn place_stream(&self, stream: &Stream) -> (StreamPlacement, Option<Cause>) {
        let (placement, traffic) = (self.timeline.place_stream(stream), self.timeline.facts.traffic(stream.traffic));
        (placement, self.cause(traffic.and_then(|traffic| Loss::of_stream(stream, traffic)), &placement.place))
    }

    fn cause(&self, loss: Option<Loss>, place: &Placement) -> Option<Cause> {
        loss.filter(|_| place.judged && place.trusted).map(|loss| self.losses.cause_of(&self.timeline, &loss, place))
    }

    /// By traffic group, and then in order of sending.
    pub fn jobs(&self) -> &[Job] {
        &self.timeline.work.jobs
    }

    pub fn cause_of_job(&self, job: &Job) -> Option<Cause> {
        causes::of_job(&self.timeline, job)
    }

    /// What a pod printed as it stopped, in order.
    pub fn log(&self, pod: PodId) -> &[LogLine] {
        &self.timeline.facts.pods[pod].log
    }

    /// The servers that responses named.
    pub fn servers(&self) -> Vec<Server> {
        let named = |note: &Note| if let Note::Server(server) = note { Some(*server) } else { None };
        self.timeline.facts.notes.iter().filter_map(named).collect()
    }

    pub fn is_retryable(&self, request: &Request) -> bool {
        checks::is_retryable(&self.timeline, request)
    }

    /// For a traffic group whose `expect` was guessed, the statuses that the warm-up saw.
    pub fn expected(&self, traffic: TrafficId) -> Option<Vec<u16>> {
        Some(self.timeline.facts.expected.get(&traffic)?.iter().copied().collect())
    }
}

impl TerminationResult {
    pub fn did_harm(&self) -> bool {
        self.traffic.requests.failed + self.traffic.streams.cut > 0
            || [self.killed, self.crashed].contains(&Some(true))
            || self.dropped_holds().is_some()
            || self.work.as_ref().is_some_and(|work| work.lost + work.repeated > 0)
    }
}

impl Deref for TerminationResult {
    type Target = Termination;

    fn deref(&self) -> &Termination {
        &self.termination
    }
}
