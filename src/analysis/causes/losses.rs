//! Every harm of a run, under its cause.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::ambiguity::Ambiguity;
use super::case::Diagnosis;
use super::harms::{Code, Harms, SlowRequests, Slowness};
use super::rules::of_loss;
use super::stop::Stop;
use super::{kill, steady, work, wrapper};
use crate::analysis::events::{PodId, Refusal};
use crate::analysis::inference::{Loss, Lost, Placement, Tie, Timeline};
use crate::analysis::terminations::Crash;
use crate::history::{Stray, TrafficId};
use crate::model::{Attribution, Cause, JobState, Micros, Outcome};

#[derive(Debug, Clone)]
pub struct LossesByCause {
    pub causes: BTreeMap<Cause, Losses>,
    /// By traffic group, the time from which every pod failed it.
    pub turns: Vec<Option<Micros>>,
    /// Each cause whose harms are counted under another.
    folded: BTreeMap<Cause, Cause>,
}

/// The harms of one cause.
#[derive(Debug, Clone, Default)]
pub struct Losses {
    pub all: Entry,
    pub pods: BTreeMap<PodId, Entry>,
    pub outcomes: BTreeMap<Outcome, u64>,
    pub codes: BTreeSet<Code>,
    pub stream_codes: BTreeSet<Code>,
    pub traffic: BTreeSet<TrafficId>,
    pub has_inferred: bool,
    /// With the pods at which each was met.
    pub ambiguities: BTreeMap<Ambiguity, BTreeMap<Option<PodId>, u64>>,
    pub refusal: Option<Refusal>,
    pub stray: Option<Stray>,
    /// At the worst pod, if slow requests are all the harm.
    pub slowest: Option<Slowness>,
    /// The worst pod before another cause's harms were added, whose evidence is of that cause.
    own_worst: Option<PodId>,
}

#[derive(Debug, Default, Clone, Copy)]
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
        let pods = self.pods.iter().filter(|(pod, _)| self.own_worst.is_none_or(|own| own == **pod));
        pods.min_by_key(|(_, entry)| Reverse(entry.harms.total())).map(|(pod, entry)| (*pod, entry))
    }

    /// The ambiguity with the most harm, and its worst pod.
    pub fn chief_ambiguity(&self) -> Option<(Ambiguity, Option<PodId>)> {
        let (ambiguity, pods) = self.ambiguities.iter().max_by_key(|(_, pods)| pods.values().sum::<u64>())?;
        Some((*ambiguity, *pods.iter().max_by_key(|(_, count)| **count)?.0))
    }
}

impl LossesByCause {
    fn diagnose(&self, timeline: &Timeline, loss: &Loss, place: &Placement) -> Diagnosis {
        if steady::came_of_turn(self.turns[usize::from(loss.traffic_id)], loss) {
            return Diagnosis::Found(Cause::SteadyStateErrors);
        }
        of_loss(timeline, loss, place)
    }

    /// The finding that a loss is counted in.
    pub fn cause_of(&self, timeline: &Timeline, loss: &Loss, place: &Placement) -> Cause {
        let cause = self.diagnose(timeline, loss, place).cause();
        self.folded.get(&cause).copied().unwrap_or(cause)
    }

    pub fn enter(&mut self, timeline: &Timeline, loss: &Loss, place: &Placement) {
        let diagnosis = self.diagnose(timeline, loss, place);
        let losses = self.of(diagnosis, place.pod);
        losses.all.add(loss);
        if diagnosis.cause() == Cause::StrayEndpoint {
            let stray = steady::stray_of(timeline, loss, place.pod.is_some());
            losses.has_inferred |= stray.is_some_and(|stray| loss.backend != Some(stray.address));
            losses.stray = losses.stray.take().or_else(|| stray.cloned());
        } else if let Some(pod) = place.pod {
            losses.has_inferred |= place.attribution == Attribution::Inferred;
            losses.pods.entry(pod).or_default().add(loss);
        }
        if let Lost::Failed(outcome) = loss.how {
            *losses.outcomes.entry(outcome).or_default() += 1;
        }
        if loss.is_cut() { &mut losses.stream_codes } else { &mut losses.codes }.extend(Code::of(loss));
        losses.traffic.insert(loss.traffic_id);
    }

