//! The secrets in a Kubernetes object, or in a patch of one.

use serde_json::Value;

use super::encodings::base64_decoded;
use super::shape::{is_harmless, is_secret_name, is_secrets_file, is_variable};
use super::{HIDDEN, Redactor, Secrets};
use crate::model::Hook;

/// The fields that hold what their author pleases.
enum Field<'a> {
    Command(Vec<String>),
    /// A variable, a header or an annotation.
    Named(&'a str, &'a str),
    Path(&'a str),
    Other,
}

fn field<'a>(parent_key: &str, parent: &'a Value, key: &'a str) -> Field<'a> {
    match (parent_key, key, &parent[key]) {
        (_, "command" | "args", Value::Array(words)) => Field::Command(
            words.iter().map(|word| word.as_str().map_or_else(|| word.to_string(), Into::into)).collect(),
        ),
        // Any header may be the one that a server checks.
        ("httpHeaders", "value", Value::String(value)) => Field::Named("authorization", value),
        (_, "value", Value::String(value)) => Field::Named(parent["name"].as_str().unwrap_or_default(), value),
        ("annotations", name, Value::String(value)) if is_secret_name(name) => Field::Named(name, value),
        ("httpGet", "path", Value::String(path)) => Field::Path(path),
        _ => Field::Other,
    }
}

/// `args` has no program of its own.
fn with_program(key: &str, words: Vec<String>) -> Vec<String> {
    (key == "args").then(String::new).into_iter().chain(words).collect()
}

impl Secrets {
    pub fn object(&mut self, object: &Value) {
        let entries = |key: &str| {
            let entries = object[key].as_object().into_iter().flatten();
            entries.filter_map(|(name, value)| Some((name, value.as_str()?))).collect::<Vec<_>>()
        };
        if object["kind"] == "Secret" {
            let decoded = entries("data").into_iter().filter_map(|(name, value)| Some((name, base64_decoded(value)?)));
            for (name, value) in decoded.chain(entries("stringData").into_iter().map(|it| (it.0, it.1.to_owned()))) {
                self.value(&value);
                self.named(name, &value);
            }
        } else if object["kind"] == "ConfigMap" {
            entries("data").into_iter().for_each(|(name, value)| self.inherited(name, value));
        }
        self.fields("", object);
    }

    fn fields(&mut self, parent_key: &str, json: &Value) {
        json.as_array().into_iter().flatten().for_each(|item| self.fields(parent_key, item));
        for (key, value) in json.as_object().into_iter().flatten() {
            match field(parent_key, json, key) {
                Field::Command(words) if parent_key == "exec" => self.hook(&Hook::Exec(words)),
                Field::Command(words) => self.command(&with_program(key, words)),
                Field::Named(name, value) => self.named(name, value),
                Field::Path(path) => self.url(path),
                Field::Other => self.fields(key, value),
            }
        }
    }
}

impl Redactor {
    pub fn object(&self, object: &Value) -> Value {
        self.fields("", object)
    }

    pub fn variable(&self, name: &str, value: &str) -> String {
        let is_named = is_secret_name(name) && !is_secrets_file(value) && !is_variable(value) && !value.is_empty();
        if is_named || !is_harmless(value) || !self.known_in(value).is_empty() { HIDDEN } else { value }.to_owned()
    }

    fn fields(&self, parent_key: &str, json: &Value) -> Value {
        let entry = |key: &str, value| match field(parent_key, json, key) {
            Field::Command(words) => self.command(&with_program(key, words))[usize::from(key == "args")..].into(),
            Field::Named(name, value) => self.variable(name, value).into(),
            Field::Path(path) => match path.split_once('?') {
                Some((path, _)) => format!("{}?{HIDDEN}", self.path(path)).into(),
                None => self.path(path).into(),
            },
            Field::Other => self.fields(key, value),
        };
        match json {
            Value::Array(items) => items.iter().map(|item| self.fields(parent_key, item)).collect(),
            Value::Object(entries) => entries.iter().map(|(key, value)| (key, entry(key, value))).collect(),
            Value::String(text) if parent_key != "name" && parent_key != "image" => self.text(text).into(),
            other => other.clone(),
        }
    }
}
