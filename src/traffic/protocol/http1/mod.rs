//! HTTP/1.1 connections. A request reads and writes the socket from its own task, which saves the second task and
//! the channels that hyper's client has.

mod request;
mod response;
#[cfg(test)]
mod tests;

use std::cell::{Cell, OnceCell, RefCell};
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::task::{Context, Poll, Waker, ready};

use bytes::{Buf, Bytes, BytesMut};
use http::response::Parts;
use tokio::io::AsyncWrite;
use tokio::task::spawn_local;
use tokio_util::io::poll_read_buf;
use tokio_util::task::AbortOnDropHandle;

pub use self::request::Message;
use self::response::LARGEST_HEAD;
pub use self::response::{Framing, Head, Step, has_token};
use super::transfer::Upload;
use crate::history::ConnectionEnd;
use crate::model::{MILLISECOND, Micros};
use crate::traffic::failure::{Failure, Hangup};
use crate::traffic::flow::Flow;
use crate::traffic::net::{ConnectionState, Wire};

const FIRST_READ: usize = 4 << 10;
/// A request written after the server's close has arrived is lost by the generator, not to a race. Asking costs a system
/// call, and is not worth it on a connection so busy that a close with no warning meets a real race as well.
pub const IDLE_ENOUGH_TO_ASK: Micros = 10 * MILLISECOND;

/// An exchange takes the socket, and gives it back only if it ends properly. So any other end closes it.
pub struct Sender(Rc<IdleSocket>);

#[derive(Default)]
struct IdleSocket {
    socket: RefCell<Option<Box<Socket>>>,
    /// The task that notices when the server ends a connection that is idle.
    watcher: OnceCell<AbortOnDropHandle<()>>,
    waker: Cell<Option<Waker>>,
}

struct Socket {
    wire: Wire,
    heard: BytesMut,
    read_size: usize,
    unwritten: Bytes,
    upload: Option<Upload>,
    is_flushed: bool,
}

pub struct Body {
    idle: Rc<IdleSocket>,
    socket: Option<Box<Socket>>,
    framing: Framing,
    /// Who said that this response is the connection's last.
    last: Option<ConnectionEnd>,
}

impl Sender {
    pub fn new(wire: Wire) -> Self {
        let (heard, unwritten, idle) = (BytesMut::new(), Bytes::new(), Rc::<IdleSocket>::default());
        idle.put(Box::new(Socket { wire, heard, read_size: FIRST_READ, unwritten, upload: None, is_flushed: true }));
        Self(idle)
    }

    pub fn is_ready(&self) -> bool {
        self.0.socket.borrow().is_some()
    }

    pub async fn send(
        &self,
        flow: &Flow,
        message: &Message,
        state: &ConnectionState,
    ) -> Result<(Parts, Body), Failure> {
        let mut socket = self.0.take().ok_or_else(|| ended(state).unprocessed())?;
        let is_reused = self.0.watcher.get().is_some();
        match poll_fn(|cx| Poll::Ready(socket.poll_hear(cx))).await {
            Poll::Ready(false) => return Err(ended(state).unprocessed()),
            // On a used connection these are a server's parting words, as a 408. On a new one they are its answer.
            Poll::Ready(true) if is_reused => return Err(response::misframed().unprocessed()),
            _ => {}
        }
        let has_idled = || flow.world.now() - state.last_used() >= IDLE_ENOUGH_TO_ASK;
        if is_reused && has_idled() && socket.wire.has_news() {
            return Err(ended(state).unprocessed());
        }
        (socket.unwritten, socket.upload) = message.paced(flow.template.rates.upload);
        socket.is_flushed = false;
        poll_fn(|cx| Poll::Ready(socket.poll_speak(cx).is_ready())).await;
        let Head { parts, framing, says_close } = loop {
            if let Some(head) = Head::take(&mut socket.heard, message.is_head, flow.headers_to_keep())? {
                break head;
            }
            if !socket.hear().await {
                return Err(ended(state));
            }
        };
        let last = message.says_close.then_some(ConnectionEnd::Client).or(says_close.then_some(ConnectionEnd::Goodbye));
        Ok((parts, Body { idle: self.0.clone(), socket: Some(socket), framing, last }))
    }
}

