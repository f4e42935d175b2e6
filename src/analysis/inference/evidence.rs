//! The second pass: what the traffic saw of each pod. It narrows the moments, and is the evidence for causes.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::loss::{Loss, Symptom};
use super::pulse::Pulse;
use super::suspects::Suspects;
use crate::analysis::attribution::Directory;
use crate::analysis::events::{Facts, PodId};
use crate::analysis::support::intervals::{Dated, lower, raise};
use crate::analysis::support::latency::{self, COARSE, Latencies};
use crate::analysis::terminations::{LONG, Sightings};
use crate::history::{
    Connection, ConnectionEnd, Happening, Record, Replay, Request, Stream, StreamEnd, TrafficFacts, TrafficId,
    is_pinned,
};
use crate::model::{MILLISECOND, Micros, Outcome};

/// A request that leaves later than this shows a stall.
const TOO_LATE: Micros = 250 * MILLISECOND;

/// One of a traffic group's `streams`.
type Slot = (TrafficId, u32);

#[derive(Debug, Clone, Default)]
pub struct TrafficEvidence {
    pub pods: Vec<PodEvidence>,
    pub traffic: Vec<GroupEvidence>,
    /// The connections that got a GOAWAY.
    pub warned: HashSet<u64>,
    /// When each slot's streams began to work, and where.
    pub openings: HashMap<Slot, Dated<Option<PodId>>>,
    pub gaps: Vec<String>,
    /// When the generator, though running, was so far behind that it might as well have stalled.
    pub behind: Vec<(Micros, Micros)>,
    pub end: Micros,
}

#[derive(Debug, Clone, Default)]
pub struct GroupEvidence {
    /// Of its successful requests.
    pub median: Micros,
    /// Their lower quartile, which a pod that is short of CPU for a while does not move.
    pub usual: Micros,
    /// The quickest success that ended before its pod was deleted.
    pub shortest_undisturbed: Option<Micros>,
    pub is_attributed: bool,
    pub pulse: Pulse,
    /// The longest of its streams that a pod ended of its own accord. With none, they are taken to be endless.
    pub longest_finite: Option<Micros>,
    pub last_failure: Option<Micros>,
    /// The same at a pod that was not stopping, or at none that is known.
    pub last_failure_elsewhere: Option<Micros>,
}

/// Only `deaths`, `unwarned_end`, `last_http2_sent` and the failures in `times` take what is merely inferred.
#[derive(Debug, Clone, Default)]
pub struct PodEvidence {
    pub seen: Sightings,
    pub last_long_success: Option<Micros>,
    pub longest_success: Option<Micros>,
    /// When the last successful request was sent on a new connection, and on a reused one.
    pub last_fresh_success: Option<Micros>,
    pub last_reused_success: Option<Micros>,
    pub last_http2_sent: Option<Micros>,
    /// When the pod last ended an HTTP/2 connection with no GOAWAY.
    pub unwarned_end: Option<Micros>,
    pub times: BTreeMap<TrafficId, RequestTimes>,
    /// Exchanges that were well under way when they ended badly, after the deletion.
    pub deaths: Dated<Death>,
}

/// When a traffic group's requests to a pod were sent. The failures are only those before its deletion.
#[derive(Debug, Clone, Copy, Default)]
pub struct RequestTimes {
    pub first_success: Option<Micros>,
    pub last_success: Option<Micros>,
    pub first_failure: Option<Micros>,
    pub last_failure: Option<Micros>,
    /// When the last success ended.
    pub last_finished: Option<Micros>,
}

#[derive(Debug, Clone, Copy)]
pub struct Death {
    pub traffic: TrafficId,
    pub sent: Micros,
    pub is_cut: bool,
    pub responded: bool,
    /// Whether it ended in a whole response, with an error.
    pub is_answer: bool,
    /// False for a new connection that was reset with no answer.
    pub was_read: bool,
}

struct Reader<'a> {
    facts: &'a Facts,
    directory: &'a Directory,
    suspects: &'a Suspects,
    deleted: &'a [Option<Micros>],
    evidence: TrafficEvidence,
    latencies: Vec<Latencies>,
    deaths: Vec<Vec<(Micros, Death)>>,
    openings: HashMap<Slot, Vec<(Micros, Option<PodId>)>>,
}

