//! HTTP/2 on h2, by prior knowledge or over TLS.

use std::cell::RefCell;
use std::future::poll_fn;
use std::rc::{Rc, Weak};
use std::time::Duration;

use bytes::Bytes;
use h2::client::{Builder, ResponseFuture, SendRequest};
use h2::{RecvStream, SendStream};
use http::{HeaderMap, response};
use tokio::task::spawn_local;
use tokio_util::task::AbortOnDropHandle;

use super::Template;
use super::blanks::Messages;
use super::http1::{IDLE_ENOUGH_TO_ASK, ended};
use super::shared::SharedWire;
use super::transfer::{Beat, Upload};
use crate::history::{MARK_HEADER, marked};
use crate::model::Protocol;
use crate::traffic::failure::Failure;
use crate::traffic::flow::Flow;
use crate::traffic::net::{ConnectionState, Wire};
use crate::traffic::stream::Question;
use crate::traffic::world::World;

const STREAM_WINDOW: u32 = 1 << 20;
/// Small, so that the server feels a slow reader.
const SLOW_STREAM_WINDOW: u32 = 65_535;
const CONNECTION_WINDOW: u32 = 16 << 20;
const MOST_HEADER_BYTES: u32 = 64 << 10;
/// Assumed until the server's SETTINGS say otherwise.
const FIRST_STREAM_LIMIT: usize = 100;
/// A gRPC stream that its server has neither answered nor refused in this time is open.
const HEAD_WAIT: Duration = Duration::from_millis(500);
/// How often a request lets the connection read what has come, before it is written all the same.
const MOST_YIELDS: usize = 4;

pub struct Sender {
    requests: SendRequest<Bytes>,
    wire: Weak<RefCell<Wire>>,
    /// Reads and writes the socket, which closes with it.
    _driver: AbortOnDropHandle<()>,
}

pub struct Body {
    incoming: Incoming,
    /// Bytes handed out, which the server may replace once more are asked for.
    taken: usize,
    _upload: Option<AbortOnDropHandle<()>>,
}

enum Incoming {
    /// Many gRPC servers send no head until they have a message.
    Awaited(ResponseFuture),
    /// With the head's fields if it came late: with no body, they are the trailers.
    Begun(RecvStream, Option<Box<HeaderMap>>),
}

impl Sender {
    pub async fn start(wire: Wire, flow: &Flow) -> Result<Self, Failure> {
        let state = wire.state.clone();
        let shared = SharedWire(Rc::new(RefCell::new(wire)));
        let wire = Rc::downgrade(&shared.0);
        let handshake = Builder::new()
            .initial_window_size(if flow.template.rates.download.is_some() {
                SLOW_STREAM_WINDOW
            } else {
                STREAM_WINDOW
            })
            .initial_connection_window_size(CONNECTION_WINDOW)
            .initial_max_send_streams(FIRST_STREAM_LIMIT)
            .max_header_list_size(MOST_HEADER_BYTES)
            .enable_push(false)
            .handshake(shared);
        let (requests, connection) =
            Box::pin(handshake).await.map_err(|error| Failure::of_http2(&error, &state, false))?;
        // Its error reaches every stream that it concerns.
        let driver = spawn_local(async move { drop(connection.await) });
        Ok(Self { requests, wire, _driver: AbortOnDropHandle::new(driver) })
    }

    pub fn capacity(&self) -> usize {
        self.requests.current_max_send_streams()
    }

    /// Lets the connection read what the kernel holds for it, and tells whether that was its end.
    async fn has_ended_unseen(&self, state: &ConnectionState) -> bool {
        let has_ended = || state.hangup().is_some() || state.last_goaway().is_some();
        for _ in 0..MOST_YIELDS {
            if !self.wire.upgrade().is_some_and(|wire| wire.borrow().has_news()) || has_ended() {
                break;
            }
            tokio::task::yield_now().await;
        }
        has_ended()
    }

