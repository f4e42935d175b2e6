//! A scenario, valid and with its defaults filled in.

mod step;
mod target;
mod traffic;

use std::time::Duration;

pub use step::{Action, DrainScope, Pick, Rollout, Step};
pub use target::{Agent, AgentNetwork, Cluster, Local, Manifest, Port, Target, Workload, WorkloadKind};
pub use traffic::{DnsCaching, Expect, Load, Pool, Route, Secret, Tls, Traffic};

use crate::model::Coverage;

#[derive(Debug, Clone, PartialEq)]
pub struct Scenario {
    pub name: String,
    pub target: Target,
    /// Never empty.
    pub traffic: Vec<Traffic>,
    pub steps: Vec<Step>,
    /// Each one parses as a gate. Never empty.
    pub gates: Vec<String>,
    pub require: Vec<Coverage>,
    pub warmup: Warmup,
    pub agent: Agent,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Warmup {
    /// How long a traffic that fails may take to come clean.
    pub timeout: Duration,
    /// The share of requests that may fail in a clean stretch, from 0 to 1.
    pub tolerate: f64,
}
