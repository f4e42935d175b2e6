//! When a pod's port stopped taking connections.

use super::evidence::moment;
use super::sightings::Sightings;
use crate::analysis::events::{PodFacts, Probed};
use crate::history::ListenerState;
use crate::model::{MILLISECOND, Micros, Moment, Source};

/// How long a connect takes to reach the pod.
const TRANSIT: Micros = 5 * MILLISECOND;

pub(super) fn closed(pod: &PodFacts, seen: &Sightings, deleted: Moment, uncertainty: Micros) -> Option<Moment> {
    let since_open = pod.probes.rsplit(|probe| probe.state == ListenerState::Open).next().unwrap_or_default();
    // Silence before a refusal was a full accept queue, on a listener that was still there.
    let refusal = since_open.iter().find(|probe| probe.state == ListenerState::Refused);
    let probe = refusal.or(since_open.first());
    if probe.is_none() && !pod.probes.is_empty() {
        return None;
    }
    let by_probe = probe.map(|probe| if refusal.is_some() { probe.known } else { probe.sent + TRANSIT });
    let last_open = [probe.and_then(|probe| probe.previous), seen.last_accepted].into_iter().flatten().max();
    let by_traffic = seen.first_refused.filter(|at| last_open.is_none_or(|open| *at > open));
    let (latest, source) = [(by_probe, Source::Probe), (by_traffic, Source::Traffic)]
        .into_iter()
        .filter_map(|(at, source)| Some((at?, source)))
        .min_by_key(|(at, _)| *at)?;
    let earliest = last_open.unwrap_or(deleted.earliest).max(deleted.earliest).min(latest);
    let at = earliest.max(deleted.at).min(latest).midpoint(latest);
    Some(moment(at, earliest - uncertainty, latest + uncertainty, source))
}

/// The probe that found the pod's address gone for good, as it is only once every container has exited.
pub(super) fn address_gone(pod: &PodFacts) -> Option<&Probed> {
    pod.probes.last().filter(|probe| probe.state == ListenerState::Silent)
}
