//! Containers of times, which every part uses.

pub mod intervals;
pub mod latency;
