//! report.html: one file that asks nothing of the network.

mod data;
mod figures;
mod marks;
mod timeline;

use askama::Template;
use base64::Engine;
use figures::{GraceBar, Tile};
pub use timeline::Timeline;

use super::stops::{self, Stops};
use super::{escape, words};
use crate::analysis::{Analysis, TrafficSummary};
use crate::history::TrafficFacts;
use crate::model::Protocol;

/// The look that all of draingauge's pages share.
pub const STYLE: &str = include_str!("../../../templates/page/base.css");
const REPORT_STYLE: &str = include_str!("../../../templates/page/report.css");
const SCRIPT: &str = concat!(
    "\"use strict\";\n",
    include_str!("../../../templates/page/data.js"),
    include_str!("../../../templates/page/dom.js"),
    include_str!("../../../templates/page/format.js"),
    include_str!("../../../templates/page/axes.js"),
    include_str!("../../../templates/page/view.js"),
    include_str!("../../../templates/page/signature.js"),
    include_str!("../../../templates/page/record.js"),
    include_str!("../../../templates/page/lanes.js"),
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
    stops: Stops<'a>,
    grace_bars: Vec<GraceBar<'a>>,
    script: String,
    /// Lets the browser run our script and no other.
    script_hash: String,
    data: String,
}

pub fn render(analysis: &Analysis, mut timeline: Timeline) -> String {
    let stops = Stops::of(analysis, TERMINATIONS);
    // A browser hashes the script after it has dropped the carriage returns that a checkout can have added.
    let script = SCRIPT.replace('\r', "");
    let hash = ring::digest::digest(&ring::digest::SHA256, script.as_bytes());
    let mut page = Page {
        analysis,
        tiles: figures::tiles(analysis),
        grace_bars: figures::grace_bars(&stops.rows.iter().map(|row| row.termination).collect::<Vec<_>>()),
        stops,
        script,
        script_hash: base64::engine::general_purpose::STANDARD.encode(hash),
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

fn prose(sentence: &str) -> askama::filters::Safe<String> {
    askama::filters::Safe(escape::html_prose(sentence))
}

fn described(traffic: &TrafficFacts) -> String {
    let what = match traffic.protocol {
        Protocol::Http1 | Protocol::Http2 => format!("{} {}, {}", traffic.method, traffic.path, traffic.connection),
        Protocol::Tcp => String::new(),
        _ => traffic.path.clone(),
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
