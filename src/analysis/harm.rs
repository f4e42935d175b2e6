//! A failed request or a cut stream, in the terms that inference and diagnosis share.

use std::net::IpAddr;

use crate::history::{ConnectionUse, Request, RouteKind, Stream, StreamEnd, TrafficFacts, TrafficId};
use crate::model::{MILLISECOND, Micros, Outcome, Protocol};

/// A request of this length is work in flight, and not one that merely crossed a close on the wire.
pub const LONG: Micros = 100 * MILLISECOND;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Symptom {
    NotConnected,
    /// The connection ended under it.
    Broken,
    /// Nothing more came.
    Silent,
    /// The server answered with an error.
    Rejected,
    /// A proxy said that it could not get an answer.
    Gateway,
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    Failed(Outcome),
    Cut(StreamEnd),
}

#[derive(Debug, Clone, Copy)]
pub struct Harm<'a> {
    pub traffic: &'a TrafficFacts,
    pub traffic_id: TrafficId,
    pub loss: Loss,
    pub symptom: Symptom,
    pub status: Option<u16>,
    pub connection: Option<ConnectionUse>,
    pub dialed: Option<IpAddr>,
    pub sent: Micros,
    pub ended: Micros,
    pub responded: bool,
}

/// When the generator began on a request, or should have.
pub fn sent(request: &Request) -> Micros {
    request.sent.unwrap_or(request.scheduled)
}

/// The top bits of a connection's id.
pub fn agent(connection: u64) -> u16 {
    (connection >> 48) as u16
}

impl<'a> Harm<'a> {
    pub fn of_request(request: &Request, traffic: &'a TrafficFacts) -> Option<Self> {
        let is_proxys = traffic.route == RouteKind::Url && request.peer.answered_by.is_none();
        let symptom = match request.outcome {
            Outcome::Ok | Outcome::Unsent => return None,
            Outcome::Refused | Outcome::Unreachable | Outcome::ConnectTimeout => Symptom::NotConnected,
            Outcome::Reset | Outcome::Closed | Outcome::Truncated => Symptom::Broken,
            Outcome::Timeout => Symptom::Silent,
            Outcome::Status if is_proxys && matches!(request.status, Some(502..=504)) => Symptom::Gateway,
            Outcome::Status => Symptom::Rejected,
            Outcome::Dns | Outcome::Tls | Outcome::Protocol => Symptom::Other,
        };
        Some(Self {
            traffic,
            traffic_id: request.traffic,
            loss: Loss::Failed(request.outcome),
            symptom,
            status: request.status,
            connection: request.connection,
            dialed: request.peer.dialed.map(|address| address.ip()),
            sent: sent(request),
            ended: request.finished,
            responded: request.first_byte.is_some() && symptom != Symptom::Gateway,
        })
    }

    pub fn of_stream(stream: &Stream, traffic: &'a TrafficFacts) -> Option<Self> {
        let symptom = match stream.end {
            StreamEnd::Client | StreamEnd::Goodbye => return None,
            StreamEnd::Fin | StreamEnd::Reset | StreamEnd::Status => Symptom::Broken,
            StreamEnd::Silence => Symptom::Silent,
            StreamEnd::Protocol => Symptom::Other,
        };
        Some(Self {
            traffic,
            traffic_id: stream.traffic,
            loss: Loss::Cut(stream.end),
            symptom,
            status: stream.code,
            connection: Some(stream.connection),
            dialed: stream.peer.dialed.map(|address| address.ip()),
            sent: stream.opened,
            ended: stream.ended,
            responded: true,
        })
    }

    pub fn is_cut(&self) -> bool {
        matches!(self.loss, Loss::Cut(_))
    }

    pub fn is_reused(&self) -> bool {
        self.connection.is_some_and(|connection| connection.reused)
    }

    /// The kernel resets a connection whose request was never read, where one that was being served gets a FIN.
    pub fn was_never_read(&self) -> bool {
        self.loss == Loss::Failed(Outcome::Reset) && !self.is_reused() && !self.responded
    }

    /// When it last tried to connect: one that a full backlog had kept waiting is refused when it tries again.
    pub fn last_tried(&self) -> Micros {
        if self.loss == Loss::Failed(Outcome::Refused) { self.ended } else { self.sent }
    }

    pub fn age(&self) -> Micros {
        self.ended - self.sent
    }

    /// Whether its status says that the server, and not the request, was at fault.
    pub fn is_server_error(&self) -> bool {
        const GRPC_SERVER_ERRORS: [u16; 5] = [1, 2, 10, 13, 14];
        let is_grpc = matches!(self.traffic.protocol, Protocol::Grpc | Protocol::GrpcStream);
        self.status.is_some_and(|status| status >= 500 || (is_grpc && GRPC_SERVER_ERRORS.contains(&status)))
    }
}
