//! All that is known of the pods, and where a request or a stream belongs among them.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::elimination::{Unproven, eliminate};
use super::evidence::TrafficEvidence;
use super::loss::Loss;
use super::placement::{Placement, Reconnect, StreamPlacement};
use super::suspects::Suspects;
use super::work::Work;
use crate::analysis::attribution::Directory;
use crate::analysis::events::{Facts, PodId};
use crate::analysis::support::intervals::Intervals;
use crate::analysis::terminations::{LONG, Phases, PodLife, Sightings, Termination, termination};
use crate::history::{Replay, Request, Stream, StreamEnd, TrafficId};
use crate::model::{Attribution, Coverage, MILLISECOND, Micros, Outcome, Phase};

#[derive(Debug, Clone)]
pub struct Timeline {
    pub facts: Facts,
    pub evidence: TrafficEvidence,
    pub suspects: Suspects,
    /// The latest time in the history.
    pub end: Micros,
    /// When the generator did not run, or ran far behind its schedule.
    pub stalls: Intervals,
    /// By pod, those of the warm-up too.
    pub stops: Vec<Option<Termination>>,
    /// When some new pod had an address but was not ready.
    pub starting: Intervals,
    /// For each revision, the traffic that a new pod of it failed at first and then served.
    pub recovered: HashMap<String, HashSet<TrafficId>>,
    pub directory: Directory,
    /// By pod.
    pub phases: Vec<Phases>,
    pub work: Work,
    /// For each traffic group with no known pod, what it has tested all the same.
    pub eliminated: BTreeMap<TrafficId, Result<Vec<Coverage>, Unproven>>,
}

impl Timeline {
    pub fn read(history: &impl Replay, facts: Facts) -> Self {
        let directory = Directory::new(&facts);
        let pods = 0..facts.pods.len();

        // Inference rests on the events alone, so that every pass over the traffic infers the same.
        let unseen = Sightings::default();
        let rough: Vec<_> = pods.clone().map(|id| termination(&facts, id, &unseen, facts.span.end)).collect();
        let suspects = Suspects::new(&facts, &rough);
        let deleted: Vec<_> = rough.iter().map(|stop| Some(stop.as_ref()?.deleted)).collect();
        let mut evidence = TrafficEvidence::read(history, &facts, &directory, &suspects, &deleted);
        for (at, pod) in suspects.misses() {
            evidence.pods[*pod].seen.routed(0, *at);
        }
        let end = facts.span.end.max(evidence.end);
        let stalls = facts.stalls.iter().chain(&evidence.behind).copied().collect();

        let stops: Vec<_> = pods.clone().map(|id| termination(&facts, id, &evidence.pods[id].seen, end)).collect();
        let phases: Vec<_> =
            pods.map(|id| Phases::new(&facts.pods[id], evidence.pods[id].recovered(), stops[id].as_ref())).collect();
        let new = facts.pods.iter().filter(|pod| pod.is_new);
        let starting = new.filter_map(|pod| Some((pod.addressed?, pod.ready.or(pod.gone).unwrap_or(end)))).collect();
        let mut recovered: HashMap<String, HashSet<TrafficId>> = HashMap::new();
        for (pod, seen) in facts.pods.iter().zip(&evidence.pods).filter(|(pod, _)| pod.is_new) {
            let served =
                seen.times.iter().filter(|(_, it)| it.last_failure.is_some() && it.last_success > it.last_failure);
            recovered.entry(pod.state.revision.clone()).or_default().extend(served.map(|(traffic, _)| *traffic));
        }
        let podless = (0..)
            .zip(&evidence.traffic)
            .filter(|(id, group)| !group.pulse.has_a_pod && facts.run.work_of(*id).is_none());
        let eliminated = podless.map(|(id, group)| (id, eliminate(&facts, &stops, id, group))).collect();
        let acceptor = |request: &Request| Some(directory.of_request(request, facts.traffic(request.traffic)?)?.0);
        let work = Work::read(history, &facts, &stops, &phases, acceptor);
        Self { eliminated, facts, evidence, work, suspects, end, stalls, stops, starting, recovered, directory, phases }
    }

    /// The latency above which a successful request is a stall.
    pub fn stall_threshold(&self, traffic: TrafficId) -> Micros {
        2 * self.evidence.traffic[usize::from(traffic)].median + 250 * MILLISECOND
    }

    /// The terminations that began after the warm-up.
    pub fn judged_stops(&self) -> impl Iterator<Item = &Termination> {
        self.stops.iter().flatten().filter(|stop| self.facts.judges(stop.deleted))
    }

