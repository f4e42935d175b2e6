//! The measures of a termination that are compared.

use strum::IntoEnumIterator;

use super::change::{Change, Judgement, Unit};
use super::side::Side;
use super::statistics::mean;
use super::{Least, likeness};
use crate::model::Phase;
use crate::report::summary::{Percentiles, Termination};

/// A termination's percentile of fewer requests than this is only shown.
const ENOUGH_REQUESTS: u64 = 20;
/// A new cause counts if it does this share of the harm that the baseline did.
const NEW_CAUSE_SHARE: f64 = 0.1;

/// Kills are compared among the pods with a status, so a rise could hide among the rest. A scenario that deletes by
/// force leaves the same share unknown on both sides.
fn unknown_kills(baseline: &Side, candidate: &Side) -> Option<String> {
    let [(before, of_before), (after, of_after)] = [baseline, candidate]
        .map(|side| (side.terminations().filter(|stop| stop.killed.is_none()).count(), side.terminations().count()));
    (after * of_before > before * of_after).then(|| {
        format!(
            "Whether a pod was killed is not known for {after} of the candidate's {of_after}, \
             against {before} of the baseline's {of_before}."
        )
    })
}

/// A termination's own `steady` is only of the few requests that outlived the deletion, which are the slow ones.
fn latency_in(phase: Phase, stop: &Termination) -> Option<&Percentiles> {
    if phase == Phase::Steady { stop.steady_latency.as_ref() } else { stop.latency_by_phase.get(&phase) }
}

pub fn changes(
    baseline: &Side,
    candidate: &Side,
    least: Least,
    notes: &mut Vec<String>,
    doubts: &mut Vec<String>,
) -> Vec<Change> {
    if [baseline, candidate].iter().any(|side| side.terminations().next().is_none()) {
        return Vec::new();
    }
    let change = |measure: &str, unit, floor: f64, sample: &dyn Fn(&Side) -> Vec<f64>| {
        let (before, after) = (sample(baseline), sample(candidate));
        let is_known = !before.is_empty() && !after.is_empty();
        is_known.then(|| Change::of(measure, unit, &before, &after, floor.max(least.share * mean(&before))))
    };
    let count = |measure, sample: &dyn Fn(&Side) -> Vec<f64>| change(measure, Unit::Count, least.losses, sample);
    let killed = |side: &Side| side.each(|stop| stop.killed.map(f64::from));
    doubts.extend(unknown_kills(baseline, candidate));
    let has_streams = baseline.counted().chain(candidate.counted()).any(|run| run.streams.opened > 0);
    let cut = count("streams cut", &|side| side.cut()).filter(|_| has_streams);
    // 0.2.0 recorded no crashes, so one of the candidate's counts as new.
    let crashed = count("pods crashed", &|side| side.each(|stop| Some(f64::from(stop.crashed == Some(true)))));
    let has_work = baseline.counted().chain(candidate.counted()).any(|run| run.work.is_some());
    let lost = count("jobs lost", &|side| side.jobs_lost()).filter(|_| has_work);
    let repeated = count("jobs repeated", &|side| side.jobs_repeated()).filter(|_| has_work);
    let mut changes: Vec<_> =
        [count("failed requests", &|side| side.failed()), cut, lost, repeated, count("pods killed", &killed), crashed]
            .into_iter()
            .flatten()
            .collect();
    let is_cured =
        |it: &Change| it.judgement == Judgement::Better || (it.candidate == 0.0 && it.baseline >= it.least_effect);
    let loses_less = changes.iter().any(is_cured);
    let floor = least.losses.max(NEW_CAUSE_SHARE * changes.iter().map(|change| change.baseline).sum::<f64>());
    for cause in candidate.causes().difference(&baseline.causes()) {
        changes.extend(change(&format!("new cause {cause}"), Unit::Count, floor, &|side| side.harm_of(*cause)));
    }

    let mut times = Vec::new();
    // The median of a mixture jumps between its parts.
    let has_median = [baseline, candidate].iter().all(|side| side.0[0].summary.traffic.len() == 1);
    for phase in Phase::iter() {
        for (name, is_median) in [("p50", true), ("p99", false)].into_iter().skip(usize::from(!has_median)) {
            let latency = |fewest| {
                let pick =
                    |of: &Percentiles| (of.count >= fewest).then_some(if is_median { of.p50_ms } else { of.p99_ms });
                let sample = |side: &Side| side.each(|stop| pick(latency_in(phase, stop)?));
                change(&format!("{name} in {phase}"), Unit::Ms, least.latency_ms, &sample)
            };
            times.extend(latency(ENOUGH_REQUESTS).or_else(|| latency(1).map(Change::unjudged)));
        }
    }
    let length = |stop: &Termination| stop.termination_time_ms;
    times.extend(change("termination time", Unit::Ms, least.time_ms, &|side| side.each(length)));
    if times.iter().any(|time| time.judgement == Judgement::NotJudged) {
        notes.push(format!("Latency is not judged in a phase with under {ENOUGH_REQUESTS} requests a termination."));
    }
    if likeness::holds_pods_longer(baseline, candidate) {
        notes.push(
            "Only the candidate kept requests in flight across each SIGTERM, which makes a good stop slower, so times \
             are not judged. Make the baseline again with this version."
                .into(),
        );
        times = times.into_iter().map(Change::unjudged).collect();
    }
    let is_price = |time: &Change| loses_less && matches!(time.judgement, Judgement::Worse | Judgement::CannotTell);
    if times.iter().any(is_price) {
        notes.push("The candidate loses less, so its longer times are not held against it.".into());
    }
    changes.extend(times.into_iter().map(|time| if is_price(&time) { time.unjudged() } else { time }));
    changes
}
