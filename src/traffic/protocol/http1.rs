//! HTTP/1.1 on hyper's connection API, which never retries.

use std::cell::RefCell;

use bytes::Bytes;
use http::header::{CONNECTION, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, Request, Version, response};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper_util::rt::TokioIo;
use tokio::task::{JoinHandle, spawn_local};

use super::transfer::Upload;
use crate::history::ConnectionEnd;
use crate::traffic::failure::Failure;
use crate::traffic::flow::Flow;
use crate::traffic::net::{Link, Wire};

/// The most that is held of a response, and so the limit on its headers.
const BUFFER: usize = 64 << 10;

pub struct Sender(RefCell<SendRequest<Upload>>);

pub struct Body {
    incoming: Incoming,
    pub is_unframed: bool,
    /// Who said that this response is the connection's last.
    last: Option<ConnectionEnd>,
}

impl Sender {
    pub async fn start(wire: Wire) -> Result<(Self, JoinHandle<()>), Failure> {
        let link = wire.link.clone();
        let handshake = Builder::new().max_buf_size(BUFFER).handshake(TokioIo::new(wire));
        let (sender, connection) = handshake.await.map_err(|error| Failure::of_http1(&error, &link))?;
        // Its error reaches the request that it concerns.
        Ok((Self(RefCell::new(sender)), spawn_local(async move { drop(connection.await) })))
    }

    pub fn is_ready(&self) -> bool {
        self.0.borrow().is_ready()
    }

    pub async fn send(&self, flow: &Flow, head: Request<()>, link: &Link) -> Result<(response::Parts, Body), Failure> {
        let asked_to_close = has_token(head.headers(), CONNECTION, "close");
        let request = head.map(|()| Upload::new(flow.template.body.clone(), flow.traffic.upload_rate));
        let response = self.0.borrow_mut().try_send_request(request);
        let (head, incoming) = response
            .await
            .map_err(|error| Failure {
                unprocessed: error.message().is_some(),
                ..Failure::of_http1(error.error(), link)
            })?
            .into_parts();
        let is_unframed =
            incoming.size_hint().exact().is_none() && !has_token(&head.headers, TRANSFER_ENCODING, "chunked");
        let told_to_close = has_token(&head.headers, CONNECTION, "close")
            || head.version == Version::HTTP_10 && !has_token(&head.headers, CONNECTION, "keep-alive");
        let last = asked_to_close.then_some(ConnectionEnd::Client).or(told_to_close.then_some(ConnectionEnd::Goodbye));
        Ok((head, Body { incoming, is_unframed, last }))
    }
}

impl Body {
    pub async fn piece(&mut self, link: &Link) -> Result<Option<Bytes>, Failure> {
        while let Some(frame) = self.incoming.frame().await {
            if let Ok(data) = frame.map_err(|error| Failure::of_http1(&error, link))?.into_data() {
                return Ok(Some(data));
            }
        }
        if let Some(end) = self.last {
            link.agree_to_end(end);
        }
        Ok(None)
    }
}

fn has_token(headers: &HeaderMap, name: HeaderName, token: &str) -> bool {
    let mut words = headers.get_all(name).into_iter().flat_map(|value| value.as_bytes().split(|byte| *byte == b','));
    words.any(|word| word.trim_ascii().eq_ignore_ascii_case(token.as_bytes()))
}
