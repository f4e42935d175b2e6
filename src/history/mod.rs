//! What a run records. It is all that the analysis knows.

mod deltas;
mod entries;
mod event;
mod file;
mod format1;
mod frames;
mod hold;
mod job;
mod launch;
mod note;
mod pod;
mod proxy;
mod run;
#[cfg(test)]
mod tests;
mod traffic;

pub use event::{Disruption, Ending, Event, Happening, ListenerState, Notice, Warning};
pub use file::{FILE_NAME, Stored, Writer};
pub use frames::{decode_batch, encode_batch};
pub use hold::{Hold, HoldEnd, HoldKind, HoldRound, Unheld};
pub use job::{JobEvent, WorkFacts};
pub use launch::{Launch, LogLine, SignalDeath, Stray};
pub use note::Note;
pub use pod::{Container, Deletion, Endpoint, EndpointChange, Exit, Pod};
pub use proxy::{Content, Lead, MARK_HEADER, MARK_PREFIX, Packet, Proxied, marked};
pub use run::{Run, ServiceFacts, StageFacts, TrafficFacts};
pub use traffic::{
    Connection, ConnectionEnd, ConnectionUse, Echo, GoAway, PINNED, Peer, Request, Stream, StreamEnd, TrafficId,
    agent_of, is_pinned,
};

use crate::model::Micros;

/// Records come in the order of their arrival at the driver, which is only roughly that of time.
#[derive(Debug, Clone, PartialEq)]
pub enum Record {
    Event(Box<Event>),
    Request(Request),
    Connection(Connection),
    Stream(Stream),
    Echo(Echo),
}

impl Record {
    pub fn event(at: Micros, what: Happening) -> Self {
        Self::Event(Box::new(Event { at, what }))
    }

    fn peer_mut(&mut self) -> Option<&mut Peer> {
        match self {
            Self::Event(_) => None,
            Self::Request(Request { peer, .. })
            | Self::Connection(Connection { peer, .. })
            | Self::Stream(Stream { peer, .. })
            | Self::Echo(Echo { peer, .. }) => Some(peer),
        }
    }

    /// When what it records was over.
    pub fn time(&self) -> Micros {
        match self {
            Self::Event(event) => event.at,
            Self::Request(request) => request.finished,
            Self::Connection(connection) => connection.ended,
            Self::Stream(stream) => stream.ended,
            Self::Echo(echo) => echo.answered,
        }
    }
}

/// A history that can be read more than once, so that nothing has to hold all its requests.
pub trait Replay {
    /// Hands over every record in order. Damage ends the replay with a `Gap` event.
    fn replay(&self, each: &mut dyn FnMut(&Record));

    /// As `replay`, for the events alone, which a stored history finds much faster.
    fn events(&self, each: &mut dyn FnMut(&Event)) {
        self.replay(&mut |record| {
            if let Record::Event(event) = record {
                each(event);
            }
        });
    }
}

impl Replay for Vec<Record> {
    fn replay(&self, each: &mut dyn FnMut(&Record)) {
        self.iter().for_each(each);
    }
}
