//! The steps that are taken from the driver's host: `exec` and `http`.

use std::path::Path;

use serde_json::{Value, json};

use super::action::{Action, TIMEOUT};
use crate::scenario::fields::{Fields, command};
use crate::scenario::files::{Files, SECRET, absolute};
use crate::scenario::http::{self, HEADERS};
use crate::scenario::keys::Shape::{Json, Text};
use crate::scenario::keys::{COMMAND, Section, public, secret};
use crate::scenario::secret::Secret;
use crate::scenario::store::Store;
use crate::scenario::yaml::Read;

pub static EXEC: Section = Section {
    name: "`exec`",
    keys: &[
        secret("command", COMMAND, "The program and its arguments. No shell reads them."),
        public("workingDir", Text, "Default: the scenario's folder."),
        TIMEOUT,
    ],
};

pub static HTTP: Section = Section {
    name: "`http`",
    keys: &[
        secret("url", SECRET, "An http or https URL."),
        public("method", Text, "Default: GET, or POST with a body."),
        secret("headers", HEADERS, "Request headers."),
        secret("body", Json, "Text, a mapping to send as JSON, {env: NAME} or {file: PATH}."),
        TIMEOUT,
    ],
};

pub fn exec(fields: Fields, files: &Files) -> Read<Action> {
    Ok(Action::Exec {
        command: command(fields.require("command", "`exec: [helm, upgrade, web, ./chart]`")?)?,
        directory: fields.read("workingDir", |node| files.folder(node))?.unwrap_or_else(|| files.home()),
    })
}

pub fn http(fields: Fields, files: &Files) -> Read<Action> {
    let (_, url) =
        http::url(fields.require("url", "`http: https://deploy.example/start`")?, files, &["http", "https"])?;
    let mut headers = fields.read("headers", |node| http::headers(node, files))?.unwrap_or_default();
    let body = fields.read("body", |node| files.body(node))?;
    if let Some((_, true)) = body {
        http::declare_json(&mut headers);
    }
    let method =
        fields.read("method", http::method)?.unwrap_or_else(|| if body.is_some() { "POST" } else { "GET" }.into());
    Ok(Action::Http { method, url, headers, body: body.map(|(body, _)| body) })
}

pub fn write_exec(command: &[String], directory: &Path, store: &mut Store) -> Value {
    json!({"command": store.command(command), "workingDir": absolute(directory)})
}

pub fn write_http(
    method: &str,
    url: &Secret,
    headers: &[(String, Secret)],
    body: Option<&Secret>,
    store: &mut Store,
) -> Value {
    let body = body.map(|body| store.value(body));
    json!({"url": store.url(url), "method": method, "headers": store.headers(headers), "body": body})
}
