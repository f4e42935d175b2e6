//! What summary.json says of jobs.

use serde::{Deserialize, Serialize};

use super::Percentiles;
use crate::analysis::{self, GroupWork, JobCounts, PodWork, WorkSummary};
use crate::model::milliseconds;

/// Of the run, or of one traffic group.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    #[serde(flatten)]
    pub counts: JobCounts,
    /// From when a job was scheduled until it was first done.
    pub delay: Option<Percentiles>,
    /// From a job's start to its end.
    pub duration: Option<Percentiles>,
    /// Of the run: what a grace period has to cover.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub longest_job_ms: Option<f64>,
}

/// Of one termination.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StopWork {
    pub at_signal: u64,
    pub taken_after_signal: u64,
    pub lost: u64,
    pub repeated: u64,
}

impl Work {
    fn of<'a>(counts: JobCounts, groups: impl Iterator<Item = &'a GroupWork> + Clone) -> Self {
        let merged = |of: fn(&GroupWork) -> &analysis::Latencies| {
            let all = groups.clone().map(|group| of(group).clone()).reduce(|sum, more| sum + more)?;
            analysis::Percentiles::of(&all).map(Into::into)
        };
        Self { counts, delay: merged(|it| &it.delays), duration: merged(|it| &it.lengths), longest_job_ms: None }
    }
}

impl From<&WorkSummary> for Work {
    fn from(work: &WorkSummary) -> Self {
        Self { longest_job_ms: Some(milliseconds(work.longest)), ..Self::of(work.counts, work.traffic.values()) }
    }
}

impl From<&GroupWork> for Work {
    fn from(group: &GroupWork) -> Self {
        Self::of(group.counts, [group].into_iter())
    }
}

impl From<&PodWork> for StopWork {
    fn from(pod: &PodWork) -> Self {
        Self { at_signal: pod.at_signal, taken_after_signal: pod.taken_late, lost: pod.lost, repeated: pod.repeated }
    }
}
