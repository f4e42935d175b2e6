//! Sends a scenario's traffic and records what became of it.

mod plan;

pub use plan::{Command, Destination, Handle, Plan, Probe, Share};
