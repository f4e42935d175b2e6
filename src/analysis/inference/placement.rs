//! Where a record belongs.

use crate::analysis::events::PodId;
use crate::model::{Attribution, Micros, Phase};

/// Where one request belongs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placement {
    pub pod: Option<PodId>,
    pub attribution: Attribution,
    /// When it was sent.
    pub phase: Phase,
    pub phase_ended: Phase,
    /// From its pod's deletion to when it was sent: negative before it.
    pub since_deleted: Option<Micros>,
    pub since_signal: Option<Micros>,
    /// The last step that started before it ended, as a position in `run.steps`.
    pub step: Option<usize>,
    /// False in the warm-up.
    pub judged: bool,
    /// False if the generator stalled while it ran, or for a stream, as it ended.
    pub trusted: bool,
}

/// Where one stream belongs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StreamPlacement {
    /// `phase` is of its opening; `since_deleted` and `since_signal` run to its end.
    pub place: Placement,
    /// Missing if the client ended it, or its slot never worked again.
    pub reconnect: Option<Reconnect>,
}

/// The stream that took an ended one's place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Reconnect {
    /// From the end of the one until the other worked.
    pub gap: Micros,
    pub pod: Option<PodId>,
    /// Whether that pod was already terminating. Missing if it is not known.
    pub on_dying_pod: Option<bool>,
}
