//! What came of each cell: sweep.json and sweep.csv.

use serde::Serialize;

use super::grid::Cell;
use crate::analysis::CleanBound;
use crate::model::{Cause, Verdict, seconds};
use crate::report::words::counted;
use crate::report::{Summary, escape};
use crate::tuning::losses::{self, harms};
use crate::tuning::trials::untested;

#[derive(Debug, Serialize)]
pub struct Outcome {
    format: u32,
    pub(super) name: String,
    /// A pass if some cell passes, and a fail only if all do.
    pub verdict: Verdict,
    pub(super) headline: String,
    pub(super) cells: Vec<Row>,
    pub(super) notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Pass,
    Fail,
    /// Also a cell that has not failed and still lacks trials.
    Inconclusive,
    Skipped,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub variant: String,
    pub pre_stop: String,
    /// Missing for a hook that does more than sleep.
    pub pre_stop_s: Option<f64>,
    pub grace_s: f64,
    pub verdict: State,
    pub terminations: usize,
    pub requests: u64,
    pub failed: u64,
    pub cut: u64,
    pub killed: u64,
    pub crashed: u64,
    pub jobs_lost: u64,
    pub jobs_repeated: u64,
    pub mean_termination_ms: Option<f64>,
    pub max_termination_ms: Option<f64>,
    pub max_routing_lag_ms: Option<f64>,
    pub causes: Vec<Cause>,
    pub bound: Option<CleanBound>,
    pub folder: String,
    pub trials: Vec<Trial>,
    pub trials_left: usize,
}

#[derive(Debug, Serialize)]
pub struct Trial {
    pub round: u16,
    pub verdict: Verdict,
}

impl Row {
    fn of(cell: &Cell, rounds: u16) -> Self {
        let runs = || cell.runs.iter().map(|(_, run)| run);
        let stops = || runs().flat_map(|run| &run.terminations);
        let sum = |of: fn(&Summary) -> u64| runs().map(of).sum();
        let has = |verdict| runs().any(|run| run.verdict == verdict);
        let left = (1..=rounds).filter(|round| cell.runs.iter().all(|(done, _)| done != round)).count();
        let verdict = match () {
            () if cell.is_skipped() => State::Skipped,
            () if has(Verdict::Fail) => State::Fail,
            () if has(Verdict::Inconclusive) || left > 0 => State::Inconclusive,
            () => State::Pass,
        };
        let times: Vec<_> = stops().filter_map(|stop| stop.termination_time_ms).collect();
        let mut causes = Vec::new();
        for finding in runs().flat_map(|run| &run.findings) {
            if !causes.contains(&finding.cause) {
                causes.push(finding.cause);
            }
        }
        Self {
            variant: cell.variant.clone(),
            pre_stop: cell.hook_name.clone(),
            pre_stop_s: cell.hook.plain_sleep().map(seconds),
            grace_s: seconds(cell.grace),
            verdict,
            terminations: stops().count(),
            requests: sum(|run| run.judged.scheduled),
            failed: sum(|run| harms(run).failed),
            cut: sum(|run| harms(run).cut),
            killed: sum(|run| harms(run).killed),
            crashed: sum(|run| harms(run).crashed),
            jobs_lost: sum(|run| harms(run).jobs_lost),
            jobs_repeated: sum(|run| harms(run).jobs_repeated),
            mean_termination_ms: (!times.is_empty()).then(|| (times.iter().sum::<f64>() / times.len() as f64).round()),
            max_termination_ms: times.iter().copied().reduce(f64::max),
            max_routing_lag_ms: stops().filter_map(|stop| stop.routing_lag_ms).reduce(f64::max),
            causes,
            bound: losses::bound(runs()).filter(|_| verdict == State::Pass),
            folder: cell.folder(),
            trials: cell.runs.iter().map(|(round, run)| Trial { round: *round, verdict: run.verdict }).collect(),
            trials_left: if cell.is_skipped() { 0 } else { left },
        }
    }

