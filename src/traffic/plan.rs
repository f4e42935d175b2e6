//! What the generator is told. It is the same in an agent's pod and in the driver's own process.

use std::net::SocketAddr;

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::history::{Endpoint, EndpointChange, Record, TrafficId};
use crate::model::Micros;
use crate::scenario::Traffic;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub traffic: Vec<Traffic>,
    pub destination: Destination,
    /// The endpoints at the start.
    pub endpoints: Vec<Endpoint>,
    /// Whether to read the host's conntrack events.
    pub conntrack: bool,
    pub share: Share,
}

/// One generator's part of the traffic: every `of`-th request and stream slot, from the `index`-th on.
/// The top 16 bits of its connections' ids are its index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub index: u16,
    pub of: u16,
}

impl Share {
    pub const WHOLE: Self = Self { index: 0, of: 1 };
}

/// Where the routes lead.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Destination {
    /// The Service's name in DNS: for the `headless` route, the Host header and the TLS server name.
    pub host: String,
    /// The Service's port, for the Host header.
    pub port: u16,
    /// With none, the `service` route picks from the endpoints as kube-proxy would.
    pub cluster_ip: Option<SocketAddr>,
    pub node_ports: Vec<SocketAddr>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Command {
    /// When the schedule begins. A generator that shares the traffic with others waits for it.
    Start {
        at: Micros,
    },
    Endpoints(EndpointChange),
    /// Warm-up is over: connections are no longer redialled to spread them.
    Measure,
    /// What the warm-up saw of a traffic group whose `expect` narrows.
    Expect {
        traffic: TrafficId,
        statuses: Vec<u16>,
    },
    /// A pod has begun to terminate.
    Deleted {
        uid: String,
    },
    /// Watch a terminating pod's port, and keep the groups with `acrossSignal` open to it. One generator gets this.
    Probe(Probe),
    /// A pod was seen to get its stop signal.
    Signalled {
        uid: String,
    },
    /// A pod no longer exists: its probe ends, and a stream still open to it and silent is cut.
    Gone {
        uid: String,
    },
    /// Schedule no more, let what is in flight end, close the streams, record the counts, and finish.
    Stop,
    /// After `Stop`, a generator with `work` stays until this. It then asks a last time what became of the jobs.
    Deadline,
    /// As `Stop`, but what is in flight is abandoned at once, as `unsent`.
    Abort,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Probe {
    pub uid: String,
    pub address: SocketAddr,
    /// When to ask, if the port is still open, whether the application answers a new connection.
    pub ask_at: Micros,
    /// With none, the pod has no hook: SIGTERM comes too soon to start anything for it.
    pub sigterm: Option<Sigterm>,
    /// Until when to go on sending it requests, as routing that lags would.
    pub late_until: Option<Micros>,
    pub hold: Option<HoldOrder>,
}

/// When to hold requests open at a terminating pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct HoldOrder {
    /// The group whose request they take after.
    pub traffic: TrafficId,
    /// When routing should have left the pod.
    pub unrouted: Micros,
    /// When its stop signal is expected, and the earliest that SIGKILL can follow.
    pub signal: Micros,
    pub kill: Micros,
}

/// When a terminating pod is expected to get SIGTERM.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sigterm {
    pub earliest: Micros,
    /// When to give up waiting for it.
    pub latest: Micros,
    /// The earliest that SIGKILL can follow.
    pub kill: Micros,
}

/// A generator at work. It has finished when `records` closes; dropping `commands` aborts it.
pub struct Handle {
    pub commands: mpsc::UnboundedSender<Command>,
    pub records: mpsc::UnboundedReceiver<Vec<Record>>,
}
