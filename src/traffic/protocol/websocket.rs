//! WebSockets. The goodbye is a close frame with an expected code.

use std::time::Duration;

use bytes::Bytes;
use futures::{SinkExt, Stream, StreamExt};
use http::HeaderValue;
use http::header::SEC_WEBSOCKET_KEY;
use tokio_tungstenite::tungstenite::handshake::client::generate_key;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message, Utf8Bytes};
use tokio_tungstenite::{WebSocketStream, client_async_with_config};

use super::transfer::Beat;
use crate::history::{ConnectionEnd, StreamEnd};
use crate::model::{Micros, Outcome};
use crate::traffic::attempt::{Attempt, Opening};
use crate::traffic::failure::Failure;
use crate::traffic::flow::Flow;
use crate::traffic::net::Wire;
use crate::traffic::stream::{Ending, OpenStream, Question};

/// The library's own default is 128 KiB for each socket.
const READ_BUFFER: usize = 2048;
const LARGEST_MESSAGE: usize = 16 << 20;
/// Sent at each interval by a traffic that has no message of its own.
const DEFAULT_MESSAGE: Bytes = Bytes::from_static(b"draingauge");
const CLOSE_WAIT: Duration = Duration::from_millis(100);
/// The codes that stand for a close frame with none, and for no close frame.
const NO_CODE: u16 = 1005;
const NO_FRAME: u16 = 1006;

pub async fn stream(flow: &Flow, slot: u32, scheduled: Micros) {
    // Boxed, so that the room for a handshake is given back while the socket is open.
    let Some((opening, socket)) = Box::pin(Attempt::new(flow, scheduled).run(open)).await else { return };
    let link = opening.link.clone();
    let stream = OpenStream::new(flow, slot, opening, Question::default());
    let given = &flow.template.body;
    let payload = if given.is_empty() { DEFAULT_MESSAGE } else { given.clone() };
    let message = Utf8Bytes::try_from(payload.clone()).map_or(Message::Binary(payload.clone()), Message::Text);
    let (mut outgoing, mut incoming) = socket.split();
    let talk = async {
        let mut beat = Beat::new(flow.traffic.interval, !given.is_empty());
        loop {
            beat.next().await;
            stream.question.ask(flow.world.now());
            // The reading half reports the end.
            let _ = outgoing.send(message.clone()).await;
        }
    };
    let until_ended = async {
        tokio::select! {
            biased;
            ending = listen(&stream, &mut incoming, &payload) => ending,
            never = talk => never,
        }
    };
    let end = stream.hold(until_ended).await;
    drop(stream);
    // A server waits for the answer to its close frame, and would not finish its drain without.
    let farewell = async {
        if end == StreamEnd::Client {
            link.agree_to_end(ConnectionEnd::Client);
            let frame = CloseFrame { code: CloseCode::Normal, reason: Utf8Bytes::default() };
            let _ = outgoing.send(Message::Close(Some(frame))).await;
            while let Some(Ok(_)) = incoming.next().await {}
        } else {
            let _ = outgoing.flush().await;
        }
    };
    let _ = tokio::time::timeout(CLOSE_WAIT, farewell).await;
}

async fn open(attempt: &mut Attempt<'_>) -> Result<(Opening, WebSocketStream<Wire>), Failure> {
    let flow = attempt.flow;
    let wire = flow.dial(attempt).await?;
    let link = wire.link.clone();
    attempt.use_link(&link);
    let mut head = flow.template.head();
    head.headers_mut().extend(HeaderValue::try_from(generate_key()).ok().map(|key| (SEC_WEBSOCKET_KEY, key)));
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER)
        .write_buffer_size(0)
        .max_write_buffer_size(flow.template.body.len() + (64 << 10))
        .max_frame_size(Some(LARGEST_MESSAGE))
        .max_message_size(Some(LARGEST_MESSAGE));
    let result = client_async_with_config(head, wire, Some(config)).await;
    let answer = match &result {
        Ok((_, response)) => Some(response),
        Err(Error::Http(response)) => Some(&**response),
        Err(_) => None,
    };
    if let Some(response) = answer {
        attempt.record.status = Some(response.status().as_u16());
        attempt.answered(response.headers());
    }
    let (socket, _) = result.map_err(|error| Failure::of_websocket(&error, &link))?;
    Ok((attempt.opening(&link), socket))
}

async fn listen(
    stream: &OpenStream<'_>,
    incoming: &mut (impl Stream<Item = Result<Message, Error>> + Unpin),
    sent: &Bytes,
) -> Ending {
    let link = &stream.opening.link;
    loop {
        match incoming.next().await.unwrap_or(Err(Error::ConnectionClosed)) {
            Ok(Message::Close(frame)) => {
                stream.heard(0);
                link.agree_to_end(ConnectionEnd::Goodbye);
                let code = frame.map_or(NO_CODE, |frame| frame.code.into());
                let ending = match code {
                    _ if stream.flow.traffic.expect.allows(code) => Ending::GOODBYE,
                    NO_CODE => Failure::new(Outcome::Status, "a close frame with no code").into(),
                    _ => Failure::new(Outcome::Status, format!("close code {code}")).into(),
                };
                return Ending { code: Some(code), ..ending };
            }
            Ok(message @ (Message::Text(_) | Message::Binary(_))) => {
                stream.heard(1);
                // Servers also speak unasked, so only the same bytes count as the answer.
                if message.into_data() == sent {
                    stream.answered();
                }
            }
            Ok(_) => stream.heard(0),
            Err(error) => {
                let failure = Failure::of_websocket(&error, link);
                if failure.outcome == Outcome::Protocol {
                    return failure.into();
                }
                let detail = Some("the connection ended with no close frame".to_owned());
                return Ending { code: Some(NO_FRAME), detail, ..failure.into() };
            }
        }
    }
}
