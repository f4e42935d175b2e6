//! The third pass: every record is placed, and counted wherever it belongs.

use std::collections::{BTreeMap, BTreeSet};

use super::diagnosis::Casebook;
use super::gates::Gauge;
use super::harm::{self, Harm};
use super::latency::{self, COARSE, FINE};
use super::moments::ROUTING_LEAD;
use super::outage::Outages;
use super::profile::Profiler;
use super::timeline::Timeline;
use super::{
    Counts, Latencies, Percentiles, Placement, PodId, StreamCounts, StreamPlacement, Termination, TrafficSummary,
    coverage,
};
use crate::history::{Connection, Record, Replay, Request, RouteKind, Stream, StreamEnd, TrafficFacts, TrafficId};
use crate::model::{Attribution, Coverage, Micros, Outcome, Phase};

pub struct Tally<'a> {
    timeline: &'a Timeline,
    pub requests: Counts,
    pub warmup: Counts,
    pub judged: Counts,
    pub streams: StreamCounts,
    pub traffic: Vec<TrafficTally>,
    pub pods: Vec<PodTally>,
    pub histograms: BTreeMap<(TrafficId, Phase, Outcome), Latencies>,
    pub lateness: Latencies,
    /// Failures and cuts that a stall of the generator may have caused.
    pub untrusted: u64,
    pub unsent_detail: Option<String>,
    pub profilers: Vec<Profiler>,
    pub gauges: Vec<Gauge>,
    pub casebook: Casebook,
}

pub struct TrafficTally {
    summary: TrafficSummary,
    /// The warm-up's too.
    pub records: u64,
    pub warmup: Counts,
    /// The last of the warm-up's failures, in a few words.
    pub warmup_failure: Option<String>,
    successes: Latencies,
    reconnects: Latencies,
    echoes: Latencies,
    outages: Outages,
}

#[derive(Clone, Default)]
pub struct PodTally {
    terminating: Counts,
    streams: StreamCounts,
    latencies: BTreeMap<Phase, Latencies>,
    coverage: BTreeSet<Coverage>,
}

impl<'a> Tally<'a> {
    pub fn read(history: &impl Replay, timeline: &'a Timeline) -> Self {
        let mut tally = Self {
            timeline,
            requests: Counts::default(),
            warmup: Counts::default(),
            judged: Counts::default(),
            streams: StreamCounts::default(),
            traffic: timeline.facts.run.traffic.iter().map(TrafficTally::new).collect(),
            pods: vec![PodTally::default(); timeline.facts.pods.len()],
            histograms: BTreeMap::new(),
            lateness: latency::empty(FINE),
            untrusted: 0,
            unsent_detail: None,
            profilers: Profiler::all(timeline),
            gauges: Gauge::all(&timeline.facts.run),
            casebook: Casebook::default(),
        };
        history.replay(&mut |record| {
            tally.take(record);
        });
        tally
    }