impl TrafficEvidence {
    pub fn read(
        history: &impl Replay,
        facts: &Facts,
        directory: &Directory,
        suspects: &Suspects,
        deleted: &[Option<Micros>],
    ) -> Self {
        let (pods, traffic) = (facts.pods.len(), facts.run.traffic.len());
        let evidence = Self {
            pods: vec![PodEvidence::default(); pods],
            traffic: vec![GroupEvidence::default(); traffic],
            ..Self::default()
        };
        let (latencies, deaths) = (vec![latency::empty(COARSE); traffic], vec![Vec::new(); pods]);
        let openings = HashMap::new();
        let mut reader = Reader { facts, directory, suspects, deleted, evidence, latencies, deaths, openings };
        history.replay(&mut |record| {
            reader.take(record);
        });

        let Reader { mut evidence, latencies, deaths, openings, .. } = reader;
        for (traffic, latencies) in evidence.traffic.iter_mut().zip(latencies) {
            traffic.pulse.finish();
            [traffic.usual, traffic.median] =
                [0.25, 0.5].map(|quantile| latencies.value_at_quantile(quantile) as Micros);
        }
        for (pod, deaths) in evidence.pods.iter_mut().zip(deaths) {
            pod.deaths = deaths.into_iter().collect();
        }
        evidence.openings = openings.into_iter().map(|(slot, list)| (slot, list.into_iter().collect())).collect();
        evidence
    }
}

