//! A preStop hook, in words or as Kubernetes writes it.

use serde_json::{Value, json};

use super::names::Port;
use crate::model::suggest::folded;
use crate::model::{self, Hook, micros};
use crate::redact;
use crate::scenario::fields::{Fields, command, duration, parsed, scalar, split_command, text};
use crate::scenario::http::encoded_path;
use crate::scenario::keys::Shape::{self, Any, Duration, Json, Map, Text};
use crate::scenario::keys::{COMMAND, Section, public, secret};
use crate::scenario::store::Store;
use crate::scenario::units::{format_duration, parse_duration};
use crate::scenario::yaml::{self, Node, Read};

pub const SHAPE: Shape = Any(&[Text, Map(&HOOK)]);

static HOOK: Section = Section {
    name: "`preStop`",
    keys: &[
        public(
            "sleep",
            Any(&[Map(&SLEEP), Duration]),
            "The sleep action. A cluster takes whole seconds, up to the grace period.",
        ),
        secret("exec", Any(&[Map(&EXEC_HOOK), COMMAND]), "A command in the container."),
        public("httpGet", Map(&HTTP_GET), "A GET request to the pod."),
    ],
};

static SLEEP: Section = Section { name: "`sleep`", keys: &[public("seconds", Duration, "How long to sleep.")] };

static EXEC_HOOK: Section = Section {
    name: "`exec`",
    keys: &[secret("command", COMMAND, "The program and its arguments. No shell reads them.")],
};

static HTTP_GET: Section = Section {
    name: "`httpGet`",
    keys: &[
        public("path", Text, "Default: /."),
        public("port", Text, "The container's port, by number or name. Needed on a cluster."),
        public("host", Text, "Default: the pod's address."),
        public("scheme", Text, "HTTP or HTTPS. Default: HTTP."),
        secret("httpHeaders", Json, "A list of {name, value}."),
    ],
};

/// Reads `none`, `2s`, `sleep 2s`, `exec COMMAND`, `httpGet [:PORT]/PATH`, or a handler as JSON. No time is no hook.
pub fn parse_hook(typed: &str) -> Result<Hook, String> {
    let typed = typed.trim();
    if typed.starts_with('{') {
        let read = yaml::documents(typed).and_then(|nodes| nodes.first().map_or(Ok(Hook::None), handler));
        return read.map_err(|mistake| mistake.message);
    }
    let (word, rest) = typed.split_once(char::is_whitespace).map_or((typed, ""), |(word, rest)| (word, rest.trim()));
    match (folded(word).as_str(), rest) {
        ("none", "") => Ok(Hook::None),
        ("sleep", _) if split_command(rest).is_ok() => parse_duration(rest).map(sleep),
        ("exec", _) => match split_command(rest)? {
            words if words.is_empty() => Err("`exec` needs a command, as `exec sleep 2`".into()),
            words => Ok(Hook::Exec(words)),
        },
        ("httpget", _) => {
            let (port, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let mut handler = json!({"path": encoded_path(path)});
            if !port.is_empty() {
                handler["port"] = port_json(port.trim_start_matches(':').parse()?);
            }
            Ok(Hook::HttpGet(handler))
        }
        _ if typed.starts_with(|c: char| c.is_ascii_digit() || c == '.') => parse_duration(typed).map(sleep),
        _ => Err("this is not a hook; write `sleep 2s`, `none`, `exec sh -c '...'` or `httpGet :8080/drain`".into()),
    }
}

fn sleep(length: std::time::Duration) -> Hook {
    if length.is_zero() { Hook::None } else { Hook::Sleep(micros(length)) }
}

fn port_json(port: Port) -> Value {
    match port {
        Port::Number(number) => number.into(),
        Port::Name(name) => name.into(),
    }
}

pub fn read(node: &Node) -> Read<Hook> {
    if node.scalar().is_some() { parsed(node, parse_hook) } else { handler(node) }
}

fn handler(node: &Node) -> Read<Hook> {
    let fields = Fields::of(node, &HOOK)?;
    fields.at_most_one(&["sleep", "exec", "httpGet"])?;
    // A handler with one field may be written as that field alone.
    let only_field = |node, section, key, example| match Node::entries(node) {
        Some(_) => Fields::of(node, section)?.require(key, example),
        None => Ok(node),
    };
    if let Some(node) = fields.get("sleep") {
        return duration(only_field(node, &SLEEP, "seconds", "`{seconds: 2}`")?).map(sleep);
    }
    if let Some(node) = fields.get("exec") {
        return command(only_field(node, &EXEC_HOOK, "command", "`{command: [sleep, 2]}`")?).map(Hook::Exec);
    }
    fields.read("httpGet", http_get)?.ok_or_else(|| node.mistake("this handler is empty; for no hook, write `none`"))
}

fn http_get(node: &Node) -> Read<Hook> {
    let fields = Fields::of(node, &HTTP_GET)?;
    let mut handler = json!({"path": encoded_path(&fields.read("path", text)?.unwrap_or_default())});
    if let Some(port) = fields.read("port", |node| parsed(node, str::parse))? {
        handler["port"] = port_json(port);
    }
    if let Some(host) = fields.read("host", text)? {
        handler["host"] = host.into();
    }
    if let Some(node) = fields.get("scheme") {
        let scheme = text(node)?.to_uppercase();
        if scheme != "HTTP" && scheme != "HTTPS" {
            return Err(node.mistake("the scheme is `HTTP` or `HTTPS`"));
        }
        handler["scheme"] = scheme.into();
    }
    if let Some(node) = fields.get("httpHeaders") {
        let header = |item: &Node| match item.get("name").zip(item.get("value")) {
            Some((name, value)) => Ok(json!({"name": text(name)?, "value": scalar(value)?})),
            None => Err(item.mistake("each of `httpHeaders` reads `{name: ..., value: ...}`")),
        };
        handler["httpHeaders"] = node.items().iter().map(header).collect::<Read<_>>()?;
    }
    Ok(Hook::HttpGet(handler))
}

pub fn write(hook: &Hook, store: &mut Store) -> Value {
    store.secrets.hook(hook);
    match hook {
        Hook::None => "none".into(),
        Hook::Sleep(length) => format!("sleep {}", format_duration(model::duration(*length))).into(),
        Hook::Exec(command) => json!({"exec": {"command": redact::command(command)}}),
        Hook::HttpGet(handler) => redact::object(&json!({"httpGet": handler})),
    }
}
