//! The ways in which evidence can fit several causes, or none.

use crate::model::Cause;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ambiguity {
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

impl Ambiguity {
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
}
