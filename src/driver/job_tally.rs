//! Which jobs are still owed: enough to end the warm-up and the last wait, and no part of the verdict.

use std::collections::{BTreeSet, HashSet};

use crate::history::{Happening, JobEvent, TrafficId};
use crate::model::{JobId, Micros, Milestone, micros};
use crate::scenario::Traffic;
use crate::stage::View;

#[derive(Debug, Default)]
pub struct JobTally {
    /// Generators that have started, and have not yet sent their last job.
    sending: usize,
    has_given_up: bool,
    accepting: BTreeSet<TrafficId>,
    reached: BTreeSet<(TrafficId, Milestone)>,
    owed: HashSet<(TrafficId, JobId)>,
    /// A log can tell of a job before the generator does.
    done: HashSet<(TrafficId, JobId)>,
    /// By the pod that logged its start, until that logs its end. It may be a second run of a job that is done.
    running: HashSet<(TrafficId, JobId, String)>,
}

impl JobTally {
    pub fn count(&mut self, what: &Happening) {
        match what {
            Happening::TrafficStarted => self.sending += 1,
            Happening::WarmedUp { unclean } => self.has_given_up = !unclean.is_empty(),
            Happening::Job(JobEvent::AllSent) => self.sending = self.sending.saturating_sub(1),
            &Happening::Job(JobEvent::Sent { traffic, id, accepted: true, .. }) => {
                self.accepting.insert(traffic);
                self.owed.extend(Some((traffic, id)).filter(|job| !self.done.contains(job)));
            }
            Happening::Job(JobEvent::Seen { traffic, milestone, ids, uid, .. }) => {
                self.reached.insert((*traffic, *milestone));
                ids.iter().for_each(|id| self.reach(*traffic, *id, *milestone, uid.clone()));
            }
            _ => {}
        }
    }

    fn reach(&mut self, traffic: TrafficId, id: JobId, milestone: Milestone, uid: Option<String>) {
        match milestone {
            Milestone::Queued => {}
            Milestone::Started => self.running.extend(uid.map(|uid| (traffic, id, uid))),
            Milestone::Done => {
                self.owed.remove(&(traffic, id));
                self.done.insert((traffic, id));
                match uid {
                    Some(uid) => drop(self.running.remove(&(traffic, id, uid))),
                    None => self.running.clear(),
                }
            }
        }
    }

    /// Whether each milestone that the group is to show has been seen once.
    pub fn is_followed(&self, id: TrafficId, group: &Traffic) -> bool {
        group
            .witnesses()
            .all(|(milestone, _)| milestone == Milestone::Queued || self.reached.contains(&(id, milestone)))
    }

    /// How long its warm-up may take. The first job may be a long one, unless it is known not to have begun.
    pub fn patience(&self, id: TrafficId, group: &Traffic, timeout: Micros) -> Option<Micros> {
        let work = group.work.as_ref()?;
        let has_begun = work.started.is_none() || self.reached.contains(&(id, Milestone::Started));
        Some(if has_begun && self.accepting.contains(&id) { timeout.max(micros(work.within)) } else { timeout })
    }

    pub fn are_all_sent(&self) -> bool {
        self.sending == 0
    }

    pub fn are_settled(&self, view: &View) -> bool {
        let has_gone = |(_, _, uid): &(_, _, String)| view.pods.get(uid).is_none_or(|pod| pod.gone);
        self.has_given_up || self.owed.is_empty() && self.running.iter().all(has_gone)
    }
}
