//! What a traffic group sends: all that differs by protocol.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::broker::{AmqpMessage, RedisCommand};
use super::grpc::{self, Definition};
use super::head::Head;
use super::vars::Vars;
use crate::model::Protocol;
use crate::scenario::fields::{Fields, parsed, positive_duration};
use crate::scenario::files::Files;
use crate::scenario::http;
use crate::scenario::keys::Shape::{self, Json, List, Number, Text};
use crate::scenario::keys::{Key, public, secret};
use crate::scenario::secret::Secret;
use crate::scenario::store::{Store, length};
use crate::scenario::units::parse_byte_rate;
use crate::scenario::yaml::Read;

const DEFAULT_MESSAGE: &str = "draingauge";
const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Payload {
    Http1(HttpRequest, TransferRates),
    Http2(HttpRequest, TransferRates),
    Grpc(GrpcCall),
    /// With an interval it is bidirectional, and sends its message that often.
    GrpcStream(GrpcCall, Option<Duration>),
    /// With no messages a stream only listens.
    Websocket(Head, Option<Messages>),
    Sse(HttpRequest),
    Tcp(Option<Messages>),
    Redis(RedisCommand),
    Amqp(AmqpMessage),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HttpRequest {
    pub head: Head,
    pub method: String,
    pub body: Option<Secret>,
}

/// Bytes a second at which the body is written, and the response read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct TransferRates {
    pub upload: Option<u64>,
    pub download: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct GrpcCall {
    pub head: Head,
    /// Encoded. With none, it is empty.
    pub message: Option<Secret>,
    pub definition: Option<Definition>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Messages {
    pub message: Secret,
    pub interval: Duration,
}

/// Its share of a traffic group's keys.
pub const KEYS: &[Key] = &[
    public("method", Text, "Default: GET, or POST with a body."),
    secret(
        "body",
        Json,
        "Text, a mapping to send as JSON, {env: NAME} or {file: PATH}. For gRPC, a message already encoded.",
    ),
    secret("message", Json, "What a WebSocket or TCP stream sends at each interval. For gRPC, the request as JSON."),
    public("interval", Shape::Duration, "How often a stream sends. It makes a gRPC stream bidirectional."),
    public(
        "proto",
        List(&Text),
        "The .proto file that defines the gRPC method, and any folders that hold its imports.",
    ),
    public("descriptorSet", Text, "In place of proto: a file from protoc --include_imports --descriptor_set_out."),
    public("uploadRate", Number, "Bytes a second at which the body is written, as 64KiB/s."),
    public("downloadRate", Number, "Bytes a second at which the response is read."),
];

impl Payload {
    /// With every default.
    pub fn new(protocol: Protocol) -> Self {
        let head = Head::new(protocol);
        let get = |head| HttpRequest { head, method: "GET".into(), body: None };
        match protocol {
            Protocol::Http1 => Self::Http1(get(head), TransferRates::default()),
            Protocol::Http2 => Self::Http2(get(head), TransferRates::default()),
            Protocol::Grpc => Self::Grpc(GrpcCall { head, message: None, definition: None }),
            Protocol::GrpcStream => Self::GrpcStream(GrpcCall { head, message: None, definition: None }, None),
            Protocol::Websocket => Self::Websocket(head, None),
            Protocol::Sse => Self::Sse(get(head)),
            Protocol::Tcp => Self::Tcp(None),
            Protocol::Redis => Self::Redis(RedisCommand::default()),
            Protocol::Amqp => Self::Amqp(AmqpMessage::default()),
        }
    }

    pub fn protocol(&self) -> Protocol {
        match self {
            Self::Http1(..) => Protocol::Http1,
            Self::Http2(..) => Protocol::Http2,
            Self::Grpc(_) => Protocol::Grpc,
            Self::GrpcStream(..) => Protocol::GrpcStream,
            Self::Websocket(..) => Protocol::Websocket,
            Self::Sse(_) => Protocol::Sse,
            Self::Tcp(_) => Protocol::Tcp,
            Self::Redis(_) => Protocol::Redis,
            Self::Amqp(_) => Protocol::Amqp,
        }
    }

    pub fn head(&self) -> Option<&Head> {
        match self {
            Self::Http1(request, _) | Self::Http2(request, _) | Self::Sse(request) => Some(&request.head),
            Self::Grpc(call) | Self::GrpcStream(call, _) => Some(&call.head),
            Self::Websocket(head, _) => Some(head),
            Self::Tcp(_) | Self::Redis(_) | Self::Amqp(_) => None,
        }
    }

    pub fn head_mut(&mut self) -> Option<&mut Head> {
        match self {
            Self::Http1(request, _) | Self::Http2(request, _) | Self::Sse(request) => Some(&mut request.head),
            Self::Grpc(call) | Self::GrpcStream(call, _) => Some(&mut call.head),
            Self::Websocket(head, _) => Some(head),
            Self::Tcp(_) | Self::Redis(_) | Self::Amqp(_) => None,
        }
    }

    pub fn call(&self) -> Option<&GrpcCall> {
        match self {
            Self::Grpc(call) | Self::GrpcStream(call, _) => Some(call),
            Self::Http1(..)
            | Self::Http2(..)
            | Self::Websocket(..)
            | Self::Sse(_)
            | Self::Tcp(_)
            | Self::Redis(_)
            | Self::Amqp(_) => None,
        }
    }

    /// The body or message as it was written, with any variables. For gRPC it is JSON.
    pub fn text(&self) -> Option<&Secret> {
        match self {
            Self::Http1(request, _) | Self::Http2(request, _) | Self::Sse(request) => request.body.as_ref(),
            Self::Grpc(call) | Self::GrpcStream(call, _) => call.definition.as_ref()?.json.as_ref(),
            Self::Websocket(_, messages) | Self::Tcp(messages) => messages.as_ref().map(|it| &it.message),
            Self::Redis(_) => None,
            Self::Amqp(message) => message.body.as_ref(),
        }
    }

    /// The name of a broker's queue, where the payload shows it.
    pub fn queue(&self) -> Option<String> {
        match self {
            Self::Redis(command) => Some(command.queue()?.text().into()),
            Self::Amqp(message) => Some(message.queue.clone()),
            Self::Http1(..)
            | Self::Http2(..)
            | Self::Grpc(_)
            | Self::GrpcStream(..)
            | Self::Websocket(..)
            | Self::Sse(_)
            | Self::Tcp(_) => None,
        }
    }

    /// Results give TCP the method GET.
    pub fn method(&self) -> &str {
        match self {
            Self::Http1(request, _) | Self::Http2(request, _) | Self::Sse(request) => &request.method,
            Self::Grpc(_) | Self::GrpcStream(..) => "POST",
            Self::Websocket(..) | Self::Tcp(_) => "GET",
            Self::Redis(command) => command.name(),
            Self::Amqp(_) => "PUBLISH",
        }
    }

    /// Whether its `expect` is a guess, to be narrowed to what the warm-up saw.
    pub fn narrows_expect(&self) -> bool {
        self.head().is_some_and(|head| head.expect.narrows)
    }
}

pub fn read(
    fields: Fields,
    protocol: Protocol,
    urls_path: Option<Secret>,
    vars: &Vars,
    files: &Files,
) -> Read<Payload> {
    fields.at_most_one(&["body", "message"])?;
    let method = fields.read("method", http::method)?;
    let interval = fields.read("interval", positive_duration)?;
    let head = Head::read(fields, protocol, urls_path, files)?;
    let request = |head| request(fields, head, method.clone(), files);
    let call = |head| {
        let (message, definition) = grpc::message(fields, &head, protocol, vars, files)?;
        Read::Ok(GrpcCall { head, message, definition })
    };
    let payload = match protocol {
        Protocol::Http1 => Payload::Http1(request(head)?, rates(fields)?),
        Protocol::Http2 => Payload::Http2(request(head)?, rates(fields)?),
        Protocol::Sse => Payload::Sse(request(head)?),
        Protocol::Grpc => Payload::Grpc(call(head)?),
        Protocol::GrpcStream => Payload::GrpcStream(call(head)?, interval),
        Protocol::Websocket => Payload::Websocket(head, messages(fields, interval, "", files)?),
        Protocol::Tcp => Payload::Tcp(messages(fields, interval, "\n", files)?),
        Protocol::Redis => Payload::Redis(RedisCommand::read(fields, files)?),
        Protocol::Amqp => Payload::Amqp(AmqpMessage::read(fields, files)?),
    };
    if method.is_some_and(|method| method != payload.method()) {
        return Err(
            fields.mistake("method", format!("{protocol} always uses {}; leave `method` out", payload.method()))
        );
    }
    Ok(payload)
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

pub fn write(payload: &Payload, store: &mut Store) -> Map<String, Value> {
    let head = payload.head().into_iter().flat_map(|head| [json!({"method": payload.method()}), head.write(store)]);
    let head: Vec<_> = head.collect();
    let mut value = |secret: &Option<Secret>| secret.as_ref().map(|secret| store.value(secret));
    let call = |message: Option<Value>| match message {
        // With the keys of its definition.
        Some(keys) if keys.get("message").is_some() => keys,
        encoded => json!({"body": encoded}),
    };
    let parts = match payload {
        Payload::Http1(request, rates) | Payload::Http2(request, rates) => {
            let (HttpRequest { head: _, method: _, body }, TransferRates { upload, download }) = (request, rates);
            vec![json!({"body": value(body), "uploadRate": upload, "downloadRate": download})]
        }
        Payload::Redis(command) => vec![command.write(store)],
Payload::Amqp(message) => vec![message.write(store)],
Payload::Sse(request) => vec![json!({"body": value(&request.body)})],
        Payload::Grpc(GrpcCall { head: _, message, definition: _ }) => vec![call(value(message))],
        Payload::GrpcStream(it, interval) => vec![call(value(&it.message)), json!({"interval": length(*interval)})],
        Payload::Websocket(_, messages) | Payload::Tcp(messages) => messages
            .iter()
            .map(|Messages { message, interval }| json!({"message": store.value(message), "interval": length(Some(*interval))}))
            .collect(),
    };
    head.iter().chain(&parts).filter_map(Value::as_object).flat_map(Map::clone).collect()
}
