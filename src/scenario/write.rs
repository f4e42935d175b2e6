//! A scenario as YAML again: every default spelled out, every secret left out.

use std::time::Duration;

use serde_json::{Map, Value, json};

use super::read::absolute;
use super::units::format_duration;
use super::{Action, Cluster, Expect, Load, Local, Pick, Rollout, Route, Scenario, Secret, Step, Target, Traffic};
use crate::model::{Gate, Hook, Protocol, duration};
use crate::redact;

/// What stands in place of a secret. The reader refuses it, so that it is never sent by mistake.
pub const REMOVED: &str = "<removed>";

impl Scenario {
    /// It loads as it is, from any folder, unless a secret was typed into the scenario itself.
    pub fn to_yaml(&self) -> String {
        let agent = &self.agent;
        let document = present(json!({
            "format": 1,
            "name": self.name,
            "target": match &self.target {
                Target::None => Value::Null,
                Target::Cluster(target) => cluster(target),
                Target::Local(target) => local(target),
            },
            "traffic": self.traffic.iter().map(traffic).collect::<Value>(),
            "steps": self.steps.iter().map(step).collect::<Value>(),
            "gates": self.gates,
            "defaultGates": (!Gate::defaults_beside(&self.gates).is_empty()).then_some(false),
            "require": self.require,
            "warmup": {"timeout": format_duration(self.warmup.timeout), "tolerate": self.warmup.tolerate},
            "agent": present(json!({
                "network": agent.network.map(|network| network.to_string()),
                "image": agent.image,
                "node": agent.node,
                "replicas": agent.replicas,
            })),
        }));
        // JSON is YAML too.
        serde_saphyr::to_string(&document)
            .unwrap_or_else(|_| format!("{document:#}\n"))
            .replace(redact::HIDDEN, REMOVED)
    }
}

/// Without the keys that are null or empty.
fn present(mut mapping: Value) -> Value {
    if let Some(entries) = mapping.as_object_mut() {
        entries.retain(|_, value| !value.is_null() && *value != json!([]) && *value != json!({}));
    }
    mapping
}

fn length(length: Option<Duration>) -> Option<String> {
    length.map(format_duration)
}

fn cluster(target: &Cluster) -> Value {
    let file = |manifest: &super::Manifest| manifest.source.file.as_deref().map_or_else(|| "-".into(), absolute);
    let mut files: Vec<_> = target.manifests.iter().map(file).collect();
    files.dedup();
    present(json!({
        "manifests": files,
        "ignoreNamespace": target.manifests.iter().any(super::Manifest::named_a_namespace).then_some(true),
        "namespace": target.namespace,
        "workload": target.workload.to_string(),
        "service": target.service,
        "port": target.port.as_ref().map(ToString::to_string),
        "container": target.container,
        "patch": target.patch.as_ref().map(redact::object),
        "preStop": target.pre_stop.as_ref().map(hook),
        "grace": length(target.grace),
        "readyTimeout": length(target.ready_timeout),
        "signalLog": target.signal_log,
    }))
}

fn local(target: &Local) -> Value {
    present(json!({
        "command": redact::command(&target.command),
        "workingDir": absolute(&target.directory),
        "env": target.env.iter().map(|(name, value)| (name, variable(name, value))).collect::<Value>(),
        "replicas": target.replicas,
        "ready": target.ready.as_deref().map(without_query),
        "readyTimeout": format_duration(target.ready_timeout),
        "preStop": hook(&target.pre_stop),
        "grace": format_duration(target.grace),
        "stopSignal": target.stop_signal,
        "routingLag": format_duration(target.routing_lag),
        "pid1": target.pid1,
    }))
}

fn hook(hook: &Hook) -> Value {
    match hook {
        Hook::None => "none".into(),
        Hook::Sleep(length) => format!("sleep {}", format_duration(duration(*length))).into(),
        Hook::Exec(command) => json!({"exec": {"command": redact::command(command)}}),
        Hook::HttpGet(handler) => redact::object(&json!({"httpGet": handler})),
    }
}

fn without_query(path: &str) -> String {
    redact::text(&path.split_once('?').map_or_else(|| path.to_owned(), |(path, _)| format!("{path}?{REMOVED}")))
}

fn variable(name: &str, value: &Secret) -> Value {
    if value.is_typed() { redact::variable(name, &value.text()).into() } else { value.written() }
}

fn headers(headers: &[(String, Secret)]) -> Value {
    let named: Map<_, _> = headers.iter().map(|(name, value)| (name.clone(), value.written())).collect();
    let listed = || headers.iter().map(|(name, value)| json!({name: value.written()})).collect();
    if named.len() == headers.len() { named.into() } else { listed() }
}

