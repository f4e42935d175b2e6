//! Every harm of a run, filed under its cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{Diagnosis, Puzzle, Stop, evidence, fix, kill, of_harm};
use crate::analysis::facts::Refusal;
use crate::analysis::harm::{Harm, Loss};
use crate::analysis::timeline::Timeline;
use crate::analysis::{Finding, Harms, Placement, PodId};
use crate::history::TrafficId;
use crate::model::{Attribution, Cause, Micros, Outcome};

#[derive(Default)]
pub struct Casebook {
    files: BTreeMap<Cause, File>,
}

/// The harms of one cause.
#[derive(Default)]
pub struct File {
    pub all: Entry,
    pub pods: BTreeMap<PodId, Entry>,
    pub outcomes: BTreeMap<Outcome, u64>,
    pub traffic: BTreeSet<TrafficId>,
    pub has_inferred: bool,
    /// With the pods at which each was met.
    pub puzzles: BTreeMap<Puzzle, BTreeMap<Option<PodId>, u64>>,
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
    fn add(&mut self, harm: &Harm) {
        *(if harm.is_cut() { &mut self.harms.cut } else { &mut self.harms.failed }) += 1;
        for (span, at) in [(&mut self.sent, harm.sent), (&mut self.ended, harm.ended)] {
            *span = Some(span.map_or((at, at), |(first, last)| (first.min(at), last.max(at))));
        }
        self.status = self.status.or(harm.status);
    }
}

impl File {
    /// The pod with the most harm.
    pub fn worst(&self) -> Option<(PodId, &Entry)> {
        self.pods.iter().min_by_key(|(_, entry)| Reverse(entry.harms.total())).map(|(pod, entry)| (*pod, entry))
    }

    /// The puzzle with the most harm, and its worst pod.
    pub fn chief_puzzle(&self) -> Option<(Puzzle, Option<PodId>)> {
        let (puzzle, pods) = self.puzzles.iter().max_by_key(|(_, pods)| pods.values().sum::<u64>())?;
        Some((*puzzle, *pods.iter().max_by_key(|(_, count)| **count)?.0))
    }
}

impl Casebook {
    pub fn enter(&mut self, timeline: &Timeline, harm: &Harm, place: &Placement) {
        let file = self.file(of_harm(timeline, harm, place), place.pod);
        file.all.add(harm);
        if let Some(pod) = place.pod {
            file.pods.entry(pod).or_default().add(harm);
        }
        if let Loss::Failed(outcome) = harm.loss {
            *file.outcomes.entry(outcome).or_default() += 1;
        }
        file.traffic.insert(harm.traffic_id);
        file.has_inferred |= place.attribution == Attribution::Inferred;
    }

    /// Enters the harms that are not of the traffic: kills and blocked steps.
    pub fn close(&mut self, timeline: &Timeline) {
        let killed = timeline.judged_stops().filter(|stop| stop.killed == Some(true));
        for stop in killed.filter_map(|stop| Stop::of(timeline, stop.id)) {
            let id = stop.termination.id;
            let file = self.file(kill::of_kill(&stop), Some(id));
            file.all.harms.killed += 1;
            file.pods.entry(id).or_default().harms.killed += 1;
        }
        let facts = &timeline.facts;
        for step in facts.steps.iter().filter(|step| step.problem.is_some()) {
            // A step that got its evictions through in the end has failed for another reason.
            let stayed = |refusal: &&Refusal| {
                let deleted = refusal.pod.and_then(|pod| facts.pods[pod].deleted);
                refusal.step == step.step && deleted.is_none_or(|deleted| step.ended.is_some_and(|end| deleted > end))
            };
            if let Some(refusal) = facts.refusals.iter().rfind(stayed) {
                let file = self.file(Diagnosis::Found(Cause::EvictionBlocked), None);
                file.all.harms.blocked_steps += 1;
                file.refusal.get_or_insert_with(|| refusal.clone());
            }
        }
    }

    fn file(&mut self, diagnosis: Diagnosis, pod: Option<PodId>) -> &mut File {
        let file = self.files.entry(diagnosis.cause()).or_default();
        if let Diagnosis::Undetermined(puzzle) = diagnosis {
            *file.puzzles.entry(puzzle).or_default().entry(pod).or_default() += 1;
        }
        file
    }

    pub fn findings(&self, timeline: &Timeline) -> Vec<Finding> {
        let finding = |(cause, file): (&Cause, &File)| {
            let (fix, yaml) = fix::of(timeline, *cause, file);
            let candidates: BTreeSet<_> = file.puzzles.keys().flat_map(|puzzle| puzzle.candidates()).collect();
            Finding {
                cause: *cause,
                evidence: evidence::of(timeline, *cause, file),
                fix,
                yaml,
                harms: file.all.harms,
                pods: file.pods.keys().copied().chain(file.refusal.as_ref().and_then(|it| it.pod)).collect(),
                candidates: candidates.into_iter().copied().collect(),
            }
        };
        let mut findings: Vec<_> = self.files.iter().map(finding).collect();
        findings.sort_by_key(|finding| Reverse(finding.harms.total()));
        findings
    }

    /// The worst first.
    pub fn causes_at(&self, pod: PodId) -> Vec<Cause> {
        let harm_at = |(cause, file): (&Cause, &File)| Some((Reverse(file.pods.get(&pod)?.harms.total()), *cause));
        let causes: BTreeSet<_> = self.files.iter().filter_map(harm_at).collect();
        causes.into_iter().map(|(_, cause)| cause).collect()
    }
}
