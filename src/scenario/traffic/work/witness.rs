//! What tells that jobs have reached a milestone: the pods' logs, a URL or a command.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::finder::BLANK;
use crate::scenario::fields::{Fields, command, text};
use crate::scenario::files::{Files, SECRET, absolute};
use crate::scenario::http::HEADERS;
use crate::scenario::keys::Shape::Text;
use crate::scenario::keys::{COMMAND, Key, Section, joined, public, secret};
use crate::scenario::store::{Store, present};
use crate::scenario::target::Target;
use crate::scenario::traffic::connection::TLS_SHAPE;
use crate::scenario::traffic::{Route, TRAFFIC, Traffic, Vars};
use crate::scenario::yaml::{self, Node, Read};

const LONGEST_PATTERN: usize = 1_000;
const REQUEST_KEYS: [&str; 4] = ["url", "path", "headers", "tls"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Witness {
    pub channel: Channel,
    /// The text around an id.
    pub pattern: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Channel {
    Log,
    /// A GET, sent from where the traffic is.
    Request(Box<Traffic>),
    Exec {
        command: Vec<String>,
        directory: PathBuf,
    },
}

const KEYS: &[Key] = &[
    secret("url", SECRET, "A URL whose answer names the ids. It is asked from where the traffic is sent."),
    public("path", SECRET, "In place of a URL: a path of the target's."),
    secret("headers", HEADERS, "With `url` or `path`: request headers."),
    public("tls", TLS_SHAPE, "With `url` or `path`: the TLS settings."),
    secret("exec", COMMAND, "A command on this host whose output names the ids. It needs --allow-exec."),
    public("workingDir", Text, "With `exec`. Default: the scenario's folder."),
    public("match", Text, "The text around each id in the answer, as \"done {{id}}\". Default: any mention."),
];
const LOG: &[Key] = &[public("log", Text, "Text in a line of a pod's log, as \"done {{id}}\". `*` is any text.")];

pub static WITNESS: Section =
    Section { name: "`done` or `started`", keys: &joined::<{ KEYS.len() + 1 }>(&[LOG, KEYS]) };
pub static ASKED: Section = Section { name: "`queued`", keys: KEYS };

impl Witness {
    /// How long a URL or a command may take to answer.
    pub const PATIENCE: Duration = Duration::from_secs(10);

    pub(super) fn read(fields: Fields, group: &Traffic, target: &Target, vars: &Vars, files: &Files) -> Read<Self> {
        if let Some(log) = fields.node.get("log") {
            let others: Vec<_> = KEYS.iter().map(|key| key.name).collect();
            fields.refuse(&others, "does not go with `log`; keep one of the two")?;
            if *target == Target::None {
                return Err(log.mistake("there are no pods whose logs could be read; add a `target`"));
            }
            return Ok(Self { channel: Channel::Log, pattern: pattern(log)? });
        }
        fields.at_most_one(&["url", "path", "exec"])?;
        let channel = match fields.read("exec", command)? {
            Some(command) if command.iter().any(|word| word.contains(BLANK)) => {
                return Err(fields.mistake("exec", ONE_FOR_ALL));
            }
            Some(command) => {
                fields.refuse(&REQUEST_KEYS, "is for `url` or `path`; leave it out")?;
                let directory = fields.read("workingDir", |node| files.folder(node))?.unwrap_or_else(|| files.home());
                Channel::Exec { command, directory }
            }
            None => Channel::Request(Box::new(request(fields, group, target, vars, files)?)),
        };
        Ok(Self { channel, pattern: fields.read("match", pattern)?.unwrap_or_else(|| BLANK.into()) })
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let mut written = match &self.channel {
            Channel::Log => return json!({"log": self.pattern}),
            Channel::Exec { command, directory } => {
                json!({"exec": store.command(command), "workingDir": absolute(directory)})
            }
            Channel::Request(request) => {
                let all = request.write(store);
                let (path, headers, tls) = (&all["path"], &all["headers"], &all["tls"]);
                // A typed URL is stored as its origin and its path.
                match (&all["route"]["url"], path.as_str()) {
                    (Value::Null, _) => json!({"path": path, "headers": headers, "tls": tls}),
                    (Value::String(origin), Some(path)) => {
                        json!({"url": format!("{origin}{path}"), "headers": headers, "tls": tls})
                    }
                    (url, _) => json!({"url": url, "headers": headers, "tls": tls}),
                }
            }
        };
        written["match"] = json!(Some(&self.pattern).filter(|pattern| *pattern != BLANK));
        present(written)
    }
}

const ONE_FOR_ALL: &str = "this is asked about all jobs at once, so it takes no `{{id}}`; have it list their ids";

/// Its keys are a traffic group's, and are read as those are.
fn request(own: Fields, group: &Traffic, target: &Target, vars: &Vars, files: &Files) -> Read<Traffic> {
    own.refuse(&["workingDir"], "is for `exec`; leave it out")?;
    let Some(place) = own.get("url").or(own.get("path")) else {
        return Err(own
            .node
            .mistake("say where the ids are: `{log: \"done {{id}}\"}`, `{url: URL}` or `{exec: COMMAND}`"));
    };
    if place.scalar().is_some_and(|text| text.contains(BLANK)) {
        return Err(place.mistake(ONE_FOR_ALL));
    }
    let is_shared = |(key, _): &&(Node, Node)| key.scalar().is_some_and(|key| REQUEST_KEYS.contains(&key));
    let shared = own.node.entries().unwrap_or_default().iter().filter(is_shared).cloned().collect();
    let node = Node { place: own.node.place.clone(), value: yaml::Value::Map(shared) };
    let mut request = Traffic::read(Fields::of(&node, &TRAFFIC)?, target, vars, files)?;
    if request.protocol().is_stream() || request.protocol().is_grpc() {
        return Err(place.mistake("this takes an http or https URL"));
    }
    // A headless Service has no address of its own.
    if own.get("path").is_some() {
        request.route = Route::Endpoints;
        request.tls = request.tls.or_else(|| group.tls.clone().filter(|_| group.route.kind().path().ends_at_pod()));
    }
    Ok(Traffic { timeout: Witness::PATIENCE, ..request })
}

fn pattern(node: &Node) -> Read<String> {
    let typed = text(node)?.replace("{{ id }}", BLANK);
    if typed.len() > LONGEST_PATTERN {
        return Err(node.mistake(format!("this is longer than the limit of {LONGEST_PATTERN} bytes")));
    }
    if typed.matches(BLANK).count() != 1 {
        return Err(node.mistake("this needs `{{id}}` once, where the job's id stands, as \"done {{id}}\""));
    }
    Ok(typed)
}
