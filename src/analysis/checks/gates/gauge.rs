//! One gate, and what the records so far say of it.

use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use super::reading::{Reading, holds};
use super::result::{Caveat, GateResult, Observed};
use super::{jobs, terminations};
use crate::analysis::checks::uncertain_ends::UncertainEnd;
use crate::analysis::inference::{Placement, StreamPlacement, Timeline};
use crate::analysis::terminations::Fate;
use crate::history::{Request, Stream, StreamEnd, TrafficId, is_pinned};
use crate::model::{Attribution, Gate, JobState, Measure, Micros, Outcome, Phase, SECOND};

/// A stream that ends this shortly before the traffic does has had no time to reconnect.
const TIME_TO_RECONNECT: Micros = SECOND;

/// A hit is a record that counts against the gate.
pub struct Gauge<'a> {
    gate: &'a Gate,
    timeline: &'a Timeline,
    /// By position, whether the filter lets each traffic group and each step through.
    traffic: Vec<bool>,
    steps: Vec<bool>,
    certain: Reading,
    /// The records that may or may not count. The gate is decided only if it comes out the same with either kind.
    uncertain_hits: Reading,
    uncertain_others: Reading,
    /// Whether any record passed the filter by the best times of its pod's moments.
    has_matched: bool,
    /// The records of its traffic groups and steps, whatever their phase and outcome.
    in_scope: u64,
    /// The records that it lets through as good, and that can have been losses.
    uncertain_ends: BTreeMap<UncertainEnd, u64>,
}

/// A record, as far as a filter looks at it. Its phase is that of its pod `at` that time.
#[derive(Clone, Copy)]
struct Entry {
    traffic: TrafficId,
    place: Placement,
    at: Micros,
    phase: Phase,
}

impl<'a> Gauge<'a> {
    pub fn new(gate: &'a Gate, timeline: &'a Timeline) -> Self {
        let (filter, run) = (&gate.filter, &timeline.facts.run);
        let takes_step = |(position, step)| filter.step.iter().any(|name| name.names(position, step));
        Self {
            gate,
            timeline,
            traffic: run
                .traffic
                .iter()
                .map(|it| filter.traffic.is_empty() || filter.traffic.contains(&it.name))
                .collect(),
            steps: run.steps.iter().enumerate().map(takes_step).collect(),
            certain: Reading::default(),
            uncertain_hits: Reading::default(),
            uncertain_others: Reading::default(),
            has_matched: false,
            in_scope: 0,
            uncertain_ends: BTreeMap::new(),
        }
    }

    /// Takes a request that is judged and was sent.
    pub fn request(&mut self, request: &Request, place: &Placement, uncertain: Option<UncertainEnd>, retryable: bool) {
        let (gate, length) = (self.gate, request.finished - request.scheduled);
        let takes = |outcome| gate.filter.outcome.is_empty() || gate.filter.outcome.contains(&outcome);
        let entry = || Entry { traffic: request.traffic, place: *place, at: request.began(), phase: place.phase };
        let is_failure = request.outcome.is_failure();
        match gate.measure {
            Measure::Failed => {
                let is_hit = is_failure && takes(request.outcome) && gate.filter.retryable != Some(!retryable);
                self.enter(entry(), is_hit, |reading| reading.count(is_hit));
                self.doubt(
                    entry(),
                    uncertain.filter(|_| takes(Outcome::Truncated) && gate.filter.retryable != Some(true)),
                );
            }
            Measure::Outage => {
                self.enter(entry(), is_failure, |reading| {
                    reading.outcome(request.traffic, request.scheduled, is_failure)
                });
            }
            Measure::Stalls => {
                let threshold = gate.filter.over.unwrap_or_else(|| self.timeline.stall_threshold(request.traffic));
                let is_hit = request.outcome == Outcome::Ok && length > threshold;
                self.enter(entry(), is_hit, |reading| reading.count(is_hit));
            }
            Measure::Percentile(_) | Measure::Max if takes(request.outcome) => {
                self.enter(entry(), !holds(gate, length, 1), |reading| reading.length(length));
            }
            _ => {}
        }
    }

    /// Takes a stream that is judged. Its phase is that of its end.
    pub fn stream(
        &mut self,
        stream: &Stream,
        &StreamPlacement { place, reconnect }: &StreamPlacement,
        uncertain: Option<UncertainEnd>,
    ) {
        let entry = Entry { traffic: stream.traffic, place, at: stream.ended, phase: place.phase_ended };
        match self.gate.measure {
            Measure::StreamsCut => {
                let is_cut = stream.end.is_cut();
                self.enter(entry, is_cut, |reading| reading.count(is_cut));
                self.doubt(entry, uncertain);
            }
            Measure::ReconnectGap if stream.end != StreamEnd::Client && !is_pinned(stream.connection.id) => {
                let waited = self.timeline.facts.span.traffic_stopped.unwrap_or(self.timeline.end) - stream.ended;
                let gap = reconnect.map(|reconnect| reconnect.gap);
                if gap.is_some() || waited > TIME_TO_RECONNECT {
                    let length = gap.unwrap_or(waited);
                    let trusted = !self.timeline.stalls.meets(stream.ended, stream.ended + length);
                    let entry = Entry { place: Placement { trusted, ..place }, ..entry };
                    self.enter(entry, gap.is_none() || !holds(self.gate, length, 1), |reading| {
                        reading.length(length);
                        reading.is_open_ended |= gap.is_none();
                    });
                }
            }
            _ => {}
        }
    }

