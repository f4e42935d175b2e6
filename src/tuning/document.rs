//! One account of a result, for the terminal, Markdown and HTML. Its text is escaped as it is rendered.

use askama::Template;
use console::{Alignment, Style, measure_text_width, pad_str};

use crate::model::Verdict;
use crate::output;
use crate::report::escape::{fenced, html_prose, line, markdown, markdown_prose, page};
use crate::report::{STYLE, words, wrap};

#[derive(Template)]
#[template(path = "tuning.html")]
pub struct Document {
    /// Only its colour is shown.
    pub verdict: Verdict,
    /// The result in a word or two.
    pub word: String,
    pub title: String,
    pub headline: String,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Text(String),
    List(&'static str, Vec<String>),
    Table(Table),
    Yaml(String),
    /// Only in HTML.
    Grid(Grid),
}

pub struct Table {
    pub headings: Vec<&'static str>,
    /// The columns that are set to the right.
    pub numeric: std::ops::Range<usize>,
    pub rows: Vec<Vec<Entry>>,
}

#[derive(Default)]
pub struct Entry {
    pub text: String,
    pub tone: Option<Verdict>,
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

impl Entry {
    pub fn plain(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn toned(text: impl ToString, tone: Option<Verdict>) -> Self {
        Self { tone, ..Self::plain(text) }
    }

    /// A count of harms, which stands out unless it is zero.
    pub fn harm(number: u64) -> Self {
        Self::toned(words::count(number), (number > 0).then_some(Verdict::Fail))
    }

    fn class(&self) -> String {
        self.tone.map(|tone| format!("toned {tone}")).unwrap_or_default()
    }
}

impl Table {
    fn class(&self, column: &usize) -> &'static str {
        if self.numeric.contains(column) { "num" } else { "" }
    }

    fn terminal(&self) -> Vec<String> {
        let headings: Vec<_> = self.headings.iter().map(Entry::plain).collect();
        let rows = || [&headings].into_iter().chain(&self.rows);
        let widest = |column: usize| rows().map(|row| measure_text_width(&line(&row[column].text))).max().unwrap_or(0);
        let widths: Vec<_> = (0..headings.len()).map(widest).collect();
        let entry = |(column, entry): (usize, &Entry)| {
            let side = if self.numeric.contains(&column) { Alignment::Right } else { Alignment::Left };
            let text = style(entry.tone).apply_to(line(&entry.text)).to_string();
            format!("  {}", pad_str(&text, widths[column], side, None))
        };
        let mut lines: Vec<String> = rows().map(|row| row.iter().enumerate().map(entry).collect()).collect();
        lines[0] = Style::new().dim().apply_to(lines[0].trim_end()).to_string();
        lines
    }

    fn markdown(&self) -> String {
        let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let rule = |column| if self.numeric.contains(&column) { "---:" } else { "---" }.to_string();
        let entry = |entry: &Entry| match entry.tone {
            Some(Verdict::Fail | Verdict::Inconclusive) => format!("**{}**", markdown(&entry.text)),
            _ => markdown(&entry.text),
        };
        let head =
            [self.headings.iter().map(|text| markdown(text)).collect(), (0..self.headings.len()).map(rule).collect()];
        head.into_iter().chain(self.rows.iter().map(|entries| entries.iter().map(entry).collect())).map(row).collect()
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

impl Document {
    fn shown(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| match block {
            Block::List(_, items) => !items.is_empty(),
            Block::Table(table) => !table.rows.is_empty(),
            _ => true,
        })
    }

    pub fn terminal(&self) -> String {
        let width = output::width();
        let bold = |text: &str| Style::new().bold().apply_to(text).to_string();
        let word = style(Some(self.verdict)).bold().apply_to(self.word.to_uppercase());
        let mut lines = vec![format!("{word}  {}", line(&self.title))];
        lines.extend(wrap(&line(&self.headline), width).iter().map(|part| bold(part)));
        for block in self.shown() {
            let part = match block {
                Block::Text(text) => wrap(&line(text), width),
                Block::List(title, items) => {
                    let item = |text: &String| format!("  - {}", wrap(&line(text), width - 4).join("\n    "));
                    [bold(title)].into_iter().chain(items.iter().map(item)).collect()
                }
                Block::Table(table) => table.terminal(),
                Block::Yaml(yaml) => {
                    yaml.lines().map(|text| format!("    {}", Style::new().cyan().apply_to(line(text)))).collect()
                }
                Block::Grid(_) => continue,
            };
            lines.push(String::new());
            lines.extend(part);
        }
        lines.iter().map(|text| format!("{}\n", text.trim_end())).collect()
    }

    pub fn markdown(&self) -> String {
        let head = format!(
            "## draingauge {}: {}\n\n**{}**\n",
            markdown(&self.title),
            self.word,
            markdown_prose(&self.headline)
        );
        let blocks = self.shown().filter_map(|block| match block {
            Block::Text(text) => Some(markdown_prose(text) + "\n"),
            Block::List(title, items) => Some(
                items.iter().fold(format!("### {title}\n\n"), |list, item| list + "- " + &markdown_prose(item) + "\n"),
            ),
            Block::Table(table) => Some(table.markdown()),
            Block::Yaml(yaml) => Some(fenced("yaml", yaml)),
            Block::Grid(_) => None,
        });
        [head].into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
    }

    pub fn html(&self) -> String {
        page(&self.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_text_stays_text_in_every_format() {
        let text = || "<img src=x> | \x1b[2J".to_string();
        let entry = || Entry::toned(text(), Some(Verdict::Fail));
        let bars = vec![Bar { class: "loss", text: text(), percent: 5 }];
        let tile = Tile { state: entry(), bars, remark: text(), runs: vec![entry()] };
        let blocks = vec![
            Block::Text(text()),
            Block::List("Notes", vec![text()]),
            Block::Table(Table { headings: vec!["name"], numeric: 0..0, rows: vec![vec![entry()]] }),
            Block::Grid(Grid { title: text(), columns: vec![text()], rows: vec![(text(), vec![tile])] }),
        ];
        let document =
            Document { verdict: Verdict::Fail, word: "worse".into(), title: text(), headline: text(), blocks };
        assert!(!document.html().contains("<img") && document.html().contains("img src=x"));
        assert_eq!(document.markdown().matches(r"\<img src=x\> \|").count(), 5);
        assert!(!document.terminal().contains("\x1b[2J") && !(document.markdown() + &document.html()).contains('\x1b'));
    }
}