    pub fn place(&self, request: &Request) -> Placement {
        let sent = request.began();
        let traffic = self.facts.traffic(request.traffic).filter(|_| request.outcome != Outcome::Unsent);
        let loss = traffic.and_then(|traffic| Loss::of_request(request, traffic));
        let connected = !request.outcome.is_connect_failure();
        let proven = traffic.and_then(|traffic| self.directory.of_request(request, traffic));
        // A connect that times out tells of the time when it began.
        let counts_at = if connected { request.finished } else { request.scheduled };
        let trusted = !self.stalls.meets(request.scheduled, request.finished);
        self.placed(proven, loss, Times { sent, ended: request.finished, counts_at, since: sent }, trusted)
    }

    pub fn place_stream(&self, stream: &Stream) -> StreamPlacement {
        let traffic = self.facts.traffic(stream.traffic);
        let loss = traffic.and_then(|traffic| Loss::of_stream(stream, traffic));
        let proven = traffic.and_then(|traffic| self.directory.of_stream(stream, traffic));
        // A stream that was heard from after a stall has outlived it.
        let trusted = !self.stalls.meets(stream.last_heard.min(stream.ended) - LONG, stream.ended);
        let times = Times { sent: stream.opened, ended: stream.ended, counts_at: stream.ended, since: stream.ended };
        StreamPlacement { place: self.placed(proven, loss, times, trusted), reconnect: self.reconnect(stream) }
    }

    fn placed(
        &self,
        proven: Option<(PodId, Attribution)>,
        loss: Option<Loss>,
        times: Times,
        trusted: bool,
    ) -> Placement {
        let located = proven.or_else(|| Some((self.infer(loss.as_ref()?)?, Attribution::Inferred)));
        let phases = located.map(|(pod, _)| &self.phases[pod]);
        let phase = |at| phases.map_or(Phase::Unknown, |phases| phases.at(at));
        Placement {
            pod: located.map(|(pod, _)| pod),
            attribution: located.map_or(Attribution::Unknown, |(_, how)| how),
            phase: phase(times.sent),
            phase_ended: phase(times.ended),
            since_deleted: phases.and_then(|phases| Some(times.since - phases.deleted?)),
            since_signal: phases.and_then(|phases| Some(times.since - phases.signal?.at)),
            step: self.facts.step_at(times.counts_at),
            judged: self.facts.judges(times.counts_at),
            trusted,
        }
    }

    fn infer(&self, loss: &Loss) -> Option<PodId> {
        let group = &self.evidence.traffic[usize::from(loss.traffic_id)];
        // Where connections name their pod, one that names none was rejected by its node. So is any in a capacity gap.
        let began = group.pulse.spell_began(loss.sent);
        let may_lag =
            (loss.is_proxied() || !group.pulse.has_a_pod) && !self.facts.readiness.gaps.meets(began, loss.sent);
        self.suspects.infer_among(loss, &group.pulse, group.usual >= LONG / 2, if may_lag { began } else { loss.sent })
    }

    pub fn is_stall(&self, request: &Request) -> bool {
        request.finished - request.began() > self.stall_threshold(request.traffic)
    }

    /// The stopped pod that a proxy tried first for a request that then succeeded. Without packets, only a stall shows it.
    pub fn retried_after(&self, request: &Request) -> Option<PodId> {
        self.facts.traffic(request.traffic).filter(|traffic| !traffic.route.path().ends_at_pod())?;
        let (sent, group) = (request.began(), &self.evidence.traffic[usize::from(request.traffic)]);
        // Where some were lost, an attempt may be theirs, and their finding says what to change.
        if self.evidence.traffic.iter().any(|group| group.pulse.was_turned_away()) {
            return None;
        }
        if self.facts.proxy.sees_requests() {
            // A proxy connects at once, so a later attempt was for another request.
            return self.suspects.missed(sent, request.finished.min(sent + 20 * MILLISECOND));
        }
        // Stalls that began before any listener had closed have another cause.
        let since = group.pulse.stalls_began(sent).filter(|_| self.is_stall(request))?;
        self.suspects.closed_before(since, since).and(self.suspects.closed_before(sent, since))
    }

    /// What some traffic group has tested with no pod known.
    pub fn eliminated_coverage(&self) -> impl Iterator<Item = Coverage> {
        self.eliminated.values().flatten().flatten().copied()
    }

    fn reconnect(&self, stream: &Stream) -> Option<Reconnect> {
        let slot = self.evidence.openings.get(&(stream.traffic, stream.slot));
        let later = slot.filter(|_| stream.end != StreamEnd::Client)?.between(stream.opened + 1, Micros::MAX);
        let (opened, pod) = *later.first()?;
        let on_dying_pod = pod.map(|pod| self.phases[pod].deleted.is_some_and(|deleted| deleted <= opened));
        Some(Reconnect { gap: (opened - stream.ended).max(0), pod, on_dying_pod })
    }

    pub fn life(&self, id: PodId) -> PodLife {
        let (pod, seen) = (&self.facts.pods[id], &self.evidence.pods[id].seen);
        self.phases[id].life(&self.facts, pod, self.stops[id].as_ref(), seen, self.end)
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