    pub(super) fn losses(&self) -> u64 {
        self.failed + self.cut + self.jobs_lost
    }

    fn did_harm(&self) -> bool {
        self.losses() + self.jobs_repeated + self.killed + self.crashed > 0
    }

    pub fn cause_names(&self) -> String {
        Vec::from_iter(self.causes.iter().map(Cause::to_string)).join(" ")
    }
}

impl Outcome {
    pub(super) fn of(name: &str, cells: &[Cell], rounds: u16) -> Self {
        let rows: Vec<_> = cells.iter().map(|cell| Row::of(cell, rounds)).collect();
        let having = |state| cells.iter().zip(&rows).filter(move |(_, row)| row.verdict == state);
        let tried = counted((cells.len() - having(State::Skipped).count()) as u64, "cell");
        // Stops that differ by less than this are alike, and then the first cell named is taken.
        let speed = |row: &Row| row.mean_termination_ms.map_or(u64::MAX, |time| (time / 500.0).round() as u64);
        let best = having(State::Pass).min_by_key(|(_, row)| (row.did_harm(), speed(row)));
        let (verdict, headline) = match (best, having(State::Inconclusive).count()) {
            (Some((cell, row)), _) => {
                let passed = having(State::Pass).count();
                let is_choice = !row.did_harm() && having(State::Pass).any(|(_, other)| other.did_harm());
                let which = if is_choice { "Of those that did no harm, the" } else { "The" };
                let headline = format!("{passed} of {tried} passed. {which} quickest to stop is {}.", cell.label());
                (Verdict::Pass, headline + &losses::allowed(cell.runs.iter().map(|(_, run)| run)))
            }
            (None, 0) => (Verdict::Fail, format!("None of {tried} passed.")),
            (None, open) => (Verdict::Inconclusive, format!("None of {tried} passed, and {open} stayed inconclusive.")),
        };

        let mut notes = Vec::new();
        if let Some((cell, row)) = best {
            notes.extend(row.bound.map(|bound| format!("In that cell, {bound}.")));
            notes.extend(
                untested(cell.runs.iter().map(|(_, run)| run)).iter().map(|text| format!("Not tested: {text}")),
            );
        }
        for (cell, row) in cells.iter().zip(&rows) {
            // With no broken gate, the table alone does not say why a cell did not pass.
            let is_unexplained = |run: &Summary| match run.verdict {
                Verdict::Pass => false,
                Verdict::Fail => run.gates.iter().all(|gate| gate.holds != Some(false)),
                Verdict::Inconclusive => row.verdict == State::Inconclusive,
            };
            let doubted = cell.runs.iter().find(|(_, run)| is_unexplained(run));
            notes.extend(doubted.map(|(_, run)| format!("{}: {}", cell.label(), run.headline)));
        }
        let mut named = Vec::new();
        for finding in cells.iter().flat_map(|cell| &cell.runs).flat_map(|(_, run)| &run.findings) {
            if best.is_none() && !named.contains(&finding.cause) {
                named.push(finding.cause);
                notes.push(format!("{}: {}", finding.cause, finding.fix));
            }
        }
        if having(State::Skipped).next().is_some() {
            notes.push("A sleep that is longer than the grace period is skipped: Kubernetes refuses it.".into());
        }
        Self { format: 1, name: name.into(), verdict, headline, cells: rows, notes }
    }

