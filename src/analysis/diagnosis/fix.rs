//! What to change, with the YAML where a setting is the fix.

use super::casebook::{Entry, File};
use super::{SLACK, Stop, kill, shutdown};
use crate::analysis::timeline::Timeline;
use crate::analysis::words::secs;
use crate::analysis::{ContainerStop, PodId, margin};
use crate::history::{StageFacts, TrafficId};
use crate::model::{Cause, Hook, Micros, Reuse, SECOND, StepKind, WorkloadKind};

/// In whole seconds, as Kubernetes takes them.
type Seconds = i64;

/// Left between the end of the work and SIGKILL.
const GRACE_MARGIN: Seconds = 5;

const ROLLING_UPDATE: &str = "\
spec:
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
";

type Fix = (String, Option<String>);

fn whole(length: Micros) -> Seconds {
    margin::whole(length) / SECOND
}

fn sleep_for(lag: Micros) -> Seconds {
    margin::sleep_for(lag.max(margin::CLUSTER_LAG)) / SECOND
}

pub fn of(timeline: &Timeline, cause: Cause, file: &File) -> Fix {
    let stop = file.worst().and_then(|(pod, _)| Stop::of(timeline, pod));
    let tailored = stop.and_then(|stop| Advisor { timeline, file, stop }.tailored(cause));
    tailored.unwrap_or_else(|| general(timeline, cause, file))
}

fn general(timeline: &Timeline, cause: Cause, file: &File) -> Fix {
    let run = &timeline.facts.run;
    let is_deployment =
        matches!(&run.stage, StageFacts::Kubernetes { workload, .. } if workload.kind == WorkloadKind::Deployment);
    let step = file.all.sent.and_then(|(first, _)| run.steps.get(timeline.facts.step_at(first)?));
    let text = match cause {
        Cause::Undetermined => file.chief_puzzle().map_or("", |(puzzle, _)| puzzle.describe("").1),
        Cause::CapacityGap if is_deployment && step.is_some_and(|step| step.kind() == StepKind::Rollout) => {
            return ("Start each new pod before an old one stops.".into(), Some(ROLLING_UPDATE.into()));
        }
        Cause::CapacityGap => {
            "Run more replicas than are stopped at once, and guard evictions with a PodDisruptionBudget."
        }
        Cause::RoutingLag | Cause::StaleDns => {
            "Keep the listener open until traffic stops coming, with a preStop sleep."
        }
        Cause::RejectsWhileRouted => {
            "Go on serving while the pod stops: fail only the readiness probe, never requests."
        }
        Cause::KeepaliveRace => {
            "After the signal, answer with `Connection: close` (GOAWAY on HTTP/2) for one keep-alive timeout, \
             and only then close idle connections. A longer sleep will not help: open connections stay on their pod."
        }
        Cause::AcceptQueueDropped => {
            "Serve what is queued before closing the listener, or sleep in preStop until the queue has emptied. \
             More workers keep it short."
        }
        Cause::HardStop => {
            "Handle the stop signal: close the listener, let running work finish, and then exit. If the server drains \
             on another signal (nginx: QUIT, HAProxy: USR1, Apache: WINCH), send that one from the hook and wait."
        }
        Cause::DrainDeadlineShort => "Raise the server's own shutdown timeout above its longest request.",
        Cause::GraceTooShort => "Raise the grace above the hook plus the longest request.",
        Cause::SignalIgnored => {
            "Make the signal reach the server: start it with `exec` in a shell script, use the list form of \
             ENTRYPOINT or CMD, and install a handler, since PID 1 has no default one."
        }
        Cause::HookOverrun => "Shorten the hook, or raise the grace: the hook's time is part of it.",
        Cause::HookFailed => "Mend the hook: run its command in the container by hand, or call its path with GET.",
        Cause::StreamHoldsPod => {
            "End each stream when shutdown begins, with its protocol's goodbye, so that clients reconnect elsewhere. \
             No grace is long enough for a stream that never ends."
        }
        Cause::NoCloseFrame => {
            "On the signal, close every WebSocket with code 1001 and wait for the replies before exiting. \
             A longer sleep will not help: open connections stay on their pod."
        }
        Cause::NoGoaway => {
            "On the signal, send GOAWAY on every HTTP/2 connection and let open streams finish. \
             Closing the listener does not do that, and more grace will not help."
        }
        Cause::SidecarExitsFirst => "Make the container that exits first a native sidecar, which stops last.",
        Cause::ReadyTooEarly => {
            "Point the readiness probe at a path that fails until the server can do real work. \
             `minReadySeconds` will not help: it delays the rollout, not the traffic."
        }
        Cause::UnreadyPublished => {
            "Remove `publishNotReadyAddresses` from this Service. If peers need it to find each other, \
             give them a headless Service of their own."
        }
        Cause::NodeWithoutEndpoint => {
            "Use the Cluster traffic policy, or keep a pod on every node that gets traffic (a DaemonSet with \
             `maxSurge: 1`). Behind a load balancer, sleep in preStop until its health check has dropped the node."
        }
        Cause::Crashed => "Read the container's last log lines, and mend what fails as it stops.",
        Cause::EvictionBlocked => {
            "Let the budget allow one disruption: `maxUnavailable: 1`, or more replicas than `minAvailable`. \
             As it is, it blocks every node drain."
        }
    };
    (text.into(), None)
}

