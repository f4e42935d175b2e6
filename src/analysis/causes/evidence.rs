//! A finding's evidence: what happened at the pod that did most harm.

use super::ambiguity::Ambiguity;
use super::harms::Slowness;
use super::registration::Outage;
use super::work::WorkEvidence;
use crate::analysis::events::PodId;
use crate::analysis::terminations::Crash;
use crate::history::{Exit, Stray};
use crate::model::{Hook, Micros};

/// Times count from the pod's deletion, or from its stop signal where a variant says so.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Evidence {
    RoutingLag {
        closed: Micros,
        last_routed: Micros,
    },
    StaleDns {
        unready: Micros,
        closed: Micros,
        last_dialed: Micros,
    },
    RejectsWhileRouted {
        from: Micros,
        last_routed: Micros,
    },
    /// A proxy inside the pod answered for an application that had gone.
    UpstreamStopped {
        last_routed: Micros,
    },
    /// From SIGTERM, as are those below.
    KeepaliveRace {
        closed: Micros,
    },
    AcceptQueueDropped {
        closed: Micros,
        longest_wait: Micros,
    },
    HardStop {
        dropped: Micros,
        oldest: Micros,
        exited: Option<Micros>,
        code: Option<i32>,
    },
    /// It dropped its work, and did not exit.
    DroppedAndStayed {
        killed: Micros,
    },
    WrapperLeft {
        exited: Micros,
        code: Option<i32>,
    },
    ErrorsWhileDraining {
        from: Micros,
        exited: Option<Micros>,
    },
    HoldsDropped {
        dropped: Micros,
        code: Option<i32>,
        exited: Option<Micros>,
    },
    DrainDeadlineShort {
        cut: Micros,
        grace: Micros,
        grace_left: Micros,
        code: Option<i32>,
    },
    GraceTooShort {
        killed: Micros,
        grace: Micros,
        hook_time: Option<Micros>,
    },
    SignalIgnored {
        killed: Micros,
    },
    HookOverrun {
        hook: Hook,
        grace: Micros,
        time_to_drain: Micros,
    },
    StreamHoldsPod {
        killed: Micros,
    },
    NoCloseFrame {
        dropped: Micros,
    },
    NoGoaway {
        last_stream: Micros,
        killed: Option<Micros>,
    },
    /// From the deletion again.
    HookFailed {
        hook: Hook,
        failed: Micros,
    },
    /// No event told of the hook's failure.
    ExitedBeforeHookEnded {
        hook: Hook,
        exited: Micros,
    },
    SidecarExitsFirst {
        first: String,
        exited: Micros,
        other: String,
        other_exited: Micros,
    },
    Crashed {
        container: String,
        crash: Crash,
        code: i32,
        exited: Micros,
    },
    /// From when it turned ready.
    ReadyTooEarly {
        failed_until: Micros,
    },
    UnreadyPublished,
    NodeWithoutEndpoint,
    SlowRegistration(Outage),
    CapacityGap {
        length: Micros,
        lasted_to_the_end: bool,
        in_rollout: bool,
    },
    EvictionBlocked {
        step: usize,
        refused: u64,
        lasted: Micros,
        pod: String,
        reason: String,
    },
    /// Its time, and that of the next, counts from the start of the run.
    EveryPodTurned {
        at: Micros,
        is_credential: bool,
    },
    /// A pod turned unready, with no deletion.
    Lapsed {
        pod: PodId,
        at: Micros,
        probe: Option<String>,
        exit: Option<Exit>,
        was_restarted: bool,
        left_no_endpoint: bool,
    },
    SteadyPod {
        is_before_any_stop: bool,
    },
    StrayEndpoint(Stray),
    /// With the time from the pod's turning ready, or from its deletion if that came first.
    Slow {
        slowest: Slowness,
        usual: Micros,
        since_ready: Option<Micros>,
        since_deleted: Option<Micros>,
        ambiguity: Option<Ambiguity>,
    },
    Work(WorkEvidence),
    Undetermined(Ambiguity),
}
