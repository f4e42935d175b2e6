//! What would lose traffic, and what to change.

use super::figures::{counted, number, secs, setting, were};
use crate::advice::{least_lag, longer_grace, sleep_for};
use crate::analysis::{AbruptEnd, Analysis, Exposed, Exposure, PodId};
use crate::model::Micros;
use crate::report::summary;

pub fn exposure(exposure: &Exposure, analysis: &Analysis) -> summary::Exposure {
    let (evidence, fix) = match exposure.what {
        Exposed::ClosedEarly { pod, closed, lag } => closed_early(pod, closed, lag, analysis),
        Exposed::Retried { lag, stalls, longest } => {
            (retried(lag, stalls, longest), sleep(exposure.pods.first().copied(), lag, analysis))
        }
        Exposed::Rejected { status } => (
            format!(
                "Stopping pods answered {status} on a connection that was busy at {}. A client that keeps its \
                 connection loses its next request so.",
                analysis.run.stop_signal()
            ),
            "Serve what comes on an open connection, with `Connection: close`, until the server closes it.".into(),
        ),
        Exposed::FetchedJobs { pod, count } => (
            format!(
                "{} fetched {} after {}. With a longer queue it would go on until it is killed.",
                analysis.pods[pod].name,
                counted(count, "new job"),
                analysis.run.stop_signal()
            ),
            super::work::STOP_TAKING.into(),
        ),
        Exposed::Connections { end, count } => connections(end, count, analysis),
    };
    let pods = exposure.pods.iter().map(|pod| analysis.pods[*pod].name.clone()).collect();
    summary::Exposure { cause: exposure.cause(), evidence, fix, pods }
}

pub(super) fn retryable(analysis: &Analysis) -> u64 {
    analysis.traffic.iter().map(|traffic| traffic.retryable).sum()
}

fn closed_early(pod: PodId, closed: Micros, lag: Micros, analysis: &Analysis) -> (String, String) {
    let name = &analysis.pods[pod].name;
    (
        format!("{name} closed its listener {} after its deletion, and routing can take {}.", secs(closed), secs(lag)),
        sleep(Some(pod), lag, analysis),
    )
}

fn retried(lag: Micros, stalls: u64, longest: Micros) -> String {
    let mut text = format!(
        "Only the proxy's retries saved what it sent to stopped pods, until {} after their deletion.",
        secs(lag)
    );
    if stalls > 0 {
        text += &format!(" {} held up, for as long as {}.", were(stalls, "request"), secs(longest));
    }
    text
}

fn sleep(pod: Option<PodId>, lag: Micros, analysis: &Analysis) -> String {
    let sleep = sleep_for(lag.max(least_lag(&analysis.run)));
    let stop = analysis.terminations.iter().find(|stop| Some(stop.id) == pod);
    let grace = stop.and_then(|stop| longer_grace(stop.grace, sleep, stop.traffic.longest_request.unwrap_or(0)));
    let grace = grace.map(|grace| format!(", with a grace period of {}", setting(grace))).unwrap_or_default();
    format!("Have the preStop hook sleep {} first{grace}.", setting(sleep))
}

fn connections(end: AbruptEnd, count: u64, analysis: &Analysis) -> (String, String) {
    let signal = analysis.run.stop_signal();
    let here = |count: u64| if count > 0 { format!(" ({} in this run)", number(count)) } else { String::new() };
    let lost = format!(
        "A request that crosses such a close is lost{}; common clients resend a GET, but not a POST.",
        here(retryable(analysis))
    );
    match end {
        AbruptEnd::Unannounced => (
            format!("Stopping pods closed {} with no warning. {lost}", counted(count, "kept-alive connection")),
            format!("After {signal}, answer with `Connection: close` for a moment before closing idle connections."),
        ),
        AbruptEnd::NoGoaway => (
            format!("Stopping pods closed {} with no GOAWAY. {lost}", counted(count, "HTTP/2 connection")),
            format!("On {signal}, send GOAWAY and let open streams finish."),
        ),
        AbruptEnd::OneGoaway => (
            format!(
                "Stopping pods ended {} with a single GOAWAY. A request that crosses it is refused, and is saved only \
                 if its client resends it{}.",
                counted(count, "HTTP/2 connection"),
                here(analysis.traffic.iter().map(|traffic| traffic.resent).sum())
            ),
            "Send a first GOAWAY that allows every stream, and the last one a round trip later.".into(),
        ),
    }
}
