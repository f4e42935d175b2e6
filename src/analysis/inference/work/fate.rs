//! What became of the jobs that were not done by the deadline. One is lost only if nothing else explains it.

use super::job::{Job, JobRun, Tie};
use crate::analysis::events::{Facts, PodId};
use crate::analysis::terminations::Termination;
use crate::history::WorkFacts;
use crate::model::{JobState, MILLISECOND, Micros, Milestone, MomentKind, SECOND};

/// From the end of one job until a worker is seen to be on the next.
const TURNAROUND: Micros = 500 * MILLISECOND;

/// Why jobs may yet be done, or may have been.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unsettled {
    /// The run did not wait for them, or missed some of what was said of them.
    Unseen,
    /// The broker still held them, or that many messages.
    Backlog,
    /// The workers were still finishing jobs at the deadline.
    Busy,
    /// A pod that still runs had begun one, and not long ago.
    Running,
    /// No later job was done either.
    Stalled,
}

pub struct Fates<'a> {
    facts: &'a Facts,
    stops: &'a [Option<Termination>],
    /// What holds for every job of the traffic group.
    all: Option<Unsettled>,
    are_all_queued: bool,
    is_queue_known: bool,
    longest_delay: Micros,
    /// When the last job to be done had been sent.
    newest_done: Option<Micros>,
}

impl<'a> Fates<'a> {
    pub fn new(facts: &'a Facts, stops: &'a [Option<Termination>], work: &WorkFacts, jobs: &[Job]) -> Self {
        let (told, traffic) = (&facts.jobs, work.traffic);
        let delays = || jobs.iter().filter_map(|job| Some(job.finished()?.latest - job.sent));
        let runs = || jobs.iter().flat_map(|job| &job.runs);
        // With no starts, the median delay has to stand for a job's length: the longest includes any backlog.
        let longest_job = runs().filter_map(|run| run.length()).max().unwrap_or_else(|| {
            let mut first: Vec<_> = delays().take(9).collect();
            first.sort_unstable();
            first.get(first.len() / 2).copied().unwrap_or(0)
        });
        let deadline = told.deadline.unwrap_or(facts.span.end);
        let is_running = |run: &JobRun| {
            run.ended.is_none()
                && run.pod.is_none_or(|pod| stops[pod].is_none())
                && run.began.is_some_and(|began| deadline - began.latest < 3 * longest_job + SECOND)
        };
        let is_answered =
            |milestone| told.answers.get(&(traffic, milestone)).map(|it| it.is_last && it.problem.is_none());
        let is_seen = told.deadline.is_some_and(|deadline| facts.judges(deadline))
            && (if work.logs_done { told.log_gaps.is_empty() } else { is_answered(Milestone::Done) == Some(true) })
            && is_answered(Milestone::Queued) != Some(false);
        let backlog = told.backlogs.get(&traffic).copied().unwrap_or(0);
        let all = [
            (!is_seen, Unsettled::Unseen),
            (backlog > 0, Unsettled::Backlog),
            (is_busy(jobs, work.has_started, longest_job, deadline), Unsettled::Busy),
            (
                jobs.iter().filter(|job| job.state != JobState::Unaccepted).flat_map(|job| &job.runs).any(is_running),
                Unsettled::Running,
            ),
        ];
        Self {
            facts,
            stops,
            all: all.into_iter().find(|(holds, _)| *holds).map(|(_, why)| why),
            are_all_queued: is_seen
                && jobs.iter().filter(|job| job.state == JobState::Unknown).count() as u64 <= backlog,
            is_queue_known: is_answered(Milestone::Queued) == Some(true),
            longest_delay: delays().max().unwrap_or(0),
            newest_done: jobs.iter().filter(|job| job.finished().is_some()).map(|job| job.sent).max(),
        }
    }

    /// Gives the job its state and its pod, and tells why if it stays open.
    pub fn settle(&self, job: &mut Job) -> Option<Unsettled> {
        let run = if job.is_open() { job.runs.last() } else { job.runs.first() }.copied();
        job.taken = run.and_then(|run| run.began.or(run.ended)).map_or(job.answered, |when| when.middle());
        job.pod = run.and_then(|run| run.pod).map(|pod| (pod, Tie::Log));
        if job.state == JobState::Queued {
            return Some(Unsettled::Backlog);
        }
        let has_gone = |pod: &PodId| self.stops[*pod].is_some();
        if job.state != JobState::Unknown {
            job.pod = job.pod.or(job.accepted_by.map(|pod| (pod, Tie::Accepted)));
            return None;
        }
        job.pod = job.pod.or(job.accepted_by.filter(has_gone).map(|pod| (pod, Tie::Accepted)));
        let is_orphan = job.pod.is_some_and(|(pod, _)| has_gone(&pod));
        let is_stalled = !is_orphan && run.is_none() && !self.is_queue_known && self.newest_done < Some(job.sent);
        let why = self.all.or(is_stalled.then_some(Unsettled::Stalled));
        match why {
            Some(_) if self.are_all_queued => job.state = JobState::Queued,
            Some(_) => {}
            None => {
                job.state = JobState::Lost;
                job.pod = job.pod.or_else(|| Some((self.suspect(job)?, Tie::Inferred)));
            }
        }
        why
    }

    /// The pod whose signal was nearest to the job's sending, unless any job would have been done long before that.
    fn suspect(&self, job: &Job) -> Option<PodId> {
        let exit =
            |stop: &Termination| stop.moments.get(&MomentKind::Exited).map_or(self.facts.span.end, |at| at.latest);
        let stops = self.stops.iter().flatten();
        let near = stops.filter(|stop| (stop.deleted - self.longest_delay - SECOND..=exit(stop)).contains(&job.sent));
        near.min_by_key(|stop| (stop.at(MomentKind::Signal).unwrap_or(stop.deleted) - job.sent).abs())
            .map(|stop| stop.id)
    }
}

/// Whether the workers can have been working off a backlog at the deadline.
fn is_busy(jobs: &[Job], has_started: bool, longest_job: Micros, deadline: Micros) -> bool {
    let last_sent = jobs.last().map_or(0, |job| job.sent);
    let runs = jobs.iter().flat_map(|job| &job.runs);
    let times = runs.flat_map(|run| [run.began.zip(Some(true)), run.ended.zip(Some(false))]).flatten();
    let mut since: Vec<_> =
        times.map(|(when, is_start)| (when.latest, is_start)).filter(|it| it.0 > last_sent).collect();
    since.sort_unstable();
    let last = since.last().map_or(last_sent, |(at, _)| *at);
    let one_job = longest_job * 5 / 4 + TURNAROUND;
    if has_started {
        // A worker may pause between jobs, and has shown for how long.
        let pause = since.windows(2).filter(|pair| pair[1].1).map(|pair| pair[1].0 - pair[0].0).max();
        deadline - last < pause.unwrap_or(0) * 3 / 2 + TURNAROUND
    } else {
        // Workers that were done one job's length after the last was sent had no backlog.
        deadline - if last <= last_sent + one_job { last_sent } else { last } < one_job
    }
}
