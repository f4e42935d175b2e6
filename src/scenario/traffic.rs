//! What a scenario sends. Files are already read, so that it can be handed to an agent as it is.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use super::{Head, Payload};
use crate::model::{Protocol, Reuse, RouteKind};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub name: String,
    pub role: Role,
    pub payload: Payload,
    pub load: Load,
    pub route: Route,
    pub connection: Reuse,
    pub pool: Pool,
    pub tls: Option<Tls>,
    /// For a request, until its last byte. For a stream, until it is open.
    pub timeout: Duration,
    pub connect_timeout: Duration,
}

/// What a traffic group is there to test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It goes where its route takes it, as clients do.
    Clients,
    /// It is also kept open to each stopping pod, and the run does not pass unless it met a SIGTERM.
    AcrossSignal,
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
    /// An `https` or `wss` URL has set the group's `tls`.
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

impl Route {
    pub fn kind(&self) -> RouteKind {
        match self {
            Self::Service => RouteKind::Service,
            Self::Headless(_) => RouteKind::Headless,
            Self::Endpoints => RouteKind::Endpoints,
            Self::Nodeport => RouteKind::Nodeport,
            Self::Url { .. } => RouteKind::Url,
        }
    }
}

impl Traffic {
    /// A traffic group with every default.
    pub fn new(name: &str, protocol: Protocol, load: Load) -> Self {
        Self {
            name: name.to_owned(),
            role: Role::Clients,
            payload: Payload::new(protocol),
            load,
            route: Route::Service,
            connection: if protocol.is_over_http2() { Reuse::Pooled } else { Reuse::Fresh },
            pool: Pool::default(),
            tls: None,
            timeout: Duration::from_secs(30),
            connect_timeout: Duration::from_secs(2),
        }
    }

    pub fn protocol(&self) -> Protocol {
        self.payload.protocol()
    }

    /// Results give TCP the path `/`.
    pub fn public_path(&self) -> String {
        self.payload.head().map_or_else(|| "/".into(), Head::public_path)
    }
}
