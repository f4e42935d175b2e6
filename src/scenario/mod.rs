//! A scenario, valid and with its defaults filled in.

mod agent;
mod confine;
mod excerpt;
mod fields;
mod files;
mod http;
mod keys;
mod lag;
mod limits;
mod load;
mod manifest;
mod root;
mod schema;
mod secret;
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
mod yaml;

pub use agent::{AgentNetwork, Observe};
pub use lag::{dial_late, parse_lag};
#[cfg(test)]
pub use manifest::read_manifests;
pub use manifest::{Manifest, read_manifest_path, read_rendered};
pub use root::Scenario;
pub use schema::json_schema;
pub use secret::Secret;
pub use step::{Action, DrainScope, Rollout, Step, Upgrade};
pub use target::{Cluster, Installer, Local, Port, Release, Target, helm_program, parse_hook};
pub use text::{decode_text, read_standard_input};
pub use traffic::{
    AmqpMessage, Channel, Definition, DnsCaching, Expect, ExpectBody, Finder, Head, Load, Login, Pattern, Payload,
    RedisCommand, Role, Route, Source, Syntax, Table, Take, Tls, Traffic, TransferRates, Variable, Vars, Witness,
    number_jobs, parse_protocol,
};
#[cfg(test)]
pub use traffic::{GrpcCall, HttpRequest, Messages, Pool};
pub use units::{parse_duration, parse_rate};

pub use crate::model::{Pick, Workload};
pub use warmup::Warmup;
