//! terminations.csv: a row for each pod that stopped.

use std::fmt::Display;
use std::io::{self, Write};

use super::{Table, step_number};
use crate::analysis::Analysis;
use crate::history::Disruption;
use crate::model::MomentKind;

#[rustfmt::skip]
const HEADINGS: [&str; 22] = [
    "pod", "pod_uid", "node", "revision", "step", "how",
    "hook", "grace_ms", "killed", "exit_code",
    "requests", "failed", "streams", "streams_cut", "causes", "coverage",
    "routing_lag_ms", "hook_time_ms", "drain_time_ms", "termination_time_ms", "grace_left_ms", "longest_request_ms",
];

/// Each has four columns: its time, its bounds and its source.
const MOMENTS: [(MomentKind, &str); 8] = [
    (MomentKind::Deleted, "deleted"),
    (MomentKind::Unready, "unready"),
    (MomentKind::Stopping, "stopping"),
    (MomentKind::Signal, "signal"),
    (MomentKind::ListenerClosed, "listener_closed"),
    (MomentKind::LastRouted, "last_routed"),
    (MomentKind::Exited, "exited"),
    (MomentKind::Gone, "gone"),
];

pub fn write(analysis: &Analysis, out: impl Write) -> io::Result<()> {
    let columns = |name| ["ms", "earliest_ms", "latest_ms", "source"].map(|part| format!("{name}_{part}"));
    let moments = MOMENTS.iter().flat_map(|(_, name)| columns(name));
    let headings: Vec<_> = HEADINGS
        .map(String::from)
        .into_iter()
        .chain(moments)
        .chain(["crashed", "lag_tolerated_ms"].map(String::from))
        .collect();
    let mut table = Table::with_headings(out, &headings);
    rows(&mut table, analysis);
    table.finish()
}

fn rows(table: &mut Table<impl Write>, analysis: &Analysis) {
    for stop in &analysis.terminations {
        table.text(Some(&stop.pod)).text(Some(&stop.uid)).text(stop.node.as_deref()).text(Some(&stop.revision));
        table.number(step_number(stop.step)).word(stop.how.map(how));
        table.text(Some(&stop.hook.to_string())).time(Some(stop.grace)).flag(stop.killed);
        let exit_code = stop.serving().and_then(|served| served.exit_code);
        table.safe(&exit_code.map(|code| code.to_string()).unwrap_or_default());
        table.number(Some(stop.traffic.requests.scheduled)).number(Some(stop.traffic.requests.failed));
        table.number(Some(stop.traffic.streams.opened)).number(Some(stop.traffic.streams.cut));
        table.safe(&spaced(&stop.causes)).safe(&spaced(&stop.traffic.coverage));
        table.time(stop.routing_lag).time(stop.hook_time).time(stop.drain_time).time(stop.termination_time);
        table.time(stop.grace_left).time(stop.traffic.longest_request);
        for (kind, _) in MOMENTS {
            let moment = stop.moments.get(&kind);
            table.time(moment.map(|moment| moment.at));
            table.time(moment.map(|moment| moment.earliest)).time(moment.map(|moment| moment.latest));
            table.word(moment.map(|moment| moment.source));
        }
        table.flag(stop.crashed).time(stop.traffic.lag_tolerated).end_row();
    }
}

fn how(disruption: Disruption) -> &'static str {
    match disruption {
        Disruption::Delete => "delete",
        Disruption::ForceDelete => "forceDelete",
        Disruption::Evict => "evict",
    }
}

fn spaced(words: &[impl Display]) -> String {
    words.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}
