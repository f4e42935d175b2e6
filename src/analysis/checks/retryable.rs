//! The failures that common clients hide, by sending the request again.

use crate::analysis::inference::Timeline;
use crate::analysis::terminations::LONG;
use crate::history::Request;
use crate::model::{Outcome, SECOND};

/// RFC 9110, 9.2.2.
const IDEMPOTENT: [&str; 6] = ["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"];

/// Whether it is an idempotent request that crossed the close of an idle connection.
pub fn is_retryable(timeline: &Timeline, request: &Request) -> bool {
    let met_a_close = matches!(request.outcome, Outcome::Reset | Outcome::Closed)
        && request.connection.is_some_and(|connection| connection.reused)
        && request.first_byte.is_none();
    let Some(traffic) = timeline.facts.traffic(request.traffic).filter(|_| met_a_close) else { return false };
    // A server that is busy shutting down makes a quick request wait. A slow one that has waited was work in flight.
    let is_quick = (1..LONG / 2).contains(&timeline.evidence.traffic[usize::from(request.traffic)].usual);
    let had_just_left = request.finished - request.began() < if is_quick { SECOND } else { LONG };
    had_just_left && IDEMPOTENT.contains(&traffic.method.as_str())
}
