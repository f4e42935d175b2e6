//! What a scenario does while traffic runs.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::Secret;

#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub action: Action,
    /// By default worked out from the target's replicas, grace and probes.
    pub timeout: Option<Duration>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    Wait(Duration),
    Delete {
        pick: Pick,
        grace: Option<Duration>,
        force: bool,
    },
    Evict {
        pick: Pick,
        grace: Option<Duration>,
    },
    /// `force` and `delete_empty_dir_data` are kubectl's consents, needed for pods that are not the target's.
    Drain {
        node: Option<String>,
        scope: DrainScope,
        force: bool,
        delete_empty_dir_data: bool,
    },
    Rollout(Rollout),
    Scale {
        replicas: u32,
    },
    /// A command on the driver's host, run in the scenario's folder.
    Exec {
        command: Vec<String>,
        directory: PathBuf,
    },
    /// An unmeasured call from the driver's host, which must be answered with 2xx.
    Http {
        method: String,
        url: Secret,
        headers: Vec<(String, Secret)>,
        body: Option<Secret>,
    },
}

/// Which of the target's pods a step stops.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Pick {
    /// That many, oldest first.
    Count(u32),
    Pod(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumIter, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum DrainScope {
    Target,
    Node,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Rollout {
    Restart,
    /// For the named container; by default the target's.
    Image {
        image: String,
        container: Option<String>,
    },
    /// A strategic merge patch of the workload.
    Patch(serde_json::Value),
    Undo,
}

impl Action {
    /// The grace that it gives in place of a pod's own.
    pub fn grace(&self) -> Option<Duration> {
        match self {
            Self::Delete { force: true, .. } => Some(Duration::ZERO),
            Self::Delete { grace, .. } | Self::Evict { grace, .. } => *grace,
            _ => None,
        }
    }
}

impl fmt::Display for Pick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(1) => f.write_str("1 pod"),
            Self::Count(count) => write!(f, "{count} pods"),
            Self::Pod(name) => f.write_str(name),
        }
    }
}

/// A few words, the step's kind first. They hold no argument that could be a secret.
impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wait(length) => write!(f, "wait {}s", length.as_secs_f64()),
            Self::Delete { pick, force: true, .. } => write!(f, "delete {pick} by force"),
            Self::Delete { pick, .. } => write!(f, "delete {pick}"),
            Self::Evict { pick, .. } => write!(f, "evict {pick}"),
            Self::Drain { node, .. } => write!(f, "drain {}", node.as_deref().unwrap_or("the busiest node")),
            Self::Rollout(Rollout::Restart) => f.write_str("rollout restart"),
            Self::Rollout(Rollout::Image { image, .. }) => write!(f, "rollout of {image}"),
            Self::Rollout(Rollout::Patch(_)) => f.write_str("rollout of a patch"),
            Self::Rollout(Rollout::Undo) => f.write_str("rollout undo"),
            Self::Scale { replicas } => write!(f, "scale to {replicas}"),
            Self::Exec { command, .. } => write!(f, "exec {}", command.first().map_or("", String::as_str)),
            Self::Http { method, .. } => write!(f, "http {method}"),
        }
    }
}
