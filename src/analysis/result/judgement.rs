//! The parts of a verdict.

use serde::{Deserialize, Serialize};

use super::PodId;
use crate::model::{Cause, Coverage};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GateResult {
    /// As the scenario wrote it.
    pub gate: String,
    /// Missing if it is undecidable.
    pub holds: Option<bool>,
    /// What was measured, as `47 of 2,400 requests failed`, or why nothing was.
    pub observed: String,
}

/// A reason why a run cannot pass.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    /// A sentence.
    pub reason: String,
    /// A sentence on what to change. Empty if the reason says it.
    pub change: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub cause: Cause,
    /// What happened, in this run's numbers.
    pub evidence: String,
    pub fix: String,
    /// Where a setting is the fix: a strategic merge patch of the workload, or scenario keys on the local stage.
    pub yaml: Option<String>,
    pub harms: Harms,
    /// The pods at which the harm was done, as far as they are known.
    pub pods: Vec<PodId>,
    /// For `undetermined`, the causes that fit.
    pub candidates: Vec<Cause>,
}

/// Each harm of a run is counted in exactly one finding.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Harms {
    pub failed: u64,
    pub cut: u64,
    pub killed: u64,
    pub crashed: u64,
    pub blocked_steps: u64,
}

impl Harms {
    pub fn total(self) -> u64 {
        self.failed + self.cut + self.killed + self.crashed + self.blocked_steps
    }
}

/// Something that the run did not put to the test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Untested {
    /// Missing for what is no kind of coverage: the shutdown of a release that the run shipped.
    pub coverage: Option<Coverage>,
    /// What was not tested, and how to test it.
    pub text: String,
}

/// What a number of clean terminations prove.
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

impl std::fmt::Display for CleanBound {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let subject = match self.terminations {
            1 => "1 clean termination bounds".to_string(),
            count => format!("{count} clean terminations bound"),
        };
        let decimals = usize::from(self.rate_at_most < 0.1);
        let percent = self.rate_at_most * 100.0;
        write!(f, "{subject} the share of harmful ones to {percent:.decimals$}% (95% confidence)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nine_clean_terminations_bound_the_rate_only_to_28_percent() {
        assert_eq!(
            CleanBound::of(9).to_string(),
            "9 clean terminations bound the share of harmful ones to 28% (95% confidence)"
        );
    }
}
