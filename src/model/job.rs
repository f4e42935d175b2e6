//! Words for work: jobs that are accepted now and done later.

use serde::{Deserialize, Serialize};

/// It has 15 digits, so it is text, an SQL `bigint` and an exact number in JavaScript or a spreadsheet alike.
pub type JobId = u64;

/// The ids of one run share their first six digits.
pub const JOBS_IN_A_RUN: u64 = 1_000_000_000;

/// What is learned of a job after it was sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Milestone {
    Queued,
    Started,
    Done,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum JobState {
    /// Nothing acknowledged it, so nothing owes it.
    Unaccepted,
    Done,
    /// Done more than once.
    Repeated,
    Lost,
    /// The broker still had it at the deadline.
    Queued,
    /// It was not done by the deadline, and may yet be, or may have been unseen.
    Unknown,
}