    pub async fn send(
        &self,
        flow: &Flow,
        template: &Template,
        mark: Option<u64>,
        is_reused: bool,
        state: &ConnectionState,
        question: Option<&Question>,
    ) -> Result<(response::Parts, Body), Failure> {
        let failure = |error: h2::Error| Failure::of_http2(&error, state, false);
        if is_reused
            && flow.world.now() - state.last_heard() >= IDLE_ENOUGH_TO_ASK
            && self.has_ended_unseen(state).await
        {
            return Err(ended(state).unprocessed());
        }
        let mut head = template.head();
        if let Some(value) = head.headers_mut().get_mut(MARK_HEADER)
            && let Some(own) = mark.and_then(|mark| marked(mark).try_into().ok())
        {
            *value = own;
        }
        let (mut response, outgoing) = self
            .requests
            .clone()
            .send_request(head, template.bytes.is_empty())
            .map_err(|error| failure(error).unprocessed())?;
        let id = response.stream_id().as_u32();
        let upload = start_upload(flow, template, outgoing, question);
        let answer = loop {
            // Only a server that was quiet in warm-up is taken to be so: in another, it is a sign of hanging.
            let is_warming_up = !flow.world.measuring.get();
            if flow.traffic.protocol() != Protocol::GrpcStream || !(is_warming_up || flow.group.is_quiet.get()) {
                break response.await;
            }
            if let Ok(answer) = tokio::time::timeout(HEAD_WAIT, &mut response).await {
                break answer;
            }
            if state.last_heard() > state.usage().opened {
                flow.group.is_quiet.set(true);
                let body = Body { incoming: Incoming::Awaited(response), taken: 0, _upload: upload };
                return Ok((http::Response::new(()).into_parts().0, body));
            }
        };
        match answer {
            Ok(response) => {
                let (head, incoming) = response.into_parts();
                Ok((head, Body { incoming: Incoming::Begun(incoming, None), taken: 0, _upload: upload }))
            }
            Err(error) if state.last_goaway().is_some_and(|goaway| id > goaway.last_stream) => {
                Err(failure(error).unprocessed())
            }
            Err(error) => Err(failure(error)),
        }
    }
}

/// Errors of the sending half are left to the receiving half, which sees them too.
fn start_upload(
    flow: &Flow,
    template: &Template,
    mut outgoing: SendStream<Bytes>,
    question: Option<&Question>,
) -> Option<AbortOnDropHandle<()>> {
    let body = template.bytes.clone();
    let task = match (question, flow.template.rates.upload) {
        _ if body.is_empty() => return None,
        (None, None) => {
            let _ = outgoing.send_data(body, true);
            return None;
        }
        (None, rate) => spawn_local(trickle(outgoing, Upload::new(body, rate))),
        (Some(question), _) => {
            let beat = Beat::new(flow.template.interval);
            spawn_local(repeat(outgoing, template.messages(), beat, question.clone(), flow.world.clone()))
        }
    };
    Some(AbortOnDropHandle::new(task))
}

async fn trickle(mut outgoing: SendStream<Bytes>, mut upload: Upload) {
    while let Some(piece) = poll_fn(|cx| upload.poll_piece(cx)).await {
        if outgoing.send_data(piece, upload.has_ended()).is_err() {
            return;
        }
    }
}

async fn repeat(
    mut outgoing: SendStream<Bytes>,
    mut messages: Messages,
    mut beat: Beat,
    question: Question,
    world: Rc<World>,
) {
    loop {
        beat.next().await;
        // h2 would queue without limit for a server that does not read.
        outgoing.reserve_capacity(1);
        while outgoing.capacity() == 0 {
            if !matches!(poll_fn(|cx| outgoing.poll_capacity(cx)).await, Some(Ok(_))) {
                return;
            }
        }
        let Ok(message) = messages.draw() else { continue };
        question.ask(world.now());
        if outgoing.send_data(message, false).is_err() {
            return;
        }
    }
}

impl Body {
    pub fn awaits_head(&self) -> bool {
        matches!(self.incoming, Incoming::Awaited(_))
    }

    pub async fn piece(&mut self, state: &ConnectionState) -> Result<Option<Bytes>, Failure> {
        let failure = |error| Failure::of_http2(&error, state, true);
        loop {
            match &mut self.incoming {
                Incoming::Awaited(response) => {
                    let (head, incoming) = response.await.map_err(failure)?.into_parts();
                    if head.status != http::StatusCode::OK {
                        return Err(Failure::http_status(head.status));
                    }
                    self.incoming = Incoming::Begun(incoming, Some(Box::new(head.headers)));
                }
                Incoming::Begun(incoming, _) => {
                    // It fails only for a stream that has ended, which the read reports.
                    let _ = incoming.flow_control().release_capacity(std::mem::take(&mut self.taken));
                    let piece = incoming.data().await.transpose().map_err(failure)?;
                    self.taken = piece.as_ref().map_or(0, Bytes::len);
                    return Ok(piece);
                }
            }
        }
    }

    pub async fn trailers(&mut self, state: &ConnectionState) -> Result<Option<HeaderMap>, Failure> {
        let Incoming::Begun(incoming, late_head) = &mut self.incoming else { return Ok(None) };
        let trailers = incoming.trailers().await.map_err(|error| Failure::of_http2(&error, state, true))?;
        Ok(trailers.or_else(|| late_head.take().map(|fields| *fields)))
    }
}
