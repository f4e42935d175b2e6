//! What a traffic group sends, and which answers are good: all that differs by protocol.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Secret;
use crate::model::Protocol;

pub const HEALTH_CHECK: &str = "/grpc.health.v1.Health/Check";
pub const HEALTH_WATCH: &str = "/grpc.health.v1.Health/Watch";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Payload {
    Http1(HttpRequest, TransferRates),
    Http2(HttpRequest, TransferRates),
    Grpc(GrpcCall),
    /// With an interval it is bidirectional, and sends its message that often.
    GrpcStream(GrpcCall, Option<Duration>),
    /// With no messages a stream only listens.
    Websocket(Head, Option<Messages>),
    Sse(HttpRequest),
    Tcp(Option<Messages>),
}

/// What the protocols on top of HTTP share.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// With its query. For a `url` route, it is the URL's unless the scenario gives another.
    pub path: Secret,
    pub headers: Vec<(String, Secret)>,
    pub expect: Expect,
    /// The response header that holds the pod's name or address, in lower case.
    pub pod_header: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HttpRequest {
    pub head: Head,
    pub method: String,
    pub body: Option<Secret>,
}

/// Bytes a second at which the body is written, and the response read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct TransferRates {
    pub upload: Option<u64>,
    pub download: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GrpcCall {
    pub head: Head,
    /// Encoded. With none, it is empty.
    pub message: Option<Secret>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Messages {
    pub message: Secret,
    pub interval: Duration,
}

impl Head {
    /// With every default.
    pub fn new(protocol: Protocol) -> Self {
        let (path, codes, narrows) = match protocol {
            Protocol::Http1 | Protocol::Http2 => ("/", vec![200..=399], true),
            Protocol::Sse | Protocol::Tcp => ("/", vec![200..=399], false),
            Protocol::Grpc => (HEALTH_CHECK, vec![0..=0], false),
            Protocol::GrpcStream => (HEALTH_WATCH, vec![0..=0], false),
            Protocol::Websocket => ("/", vec![1000..=1001, 1012..=1012], false),
        };
        Self {
            path: Secret::new(path),
            headers: Vec::new(),
            expect: Expect { codes, narrows },
            pod_header: "x-pod".into(),
        }
    }

    /// The path as it may be shown: its query can hold a token.
    pub fn public_path(&self) -> String {
        self.path.text().split('?').next().unwrap_or_default().to_owned()
    }
}

impl Payload {
    /// With every default.
    pub fn new(protocol: Protocol) -> Self {
        let head = Head::new(protocol);
        let get = |head| HttpRequest { head, method: "GET".into(), body: None };
        match protocol {
            Protocol::Http1 => Self::Http1(get(head), TransferRates::default()),
            Protocol::Http2 => Self::Http2(get(head), TransferRates::default()),
            Protocol::Grpc => Self::Grpc(GrpcCall { head, message: None }),
            Protocol::GrpcStream => Self::GrpcStream(GrpcCall { head, message: None }, None),
            Protocol::Websocket => Self::Websocket(head, None),
            Protocol::Sse => Self::Sse(get(head)),
            Protocol::Tcp => Self::Tcp(None),
        }
    }

    pub fn protocol(&self) -> Protocol {
        match self {
            Self::Http1(..) => Protocol::Http1,
            Self::Http2(..) => Protocol::Http2,
            Self::Grpc(_) => Protocol::Grpc,
            Self::GrpcStream(..) => Protocol::GrpcStream,
            Self::Websocket(..) => Protocol::Websocket,
            Self::Sse(_) => Protocol::Sse,
            Self::Tcp(_) => Protocol::Tcp,
        }
    }

    pub fn head(&self) -> Option<&Head> {
        match self {
            Self::Http1(request, _) | Self::Http2(request, _) | Self::Sse(request) => Some(&request.head),
            Self::Grpc(call) | Self::GrpcStream(call, _) => Some(&call.head),
            Self::Websocket(head, _) => Some(head),
            Self::Tcp(_) => None,
        }
    }

    /// Results give TCP the method GET.
    pub fn method(&self) -> &str {
        match self {
            Self::Http1(request, _) | Self::Http2(request, _) | Self::Sse(request) => &request.method,
            Self::Grpc(_) | Self::GrpcStream(..) => "POST",
            Self::Websocket(..) | Self::Tcp(_) => "GET",
        }
    }

    /// Whether its `expect` is a guess, to be narrowed to what the warm-up saw.
    pub fn narrows_expect(&self) -> bool {
        self.head().is_some_and(|head| head.expect.narrows)
    }
}

/// The codes that count as success: HTTP statuses, gRPC statuses, or WebSocket close codes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expect {
    pub codes: Vec<RangeInclusive<u16>>,
    /// Whether the codes are a guess, to be narrowed to what the warm-up saw.
    pub narrows: bool,
}

impl Expect {
    pub fn allows(&self, code: u16) -> bool {
        self.codes.iter().any(|range| range.contains(&code))
    }

    /// Whether a status says that the request was served: gRPC's OK, 2xx or 304. A change among these is no loss.
    pub fn is_success(status: u16) -> bool {
        matches!(status, 0 | 200..=299 | 304)
    }

    /// Keeps the successes, and of the other codes those that were `seen`.
    pub fn narrowed(&self, seen: &[u16]) -> Self {
        let kept = self.codes.iter().cloned().flatten().filter(|code| Self::is_success(*code) || seen.contains(code));
        let mut codes: Vec<RangeInclusive<u16>> = Vec::new();
        for code in kept {
            match codes.last_mut() {
                Some(last) if last.end() + 1 == code => *last = *last.start()..=code,
                _ => codes.push(code..=code),
            }
        }
        Self { codes, narrows: false }
    }
}
