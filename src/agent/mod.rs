//! Traffic from inside a pod: the agent, its image, and the driver's link to it.

mod fleet;
pub mod image;
mod message;
mod packets;
mod remote;
mod serve;
#[cfg(test)]
mod tests;

pub use fleet::merge;
pub use packets::{Ledger, join};
pub use remote::{Dial, Pipe, RemoteAgent, Undialable};
pub use serve::{attach, serve};

/// Where `serve` listens and `attach` connects: in a volume of the pod, so that no network port is open.
pub const SOCKET_FOLDER: &str = "/run/draingauge";
