//! The rules of safety, and runs in which the harness itself is hurt.
//!
//! Tests in a module named `slow` run under `scripts/test --full`.

pub mod access;
mod faults;
mod neighbours;
mod ownership;
pub mod relay;
pub mod running;
mod secrets;
mod signals;
