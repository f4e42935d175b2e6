//! All that is known of the pods, and where a request or a stream belongs among them.

use std::collections::{HashMap, HashSet};

use super::attribution::Directory;
use super::facts::Facts;
use super::harm::{self, Harm};
use super::inference::Suspects;
use super::intervals::Intervals;
use super::masks::Masks;
use super::witness::{PodWitness, Testimony, routed_at};
use super::{Band, Placement, PodId, PodLife, Reconnect, StreamPlacement, Termination, diagnosis, moments};
use crate::history::{Peer, Replay, Request, Stream, StreamEnd, TrafficFacts, TrafficId};
use crate::model::{Attribution, MILLISECOND, Micros, MomentKind, Outcome, Phase};

#[derive(Debug, Clone)]
pub struct Timeline {
    pub facts: Facts,
    pub testimony: Testimony,
    pub suspects: Suspects,
    pub masks: Masks,
    /// By pod, those of the warm-up too.
    pub stops: Vec<Option<Termination>>,
    /// When some new pod had an address but was not ready.
    pub starting: Intervals,
    /// For each revision, the traffic that a new pod of it failed at first and then served.
    pub recovered: HashMap<String, HashSet<TrafficId>>,
    directory: Directory,
    marks: Vec<Marks>,
}

/// The times at which a pod's phase changes.
#[derive(Debug, Clone, Copy)]
pub struct Marks {
    pub steady: Micros,
    pub deleted: Option<Micros>,
    pub signal: Option<Micros>,
    pub exited: Option<Micros>,
}

impl Marks {
    pub fn phase(&self, at: Micros) -> Phase {
        let is_past = |mark: Option<Micros>| mark.is_some_and(|mark| at >= mark);
        match () {
            () if !is_past(self.deleted) && at < self.steady => Phase::Starting,
            () if !is_past(self.deleted) => Phase::Steady,
            () if is_past(self.exited) => Phase::Gone,
            () if is_past(self.signal) => Phase::Draining,
            () => Phase::Hook,
        }
    }
}

impl Timeline {
    pub fn read(history: &impl Replay) -> Self {
        let mut facts = Facts::read(history);
        let directory = Directory::new(&facts);
        let pods = 0..facts.pods.len();

        // Inference rests on the events alone, so that both passes over the traffic infer the same.
        let unseen = PodWitness::default();
        let rough: Vec<_> = pods.clone().map(|id| moments::termination(&facts, id, &unseen, facts.span.end)).collect();
        let suspects = Suspects::new(&facts, &rough);
        let deleted: Vec<_> = rough.iter().map(|stop| Some(stop.as_ref()?.deleted)).collect();
        let testimony = Testimony::read(history, &facts, &directory, &suspects, &deleted);
        facts.span.end = facts.span.end.max(testimony.end);
        facts.stalls = facts.stalls.iter().chain(testimony.behind.iter().copied()).collect();

        let end = facts.span.end;
        let stops: Vec<_> = pods.clone().map(|id| moments::termination(&facts, id, &testimony.pods[id], end)).collect();
        let marks = pods.map(|id| marks(&facts, id, &testimony.pods[id], stops[id].as_ref())).collect();
        let new = facts.pods.iter().filter(|pod| pod.is_new);
        let starting = new.filter_map(|pod| Some((pod.addressed?, pod.ready.or(pod.gone).unwrap_or(end)))).collect();
        let mut recovered: HashMap<String, HashSet<TrafficId>> = HashMap::new();
        for (pod, witness) in facts.pods.iter().zip(&testimony.pods).filter(|(pod, _)| pod.is_new) {
            let served = witness
                .dealings
                .iter()
                .filter(|(_, it)| it.last_failure.is_some() && it.last_success > it.last_failure);
            recovered.entry(pod.state.revision.clone()).or_default().extend(served.map(|(traffic, _)| *traffic));
        }
        let masks = Masks::new(&facts, &stops);
        Self { facts, testimony, suspects, masks, stops, starting, recovered, directory, marks }
    }

    pub fn marks(&self, pod: PodId) -> &Marks {
        &self.marks[pod]
    }

    /// The latency above which a successful request is a stall.
    pub fn stall_threshold(&self, traffic: TrafficId) -> Micros {
        2 * self.testimony.traffic[usize::from(traffic)].median + 250 * MILLISECOND
    }

    /// The terminations that began after the warm-up.
    pub fn judged_stops(&self) -> impl Iterator<Item = &Termination> {
        self.stops.iter().flatten().filter(|stop| self.facts.judges(stop.deleted))
    }

    /// The pod at the other end, if that is proven.
    pub fn locate(
        &self,
        traffic: &TrafficFacts,
        peer: &Peer,
        opened: Option<Micros>,
        sent: Micros,
        connected: bool,
    ) -> Option<(PodId, Attribution)> {
        self.directory.locate(peer, traffic.route, routed_at(traffic, opened, sent), connected)
    }

    pub fn place(&self, request: &Request) -> Placement {
        let (sent, opened) = (harm::sent(request), request.connection.map(|connection| connection.opened));
        let traffic = self.facts.traffic(request.traffic).filter(|_| request.outcome != Outcome::Unsent);
        let harm = traffic.and_then(|traffic| Harm::of_request(request, traffic));
        let connected = !request.outcome.is_connect_failure();
        let proven = traffic.and_then(|traffic| self.locate(traffic, &request.peer, opened, sent, connected));
        // A connect that times out tells of the time when it began.
        let counts_at = if connected { request.finished } else { request.scheduled };
        let trusted = !self.facts.stalls.meets(request.scheduled, request.finished);
        self.placed(proven, harm, Times { sent, ended: request.finished, counts_at, since: sent }, trusted)
    }

