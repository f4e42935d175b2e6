//! The parts of a template that differ from one request to the next.

use std::rc::Rc;

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::uri::PathAndQuery;
use http::{HeaderValue, Request, Uri};

use super::codec::Codec;
use crate::scenario::{Pattern, Syntax, Traffic};
use crate::traffic::failure::Failure;
use crate::traffic::supply::{Supply, Value};

pub struct Blanks {
    /// In the order of the traffic group's variables.
    supplies: Vec<Rc<Supply>>,
    path: Option<Pattern>,
    /// In the order of the head's values.
    headers: Vec<Option<Pattern>>,
    body: Option<Pattern>,
    /// For gRPC, whose body is filled in as JSON.
    codec: Option<Rc<Codec>>,
}

/// What a stream sends at each interval.
pub struct Messages {
    pub(super) first: Bytes,
    pub(super) drawn: Option<(Rc<Blanks>, Vec<Value>)>,
    pub(super) has_begun: bool,
}

pub fn fill(pattern: &Pattern, values: &[Value]) -> Vec<u8> {
    pattern.fill(|variable, column| values[variable].text(column))
}

impl Blanks {
    pub fn new(
        traffic: &Traffic,
        supplies: Vec<Rc<Supply>>,
        path: Option<Pattern>,
        head: &Request<()>,
        codec: Option<Rc<Codec>>,
    ) -> Result<Self, String> {
        let header = |value: &HeaderValue| Pattern::of(value.as_bytes(), Syntax::Header, &traffic.vars);
        let text = traffic.payload.text().map_or(&[][..], |text| text.reveal());
        let kind = head.headers().get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
        let syntax = if codec.is_some() { Syntax::Json } else { Syntax::of_body(text, kind) };
        let headers = head.headers().values().map(header).collect::<Result<_, _>>()?;
        Ok(Self { supplies, path, headers, body: Pattern::of(text, syntax, &traffic.vars)?, codec })
    }

    pub fn draw(&self) -> Result<Vec<Value>, Failure> {
        self.supplies.iter().map(|supply| supply.draw()).collect()
    }

    /// As on the wire. None if it holds no variable.
    pub fn body(&self, values: &[Value]) -> Result<Option<Bytes>, Failure> {
        let Some(text) = self.body.as_ref().map(|body| fill(body, values)) else { return Ok(None) };
        match &self.codec {
            Some(codec) => codec.encode(&text).map(Some),
            None => Ok(Some(text.into())),
        }
    }

    pub fn fill_head(&self, head: &mut Request<()>, values: &[Value], length: usize) -> Result<(), Failure> {
        let unfit = |place| Failure::unsent(format!("a variable's value does not fit into {place}"));
        if let Some(path) = &self.path {
            let mut parts = std::mem::take(head.uri_mut()).into_parts();
            parts.path_and_query =
                Some(PathAndQuery::from_maybe_shared(Bytes::from(fill(path, values))).map_err(|_| unfit("the path"))?);
            *head.uri_mut() = Uri::from_parts(parts).map_err(|_| unfit("the path"))?;
        }
        for (value, pattern) in head.headers_mut().values_mut().zip(&self.headers) {
            if let Some(pattern) = pattern {
                // HTTP/2 forbids space around a value.
                *value = HeaderValue::from_bytes(fill(pattern, values).trim_ascii()).map_err(|_| unfit("a header"))?;
            }
        }
        if self.body.is_some()
            && let Some(stated) = head.headers_mut().get_mut(CONTENT_LENGTH)
        {
            *stated = length.into();
        }
        Ok(())
    }

    fn is_in_head(&self, variable: usize) -> bool {
        self.headers.iter().chain([&self.path]).flatten().flat_map(Pattern::variables).any(|it| it == variable)
    }
}

impl Messages {
    /// Each has values of its own, but a stream that was opened with a row, such as a user's, keeps to that row.
    pub fn draw(&mut self) -> Result<Bytes, Failure> {
        let has_begun = std::mem::replace(&mut self.has_begun, true);
        let Some((blanks, values)) = self.drawn.as_mut().filter(|_| has_begun) else { return Ok(self.first.clone()) };
        for (variable, value) in values.iter_mut().enumerate() {
            if !(matches!(value, Value::Row(..)) && blanks.is_in_head(variable)) {
                *value = blanks.supplies[variable].draw()?;
            }
        }
        Ok(blanks.body(values)?.unwrap_or_else(|| self.first.clone()))
    }
}
