//! Which broken gates are news.

use super::side::Side;
use crate::model::{Gate, StepName};
use crate::report::summary::GateResult;
use crate::tuning::runs::Run;

/// A broken gate is a known fault only if the baseline broke the very same one. Whether it would have broken a
/// tighter or a looser one is not on record.
pub fn newly_broken(baseline: &Side, candidate: &Side) -> Vec<GateResult> {
    if baseline.conclusive().next().is_none() {
        return Vec::new();
    }
    let mut known: Vec<_> = baseline.conclusive().flat_map(broken).collect();
    let mut news = Vec::new();
    for (result, gate) in candidate.conclusive().flat_map(broken) {
        let is_same = |(old, old_gate): &(&GateResult, _)| {
            if gate.is_some() { *old_gate == gate } else { old.gate == result.gate }
        };
        if !known.iter().any(is_same) {
            news.push(result.clone());
            known.push((result, gate));
        }
    }
    news
}

fn broken(run: &Run) -> impl Iterator<Item = (&GateResult, Option<(Gate, usize)>)> {
    let gates = run.summary.gates.iter().zip(&run.gates).filter(|(result, _)| result.holds == Some(false));
    gates.map(|(result, gate)| (result, gate.clone().map(|gate| plainest(gate, run))))
}

/// With its filter's values in one order, and the numbers that `--repeat` added taken out again. If it names
/// steps by number, they are among that many, which repeat.
fn plainest(mut gate: Gate, run: &Run) -> (Gate, usize) {
    let (filter, steps) = (&mut gate.filter, &run.steps);
    let is_named = |position: usize| filter.step.contains(&StepName::Number(position + 1));
    let repeats_after = |round: &usize| {
        steps.len().is_multiple_of(*round)
            && (*round..steps.len()).all(|at| steps[at] == steps[at - round] && is_named(at) == is_named(at - round))
    };
    let round = (1..steps.len()).find(repeats_after).unwrap_or(steps.len());
    let among = if (0..steps.len()).any(is_named) { round } else { 0 };
    filter.step.retain(|name| !matches!(name, StepName::Number(number) if *number > round));
    filter.step.sort_by_key(|name| match name {
        StepName::Number(number) => (*number, None),
        StepName::Kind(kind) => (0, Some(*kind)),
    });
    filter.traffic.sort();
    filter.phase.sort();
    filter.outcome.sort();
    (gate, among)
}
