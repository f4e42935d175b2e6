//! What to change, for a finding.

use super::figures::{secs, setting};
use crate::advice::Fix;
use crate::analysis::{Ambiguity, Crash, Evidence, Finding};
use crate::model::{Cause, Hook};

pub fn fix(fix: Fix, finding: &Finding) -> String {
    let work = format!("the longest work seen ({})", secs(finding.need.as_ref().map_or(0, |need| need.work)));
    let (why, better) = match finding.cause {
        Cause::StaleDns => (
            "or as long as clients keep a DNS answer",
            " Better, have them resolve again when a connect fails, and retry it.",
        ),
        Cause::RejectsWhileRouted => (
            "so that routing stops before the errors start",
            " Better, fail only the readiness probe while stopping, never requests.",
        ),
        Cause::AcceptQueueDropped => ("so that the queue is empty by SIGTERM; more workers keep it short", ""),
        _ => ("so that the listener outlives the routing", ""),
    };
    match fix {
        Fix::General => general(finding),
        Fix::DoNotForce => "Do not delete pods by force: it leaves no time for a hook or a drain.".into(),
        Fix::Sleep { sleep, grace } => {
            let (sleep, has_hook) = (setting(sleep), finding.need.iter().any(|need| need.container.hook != Hook::None));
            let change = match finding.cause {
                Cause::HookFailed => "Use the sleep action, which needs no program in the image.".into(),
                Cause::HookOverrun => {
                    format!("Shorten the sleep to {sleep}, which outlasts the routing and leaves time to drain.")
                }
                _ if has_hook => format!("Lengthen the preStop sleep to {sleep}, {why}."),
                _ => format!("Add a preStop sleep of {sleep}, {why}."),
            };
            let grace = grace.map(|grace| format!(" A grace period of {} covers that and {work}.", setting(grace)));
            change + &grace.unwrap_or_default() + better
        }
        Fix::WaitInHook { sleep } => {
            format!("Have the hook wait {} before it does anything else, {why}.{better}", setting(sleep))
        }
        Fix::Grace { grace } => format!("Raise the grace period to {}, to cover the hook and {work}.", setting(grace)),
        Fix::ServerTimeout { grace } => {
            let grace = grace.map(|grace| format!(" The grace period must then be {}.", setting(grace)));
            format!("Raise the server's own shutdown timeout above {work}.{}", grace.unwrap_or_default())
        }
        Fix::EndStreams => "Raise the server's own shutdown timeout above its longest stream. \
                            If streams never end, close each gracefully when shutdown begins."
            .into(),
        Fix::Surge => "Start each new pod before an old one stops.".into(),
    }
}

