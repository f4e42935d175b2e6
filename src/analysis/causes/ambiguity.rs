//! The ways in which evidence can fit several causes, or none.

use crate::model::Cause;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ambiguity {
    NoPod,
    NeverRecovered,
    StartOrStop,
    SidecarOrHook,
    CloseCode,
    NeverRead,
    CancelledCall,
    NoStatus,
    WhileStopping,
    BusyKeepalive,
    KilledListening,
    KilledSidecar,
    KilledIdle,
    KilledWorker,
    SlowWhileStopping,
    SlowConnect,
}

impl Ambiguity {
    pub fn candidates(self) -> &'static [Cause] {
        match self {
            Self::NoPod | Self::SlowWhileStopping => &[],
            Self::SlowConnect => &[Cause::RoutingLag, Cause::CapacityGap],
            Self::NeverRecovered => &[Cause::ReadyTooEarly],
            Self::StartOrStop => &[Cause::ReadyTooEarly, Cause::RejectsWhileRouted],
            Self::SidecarOrHook => &[Cause::SidecarExitsFirst, Cause::RejectsWhileRouted],
            Self::CloseCode => &[Cause::NoCloseFrame],
            Self::NeverRead => &[Cause::AcceptQueueDropped, Cause::DrainDeadlineShort],
            Self::CancelledCall => &[Cause::KeepaliveRace, Cause::HardStop],
            Self::NoStatus => &[Cause::DrainDeadlineShort, Cause::GraceTooShort],
            Self::WhileStopping => &[Cause::HardStop, Cause::RejectsWhileRouted],
            Self::BusyKeepalive => &[Cause::KeepaliveRace, Cause::GraceTooShort],
            Self::KilledListening | Self::KilledSidecar | Self::KilledWorker => {
                &[Cause::SignalIgnored, Cause::GraceTooShort]
            }
            Self::KilledIdle => &[Cause::GraceTooShort, Cause::StreamHoldsPod],
        }
    }

    /// Whether a flaw that can lead to a cause is worth showing beside it. The less is known, the more is.
    pub fn may_be(self, cause: Cause) -> bool {
        use Cause::{CapacityGap, EvictionBlocked, ReadyTooEarly, StrayEndpoint};
        match self {
            Self::NoPod => cause != EvictionBlocked,
            Self::WhileStopping | Self::SlowWhileStopping | Self::KilledIdle => {
                ![CapacityGap, EvictionBlocked, ReadyTooEarly, StrayEndpoint].contains(&cause)
            }
            _ => self.candidates().contains(&cause),
        }
    }
}
