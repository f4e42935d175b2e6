//! How traffic gets to a pod.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum RouteKind {
    Service,
    Headless,
    Endpoints,
    Nodeport,
    Url,
    Ingress,
    /// Into a queue, from which the pods fetch.
    Broker,
}

/// What chooses the pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TrafficPath {
    /// The client does, for each connection.
    Direct,
    /// A node does, for each connection, which still ends at the pod.
    KubeProxy,
    /// A proxy does, for each request. The client's connection ends at the proxy, and tells nothing of the pod's.
    Proxy,
}

impl RouteKind {
    pub fn path(self) -> TrafficPath {
        match self {
            Self::Headless | Self::Endpoints => TrafficPath::Direct,
            Self::Service | Self::Nodeport => TrafficPath::KubeProxy,
            Self::Url | Self::Ingress | Self::Broker => TrafficPath::Proxy,
        }
    }
}

impl TrafficPath {
    /// Whether the client's connection is the pod's, so that how it opens and ends is the pod's doing.
    pub fn ends_at_pod(self) -> bool {
        match self {
            Self::Direct | Self::KubeProxy => true,
            Self::Proxy => false,
        }
    }
}
