//! What to change, for a finding.

use super::figures::{secs, setting};
use super::undetermined::how_to_decide;
use crate::advice::Fix;
use crate::analysis::{Code, Crash, Evidence, Finding};
use crate::history::{Exit, Launch};
use crate::model::shell::is_shell;
use crate::model::{Cause, Hook, Outcome, is_script_runner, is_wrapper};

const EXPIRED: &str = "The traffic group's credential has expired, or was withdrawn. Fetch it with a `login` under `vars`, \
    with an `every` below the token's life.";

pub fn fix(fix: Fix, finding: &Finding) -> String {
    let work = format!("the longest work seen ({})", secs(finding.need.as_ref().map_or(0, |need| need.work)));
    let (why, better) = match finding.cause {
        Cause::StaleDns => (
            "to outlast a DNS answer, which the cluster usually lets clients keep for 30 s",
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
            format!(
                "Raise the server's own shutdown timeout above {work}; if it has none, make it wait for its work.{}",
                grace.unwrap_or_default()
            )
        }
        Fix::EndStreams => "Raise the server's own shutdown timeout above its longest stream. \
                            If streams never end, close each gracefully when shutdown begins."
            .into(),
        Fix::MinReady { wait } => format!(
            "Set `minReadySeconds` to {}, so that old pods stay until the proxy knows the new ones. A load balancer's \
             readiness gate does the same. A longer sleep will not help.",
            setting(wait)
        ),
        Fix::Surge => "Start each new pod before an old one stops.".into(),
    }
}

