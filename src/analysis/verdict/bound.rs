//! What a number of clean terminations prove.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CleanBound {
    pub terminations: usize,
    /// With 95% confidence, at most this share of terminations does harm, from 0 to 1.
    pub rate_at_most: f64,
}

impl CleanBound {
    pub fn of(terminations: usize) -> Self {
        Self { terminations, rate_at_most: 1.0 - 0.05_f64.powf(1.0 / terminations as f64) }
    }
}
