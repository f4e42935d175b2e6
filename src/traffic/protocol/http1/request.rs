//! A request as the bytes that go on the wire.

use bytes::Bytes;
use http::header::CONNECTION;
use http::uri::PathAndQuery;
use http::{Method, Request};

use super::response::has_token;
use crate::history::{MARK_HEADER, marked};
use crate::traffic::protocol::transfer::Upload;

const USUAL_HEAD: usize = 256;

#[derive(Clone)]
pub struct Message {
    bytes: Bytes,
    head_length: usize,
    /// Where the value of its mark begins, if it has that header.
    mark_at: Option<usize>,
    pub is_head: bool,
    pub says_close: bool,
}

impl Message {
    pub fn new(head: &Request<()>, body: &[u8]) -> Self {
        let headers = head.headers();
        let target = head.uri().path_and_query().map_or("/", PathAndQuery::as_str);
        let mut bytes = Vec::with_capacity(USUAL_HEAD + body.len());
        [head.method().as_str(), " ", target, " HTTP/1.1\r\n"].iter().for_each(|part| bytes.extend(part.as_bytes()));
        let mut mark_at = None;
        for (name, value) in headers {
            if name == MARK_HEADER && value.len() == marked(0).len() {
                mark_at = Some(bytes.len() + MARK_HEADER.len() + 2);
            }
            [name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].iter().for_each(|part| bytes.extend(*part));
        }
        bytes.extend(b"\r\n");
        let head_length = bytes.len();
        bytes.extend_from_slice(body);
        Self {
            bytes: bytes.into(),
            head_length,
            mark_at,
            is_head: head.method() == Method::HEAD,
            says_close: headers.get_all(CONNECTION).iter().any(|value| has_token(value.as_bytes(), "close")),
        }
    }

    /// A copy with a request's own mark, if its traffic group is marked.
    pub fn marked(&self, mark: Option<u64>) -> Option<Self> {
        let (at, mark) = (self.mark_at?, marked(mark?));
        let mut bytes = self.bytes.to_vec();
        bytes[at..at + mark.len()].copy_from_slice(mark.as_bytes());
        Some(Self { bytes: bytes.into(), ..*self })
    }

    /// What is written at once, and what follows at the rate.
    pub fn paced(&self, rate: Option<u64>) -> (Bytes, Option<Upload>) {
        let mut now = self.bytes.clone();
        let later = rate.map(|rate| Upload::new(now.split_off(self.head_length), Some(rate)));
        (now, later)
    }
}
