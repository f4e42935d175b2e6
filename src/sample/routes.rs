//! Which answer each path gets.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::stream;
use http::header::{CONNECTION, CONTENT_LENGTH};
use http::{HeaderValue, Method, StatusCode, Uri, Version};
use hyper::body::Frame;
use tokio::time::sleep;

use super::message::{Request, Response, discard, streamed, text};
use super::settings::OnHook;
use super::state::{State, log};
use super::{grpc, streams};

const DEFAULT_WAIT_MS: u32 = 2000;
const DEFAULT_BYTES: u32 = 1 << 20;

pub async fn answer(request: Request, state: Arc<State>) -> Response {
    let is_http1 = request.version() < Version::HTTP_2;
    let mut response = route(request, &state).await;
    response.headers_mut().insert("x-pod", state.name.clone());
    // This is what lets a pool leave without a race. It is decided last, as the drain may have begun meanwhile.
    if is_http1 && state.draining.is_cancelled() {
        response.headers_mut().entry(CONNECTION).or_insert(HeaderValue::from_static("close"));
    }
    response
}

async fn route(request: Request, state: &Arc<State>) -> Response {
    let rejected = state.rejecting.is_cancelled();
    if grpc::is_call(&request) {
        return grpc::answer(request, state).await;
    }
    if request.uri().path() == "/ws" && !rejected {
        return streams::websocket(request, state);
    }
    let (head, body) = request.into_parts();
    discard(body).await;
    if rejected {
        return text(StatusCode::SERVICE_UNAVAILABLE, "stopping\n");
    }
    match head.uri.path() {
        "/ready" if state.unready.is_cancelled() => text(StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
        "/" | "/ready" => text(StatusCode::OK, "ok\n"),
        "/slow" => slow(&head.uri).await,
        "/bytes" => number(&head.uri, "n", DEFAULT_BYTES).map_or_else(not_a_number, filler),
        "/events" => streams::events(&head, state),
        "/prestop" => hook(&head.method, &head.uri, state).await,
        _ => text(StatusCode::NOT_FOUND, "no such path; see `draingauge sample --help`\n"),
    }
}

async fn slow(uri: &Uri) -> Response {
    let Some(wait) = number(uri, "ms", DEFAULT_WAIT_MS) else { return not_a_number() };
    sleep(Duration::from_millis(wait.into())).await;
    text(StatusCode::OK, "ok\n")
}

async fn hook(method: &Method, uri: &Uri, state: &State) -> Response {
    if state.settings.hook_needs_post && method != Method::POST {
        log("hook refused");
        return text(StatusCode::METHOD_NOT_ALLOWED, "use POST\n");
    }
    log("hook");
    match state.settings.on_hook {
        OnHook::Wait => {}
        OnHook::Unready => state.unready.cancel(),
        OnHook::Reject => state.rejecting.cancel(),
    }
    slow(uri).await
}

fn filler(size: u32) -> Response {
    static CHUNK: [u8; 16 << 10] = [b'x'; 16 << 10];
    let length = size as usize;
    let chunks = (0..length).step_by(CHUNK.len()).map(move |at| &CHUNK[..CHUNK.len().min(length - at)]);
    let mut response = streamed(stream::iter(chunks.map(|chunk| Frame::data(Bytes::from_static(chunk)))));
    response.headers_mut().insert(CONTENT_LENGTH, size.into());
    response
}

/// A query's parameter, or None if it is there and is no number.
fn number(uri: &Uri, name: &str, default: u32) -> Option<u32> {
    let mut pairs = uri.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
    pairs.find(|(key, _)| *key == name).map_or(Some(default), |(_, value)| value.parse().ok())
}

fn not_a_number() -> Response {
    text(StatusCode::BAD_REQUEST, "the parameter must be a whole number\n")
}
