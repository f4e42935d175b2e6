//! gRPC over HTTP/2. A call is good only if it ends with a status, and that is an expected one.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};

use super::channel::{self, Response};
use super::health;
use crate::history::StreamEnd;
use crate::model::{Micros, Outcome};
use crate::scenario::HEALTH_WATCH;
use crate::traffic::attempt::Attempt;
use crate::traffic::failure::Failure;
use crate::traffic::flow::Flow;
use crate::traffic::stream::{Ending, OpenStream, Question};

const PREFIX: usize = 5;
const STATUS_NAMES: [&str; 17] = [
    "OK",
    "CANCELLED",
    "UNKNOWN",
    "INVALID_ARGUMENT",
    "DEADLINE_EXCEEDED",
    "NOT_FOUND",
    "ALREADY_EXISTS",
    "PERMISSION_DENIED",
    "RESOURCE_EXHAUSTED",
    "FAILED_PRECONDITION",
    "ABORTED",
    "OUT_OF_RANGE",
    "UNIMPLEMENTED",
    "INTERNAL",
    "UNAVAILABLE",
    "DATA_LOSS",
    "UNAUTHENTICATED",
];

pub fn frame(message: &[u8]) -> Bytes {
    [&[0][..], &(message.len() as u32).to_be_bytes(), message].concat().into()
}

pub async fn call(attempt: &mut Attempt<'_>) -> Result<(), Failure> {
    let mut response = open(attempt, None).await?;
    let mut messages = 0;
    let status = read(attempt.flow, &mut response, |count| messages += count).await?;
    attempt.record.status = Some(status);
    check(attempt.flow, status)?;
    if status == 0 && messages == 0 {
        return Err(Failure::protocol("the call ended OK with no reply"));
    }
    Ok(())
}

pub async fn stream(flow: &Flow, slot: u32, scheduled: Micros) -> Option<StreamEnd> {
    let question = Question::default();
    let opening = async |attempt: &mut Attempt<'_>| {
        let response = open(attempt, flow.template.interval.map(|_| &question)).await?;
        Ok((attempt.opening(&response.lease.state), response))
    };
    let (opening, mut response) = Attempt::new(flow, scheduled).run(opening).await?;
    let stream = OpenStream::new(flow, slot, opening, question);
    let listen = async {
        let heard = |messages| {
            stream.heard(messages);
            if messages > 0 {
                stream.answered();
            }
        };
        match read(flow, &mut response, heard).await {
            Ok(status) => {
                Ending { code: Some(status), ..check(flow, status).map_or_else(Ending::from, |()| Ending::GRACEFUL) }
            }
            Err(failure) => failure.into(),
        }
    };
    // A health watch never ends by itself, and gRPC's own clients drop theirs at a GOAWAY. Holding it would keep a
    // correct server from finishing its drain.
    let released = async {
        if flow.template.path() != HEALTH_WATCH || stream.opening.state.until_goaway().await.code != 0 {
            std::future::pending::<()>().await;
        }
    };
    let until_ended = async {
        tokio::select! {
            biased;
            () = released => Ending::GRACEFUL,
            ending = listen => ending,
        }
    };
    Some(stream.hold(until_ended).await)
}

async fn open(attempt: &mut Attempt<'_>, question: Option<&Question>) -> Result<Response, Failure> {
    let flow = attempt.flow;
    let response = channel::send(attempt, None, question).await?;
    if response.awaits_head() {
        // How long the opening took is not known, and the wait for a head is no part of it.
        attempt.finished = response.lease.state.first_byte().or(attempt.record.sent);
        return Ok(response);
    }
    let head = &response.head;
    // A call that fails at once has its status in the head.
    if let Some(status) = status_in(&head.headers) {
        attempt.record.status = Some(status);
        check(flow, status)?;
    } else if head.status != StatusCode::OK {
        return Err(Failure::http_status(head.status));
    } else if !head.headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc")) {
        return Err(Failure::protocol("the response is not gRPC"));
    }
    Ok(response)
}

