//! Requests and responses, as every protocol of the sample server handles them.

use std::convert::Infallible;

use bytes::Bytes;
use futures::{Stream, StreamExt};
use http::StatusCode;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};

pub type Request = http::Request<Incoming>;
pub type Response = http::Response<UnsyncBoxBody<Bytes, Infallible>>;

pub async fn discard(mut body: Incoming) {
    while let Some(Ok(_)) = body.frame().await {}
}

pub fn text(status: StatusCode, body: &'static str) -> Response {
    let mut response = Response::new(Full::from(body).boxed_unsync());
    *response.status_mut() = status;
    response
}

pub fn streamed(frames: impl Stream<Item = Frame<Bytes>> + Send + 'static) -> Response {
    Response::new(StreamBody::new(frames.map(Ok)).boxed_unsync())
}
