//! What each protocol sends, and which of its endings are good ones.

mod blanks;
mod channel;
mod codec;
mod events;
mod expectation;
mod grpc;
mod grpc_frames;
mod health;
mod http;
mod http1;
mod http2;
mod shared;
mod sse;
mod tcp;
mod template;
mod transfer;
mod websocket;

pub use self::http::download;
pub use channel::Channel;
pub use events::Memory;
pub use http1::{Framing, Head, Step};
pub use template::{Sending, Template};

use super::attempt::Attempt;
use super::failure::Failure;
use super::flow::Flow;
use crate::history::StreamEnd;
use crate::model::{Micros, Protocol};

/// The answer to a login.
pub struct Reply {
    /// In HTTP/1.1, only the flow's `wanted_headers`.
    pub headers: ::http::HeaderMap,
    /// The body, if it is JSON. A gRPC message has two spellings.
    pub json: Vec<serde_json::Value>,
}

/// Sends one request, and keeps its answer.
pub async fn fetch(attempt: &mut Attempt<'_>) -> Result<Reply, Failure> {
    if attempt.flow.traffic.protocol().is_grpc() { grpc::fetch(attempt).await } else { http::fetch(attempt).await }
}

/// Sends one request, records it, and tells whether it succeeded.
pub async fn request(flow: &Flow, scheduled: Micros) -> bool {
    let exchange = async |attempt: &mut Attempt<'_>| match flow.traffic.protocol() {
        // Boxed, so that a plain request is small to start.
        Protocol::Grpc => Box::pin(grpc::call(attempt)).await,
        Protocol::Tcp => Box::pin(tcp::connect(attempt)).await,
        Protocol::Redis | Protocol::Amqp => Box::pin(super::work::submit(attempt)).await,
        Protocol::Http1 | Protocol::Http2 => http::exchange(attempt).await,
        Protocol::GrpcStream | Protocol::Websocket | Protocol::Sse => {
            Err(Failure::unsent("the protocol takes no rate"))
        }
    };
    Attempt::new(flow, scheduled).run(exchange).await.is_some()
}

/// Fills a slot with one stream or one long request, until that ends. Tells whether the server ended it well.
pub async fn occupy(flow: &Flow, slot: u32, scheduled: Micros, memory: &mut Memory) -> bool {
    // Boxed, so that each of many slots is only as large as its own protocol needs.
    let end = match flow.traffic.protocol() {
        Protocol::Http1 | Protocol::Http2 | Protocol::Grpc | Protocol::Redis | Protocol::Amqp => {
            return Box::pin(request(flow, scheduled)).await;
        }
        Protocol::GrpcStream => Box::pin(grpc::stream(flow, slot, scheduled)).await,
        Protocol::Websocket => Box::pin(websocket::stream(flow, slot, scheduled)).await,
        Protocol::Sse => Box::pin(sse::stream(flow, slot, scheduled, memory)).await,
        Protocol::Tcp => Box::pin(tcp::stream(flow, slot, scheduled)).await,
    };
    end == Some(StreamEnd::Goodbye)
}
