//! The failures that common clients hide, by sending the request again.

use crate::analysis::inference::{Loss, Timeline};
use crate::analysis::terminations::LONG;
use crate::history::Request;
use crate::model::{HEALTH_CHECK, Outcome, SECOND};

/// RFC 9110, 9.2.2.
const IDEMPOTENT: [&str; 6] = ["GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"];

/// Whether it is an idempotent request that crossed the close of an idle connection.
pub fn is_retryable(timeline: &Timeline, request: &Request) -> bool {
    let traffic = timeline.facts.traffic(request.traffic);
    let Some(loss) = traffic.and_then(|traffic| Loss::of_request(request, traffic)) else { return false };
    // A server that is busy shutting down makes a quick request wait. A slow one that has waited was work in flight.
    let is_quick = (1..LONG / 2).contains(&timeline.evidence.traffic[usize::from(request.traffic)].usual);
    let met_a_close = matches!(request.outcome, Outcome::Reset | Outcome::Closed)
        && loss.is_reused()
        && request.first_byte.is_none()
        && loss.age() < if is_quick { SECOND } else { LONG };
    let stop = || timeline.stops[timeline.place(request).pod?].as_ref();
    (IDEMPOTENT.contains(&loss.traffic.method.as_str()) || loss.traffic.path == HEALTH_CHECK)
        && (met_a_close || (is_quick && stop().is_some_and(|stop| loss.met_grpcs_shutdown(stop))))
}
