//! A document as Markdown, for a pull request or a job summary.

use super::{Block, Document, Entry, Finding, List, Table};
use crate::model::Verdict;
use crate::report::escape::{fenced, markdown, markdown_prose as prose};
use crate::report::{PAGE_FILE, words};

impl Document {
    pub fn markdown(&self) -> String {
        let sign = match self.verdict {
            Verdict::Pass => "✅",
            Verdict::Fail => "❌",
            Verdict::Inconclusive => "⚠️",
        };
        let mut parts = vec![
            format!("## {sign} draingauge {}: {}", self.word, markdown(&self.title)),
            format!("**{}**", prose(&self.headline)),
            prose(&self.totals),
        ];
        parts.extend(self.shown().flat_map(paragraphs));
        parts.retain(|part| !part.is_empty());
        Vec::from_iter(parts.iter().map(|part| part.trim_end())).join("\n\n") + "\n"
    }
}

fn paragraphs(block: &Block) -> Vec<String> {
    match block {
        Block::Text(text) => vec![prose(text)],
        Block::List(List { title, items, hidden }) => {
            let more = (*hidden > 0).then(|| format!("and {hidden} more, in {PAGE_FILE}"));
            vec![format!("### {title}"), items.iter().chain(&more).map(|item| format!("- {}\n", prose(item))).collect()]
        }
        Block::Finding(Finding { cause, harms, evidence, log, fix, yaml }) => vec![
            format!("### `{cause}`: {}", words::harms(*harms)),
            prose(evidence),
            if log.is_empty() { String::new() } else { fenced("text", &(log.join("\n") + "\n")) },
            format!("**Fix:** {}", prose(fix)),
            yaml.as_ref().map(|yaml| fenced("yaml", yaml)).unwrap_or_default(),
        ],
        Block::Table(table) | Block::Gates(table) => {
            let title = if table.title.is_empty() { String::new() } else { format!("### {}", markdown(&table.title)) };
            vec![title, rows(table), prose(&table.footer)]
        }
        Block::Yaml(yaml) => vec![fenced("yaml", yaml)],
        Block::Grid(_) => Vec::new(),
    }
}

fn rows(table: &Table) -> String {
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = |column| if table.numeric.contains(&column) { "---:" } else { "---" }.to_string();
    let entry = |entry: &Entry| match entry.tone {
        Some(Verdict::Fail | Verdict::Inconclusive) => format!("**{}**", markdown(&entry.text)),
        Some(Verdict::Pass) | None => markdown(&entry.text),
    };
    let head =
        [table.headings.iter().map(|text| markdown(text)).collect(), (0..table.headings.len()).map(rule).collect()];
    head.into_iter().chain(table.rows.iter().map(|entries| entries.iter().map(entry).collect())).map(row).collect()
}
