//! What a run records. It is all that the analysis knows.

mod event;
mod pod;
mod run;
mod traffic;

pub use event::{Disruption, Ending, Event, Happening, ListenerState, Notice, Warning};
pub use pod::{Container, Deletion, Endpoint, Exit, Pod};
pub use run::{RouteKind, Run, ServiceFacts, StageFacts, TrafficFacts};
pub use traffic::{
    Connection, ConnectionEnd, ConnectionUse, Echo, GoAway, Peer, Request, Stream, StreamEnd, TrafficId,
};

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
    pub fn event(at: crate::model::Micros, what: Happening) -> Self {
        Self::Event(Box::new(Event { at, what }))
    }
}

/// A history that can be read more than once, so that nothing has to hold all its requests.
pub trait Replay {
    /// Hands over every record in order. Damage ends the replay with a `Gap` event.
    fn replay(&self, each: &mut dyn FnMut(&Record));
}

impl Replay for Vec<Record> {
    fn replay(&self, each: &mut dyn FnMut(&Record)) {
        self.iter().for_each(each);
    }
}
