//! Pods and their terminations.

use std::collections::BTreeMap;

use super::{Counts, Percentiles, StreamCounts};
use crate::history::Disruption;
use crate::model::{Cause, Coverage, Hook, Micros, Moment, MomentKind, Phase};

/// A position in the analysis's list of pods.
pub type PodId = usize;

/// A moment that did not come, or is not known, is missing.
pub type Moments = BTreeMap<MomentKind, Moment>;

/// One lane of the run's timeline.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PodLife {
    pub uid: String,
    pub name: String,
    pub node: Option<String>,
    /// Those of its termination, and if it was created during the run, `created`, `ready` and `firstRouted`.
    pub moments: Moments,
    /// In order and with no gap, from its first appearance until its object went or the run ended.
    pub bands: Vec<Band>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Band {
    pub phase: Phase,
    pub from: Micros,
    pub to: Micros,
}

/// One pod's stop. Its hook, signal and exit are those of the container behind the Service's port.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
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
    /// The grace of this deletion.
    pub grace: Micros,
    /// The time of the `deleted` moment, which every termination has.
    pub deleted: Micros,
    pub moments: Moments,
    pub containers: Vec<ContainerStop>,
    /// Whether SIGKILL ended any container when the grace ran out. Missing if the pod left no status that tells.
    pub killed: Option<bool>,
    pub coverage: Vec<Coverage>,

    /// The pod's requests that ended after its deletion, those inferred to be its own too.
    pub requests: Counts,
    /// Likewise.
    pub streams: StreamCounts,
    /// Of those requests, the successful ones, by the phase in which they were sent.
    pub latency: BTreeMap<Phase, Percentiles>,
    /// The causes of the harm done here, the worst first.
    pub causes: Vec<Cause>,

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
    /// The grace less the termination time, and zero if it ran out.
    pub grace_left: Option<Micros>,
    /// The longest successful request that the pod served in the run.
    pub longest_request: Option<Micros>,
}

impl Termination {
    pub fn at(&self, kind: MomentKind) -> Option<Micros> {
        self.moments.get(&kind).map(|moment| moment.at)
    }

    /// The container behind the Service's port.
    pub fn serving(&self) -> Option<&ContainerStop> {
        self.containers.iter().find(|container| container.serves)
    }

    pub fn did_harm(&self) -> bool {
        self.requests.failed > 0 || self.streams.cut > 0 || self.killed == Some(true)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ContainerStop {
    pub name: String,
    /// Whether it is the one behind the Service's port.
    pub serves: bool,
    pub native_sidecar: bool,
    pub hook: Hook,
    /// When `FailedPreStopHook` was recorded, and its message. Some correct drains raise it too.
    pub hook_failure: Option<(Micros, String)>,
    pub stopping: Option<Moment>,
    pub signal: Option<Moment>,
    pub exited: Option<Moment>,
    pub exit_code: Option<i32>,
    pub exit_reason: Option<String>,
    pub killed: Option<bool>,
}
