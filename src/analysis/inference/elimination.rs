//! What a traffic group has tested when none of its pods is known. If its route leads to the Service, and every pod
//! behind that was stopped while it flowed, then it met a termination, though not which.

use super::evidence::GroupEvidence;
use crate::analysis::events::Facts;
use crate::analysis::terminations::Termination;
use crate::history::{Lead, TrafficFacts, TrafficId};
use crate::model::{Coverage, MomentKind, Protocol, Reuse};

/// Why elimination proves nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unproven {
    /// Nothing shows that its URL leads to the Service.
    RouteUnknown,
    /// The pods' ports were watched, and none of its requests came.
    NeverArrived,
    /// All the answers of its warm-up were of kinds that a proxy gives by itself.
    NeverServed,
    /// The Service sent traffic to pods that are not the target's.
    StrayEndpoints,
    PodsStayed {
        stayed: usize,
        of: usize,
    },
    /// A pod was deleted with none of its exchanges near.
    TooThin,
}

/// Whether what the group sends is known to go to the Service's pods.
pub fn leads_to_service(facts: &Facts, id: TrafficId, group: &GroupEvidence) -> Result<(), Unproven> {
    let (traffic, pulse) = (&facts.run.traffic[usize::from(id)], &group.pulse);
    if traffic.route.path().ends_at_pod() || pulse.has_a_pod {
        return Ok(());
    }
    if facts.proxy.sees_requests() && traffic.protocol != Protocol::Tcp {
        return Err(Unproven::NeverArrived);
    }
    match facts.proxy.leads.get(&id) {
        None => Err(Unproven::RouteUnknown),
        Some(Lead::AtAddresses(known)) if !pulse.dialed.iter().all(|it| known.contains(it)) => {
            Err(Unproven::RouteUnknown)
        }
        Some(Lead::AtAddresses(_) | Lead::Through { .. }) if !pulse.was_served => Err(Unproven::NeverServed),
        Some(Lead::Claimed | Lead::AtAddresses(_) | Lead::Through { .. }) => Ok(()),
    }
}

/// `stops` is by pod.
pub fn eliminate(
    facts: &Facts,
    stops: &[Option<Termination>],
    id: TrafficId,
    group: &GroupEvidence,
) -> Result<Vec<Coverage>, Unproven> {
    leads_to_service(facts, id, group)?;
    let is_ours = |uid: &Option<String>| facts.pods.iter().any(|pod| uid.as_ref() == Some(&pod.state.uid));
    if !facts.readiness.ever_ready.iter().all(is_ours) {
        return Err(Unproven::StrayEndpoints);
    }
    let behind = facts.pods.iter().zip(stops).filter(|(pod, _)| {
        pod.ready.is_some_and(|at| !facts.judges(at)) && pod.deleted.is_none_or(|at| facts.judges(at))
    });
    let has_ended = |stop: &&Termination| stop.at(MomentKind::Exited).or(stop.at(MomentKind::Gone)).is_some();
    let deletions: Vec<_> = behind.map(|(_, stop)| Some(stop.as_ref().filter(has_ended)?.deleted)).collect();
    let stayed = deletions.iter().filter(|deleted| deleted.is_none()).count();
    let Some(first) = deletions.iter().flatten().min().filter(|_| stayed == 0) else {
        return Err(Unproven::PodsStayed { stayed, of: deletions.len() });
    };
    if !deletions.iter().flatten().all(|deleted| group.pulse.flowed_at(*deleted)) {
        return Err(Unproven::TooThin);
    }
    let kept_alive = group.pulse.kept_until.is_some_and(|until| until >= *first);
    Ok(coverage(&facts.run.traffic[usize::from(id)], group, kept_alive))
}

/// A request in flight at one pod's signal may have been at another, so `inFlight` is never among these.
fn coverage(traffic: &TrafficFacts, group: &GroupEvidence, kept_alive: bool) -> Vec<Coverage> {
    let (is_direct, is_pooled) = (traffic.route.path().ends_at_pod(), traffic.connection == Reuse::Pooled);
    [
        (Coverage::Routing, traffic.rate.is_some() && (!is_pooled || !is_direct)),
        (Coverage::Keepalive, is_pooled && kept_alive && !traffic.protocol.is_stream()),
        // A stream that never ends by itself stays on its pod until that stops.
        (
            Coverage::Streams,
            traffic.streams.is_some() && traffic.protocol.is_stream() && group.longest_finite.is_none(),
        ),
    ]
    .into_iter()
    .filter_map(|(coverage, holds)| holds.then_some(coverage))
    .collect()
}
