//! requests.csv: a row for each scheduled request.

use std::io::{self, Write};

use super::{Names, Table, step_number, stripes};
use crate::analysis::Analysis;
use crate::history::{Record, Replay, Request};

#[rustfmt::skip]
pub const HEADINGS: [&str; 29] = [
    "traffic", "outcome", "status", "latency_ms",
    "pod", "pod_uid", "attribution", "phase", "phase_ended",
    "since_deleted_ms", "since_signal_ms", "cause", "step",
    "judged", "trusted", "maybe_processed", "resent",
    "scheduled_ms", "sent_ms", "first_byte_ms",
    "connection", "connection_age_ms", "reused",
    "dialed", "backend", "answered_by", "detail", "retryable", "late",
];

/// Hands every record to `each` on the way, which saves a replay.
pub fn write(
    analysis: &Analysis,
    history: &(impl Replay + Sync),
    mut out: impl Write + Send,
    each: impl FnMut(&Record),
) -> io::Result<()> {
    let (headings, names) = (Table::with_headings(&mut out, &HEADINGS).finish(), Names::of(analysis));
    headings.and(stripes::write(out, history, |table, request| add(table, &names, request, analysis), each))
}

fn add(table: &mut Table<impl Write>, names: &Names, request: &Request, analysis: &Analysis) {
    let (place, cause) = analysis.place(request);
    table.safe(names.traffic(request.traffic)).word(Some(request.outcome)).number(request.status);
    table.time(Some(request.finished - request.scheduled));
    table.safe(names.pod(place.pod)).safe(names.uid(place.pod)).word(Some(place.attribution));
    table.word(Some(place.phase)).word(Some(place.phase_ended));
    table.time(place.since_deleted).time(place.since_signal).word(cause).number(step_number(place.step));
    table.flag(Some(place.judged)).flag(Some(place.trusted));
    table.flag(Some(request.maybe_processed)).flag(Some(request.resent));
    table.time(Some(request.scheduled)).time(request.sent).time(request.first_byte);
    let connection = request.connection;
    table.number(connection.map(|connection| connection.id));
    table.time(connection.zip(request.sent).map(|(connection, sent)| (sent - connection.opened).max(0)));
    table.flag(connection.map(|connection| connection.reused));
    table.peer(&request.peer).text(request.detail.as_deref());
    let is_late = analysis.run.traffic.get(usize::from(request.traffic)).map(|traffic| traffic.is_late(request));
    table.flag(Some(analysis.is_retryable(request))).flag(is_late).end_row();
}
