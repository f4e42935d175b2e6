//! What a run did not put to the test.

use std::collections::HashSet;

use strum::IntoEnumIterator;

use super::work::{self, UntestedWork};
use crate::analysis::checks::Checks;
use crate::analysis::inference::Timeline;
use crate::analysis::terminations::{Holding, Untold};
use crate::history::{SignalDeath, TrafficFacts};
use crate::model::{Coverage, Protocol, Reuse, StepFacts};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Untested {
    NoTermination(Coverage),
    NoPodKnown(Coverage),
    NoSuchTraffic(Coverage),
    /// The run had the traffic for it, which met no stopping pod in the right way.
    NeverMet(Coverage),
    /// Requests in flight, though there were holds.
    Held(Untold),
    Work(UntestedWork),
    /// What the program does as PID 1. A handler of its own or of its runtime made it die of the stop signal.
    AsPid1,
    /// The shutdown of the release that this step shipped.
    NewRelease {
        step: usize,
    },
}

pub fn untested(timeline: &Timeline, checks: &Checks) -> Vec<Untested> {
    let untold = timeline.judged_stops().find_map(|stop| match stop.holding? {
        Holding::Untold(why) => Some(why),
        Holding::Finished | Holding::Dropped { .. } => None,
    });
    let why = |coverage| match untold {
        _ if checks.terminations.is_empty() => Untested::NoTermination(coverage),
        Some(why) if coverage == Coverage::InFlight => Untested::Held(why),
        _ if !timeline.evidence.traffic.iter().any(|traffic| traffic.is_attributed) => Untested::NoPodKnown(coverage),
        _ if timeline.facts.run.traffic.iter().any(|traffic| is_for(coverage, traffic)) => Untested::NeverMet(coverage),
        _ => Untested::NoSuchTraffic(coverage),
    };
    let others = [as_pid1(timeline), new_release(timeline)].into_iter().flatten();
    let missing = Coverage::iter().filter(|coverage| !checks.covers(*coverage) && !timeline.facts.run.is_portless);
    work::untested(timeline, checks).into_iter().map(Untested::Work).chain(missing.map(why)).chain(others).collect()
}

/// Whether this is the traffic that one would add to test it.
fn is_for(coverage: Coverage, traffic: &TrafficFacts) -> bool {
    let is_stream = traffic.protocol.is_stream() && traffic.streams.is_some();
    match coverage {
        Coverage::Routing => traffic.connection == Reuse::Fresh && traffic.rate.is_some(),
        Coverage::InFlight => traffic.streams.is_some() && !is_stream,
        Coverage::Keepalive => traffic.connection == Reuse::Pooled && !is_stream && traffic.protocol != Protocol::Tcp,
        Coverage::Streams => is_stream,
    }
}

/// A server that was seen to drain has a handler of its own.
fn as_pid1(timeline: &Timeline) -> Option<Untested> {
    let has_drained = timeline.judged_stops().any(|stop| stop.holding == Some(Holding::Finished));
    let has_raised = timeline.judged_stops().any(|stop| stop.died_of_signal == Some(SignalDeath::Raised));
    (has_raised && !has_drained).then_some(Untested::AsPid1)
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
