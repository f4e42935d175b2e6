//! The second pass: what the traffic saw of each pod. It narrows the moments, and is the evidence for diagnosis.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::attribution::Directory;
use super::facts::Facts;
use super::harm::{self, Harm, LONG, Symptom};
use super::inference::Suspects;
use super::intervals::{Dated, lower, raise};
use super::latency::{self, COARSE};
use super::{Latencies, PodId};
use crate::history::{
    Connection, ConnectionEnd, Happening, Record, Replay, Request, RouteKind, Stream, StreamEnd, TrafficFacts,
    TrafficId,
};
use crate::model::{MILLISECOND, Micros, Outcome};

/// A request that leaves later than this shows a stall.
const TOO_LATE: Micros = 250 * MILLISECOND;

/// One of a traffic's `streams`.
type Slot = (TrafficId, u32);

#[derive(Debug, Clone, Default)]
pub struct Testimony {
    pub pods: Vec<PodWitness>,
    pub traffic: Vec<TrafficWitness>,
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
pub struct TrafficWitness {
    /// Of its successful requests.
    pub median: Micros,
    /// Their lower quartile, which a pod that is short of CPU for a while does not move.
    pub usual: Micros,
    pub is_attributed: bool,
    /// The longest of its streams that a pod ended of its own accord. With none, they are taken to be endless.
    pub longest_finite: Option<Micros>,
    pub last_failure: Option<Micros>,
}

/// Only `deaths`, `unwarned_end`, `last_http2_sent` and the failures in `dealings` take what is merely inferred.
#[derive(Debug, Clone, Default)]
pub struct PodWitness {
    pub first_routed: Option<Micros>,
    /// By agent.
    pub last_routed: BTreeMap<u16, Micros>,
    /// When the last connect that succeeded began.
    pub last_accepted: Option<Micros>,
    /// When a connect was first refused after the deletion.
    pub first_refused: Option<Micros>,
    pub last_heard: Option<Micros>,
    pub last_long_success: Option<Micros>,
    pub longest_success: Option<Micros>,
    /// When the last successful request was sent on a new connection, and on a reused one.
    pub last_fresh_success: Option<Micros>,
    pub last_reused_success: Option<Micros>,
    pub last_http2_sent: Option<Micros>,
    /// When the pod last ended an HTTP/2 connection with no GOAWAY.
    pub unwarned_end: Option<Micros>,
    pub dealings: BTreeMap<TrafficId, Dealings>,
    /// Exchanges that were well under way when they ended badly, after the deletion.
    pub deaths: Dated<Death>,
}

/// When a traffic's requests to a pod were sent. The failures are only those before its deletion.
#[derive(Debug, Clone, Copy, Default)]
pub struct Dealings {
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
    /// False for a new connection that was reset with no answer.
    pub was_read: bool,
}

struct Listener<'a> {
    facts: &'a Facts,
    directory: &'a Directory,
    suspects: &'a Suspects,
    deleted: &'a [Option<Micros>],
    testimony: Testimony,
    latencies: Vec<Latencies>,
    deaths: Vec<Vec<(Micros, Death)>>,
    openings: HashMap<Slot, Vec<(Micros, Option<PodId>)>>,
}

/// When the pod behind an exchange was chosen. A proxy chooses for each request, anything else for each connection.
pub fn routed_at(traffic: &TrafficFacts, opened: Option<Micros>, sent: Micros) -> Micros {
    opened.filter(|_| traffic.route != RouteKind::Url).unwrap_or(sent)
}

