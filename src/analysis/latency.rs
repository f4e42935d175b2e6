//! Histograms of lengths of time.

use super::Latencies;
use crate::model::{Micros, SECOND};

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
