//! summary.md, for a pull request or a job summary.

use super::escape::{fenced, markdown, markdown_prose as prose};
use super::stops::{self, Stops};
use super::words;
use crate::analysis::Analysis;
use crate::model::Verdict;

const TERMINATIONS: usize = 20;
/// A comment on a pull request has a limit on its size.
const ITEMS: usize = 20;

pub fn render(analysis: &Analysis) -> String {
    let sign = match analysis.verdict {
        Verdict::Pass => "✅",
        Verdict::Fail => "❌",
        Verdict::Inconclusive => "⚠️",
    };
    let mut blocks = vec![
        format!("## {sign} draingauge {}: {}\n", analysis.verdict, markdown(&analysis.run.name)),
        format!("**{}**\n", prose(&analysis.headline)),
        format!("Target: {}. {}\n", markdown(&words::target(&analysis.run)), markdown(&words::totals(analysis))),
    ];
    blocks.extend(list(words::doubts_title(analysis), words::doubts(analysis)));
    for finding in &analysis.findings {
        blocks.push(format!("### `{}`: {}\n", finding.cause, words::harms(finding.harms)));
        blocks.push(format!("{}\n\n**Fix:** {}\n", prose(&finding.evidence), prose(&finding.fix)));
        blocks.extend(finding.yaml.iter().map(|yaml| fenced("yaml", yaml)));
    }
    blocks.extend(list("Not tested", analysis.untested.iter().map(|untested| untested.text.clone()).collect()));
    blocks.extend(gates(analysis));
    blocks.extend(terminations(analysis));
    let warnings = analysis.warnings.iter().map(|it| format!("lint {}: {}. Fix: {}.", it.rule, it.message, it.fix));
    blocks.extend(list("Notes", words::notes(analysis).into_iter().chain(warnings).collect()));
    blocks.join("\n")
}

fn list(title: &str, items: Vec<String>) -> Option<String> {
    let mut text: String = items.iter().take(ITEMS).map(|item| format!("- {}\n", prose(item))).collect();
    if items.len() > ITEMS {
        text += &format!("- and {} more, in summary.json\n", items.len() - ITEMS);
    }
    (!items.is_empty()).then(|| format!("### {title}\n\n{text}"))
}

fn row(cells: impl IntoIterator<Item = String>) -> String {
    format!("| {} |\n", cells.into_iter().collect::<Vec<_>>().join(" | "))
}

fn strong(text: &str, is_strong: bool) -> String {
    if is_strong { format!("**{}**", markdown(text)) } else { markdown(text) }
}

fn gates(analysis: &Analysis) -> Option<String> {
    let mut text = "### Gates\n\n| gate | result | observed |\n| --- | --- | --- |\n".to_string();
    for gate in &analysis.gates {
        let state = strong(words::gate_state(gate.holds), gate.holds != Some(true));
        text += &row([markdown(&gate.gate), state, markdown(&gate.observed)]);
    }
    (!analysis.gates.is_empty()).then_some(text)
}

fn terminations(analysis: &Analysis) -> Option<String> {
    let stops = Stops::of(analysis, TERMINATIONS);
    let mut text = format!("### {}\n\n", markdown(&stops::settings(&analysis.terminations)));
    text += &format!("| pod | {} |\n| --- |{}\n", stops.headings.join(" | "), " ---: |".repeat(stops.headings.len()));
    for stop in &stops.rows {
        let cells = stop.cells.iter().map(|cell| strong(&cell.text, cell.is_harm));
        text += &row([markdown(&stop.termination.pod)].into_iter().chain(cells));
    }
    text += &format!("\nTimes are {}.", markdown(&stops.legend));
    text.extend(stops.left_out.map(|more| format!(" Not shown: {more}.")));
    (!stops.rows.is_empty()).then_some(text + "\n")
}
