//! A plain request, over either version of HTTP. It is good if the whole response comes, with an expected status
//! and body.

use super::Reply;
use super::channel::{self, Response};
use super::expectation::{self, WINDOW};
use crate::history::Note;
use crate::model::Outcome;
use crate::traffic::attempt::Attempt;
use crate::traffic::failure::Failure;
use crate::traffic::flow::Flow;

pub async fn exchange(attempt: &mut Attempt<'_>) -> Result<(), Failure> {
    let mut response = channel::send(attempt, None, None).await?;
    let status = check_status(attempt, &response);
    let template = attempt.template();
    let mut reading = template.expectation.as_ref().map(|expectation| expectation.read(&template.values));
    let body = async {
        while let Some(piece) = response.piece().await? {
            if let Some(reading) = &mut reading {
                reading.feed(&piece);
            }
        }
        response.trailers().await.map(drop)
    };
    // The body is read even after a bad status, so that the connection can be used again.
    status.and(body.await)?;
    check_end(attempt.flow, &response)?;
    reading.map_or(Ok(()), |reading| reading.finish())
}

pub async fn fetch(attempt: &mut Attempt<'_>) -> Result<Reply, Failure> {
    let mut response = channel::send(attempt, None, None).await?;
    check_status(attempt, &response)?;
    let mut body = Vec::new();
    while body.len() <= WINDOW
        && let Some(piece) = response.piece().await?
    {
        body.extend_from_slice(&piece);
    }
    Ok(Reply { headers: response.head.headers, json: Vec::from_iter(expectation::parse(&body)) })
}

/// The whole body of a successful response.
pub async fn download(attempt: &mut Attempt<'_>, limit: usize) -> Result<Vec<u8>, Failure> {
    let (mut response, mut body) = (channel::send(attempt, None, None).await?, Vec::new());
    if !response.head.status.is_success() {
        return Err(Failure::http_status(response.head.status));
    }
    while let Some(piece) = response.piece().await? {
        body.extend_from_slice(&piece);
        if body.len() > limit {
            return Err(Failure::protocol(format!("the answer is over the limit of {} MiB", limit >> 20)));
        }
    }
    Ok(body)
}

pub fn check_status(attempt: &mut Attempt<'_>, response: &Response) -> Result<(), Failure> {
    let status = response.head.status;
    attempt.record.status = Some(status.as_u16());
    if attempt.flow.group.expects(status.as_u16()) { Ok(()) } else { Err(Failure::http_status(status)) }
}

/// A body of no length is whole if TLS's close_notify ends it (RFC 9112, 9.8). Many servers never send one, so its
/// absence shows a cut only in a server that does.
pub fn check_end(flow: &Flow, response: &Response) -> Result<(), Failure> {
    if !response.is_unframed() {
        return Ok(());
    }
    let (own, others) = (&flow.group.sends_close_notify, &flow.world.pods_send_close_notify);
    if response.lease.state.has_close_notify() {
        own.set(own.get().or(Some(true)));
        others.set(others.get() || !flow.is_proxied());
        return Ok(());
    }
    if !flow.world.measuring.get() {
        own.set(Some(false));
    }
    if flow.tls.is_some() && own.get().unwrap_or(others.get() && !flow.is_proxied()) {
        return Err(Failure::new(Outcome::Truncated, "the body ended with no close_notify, which this server sends"));
    }
    flow.world.note(Note::UnframedBodies { traffic: flow.id });
    Ok(())
}
