//! A cause, with its evidence and all the harm that it did.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::evidence::{self, Evidence};
use super::losses::{Harms, Losses, LossesByCause};
use super::need::{self, Need};
use crate::analysis::events::PodId;
use crate::analysis::inference::Timeline;
use crate::history::TrafficId;
use crate::model::{Cause, Outcome};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub cause: Cause,
    /// The pod that the evidence is of.
    pub worst: Option<PodId>,
    pub evidence: Option<Evidence>,
    /// Missing if that pod had no termination.
    pub need: Option<Need>,
    pub harms: Harms,
    pub outcomes: BTreeMap<Outcome, u64>,
    /// Those of the failures whose outcome is `status`.
    pub statuses: BTreeSet<u16>,
    pub traffic: BTreeSet<TrafficId>,
    /// The pods at which the harm was done, as far as they are known.
    pub pods: Vec<PodId>,
    /// Whether timing alone ties some of it to its pod.
    pub has_inferred: bool,
    /// For `undetermined`, the causes that fit.
    pub candidates: Vec<Cause>,
}

/// In order of harm.
pub fn findings(timeline: &Timeline, all: &LossesByCause) -> Vec<Finding> {
    let finding = |(&cause, losses): (&Cause, &Losses)| {
        let candidates: BTreeSet<_> = losses.ambiguities.keys().flat_map(|it| it.candidates()).copied().collect();
        Finding {
            cause,
            worst: losses.chief_ambiguity().map_or(losses.worst().map(|(pod, _)| pod), |(_, pod)| pod),
            evidence: evidence::of(timeline, cause, losses),
            need: need::of(timeline, cause, losses),
            harms: losses.all.harms,
            outcomes: losses.outcomes.clone(),
            statuses: losses.statuses.clone(),
            traffic: losses.traffic.clone(),
            pods: losses.pods.keys().copied().chain(losses.refusal.as_ref().and_then(|it| it.pod)).collect(),
            has_inferred: losses.has_inferred,
            candidates: candidates.into_iter().collect(),
        }
    };
    let mut findings: Vec<_> = all.causes.iter().map(finding).collect();
    findings.sort_by_key(|finding| Reverse(finding.harms.total()));
    findings
}
