//! The verdict, and what stands in the way of a pass. Unknown never becomes pass.

use super::facts::Facts;
use super::intervals::Intervals;
use super::tally::Tally;
use super::timeline::Timeline;
use super::words::{counted, ended, listed, number, secs, were};
use super::{Analysis, Doubt, remarks};
use crate::history::{Ending, RouteKind, StageFacts, TrafficId};
use crate::model::{Gate, MILLISECOND, Measure, Micros, MomentKind, SECOND, Verdict};

fn doubt(reason: impl AsRef<str>, change: &str) -> Doubt {
    Doubt { reason: ended(reason.as_ref()), change: change.to_string() }
}

/// Fills in the doubts, the verdict and its headline.
pub fn conclude(analysis: &mut Analysis, timeline: &Timeline, tally: &Tally) {
    let facts = &timeline.facts;
    let mut doubts = warm_up(facts, tally);
    let is_warm = facts.judges(facts.span.end);
    doubts.extend(ending(facts));
    if is_warm {
        doubts.extend(steps(facts));
    }
    doubts.extend(gaps(timeline, tally));
    if is_warm {
        doubts.extend(generator(analysis, timeline, tally));
        doubts.extend(reach(analysis, timeline));
    } else if doubts.is_empty() {
        doubts.push(doubt("The history has no end of the warm-up, so nothing was judged", "Run it again."));
    }
    // With no termination, that a gate on terminations is undecidable is no news.
    if !analysis.terminations.is_empty() {
        let undecidable = analysis.gates.iter().zip(&tally.gauges).filter(|(gate, _)| gate.holds.is_none());
        doubts.extend(undecidable.map(|(gate, gauge)| {
            let change = match gate.gate.parse::<Gate>().map(|gate| gate.measure) {
                Ok(Measure::Killed | Measure::TerminationTime | Measure::GraceLeft) => {
                    "Stop pods without `force`, or set `gates` without this one."
                }
                _ => "Send traffic that the gate can measure, or drop the gate.",
            };
            let change = gauge.deciding_mask().map_or(change, |(mask, _)| mask.change());
            doubt(format!("The gate `{}` is undecidable: {}", gate.gate, gate.observed), change)
        }));
    }

    let broken: Vec<_> = analysis.gates.iter().filter(|gate| is_warm && gate.holds == Some(false)).collect();
    (analysis.verdict, analysis.headline) = if !broken.is_empty() {
        let each = broken.iter().map(|gate| format!("{} (`{}`)", gate.observed, gate.gate));
        (Verdict::Fail, ended(&each.collect::<Vec<_>>().join("; ")))
    } else if let Some(first) = doubts.first() {
        (Verdict::Inconclusive, first.reason.clone())
    } else {
        (Verdict::Pass, passed(analysis))
    };
    analysis.doubts = doubts;
}

fn passed(analysis: &Analysis) -> String {
    let terminations = counted(analysis.terminations.len() as u64, "termination");
    let requests = counted(analysis.judged.scheduled, "request");
    match analysis.judged.failed {
        0 => format!("Every gate holds over {terminations}: none of {requests} failed."),
        failed => format!("Every gate holds over {terminations}, though {} of {requests} failed.", number(failed)),
    }
}

fn warm_up(facts: &Facts, tally: &Tally) -> Vec<Doubt> {
    let unclean = facts.unclean.iter().map(|id| {
        let name = facts.traffic(*id).map_or("?", |traffic| &traffic.name);
        let mut reason = format!("The warm-up of `{name}` never came clean, so no pod was stopped");
        if let Some(traffic) = tally.traffic.get(usize::from(*id)) {
            let counts = traffic.warmup;
            let lost = number(counts.failed + counts.unsent);
            reason += &format!(": {lost} of {} did not succeed", counted(counts.scheduled, "request"));
            reason.extend(traffic.warmup_failure.as_ref().map(|failure| format!(" (last: {failure})")));
        }
        let change = "Check the traffic's path, protocol and `expect`; raise `warmup.timeout` for a slow start, \
                      or set `warmup.tolerate` for a background error rate.";
        doubt(reason, change)
    });
    unclean.collect()
}

fn ending(facts: &Facts) -> Option<Doubt> {
    match &facts.span.ending {
        Some(Ending::Complete) => None,
        Some(Ending::Interrupted) => Some(doubt("The run was interrupted", "Run it again, to its end.")),
        Some(Ending::Broke(why)) => Some(doubt(format!("The run broke off: {why}"), "")),
        None => Some(doubt("The history stops short: the driver died, or the file was cut", "Run it again.")),
    }
}

fn steps(facts: &Facts) -> Vec<Doubt> {
    let mut doubts: Vec<_> = facts
        .steps
        .iter()
        .filter(|step| step.ended.is_none() || step.problem.is_some())
        .map(|step| {
            let why = step.problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
            doubt(format!("Step {} ({}) did not finish{why}", step.step + 1, step.label), "")
        })
        .collect();
    if let Some(label) = facts.run.steps.get(facts.steps.len()).filter(|_| doubts.is_empty()) {
        doubts.push(doubt(format!("Step {} ({label}) never started", facts.steps.len() + 1), ""));
    }
    doubts
}

