//! The names of the rules, and the findings that each bears on.

use strum::Display;

use crate::model::Cause;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, clap::ValueEnum)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    NoHook,
    HookLeavesNoGrace,
    HookNeedsPost,
    NoReadinessProbe,
    ProbeNeedsDrainMarker,
    ShellKeepsSignal,
    SidecarNotNative,
    RolloutLeavesNoPod,
    SingleReplica,
    NoBudget,
    BudgetBlocksEviction,
    PublishesUnready,
}

impl Rule {
    pub fn causes(self) -> Vec<Cause> {
        use Cause::*;
        match self {
            Self::NoHook => vec![RoutingLag, RejectsWhileRouted, SidecarExitsFirst],
            Self::HookLeavesNoGrace => vec![HookOverrun, GraceTooShort],
            Self::HookNeedsPost => vec![RoutingLag, HardStop, HookFailed],
            Self::NoReadinessProbe => vec![ReadyTooEarly],
            Self::ProbeNeedsDrainMarker | Self::RolloutLeavesNoPod | Self::SingleReplica | Self::NoBudget => {
                vec![CapacityGap]
            }
            Self::ShellKeepsSignal => vec![SignalIgnored],
            Self::SidecarNotNative => vec![SidecarExitsFirst],
            Self::BudgetBlocksEviction => vec![EvictionBlocked],
            Self::PublishesUnready => vec![UnreadyPublished],
        }
    }
}
