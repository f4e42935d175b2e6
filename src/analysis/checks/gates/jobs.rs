//! The gates whose unit is the job.

use super::reading::holds;
use super::result::Observed;
use crate::analysis::inference::{Job, Timeline};
use crate::model::{Gate, JobState, Micros};

fn accepted<'a>(timeline: &'a Timeline, traffic: &'a [bool]) -> impl Iterator<Item = &'a Job> + Clone {
    let is_taken = |job: &&Job| traffic.get(usize::from(job.traffic)) == Some(&true);
    timeline.work.jobs.iter().filter(|job| job.state != JobState::Unaccepted).filter(is_taken)
}

/// `traffic` says which groups the gate lets through. An open job may end either way.
pub fn counted(gate: &Gate, timeline: &Timeline, traffic: &[bool], state: JobState) -> (Option<bool>, Observed) {
    let jobs = accepted(timeline, traffic);
    let (hits, open) =
        (jobs.clone().filter(|job| job.state == state).count(), jobs.clone().filter(|job| job.is_open()).count());
    let (hits, open, of) = (hits as u64, open as u64, jobs.count() as u64);
    if of == 0 {
        return (None, Observed::NothingMatched);
    }
    let holds_with = |count: u64| holds(gate, count as i64, of);
    let is_decided = (hits..=hits + open).all(|count| holds_with(count) == holds_with(hits));
    (is_decided.then(|| holds_with(hits)), Observed::Jobs { hits, open, of })
}

/// It must hold for every job that is not lost, wherever within its bounds the truth lies.
pub fn delay(gate: &Gate, timeline: &Timeline, traffic: &[bool]) -> (Option<bool>, Observed) {
    let jobs = accepted(timeline, traffic).filter(|job| job.state != JobState::Lost);
    let bounds = jobs.map(|job| match (job.finished(), timeline.facts.jobs.deadline) {
        (Some(done), _) => (done.earliest - job.sent, done.latest - job.sent),
        (None, Some(deadline)) if job.state == JobState::Queued => (deadline - job.sent, Micros::MAX),
        (None, _) => (0, Micros::MAX),
    });
    let of = bounds.clone().count() as u64;
    let Some((least, most)) = bounds.reduce(|one, other| (one.0.max(other.0), one.1.max(other.1))) else {
        return (None, Observed::NothingMatched);
    };
    let (at_least, at_most) = (holds(gate, least, 1), holds(gate, most, 1));
    (
        (at_least == at_most).then_some(at_least),
        Observed::Delay { least, most: Some(most).filter(|it| *it < Micros::MAX), of },
    )
}
