//! Turns the times and ids of traffic records into small differences, and back.
//!
//! One walk over a record serves both ways, so that they cannot disagree. Any change here is a new format.

use super::{Connection, ConnectionUse, Echo, Request, Stream};
use crate::model::Micros;

const TRAFFIC_SLOTS: usize = 16;
const CONNECTION_SLOTS: usize = 1024;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Pack,
    Unpack,
}

impl Way {
    /// Rewrites `time` against `base`, and returns it as a time on the run's clock.
    fn time(self, time: &mut Micros, base: Micros) -> Micros {
        match self {
            Self::Pack => std::mem::replace(time, time.wrapping_sub(base)),
            Self::Unpack => {
                *time = time.wrapping_add(base);
                *time
            }
        }
    }

    fn optional(self, time: &mut Option<Micros>, base: Micros) -> Micros {
        time.as_mut().map_or(base, |time| self.time(time, base))
    }

    /// As `time`, with the sign in the lowest bit: a small step back must stay a small number.
    fn id(self, id: &mut u64, base: u64) -> u64 {
        match self {
            Self::Pack => {
                let step = id.wrapping_sub(base).cast_signed();
                std::mem::replace(id, ((step << 1) ^ (step >> 63)).cast_unsigned())
            }
            Self::Unpack => {
                *id = base.wrapping_add((*id >> 1) ^ (*id & 1).wrapping_neg());
                *id
            }
        }
    }
}

/// A connection that a recent record named.
#[derive(Clone, Copy)]
struct Recent {
    id: u64,
    opened: Micros,
    handshake: Micros,
    last_used: Micros,
}

#[derive(Clone, Copy, Default)]
struct Latest {
    time: Micros,
    connection: u64,
}

pub struct Deltas {
    way: Way,
    latest: [Latest; TRAFFIC_SLOTS],
    recent: Vec<Option<Recent>>,
}

impl Deltas {
    pub fn new(way: Way) -> Self {
        Self { way, latest: Default::default(), recent: vec![None; CONNECTION_SLOTS] }
    }

    pub fn request(&mut self, request: &mut Request) {
        let scheduled = self.lead(request.traffic, &mut request.scheduled);
        let mut time = self.way.optional(&mut request.sent, scheduled);
        let mut used = None;
        if let Some(connection) = &mut request.connection {
            let recent = self.connection_use(request.traffic, connection, time);
            time = time.max(recent.last_used);
            used = Some(recent);
        }
        time = self.way.optional(&mut request.first_byte, time);
        time = self.way.time(&mut request.finished, time);
        if let Some(recent) = used {
            self.remember(Recent { last_used: time, ..recent });
        }
    }

    pub fn connection(&mut self, connection: &mut Connection) {
        let id = self.id(connection.traffic, &mut connection.id);
        let now = self.latest[slot(connection.traffic)].time;
        let known = self.recall(id);
        let opened = self.way.time(&mut connection.opened, known.map_or(now, |known| known.opened));
        let ended = self.way.time(&mut connection.ended, known.map_or(opened, |known| known.last_used));
        for goaway in &mut connection.goaways {
            self.way.time(&mut goaway.at, ended);
        }
    }

    pub fn stream(&mut self, stream: &mut Stream) {
        let ended = self.lead(stream.traffic, &mut stream.ended);
        self.way.time(&mut stream.last_heard, ended);
        let opened = self.way.time(&mut stream.opened, ended);
        self.connection_use(stream.traffic, &mut stream.connection, opened);
    }

    pub fn echo(&mut self, echo: &mut Echo) {
        let sent = self.lead(echo.traffic, &mut echo.sent);
        let last_used = self.way.time(&mut echo.answered, sent);
        let recent = self.connection_use(echo.traffic, &mut echo.connection, sent);
        self.remember(Recent { last_used, ..recent });
    }

    /// A record's first time goes against that of its group's previous record.
    fn lead(&mut self, traffic: u16, time: &mut Micros) -> Micros {
        let latest = &mut self.latest[slot(traffic)];
        latest.time = self.way.time(time, latest.time);
        latest.time
    }

    fn id(&mut self, traffic: u16, id: &mut u64) -> u64 {
        let latest = &mut self.latest[slot(traffic)];
        latest.connection = self.way.id(id, latest.connection);
        latest.connection
    }

    fn connection_use(&mut self, traffic: u16, connection: &mut ConnectionUse, near: Micros) -> Recent {
        let id = self.id(traffic, &mut connection.id);
        let known = self.recall(id);
        let opened = self.way.time(&mut connection.opened, known.map_or(near, |known| known.opened));
        let expected = opened.wrapping_add(known.map_or(0, |known| known.handshake));
        let established = self.way.optional(&mut connection.established, expected);
        Recent { id, opened, handshake: established.wrapping_sub(opened), last_used: established }
    }

    fn recall(&self, id: u64) -> Option<Recent> {
        self.recent[connection_slot(id)].filter(|recent| recent.id == id)
    }

    fn remember(&mut self, recent: Recent) {
        self.recent[connection_slot(recent.id)] = Some(recent);
    }
}

fn slot(traffic: u16) -> usize {
    usize::from(traffic) % TRAFFIC_SLOTS
}

fn connection_slot(id: u64) -> usize {
    (id % CONNECTION_SLOTS as u64) as usize
}
