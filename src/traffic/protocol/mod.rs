//! What each protocol sends, and which of its endings are good ones.

mod channel;
mod events;
mod grpc;
mod http;
mod http1;
mod http2;
mod sse;
mod tcp;
mod template;
mod transfer;
mod websocket;

pub use channel::Channel;
pub use events::Memory;
pub use template::Template;

use super::attempt::Attempt;
use super::flow::Flow;
use crate::model::{Micros, Protocol};

/// Sends one request and records it.
pub async fn request(flow: &Flow, scheduled: Micros) {
    let exchange = async |attempt: &mut Attempt<'_>| match flow.traffic.protocol {
        // Boxed, so that a plain request is small to start.
        Protocol::Grpc => Box::pin(grpc::call(attempt)).await,
        _ => http::exchange(attempt).await,
    };
    Attempt::new(flow, scheduled).run(exchange).await;
}

/// Fills a slot with one stream or one long request, until that ends.
pub async fn occupy(flow: &Flow, slot: u32, scheduled: Micros, memory: &mut Memory) {
    // Boxed, so that each of many slots is only as large as its own protocol needs.
    match flow.traffic.protocol {
        Protocol::Http1 | Protocol::Http2 | Protocol::Grpc => Box::pin(request(flow, scheduled)).await,
        Protocol::GrpcStream => Box::pin(grpc::stream(flow, slot, scheduled)).await,
        Protocol::Websocket => Box::pin(websocket::stream(flow, slot, scheduled)).await,
        Protocol::Sse => Box::pin(sse::stream(flow, slot, scheduled, memory)).await,
        Protocol::Tcp => Box::pin(tcp::stream(flow, slot, scheduled)).await,
    }
}
