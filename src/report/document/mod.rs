//! A report as blocks, for the terminal, Markdown and HTML. Runs, comparisons, sweeps and tunings are all laid out
//! with these. Their text is escaped as it is rendered.

mod markdown;
pub(super) mod script;
mod terminal;

use std::ops::Range;

use askama::Template;
use script::{FRAME, Script};
pub use terminal::wrap;

use super::escape::{html_prose, page};
use super::{summary, words};
use crate::analysis::Harms;
use crate::model::{Cause, Verdict};

#[derive(Template)]
#[template(path = "document.html", whitespace = "minimize")]
pub struct Document {
    /// Only its colour is shown.
    pub verdict: Verdict,
    /// The result in a word or two.
    pub word: String,
    pub title: String,
    pub headline: String,
    /// What stands under the headline. It may be empty.
    pub totals: String,
    pub blocks: Vec<Block>,
}

/// One that has nothing in it is not shown.
#[derive(Template)]
#[template(path = "page/block.html", whitespace = "minimize")]
pub enum Block {
    Text(String),
    List(List),
    Finding(Finding),
    Table(Table),
    /// Its columns are the result, the gate and what was observed.
    Gates(Table),
    Yaml(String),
    /// Only in HTML.
    Grid(Grid),
}

pub struct List {
    pub title: &'static str,
    pub items: Vec<String>,
    /// How many more the page has.
    pub hidden: usize,
}

pub struct Finding {
    pub cause: Cause,
    pub harms: Harms,
    pub evidence: String,
    /// What the pod printed around the loss.
    pub log: Vec<String>,
    pub fix: String,
    pub yaml: Option<String>,
}

#[derive(Default)]
pub struct Table {
    pub title: String,
    pub headings: Vec<&'static str>,
    /// The columns that are set to the right.
    pub numeric: Range<usize>,
    pub rows: Vec<Vec<Entry>>,
    pub footer: String,
}

#[derive(Default)]
pub struct Entry {
    pub text: String,
    pub tone: Option<Verdict>,
    /// A name or a gate. At the start of a row, a narrow terminal shows only its end.
    pub is_code: bool,
    /// What pointing at it shows.
    pub hint: String,
    /// A path from the page, of characters that need no escaping in a URL.
    pub link: Option<String>,
}

pub struct Grid {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<(String, Vec<Tile>)>,
}

pub struct Tile {
    pub state: Entry,
    pub bars: Vec<Bar>,
    pub remark: String,
    pub runs: Vec<Entry>,
}

pub struct Bar {
    pub class: &'static str,
    pub text: String,
    pub percent: u8,
}

impl Document {
    fn shown(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| !block.is_empty())
    }

    fn script(&self) -> Script {
        Script::of(&[FRAME])
    }

    pub fn html(&self) -> String {
        page(&self.to_string())
    }
}

impl Block {
    pub fn list(title: &'static str, items: impl IntoIterator<Item = String>) -> Self {
        Self::first_of(usize::MAX, title, items)
    }

    pub fn first_of(limit: usize, title: &'static str, items: impl IntoIterator<Item = String>) -> Self {
        let mut items = items.into_iter();
        Self::List(List { title, items: items.by_ref().take(limit).collect(), hidden: items.count() })
    }

    fn is_empty(&self) -> bool {
        match self {
            Self::Text(text) | Self::Yaml(text) => text.is_empty(),
            Self::List(list) => list.items.is_empty(),
            Self::Table(table) | Self::Gates(table) => table.rows.is_empty(),
            Self::Finding(_) | Self::Grid(_) => false,
        }
    }
}

impl From<&summary::Finding> for Block {
    fn from(finding: &summary::Finding) -> Self {
        let summary::Finding { cause, harms, evidence, log, fix, yaml, .. } = finding.clone();
        Self::Finding(Finding { cause, harms, evidence, log, fix, yaml })
    }
}

impl Entry {
    pub fn plain(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn code(text: impl ToString) -> Self {
        Self { is_code: true, ..Self::plain(text) }
    }

    pub fn toned(text: impl ToString, tone: Option<Verdict>) -> Self {
        Self { tone, ..Self::plain(text) }
    }

    /// A count of harms, which stands out unless it is zero.
    pub fn harm(number: u64) -> Self {
        Self::toned(words::count(number), (number > 0).then_some(Verdict::Fail))
    }

    fn class(&self) -> String {
        let tone = self.tone.map(|tone| format!("toned {tone}"));
        tone.unwrap_or_else(|| if self.is_code { "code" } else { "" }.into())
    }
}

impl Table {
    fn class(&self, column: &usize) -> &'static str {
        if self.numeric.contains(column) { "num" } else { "" }
    }
}

pub(super) fn prose(sentence: &str) -> askama::filters::Safe<String> {
    askama::filters::Safe(html_prose(sentence))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_text_stays_text_in_every_block_and_format() {
        let text = || "<img src=x> | \x1b[2J".to_string();
        let entry = || Entry { hint: text(), ..Entry::toned(text(), Some(Verdict::Fail)) };
        let bars = vec![Bar { class: "loss", text: text(), percent: 5 }];
        let tile = Tile { state: entry(), bars, remark: text(), runs: vec![entry()] };
        let table = || {
            let (headings, rows) = (vec!["a", "b", "c"], vec![vec![entry(), entry(), entry()]]);
            Table { title: text(), headings, numeric: 0..0, rows, footer: text() }
        };
        let (cause, harms) = (Cause::HardStop, Harms::default());
        let blocks = vec![
            Block::Text(text()),
            Block::list("Notes", [text()]),
            Block::Finding(Finding {
                cause,
                harms,
                evidence: text(),
                log: vec![text()],
                fix: text(),
                yaml: Some(text()),
            }),
            Block::Table(table()),
            Block::Gates(table()),
            Block::Grid(Grid { title: text(), columns: vec![text()], rows: vec![(text(), vec![tile])] }),
        ];
        let (verdict, word) = (Verdict::Fail, "worse".into());
        let document = Document { verdict, word, title: text(), headline: text(), totals: text(), blocks };
        assert!(!document.html().contains("<img") && document.html().contains("img src=x"));
        assert_eq!(document.markdown().matches(r"\<img src=x\> \|").count(), 17);
        assert!(!document.terminal().contains("\x1b[2J") && !(document.markdown() + &document.html()).contains('\x1b'));
    }
}
