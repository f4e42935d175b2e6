//! A sweep as a table, and as a grid of losses against the time that a termination takes.

use super::outcome::{Outcome, Row, State};
use crate::model::Verdict;
use crate::report::PAGE_FILE;
use crate::report::document::{Bar, Block, Document, Entry, Grid, Table, Tile};
use crate::report::words::{count, counted, length_of_ms};
use crate::tuning::losses::{JOBS_LOST, with_jobs_only_if_lost};

impl Row {
    fn state(&self) -> Entry {
        let tone = match self.verdict {
            State::Pass => Some(Verdict::Pass),
            State::Fail => Some(Verdict::Fail),
            State::Inconclusive => Some(Verdict::Inconclusive),
            State::Skipped => None,
        };
        Entry::toned(self.verdict, tone)
    }

    fn losses_each(&self) -> f64 {
        self.losses() as f64 / self.terminations.max(1) as f64
    }

    fn time(&self) -> String {
        self.mean_termination_ms.map_or_else(|| "unknown".into(), length_of_ms)
    }

    fn remark(&self) -> String {
        let left = (self.trials_left > 0).then(|| format!("({} to go)", counted(self.trials_left as u64, "trial")));
        format!("{} {}", self.cause_names(), left.unwrap_or_default()).trim().to_string()
    }

    fn entries(&self) -> Vec<Entry> {
        let mut figures = [
            Entry::plain(self.terminations),
            Entry::harm(self.failed),
            Entry::harm(self.cut),
            Entry::harm(self.killed),
            Entry::harm(self.crashed),
            Entry::harm(self.jobs_lost),
            Entry::plain(self.time()),
        ];
        if self.trials.is_empty() {
            figures = Default::default();
        }
        let names = [&self.variant, &self.pre_stop, &format!("{}s", self.grace_s)].map(Entry::plain);
        names.into_iter().chain([self.state()]).chain(figures).chain([Entry::plain(self.remark())]).collect()
    }

    /// Its bars are drawn against the largest in the sweep.
    fn tile(&self, most_losses: f64, longest: f64) -> Tile {
        let bar =
            |class, text, value: f64, most: f64| Bar { class, text, percent: (100.0 * value / most).ceil() as u8 };
        let losses = match self.losses() {
            0 => format!("nothing lost in {}", counted(self.terminations as u64, "termination")),
            all => format!("{:.1} lost a termination, {} in all", self.losses_each(), count(all)),
        };
        let deaths = [(self.killed, "killed"), (self.crashed, "crashed")].into_iter().filter(|(pods, _)| *pods > 0);
        let deaths: String = deaths.map(|(pods, how)| format!(", {pods} {how}")).collect();
        let bars = [
            bar("loss", losses, self.losses_each(), most_losses),
            bar("time", format!("{} to stop{deaths}", self.time()), self.mean_termination_ms.unwrap_or(0.0), longest),
        ];
        let runs = self.trials.iter().map(|trial| Entry {
            link: Some(format!("{}/{}/{PAGE_FILE}", self.folder, trial.round)),
            ..Entry::toned(format!("run\u{a0}{}", trial.round), Some(trial.verdict))
        });
        let bars = if self.trials.is_empty() { Vec::new() } else { bars.into() };
        Tile { state: self.state(), bars, remark: self.remark(), runs: runs.collect() }
    }
}

impl Outcome {
    pub fn document(&self) -> Document {
        let mut blocks: Vec<_> = self.grids().into_iter().map(Block::Grid).collect();
        blocks.extend([Block::Table(self.table()), Block::list("Notes", self.notes.clone())]);
        Document {
            verdict: self.verdict,
            word: self.verdict.to_string(),
            title: format!("sweep of {}", self.name),
            headline: self.headline.clone(),
            totals: String::new(),
            blocks,
        }
    }

    fn table(&self) -> Table {
        let headings = [
            "variant", "preStop", "grace", "verdict", "stops", "failed", "cut", "killed", "crashed", JOBS_LOST,
            "to stop", "causes",
        ];
        let first = usize::from(self.cells.iter().all(|row| row.variant.is_empty()));
        let rows = self.cells.iter().map(|row| row.entries().split_off(first)).collect();
        let table =
            Table { headings: headings[first..].to_vec(), numeric: 4 - first..11 - first, rows, ..Table::default() };
        with_jobs_only_if_lost(table, self.cells.iter().map(|row| row.jobs_lost))
    }

    /// One for each variant, with hooks across and grace periods down.
    fn grids(&self) -> Vec<Grid> {
        let most_losses = self.cells.iter().map(Row::losses_each).fold(0.0, f64::max);
        let longest = self.cells.iter().filter_map(|row| row.mean_termination_ms).fold(0.0, f64::max);
        let grid = |cells: &[Row]| {
            let graces = 1 + cells[1..].iter().take_while(|row| row.grace_s != cells[0].grace_s).count();
            let across = |grace: usize| cells[grace..].iter().step_by(graces);
            let tiles = |grace| across(grace).map(|row| row.tile(most_losses, longest)).collect();
            let title = "Losses against the time to stop";
            Grid {
                title: if cells[0].variant.is_empty() {
                    title.into()
                } else {
                    format!("{title}: {}", cells[0].variant)
                },
                columns: across(0).map(|row| format!("preStop {}", row.pre_stop)).collect(),
                rows: (0..graces)
                    .map(|grace| (format!("grace period {}s", cells[grace].grace_s), tiles(grace)))
                    .collect(),
            }
        };
        self.cells.chunk_by(|first, second| first.variant == second.variant).map(grid).collect()
    }
}