struct Advisor<'a> {
    timeline: &'a Timeline,
    file: &'a File,
    /// That of the pod with the most harm.
    stop: Stop<'a>,
}

impl Advisor<'_> {
    fn tailored(&self, cause: Cause) -> Option<Fix> {
        let (stop, traffic) = (&self.stop, || self.file.traffic.iter().copied());
        let is_sleep = stop.serving.hook.plain_sleep().is_some();
        let hook = || stop.serving.hook.plain_sleep().or(stop.termination.hook_time).map(whole);
        let work = secs(self.longest_work());
        Some(match cause {
            Cause::RoutingLag | Cause::GraceTooShort if stop.termination.grace == 0 => {
                ("Do not delete pods by force: it leaves no time for a hook or a drain.".into(), None)
            }
            Cause::RoutingLag => self.sleep(self.lag(), "so that the listener outlives the routing"),
            Cause::StaleDns => {
                let (sleep, yaml) = self.sleep(self.lag(), "or as long as clients keep a DNS answer");
                (format!("{sleep} Better, have them resolve again when a connect fails, and retry it."), yaml)
            }
            Cause::RejectsWhileRouted if is_sleep && traffic().all(|id| self.is_fresh(id)) => {
                let (sleep, yaml) = self.sleep(self.lag(), "so that routing stops before the errors start");
                (format!("{sleep} Better, fail only the readiness probe while stopping, never requests."), yaml)
            }
            Cause::AcceptQueueDropped if is_sleep => {
                let waits = self.file.pods.values().filter_map(|entry| Some(entry.ended?.1 - entry.sent?.0));
                let queue = waits.max()?.max(self.longest_work());
                self.sleep(self.lag() + queue, "so that the queue is empty by the signal; more workers keep it short")
            }
            Cause::HookFailed if is_sleep && self.has_sleep_action() => {
                let sleep = hook()?.max(sleep_for(self.lag()));
                let text = "Use the sleep action, which needs no program in the image.";
                self.with_sleep(text, stop.serving, sleep)
            }
            Cause::HookOverrun => {
                let victim = kill::victim(stop);
                let sleep = sleep_for(self.lag());
                victim.hook.plain_sleep().filter(|present| whole(*present) > sleep)?;
                let text =
                    format!("Shorten the sleep to {sleep} s, which outlasts the routing and leaves time to drain.");
                self.with_sleep(&text, victim, sleep)
            }
            Cause::GraceTooShort => {
                let grace =
                    (hook()? + whole(self.longest_work()) + GRACE_MARGIN).max(whole(stop.termination.grace) + 1);
                let text =
                    format!("Raise the grace to {grace} s, to cover the hook and the longest work seen ({work}).");
                (text, self.patch(None, Some(grace)))
            }
            Cause::DrainDeadlineShort if self.file.all.harms.failed == 0 && traffic().all(|id| stop.is_endless(id)) => {
                let text = "Raise the server's own shutdown timeout above its longest stream. \
                            If streams never end, end each with its protocol's goodbye when shutdown begins.";
                (text.into(), None)
            }
            Cause::DrainDeadlineShort => {
                let text = format!("Raise the server's own shutdown timeout above the longest work seen ({work}).");
                match self.grace_for(hook()?) {
                    Some(grace) => (format!("{text} The grace must then be {grace} s."), self.patch(None, Some(grace))),
                    None => (text, None),
                }
            }
            Cause::SidecarExitsFirst => {
                let (first, _) = shutdown::parted(stop, self.file.worst()?.1.ended?.0, true)?;
                let text = format!(
                    "Make {} a native sidecar, which stops last: move it to `initContainers`, with \
                     `restartPolicy: Always`. If it is the application itself, give it the same hook as the others.",
                    first.name
                );
                (text, None)
            }
            _ => return None,
        })
    }

    fn sleep(&self, lag: Micros, reason: &str) -> Fix {
        let (serving, sleep) = (self.stop.serving, sleep_for(lag));
        let Some(present) = serving.hook.plain_sleep() else {
            return (format!("Have the hook wait {sleep} s before it does anything else, {reason}."), None);
        };
        let sleep = sleep.max(whole(present) + 1);
        let verb = if serving.hook == Hook::None { "Add a preStop sleep of" } else { "Lengthen the preStop sleep to" };
        self.with_sleep(&format!("{verb} {sleep} s, {reason}."), serving, sleep)
    }

    fn with_sleep(&self, text: &str, container: &ContainerStop, sleep: Seconds) -> Fix {
        let (grace, work) = (self.grace_for(sleep), secs(self.longest_work()));
        let why = grace.map(|grace| format!(" A grace of {grace} s covers that and the longest work seen ({work})."));
        (format!("{text}{}", why.unwrap_or_default()), self.patch(Some((container, sleep)), grace))
    }

    /// The longest that any pod with this harm was still sent new connections.
    fn lag(&self) -> Micros {
        let lag = |(pod, entry): (&PodId, &Entry)| {
            let stop = self.timeline.stops[*pod].as_ref()?;
            let has_connects = self.file.outcomes.keys().any(|outcome| outcome.is_connect_failure());
            stop.routing_lag.max(entry.sent.filter(|_| has_connects).map(|(_, last)| last - stop.deleted))
        };
        // The local stage's timer runs a little late, which must not cost a whole second of sleep.
        let set = self.timeline.facts.local_routing_lag();
        self.file.pods.iter().filter_map(lag).filter(|lag| *lag > set + SLACK).fold(set, Micros::max)
    }

    fn longest_work(&self) -> Micros {
        let testimony = &self.timeline.testimony;
        let requests = testimony.pods.iter().filter_map(|pod| pod.longest_success);
        let others = testimony.traffic.iter().map(|traffic| traffic.longest_finite.unwrap_or(0).max(traffic.median));
        requests.chain(others).max().unwrap_or(0)
    }

    /// A new grace, if the present one leaves too little after a hook of this length.
    fn grace_for(&self, hook: Seconds) -> Option<Seconds> {
        let needed = hook * SECOND + self.longest_work();
        (self.stop.pod.state.grace < needed + SECOND).then_some(whole(needed) + GRACE_MARGIN)
    }

    fn is_fresh(&self, traffic: TrafficId) -> bool {
        self.timeline.facts.traffic(traffic).is_some_and(|it| it.connection == Reuse::Fresh)
    }

    fn has_sleep_action(&self) -> bool {
        !matches!(self.timeline.facts.run.stage, StageFacts::Kubernetes { has_sleep_action: false, .. })
    }

    fn patch(&self, sleep: Option<(&ContainerStop, Seconds)>, grace: Option<Seconds>) -> Option<String> {
        let mut lines = Vec::new();
        if self.timeline.facts.is_local() {
            lines.push("target:".to_string());
            lines.extend(sleep.map(|(_, sleep)| format!("  preStop: sleep {sleep}s")));
            lines.extend(grace.map(|grace| format!("  grace: {grace}s")));
            return Some(lines.join("\n") + "\n");
        }
        lines.push("spec:\n  template:\n    spec:".to_string());
        lines.extend(grace.map(|grace| format!("      terminationGracePeriodSeconds: {grace}")));
        if let Some((container, sleep)) = sleep {
            let list = if container.native_sidecar { "initContainers" } else { "containers" };
            // In quotes, a name such as `on` or `123` stays text.
            let name = serde_json::Value::from(container.name.as_str());
            lines.push(format!("      {list}:\n        - name: {name}\n          lifecycle:\n            preStop:"));
            if self.has_sleep_action() {
                // A merge would keep the old handler beside the new one.
                lines.extend(matches!(container.hook, Hook::Exec(_)).then(|| "              exec: null".to_string()));
                lines.push(format!("              sleep: {{seconds: {sleep}}}"));
            } else {
                lines.push(format!("              exec: {{command: [sleep, \"{sleep}\"]}}"));
            }
        }
        Some(lines.join("\n") + "\n")
    }
}
