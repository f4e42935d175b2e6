//! A scenario, valid and with its defaults filled in.

mod agent;
mod excerpt;
mod fields;
mod files;
mod keys;
mod limits;
mod load;
mod manifest;
mod payload;
mod read;
mod root;
mod schema;
mod step;
mod store;
mod target;
#[cfg(test)]
mod tests;
mod text;
mod traffic;
mod units;
mod variant;
mod warmup;
mod write;
mod yaml;

pub use agent::AgentNetwork;
#[cfg(test)]
pub use manifest::read_manifests;
pub use manifest::{Manifest, read_manifest_path};
pub use payload::{Expect, GrpcCall, HEALTH_CHECK, HEALTH_WATCH, Head, HttpRequest, Messages, Payload, TransferRates};
pub use read::parse_protocol;
pub use root::Scenario;
pub use schema::json_schema;
pub use step::{Action, DrainScope, Rollout, Step};
pub use target::{Cluster, Local, Port, Target, parse_hook};
pub use text::decode_text;
pub use traffic::{DnsCaching, Load, Pool, Role, Route, Secret, Tls, Traffic};
pub use units::{parse_duration, parse_rate};

use crate::model::suggest;
pub use crate::model::{Pick, Workload, WorkloadKind};
