//! Records of traffic. They are stored by position: a change to a field is a new format.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use crate::model::{Micros, Outcome};

/// A position in the run's list of traffic.
pub type TrafficId = u16;

/// All that the client knows of who was at the other end.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Peer {
    /// The address that the client connected to: a pod's, a Service's, a node's or a proxy's.
    pub dialed: Option<SocketAddr>,
    /// Where conntrack says that the node sent the connection.
    pub backend: Option<SocketAddr>,
    /// The value of the response header that names the pod.
    pub answered_by: Option<String>,
}

/// Set in the id of a connection that the generator made to a stopping pod's own address, to have work in flight there.
/// It says nothing of routing. The 16 bits above it are the agent's index.
pub const PINNED: u64 = 1 << 47;

pub fn is_pinned(connection: u64) -> bool {
    connection & PINNED != 0
}

pub fn agent_of(connection: u64) -> u16 {
    (connection >> 48) as u16
}

/// The connection that a request used, or tried to open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConnectionUse {
    pub id: u64,
    /// When the connect began.
    pub opened: Micros,
    /// When TCP was connected, if it ever was.
    pub established: Option<Micros>,
    /// Whether an earlier request had used it.
    pub reused: bool,
}

/// One scheduled request, or one attempt to open a stream.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    pub traffic: TrafficId,
    pub scheduled: Micros,
    /// When the generator began to connect or to write.
    pub sent: Option<Micros>,
    pub first_byte: Option<Micros>,
    pub finished: Micros,
    pub outcome: Outcome,
    /// The HTTP status, or for gRPC its own.
    pub status: Option<u16>,
    /// Whether the server can have acted on it.
    pub maybe_processed: bool,
    /// Whether it was sent a second time, having provably not been processed. The other fields are the second try's.
    pub resent: bool,
    pub connection: Option<ConnectionUse>,
    pub peer: Peer,
    /// A few words on a failure.
    pub detail: Option<String>,
}

impl Request {
    /// When the generator began on it, or should have.
    pub fn began(&self) -> Micros {
        self.sent.unwrap_or(self.scheduled)
    }

    pub fn unsent(traffic: TrafficId, scheduled: Micros) -> Self {
        Self {
            traffic,
            scheduled,
            sent: None,
            first_byte: None,
            finished: scheduled,
            outcome: Outcome::Unsent,
            status: None,
            maybe_processed: false,
            resent: false,
            connection: None,
            peer: Peer::default(),
            detail: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum ConnectionEnd {
    /// The client closed it: done, idle, too old, or the run ended.
    Client,
    /// The server announced the end first: `Connection: close`, GOAWAY or a close frame.
    Goodbye,
    Fin,
    Reset,
    /// The server stopped answering.
    Silence,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct GoAway {
    pub at: Micros,
    pub code: u32,
    pub last_stream: u32,
}

/// A connection that was established, recorded when it ends.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    pub traffic: TrafficId,
    pub id: u64,
    pub opened: Micros,
    pub ended: Micros,
    pub end: ConnectionEnd,
    pub requests: u32,
    pub peer: Peer,
    pub goaways: Vec<GoAway>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum StreamEnd {
    /// The client ended it, with the run.
    Client,
    /// The server ended it as its protocol asks.
    Goodbye,
    Fin,
    Reset,
    Silence,
    /// A close code or a gRPC status that was not expected.
    Status,
    Protocol,
    /// A gRPC message failed `expectBody`.
    Body,
}

impl StreamEnd {
    pub fn is_cut(self) -> bool {
        !matches!(self, Self::Client | Self::Goodbye)
    }
}

/// A stream that opened, recorded when it ends. Its opening is a `Request` as well.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stream {
    pub traffic: TrafficId,
    /// Which of the group's `streams` this is: the next stream of a slot is the reconnect.
    pub slot: u32,
    pub connection: ConnectionUse,
    pub peer: Peer,
    /// When it began to work.
    pub opened: Micros,
    /// When the server was last heard from.
    pub last_heard: Micros,
    pub ended: Micros,
    pub end: StreamEnd,
    /// The WebSocket close code or the gRPC status.
    pub code: Option<u16>,
    pub messages: u64,
    /// Numbered server-sent events skipped, and seen twice, since the slot's previous stream.
    pub ids_lost: u64,
    pub ids_repeated: u64,
    pub detail: Option<String>,
}

/// A message on a stream, and the answer to it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Echo {
    pub traffic: TrafficId,
    pub connection: ConnectionUse,
    pub peer: Peer,
    pub sent: Micros,
    pub answered: Micros,
}
