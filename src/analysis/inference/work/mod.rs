//! Every job of a run, and each pod's part in them.

mod fate;
mod job;
mod pods;

use std::collections::{BTreeMap, HashMap};

pub use fate::Unsettled;
pub use job::{Job, Tie};
pub use pods::PodWork;

use self::fate::Fates;
use crate::analysis::events::{Facts, PodId};
use crate::analysis::terminations::{Phases, Termination};
use crate::history::{Record, Replay, Request, TrafficId};
use crate::model::{JobState, Micros};

#[derive(Debug, Clone, Default)]
pub struct Work {
    /// By traffic group, and then in order of sending. Those of the warm-up are owed like any other.
    pub jobs: Vec<Job>,
    /// For each traffic group that has open jobs, the chief reason.
    pub unsettled: BTreeMap<TrafficId, Unsettled>,
    /// By pod.
    pub pods: Vec<PodWork>,
    /// The longest that a pod has needed to see a job through. A grace period has to cover it.
    pub longest: Micros,
}

impl Work {
    /// `acceptor` gives the pod that answered a request, where that is proven.
    pub fn read(
        history: &impl Replay,
        facts: &Facts,
        stops: &[Option<Termination>],
        phases: &[Phases],
        acceptor: impl Fn(&Request) -> Option<PodId>,
    ) -> Self {
        let mut work = Self { pods: vec![PodWork::default(); stops.len()], ..Self::default() };
        if facts.run.work.is_empty() {
            return work;
        }
        let mut acceptors = HashMap::new();
        history.replay(&mut |record| {
            if let Record::Request(request) = record
                && facts.run.work_of(request.traffic).is_some()
            {
                acceptors
                    .extend(acceptor(request).map(|pod| ((request.traffic, request.scheduled, request.finished), pod)));
            }
        });
        let mut sightings = facts.jobs.sightings.clone();
        sightings.sort_by_key(|it| (it.traffic, it.id, it.milestone, it.when.latest));
        for group in &facts.run.work {
            let first = work.jobs.len();
            work.jobs.extend(facts.jobs.sent.iter().filter(|sent| sent.traffic == group.traffic).map(|sent| {
                let own = &sightings[sightings.partition_point(|it| (it.traffic, it.id) < (sent.traffic, sent.id))..];
                let own = &own[..own.partition_point(|it| (it.traffic, it.id) == (sent.traffic, sent.id))];
                Job::new(sent, acceptors.get(&(sent.traffic, sent.scheduled, sent.answered)).copied(), own)
            }));
            let jobs = &mut work.jobs[first..];
            jobs.sort_by_key(|job| job.sent);
            let fates = Fates::new(facts, stops, group, jobs);
            work.unsettled
                .extend(jobs.iter_mut().filter_map(|job| fates.settle(job)).min().map(|why| (group.traffic, why)));
        }
        for job in &mut work.jobs {
            job.phase = job.pod.map_or(job.phase, |(pod, _)| phases[pod].at(job.taken));
            pods::enter(&mut work.pods, job, facts, phases);
        }
        work.longest = work.jobs.iter().filter_map(need).max().unwrap_or(0);
        work
    }
}

/// A pod that works off its own queue needs the job's wait as well. With no start known, the wait cannot be told apart.
fn need(job: &Job) -> Option<Micros> {
    let run = job.runs.iter().find(|run| run.ended.is_some()).filter(|_| job.state != JobState::Unaccepted)?;
    let is_its_own = job.accepted_by.is_some() && job.accepted_by == run.pod;
    run.length().filter(|_| !is_its_own).or(Some(run.ended?.middle() - job.sent))
}
