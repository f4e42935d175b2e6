//! What a run learns of the proxies between its traffic and the pods.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

use super::{Request, TrafficId};
use crate::model::Micros;

/// A marked request has this header, by which it is known again as it reaches a pod.
pub const MARK_HEADER: &str = "x-draingauge-id";
/// It comes before the 16 hexadecimal digits of a mark. HPACK's Huffman code would make the whole longer, so a proxy
/// that speaks HTTP/2 to the pods sends it as it is.
pub const MARK_PREFIX: &str = "~~~~~~~~~~";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Proxied {
    Leads {
        traffic: TrafficId,
        lead: Lead,
    },
    /// An Ingress or HTTPRoute points at the Service, and no traffic goes through it.
    Unused {
        object: String,
    },
    /// Observers watch the pods' ports. Where one saw a request, its `backend` is the pod.
    Observing,
    /// The pods speak TLS, in which an observer can read no mark.
    Encrypted,
    ObserverLost {
        reason: String,
    },
    /// A proxy tried to connect to this terminating pod, for a request that did not arrive there.
    Attempted {
        uid: String,
    },
    /// The run gave up waiting for a traffic group's requests to stop failing or hanging.
    StillFailing {
        traffic: TrafficId,
        waited: Micros,
    },
    /// All that one observer saw up to this event. It is not stored.
    Packets(Vec<Packet>),
}

/// Why a traffic group is taken to reach the Service.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Lead {
    /// The scenario says so.
    Claimed,
    /// It does if it dials these addresses and no others.
    AtAddresses(Vec<SocketAddr>),
    /// The run took its route from this object, as `Ingress web`.
    Through { object: String, entrance: String, path: String },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packet {
    pub at: Micros,
    pub from: SocketAddr,
    pub to: SocketAddr,
    pub holds: Content,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Content {
    /// With its sequence number, which a retransmission repeats.
    Syn(u32),
    Mark(u64),
    Tls,
}

impl Request {
    /// Unique in a run. It follows from fields that are stored, and so needs none of its own.
    pub fn mark(&self) -> Option<u64> {
        Some(self.connection?.id.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ self.sent?.cast_unsigned())
    }
}

/// The value of the header.
pub fn marked(mark: u64) -> String {
    format!("{MARK_PREFIX}{mark:016x}")
}
