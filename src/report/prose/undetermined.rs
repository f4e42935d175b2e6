//! Where the evidence names no one cause: what was seen, and the run that would decide.

use super::figures::listed;
use crate::analysis::Ambiguity;

pub fn may_be(ambiguity: Ambiguity) -> String {
    match ambiguity.candidates() {
        [] => String::new(),
        candidates => format!(" That may be {}.", listed(candidates, "or")),
    }
}

pub fn seen(ambiguity: Ambiguity, pod: &str, signal: &str) -> String {
    let what = match ambiguity {
        Ambiguity::NoPod => return "No pod is known for these, and no termination fits them.".into(),
        Ambiguity::StartOrStop => return "The errors came while one pod was new and another was stopping.".into(),
        Ambiguity::SlowWhileStopping => "was slow while it was stopping",
        Ambiguity::SlowConnect => "was reached only by a second connect",
        Ambiguity::NeverRecovered => "failed from the moment that it was ready, and still did when the run ended",
        Ambiguity::SidecarOrHook => "answered 503 during its hook, after another of its containers had exited",
        Ambiguity::CloseCode => "closed WebSockets with a code that was not expected",
        Ambiguity::NeverRead => {
            "reset connections unread as it closed its listener, and nothing shows what became of its running work"
        }
        Ambiguity::CancelledCall => "cancelled gRPC calls that arrived just as it closed its listener",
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
        Ambiguity::KilledWorker => "was still running at SIGKILL, and is not known to have had a job of this run",
        Ambiguity::KilledIdle => {
            "stopped answering, and was still running at SIGKILL with none of this run's work in flight"
        }
    };
    format!("{pod} {what}.")
}

pub fn how_to_decide(ambiguity: Ambiguity) -> &'static str {
    match ambiguity {
        Ambiguity::NoPod | Ambiguity::StartOrStop => {
            "Have each request name its pod, with `podHeader`, `agent.network: host` or, behind a proxy, \
             `agent.observe: packets`."
        }
        Ambiguity::SlowWhileStopping => {
            "Look for work in its hook or its shutdown that holds up requests, and do that once they have finished."
        }
        Ambiguity::SlowConnect => {
            "Add a preStop sleep, or lengthen it. If connects still wait, the pods' accept queues are full."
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
        Ambiguity::CancelledCall => {
            "Set `hold: true`, which tells a hard stop from a drain. gRPC's C core, as in Python and Ruby, cancels such \
             calls even as it drains, and only a retry by the client saves them."
        }
        Ambiguity::NoStatus => "Stop the pod without `force`.",
        Ambiguity::WhileStopping => {
            "Read these failures in requests.csv and streams.csv beside the pod's log, and run each traffic group alone."
        }
        Ambiguity::BusyKeepalive => {
            "After SIGTERM, answer with `Connection: close`. A longer grace period helps only if work is cut even then."
        }
        Ambiguity::KilledListening | Ambiguity::KilledSidecar | Ambiguity::KilledWorker => {
            "Run with a much longer grace period: a process that ignores SIGTERM uses all of any."
        }
        Ambiguity::KilledIdle => {
            "Run with a much longer grace period. If it exits by itself, its own clean-up needs that time; \
             if not, a timer, a thread or an open connection holds it."
        }
    }
}
