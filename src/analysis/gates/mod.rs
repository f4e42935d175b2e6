//! Whether each gate holds: true, false or undecidable.

mod reading;
mod terminations;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use reading::Reading;

use super::masks::Mask;
use super::timeline::Timeline;
use super::words::number;
use super::{GateResult, Placement, StreamPlacement, Termination};
use crate::history::{Request, Run, Stream, StreamEnd, TrafficId};
use crate::model::{Attribution, Gate, Measure, Micros, Outcome, Phase, SECOND};

/// A stream that ends this shortly before the traffic does has had no time to reconnect.
const TIME_TO_RECONNECT: Micros = SECOND;

/// One gate, and what the records so far say of it.
pub struct Gauge {
    gate: Gate,
    /// By position, whether the filter lets each traffic and each step through.
    traffic: Vec<bool>,
    steps: Vec<bool>,
    /// Without and with the records that may not count. A gate is decided only where the two agree.
    sure: Reading,
    possible: Reading,
    /// The records of its traffic and steps, whatever their phase and outcome.
    in_scope: u64,
    /// The records that it lets through as good, and that can have been losses.
    masked: BTreeMap<Mask, u64>,
}

impl Gauge {
    pub fn all(run: &Run) -> Vec<Self> {
        run.gates.iter().map(|gate| Self::new(gate, run)).collect()
    }

    fn new(gate: &Gate, run: &Run) -> Self {
        let filter = &gate.filter;
        let takes_step = |(position, label)| filter.step.iter().any(|it| it.names(position, label));
        Self {
            gate: gate.clone(),
            traffic: run
                .traffic
                .iter()
                .map(|it| filter.traffic.is_empty() || filter.traffic.contains(&it.name))
                .collect(),
            steps: run.steps.iter().enumerate().map(takes_step).collect(),
            sure: Reading::default(),
            possible: Reading::default(),
            in_scope: 0,
            masked: BTreeMap::new(),
        }
    }

    /// Takes a request that is judged and was sent.
    pub fn request(&mut self, timeline: &Timeline, request: &Request, place: &Placement) {
        let gate = &self.gate.clone();
        let (measure, filter, length) = (gate.measure, &gate.filter, request.finished - request.scheduled);
        let has_outcome = filter.outcome.is_empty() || filter.outcome.contains(&request.outcome);
        let is_hit = match measure {
            Measure::Failed | Measure::Outage => request.outcome.is_failure() && has_outcome,
            Measure::Stalls => {
                let threshold = filter.over.unwrap_or_else(|| timeline.stall_threshold(request.traffic));
                request.outcome == Outcome::Ok && length > threshold
            }
            Measure::Percentile(_) | Measure::Max if has_outcome => !reading::holds(gate, length, 1),
            _ => return,
        };
        let counts_truncation = filter.outcome.is_empty() || filter.outcome.contains(&Outcome::Truncated);
        if measure == Measure::Failed && counts_truncation {
            self.doubt(timeline.masks.of_request(request, place), request.traffic, place, place.phase);
        }
        self.enter(request.traffic, place, place.phase, is_hit, |reading| match measure {
            Measure::Outage => reading.outcome(request.traffic, request.scheduled, is_hit),
            Measure::Percentile(_) | Measure::Max => reading.length(length),
            _ => reading.count(is_hit),
        });
    }

    /// Takes a stream that is judged. Its phase is that of its end.
    pub fn stream(&mut self, timeline: &Timeline, stream: &Stream, placement: &StreamPlacement) {
        let (gate, place) = (&self.gate, &placement.place);
        match gate.measure {
            Measure::StreamsCut => {
                let is_cut = stream.end.is_cut();
                self.enter(stream.traffic, place, place.phase_ended, is_cut, |reading| reading.count(is_cut));
                self.doubt(timeline.masks.of_stream(stream, place), stream.traffic, place, place.phase_ended);
            }
            Measure::ReconnectGap if stream.end != StreamEnd::Client => {
                let span = &timeline.facts.span;
                let waited = span.traffic_stopped.unwrap_or(span.end) - stream.ended;
                let gap = placement.reconnect.map(|reconnect| reconnect.gap);
                if gap.is_some() || waited > TIME_TO_RECONNECT {
                    let length = gap.unwrap_or(waited);
                    let trusted = !timeline.facts.stalls.meets(stream.ended, stream.ended + length);
                    self.enter(stream.traffic, &Placement { trusted, ..*place }, place.phase_ended, true, |reading| {
                        reading.length(length);
                        reading.is_open_ended |= gap.is_none();
                    });
                }
            }
            _ => {}
        }
    }

