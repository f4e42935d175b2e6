//! Which ways of losing traffic an exchange put to the test. Only a proven pod counts.

use super::termination::{Holding, Termination, Untold};
use crate::history::{Connection, ConnectionEnd, Request, Stream, StreamEnd, TrafficFacts, is_pinned};
use crate::model::{Coverage, MILLISECOND, Micros, Moment, MomentKind, Reuse};

/// A request of this length is work in flight, and not one that merely crossed a close on the wire.
pub const LONG: Micros = 100 * MILLISECOND;
const SLACK: Micros = 50 * MILLISECOND;

fn signal(stop: &Termination) -> Option<&Moment> {
    stop.moments.get(&MomentKind::Signal)
}

pub fn of_request(request: &Request, stop: &Termination) -> Option<Coverage> {
    let (sent, signal) = (request.began(), signal(stop)?);
    let is_across = if request.outcome.is_failure() {
        request.connection?.established.is_some() && request.finished >= signal.earliest - SLACK
    } else {
        // A busy server can finish a request after the signal and before it acts on it, by cutting the holds.
        let has_cut = stop.holding == Some(Holding::Untold(Untold::NothingOwed));
        let closed = stop.moments.get(&MomentKind::ListenerClosed).filter(|_| has_cut);
        request.finished > closed.map_or(signal.at, |closed| closed.latest.max(signal.at))
    };
    // One sent just before SIGTERM may only have been held up by the shutdown itself.
    (is_across && sent <= signal.at - SLACK && request.finished - sent >= LONG).then_some(Coverage::InFlight)
}

pub fn of_connection(connection: &Connection, traffic: &TrafficFacts, stop: &Termination) -> Option<Coverage> {
    let is_kept = traffic.connection == Reuse::Pooled
        && !traffic.protocol.is_stream()
        && connection.requests > 0
        && !is_pinned(connection.id);
    let met_the_stop = if connection.end == ConnectionEnd::Client { signal(stop)?.at } else { stop.deleted };
    (is_kept && connection.ended >= met_the_stop).then_some(Coverage::Keepalive)
}

pub fn of_stream(stream: &Stream, stop: &Termination) -> Option<Coverage> {
    let met_the_stop = match stream.end {
        StreamEnd::Client => signal(stop)?.at,
        // A finite stream that ran to its end during a sleep has tested nothing.
        StreamEnd::Goodbye => (signal(stop)?.earliest - SLACK).max(stop.deleted),
        _ => stop.deleted,
    };
    (stream.ended >= met_the_stop).then_some(Coverage::Streams)
}
