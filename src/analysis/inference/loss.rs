//! A failed request or a cut stream, in the terms that inference and the causes share.

use std::net::{IpAddr, SocketAddr};

use crate::analysis::terminations::{LONG, Termination};
use crate::history::{ConnectionUse, Request, Stream, StreamEnd, TrafficFacts, TrafficId, is_pinned};
use crate::model::{Micros, Moment, MomentKind, Outcome, SECOND};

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
pub enum Lost {
    Failed(Outcome),
    Cut(StreamEnd),
}

#[derive(Debug, Clone, Copy)]
pub struct Loss<'a> {
    pub traffic: &'a TrafficFacts,
    pub traffic_id: TrafficId,
    pub how: Lost,
    pub symptom: Symptom,
    pub status: Option<u16>,
    pub connection: Option<ConnectionUse>,
    pub dialed: Option<IpAddr>,
    /// The address that it reached in the end, as far as the client knows.
    pub backend: Option<SocketAddr>,
    pub sent: Micros,
    pub ended: Micros,
    pub responded: bool,
}

fn is_proxied(traffic: &TrafficFacts, connection: Option<ConnectionUse>) -> bool {
    !traffic.route.path().ends_at_pod() && !connection.is_some_and(|connection| is_pinned(connection.id))
}

impl<'a> Loss<'a> {
    pub fn of_request(request: &Request, traffic: &'a TrafficFacts) -> Option<Self> {
        let is_proxys = is_proxied(traffic, request.connection) && request.peer.answered_by.is_none();
        // What a proxy that speaks gRPC gives in place of a 503.
        let is_unavailable = traffic.protocol.is_grpc() && request.status == Some(14);
        let symptom = match request.outcome {
            Outcome::Ok | Outcome::Unsent => return None,
            Outcome::Refused | Outcome::Unreachable | Outcome::ConnectTimeout => Symptom::NotConnected,
            Outcome::Reset | Outcome::Closed | Outcome::Truncated => Symptom::Broken,
            Outcome::Timeout => Symptom::Silent,
            Outcome::Status if is_proxys && (matches!(request.status, Some(502..=504)) || is_unavailable) => {
                Symptom::Gateway
            }
            Outcome::Status | Outcome::Body => Symptom::Rejected,
            Outcome::Dns | Outcome::Tls | Outcome::Protocol => Symptom::Other,
        };
        Some(Self {
            traffic,
            traffic_id: request.traffic,
            how: Lost::Failed(request.outcome),
            symptom,
            status: request.status,
            connection: request.connection,
            dialed: request.peer.dialed.map(|address| address.ip()),
            backend: request.peer.backend.or(request.peer.dialed),
            sent: request.began(),
            ended: request.finished,
            responded: request.first_byte.is_some() && symptom != Symptom::Gateway,
        })
    }

    pub fn of_stream(stream: &Stream, traffic: &'a TrafficFacts) -> Option<Self> {
        let symptom = match stream.end {
            StreamEnd::Client | StreamEnd::Goodbye => return None,
            StreamEnd::Fin | StreamEnd::Reset | StreamEnd::Status | StreamEnd::Body => Symptom::Broken,
            StreamEnd::Silence => Symptom::Silent,
            StreamEnd::Protocol => Symptom::Other,
        };
        Some(Self {
            traffic,
            traffic_id: stream.traffic,
            how: Lost::Cut(stream.end),
            symptom,
            status: stream.code,
            connection: Some(stream.connection),
            dialed: stream.peer.dialed.map(|address| address.ip()),
            backend: stream.peer.backend.or(stream.peer.dialed),
            sent: stream.opened,
            ended: stream.ended,
            responded: true,
        })
    }

    pub fn is_cut(&self) -> bool {
        matches!(self.how, Lost::Cut(_))
    }

    pub fn is_proxied(&self) -> bool {
        is_proxied(self.traffic, self.connection)
    }

    /// Whether a proxy got no answer for it. One that works on TCP can only say so by ending the connection.
    pub fn is_unanswered_by_proxy(&self) -> bool {
        let is_dropped = self.symptom == Symptom::Broken && !self.is_reused();
        self.is_proxied()
            && !self.responded
            && (is_dropped || matches!(self.symptom, Symptom::Gateway | Symptom::Silent))
    }

    pub fn is_reused(&self) -> bool {
        self.connection.is_some_and(|connection| connection.reused)
    }

    /// The kernel resets a connection whose request was never read, where one that was being served gets a FIN.
    pub fn was_never_read(&self) -> bool {
        self.how == Lost::Failed(Outcome::Reset) && !self.is_reused() && !self.responded
    }

    /// When it last tried to connect: one that a full backlog had kept waiting is refused when it tries again.
    pub fn last_tried(&self) -> Micros {
        if self.how == Lost::Failed(Outcome::Refused) { self.ended } else { self.sent }
    }

    /// Whether its status is one that gRPC gives for a call that it has ended itself: CANCELLED or UNAVAILABLE.
    pub fn is_cancelled_call(&self) -> bool {
        self.traffic.protocol.is_grpc() && matches!(self.status, Some(1 | 14))
    }

    /// gRPC's C core cancels a call that it has read and not yet handed on when it shuts down, however it then drains.
    pub fn met_grpcs_shutdown(&self, stop: &Termination) -> bool {
        let spans = |closed: &Moment| self.sent <= closed.latest + LONG && self.ended >= closed.earliest - LONG;
        let is_new = self.is_reused() && !self.is_cut() && self.age() < SECOND;
        self.is_cancelled_call() && is_new && stop.moments.get(&MomentKind::ListenerClosed).is_some_and(spans)
    }

    pub fn age(&self) -> Micros {
        self.ended - self.sent
    }

    /// Whether its status, or a wrong body, says that the server, and not the request, was at fault.
    pub fn is_server_error(&self) -> bool {
        const GRPC_SERVER_ERRORS: [u16; 5] = [1, 2, 10, 13, 14];
        let is_grpc = self.traffic.protocol.is_grpc();
        matches!(self.how, Lost::Failed(Outcome::Body) | Lost::Cut(StreamEnd::Body))
            || self.status.is_some_and(|status| status >= 500 || (is_grpc && GRPC_SERVER_ERRORS.contains(&status)))
    }
}
