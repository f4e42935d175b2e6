//! What a traffic group sends, built once for all its sendings. Variables are filled into a copy.

use std::cell::OnceCell;
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{
    ACCEPT, CACHE_CONTROL, CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, HOST, SEC_WEBSOCKET_VERSION, TE, UPGRADE,
    USER_AGENT,
};
use http::uri::{Authority, PathAndQuery};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Uri, Version};

use super::blanks::{Blanks, Messages};
use super::codec::Codec;
use super::expectation::Expectation;
use super::grpc_frames::frame;
use super::http1::Message;
use crate::model::{Protocol, Reuse};
use crate::scenario::{Head, Pattern, Payload, Route, Secret, Syntax, Traffic, TransferRates};
use crate::traffic::Destination;
use crate::traffic::failure::Failure;
use crate::traffic::supply::{Supply, Value};

/// HTTP/2 forbids these.
const CONNECTION_HEADERS: [&str; 5] = ["connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"];

#[derive(Clone)]
pub struct Template {
    head: Request<()>,
    message: OnceCell<Message>,
    authority: Authority,
    /// What follows the head or, with an `interval`, is sent that often. It is as on the wire: for gRPC, framed.
    pub bytes: Bytes,
    pub interval: Option<Duration>,
    pub rates: TransferRates,
    pub(super) codec: Option<Rc<Codec>>,
    pub(super) expectation: Option<Rc<Expectation>>,
    blanks: Option<Rc<Blanks>>,
    /// Those that have been filled in.
    pub values: Vec<Value>,
}

/// A template as one request sends it.
#[derive(Clone)]
pub enum Sending<'t> {
    Fixed(&'t Template),
    Filled(Rc<Template>),
}

impl Deref for Sending<'_> {
    type Target = Template;

    fn deref(&self) -> &Template {
        match self {
            Self::Fixed(template) => template,
            Self::Filled(template) => template,
        }
    }
}

impl Template {
    /// `supplies` are those of the group's variables. An error never repeats a value, which may be a secret.
    pub fn new(
        traffic: &Traffic,
        given: &Head,
        destination: &Destination,
        supplies: Vec<Rc<Supply>>,
    ) -> Result<Self, String> {
        let protocol = traffic.protocol();
        let mut headers = given_headers(given)?;
        let authority = match headers.remove(HOST) {
            Some(host) => Authority::try_from(host.as_bytes()),
            None => Authority::try_from(default_authority(traffic, destination)),
        };
        let authority = authority.map_err(|_| "the host is not a name or an address: check the Host header and url")?;
        let open_path = Pattern::of(given.path.reveal(), Syntax::Url, &traffic.vars)?;
        let path = open_path.as_ref().map_or_else(|| given.path.reveal().to_vec(), |path| path.fill(|_, _| "_"));
        let path = PathAndQuery::try_from(path)
            .map_err(|_| "the path is not one that a URL can have: start it with / and percent-encode spaces")?;
        let method = if protocol.is_broker() { "POST" } else { traffic.payload.method() };
        let method = Method::try_from(method).map_err(|_| "the method is not an HTTP method")?;
        for (name, value) in default_headers(traffic) {
            headers.entry(name).or_insert(HeaderValue::from_static(value));
        }
        let copy = |given: Option<&Secret>| Bytes::copy_from_slice(given.map_or(&[], Secret::reveal));
        let mut with_length = |body: &Option<Secret>| {
            let body = copy(body.as_ref());
            if !body.is_empty() || [Method::POST, Method::PUT, Method::PATCH].contains(&method) {
                headers.insert(CONTENT_LENGTH, body.len().into());
            }
            body
        };
        let full_speed = TransferRates::default();
        let (bytes, interval, rates) = match &traffic.payload {
            Payload::Http1(request, rates) | Payload::Http2(request, rates) => {
                (with_length(&request.body), None, *rates)
            }
            Payload::Redis(_) | Payload::Amqp(_) => (copy(traffic.payload.text()), None, full_speed),
            Payload::Sse(request) => (with_length(&request.body), None, full_speed),
            Payload::Grpc(call) => (frame(&copy(call.message.as_ref())), None, full_speed),
            Payload::GrpcStream(call, interval) => (frame(&copy(call.message.as_ref())), *interval, full_speed),
            Payload::Websocket(_, messages) | Payload::Tcp(messages) => {
                let (message, interval) = messages.as_ref().map(|it| (&it.message, it.interval)).unzip();
                (copy(message), interval, full_speed)
            }
        };

        let schemes = match protocol {
            Protocol::Http2 | Protocol::Grpc | Protocol::GrpcStream => Some(["http", "https"]),
            Protocol::Websocket => Some(["ws", "wss"]),
            Protocol::Http1 | Protocol::Sse | Protocol::Tcp | Protocol::Redis | Protocol::Amqp => None,
        };
        let mut uri = Uri::builder().path_and_query(path);
        if let Some([plain, secure]) = schemes {
            uri = uri.scheme(if traffic.tls.is_some() { secure } else { plain }).authority(authority.clone());
        }
        if protocol.is_over_http2() {
            if let Some(name) = CONNECTION_HEADERS.into_iter().find(|name| headers.contains_key(*name)) {
                return Err(format!("HTTP/2 does not allow the header `{name}`: remove it"));
            }
        } else {
            headers.insert(HOST, HeaderValue::from_str(authority.as_str()).map_err(|_| "the host is not valid")?);
        }

        let mut head = Request::new(());
        *head.method_mut() = method;
        *head.uri_mut() = uri.build().map_err(|_| "the host and the path do not make a URL")?;
        *head.version_mut() = if protocol.is_over_http2() { Version::HTTP_2 } else { Version::HTTP_11 };
        *head.headers_mut() = headers;
        let definition = traffic.payload.call().and_then(|call| call.definition.as_ref());
        let codec = definition.map(Codec::new).transpose()?.map(Rc::new);
        let expectation = traffic.expect_body.as_ref().map(|expected| Expectation::new(expected, &traffic.vars));
        let blanks = (!supplies.is_empty()).then(|| Blanks::new(traffic, supplies, open_path, &head, codec.clone()));
        let (expectation, blanks) = (expectation.transpose()?.map(Rc::new), blanks.transpose()?.map(Rc::new));
        let (message, values) = Default::default();
        Ok(Self { head, message, authority, bytes, interval, rates, codec, expectation, blanks, values })
    }

