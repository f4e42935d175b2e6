//! Did it get worse? The unit is the termination, and a regression must be beyond both noise and a least effect.

mod change;
mod show;
mod side;
mod statistics;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};

use serde::Serialize;

use self::change::{Change, Judgement, Unit};
use self::side::Side;
use self::statistics::mean;
use super::runs::Run;
pub use super::runs::read_all;
use crate::analysis::CleanBound;
use crate::error::{Error, Result};
use crate::model::{Cause, Verdict};
use crate::report::summary::{Percentiles, Termination};

/// A termination's percentile of fewer requests than this is only shown.
const ENOUGH_REQUESTS: u64 = 20;
/// A new cause counts if it does this share of the harm that the baseline did.
const NEW_CAUSE_SHARE: f64 = 0.1;

/// The least effect on a measure is the larger of a share of the baseline and a floor.
#[derive(Debug, Clone, Copy)]
pub struct Least {
    pub share: f64,
    pub losses: f64,
    pub latency_ms: f64,
    pub time_ms: f64,
}

impl Default for Least {
    fn default() -> Self {
        Self { share: 0.5, losses: 0.1, latency_ms: 100.0, time_ms: 1000.0 }
    }
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    format: u32,
    /// Worse, no worse or cannot tell.
    result: Judgement,
    headline: String,
    baseline: Sample,
    candidate: Sample,
    changes: Vec<Change>,
    new_causes: Vec<NewCause>,
    /// What stands in the way of `no-worse`, besides the changes.
    doubts: Vec<String>,
    /// On each side.
    terminations_needed: Option<usize>,
    notes: Vec<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Sample {
    name: String,
    runs: usize,
    /// Without those of inconclusive runs.
    terminations: usize,
    settings: String,
}

#[derive(Debug, Serialize)]
struct NewCause {
    cause: Cause,
    evidence: String,
    fix: String,
}

/// With `allow_different`, that the sides measured different things is a note and not an error.
pub fn compare(baseline: &[Run], candidate: &[Run], least: Least, allow_different: bool) -> Result<Comparison> {
    let ids = |runs| Ok::<_, Error>(pooled(runs)?.into_iter().collect::<BTreeSet<_>>());
    let (first, second) = (ids(baseline)?, ids(candidate)?);
    let is_itself = first == second;
    if !is_itself && !first.is_disjoint(&second) {
        return Err(Error::Input(
            "a run is on both sides. Keep the baseline and the candidate in separate folders".into(),
        ));
    }
    let (baseline, candidate) = (Side(baseline), Side(candidate));
    let mut notes = Vec::new();
    let [before, after] = [&baseline, &candidate].map(|side| side::measured(&side.0[0].summary));
    if let Some(difference) = difference(&before, &after, ["the baseline", "the candidate"]) {
        if !allow_different {
            return Err(Error::Input(format!(
                "the runs measured different things: {difference}. Run one scenario for both, or add --allow-different"
            )));
        }
        notes.push(format!("The runs measured different things: {difference}."));
    }

    let mut doubts = doubts(&baseline, &candidate);
    let mut changes = changes(&baseline, &candidate, least, &mut notes, &mut doubts);
    if is_itself {
        notes.push("The baseline and the candidate are the same results, so nothing can have changed.".into());
        changes = changes.into_iter().map(Change::unjudged).collect();
    }
    let lost = baseline.coverage().into_iter().filter(|coverage| !candidate.coverage().contains(coverage));
    notes.extend(lost.map(|coverage| format!("Only the baseline had coverage of {coverage}.")));
    let (baseline_causes, findings) = (baseline.causes(), || candidate.counted().flat_map(|run| &run.findings));
    let new_causes = (candidate.causes().difference(&baseline_causes))
        .filter_map(|cause| findings().find(|finding| finding.cause == *cause))
        .map(|finding| NewCause { cause: finding.cause, evidence: finding.evidence.clone(), fix: finding.fix.clone() })
        .collect();

    let has = |judgement| changes.iter().any(|change| change.judgement == judgement);
    let result = match (has(Judgement::Worse), has(Judgement::CannotTell) || !doubts.is_empty()) {
        (true, _) => Judgement::Worse,
        (false, true) => Judgement::CannotTell,
        (false, false) => Judgement::NoWorse,
    };
    if result == Judgement::NoWorse {
        notes.push(match Vec::from_iter(candidate.causes().iter().map(Cause::to_string)) {
            causes if causes.is_empty() => format!("{}.", CleanBound::of(candidate.terminations().count())),
            causes => format!("No worse is not clean: the candidate still does harm ({}).", causes.join(", ")),
        });
    }
    let needed = changes.iter().filter_map(|change| change.terminations_needed).max();
    let mut comparison = Comparison {
        format: 1,
        result,
        headline: String::new(),
        baseline: Sample::of(&baseline),
        candidate: Sample::of(&candidate),
        changes,
        new_causes,
        doubts,
        terminations_needed: needed.filter(|_| result == Judgement::CannotTell),
        notes,
    };
    comparison.headline = comparison.conclusion();
    Ok(comparison)
}

impl Comparison {
    pub fn verdict(&self) -> Verdict {
        match self.result {
            Judgement::Worse => Verdict::Fail,
            Judgement::CannotTell => Verdict::Inconclusive,
            _ => Verdict::Pass,
        }
    }
}

impl Sample {
    fn of(side: &Side) -> Self {
        Self {
            name: side.0[0].summary.name.clone(),
            runs: side.0.len(),
            terminations: side.terminations().count(),
            settings: side::settings(side.terminations()),
        }
    }
}

/// Makes sure that the runs are distinct trials of one thing, and gives what tells them apart.
fn pooled(runs: &[Run]) -> Result<HashSet<jiff::Timestamp>> {
    let model = runs.iter().find(|run| run.summary.verdict != Verdict::Inconclusive).unwrap_or(&runs[0]);
    let mut starts = HashSet::new();
    for run in runs {
        let [first, second] = [model, run].map(|run| run.path.display().to_string());
        if let Some(difference) =
            difference(&side::identity(&model.summary), &side::identity(&run.summary), [&first, &second])
        {
            return Err(Error::Input(format!(
                "the runs of one side must be alike: {difference}. Name a folder with the runs of one scenario and setting"
            )));
        }
        if !starts.insert(run.summary.started) {
            return Err(Error::Input(format!(
                "{second} is a copy of another run beside it, and would count twice. Remove it"
            )));
        }
    }
    Ok(starts)
}

fn difference(first: &[(&str, String)], second: &[(&str, String)], [one, other]: [&str; 2]) -> Option<String> {
    let differing = first.iter().zip(second).filter(|(first, second)| first != second);
    let texts: Vec<_> =
        differing.map(|((what, was), (_, is))| format!("{what}: {was} in {one}, but {is} in {other}")).collect();
    (!texts.is_empty()).then(|| texts.join("; "))
}

fn doubts(baseline: &Side, candidate: &Side) -> Vec<String> {
    let mut doubts = Vec::new();
    for (name, side) in [("baseline", baseline), ("candidate", candidate)] {
        for Run { summary, path } in side.0 {
            let which = if side.0.len() == 1 { format!("The {name}") } else { format!("The run {}", path.display()) };
            if summary.verdict == Verdict::Inconclusive {
                doubts.push(format!("{which} is inconclusive, so its figures are left out. {}", summary.headline));
            } else if let Some(doubt) = summary.doubts.first() {
                doubts.push(format!("{which} may have missed something. {}", doubt.reason));
            } else if summary.terminations.is_empty() {
                doubts.push(format!("{which} stopped no pod."));
            }
        }
    }
    let (held, broken) = (baseline.gates(true), candidate.gates(false));
    doubts.extend(
        held.intersection(&broken).map(|gate| format!("The candidate breaks `{gate}`, which the baseline held.")),
    );
    doubts
}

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

fn changes(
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
    let mut changes: Vec<_> = [count("failed requests", &|side| side.failed()), cut, count("pods killed", &killed)]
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
    let stops = || baseline.terminations().chain(candidate.terminations());
    // The median of a mixture jumps between its parts.
    let has_median = baseline.0[0].summary.traffic.len() == 1;
    for phase in stops().flat_map(|stop| stop.latency_by_phase.keys()).collect::<BTreeSet<_>>() {
        for (name, is_median) in [("p50", true), ("p99", false)].into_iter().skip(usize::from(!has_median)) {
            let latency = |fewest| {
                let pick =
                    |of: &Percentiles| (of.count >= fewest).then_some(if is_median { of.p50_ms } else { of.p99_ms });
                let sample = |side: &Side| side.each(|stop| pick(stop.latency_by_phase.get(phase)?));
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
    let is_price = |time: &Change| loses_less && matches!(time.judgement, Judgement::Worse | Judgement::CannotTell);
    if times.iter().any(is_price) {
        notes.push("The candidate loses less, so its longer times are not held against it.".into());
    }
    changes.extend(times.into_iter().map(|time| if is_price(&time) { time.unjudged() } else { time }));
    changes
}
