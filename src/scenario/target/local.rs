//! A `target` that is a program on this host.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::hook;
use crate::model::suggest::{advice, quoted};
use crate::model::{self, DEFAULT_GRACE, Hook, KUBE_PROXY_SYNC, RoutingLag};
use crate::scenario::fields::{Fields, command, count, duration, flag, parsed, positive_duration, text};
use crate::scenario::files::{Files, SECRET, absolute};
use crate::scenario::http::encoded_path;
use crate::scenario::keys::Shape::{self, Count, Flag, Named, Text};
use crate::scenario::keys::{COMMAND, Section, public, secret};
use crate::scenario::secret::Secret;
use crate::scenario::store::{Store, present};
use crate::scenario::units::format_duration;
use crate::scenario::yaml::{Node, Read};
use crate::scenario::{lag, limits};

const SIGNALS: [&str; 10] = ["TERM", "INT", "QUIT", "HUP", "USR1", "USR2", "WINCH", "ABRT", "ALRM", "KILL"];

#[derive(Debug, Clone, PartialEq)]
pub struct Local {
    pub command: Vec<String>,
    pub directory: PathBuf,
    pub env: BTreeMap<String, Secret>,
    pub replicas: u32,
    /// The path of an HTTP readiness probe. With none, a replica is ready when it accepts a connection.
    pub ready: Option<String>,
    /// In place of a probe, the text that a replica prints when it is ready.
    pub ready_log: Option<String>,
    pub ready_timeout: Duration,
    pub pre_stop: Hook,
    pub grace: Duration,
    /// Without its `SIG`, as `TERM`.
    pub stop_signal: String,
    pub routing_lag: Duration,
    pub pid1: bool,
}

pub static LOCAL: Section = Section {
    name: "`target`",
    keys: &[
        secret("command", COMMAND, "A program to run on the local stage. A server must listen on $PORT."),
        public("workingDir", Text, "Where the program runs. Default: the scenario's folder."),
        secret("env", Named(&SECRET), "More environment variables for the program."),
        public("replicas", Count, "How many copies of the program run. Default: 2."),
        public(
            "ready",
            Shape::Any(&[Text, Shape::Map(&READY)]),
            "The path of an HTTP readiness probe, or {log: TEXT}. Default: ready once it accepts a connection.",
        ),
        public("readyTimeout", Shape::Duration, "How long a replica may take to turn ready. Default: 15s."),
        public("preStop", hook::SHAPE, "The hook: `sleep 2s`, `none`, `exec COMMAND`, or a Kubernetes handler."),
        public("grace", Shape::Duration, "The grace period. Default: 30s."),
        public("stopSignal", Text, "The signal that stops the program. Default: TERM."),
        public("routingLag", Text, "How long new connections still reach a deleted replica, or a preset. Default: 1s."),
        public("pid1", Flag, "Run the program as PID 1, as in a container. Linux only."),
    ],
};

static READY: Section =
    Section { name: "`ready`", keys: &[public("log", Text, "Text that a worker prints once it is up.")] };

impl Local {
    pub(super) fn read(fields: Fields, files: &Files) -> Read<Self> {
        let logged = fields.get("ready").filter(|node| node.entries().is_some());
        let ready_log = |node| text(Fields::of(node, &READY)?.require("log", "`{log: ready}`")?);
        Ok(Self {
            command: command(fields.require("command", "`[node, server.js]`")?)?,
            directory: fields.read("workingDir", |node| files.folder(node))?.unwrap_or_else(|| files.home()),
            env: fields.read("env", |node| environment(node, files, &["PORT"]))?.unwrap_or_default(),
            replicas: fields.read("replicas", |node| count(node, 1..=limits::LOCAL_REPLICAS))?.unwrap_or(2),
            ready: fields
                .get("ready")
                .filter(|_| logged.is_none())
                .map(text)
                .transpose()?
                .map(|path| encoded_path(&path)),
            ready_log: logged.map(ready_log).transpose()?,
            ready_timeout: fields.read("readyTimeout", positive_duration)?.unwrap_or(Duration::from_secs(15)),
            pre_stop: fields.read("preStop", hook::read)?.unwrap_or_default(),
            grace: fields.read("grace", duration)?.unwrap_or(model::duration(DEFAULT_GRACE)),
            stop_signal: fields.read("stopSignal", |node| parsed(node, parse_signal))?.unwrap_or_else(|| "TERM".into()),
            routing_lag: model::duration(
                fields.read("routingLag", lag::read)?.map_or(KUBE_PROXY_SYNC, RoutingLag::length),
            ),
            pid1: fields.read("pid1", flag)?.unwrap_or(false),
        })
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let Self {
            command,
            directory,
            env,
            replicas,
            ready,
            ready_log,
            ready_timeout,
            pre_stop,
            grace,
            stop_signal,
            routing_lag,
            pid1,
        } = self;
        present(json!({
            "command": store.command(command),
            "workingDir": absolute(directory),
            "env": env.iter().map(|(name, value)| (name, store.variable(name, value))).collect::<Value>(),
            "replicas": replicas,
            "ready": ready.as_ref().map(|path| store.path(path)).or_else(|| Some(json!({"log": ready_log.as_ref()?}))),
            "readyTimeout": format_duration(*ready_timeout),
            "preStop": hook::write(pre_stop, store),
            "grace": format_duration(*grace),
            "stopSignal": stop_signal,
            "routingLag": format_duration(*routing_lag),
            "pid1": pid1,
        }))
    }
}

/// Only the signals whose numbers are the same on every system are known by number.
fn parse_signal(typed: &str) -> Result<String, String> {
    let upper = typed.to_uppercase();
    match upper.strip_prefix("SIG").unwrap_or(&upper) {
        "1" => Ok("HUP".into()),
        "2" => Ok("INT".into()),
        "3" => Ok("QUIT".into()),
        "9" => Ok("KILL".into()),
        "15" => Ok("TERM".into()),
        name if SIGNALS.contains(&name) => Ok(name.into()),
        name => Err(format!("{} is not a stop signal; {}", quoted(typed), advice(name, &SIGNALS))),
    }
}

/// `own` are those that each replica is given.
pub(super) fn environment(node: &Node, files: &Files, own: &[&str]) -> Read<BTreeMap<String, Secret>> {
    let entries = node.entries().ok_or_else(|| node.mistake("`env` is a mapping, as `{LOG_LEVEL: debug}`"))?;
    let variable = |(key, value): &(Node, Node)| match text(key)? {
        name if name.contains('=') || value.is_null() => Err(key.mistake("a variable reads `NAME: value`")),
        name if own.contains(&name.as_str()) => {
            Err(key.mistake(format!("each replica gets a {name} of its own; leave it out")))
        }
        name => Ok((name, files.line(value)?)),
    };
    entries.iter().map(variable).collect()
}
