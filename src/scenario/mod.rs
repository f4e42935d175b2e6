//! A scenario, valid and with its defaults filled in.

mod keys;
mod limits;
mod load;
mod manifest;
mod read;
mod schema;
mod secrets;
mod step;
mod suggest;
mod target;
#[cfg(test)]
mod tests;
mod text;
mod traffic;
mod units;
mod variant;
mod write;
mod yaml;

use std::time::Duration;

#[cfg(test)]
pub use manifest::read_manifests;
pub use manifest::{Manifest, read_manifest_path};
pub use read::{parse_hook, parse_protocol};
pub use schema::json_schema;
pub use step::{Action, DrainScope, Rollout, Step};
pub use target::{Agent, AgentNetwork, Cluster, Local, Port, Target};
pub use text::decode_text;
pub use traffic::{DnsCaching, Expect, Load, Pool, Route, Secret, Tls, Traffic};
pub use units::{parse_duration, parse_rate};

use crate::model::{Coverage, Gate};
pub use crate::model::{Pick, Workload, WorkloadKind};

#[derive(Debug, Clone, PartialEq)]
pub struct Scenario {
    pub name: String,
    pub target: Target,
    /// Never empty.
    pub traffic: Vec<Traffic>,
    pub steps: Vec<Step>,
    /// With the default gates that stay. Never empty.
    pub gates: Vec<Gate>,
    pub require: Vec<Coverage>,
    pub warmup: Warmup,
    pub agent: Agent,
}

impl Scenario {
    /// Takes the steps `rounds` times. A gate on a step's number must follow, or later rounds would go unjudged.
    pub fn repeat(&mut self, rounds: usize) {
        for gate in &mut self.gates {
            gate.repeat(self.steps.len(), rounds);
        }
        self.steps = std::iter::repeat_n(&self.steps, rounds).flatten().cloned().collect();
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Warmup {
    /// How long a traffic that fails may take to come clean.
    pub timeout: Duration,
    /// The share of requests that may fail in a clean stretch, from 0 to 1.
    pub tolerate: f64,
}
