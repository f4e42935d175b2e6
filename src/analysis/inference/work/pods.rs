//! What each pod did with jobs, above all as it stopped.

use std::collections::BTreeSet;

use super::job::{Job, JobRun, Tie};
use crate::analysis::events::Facts;
use crate::analysis::terminations::Phases;
use crate::history::TrafficId;
use crate::model::{JobState, MILLISECOND, Micros, Moment};

/// How long a worker may take to act on its signal, or on a job that it was waiting for.
const REACTION: Micros = 500 * MILLISECOND;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PodWork {
    /// The traffic groups whose jobs it provably had.
    pub traffic: BTreeSet<TrafficId>,
    /// Jobs that it had taken, and not finished, at its stop signal.
    pub at_signal: u64,
    /// Jobs that it began and never finished, whether or not another pod did.
    pub unfinished: u64,
    /// Jobs that it took well after its stop signal, and the time of the last.
    pub taken_late: u64,
    pub last_taken: Option<Micros>,
    /// Of those, the ones that it fetched: they were sent after the signal, and not to it.
    pub fetched_late: u64,
    /// Whether a job has come to it since its signal. A worker that waits on a broker, as Celery does, looks for the
    /// signal only when it wakes, so the job that wakes it is not late.
    was_woken: bool,
    pub lost: u64,
    pub repeated: u64,
}

/// A job that the pod itself had accepted before its signal is one that it owes, however late it gets to it.
fn is_late(job: &Job, run: &JobRun, signal: &Moment, is_from_broker: bool) -> bool {
    let is_anothers = is_from_broker || job.accepted_by.is_some_and(|pod| Some(pod) != run.pod);
    job.earliest_start(run) > signal.latest + REACTION && (is_anothers || job.sent > signal.latest)
}

pub fn enter(pods: &mut [PodWork], job: &Job, facts: &Facts, phases: &[Phases]) {
    let is_from_broker = facts.traffic(job.traffic).is_some_and(|traffic| traffic.protocol.is_broker());
    for run in &job.runs {
        let Some(id) = run.pod else { continue };
        let pod = &mut pods[id];
        pod.traffic.insert(job.traffic);
        pod.unfinished += u64::from(run.ended.is_none());
        let Some(signal) = &phases[id].signal else { continue };
        let is_own = job.accepted_by == Some(id);
        let taken = run.began.filter(|_| !is_own).map_or(job.answered, |began| began.middle());
        pod.at_signal += u64::from(taken <= signal.at && run.ended.is_none_or(|ended| ended.earliest > signal.at));
        let wakes = !is_own && job.sent > signal.latest && !std::mem::replace(&mut pod.was_woken, true);
        if is_late(job, run, signal, is_from_broker) && !(wakes && job.earliest_start(run) < job.answered + REACTION) {
            pod.taken_late += 1;
            pod.last_taken = pod.last_taken.max(Some(job.earliest_start(run)));
            let was_sent_elsewhere = is_from_broker || job.accepted_by.is_some() && !is_own;
            pod.fetched_late += u64::from(was_sent_elsewhere && job.sent > signal.latest + REACTION);
        }
    }
    if let Some((id, tie)) = job.pod {
        let pod = &mut pods[id];
        pod.lost += u64::from(job.state == JobState::Lost);
        pod.repeated += u64::from(job.state == JobState::Repeated);
        pod.traffic.extend((tie != Tie::Inferred).then_some(job.traffic));
        let was_held =
            |signal: Moment| job.answered <= signal.at && job.finished().is_none_or(|it| it.earliest > signal.at);
        pod.at_signal += u64::from(tie == Tie::Accepted && phases[id].signal.is_some_and(was_held));
    }
}
