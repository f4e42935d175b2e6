//! A document on the terminal.

use console::{Alignment, Style, measure_text_width, pad_str, truncate_str};

use super::{Block, Document, Entry, Finding, List, Table};
use crate::model::Verdict;
use crate::output;
use crate::report::escape::line;
use crate::report::{PAGE_FILE, words};

/// A longer gate runs on into what was observed, so that it does not push that aside for all.
const GATE_WIDTH: usize = 32;

impl Document {
    pub fn terminal(&self) -> String {
        self.within(output::width())
    }

    pub(in crate::report) fn within(&self, width: usize) -> String {
        let mut screen = Screen { lines: Vec::new(), width };
        let word = style(Some(self.verdict)).bold().apply_to(self.word.to_uppercase());
        screen.clipped(&format!("{word}  {}", line(&self.title)));
        screen.paragraph("", &self.headline, &Style::new().bold());
        screen.paragraph("", &self.totals, &Style::new());
        for block in self.shown().filter(|block| !matches!(block, Block::Grid(_))) {
            screen.lines.push(String::new());
            screen.block(block);
        }
        screen.lines.iter().map(|text| format!("{}\n", text.trim_end())).collect()
    }
}

struct Screen {
    lines: Vec<String>,
    width: usize,
}

impl Screen {
    fn block(&mut self, block: &Block) {
        let plain = Style::new();
        match block {
            Block::Text(text) => self.paragraph("", text, &plain),
            Block::List(List { title, items, hidden }) => {
                self.heading(
                    title,
                    &if *hidden > 0 { format!("({hidden} more in {PAGE_FILE})") } else { String::new() },
                );
                items.iter().for_each(|item| self.paragraph("  - ", item, &plain));
            }
            Block::Finding(Finding { cause, harms, evidence, log, fix, yaml }) => {
                self.heading(&Style::new().red().apply_to(cause).to_string(), &words::harms(*harms));
                self.paragraph("  ", evidence, &plain);
                log.iter().for_each(|text| self.clipped(&format!("    {}", Style::new().dim().apply_to(line(text)))));
                self.paragraph(&format!("  {} ", Style::new().bold().apply_to("Fix:")), fix, &plain);
                self.yaml(yaml.as_deref().unwrap_or_default());
            }
            Block::Table(table) => self.titled(table, Self::table),
            Block::Gates(table) => self.titled(table, Self::gates),
            Block::Yaml(yaml) => self.yaml(yaml),
            Block::Grid(_) => {}
        }
    }

    /// Never wrapped: it is there to be pasted.
    fn yaml(&mut self, yaml: &str) {
        self.lines.extend(yaml.lines().map(|text| format!("    {}", Style::new().cyan().apply_to(line(text)))));
    }

    fn titled(&mut self, table: &Table, rows: fn(&mut Self, &Table)) {
        if !table.title.is_empty() {
            self.heading(&line(&table.title), "");
        }
        rows(self, table);
        self.paragraph("  ", &table.footer, &Style::new().dim());
    }

    fn table(&mut self, table: &Table) {
        let headings: Vec<_> = table.headings.iter().map(Entry::plain).collect();
        let rows = || [&headings].into_iter().chain(&table.rows);
        let mut widths: Vec<_> = (0..headings.len()).map(|column| widest(rows().map(|row| &row[column]))).collect();
        if table.rows[0][0].is_code {
            let others: usize = widths[1..].iter().map(|width| width + 2).sum();
            widths[0] = widths[0].min(self.width.saturating_sub(others + 2).max(6));
        }
        let side = |column| if table.numeric.contains(&column) { Alignment::Right } else { Alignment::Left };
        let text = |row: &Vec<Entry>| -> String {
            row.iter().enumerate().map(|(column, entry)| padded(entry, widths[column], side(column))).collect()
        };
        self.lines.push(Style::new().dim().apply_to(text(&headings).trim_end()).to_string());
        self.lines.extend(table.rows.iter().map(text));
    }

    fn gates(&mut self, table: &Table) {
        let [state_width, gate_width] = [0, 1].map(|column| widest(table.rows.iter().map(|row| &row[column])));
        for row in &table.rows {
            let (state, gate, observed) = (padded(&row[0], state_width, Alignment::Left), &row[1], &row[2].text);
            if measure_text_width(&line(&gate.text)) > GATE_WIDTH {
                self.paragraph(&format!("{state}  "), &format!("{}: {observed}", gate.text), &Style::new());
            } else {
                let gate = padded(gate, gate_width.min(GATE_WIDTH), Alignment::Left);
                self.paragraph(&format!("{state}{gate}  "), observed, &Style::new());
            }
        }
    }

    fn heading(&mut self, title: &str, aside: &str) {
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

fn style(tone: Option<Verdict>) -> Style {
    match tone {
        Some(Verdict::Pass) => Style::new().green(),
        Some(Verdict::Fail) => Style::new().red().bold(),
        Some(Verdict::Inconclusive) => Style::new().yellow().bold(),
        None => Style::new(),
    }
}

fn padded(entry: &Entry, width: usize, side: Alignment) -> String {
    let text = style(entry.tone).apply_to(tail(&line(&entry.text), width)).to_string();
    format!("  {}", pad_str(&text, width, side, None))
}

fn widest<'a>(entries: impl Iterator<Item = &'a Entry>) -> usize {
    entries.map(|entry| measure_text_width(&line(&entry.text))).max().unwrap_or(0)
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
    let mut lines: Vec<String> = Vec::new();
    for word in &words {
        let word = truncate_str(word, width, "…");
        match lines.last_mut() {
            Some(last) if measure_text_width(last) + 1 + measure_text_width(&word) <= width => {
                *last += &format!(" {word}");
            }
            _ => lines.push(word.into_owned()),
        }
    }
    lines
}
