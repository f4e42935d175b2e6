//! WebSockets. Its graceful close is a close frame with an expected code.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use futures::{SinkExt, Stream, StreamExt};
use http::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SERVER, UPGRADE};
use http::{HeaderValue, StatusCode};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::client::{generate_key, generate_request};
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message, Utf8Bytes};

use super::blanks::Messages;
use super::http1::{self, Head, has_token};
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
/// How many different messages can await their echo.
const MOST_REMEMBERED: usize = 16;
const CLOSE_WAIT: Duration = Duration::from_millis(100);
/// The codes that stand for a close frame with none, and for no close frame.
const NO_CODE: u16 = 1005;
const NO_FRAME: u16 = 1006;

pub async fn stream(flow: &Flow, slot: u32, scheduled: Micros) -> Option<StreamEnd> {
    // Boxed, so that the room for a handshake is given back while the socket is open.
    let (opening, socket, mut messages) = Box::pin(Attempt::new(flow, scheduled).run(open)).await?;
    let state = opening.state.clone();
    let stream = OpenStream::new(flow, slot, opening, Question::default());
    let sent = RefCell::new(VecDeque::new());
    let (mut outgoing, mut incoming) = socket.split();
    let talk = async {
        let mut beat = Beat::new(flow.template.interval);
        // Behind a proxy only a pong shows that the pod is there, and not every server sends one.
        if flow.is_proxied() {
            stream.ping.notify_one();
        }
        loop {
            let next = tokio::select! {
                () = stream.ping.notified() => Message::Ping(Bytes::new()),
                () = beat.next() => {
                    let Ok(payload) = messages.draw() else { continue };
                    stream.question.ask(flow.world.now());
                    let mut sent = sent.borrow_mut();
                    if sent.front() != Some(&payload) {
                        sent.truncate(MOST_REMEMBERED - 1);
                        sent.push_front(payload.clone());
                    }
                    Utf8Bytes::try_from(payload.clone()).map_or(Message::Binary(payload), Message::Text)
                }
            };
            // The reading half reports the end.
            let _ = outgoing.send(next).await;
        }
    };
    let until_ended = async {
        tokio::select! {
            biased;
            ending = listen(&stream, &mut incoming, &sent) => ending,
            never = talk => never,
        }
    };
    let end = stream.hold(until_ended).await;
    drop(stream);
    // A server waits for the answer to its close frame, and would not finish its drain without.
    let closing = async {
        if end == StreamEnd::Client {
            state.agree_to_end(ConnectionEnd::Client);
            let frame = CloseFrame { code: CloseCode::Normal, reason: Utf8Bytes::default() };
            let _ = outgoing.send(Message::Close(Some(frame))).await;
            while let Some(Ok(_)) = incoming.next().await {}
        } else {
            let _ = outgoing.flush().await;
        }
    };
    let _ = tokio::time::timeout(CLOSE_WAIT, closing).await;
    Some(end)
}

/// The library's own handshake refuses a `Connection` header with several tokens, which RFC 6455 (4.1) allows.
async fn open(attempt: &mut Attempt<'_>) -> Result<(Opening, WebSocketStream<Wire>, Messages), Failure> {
    let (flow, template) = (attempt.flow, attempt.template());
    let mut head = template.head();
    head.headers_mut().extend(HeaderValue::try_from(generate_key()).ok().map(|key| (SEC_WEBSOCKET_KEY, key)));
    let (request, key) =
        generate_request(head).map_err(|_| Failure::protocol("a WebSocket handshake cannot hold these headers"))?;
    let mut wire = flow.dial(attempt).await?;
    let state = wire.state.clone();
    attempt.use_connection(&state);
    // The read that follows reports the end.
    let _ = wire.write_all(&request).await;
    let _ = wire.flush().await;
    let wanted = [flow.wanted_headers[0].clone(), SERVER, CONNECTION, UPGRADE, SEC_WEBSOCKET_ACCEPT];
    let mut heard = BytesMut::new();
    let answer = loop {
        if let Some(head) = Head::take(&mut heard, false, &wanted)? {
            break head.parts;
        }
        heard.reserve(READ_BUFFER);
        if !matches!(wire.read_buf(&mut heard).await, Ok(1..)) {
            return Err(http1::ended(&state));
        }
    };
    attempt.record.status = Some(answer.status.as_u16());
    attempt.answered(&answer.headers);
    if answer.status != StatusCode::SWITCHING_PROTOCOLS {
        return Err(Failure::http_status(answer.status));
    }
    let says = |name, token| answer.headers.get_all(name).iter().any(|value| has_token(value.as_bytes(), token));
    let accept = derive_accept_key(key.as_bytes());
    let is_accepted = answer.headers.get(SEC_WEBSOCKET_ACCEPT).is_some_and(|value| *value == accept);
    if !(says(CONNECTION, "upgrade") && says(UPGRADE, "websocket") && is_accepted) {
        return Err(Failure::protocol("the answer to the WebSocket handshake does not accept it"));
    }
    let config = WebSocketConfig::default()
        .read_buffer_size(READ_BUFFER)
        .write_buffer_size(0)
        .max_write_buffer_size(template.bytes.len() + LARGEST_MESSAGE)
        .max_frame_size(Some(LARGEST_MESSAGE))
        .max_message_size(Some(LARGEST_MESSAGE));
    let socket = WebSocketStream::from_partially_read(wire, heard.to_vec(), Role::Client, Some(config)).await;
    Ok((attempt.opening(&state), socket, template.messages()))
}

async fn listen(
    stream: &OpenStream<'_>,
    incoming: &mut (impl Stream<Item = Result<Message, Error>> + Unpin),
    sent: &RefCell<VecDeque<Bytes>>,
) -> Ending {
    let state = &stream.opening.state;
    loop {
        match incoming.next().await.unwrap_or(Err(Error::ConnectionClosed)) {
            Ok(Message::Close(frame)) => {
                stream.heard(0);
                state.agree_to_end(ConnectionEnd::Goodbye);
                let code = frame.map_or(NO_CODE, |frame| frame.code.into());
                let ending = match code {
                    _ if stream.flow.group.expects(code) => Ending::GRACEFUL,
                    NO_CODE => Failure::new(Outcome::Status, "a close frame with no code").into(),
                    _ => Failure::new(Outcome::Status, format!("close code {code}")).into(),
                };
                return Ending { code: Some(code), ..ending };
            }
            Ok(message @ (Message::Text(_) | Message::Binary(_))) => {
                stream.heard(1);
                // Servers also speak unasked, so only the same bytes count as the answer.
                if sent.borrow().contains(&message.into_data()) {
                    stream.answered();
                }
            }
            Ok(control) => {
                stream.heard(0);
                stream.answers_pings.update(|answers| answers || control.is_pong());
            }
            Err(error) => {
                let failure = Failure::of_websocket(&error, state);
                if failure.outcome == Outcome::Protocol {
                    return failure.into();
                }
                let detail = Some("the connection ended with no close frame".to_owned());
                return Ending { code: Some(NO_FRAME), detail, ..failure.into() };
            }
        }
    }
}
