//! What the run measured that a new setting would have to cover.

use super::kill;
use super::losses::{Entry, Losses};
use super::stop::{SLACK, Stop};
use crate::analysis::events::PodId;
use crate::analysis::inference::Timeline;
use crate::analysis::terminations::ContainerStop;
use crate::history::TrafficFacts;
use crate::model::{Cause, Micros, Reuse};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Need {
    /// At the pod with the most harm, the container whose hook matters.
    pub container: ContainerStop,
    pub hook_time: Option<Micros>,
    /// The grace period in the pod's spec, and that of this deletion.
    pub grace: Micros,
    pub deletion_grace: Micros,
    /// The longest that any pod with this harm was still sent new connections.
    pub lag: Micros,
    pub crosses_a_proxy: bool,
    /// The longest request, finite stream or job of the run.
    pub work: Micros,
    /// At any one pod, the longest time from the sending of the first of these losses to the end of the last.
    pub waited: Micros,
    pub only_fresh_connections: bool,
    pub only_endless_streams: bool,
    /// Whether some client of a headless route keeps its DNS answer for as long as it works.
    pub never_resolves_again: bool,
}

pub fn of(timeline: &Timeline, cause: Cause, losses: &Losses) -> Option<Need> {
    let stop = Stop::of(timeline, losses.worst()?.0)?;
    let traffic = || losses.traffic.iter().copied();
    let is_fresh = |id| timeline.facts.traffic(id).is_some_and(|traffic| traffic.connection == Reuse::Fresh);
    let keeps_its_answer = |traffic: &TrafficFacts| traffic.dns.as_ref().is_some_and(|caching| caching != "ttl");
    Some(Need {
        container: if cause == Cause::HookOverrun { kill::victim(&stop) } else { stop.serving }.clone(),
        hook_time: stop.termination.hook_time,
        grace: stop.pod.state.grace,
        deletion_grace: stop.termination.grace,
        lag: lag(timeline, losses),
        crosses_a_proxy: crosses_a_proxy(timeline, losses),
        work: longest_work(timeline),
        waited: losses.pods.values().filter_map(|entry| Some(entry.ended?.1 - entry.sent?.0)).max().unwrap_or(0),
        only_fresh_connections: traffic().all(is_fresh),
        never_resolves_again: traffic().any(|id| timeline.facts.traffic(id).is_some_and(keeps_its_answer)),
        only_endless_streams: losses.all.harms.failed == 0 && traffic().all(|id| stop.is_endless(id)),
    })
}

fn crosses_a_proxy(timeline: &Timeline, losses: &Losses) -> bool {
    losses
        .traffic
        .iter()
        .filter_map(|id| timeline.facts.traffic(*id))
        .any(|traffic| !traffic.route.path().ends_at_pod())
}

fn lag(timeline: &Timeline, losses: &Losses) -> Micros {
    // A proxy connects for the client, and tells of a failure by a status or by silence.
    let has_connects =
        crosses_a_proxy(timeline, losses) || losses.outcomes.keys().any(|outcome| outcome.is_connect_failure());
    let lag = |(pod, entry): (&PodId, &Entry)| {
        let stop = timeline.stops[*pod].as_ref()?;
        stop.routing_lag.max(entry.sent.filter(|_| has_connects).map(|(_, last)| last - stop.deleted))
    };
    // The local stage's timer runs a little late, which must not cost a whole second of sleep.
    let set = timeline.facts.set_routing_lag();
    losses.pods.iter().filter_map(lag).filter(|lag| *lag > set + SLACK).fold(set, Micros::max)
}

fn longest_work(timeline: &Timeline) -> Micros {
    let evidence = &timeline.evidence;
    let requests = evidence.pods.iter().filter_map(|pod| pod.longest_success);
    let others = evidence.traffic.iter().map(|traffic| traffic.longest_finite.unwrap_or(0).max(traffic.median));
    requests.chain(others).max().unwrap_or(0).max(timeline.work.longest)
}
