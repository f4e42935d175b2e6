//! An HTTP connection of either version, and the one rule by which a request is ever sent twice.

use std::rc::Rc;

use bytes::Bytes;
use http::{HeaderMap, response};

use super::transfer::Throttle;
use super::{http1, http2};
use crate::traffic::attempt::Attempt;
use crate::traffic::failure::Failure;
use crate::traffic::net::ConnectionState;
use crate::traffic::pool::Lease;
use crate::traffic::stream::Question;

pub struct Channel {
    pub state: Rc<ConnectionState>,
    sender: Sender,
}

enum Sender {
    Http1(http1::Sender),
    Http2(http2::Sender),
}

enum Body {
    Http1(http1::Body),
    Http2(http2::Body),
}

pub struct Response {
    pub head: response::Parts,
    body: Body,
    throttle: Option<Throttle>,
    pub lease: Lease,
}

impl Channel {
    async fn open(attempt: &mut Attempt<'_>) -> Result<Self, Failure> {
        let flow = attempt.flow;
        let wire = flow.dial(attempt).await?;
        let state = wire.state.clone();
        let sender = if flow.traffic.protocol().is_over_http2() {
            Sender::Http2(http2::Sender::start(wire, flow).await?)
        } else {
            Sender::Http1(http1::Sender::new(wire))
        };
        Ok(Self { state, sender })
    }

    /// How many more requests it can take now, with this many under way.
    pub fn room(&self, load: usize) -> usize {
        match &self.sender {
            Sender::Http1(sender) => usize::from(load == 0 && sender.is_ready()),
            Sender::Http2(sender) => sender.capacity().saturating_sub(load),
        }
    }
}

/// Sends the traffic group's request, or in HTTP/1.1 this `message`, and waits for the head of the response. With a
/// `question`, the body is sent at every interval.
pub async fn send(
    attempt: &mut Attempt<'_>,
    message: Option<&http1::Message>,
    question: Option<&Question>,
) -> Result<Response, Failure> {
    let (flow, template) = (attempt.flow, attempt.template());
    let mut pooled = flow.pool.take(flow.world.now());
    loop {
        let lease = match pooled.take() {
            Some(lease) => lease,
            None => {
                let vacancy = flow.pool.vacancy(flow.world.now());
                // Boxed, so that a request on a pooled connection does not carry room for a dial.
                vacancy.fill(Box::pin(Channel::open(attempt)).await?)
            }
        };
        attempt.use_connection(&lease.state);
        let mark = attempt.record.mark();
        let is_reused = attempt.record.connection.is_some_and(|connection| connection.reused);
        let (result, may_resend) = match &lease.sender {
            // A new connection that is shut before a word is written is a refusal, and no client tries again.
            Sender::Http1(sender) => {
                let message = message.unwrap_or_else(|| template.message());
                let marked = message.marked(mark);
                let sent = sender.send(flow, marked.as_ref().unwrap_or(message), &lease.state).await;
                (sent.map(|(head, body)| (head, Body::Http1(body))), is_reused)
            }
            Sender::Http2(sender) => {
                let sent = Box::pin(sender.send(flow, &template, mark, is_reused, &lease.state, question)).await;
                (sent.map(|(head, body)| (head, Body::Http2(body))), true)
            }
        };
        match result {
            Ok((head, body)) => {
                attempt.answered(&head.headers);
                return Ok(Response { head, body, throttle: flow.template.rates.download.map(Throttle::new), lease });
            }
            // On a new connection: another from the pool may lead to the same pod, with its GOAWAY still on the way.
            Err(failure) if failure.unprocessed && may_resend && !attempt.record.resent => attempt.resend(),
            Err(failure) => return Err(failure),
        }
    }
}

impl Response {
    /// The next piece of the body, or none at its proper end.
    pub async fn piece(&mut self) -> Result<Option<Bytes>, Failure> {
        let piece = match &mut self.body {
            Body::Http1(body) => body.piece(&self.lease.state).await?,
            Body::Http2(body) => body.piece(&self.lease.state).await?,
        };
        if let (Some(throttle), Some(piece)) = (&mut self.throttle, &piece) {
            tokio::time::sleep_until(throttle.after(piece.len())).await;
        }
        Ok(piece)
    }

    /// Those of HTTP/2, once the body has ended.
    pub async fn trailers(&mut self) -> Result<Option<HeaderMap>, Failure> {
        match &mut self.body {
            Body::Http1(_) => Ok(None),
            Body::Http2(body) => body.trailers(&self.lease.state).await,
        }
    }

    /// Whether `head` only stands in for one that a quiet gRPC stream has yet to get.
    pub fn awaits_head(&self) -> bool {
        matches!(&self.body, Body::Http2(body) if body.awaits_head())
    }

    /// Whether only the closing of the connection marks the end of the body.
    pub fn is_unframed(&self) -> bool {
        matches!(&self.body, Body::Http1(body) if body.is_unframed())
    }
}
