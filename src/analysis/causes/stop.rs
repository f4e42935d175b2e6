//! The questions that rules ask of a termination.

use crate::analysis::events::{PodFacts, PodId};
use crate::analysis::inference::{Death, Loss, PodEvidence, PodWork, Timeline};
use crate::analysis::terminations::{ContainerStop, Crash, Fate, LONG, Termination};
use crate::history::{Launch, TrafficId};
use crate::model::{Hook, MILLISECOND, Micros, Moment, MomentKind, SECOND};

/// How far apart two times can be measured that are really the same.
pub const SLACK: Micros = 50 * MILLISECOND;
/// What follows SIGTERM, SIGKILL or an exit within this time is its direct effect.
pub const AT_ONCE: Micros = 500 * MILLISECOND;
/// Losses this close together came of one act.
const TOGETHER: Micros = 150 * MILLISECOND;

#[derive(Clone, Copy)]
pub struct Stop<'a> {
    timeline: &'a Timeline,
    pub termination: &'a Termination,
    pub pod: &'a PodFacts,
    pub evidence: &'a PodEvidence,
    pub work: &'a PodWork,
    /// The container behind the Service's port, whose moments these are.
    pub serving: &'a ContainerStop,
    pub deleted: Micros,
    pub stopping: Moment,
    pub signal: Moment,
    pub closed: Option<Moment>,
    pub exited: Option<Moment>,
}

impl<'a> Stop<'a> {
    /// A termination with no signal, since it died first or the history ends, is taken to have that after the end.
    pub fn of(timeline: &'a Timeline, id: PodId) -> Option<Self> {
        let termination = timeline.stops[id].as_ref()?;
        let serving = termination.serving()?;
        let (stopping, end) = (serving.stopping?, timeline.end + SECOND);
        Some(Self {
            timeline,
            termination,
            pod: &timeline.facts.pods[id],
            evidence: &timeline.evidence.pods[id],
            work: &timeline.work.pods[id],
            serving,
            deleted: termination.deleted,
            stopping,
            signal: serving.signal.unwrap_or(Moment { at: end, earliest: end, latest: end, ..stopping }),
            closed: termination.moments.get(&MomentKind::ListenerClosed).copied(),
            exited: serving.exited,
        })
    }

    pub fn is_portless(&self) -> bool {
        self.timeline.facts.run.is_portless
    }

    /// Whether the run sent jobs, any of which this pod may have had.
    pub fn may_have_had_jobs(&self) -> bool {
        !self.timeline.facts.run.work.is_empty()
    }

    /// When SIGKILL ended the serving container.
    pub fn kill(&self) -> Option<Micros> {
        self.exited.filter(|_| self.serving.fate == Fate::Killed).map(|exit| exit.at)
    }

