//! What the events of a history say of pods, endpoints and steps, before any traffic is read.

mod endpoints;
mod facts;
mod jobs;
mod pod;
mod proxy;

pub use facts::{Facts, Refusal, Span, StepSpan};
pub use jobs::{Sent, Sighting};
pub use pod::{Lapse, PodFacts, PodId, Probed, Reported};
