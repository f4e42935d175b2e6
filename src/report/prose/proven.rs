//! What a pass shows.

use strum::IntoEnumIterator;

use super::figures::{counted, listed, secs, setting};
use crate::analysis::{Analysis, Holding, Remark, RouteRemark};
use crate::model::{Coverage, KUBE_PROXY_LAG, LagPreset, Verdict};

pub fn proven(analysis: &Analysis) -> Vec<String> {
    let lines =
        [super::work::proven(analysis), covered(analysis), held(analysis), tolerated(analysis)].into_iter().flatten();
    lines.filter(|_| analysis.verdict == Verdict::Pass).collect()
}

fn covered(analysis: &Analysis) -> Option<String> {
    let stops = &analysis.terminations;
    let eliminated = analysis.remarks.iter().find_map(|remark| {
        if let Remark::Route(RouteRemark::ByElimination { coverage, .. }) = remark { Some(&coverage[..]) } else { None }
    });
    let eliminated = eliminated.unwrap_or_default();
    let part = |coverage| {
        let what = match coverage {
            Coverage::Routing => "new connections".into(),
            Coverage::InFlight => format!("requests in flight at {}", analysis.run.stop_signal()),
            Coverage::Keepalive => "kept-alive connections".into(),
            Coverage::Streams => "open streams".into(),
        };
        match stops.iter().filter(|stop| stop.traffic.coverage.contains(&coverage)).count() {
            0 if eliminated.contains(&coverage) => Some(format!("{what} (by elimination)")),
            0 => None,
            all if all == stops.len() => Some(what),
            some => Some(format!("{what} (at {some} of {})", counted(stops.len() as u64, "termination"))),
        }
    };
    let parts: Vec<_> = Coverage::iter().filter_map(part).collect();
    (!parts.is_empty()).then(|| format!("The gates held for {}.", listed(parts, "and")))
}

fn held(analysis: &Analysis) -> Option<String> {
    let finished = analysis.terminations.iter().filter(|stop| stop.holding == Some(Holding::Finished));
    let (held, signal) = (secs(finished.filter_map(|stop| stop.held).max()?), analysis.run.stop_signal());
    Some(format!(
        "It finished requests that were held open until {held} after {signal}. Its exit times include that wait."
    ))
}

fn tolerated(analysis: &Analysis) -> Option<String> {
    let lag = analysis.terminations.iter().filter_map(|stop| stop.traffic.lag_tolerated).min()?;
    let kube_proxy = (lag < KUBE_PROXY_LAG).then(|| format!("kube-proxy ({})", setting(KUBE_PROXY_LAG)));
    let presets = LagPreset::iter().filter(|preset| lag < preset.length());
    let paths = kube_proxy.into_iter().chain(presets.map(|it| format!("{it} ({})", setting(it.length()))));
    Some(match listed(paths, "and") {
        none if none.is_empty() => format!("It tolerated a routing lag of {}, enough for every preset.", secs(lag)),
        paths => format!("It tolerated a routing lag of {}, too little for {paths}.", secs(lag)),
    })
}

/// What a path needs besides a sleep. docs/lag.md has the sources.
pub fn also_needed(preset: LagPreset) -> &'static str {
    match preset {
        LagPreset::Gke => "This covers clients inside the cluster. Behind Google's load balancer, use `gcp-lb`.",
        LagPreset::GcpLb => {
            "Use container-native load balancing, whose readiness gate holds a rollout until new pods take traffic, \
             and set the BackendConfig's `connectionDraining.drainingTimeoutSec` above your longest request."
        }
        LagPreset::AwsAlb | LagPreset::AwsNlb => {
            "With IP targets, label the namespace `elbv2.k8s.aws/pod-readiness-gate-inject=enabled`, so that a readiness \
             gate holds a rollout until new pods take traffic. Set the target group's deregistration delay \
             (`deregistration_delay.timeout_seconds`) above your longest request, and below the sleep."
        }
    }
}
