//! Where each request and stream belongs: at its proven pod, or for a loss with none, at its likely one.

mod elimination;
mod evidence;
mod loss;
mod placement;
mod pulse;
mod suspects;
mod timeline;
mod work;

pub use elimination::{Unproven, leads_to_service};
pub use evidence::{Death, PodEvidence};
pub use loss::{Loss, Lost, Symptom};
pub use placement::{Placement, StreamPlacement};
pub use pulse::PROMPT;
pub use timeline::Timeline;
pub use work::{Job, PodWork, Tie, Unsettled};
