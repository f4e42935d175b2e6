//! Why traffic was lost.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    strum::IntoStaticStr,
    EnumIter,
    EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Cause {
    RoutingLag,
    RejectsWhileRouted,
    KeepaliveRace,
    AcceptQueueDropped,
    HardStop,
    DrainDeadlineShort,
    GraceTooShort,
    SignalIgnored,
    HookOverrun,
    HookFailed,
    StreamHoldsPod,
    NoCloseFrame,
    NoGoaway,
    SidecarExitsFirst,
    ReadyTooEarly,
    UnreadyPublished,
    CapacityGap,
    StaleDns,
    NodeWithoutEndpoint,
    EvictionBlocked,
    Crashed,
    ErrorsWhileDraining,
    SteadyStateErrors,
    StrayEndpoint,
    SlowRegistration,
    WorkDropped,
    WorkRepeated,
    TakesWorkWhileStopping,
    Undetermined,
}