    fn take(&mut self, record: &Record) -> Option<()> {
        let facts = &self.timeline.facts;
        match record {
            Record::Request(request) => self.request(request, facts.traffic(request.traffic)?),
            Record::Stream(stream) => self.stream(stream, facts.traffic(stream.traffic)?),
            Record::Connection(connection) => self.connection(connection, facts.traffic(connection.traffic)?),
            Record::Echo(echo) if facts.judges(echo.answered) => {
                latency::record(
                    &mut self.traffic.get_mut(usize::from(echo.traffic))?.echoes,
                    echo.answered - echo.sent,
                );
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
        traffic.records += 1;
        if !place.judged {
            self.warmup.count(outcome);
            traffic.warm_up(request);
            return;
        }
        self.judged.count(outcome);
        traffic.judge(request, &place, timeline.stall_threshold(request.traffic));
        if outcome == Outcome::Unsent {
            self.unsent_detail = self.unsent_detail.take().or_else(|| request.detail.clone());
            return;
        }

        let (sent, length) = (harm::sent(request), request.finished - request.scheduled);
        let histogram = self.histograms.entry((request.traffic, place.phase, outcome));
        latency::record(histogram.or_insert_with(|| latency::empty(FINE)), length);
        if !request.resent {
            latency::record(&mut self.lateness, sent - request.scheduled);
        }
        if place.pod.is_some() || !timeline.testimony.traffic[usize::from(request.traffic)].is_attributed {
            for profiler in &mut self.profilers {
                profiler.request(place.pod, sent, request.finished, length, outcome);
            }
        }
        for gauge in &mut self.gauges {
            gauge.request(timeline, request, &place);
        }
        self.harm(Harm::of_request(request, facts), &place);

        let Some(id) = place.pod else { return };
        let Some(stop) = self.touched(request.traffic, id, place.attribution, request.finished) else { return };
        let pod = &mut self.pods[id];
        pod.terminating.count(outcome);
        if outcome == Outcome::Ok {
            latency::record(pod.latencies.entry(place.phase).or_insert_with(|| latency::empty(COARSE)), length);
        }
        if place.attribution != Attribution::Inferred {
            pod.coverage.extend(coverage::of_request(request, stop));
        }
    }

    fn stream(&mut self, stream: &Stream, facts: &TrafficFacts) {
        let placement = self.timeline.place_stream(stream);
        let place = placement.place;
        if !place.judged {
            return;
        }
        count_stream(&mut self.streams, stream, &placement);
        self.traffic[usize::from(stream.traffic)].stream(stream, &placement);
        for gauge in &mut self.gauges {
            gauge.stream(self.timeline, stream, &placement);
        }
        self.harm(Harm::of_stream(stream, facts), &place);

        let Some(id) = place.pod else { return };
        if stream.end.is_cut() {
            self.profilers.iter_mut().for_each(|profiler| profiler.cut(id, stream.ended));
        }
        let Some(stop) = self.touched(stream.traffic, id, place.attribution, stream.ended) else { return };
        count_stream(&mut self.pods[id].streams, stream, &placement);
        if place.attribution != Attribution::Inferred {
            self.pods[id].coverage.extend(coverage::of_stream(stream, stop));
        }
    }

    fn connection(&mut self, connection: &Connection, facts: &TrafficFacts) {
        let timeline = self.timeline;
        if !timeline.facts.judges(connection.ended) {
            return;
        }
        self.traffic[usize::from(connection.traffic)].summary.goaways += u64::from(!connection.goaways.is_empty());
        let opened = connection.opened;
        // Behind a proxy, a connection belongs to no pod.
        if facts.route != RouteKind::Url
            && let Some((id, _)) = timeline.locate(facts, &connection.peer, None, opened, true)
            && let Some(stop) = &timeline.stops[id]
        {
            self.pods[id].coverage.extend(coverage::of_connection(connection, facts, stop));
        }
    }

    fn harm(&mut self, harm: Option<Harm>, place: &Placement) {
        match harm {
            Some(harm) if place.trusted => self.casebook.enter(self.timeline, &harm, place),
            Some(_) => self.untrusted += 1,
            None => {}
        }
    }

    /// Notes that a traffic reached a pod, and gives the pod's termination if that had begun.
    fn touched(&mut self, traffic: TrafficId, pod: PodId, how: Attribution, at: Micros) -> Option<&'a Termination> {
        let deleted = self.timeline.marks(pod).deleted.filter(|at| self.timeline.facts.judges(*at))?;
        if how != Attribution::Inferred && at >= deleted - ROUTING_LEAD {
            self.traffic[usize::from(traffic)].summary.touched_termination = true;
        }
        self.timeline.stops[pod].as_ref().filter(|_| at >= deleted)
    }
}

fn count_stream(counts: &mut StreamCounts, stream: &Stream, placement: &StreamPlacement) {
    counts.opened += 1;
    counts.cut += u64::from(stream.end.is_cut());
    counts.goodbye += u64::from(stream.end == StreamEnd::Goodbye);
    counts.reopened_on_dying_pod += u64::from(placement.reconnect.is_some_and(|it| it.on_dying_pod == Some(true)));
    counts.ids_lost += stream.ids_lost;
    counts.ids_repeated += stream.ids_repeated;
}

impl TrafficTally {
    fn new(facts: &TrafficFacts) -> Self {
        Self {
            summary: TrafficSummary { name: facts.name.clone(), ..TrafficSummary::default() },
            records: 0,
            warmup: Counts::default(),
            warmup_failure: None,
            successes: latency::empty(FINE),
            reconnects: latency::empty(FINE),
            echoes: latency::empty(FINE),
            outages: Outages::default(),
        }
    }

    fn warm_up(&mut self, request: &Request) {
        self.warmup.count(request.outcome);
        // What is abandoned when a failed warm-up ends says less than any real failure.
        if request.outcome.is_failure() || (request.outcome == Outcome::Unsent && self.warmup.failed == 0) {
            self.warmup_failure = Some(match (request.outcome, request.status, &request.detail) {
                (Outcome::Status, Some(status), _) => format!("status {status}"),
                (outcome, _, Some(detail)) => format!("{outcome}: {detail}"),
                (outcome, _, None) => outcome.to_string(),
            });
        }
    }

    fn judge(&mut self, request: &Request, place: &Placement, stall_threshold: Micros) {
        let (summary, length) = (&mut self.summary, request.finished - request.scheduled);
        summary.requests.count(request.outcome);
        *summary.outcomes.entry(request.outcome).or_default() += 1;
        *summary.attribution.entry(place.attribution).or_default() += 1;
        summary.resent += u64::from(request.resent);
        if request.outcome == Outcome::Ok {
            latency::record(&mut self.successes, length);
            summary.stalls += u64::from(length > stall_threshold);
        }
        if request.outcome != Outcome::Unsent {
            self.outages.note(request.scheduled, request.outcome.is_failure());
        }
    }

    fn stream(&mut self, stream: &Stream, placement: &StreamPlacement) {
        count_stream(&mut self.summary.streams, stream, placement);
        match self.summary.stream_ends.iter_mut().find(|(end, _)| *end == stream.end) {
            Some((_, count)) => *count += 1,
            None => self.summary.stream_ends.push((stream.end, 1)),
        }
        if let Some(reconnect) = placement.reconnect {
            latency::record(&mut self.reconnects, reconnect.gap);
        }
    }

    pub fn summary(&self) -> TrafficSummary {
        TrafficSummary {
            latency: Percentiles::of(&self.successes),
            reconnect_gap: Percentiles::of(&self.reconnects),
            echo_latency: Percentiles::of(&self.echoes),
            longest_outage: self.outages.longest(),
            ..self.summary.clone()
        }
    }
}

impl PodTally {
    /// Fills in what the traffic adds to a termination's moments.
    pub fn complete(&self, stop: &Termination) -> Termination {
        let routing = stop.routing_lag.map(|_| Coverage::Routing);
        Termination {
            requests: self.terminating,
            streams: self.streams,
            latency: self.latencies.iter().filter_map(|(phase, it)| Some((*phase, Percentiles::of(it)?))).collect(),
            coverage: routing.into_iter().chain(self.coverage.iter().copied()).collect(),
            ..stop.clone()
        }
    }
}
