//! Everything in a history that is not traffic. Events are stored as JSON, so a kind of event, or a field with a
//! default, can be added within a format.

use serde::{Deserialize, Serialize};

use super::{EndpointChange, HoldRound, JobEvent, LogLine, Note, Pod, Proxied, Run, Stray, TrafficId, Unheld};
use crate::model::{Bounds, Cause, Micros, MomentKind, Source};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// When it happened, or for what a watch told, when that arrived.
    pub at: Micros,
    pub what: Happening,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Happening {
    Run(Run),
    /// How far the times of an agent's records can be from the driver's clock.
    Clock {
        agent: u16,
        node: Option<String>,
        uncertainty: Micros,
    },
    /// One of several generators has found its route, and waits for the others. It is not stored.
    AwaitingStart,
    /// What a login took, on its way to the driver's redactor. It is not stored.
    Secret(String),
    /// The login of this variable gave no first token, or a renewal failed for too long.
    LoginFailed {
        name: String,
        reason: String,
    },
    TrafficStarted,
    /// Warm-up is over. `unclean` names each traffic group that never had a clean stretch; then no step runs.
    WarmedUp {
        unclean: Vec<TrafficId>,
    },
    /// The statuses that one generator's warm-up saw, for a traffic group whose `expect` the user did not give.
    Expected {
        traffic: TrafficId,
        statuses: Vec<u16>,
    },
    StepStarted {
        step: usize,
    },
    /// `problem` says why the step did not finish, and what to change.
    StepEnded {
        step: usize,
        problem: Option<String>,
    },
    /// No more is scheduled.
    TrafficStopped,
    /// How many `Request` records an agent made for a traffic group: one from each agent. Without it, some may be lost.
    Scheduled {
        traffic: TrafficId,
        count: u64,
    },
    /// Without one, the driver died.
    Ended(Ending),

    Pod(Pod),
    Endpoints(EndpointChange),
    Stray(Stray),
    /// What one container printed as it stopped, less the lines that only repeat others. It is told at the end.
    Printed {
        uid: String,
        lines: Vec<LogLine>,
    },
    /// The run's own call stopped a pod, between `sent` and this event.
    Disrupted {
        uid: String,
        how: Disruption,
        sent: Micros,
    },
    EvictionRefused {
        uid: String,
        pod: String,
        reason: String,
    },
    /// An event from the kubelet. `when` is its node's time for it, where that could be read.
    Notice {
        uid: String,
        container: Option<String>,
        notice: Notice,
        when: Option<Bounds>,
        message: String,
    },
    /// A moment seen directly: by the local stage, or in a log.
    Observed {
        uid: String,
        container: String,
        moment: MomentKind,
        when: Bounds,
        source: Source,
    },
    /// The probe of a terminating pod's port found a new state, with a connect that began at `sent` and was answered,
    /// or given up, at this event. `previous` is when the last connect that found the former state began.
    Listener {
        uid: String,
        state: ListenerState,
        sent: Micros,
        previous: Option<Micros>,
    },
    /// Shortly before SIGKILL was due, a new connection to the pod was, or was not, answered by its application.
    Answered {
        uid: String,
        answered: bool,
    },
    /// A round of holds at a terminating pod is over, or could not begin.
    Held {
        uid: String,
        round: Result<HoldRound, Unheld>,
    },
    /// Shortly after its stop signal, the pod did, or did not, serve a request on a new connection.
    Served {
        uid: String,
        served: bool,
    },

    Proxied(Proxied),

    Job(JobEvent),

    /// The generator did not run from `since` until this event.
    Stall {
        since: Micros,
    },
    /// Something that the verdict rests on may be missing.
    Gap {
        reason: String,
    },
    Note(Note),
    Warning(Warning),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    Complete,
    Interrupted,
    Broke(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Disruption {
    Delete,
    ForceDelete,
    Evict,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Notice {
    Killing,
    FailedPreStopHook,
    /// A probe failed.
    Unhealthy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum ListenerState {
    Open,
    Refused,
    /// No answer: the address has gone, or the accept queue is full.
    Silent,
}

/// What `lint` says of the target's manifests.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub rule: String,
    /// The findings that it bears on.
    pub causes: Vec<Cause>,
    pub message: String,
    pub fix: String,
}