fn general(finding: &Finding) -> String {
    let is_wrapped = finding.launch.wrappers.iter().any(|name| is_wrapper(name));
    let text = match (finding.cause, &finding.evidence) {
        (_, Some(Evidence::Undetermined(ambiguity) | Evidence::Slow { ambiguity: Some(ambiguity), .. })) => {
            how_to_decide(*ambiguity)
        }
        (_, Some(Evidence::Work(evidence))) => super::work::fix(*evidence),
        (_, Some(Evidence::WrapperLeft { .. })) => &unwrap(&finding.launch),
        (_, Some(Evidence::SignalIgnored { .. })) if is_wrapped => &format!(
            "{} If that changes nothing, install a handler: PID 1 has no default one.",
            unwrap(&finding.launch)
        ),
        (_, Some(Evidence::HardStop { .. } | Evidence::HoldsDropped { .. }))
            if is_wrapped && finding.launch.outlived.is_none() =>
        {
            &format!(
                "{} It must then handle the stop signal: close the listener, let running work finish, and exit.",
                unwrap(&finding.launch)
            )
        }
        (_, Some(Evidence::UpstreamStopped { .. })) => &format!(
            "Drain {} first: have the preStop hook sleep, stop it gracefully (`nginx -s quit`), and wait until it has \
             gone. Only then may the application stop. A longer sleep will not help: open connections stay on their pod.",
            finding.launch.program.as_deref().unwrap_or("the proxy")
        ),
        (_, Some(Evidence::EveryPodTurned { is_credential: true, .. })) => EXPIRED,
        (_, Some(Evidence::SteadyPod { .. })) if is_only_denied(finding) => EXPIRED,
        (_, Some(Evidence::EveryPodTurned { .. })) => {
            "Look for what all pods share and what changed then: a dependency, a rate limit, or data that the traffic used up."
        }
        (_, Some(Evidence::Lapsed { exit: Some(Exit { reason, .. }), .. })) if reason == "OOMKilled" => {
            "Raise the container's memory limit, or send less traffic. No hook or disruption budget will help."
        }
        (_, Some(Evidence::Lapsed { .. })) => {
            "Mend what makes the pod fail its probes or exit under this traffic. No hook or disruption budget will help."
        }
        (Cause::SteadyStateErrors, Some(Evidence::Slow { .. })) => {
            "This is no fault of a start or a stop. Run more replicas, send less traffic, or raise the gate's limit."
        }
        (_, Some(Evidence::SteadyPod { is_before_any_stop: true })) => {
            "The fault is not in the shutdown. Mend what fails under this traffic, such as a rate limit or a dependency, \
             or allow for it with a gate such as `failed{phase=hook|draining|gone} == 0`."
        }
        (Cause::SteadyStateErrors, _) => {
            "Run with only a `wait` step. If that passes, the pods that stay cannot carry the load: run more. If not, \
             allow for the errors with a gate such as `failed{phase=hook|draining|gone} == 0`."
        }
        (Cause::StrayEndpoint, _) => {
            "Give that pod labels that the Service does not select, or add a label to the Service's selector that only \
             the workload's pods have."
        }
        (Cause::ErrorsWhileDraining, _) => {
            "Close what requests need (pools, clients, stores) only after the server has finished its running requests, \
             and do not cancel their contexts at the stop signal. A longer timeout will not help."
        }
        (_, Some(Evidence::Crashed { crash: Crash::Error, .. })) if finding.harms.total() > finding.harms.crashed => {
            "Mend the error that ends the process as it shuts down: it must let running work finish, and then exit with 0."
        }
        (_, Some(Evidence::SidecarExitsFirst { first, .. })) => &format!(
            "Make {first} a native sidecar, which stops last: move it to `initContainers`, with \
             `restartPolicy: Always`. If it is the application itself, give it the same hook as the others."
        ),
        (_, Some(Evidence::Crashed { crash: Crash::OutOfMemory, .. })) => {
            "Raise the container's memory limit, or have its shutdown use less."
        }
        (Cause::Undetermined | Cause::WorkDropped | Cause::WorkRepeated | Cause::TakesWorkWhileStopping, _) => "",
        (Cause::Crashed, _) => {
            "Read the last lines of the container's log, and mend what fails there. A server that has stopped well exits with 0."
        }
        (Cause::SlowRegistration, _) => {
            "Keep a pod that the proxy knows until it has learnt of the new ones: run more replicas than are stopped at \
             once, and use the load balancer's readiness gate, or `minReadySeconds` for rollouts."
        }
        (Cause::CapacityGap, _) => {
            "Run more replicas than are stopped at once, and guard evictions with a PodDisruptionBudget."
        }
        (Cause::StaleDns, _) => {
            "Have clients resolve again when an answer expires, and retry a connect that fails, or give the Service a \
             ClusterIP. No sleep outlasts a client that keeps its answer."
        }
        (Cause::RoutingLag, _) => "Keep the listener open until traffic stops coming, with a preStop sleep.",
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
             on another signal, send that one from the hook and wait."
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
             `maxSurge: 1` and `maxUnavailable: 0`). Behind a load balancer, sleep in preStop until its health check has dropped the node."
        }
        (Cause::EvictionBlocked, _) => {
            "Let the budget allow one disruption: `maxUnavailable: 1`, or more replicas than `minAvailable`. \
             As it is, it blocks every node drain."
        }
    };
    text.into()
}

/// A script runner is the one to take out, even under a shell or over one.
fn unwrap(launch: &Launch) -> String {
    let server = launch.program.as_deref().unwrap_or("the server");
    let first = launch.wrappers.first().map_or("the wrapper", String::as_str);
    match launch.wrappers.iter().find(|name| is_script_runner(name)) {
        Some(runner) => {
            format!("Start {server} itself, with the command that {runner} runs for it, and not through {runner}.")
        }
        None if launch.wrappers.iter().any(|name| is_shell(name)) => {
            format!("Start {server} with `exec`, so that it takes the shell's place and gets the stop signal itself.")
        }
        None => format!("Start {server} itself, or have {first} pass the stop signal on and wait for it to exit."),
    }
}

fn is_only_denied(finding: &Finding) -> bool {
    finding.outcomes.keys().eq([&Outcome::Status]) && finding.codes.iter().all(Code::is_denial)
}
