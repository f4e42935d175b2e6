//! One connection: which HTTP it speaks, and how it ends in a drain.

use std::convert::Infallible;
use std::io::Cursor;
use std::pin::pin;
use std::sync::Arc;

use futures::FutureExt;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

use super::routes;
use super::state::State;
use super::streams::linger;

/// The start of HTTP/2's preface, and of no HTTP/1.1 request.
const PREFACE: [u8; 4] = *b"PRI ";

/// A client's error ends only its own connection, so none is reported.
pub async fn serve(mut stream: TcpStream, state: Arc<State>) {
    let mut start = [0; PREFACE.len()];
    tokio::select! {
        biased;
        read = stream.read_exact(&mut start) => if read.is_err() { return },
        () = state.idle_must_close() => return,
    }
    let service = service_fn(|request| routes::answer(request, Arc::clone(&state)).map(Ok::<_, Infallible>));

    if start == PREFACE {
        let (reader, writer) = stream.split();
        let io = TokioIo::new(tokio::io::join(Cursor::new(start).chain(reader), writer));
        {
            let mut connection = pin!(http2::Builder::new(TokioExecutor::new()).serve_connection(io, service));
            tokio::select! {
                _ = &mut connection => {}
                () = state.drain_unless(state.settings.no_goaway) => {
                    connection.as_mut().graceful_shutdown();
                    let _ = connection.await;
                }
            }
        }
        linger(stream).await;
    } else {
        let (reader, writer) = stream.into_split();
        let io = TokioIo::new(tokio::io::join(Cursor::new(start).chain(reader), writer));
        let mut connection = pin!(http1::Builder::new().serve_connection(io, service).with_upgrades());
        tokio::select! {
            biased;
            _ = &mut connection => {}
            () = state.idle_must_close() => {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        }
    }
}
