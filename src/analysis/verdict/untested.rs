//! What a run did not put to the test.

use std::collections::HashSet;

use strum::IntoEnumIterator;

use crate::analysis::checks::Checks;
use crate::analysis::inference::Timeline;
use crate::model::{Coverage, StepFacts};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Untested {
    NoTermination(Coverage),
    NoPodKnown(Coverage),
    NoSuchTraffic(Coverage),
    /// The shutdown of the release that this step shipped.
    NewRelease {
        step: usize,
    },
}

pub fn untested(timeline: &Timeline, checks: &Checks) -> Vec<Untested> {
    let why = match () {
        () if checks.terminations.is_empty() => Untested::NoTermination,
        () if !timeline.evidence.traffic.iter().any(|traffic| traffic.is_attributed) => Untested::NoPodKnown,
        () => Untested::NoSuchTraffic,
    };
    Coverage::iter().filter(|coverage| !checks.covers(*coverage)).map(why).chain(new_release(timeline)).collect()
}

/// A rollout stops the pods of the old revision, so it says nothing of how the new one stops.
fn new_release(timeline: &Timeline) -> Option<Untested> {
    let facts = &timeline.facts;
    let mut seen = HashSet::new();
    // A restart makes a new revision of the same release, so stopping its pods tests that release too.
    let mut release = None;
    for pod in facts.pods.iter().filter(|pod| seen.insert(&pod.state.revision) && pod.is_new) {
        let ships = |step: &usize| facts.run.steps.get(*step).is_some_and(|step| *step != StepFacts::Restart);
        match (facts.step_at(pod.first_seen).filter(ships), &mut release) {
            (Some(step), _) => release = Some((step, vec![&pod.state.revision])),
            (None, Some((_, revisions))) => revisions.push(&pod.state.revision),
            (None, None) => {}
        }
    }
    let (step, revisions) = release?;
    let is_tested = timeline.judged_stops().any(|stop| revisions.contains(&&stop.revision));
    (!is_tested).then_some(Untested::NewRelease { step })
}
