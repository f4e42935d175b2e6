//! A traffic group. Its files are already read, so that it can be handed to an agent as it is.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::broker;
use super::connection::{POOL, Pool, TLS_SHAPE, Tls};
use super::expect_body::{self, ExpectBody};
use super::head::{self, Head};
use super::payload::{self, Payload};
use super::route::{self, Route};
use super::vars::Vars;
use super::work::{self, WORK, Work};
use crate::model::suggest::{choose, folded, names};
use crate::model::{Protocol, Reuse};
use crate::scenario::fields::{Fields, choice, count, flag, parsed, positive_duration};
use crate::scenario::files::Files;
use crate::scenario::keys::Shape::{self, Choice, Count, Flag, Map, Number, Text};
use crate::scenario::keys::{Key, Section, joined, public};
use crate::scenario::limits;
use crate::scenario::store::{Store, present};
use crate::scenario::target::Target;
use crate::scenario::units::{format_duration, parse_rate};
use crate::scenario::yaml::Read;

const DEFAULT_RATE: f64 = 50.0;
const DEFAULT_STREAMS: u32 = 10;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Traffic {
    pub name: String,
    pub role: Role,
    pub payload: Payload,
    pub expect_body: Option<ExpectBody>,
    pub work: Option<Work>,
    /// Those that its payload and `expect_body` use.
    pub vars: Vars,
    pub load: Load,
    pub route: Route,
    pub connection: Reuse,
    pub pool: Pool,
    pub tls: Option<Tls>,
    /// For a request, until its last byte. For a stream, until it is open.
    pub timeout: Duration,
    pub connect_timeout: Duration,
}

/// What a traffic group is there to test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// It goes where its route takes it, as clients do.
    Clients,
    /// It is also kept open to each stopping pod, and the run does not pass unless it met a SIGTERM.
    AcrossSignal,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Load {
    /// Requests a second.
    Rate(f64),
    /// Exchanges kept open at once.
    Streams(u32),
}

const KEYS: &[Key] = &[
    public("name", Text, "Its name in gates and reports. Default: the protocol."),
    public("protocol", Choice(names::<Protocol>), "Default: http1."),
    public(
        "rate",
        Number,
        "Requests a second, for http1, http2 and grpc. Default: 50, or 5 with `work`. For tcp, connects.",
    ),
    public(
        "streams",
        Count,
        "How many streams, or long HTTP requests, are kept open. Default for a stream protocol: 10.",
    ),
    public(
        "acrossSignal",
        Flag,
        "With `streams`: keep one open to each stopping pod until its SIGTERM, however long its hook. Default: false.",
    ),
    public(
        "connection",
        Choice(names::<Reuse>),
        "Default: pooled for http2, grpc and grpc-stream, and otherwise fresh.",
    ),
    public("pool", Map(&POOL), "The pool of a pooled traffic group."),
    public("tls", TLS_SHAPE, "Connect with TLS. `true` trusts the usual roots."),
    public(
        "timeout",
        Shape::Duration,
        "For a request, until its last byte; for a stream, until it is open. Default: 30s.",
    ),
    public("expectBody", expect_body::SHAPE, "What the body, or each gRPC message, must hold. Text means `contains`."),
    public("work", Map(&WORK), "Makes each request a job with an {{id}}, and follows it until it is done."),
    public("connectTimeout", Shape::Duration, "Default: 2s."),
];
const COUNT: usize = KEYS.len() + route::KEYS.len() + head::KEYS.len() + payload::KEYS.len() + broker::KEYS.len();

pub static TRAFFIC: Section = Section {
    name: "a traffic group",
    keys: &joined::<COUNT>(&[KEYS, route::KEYS, head::KEYS, payload::KEYS, broker::KEYS]),
};

impl Traffic {
    /// A traffic group with every default.
    pub fn new(name: &str, protocol: Protocol, load: Load) -> Self {
        Self {
            name: name.to_owned(),
            role: Role::Clients,
            payload: Payload::new(protocol),
            expect_body: None,
            work: None,
            vars: Vars::default(),
            load,
            route: Route::Service,
            connection: if protocol.is_over_http2() || protocol.is_broker() { Reuse::Pooled } else { Reuse::Fresh },
            pool: Pool::default(),
            tls: None,
            timeout: Duration::from_secs(30),
            connect_timeout: Duration::from_secs(2),
        }
    }

