//! The product's words as types.

mod cause;
mod gate;
mod hook;
mod kubelet;
mod moment;
mod request;
mod time;
mod verdict;

pub use cause::Cause;
pub use gate::{DEFAULT_GATES, Gate, Limit, Measure, in_every_round, unknown};
pub use hook::Hook;
pub use kubelet::{DEFAULT_GRACE, LEAST_AFTER_SIGNAL};
pub use moment::{Moment, MomentKind, Source};
pub use request::{Attribution, Outcome, Phase, Protocol, Reuse};
pub use time::{Bounds, Clock, MILLISECOND, Micros, SECOND, duration, micros, milliseconds, seconds};
pub use verdict::{Coverage, Verdict};
