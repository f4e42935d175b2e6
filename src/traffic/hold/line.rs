//! How to reach one pod with a request that is safe to repeat, and what the pod makes of a plain one.

use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use http::header::{CONNECTION, CONTENT_LENGTH, EXPECT, HOST, SEC_WEBSOCKET_VERSION, TRANSFER_ENCODING, UPGRADE};
use http::uri::PathAndQuery;
use http::{HeaderValue, Method, Request, Uri};
use tokio::time::timeout;

use super::{http1, http2};
use crate::history::HoldEnd;
use crate::model::{HEALTH_CHECK, Micros, Protocol};
use crate::scenario::{self, Expect};
use crate::traffic::flow::Flow;
use crate::traffic::net::{Io, SocketOptions, Tls, secure};
use crate::traffic::supply::{Value, is_denial};
use crate::traffic::world::World;

/// How long a pod has to answer a request that is whole.
pub const ANSWER: Duration = Duration::from_millis(700);

pub struct Line {
    pub world: Rc<World>,
    address: SocketAddr,
    tls: Option<Tls>,
    /// HTTP/1.1, HTTP/2 or unary gRPC.
    pub protocol: Protocol,
    /// A GET with no body, or gRPC's health check.
    pub head: Request<()>,
    /// The group's own unary method. It may not be safe to call, so it is never sent a message.
    pub own_call: Option<Request<()>>,
    /// Whether its head holds a login's token.
    pub has_token: bool,
}

/// What plain requests showed.
#[derive(Debug, Clone, Copy)]
pub struct Sample {
    /// HTTP's, or gRPC's own.
    pub status: u16,
    /// Of an HTTP/1.1 server that keeps connections alive.
    pub pace: Option<Pace>,
    /// A token can expire while its request is held. To deny it then is a proper answer.
    pub has_token: bool,
}

/// The bytes and the time of one response.
#[derive(Debug, Clone, Copy)]
pub struct Pace {
    pub bytes: usize,
    pub time: Micros,
}

impl Sample {
    pub fn accepts(&self, status: u16) -> bool {
        status == self.status || Expect::is_success(status) || (self.has_token && is_denial(status))
    }

    /// Of a hold that got this status, or none, before its release.
    pub fn unasked(&self, status: Option<u16>) -> HoldEnd {
        if status.is_some_and(|status| self.accepts(status)) { HoldEnd::Early } else { HoldEnd::Dropped }
    }

    pub fn asked(&self, status: Option<u16>) -> HoldEnd {
        match status {
            Some(status) if self.accepts(status) => HoldEnd::Finished,
            Some(status) => HoldEnd::Rejected(status),
            None => HoldEnd::Dropped,
        }
    }
}

impl Line {
    /// Traffic through a proxy does not show what the pod speaks, so then there are several, the likeliest first.
    pub fn candidates(flow: &Flow, address: SocketAddr) -> Vec<Self> {
        let line = |protocol, tls| Self::new(flow, address, protocol, tls);
        let protocol = match flow.traffic.protocol() {
            Protocol::Http1
            | Protocol::Websocket
            | Protocol::Sse
            | Protocol::Tcp
            | Protocol::Redis
            | Protocol::Amqp => Protocol::Http1,
            Protocol::Http2 => Protocol::Http2,
            Protocol::Grpc | Protocol::GrpcStream => Protocol::Grpc,
        };
        if !flow.is_proxied() {
            return Vec::from_iter(line(protocol, flow.tls.clone()));
        }
        // As in the kubelet's probes, the pod's certificate is not verified: it is not the one that clients see.
        let unverified = scenario::Tls { insecure_skip_verify: true, ..scenario::Tls::default() };
        let protocols = if protocol == Protocol::Grpc { &[protocol][..] } else { &[Protocol::Http1, Protocol::Http2] };
        let both = |&protocol: &Protocol| {
            let tls = Tls::new(&unverified, flow.template.host(), protocol).ok();
            [line(protocol, None), tls.and_then(|tls| line(protocol, Some(tls)))]
        };
        protocols.iter().flat_map(both).flatten().collect()
    }

