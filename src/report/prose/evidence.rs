//! A finding's evidence: what happened at the pod that did most harm, in the run's own numbers, and then the total.

use std::cmp::Reverse;

use super::figures::{counted, ended, listed, number, secs, setting, were};
use crate::analysis::{Ambiguity, Analysis, Crash, Evidence, Finding, Harms};
use crate::model::{Cause, Outcome};

pub fn evidence(finding: &Finding, analysis: &Analysis) -> String {
    let pod = finding.worst.map_or("A pod", |pod| &analysis.pods[pod].name);
    let story = finding.evidence.as_ref().map(|evidence| story(evidence, pod, &analysis.run.stop_signal()));
    let is_of_pods = !matches!(finding.cause, Cause::CapacityGap | Cause::NodeWithoutEndpoint);
    let inferred =
        (finding.has_inferred && is_of_pods).then(|| "Timing alone ties some or all of this to its pod.".to_string());
    [story, total(finding, analysis, is_of_pods), inferred].into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn total(finding: &Finding, analysis: &Analysis, is_of_pods: bool) -> Option<String> {
    let Harms { failed, cut, killed, crashed, holds_dropped, .. } = finding.harms;
    let named = |outcome: &Outcome| match outcome {
        Outcome::Status if !finding.statuses.is_empty() => format!("status {}", listed(&finding.statuses, "or")),
        _ => outcome.to_string(),
    };
    let mut outcomes: Vec<_> = finding.outcomes.iter().collect();
    outcomes.sort_by_key(|(_, count)| Reverse(**count));
    let outcomes = match outcomes[..] {
        [(only, _)] => vec![named(only)],
        _ => outcomes.iter().map(|(outcome, count)| format!("{} {}", number(**count), named(outcome))).collect(),
    };
    let harms = [
        (failed > 0).then(|| format!("{} failed ({})", counted(failed, "request"), outcomes.join(", "))),
        (cut > 0).then(|| format!("{} cut", were(cut, "stream"))),
        (killed > 0).then(|| format!("{} killed", were(killed, "pod"))),
        (crashed > 0).then(|| format!("{} crashed", counted(crashed, "pod"))),
        (holds_dropped > 0).then(|| format!("{} dropped the requests held open", counted(holds_dropped, "pod"))),
    ];
    let harms = Some(listed(harms.into_iter().flatten(), "and")).filter(|harms| !harms.is_empty())?;
    let names = finding.traffic.iter().map(|id| format!("`{}`", analysis.run.traffic_name(*id)));
    let is_some_traffic = (1..analysis.run.traffic.len()).contains(&finding.traffic.len());
    let traffic = if is_some_traffic { format!("; only {} suffered", listed(names, "and")) } else { String::new() };
    Some(match finding.pods.len() {
        2.. if killed + crashed > 0 => format!("In all, {harms}{traffic}."),
        pods @ 2.. if is_of_pods => format!("Over {pods} pods, {harms}{traffic}."),
        _ => format!("{harms}{traffic}."),
    })
}

fn story(evidence: &Evidence, pod: &str, signal: &str) -> String {
    let after_signal = |length| format!("{} after {signal}", secs(length));
    let after_deletion = |length| format!("{} after deletion", secs(length));
    match *evidence {
        Evidence::RoutingLag { closed, last_routed } => format!(
            "{pod} closed its listener {}, but new connections reached it until {}.",
            after_deletion(closed),
            secs(last_routed)
        ),
        Evidence::StaleDns { unready, closed, last_dialed } => format!(
            "{pod} left the endpoints {} and closed its listener at {}, but the client still dialed its address at {}.",
            after_deletion(unready),
            secs(closed),
            secs(last_dialed)
        ),
        Evidence::RejectsWhileRouted { status, from, last_routed } => format!(
            "{pod} answered with status {status} from {}, and requests reached it until {}.",
            after_deletion(from),
            secs(last_routed)
        ),
        Evidence::KeepaliveRace { closed } => format!(
            "{pod} closed kept-alive connections {}, with no warning, \
             and requests that had just been sent on them got no byte back.",
            after_signal(closed)
        ),
        Evidence::AcceptQueueDropped { closed, longest_wait } => format!(
            "{pod} finished its running requests, but closed its listener {}, \
             which reset connections that had waited in its accept queue for up to {}.",
            after_signal(closed),
            secs(longest_wait)
        ),
        Evidence::HardStop { dropped, oldest, exited } => {
            let exit = exited.map(|at| format!(", and exited at {}", secs(at))).unwrap_or_default();
            format!("{pod} dropped its running work, up to {} old, {}{exit}.", secs(oldest), after_signal(dropped))
        }
        Evidence::HoldsDropped { dropped, exited } => {
            let exit = exited.map(|at| format!(", and exited at {}", secs(at))).unwrap_or_default();
            format!("{pod} dropped every request that was held open to it {}{exit}.", after_signal(dropped))
        }
        Evidence::DrainDeadlineShort { cut, grace, grace_left } => format!(
            "{pod} let its work run for {} and then cut it, with {} of its {} grace period left.",
            after_signal(cut),
            secs(grace_left),
            setting(grace)
        ),
        Evidence::GraceTooShort { killed, grace, hook_time } => format!(
            "{pod} was still finishing work at SIGKILL, {}: its grace period is {}{}.",
            after_signal(killed),
            setting(grace),
            hook_time.map(|time| format!(", and the hook had used {} of it", secs(time))).unwrap_or_default()
        ),
        Evidence::SignalIgnored { killed } => format!(
            "{pod} went on answering new connections for all {} between {signal} and SIGKILL, \
             as if {signal} had never come.",
            secs(killed)
        ),
        Evidence::HookOverrun { ref hook, grace, time_to_drain } => format!(
            "The hook of {pod} (`{hook}`) used all of the {} grace period, which left {} to drain.",
            setting(grace),
            secs(time_to_drain)
        ),
        Evidence::HookFailed { ref hook, failed } => format!(
            "The hook of {pod} (`{hook}`) failed {} and was not retried, so {signal} came at once.",
            after_deletion(failed)
        ),
        Evidence::ExitedBeforeHookEnded { ref hook, exited } => format!(
            "{pod} exited {}, before its hook (`{hook}`) could have ended: the hook must have failed.",
            after_deletion(exited)
        ),
        Evidence::StreamHoldsPod { killed } => format!(
            "{pod} stopped taking connections, but never ended its streams: it waited for them until SIGKILL, {}.",
            after_signal(killed)
        ),
        Evidence::NoCloseFrame { dropped } => {
            format!("{pod} dropped its WebSockets {} with no close frame (1006).", after_signal(dropped))
        }
        Evidence::NoGoaway { last_stream, killed } => format!(
            "{pod} sent no GOAWAY, so its HTTP/2 connections took new streams until {}{}.",
            after_signal(last_stream),
            killed.map(|at| format!(", and kept it running until SIGKILL at {}", secs(at))).unwrap_or_default()
        ),
        Evidence::SidecarExitsFirst { ref first, exited, ref other, other_exited } => format!(
            "In {pod}, the container {first} exited {} while {other} ran on until {}, \
             and the failures fall between the two.",
            after_deletion(exited),
            secs(other_exited)
        ),
        Evidence::Crashed { ref container, crash, code, exited } => {
            let (what, when) = match crash {
                Crash::OutOfMemory => ("was OOM-killed".into(), String::new()),
                Crash::DuringSleep => {
                    (format!("exited with code {code},"), format!(", while its hook slept and before any {signal}"))
                }
                Crash::Fault => (format!("died of a fault (exit code {code})"), String::new()),
                Crash::Error => (format!("exited with code {code},"), format!(", on its way out after {signal}")),
            };
            format!("In {pod}, the container {container} {what} {}{when}.", after_deletion(exited))
        }
        Evidence::ReadyTooEarly { status, failed_until } => {
            let how = status.map_or("failed requests".into(), |status| format!("answered with status {status}"));
            format!("{pod} turned ready before it could serve: it {how} for {} more.", secs(failed_until))
        }
        Evidence::UnreadyPublished => {
            "The Service sets publishNotReadyAddresses, so pods got traffic before they were ready or as they stopped."
                .into()
        }
        Evidence::NodeWithoutEndpoint => {
            "The Service's traffic policy is Local, and a node still got traffic while it had no ready pod.".into()
        }
        Evidence::CapacityGap { length, lasted_to_the_end, .. } => {
            let length = if lasted_to_the_end { format!("the last {} of the run", secs(length)) } else { secs(length) };
            format!("No endpoint was ready for {length}: the last pod was stopped before another could take its place.")
        }
        Evidence::EvictionBlocked { step, refused, lasted, ref pod, ref reason } => ended(&format!(
            "In step {}, {} refused over {}, and {pod} stayed: {reason}",
            step + 1,
            were(refused, "eviction"),
            secs(lasted)
        )),
        Evidence::Undetermined(ambiguity) => match ambiguity.candidates() {
            [] => seen(ambiguity, pod, signal),
            candidates => format!("{} That may be {}.", seen(ambiguity, pod, signal), listed(candidates, "or")),
        },
    }
}

fn seen(ambiguity: Ambiguity, pod: &str, signal: &str) -> String {
    let what = match ambiguity {
        Ambiguity::NoPod => return "No pod is known for these, and no termination fits them.".into(),
        Ambiguity::StartOrStop => return "The errors came while one pod was new and another was stopping.".into(),
        Ambiguity::SteadyPod => "failed while it was neither starting nor stopping",
        Ambiguity::NeverRecovered => "failed from the moment that it was ready, and still did when the run ended",
        Ambiguity::SidecarOrHook => "answered 503 during its hook, after another of its containers had exited",
        Ambiguity::CloseCode => "closed WebSockets with a code that was not expected",
        Ambiguity::NeverRead => {
            "reset connections unread as it closed its listener, and nothing shows what became of its running work"
        }
        Ambiguity::NoStatus => &format!(
            "cut work some time after {signal} and left no status, so it is not known whether SIGKILL did that"
        ),
        Ambiguity::WhileStopping => "failed while it was stopping, in a way and at a time that fit no one cause",
        Ambiguity::BusyKeepalive => {
            "stopped taking connections, but went on taking requests on those that it had until SIGKILL"
        }
        Ambiguity::KilledListening => {
            "had its port open until SIGKILL, and nothing shows whether it still answered there"
        }
        Ambiguity::KilledSidecar => {
            "had a container killed that is not the one behind the Service, so no traffic shows what it was doing"
        }
        Ambiguity::KilledIdle => {
            "stopped answering, and was still running at SIGKILL with none of this run's work in flight"
        }
    };
    format!("{pod} {what}.")
}
