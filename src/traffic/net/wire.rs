//! The socket as the protocol libraries get it. They blur a FIN, a reset and a GOAWAY, so those are noted here.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;
use tokio_util::either::Either;

use super::frames::FrameWatcher;
use super::{ConnectionState, Tls};
use crate::traffic::failure::Hangup;

pub type Io = Either<TcpStream, Box<TlsStream<TcpStream>>>;

/// Shakes hands, if the traffic group has TLS.
pub async fn secure(stream: TcpStream, tls: Option<&Tls>) -> io::Result<Io> {
    Ok(match tls {
        // Boxed, so that plain traffic does not carry room for a handshake.
        Some(tls) => Either::Right(Box::new(Box::pin(tls.connect(stream)).await?)),
        None => Either::Left(stream),
    })
}

pub fn tcp(io: &Io) -> &TcpStream {
    match io {
        Either::Left(stream) => stream,
        Either::Right(tls) => tls.get_ref().0,
    }
}

pub struct Wire {
    io: Io,
    pub state: Rc<ConnectionState>,
    frames: Option<FrameWatcher>,
}

impl Wire {
    pub fn new(io: Io, state: Rc<ConnectionState>, is_http2: bool) -> Self {
        Self { io, state, frames: is_http2.then(FrameWatcher::default) }
    }

    /// Whether the server has closed or spoken, by the kernel's word. The runtime knows only what had happened when it
    /// last asked, and on a busy machine that is milliseconds ago.
    pub fn has_news(&self) -> bool {
        match SockRef::from(tcp(&self.io)).peek(&mut [MaybeUninit::uninit()]) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return false,
            Err(error) => self.state.hang_up(Hangup::of(&error)),
            Ok(0) => self.state.hang_up(Hangup::Fin),
            Ok(_) => {}
        }
        true
    }

    /// A failed write passes for a success. The server's last words may still be waiting to be read, a library that
    /// saw the error would drop them, and the read that follows them reports the end.
    fn forgive<T>(&self, result: io::Result<T>, pretended: T) -> Poll<io::Result<T>> {
        Poll::Ready(Ok(result.unwrap_or_else(|error| {
            self.state.hang_up(Hangup::of(&error));
            pretended
        })))
    }
}

impl AsyncRead for Wire {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let Self { io, state, frames } = self.get_mut();
        let (before, had_room) = (buffer.filled().len(), buffer.remaining() > 0);
        let result = ready!(Pin::new(&mut *io).poll_read(cx, buffer));
        match (result, &buffer.filled()[before..]) {
            (Ok(()), []) if !had_room => return Poll::Ready(Ok(())),
            (Ok(()), []) => {
                // Over TLS, any other end is an error.
                if matches!(io, Either::Right(_)) {
                    state.heard_close_notify();
                }
                state.hang_up(Hangup::Fin);
            }
            (Ok(()), bytes) => {
                state.heard();
                if let Some(frames) = frames {
                    frames.feed(bytes, |last_stream, code| state.go_away(last_stream, code));
                }
                return Poll::Ready(Ok(()));
            }
            (Err(error), _) => state.hang_up(Hangup::of(&error)),
        }
        // A reset that a write has consumed reads as a plain end, which would complete a body of no stated length.
        Poll::Ready(if state.hangup() == Some(Hangup::Fin) {
            Ok(())
        } else {
            Err(io::ErrorKind::ConnectionReset.into())
        })
    }
}

impl AsyncWrite for Wire {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let result = ready!(Pin::new(&mut self.io).poll_write(cx, bytes));
        self.forgive(result, bytes.len())
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let result = ready!(Pin::new(&mut self.io).poll_write_vectored(cx, slices));
        self.forgive(result, slices.iter().map(|slice| slice.len()).sum())
    }

    fn is_write_vectored(&self) -> bool {
        self.io.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let result = ready!(Pin::new(&mut self.io).poll_flush(cx));
        self.forgive(result, ())
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // The client has finished with the connection, so an error here says nothing about the server.
        Pin::new(&mut self.io).poll_shutdown(cx).map(|_| Ok(()))
    }
}

impl Drop for Wire {
    fn drop(&mut self) {
        self.state.close();
    }
}
