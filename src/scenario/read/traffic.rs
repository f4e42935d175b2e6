//! The `traffic` of a scenario.

use super::fields::{Fields, choice, count, flag, parsed, positive_duration, text};
use super::secret::Files;
use super::{label, payload, route};
use crate::model::{Protocol, Reuse};
use crate::scenario::suggest::{choose, folded};
use crate::scenario::units::parse_rate;
use crate::scenario::yaml::{Node, Read};
use crate::scenario::{Load, Pool, Role, Target, Tls, Traffic, keys, limits};

const DEFAULT_RATE: f64 = 50.0;
const DEFAULT_STREAMS: u32 = 10;

/// Fresh and pooled connections fail in different ways.
pub fn defaults() -> Vec<Traffic> {
    let http = |name, rate, connection| Traffic { connection, ..Traffic::new(name, Protocol::Http1, Load::Rate(rate)) };
    vec![http("fresh", 100.0, Reuse::Fresh), http("pooled", 25.0, Reuse::Pooled)]
}

pub fn list(items: &[Node], target: &Target, files: &Files) -> Read<Vec<Traffic>> {
    let given: Vec<_> = items.iter().filter_map(|item| item.get("name")?.scalar()).collect();
    let (mut all, mut rate, mut streams) = (Vec::<Traffic>::new(), 0.0, 0);
    for item in items {
        let fields = Fields::of(item, &keys::TRAFFIC)?;
        let mut traffic = traffic(fields, target, files)?;
        let is_taken = |name: &str| all.iter().any(|earlier| earlier.name == name);
        traffic.name = match fields.read("name", label)? {
            Some(name) if is_taken(&name) => {
                return Err(fields.mistake("name", format!("two traffic groups are named `{name}`; rename one")));
            }
            Some(name) => name,
            None => std::iter::once(traffic.protocol().to_string())
                .chain((2..).map(|number| format!("{}-{number}", traffic.protocol())))
                .find(|name| !is_taken(name) && !given.contains(&name.as_str()))
                .unwrap_or_default(),
        };
        match traffic.load {
            Load::Rate(more) => rate += more,
            Load::Streams(more) => streams += more,
        }
        if rate > limits::RATE || streams > limits::STREAMS {
            let (rate, streams) = (limits::RATE, limits::STREAMS);
            return Err(item.mistake(format!(
                "all traffic together is over the limit of {rate} requests a second or {streams} streams"
            )));
        }
        all.push(traffic);
    }
    Ok(all)
}

fn traffic(fields: Fields, target: &Target, files: &Files) -> Read<Traffic> {
    let way = route::read(fields, target, files)?;
    let protocol =
        fields.read("protocol", |node| parsed(node, parse_protocol))?.or(way.protocol).unwrap_or(Protocol::Http1);
    refuse_what_does_not_fit(fields, protocol)?;
    let base = Traffic::new("", protocol, load(fields, protocol)?);
    let tls = match fields.read("tls", |node| tls(node, files))? {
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
            fields.refuse(&["message", "body", "interval"], "is for `streams`: with a `rate`, tcp only connects")?;
        }
    }
    Ok(Traffic {
        role: if fields.read("acrossSignal", flag)? == Some(true) { Role::AcrossSignal } else { Role::Clients },
        payload: payload::read(fields, protocol, way.path, files)?,
        route: way.route,
        connection,
        pool: fields.read("pool", pool)?.unwrap_or_default(),
        tls,
        timeout: fields.read("timeout", positive_duration)?.unwrap_or(base.timeout),
        connect_timeout: fields.read("connectTimeout", positive_duration)?.unwrap_or(base.connect_timeout),
        ..base
    })
}

pub fn parse_protocol(typed: &str) -> Result<Protocol, String> {
    match folded(typed).as_str() {
        "http" | "http11" | "h1" => Ok(Protocol::Http1),
        "h2" | "h2c" => Ok(Protocol::Http2),
        "ws" | "websockets" => Ok(Protocol::Websocket),
        "https" => Err("TLS is a key of its own; write `protocol: http1` and `tls: true`".into()),
        "wss" => Err("TLS is a key of its own; write `protocol: websocket` and `tls: true`".into()),
        _ => choose("a protocol", typed),
    }
}

fn refuse_what_does_not_fit(fields: Fields, protocol: Protocol) -> Read<()> {
    use Protocol::{Grpc, GrpcStream, Http1, Http2, Sse, Tcp, Websocket};
    let fits: [(&[&str], &[Protocol]); 8] = [
        (&["path", "method", "headers", "expect", "podHeader"], &[Http1, Http2, Grpc, GrpcStream, Websocket, Sse]),
        (&["body"], &[Http1, Http2, Grpc, GrpcStream, Websocket, Sse, Tcp]),
        (&["message"], &[Grpc, GrpcStream, Websocket, Tcp]),
        (&["interval"], &[GrpcStream, Websocket, Tcp]),
        (&["proto", "descriptorSet"], &[Grpc, GrpcStream]),
        (&["uploadRate", "downloadRate"], &[Http1, Http2]),
        (&["narrowExpect"], &[Http1, Http2, Grpc]),
        (&["pool"], &[Http1, Http2, Grpc, GrpcStream]),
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
    let default = if protocol.is_stream() { Load::Streams(DEFAULT_STREAMS) } else { Load::Rate(DEFAULT_RATE) };
    Ok(rate.or(streams).unwrap_or(default))
}

fn pool(node: &Node) -> Read<Pool> {
    let fields = Fields::of(node, &keys::POOL)?;
    Ok(Pool {
        size: fields.read("size", |node| count(node, 1..=limits::STREAMS))?,
        idle: fields.read("idle", positive_duration)?,
        max_age: fields.read("maxAge", positive_duration)?,
    })
}

fn tls(node: &Node, files: &Files) -> Read<Option<Tls>> {
    if node.scalar().is_some() {
        return Ok(flag(node)?.then(Tls::default));
    }
    let fields = Fields::of(node, &keys::TLS)?;
    if fields.get("cert").is_some() != fields.get("key").is_some() {
        return Err(node.mistake("a client certificate needs both `cert` and `key`"));
    }
    let insecure_skip_verify = fields.read("insecureSkipVerify", flag)?.unwrap_or(false);
    if insecure_skip_verify {
        fields.refuse(&["ca"], "has no effect with `insecureSkipVerify`; keep one of the two")?;
    }
    Ok(Some(Tls {
        ca: fields.read("ca", |node| files.pem(node))?,
        server_name: fields.read("serverName", text)?,
        cert: fields.read("cert", |node| files.pem(node))?,
        key: fields.read("key", |node| files.pem(node))?,
        insecure_skip_verify,
    }))
}
