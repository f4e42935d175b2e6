//! The closing summary.

use console::{Alignment, Style, measure_text_width, pad_str, truncate_str};

use super::escape::line;
use super::stops::{self, Stops};
use super::words;
use crate::analysis::{Analysis, Finding};
use crate::model::Verdict;
use crate::output;

/// The summary sheds detail until it has no more lines than this.
const SCREEN: usize = 48;

/// How many of each thing are shown.
#[derive(Clone, Copy)]
struct Detail {
    whole_findings: usize,
    terminations: usize,
    items: usize,
}

const DETAILS: [Detail; 5] = [
    Detail { whole_findings: 3, terminations: 12, items: 12 },
    Detail { whole_findings: 2, terminations: 6, items: 6 },
    Detail { whole_findings: 1, terminations: 6, items: 5 },
    Detail { whole_findings: 1, terminations: 3, items: 3 },
    Detail { whole_findings: 1, terminations: 3, items: 1 },
];

pub fn terminal(analysis: &Analysis) -> String {
    fitted(analysis, output::width())
}

pub(super) fn fitted(analysis: &Analysis, width: usize) -> String {
    let mut lines = Vec::new();
    for detail in DETAILS {
        lines = Screen { lines: Vec::new(), width, detail }.show(analysis);
        if lines.len() <= SCREEN {
            break;
        }
    }
    lines.iter().map(|text| format!("{}\n", text.trim_end())).collect()
}

struct Screen {
    lines: Vec<String>,
    width: usize,
    detail: Detail,
}

impl Screen {
    fn show(mut self, analysis: &Analysis) -> Vec<String> {
        self.verdict(analysis);
        self.list(words::doubts_title(analysis), words::doubts(analysis));
        self.findings(&analysis.findings);
        self.terminations(analysis);
        self.gates(analysis);
        self.list("Not tested", analysis.untested.iter().map(|untested| untested.text.clone()).collect());
        let warnings = analysis.warnings.iter().map(|warning| format!("lint {}: {}.", warning.rule, warning.message));
        self.list("Notes", words::notes(analysis).into_iter().chain(warnings).collect());
        self.lines
    }

    fn verdict(&mut self, analysis: &Analysis) {
        let colour = match analysis.verdict {
            Verdict::Pass => Style::new().green(),
            Verdict::Fail => Style::new().red(),
            Verdict::Inconclusive => Style::new().yellow(),
        };
        let word = colour.bold().apply_to(analysis.verdict.to_string().to_uppercase());
        self.clipped(&format!("{word}  {}: {}", line(&analysis.run.name), line(&words::target(&analysis.run))));
        self.paragraph("", &analysis.headline, &Style::new().bold());
        self.paragraph("", &words::totals(analysis), &Style::new());
    }

    fn findings(&mut self, findings: &[Finding]) {
        let (whole, rest) = findings.split_at(self.detail.whole_findings.min(findings.len()));
        for finding in whole {
            let cause = Style::new().red().bold().apply_to(finding.cause);
            self.heading(&cause.to_string(), &words::harms(finding.harms));
            self.paragraph("  ", &finding.evidence, &Style::new());
            self.paragraph(&format!("  {} ", Style::new().bold().apply_to("Fix:")), &finding.fix, &Style::new());
            // Never wrapped: it is there to be pasted.
            let yaml = finding.yaml.iter().flat_map(|yaml| yaml.lines());
            self.lines.extend(yaml.map(|text| format!("    {}", Style::new().cyan().apply_to(line(text)))));
        }
        if !rest.is_empty() {
            let named: Vec<_> =
                rest.iter().map(|more| format!("{} ({})", more.cause, words::harms(more.harms))).collect();
            self.lines.push(String::new());
            self.paragraph("Also found: ", &format!("{}. See report.html.", named.join(", ")), &Style::new());
        }
    }

    fn terminations(&mut self, analysis: &Analysis) {
        let stops = Stops::of(analysis, self.detail.terminations);
        if stops.rows.is_empty() {
            return;
        }
        self.heading(&line(&stops::settings(&analysis.terminations)), "");
        let widest = |column: usize| stops.rows.iter().map(|row| row.cells[column].text.len()).max().unwrap_or(0);
        let widths: Vec<_> =
            stops.headings.iter().enumerate().map(|(at, name)| name.len().max(widest(at)) + 2).collect();
        let room = self.width.saturating_sub(2 + widths.iter().sum::<usize>()).max(6);
        let names: Vec<_> = stops.rows.iter().map(|row| tail(&line(&row.termination.pod), room)).collect();
        let first = names.iter().map(|name| measure_text_width(name)).max().unwrap_or(0).max(3);

        let headings: String =
            stops.headings.iter().zip(&widths).map(|(name, width)| format!("{name:>width$}")).collect();
        self.lines.push(dim(&format!("  {:first$}{headings}", "pod")));
        for (row, name) in stops.rows.iter().zip(&names) {
            let mut text = format!("  {}", pad_str(name, first, Alignment::Left, None));
            for (cell, width) in row.cells.iter().zip(&widths) {
                let style = if cell.is_harm { Style::new().red().bold() } else { Style::new() };
                text += &style.apply_to(format!("{:>width$}", cell.text)).to_string();
            }
            self.lines.push(text);
        }
        self.lines.extend(stops.left_out.map(|more| format!("  and {more}")));
        self.lines.push(dim(&format!("  ({})", stops.legend)));
    }

