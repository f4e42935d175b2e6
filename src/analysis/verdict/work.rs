//! What keeps a run with `work` from passing, and what a run leaves untested of jobs.

use crate::analysis::checks::Checks;
use crate::analysis::inference::{Timeline, Unsettled};
use crate::history::{TrafficId, WorkFacts};
use crate::model::{JobState, Milestone};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WorkDoubt {
    /// Jobs were accepted in the warm-up, and none was seen to reach this. `problem` is that of the last asking.
    NeverSeen {
        traffic: TrafficId,
        milestone: Milestone,
        problem: Option<String>,
    },
    LogGap {
        pod: String,
        reason: String,
    },
    /// The asking after the deadline failed.
    Unanswered {
        traffic: TrafficId,
        milestone: Milestone,
        problem: Option<String>,
    },
    Open {
        traffic: TrafficId,
        why: Unsettled,
    },
    /// `has_pods` says whether any of its jobs was tied to a pod.
    NeverReached {
        traffic: TrafficId,
        has_pods: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UntestedWork {
    /// The workload has no port, and the scenario no `work`.
    NoneSent,
    /// A traffic group with no `work` was answered with 202.
    Accepted(TrafficId),
    /// `has_pods` says whether any job was tied to a pod.
    NoneAtSignal { has_pods: bool },
}

/// In place of the plain doubt, for a traffic group whose warm-up failed though its jobs were accepted.
pub fn never_seen(timeline: &Timeline, traffic: TrafficId) -> Option<WorkDoubt> {
    let (work, told) = (timeline.facts.run.work_of(traffic)?, &timeline.facts.jobs);
    let is_missing =
        |milestone: &Milestone| !told.sightings.iter().any(|it| (it.traffic, it.milestone) == (traffic, *milestone));
    let milestone =
        work.has_started.then_some(Milestone::Started).into_iter().chain([Milestone::Done]).find(is_missing)?;
    let problem = told.answers.get(&(traffic, milestone)).and_then(|answer| answer.problem.clone());
    told.sent.iter().any(|it| it.traffic == traffic && it.accepted).then_some(WorkDoubt::NeverSeen {
        traffic,
        milestone,
        problem,
    })
}

pub fn doubts(timeline: &Timeline, checks: &Checks) -> Vec<WorkDoubt> {
    let facts = &timeline.facts;
    let gaps =
        facts.jobs.log_gaps.iter().map(|(pod, reason)| WorkDoubt::LogGap { pod: pod.clone(), reason: reason.clone() });
    let mut doubts: Vec<_> = gaps.collect();
    for work in facts.run.work.iter().filter(|_| facts.judges(timeline.end)) {
        let (traffic, open) = (work.traffic, timeline.work.unsettled.get(&work.traffic).copied());
        let asked = [(Milestone::Done, !work.logs_done), (Milestone::Queued, open.is_some())];
        for (milestone, _) in asked.into_iter().filter(|(_, matters)| *matters && facts.jobs.deadline.is_some()) {
            let answer = facts.jobs.answers.get(&(traffic, milestone));
            if answer.map_or(milestone == Milestone::Done, |answer| !answer.is_last || answer.problem.is_some()) {
                let problem = answer.and_then(|answer| answer.problem.clone());
                doubts.push(WorkDoubt::Unanswered { traffic, milestone, problem });
            }
        }
        doubts.extend(open.map(|why| WorkDoubt::Open { traffic, why }));
        doubts.extend(never_reached(timeline, checks, work));
    }
    doubts
}

/// With no pod known, a job must still have been some pod's, so it is enough that every pod was stopped.
fn never_reached(timeline: &Timeline, checks: &Checks, &WorkFacts { traffic, .. }: &WorkFacts) -> Option<WorkDoubt> {
    let had_jobs = |pod: usize| timeline.work.pods[pod].traffic.contains(&traffic);
    let has_pods = (0..timeline.stops.len()).any(had_jobs);
    let mut first_pods = timeline.facts.pods.iter().zip(&timeline.stops).filter(|(pod, _)| !pod.is_new);
    let is_reached = timeline.judged_stops().any(|stop| had_jobs(stop.id))
        || checks.traffic[usize::from(traffic)].touched_termination
        || !has_pods && first_pods.all(|(_, stop)| stop.is_some());
    (!is_reached && !checks.terminations.is_empty()).then_some(WorkDoubt::NeverReached { traffic, has_pods })
}

pub fn untested(timeline: &Timeline, checks: &Checks) -> Vec<UntestedWork> {
    let (run, work) = (&timeline.facts.run, &timeline.work);
    if run.work.is_empty() {
        let accepted = checks.traffic.iter().zip(0..).filter(|(group, _)| group.has_deferred);
        let accepted = accepted.map(|(_, traffic)| UntestedWork::Accepted(traffic)).take(1);
        return accepted.chain(run.is_portless.then_some(UntestedWork::NoneSent)).collect();
    }
    let is_tested = timeline.judged_stops().any(|stop| work.pods[stop.id].at_signal > 0)
        || work.jobs.iter().any(|job| job.state == JobState::Lost);
    let has_pods = work.pods.iter().any(|pod| !pod.traffic.is_empty());
    Vec::from_iter((!is_tested && !checks.terminations.is_empty()).then_some(UntestedWork::NoneAtSignal { has_pods }))
}
