//! A scenario's steps, as far as they may be recorded and shown: with no argument that could be a secret.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString};

use super::{Micros, seconds};

/// The key that a step has in a scenario, and its name in a gate's filter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display, EnumIter, EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum StepKind {
    Rollout,
    Delete,
    Evict,
    Drain,
    Scale,
    Wait,
    Exec,
    Http,
    Upgrade,
    Rollback,
    Await,
}

impl StepKind {
    /// Whether that is what it is for. A command or a call may stop some too.
    pub fn stops_pods(self) -> bool {
        match self {
            Self::Wait | Self::Exec | Self::Http => false,
            Self::Delete | Self::Evict | Self::Drain | Self::Scale => true,
            Self::Rollout | Self::Upgrade | Self::Rollback | Self::Await => true,
        }
    }

    /// Whether the workload's update strategy sets the pace.
    pub fn rolls_out(self) -> bool {
        match self {
            Self::Rollout | Self::Upgrade | Self::Rollback => true,
            Self::Delete | Self::Evict | Self::Drain | Self::Scale => false,
            Self::Wait | Self::Exec | Self::Http | Self::Await => false,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StepFacts {
    Wait(Micros),
    Delete { pick: Pick, force: bool },
    Evict { pick: Pick },
    Drain { node: Option<String> },
    Restart,
    NewImage(String),
    Patch,
    Undo,
    Scale { replicas: u32 },
    Exec { program: String },
    Http { method: String },
    Upgrade,
    Rollback,
    Await,
}

/// Which of the target's pods a step stops.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Pick {
    /// That many, oldest first.
    Count(u32),
    Pod(String),
}

impl StepFacts {
    pub fn kind(&self) -> StepKind {
        match self {
            Self::Wait(_) => StepKind::Wait,
            Self::Delete { .. } => StepKind::Delete,
            Self::Evict { .. } => StepKind::Evict,
            Self::Drain { .. } => StepKind::Drain,
            Self::Restart | Self::NewImage(_) | Self::Patch | Self::Undo => StepKind::Rollout,
            Self::Scale { .. } => StepKind::Scale,
            Self::Exec { .. } => StepKind::Exec,
            Self::Http { .. } => StepKind::Http,
            Self::Upgrade => StepKind::Upgrade,
            Self::Rollback => StepKind::Rollback,
            Self::Await => StepKind::Await,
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

/// The step's label, which starts with its kind.
impl fmt::Display for StepFacts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.kind())?;
        match self {
            Self::Wait(length) => write!(f, "{}s", seconds(*length)),
            Self::Delete { pick, force: true } => write!(f, "{pick} by force"),
            Self::Delete { pick, force: false } | Self::Evict { pick } => write!(f, "{pick}"),
            Self::Drain { node } => f.write_str(node.as_deref().unwrap_or("the busiest node")),
            Self::Restart => f.write_str("restart"),
            Self::NewImage(image) => write!(f, "of {image}"),
            Self::Patch => f.write_str("of a patch"),
            Self::Undo => f.write_str("undo"),
            Self::Scale { replicas } => write!(f, "to {replicas}"),
            Self::Exec { program } => f.write_str(program),
            Self::Http { method } => f.write_str(method),
            Self::Upgrade | Self::Rollback => f.write_str("of the release"),
            Self::Await => f.write_str("a stop"),
        }
    }
}
