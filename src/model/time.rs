//! The run's clock.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

/// Microseconds: a length of time, or a time on the run's clock, which starts when the driver does.
pub type Micros = i64;

pub const MILLISECOND: Micros = 1_000;
pub const SECOND: Micros = 1_000_000;

pub fn micros(duration: Duration) -> Micros {
    Micros::try_from(duration.as_micros()).unwrap_or(Micros::MAX)
}

/// A negative length is no time at all.
pub fn duration(micros: Micros) -> Duration {
    Duration::from_micros(micros.max(0).unsigned_abs())
}

pub fn seconds(micros: Micros) -> f64 {
    micros as f64 / SECOND as f64
}

pub fn milliseconds(micros: Micros) -> f64 {
    micros as f64 / MILLISECOND as f64
}

/// The earliest and the latest time at which something can have happened.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bounds {
    pub earliest: Micros,
    pub latest: Micros,
}

impl Bounds {
    pub fn exactly(at: Micros) -> Self {
        Self { earliest: at, latest: at }
    }

    pub fn widened(self, by: Micros) -> Self {
        Self { earliest: self.earliest - by, latest: self.latest + by }
    }

    pub fn middle(self) -> Micros {
        self.earliest.midpoint(self.latest)
    }
}

/// Reads the run's clock from this host's monotonic one.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    anchor: Instant,
    at_anchor: Micros,
}

impl Clock {
    pub fn start() -> Self {
        Self { anchor: Instant::now(), at_anchor: 0 }
    }

    /// The clock that reads `by` more than this one.
    pub fn shifted(self, by: Micros) -> Self {
        Self { at_anchor: self.at_anchor + by, ..self }
    }

    pub fn now(&self) -> Micros {
        self.at_anchor + micros(self.anchor.elapsed())
    }

    pub fn instant(&self, at: Micros) -> Instant {
        self.anchor + duration(at - self.at_anchor)
    }
}
