//! Words for requests and streams.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

pub const HEALTH_CHECK: &str = "/grpc.health.v1.Health/Check";
pub const HEALTH_WATCH: &str = "/grpc.health.v1.Health/Watch";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter, EnumString)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Protocol {
    Http1,
    Http2,
    Grpc,
    GrpcStream,
    Websocket,
    Sse,
    Tcp,
    Redis,
    Amqp,
}

impl Protocol {
    /// Whether it takes jobs to a queue, and not requests to the target.
    pub fn is_broker(self) -> bool {
        match self {
            Self::Redis | Self::Amqp => true,
            Self::Http1 | Self::Http2 | Self::Grpc | Self::GrpcStream | Self::Websocket | Self::Sse | Self::Tcp => {
                false
            }
        }
    }

    /// Whether its exchanges are streams, which can be cut, and not requests, which can fail.
    pub fn is_stream(self) -> bool {
        match self {
            Self::GrpcStream | Self::Websocket | Self::Sse | Self::Tcp => true,
            Self::Http1 | Self::Http2 | Self::Grpc | Self::Redis | Self::Amqp => false,
        }
    }

    /// Whether nothing but a FIN marks the proper end of an exchange.
    pub fn ends_by_fin(self) -> bool {
        match self {
            Self::Tcp => true,
            Self::Http1
            | Self::Http2
            | Self::Grpc
            | Self::GrpcStream
            | Self::Websocket
            | Self::Sse
            | Self::Redis
            | Self::Amqp => false,
        }
    }

    /// Whether its statuses are gRPC's, of which 0 is success.
    pub fn is_grpc(self) -> bool {
        match self {
            Self::Grpc | Self::GrpcStream => true,
            Self::Http1 | Self::Http2 | Self::Websocket | Self::Sse | Self::Tcp | Self::Redis | Self::Amqp => false,
        }
    }

    pub fn is_over_http2(self) -> bool {
        match self {
            Self::Http2 | Self::Grpc | Self::GrpcStream => true,
            Self::Http1 | Self::Websocket | Self::Sse | Self::Tcp | Self::Redis | Self::Amqp => false,
        }
    }
}

/// Whether a connection carries one exchange or many.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Reuse {
    Fresh,
    Pooled,
}

/// How a request ended. Histories store a variant by its position: add new ones last.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    strum::IntoStaticStr,
    EnumIter,
    EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Outcome {
    Ok,
    /// The generator's own fault, never charged to the target.
    Unsent,
    Refused,
    Unreachable,
    ConnectTimeout,
    Reset,
    /// The connection closed before any byte of a response.
    Closed,
    Truncated,
    Timeout,
    Status,
    Dns,
    Tls,
    Protocol,
    /// The status was an expected one, and the body was not.
    Body,
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        !matches!(self, Self::Ok | Self::Unsent)
    }

    pub fn is_connect_failure(self) -> bool {
        matches!(self, Self::Refused | Self::Unreachable | Self::ConnectTimeout)
    }
}

/// What a request's pod was doing.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    strum::IntoStaticStr,
    EnumIter,
    EnumString,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Phase {
    Starting,
    Steady,
    /// From deletion to SIGTERM.
    Hook,
    /// From SIGTERM to the exit.
    Draining,
    Gone,
    Unknown,
}

/// How the pod behind a request is known, strongest first.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    strum::IntoStaticStr,
    EnumIter,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Attribution {
    Dialed,
    Conntrack,
    /// It was seen on its way to the pod, behind a proxy.
    Observed,
    Header,
    /// From timing alone, which proves nothing.
    Inferred,
    Unknown,
}
