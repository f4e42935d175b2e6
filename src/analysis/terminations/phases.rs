//! What a pod was doing at each time.

use std::ops::RangeInclusive;

use super::evidence::{seen_by_traffic, told};
use super::sightings::Sightings;
use super::termination::{Moments, Termination};
use crate::analysis::events::{Facts, PodFacts};
use crate::model::{Micros, Moment, MomentKind, Phase};

/// The times at which a pod's phase changes.
#[derive(Debug, Clone, Copy)]
pub struct Phases {
    steady: Micros,
    pub deleted: Option<Micros>,
    pub signal: Option<Moment>,
    exited: Option<Moment>,
}

/// One lane of the run's timeline.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PodLife {
    pub uid: String,
    pub name: String,
    pub node: Option<String>,
    /// Those of its termination, and if it was created during the run, `created`, `ready` and `firstRouted`.
    pub moments: Moments,
    /// In order and with no gap, from its first appearance until its object went or the run ended.
    pub bands: Vec<Band>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Band {
    pub phase: Phase,
    pub from: Micros,
    pub to: Micros,
}

impl Phases {
    /// Ready is only a claim: a new pod that failed its first requests is still starting until `recovered`.
    pub fn new(pod: &PodFacts, recovered: Option<Micros>, stop: Option<&Termination>) -> Self {
        let steady = match pod.ready {
            _ if !pod.is_new => Micros::MIN,
            Some(ready) => ready.max(recovered.unwrap_or(ready)),
            None => Micros::MAX,
        };
        let moment = |kind| stop.and_then(|stop| stop.moments.get(&kind).copied());
        let deleted = stop.map(|stop| stop.deleted);
        Self { steady, deleted, signal: moment(MomentKind::Signal), exited: moment(MomentKind::Exited) }
    }

    /// By the best times of its moments.
    pub fn at(&self, at: Micros) -> Phase {
        self.by(at, |moment| moment.at)
    }

    /// All that the bounds of its signal and its exit allow.
    pub fn possible(&self, at: Micros) -> RangeInclusive<Phase> {
        self.by(at, |moment| moment.latest)..=self.by(at, |moment| moment.earliest)
    }

    fn by(&self, at: Micros, time: impl Fn(Moment) -> Micros) -> Phase {
        let is_past = |mark: Option<Micros>| mark.is_some_and(|mark| at >= mark);
        match () {
            () if !is_past(self.deleted) && at < self.steady => Phase::Starting,
            () if !is_past(self.deleted) => Phase::Steady,
            () if is_past(self.exited.map(&time)) => Phase::Gone,
            () if is_past(self.signal.map(&time)) => Phase::Draining,
            () => Phase::Hook,
        }
    }

    /// `end` is the end of the history.
    pub fn life(
        &self,
        facts: &Facts,
        pod: &PodFacts,
        stop: Option<&Termination>,
        seen: &Sightings,
        end: Micros,
    ) -> PodLife {
        let mut moments = stop.map(|stop| stop.moments.clone()).unwrap_or_default();
        if pod.is_new {
            moments.insert(MomentKind::Created, told(facts, pod.first_seen, Micros::MIN));
            moments.extend(pod.ready.map(|at| (MomentKind::Ready, told(facts, at, pod.first_seen))));
            moments.extend(seen.first_routed.map(|at| (MomentKind::FirstRouted, seen_by_traffic(facts, at))));
        }
        let [signal, exited] = [self.signal, self.exited].map(|moment| Some(moment?.at));
        let end = pod.gone.map_or(end, |gone| gone.max(exited.unwrap_or(gone)));
        let changes = [Some(self.steady), self.deleted, signal, exited].into_iter().flatten();
        let mut edges: Vec<_> = changes.filter(|at| (pod.first_seen..end).contains(at)).collect();
        edges.extend([pod.first_seen, end]);
        edges.sort_unstable();
        edges.dedup_by_key(|at| (*at < end).then(|| self.at(*at)));
        PodLife {
            uid: pod.state.uid.clone(),
            name: pod.state.name.clone(),
            node: pod.state.node.clone(),
            moments,
            bands: edges.windows(2).map(|it| Band { phase: self.at(it[0]), from: it[0], to: it[1] }).collect(),
        }
    }
}
