//! The traffic for a command line and a port. A guess must not fail a service that stops well, nor pass one that does not.

use super::draft::{Entry, scalar};
use super::port::{Port, Probe};
use super::words::TrafficWords;
use crate::error::{Error, Result};
use crate::model::Protocol;
use crate::scenario::{parse_protocol, parse_rate};

const DEFAULT_RATE: f64 = 125.0;
/// What a healthy server may say to a path that nobody chose. The warm-up shows which of it this one says.
const ANY_ANSWER: &str = "[2xx, 3xx, 401, 403, 404, 405, 415, 426]";
/// A readiness path that is failed on purpose gives a 4xx, 500 or 503. A proxy's 502 or 504 is still a loss.
const READY_OR_NOT: &str = "[200-500, 503]";

const HEALTH_OR_NONE: &str = "[OK, UNIMPLEMENTED]";

pub struct Choice {
    /// The keys of each traffic group.
    pub traffic: Vec<Vec<Entry>>,
    pub guesses: Vec<String>,
}

struct Line {
    name: String,
    protocol: Protocol,
    path: Option<Entry>,
    /// For requests: the connection, and how many fifths of the rate. With none, it keeps streams open.
    share: Option<(&'static str, u8)>,
    expect: Option<&'static str>,
}

pub fn choose(words: &TrafficWords, port: &Port) -> Result<Choice> {
    let in_flag = |flag: &'static str| move |why: String| Error::Input(format!("{flag}: {why}"));
    let rate = words.rate.as_deref().map(parse_rate).transpose().map_err(in_flag("--rate"))?;
    let asked = words.protocol.as_deref().map(parse_protocol).transpose().map_err(in_flag("--protocol"))?;
    if asked.is_some_and(Protocol::is_broker) {
        return Err(Error::Input(
            "--protocol: jobs for a broker take a scenario with `work`; `init --no-traffic` prints a start".into(),
        ));
    }
    let has_grpc = words.grpc.is_some() || (words.grpc_stream.is_some() && words.path.is_none());
    let protocol =
        asked.or(has_grpc.then_some(Protocol::Grpc)).or_else(|| declared(words, port)).unwrap_or(Protocol::Http1);

    let mut guesses = Vec::new();
    if asked.is_none() && !has_grpc && protocol != Protocol::Http1 {
        guesses.push(format!("The port is declared as {protocol}."));
    }
    let added = added_lines(words, protocol);
    // What describes one call goes to the first path that the user named, and never to a guessed one beside it.
    let call_is_added = main_path(words).is_none() && !added.is_empty() && route_path(words).is_none();
    let describes_call = words.method.is_some() || words.body.is_some() || words.expect_body.is_some();
    let mut lines = main_lines(words, port, protocol, describes_call && !call_is_added, &mut guesses);
    lines.retain(|line| !protocol.is_stream() || added.iter().all(|other| other.protocol != line.protocol));
    // A server of streams may have no keep-alive clients, and must not fail for ones that were made up.
    if call_is_added
        && words.grpc.is_none()
        && added.iter().all(|line| line.protocol.is_stream())
        && drop_pool(&mut lines)
    {
        guesses
            .push("Beside the streams, only fresh connections are sent. Name a path to test pooled ones too.".into());
    }
    let called = if call_is_added { lines.len()..lines.len() + 1 } else { 0..lines.len() };
    lines.extend(added);
    // A proxy takes a connection whether or not it has a pod to give it to.
    let tries_connects = lines.iter().all(|line| line.share.is_none()) && (protocol == Protocol::Tcp || !is_url(words));
    if tries_connects {
        let share = Some(("fresh", 4));
        lines.push(Line { name: "fresh".into(), protocol: Protocol::Tcp, path: None, share, expect: None });
    }
    if rate.is_some() && lines.iter().all(|line| line.share.is_none()) {
        return Err(Error::Input(format!(
            "--rate does not fit {protocol} traffic to a URL; use --streams, or name another --protocol"
        )));
    }
    if words.streams.is_some() && lines.iter().all(|line| line.share.is_some()) {
        return Err(Error::Input(
            "--streams needs something to keep open: add --slow-path, --websocket, --sse or --grpc-stream".into(),
        ));
    }

    let probe = port.probe.as_ref().filter(|_| !is_url(words) && protocol != Protocol::Tcp);
    let (headers, way) = (headers(words, probe)?, way(words, port, &mut guesses));
    let entries = |(index, line): (usize, Line)| {
        let mut entries = vec![Entry::new("name", &line.name, "")];
        let is_implied = line.protocol == Protocol::Http1 && words.route.is_none();
        entries.extend((!is_implied).then(|| Entry::new("protocol", &line.protocol.to_string(), "")));
        entries.extend(line.path);
        match line.share {
            Some((connection, fifths)) => {
                let rate = (rate.unwrap_or(DEFAULT_RATE) * f64::from(fifths) * 200.0).round() / 1000.0;
                entries.extend([
                    Entry::new("rate", &rate.to_string(), "--rate"),
                    Entry::new("connection", connection, ""),
                ]);
            }
            None => entries.extend([
                Entry::new("streams", words.streams.as_deref().unwrap_or("10"), "--streams"),
                Entry::new("acrossSignal", "true", ""),
            ]),
        }
        let is_called = called.contains(&index);
        entries.extend(if is_called { call(words, line.protocol) } else { Vec::new() });
        for (key, yaml) in words.spelled.iter().filter(|_| is_called) {
            entries.retain(|entry| entry.key != *key);
            entries.push(Entry { key, yaml: yaml.clone(), flag: "--from-curl" });
        }
        let expected = Entry::given("expect", &words.expect, "--expect").filter(|_| is_called);
        // A readiness path is meant to change its answer.
        let narrows = expected.is_none() && line.expect.is_some_and(|codes| codes != READY_OR_NOT);
        entries.extend(expected.or(line.expect.map(|codes| Entry { key: "expect", yaml: codes.into(), flag: "" })));
        entries.extend(narrows.then(|| Entry::new("narrowExpect", "true", "")));
        entries.extend(Entry::given("timeout", &words.request_timeout, "--request-timeout"));
        // Beside another protocol's streams, a connect has no headers to send, and no handshake that they would take.
        let is_bare = line.protocol == Protocol::Tcp && protocol != Protocol::Tcp;
        entries.extend(headers.iter().chain(&way).filter(|entry| !is_bare || entry.key == "route").cloned());
        entries
    };
    Ok(Choice { traffic: lines.into_iter().enumerate().map(entries).collect(), guesses })
}

/// What the port declares, unless the flags show that it speaks HTTP.
fn declared(words: &TrafficWords, port: &Port) -> Option<Protocol> {
    let has_http = [&words.slow_path, &words.websocket, &words.sse, &words.path].iter().any(|path| path.is_some());
    port.protocol.filter(|protocol| !(is_url(words) || (has_http && *protocol == Protocol::Tcp)))
}

fn is_url(words: &TrafficWords) -> bool {
    words.route.as_deref().is_some_and(|route| route.contains("://") || route.eq_ignore_ascii_case("ingress"))
}

fn route_path(words: &TrafficWords) -> Option<&str> {
    Some(words.route.as_deref()?.split_once("://")?.1.split_once('/')?.1).filter(|path| !path.is_empty())
}

fn main_path(words: &TrafficWords) -> Option<Entry> {
    Entry::given("path", &words.path, "--path").or_else(|| Entry::given("path", words.grpc.as_ref()?, "--grpc"))
}

fn main_lines(
    words: &TrafficWords,
    port: &Port,
    protocol: Protocol,
    is_call: bool,
    guesses: &mut Vec<String>,
) -> Vec<Line> {
    let line = |name: &str, path, share, expect| Line { name: name.into(), protocol, path, share, expect };
    if protocol.is_stream() {
        return vec![line(&protocol.to_string(), main_path(words), None, None)];
    }
    let pair = |path: Option<Entry>, fifths, expect| {
        vec![
            line("fresh", path.clone(), Some(("fresh", fifths)), expect),
            line("pooled", path, Some(("pooled", 1)), expect),
        ]
    };
    let at = |path: &str| Some(Entry::new("path", path, ""));
    if main_path(words).is_some() || route_path(words).is_some() || is_call {
        return pair(main_path(words), 4, None);
    }
    if protocol == Protocol::Grpc {
        guesses
            .push("With no method named, calls go to the health check, and UNIMPLEMENTED counts as an answer.".into());
        return pair(None, 4, Some(HEALTH_OR_NONE));
    }
    // An Ingress need not pass the probe's path on.
    match port.probe.as_ref().filter(|_| !is_url(words)).map(|probe| probe.path.as_str()) {
        Some("/") => pair(at("/"), 4, None),
        Some(path) => {
            let shown = path.split('?').next().unwrap_or_default();
            guesses.push(format!(
                "The readiness path {shown} may fail on purpose while a pod drains, so server errors are judged on /."
            ));
            let mut lines = pair(at(path), 3, Some(READY_OR_NOT));
            lines.push(line("root", at("/"), Some(("fresh", 1)), Some(ANY_ANSWER)));
            lines.push(line("root-pooled", at("/"), Some(("pooled", 1)), Some(ANY_ANSWER)));
            lines
        }
        None if is_url(words) => pair(at("/"), 4, None),
        None => {
            guesses.push(
                "With no path named, requests go to /, and a 401 or 404 counts as served if the warm-up got it too."
                    .into(),
            );
            pair(at("/"), 4, Some(ANY_ANSWER))
        }
    }
}

/// Gives the pooled share of the rate to the fresh traffic, and tells whether there was one.
fn drop_pool(lines: &mut Vec<Line>) -> bool {
    let [Line { share: Some((_, fresh)), .. }, Line { share: Some((_, pooled)), .. }, ..] = &mut lines[..] else {
        return false;
    };
    *fresh += *pooled;
    lines.retain(|line| !matches!(line.share, Some(("pooled", _))));
    true
}

fn added_lines(words: &TrafficWords, main: Protocol) -> Vec<Line> {
    let http = if main == Protocol::Http2 { main } else { Protocol::Http1 };
    let kinds = [
        ("slow", http, &words.slow_path, "--slow-path"),
        ("websocket", Protocol::Websocket, &words.websocket, "--websocket"),
        ("sse", Protocol::Sse, &words.sse, "--sse"),
        ("grpc-stream", Protocol::GrpcStream, &words.grpc_stream, "--grpc-stream"),
    ];
    let line = |(name, protocol, path, flag): (&str, _, _, _)| {
        Some(Line {
            name: name.into(),
            protocol,
            path: Some(Entry::given("path", path, flag)?),
            share: None,
            expect: None,
        })
    };
    kinds.into_iter().filter_map(line).collect()
}

fn call(words: &TrafficWords, protocol: Protocol) -> Vec<Entry> {
    let key = match protocol {
        Protocol::Http1 | Protocol::Http2 | Protocol::Sse => "body",
        Protocol::Grpc | Protocol::GrpcStream | Protocol::Websocket | Protocol::Tcp => "message",
        Protocol::Redis | Protocol::Amqp => "body",
    };
    let body = words.body.as_deref().map(|body| match body.strip_prefix('@') {
        Some(file) => Entry { key, yaml: format!("{{file: {}}}", scalar(file)), flag: "--body" },
        None => Entry::new(key, body, "--body"),
    });
    let method = Entry::given("method", &words.method, "--method");
    let expected = words.expect_body.as_deref().map(|text| format!("{{contains: {}}}", scalar(text)));
    let expected = expected.map(|yaml| Entry { key: "expectBody", yaml, flag: "--expect-body" });
    [method, body, Entry::listed("proto", &words.proto, "--proto"), expected].into_iter().flatten().collect()
}

/// A probe's headers, often a Host that the server insists on, unless the user gives the same ones.
fn headers(words: &TrafficWords, probe: Option<&Probe>) -> Result<Option<Entry>> {
    let malformed = |shape: &str| Error::Input(format!("a header is given as {shape}"));
    let mut headers = Vec::new();
    for header in &words.header {
        let (name, value) = header.split_once(':').ok_or_else(|| malformed("--header 'Name: value'"))?;
        headers.push((name.trim(), scalar(value.trim())));
    }
    for header in &words.header_env {
        let (name, variable) = header.split_once(['=', ':']).ok_or_else(|| malformed("--header-env Name=VARIABLE"))?;
        headers.push((name.trim(), format!("{{env: {}}}", scalar(variable.trim()))));
    }
    for (name, value) in probe.iter().flat_map(|probe| &probe.headers) {
        if !headers.iter().any(|(given, _)| given.eq_ignore_ascii_case(name)) {
            headers.push((name, scalar(value)));
        }
    }
    // Only a list can hold a name twice.
    let is_repeated =
        headers.iter().enumerate().any(|(at, (name, _))| headers[..at].iter().any(|(other, _)| other == name));
    let pairs: Vec<_> = headers.iter().map(|(name, value)| format!("{}: {value}", scalar(name))).collect();
    let yaml = if is_repeated { format!("[{{{}}}]", pairs.join("}, {")) } else { format!("{{{}}}", pairs.join(", ")) };
    Ok((!pairs.is_empty()).then_some(Entry { key: "headers", yaml, flag: "--header" }))
}

/// The route, and TLS.
fn way(words: &TrafficWords, port: &Port, guesses: &mut Vec<String>) -> Vec<Entry> {
    let mut route = Entry::given("route", &words.route, "--route");
    if route.is_none() && port.headless {
        guesses.push(
            "The Service is headless: the client follows its endpoints. The route `headless` goes through DNS.".into(),
        );
        route = Some(Entry::new("route", "endpoints", ""));
    }
    let is_guessed = port.tls && !is_url(words) && !(words.tls || words.insecure || words.ca.is_some());
    if is_guessed {
        guesses.push("The port speaks TLS. As in the kubelet's probes, its certificate is not verified.".into());
    }
    let keys = [
        Entry::given("ca", &words.ca, ""),
        Entry::given("serverName", &words.server_name, ""),
        (words.insecure || is_guessed).then(|| Entry::new("insecureSkipVerify", "true", "")),
    ];
    let keys: Vec<_> = keys.iter().flatten().map(|entry| format!("{}: {}", entry.key, entry.yaml)).collect();
    let yaml =
        if keys.is_empty() { words.tls.then(|| "true".into()) } else { Some(format!("{{{}}}", keys.join(", "))) };
    route.into_iter().chain(yaml.map(|yaml| Entry { key: "tls", yaml, flag: "" })).collect()
}
