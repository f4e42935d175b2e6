//! What a scenario stops.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use strum::{Display, EnumIter, EnumString};

use crate::model::Hook;

#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    /// Traffic goes to URLs from this host, and is only measured.
    None,
    Cluster(Cluster),
    Local(Local),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cluster {
    /// Applied in a namespace of the run's own. With none, the workload already runs.
    pub manifests: Vec<Manifest>,
    /// Where the workload already runs; by default the context's namespace.
    pub namespace: Option<String>,
    pub workload: Workload,
    pub service: Option<String>,
    /// The Service's port; needed only if it has several.
    pub port: Option<Port>,
    pub container: Option<String>,
    pub pre_stop: Option<Hook>,
    /// In whole seconds.
    pub grace: Option<Duration>,
    /// How long pods may take to turn ready; by default worked out from their probes.
    pub ready_timeout: Option<Duration>,
    /// Text that the container logs when its signal comes.
    pub signal_log: Option<String>,
}

/// One Kubernetes object, with `apiVersion`, `kind` and `metadata.name`.
#[derive(Debug, Clone, PartialEq)]
pub struct Manifest {
    /// As `web.yaml:12`.
    pub origin: String,
    pub object: serde_json::Value,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumIter)]
pub enum WorkloadKind {
    Deployment,
    StatefulSet,
    DaemonSet,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Workload {
    pub kind: WorkloadKind,
    pub name: String,
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.to_string().to_lowercase(), self.name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Display)]
pub enum Port {
    #[strum(to_string = "{0}")]
    Number(u16),
    #[strum(to_string = "{0}")]
    Name(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Local {
    pub command: Vec<String>,
    pub directory: PathBuf,
    pub env: BTreeMap<String, String>,
    pub replicas: u32,
    /// The path of an HTTP readiness probe. With none, a replica is ready when it accepts a connection.
    pub ready: Option<String>,
    pub ready_timeout: Duration,
    pub pre_stop: Hook,
    pub grace: Duration,
    /// Without its `SIG`, as `TERM`.
    pub stop_signal: String,
    pub routing_lag: Duration,
    pub pid1: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Agent {
    /// By default `host` on kind, and `pod` elsewhere.
    pub network: Option<AgentNetwork>,
    pub image: Option<String>,
    /// The node to run on; by default one that no step drains.
    pub node: Option<String>,
    /// By default one. Several are spread over nodes and split the traffic.
    pub replicas: Option<u16>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum AgentNetwork {
    Host,
    Pod,
}
