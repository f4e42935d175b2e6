//! streams.csv: a row for each stream that opened.

use std::io::Write;

use super::{Names, Table, step_number};
use crate::analysis::StreamPlacement;
use crate::history::Stream;
use crate::model::Cause;

#[rustfmt::skip]
pub const HEADINGS: [&str; 30] = [
    "traffic", "slot", "end", "cut", "code",
    "pod", "pod_uid", "attribution", "phase", "phase_ended",
    "since_deleted_ms", "since_signal_ms", "cause", "step", "judged", "trusted",
    "opened_ms", "last_heard_ms", "ended_ms",
    "messages", "ids_lost", "ids_repeated",
    "reconnect_gap_ms", "reconnect_pod", "reconnect_pod_terminating",
    "connection", "dialed", "backend", "answered_by", "detail",
];

pub fn add(
    table: &mut Table<impl Write>,
    names: &Names,
    stream: &Stream,
    &(StreamPlacement { place, reconnect }, cause): &(StreamPlacement, Option<Cause>),
) {
    table.safe(names.traffic(stream.traffic)).number(Some(stream.slot));
    table.word(Some(stream.end)).flag(Some(stream.end.is_cut())).number(stream.code);
    table.safe(names.pod(place.pod)).safe(names.uid(place.pod)).word(Some(place.attribution));
    table.word(Some(place.phase)).word(Some(place.phase_ended));
    table.time(place.since_deleted).time(place.since_signal).word(cause).number(step_number(place.step));
    table.flag(Some(place.judged)).flag(Some(place.trusted));
    table.time(Some(stream.opened)).time(Some(stream.last_heard)).time(Some(stream.ended));
    table.number(Some(stream.messages)).number(Some(stream.ids_lost)).number(Some(stream.ids_repeated));
    table.time(reconnect.map(|next| next.gap)).safe(names.pod(reconnect.and_then(|next| next.pod)));
    table.flag(reconnect.and_then(|next| next.on_dying_pod));
    table.number(Some(stream.connection.id)).peer(&stream.peer).text(stream.detail.as_deref()).end_row();
}
