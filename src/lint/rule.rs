//! The names of the rules, and the findings that each bears on.

use strum::{Display, EnumString};

use crate::model::Cause;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, clap::ValueEnum)]
#[strum(serialize_all = "kebab-case")]
pub enum Rule {
    NoHook,
    HookCannotRun,
    HookDoesNotWait,
    HookLeavesNoGrace,
    HookNeedsPost,
    NoReadinessProbe,
    ProbeNeedsDrainMarker,
    ShellKeepsSignal,
    WrapperKeepsSignal,
    SidecarNotNative,
    RolloutLeavesNoPod,
    SingleReplica,
    NoBudget,
    BudgetBlocksEviction,
    PublishesUnready,
    SelectsStrayPods,
}

impl Rule {
    /// For a rule whose own fix guesses at a length, the same with none.
    pub(super) fn fix_without_guess(self) -> Option<&'static str> {
        match self {
            Self::NoHook => Some("add a preStop sleep that outlasts the routing lag"),
            Self::HookDoesNotWait => Some("begin the hook with a sleep that outlasts the routing lag"),
            Self::HookLeavesNoGrace => {
                Some("set `terminationGracePeriodSeconds` above the hook plus the longest request, or shorten the hook")
            }
            Self::SidecarNotNative => Some(
                "move it to `initContainers` with `restartPolicy: Always` (Kubernetes 1.29 on), or give it a hook that \
                 outlasts their drain",
            ),
            Self::HookCannotRun
            | Self::HookNeedsPost
            | Self::NoReadinessProbe
            | Self::ProbeNeedsDrainMarker
            | Self::ShellKeepsSignal
            | Self::WrapperKeepsSignal
            | Self::SelectsStrayPods
            | Self::RolloutLeavesNoPod
            | Self::SingleReplica
            | Self::NoBudget
            | Self::BudgetBlocksEviction
            | Self::PublishesUnready => None,
        }
    }

    pub fn causes(self) -> Vec<Cause> {
        use Cause::*;
        match self {
            Self::NoHook | Self::HookDoesNotWait => vec![RoutingLag, RejectsWhileRouted, SidecarExitsFirst],
            Self::HookCannotRun => vec![HookFailed, RoutingLag, HardStop],
            Self::HookLeavesNoGrace => vec![HookOverrun, GraceTooShort],
            Self::HookNeedsPost => vec![RoutingLag, HardStop, HookFailed],
            Self::NoReadinessProbe => vec![ReadyTooEarly],
            Self::ProbeNeedsDrainMarker | Self::RolloutLeavesNoPod | Self::SingleReplica | Self::NoBudget => {
                vec![CapacityGap]
            }
            Self::ShellKeepsSignal => vec![SignalIgnored, HardStop],
            Self::WrapperKeepsSignal => vec![SignalIgnored, HardStop, DrainDeadlineShort, Crashed],
            Self::SelectsStrayPods => vec![StrayEndpoint],
            Self::SidecarNotNative => vec![SidecarExitsFirst],
            Self::BudgetBlocksEviction => vec![EvictionBlocked],
            Self::PublishesUnready => vec![UnreadyPublished],
        }
    }
}