fn gaps(timeline: &Timeline, tally: &Tally) -> Vec<Doubt> {
    let facts = &timeline.facts;
    let mut reasons = timeline.testimony.gaps.clone();
    reasons.sort_unstable();
    reasons.dedup();
    if facts.span.ending == Some(Ending::Complete) && reasons.is_empty() {
        let generators = facts.generators_started.max(facts.agents.len()).max(1);
        reasons.extend(facts.run.traffic.iter().zip(&tally.traffic).enumerate().find_map(|(id, (traffic, tally))| {
            let counts = facts.scheduled.get(&(id as TrafficId)).map_or(&[][..], Vec::as_slice);
            let (name, scheduled) = (&traffic.name, counts.iter().sum::<u64>());
            if counts.len() < generators {
                Some(format!("a generator never said how many requests of `{name}` it had scheduled"))
            } else {
                let (records, were_scheduled) = (number(tally.records), were(scheduled, "request"));
                (scheduled != tally.records)
                    .then(|| format!("{were_scheduled} scheduled for `{name}`, and {records} recorded"))
            }
        }));
    }
    reasons.iter().map(|reason| doubt(format!("The history has a gap: {reason}"), "Run it again.")).collect()
}

fn generator(analysis: &Analysis, timeline: &Timeline, tally: &Tally) -> Vec<Doubt> {
    const CHANGE: &str = "Lower the rate, give the generator more CPU, or add agents with `agent.replicas`.";
    let mut doubts = Vec::new();
    if analysis.judged.unsent > 0 {
        let detail = tally.unsent_detail.as_ref().map(|detail| format!(" ({detail})")).unwrap_or_default();
        let unsent = counted(analysis.judged.unsent, "request");
        doubts.push(doubt(format!("The generator could not send {unsent}{detail}"), CHANGE));
    }
    if let Some(longest) = telling_stall(timeline, tally) {
        let mut reason = format!("The generator stalled for {}, and can have missed a loss", secs(longest));
        if tally.untrusted > 0 {
            let count = number(tally.untrusted);
            reason += &format!("; what failed or was cut meanwhile ({count}) is not held against the target");
        }
        doubts.push(doubt(reason, CHANGE));
    }
    doubts
}

/// The longest stall that can have changed the result. After a short one the requests still go out, so it can hide a
/// loss only at the moments when a pod lets go of its port and its connections.
fn telling_stall(timeline: &Timeline, tally: &Tally) -> Option<Micros> {
    const MARGIN: Micros = 100 * MILLISECOND;
    let facts = &timeline.facts;
    let kinds = [MomentKind::Signal, MomentKind::ListenerClosed, MomentKind::Exited];
    let moments = timeline.judged_stops().flat_map(|stop| kinds.map(|kind| stop.at(kind))).flatten();
    let eventful: Intervals = moments.map(|at| (at - MARGIN, at + MARGIN)).collect();
    let stalls = facts.stalls.iter().filter(|(_, to)| facts.judges(*to));
    let telling = stalls.filter(|(from, to)| tally.untrusted > 0 || to - from > SECOND || eventful.meets(*from, *to));
    telling.map(|(from, to)| to - from).max()
}

/// Whether the run stopped pods, and its traffic was there to see it.
fn reach(analysis: &Analysis, timeline: &Timeline) -> Vec<Doubt> {
    let run = &analysis.run;
    if run.stage == StageFacts::None {
        return vec![doubt("The run has no target, so no termination was seen", "Name a `target` to get a pass.")];
    }
    if analysis.terminations.is_empty() {
        // A step that did not finish is reason enough.
        let was_tried = analysis.steps.iter().any(|step| step.problem.is_some());
        return Vec::from_iter(
            (!was_tried).then(|| doubt("No pod terminated", "Add a step that stops one, as `rollout`.")),
        );
    }
    let traffic = analysis.traffic.iter().zip(&run.traffic).zip(&timeline.testimony.traffic);
    let untouched = traffic.filter(|((summary, _), _)| !summary.touched_termination).map(|((_, facts), witness)| {
        let name = &facts.name;
        if witness.is_attributed {
            let change = "Raise its rate, streams or `pool.size`, or stop more pods.";
            return doubt(format!("The traffic `{name}` never reached a terminating pod"), change);
        }
        let others =
            if facts.route == RouteKind::Url { "" } else { ", or use `route: endpoints` or `agent.network: host`" };
        let change = format!("Name a response header that holds the pod's name with `podHeader`{others}.");
        doubt(format!("Nothing proves that the traffic `{name}` reached a terminating pod"), &change)
    });
    let missing: Vec<_> = run.require.iter().filter(|it| !remarks::is_covered(&analysis.terminations, **it)).collect();
    let required = (!missing.is_empty()).then(|| {
        let change: Vec<_> = missing.iter().map(|it| remarks::how_to_cover(**it)).collect();
        let names = listed(missing.iter().map(|it| format!("`{it}`")), "or");
        doubt(format!("No termination had the required coverage of {names}"), &change.join(" "))
    });
    untouched.chain(required).collect()
}
