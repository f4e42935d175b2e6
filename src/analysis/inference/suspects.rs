//! Which pod is likely to have done a loss, from timing alone.

use super::loss::{Loss, Lost, Symptom};
use crate::analysis::events::{Facts, PodId};
use crate::analysis::support::intervals::Dated;
use crate::analysis::terminations::Termination;
use crate::model::{MILLISECOND, Micros, MomentKind, Outcome, SECOND};

/// How far a loss can be from the moment that did it.
const NEAR: Micros = 500 * MILLISECOND;
/// How long after its listener closed a pod is still suspected of failed connects.
const STILL_ROUTED: Micros = 5 * SECOND;
/// How long after it turned ready a new pod is still suspected.
const STILL_NEW: Micros = 10 * SECOND;
/// Among more terminations at once than this, timing says nothing, and looking further would be slow.
const OVERLAPPING: usize = 16;

#[derive(Debug, Clone, Default)]
pub struct Suspects {
    /// By the earliest time from which each pod can have refused connections.
    closes: Dated<PodId>,
    /// By each time at which a pod is apt to end its connections.
    ends: Dated<PodId>,
    /// By the latest time at which each pod can have exited.
    exits: Dated<PodId>,
    /// By deletion, with the time of the exit.
    stops: Dated<(PodId, Micros)>,
    readies: Dated<PodId>,
}

impl Suspects {
    pub fn new(facts: &Facts, stops: &[Option<Termination>]) -> Self {
        let stops = || stops.iter().flatten();
        let close = |stop: &Termination| {
            let moment = stop.moments.get(&MomentKind::ListenerClosed).or(stop.moments.get(&MomentKind::Exited))?;
            Some((moment.earliest, stop.id))
        };
        let ends = |stop: &Termination| {
            [MomentKind::Signal, MomentKind::ListenerClosed, MomentKind::Exited]
                .map(|kind| Some((stop.at(kind)?, stop.id)))
        };
        let exit = |stop: &Termination| stop.moments.get(&MomentKind::Exited).map_or(facts.span.end, |at| at.latest);
        let new = facts.pods.iter().enumerate().filter(|(_, pod)| pod.is_new);
        Self {
            closes: stops().filter_map(close).collect(),
            ends: stops().flat_map(ends).flatten().collect(),
            exits: stops().map(|stop| (exit(stop), stop.id)).collect(),
            stops: stops().map(|stop| (stop.deleted, (stop.id, exit(stop)))).collect(),
            readies: new.filter_map(|(id, pod)| Some((pod.ready?, id))).collect(),
        }
    }

    pub fn infer(&self, loss: &Loss) -> Option<PodId> {
        let closed = || last(self.closes.between(loss.sent - STILL_ROUTED, loss.last_tried() + 20 * MILLISECOND));
        let ending = || self.ending_at(loss.ended);
        let stopping = || self.stopping_at(loss.ended);
        let new = || self.new_at(loss.sent);
        match loss.symptom {
            // A new pod has its address, so it can refuse a connect but not leave one unanswered.
            Symptom::NotConnected if loss.how == Lost::Failed(Outcome::Refused) => closed().or_else(new),
            Symptom::NotConnected => closed(),
            Symptom::Gateway => ending().or_else(closed).or_else(stopping).or_else(new),
            Symptom::Broken => ending().or_else(|| self.exiting_at(loss.ended)).or_else(stopping).or_else(new),
            Symptom::Silent => last(self.ends.between(loss.sent - STILL_ROUTED, loss.ended)),
            Symptom::Rejected => stopping().or_else(new),
            Symptom::Other => None,
        }
    }

    pub fn ending_at(&self, at: Micros) -> Option<PodId> {
        self.ends.nearest(at).filter(|(time, _)| (time - at).abs() <= NEAR).map(|(_, pod)| *pod)
    }

    pub fn new_at(&self, at: Micros) -> Option<PodId> {
        last(self.readies.between(at - STILL_NEW, at))
    }

    /// An exit is often known only to the second.
    fn exiting_at(&self, at: Micros) -> Option<PodId> {
        self.exits.between(at - NEAR, at + SECOND).first().map(|(_, pod)| *pod)
    }

    fn stopping_at(&self, at: Micros) -> Option<PodId> {
        let latest = self.stops.between(Micros::MIN, at).iter().rev().take(OVERLAPPING);
        latest.map(|(_, stop)| stop).find(|(_, exit)| at <= exit + NEAR).map(|(pod, _)| *pod)
    }
}

fn last(pods: &[(Micros, PodId)]) -> Option<PodId> {
    pods.last().map(|(_, pod)| *pod)
}
