//! What the events say of jobs.

use std::collections::BTreeMap;

use super::pod::PodId;
use crate::history::{JobEvent, TrafficId};
use crate::model::{Bounds, JobId, Micros, Milestone};

#[derive(Debug, Clone, Default)]
pub struct JobFacts {
    pub sent: Vec<Sent>,
    pub sightings: Vec<Sighting>,
    /// The last that was told of each.
    pub answers: BTreeMap<(TrafficId, Milestone), Answer>,
    pub backlogs: BTreeMap<TrafficId, u64>,
    /// By the pod's name.
    pub log_gaps: BTreeMap<String, String>,
    pub deadline: Option<Micros>,
}

#[derive(Debug, Clone, Copy)]
pub struct Sent {
    pub traffic: TrafficId,
    pub id: JobId,
    pub scheduled: Micros,
    pub answered: Micros,
    pub accepted: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Sighting {
    pub traffic: TrafficId,
    pub id: JobId,
    pub milestone: Milestone,
    pub pod: Option<PodId>,
    pub when: Bounds,
}

#[derive(Debug, Clone)]
pub struct Answer {
    pub is_last: bool,
    pub problem: Option<String>,
}

impl JobFacts {
    pub(super) fn take(&mut self, at: Micros, event: &JobEvent, pod_of: impl Fn(&str) -> Option<PodId>) {
        match *event {
            JobEvent::Sent { traffic, id, scheduled, accepted } => {
                self.sent.push(Sent { traffic, id, scheduled, answered: at, accepted });
            }
            JobEvent::Seen { traffic, milestone, ref ids, ref uid, when } => {
                let pod = uid.as_deref().and_then(pod_of);
                self.sightings.extend(ids.iter().map(|&id| Sighting { traffic, id, milestone, pod, when }));
            }
            JobEvent::Asked { traffic, milestone, is_last, ref problem } => {
                self.answers.insert((traffic, milestone), Answer { is_last, problem: problem.clone() });
            }
            JobEvent::Backlog { traffic, count } => drop(self.backlogs.insert(traffic, count)),
            JobEvent::LogGap { ref pod, ref reason } => drop(self.log_gaps.insert(pod.clone(), reason.clone())),
            JobEvent::Deadline => self.deadline = Some(at),
            JobEvent::AllSent => {}
        }
    }
}
