//! A request as the bytes that go on the wire.

use bytes::Bytes;
use http::header::CONNECTION;
use http::uri::PathAndQuery;
use http::{Method, Request};

use super::response::has_token;
use crate::traffic::protocol::transfer::Upload;

const USUAL_HEAD: usize = 256;

#[derive(Clone)]
pub struct Message {
    bytes: Bytes,
    head_length: usize,
    pub is_head: bool,
    pub says_close: bool,
}

impl Message {
    pub fn new(head: &Request<()>, body: &[u8]) -> Self {
        let headers = head.headers();
        let target = head.uri().path_and_query().map_or("/", PathAndQuery::as_str);
        let mut bytes = Vec::with_capacity(USUAL_HEAD + body.len());
        [head.method().as_str(), " ", target, " HTTP/1.1\r\n"].iter().for_each(|part| bytes.extend(part.as_bytes()));
        for (name, value) in headers {
            [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].iter().for_each(|part| bytes.extend(*part));
        }
        bytes.extend(b"\r\n");
        let head_length = bytes.len();
        bytes.extend_from_slice(body);
        Self {
            bytes: bytes.into(),
            head_length,
            is_head: head.method() == Method::HEAD,
            says_close: headers.get_all(CONNECTION).iter().any(|value| has_token(value.as_bytes(), "close")),
        }
    }

    /// What is written at once, and what follows at the rate.
    pub fn paced(&self, rate: Option<u64>) -> (Bytes, Option<Upload>) {
        let mut now = self.bytes.clone();
        let later = rate.map(|rate| Upload::new(now.split_off(self.head_length), Some(rate)));
        (now, later)
    }
}
