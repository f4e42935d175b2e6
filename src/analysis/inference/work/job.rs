//! One job, from its sending to each of its runs.

use crate::analysis::events::{PodId, Sent, Sighting};
use crate::history::TrafficId;
use crate::model::{Bounds, JobId, JobState, Micros, Milestone, Phase};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job {
    pub id: JobId,
    pub traffic: TrafficId,
    /// When its request was scheduled, and when that ended.
    pub sent: Micros,
    pub answered: Micros,
    pub state: JobState,
    /// The pod that acknowledged it, where that is proven.
    pub accepted_by: Option<PodId>,
    /// In order of their start.
    pub runs: Vec<JobRun>,
    /// The pod that lost it, or else the first to run it.
    pub pod: Option<(PodId, Tie)>,
    /// When that pod took it up, and what the pod was doing then.
    pub taken: Micros,
    pub phase: Phase,
}

/// One go at a job. It has a start, an end or both.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct JobRun {
    pub pod: Option<PodId>,
    pub began: Option<Bounds>,
    pub ended: Option<Bounds>,
}

/// How a job's pod is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Tie {
    Log,
    /// The pod acknowledged it, and no pod is known to have begun it.
    Accepted,
    /// From timing alone, which proves nothing.
    Inferred,
}

impl Job {
    /// The sightings are its own, with its starts before its ends.
    pub fn new(sent: &Sent, accepted_by: Option<PodId>, sightings: &[Sighting]) -> Self {
        let (mut runs, mut is_queued) = (Vec::<JobRun>::new(), false);
        for &Sighting { milestone, pod, when, .. } in sightings {
            // An answer can be the first to name a job long after it was sent, and no job is older than its sending.
            let when = Bounds { earliest: when.earliest.max(sent.scheduled).min(when.latest), ..when };
            match milestone {
                Milestone::Queued => is_queued = true,
                Milestone::Started => runs.push(JobRun { pod, began: Some(when), ended: None }),
                Milestone::Done => {
                    let fits = |run: &JobRun| run.ended.is_none() && run.pod.zip(pod).is_none_or(|(a, b)| a == b);
                    let had_begun = |run: &JobRun| run.began.is_some_and(|began| began.earliest <= when.latest);
                    match runs.iter().rposition(|run| fits(run) && had_begun(run)).or(runs.iter().position(fits)) {
                        Some(at) => runs[at] = JobRun { pod: runs[at].pod.or(pod), ended: Some(when), ..runs[at] },
                        None => runs.push(JobRun { pod, began: None, ended: Some(when) }),
                    }
                }
            }
        }
        let state = match runs.iter().filter(|run| run.ended.is_some()).count() {
            _ if !sent.accepted => JobState::Unaccepted,
            0 if is_queued => JobState::Queued,
            0 => JobState::Unknown,
            1 => JobState::Done,
            _ => JobState::Repeated,
        };
        let &Sent { id, traffic, scheduled, answered, .. } = sent;
        let (pod, taken, phase) = (None, answered, Phase::Unknown);
        Self { id, traffic, sent: scheduled, answered, state, accepted_by, runs, pod, taken, phase }
    }

    pub fn starts(&self) -> usize {
        self.runs.iter().filter(|run| run.began.is_some()).count()
    }

    pub fn ends(&self) -> impl Iterator<Item = Bounds> {
        self.runs.iter().filter_map(|run| run.ended)
    }

    /// When it was first done.
    pub fn finished(&self) -> Option<Bounds> {
        self.ends().min_by_key(|ended| ended.latest)
    }

    /// Whether a run of it was cut short, and another then did it.
    pub fn was_restarted(&self) -> bool {
        self.state == JobState::Done && self.starts() > 1
    }

    /// Whether it was accepted, and neither done nor shown to be lost.
    pub fn is_open(&self) -> bool {
        matches!(self.state, JobState::Queued | JobState::Unknown)
    }

    /// The least time by which a pod can have taken up a run, even with no start in its log.
    pub fn earliest_start(&self, run: &JobRun) -> Micros {
        run.began.map_or(self.sent, |began| began.earliest)
    }
}

impl JobRun {
    pub fn length(&self) -> Option<Micros> {
        Some((self.ended?.middle() - self.began?.middle()).max(0))
    }
}
