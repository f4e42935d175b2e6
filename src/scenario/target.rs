//! What a scenario stops.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use serde_json::Value;
use strum::{Display, EnumIter, EnumString};

use super::suggest::{advice, quoted};
use super::{Manifest, Secret};
use crate::model::{Hook, Workload, WorkloadKind};
use crate::objects::named;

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
    /// A chart's hooks that an install would not run, as `Job migrate (pre-upgrade)`.
    pub left_out: Vec<String>,
    /// Where the workload already runs; by default the context's namespace.
    pub namespace: Option<String>,
    pub workload: Workload,
    pub service: Option<String>,
    /// The Service's port; needed only if it has several.
    pub port: Option<Port>,
    pub container: Option<String>,
    /// A strategic merge patch of the workload. Like the hook and the grace after it, it rolls out unmeasured.
    pub patch: Option<Value>,
    pub pre_stop: Option<Hook>,
    /// In whole seconds.
    pub grace: Option<Duration>,
    /// How long pods may take to turn ready; by default worked out from their probes.
    pub ready_timeout: Option<Duration>,
    /// Text that the container logs when its signal comes.
    pub signal_log: Option<String>,
}

impl Cluster {
    /// A workload that already runs, with nothing overridden.
    pub fn of(workload: Workload) -> Self {
        Self {
            manifests: Vec::new(),
            left_out: Vec::new(),
            namespace: None,
            workload,
            service: None,
            port: None,
            container: None,
            patch: None,
            pre_stop: None,
            grace: None,
            ready_timeout: None,
            signal_log: None,
        }
    }

    pub fn objects(&self) -> Vec<Value> {
        self.manifests.iter().map(|manifest| manifest.object.clone()).collect()
    }

    pub fn has_overrides(&self) -> bool {
        self.patch.is_some() || self.pre_stop.is_some() || self.grace.is_some()
    }
}

impl Workload {
    pub fn among<'a>(&self, objects: &'a [Value]) -> Option<&'a Value> {
        named(objects, &self.kind.to_string(), &self.name)
    }
}

/// As kubectl takes it: `deployment/web`, `deploy/web` or `deployments.apps/web`.
impl FromStr for Workload {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let Some((kind, name)) = typed.trim().split_once(['/', ' ']) else {
            return Err(format!("{} does not say its kind; write it as `deployment/NAME`", quoted(typed)));
        };
        let kind = match kind.to_lowercase().trim_end_matches(".apps").trim_end_matches(".v1") {
            "deployment" | "deployments" | "deploy" => WorkloadKind::Deployment,
            "statefulset" | "statefulsets" | "sts" => WorkloadKind::StatefulSet,
            "daemonset" | "daemonsets" | "ds" => WorkloadKind::DaemonSet,
            other => {
                let fix = advice(other, &["deployment", "statefulset", "daemonset"]);
                return Err(format!("{} is not a kind of workload; {fix}", quoted(kind)));
            }
        };
        Ok(Self { kind, name: parse_object_name(name.trim_matches([' ', '/']))? })
    }
}

/// A name goes into the paths of API calls, so nothing else may pass for one.
pub(super) fn parse_object_name(typed: &str) -> Result<String, String> {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_name = typed.len() <= 253 && typed.starts_with(is_edge) && typed.ends_with(is_edge);
    if is_name && typed.chars().all(|c| is_edge(c) || c == '-' || c == '.') {
        return Ok(typed.to_owned());
    }
    Err(format!("{} is not a Kubernetes name, which has only lower-case letters, digits, `-` and `.`", quoted(typed)))
}

#[derive(Debug, Clone, PartialEq, Eq, Display)]
pub enum Port {
    #[strum(to_string = "{0}")]
    Number(u16),
    #[strum(to_string = "{0}")]
    Name(String),
}

impl FromStr for Port {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let name = parse_object_name(typed).ok().filter(|name| name.contains(char::is_alphabetic)).map(Self::Name);
        let number = typed.parse().ok().filter(|number| *number != 0).map(Self::Number);
        number
            .or(name)
            .ok_or_else(|| format!("{} is not a port; give its name, or a number from 1 to 65535", quoted(typed)))
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Local {
    pub command: Vec<String>,
    pub directory: PathBuf,
    pub env: BTreeMap<String, Secret>,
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
