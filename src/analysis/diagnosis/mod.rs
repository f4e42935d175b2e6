//! Why each harm came about. A rule reads evidence only, and a wrong cause is worse than none.

mod casebook;
mod evidence;
mod fix;
mod kill;
mod puzzle;
mod routing;
mod shutdown;
mod stop;
#[cfg(test)]
mod tests;

pub use casebook::Casebook;
use puzzle::Puzzle;
use stop::Stop;

use super::harm::{Harm, LONG, Symptom};
use super::timeline::Timeline;
use super::{Placement, PodId};
use crate::model::{Attribution, Cause, MILLISECOND, Micros};

/// How far apart two times can be measured that are really the same.
const SLACK: Micros = 50 * MILLISECOND;
/// What follows the signal, SIGKILL or an exit within this time is its direct effect.
const AT_ONCE: Micros = 500 * MILLISECOND;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Diagnosis {
    Found(Cause),
    Undetermined(Puzzle),
}

impl Diagnosis {
    pub fn cause(self) -> Cause {
        match self {
            Self::Found(cause) => cause,
            Self::Undetermined(_) => Cause::Undetermined,
        }
    }
}

/// One harm, and all that a rule may look at.
struct Case<'a> {
    timeline: &'a Timeline,
    harm: &'a Harm<'a>,
    pod: Option<PodId>,
    attribution: Attribution,
    /// The pod's termination, if it had begun.
    stop: Option<Stop<'a>>,
    /// What the harm comes to at the pod, whatever a proxy or a framework made of it.
    symptom: Symptom,
    /// When the harm was done: it can be noticed long after the exit that caused it.
    ended: Micros,
}

type Rule = fn(&Case) -> Option<Diagnosis>;

/// The first that fits decides. What would do harm however the pod stopped comes before the pod's own conduct.
const RULES: [Rule; 17] = [
    routing::capacity_gap,
    routing::node_without_endpoint,
    routing::stale_dns,
    routing::unready_published,
    routing::start_or_stop,
    routing::ready_too_early,
    shutdown::sidecar_exits_first,
    shutdown::hook_failed,
    kill::died_with_the_pod,
    shutdown::accept_queue_dropped,
    routing::routing_lag,
    routing::rejects_while_routed,
    shutdown::no_goaway,
    shutdown::keepalive_race,
    shutdown::no_close_frame,
    shutdown::hard_stop,
    shutdown::drain_deadline_short,
];

pub fn of_harm(timeline: &Timeline, harm: &Harm, place: &Placement) -> Diagnosis {
    let stop = place.pod.and_then(|pod| Stop::of(timeline, pod)).filter(|stop| harm.ended >= stop.deleted - SLACK);
    let ended = match (harm.symptom, stop.and_then(|stop| stop.exited)) {
        (Symptom::Silent, Some(exit)) => harm.ended.min(exit.at),
        (Symptom::Broken, Some(exit)) => harm.ended.min(exit.latest.max(harm.sent)),
        _ => harm.ended,
    };
    let symptom = stop.map_or(harm.symptom, |stop| symptom_at(&stop, harm));
    let case = Case { timeline, harm, pod: place.pod, attribution: place.attribution, stop, symptom, ended };
    RULES.iter().find_map(|rule| rule(&case)).unwrap_or(Diagnosis::Undetermined(match (case.pod, case.stop) {
        (_, Some(_)) => Puzzle::WhileStopping,
        (Some(_), None) if case.is_proven() => Puzzle::SteadyPod,
        _ => Puzzle::NoPod,
    }))
}

fn symptom_at(stop: &Stop, harm: &Harm) -> Symptom {
    let is_near_exit = stop.exited.is_some_and(|exit| harm.ended >= exit.earliest - AT_ONCE);
    let was_running = harm.age() >= LONG && harm.sent < stop.signal.at - SLACK && harm.ended >= stop.signal.at - SLACK;
    let was_given_up = stop.is_slow(harm.traffic_id) && (was_running || (is_near_exit && harm.age() >= AT_ONCE));
    match harm.symptom {
        Symptom::Gateway if stop.closed.is_some_and(|closed| harm.sent >= closed.earliest - SLACK) => {
            Symptom::NotConnected
        }
        // A server that gives up on its work may still send an error for it.
        Symptom::Gateway | Symptom::Rejected if harm.is_server_error() && was_given_up => Symptom::Broken,
        Symptom::Gateway => Symptom::Rejected,
        // The pod's address went before word of its exit could leave.
        Symptom::Silent if stop.exited.is_some_and(|exit| harm.ended >= exit.earliest) => Symptom::Broken,
        symptom => symptom,
    }
}

impl Case<'_> {
    fn is_proven(&self) -> bool {
        self.attribution < Attribution::Inferred
    }

    /// Whether it failed by where it was sent, and not by what became of work that a pod had taken on.
    fn was_turned_away(&self) -> bool {
        match self.symptom {
            Symptom::NotConnected | Symptom::Gateway => true,
            Symptom::Rejected => self.harm.is_server_error(),
            _ => self.met_a_closing_listener(),
        }
    }

    /// A connect that the kernel had completed as the listener closed ends as a reset, and not as a refusal.
    fn met_a_closing_listener(&self) -> bool {
        let (harm, Some(stop)) = (self.harm, self.stop) else { return false };
        let Some(closed) = stop.closed else { return false };
        let last = closed.latest.max(stop.exited.map_or(0, |exit| exit.earliest)) + AT_ONCE;
        let is_at_close = (closed.earliest.min(stop.signal.earliest) - SLACK..=last).contains(&self.ended);
        let is_new = !harm.is_reused() && !harm.responded && harm.sent >= stop.deleted - SLACK;
        // However long a quick request had waited, it was lost by being sent there so late.
        let was_no_work = !stop.is_slow(harm.traffic_id) || (harm.age() < LONG && !stop.work_died_at(self.ended));
        self.symptom == Symptom::Broken && is_new && is_at_close && was_no_work
    }
}

/// For a rule that is a plain test.
fn found(cause: Cause, fits: bool) -> Option<Diagnosis> {
    fits.then_some(Diagnosis::Found(cause))
}
