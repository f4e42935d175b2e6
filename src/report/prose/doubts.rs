//! Why a run cannot pass, and what it did not test.

use super::figures::{counted, ended, listed, number, secs, were};
use super::{gates, routes, untested};
use crate::analysis::{Analysis, Doubt, WarmUpFailure};
use crate::history::{Run, TrafficId};
use crate::model::Outcome;
use crate::report::summary;

const AGAIN: &str = "Run it again.";
const GENERATOR: &str = "Lower the rate, give the generator more CPU, or add agents with `agent.replicas`.";

pub fn doubt(doubt: &Doubt, analysis: &Analysis) -> summary::Doubt {
    let run = &analysis.run;
    let name = |traffic: &TrafficId| run.traffic_name(*traffic);
    let facts = |traffic: &TrafficId| &run.traffic[usize::from(*traffic)];
    let gap = |reason: &str| (format!("The history has a gap: {reason}"), AGAIN);
    let (reason, change): (String, &str) = match doubt {
        Doubt::LoginFailed { name, reason } => (
            format!("The login `{name}` failed ({reason})"),
            "Check its path, its credentials and `take`. If it failed only while pods stopped, lower `every`, so that \
             the old token lasts meanwhile.",
        ),
        Doubt::FailedInWarmUp(traffic) if facts(traffic).protocol.is_broker() => (
            failed_in_warm_up(*traffic, analysis),
            "The broker must be reachable from where the traffic is sent: on a cluster, from a pod.",
        ),
        Doubt::FailedInWarmUp(traffic) => (
            failed_in_warm_up(*traffic, analysis),
            "Check the traffic group's path, protocol and `expect`; raise `warmup.timeout` for a slow start, \
             or set `warmup.tolerate` for a background error rate.",
        ),
        Doubt::WarmUpNeverEnded => ("The history has no end of the warm-up, so nothing was judged".into(), AGAIN),
        Doubt::Interrupted => ("The run was interrupted".into(), "Run it again, to its end."),
        Doubt::Broke { error } => (format!("The run broke off: {error}"), ""),
        Doubt::NoEnd => ("The history stops short: the driver died, or the file was cut".into(), AGAIN),
        Doubt::StepUnfinished { step, problem } => {
            let why = problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
            (format!("Step {} did not finish{why}", numbered(*step, run)), "")
        }
        Doubt::StepNeverStarted { step } => (format!("Step {} never started", numbered(*step, run)), ""),
        Doubt::Gap { reason } => gap(reason),
        Doubt::CountMissing(traffic) => {
            gap(&format!("a generator never said how many requests of `{}` it had scheduled", name(traffic)))
        }
        Doubt::RecordsMissing { traffic, scheduled, recorded } => gap(&format!(
            "{} scheduled for `{}`, and {} recorded",
            were(*scheduled, "request"),
            name(traffic),
            number(*recorded)
        )),
        Doubt::Unsent { detail: Some(detail) }
            if run
                .traffic
                .iter()
                .zip(&analysis.traffic)
                .any(|(it, sum)| it.protocol.is_broker() && sum.requests.unsent > 0) =>
        {
            (
                format!("{} not submitted ({detail})", were(analysis.judged.unsent, "job")),
                "Mend the broker, or lower the rate.",
            )
        }
        Doubt::Unsent { detail } => {
            let detail = detail.as_ref().map(|detail| format!(" ({detail})")).unwrap_or_default();
            (format!("The generator could not send {}{detail}", counted(analysis.judged.unsent, "request")), GENERATOR)
        }
        Doubt::GeneratorStalled { longest, untrusted } => {
            let mut reason = format!("The generator stalled for {}, and may have missed a loss", secs(*longest));
            if *untrusted > 0 {
                reason += &format!(
                    "; what failed or was cut meanwhile ({}) is not held against the target",
                    number(*untrusted)
                );
            }
            (reason, GENERATOR)
        }
        Doubt::Work(doubt) => super::work_doubts::doubt(doubt, analysis),
        Doubt::NoSignalHandler => (
            format!(
                "The program has no handler for {}: it died at once here, but as a container's PID 1 it would run until SIGKILL",
                run.stop_signal()
            ),
            "Handle the stop signal. To see what a container does, add `--pid1`, and start the program as its image does.",
        ),
        Doubt::NoTarget => {
            ("The run has no target, so no termination was seen".into(), "Name a `target` to get a pass.")
        }
        Doubt::NoTermination => ("No pod terminated".into(), "Add a step that stops one, as `rollout`."),
        Doubt::NeverReachedATermination(traffic) => (
            format!("The traffic group `{}` never reached a terminating pod", name(traffic)),
            "Raise its rate, streams or `pool.size`, or stop more pods.",
        ),
        Doubt::NoPodKnown(traffic, why) => routes::unproven(*why, name(traffic)),
        Doubt::NeverAcrossSignal(traffic) if facts(traffic).protocol.is_stream() => (
            format!("No stream of `{}` was open when a pod got {}", name(traffic), run.stop_signal()),
            "Name a stream that stays open for a second or more.",
        ),
        Doubt::NeverAcrossSignal(traffic) => (
            format!("No request of `{}` was in flight when a pod got {}", name(traffic), run.stop_signal()),
            "Name a path that takes a second or more to answer. If this one does, the pod refused the request or reset \
             it unanswered: shorten the preStop sleep for one run, to see what it does to routed requests.",
        ),
        Doubt::CoverageMissing(missing) => {
            let names = listed(missing.iter().map(|it| format!("`{it}`")), "or");
            let changes: Vec<_> = missing.iter().map(|it| untested::how_to_cover(*it, analysis)).collect();
            (format!("No termination had the required coverage of {names}"), &changes.join(" "))
        }
        Doubt::Undecidable { gate } => {
            let result = &analysis.gates[*gate];
            (
                format!("The gate `{}` is undecidable: {}", result.gate, gates::observed(result, analysis)),
                gates::change(result),
            )
        }
    };
    summary::Doubt { reason: ended(&reason), change: change.into() }
}

pub fn numbered(step: usize, run: &Run) -> String {
    format!("{}{}", step + 1, run.steps.get(step).map(|step| format!(" ({step})")).unwrap_or_default())
}

fn failed_in_warm_up(traffic: TrafficId, analysis: &Analysis) -> String {
    let mut reason =
        format!("`{}` kept failing during warm-up, so no pod was stopped", analysis.run.traffic_name(traffic));
    if let Some(group) = analysis.traffic.get(usize::from(traffic)) {
        let lost = number(group.warmup.failed + group.warmup.unsent);
        reason += &format!(": {lost} of {} did not succeed", counted(group.warmup.scheduled, "request"));
        reason.extend(group.last_warmup_failure.as_ref().map(|failure| match failure {
            // A gRPC call can fail by its message, with the status OK.
            WarmUpFailure { outcome: Outcome::Status, status: Some(status @ 1..), .. } => {
                format!(" (last: status {status})")
            }
            WarmUpFailure { outcome, detail: Some(detail), .. } => format!(" (last: {outcome}: {detail})"),
            WarmUpFailure { outcome, .. } => format!(" (last: {outcome})"),
        }));
    }
    reason
}
