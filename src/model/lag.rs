//! How long routing goes on sending new connections to a pod that has turned unready.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter};

use super::{MILLISECOND, Micros, SECOND};

/// kube-proxy syncs at most once a second, so any deletion can wait that long, whatever one run shows.
pub const KUBE_PROXY_SYNC: Micros = SECOND;
/// The longest that kube-proxy took on kind, its sync included.
pub const KUBE_PROXY_LAG: Micros = 1300 * MILLISECOND;

/// The lag that a scenario asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum RoutingLag {
    Of(Micros),
    Preset(LagPreset),
}

/// docs/lag.md gives the source of each figure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display, EnumIter)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LagPreset {
    Gke,
    GcpLb,
    AwsAlb,
    AwsNlb,
}

impl LagPreset {
    pub fn length(self) -> Micros {
        match self {
            Self::Gke => 10 * SECOND,
            Self::GcpLb => 40 * SECOND,
            Self::AwsAlb => 45 * SECOND,
            Self::AwsNlb => 120 * SECOND,
        }
    }
}

impl RoutingLag {
    pub fn length(self) -> Micros {
        match self {
            Self::Of(length) => length,
            Self::Preset(preset) => preset.length(),
        }
    }
}
