//! From the tree of a file to a valid traffic group.

mod grpc;
pub mod http;
mod payload;
mod route;
pub mod traffic;

pub use traffic::parse_protocol;

use super::fields::{self, label};
use super::files as secret;
