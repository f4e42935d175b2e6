//! Did it get worse? The unit is the termination, and a regression must be beyond both noise and a least effect.

mod change;
mod gates;
mod likeness;
mod measures;
mod show;
mod side;
mod statistics;
#[cfg(test)]
mod tests;

use serde::Serialize;

use self::change::{Change, Judgement};
use self::side::Side;
use super::losses;
use super::runs::Run;
pub use super::runs::read_all;
use crate::error::{Error, Result};
use crate::model::{Cause, Verdict};
use crate::report::summary::Finding;
use crate::report::summary::GateResult;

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
    /// Those that the candidate breaks, and that the baseline held or did not have.
    broken_gates: Vec<GateResult>,
    new_causes: Vec<Finding>,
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
    /// Missing if they are not known, or differ among the runs.
    replicas: Option<usize>,
    settings: String,
}

/// With `allow_different`, that the sides measured different things is a note and not an error.
pub fn compare(baseline: &[Run], candidate: &[Run], least: Least, allow_different: bool) -> Result<Comparison> {
    let is_itself = likeness::is_itself(baseline, candidate)?;
    let (baseline, candidate) = (Side(baseline), Side(candidate));
    let (mut notes, mut doubts) = (Vec::new(), doubts(&baseline, &candidate));
    let (difference, other_replicas) =
        (likeness::difference(&baseline, &candidate), likeness::replicas(&baseline, &candidate));
    // The replicas set each pod's share of the traffic, and so what one termination can lose.
    let has_other_shares = other_replicas.is_some() && baseline.lost_traffic() && candidate.lost_traffic();
    if let Some(difference) = difference.as_ref().or(other_replicas.as_ref().filter(|_| has_other_shares))
        && !allow_different
    {
        return Err(Error::Input(format!(
            "the runs measured different things: {difference}. Run one scenario for both, or add --allow-different"
        )));
    }
    notes.extend(difference.iter().chain(&other_replicas).map(|how| format!("The runs differ in their {how}.")));
    notes.extend(likeness::notes(&baseline, &candidate));
    if has_other_shares {
        doubts.push(
            "With other replicas each pod has another share of the traffic, so losses may have grown unseen.".into(),
        );
    }

    let broken_gates = gates::newly_broken(&baseline, &candidate);
    let mut changes = measures::changes(&baseline, &candidate, least, &mut notes, &mut doubts);
    if is_itself {
        notes.push("The baseline and the candidate are the same results, so nothing can have changed.".into());
        changes = changes.into_iter().map(Change::unjudged).collect();
    }
    let lost = baseline.coverage().into_iter().filter(|coverage| !candidate.coverage().contains(coverage));
    notes.extend(lost.map(|coverage| format!("Only the baseline had coverage of {coverage}.")));
    let (baseline_causes, findings) = (baseline.causes(), || candidate.counted().flat_map(|run| &run.findings));
    let new_causes = (candidate.causes().difference(&baseline_causes))
        .filter_map(|cause| findings().find(|finding| finding.cause == *cause))
        .cloned()
        .collect();

    let has = |judgement| changes.iter().any(|change| change.judgement == judgement);
    let result =
        match (has(Judgement::Worse) || !broken_gates.is_empty(), has(Judgement::CannotTell) || !doubts.is_empty()) {
            (true, _) => Judgement::Worse,
            (false, true) => Judgement::CannotTell,
            (false, false) => Judgement::NoWorse,
        };
    if result == Judgement::NoWorse {
        notes.extend(match Vec::from_iter(candidate.causes().iter().map(Cause::to_string)) {
            causes if causes.is_empty() => losses::bound(candidate.counted()).map(|bound| format!("{bound}.")),
            causes => Some(format!("No worse is not clean: the candidate still does harm ({}).", causes.join(", "))),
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
        broken_gates,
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
            replicas: side.0[0].replicas().filter(|first| side.0.iter().all(|run| run.replicas() == Some(*first))),
            settings: likeness::settings(side.terminations()),
        }
    }
}

fn doubts(baseline: &Side, candidate: &Side) -> Vec<String> {
    let mut doubts = Vec::new();
    for (name, side) in [("baseline", baseline), ("candidate", candidate)] {
        for Run { summary, path, .. } in side.0 {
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
    doubts
}
