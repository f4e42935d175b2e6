//! What a scenario sends. Files are already read, so that it can be handed to an agent as it is.

use std::fmt;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use crate::model::{Protocol, Reuse};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub name: String,
    pub protocol: Protocol,
    pub load: Load,
    pub route: Route,
    pub method: String,
    /// With its query. For a `url` route, it is the URL's unless the scenario gives another.
    pub path: Secret,
    pub headers: Vec<(String, Secret)>,
    /// An HTTP body; an encoded gRPC message; or what a WebSocket or TCP stream sends at each interval.
    pub body: Option<Secret>,
    /// How often a stream sends. With none it only listens; a gRPC stream with one is bidirectional.
    pub interval: Option<Duration>,
    /// Bytes a second at which the body is written, and the response read.
    pub upload_rate: Option<u64>,
    pub download_rate: Option<u64>,
    pub connection: Reuse,
    pub pool: Pool,
    pub tls: Option<Tls>,
    pub expect: Expect,
    /// Whether an exchange is kept open to each stopping pod until its SIGTERM, even once routing has left it.
    pub across_signal: bool,
    /// For a request, until its last byte. For a stream, until it is open.
    pub timeout: Duration,
    pub connect_timeout: Duration,
    /// The response header that holds the pod's name or address, in lower case.
    pub pod_header: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Load {
    /// Requests a second.
    Rate(f64),
    /// Exchanges kept open at once.
    Streams(u32),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Route {
    Service,
    Headless(DnsCaching),
    Endpoints,
    Nodeport,
    /// An `https` or `wss` URL has set the traffic's `tls`.
    Url {
        host: String,
        port: u16,
        /// The whole URL, if it came from a variable or a file.
        source: Option<Secret>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter, EnumString)]
#[strum(serialize_all = "camelCase", ascii_case_insensitive)]
pub enum DnsCaching {
    Ttl,
    Once,
    OnFailure,
}

/// What is unset is chosen from the rate and the number of pods.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pool {
    pub size: Option<u32>,
    pub idle: Option<Duration>,
    pub max_age: Option<Duration>,
}

/// Certificates and keys are PEM.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tls {
    /// With none, the host's roots are trusted.
    pub ca: Option<Secret>,
    pub server_name: Option<String>,
    pub cert: Option<Secret>,
    pub key: Option<Secret>,
    pub insecure_skip_verify: bool,
}

/// The codes that count as success: HTTP statuses, gRPC statuses, or WebSocket close codes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Expect {
    pub codes: Vec<RangeInclusive<u16>>,
    /// Whether the codes are a guess, to be narrowed to what the warm-up saw.
    pub narrows: bool,
}

impl Expect {
    pub fn default_for(protocol: Protocol) -> Self {
        let (codes, narrows) = match protocol {
            Protocol::Http1 | Protocol::Http2 => (vec![200..=399], true),
            Protocol::Sse | Protocol::Tcp => (vec![200..=399], false),
            Protocol::Grpc | Protocol::GrpcStream => (vec![0..=0], false),
            Protocol::Websocket => (vec![1000..=1001, 1012..=1012], false),
        };
        Self { codes, narrows }
    }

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

/// Bytes that may be sent but never shown. Serialising them is for the link to the agent alone.
#[derive(Clone, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Secret {
    bytes: Vec<u8>,
    /// How a stored scenario can name it without showing it, as `{env: TOKEN}`.
    #[serde(skip)]
    written: Option<Box<serde_json::Value>>,
}

impl Secret {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), written: None }
    }

    pub fn reveal(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn with_bytes(&self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { bytes: bytes.into(), written: self.written.clone() }
    }

    pub(super) fn written_as(self, written: serde_json::Value) -> Self {
        Self { written: Some(written.into()), ..self }
    }

    pub(super) fn written(&self) -> serde_json::Value {
        self.written.as_deref().cloned().unwrap_or_else(|| super::store::REMOVED.into())
    }
}

impl PartialEq for Secret {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}

impl Traffic {
    /// A traffic with every default.
    pub fn new(name: &str, protocol: Protocol, load: Load) -> Self {
        let is_grpc = matches!(protocol, Protocol::Grpc | Protocol::GrpcStream);
        Self {
            name: name.to_owned(),
            protocol,
            load,
            route: Route::Service,
            method: if is_grpc { "POST" } else { "GET" }.to_owned(),
            path: Secret::new(match protocol {
                Protocol::Grpc => "/grpc.health.v1.Health/Check",
                Protocol::GrpcStream => "/grpc.health.v1.Health/Watch",
                _ => "/",
            }),
            headers: Vec::new(),
            body: None,
            interval: None,
            upload_rate: None,
            download_rate: None,
            connection: if protocol.is_over_http2() { Reuse::Pooled } else { Reuse::Fresh },
            pool: Pool::default(),
            tls: None,
            expect: Expect::default_for(protocol),
            across_signal: false,
            timeout: Duration::from_secs(30),
            connect_timeout: Duration::from_secs(2),
            pod_header: "x-pod".to_owned(),
        }
    }

    /// The path as it may be shown: its query can hold a token.
    pub fn public_path(&self) -> String {
        String::from_utf8_lossy(self.path.reveal()).split('?').next().unwrap_or_default().to_owned()
    }
}