    pub fn protocol(&self) -> Protocol {
        self.payload.protocol()
    }

    /// Results give TCP the path `/`, and a broker its queue.
    pub fn public_path(&self) -> String {
        self.payload.head().map(Head::public_path).or_else(|| self.payload.queue()).unwrap_or_else(|| "/".into())
    }

    /// All but its name, which depends on the other groups.
    pub(super) fn read(fields: Fields, target: &Target, vars: &Vars, files: &Files) -> Read<Self> {
        let protocol = fields.read("protocol", |node| parsed(node, parse_protocol))?;
        let way = broker::way(fields, protocol, files)?.map_or_else(|| route::read(fields, target, files), Ok)?;
        let protocol = protocol.or(way.protocol).unwrap_or(Protocol::Http1);
        refuse_what_does_not_fit(fields, protocol)?;
        let base = Self::new("", protocol, load(fields, protocol)?);
        let tls = match fields.read("tls", |node| Tls::read(node, files))? {
            Some(None) if way.is_secure => {
                return Err(fields.mistake("tls", "the URL's scheme asks for TLS; leave `tls` out"));
            }
            tls => tls.flatten().or_else(|| way.is_secure.then(Tls::default)),
        };
        let has_pool = fields.get("pool").is_some().then_some(Reuse::Pooled);
        let connection = fields.read("connection", |node| choice(node, "a kind of connection"))?;
        let connection = connection.or(has_pool).unwrap_or(base.connection);
        if connection == Reuse::Fresh {
            fields.refuse(&["pool"], "is for `connection: pooled`; keep one of the two")?;
        }
        if let Load::Rate(_) = base.load {
            fields.refuse(&["acrossSignal"], "is for what is kept open; give `streams` in place of a rate")?;
            if protocol == Protocol::Tcp {
                fields
                    .refuse(&["message", "body", "interval"], "is for `streams`: with a `rate`, tcp only connects")?;
            }
        }
        let own = &work::variables(fields, vars)?;
        let mut payload = payload::read(fields, protocol, way.path, own, files)?;
        let expect_body = fields.read("expectBody", |node| ExpectBody::read(node, &payload, own))?;
        let group = Self {
            role: if fields.read("acrossSignal", flag)? == Some(true) { Role::AcrossSignal } else { Role::Clients },
            vars: own.bind(fields, &mut payload, expect_body.as_ref())?,
            payload,
            expect_body,
            route: way.route,
            connection,
            pool: fields.read("pool", Pool::read)?.unwrap_or_default(),
            tls,
            timeout: fields.read("timeout", positive_duration)?.unwrap_or(base.timeout),
            connect_timeout: fields.read("connectTimeout", positive_duration)?.unwrap_or(base.connect_timeout),
            ..base
        };
        Ok(Self { work: fields.read("work", |node| Work::read(node, &group, target, vars, files))?, ..group })
    }

    pub(in crate::scenario) fn write(&self, store: &mut Store) -> Value {
        let Self {
            name,
            role,
            payload,
            expect_body,
            work,
            vars,
            load,
            route,
            connection,
            pool,
            tls,
            timeout,
            connect_timeout,
        } = self;
        vars.tell_secrets(payload, store);
        let scheme = payload.head().map_or("tcp", |_| if tls.is_some() { "https" } else { "http" });
        let (route, mut keys) = (route::write(route, scheme, store), payload::write(payload, store));
        // The path may be that of a URL from a variable or a file.
        keys.retain(|key, value| key != "path" || *value != route["url"]);
        let mut written = json!({
            "name": name,
            "protocol": payload.protocol(),
            "rate": if let Load::Rate(rate) = load { Some(rate) } else { None },
            "streams": if let Load::Streams(streams) = load { Some(streams) } else { None },
            "acrossSignal": (*role == Role::AcrossSignal).then_some(true),
            "route": route,
            "connection": (!payload.protocol().is_broker()).then_some(connection),
            "pool": pool.write(),
            "tls": tls.as_ref().map(|tls| tls.write(store)),
            "timeout": format_duration(*timeout),
            "expectBody": expect_body.as_ref().map(ExpectBody::write),
            "connectTimeout": format_duration(*connect_timeout),
            "work": work.as_ref().map(|work| work.write(store)),
        });
        keys.into_iter().for_each(|(key, value)| written[key] = value);
        present(written)
    }
}

