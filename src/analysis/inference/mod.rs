//! Where each request and stream belongs: at its proven pod, or for a loss with none, at its likely one.

mod evidence;
mod loss;
mod placement;
mod suspects;
mod timeline;

pub use evidence::{Death, PodEvidence};
pub use loss::{Loss, Lost, Symptom};
pub use placement::{Placement, StreamPlacement};
pub use timeline::Timeline;
