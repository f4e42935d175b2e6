//! The sentences for what the analysis and the advice say as types. No text is escaped here.

mod doubts;
mod evidence;
mod exposures;
pub mod figures;
mod finding;
mod fixes;
mod gates;
mod harms;
pub mod manual;
mod proven;
mod remarks;
mod routes;
mod undetermined;
mod untested;
pub mod work;
mod work_doubts;

use figures::{counted, number};
pub use proven::{also_needed, proven};
pub use untested::holding;

use super::summary::{Doubt, Exposure, Finding, GateResult, Untested};
use crate::analysis::{self, Analysis, CleanBound};
use crate::model::Verdict;

/// The reason for the verdict.
pub fn headline(analysis: &Analysis) -> String {
    let terminations = counted(analysis.terminations.len() as u64, "termination");
    let requests = counted(analysis.judged.scheduled, "request");
    match (analysis.verdict, analysis.doubts.first(), analysis.judged.failed) {
        (Verdict::Fail, ..) => gates::broken(analysis),
        (_, Some(first), _) => doubts::doubt(first, analysis).reason,
        _ if let Some(rest) = work::passed(analysis) => format!("Every gate holds over {terminations}{rest}"),
        (_, None, 0) => format!("Every gate holds over {terminations}: none of {requests} failed."),
        (_, None, failed) if failed == exposures::retryable(analysis) => format!(
            "Every gate holds over {terminations}: none of {requests} failed but {} that a client would resend.",
            number(failed)
        ),
        (_, None, failed) => {
            format!("Every gate holds over {terminations}, though {} of {requests} failed.", number(failed))
        }
    }
}

pub fn gates(analysis: &Analysis) -> Vec<GateResult> {
    let gate = |it: &analysis::GateResult| GateResult {
        gate: it.gate.to_string(),
        holds: it.holds,
        observed: gates::observed(it, analysis),
    };
    analysis.gates.iter().map(gate).collect()
}

pub fn findings(analysis: &Analysis) -> Vec<Finding> {
    analysis.findings.iter().map(|it| finding::finding(it, analysis)).collect()
}

pub fn exposures(analysis: &Analysis) -> Vec<Exposure> {
    analysis.exposures.iter().map(|exposure| exposures::exposure(exposure, analysis)).collect()
}

pub fn doubts(analysis: &Analysis) -> Vec<Doubt> {
    analysis.doubts.iter().map(|doubt| doubts::doubt(doubt, analysis)).collect()
}

pub fn untested(analysis: &Analysis) -> Vec<Untested> {
    analysis.untested.iter().map(|untested| untested::untested(*untested, &analysis.run)).collect()
}

pub fn notes(analysis: &Analysis) -> Vec<String> {
    let mut notes: Vec<_> = analysis.remarks.iter().map(|remark| remarks::remark(remark, analysis)).collect();
    notes.dedup();
    notes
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
