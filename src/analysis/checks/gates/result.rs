//! What became of a gate.

use crate::analysis::checks::uncertain_ends::UncertainEnd;
use crate::analysis::events::PodId;
use crate::model::{Gate, Micros};

#[derive(Debug, Clone, PartialEq)]
pub struct GateResult {
    pub gate: Gate,
    /// Missing if it is undecidable.
    pub holds: Option<bool>,
    pub observed: Observed,
    pub caveat: Option<Caveat>,
}

/// What was measured, or why nothing was. `of` counts the requests, streams or terminations that the gate let through.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Observed {
    NoStreams,
    NoHolds,
    NoTraffic,
    /// `open` counts the jobs that may end either way.
    Jobs {
        hits: u64,
        open: u64,
        of: u64,
    },
    /// The longest delay of any job. It has no upper bound while one is open.
    Delay {
        least: Micros,
        most: Option<Micros>,
        of: u64,
    },
    NothingMatched,
    /// Those that the analysis lists.
    Exposures,
    Count {
        hits: u64,
        of: u64,
    },
    Length {
        length: Micros,
        of: u64,
    },
    /// A stream had not reconnected when the run ended.
    StillDown {
        so_far: Micros,
    },
    /// `has_status` says whether some of the unknown ones left a status, which does not tell.
    Pods {
        hits: u64,
        unknown: u64,
        has_status: bool,
        of: u64,
    },
    BrokenBy {
        pod: PodId,
        length: Micros,
    },
    /// A pod's length is known only within bounds that allow both answers.
    Between {
        pod: PodId,
        least: Micros,
        most: Micros,
    },
    UnknownFor {
        pod: PodId,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caveat {
    /// The gate holds only if these ends were as good as they looked.
    UncertainEnds(UncertainEnd, u64),
    /// The gate turns on records that may not count: their phase is not certain, or the generator had stalled.
    UncertainRecords,
    /// The gate is broken without such records, and the figure leaves them out.
    OnlyCertainRecords,
}
