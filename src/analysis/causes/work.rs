//! Why jobs were lost or done twice, and why a worker was killed.

use super::ambiguity::Ambiguity;
use super::case::Diagnosis;
use super::stop::{AT_ONCE, Stop};
use crate::analysis::events::PodId;
use crate::analysis::inference::{Job, Tie, Timeline};
use crate::model::{Cause, JobState, Micros, SECOND};

/// Times count from the pod's stop signal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkEvidence {
    /// Of the jobs that the pod lost, it had `begun` some, and is not known to have begun the `others`.
    Dropped {
        begun: u64,
        others: u64,
        has_accepted: bool,
        exited: Option<Micros>,
        killed: bool,
        code: Option<i32>,
    },
    /// No pod that stopped is known to have had them.
    Vanished {
        was_begun: bool,
    },
    /// `finished` is when the pod that stopped was done with the last of them.
    Repeated {
        finished: Option<Micros>,
        exited: Option<Micros>,
        killed: bool,
        is_every_job: bool,
    },
    Took {
        count: u64,
        last: Micros,
        exited: Option<Micros>,
        killed: bool,
    },
    /// A pod with no port had no job of this run, and showed no sign of having had the signal.
    RanOn {
        killed: Micros,
    },
}

pub fn of_job(timeline: &Timeline, job: &Job) -> Option<Cause> {
    match job.state {
        JobState::Repeated => Some(Cause::WorkRepeated),
        JobState::Lost if was_taken_late(timeline, job) => Some(Cause::TakesWorkWhileStopping),
        JobState::Lost => Some(Cause::WorkDropped),
        JobState::Unaccepted | JobState::Done | JobState::Queued | JobState::Unknown => None,
    }
}

/// Whether its pod went on taking jobs after the signal, and this was one of them.
fn was_taken_late(timeline: &Timeline, job: &Job) -> bool {
    job.pod.and_then(|(pod, _)| Stop::of(timeline, pod)).is_some_and(|stop| {
        let is_owed = job.accepted_by == Some(stop.termination.id) && job.sent < stop.signal.at;
        stop.work.taken_late > 0 && job.taken > stop.signal.at && !is_owed
    })
}

/// None if jobs do not explain the kill, and the pod has a port that may.
pub fn of_kill(stop: &Stop) -> Option<Diagnosis> {
    let work = stop.work;
    let reacted =
        || stop.pod.log.iter().any(|line| (stop.signal.earliest..stop.signal.latest + SECOND).contains(&line.at));
    if work.taken_late > 0 {
        Some(Diagnosis::Found(Cause::TakesWorkWhileStopping))
    } else if work.unfinished + work.lost + work.repeated > 0 {
        // A job that was done again had not been acknowledged, so the pod was not through with it.
        Some(Diagnosis::Found(Cause::GraceTooShort))
    } else if !stop.is_portless() {
        None
    } else if stop.may_have_had_jobs() || reacted() {
        Some(Diagnosis::Undetermined(Ambiguity::KilledWorker))
    } else {
        Some(Diagnosis::Found(Cause::SignalIgnored))
    }
}

/// None for a cause that is not of work. `worst` is the pod with the most of its harm.
pub fn evidence(timeline: &Timeline, cause: Cause, worst: Option<PodId>) -> Option<WorkEvidence> {
    let stop = worst.and_then(|pod| Stop::of(timeline, pod));
    let since_signal = |at: Micros| Some(at - stop?.signal.at);
    let (exited, killed) = (stop.and_then(|stop| since_signal(stop.exited?.at)), stop.and_then(|stop| stop.kill()));
    let is_its = |job: &&Job| job.pod.map(|(pod, _)| pod) == worst && of_job(timeline, job) == Some(cause);
    let jobs = || timeline.work.jobs.iter().filter(is_its);
    let begun = || jobs().filter(|job| job.starts() > 0).count() as u64;
    Some(match (cause, stop) {
        (Cause::WorkDropped, None) => WorkEvidence::Vanished { was_begun: begun() > 0 },
        (Cause::WorkDropped, Some(stop)) => WorkEvidence::Dropped {
            begun: begun(),
            others: jobs().count() as u64 - begun(),
            has_accepted: jobs().any(|job| matches!(job.pod, Some((_, Tie::Accepted)))),
            exited,
            killed: killed.is_some(),
            code: stop.serving.exit_code,
        },
        (Cause::WorkRepeated, _) => WorkEvidence::Repeated {
            finished: jobs()
                .filter_map(|job| since_signal(job.finished()?.middle()))
                .max()
                .filter(|at| *at > -10 * AT_ONCE),
            exited,
            killed: killed.is_some(),
            is_every_job: timeline.work.jobs.iter().all(|job| job.state != JobState::Done),
        },
        (Cause::TakesWorkWhileStopping, Some(stop)) => WorkEvidence::Took {
            count: stop.work.taken_late,
            last: since_signal(stop.work.last_taken?)?,
            exited,
            killed: killed.is_some(),
        },
        (Cause::SignalIgnored, Some(stop)) if stop.is_portless() => {
            WorkEvidence::RanOn { killed: since_signal(killed?)? }
        }
        _ => return None,
    })
}
