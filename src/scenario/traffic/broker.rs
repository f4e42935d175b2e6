//! Jobs that go straight into a queue: a Redis command, or a message to an AMQP broker.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::route::{Route, Way};
use crate::model::Protocol;
use crate::scenario::fields::{Fields, split_command, text};
use crate::scenario::files::Files;
use crate::scenario::http;
use crate::scenario::keys::Shape::{Json, List, Text};
use crate::scenario::keys::{Key, public, secret};
use crate::scenario::secret::{REMOVED, Secret};
use crate::scenario::store::Store;
use crate::scenario::yaml::{Node, Read};

pub const SCHEMES: [&str; 4] = ["redis", "rediss", "amqp", "amqps"];
/// Of a name in AMQP.
const LONGEST_NAME: usize = 255;
/// The words of a Redis command that are its name and, as a rule, its key.
const OPEN_WORDS: usize = 2;

/// Its share of a traffic group's keys.
pub const KEYS: &[Key] = &[
    secret("command", List(&Json), "For redis: the command that submits a job, as [LPUSH, jobs, \"{{id}}\"]."),
    public("queue", Text, "For amqp: the queue that gets the jobs. It must exist."),
    public("exchange", Text, "For amqp: the exchange to publish to. Default: straight to the queue."),
    public("routingKey", Text, "For amqp, with `exchange`. Default: the queue's name."),
];

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Broker {
    pub user: Option<String>,
    pub password: Option<Secret>,
    /// Redis's database, or AMQP's virtual host.
    pub space: Option<String>,
    /// All of it, as it is stored.
    url: Option<Secret>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RedisCommand {
    pub broker: Broker,
    pub words: Vec<Secret>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AmqpMessage {
    pub broker: Broker,
    pub queue: String,
    pub exchange: String,
    pub routing_key: String,
    pub headers: Vec<(String, Secret)>,
    pub body: Option<Secret>,
}

/// None if the traffic group does not go to a broker.
pub fn way(fields: Fields, protocol: Option<Protocol>, files: &Files) -> Read<Option<Way>> {
    let scheme = |node| Read::Ok(files.line(node)?.text().split("://").next().unwrap_or_default().to_lowercase());
    let is_brokers = fields.read("url", scheme)?.is_some_and(|scheme| SCHEMES.contains(&scheme.as_str()));
    if !is_brokers && !protocol.is_some_and(Protocol::is_broker) {
        return Ok(None);
    }
    fields.refuse(&["route", "dns", "connection"], "does not fit a broker, which `url` names; leave it out")?;
    fields.require("work", "`work: {done: {log: \"done {{id}}\"}}`, since it goes to a broker")?;
    let (node, url, _) = url(fields, files)?;
    let (named, port, is_secure) = match url.scheme() {
        "redis" => (Protocol::Redis, 6379, false),
        "rediss" => (Protocol::Redis, 6379, true),
        "amqp" => (Protocol::Amqp, 5672, false),
        _ => (Protocol::Amqp, 5671, true),
    };
    if protocol.is_some_and(|protocol| protocol != named) {
        return Err(node.mistake(format!("this URL is for `protocol: {named}`; change one of the two")));
    }
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']).to_owned();
    let route = Route::Broker { host, port: url.port().unwrap_or(port) };
    Ok(Some(Way { protocol: Some(named), is_secure, ..route.into() }))
}

fn url<'a>(fields: Fields<'a>, files: &Files) -> Read<(&'a Node, reqwest::Url, Secret)> {
    let node = fields.require("url", "`redis://queue:6379` or `amqp://user:password@queue:5672`")?;
    let (url, typed) = http::url(node, files, &SCHEMES).map_err(|_| {
        node.mistake(
            "this is not a broker's URL, such as `redis://queue:6379` or `amqp://user:password@queue:5672`; \
             percent-encode any `/`, `?` or `#` in its password",
        )
    })?;
    if url.query().or(url.fragment()).is_some() {
        return Err(
            node.mistake("a broker's URL takes no `?` or `#`; leave that out, or percent-encode it in a password")
        );
    }
    Ok((node, url, typed))
}

impl Broker {
    fn read(fields: Fields, files: &Files) -> Read<Self> {
        let (node, url, typed) = url(fields, files)?;
        let decoded =
            |text: &str| Some(percent_decode_str(text).decode_utf8_lossy().into_owned()).filter(|it| !it.is_empty());
        let space = decoded(url.path().strip_prefix('/').unwrap_or_default());
        if url.scheme().starts_with("redis") && space.as_ref().is_some_and(|space| space.parse::<u16>().is_err()) {
            return Err(node.mistake("the path of a Redis URL is the number of a database, as `redis://queue:6379/0`"));
        }
        if space.as_ref().is_some_and(|space| space.len() > LONGEST_NAME) {
            return Err(node.mistake(format!("the virtual host is longer than the limit of {LONGEST_NAME} bytes")));
        }
        let stored = match url.password() {
            _ if !typed.is_typed() => typed,
            Some(password) => {
                typed.written_as(url.as_str().replacen(&format!(":{password}@"), &format!(":{REMOVED}@"), 1).into())
            }
            None => typed.written_as(url.as_str().into()),
        };
        let password = url.password().and_then(decoded).map(Secret::new);
        Ok(Self { user: decoded(url.username()), password, space, url: Some(stored) })
    }

    fn write(&self, store: &mut Store) -> Value {
        json!(self.url.as_ref().map(|url| store.url(url)))
    }
}

impl RedisCommand {
    pub(super) fn read(fields: Fields, files: &Files) -> Read<Self> {
        let node = fields.require("command", "`[LPUSH, jobs, \"{{id}}\"]`")?;
        let items = match node.scalar() {
            Some(line) => {
                split_command(line).map_err(|why| node.mistake(why))?.iter().map(|it| node.with_text(it)).collect()
            }
            None => node.items().to_vec(),
        };
        if items.len() < OPEN_WORDS || text(&items[0]).is_err() {
            return Err(node.mistake("this is no Redis command; write one as `[LPUSH, jobs, \"{{id}}\"]`"));
        }
        let word = |(item, position): (&Node, usize)| {
            let (word, _) = files.body(item)?;
            let is_open = |typed: &&str| position < OPEN_WORDS || ["{{id}}", "*", "id", "0", "1"].contains(typed);
            Ok(match item.scalar().filter(is_open) {
                Some(typed) => word.written_as(typed.into()),
                None => word,
            })
        };
        Ok(Self { broker: Broker::read(fields, files)?, words: items.iter().zip(0..).map(word).collect::<Read<_>>()? })
    }

    pub fn name(&self) -> &str {
        self.words.first().and_then(|name| str::from_utf8(name.reveal()).ok()).unwrap_or_default()
    }

    /// The key of the list, sorted set or stream that it adds to.
    pub fn queue(&self) -> Option<&Secret> {
        let adds = ["LPUSH", "RPUSH", "ZADD", "XADD"].iter().any(|name| self.name().eq_ignore_ascii_case(name));
        self.words.get(1).filter(|key| adds && !key.text().contains("{{"))
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let word = |word: &Secret| if word.written() == *word.text() { word.written() } else { store.value(word) };
        let command: Vec<_> = self.words.iter().map(word).collect();
        json!({"url": self.broker.write(store), "command": command})
    }
}

impl AmqpMessage {
    pub(super) fn read(fields: Fields, files: &Files) -> Read<Self> {
        let name = |node: &Node| match text(node)? {
            name if name.len() > LONGEST_NAME || name.contains("{{") => {
                Err(node.mistake(format!("this takes a name of up to {LONGEST_NAME} bytes, with no variable")))
            }
            name => Ok(name),
        };
        let queue = name(fields.require("queue", "`queue: jobs`")?)?;
        let exchange = fields.read("exchange", name)?;
        if exchange.is_none() {
            fields.refuse(&["routingKey"], "is for an `exchange`; add one, or leave it out")?;
        }
        let mut headers = fields.read("headers", |node| http::headers(node, files))?.unwrap_or_default();
        let is_property = |name: &str| name.eq_ignore_ascii_case("content-type");
        if headers.iter().any(|(name, value)| name.len() > 128 || is_property(name) && value.reveal().len() > 128) {
            return Err(fields.mistake("headers", "a name, or the content type, is longer than the limit of 128 bytes"));
        }
        let (body, is_json) = fields.read("body", |node| files.body(node))?.unzip();
        if is_json == Some(true) {
            http::declare_json(&mut headers);
        }
        Ok(Self {
            broker: Broker::read(fields, files)?,
            routing_key: fields.read("routingKey", name)?.unwrap_or_else(|| queue.clone()),
            exchange: exchange.unwrap_or_default(),
            queue,
            headers,
            body,
        })
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let Self { broker, queue, exchange, routing_key, headers, body } = self;
        let is_routed = !exchange.is_empty();
        json!({
            "url": broker.write(store),
            "queue": queue,
            "exchange": is_routed.then_some(exchange),
            "routingKey": is_routed.then_some(routing_key),
            "headers": store.headers(headers),
            "body": body.as_ref().map(|body| store.value(body)),
        })
    }
}