    pub fn enter_slow(&mut self, diagnosis: Diagnosis, pods: SlowRequests) {
        let Some((&(worst, _), &(_, slowest))) = pods.iter().max_by_key(|(_, (count, _))| *count) else { return };
        let is_all = !self.causes.contains_key(&diagnosis.cause());
        let losses = self.of(diagnosis, worst);
        losses.own_worst = losses.worst().map(|(pod, _)| pod).or(worst.filter(|_| is_all));
        losses.slowest = is_all.then_some(slowest);
        for ((pod, traffic), (count, _)) in pods {
            losses.all.harms.slow += count;
            losses.traffic.insert(traffic);
            if let Some(pod) = pod {
                losses.pods.entry(pod).or_default().harms.slow += count;
            }
        }
    }

    /// Counts the harms of one cause under another, whose evidence stays its own.
    pub fn fold(&mut self, part: Cause, whole: Cause) {
        let (Some(more), Some(losses)) = (self.causes.remove(&part), self.causes.get_mut(&whole)) else { return };
        losses.own_worst = losses.worst().map(|(pod, _)| pod);
        losses.all.harms += more.all.harms;
        for (pod, entry) in more.pods {
            losses.pods.entry(pod).or_default().harms += entry.harms;
        }
        for (outcome, count) in more.outcomes {
            *losses.outcomes.entry(outcome).or_default() += count;
        }
        losses.codes.extend(more.codes);
        losses.stream_codes.extend(more.stream_codes);
        losses.traffic.extend(more.traffic);
        losses.has_inferred |= more.has_inferred;
        self.folded.values_mut().filter(|cause| **cause == part).for_each(|cause| *cause = whole);
        self.folded.insert(part, whole);
    }

    /// Begins with the harms that are not of the traffic: kills, crashes, jobs and blocked steps.
    pub fn new(timeline: &Timeline) -> Self {
        let turns = (0..).zip(&timeline.facts.run.traffic).map(|(id, _)| steady::turn_of(timeline, id)).collect();
        let mut all = Self { causes: BTreeMap::new(), turns, folded: BTreeMap::new() };
        for stop in timeline.judged_stops().filter_map(|stop| Stop::of(timeline, stop.id)) {
            let id = stop.termination.id;
            if stop.termination.killed == Some(true) {
                let losses = all.of(kill::of_kill(&stop), Some(id));
                losses.all.harms.killed += 1;
                losses.pods.entry(id).or_default().harms.killed += 1;
            }
            if stop.termination.crashed == Some(true) {
                let is_exit_code = stop.crash().is_some_and(|(it, crash)| it.serves && crash == Crash::Error);
                let cause = wrapper::left_early(&stop).filter(|_| is_exit_code).unwrap_or(Cause::Crashed);
                let losses = all.of(Diagnosis::Found(cause), Some(id));
                losses.all.harms.crashed += 1;
                losses.pods.entry(id).or_default().harms.crashed += 1;
            }
            if stop.termination.dropped_holds().is_some() {
                let losses = all.of(Diagnosis::Found(wrapper::left_early(&stop).unwrap_or(Cause::HardStop)), Some(id));
                losses.all.harms.holds_dropped += 1;
                losses.pods.entry(id).or_default().harms.holds_dropped += 1;
            }
        }
        for (job, cause) in timeline.work.jobs.iter().filter_map(|job| Some((job, work::of_job(timeline, job)?))) {
            let (losses, is_lost) = (all.of(Diagnosis::Found(cause), None), job.state == JobState::Lost);
            let harms = Harms { jobs_lost: is_lost.into(), jobs_repeated: (!is_lost).into(), ..Harms::default() };
            losses.all.harms += harms;
            losses.traffic.insert(job.traffic);
            if let Some((pod, tie)) = job.pod {
                losses.pods.entry(pod).or_default().harms += harms;
                losses.has_inferred |= tie == Tie::Inferred;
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
