//! report.html: one file that asks nothing of the network.

mod data;
mod figures;
mod marks;
mod pods;
mod timeline;

use askama::Template;
use figures::{GraceBar, Tile};
pub use timeline::Timeline;

use super::document::script::{FRAME, Script};
use super::document::{Block, Entry, Table, prose as in_prose};
use super::{escape, prose, revisions, run, stops, words};
use crate::analysis::{Analysis, Percentiles, TerminationResult, TrafficSummary};
use crate::history::TrafficFacts;
use crate::model::Protocol;

const SCRIPT: &str = concat!(
    include_str!("../../../templates/page/data.js"),
    include_str!("../../../templates/page/dom.js"),
    include_str!("../../../templates/page/format.js"),
    include_str!("../../../templates/page/axes.js"),
    include_str!("../../../templates/page/cursor.js"),
    include_str!("../../../templates/page/view.js"),
    include_str!("../../../templates/page/rails.js"),
    include_str!("../../../templates/page/signature.js"),
    include_str!("../../../templates/page/record.js"),
    include_str!("../../../templates/page/lanes.js"),
    include_str!("../../../templates/page/traffic.js"),
    include_str!("../../../templates/page/panel.js"),
    include_str!("../../../templates/page/timeline.js"),
    include_str!("../../../templates/page/histograms.js"),
    include_str!("../../../templates/page/main.js"),
);

const SIZE_LIMIT: usize = 2_900_000;
const TERMINATIONS: usize = 24;

#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Page<'a> {
    analysis: &'a Analysis,
    tiles: Vec<Tile>,
    terminations: Block,
    grace_bars: Vec<GraceBar<'a>>,
    data: String,
}

pub fn render(analysis: &Analysis, mut timeline: Timeline) -> String {
    let (stops, table) = stops::table(analysis, TERMINATIONS);
    let mut page = Page {
        analysis,
        tiles: figures::tiles(analysis),
        grace_bars: figures::grace_bars(&stops),
        terminations: with_causes(table, &stops),
        data: String::new(),
    };
    loop {
        page.data = escape::script_json(&data::of(analysis, &timeline));
        let text = escape::page(&page.to_string());
        if text.len() <= SIZE_LIMIT || !timeline.thin() {
            return text;
        }
    }
}

impl Page<'_> {
    fn script(&self) -> Script {
        Script::of(&[FRAME, SCRIPT])
    }

    fn has_deaths(&self) -> bool {
        self.analysis.terminations.iter().any(|stop| [stop.killed, stop.crashed].contains(&Some(true)))
    }

    fn has_dropped_holds(&self) -> bool {
        self.analysis.terminations.iter().any(|stop| stop.dropped_holds().is_some())
    }

    /// What came of a traffic group's jobs, if it has any.
    fn jobs(&self, traffic: &usize) -> Option<String> {
        let work = self.analysis.work.as_ref()?.traffic.get(&u16::try_from(*traffic).ok()?)?;
        let [done, lost, repeated] = [work.counts.done, work.counts.lost, work.counts.repeated].map(words::count);
        let delay = Percentiles::of(&work.delays).map(|it| format!(" One took up to {}.", words::length(it.max)));
        let accepted = words::counted(work.counts.accepted, "job");
        Some(format!("{accepted}: {done} done, {lost} lost, {repeated} repeated.{}", delay.unwrap_or_default()))
    }

    fn has_logs(&self) -> bool {
        (0..self.analysis.pods.len()).any(|pod| !self.analysis.log(pod).is_empty())
    }

    fn findings(&self) -> Vec<Block> {
        prose::findings(self.analysis).iter().map(Block::from).collect()
    }

    fn revisions(&self) -> Block {
        Block::Table(revisions::table(self.analysis, TERMINATIONS))
    }

    fn gates(&self) -> Block {
        let footer = self.analysis.bound.map(|bound| format!("{bound}.")).unwrap_or_default();
        Block::Gates(Table { footer, ..run::gates(self.analysis, usize::MAX) })
    }

    fn notes(&self) -> Block {
        Block::list("Notes", prose::notes(self.analysis).into_iter().chain(run::warnings(self.analysis, true)))
    }
}

/// The page has room for two more columns.
fn with_causes(mut table: Table, stops: &[&TerminationResult]) -> Block {
    table.headings.extend(["causes", "tested for"]);
    table.footer += " A pod's name opens its panel, which has the source of each.";
    for (row, stop) in table.rows.iter_mut().zip(stops) {
        let causes = Vec::from_iter(stop.causes.iter().map(ToString::to_string)).join(", ");
        let coverage = Vec::from_iter(stop.traffic.coverage.iter().map(ToString::to_string)).join(", ");
        row.extend([causes, if coverage.is_empty() { "nothing".into() } else { coverage }].map(Entry::plain));
    }
    Block::Table(table)
}

fn described(traffic: &TrafficFacts) -> String {
    let what = match traffic.protocol {
        Protocol::Http1 | Protocol::Http2 => format!("{} {}, {}", traffic.method, traffic.path, traffic.connection),
        Protocol::Tcp => String::new(),
        Protocol::Grpc
        | Protocol::GrpcStream
        | Protocol::Websocket
        | Protocol::Sse
        | Protocol::Redis
        | Protocol::Amqp => traffic.path.clone(),
    };
    let load = match (traffic.rate, traffic.streams) {
        (Some(rate), _) => format!("{rate}/s"),
        (None, streams) => format!("{} at once", streams.unwrap_or(0)),
    };
    let dns = traffic.dns.as_ref().map(|dns| format!(" (DNS: {dns})")).unwrap_or_default();
    format!("{}, {load}, route {}{dns}", format!("{} {what}", traffic.protocol).trim_end(), traffic.route)
}

fn attribution(traffic: &TrafficSummary) -> String {
    let parts: Vec<_> =
        traffic.attribution.iter().map(|(how, count)| format!("{} {how}", words::count(*count))).collect();
    parts.join(", ")
}
