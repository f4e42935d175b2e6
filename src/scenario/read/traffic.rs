//! The `traffic` of a scenario.

use std::time::Duration;

use super::fields::{Fields, choice, count, flag, parsed, positive_duration, text};
use super::secret::Files;
use super::{grpc, http, label, route};
use crate::model::{Protocol, Reuse};
use crate::scenario::suggest::{choose, folded};
use crate::scenario::units::{parse_byte_rate, parse_rate};
use crate::scenario::yaml::{Node, Read};
use crate::scenario::{Expect, Load, Pool, Secret, Target, Tls, Traffic, keys, limits};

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
                return Err(fields.mistake("name", format!("two traffics are named `{name}`; rename one")));
            }
            Some(name) => name,
            None => std::iter::once(traffic.protocol.to_string())
                .chain((2..).map(|number| format!("{}-{number}", traffic.protocol)))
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
    let expect = fields.read("expect", |node| http::expect(node, protocol))?.unwrap_or(Expect::default_for(protocol));
    let has_pool = fields.get("pool").is_some().then_some(Reuse::Pooled);
    let mut traffic = Traffic {
        route: way.route,
        path: fields.read("path", |node| http::path(node, files))?.or(way.path).unwrap_or(base.path),
        headers: fields.read("headers", |node| http::headers(node, files))?.unwrap_or_default(),
        interval: fields.read("interval", positive_duration)?,
        upload_rate: fields.read("uploadRate", |node| parsed(node, parse_byte_rate))?,
        download_rate: fields.read("downloadRate", |node| parsed(node, parse_byte_rate))?,
        connection: fields
            .read("connection", |node| choice(node, "a kind of connection"))?
            .or(has_pool)
            .unwrap_or(base.connection),
        pool: fields.read("pool", pool)?.unwrap_or_default(),
        tls,
        expect: Expect { narrows: fields.read("narrowExpect", flag)?.unwrap_or(expect.narrows), ..expect },
        across_signal: fields.read("acrossSignal", flag)?.unwrap_or(false),
        timeout: fields.read("timeout", positive_duration)?.unwrap_or(base.timeout),
        connect_timeout: fields.read("connectTimeout", positive_duration)?.unwrap_or(base.connect_timeout),
        pod_header: fields.read("podHeader", header_name)?.unwrap_or(base.pod_header),
        ..base
    };
    if traffic.connection == Reuse::Fresh {
        fields.refuse(&["pool"], "is for `connection: pooled`; keep one of the two")?;
    }
    if let Load::Rate(_) = traffic.load {
        fields.refuse(&["acrossSignal"], "is for what is kept open; give `streams` in place of a rate")?;
        if protocol == Protocol::Tcp {
            fields.refuse(&["message", "body", "interval"], "is for `streams`: with a `rate`, tcp only connects")?;
        }
    }
    read_payload(fields, &mut traffic, files)?;
    Ok(traffic)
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

/// The method, and the body or message.
fn read_payload(fields: Fields, traffic: &mut Traffic, files: &Files) -> Read<()> {
    fields.at_most_one(&["body", "message"])?;
    let method = fields.read("method", http::method)?;
    match traffic.protocol {
        Protocol::Http1 | Protocol::Http2 | Protocol::Sse => {
            if let Some((body, is_json)) = fields.read("body", |node| files.body(node))? {
                (traffic.body, traffic.method) = (Some(body), "POST".into());
                if is_json {
                    http::declare_json(&mut traffic.headers);
                }
            } else {
                fields.refuse(&["uploadRate"], "needs a `body` to send")?;
            }
            traffic.method = method.unwrap_or_else(|| traffic.method.clone());
            return Ok(());
        }
        Protocol::Grpc | Protocol::GrpcStream => traffic.body = grpc::message(fields, traffic, files)?,
        Protocol::Websocket | Protocol::Tcp => {
            let message = fields.get("message").or(fields.get("body")).map(|node| files.body(node)).transpose()?;
            let filler = if traffic.protocol == Protocol::Tcp { "draingauge\n" } else { "draingauge" };
            let filler = traffic.interval.map(|_| Secret::new(filler).written_as(filler.into()));
            traffic.body = message.map(|(message, _)| message).or(filler);
            traffic.interval = traffic.interval.or(traffic.body.as_ref().map(|_| Duration::from_secs(1)));
        }
    }
    match method.is_some_and(|method| method != traffic.method) {
        true => Err(fields
            .mistake("method", format!("{} always uses {}; leave `method` out", traffic.protocol, traffic.method))),
        false => Ok(()),
    }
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

fn header_name(node: &Node) -> Read<String> {
    let name = ::http::HeaderName::from_bytes(text(node)?.as_bytes());
    name.map(|name| name.to_string()).map_err(|_| node.mistake("this is not the name of a header, such as `x-pod`"))
}
