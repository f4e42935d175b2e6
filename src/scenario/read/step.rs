//! The `steps` of a scenario.

use std::time::Duration;

use super::fields::{
    Fields, choice, command, count, duration, flag, object_name, positive_duration, text, unknown_key, whole_seconds,
};
use super::http;
use super::secret::Files;
use super::target::folder;
use crate::scenario::keys;
use crate::scenario::suggest::{advice, either, folded, quoted};
use crate::scenario::yaml::{self, Node, Read, Value};
use crate::scenario::{Action, DrainScope, Pick, Rollout, Step, Target, WorkloadKind, limits};

const DEFAULT_WAIT: Duration = Duration::from_secs(5);

pub fn defaults(target: &Target) -> Vec<Step> {
    let action = if *target == Target::None { Action::Wait(DEFAULT_WAIT) } else { Action::Rollout(Rollout::Restart) };
    vec![Step { action, timeout: None }]
}

pub fn step(node: &Node, target: &Target, files: &Files) -> Read<Step> {
    let (key, argument, beside) = split(node)?;
    let kind = key.scalar().unwrap_or_default();
    let argument = spelled_out(kind, &argument)?;
    let mut inside = None;
    let mut fields = |section| {
        let fields = Fields::of(&argument, section)?;
        inside = fields.get("timeout");
        Ok::<_, yaml::Mistake>(fields)
    };
    let action = match kind {
        "wait" if argument.is_null() => Action::Wait(DEFAULT_WAIT),
        "wait" => Action::Wait(duration(&argument)?),
        "rollout" => Action::Rollout(rollout(fields(&keys::ROLLOUT)?)?),
        "delete" => delete(fields(&keys::DELETE)?, target)?,
        "evict" => {
            let fields = fields(&keys::EVICT)?;
            Action::Evict { pick: pick(fields, target)?, grace: fields.read("grace", whole_seconds)? }
        }
        "drain" => drain(fields(&keys::DRAIN)?)?,
        "scale" => Action::Scale {
            replicas: count(fields(&keys::SCALE)?.require("replicas", "`scale: 2`")?, 0..=most_pods(target))?,
        },
        "exec" => exec(fields(&keys::EXEC)?, files)?,
        _ => call(fields(&keys::HTTP)?, files)?,
    };
    if let Some(why) = misfit(&action, target) {
        return Err(key.mistake(why));
    }
    if let (Some(second), Some(_)) = (inside, beside) {
        return Err(second.mistake("this step has `timeout` twice; keep one"));
    }
    Ok(Step { action, timeout: inside.or(beside).map(positive_duration).transpose()? })
}

/// The step's kind, what follows it, and a timeout beside it: from `wait 2s`, or from `{wait: 2s, timeout: 3s}`.
fn split(node: &Node) -> Read<(Node, Node, Option<&Node>)> {
    let mut kinds = keys::STEP.names();
    kinds.retain(|kind| *kind != "timeout");
    let known = |key: &Node| kinds.iter().find(|kind| key.scalar().is_some_and(|typed| folded(typed) == **kind));
    if let Some(typed) = node.scalar() {
        let (word, rest) = typed.trim().split_once(' ').unwrap_or((typed.trim(), ""));
        return match known(&node.with_text(word)) {
            Some(kind) => Ok((node.with_text(kind), node.with_text(rest.trim()), None)),
            None if folded(typed) == "restart" => Ok((node.with_text("rollout"), node.with_text(""), None)),
            None => Err(node.mistake(format!("{} is not a step; {}", quoted(word), advice(word, &kinds)))),
        };
    }
    let entries = node.entries().unwrap_or_default().iter().filter(|(key, _)| key.scalar() != Some("timeout"));
    let (steps, others): (Vec<_>, Vec<_>) = entries.partition(|(key, _)| known(key).is_some());
    match (&steps[..], &others[..]) {
        ([(key, argument)], []) => {
            Ok((key.with_text(known(key).unwrap_or(&"")), argument.clone(), node.get("timeout")))
        }
        ([(kind, _)], [(key, _), ..]) => Err(key.mistake(format!(
            "only `timeout` stands beside a step; indent the step's own keys under {}",
            quoted(kind.scalar().unwrap_or_default())
        ))),
        ([_, (key, _), ..], _) => Err(key.mistake("this is a second step in one item; start each step with `- `")),
        (_, [(key, value), ..]) => Err(key.mistake(unknown_key(key.scalar().unwrap_or_default(), value, &keys::STEP))),
        _ => Err(node.mistake(format!("this is not a step; use {}", either(&kinds)))),
    }
}

