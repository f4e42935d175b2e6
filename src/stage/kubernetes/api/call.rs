//! Calls to the API server: each has a deadline, and an error that says what it was for.

use std::time::Duration;

use kube::core::Status;
use tokio::time::{Instant, sleep, timeout};

use crate::error::{Error, root_cause};
use crate::redact;

const DEADLINE: Duration = Duration::from_secs(10);
/// Long enough for an API server to restart.
const PERSISTENCE: Duration = Duration::from_secs(60);
pub const POLL: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
#[error("cannot {purpose}: {problem}")]
pub struct Failure {
    purpose: String,
    problem: String,
    /// The API server's answer, if it gave one.
    pub status: Option<Box<Status>>,
}

impl Failure {
    pub fn is(&self, code: u16) -> bool {
        self.status.as_ref().is_some_and(|status| status.code == code)
    }

    /// Whether the same call may work in a moment.
    pub fn may_pass(&self) -> bool {
        self.status.as_ref().is_none_or(|status| matches!(status.code, 429 | 500..))
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        if [400, 403, 422].into_iter().any(|code| failure.is(code)) {
            Self::Input(failure.to_string())
        } else {
            Self::Harness(failure.to_string())
        }
    }
}

/// `purpose` completes "cannot ...".
pub async fn call<T>(purpose: impl Into<String>, call: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
    let (problem, status) = match timeout(DEADLINE, call).await {
        Ok(Ok(answer)) => return Ok(answer),
        Ok(Err(kube::Error::Api(status))) => (status.message.clone(), Some(status)),
        Ok(Err(error)) => (root_cause(&error), None),
        Err(_) => (format!("the API server did not answer within {DEADLINE:?}"), None),
    };
    // An API server repeats the values that it refuses.
    Err(Failure { purpose: purpose.into(), problem: redact::text(&problem), status })
}

/// A missing object is no failure.
pub fn found<T>(answer: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match answer {
        Err(failure) if failure.is(404) => Ok(None),
        other => other.map(Some),
    }
}

/// For undoing, which must outlast a conflict or an API server that is away. `attempt` must be safe to repeat.
pub async fn persist<T, F: Future<Output = Result<T, Failure>>>(attempt: impl Fn() -> F) -> Result<T, Failure> {
    let deadline = Instant::now() + PERSISTENCE;
    loop {
        match attempt().await {
            // An API server that has just started refuses everything until it has read its roles.
            Err(failure) if (failure.may_pass() || failure.is(409) || failure.is(403)) && Instant::now() < deadline => {
                sleep(2 * POLL).await;
            }
            answer => return answer,
        }
    }
}
