//! Why a run with `work` cannot pass, and what a run left untested of jobs.

use super::figures::{counted, setting, were};
use crate::analysis::{Analysis, Unsettled, UntestedWork, WorkDoubt};
use crate::history::{Run, TrafficId};
use crate::model::Milestone;

const KEEP_UP: &str = "Lower the rate to what the workers can do, or raise `work.within`.";

/// The reason, and what to change.
pub fn doubt(doubt: &WorkDoubt, analysis: &Analysis) -> (String, &'static str) {
    let name = |traffic: &TrafficId| analysis.run.traffic_name(*traffic);
    let counts = |traffic| {
        analysis.work.as_ref().and_then(|work| work.traffic.get(traffic)).map(|it| it.counts).unwrap_or_default()
    };
    let why = |problem: &Option<String>| problem.as_ref().map(|problem| format!(" ({problem})")).unwrap_or_default();
    match doubt {
        WorkDoubt::NeverSeen { traffic, milestone, problem } => (
            format!(
                "`work.{milestone}` of `{}` matched none of the {} accepted in the warm-up{}, so no pod was stopped",
                name(traffic),
                counted(counts(traffic).accepted, "job"),
                why(problem)
            ),
            "Check that a worker takes these jobs, and compare the pattern with what is printed. A log must be the \
             target's own, and not buffered (Python: PYTHONUNBUFFERED=1). For a slow first job, raise `warmup.timeout`.",
        ),
        WorkDoubt::LogGap { pod, reason } => (
            format!("The log of {pod} has a gap, which may hide jobs: {reason}"),
            "Run it again, or learn what is done from a `url` or an `exec`.",
        ),
        WorkDoubt::Unanswered { traffic, milestone, problem } => (
            format!("At the deadline, nothing told which jobs of `{}` were {milestone}{}", name(traffic), why(problem)),
            match milestone {
                Milestone::Queued => "Let the broker's user read the queue, or check `work.queued`.",
                Milestone::Started | Milestone::Done => {
                    "What `work.done` asks must outlive the pods, and answer in 10 s."
                }
            },
        ),
        WorkDoubt::Open { traffic, why } => {
            let open = were(counts(traffic).queued + counts(traffic).unknown, "job");
            let within = setting(analysis.run.work_of(*traffic).map_or(0, |work| work.within));
            let (state, change) = match why {
                Unsettled::Unseen => return (format!("{open} not seen to be done, and may or may not be lost"), ""),
                Unsettled::Backlog => ("the queue still had a backlog", KEEP_UP),
                Unsettled::Busy => ("the workers were still working off a backlog", KEEP_UP),
                Unsettled::Running => ("a pod may still have been at work on that", "Raise `work.within`."),
                Unsettled::Stalled => (
                    "no later job was either, so they may still be queued",
                    "Check that the new pods take jobs, or name those that wait with `work.queued`.",
                ),
            };
            (format!("{open} not done {within} after the last step, and {state}"), change)
        }
        WorkDoubt::NeverReached { traffic, has_pods: true } => {
            (format!("No pod that stopped had a job of `{}`", name(traffic)), "Raise its rate, or stop more pods.")
        }
        WorkDoubt::NeverReached { traffic, has_pods: false } => (
            format!("Nothing proves that a pod that stopped had a job of `{}`", name(traffic)),
            "Add `started: {log: ...}` to its `work`, or stop every pod, as a `rollout` does.",
        ),
    }
}

pub fn untested(untested: UntestedWork, run: &Run) -> String {
    const HOW: &str = "`work: {done: {log: \"done {{id}}\"}}`";
    let signal = run.stop_signal();
    match untested {
        UntestedWork::NoneSent => format!(
            "Work: no job was sent, so only how the pods stop was judged. Write a scenario whose traffic goes to the \
             worker's queue or API, with {HOW}."
        ),
        UntestedWork::Accepted(traffic) => format!(
            "Accepted work: `{}` was answered with 202, and nothing shows whether that work was then done. \
             In a scenario, put `{{{{id}}}}` in its request and add {HOW}.",
            run.traffic_name(traffic)
        ),
        UntestedWork::NoneAtSignal { has_pods: true } => {
            format!(
                "Jobs in hand: no pod had one at {signal}. Send jobs that take a second or more, or raise the rate."
            )
        }
        UntestedWork::NoneAtSignal { has_pods: false } => {
            format!(
                "Jobs in hand: nothing shows that a pod had one at {signal}. Add `started: {{log: ...}}` to `work`."
            )
        }
    }
}
