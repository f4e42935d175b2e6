//! A traffic's request, built once for all its sendings.

use std::cell::OnceCell;

use bytes::Bytes;
use http::header::{ACCEPT, CACHE_CONTROL, CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, HOST, TE, UPGRADE, USER_AGENT};
use http::uri::{Authority, PathAndQuery};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Uri, Version};

use super::grpc;
use super::http1::Message;
use crate::model::{Protocol, Reuse};
use crate::scenario::{Route, Traffic};
use crate::traffic::Destination;

/// HTTP/2 forbids these.
const CONNECTION_HEADERS: [&str; 5] = ["connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"];

#[derive(Clone)]
pub struct Template {
    head: Request<()>,
    message: OnceCell<Message>,
    authority: Authority,
    /// As it goes on the wire: for gRPC, framed.
    pub body: Bytes,
}

impl Template {
    /// An error never repeats a value, which may be a secret.
    pub fn new(traffic: &Traffic, destination: &Destination) -> Result<Self, String> {
        let protocol = traffic.protocol;
        let mut headers = given_headers(traffic)?;
        let authority = match headers.remove(HOST) {
            Some(host) => Authority::try_from(host.as_bytes()),
            None => Authority::try_from(default_authority(traffic, destination)),
        };
        let authority = authority.map_err(|_| "the host is not a name or an address: check the Host header and url")?;
        let path = PathAndQuery::try_from(traffic.path.reveal())
            .map_err(|_| "the path is not one that a URL can have: start it with / and percent-encode spaces")?;
        let given = traffic.body.as_ref().map_or(&[][..], |body| body.reveal());
        let is_grpc = matches!(protocol, Protocol::Grpc | Protocol::GrpcStream);
        let body = if is_grpc { grpc::frame(given) } else { Bytes::copy_from_slice(given) };
        let method = Method::try_from(traffic.method.as_str()).map_err(|_| "the method is not an HTTP method")?;

        for (name, value) in default_headers(traffic) {
            headers.entry(name).or_insert(HeaderValue::from_static(value));
        }
        let expects_body = !body.is_empty() || [Method::POST, Method::PUT, Method::PATCH].contains(&method);
        if expects_body && matches!(protocol, Protocol::Http1 | Protocol::Http2 | Protocol::Sse) {
            headers.insert(CONTENT_LENGTH, body.len().into());
        }
        let mut uri = Uri::builder().path_and_query(path);
        if protocol.is_over_http2() || protocol == Protocol::Websocket {
            let scheme = match (protocol, traffic.tls.is_some()) {
                (Protocol::Websocket, true) => "wss",
                (Protocol::Websocket, false) => "ws",
                (_, true) => "https",
                (_, false) => "http",
            };
            uri = uri.scheme(scheme).authority(authority.clone());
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
        Ok(Self { head, message: OnceCell::new(), authority, body })
    }

    pub fn head(&self) -> Request<()> {
        self.head.clone()
    }

    /// In HTTP/1.1.
    pub fn message(&self) -> &Message {
        self.message.get_or_init(|| Message::new(&self.head, &self.body))
    }

    pub fn host(&self) -> &str {
        self.authority.host().trim_matches(['[', ']'])
    }
}

fn given_headers(traffic: &Traffic) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (name, value) in &traffic.headers {
        let name = HeaderName::try_from(name).map_err(|_| format!("{name:?} is not the name of a header"))?;
        let value = HeaderValue::from_bytes(value.reveal())
            .map_err(|_| format!("the value of the header `{name}` holds a line break or another control character"))?;
        headers.try_append(name, value).map_err(|_| "there are too many headers")?;
    }
    Ok(headers)
}

fn default_authority(traffic: &Traffic, destination: &Destination) -> String {
    let (host, port) = match &traffic.route {
        Route::Url { host, port, .. } => (host.as_str(), *port),
        _ => (destination.host.trim_end_matches('.'), destination.port),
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
    match traffic.protocol {
        Protocol::Http1 if traffic.connection == Reuse::Fresh => headers.push((CONNECTION, "close")),
        Protocol::Grpc | Protocol::GrpcStream => headers.extend([(CONTENT_TYPE, "application/grpc"), (TE, "trailers")]),
        Protocol::Sse => headers.extend([(ACCEPT, "text/event-stream"), (CACHE_CONTROL, "no-cache")]),
        Protocol::Websocket => headers.extend([
            (CONNECTION, "Upgrade"),
            (UPGRADE, "websocket"),
            (http::header::SEC_WEBSOCKET_VERSION, "13"),
        ]),
        Protocol::Http1 | Protocol::Http2 | Protocol::Tcp => {}
    }
    headers
}
