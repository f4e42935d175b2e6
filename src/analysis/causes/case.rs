//! What a rule is given, and what it can answer.

use super::ambiguity::Ambiguity;
use super::stop::{AT_ONCE, SLACK, Stop};
use crate::analysis::events::PodId;
use crate::analysis::inference::{Loss, Placement, Symptom, Timeline};
use crate::analysis::terminations::LONG;
use crate::model::{Attribution, Cause, Micros};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Diagnosis {
    Found(Cause),
    Undetermined(Ambiguity),
}

impl Diagnosis {
    pub fn cause(self) -> Cause {
        match self {
            Self::Found(cause) => cause,
            Self::Undetermined(_) => Cause::Undetermined,
        }
    }
}

/// One loss, and all that a rule may look at.
pub struct Case<'a> {
    pub timeline: &'a Timeline,
    pub loss: &'a Loss<'a>,
    pub pod: Option<PodId>,
    pub attribution: Attribution,
    /// The pod's termination, if it had begun.
    pub stop: Option<Stop<'a>>,
    /// What the loss comes to at the pod, whatever a proxy or a framework made of it.
    pub symptom: Symptom,
    /// When the loss was done: it can be noticed long after the exit that caused it.
    pub ended: Micros,
}

fn symptom_at(stop: &Stop, loss: &Loss) -> Symptom {
    let is_near_exit = stop.exited.is_some_and(|exit| loss.ended >= exit.earliest - AT_ONCE);
    let was_running = loss.age() >= LONG && loss.sent < stop.signal.at - SLACK && loss.ended >= stop.signal.at - SLACK;
    let was_given_up = stop.is_slow(loss.traffic_id) && (was_running || (is_near_exit && loss.age() >= AT_ONCE));
    match loss.symptom {
        _ if stop.was_closed_to_proxy(loss) => Symptom::NotConnected,
        // A server that gives up on its work may still send an error for it.
        Symptom::Gateway if loss.is_server_error() && was_given_up => Symptom::Broken,
        Symptom::Rejected if loss.is_server_error() && was_given_up && tells_of_a_cut(stop, loss) => Symptom::Broken,
        Symptom::Gateway => Symptom::Rejected,
        // The pod's address went before word of its exit could leave.
        Symptom::Silent if stop.exited.is_some_and(|exit| loss.ended >= exit.earliest) => Symptom::Broken,
        symptom => symptom,
    }
}

/// Whether an error stands for work that was ended, and not for work that ran on and went wrong.
fn tells_of_a_cut(stop: &Stop, loss: &Loss) -> bool {
    // A proxy inside the pod lost its upstream under this request.
    let is_relayed = matches!(loss.status, Some(502 | 504)) && loss.sent < stop.signal.at - SLACK;
    // A deadline ends all that is running at one moment, before its time, and the exit follows.
    let is_deadline = loss.ended > stop.signal.at + AT_ONCE
        && stop.exited.is_some_and(|exit| loss.ended >= exit.earliest - AT_ONCE)
        && (loss.age() < stop.usual(loss.traffic_id) - SLACK || stop.finished_work())
        && stop.died_only_at(loss.ended);
    loss.is_cancelled_call() || is_relayed || is_deadline
}

impl<'a> Case<'a> {
    pub fn new(timeline: &'a Timeline, loss: &'a Loss<'a>, place: &Placement) -> Self {
        let stop = place.pod.and_then(|pod| Stop::of(timeline, pod)).filter(|stop| loss.ended >= stop.deleted - SLACK);
        let ended = match (loss.symptom, stop.and_then(|stop| stop.exited)) {
            (Symptom::Silent, Some(exit)) => loss.ended.min(exit.at),
            (Symptom::Broken, Some(exit)) => loss.ended.min(exit.latest.max(loss.sent)),
            _ => loss.ended,
        };
        let symptom = stop.map_or(loss.symptom, |stop| symptom_at(&stop, loss));
        Self { timeline, loss, pod: place.pod, attribution: place.attribution, stop, symptom, ended }
    }

    pub fn is_proven(&self) -> bool {
        self.attribution < Attribution::Inferred
    }

    /// Whether it failed by where it was sent, and not by what became of work that a pod had taken on.
    pub fn was_turned_away(&self) -> bool {
        match self.symptom {
            Symptom::NotConnected | Symptom::Gateway => true,
            Symptom::Rejected => self.loss.is_server_error(),
            _ => self.met_a_closing_listener(),
        }
    }

    /// A connect that the kernel had completed as the listener closed ends as a reset, and not as a refusal.
    pub fn met_a_closing_listener(&self) -> bool {
        let (loss, Some(stop)) = (self.loss, self.stop) else { return false };
        let Some(closed) = stop.closed else { return false };
        let last = closed.latest.max(stop.exited.map_or(0, |exit| exit.earliest)) + AT_ONCE;
        let is_at_close = (closed.earliest.min(stop.signal.earliest) - SLACK..=last).contains(&self.ended);
        let is_new = !loss.is_reused() && !loss.responded && loss.sent >= stop.deleted - SLACK;
        // However long a quick request had waited, it was lost by being sent there so late.
        let was_no_work = !stop.is_slow(loss.traffic_id) || (loss.age() < LONG && !stop.work_died_at(self.ended));
        // One that came while the server still ran as ever, and was left waiting, was not late but queued.
        let lead = if loss.was_never_read() { LONG } else { AT_ONCE };
        let came_late = loss.sent >= closed.earliest.min(stop.signal.earliest) - lead;
        self.symptom == Symptom::Broken && is_new && is_at_close && was_no_work && came_late
    }
}

/// For a rule that is a plain test.
pub fn found(cause: Cause, fits: bool) -> Option<Diagnosis> {
    fits.then_some(Diagnosis::Found(cause))
}
