//! The third pass: counts, histograms and gates.

mod counts;
mod exposures;
mod gates;
mod jobs;
mod outage;
mod pod_phases;
mod profile;
mod retries;
mod retryable;
mod tally;
mod uncertain_ends;

pub use counts::{Counts, Generator, StreamCounts, TerminationTraffic, TrafficSummary, WarmUpFailure};
pub use exposures::{AbruptEnd, Exposed, Exposure};
pub use gates::{Caveat, GateResult, Observed};
pub use jobs::{GroupWork, JobCounts, WorkSummary};
pub use pod_phases::PodPhases;
pub use profile::{Profile, Slice};
pub use retryable::is_retryable;
pub use tally::Checks;
pub use uncertain_ends::UncertainEnd;
