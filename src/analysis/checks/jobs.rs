//! Jobs, counted and timed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::analysis::inference::{Job, Timeline};
use crate::analysis::support::latency::{self, FINE, Latencies};
use crate::history::TrafficId;
use crate::model::{JobState, Micros};

/// `accepted` is the sum of `done`, `lost`, `queued` and `unknown`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobCounts {
    pub accepted: u64,
    pub done: u64,
    pub lost: u64,
    /// Of those that are done, the ones that were done more than once.
    pub repeated: u64,
    /// And the ones that were begun more than once, and done once.
    pub restarted: u64,
    pub queued: u64,
    pub unknown: u64,
}

impl JobCounts {
    pub fn of<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> Self {
        let mut counts = Self::default();
        for job in jobs {
            *match job.state {
                JobState::Unaccepted => continue,
                JobState::Done | JobState::Repeated => &mut counts.done,
                JobState::Lost => &mut counts.lost,
                JobState::Queued => &mut counts.queued,
                JobState::Unknown => &mut counts.unknown,
            } += 1;
            counts.accepted += 1;
            counts.repeated += u64::from(job.state == JobState::Repeated);
            counts.restarted += u64::from(job.was_restarted());
        }
        counts
    }
}

#[derive(Debug, Clone)]
pub struct WorkSummary {
    pub counts: JobCounts,
    pub traffic: BTreeMap<TrafficId, GroupWork>,
    /// What a grace period has to cover.
    pub longest: Micros,
}

#[derive(Debug, Clone)]
pub struct GroupWork {
    pub counts: JobCounts,
    /// From when a job was scheduled until it was first done.
    pub delays: Latencies,
    /// From each start to its end.
    pub lengths: Latencies,
}

impl WorkSummary {
    /// None if the run had no `work`.
    pub fn of(timeline: &Timeline) -> Option<Self> {
        let work = &timeline.work;
        let group = |traffic: TrafficId| {
            let jobs =
                || work.jobs.iter().filter(move |job| job.traffic == traffic && job.state != JobState::Unaccepted);
            let [mut delays, mut lengths] = [FINE; 2].map(latency::empty);
            for job in jobs() {
                job.finished().into_iter().for_each(|done| latency::record(&mut delays, done.middle() - job.sent));
                job.runs.iter().filter_map(|run| run.length()).for_each(|length| latency::record(&mut lengths, length));
            }
            (traffic, GroupWork { counts: JobCounts::of(jobs()), delays, lengths })
        };
        let traffic: BTreeMap<_, _> = timeline.facts.run.work.iter().map(|it| group(it.traffic)).collect();
        (!traffic.is_empty()).then(|| Self { counts: JobCounts::of(&work.jobs), traffic, longest: work.longest })
    }
}
