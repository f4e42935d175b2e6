//! The exchanges that last until one side closes them: WebSockets, server-sent events and plain TCP.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{SinkExt, StreamExt, stream};
use http::header::{CACHE_CONTROL, CONNECTION, CONTENT_TYPE};
use http::request::Parts;
use http::{HeaderValue, StatusCode, Version};
use hyper::body::Frame;
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::server::create_response_with_body;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};

use super::message::{Request, Response, streamed, text};
use super::state::State;

/// How long a peer has to answer a graceful close.
const LINGER: Duration = Duration::from_secs(2);
const EVENT_INTERVAL: Duration = Duration::from_millis(250);

pub fn websocket(request: Request, state: &Arc<State>) -> Response {
    let Ok(response) = create_response_with_body(&request, Default::default) else {
        return text(StatusCode::BAD_REQUEST, "this path takes a WebSocket handshake\n");
    };
    let shared = Arc::clone(state);
    state.work.spawn(async move {
        if let Ok(upgraded) = hyper::upgrade::on(request).await {
            echo_messages(upgraded, &shared).await;
        }
    });
    response
}

async fn echo_messages(io: Upgraded, state: &State) {
    let config = WebSocketConfig::default().read_buffer_size(4096);
    let mut socket = WebSocketStream::from_raw_socket(TokioIo::new(io), Role::Server, Some(config)).await;
    loop {
        let received = tokio::select! {
            received = socket.next() => received,
            () = state.streams_must_end() => break,
        };
        let Some(Ok(message)) = received else { return };
        if (message.is_text() || message.is_binary()) && socket.send(message).await.is_err() {
            return;
        }
    }
    if !state.settings.no_close_frame {
        let closing = async {
            let _ = socket.close(Some(CloseFrame { code: CloseCode::Away, reason: "stopping".into() })).await;
            while let Some(Ok(_)) = socket.next().await {}
        };
        let _ = timeout(LINGER, closing).await;
    }
}

pub fn events(head: &Parts, state: &Arc<State>) -> Response {
    let last: u64 = head.headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok()).unwrap_or(0);
    let shared = Arc::clone(state);
    let ticks = stream::iter(1..).then(move |count: u64| async move {
        if count > 1 {
            sleep(EVENT_INTERVAL).await;
        }
        Frame::data(Bytes::from(format!("id: {}\ndata: tick\n\n", last.wrapping_add(count))))
    });
    let mut response = streamed(ticks.take_until(async move { shared.streams_must_end().await }));
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    // Only a drain ends the stream, and the connection must not outlast it.
    if head.version < Version::HTTP_2 {
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

pub async fn echo_tcp(mut stream: TcpStream, state: Arc<State>) {
    let (mut reader, mut writer) = stream.split();
    tokio::select! {
        _ = tokio::io::copy(&mut reader, &mut writer) => {}
        () = state.streams_must_end() => {}
    }
    linger(stream).await;
}

/// Sends FIN and waits for the peer's. Bytes that reach a closed socket would bring a reset in its place.
pub async fn linger(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
