//! What is recorded of the jobs of a traffic group with `work`.

use serde::{Deserialize, Serialize};

use super::TrafficId;
use crate::model::{Bounds, JobId, Micros, Milestone};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkFacts {
    pub traffic: TrafficId,
    pub has_started: bool,
    /// Whether `done` is read from the pods' logs, and not asked for.
    pub logs_done: bool,
    pub within: Micros,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum JobEvent {
    /// The request that carried it was `scheduled` then, and finished at this event.
    Sent { traffic: TrafficId, id: JobId, scheduled: Micros, accepted: bool },
    /// One generator has no job in flight, and will send no more.
    AllSent,
    /// An id is there once for each time that it reached the milestone. Only a log tells the pod.
    Seen { traffic: TrafficId, milestone: Milestone, ids: Vec<JobId>, uid: Option<String>, when: Bounds },
    /// A URL, a command or the broker was asked. It is told when the outcome changes, and after the deadline.
    Asked { traffic: TrafficId, milestone: Milestone, is_last: bool, problem: Option<String> },
    /// How many messages the broker held at the deadline, besides those whose jobs it named.
    Backlog { traffic: TrafficId, count: u64 },
    /// Lines of a pod's log may have been missed.
    LogGap { pod: String, reason: String },
    /// The wait for what was accepted is over.
    Deadline,
}