fn general(finding: &Finding) -> String {
    let text = match (finding.cause, &finding.evidence) {
        (_, Some(Evidence::Undetermined(ambiguity))) => how_to_decide(*ambiguity),
        (_, Some(Evidence::SidecarExitsFirst { first, .. })) => &format!(
            "Make {first} a native sidecar, which stops last: move it to `initContainers`, with \
             `restartPolicy: Always`. If it is the application itself, give it the same hook as the others."
        ),
        (_, Some(Evidence::Crashed { crash: Crash::OutOfMemory, .. })) => {
            "Raise the container's memory limit, or have its shutdown use less."
        }
        (Cause::Undetermined, _) => "",
        (Cause::Crashed, _) => {
            "Read the last lines of the container's log, and mend what fails there. A server that has stopped well exits with 0."
        }
        (Cause::CapacityGap, _) => {
            "Run more replicas than are stopped at once, and guard evictions with a PodDisruptionBudget."
        }
        (Cause::RoutingLag | Cause::StaleDns, _) => {
            "Keep the listener open until traffic stops coming, with a preStop sleep."
        }
        (Cause::RejectsWhileRouted, _) => {
            "Go on serving while the pod stops: fail only the readiness probe, never requests."
        }
        (Cause::KeepaliveRace, _) => {
            "After SIGTERM, answer with `Connection: close` (GOAWAY on HTTP/2) for one keep-alive timeout, \
             and only then close idle connections. A longer sleep will not help: open connections stay on their pod."
        }
        (Cause::AcceptQueueDropped, _) => {
            "Serve what is queued before closing the listener, or sleep in preStop until the queue has emptied. \
             More workers keep it short."
        }
        (Cause::HardStop, _) => {
            "Handle the stop signal: close the listener, let running work finish, and then exit. If the server drains \
             on another signal (nginx: QUIT, HAProxy: USR1, Apache: WINCH), send that one from the hook and wait."
        }
        (Cause::DrainDeadlineShort, _) => "Raise the server's own shutdown timeout above its longest request.",
        (Cause::GraceTooShort, _) => "Raise the grace period above the hook plus the longest request.",
        (Cause::SignalIgnored, _) => {
            "Make the stop signal reach the server: start it with `exec` in a shell script, use the list form of \
             ENTRYPOINT or CMD, and install a handler, since PID 1 has no default one."
        }
        (Cause::HookOverrun, _) => "Shorten the hook, or raise the grace period: the hook's time is part of it.",
        (Cause::HookFailed, _) => "Mend the hook: run its command in the container by hand, or call its path with GET.",
        (Cause::StreamHoldsPod, _) => {
            "Close each stream gracefully when shutdown begins, so that clients reconnect elsewhere. \
             No grace period is long enough for a stream that never ends."
        }
        (Cause::NoCloseFrame, _) => {
            "On SIGTERM, close every WebSocket with code 1001 and wait for the replies before exiting. \
             A longer sleep will not help: open connections stay on their pod."
        }
        (Cause::NoGoaway, _) => {
            "On SIGTERM, send GOAWAY on every HTTP/2 connection and let open streams finish. \
             Closing the listener does not do that, and a longer grace period will not help."
        }
        (Cause::SidecarExitsFirst, _) => "Make the container that exits first a native sidecar, which stops last.",
        (Cause::ReadyTooEarly, _) => {
            "Point the readiness probe at a path that fails until the server can do real work. \
             `minReadySeconds` will not help: it delays the rollout, not the traffic."
        }
        (Cause::UnreadyPublished, _) => {
            "Remove `publishNotReadyAddresses` from this Service. If peers need it to find each other, \
             give them a headless Service of their own."
        }
        (Cause::NodeWithoutEndpoint, _) => {
            "Use the Cluster traffic policy, or keep a pod on every node that gets traffic (a DaemonSet with \
             `maxSurge: 1`). Behind a load balancer, sleep in preStop until its health check has dropped the node."
        }
        (Cause::EvictionBlocked, _) => {
            "Let the budget allow one disruption: `maxUnavailable: 1`, or more replicas than `minAvailable`. \
             As it is, it blocks every node drain."
        }
    };
    text.into()
}

fn how_to_decide(ambiguity: Ambiguity) -> &'static str {
    match ambiguity {
        Ambiguity::NoPod | Ambiguity::StartOrStop => {
            "Have each request name its pod, with `podHeader`, `route: endpoints` or `agent.network: host`."
        }
        Ambiguity::SteadyPod => {
            "Run with only a `wait` step. If that fails too, the fault is not in the shutdown: \
             allow for it with a gate such as `failed{phase=hook|draining|gone} == 0`."
        }
        Ambiguity::NeverRecovered => {
            "Add a long `wait` step at the end: a slow start recovers, and a broken release does not."
        }
        Ambiguity::SidecarOrHook => {
            "Make the other container a native sidecar. If the errors stay, the hook causes them."
        }
        Ambiguity::CloseCode => {
            "Close with 1001 or 1012 when stopping, or add the code to the traffic group's `expect`."
        }
        Ambiguity::NeverRead => {
            "Add a preStop sleep, which empties a queue but does not cure a short deadline. \
             Traffic to a slow path, with its pod known, would also tell."
        }
        Ambiguity::NoStatus => "Stop the pod without `force`.",
        Ambiguity::WhileStopping => {
            "Read these failures in requests.csv and streams.csv beside the pod's log, and run each traffic group alone."
        }
        Ambiguity::BusyKeepalive => {
            "After SIGTERM, answer with `Connection: close`. A longer grace period helps only if work is cut even then."
        }
        Ambiguity::KilledListening | Ambiguity::KilledSidecar => {
            "Run with a much longer grace period: a process that ignores SIGTERM uses all of any."
        }
        Ambiguity::KilledIdle => {
            "Run with a much longer grace period. If it exits by itself, its own clean-up needs that time; \
             if not, a timer, a thread or an open connection holds it."
        }
    }
}