/// Reads a response to its status. `heard` is told how many messages each piece completed.
async fn read(flow: &Flow, response: &mut Response, mut heard: impl FnMut(u64)) -> Result<u16, Failure> {
    let mut counter = MessageCounter::default();
    let mut has_body = false;
    while let Some(piece) = response.piece().await? {
        has_body |= !piece.is_empty();
        let messages = counter.feed(&piece)?;
        heard(messages);
        if messages > 0 {
            health::check(flow, &response.lease.state, counter.last_start)?;
        }
    }
    let status = match response.trailers().await? {
        Some(trailers) => status_in(&trailers),
        None => status_in(&response.head.headers).filter(|_| !has_body),
    };
    match status {
        None => Err(Failure::protocol("the response ended with no gRPC status")),
        Some(0) if counter.is_in_mid_message() => {
            Err(Failure::new(Outcome::Truncated, "the last message is cut short"))
        }
        Some(status) => Ok(status),
    }
}

fn status_in(headers: &HeaderMap) -> Option<u16> {
    headers.get("grpc-status")?.to_str().ok()?.parse().ok()
}

fn check(flow: &Flow, status: u16) -> Result<(), Failure> {
    if flow.group.expects(status) {
        return Ok(());
    }
    let name = STATUS_NAMES.get(usize::from(status)).unwrap_or(&"not a known status");
    Err(Failure::new(Outcome::Status, format!("gRPC {status} ({name})")))
}

/// Counts length-prefixed messages without keeping more of them than their start.
#[derive(Default)]
struct MessageCounter {
    prefix: [u8; PREFIX],
    filled: usize,
    remaining: usize,
    /// The first two bytes of the message under way, how many of them have come, and those of the last whole one.
    start: [u8; 2],
    started: usize,
    last_start: [u8; 2],
}

impl MessageCounter {
    fn feed(&mut self, mut bytes: &[u8]) -> Result<u64, Failure> {
        let mut completed = 0;
        while let Some((&byte, rest)) = bytes.split_first() {
            if self.filled < PREFIX {
                self.prefix[self.filled] = byte;
                self.filled += 1;
                let [compressed, length @ ..] = self.prefix;
                if compressed > 1 {
                    return Err(Failure::protocol("the body is not made of gRPC messages"));
                }
                self.remaining = u32::from_be_bytes(length) as usize;
                bytes = rest;
            } else {
                let skipped = self.remaining.min(bytes.len());
                for (kept, byte) in self.start[self.started..].iter_mut().zip(&bytes[..skipped]) {
                    *kept = *byte;
                    self.started += 1;
                }
                self.remaining -= skipped;
                bytes = &bytes[skipped..];
            }
            if (self.filled, self.remaining) == (PREFIX, 0) {
                (self.filled, self.started) = (0, 0);
                self.last_start = std::mem::take(&mut self.start);
                completed += 1;
            }
        }
        Ok(completed)
    }

    fn is_in_mid_message(&self) -> bool {
        self.filled > 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::traffic::tests::in_pieces;

    #[test]
    fn whole_messages_are_counted_wherever_the_reads_and_the_body_end() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut bytes, mut ends) = (Vec::new(), vec![0]);
            for _ in 0..random.usize(..8) {
                bytes.extend(frame(&vec![random.u8(..); [0, 1, 5, 300][random.usize(..4)]]));
                ends.push(bytes.len());
            }
            let cut = if random.bool() { bytes.len() } else { random.usize(..=bytes.len()) };
            let mut counter = MessageCounter::default();
            let count: u64 = in_pieces(&bytes[..cut], &mut random).iter().map(|p| counter.feed(p).unwrap()).sum();
            let whole = ends[1..].iter().filter(|end| **end <= cut).count() as u64;
            assert_eq!((count, counter.is_in_mid_message()), (whole, !ends.contains(&cut)), "seed {seed}");
        }
    }
}