pub fn parse_protocol(typed: &str) -> Result<Protocol, String> {
    match folded(typed).as_str() {
        "http" | "http11" | "h1" => Ok(Protocol::Http1),
        "h2" | "h2c" => Ok(Protocol::Http2),
        "rabbitmq" => Ok(Protocol::Amqp),
        "valkey" => Ok(Protocol::Redis),
        "ws" | "websockets" => Ok(Protocol::Websocket),
        "https" => Err("TLS is a key of its own; write `protocol: http1` and `tls: true`".into()),
        "wss" => Err("TLS is a key of its own; write `protocol: websocket` and `tls: true`".into()),
        _ => choose("a protocol", typed),
    }
}

pub fn refuse_what_does_not_fit(fields: Fields, protocol: Protocol) -> Read<()> {
    use Protocol::{Amqp, Grpc, GrpcStream, Http1, Http2, Redis, Sse, Tcp, Websocket};
    let fits: &[(&[&str], &[Protocol])] = &[
        (&["path", "method", "expect", "podHeader"], &[Http1, Http2, Grpc, GrpcStream, Websocket, Sse]),
        (&["headers"], &[Http1, Http2, Grpc, GrpcStream, Websocket, Sse, Amqp]),
        (&["work"], &[Http1, Http2, Grpc, Redis, Amqp]),
        (&["command"], &[Redis]),
        (&["queue", "exchange", "routingKey"], &[Amqp]),
        (&["body"], &[Http1, Http2, Grpc, GrpcStream, Websocket, Sse, Tcp, Amqp]),
        (&["message"], &[Grpc, GrpcStream, Websocket, Tcp]),
        (&["interval"], &[GrpcStream, Websocket, Tcp]),
        (&["proto", "descriptorSet"], &[Grpc, GrpcStream]),
        (&["uploadRate", "downloadRate"], &[Http1, Http2]),
        (&["narrowExpect"], &[Http1, Http2, Grpc]),
        (&["pool", "expectBody"], &[Http1, Http2, Grpc, GrpcStream]),
    ];
    for (keys, protocols) in fits.iter().filter(|(_, protocols)| !protocols.contains(&protocol)) {
        let others = protocols.iter().map(Protocol::to_string).collect::<Vec<_>>().join(", ");
        fields.refuse(
            keys,
            &format!("does not fit {protocol} traffic; leave it out, or use one of the protocols {others}"),
        )?;
    }
    Ok(())
}

fn load(fields: Fields, protocol: Protocol) -> Read<Load> {
    if protocol.is_stream() && protocol != Protocol::Tcp {
        fields.refuse(
            &["rate"],
            &format!("does not fit {protocol} traffic; say how many to keep open, as `streams: 10`"),
        )?;
    } else if protocol == Protocol::Grpc {
        fields.refuse(&["streams"], "does not fit unary calls; give a `rate`, or use `protocol: grpc-stream`")?;
    }
    fields.at_most_one(&["rate", "streams"])?;
    let rate = fields.read("rate", |node| parsed(node, parse_rate))?.map(Load::Rate);
    let streams = fields.read("streams", |node| count(node, 1..=limits::STREAMS))?.map(Load::Streams);
    let usual = if fields.get("work").is_some() { work::DEFAULT_RATE } else { DEFAULT_RATE };
    let default = if protocol.is_stream() { Load::Streams(DEFAULT_STREAMS) } else { Load::Rate(usual) };
    Ok(rate.or(streams).unwrap_or(default))
}