    pub fn place_stream(&self, stream: &Stream) -> StreamPlacement {
        let traffic = self.facts.traffic(stream.traffic);
        let harm = traffic.and_then(|traffic| Harm::of_stream(stream, traffic));
        let proven =
            traffic.and_then(|it| self.locate(it, &stream.peer, Some(stream.connection.opened), stream.opened, true));
        // A stream that was heard from after a stall has outlived it.
        let trusted = !self.facts.stalls.meets(stream.last_heard.min(stream.ended) - harm::LONG, stream.ended);
        let times = Times { sent: stream.opened, ended: stream.ended, counts_at: stream.ended, since: stream.ended };
        StreamPlacement { place: self.placed(proven, harm, times, trusted), reconnect: self.reconnect(stream) }
    }

    fn placed(
        &self,
        proven: Option<(PodId, Attribution)>,
        harm: Option<Harm>,
        times: Times,
        trusted: bool,
    ) -> Placement {
        let located = proven.or_else(|| Some((self.suspects.infer(harm.as_ref()?)?, Attribution::Inferred)));
        let marks = located.map(|(pod, _)| &self.marks[pod]);
        let phase = |at| marks.map_or(Phase::Unknown, |marks| marks.phase(at));
        let mut place = Placement {
            pod: located.map(|(pod, _)| pod),
            attribution: located.map_or(Attribution::Unknown, |(_, how)| how),
            phase: phase(times.sent),
            phase_ended: phase(times.ended),
            since_deleted: marks.and_then(|marks| Some(times.since - marks.deleted?)),
            since_signal: marks.and_then(|marks| Some(times.since - marks.signal?)),
            step: self.facts.step_at(times.counts_at),
            judged: self.facts.judges(times.counts_at),
            trusted,
            cause: None,
        };
        if let Some(harm) = harm.filter(|_| place.judged && trusted) {
            place.cause = Some(diagnosis::of_harm(self, &harm, &place).cause());
        }
        place
    }

    fn reconnect(&self, stream: &Stream) -> Option<Reconnect> {
        let slot = self.testimony.openings.get(&(stream.traffic, stream.slot));
        let later = slot.filter(|_| stream.end != StreamEnd::Client)?.between(stream.opened + 1, Micros::MAX);
        let (opened, pod) = *later.first()?;
        let on_dying_pod = pod.map(|pod| self.marks[pod].deleted.is_some_and(|deleted| deleted <= opened));
        Some(Reconnect { gap: (opened - stream.ended).max(0), pod, on_dying_pod })
    }

    pub fn life(&self, id: PodId) -> PodLife {
        let (facts, pod, marks) = (&self.facts, &self.facts.pods[id], &self.marks[id]);
        let mut moments = self.stops[id].as_ref().map(|stop| stop.moments.clone()).unwrap_or_default();
        if pod.is_new {
            let first_routed = self.testimony.pods[id].first_routed;
            moments.insert(MomentKind::Created, moments::told(facts, pod.first_seen, Micros::MIN));
            moments.extend(pod.ready.map(|at| (MomentKind::Ready, moments::told(facts, at, pod.first_seen))));
            moments.extend(first_routed.map(|at| (MomentKind::FirstRouted, moments::seen_by_traffic(facts, at))));
        }
        let end = pod.gone.map_or(facts.span.end, |gone| gone.max(marks.exited.unwrap_or(gone)));
        let changes = [Some(marks.steady), marks.deleted, marks.signal, marks.exited].into_iter().flatten();
        let mut edges: Vec<_> = changes.filter(|at| (pod.first_seen..end).contains(at)).collect();
        edges.extend([pod.first_seen, end]);
        edges.sort_unstable();
        edges.dedup_by_key(|at| if *at < end { Some(marks.phase(*at)) } else { None });
        PodLife {
            uid: pod.state.uid.clone(),
            name: pod.state.name.clone(),
            node: pod.state.node.clone(),
            moments,
            bands: edges.windows(2).map(|it| Band { phase: marks.phase(it[0]), from: it[0], to: it[1] }).collect(),
        }
    }
}

struct Times {
    sent: Micros,
    ended: Micros,
    /// The time that decides its step, and whether it is judged.
    counts_at: Micros,
    /// The time that is measured from its pod's moments.
    since: Micros,
}

fn marks(facts: &Facts, id: PodId, witness: &PodWitness, stop: Option<&Termination>) -> Marks {
    let pod = &facts.pods[id];
    // Ready is only a claim: a new pod that fails its first requests is still starting.
    let dealings = || witness.dealings.values();
    let first_success = dealings().filter_map(|it| it.first_success).min().unwrap_or(Micros::MAX);
    let failed_first = dealings().filter_map(|it| it.first_failure).any(|at| at < first_success);
    let steady = match pod.ready {
        _ if !pod.is_new => Micros::MIN,
        Some(ready) if failed_first => ready.max(first_success),
        ready => ready.unwrap_or(Micros::MAX),
    };
    let at = |kind| stop.and_then(|stop| stop.at(kind));
    Marks { steady, deleted: at(MomentKind::Deleted), signal: at(MomentKind::Signal), exited: at(MomentKind::Exited) }
}
