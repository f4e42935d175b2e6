//! What a stage sees of the target's pods and endpoints.

use std::collections::HashSet;
use std::net::{IpAddr, SocketAddr};

use serde::{Deserialize, Serialize};

use super::Launch;
use crate::model::{Bounds, Hook, Micros};

/// A target pod's whole state, recorded whenever it changes.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pod {
    pub uid: String,
    pub name: String,
    pub node: Option<String>,
    pub node_ip: Option<IpAddr>,
    /// Kept after the pod has lost them.
    pub ips: Vec<IpAddr>,
    /// Set where pods share an address and differ by port: the local stage.
    pub own_port: Option<u16>,
    pub revision: String,
    pub ready: bool,
    /// The grace period in the pod's spec.
    pub grace: Micros,
    /// As first seen, since the final delete rewrites it. Only a later delete with a shorter grace changes its `grace`.
    pub deletion: Option<Deletion>,
    pub containers: Vec<Container>,
    /// The pod's object no longer exists.
    pub gone: bool,
}

impl Pod {
    pub fn listens_on(&self, address: SocketAddr) -> bool {
        self.ips.contains(&address.ip()) && self.own_port.is_none_or(|port| port == address.port())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deletion {
    pub requested: Bounds,
    /// The grace period of this deletion, which a caller may have shortened. Zero is a force delete.
    pub grace: Micros,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    pub name: String,
    /// Whether it is the one behind the Service's port.
    pub serves: bool,
    /// An init container that keeps running, and is stopped after the others.
    pub native_sidecar: bool,
    pub hook: Hook,
    /// Whether its preStop handler is a `tcpSocket`, which the kubelet does not run and a patch has to remove.
    pub has_tcp_socket: bool,
    pub launch: Launch,
    pub restarts: u32,
    pub exit: Option<Exit>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exit {
    /// 128 plus the signal's number, if a signal ended it.
    pub code: i32,
    /// As the kubelet gives it: `Completed`, `Error`, `OOMKilled`, `ContainerStatusUnknown`.
    pub reason: String,
    /// Missing when the kubelet lost track of the container.
    pub finished: Option<Bounds>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Endpoint {
    pub uid: Option<String>,
    /// With the port behind the Service's port.
    pub address: SocketAddr,
    pub node: Option<String>,
    pub ready: bool,
    pub serving: bool,
    pub terminating: bool,
}

/// Whole lists would grow with the square of the number of pods. An endpoint that changes is in both of these.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EndpointChange {
    pub unlisted: Vec<Endpoint>,
    pub listed: Vec<Endpoint>,
}

impl EndpointChange {
    pub fn between(old: &[Endpoint], new: &[Endpoint]) -> Self {
        let only_in = |these: &[Endpoint], others: &[Endpoint]| {
            let others: HashSet<_> = others.iter().collect();
            these.iter().filter(|endpoint| !others.contains(endpoint)).cloned().collect()
        };
        Self { unlisted: only_in(old, new), listed: only_in(new, old) }
    }
}
