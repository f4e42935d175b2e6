//! The pass over a stored summary.

use serde_json::Value;

use super::{Secrets, keep_pod_name, learn, shared};
use crate::model::Hook;

/// A summary.json as it may be shown. One that an earlier version wrote holds its hooks and command raw.
pub fn summary(summary: &mut Value) {
    let mut secrets = Secrets::default();
    each_text("", summary, &mut |key, text| match (key, text.strip_prefix("exec ")) {
        ("hook", Some(line)) => secrets.hook(&Hook::Exec(vec![line.to_owned()])),
        ("command", _) => secrets.command(std::slice::from_ref(text)),
        ("pod", _) => keep_pod_name(text),
        _ => {}
    });
    learn(secrets);
    let redactor = shared();
    each_text("", summary, &mut |key, text| match key {
        "hook" => *text = redactor.hook_line(text),
        "command" => *text = redactor.line(text),
        "headline" | "problem" | "text" | "hookFailure" => *text = redactor.unvetted(text),
        "evidence" | "fix" | "yaml" | "notes" | "message" | "path" => *text = redactor.text(text),
        _ => {}
    });
}

fn each_text(key: &str, json: &mut Value, visit: &mut dyn FnMut(&str, &mut String)) {
    match json {
        Value::String(text) => visit(key, text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(key, item, visit)),
        Value::Object(entries) => entries.iter_mut().for_each(|(key, value)| each_text(key, value, visit)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
