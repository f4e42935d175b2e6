//! From a history to terminations, phases, histograms, findings and a verdict. Nothing here does I/O.
//!
//! The history is read three times, so that nothing holds all its requests: `facts` reads the events, `witness` gathers
//! what the traffic saw of each pod, and once `moments` has dated each termination, `tally` places and counts every record.

mod attribution;
mod coverage;
mod diagnosis;
mod facts;
mod gates;
mod harm;
mod inference;
mod intervals;
mod latency;
pub mod margin;
mod masks;
mod moments;
mod outage;
mod profile;
mod remarks;
mod result;
#[cfg(test)]
pub mod story;
mod tally;
#[cfg(test)]
mod tests;
mod timeline;
mod verdict;
mod witness;
mod words;

use std::sync::Arc;

pub use result::*;
use tally::{Tally, TrafficTally};
use timeline::Timeline;
pub use words::{counted, number};

use crate::history::{Replay, Request, Stream, Warning};
use crate::model::Verdict;

pub fn analyse(history: &impl Replay) -> Analysis {
    let timeline = Arc::new(Timeline::read(history));
    let facts = &timeline.facts;
    let mut tally = Tally::read(history, &timeline);
    tally.casebook.close(&timeline);
    let findings = tally.casebook.findings(&timeline);

    let mut terminations: Vec<_> = timeline
        .judged_stops()
        .map(|stop| Termination { causes: tally.casebook.causes_at(stop.id), ..tally.pods[stop.id].complete(stop) })
        .collect();
    terminations.sort_by_key(|stop| stop.deleted);
    let bears = |warning: &&Warning| {
        findings.iter().any(|it| warning.causes.iter().any(|cause| *cause == it.cause || it.candidates.contains(cause)))
    };

    let mut analysis = Analysis {
        run: facts.run.clone(),
        verdict: Verdict::Inconclusive,
        headline: String::new(),
        gates: tally.gauges.iter().map(|gauge| gauge.result(&facts.run, &terminations)).collect(),
        doubts: Vec::new(),
        untested: remarks::untested(&timeline, &terminations),
        bound: None,
        notes: Vec::new(),
        warnings: facts.warnings.iter().filter(bears).cloned().collect(),
        findings,
        span: facts.span.clone(),
        steps: facts.steps.clone(),
        requests: tally.requests,
        warmup: tally.warmup,
        judged: tally.judged,
        streams: tally.streams,
        traffic: tally.traffic.iter().map(TrafficTally::summary).collect(),
        generator: Generator {
            agents: facts.generators_started,
            lateness: Percentiles::of(&tally.lateness),
            stalls: facts.stalls.iter().collect(),
            clock_uncertainty: facts.clock_uncertainty,
        },
        pods: (0..facts.pods.len()).map(|id| timeline.life(id)).collect(),
        terminations,
        histograms: std::mem::take(&mut tally.histograms),
        profiles: tally.profilers.drain(..).map(profile::Profiler::finish).collect(),
        timeline: Arc::clone(&timeline),
    };
    analysis.notes = remarks::notes(&analysis, &timeline);
    verdict::conclude(&mut analysis, &timeline, &tally);
    if analysis.verdict == Verdict::Pass && analysis.findings.is_empty() {
        analysis.bound = Some(CleanBound::of(analysis.terminations.len()));
    }
    analysis
}

impl Analysis {
    /// Places a request of the history that was analysed.
    pub fn place(&self, request: &Request) -> Placement {
        self.timeline.place(request)
    }

    /// Places a stream of the history that was analysed.
    pub fn place_stream(&self, stream: &Stream) -> StreamPlacement {
        self.timeline.place_stream(stream)
    }
}
