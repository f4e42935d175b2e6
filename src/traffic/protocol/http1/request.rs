//! A request as the bytes that go on the wire.

use bytes::Bytes;
use http::header::CONNECTION;
use http::{Method, Request};

use super::response::has_token;
use crate::traffic::protocol::transfer::Upload;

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
        let mut bytes = format!("{} {} HTTP/1.1\r\n", head.method(), head.uri()).into_bytes();
        for (name, value) in headers {
            bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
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
