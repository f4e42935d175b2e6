//! Histograms of lengths of time.

use hdrhistogram::Histogram;

use crate::model::{Micros, SECOND};

/// Microseconds from the scheduled time. They grow as needed, so any two can be added.
pub type Latencies = Histogram<u64>;

/// Significant figures: the first for what is reported and gated, the second where there are histograms by the thousand.
pub const FINE: u8 = 3;
pub const COARSE: u8 = 2;

/// It bounds a histogram's size, whatever a history holds.
const LONGEST: Micros = 7 * 24 * 3600 * SECOND;

pub fn empty(figures: u8) -> Latencies {
    Latencies::new(figures).expect("a histogram can have up to five significant figures")
}

pub fn record(latencies: &mut Latencies, length: Micros) {
    *latencies += length.clamp(0, LONGEST).unsigned_abs();
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Percentiles {
    pub count: u64,
    pub p50: Micros,
    pub p90: Micros,
    pub p99: Micros,
    pub p999: Micros,
    pub max: Micros,
}

impl Percentiles {
    pub fn of(latencies: &Latencies) -> Option<Self> {
        let at = |quantile| latencies.value_at_quantile(quantile) as Micros;
        (!latencies.is_empty()).then(|| Self {
            count: latencies.len(),
            p50: at(0.5),
            p90: at(0.9),
            p99: at(0.99),
            p999: at(0.999),
            max: latencies.max() as Micros,
        })
    }
}
