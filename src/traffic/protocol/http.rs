//! A plain request, over either version of HTTP. It is good if the whole response comes, with an expected status.

use super::channel::{self, Response};
use crate::history::Note;
use crate::traffic::attempt::Attempt;
use crate::traffic::failure::Failure;

pub async fn exchange(attempt: &mut Attempt<'_>) -> Result<(), Failure> {
    let mut response = channel::send(attempt, None, None).await?;
    let status = check_status(attempt, &response);
    let body = async {
        while response.piece().await?.is_some() {}
        response.trailers().await.map(drop)
    };
    // The body is read even after a bad status, so that the connection can be used again.
    status.and(body.await)
}

pub fn check_status(attempt: &mut Attempt<'_>, response: &Response) -> Result<(), Failure> {
    let status = response.head.status;
    attempt.record.status = Some(status.as_u16());
    if !attempt.flow.traffic.expect.allows(status.as_u16()) {
        return Err(Failure::http_status(status));
    }
    if response.is_unframed() {
        attempt.flow.world.note(Note::UnframedBodies { traffic: attempt.flow.id });
    }
    Ok(())
}
