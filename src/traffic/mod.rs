//! Sends a scenario's traffic and records what became of it.
//!
//! The generator has one thread. Whatever is under way writes its own record when it is dropped, so that no way of
//! stopping can lose one.

mod across;
mod attempt;
mod failure;
mod flow;
mod generator;
mod group;
mod hold;
mod late;
mod login;
mod net;
mod pacer;
mod plan;
mod pool;
mod preflight;
mod probe;
mod protocol;
mod silence;
mod stream;
mod supply;
#[cfg(test)]
mod tests;
mod work;
mod world;

pub use generator::spawn;
pub use plan::{Command, Destination, Handle, HoldOrder, Plan, Probe, Share, Sigterm};
pub use work::Asking;
