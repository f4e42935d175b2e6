//! Each pod's termination: its moments with their bounds, its phases, and what an exchange with it put to the test.

pub mod coverage;
mod date;
mod evidence;
mod exit;
mod fate;
mod holding;
mod listener;
mod phases;
mod sightings;
mod signal;
mod termination;

pub use coverage::LONG;
pub use date::{ROUTING_LEAD, termination};
pub use phases::{Phases, PodLife};
pub use sightings::Sightings;
pub use termination::{ContainerStop, Crash, Fate, Holding, Termination, Untold};
