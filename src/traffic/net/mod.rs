//! Everything beneath the protocols: where to connect, from which port, and what was seen on the socket.

mod census;
mod connection;
#[cfg_attr(not(target_os = "linux"), path = "no_conntrack.rs")]
mod conntrack;
mod dns;
mod frames;
#[cfg(target_os = "linux")]
mod netlink;
mod ports;
mod route;
mod socket;
mod tls;
mod verifier;
mod wire;

pub use census::Census;
pub use connection::ConnectionState;
pub use route::Router;
pub use socket::{SocketOptions, Sockets, UNACKNOWLEDGED};
pub use tls::Tls;
#[cfg(test)]
pub use tls::provider;
pub use wire::{Io, Wire, secure, tcp};
