//! What to change for a finding, with the patch where a setting is the fix.

use super::margin::{UNMEASURED_LAG, grace_for, longer_grace, sleep_for, whole};
use super::patch::{Container, Patch};
use crate::analysis::{Evidence, Finding, Need};
use crate::history::StageFacts;
use crate::model::{Cause, Hook, KUBE_PROXY_SYNC, Micros, SECOND, WorkloadKind};

/// That of CoreDNS, as kubeadm sets it up.
const CLUSTER_DNS_TTL: Micros = 30 * SECOND;

const SURGE: &str = "\
spec:
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
";

/// The API server takes no strategic merge patch of a custom resource, and a plain one would replace its containers.
const BY_HAND: &str = "# Edit these into the resource's pod template. Do not use kubectl patch.\n";

/// A grace period is given only where the present one is too short.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fix {
    /// No setting follows from this run: the cause's own fix applies.
    General,
    DoNotForce,
    Sleep {
        sleep: Micros,
        grace: Option<Micros>,
    },
    /// The hook does more than sleep, and a patch would replace that.
    WaitInHook {
        sleep: Micros,
    },
    Grace {
        grace: Micros,
    },
    ServerTimeout {
        grace: Option<Micros>,
    },
    EndStreams,
    Surge,
    MinReady {
        wait: Micros,
    },
}

pub fn fix(finding: &Finding, stage: &StageFacts) -> Fix {
    let is_deployment =
        matches!(stage, StageFacts::Kubernetes { workload, .. } if workload.kind == WorkloadKind::Deployment);
    if is_deployment && matches!(finding.evidence, Some(Evidence::CapacityGap { in_rollout: true, .. })) {
        return Fix::Surge;
    }
    if matches!(finding.evidence, Some(Evidence::UpstreamStopped { .. })) {
        return Fix::General;
    }
    if let Some(Evidence::SlowRegistration(outage)) = &finding.evidence
        && outage.in_rollout
    {
        return Fix::MinReady { wait: sleep_for(outage.delay) };
    }
    // The API server refuses a sleep that is longer than the grace period, which a run may have overridden.
    let in_workload = |need: Need| Need { grace: own_grace(stage).unwrap_or(need.grace).min(need.grace), ..need };
    let need = finding.need.clone().map(in_workload);
    need.and_then(|need| setting(finding.cause, &need, has_sleep_action(stage))).unwrap_or(Fix::General)
}

fn setting(cause: Cause, need: &Need, has_sleep_action: bool) -> Option<Fix> {
    let present = need.container.hook.plain_sleep().map(whole);
    let hook = present.or(need.hook_time.map(whole));
    let least = if need.crosses_a_proxy { UNMEASURED_LAG } else { KUBE_PROXY_SYNC };
    let enough = |lag: Micros| sleep_for(lag.max(least));
    let sleep = |sleep| Fix::Sleep { sleep, grace: longer_grace(need.grace, sleep, need.work) };
    // The present sleep has lost traffic, whatever this run measured.
    let longer = |lag| {
        present.map_or(Fix::WaitInHook { sleep: enough(lag) }, |present| sleep(enough(lag).max(present + SECOND)))
    };
    match cause {
        Cause::RoutingLag | Cause::GraceTooShort if need.deletion_grace == 0 => Some(Fix::DoNotForce),
        Cause::RoutingLag => Some(longer(need.lag)),
        // A run can end long before the answer expires, so the lag that it saw is only the least.
        Cause::StaleDns => (!need.never_resolves_again).then(|| longer(need.lag.max(CLUSTER_DNS_TTL))),
        Cause::RejectsWhileRouted => present.filter(|_| need.only_fresh_connections).map(|_| longer(need.lag)),
        Cause::AcceptQueueDropped => present.map(|_| longer(need.lag + need.waited.max(need.work))),
        Cause::HookFailed => present.filter(|_| has_sleep_action).map(|present| sleep(present.max(enough(need.lag)))),
        Cause::HookOverrun => present.filter(|present| *present > enough(need.lag)).map(|_| sleep(enough(need.lag))),
        Cause::GraceTooShort => {
            Some(Fix::Grace { grace: grace_for(hook?, need.work).max(whole(need.deletion_grace) + SECOND) })
        }
        Cause::DrainDeadlineShort if need.only_endless_streams => Some(Fix::EndStreams),
        Cause::DrainDeadlineShort => Some(Fix::ServerTimeout { grace: longer_grace(need.grace, hook?, need.work) }),
        Cause::KeepaliveRace
        | Cause::HardStop
        | Cause::SignalIgnored
        | Cause::StreamHoldsPod
        | Cause::NoCloseFrame
        | Cause::NoGoaway
        | Cause::SidecarExitsFirst
        | Cause::ReadyTooEarly
        | Cause::UnreadyPublished
        | Cause::CapacityGap
        | Cause::NodeWithoutEndpoint
        | Cause::EvictionBlocked
        | Cause::Crashed
        | Cause::ErrorsWhileDraining
        | Cause::SteadyStateErrors
        | Cause::StrayEndpoint
        | Cause::SlowRegistration
        | Cause::WorkDropped
        | Cause::WorkRepeated
        | Cause::TakesWorkWhileStopping
        | Cause::Undetermined => None,
    }
}

fn own_grace(stage: &StageFacts) -> Option<Micros> {
    if let StageFacts::Kubernetes { own_grace, .. } = stage { *own_grace } else { None }
}

fn has_sleep_action(stage: &StageFacts) -> bool {
    !matches!(stage, StageFacts::Kubernetes { has_sleep_action: false, .. })
}

impl Fix {
    /// A strategic merge patch of the workload, or scenario keys on the local stage.
    pub fn yaml(self, finding: &Finding, stage: &StageFacts) -> Option<String> {
        let patch = match self {
            Self::MinReady { wait } => return Some(format!("spec:\n  minReadySeconds: {}\n", wait / SECOND)),
            Self::Surge => return Some(SURGE.into()),
            Self::Sleep { sleep, grace } => Patch { hook: Some(Hook::Sleep(sleep)), grace },
            Self::Grace { grace } => Patch { hook: None, grace: Some(grace) },
            Self::ServerTimeout { grace } => Patch { hook: None, grace: Some(grace?) },
            Self::General | Self::DoNotForce | Self::WaitInHook { .. } | Self::EndStreams => return None,
        };
        let (workload, own_handlers) = match stage {
            StageFacts::Kubernetes { workload, own_handlers, .. } => (workload, own_handlers),
            StageFacts::Local { .. } => return Some(patch.local()),
            StageFacts::None => return None,
        };
        let patch = Patch { grace: patch.grace.filter(|grace| Some(*grace) > own_grace(stage)), ..patch };
        let stop = finding.need.as_ref()?.container.clone();
        let tcp_socket = stop.has_tcp_socket.then(|| "tcpSocket".into());
        let other_handlers = own_handlers.get(&stop.name).cloned().into_iter().chain(tcp_socket).collect();
        let container =
            Container { name: stop.name, native_sidecar: stop.native_sidecar, hook: stop.hook, other_handlers };
        let head = if matches!(workload.kind, WorkloadKind::Custom(_)) { BY_HAND } else { "" };
        (patch != Patch::default()).then(|| head.to_owned() + &patch.cluster(&container, has_sleep_action(stage)))
    }
}
