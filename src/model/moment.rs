//! The moments of a pod's life, each with how well it is known.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use super::Micros;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, Display, EnumIter, EnumString,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
pub enum MomentKind {
    Created,
    Ready,
    FirstRouted,
    Deleted,
    /// The pod's endpoint is no longer ready.
    Unready,
    /// The hook starts.
    Stopping,
    Signal,
    ListenerClosed,
    /// The last new connection reached the pod.
    LastRouted,
    Exited,
    Gone,
}

/// Where the time of a moment comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Source {
    /// The run's own call to the API server.
    Call,
    Watch,
    /// A Kubernetes event, dated by its node.
    Event,
    /// The pod's status, in whole seconds.
    Status,
    Probe,
    Traffic,
    Log,
    /// The local stage did it, or saw it, itself.
    Process,
    /// Worked out from other moments: never to be shown as an observation.
    Estimate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    /// The best single time, within the bounds.
    pub at: Micros,
    pub earliest: Micros,
    pub latest: Micros,
    pub source: Source,
}
