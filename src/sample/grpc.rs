//! The gRPC health service. Its two answers are constants, so it needs no protobuf code.

use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use hyper::body::Frame;

use super::message::{Request, Response, discard, streamed, text};
use super::state::State;

// Uncompressed, two bytes long, field 1 set to the status.
const SERVING: &[u8] = &[0, 0, 0, 0, 2, 0x08, 1];
const NOT_SERVING: &[u8] = &[0, 0, 0, 0, 2, 0x08, 2];

const OK: u16 = 0;
const UNIMPLEMENTED: u16 = 12;
const UNAVAILABLE: u16 = 14;

pub fn is_call(request: &Request) -> bool {
    request.headers().get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}

pub async fn answer(request: Request, state: &Arc<State>) -> Response {
    let rejected = state.rejecting.is_cancelled();
    let (head, body) = request.into_parts();
    let mut response = if head.uri.path() == "/grpc.health.v1.Health/Watch" && !rejected {
        // A client may keep its side open, so the answer cannot wait for the end of the body.
        tokio::spawn(discard(body));
        watch(Arc::clone(state))
    } else {
        discard(body).await;
        match head.uri.path() {
            _ if rejected => refusal(UNAVAILABLE),
            "/grpc.health.v1.Health/Check" => streamed(stream::iter([message(SERVING), Frame::trailers(status(OK))])),
            _ => refusal(UNIMPLEMENTED),
        }
    };
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/grpc"));
    response
}

fn watch(state: Arc<State>) -> Response {
    let closing = stream::once(async move {
        state.streams_must_end().await;
        stream::iter([message(NOT_SERVING), Frame::trailers(status(OK))])
    });
    streamed(stream::iter([message(SERVING)]).chain(closing.flatten()))
}

fn refusal(code: u16) -> Response {
    let mut response = text(StatusCode::OK, "");
    response.headers_mut().extend(status(code));
    response
}

fn message(bytes: &'static [u8]) -> Frame<Bytes> {
    Frame::data(Bytes::from_static(bytes))
}

fn status(code: u16) -> HeaderMap {
    HeaderMap::from_iter([(HeaderName::from_static("grpc-status"), code.into())])
}