impl Testimony {
    pub fn read(
        history: &impl Replay,
        facts: &Facts,
        directory: &Directory,
        suspects: &Suspects,
        deleted: &[Option<Micros>],
    ) -> Self {
        let (pods, traffic) = (facts.pods.len(), facts.run.traffic.len());
        let testimony = Self {
            pods: vec![PodWitness::default(); pods],
            traffic: vec![TrafficWitness::default(); traffic],
            ..Self::default()
        };
        let (latencies, deaths) = (vec![latency::empty(COARSE); traffic], vec![Vec::new(); pods]);
        let openings = HashMap::new();
        let mut listener = Listener { facts, directory, suspects, deleted, testimony, latencies, deaths, openings };
        history.replay(&mut |record| {
            listener.take(record);
        });

        let Listener { mut testimony, latencies, deaths, openings, .. } = listener;
        for (traffic, latencies) in testimony.traffic.iter_mut().zip(latencies) {
            [traffic.usual, traffic.median] =
                [0.25, 0.5].map(|quantile| latencies.value_at_quantile(quantile) as Micros);
        }
        for (pod, deaths) in testimony.pods.iter_mut().zip(deaths) {
            pod.deaths = deaths.into_iter().collect();
        }
        testimony.openings = openings.into_iter().map(|(slot, list)| (slot, list.into_iter().collect())).collect();
        testimony
    }
}