impl Body {
    pub fn is_unframed(&self) -> bool {
        self.framing == Framing::UntilClose
    }

    pub async fn piece(&mut self, state: &ConnectionState) -> Result<Option<Bytes>, Failure> {
        let is_unframed = self.is_unframed();
        let Some(socket) = &mut self.socket else { return Ok(None) };
        loop {
            match self.framing.take(&mut socket.heard)? {
                Step::Piece(piece) => return Ok(Some(piece)),
                Step::End => break,
                Step::Short if socket.hear().await => {}
                Step::Short if is_unframed && state.hangup() == Some(Hangup::Fin) => break,
                Step::Short => return Err(ended(state)),
            }
        }
        match (self.socket.take(), self.last) {
            (_, Some(end)) => state.agree_to_end(end),
            (Some(socket), None) if socket.is_flushed && socket.heard.is_empty() && !is_unframed => {
                self.idle.put(socket);
                self.idle.watch();
            }
            _ => {}
        }
        Ok(None)
    }
}

pub fn ended(state: &ConnectionState) -> Failure {
    state.hangup().unwrap_or(Hangup::Fin).failure(state.first_byte().is_some())
}

impl IdleSocket {
    fn put(&self, socket: Box<Socket>) {
        self.socket.replace(Some(socket));
    }

    fn take(&self) -> Option<Box<Socket>> {
        self.socket.take()
    }

    /// Has the socket wake the watcher, without running it.
    fn watch(self: &Rc<Self>) {
        self.watcher.get_or_init(|| AbortOnDropHandle::new(spawn_local(watch(Rc::downgrade(self)))));
        if let Some(waker) = self.waker.take() {
            self.close_if_heard(&mut Context::from_waker(&waker));
            self.waker.set(Some(waker));
        }
    }

    fn close_if_heard(&self, cx: &mut Context<'_>) {
        if let Some(mut socket) = self.take()
            && socket.poll_hear(cx).is_pending()
        {
            self.put(socket);
        }
    }
}

async fn watch(idle: Weak<IdleSocket>) {
    poll_fn(|cx| {
        let Some(idle) = idle.upgrade() else { return Poll::Ready(()) };
        idle.waker.set(Some(cx.waker().clone()));
        idle.close_if_heard(cx);
        Poll::Pending
    })
    .await;
}

impl Socket {
    /// Waits for more bytes, and is false at their end. It goes on writing meanwhile: a server may answer a request
    /// before it has read all of it.
    async fn hear(&mut self) -> bool {
        poll_fn(|cx| {
            let _ = self.poll_speak(cx);
            self.poll_hear(cx)
        })
        .await
    }

    fn poll_hear(&mut self, cx: &mut Context<'_>) -> Poll<bool> {
        self.heard.reserve(self.read_size);
        let count = ready!(poll_read_buf(Pin::new(&mut self.wire), cx, &mut self.heard)).unwrap_or(0);
        if count >= self.read_size {
            self.read_size = (2 * self.read_size).min(LARGEST_HEAD);
        }
        Poll::Ready(count > 0)
    }

    /// The wire notes the error of a write, and the read that follows reports it.
    fn poll_speak(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while !self.is_flushed {
            while !self.unwritten.is_empty() {
                let written = ready!(Pin::new(&mut self.wire).poll_write(cx, &self.unwritten));
                self.unwritten.advance(written.ok().filter(|count| *count > 0).unwrap_or(self.unwritten.len()));
            }
            let _ = ready!(Pin::new(&mut self.wire).poll_flush(cx));
            match ready!(self.upload.as_mut().map_or(Poll::Ready(None), |upload| upload.poll_piece(cx))) {
                Some(piece) => self.unwritten = piece,
                None => self.is_flushed = true,
            }
        }
        Poll::Ready(())
    }
}
