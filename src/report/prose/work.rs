//! What a run found of jobs, and what to change.

use super::figures::{counted, listed, number, secs};
use crate::analysis::{Analysis, JobCounts, WorkEvidence};

pub const STOP_TAKING: &str = "On the stop signal, cancel the consumer or leave the polling loop, finish the jobs in hand, and exit. If \
    it does, the signal does not reach it: start it with `exec`. A longer grace period will not help.";

/// As `524 jobs accepted: 357 done, 167 lost.`
pub fn totals(counts: JobCounts) -> String {
    let JobCounts { accepted, done, lost, repeated, restarted, queued, unknown } = counts;
    let some = |parts: &[(u64, &str)]| {
        Vec::from_iter(
            parts.iter().filter(|(count, _)| *count > 0).map(|(count, how)| format!("{} {how}", number(*count))),
        )
    };
    let marred = some(&[(repeated, "more than once"), (restarted, "after a fresh start")]).join(", ");
    let done = format!("{} done{}", number(done), if marred.is_empty() { marred } else { format!(" ({marred})") });
    let rest = some(&[(lost, "lost"), (queued, "still queued"), (unknown, "unknown")]);
    format!("{} accepted: {}.", counted(accepted, "job"), [vec![done], rest].concat().join(", "))
}

/// What follows `Every gate holds over 3 terminations`, for a run with jobs or with nothing sent.
pub fn passed(analysis: &Analysis) -> Option<String> {
    let Some(work) = &analysis.work else {
        return analysis.run.traffic.is_empty().then(|| ". No traffic was sent, and no work was tested.".into());
    };
    let (jobs, failed) = (counted(work.counts.accepted, "job"), analysis.judged.failed);
    let failed = if failed > 0 { format!(", and {} failed", counted(failed, "request")) } else { String::new() };
    Some(match work.counts.lost {
        0 => format!(": none of {jobs} was lost{failed}."),
        lost => format!(", though {} of {jobs} were lost{failed}.", number(lost)),
    })
}

pub fn proven(analysis: &Analysis) -> Option<String> {
    let had: Vec<_> =
        analysis.terminations.iter().filter_map(|stop| stop.work.as_ref()).map(|it| it.at_signal).collect();
    let (pods, signal) = (had.iter().filter(|jobs| **jobs > 0).count() as u64, analysis.run.stop_signal());
    (pods > 0).then(|| {
        format!(
            "The gates held for {} that {} had in hand at {signal}. The longest job took {}.",
            counted(had.iter().sum(), "job"),
            counted(pods, "pod"),
            secs(analysis.work.as_ref().map_or(0, |work| work.longest))
        )
    })
}

pub fn story(evidence: WorkEvidence, pod: &str, signal: &str) -> String {
    let end = |exited: Option<_>, killed: bool, code: Option<i32>| match (exited.map(secs), code) {
        (Some(at), _) if killed => format!("was killed {at} after {signal}"),
        (Some(at), Some(code)) => format!("exited with code {code}, {at} after {signal}"),
        (Some(at), None) => format!("exited {at} after {signal}"),
        (None, _) => "was stopped".into(),
    };
    match evidence {
        WorkEvidence::Dropped { begun, others, has_accepted, exited, killed, code } => {
            let held = match (has_accepted, begun) {
                (true, 0) => "that it had accepted",
                (true, _) => "that it had accepted and not begun",
                (false, _) => "on the way",
            };
            let jobs = [(begun, "that it had begun"), (others, held)].into_iter().filter(|(count, _)| *count > 0);
            let jobs = listed(jobs.map(|(count, how)| format!("{} {how}", counted(count, "job"))), "and");
            format!("{pod} {}, with {jobs}. No pod finished that work.", end(exited, killed, code))
        }
        WorkEvidence::Vanished { was_begun: true } => {
            format!("{pod} began jobs and never finished them, though nothing stopped it.")
        }
        WorkEvidence::Vanished { was_begun: false } => {
            "Jobs were accepted and never done, and no pod that stopped is known to have had them.".into()
        }
        WorkEvidence::Repeated { is_every_job: true, .. } => {
            "Every job that was done was named as done twice or more.".into()
        }
        WorkEvidence::Repeated { finished: Some(_), exited, killed, .. } => {
            format!("{pod} finished jobs and {}, and they were then done again.", end(exited, killed, None))
        }
        WorkEvidence::Repeated { finished: None, .. } => {
            "Jobs were done more than once, and no pod is known to have finished them as it stopped.".into()
        }
        WorkEvidence::Took { count, last, exited, killed } => format!(
            "{pod} went on taking jobs after {signal}: {}, the last {} after it. It {}.",
            number(count),
            secs(last),
            end(exited, killed, None)
        ),
        WorkEvidence::RanOn { killed } => format!(
            "{pod} ran on for all {} between {signal} and SIGKILL, with no work from this run and no sign of stopping.",
            secs(killed)
        ),
    }
}

pub fn fix(evidence: WorkEvidence) -> &'static str {
    match evidence {
        WorkEvidence::Dropped { killed: true, .. } => {
            "Raise the grace period above the longest job. So that a kill loses nothing, keep jobs in a broker and \
             acknowledge each only once it is done."
        }
        WorkEvidence::Dropped { has_accepted: true, .. } => {
            "On the stop signal, stop accepting, work off every job that was accepted, and only then exit. Or store \
             each job outside the pod before acknowledging it."
        }
        WorkEvidence::Dropped { .. } => {
            "On the stop signal, take no more jobs, finish or hand back those in hand, and only then exit. Acknowledge \
             a job only once it is done. If your broker hands jobs out again after a timeout, set `work.within` above it."
        }
        WorkEvidence::Vanished { .. } => {
            "Look for their ids, from work.csv, in the workers' logs. If a job can take that long, raise `work.within`."
        }
        WorkEvidence::Repeated { is_every_job: true, .. } => {
            "If `work.done` matches more than one line or field for a job, narrow it. If not, every worker gets every job."
        }
        WorkEvidence::Repeated { killed: true, .. } => {
            "Raise the grace period, so that the worker can acknowledge each job before SIGKILL. A broker can always \
             deliver twice, so make jobs safe to repeat as well."
        }
        WorkEvidence::Repeated { .. } => {
            "Acknowledge each finished job before closing the connection to the broker, and exit only after that. \
             A broker can always deliver twice, so make jobs safe to repeat as well."
        }
        WorkEvidence::Took { .. } => STOP_TAKING,
        WorkEvidence::RanOn { .. } => {
            "Make the stop signal reach the worker: start it with `exec` in a shell script, and install a handler, \
             since PID 1 has no default one. If it was busy with jobs of its own, add `work` to see that."
        }
    }
}
