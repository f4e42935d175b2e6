//! The keys of a traffic group that differ by protocol.

use std::time::Duration;

use super::{grpc, http};
use crate::model::Protocol;
use crate::scenario::fields::{Fields, flag, parsed, positive_duration, text};
use crate::scenario::files::Files;
use crate::scenario::units::parse_byte_rate;
use crate::scenario::yaml::{Node, Read};
use crate::scenario::{Expect, GrpcCall, Head, HttpRequest, Messages, Payload, Secret, TransferRates};

const DEFAULT_MESSAGE: &str = "draingauge";
const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);

pub fn read(fields: Fields, protocol: Protocol, urls_path: Option<Secret>, files: &Files) -> Read<Payload> {
    fields.at_most_one(&["body", "message"])?;
    let method = fields.read("method", http::method)?;
    let interval = fields.read("interval", positive_duration)?;
    let head = head(fields, protocol, urls_path, files)?;
    let request = |head| request(fields, head, method.clone(), files);
    let call = |head| Read::Ok(GrpcCall { message: grpc::message(fields, &head, protocol, files)?, head });
    let payload = match protocol {
        Protocol::Http1 => Payload::Http1(request(head)?, rates(fields)?),
        Protocol::Http2 => Payload::Http2(request(head)?, rates(fields)?),
        Protocol::Sse => Payload::Sse(request(head)?),
        Protocol::Grpc => Payload::Grpc(call(head)?),
        Protocol::GrpcStream => Payload::GrpcStream(call(head)?, interval),
        Protocol::Websocket => Payload::Websocket(head, messages(fields, interval, "", files)?),
        Protocol::Tcp => Payload::Tcp(messages(fields, interval, "\n", files)?),
    };
    if method.is_some_and(|method| method != payload.method()) {
        return Err(
            fields.mistake("method", format!("{protocol} always uses {}; leave `method` out", payload.method()))
        );
    }
    Ok(payload)
}

fn head(fields: Fields, protocol: Protocol, urls_path: Option<Secret>, files: &Files) -> Read<Head> {
    let base = Head::new(protocol);
    let expect = fields.read("expect", |node| http::expect(node, protocol))?.unwrap_or(base.expect);
    Ok(Head {
        path: fields.read("path", |node| http::path(node, files))?.or(urls_path).unwrap_or(base.path),
        headers: fields.read("headers", |node| http::headers(node, files))?.unwrap_or_default(),
        expect: Expect { narrows: fields.read("narrowExpect", flag)?.unwrap_or(expect.narrows), ..expect },
        pod_header: fields.read("podHeader", header_name)?.unwrap_or(base.pod_header),
    })
}

fn header_name(node: &Node) -> Read<String> {
    let name = ::http::HeaderName::from_bytes(text(node)?.as_bytes());
    name.map(|name| name.to_string()).map_err(|_| node.mistake("this is not the name of a header, such as `x-pod`"))
}

fn request(fields: Fields, mut head: Head, method: Option<String>, files: &Files) -> Read<HttpRequest> {
    let (body, is_json) = fields.read("body", |node| files.body(node))?.unzip();
    match is_json {
        Some(true) => http::declare_json(&mut head.headers),
        Some(false) => {}
        None => fields.refuse(&["uploadRate"], "needs a `body` to send")?,
    }
    let method = method.unwrap_or_else(|| if body.is_some() { "POST" } else { "GET" }.into());
    Ok(HttpRequest { head, method, body })
}

fn rates(fields: Fields) -> Read<TransferRates> {
    let rate = |key| fields.read(key, |node| parsed(node, parse_byte_rate));
    Ok(TransferRates { upload: rate("uploadRate")?, download: rate("downloadRate")? })
}

/// `line_end` follows the default message, which also stands in for an empty one.
fn messages(fields: Fields, interval: Option<Duration>, line_end: &str, files: &Files) -> Read<Option<Messages>> {
    let given = fields.get("message").or(fields.get("body")).map(|node| files.body(node)).transpose()?;
    let Some(interval) = interval.or(given.as_ref().map(|_| DEFAULT_INTERVAL)) else { return Ok(None) };
    let message = given.map(|(message, _)| message).filter(|message| !message.reveal().is_empty());
    let default = format!("{DEFAULT_MESSAGE}{line_end}");
    let message = message.unwrap_or_else(|| Secret::new(default.clone()).written_as(default.into()));
    Ok(Some(Messages { message, interval }))
}
