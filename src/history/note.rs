//! What the generator or a stage noticed, and the user should know.

use serde::{Deserialize, Serialize};

use super::TrafficId;
use crate::model::Server;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Note {
    /// Responses had neither a length nor chunks, so only the connection's close marks their end.
    UnframedBodies {
        traffic: TrafficId,
    },
    /// Pods that had been serving answered that many gRPC health checks with another status.
    NotServing {
        traffic: TrafficId,
        count: u64,
    },
    ConntrackMissedSome,
    /// Source ports were too scarce to rest, so the generator ended its connections with a reset.
    ResetAfterResponses,
    FewDescriptors {
        allowed: u64,
        needed: u64,
    },
    AgentStreamResumed {
        error: String,
    },
    LogUnreadable {
        error: String,
    },
    /// The container has variables from a Secret that the run has not seen.
    LogWithheld {
        container: String,
        secret: String,
    },
    /// From a `Server` header.
    Server(Server),
    SignalNotLogged {
        pod: String,
    },
    /// Helm hooks that an install would not run, each as its kind, its name and its events.
    HooksLeftOut {
        objects: Vec<String>,
    },
    /// Format 1 stored its notes as sentences.
    Sentence(String),
}
