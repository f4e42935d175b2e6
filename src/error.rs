//! Every way in which a command can stop short, and the exit codes.

use std::process::ExitCode;

use crate::model::Verdict;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A message names the cause, and then the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Input(String),
    /// The harness or the cluster broke.
    #[error("{0}")]
    Harness(String),
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(match self {
            Self::Input(_) => 2,
            Self::Harness(_) => 4,
            Self::Interrupted => 130,
        })
    }
}

pub fn exit_code(verdict: Verdict) -> ExitCode {
    ExitCode::from(match verdict {
        Verdict::Pass => 0,
        Verdict::Fail => 1,
        Verdict::Inconclusive => 3,
    })
}

/// The last of a chain of errors, which says the most in the fewest words.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