impl Reader<'_> {
    fn take(&mut self, record: &Record) -> Option<()> {
        self.evidence.end = self.evidence.end.max(record.time());
        let facts = self.facts;
        match record {
            Record::Request(request) => self.request(request, facts.traffic(request.traffic)?),
            Record::Stream(stream) => self.stream(stream, facts.traffic(stream.traffic)?),
            Record::Connection(connection) => self.connection(connection, facts.traffic(connection.traffic)?),
            Record::Event(event) => match &event.what {
                Happening::Gap { reason } => self.evidence.gaps.push(reason.clone()),
                _ => return None,
            },
            Record::Echo(_) => return None,
        }
        Some(())
    }

    fn request(&mut self, request: &Request, traffic: &TrafficFacts) {
        let (sent, index) = (request.began(), usize::from(request.traffic));
        let proven = self.directory.of_request(request, traffic).map(|(pod, _)| pod);
        if sent - request.scheduled > TOO_LATE && !request.resent {
            match self.evidence.behind.last_mut() {
                Some(last) if (last.0..=last.1).contains(&request.scheduled) => last.1 = last.1.max(sent),
                _ => self.evidence.behind.push((request.scheduled, sent)),
            }
        }
        if request.outcome == Outcome::Ok {
            latency::record(&mut self.latencies[index], request.finished - sent);
        }
        let loss = Loss::of_request(request, traffic);
        if !request.connection.is_some_and(|connection| is_pinned(connection.id)) {
            let is_judged = self.facts.judges(request.finished);
            self.evidence.traffic[index].pulse.request(request, loss.as_ref(), proven.is_some(), is_judged);
        }
        if let Some(loss) = loss {
            raise(&mut self.evidence.traffic[index].last_failure, sent);
            self.loss(&loss, proven);
        }
        let (Some(id), Some(connection)) = (proven, request.connection) else { return };
        let (group, pod) = (&mut self.evidence.traffic[index], &mut self.evidence.pods[id]);
        group.is_attributed |= !is_pinned(connection.id);
        pod.seen.request(request, traffic, self.deleted[id]);
        if traffic.protocol.is_over_http2() {
            raise(&mut pod.last_http2_sent, sent);
        }
        if request.outcome != Outcome::Ok {
            return;
        }
        let length = request.finished - sent;
        raise(&mut pod.longest_success, length);
        if self.deleted[id].is_none_or(|deleted| request.finished < deleted) {
            lower(&mut group.shortest_undisturbed, length);
        }
        if length >= LONG {
            raise(&mut pod.last_long_success, request.finished);
        }
        if connection.reused {
            raise(&mut pod.last_reused_success, sent);
        } else if traffic.route.path().ends_at_pod() {
            raise(&mut pod.last_fresh_success, sent);
        }
        let times = pod.times.entry(request.traffic).or_default();
        lower(&mut times.first_success, sent);
        raise(&mut times.last_success, sent);
        raise(&mut times.last_finished, request.finished);
    }

    fn stream(&mut self, stream: &Stream, traffic: &TrafficFacts) {
        let proven = self.directory.of_stream(stream, traffic).map(|(pod, _)| pod);
        if !is_pinned(stream.connection.id) {
            self.openings.entry((stream.traffic, stream.slot)).or_default().push((stream.opened, proven));
            self.evidence.traffic[usize::from(stream.traffic)].pulse.stream(stream, proven.is_some());
        }
        if let Some(loss) = Loss::of_stream(stream, traffic) {
            self.loss(&loss, proven);
        }
        let is_of_own_accord = || match proven {
            Some(pod) => self.deleted[pod].is_none_or(|deleted| stream.ended < deleted),
            None => self.suspects.ending_at(stream.ended).is_none(),
        };
        if stream.end == StreamEnd::Goodbye && is_of_own_accord() {
            let group = &mut self.evidence.traffic[usize::from(stream.traffic)];
            raise(&mut group.longest_finite, stream.ended - stream.opened);
        }
        if let Some(pod) = proven {
            raise(&mut self.evidence.pods[pod].seen.last_heard, stream.last_heard);
        }
    }

    fn connection(&mut self, connection: &Connection, traffic: &TrafficFacts) {
        if !traffic.route.path().ends_at_pod() {
            return;
        }
        let proven = self.directory.of_connection(connection, traffic);
        if let Some(pod) = proven {
            self.evidence.pods[pod].seen.routed(connection.id, connection.opened);
        }
        let is_of_warm_up = !self.facts.judges(connection.opened);
        self.evidence.traffic[usize::from(connection.traffic)].pulse.connection(connection, is_of_warm_up);
        if !connection.goaways.is_empty() {
            self.evidence.warned.insert(connection.id);
        }
        if traffic.protocol.is_over_http2()
            && !matches!(connection.end, ConnectionEnd::Client | ConnectionEnd::Goodbye)
            && connection.goaways.is_empty()
            && let Some(pod) = proven.or_else(|| self.suspects.ending_at(connection.ended))
        {
            raise(&mut self.evidence.pods[pod].unwarned_end, connection.ended);
        }
    }

    fn loss(&mut self, loss: &Loss, proven: Option<PodId>) {
        if proven.and_then(|pod| self.deleted[pod]).is_none_or(|deleted| loss.ended < deleted) {
            raise(&mut self.evidence.traffic[usize::from(loss.traffic_id)].last_failure_elsewhere, loss.sent);
        }
        let Some(id) = proven.or_else(|| self.suspects.infer(loss)) else { return };
        let pod = &mut self.evidence.pods[id];
        if self.deleted[id].is_none_or(|deleted| loss.ended < deleted) {
            let times = pod.times.entry(loss.traffic_id).or_default();
            lower(&mut times.first_failure, loss.sent);
            raise(&mut times.last_failure, loss.sent);
            return;
        }
        if loss.traffic.protocol.is_over_http2() && loss.is_reused() {
            raise(&mut pod.last_http2_sent, loss.sent);
        }
        // What hangs behind a proxy with no sign of its pod is most likely a connect, and no work of any pod's.
        if proven.is_none()
            && loss.is_proxied()
            && !loss.responded
            && (loss.symptom == Symptom::Silent || loss.status == Some(504))
        {
            return;
        }
        let is_death = match loss.symptom {
            Symptom::Broken | Symptom::Silent => loss.responded || loss.age() >= LONG,
            Symptom::Rejected | Symptom::Gateway => loss.age() >= LONG,
            Symptom::NotConnected | Symptom::Other => false,
        };
        let was_read = !loss.was_never_read();
        // Of a burst, the oldest of each traffic group says all that the rules ask.
        let adds_nothing = |(ended, known): &(Micros, Death)| {
            (known.traffic, known.was_read) == (loss.traffic_id, was_read)
                && known.sent <= loss.sent
                && (loss.ended - ended).abs() < 10 * MILLISECOND
        };
        if is_death && !self.deaths[id].iter().rev().take(16).any(adds_nothing) {
            let is_answer = loss.symptom == Symptom::Rejected;
            let responded = loss.responded && !is_answer;
            let death = Death {
                traffic: loss.traffic_id,
                sent: loss.sent,
                is_cut: loss.is_cut(),
                responded,
                is_answer,
                was_read,
            };
            self.deaths[id].push((loss.ended, death));
        }
    }
}

impl PodEvidence {
    /// For a pod that failed before it first succeeded, when it did succeed, or else never.
    pub fn recovered(&self) -> Option<Micros> {
        let first_success = self.times.values().filter_map(|it| it.first_success).min().unwrap_or(Micros::MAX);
        self.times.values().filter_map(|it| it.first_failure).any(|at| at < first_success).then_some(first_success)
    }
}
