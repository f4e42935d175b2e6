//! The harm that a trial did, and whether its gates allow it.
//!
//! A gate such as `failed{phase=hook} == 0` takes the default gate's place, and says nothing of other failures. A run
//! can pass with those, but a setting must not be recommended on the strength of it.

use crate::analysis::{CleanBound, Harms};
use crate::model::{Filter, Gate, Limit, Measure, Outcome, Verdict};
use crate::report::document::Table;
use crate::report::{Summary, words};

/// Of a run's retryable failures, or of some of them, those that its gates take for no harm.
pub fn excused(run: &Summary, retryable: u64) -> u64 {
    let gates: Vec<Gate> = run.gates.iter().filter_map(|result| result.gate.parse().ok()).collect();
    if Gate::excuse_retryable(&gates) { retryable } else { 0 }
}

pub fn harms(run: &Summary) -> Harms {
    let killed = run.terminations.iter().filter(|stop| stop.killed == Some(true)).count() as u64;
    let crashed = run.terminations.iter().filter(|stop| stop.crashed == Some(true)).count() as u64;
    let jobs = run.work.as_ref().map(|work| work.counts).unwrap_or_default();
    Harms {
        jobs_lost: jobs.lost,
        jobs_repeated: jobs.repeated,
        holds_dropped: run.findings.iter().map(|finding| finding.harms.holds_dropped).sum(),
        failed: run.judged.failed - excused(run, run.traffic.iter().map(|group| group.retryable).sum()),
        cut: run.streams.cut,
        killed,
        crashed,
        ..Harms::default()
    }
}

/// The run as a trial: a pass that did harm which no gate allows is a failure.
pub fn judged(mut run: Summary, gates: &[Gate]) -> Summary {
    let harms = unallowed(&run, gates);
    if run.verdict == Verdict::Pass && harms.total() > 0 {
        run.verdict = Verdict::Fail;
        run.headline = format!(
            "Every gate holds, but none allows this: {}. A gate such as `failed < 1%` would.",
            words::harms(harms)
        );
    }
    run
}

fn unallowed(run: &Summary, gates: &[Gate]) -> Harms {
    let counts = |measure, group: Option<&String>, outcome: Option<Outcome>| {
        let mut own = gates.iter().filter(|gate| gate.measure == measure).peekable();
        // With no gate on the measure, the scenario has turned the default one off.
        u64::from(own.peek().is_some() && !own.any(|gate| allows(gate, group, outcome)))
    };
    let (all, mut left) = (harms(run), Harms::default());
    for group in &run.traffic {
        for (outcome, failed) in group.outcomes.iter().filter(|(outcome, _)| outcome.is_failure()) {
            left.failed += failed * counts(Measure::Failed, Some(&group.name), Some(*outcome));
        }
        left.cut += group.streams.cut * counts(Measure::StreamsCut, Some(&group.name), None);
        let jobs = group.work.as_ref().map(|work| work.counts).unwrap_or_default();
        left.jobs_lost += jobs.lost * counts(Measure::WorkLost, Some(&group.name), None);
        left.jobs_repeated += jobs.repeated * counts(Measure::WorkRepeated, Some(&group.name), None);
    }
    left.failed = left.failed.saturating_sub(run.judged.failed - all.failed);
    left.killed = all.killed * counts(Measure::Killed, None, None);
    left.crashed = all.crashed * counts(Measure::Crashed, None, None);
    left.holds_dropped = all.holds_dropped * counts(Measure::HoldsDropped, None, None);
    left
}

/// A summary does not give each harm's phase or step, so a gate that filters by those allows nothing.
fn allows(gate: &Gate, group: Option<&String>, outcome: Option<Outcome>) -> bool {
    let (groups, outcomes) = (&gate.filter.traffic, &gate.filter.outcome);
    let retryable = gate.filter.retryable.filter(|only_those| !only_those);
    let allows_some = match gate.limit {
        Limit::Count(limit) => limit > 1 || gate.comparison.holds(1.0, limit as f64),
        Limit::Percent(limit) => limit > 0.0,
        Limit::Time(_) => false,
    };
    allows_some
        && gate.filter == Filter { traffic: groups.clone(), outcome: outcomes.clone(), retryable, ..Filter::default() }
        && (groups.is_empty() || group.is_some_and(|group| groups.contains(group)))
        && (outcomes.is_empty() || outcome.is_some_and(|outcome| outcomes.contains(&outcome)))
}

pub const JOBS_LOST: &str = "jobs lost";

/// Drops that column if it would be all zeros, as it is for every scenario without work.
pub fn with_jobs_only_if_lost(mut table: Table, lost: impl Iterator<Item = u64>) -> Table {
    let column = table.headings.iter().position(|heading| *heading == JOBS_LOST);
    if let Some(column) = column.filter(|_| lost.sum::<u64>() == 0) {
        table.headings.remove(column);
        table.numeric.end -= 1;
        for row in &mut table.rows {
            row.remove(column);
        }
    }
    table
}

/// A sentence to follow a recommendation that these runs support, if they did harm.
pub fn allowed<'a>(runs: impl Iterator<Item = &'a Summary>) -> String {
    let sum = runs.map(harms).fold(Harms::default(), |mut sum, more| {
        sum += more;
        sum
    });
    match sum.total() {
        0 => String::new(),
        _ => format!(" It still does harm, which the gates allow: {}.", words::harms(sum)),
    }
}

/// What the runs prove together, if each of them is clean.
pub fn bound<'a>(runs: impl Iterator<Item = &'a Summary>) -> Option<CleanBound> {
    runs.map(|run| Some(run.bound?.terminations)).sum::<Option<usize>>().map(CleanBound::of)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Cause;
    use crate::tuning::testing::summary;

    fn passes(run: &Summary, gates: &[&str]) -> bool {
        let gates: Vec<_> = gates.iter().map(|gate| gate.parse().unwrap()).collect();
        judged(Summary { verdict: Verdict::Pass, ..run.clone() }, &gates).verdict == Verdict::Pass
    }

    #[test]
    fn only_a_gate_that_covers_a_loss_and_has_room_for_it_allows_it() {
        let refused = summary(&[3, 0], Cause::RoutingLag);
        for gate in ["failed < 5%", "failed <= 3", "failed{traffic=web, outcome=refused} < 9", "p99 < 1s"] {
            assert!(passes(&refused, &[gate]), "{gate}");
        }
        for gate in [
            "failed{phase=hook} == 0",
            "failed{outcome=reset} < 1",
            "failed{outcome=reset} < 9",
            "failed{traffic=other} < 5%",
            "failed{step=2} < 9",
        ] {
            assert!(!passes(&refused, &[gate]), "{gate}");
            assert!(passes(&refused, &[gate, "failed < 5%"]) && passes(&summary(&[0], Cause::RoutingLag), &[gate]));
        }
    }

    #[test]
    fn a_cut_a_kill_and_a_crash_need_a_gates_leave_too() {
        type Harm = fn(&mut Summary);
        let harms: [(&str, Harm); 3] = [
            ("streamsCut", |run| run.traffic[0].streams.cut = 1),
            ("killed", |run| run.terminations[0].killed = Some(true)),
            ("crashed", |run| run.terminations[0].crashed = Some(true)),
        ];
        for (measure, harm) in harms {
            let mut run = summary(&[0, 0], Cause::RoutingLag);
            harm(&mut run);
            assert!(!passes(&run, &[&format!("{measure}{{step=2}} == 0"), "failed < 5%"]), "{measure}");
            assert!(passes(&run, &[&format!("{measure} <= 1")]), "{measure}");
        }
    }
}