    fn gates(&mut self, analysis: &Analysis) {
        let mut gates: Vec<_> = analysis.gates.iter().collect();
        if gates.is_empty() {
            return;
        }
        let limit = self.detail.items.max(3);
        if gates.len() > limit {
            gates.sort_by_key(|gate| (gate.holds != Some(false), gate.holds.is_some()));
        }
        let hidden = gates.split_off(limit.min(gates.len()));
        self.heading("Gates", "");
        let state_width = gates.iter().map(|gate| words::gate_state(gate.holds).len()).max().unwrap_or(0);
        let gate_width = gates.iter().map(|gate| measure_text_width(&line(&gate.gate))).max().unwrap_or(0).min(32);
        for gate in gates {
            let style = match gate.holds {
                Some(true) => Style::new().green(),
                Some(false) => Style::new().red().bold(),
                None => Style::new().yellow().bold(),
            };
            let state = style.apply_to(format!("{:state_width$}", words::gate_state(gate.holds)));
            let text = line(&gate.gate);
            if measure_text_width(&text) > gate_width {
                self.paragraph(&format!("  {state}  "), &format!("{text}: {}", gate.observed), &Style::new());
            } else {
                let lead = format!("  {state}  {}  ", pad_str(&text, gate_width, Alignment::Left, None));
                self.paragraph(&lead, &gate.observed, &Style::new());
            }
        }
        if !hidden.is_empty() {
            let holding = hidden.iter().filter(|gate| gate.holds == Some(true)).count();
            self.lines.push(format!("  and {} more, of which {holding} hold, in report.html", hidden.len()));
        }
    }

    fn list(&mut self, title: &str, items: Vec<String>) {
        if items.is_empty() {
            return;
        }
        let hidden = items.len().saturating_sub(self.detail.items);
        self.heading(title, &if hidden > 0 { format!("({hidden} more in report.html)") } else { String::new() });
        for item in items.iter().take(self.detail.items) {
            self.paragraph("  - ", item, &Style::new());
        }
    }

    fn heading(&mut self, title: &str, aside: &str) {
        self.lines.push(String::new());
        self.clipped(&format!("{}  {aside}", Style::new().bold().apply_to(title)));
    }

    fn clipped(&mut self, text: &str) {
        self.lines.push(truncate_str(text.trim_end(), self.width, "…").into_owned());
    }

    /// Escapes and wraps `text`, to hang after `lead`.
    fn paragraph(&mut self, lead: &str, text: &str, style: &Style) {
        let indent = measure_text_width(lead);
        for (number, part) in wrap(&line(text), self.width - indent).iter().enumerate() {
            let lead = if number == 0 { lead.to_string() } else { " ".repeat(indent) };
            self.lines.push(format!("{lead}{}", style.apply_to(part)));
        }
    }
}

fn dim(text: &str) -> String {
    Style::new().dim().apply_to(text).to_string()
}

/// Pods' names differ at their ends.
fn tail(name: &str, width: usize) -> String {
    if measure_text_width(name) <= width {
        return name.to_string();
    }
    let fitting = name.char_indices().map(|(at, _)| &name[at..]).find(|end| measure_text_width(end) < width);
    format!("…{}", fitting.unwrap_or_default())
}

/// A unit stays with its number, and a word longer than a line is clipped.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match words.last_mut() {
            Some(number) if matches!(word.trim_end_matches(['.', ',', ':', ';', ')']), "s" | "ms") => {
                *number += &format!(" {word}");
            }
            _ => words.push(word.to_string()),
        }
    }
    let mut lines = vec![String::new()];
    for word in &words {
        let word = truncate_str(word, width, "…");
        match lines.last_mut() {
            Some(last) if last.is_empty() => *last += &word,
            Some(last) if measure_text_width(last) + 1 + measure_text_width(&word) <= width => {
                *last += &format!(" {word}");
            }
            _ => lines.push(word.into_owned()),
        }
    }
    lines
}
