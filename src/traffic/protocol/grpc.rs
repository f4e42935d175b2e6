//! gRPC over HTTP/2. A call is good only if it ends with a status, and that is an expected one.

use http::header::CONTENT_TYPE;
use http::{HeaderMap, StatusCode};

use super::channel::{self, Response};
use super::grpc_frames::MessageCounter;
use super::{Reply, Template, codec, health};
use crate::history::StreamEnd;
use crate::model::{HEALTH_WATCH, Micros, Outcome};
use crate::traffic::attempt::Attempt;
use crate::traffic::failure::Failure;
use crate::traffic::flow::Flow;
use crate::traffic::stream::{Ending, OpenStream, Question};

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

pub async fn call(attempt: &mut Attempt<'_>) -> Result<(), Failure> {
    let template = attempt.template();
    let (_, replies) = unary(attempt, template.expectation.is_some()).await?;
    if template.expectation.is_some() && replies.is_empty() {
        return Err(Failure::new(Outcome::Body, "the call ended with no reply"));
    }
    check_messages(&template, &replies)
}

pub async fn fetch(attempt: &mut Attempt<'_>) -> Result<Reply, Failure> {
    let (response, replies) = unary(attempt, true).await?;
    let reply =
        replies.first().zip(attempt.flow.template.codec.as_ref()).and_then(|(reply, codec)| codec.decode(reply));
    Ok(Reply { headers: response.head.headers, json: reply.iter().flat_map(codec::json).collect() })
}

/// Gives the reply if it `keeps` it.
async fn unary(attempt: &mut Attempt<'_>, keeps: bool) -> Result<(Response, Vec<Vec<u8>>), Failure> {
    let mut response = open(attempt, None).await?;
    let (mut messages, mut replies) = (0, Vec::new());
    let heard = |count, whole: Vec<Vec<u8>>| {
        messages += count;
        replies.extend(whole);
        replies.truncate(1);
        Ok(())
    };
    let status = read(attempt.flow, &mut response, keeps, heard).await?;
    attempt.record.status = Some(status);
    check(attempt.flow, status)?;
    if status == 0 && messages == 0 {
        return Err(Failure::protocol("the call ended OK with no reply"));
    }
    Ok((response, replies))
}

fn check_messages(template: &Template, messages: &[Vec<u8>]) -> Result<(), Failure> {
    let Some(expectation) = &template.expectation else { return Ok(()) };
    messages.iter().try_for_each(|it| expectation.check_message(it, template.codec.as_deref(), &template.values))
}

pub async fn stream(flow: &Flow, slot: u32, scheduled: Micros) -> Option<StreamEnd> {
    let question = Question::default();
    let opening = async |attempt: &mut Attempt<'_>| {
        let response = open(attempt, flow.template.interval.map(|_| &question)).await?;
        Ok((attempt.opening(&response.lease.state), response, Template::clone(&attempt.template())))
    };
    let (opening, mut response, template) = Attempt::new(flow, scheduled).run(opening).await?;
    let stream = OpenStream::new(flow, slot, opening, question);
    let listen = async {
        let heard = |messages, whole: Vec<Vec<u8>>| {
            stream.heard(messages);
            if messages > 0 {
                stream.answered();
            }
            check_messages(&template, &whole)
        };
        match read(flow, &mut response, template.expectation.is_some(), heard).await {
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

/// Reads a response to its status. `heard` is told how many messages each piece completed, and if it `keeps` them,
/// is given them.
async fn read(
    flow: &Flow,
    response: &mut Response,
    keeps: bool,
    mut heard: impl FnMut(u64, Vec<Vec<u8>>) -> Result<(), Failure>,
) -> Result<u16, Failure> {
    let mut counter = MessageCounter::new(keeps);
    let mut has_body = false;
    while let Some(piece) = response.piece().await? {
        has_body |= !piece.is_empty();
        let messages = counter.feed(&piece)?;
        heard(messages, std::mem::take(&mut counter.whole))?;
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
