//! Whether each gate holds: true, false or undecidable.

mod gauge;
mod jobs;
mod reading;
mod result;
mod terminations;

pub use gauge::Gauge;
pub use result::{Caveat, GateResult, Observed};