    pub(super) fn csv(&self) -> String {
        type Column = (&'static str, fn(&Row) -> String);
        fn known(value: Option<f64>) -> String {
            value.map(|value| value.to_string()).unwrap_or_default()
        }
        let columns: [Column; 19] = [
            ("variant", |row| row.variant.clone()),
            ("pre_stop", |row| escape::cell(&row.pre_stop)),
            ("pre_stop_s", |row| known(row.pre_stop_s)),
            ("grace_s", |row| row.grace_s.to_string()),
            ("verdict", |row| row.verdict.to_string()),
            ("trials", |row| row.trials.len().to_string()),
            ("terminations", |row| row.terminations.to_string()),
            ("requests", |row| row.requests.to_string()),
            ("failed", |row| row.failed.to_string()),
            ("cut", |row| row.cut.to_string()),
            ("killed", |row| row.killed.to_string()),
            ("mean_termination_ms", |row| known(row.mean_termination_ms)),
            ("max_termination_ms", |row| known(row.max_termination_ms)),
            ("max_routing_lag_ms", |row| known(row.max_routing_lag_ms)),
            ("causes", Row::cause_names),
            ("folder", |row| row.folder.clone()),
            ("crashed", |row| row.crashed.to_string()),
            ("jobs_lost", |row| row.jobs_lost.to_string()),
            ("jobs_repeated", |row| row.jobs_repeated.to_string()),
        ];
        let rows = self.cells.iter().map(|row| columns.map(|(_, value)| value(row)));
        let mut writer = csv::Writer::from_writer(Vec::new());
        for record in [columns.map(|(name, _)| name.to_string())].into_iter().chain(rows) {
            writer.write_record(record).expect("rows of one length go into memory");
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Hook, SECOND};
    use crate::scenario::Scenario;
    use crate::tuning::sweep::ledger::Content;
    use crate::tuning::testing::summary;

    fn cell(sleep: i64, verdicts: &[Verdict]) -> Cell {
        let run = |verdict: &Verdict| Summary { verdict: *verdict, ..summary(&[0, 0], Cause::RoutingLag) };
        Cell {
            variant: String::new(),
            hook: Hook::Sleep(sleep * SECOND),
            hook_name: format!("sleep {sleep}s"),
            grace: 5 * SECOND,
            scenario: Scenario::parse("web", "target: deployment/web", "".as_ref()).unwrap(),
            content: Content::default(),
            runs: (1..).zip(verdicts.iter().map(run)).collect(),
        }
    }

    #[test]
    fn a_cell_passes_only_if_every_trial_ran_and_passed() {
        use Verdict::{Fail, Inconclusive, Pass};
        let trials: [&[Verdict]; 5] = [&[Pass, Pass], &[Pass], &[Pass, Inconclusive], &[Inconclusive, Fail], &[Fail]];
        let states = trials.map(|verdicts| Row::of(&cell(5, verdicts), 2).verdict);
        assert_eq!(states, [State::Pass, State::Inconclusive, State::Inconclusive, State::Fail, State::Fail]);
    }

    #[test]
    fn a_cell_that_did_no_harm_comes_before_a_quicker_one_whose_harm_the_gates_allow() {
        let mut lossy = cell(1, &[]);
        lossy.runs.push((1, Summary { verdict: Verdict::Pass, ..summary(&[3, 0], Cause::RoutingLag) }));
        let mut cells = vec![lossy, cell(2, &[Verdict::Pass])];
        cells[1].runs[0].1.terminations[0].termination_time_ms = Some(9e3);
        let headline = Outcome::of("web", &cells, 1).headline;
        assert!(
            headline.ends_with("did no harm, the quickest to stop is preStop sleep 2s, grace period 5s."),
            "{headline}"
        );
        let headline = Outcome::of("web", &cells[..1], 1).headline;
        assert!(headline.ends_with("It still does harm, which the gates allow: 3 requests failed."), "{headline}");
    }

    #[test]
    fn a_sweep_fails_only_if_no_cell_is_left_open() {
        let verdict =
            |second| Outcome::of("web", &[cell(1, &[Verdict::Fail]), cell(2, &[second]), cell(6, &[])], 1).verdict;
        for second in [Verdict::Pass, Verdict::Fail, Verdict::Inconclusive] {
            assert_eq!(verdict(second), second);
        }
    }
}
