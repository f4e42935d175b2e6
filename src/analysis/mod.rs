//! From a history to terminations, phases, histograms, findings and a verdict. Nothing here does I/O.

mod result;

pub use result::*;

use crate::history::{Replay, Request, Run, Stream};
use crate::model::{Attribution, Phase, Verdict};

pub fn analyse(_history: &impl Replay) -> Analysis {
    Analysis {
        run: Run::default(),
        verdict: Verdict::Inconclusive,
        headline: "The analysis is not built yet.".into(),
        gates: Vec::new(),
        doubts: Vec::new(),
        findings: Vec::new(),
        untested: Vec::new(),
        bound: None,
        notes: Vec::new(),
        warnings: Vec::new(),
        span: Span::default(),
        steps: Vec::new(),
        requests: Counts::default(),
        warmup: Counts::default(),
        judged: Counts::default(),
        streams: StreamCounts::default(),
        traffic: Vec::new(),
        generator: Generator::default(),
        pods: Vec::new(),
        terminations: Vec::new(),
        histograms: Default::default(),
        profiles: Vec::new(),
    }
}

const NOWHERE: Placement = Placement {
    pod: None,
    attribution: Attribution::Unknown,
    phase: Phase::Unknown,
    phase_ended: Phase::Unknown,
    since_deleted: None,
    since_signal: None,
    step: None,
    judged: false,
    trusted: true,
    cause: None,
};

impl Analysis {
    /// Places a request of the history that was analysed.
    pub fn place(&self, _request: &Request) -> Placement {
        NOWHERE
    }

    /// Places a stream of the history that was analysed.
    pub fn place_stream(&self, _stream: &Stream) -> StreamPlacement {
        StreamPlacement { place: NOWHERE, reconnect: None }
    }
}
