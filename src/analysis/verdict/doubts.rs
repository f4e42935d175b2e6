//! All that stands in the way of a pass besides a broken gate.

use super::work::{self, WorkDoubt};
use crate::analysis::checks::{Checks, GateResult};
use crate::analysis::events::Facts;
use crate::analysis::inference::{Timeline, Unproven, leads_to_service};
use crate::analysis::support::intervals::Intervals;
use crate::analysis::terminations::Termination;
use crate::history::{Ending, SignalDeath, StageFacts, TrafficId};
use crate::model::{Coverage, MILLISECOND, Micros, MomentKind, SECOND};

/// A step or a gate is given by its position in the run's list.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Doubt {
    LoginFailed {
        name: String,
        reason: String,
    },
    FailedInWarmUp(TrafficId),
    WarmUpNeverEnded,
    Interrupted,
    Broke {
        error: String,
    },
    /// The driver died, or the file was cut.
    NoEnd,
    StepUnfinished {
        step: usize,
        problem: Option<String>,
    },
    StepNeverStarted {
        step: usize,
    },
    Gap {
        reason: String,
    },
    /// A generator never said how many requests it had scheduled.
    CountMissing(TrafficId),
    RecordsMissing {
        traffic: TrafficId,
        scheduled: u64,
        recorded: u64,
    },
    Unsent {
        detail: Option<String>,
    },
    /// `untrusted` counts the losses during stalls, which are not held against the target.
    GeneratorStalled {
        longest: Micros,
        untrusted: u64,
    },
    NoTarget,
    /// On the local stage the program died of a signal that it would ignore as PID 1.
    NoSignalHandler,
    NoTermination,
    NeverReachedATermination(TrafficId),
    NoPodKnown(TrafficId, Unproven),
    NeverAcrossSignal(TrafficId),
    CoverageMissing(Vec<Coverage>),
    Undecidable {
        gate: usize,
    },
    Work(WorkDoubt),
}

pub fn doubts(timeline: &Timeline, checks: &Checks) -> Vec<Doubt> {
    let facts = &timeline.facts;
    let is_warm = facts.judges(timeline.end);
    // A failed login is what ends the warm-up, or leaves requests unsent.
    let has_logged_in = facts.failed_logins.is_empty();
    let logins = facts.failed_logins.clone().into_iter().map(|(name, reason)| Doubt::LoginFailed { name, reason });
    let unclean = facts.unclean.iter().filter(|_| has_logged_in).copied().map(Doubt::FailedInWarmUp);
    let mut doubts: Vec<_> = logins.chain(unclean).collect();
    doubts.extend(match &facts.span.ending {
        Some(Ending::Complete) => None,
        Some(Ending::Interrupted) => Some(Doubt::Interrupted),
        Some(Ending::Broke(error)) => Some(Doubt::Broke { error: error.clone() }),
        None => Some(Doubt::NoEnd),
    });
    if is_warm {
        doubts.extend(steps(facts));
    }
    doubts.extend(gaps(timeline, checks));
    for doubt in &mut doubts {
        if let Doubt::FailedInWarmUp(traffic) = *doubt
            && let Some(unseen) = work::never_seen(timeline, traffic)
        {
            *doubt = Doubt::Work(unseen);
        }
    }
    doubts.extend(work::doubts(timeline, checks).into_iter().map(Doubt::Work));
    if is_warm {
        doubts.extend(
            (has_logged_in && checks.judged.unsent > 0).then(|| Doubt::Unsent { detail: checks.unsent_detail.clone() }),
        );
        doubts.extend(timeline.judged_stops().any(lacks_handler).then_some(Doubt::NoSignalHandler));
        doubts.extend(telling_stall(timeline, checks.untrusted));
        doubts.extend(reach(timeline, checks));
    } else if doubts.is_empty() {
        doubts.push(Doubt::WarmUpNeverEnded);
    }
    // With no termination, that a gate on terminations is undecidable is no news.
    if !checks.terminations.is_empty() {
        let is_news = |gate: &GateResult| !gate.gate.measure.is_of_work() || timeline.work.unsettled.is_empty();
        let undecidable = checks.gates.iter().enumerate().filter(|(_, gate)| gate.holds.is_none() && is_news(gate));
        doubts.extend(undecidable.map(|(gate, _)| Doubt::Undecidable { gate }));
    }
    doubts
}

