//! A cause, with its evidence and all the harm that it did.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::ambiguity::Ambiguity;
use super::evidence::Evidence;
use super::gather;
use super::harms::{Code, Harms};
use super::losses::{Losses, LossesByCause};
use super::need::{self, Need};
use super::stop::Stop;
use crate::analysis::events::PodId;
use crate::analysis::inference::Timeline;
use crate::history::{Launch, TrafficId};
use crate::model::{Cause, Micros, Outcome};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub cause: Cause,
    /// The pod that the evidence is of.
    pub worst: Option<PodId>,
    pub evidence: Option<Evidence>,
    /// When the harm began at that pod.
    pub began: Option<Micros>,
    /// How that pod's server was started.
    pub launch: Launch,
    /// Missing if that pod had no termination.
    pub need: Option<Need>,
    pub harms: Harms,
    pub outcomes: BTreeMap<Outcome, u64>,
    /// Those of the failures whose outcome is `status`, and of the streams that ended with one.
    pub codes: BTreeSet<Code>,
    pub stream_codes: BTreeSet<Code>,
    pub traffic: BTreeSet<TrafficId>,
    /// The pods at which the harm was done, as far as they are known.
    pub pods: Vec<PodId>,
    /// Whether timing alone ties some of it to its pod.
    pub has_inferred: bool,
    /// For `undetermined`, the causes that fit.
    pub candidates: Vec<Cause>,
    ambiguities: Vec<Ambiguity>,
}

impl Finding {
    /// Whether a flaw that can lead to a cause may be behind this finding.
    pub fn may_be(&self, cause: Cause) -> bool {
        cause == self.cause || self.ambiguities.iter().any(|ambiguity| ambiguity.may_be(cause))
    }
}

/// In order of harm. A loss is worse than any number of slow requests.
pub fn findings(timeline: &Timeline, all: &LossesByCause) -> Vec<Finding> {
    let finding = |(&cause, losses): (&Cause, &Losses)| {
        let candidates: BTreeSet<_> = losses.ambiguities.keys().flat_map(|it| it.candidates()).copied().collect();
        let evidence = gather::evidence(timeline, cause, losses, &all.turns);
        let worst = match evidence {
            Some(Evidence::Lapsed { pod, .. }) => Some(pod),
            _ => losses.chief_ambiguity().map_or(losses.worst().map(|(pod, _)| pod), |(_, pod)| pod),
        };
        let exit = worst.and_then(|pod| Some(Stop::of(timeline, pod)?.exited?.latest));
        let first_loss =
            worst.and_then(|pod| losses.pods.get(&pod)?.ended).or(losses.all.ended).map(|(first, _)| first);
        let pod = timeline.facts.pods.get(worst.unwrap_or(0));
        let serving = pod.and_then(|pod| pod.state.containers.iter().find(|container| container.serves));
        Finding {
            cause,
            worst,
            evidence,
            began: if cause == Cause::Crashed {
                exit
            } else {
                first_loss.or(losses.slowest.map(|it| it.sent)).or(exit)
            },
            launch: serving.map(|container| container.launch.clone()).unwrap_or_default(),
            need: need::of(timeline, cause, losses),
            harms: losses.all.harms,
            outcomes: losses.outcomes.clone(),
            codes: losses.codes.clone(),
            stream_codes: losses.stream_codes.clone(),
            traffic: losses.traffic.clone(),
            pods: losses.pods.keys().copied().chain(losses.refusal.as_ref().and_then(|it| it.pod)).collect(),
            has_inferred: losses.has_inferred,
            candidates: candidates.into_iter().collect(),
            ambiguities: losses.ambiguities.keys().copied().collect(),
        }
    };
    let mut findings: Vec<_> = all.causes.iter().map(finding).collect();
    findings.sort_by_key(|finding| (finding.harms.slow == finding.harms.total(), Reverse(finding.harms.total())));
    findings
}
