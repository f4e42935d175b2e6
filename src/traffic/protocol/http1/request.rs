//! A request as the bytes that go on the wire.

use bytes::Bytes;
use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http::{Method, Request};

use super::response::{has_token, is_chunked};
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
        let mut headers = head.headers().clone();
        if body.is_empty() {
            headers.remove(TRANSFER_ENCODING);
        }
        let last_coding = headers.get_all(TRANSFER_ENCODING).iter().next_back().map(|it| is_chunked(it.as_bytes()));
        if let Some(is_chunked) = last_coding {
            headers.remove(CONTENT_LENGTH);
            if !is_chunked {
                headers.append(TRANSFER_ENCODING, http::HeaderValue::from_static("chunked"));
            }
        }
        let mut bytes = format!("{} {} HTTP/1.1\r\n", head.method(), head.uri()).into_bytes();
        for (name, value) in &headers {
            bytes.extend([name.as_str().as_bytes(), b": ", value.as_bytes(), b"\r\n"].concat());
        }
        bytes.extend(b"\r\n");
        let head_length = bytes.len();
        let (before, after) = match last_coding {
            Some(_) => (format!("{:x}\r\n", body.len()), "\r\n0\r\n\r\n"),
            None => (String::new(), ""),
        };
        for part in [before.as_bytes(), body, after.as_bytes()] {
            bytes.extend_from_slice(part);
        }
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
