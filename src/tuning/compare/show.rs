//! A comparison in words.

use super::change::{Change, Judgement, Unit};
use super::{Comparison, Sample};
use crate::model::Verdict;
use crate::report::document::{Block, Document, Entry, Table};
use crate::report::words::{counted, length_of_ms};

const LEGEND: &str = "Figures are means for one termination. A change is worse only if it is beyond chance and \
                      reaches the least effect.";

impl Comparison {
    pub(super) fn conclusion(&self) -> String {
        let those = |judgement| {
            let changes = self.changes.iter().filter(|change| change.judgement == judgement);
            changes.map(Change::course).collect::<Vec<_>>().join("; ")
        };
        match (self.result, self.terminations_needed) {
            (Judgement::Worse, _) => match those(Judgement::Worse) {
                worse if worse.is_empty() => {
                    let gates = self.broken_gates.iter().map(|result| format!("`{}`", result.gate));
                    format!("The candidate breaks {}, and the baseline did not.", Vec::from_iter(gates).join(" and "))
                }
                worse => format!("For each termination: {worse}."),
            },
            (Judgement::CannotTell, Some(needed)) => {
                format!("Too few terminations to judge {}. {}", those(Judgement::CannotTell), self.shortfall(needed))
            }
            (Judgement::CannotTell, None) => self.doubts.first().cloned().unwrap_or_default(),
            _ => match those(Judgement::Better) {
                better if better.is_empty() => "Nothing grew by its least effect.".into(),
                better => format!("Nothing is worse, and for each termination: {better}."),
            },
        }
    }

    fn shortfall(&self, needed: usize) -> String {
        let sides = [("baseline", &self.baseline), ("candidate", &self.candidate)];
        let short = sides.iter().filter(|(_, side)| side.terminations < needed);
        let more: Vec<_> =
            short.map(|(name, side)| format!("{} more for the {name}", needed - side.terminations)).collect();
        format!("About {needed} a side would tell: {}. `run --repeat N` gathers more.", more.join(" and "))
    }

    pub fn document(&self) -> Document {
        let doubts = self.doubts.iter().filter(|doubt| **doubt != self.headline);
        let mut blocks = vec![Block::Table(Table {
            title: String::new(),
            headings: vec!["measure", "baseline", "candidate", "change", "90% interval", "least", "p", "result"],
            numeric: 1..7,
            rows: self.changes.iter().map(Change::row).collect(),
            footer: LEGEND.into(),
        })];
        let broken = self.broken_gates.iter().map(|result| format!("`{}`: {}.", result.gate, result.observed));
        blocks.push(Block::list("Gates that the baseline held, or did not have", broken));
        blocks.extend(self.new_causes.iter().map(Block::from));
        blocks.extend([
            Block::list(if self.result == Judgement::Worse { "Also" } else { "In doubt" }, doubts.cloned()),
            Block::list("Notes", self.notes.clone()),
        ]);
        Document {
            verdict: self.verdict(),
            word: self.result.to_string(),
            title: format!("compare of {} with the baseline {}", self.candidate.name, self.baseline.name),
            headline: self.headline.clone(),
            totals: format!("Baseline: {}. Candidate: {}.", self.baseline, self.candidate),
            blocks,
        }
    }
}

impl std::fmt::Display for Sample {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} in {}", counted(self.terminations as u64, "termination"), counted(self.runs as u64, "run"))?;
        self.replicas.iter().try_for_each(|replicas| write!(f, " of {}", counted(*replicas as u64, "replica")))?;
        if self.settings.is_empty() { Ok(()) } else { write!(f, " ({})", self.settings) }
    }
}

impl Change {
    fn figure(&self, value: f64) -> String {
        match self.unit {
            Unit::Ms => length_of_ms(value),
            Unit::Count if value.fract() == 0.0 || value.abs() >= 100.0 => format!("{:.0}", value + 0.0),
            Unit::Count => format!("{value:.*}", if value.abs() < 1.0 { 2 } else { 1 }),
        }
    }

    fn signed(&self, value: f64) -> String {
        format!("{}{}", if value > 0.0 { "+" } else { "" }, self.figure(value))
    }

    fn course(&self) -> String {
        format!("{} from {} to {}", self.measure, self.figure(self.baseline), self.figure(self.candidate))
    }

    fn row(&self) -> Vec<Entry> {
        let interval = self.interval.map(|(low, high)| format!("{} to {}", self.signed(low), self.signed(high)));
        let texts = [
            self.measure.clone(),
            self.figure(self.baseline),
            self.figure(self.candidate),
            self.signed(self.change),
            interval.unwrap_or_else(|| "unknown".into()),
            self.figure(self.least_effect),
            if self.p < 0.001 { "<.001".into() } else { format!("{:.3}", self.p) },
        ];
        let tone = match self.judgement {
            Judgement::Worse => Some(Verdict::Fail),
            Judgement::CannotTell => Some(Verdict::Inconclusive),
            Judgement::Better => Some(Verdict::Pass),
            Judgement::NoWorse | Judgement::NotJudged => None,
        };
        texts.into_iter().map(Entry::plain).chain([Entry::toned(self.judgement, tone)]).collect()
    }
}