    /// A hit is a record that counts against the gate.
    fn enter(
        &mut self,
        traffic: TrafficId,
        place: &Placement,
        phase: Phase,
        is_hit: bool,
        note: impl Fn(&mut Reading),
    ) {
        let gate = &self.gate.clone();
        if !self.traffic[usize::from(traffic)] || !self.takes_step(gate, place.step) {
            return;
        }
        self.in_scope += 1;
        let phases = &gate.filter.phase;
        let is_listed = phases.is_empty() || phases.contains(&phase);
        let is_proven = phases.is_empty() || place.attribution != Attribution::Inferred;
        // A hit whose pod is not known can have been in any phase.
        let may_be_listed = is_hit && matches!(place.attribution, Attribution::Inferred | Attribution::Unknown);
        if is_listed && is_proven && place.trusted {
            note(&mut self.sure);
        }
        if is_listed || may_be_listed {
            note(&mut self.possible);
        }
    }

    fn doubt(&mut self, mask: Option<Mask>, traffic: TrafficId, place: &Placement, phase: Phase) {
        let (Some(mask), gate) = (mask, &self.gate) else { return };
        let phases = &gate.filter.phase;
        let may_be_listed = phases.is_empty() || phases.contains(&phase) || place.pod.is_none();
        if may_be_listed && self.traffic[usize::from(traffic)] && self.takes_step(gate, place.step) {
            *self.masked.entry(mask).or_default() += 1;
        }
    }

    /// The commonest mask and its count, if the gate holds only by taking masked records for good.
    pub fn deciding_mask(&self) -> Option<(Mask, u64)> {
        let (gate, (mask, count)) = (&self.gate, self.masked.iter().max_by_key(|(_, count)| **count)?);
        let holds = [&self.sure, &self.possible].iter().all(|it| it.decide(gate, self.in_scope).0 == Some(true));
        (holds && self.possible.breaks_with(gate, self.masked.values().sum())).then_some((*mask, *count))
    }

    fn takes_step(&self, gate: &Gate, step: Option<usize>) -> bool {
        gate.filter.step.is_empty() || step.is_some_and(|step| self.steps.get(step) == Some(&true))
    }

    pub fn result(&self, run: &Run, stops: &[Termination]) -> GateResult {
        let (holds, observed) = match &self.gate {
            gate => match gate.measure {
                Measure::Killed
                | Measure::Crashed
                | Measure::RoutingLag
                | Measure::TerminationTime
                | Measure::GraceLeft => {
                    let stops: Vec<_> = stops.iter().filter(|stop| self.takes_step(gate, stop.step)).collect();
                    terminations::decide(gate, &stops)
                }
                _ => self.decide(gate, run),
            },
        };
        GateResult { gate: self.gate.to_string(), holds, observed }
    }

    fn decide(&self, gate: &Gate, run: &Run) -> (Option<bool>, String) {
        let has_streams = run.traffic.iter().any(|traffic| traffic.protocol.is_stream());
        if gate.measure == Measure::StreamsCut && !has_streams && gate.filter == Default::default() {
            return (Some(reading::holds(gate, 0, 1)), "the traffic has no streams".into());
        }
        let ((sure, observed), (possible, at_worst)) =
            (self.sure.decide(gate, self.in_scope), self.possible.decide(gate, self.in_scope));
        if let Some((mask, count)) = self.deciding_mask() {
            (None, format!("{at_worst}, but {} {}", number(count), mask.doubt()))
        } else if sure == possible {
            let is_part = sure == Some(false) && observed != at_worst;
            (sure, if is_part { format!("{observed}, counting only the records that are sure") } else { at_worst })
        } else {
            (None, format!("{at_worst}, but only with records of no proven phase or from a stall of the generator"))
        }
    }
}
