//! Every harm of a run, under its cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ambiguity::Ambiguity;
use super::case::Diagnosis;
use super::kill;
use super::rules::of_loss;
use super::stop::Stop;
use crate::analysis::events::{PodId, Refusal};
use crate::analysis::inference::{Loss, Lost, Placement, Timeline};
use crate::history::TrafficId;
use crate::model::{Attribution, Cause, Micros, Outcome};

/// Each harm of a run is counted in exactly one finding.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Harms {
    pub failed: u64,
    pub cut: u64,
    pub killed: u64,
    pub crashed: u64,
    pub blocked_steps: u64,
    /// Pods that dropped all their holds.
    pub holds_dropped: u64,
}

impl Harms {
    pub fn total(self) -> u64 {
        self.failed + self.cut + self.killed + self.crashed + self.blocked_steps + self.holds_dropped
    }
}

pub struct LossesByCause {
    pub causes: BTreeMap<Cause, Losses>,
}

/// The harms of one cause.
#[derive(Default)]
pub struct Losses {
    pub all: Entry,
    pub pods: BTreeMap<PodId, Entry>,
    pub outcomes: BTreeMap<Outcome, u64>,
    /// Those of the failures whose outcome is `status`.
    pub statuses: BTreeSet<u16>,
    pub traffic: BTreeSet<TrafficId>,
    pub has_inferred: bool,
    /// With the pods at which each was met.
    pub ambiguities: BTreeMap<Ambiguity, BTreeMap<Option<PodId>, u64>>,
    pub refusal: Option<Refusal>,
}

#[derive(Default, Clone, Copy)]
pub struct Entry {
    pub harms: Harms,
    /// The first and the last of each.
    pub sent: Option<(Micros, Micros)>,
    pub ended: Option<(Micros, Micros)>,
    pub status: Option<u16>,
}

impl Entry {
    fn add(&mut self, loss: &Loss) {
        *(if loss.is_cut() { &mut self.harms.cut } else { &mut self.harms.failed }) += 1;
        for (span, at) in [(&mut self.sent, loss.sent), (&mut self.ended, loss.ended)] {
            *span = Some(span.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
        }
        self.status = self.status.or(loss.status);
    }
}

impl Losses {
    /// The pod with the most harm.
    pub fn worst(&self) -> Option<(PodId, &Entry)> {
        self.pods.iter().min_by_key(|(_, entry)| Reverse(entry.harms.total())).map(|(pod, entry)| (*pod, entry))
    }

    /// The ambiguity with the most harm, and its worst pod.
    pub fn chief_ambiguity(&self) -> Option<(Ambiguity, Option<PodId>)> {
        let (ambiguity, pods) = self.ambiguities.iter().max_by_key(|(_, pods)| pods.values().sum::<u64>())?;
        Some((*ambiguity, *pods.iter().max_by_key(|(_, count)| **count)?.0))
    }
}

impl LossesByCause {
    pub fn enter(&mut self, timeline: &Timeline, loss: &Loss, place: &Placement) {
        let losses = self.of(of_loss(timeline, loss, place), place.pod);
        losses.all.add(loss);
        if let Some(pod) = place.pod {
            losses.pods.entry(pod).or_default().add(loss);
        }
        if let Lost::Failed(outcome) = loss.how {
            *losses.outcomes.entry(outcome).or_default() += 1;
        }
        losses.statuses.extend(loss.status.filter(|_| loss.how == Lost::Failed(Outcome::Status)));
        losses.traffic.insert(loss.traffic_id);
        losses.has_inferred |= place.attribution == Attribution::Inferred;
    }

    /// Begins with the harms that are not of the traffic: kills, crashes and blocked steps.
    pub fn new(timeline: &Timeline) -> Self {
        let mut all = Self { causes: BTreeMap::new() };
        for stop in timeline.judged_stops().filter_map(|stop| Stop::of(timeline, stop.id)) {
            let id = stop.termination.id;
            if stop.termination.killed == Some(true) {
                let losses = all.of(kill::of_kill(&stop), Some(id));
                losses.all.harms.killed += 1;
                losses.pods.entry(id).or_default().harms.killed += 1;
            }
            if stop.termination.crashed == Some(true) {
                let losses = all.of(Diagnosis::Found(Cause::Crashed), Some(id));
                losses.all.harms.crashed += 1;
                losses.pods.entry(id).or_default().harms.crashed += 1;
            }
            if stop.termination.dropped_holds().is_some() {
                let losses = all.of(Diagnosis::Found(Cause::HardStop), Some(id));
                losses.all.harms.holds_dropped += 1;
                losses.pods.entry(id).or_default().harms.holds_dropped += 1;
            }
        }
        let facts = &timeline.facts;
        for step in facts.steps.iter().filter(|step| step.problem.is_some()) {
            // A step that got its evictions through in the end has failed for another reason.
            let stayed = |refusal: &&Refusal| {
                let deleted = refusal.pod.and_then(|pod| facts.pods[pod].deleted);
                refusal.step == step.step && deleted.is_none_or(|deleted| step.ended.is_some_and(|end| deleted > end))
            };
            if let Some(refusal) = facts.refusals.iter().rfind(stayed) {
                let losses = all.of(Diagnosis::Found(Cause::EvictionBlocked), None);
                losses.all.harms.blocked_steps += 1;
                losses.refusal.get_or_insert_with(|| refusal.clone());
            }
        }
        all
    }

    fn of(&mut self, diagnosis: Diagnosis, pod: Option<PodId>) -> &mut Losses {
        let losses = self.causes.entry(diagnosis.cause()).or_default();
        if let Diagnosis::Undetermined(ambiguity) = diagnosis {
            *losses.ambiguities.entry(ambiguity).or_default().entry(pod).or_default() += 1;
        }
        losses
    }

    /// The worst first.
    pub fn causes_at(&self, pod: PodId) -> Vec<Cause> {
        let harm_at =
            |(cause, losses): (&Cause, &Losses)| Some((Reverse(losses.pods.get(&pod)?.harms.total()), *cause));
        let causes: BTreeSet<_> = self.causes.iter().filter_map(harm_at).collect();
        causes.into_iter().map(|(_, cause)| cause).collect()
    }
}