impl Listener<'_> {
    fn take(&mut self, record: &Record) -> Option<()> {
        self.testimony.end = self.testimony.end.max(record.time());
        let facts = self.facts;
        match record {
            Record::Request(request) => self.request(request, facts.traffic(request.traffic)?),
            Record::Stream(stream) => self.stream(stream, facts.traffic(stream.traffic)?),
            Record::Connection(connection) => self.connection(connection, facts.traffic(connection.traffic)?),
            Record::Event(event) => match &event.what {
                Happening::Gap { reason } => self.testimony.gaps.push(reason.clone()),
                _ => return None,
            },
            Record::Echo(_) => return None,
        }
        Some(())
    }

    fn request(&mut self, request: &Request, traffic: &TrafficFacts) {
        let (sent, index) = (harm::sent(request), usize::from(request.traffic));
        let routed = routed_at(traffic, request.connection.map(|connection| connection.opened), sent);
        let proven = self.directory.locate(&request.peer, traffic.route, routed, !request.outcome.is_connect_failure());
        if sent - request.scheduled > TOO_LATE && !request.resent {
            match self.testimony.behind.last_mut() {
                Some(last) if (last.0..=last.1).contains(&request.scheduled) => last.1 = last.1.max(sent),
                _ => self.testimony.behind.push((request.scheduled, sent)),
            }
        }
        if request.outcome == Outcome::Ok {
            latency::record(&mut self.latencies[index], request.finished - sent);
        }
        if let Some(harm) = Harm::of_request(request, traffic) {
            raise(&mut self.testimony.traffic[index].last_failure, sent);
            self.harm(&harm, proven.map(|(pod, _)| pod));
        }
        let (Some((id, _)), Some(connection)) = (proven, request.connection) else { return };
        self.testimony.traffic[index].is_attributed = true;
        let pod = &mut self.testimony.pods[id];
        let is_direct = traffic.route != RouteKind::Url;
        if !connection.reused || !is_direct {
            pod.routed(connection.id, routed);
        }
        if is_direct && connection.established.is_some() {
            raise(&mut pod.last_accepted, connection.opened);
        }
        if traffic.protocol.is_over_http2() {
            raise(&mut pod.last_http2_sent, sent);
        }
        match request.outcome {
            Outcome::Refused if is_direct && self.deleted[id].is_some_and(|at| request.finished >= at) => {
                lower(&mut pod.first_refused, request.finished);
            }
            Outcome::Ok => {
                // What follows the first byte can come from a socket's buffer, after the process has gone.
                raise(&mut pod.last_heard, request.first_byte.unwrap_or(sent));
                raise(&mut pod.longest_success, request.finished - sent);
                if request.finished - sent >= LONG {
                    raise(&mut pod.last_long_success, request.finished);
                }
                if connection.reused {
                    raise(&mut pod.last_reused_success, sent);
                } else if is_direct {
                    raise(&mut pod.last_fresh_success, sent);
                }
                let dealings = pod.dealings.entry(request.traffic).or_default();
                lower(&mut dealings.first_success, sent);
                raise(&mut dealings.last_success, sent);
                raise(&mut dealings.last_finished, request.finished);
            }
            _ => {}
        }
    }

    fn stream(&mut self, stream: &Stream, traffic: &TrafficFacts) {
        let routed = routed_at(traffic, Some(stream.connection.opened), stream.opened);
        let proven = self.directory.locate(&stream.peer, traffic.route, routed, true).map(|(pod, _)| pod);
        self.openings.entry((stream.traffic, stream.slot)).or_default().push((stream.opened, proven));
        if let Some(harm) = Harm::of_stream(stream, traffic) {
            self.harm(&harm, proven);
        }
        let is_of_own_accord = || match proven {
            Some(pod) => self.deleted[pod].is_none_or(|deleted| stream.ended < deleted),
            None => self.suspects.ending_at(stream.ended).is_none(),
        };
        if stream.end == StreamEnd::Goodbye && is_of_own_accord() {
            let witness = &mut self.testimony.traffic[usize::from(stream.traffic)];
            raise(&mut witness.longest_finite, stream.ended - stream.opened);
        }
        if let Some(pod) = proven {
            raise(&mut self.testimony.pods[pod].last_heard, stream.last_heard);
        }
    }

    fn connection(&mut self, connection: &Connection, traffic: &TrafficFacts) {
        if traffic.route == RouteKind::Url {
            return;
        }
        let proven = self.directory.locate(&connection.peer, traffic.route, connection.opened, true);
        if let Some((pod, _)) = proven {
            self.testimony.pods[pod].routed(connection.id, connection.opened);
        }
        if !connection.goaways.is_empty() {
            self.testimony.warned.insert(connection.id);
        }
        if traffic.protocol.is_over_http2()
            && !matches!(connection.end, ConnectionEnd::Client | ConnectionEnd::Goodbye)
            && connection.goaways.is_empty()
            && let Some(pod) = proven.map(|(pod, _)| pod).or_else(|| self.suspects.ending_at(connection.ended))
        {
            raise(&mut self.testimony.pods[pod].unwarned_end, connection.ended);
        }
    }

    fn harm(&mut self, harm: &Harm, proven: Option<PodId>) {
        let Some(id) = proven.or_else(|| self.suspects.infer(harm)) else { return };
        let pod = &mut self.testimony.pods[id];
        if self.deleted[id].is_none_or(|deleted| harm.ended < deleted) {
            let dealings = pod.dealings.entry(harm.traffic_id).or_default();
            lower(&mut dealings.first_failure, harm.sent);
            raise(&mut dealings.last_failure, harm.sent);
            return;
        }
        if harm.traffic.protocol.is_over_http2() && harm.is_reused() {
            raise(&mut pod.last_http2_sent, harm.sent);
        }
        let is_death = match harm.symptom {
            Symptom::Broken | Symptom::Silent => harm.responded || harm.age() >= LONG,
            Symptom::Rejected | Symptom::Gateway => harm.age() >= LONG,
            Symptom::NotConnected | Symptom::Other => false,
        };
        let was_read = !harm.was_never_read();
        // Of a burst, the oldest of each traffic says all that the rules ask.
        let adds_nothing = |(ended, known): &(Micros, Death)| {
            (known.traffic, known.was_read) == (harm.traffic_id, was_read)
                && known.sent <= harm.sent
                && (harm.ended - ended).abs() < 10 * MILLISECOND
        };
        if is_death && !self.deaths[id].iter().rev().take(16).any(adds_nothing) {
            let responded = harm.responded && harm.symptom != Symptom::Rejected;
            let death = Death { traffic: harm.traffic_id, sent: harm.sent, is_cut: harm.is_cut(), responded, was_read };
            self.deaths[id].push((harm.ended, death));
        }
    }
}

impl PodWitness {
    fn routed(&mut self, connection: u64, at: Micros) {
        lower(&mut self.first_routed, at);
        let last = self.last_routed.entry(harm::agent(connection)).or_insert(at);
        *last = at.max(*last);
    }
}