    /// The container that crashed, the serving one before any other.
    pub fn crash(&self) -> Option<(&'a ContainerStop, Crash)> {
        let crash = |container: &'a ContainerStop| match container.fate {
            Fate::Crashed(crash) => Some((container, crash)),
            _ => None,
        };
        self.termination.containers.iter().filter_map(crash).max_by_key(|(container, _)| container.serves)
    }

    /// A correct drain can raise `FailedPreStopHook` too, by exiting under a hook that waits for just that.
    pub fn hook_failed_early(&self) -> bool {
        let hook = &self.serving.hook;
        if matches!(hook, Hook::None | Hook::Sleep(_)) || self.termination.grace == 0 {
            return false;
        }
        let slept = self.stopping.earliest + hook.leading_sleep().unwrap_or(0).min(self.termination.grace);
        let Some((failed, _)) = self.serving.hook_failure else {
            return self.exited.is_some_and(|exit| exit.latest < slept);
        };
        let came_first = self.closed.is_some_and(|closed| failed <= closed.latest)
            && self.exited.is_none_or(|exit| failed < exit.at)
            && failed < self.stopping.at + self.termination.grace - SLACK;
        failed < slept - SLACK || (hook.plain_sleep().is_none() && came_first)
    }

    /// Whether an exchange was work that the pod had taken on, and not one that crossed a close on the wire. A server
    /// that is busy shutting down makes quick requests wait, so for quick traffic their age alone does not tell.
    pub fn was_in_flight(&self, traffic: TrafficId, sent: Micros, ended: Micros, responded: bool) -> bool {
        let (is_slow, age) = (self.is_slow(traffic), ended - sent);
        responded || (age >= LONG && (is_slow || sent < self.signal.at - LONG || age >= SECOND))
    }

    /// Whether a traffic group's requests usually take long enough to be work in flight, or none ever succeeded.
    pub fn is_slow(&self, traffic: TrafficId) -> bool {
        self.usual(traffic) == 0 || self.usual(traffic) >= LONG / 2
    }

    pub fn usual(&self, traffic: TrafficId) -> Micros {
        self.timeline.evidence.traffic[usize::from(traffic)].usual
    }

    /// Whether a slow request succeeded after the stop signal.
    pub fn finished_work(&self) -> bool {
        let after = self.signal.latest.min(self.signal.at + SLACK);
        let mut work = self.evidence.times.iter().filter(|(traffic, _)| self.is_slow(**traffic));
        work.any(|(_, times)| times.last_finished.is_some_and(|at| at > after))
    }

    /// Whether all the requests that died in flight after the stop signal did so at about this time.
    pub fn died_only_at(&self, at: Micros) -> bool {
        let others = self.deaths(self.signal.at.min(at - TOGETHER), at - TOGETHER);
        others.chain(self.deaths(at + TOGETHER, Micros::MAX)).all(|death| death.is_cut)
    }

    /// How the serving container's server was started.
    pub fn launch(&self) -> Option<&'a Launch> {
        self.pod.state.containers.iter().find(|it| it.name == self.serving.name).map(|container| &container.launch)
    }

    pub fn deaths(&self, from: Micros, to: Micros) -> impl Iterator<Item = &'a Death> + use<'a> {
        let stop = *self;
        let deaths = self.evidence.deaths.between(from, to).iter();
        let done = move |at: Micros| stop.exited.map_or(at, |exit| at.min(exit.latest));
        deaths
            .filter(move |(at, it)| stop.was_in_flight(it.traffic, it.sent, done(*at), it.responded))
            .map(|(_, it)| it)
    }

    /// Whether a proxy sent the pod a request that came too late for its listener. Whatever became of it on the proxy's
    /// own connections, the proxy should have left the pod by then.
    pub fn was_closed_to_proxy(&self, loss: &Loss) -> bool {
        let Some(closed) = self.closed.or(self.exited).map(|closed| closed.earliest - SLACK) else { return false };
        let crossed_the_close =
            !self.is_slow(loss.traffic_id) && loss.sent >= closed - 2 * LONG && loss.ended >= closed;
        // A busy proxy can keep a request for a while before it tries a pod.
        let was_missed = loss.backend.is_none_or(|address| !self.pod.state.listens_on(address))
            && self.timeline.suspects.missed(loss.sent, loss.ended) == Some(self.termination.id);
        loss.is_unanswered_by_proxy()
            && (loss.sent >= closed || was_missed || (crossed_the_close && self.closed.is_some()))
    }

    /// Whether requests in flight died at about this time.
    pub fn work_died_at(&self, at: Micros) -> bool {
        self.deaths(at - TOGETHER, self.noticed_by(at)).any(|death| !death.is_cut)
    }

    /// What the exit did can be noticed at any later time.
    fn noticed_by(&self, at: Micros) -> Micros {
        if self.exited.is_some_and(|exit| at >= exit.latest) { Micros::MAX } else { at + TOGETHER }
    }

    /// Whether the pod went on to finish other work.
    pub fn served_after(&self, at: Micros) -> bool {
        self.evidence.last_long_success.is_some_and(|success| success > at + AT_ONCE)
    }

    /// Whether no stream of a traffic group was seen to end of its own accord.
    pub fn is_endless(&self, traffic: TrafficId) -> bool {
        self.timeline.evidence.traffic[usize::from(traffic)].longest_finite.is_none()
    }
}
