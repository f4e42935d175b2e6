//! What is known of how one pod stopped.

use std::collections::BTreeMap;

use crate::analysis::events::PodId;
use crate::history::{Disruption, SignalDeath, Unheld};
use crate::model::{Hook, Micros, Moment, MomentKind};

/// A moment that did not come, or is not known, is missing.
pub type Moments = BTreeMap<MomentKind, Moment>;

/// One pod's stop. Its hook, signal and exit are those of the container behind the Service's port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Termination {
    pub id: PodId,
    pub pod: String,
    pub uid: String,
    pub node: Option<String>,
    pub revision: String,
    /// The last step that started before it, as a position in `run.steps`.
    pub step: Option<usize>,
    /// Missing if a controller stopped the pod, as in a rollout.
    pub how: Option<Disruption>,
    pub hook: Hook,
    /// The grace period of this deletion.
    pub grace: Micros,
    /// The time of the `deleted` moment, which every termination has.
    pub deleted: Micros,
    pub moments: Moments,
    pub containers: Vec<ContainerStop>,
    /// Whether SIGKILL ended any container when the grace period ran out. Missing if the pod left no status that tells.
    pub killed: Option<bool>,
    /// Whether any container crashed. Missing likewise.
    pub crashed: Option<bool>,
    /// Only the local stage can tell.
    pub died_of_signal: Option<SignalDeath>,
    /// Missing if the run had no holds.
    pub holding: Option<Holding>,
    /// From `signal` to the end of the last hold.
    pub held: Option<Micros>,

    /// From `deleted` to `lastRouted`, and zero if that came first. Missing without `routing` coverage.
    pub routing_lag: Option<Micros>,
    /// The same for each agent's node, if agents ran on several.
    pub routing_lag_by_node: BTreeMap<String, Micros>,
    /// From `deleted` to `signal`.
    pub hook_time: Option<Micros>,
    /// From `signal` to `exited`. For a killed pod, the drain needed more.
    pub drain_time: Option<Micros>,
    /// From `deleted` to the exit of the last container.
    pub termination_time: Option<Micros>,
    /// The grace period less the termination time, and zero if it ran out.
    pub grace_left: Option<Micros>,
}

impl Termination {
    pub fn at(&self, kind: MomentKind) -> Option<Micros> {
        self.moments.get(&kind).map(|moment| moment.at)
    }

    /// When the pod dropped the last of its holds, if that shows a hard stop.
    pub fn dropped_holds(&self) -> Option<Micros> {
        if let Some(Holding::Dropped { at }) = self.holding { Some(at) } else { None }
    }

    /// The container behind the Service's port.
    pub fn serving(&self) -> Option<&ContainerStop> {
        self.containers.iter().find(|container| container.serves)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ContainerStop {
    pub name: String,
    /// Whether it is the one behind the Service's port.
    pub serves: bool,
    pub native_sidecar: bool,
    pub hook: Hook,
    pub has_tcp_socket: bool,
    /// When `FailedPreStopHook` was recorded, and its message. Some correct drains raise it too.
    pub hook_failure: Option<(Micros, String)>,
    pub stopping: Option<Moment>,
    /// Missing if it died during its sleep, before any was sent.
    pub signal: Option<Moment>,
    pub exited: Option<Moment>,
    pub exit_code: Option<i32>,
    pub exit_reason: Option<String>,
    pub fate: Fate,
}

/// What ended a container.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// It exited with no error, or its stop signal or its own hook ended it.
    Stopped,
    /// SIGKILL did, when the grace period ran out.
    Killed,
    Crashed(Crash),
    /// It exited with an error, perhaps because its own hook told it to stop.
    HookOrCrash,
    /// It left no status, or none that tells.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Crash {
    OutOfMemory,
    /// It died while its hook did nothing but sleep.
    DuringSleep,
    /// Of a signal that a process raises in itself, such as SIGSEGV or SIGABRT.
    Fault,
    /// It exited with an error after its stop signal.
    Error,
}

impl Fate {
    pub fn is_kill(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self == Self::Killed)
    }

    pub fn is_crash(self) -> Option<bool> {
        match self {
            Self::Crashed(_) => Some(true),
            Self::Stopped | Self::Killed => Some(false),
            Self::HookOrCrash | Self::Unknown => None,
        }
    }
}

/// What a pod's holds show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Holding {
    /// The pod finished a request that was open when it began to stop.
    Finished,
    /// It dropped them all, the first at this time, and exited.
    Dropped {
        at: Micros,
    },
    Untold(Untold),
}

/// Why the holds tell neither.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Untold {
    Unheld(Unheld),
    /// None was still open when the pod stopped.
    NoneStood,
    /// The pod had not begun to stop when they had to be released.
    StillServing,
    /// The pod waited, and then answered with this status.
    Rejected(u16),
    /// It cut only what some servers that drain cut too.
    NothingOwed,
    /// It finished none, but it kept them open or did not exit by itself.
    Unfinished,
}
