//! What the moments of a termination are worked out from.

use super::sightings::Sightings;
use crate::analysis::events::{Facts, PodFacts};
use crate::model::{Micros, Moment, SECOND, Source};

/// The most by which the kubelet is taken to be late, where nothing shows when it acted.
pub const KUBELET_SLACK: Micros = SECOND;

/// One termination's evidence.
pub struct Evidence<'a> {
    pub pod: &'a PodFacts,
    pub seen: &'a Sightings,
    pub deleted: Moment,
    /// The grace period of this deletion.
    pub grace: Micros,
    pub is_forced: bool,
    pub is_local: bool,
    pub closed: Option<Moment>,
    /// How far the times of traffic and probes can be out.
    pub uncertainty: Micros,
}

/// Evidence that disagrees widens the bounds: they never end before they begin.
pub fn moment(at: Micros, earliest: Micros, latest: Micros, source: Source) -> Moment {
    let (earliest, latest) = (earliest.min(latest), earliest.max(latest));
    Moment { at: at.clamp(earliest, latest), earliest, latest, source }
}

/// What a watch tells has happened a little earlier. The local stage tells at once.
pub fn told(facts: &Facts, at: Micros, not_before: Micros) -> Moment {
    if facts.is_local() {
        moment(at, at, at, Source::Process)
    } else {
        moment(at, not_before.max(at - SECOND).min(at), at, Source::Watch)
    }
}

pub fn seen_by_traffic(facts: &Facts, at: Micros) -> Moment {
    moment(at, at - facts.clock_uncertainty, at + facts.clock_uncertainty, Source::Traffic)
}