/// A short form as the mapping that it stands for: `delete: 2` is `delete: {count: 2}`.
fn spelled_out(kind: &str, argument: &Node) -> Read<Node> {
    if kind == "wait" || argument.is_null() || argument.entries().is_some() {
        return Ok(argument.clone());
    }
    let typed = argument.scalar().unwrap_or_default();
    let (key, value) = match (kind, folded(typed).as_str()) {
        ("rollout", "restart") => return Ok(argument.with_text("")),
        ("rollout", "undo") => ("undo", argument.with_text("true")),
        ("rollout", _) => {
            return Err(argument.mistake("a rollout is `restart`, `undo`, `{image: ...}` or `{patch: ...}`"));
        }
        ("delete" | "evict", _) if typed.starts_with(char::is_alphabetic) => ("pod", argument.clone()),
        ("delete" | "evict", _) => ("count", argument.clone()),
        ("drain", _) => ("node", argument.clone()),
        ("scale", _) => ("replicas", argument.clone()),
        ("exec", _) => ("command", argument.clone()),
        _ => ("url", argument.clone()),
    };
    Ok(Node { place: argument.place.clone(), value: Value::Map([(argument.with_text(key), value)].into()) })
}

fn misfit(action: &Action, target: &Target) -> Option<&'static str> {
    match (target, action) {
        (_, Action::Wait(_) | Action::Exec { .. } | Action::Http { .. }) => None,
        (Target::None, _) => Some("this step stops pods, and the scenario has no `target`; add one"),
        (Target::Local(_), Action::Evict { .. } | Action::Drain { .. }) => {
            Some("the local stage has no nodes and no disruption budgets; use `delete`, `rollout` or `scale`")
        }
        (Target::Local(_), Action::Rollout(rollout)) if *rollout != Rollout::Restart => {
            Some("on the local stage a rollout can only restart; write a bare `rollout`")
        }
        (Target::Cluster(cluster), Action::Scale { .. }) if cluster.workload.kind == WorkloadKind::DaemonSet => {
            Some("a DaemonSet cannot be scaled; use `delete`, `evict` or `rollout`")
        }
        _ => None,
    }
}

fn rollout(fields: Fields) -> Read<Rollout> {
    fields.at_most_one(&["image", "patch", "undo"])?;
    if let Some(image) = fields.read("image", text)? {
        return Ok(Rollout::Image { image, container: fields.read("container", object_name)? });
    }
    fields.refuse(&["container"], "says which container gets an `image`; add one, or leave it out")?;
    match fields.read("patch", patch)? {
        Some(patch) => Ok(Rollout::Patch(patch)),
        None if fields.read("undo", flag)? == Some(true) => Ok(Rollout::Undo),
        None => Ok(Rollout::Restart),
    }
}

/// A mapping, or its text as `kubectl patch -p` takes it.
fn patch(node: &Node) -> Read<serde_json::Value> {
    let from_text = node.scalar().and_then(|text| yaml::documents(text).ok()?.pop());
    let patch = from_text.as_ref().unwrap_or(node).to_kubernetes();
    match patch["spec"]["template"].is_object() {
        true => Ok(patch),
        false => Err(node.mistake("only a change of the pod template rolls out; write `{spec: {template: ...}}`")),
    }
}

fn most_pods(target: &Target) -> u32 {
    if matches!(target, Target::Local(_)) { limits::LOCAL_REPLICAS } else { limits::PODS }
}

fn pick(fields: Fields, target: &Target) -> Read<Pick> {
    fields.at_most_one(&["count", "pod"])?;
    let count = fields.read("count", |node| count(node, 1..=most_pods(target)))?.unwrap_or(1);
    Ok(fields.read("pod", object_name)?.map_or(Pick::Count(count), Pick::Pod))
}

fn delete(fields: Fields, target: &Target) -> Read<Action> {
    let grace = fields.read("grace", if matches!(target, Target::Local(_)) { duration } else { whole_seconds })?;
    let force = fields.read("force", flag)?.unwrap_or(false);
    if force && grace.is_some_and(|grace| !grace.is_zero()) {
        return Err(fields.mistake("grace", "`force` deletes with no grace; keep one of the two"));
    }
    Ok(Action::Delete { pick: pick(fields, target)?, grace, force })
}

fn drain(fields: Fields) -> Read<Action> {
    Ok(Action::Drain {
        node: fields.read("node", object_name)?,
        scope: fields.read("scope", |node| choice(node, "a scope"))?.unwrap_or(DrainScope::Target),
        force: fields.read("force", flag)?.unwrap_or(false),
        delete_empty_dir_data: fields.read("deleteEmptyDirData", flag)?.unwrap_or(false),
    })
}

fn exec(fields: Fields, files: &Files) -> Read<Action> {
    Ok(Action::Exec {
        command: command(fields.require("command", "`exec: [helm, upgrade, web, ./chart]`")?)?,
        directory: fields.read("workingDir", |node| folder(node, files))?.unwrap_or_else(|| files.home()),
    })
}

fn call(fields: Fields, files: &Files) -> Read<Action> {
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