/// SIGKILL has no handler, and ends PID 1 as well.
fn lacks_handler(stop: &Termination) -> bool {
    stop.died_of_signal == Some(SignalDeath::Unhandled) && stop.serving().is_some_and(|it| it.exit_code != Some(137))
}

fn steps(facts: &Facts) -> Vec<Doubt> {
    let unfinished = facts.steps.iter().filter(|step| step.ended.is_none() || step.problem.is_some());
    let mut doubts: Vec<_> =
        unfinished.map(|it| Doubt::StepUnfinished { step: it.step, problem: it.problem.clone() }).collect();
    if doubts.is_empty() && facts.steps.len() < facts.run.steps.len() {
        doubts.push(Doubt::StepNeverStarted { step: facts.steps.len() });
    }
    doubts
}

fn gaps(timeline: &Timeline, checks: &Checks) -> Vec<Doubt> {
    let facts = &timeline.facts;
    let mut reasons = timeline.evidence.gaps.clone();
    reasons.sort_unstable();
    reasons.dedup();
    if facts.span.ending != Some(Ending::Complete) || !reasons.is_empty() {
        return reasons.into_iter().map(|reason| Doubt::Gap { reason }).collect();
    }
    let generators = facts.generators_started.max(facts.agents.len()).max(1);
    Vec::from_iter(checks.traffic.iter().zip(0..).find_map(|(group, traffic)| {
        let counts = facts.scheduled.get(&traffic).map_or(&[][..], Vec::as_slice);
        let (scheduled, recorded) = (counts.iter().sum(), group.warmup.scheduled + group.requests.scheduled);
        if counts.len() < generators {
            Some(Doubt::CountMissing(traffic))
        } else {
            (scheduled != recorded).then_some(Doubt::RecordsMissing { traffic, scheduled, recorded })
        }
    }))
}

/// The longest stall that can have changed the result. After a short one the requests still go out, so it can hide a
/// loss only at the moments when a pod lets go of its port and its connections.
fn telling_stall(timeline: &Timeline, untrusted: u64) -> Option<Doubt> {
    const MARGIN: Micros = 100 * MILLISECOND;
    let kinds = [MomentKind::Signal, MomentKind::ListenerClosed, MomentKind::Exited];
    let moments = timeline.judged_stops().flat_map(|stop| kinds.map(|kind| stop.at(kind))).flatten();
    let eventful: Intervals = moments.map(|at| (at - MARGIN, at + MARGIN)).collect();
    let stalls = timeline.stalls.iter().filter(|(_, to)| timeline.facts.judges(*to));
    let telling = stalls.filter(|(from, to)| untrusted > 0 || to - from > SECOND || eventful.meets(*from, *to));
    telling.map(|(from, to)| to - from).max().map(|longest| Doubt::GeneratorStalled { longest, untrusted })
}

/// Whether the run stopped pods, and its traffic was there to see it.
fn reach(timeline: &Timeline, checks: &Checks) -> Vec<Doubt> {
    let facts = &timeline.facts;
    if facts.run.stage == StageFacts::None {
        return vec![Doubt::NoTarget];
    }
    if checks.terminations.is_empty() {
        // A step that did not finish is reason enough.
        return Vec::from_iter(facts.steps.iter().all(|step| step.problem.is_none()).then_some(Doubt::NoTermination));
    }
    let untested = checks.traffic.iter().zip(0..).filter(|(_, id)| facts.run.work_of(*id).is_none()).filter_map(
        |(group, id): (_, TrafficId)| {
            let index = usize::from(id);
            let never_across = |crossed: bool| {
                (facts.run.traffic[index].across_signal && !crossed).then_some(Doubt::NeverAcrossSignal(id))
            };
            // What was sent to a pod's own address says nothing of where a URL leads.
            let touched =
                group.touched_termination && leads_to_service(facts, id, &timeline.evidence.traffic[index]).is_ok();
            match timeline.eliminated.get(&id) {
                Some(Ok(coverage)) => never_across(group.crossed_signal || coverage.contains(&Coverage::Streams)),
                _ if touched => never_across(group.crossed_signal),
                Some(Err(why)) => Some(Doubt::NoPodKnown(id, *why)),
                None => Some(Doubt::NeverReachedATermination(id)),
            }
        },
    );
    let missing: Vec<_> = facts.run.require.iter().copied().filter(|coverage| !checks.covers(*coverage)).collect();
    untested.chain((!missing.is_empty()).then_some(Doubt::CoverageMissing(missing))).collect()
}
