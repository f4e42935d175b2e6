//! Writes a scenario's values as they are stored, and gathers the secrets that it leaves out of them.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::secret::{REMOVED, Secret};
use super::units::format_duration;
use crate::redact::{self, Secrets};

/// They describe a request, and prove nothing of its sender.
const OPEN_HEADERS: [&str; 8] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "connection",
    "content-type",
    "host",
    "user-agent",
];

#[derive(Default)]
pub struct Store {
    pub secrets: Secrets,
}

impl Store {
    pub fn command(&mut self, words: &[String]) -> Value {
        self.secrets.command(words);
        redact::command(words).into()
    }

    /// A patch or a handler.
    pub fn object(&mut self, object: &Value) -> Value {
        self.secrets.object(object);
        redact::object(object)
    }

    pub fn value(&mut self, value: &Secret) -> Value {
        self.secrets.value(&value.text());
        value.written()
    }

    pub fn variable(&mut self, name: &str, value: &Secret) -> Value {
        self.secrets.named(name, &value.text());
        if value.is_typed() { redact::variable(name, &value.text()).into() } else { self.value(value) }
    }

    pub fn url(&mut self, url: &Secret) -> Value {
        self.secrets.url(&url.text());
        url.written()
    }

    /// A path that was typed, which keeps all but its query.
    pub fn path(&mut self, path: &str) -> Value {
        self.secrets.query(path);
        redact::text(&path.split_once('?').map_or_else(|| path.to_owned(), |(path, _)| format!("{path}?{REMOVED}")))
            .into()
    }

    pub fn headers(&mut self, headers: &[(String, Secret)]) -> Value {
        for (name, value) in headers.iter().filter(|(name, _)| !OPEN_HEADERS.contains(&&*name.to_lowercase())) {
            self.secrets.named(name, &value.text());
            self.secrets.value(&value.text());
        }
        let named: Map<_, _> = headers.iter().map(|(name, value)| (name.clone(), value.written())).collect();
        let listed = || headers.iter().map(|(name, value)| json!({name: value.written()})).collect();
        if named.len() == headers.len() { named.into() } else { listed() }
    }
}

/// Without the keys that are null or empty.
pub fn present(mut mapping: Value) -> Value {
    if let Some(entries) = mapping.as_object_mut() {
        entries.retain(|_, value| !value.is_null() && *value != json!([]) && *value != json!({}));
    }
    mapping
}

pub fn length(length: Option<Duration>) -> Option<String> {
    length.map(format_duration)
}