    /// With the next value of each variable.
    pub fn fill(&self) -> Result<Sending<'_>, Failure> {
        let Some(blanks) = &self.blanks else { return Ok(Sending::Fixed(self)) };
        let mut filled = Self { values: blanks.draw()?, message: OnceCell::new(), ..self.clone() };
        if let Some(body) = blanks.body(&filled.values)? {
            filled.bytes = body;
        }
        blanks.fill_head(&mut filled.head, &filled.values, filled.bytes.len())?;
        Ok(Sending::Filled(Rc::new(filled)))
    }

    /// Those of the stream that it opens.
    pub(super) fn messages(&self) -> Messages {
        let drawn = self.blanks.clone().map(|blanks| (blanks, self.values.clone()));
        Messages { first: self.bytes.clone(), drawn, has_begun: false }
    }

    pub fn path(&self) -> &str {
        self.head.uri().path()
    }

    pub fn head(&self) -> Request<()> {
        self.head.clone()
    }

    /// In HTTP/1.1.
    pub fn message(&self) -> &Message {
        self.message.get_or_init(|| Message::new(&self.head, &self.bytes))
    }

    pub fn host(&self) -> &str {
        self.authority.host().trim_matches(['[', ']'])
    }
}

fn given_headers(given: &Head) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (name, value) in &given.headers {
        let name = HeaderName::try_from(name).map_err(|_| format!("{name:?} is not the name of a header"))?;
        let value = HeaderValue::from_bytes(value.reveal())
            .map_err(|_| format!("the value of the header `{name}` holds a line break or another control character"))?;
        headers.try_append(name, value).map_err(|_| "there are too many headers")?;
    }
    Ok(headers)
}

fn default_authority(traffic: &Traffic, destination: &Destination) -> String {
    let (host, port) = match &traffic.route {
        Route::Url { host, port, .. } | Route::Broker { host, port } => (host.as_str(), *port),
        Route::Service | Route::Headless(_) | Route::Endpoints | Route::Nodeport | Route::Ingress => {
            (destination.host.trim_end_matches('.'), destination.port)
        }
    };
    let host = match host {
        "" => "localhost".to_owned(),
        _ if host.parse::<std::net::Ipv6Addr>().is_ok() => format!("[{host}]"),
        _ => host.to_owned(),
    };
    let usual_port = if traffic.tls.is_some() { 443 } else { 80 };
    if port == usual_port || port == 0 { host } else { format!("{host}:{port}") }
}

fn default_headers(traffic: &Traffic) -> Vec<(HeaderName, &'static str)> {
    let mut headers = vec![(USER_AGENT, concat!("draingauge/", env!("CARGO_PKG_VERSION")))];
    match traffic.protocol() {
        Protocol::Http1 if traffic.connection == Reuse::Fresh => headers.push((CONNECTION, "close")),
        Protocol::Grpc | Protocol::GrpcStream => headers.extend([(CONTENT_TYPE, "application/grpc"), (TE, "trailers")]),
        Protocol::Sse => headers.extend([(ACCEPT, "text/event-stream"), (CACHE_CONTROL, "no-cache")]),
        Protocol::Websocket => {
            headers.extend([(CONNECTION, "Upgrade"), (UPGRADE, "websocket"), (SEC_WEBSOCKET_VERSION, "13")])
        }
        Protocol::Http1 | Protocol::Http2 | Protocol::Tcp | Protocol::Redis | Protocol::Amqp => {}
    }
    headers
}
