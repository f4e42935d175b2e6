//! A run as a document: the closing summary, summary.md, and the blocks that report.html shares with them.

use super::document::{Block, Document, Entry, Table};
use super::{PAGE_FILE, prose, revisions, stops, words};
use crate::analysis::Analysis;
use crate::history::Warning;
use crate::model::Verdict;
use crate::{lint, output};

/// The closing summary sheds detail until it has no more lines than this.
const SCREEN: usize = 48;

/// How many of each thing are shown.
#[derive(Clone, Copy)]
struct Detail {
    whole_findings: usize,
    terminations: usize,
    items: usize,
}

const ON_SCREEN: [Detail; 5] = [
    Detail { whole_findings: 3, terminations: 12, items: 12 },
    Detail { whole_findings: 2, terminations: 6, items: 6 },
    Detail { whole_findings: 1, terminations: 6, items: 5 },
    Detail { whole_findings: 1, terminations: 3, items: 3 },
    Detail { whole_findings: 1, terminations: 3, items: 1 },
];
/// A comment on a pull request has a limit on its size.
const IN_MARKDOWN: Detail = Detail { whole_findings: usize::MAX, terminations: 20, items: 20 };

pub fn terminal(analysis: &Analysis) -> String {
    fitted(analysis, output::width())
}

pub(super) fn fitted(analysis: &Analysis, width: usize) -> String {
    let mut text = String::new();
    for detail in ON_SCREEN {
        text = document(analysis, detail, false).within(width);
        if text.lines().count() <= SCREEN {
            break;
        }
    }
    text
}

pub(super) fn markdown(analysis: &Analysis) -> String {
    document(analysis, IN_MARKDOWN, true).markdown()
}

fn document(analysis: &Analysis, detail: Detail, has_lint_fixes: bool) -> Document {
    let findings = prose::findings(analysis);
    let (whole, rest) = findings.split_at(detail.whole_findings.min(findings.len()));
    let mut blocks = vec![doubts(analysis, detail.items)];
    blocks.extend(whole.iter().map(Block::from));
    if !rest.is_empty() {
        let named: Vec<_> = rest.iter().map(|more| format!("{} ({})", more.cause, words::harms(more.harms))).collect();
        blocks.push(Block::Text(format!("Also found: {}. See {PAGE_FILE}.", named.join(", "))));
    }
    let notes = words::notes(analysis).into_iter().chain(warnings(analysis, has_lint_fixes));
    let table = Block::Table(stops::table(analysis, detail.terminations).1);
    let by_revision = Block::Table(revisions::table(analysis, detail.terminations));
    let mut facts = vec![by_revision, table, Block::Gates(gates(analysis, detail.items.max(4)))];
    // What a pass is worth is its answer, where a failure's is in its findings and their evidence.
    let at = if analysis.verdict == Verdict::Pass { 0 } else { facts.len() };
    facts.splice(at..at, [proven(analysis), exposed(analysis, detail.items), untested(analysis, detail.items)]);
    blocks.extend(facts.into_iter().chain([Block::first_of(detail.items, "Notes", notes)]));
    Document {
        verdict: analysis.verdict,
        word: analysis.verdict.to_string(),
        title: format!("{}: {}", analysis.run.name, words::target(&analysis.run)),
        headline: prose::headline(analysis),
        totals: words::totals(analysis),
        blocks,
    }
}

pub(super) fn doubts(analysis: &Analysis, limit: usize) -> Block {
    Block::first_of(limit, words::doubts_title(analysis), words::doubts(analysis))
}

pub(super) fn proven(analysis: &Analysis) -> Block {
    Block::list("Proven", prose::proven(analysis))
}

pub(super) fn exposed(analysis: &Analysis, limit: usize) -> Block {
    Block::first_of(limit, "Exposed", words::exposures(analysis))
}

pub(super) fn untested(analysis: &Analysis, limit: usize) -> Block {
    Block::first_of(limit, "Not tested", prose::untested(analysis).into_iter().map(|untested| untested.text))
}

/// If some must be left out, those that hold go first.
pub(super) fn gates(analysis: &Analysis, limit: usize) -> Table {
    let mut gates = prose::gates(analysis);
    let mut footer = String::new();
    if gates.len() > limit {
        gates.sort_by_key(|gate| (gate.holds != Some(false), gate.holds.is_some()));
        let hidden = gates.split_off(limit);
        let holding = hidden.iter().filter(|gate| gate.holds == Some(true)).count();
        footer = format!("{PAGE_FILE} has {} more, of which {holding} hold.", hidden.len());
    }
    let rows = gates.into_iter().map(|gate| {
        let tone = gate.holds.map_or(Verdict::Inconclusive, |holds| if holds { Verdict::Pass } else { Verdict::Fail });
        let state = Entry::toned(words::gate_state(gate.holds), Some(tone));
        vec![state, Entry::code(&gate.gate), Entry::plain(&gate.observed)]
    });
    let headings = vec!["result", "gate", "observed"];
    Table { title: "Gates".into(), headings, numeric: 0..0, rows: rows.collect(), footer }
}

pub(super) fn warnings(analysis: &Analysis, has_fixes: bool) -> impl Iterator<Item = String> {
    analysis.warnings.iter().map(lint::beside_findings).map(move |Warning { rule, message, fix, .. }| {
        format!("lint {rule}: {message}.") + &if has_fixes { format!(" Fix: {fix}.") } else { String::new() }
    })
}
