//! Server-sent events over HTTP/1.1. Its graceful close is the proper end of the body.

use http::HeaderValue;
use http::header::CONTENT_TYPE;

use super::channel::{self, Response};
use super::events::{EventReader, Memory};
use super::http::{check_end, check_status};
use super::http1::Message;
use crate::history::StreamEnd;
use crate::model::Micros;
use crate::traffic::attempt::Attempt;
use crate::traffic::failure::{Failure, Hangup};
use crate::traffic::flow::Flow;
use crate::traffic::stream::{Ending, OpenStream, Question};

pub async fn stream(flow: &Flow, slot: u32, scheduled: Micros, memory: &mut Memory) -> Option<StreamEnd> {
    let last_id = memory.last_id.as_deref().and_then(|id| HeaderValue::from_bytes(id).ok());
    let opening = async |attempt: &mut Attempt<'_>| {
        let resumed = last_id.map(|id| {
            let template = attempt.template();
            let mut head = template.head();
            head.headers_mut().insert("last-event-id", id);
            Message::new(&head, &template.bytes)
        });
        let response = channel::send(attempt, resumed.as_ref(), None).await?;
        check_status(attempt, &response)?;
        let kind = response.head.headers.get(CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase());
        // Any short page would otherwise pass as a stream that closes gracefully ten times a second.
        if !kind.is_some_and(|kind| kind.starts_with(b"text/event-stream")) {
            return Err(Failure::protocol("the response is not text/event-stream"));
        }
        Ok((attempt.opening(&response.lease.state), response))
    };
    let (opening, mut response) = Attempt::new(flow, scheduled).run(opening).await?;
    let stream = OpenStream::new(flow, slot, opening, Question::default());
    let listen = async { read(&stream, &mut response, memory).await.map_or_else(Ending::from, |()| Ending::GRACEFUL) };
    Some(stream.hold(listen).await)
}

async fn read(stream: &OpenStream<'_>, response: &mut Response, memory: &mut Memory) -> Result<(), Failure> {
    let mut reader = EventReader::new(memory);
    while let Some(piece) = response.piece().await? {
        let tally = reader.feed(&piece)?;
        stream.heard(tally.events);
        stream.ids_lost.update(|lost| lost + tally.ids_lost);
        stream.ids_repeated.update(|repeated| repeated + tally.ids_repeated);
    }
    if response.is_unframed() && reader.is_in_mid_event() {
        return Err(Hangup::Fin.failure(true));
    }
    check_end(stream.flow, response)
}
