//! What runs in a container, and what it prints.

use serde::{Deserialize, Serialize};

use crate::model::{Micros, Server};

/// How a container's server was started: from its processes on the local stage, and elsewhere from its command.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Launch {
    /// The programs above the server, from the one that gets the stop signal down.
    pub wrappers: Vec<String>,
    /// The program that holds the port, where processes can be seen and it has a wrapper.
    pub program: Option<String>,
    /// Whether it still ran when one of its wrappers had exited. Missing if that could not be seen.
    pub outlived: Option<bool>,
    /// Set if the stop signal itself ended the main process, which cannot happen to a container's PID 1.
    pub died_of_signal: Option<SignalDeath>,
    /// For advice alone.
    pub servers: Vec<Server>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum SignalDeath {
    /// The kernel showed that the process had no handler.
    Unhandled,
    /// A handler raised the signal again. Node and Go do so for a program with none, and some servers after a drain.
    Raised,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct LogLine {
    pub at: Micros,
    pub container: String,
    pub text: String,
}

/// A pod that the Service sends traffic to, and that the workload does not own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stray {
    pub uid: String,
    pub pod: String,
    pub address: std::net::SocketAddr,
    /// Its controller, as `Job migrate`.
    pub owner: Option<String>,
}
