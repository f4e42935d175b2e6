//! What the events say of one pod.

use crate::analysis::support::intervals::lower;
use crate::history::{Disruption, Exit, HoldRound, ListenerState, LogLine, Notice, Pod, Unheld};
use crate::model::{Bounds, Micros, Moment, MomentKind, Source};

/// A position in the analysis's list of pods.
pub type PodId = usize;

/// A time without bounds is when a watch told of it.
#[derive(Debug, Clone, Default)]
pub struct PodFacts {
    /// As last told, but with its first deletion.
    pub state: Pod,
    pub is_new: bool,
    pub first_seen: Micros,
    pub addressed: Option<Micros>,
    pub ready: Option<Micros>,
    pub deleted: Option<Micros>,
    /// When a later delete was told to have shortened the grace period, and to what.
    pub shortened: Vec<(Micros, Micros)>,
    pub unready: Option<Micros>,
    pub gone: Option<Micros>,
    /// When each container's last exit was first told, by its name.
    pub exits: Vec<(String, Micros)>,
    /// When a container was told to have been restarted.
    pub restarts: Vec<Micros>,
    pub lapses: Vec<Lapse>,
    /// In order of time.
    pub log: Vec<LogLine>,
    pub disrupted: Option<(Disruption, Bounds)>,
    pub notices: Vec<Reported>,
    pub probes: Vec<Probed>,
    pub answered: Option<(Micros, bool)>,
    /// Whether it served every new connection that was tried just after its stop signal, if any was.
    pub served_after_signal: Option<bool>,
    pub holds: Vec<Result<HoldRound, Unheld>>,
    observed: Vec<(String, MomentKind, Moment)>,
}

/// A stretch in which a pod that had been ready was not, though nothing had deleted it.
#[derive(Debug, Clone)]
pub struct Lapse {
    pub from: Micros,
    pub to: Option<Micros>,
    pub exit: Option<Exit>,
}

#[derive(Debug, Clone)]
pub struct Reported {
    pub notice: Notice,
    pub container: Option<String>,
    pub arrived: Micros,
    pub when: Option<Bounds>,
    pub message: String,
}

#[derive(Debug, Clone, Copy)]
pub struct Probed {
    pub state: ListenerState,
    pub sent: Micros,
    pub known: Micros,
    pub previous: Option<Micros>,
}

impl PodFacts {
    pub(super) fn new(first_seen: Micros, is_new: bool) -> Self {
        Self { first_seen, is_new, ..Self::default() }
    }

    pub(super) fn update(&mut self, at: Micros, pod: &Pod) {
        for (holds, since) in [
            (!pod.ips.is_empty(), &mut self.addressed),
            (pod.ready, &mut self.ready),
            (pod.deletion.is_some() || pod.gone, &mut self.deleted),
            (pod.gone, &mut self.gone),
        ] {
            if holds {
                lower(since, at);
            }
        }
        let has_lapsed = !pod.ready && pod.deletion.is_none();
        if has_lapsed && self.state.ready {
            self.lapses.push(Lapse { from: at, to: None, exit: None });
        }
        if let Some(lapse) = self.lapses.last_mut().filter(|lapse| lapse.to.is_none()) {
            lapse.to = (!has_lapsed).then_some(at);
            let exit = pod.containers.iter().find_map(|container| container.exit.clone());
            lapse.exit = lapse.exit.take().or(exit.filter(|_| has_lapsed));
        }
        for container in &pod.containers {
            let before = self.state.containers.iter().find(|known| known.name == container.name);
            if container.exit.is_some() && before.is_none_or(|known| known.exit.is_none()) {
                self.exits.retain(|(name, _)| *name != container.name);
                self.exits.push((container.name.clone(), at));
            }
            if before.is_some_and(|known| known.restarts < container.restarts) {
                self.restarts.push(at);
            }
        }
        if let Some((first, later)) = self.state.deletion.zip(pod.deletion)
            && later.grace < self.shortened.last().map_or(first.grace, |(_, grace)| *grace)
        {
            self.shortened.push((at, later.grace));
        }
        let deletion = self.state.deletion.or(pod.deletion);
        self.state = Pod { deletion, ..pod.clone() };
    }

    pub(super) fn observe(&mut self, container: &str, kind: MomentKind, when: Bounds, source: Source) {
        // A program logs a thing just after it, though the bounds allow for its being slow to.
        let at = if source == Source::Log { when.latest } else { when.middle() };
        let moment = Moment { at, earliest: when.earliest, latest: when.latest, source };
        self.observed.push((container.to_string(), kind, moment));
    }

    /// The first direct sight of a container's moment that can have come at or after a time.
    pub fn observed(&self, container: &str, kind: MomentKind, from: Micros) -> Option<Moment> {
        let seen = self.observed.iter().filter(|seen| seen.0 == container && seen.1 == kind && seen.2.latest >= from);
        seen.map(|seen| seen.2).min_by_key(|moment| moment.at)
    }

    /// The first such notice for a container since a time. A failed liveness probe raises them too, earlier.
    pub fn notice(&self, container: &str, notice: Notice, from: Micros) -> Option<&Reported> {
        self.notices.iter().find(|reported| {
            reported.notice == notice
                && reported.container.as_deref().is_none_or(|name| name == container)
                && reported.when.map_or(reported.arrived, |when| when.latest) >= from
        })
    }
}
