//! Which pod is likely to have done a loss, from timing alone.

use super::loss::{Loss, Lost, Symptom};
use super::pulse::{LULL, Pulse};
use crate::analysis::events::{Facts, PodId};
use crate::analysis::support::intervals::Dated;
use crate::analysis::terminations::{LONG, Termination};
use crate::model::{MILLISECOND, Micros, MomentKind, Outcome, SECOND};

/// How far a loss can be from the moment that did it.
const NEAR: Micros = 500 * MILLISECOND;
/// How far the times of a request and of a moment can be out.
const SLACK: Micros = 20 * MILLISECOND;
/// How long after it turned ready a new pod is still suspected.
const STILL_NEW: Micros = 10 * SECOND;
/// Among more terminations at once than this, timing says nothing, and looking further would be slow.
const OVERLAPPING: usize = 16;

#[derive(Debug, Clone, Default)]
pub struct Suspects {
    /// By the earliest time from which each pod can have refused connections.
    closes: Dated<PodId>,
    /// By each time at which a pod is apt to end its connections, with the earliest that this can have been.
    ends: Dated<(PodId, Micros)>,
    /// By the latest time at which each pod can have exited.
    exits: Dated<PodId>,
    /// By deletion, with the time of the exit.
    stops: Dated<(PodId, Micros)>,
    readies: Dated<PodId>,
    /// By when a proxy was seen to try each pod that had closed its listener.
    misses: Dated<PodId>,
    sees_requests: bool,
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
                .map(|kind| stop.moments.get(&kind).map(|moment| (moment.at, (stop.id, moment.earliest))))
        };
        let exit = |stop: &Termination| stop.moments.get(&MomentKind::Exited).map_or(facts.span.end, |at| at.latest);
        let new = facts.pods.iter().enumerate().filter(|(_, pod)| pod.is_new);
        let misses = |stop: &Termination| {
            let (closed, id) = close(stop)?;
            Some(facts.proxy.attempts.get(&stop.uid)?.iter().filter(move |at| **at >= closed).map(move |at| (*at, id)))
        };
        Self {
            misses: stops().filter_map(misses).flatten().collect(),
            sees_requests: facts.proxy.sees_requests(),
            closes: stops().filter_map(close).collect(),
            ends: stops().flat_map(ends).flatten().collect(),
            exits: stops().map(|stop| (exit(stop), stop.id)).collect(),
            stops: stops().map(|stop| (stop.deleted, (stop.id, exit(stop)))).collect(),
            readies: new.filter_map(|(id, pod)| Some((pod.ready?, id))).collect(),
        }
    }

    /// From the loss alone.
    pub fn infer(&self, loss: &Loss) -> Option<PodId> {
        self.infer_since(loss, loss.sent)
    }

    /// With what the whole of its traffic group shows. `is_slow` if its requests are work in flight, and
    /// `since` is when the failures began that the loss may be one of.
    pub fn infer_among(&self, loss: &Loss, pulse: &Pulse, is_slow: bool, since: Micros) -> Option<PodId> {
        if !loss.is_unanswered_by_proxy() {
            return self.infer_since(loss, since);
        }
        let first_close = self.closes.between(Micros::MIN, Micros::MAX).first().map_or(Micros::MAX, |(at, _)| *at);
        // A status that came before any listener had closed is the pods' own.
        let is_pods_own =
            loss.status.and_then(|it| pulse.first_gateway.get(&it)).is_some_and(|at| *at < first_close - LONG);
        let was_work = is_slow && loss.age() >= LONG && loss.symptom != Symptom::Silent && loss.status != Some(504);
        let closed = || last(self.closes.between(since - LULL, loss.ended.min(loss.sent + NEAR) + SLACK));
        let closed = || self.closed_before(loss.sent, since).or_else(closed);
        if self.sees_requests {
            // It reached no pod, so it is no open pod's doing.
            return self.missed(loss.sent, loss.ended).or_else(closed);
        }
        let by_timing = match () {
            () if was_work => self.ending_at(loss.ended),
            () if is_pods_own => self.stopping_at(loss.ended),
            () => None,
        };
        by_timing.or_else(closed).or_else(|| self.infer_since(loss, since))
    }

    /// The first pod that a proxy tried in vain while a request waited.
    pub fn missed(&self, sent: Micros, ended: Micros) -> Option<PodId> {
        self.misses.between(sent - MILLISECOND, ended + SLACK).first().map(|(_, pod)| *pod)
    }

    /// The last pod to close its listener before a request was sent, in a spell of trouble that began at `since`.
    pub fn closed_before(&self, sent: Micros, since: Micros) -> Option<PodId> {
        last(self.closes.between(since - LULL, sent + SLACK))
    }

    pub fn misses(&self) -> &[(Micros, PodId)] {
        self.misses.between(Micros::MIN, Micros::MAX)
    }

    /// A pod that has closed its listener is suspected for as long as the failures go on, which began at `since`.
    fn infer_since(&self, loss: &Loss, since: Micros) -> Option<PodId> {
        let closed = || last(self.closes.between(since - LULL, loss.last_tried() + SLACK));
        let ending = || self.ending_at(loss.ended);
        let stopping = || self.stopping_at(loss.ended);
        let new = || self.new_at(loss.sent);
        match loss.symptom {
            // A new pod has its address, so it can refuse a connect but not leave one unanswered.
            Symptom::NotConnected if loss.how == Lost::Failed(Outcome::Refused) => closed().or_else(new),
            Symptom::NotConnected => closed(),
            Symptom::Gateway => ending().or_else(closed).or_else(stopping).or_else(new),
            Symptom::Broken => ending().or_else(|| self.exiting_at(loss.ended)).or_else(stopping).or_else(new),
            Symptom::Silent => self.ends.between(loss.sent - LULL, loss.ended).last().map(|(_, (pod, _))| *pod),
            Symptom::Rejected => stopping().or_else(new),
            Symptom::Other => None,
        }
    }

    /// In a rollout one pod's exit is often just before the next one's signal, so a moment that is sure to have come
    /// later is the last choice.
    pub fn ending_at(&self, at: Micros) -> Option<PodId> {
        let (before, after) = (self.ends.between(at - NEAR, at), self.ends.between(at, at + NEAR));
        let near = before.last().into_iter().chain(after.iter().take(OVERLAPPING));
        near.min_by_key(|(time, (_, earliest))| (*earliest > at + SLACK, (time - at).abs())).map(|(_, (pod, _))| *pod)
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