fn traffic(traffic: &Traffic) -> Value {
    let is_http = traffic.protocol != Protocol::Tcp;
    let path = match traffic.path.written() {
        Value::String(_) => without_query(&String::from_utf8_lossy(traffic.path.reveal())).into(),
        // It is that of a URL from a variable or a file.
        source if source == route(traffic)["url"] => Value::Null,
        source => source,
    };
    let mut written = present(json!({
        "name": traffic.name,
        "protocol": traffic.protocol,
        "rate": if let Load::Rate(rate) = traffic.load { Some(rate) } else { None },
        "streams": if let Load::Streams(streams) = traffic.load { Some(streams) } else { None },
        "acrossSignal": traffic.across_signal.then_some(true),
        "route": route(traffic),
        "method": is_http.then_some(&traffic.method),
        "path": is_http.then_some(path),
        "headers": headers(&traffic.headers),
        "interval": length(traffic.interval),
        "uploadRate": traffic.upload_rate,
        "downloadRate": traffic.download_rate,
        "connection": traffic.connection,
        "pool": present(json!({
            "size": traffic.pool.size,
            "idle": length(traffic.pool.idle),
            "maxAge": length(traffic.pool.max_age),
        })),
        "tls": traffic.tls.as_ref().map(|tls| present(json!({
            "ca": tls.ca.as_ref().map(Secret::written),
            "serverName": tls.server_name,
            "cert": tls.cert.as_ref().map(Secret::written),
            "key": tls.key.as_ref().map(Secret::written),
            "insecureSkipVerify": tls.insecure_skip_verify,
        }))),
        "expect": is_http.then(|| expect(&traffic.expect)),
        "narrowExpect": traffic.expect.narrows.then_some(true),
        "timeout": format_duration(traffic.timeout),
        "connectTimeout": format_duration(traffic.connect_timeout),
        "podHeader": is_http.then_some(&traffic.pod_header),
    }));
    match traffic.body.as_ref().map(Secret::written) {
        // A gRPC message is written with the keys of its definition.
        Some(Value::Object(keys)) if keys.contains_key("message") => {
            keys.into_iter().for_each(|(key, value)| written[key] = value)
        }
        Some(body) if matches!(traffic.protocol, Protocol::Websocket | Protocol::Tcp) => written["message"] = body,
        Some(body) => written["body"] = body,
        None => {}
    }
    written
}

fn route(traffic: &Traffic) -> Value {
    match &traffic.route {
        Route::Service => "service".into(),
        Route::Headless(caching) => json!({"headless": caching.to_string()}),
        Route::Endpoints => "endpoints".into(),
        Route::Nodeport => "nodeport".into(),
        Route::Url { source: Some(source), .. } => json!({"url": source.written()}),
        Route::Url { host, port, source: None } => {
            let scheme = match (traffic.protocol, &traffic.tls) {
                (Protocol::Tcp, _) => "tcp",
                (_, Some(_)) => "https",
                (_, None) => "http",
            };
            let host = if host.contains(':') { format!("[{host}]") } else { host.clone() };
            json!({"url": format!("{scheme}://{host}:{port}")})
        }
    }
}

fn expect(expect: &Expect) -> Value {
    let codes = |(low, high): (u16, u16)| if low == high { json!(low) } else { json!(format!("{low}-{high}")) };
    expect.codes.iter().cloned().map(|range| codes(range.into_inner())).collect()
}

fn step(step: &Step) -> Value {
    let picked = |pick: &Pick, mut rest: Value| {
        match pick {
            Pick::Count(count) => rest["count"] = json!(count),
            Pick::Pod(name) => rest["pod"] = json!(name),
        }
        rest
    };
    let (kind, argument) = match &step.action {
        Action::Wait(length) => ("wait", format_duration(*length).into()),
        Action::Delete { pick, grace, force } => {
            ("delete", picked(pick, json!({"grace": length(*grace), "force": force})))
        }
        Action::Evict { pick, grace } => ("evict", picked(pick, json!({"grace": length(*grace)}))),
        Action::Drain { node, scope, force, delete_empty_dir_data } => (
            "drain",
            json!({"node": node, "scope": scope.to_string(), "force": force, "deleteEmptyDirData": delete_empty_dir_data}),
        ),
        Action::Rollout(Rollout::Restart) => ("rollout", "restart".into()),
        Action::Rollout(Rollout::Image { image, container }) => {
            ("rollout", json!({"image": image, "container": container}))
        }
        Action::Rollout(Rollout::Patch(patch)) => ("rollout", json!({"patch": redact::object(patch)})),
        Action::Rollout(Rollout::Undo) => ("rollout", "undo".into()),
        Action::Scale { replicas } => ("scale", json!({"replicas": replicas})),
        Action::Exec { command, directory } => {
            ("exec", json!({"command": redact::command(command), "workingDir": absolute(directory)}))
        }
        Action::Http { method, url, headers: sent, body } => (
            "http",
            json!({"url": url.written(), "method": method, "headers": headers(sent), "body": body.as_ref().map(Secret::written)}),
        ),
    };
    present(json!({kind: present(argument), "timeout": length(step.timeout)}))
}
