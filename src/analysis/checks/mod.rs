//! The third pass: counts, histograms and gates.

mod counts;
mod gates;
mod outage;
mod profile;
mod tally;
mod uncertain_ends;

pub use counts::{Counts, Generator, StreamCounts, TerminationTraffic, TrafficSummary, WarmUpFailure};
pub use gates::{Caveat, GateResult, Observed};
pub use profile::{Profile, Slice};
pub use tally::Checks;
pub use uncertain_ends::UncertainEnd;
