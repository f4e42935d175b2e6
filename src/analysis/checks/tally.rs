//! Places every record, and counts it wherever it belongs.

use std::collections::BTreeMap;

use super::counts::{Counts, Generator, PodTally, StreamCounts, TerminationTraffic, TrafficSummary, TrafficTally};
use super::exposures::{Exposure, Exposures};
use super::gates::{GateResult, Gauge};
use super::pod_phases::{PodPhaseTally, PodPhases};
use super::profile::{Profile, Profiler};
use super::retryable::is_retryable;
use super::uncertain_ends::UncertainEnds;
use crate::analysis::events::PodId;
use crate::analysis::inference::{Loss, Placement, Timeline};
use crate::analysis::support::latency::{self, FINE, Latencies, Percentiles};
use crate::analysis::terminations::{ROUTING_LEAD, Termination, coverage};
use crate::history::{Connection, Record, Replay, Request, Stream, TrafficFacts, TrafficId};
use crate::model::{Attribution, Coverage, Gate, Micros, Outcome, Phase};

pub struct Checks {
    pub requests: Counts,
    pub warmup: Counts,
    pub judged: Counts,
    pub streams: StreamCounts,
    pub traffic: Vec<TrafficSummary>,
    /// Of the terminations that are judged.
    pub terminations: BTreeMap<PodId, TerminationTraffic>,
    pub histograms: BTreeMap<(TrafficId, Phase, Outcome), Latencies>,
    pub pod_phases: PodPhases,
    pub profiles: Vec<Profile>,
    pub gates: Vec<GateResult>,
    pub exposures: Vec<Exposure>,
    eliminated: Vec<Coverage>,
    pub generator: Generator,
    /// Losses that a stall of the generator may have caused.
    pub untrusted: u64,
    pub unsent_detail: Option<String>,
}

struct Tally<'a, F> {
    timeline: &'a Timeline,
    on_loss: F,
    uncertain: UncertainEnds<'a>,
    requests: Counts,
    warmup: Counts,
    judged: Counts,
    streams: StreamCounts,
    traffic: Vec<TrafficTally>,
    pods: Vec<PodTally>,
    histograms: BTreeMap<(TrafficId, Phase, Outcome), Latencies>,
    pod_phases: PodPhaseTally,
    lateness: Latencies,
    untrusted: u64,
    unsent_detail: Option<String>,
    profilers: Vec<Profiler>,
    gauges: Vec<Gauge<'a>>,
    exposures: Exposures,
}

impl Checks {
    /// Hands `on_loss` each loss that is judged and trusted, but for retryable ones that the gates excuse.
    pub fn read(history: &impl Replay, timeline: &Timeline, on_loss: impl FnMut(&Loss, &Placement)) -> Self {
        let facts = &timeline.facts;
        let mut tally = Tally {
            timeline,
            on_loss,
            uncertain: UncertainEnds::new(timeline),
            requests: Counts::default(),
            warmup: Counts::default(),
            judged: Counts::default(),
            streams: StreamCounts::default(),
            traffic: facts.run.traffic.iter().map(|_| TrafficTally::new()).collect(),
            pods: vec![PodTally::default(); facts.pods.len()],
            histograms: BTreeMap::new(),
            pod_phases: PodPhaseTally::default(),
            lateness: latency::empty(FINE),
            untrusted: 0,
            unsent_detail: None,
            profilers: Profiler::all(timeline),
            gauges: facts.run.gates.iter().map(|gate| Gauge::new(gate, timeline)).collect(),
            exposures: Exposures::default(),
        };
        history.replay(&mut |record| {
            tally.take(record);
        });
        let pod_phases = tally.pod_phases.finish();
        let of_stop = |stop: &Termination| (stop.id, tally.pods[stop.id].finish(timeline, stop, &pod_phases));
        let retryable: u64 = tally.traffic.iter().map(|traffic| traffic.summary.retryable).sum();
        let exposures = tally.exposures.finish(timeline, tally.judged.failed > retryable);
        Self {
            eliminated: timeline.eliminated_coverage().collect(),
            requests: tally.requests,
            warmup: tally.warmup,
            judged: tally.judged,
            streams: tally.streams,
            terminations: timeline.judged_stops().map(of_stop).collect(),
            traffic: tally.traffic.into_iter().map(TrafficTally::finish).collect(),
            histograms: tally.histograms,
            pod_phases,
            profiles: tally.profilers.into_iter().map(Profiler::finish).collect(),
            gates: tally.gauges.iter().map(|gauge| gauge.result(exposures.len() as u64)).collect(),
            exposures,
            generator: Generator {
                agents: facts.generators_started,
                lateness: Percentiles::of(&tally.lateness),
                stalls: timeline.stalls.iter().collect(),
                clock_uncertainty: facts.clock_uncertainty,
            },
            untrusted: tally.untrusted,
            unsent_detail: tally.unsent_detail,
        }
    }

    pub fn covers(&self, coverage: Coverage) -> bool {
        self.eliminated.contains(&coverage)
            || self.terminations.values().any(|traffic| traffic.coverage.contains(&coverage))
    }
}

