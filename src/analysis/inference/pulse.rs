//! When a traffic group flowed, was served and was turned away, whichever pods were behind it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;

use super::loss::{Loss, Symptom};
use crate::analysis::support::intervals::{Intervals, raise};
use crate::analysis::terminations::ROUTING_LEAD;
use crate::history::{Connection, ConnectionEnd, Request, Stream};
use crate::model::{MILLISECOND, Micros, Outcome, SECOND};

/// Failures no further apart than this are of one spell.
pub const LULL: Micros = 5 * SECOND;
/// A proxy with no target answers within this.
pub const PROMPT: Micros = 500 * MILLISECOND;
/// Successes no further apart than this leave no outage between them.
const GRAIN: Micros = 100 * MILLISECOND;
/// No proxy gives up on a connect, or waits to try again, for less than this.
const STALL: Micros = 450 * MILLISECOND;
/// More addresses than any one entrance has.
const MOST_ADDRESSES: usize = 256;

/// It leaves out what was sent to a pod's own address, past the group's route.
#[derive(Debug, Clone, Default)]
pub struct Pulse {
    /// Whether any of it has a proven pod.
    pub has_a_pod: bool,
    pub dialed: BTreeSet<SocketAddr>,
    /// Whether the warm-up got an answer that a proxy would not give by itself.
    pub was_served: bool,
    /// When the first judged answer that may be a proxy's own ended, by its status.
    pub first_gateway: BTreeMap<u16, Micros>,
    /// When a server last ended a connection that dates from the warm-up.
    pub kept_until: Option<Micros>,
    flowing: Stretches,
    served: Stretches,
    spells: Stretches,
    unavailable: Stretches,
    /// The longest success of the warm-up, and the spells of successes that took far longer.
    slowest: Micros,
    stalls: Stretches,
}

impl Pulse {
    pub(super) fn request(&mut self, request: &Request, loss: Option<&Loss>, has_a_pod: bool, is_judged: bool) {
        let sent = request.began();
        self.has_a_pod |= has_a_pod;
        if self.dialed.len() <= MOST_ADDRESSES {
            self.dialed.extend(request.peer.dialed);
        }
        if request.outcome != Outcome::Unsent {
            self.flowing.add(sent, request.finished + ROUTING_LEAD);
        }
        if request.outcome == Outcome::Ok {
            // A proxy redirects to HTTPS, asks for a login and denies unknown hosts by itself. 12 is gRPC's 404.
            self.was_served |= !is_judged && !matches!(request.status, Some(12 | 300..));
            self.served.add(sent, sent + GRAIN);
            if !is_judged {
                self.slowest = self.slowest.max(request.finished - sent);
            } else if request.finished - sent > self.slowest + STALL {
                self.stalls.add(sent, sent + LULL);
            }
        }
        let Some(loss) =
            loss.filter(|it| is_judged && (it.symptom == Symptom::NotConnected || it.is_unanswered_by_proxy()))
        else {
            return;
        };
        self.spells.add(sent, sent + LULL);
        if let (Symptom::Gateway, Some(status)) = (loss.symptom, loss.status) {
            let first = self.first_gateway.entry(status).or_insert(loss.ended);
            *first = loss.ended.min(*first);
            if matches!(status, 14 | 503) && loss.age() < PROMPT {
                self.unavailable.add(sent, sent + GRAIN);
            }
        }
    }

    pub(super) fn stream(&mut self, stream: &Stream, has_a_pod: bool) {
        self.has_a_pod |= has_a_pod;
        self.flowing.add(stream.opened, stream.ended + ROUTING_LEAD);
    }

    pub(super) fn connection(&mut self, connection: &Connection, is_of_warm_up: bool) {
        if is_of_warm_up && connection.requests > 0 && connection.end != ConnectionEnd::Client {
            raise(&mut self.kept_until, connection.ended);
        }
    }

    pub(super) fn finish(&mut self) {
        for stretches in
            [&mut self.flowing, &mut self.served, &mut self.spells, &mut self.unavailable, &mut self.stalls]
        {
            stretches.merge();
        }
    }

    /// Whether an exchange was under way at this time, or shortly before.
    pub fn flowed_at(&self, at: Micros) -> bool {
        self.flowing.merged.meets(at, at)
    }

    /// When the spell of failures began that a request sent at this time was part of.
    pub fn spell_began(&self, sent: Micros) -> Micros {
        self.spells.merged.meeting(sent, sent).map_or(sent, |(from, _)| from)
    }

    pub fn was_turned_away(&self) -> bool {
        self.spells.merged.iter().next().is_some()
    }

    /// The same for requests that were held up, if one sent at this time was part of such a spell.
    pub fn stalls_began(&self, sent: Micros) -> Option<Micros> {
        self.stalls.merged.meeting(sent, sent).map(|(from, _)| from)
    }

    /// The stretch around this time in which no request that was sent succeeded, and its end if it had one.
    pub fn outage_at(&self, sent: Micros) -> Option<(Micros, Option<Micros>)> {
        let [before, after] = self.served.merged.around(sent);
        let from = before?.1 - GRAIN;
        (from <= sent).then_some((from, after.map(|(from, _)| from)))
    }

    /// Whether a request sent between these times got a 503 at once.
    pub fn was_unavailable(&self, from: Micros, to: Micros) -> bool {
        from <= to && self.unavailable.merged.meets(from, to)
    }
}

/// Stretches that come nearly in order, kept merged so that their number does not grow with the requests.
#[derive(Debug, Clone, Default)]
struct Stretches {
    merged: Intervals,
    recent: Vec<(Micros, Micros)>,
}

impl Stretches {
    const UNMERGED: usize = 1 << 14;

    fn add(&mut self, from: Micros, to: Micros) {
        match self.recent.last_mut() {
            Some(last) if from <= last.1 && to >= last.0 => *last = (last.0.min(from), last.1.max(to)),
            _ => self.recent.push((from, to)),
        }
        if self.recent.len() >= Self::UNMERGED {
            self.merge();
        }
    }

    fn merge(&mut self) {
        self.merged = self.merged.iter().chain(self.recent.drain(..)).collect();
    }
}
