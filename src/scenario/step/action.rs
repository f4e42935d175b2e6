//! What a scenario does while traffic runs.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use super::release::Upgrade;
use crate::model::{Pick, StepFacts, micros};
use crate::scenario::keys::{Key, Shape, public};
use crate::scenario::secret::Secret;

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
    Upgrade(Upgrade),
    /// To the release's previous revision.
    Rollback,
    /// Someone else stops the pods.
    Await,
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

/// Every step takes it, among its own keys or beside them.
pub const TIMEOUT: Key =
    public("timeout", Shape::Duration, "The step's deadline. Default: from the replicas, grace period and probes.");

impl Action {
    /// The grace period that it gives in place of a pod's own.
    pub fn grace(&self) -> Option<Duration> {
        match self {
            Self::Delete { force: true, .. } => Some(Duration::ZERO),
            Self::Delete { grace, .. } | Self::Evict { grace, .. } => *grace,
            Self::Wait(_)
            | Self::Drain { .. }
            | Self::Rollout(_)
            | Self::Scale { .. }
            | Self::Exec { .. }
            | Self::Http { .. }
            | Self::Upgrade(_)
            | Self::Rollback
            | Self::Await => None,
        }
    }

    pub fn facts(&self) -> StepFacts {
        match self {
            Self::Wait(length) => StepFacts::Wait(micros(*length)),
            Self::Delete { pick, force, .. } => StepFacts::Delete { pick: pick.clone(), force: *force },
            Self::Evict { pick, .. } => StepFacts::Evict { pick: pick.clone() },
            Self::Drain { node, .. } => StepFacts::Drain { node: node.clone() },
            Self::Rollout(Rollout::Restart) => StepFacts::Restart,
            Self::Rollout(Rollout::Image { image, .. }) => StepFacts::NewImage(image.clone()),
            Self::Rollout(Rollout::Patch(_)) => StepFacts::Patch,
            Self::Rollout(Rollout::Undo) => StepFacts::Undo,
            Self::Scale { replicas } => StepFacts::Scale { replicas: *replicas },
            Self::Exec { command, .. } => StepFacts::Exec { program: command.first().cloned().unwrap_or_default() },
            Self::Http { method, .. } => StepFacts::Http { method: method.clone() },
            Self::Upgrade(_) => StepFacts::Upgrade,
            Self::Rollback => StepFacts::Rollback,
            Self::Await => StepFacts::Await,
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.facts().fmt(f)
    }
}