impl<'a, F: FnMut(&Loss, &Placement)> Tally<'a, F> {
    fn take(&mut self, record: &Record) -> Option<()> {
        let facts = &self.timeline.facts;
        match record {
            Record::Request(request) => self.request(request, facts.traffic(request.traffic)?),
            Record::Stream(stream) => self.stream(stream, facts.traffic(stream.traffic)?),
            Record::Connection(connection) => self.connection(connection, facts.traffic(connection.traffic)?),
            Record::Echo(echo) if facts.judges(echo.answered) => {
                let echoes = &mut self.traffic.get_mut(usize::from(echo.traffic))?.echoes;
                latency::record(echoes, echo.answered - echo.sent);
            }
            Record::Echo(_) | Record::Event(_) => {}
        }
        Some(())
    }

    fn request(&mut self, request: &Request, facts: &TrafficFacts) {
        let (timeline, outcome) = (self.timeline, request.outcome);
        let place = timeline.place(request);
        let traffic = &mut self.traffic[usize::from(request.traffic)];
        self.requests.count(outcome);
        if !place.judged {
            self.warmup.count(outcome);
            traffic.warm_up(request);
            return;
        }
        self.judged.count(outcome);
        traffic.judge(request, &place, timeline.stall_threshold(request.traffic));
        if place.trusted {
            self.exposures.request(timeline, request);
        }
        let retryable = is_retryable(timeline, request);
        traffic.summary.retryable += u64::from(retryable);
        if outcome == Outcome::Unsent {
            self.unsent_detail = self.unsent_detail.take().or_else(|| request.detail.clone());
            return;
        }

        let (sent, length) = (request.began(), request.finished - request.scheduled);
        let histogram = self.histograms.entry((request.traffic, place.phase, outcome));
        latency::record(histogram.or_insert_with(|| latency::empty(FINE)), length);
        self.pod_phases.request(request, &place);
        if !request.resent {
            latency::record(&mut self.lateness, sent - request.scheduled);
        }
        if place.pod.is_some() || !timeline.evidence.traffic[usize::from(request.traffic)].is_attributed {
            for profiler in &mut self.profilers {
                profiler.request(place.pod, sent, request.finished, length, outcome);
            }
        }
        let uncertain = self.uncertain.of_request(request, facts, &place);
        for gauge in &mut self.gauges {
            gauge.request(request, &place, uncertain, retryable);
        }
        if !(retryable && Gate::excuse_retryable(&timeline.facts.run.gates)) {
            self.loss(Loss::of_request(request, facts), &place);
        }
        if !facts.is_late(request) {
            self.touch(request.traffic, &place, request.finished);
        }
        if let Some(stop) = self.stopping(&place, request.finished) {
            self.pods[stop.id].retryable += u64::from(retryable);
            self.pods[stop.id].request(request, place.phase);
            self.cover(request.traffic, &place, stop, coverage::of_request(request, stop));
        }
    }

    fn stream(&mut self, stream: &Stream, facts: &TrafficFacts) {
        let placement = self.timeline.place_stream(stream);
        let place = placement.place;
        if !place.judged {
            return;
        }
        self.streams.count(stream, &placement);
        self.traffic[usize::from(stream.traffic)].stream(stream, &placement);
        let uncertain = self.uncertain.of_stream(stream, &place);
        for gauge in &mut self.gauges {
            gauge.stream(stream, &placement, uncertain);
        }
        self.loss(Loss::of_stream(stream, facts), &place);
        if let Some(pod) = place.pod.filter(|_| stream.end.is_cut()) {
            self.profilers.iter_mut().for_each(|profiler| profiler.cut(pod, stream.ended));
        }
        self.touch(stream.traffic, &place, stream.ended);
        if let Some(stop) = self.stopping(&place, stream.ended) {
            self.pods[stop.id].streams.count(stream, &placement);
            self.cover(stream.traffic, &place, stop, coverage::of_stream(stream, stop));
        }
    }

    fn connection(&mut self, connection: &Connection, facts: &TrafficFacts) {
        let timeline = self.timeline;
        if !timeline.facts.judges(connection.ended) {
            return;
        }
        self.traffic[usize::from(connection.traffic)].summary.goaways += u64::from(!connection.goaways.is_empty());
        self.exposures.connection(timeline, connection, facts);
        if let Some(stop) =
            timeline.directory.of_connection(connection, facts).and_then(|id| timeline.stops[id].as_ref())
        {
            self.pods[stop.id].coverage.extend(coverage::of_connection(connection, facts, stop));
        }
    }

    fn loss(&mut self, loss: Option<Loss>, place: &Placement) {
        match loss {
            Some(loss) if place.trusted => (self.on_loss)(&loss, place),
            Some(_) => self.untrusted += 1,
            None => {}
        }
    }

    /// Notes whether a traffic group's route provably took it to a pod that was about to stop.
    fn touch(&mut self, traffic: TrafficId, place: &Placement, at: Micros) {
        if place.attribution != Attribution::Inferred && self.stopping(place, at + ROUTING_LEAD).is_some() {
            self.traffic[usize::from(traffic)].summary.touched_termination = true;
        }
    }

    /// The termination of a record's pod, if it is judged and had begun.
    fn stopping(&self, place: &Placement, at: Micros) -> Option<&'a Termination> {
        let timeline = self.timeline;
        timeline.stops[place.pod?].as_ref().filter(|stop| at >= stop.deleted && timeline.facts.judges(stop.deleted))
    }

    fn cover(&mut self, traffic: TrafficId, place: &Placement, stop: &Termination, coverage: Option<Coverage>) {
        if let Some(coverage) = coverage.filter(|_| place.attribution != Attribution::Inferred) {
            self.pods[stop.id].coverage.insert(coverage);
            self.traffic[usize::from(traffic)].summary.crossed_signal = true;
        }
    }
}
