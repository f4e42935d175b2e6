//! The ways in which evidence can fit several causes, or none, and what would decide.

use crate::model::Cause;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Puzzle {
    NoPod,
    SteadyPod,
    NeverRecovered,
    StartOrStop,
    SidecarOrHook,
    CloseCode,
    NeverRead,
    NoStatus,
    WhileStopping,
    BusyKeepalive,
    KilledListening,
    KilledSidecar,
    KilledIdle,
}

const NAME_THE_POD: &str =
    "Have each request name its pod, with `podHeader`, `route: endpoints` or `agent.network: host`.";
const LENGTHEN_THE_GRACE: &str = "Run with a much longer grace: a process that ignores the signal uses all of any.";

impl Puzzle {
    pub fn candidates(self) -> &'static [Cause] {
        match self {
            Self::NoPod | Self::SteadyPod => &[],
            Self::NeverRecovered => &[Cause::ReadyTooEarly],
            Self::StartOrStop => &[Cause::ReadyTooEarly, Cause::RejectsWhileRouted],
            Self::SidecarOrHook => &[Cause::SidecarExitsFirst, Cause::RejectsWhileRouted],
            Self::CloseCode => &[Cause::NoCloseFrame],
            Self::NeverRead => &[Cause::AcceptQueueDropped, Cause::DrainDeadlineShort],
            Self::NoStatus => &[Cause::DrainDeadlineShort, Cause::GraceTooShort],
            Self::WhileStopping => &[Cause::HardStop, Cause::RejectsWhileRouted],
            Self::BusyKeepalive => &[Cause::KeepaliveRace, Cause::GraceTooShort],
            Self::KilledListening | Self::KilledSidecar => &[Cause::SignalIgnored, Cause::GraceTooShort],
            Self::KilledIdle => &[Cause::GraceTooShort, Cause::StreamHoldsPod],
        }
    }

    /// What was seen, and what would decide. `pod` is the one with the most harm.
    pub fn describe(self, pod: &str) -> (String, &'static str) {
        let (seen, next) = match self {
            Self::NoPod => return ("No pod is known for these, and no termination fits them.".into(), NAME_THE_POD),
            Self::StartOrStop => {
                return ("The errors came while one pod was new and another was stopping.".into(), NAME_THE_POD);
            }
            Self::SteadyPod => (
                "failed while it was neither starting nor stopping",
                "Run with only a `wait` step. If that fails too, the fault is not in the shutdown: \
                 allow for it with a gate such as `failed{phase=hook|draining|gone} == 0`.",
            ),
            Self::NeverRecovered => (
                "failed from the moment that it was ready, and still did when the run ended",
                "Add a long `wait` step at the end: a slow start recovers, and a broken release does not.",
            ),
            Self::SidecarOrHook => (
                "answered 503 during its hook, after another of its containers had exited",
                "Make the other container a native sidecar. If the errors stay, the hook causes them.",
            ),
            Self::CloseCode => (
                "closed WebSockets with a code that was not expected",
                "Close with 1001 or 1012 when stopping, or add the code to the traffic's `expect`.",
            ),
            Self::NeverRead => (
                "reset connections unread as it closed its listener, and nothing shows what became of its running work",
                "Add a preStop sleep, which empties a queue but does not cure a short deadline. \
                 Traffic to a slow path, with its pod known, would also tell.",
            ),
            Self::NoStatus => (
                "cut work some time after the signal and left no status, so it is not known whether SIGKILL did that",
                "Stop the pod without `force`.",
            ),
            Self::WhileStopping => (
                "failed while it was stopping, in a way and at a time that fit no one cause",
                "Read these failures in requests.csv and streams.csv beside the pod's log, and run each traffic alone.",
            ),
            Self::BusyKeepalive => (
                "stopped taking connections, but went on taking requests on those that it had until SIGKILL",
                "After the signal, answer with `Connection: close`. More grace helps only if work is cut even then.",
            ),
            Self::KilledListening => (
                "had its port open until SIGKILL, and nothing shows whether it still answered there",
                LENGTHEN_THE_GRACE,
            ),
            Self::KilledSidecar => (
                "had a container killed that is not the one behind the Service, so no traffic shows what it was doing",
                LENGTHEN_THE_GRACE,
            ),
            Self::KilledIdle => (
                "stopped answering, and was still running at SIGKILL with none of this run's work in flight",
                "Run with a much longer grace. If it exits by itself, its own clean-up needs that time; \
                 if not, a timer, a thread or an open connection holds it.",
            ),
        };
        (format!("{pod} {seen}."), next)
    }
}