    fn new(flow: &Flow, address: SocketAddr, protocol: Protocol, tls: Option<Tls>) -> Option<Self> {
        let template = flow.template.fill().ok()?;
        let has_token = template.values.iter().any(|value| matches!(value, Value::Token(..)));
        let mut head = template.head();
        for name in [CONNECTION, CONTENT_LENGTH, EXPECT, SEC_WEBSOCKET_VERSION, TRANSFER_ENCODING, UPGRADE] {
            head.headers_mut().remove(name);
        }
        let host = head.headers_mut().remove(HOST);
        let host = host.or_else(|| HeaderValue::from_str(head.uri().authority()?.as_str()).ok())?;
        let own_path = head.uri().path_and_query()?.clone();
        let to = |path: PathAndQuery| {
            let (mut head, mut uri) = (head.clone(), Uri::builder().path_and_query(path));
            if protocol == Protocol::Http1 {
                head.headers_mut().insert(HOST, host.clone());
            } else {
                uri = uri.scheme(if tls.is_some() { "https" } else { "http" }).authority(host.as_bytes());
            }
            *head.uri_mut() = uri.build().ok()?;
            *head.method_mut() = if protocol == Protocol::Grpc { Method::POST } else { Method::GET };
            Some(head)
        };
        let (path, own_call) = match flow.traffic.protocol() {
            Protocol::Http1 | Protocol::Http2 => (own_path, None),
            Protocol::Websocket | Protocol::Sse | Protocol::Tcp | Protocol::Redis | Protocol::Amqp => {
                (PathAndQuery::from_static("/"), None)
            }
            Protocol::Grpc if own_path != HEALTH_CHECK => (PathAndQuery::from_static(HEALTH_CHECK), to(own_path)),
            Protocol::Grpc | Protocol::GrpcStream => (PathAndQuery::from_static(HEALTH_CHECK), None),
        };
        Some(Self { world: flow.world.clone(), address, head: to(path)?, tls, protocol, own_call, has_token })
    }

    pub fn is_http2(&self) -> bool {
        self.protocol.is_over_http2()
    }

    pub async fn first_to_answer(lines: &[Self]) -> Option<(&Self, Sample)> {
        let mut refusal = None;
        for line in lines {
            let sample = if line.is_http2() { line.sample_of_status().await } else { http1::sample(line).await };
            match sample {
                // It is how a port that wants TLS answers a plain request.
                Some(sample @ Sample { status: 400, .. }) => refusal = refusal.or(Some((line, sample))),
                Some(sample) => return Some((line, sample)),
                None => {}
            }
        }
        refusal
    }

    /// Whether a new connection is still served as the sample was.
    pub async fn answers(&self, sample: Sample) -> bool {
        self.sample_of_status().await.is_some_and(|now| sample.accepts(now.status))
    }

    async fn sample_of_status(&self) -> Option<Sample> {
        let status = async { if self.is_http2() { http2::status(self).await } else { http1::status(self).await } };
        Some(Sample { status: timeout(ANSWER, status).await.ok()??, pace: None, has_token: self.has_token })
    }

    pub async fn connect(&self, options: SocketOptions) -> Option<Io> {
        let options = SocketOptions { connect_timeout: ANSWER, ..options };
        let (stream, _) = self.world.sockets.connect(&self.world, self.address, options, &mut None).await.ok()?;
        secure(stream, self.tls.as_ref()).await.ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_denial_answers_a_hold_only_if_its_token_can_have_expired() {
        let asked = |has_token, status| Sample { status: 200, pace: None, has_token }.asked(Some(status));
        assert_eq!([asked(true, 401), asked(false, 401)], [HoldEnd::Finished, HoldEnd::Rejected(401)]);
        assert_eq!(asked(true, 503), HoldEnd::Rejected(503));
    }
}
