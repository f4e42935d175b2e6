//! Each pod's judged requests, over its whole life, by the phase in which they were sent.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::analysis::events::PodId;
use crate::analysis::inference::Placement;
use crate::analysis::support::latency::{self, COARSE, Latencies, Percentiles};
use crate::history::Request;
use crate::model::{Outcome, Phase};

/// Only a phase that had a request is there.
pub type PodPhases = BTreeMap<PodId, BTreeMap<Phase, PhaseTraffic>>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PhaseTraffic {
    pub failed: u64,
    pub successes: Option<Percentiles>,
}

#[derive(Default)]
pub struct PodPhaseTally(HashMap<(PodId, Phase), (u64, Latencies)>);

impl PodPhaseTally {
    pub fn request(&mut self, request: &Request, place: &Placement) {
        let Some(pod) = place.pod else { return };
        let (failed, successes) = self.0.entry((pod, place.phase)).or_insert_with(|| (0, latency::empty(COARSE)));
        *failed += u64::from(request.outcome.is_failure());
        if request.outcome == Outcome::Ok {
            latency::record(successes, request.finished - request.scheduled);
        }
    }

    pub fn finish(self) -> PodPhases {
        let mut pods = PodPhases::new();
        for ((pod, phase), (failed, successes)) in self.0 {
            pods.entry(pod).or_default().insert(phase, PhaseTraffic { failed, successes: Percentiles::of(&successes) });
        }
        pods
    }
}
