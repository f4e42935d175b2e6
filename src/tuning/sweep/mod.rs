//! A grid of settings, each tried several times.

mod grid;
mod ledger;
mod outcome;
mod show;

use std::path::{Path, PathBuf};

use self::grid::Cell;
pub use self::grid::{Axes, Variant};
use self::ledger::Ledger;
pub use self::outcome::Outcome;
use super::trials::Trials;
use super::{json, losses, runs, write};
use crate::driver::{self, Options};
use crate::error::{Error, Result};
use crate::output;
use crate::report::words::counted;
use crate::scenario::Scenario;

pub const PAGE_FILE: &str = "sweep.html";
const JSON_FILE: &str = "sweep.json";
const CSV_FILE: &str = "sweep.csv";
const MARKDOWN_FILE: &str = "sweep.md";

pub struct Sweep {
    name: String,
    cells: Vec<Cell>,
    rounds: u16,
}

pub struct Swept {
    pub folder: PathBuf,
    pub outcome: Outcome,
    /// Why it stopped before its last trial.
    pub stopped: Option<Error>,
}

impl Sweep {
    pub async fn plan(scenario: &Scenario, axes: &Axes, rounds: u16, options: &Options) -> Result<Self> {
        Ok(Self { name: scenario.name.clone(), cells: axes.cells(scenario, &options.access).await?, rounds })
    }

    /// The trials that have not finished, each as its round and cell.
    fn remaining(&self) -> Vec<(u16, usize)> {
        let tried: Vec<_> = (0..self.cells.len()).filter(|cell| !self.cells[*cell].is_skipped()).collect();
        let mut order = grid::interleaved(&tried, self.rounds);
        order.retain(|(round, cell)| self.cells[*cell].runs.iter().all(|(done, _)| done != round));
        order
    }

    pub async fn dry_run(&self, options: &Options) -> Result<String> {
        let mut text = format!("Would run {}:\n", counted(self.remaining().len() as u64, "trial"));
        for cell in &self.cells {
            text += &format!("  {}{}\n", cell.label(), if cell.is_skipped() { " (skipped)" } else { "" });
        }
        if let Some(&(_, first)) = self.remaining().first() {
            text += &format!("The first of them:\n{}", driver::dry_run(&self.cells[first].scenario, options).await?);
        }
        Ok(output::printable(&text))
    }

    pub async fn run(mut self, resume: bool, options: Options) -> Result<Swept> {
        let mut trials = Trials::open(&self.cells[0].scenario, "sweep", options)?;
        let folder = trials.folder.clone();
        if !resume && trials.is_used(&[PAGE_FILE, JSON_FILE, CSV_FILE, MARKDOWN_FILE, ledger::FILE_NAME]) {
            return Err(Error::Input(format!(
                "{} holds earlier trials. Go on with them with --resume, or name a new folder with --out",
                folder.display()
            )));
        }
        let all = self.remaining().len();
        let mut ledger = Ledger::open(&folder, &[PAGE_FILE, JSON_FILE, CSV_FILE, MARKDOWN_FILE])?;
        self.recall(&mut ledger, &folder)?;
        let remaining = self.remaining();
        let done = all - remaining.len();
        if resume {
            output::tell(&format!("Keeping {}", counted(done as u64, "finished trial")));
        }
        let mut stopped = None;
        for (number, (round, cell)) in (done..).zip(remaining) {
            let cell = &mut self.cells[cell];
            let (place, label) = (cell.place(round), format!("Trial {} of {all}: {}", number + 1, cell.label()));
            match trials.run(&cell.scenario, &place, &label, all - number).await {
                Ok(summary) => cell.runs.push((round, summary)),
                Err(error) if number == 0 && !trials.is_used(&[]) => return Err(error),
                Err(error) => {
                    stopped = Some(error);
                    break;
                }
            }
            ledger.add(cell, round);
            self.save(&ledger, &folder)?;
        }
        Ok(Swept { outcome: self.save(&ledger, &folder)?, folder, stopped })
    }

    /// Takes in the finished trials of this grid, even those of later rounds than are now asked for: a failure
    /// must not be forgotten by asking for fewer.
    fn recall(&mut self, ledger: &mut Ledger, folder: &Path) -> Result<()> {
        for cell in &mut self.cells {
            for round in ledger.finished(cell)? {
                let run = runs::read(&folder.join(cell.place(round)))?;
                cell.runs.push((round, losses::judged(run, &cell.scenario.gates)));
            }
        }
        Ok(())
    }

    fn save(&self, ledger: &Ledger, folder: &Path) -> Result<Outcome> {
        write(folder, ledger::FILE_NAME, json(ledger))?;
        let outcome = Outcome::of(&self.name, &self.cells, self.rounds);
        let document = outcome.document();
        write(folder, JSON_FILE, json(&outcome))?;
        write(folder, CSV_FILE, outcome.csv())?;
        write(folder, MARKDOWN_FILE, document.markdown())?;
        write(folder, PAGE_FILE, document.html())?;
        Ok(outcome)
    }
}