    fn enter(&mut self, entry: Entry, is_hit: bool, note: impl Fn(&mut Reading)) {
        if !self.takes(entry) {
            return;
        }
        self.in_scope += 1;
        self.has_matched |= self.gate.filter.phase.is_empty() || self.gate.filter.phase.contains(&entry.phase);
        match self.is_in_phase(entry, is_hit) {
            Some(false) => {}
            Some(true) if entry.place.trusted => note(&mut self.certain),
            _ if is_hit => note(&mut self.uncertain_hits),
            _ => note(&mut self.uncertain_others),
        }
    }

    fn doubt(&mut self, entry: Entry, end: Option<UncertainEnd>) {
        if let Some(end) = end.filter(|_| self.takes(entry) && self.is_in_phase(entry, true) != Some(false)) {
            *self.uncertain_ends.entry(end).or_default() += 1;
        }
    }

    fn takes(&self, entry: Entry) -> bool {
        self.traffic[usize::from(entry.traffic)] && self.takes_step(entry.place.step)
    }

    fn takes_step(&self, step: Option<usize>) -> bool {
        self.gate.filter.step.is_empty() || step.is_some_and(|step| self.steps.get(step) == Some(&true))
    }

    /// Missing if it can have been either.
    fn is_in_phase(&self, Entry { place, at, phase, .. }: Entry, is_hit: bool) -> Option<bool> {
        let listed = &self.gate.filter.phase;
        match place.pod {
            _ if listed.is_empty() => Some(true),
            Some(pod) if place.attribution != Attribution::Inferred => {
                let possible = self.timeline.phases[pod].possible(at);
                let mut answers = Phase::iter().filter(|it| possible.contains(it)).map(|it| listed.contains(&it));
                answers.next().filter(|first| answers.all(|answer| answer == *first))
            }
            None if listed.contains(&phase) => Some(true),
            // A hit whose pod is not proven can have been in any phase.
            _ => (!is_hit && !listed.contains(&phase)).then_some(false),
        }
    }

    pub fn result(&self, exposures: u64) -> GateResult {
        let gate = self.gate;
        let stops: Vec<_> = self.timeline.judged_stops().filter(|stop| self.takes_step(stop.step)).collect();
        let has_streams =
            self.timeline.facts.run.traffic.iter().any(|it| it.protocol.is_stream() && it.streams.is_some());
        let (holds, observed) = match gate.measure {
            Measure::Failed if self.timeline.facts.run.traffic.is_empty() => {
                (Some(holds(gate, 0, 1)), Observed::NoTraffic)
            }
            Measure::WorkLost => jobs::counted(gate, self.timeline, &self.traffic, JobState::Lost),
            Measure::WorkRepeated => jobs::counted(gate, self.timeline, &self.traffic, JobState::Repeated),
            Measure::WorkDelay => jobs::delay(gate, self.timeline, &self.traffic),
            Measure::StreamsCut if !has_streams && gate.filter.is_empty() => {
                (Some(holds(gate, 0, 1)), Observed::NoStreams)
            }
            Measure::Failed
            | Measure::Percentile(_)
            | Measure::Max
            | Measure::Stalls
            | Measure::Outage
            | Measure::StreamsCut
            | Measure::ReconnectGap => return self.of_records(),
            _ if stops.is_empty() => (None, Observed::NothingMatched),
            Measure::Exposures => (Some(holds(gate, exposures as i64, 1)), Observed::Exposures),
            Measure::Killed => terminations::counted(gate, &stops, Fate::is_kill),
            Measure::Crashed => terminations::counted(gate, &stops, Fate::is_crash),
            Measure::HoldsDropped => terminations::holds_dropped(gate, &stops),
            Measure::RoutingLag => terminations::timed(gate, &stops, terminations::routing_lag),
            Measure::TerminationTime => terminations::timed(gate, &stops, terminations::termination_time),
            Measure::GraceLeft => terminations::timed(gate, &stops, terminations::grace_left),
        };
        GateResult { gate: gate.clone(), holds, observed, caveat: None }
    }

    fn of_records(&self) -> GateResult {
        let decide = |reading: &Reading| reading.decide(self.gate, self.in_scope);
        let best = if self.has_matched { self.certain.with(&self.uncertain_others) } else { self.certain.clone() };
        let (worst, all) = (self.certain.with(&self.uncertain_hits), best.with(&self.uncertain_hits));
        let (holds, observed) = decide(&all);
        let result = |holds, observed, caveat| GateResult { gate: self.gate.clone(), holds, observed, caveat };

        let commonest = self.uncertain_ends.iter().max_by_key(|(_, count)| **count);
        let ends_decide = || holds == Some(true) && worst.breaks_with(self.gate, self.uncertain_ends.values().sum());
        if decide(&best).0 != holds || (worst.records > 0 && decide(&worst).0 != holds) {
            result(None, observed, Some(Caveat::UncertainRecords))
        } else if let Some((end, count)) = commonest.filter(|_| ends_decide()) {
            result(None, observed, Some(Caveat::UncertainEnds(*end, *count)))
        } else if holds == Some(false) && (1..all.records).contains(&self.certain.records) {
            result(holds, decide(&self.certain).1, Some(Caveat::OnlyCertainRecords))
        } else {
            result(holds, observed, None)
        }
    }
}
