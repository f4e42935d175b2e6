//! Finds a response's head and the end of its body (RFC 9112, sections 6 and 7). httparse reads the syntax.

use std::mem::MaybeUninit;

use bytes::{Buf, Bytes, BytesMut};
use http::response::Parts;
use http::{HeaderName, HeaderValue, Response, StatusCode};
use httparse::{ParserConfig, Status};

use crate::traffic::failure::Failure;

/// Also the limit on a chunk's size line and on each trailer.
pub const LARGEST_HEAD: usize = 64 << 10;
const MOST_HEADERS: usize = 256;

pub struct Head {
    /// With only the headers that were asked for.
    pub parts: Parts,
    pub framing: Framing,
    pub says_close: bool,
}

/// What is still to come of a body.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Length(u64),
    UntilClose,
    ChunkSize,
    /// And the line end after it.
    Chunk(u64),
    Trailers,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Step {
    Piece(Bytes),
    End,
    /// More has to be read.
    Short,
}

pub fn misframed() -> Failure {
    Failure::protocol("the response breaks the framing of HTTP/1.1")
}

fn not_http() -> Failure {
    Failure::protocol("the response is not HTTP/1.1")
}

fn too_large() -> Failure {
    Failure::protocol("the response's headers are too large")
}

impl Head {
    /// Takes the head of the final response, once all of it has been heard.
    pub fn take(heard: &mut BytesMut, is_to_head: bool, wanted: &[HeaderName]) -> Result<Option<Self>, Failure> {
        while !heard.is_empty() {
            let mut headers = [const { MaybeUninit::uninit() }; MOST_HEADERS];
            let mut parsed = httparse::Response::new(&mut []);
            let length =
                match ParserConfig::default().parse_response_with_uninit_headers(&mut parsed, heard, &mut headers) {
                    Ok(Status::Complete(length)) => length,
                    Ok(Status::Partial) if heard.len() < LARGEST_HEAD => break,
                    Ok(Status::Partial) | Err(httparse::Error::TooManyHeaders) => return Err(too_large()),
                    Err(_) => return Err(not_http()),
                };
            let is_interim = matches!(parsed.code, Some(100 | 102..=199));
            let head = (!is_interim).then(|| Self::of(&parsed, is_to_head, wanted)).transpose()?;
            heard.advance(length);
            if head.is_some() {
                return Ok(head);
            }
        }
        Ok(None)
    }

    fn of(parsed: &httparse::Response<'_, '_>, is_to_head: bool, wanted: &[HeaderName]) -> Result<Self, Failure> {
        let mut parts = Response::new(()).into_parts().0;
        parts.status = parsed.code.and_then(|code| StatusCode::from_u16(code).ok()).ok_or_else(not_http)?;
        let is_old = parsed.version == Some(0);
        let (mut closes, mut keeps_alive) = (false, !is_old);
        // The inner none is a length that is no number, or differs from another.
        let (mut coding, mut length): (_, Option<Option<u64>>) = (None, None);
        for httparse::Header { name, value } in parsed.headers.iter() {
            if name.eq_ignore_ascii_case("content-length") {
                for stated in words(value).map(decimal) {
                    length = Some(stated.filter(|_| length.is_none_or(|known| known == stated)));
                }
            } else if name.eq_ignore_ascii_case("transfer-encoding") {
                coding = Some(*value);
            } else if name.eq_ignore_ascii_case("connection") {
                closes |= has_token(value, "close");
                keeps_alive |= has_token(value, "keep-alive");
            }
            if let Some(name) = wanted.iter().find(|wanted| name.eq_ignore_ascii_case(wanted.as_str())) {
                parts.headers.append(name, HeaderValue::from_bytes(value).map_err(|_| not_http())?);
            }
        }
        let status = parts.status.as_u16();
        let framing = match (coding, length) {
            _ if is_to_head || matches!(status, 101 | 204 | 304) => Framing::Length(0),
            (Some(_), _) if is_old => return Err(not_http()),
            (Some(coding), _) if is_chunked(coding) => Framing::ChunkSize,
            (None, Some(length)) => Framing::Length(length.ok_or_else(not_http)?),
            (Some(_), _) | (None, None) => Framing::UntilClose,
        };
        Ok(Self { parts, framing, says_close: closes || !keeps_alive || status == 101 })
    }
}

impl Framing {
    pub fn take(&mut self, heard: &mut BytesMut) -> Result<Step, Failure> {
        loop {
            let (length, next) = match self {
                Self::Length(0) => return Ok(Step::End),
                _ if heard.is_empty() => return Ok(Step::Short),
                Self::UntilClose => return Ok(Step::Piece(heard.split().freeze())),
                Self::Chunk(0) if heard[..] == *b"\r" => return Ok(Step::Short),
                Self::Chunk(0) if heard.starts_with(b"\r\n") => (2, Self::ChunkSize),
                Self::Chunk(0) => return Err(misframed()),
                Self::Length(left) | Self::Chunk(left) => {
                    let length = (*left).min(heard.len() as u64);
                    *left -= length;
                    return Ok(Step::Piece(heard.split_to(length as usize).freeze()));
                }
                // httparse would read a line with no digit as the last chunk.
                Self::ChunkSize if !heard[0].is_ascii_hexdigit() => return Err(misframed()),
                Self::ChunkSize => match httparse::parse_chunk_size(heard).map_err(|_| misframed())? {
                    Status::Complete((length, _)) if heard[..length - 1].contains(&b'\n') => return Err(misframed()),
                    Status::Complete((length, 0)) => (length, Self::Trailers),
                    Status::Complete((length, size)) => (length, Self::Chunk(size)),
                    Status::Partial => return short(heard),
                },
                Self::Trailers => match heard.windows(2).position(|pair| pair == b"\r\n") {
                    Some(0) => (2, Self::Length(0)),
                    Some(length) => (length + 2, Self::Trailers),
                    None => return short(heard),
                },
            };
            heard.advance(length);
            *self = next;
        }
    }
}

fn short(heard: &[u8]) -> Result<Step, Failure> {
    if heard.len() < LARGEST_HEAD { Ok(Step::Short) } else { Err(misframed()) }
}

fn words(value: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    value.split(|byte| *byte == b',').map(<[u8]>::trim_ascii)
}

fn decimal(word: &[u8]) -> Option<u64> {
    str::from_utf8(word).ok().filter(|word| !word.starts_with('+'))?.parse().ok()
}

pub fn has_token(value: &[u8], token: &str) -> bool {
    words(value).any(|word| word.eq_ignore_ascii_case(token.as_bytes()))
}

fn is_chunked(codings: &[u8]) -> bool {
    words(codings).next_back().is_some_and(|last| last.eq_ignore_ascii_case(b"chunked"))
}
