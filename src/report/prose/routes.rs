//! The routes that the traffic took, and what is known of where they lead.

use super::figures::{counted, listed, secs};
use crate::analysis::{RouteRemark, Unproven};
use crate::history::{Run, TrafficId};

pub fn remark(remark: &RouteRemark, run: &Run) -> String {
    let names = |traffic: &[TrafficId]| listed(traffic.iter().map(|id| format!("`{}`", run.traffic_name(*id))), "and");
    match remark {
        RouteRemark::ByElimination { traffic, is_claimed, .. } => format!(
            "Coverage is by elimination: every pod behind the Service was stopped while {} flowed{}. Which pod \
             served each request is not known, nor how long routing took to leave a pod that lost nothing.",
            names(traffic),
            if *is_claimed { ", and `reachesTarget` says that the URL leads there" } else { "" }
        ),
        RouteRemark::StillFailing { traffic, waited } => format!(
            "Requests of {} still failed or hung {} after the step's pods had gone, when the run stopped waiting. \
             The proxy's lag is longer than this run shows, or the fault is not in the shutdown.",
            names(&[*traffic]),
            secs(*waited)
        ),
        RouteRemark::RoutingBypassed(traffic) => format!(
            "With `route: endpoints`, {} left each pod as soon as the API said so. Clients of the Service wait for \
             kube-proxy or a proxy, and can need a longer sleep.",
            names(traffic)
        ),
        RouteRemark::Through { object, entrance } => format!("Traffic went through the {object}, at {entrance}."),
        RouteRemark::Unused { object } => format!(
            "The {object} points at this Service, and no traffic went through it. Its controller can go on routing \
             to a stopped pod for longer than kube-proxy does: test that with `--route ingress` (`route: ingress`)."
        ),
        RouteRemark::Encrypted => "The pods speak TLS, so their packets show neither which request went to which pod, \
                                   nor the proxy's last attempt on one that had stopped."
            .into(),
        RouteRemark::ObserverLost { reason } => {
            format!("Some requests may not name their pod, since one node's packets went unseen: {reason}.")
        }
    }
}

/// Why nothing proves that a traffic group reached a terminating pod, and what to change.
pub fn unproven(why: Unproven, name: &str) -> (String, &'static str) {
    let no_pod = format!("No pod of the traffic group `{name}` is known");
    match why {
        Unproven::RouteUnknown => (
            format!("Nothing shows that the URL of the traffic group `{name}` leads to the target's pods"),
            "Use `route: ingress`, or if you know that it does, add `reachesTarget: true` to the traffic group.",
        ),
        Unproven::NeverArrived => (
            format!("No request of the traffic group `{name}` was seen to arrive at a pod of the target"),
            "Check where its host and path lead, and that no cache or redirect answers first. If the proxy drops the \
             header x-draingauge-id, set `agent.observe: none`.",
        ),
        Unproven::NeverServed => (
            format!("In the warm-up, `{name}` got only redirects or refusals, which a proxy can give by itself"),
            "Name a path that succeeds, with the TLS and the credentials that it needs.",
        ),
        Unproven::StrayEndpoints => (
            format!("{no_pod}, and the Service also sends traffic to pods that are not the target's"),
            "Name a response header that holds the pod's name with `podHeader`, or use `agent.network: host`.",
        ),
        Unproven::PodsStayed { stayed, of } => (
            format!("{no_pod}, and it may have reached only the {stayed} of {} that stayed", counted(of as u64, "pod")),
            "Stop every pod, as `rollout` does, or name a response header that holds the pod's name with `podHeader`.",
        ),
        Unproven::TooThin => {
            (format!("{no_pod}, and it sent nothing in the second before a pod was deleted"), "Raise its rate.")
        }
    }
}
