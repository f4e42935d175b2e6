//! The `target` of a scenario.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::fields::{
    Fields, command, count, duration, flag, object_name, parsed, positive_duration, text, whole_seconds,
};
use super::hook::hook;
use super::http::encoded_path;
use super::secret::Files;
use crate::model::{self, DEFAULT_GRACE, Hook, SECOND, micros, seconds};
use crate::objects::{containers, grace, pod_spec};
use crate::scenario::manifest::{confine, keep_installed, read_manifest_path};
use crate::scenario::suggest::{advice, either, quoted};
use crate::scenario::yaml::{Node, Read};
use crate::scenario::{Cluster, Local, Manifest, Secret, Target, Workload, keys, limits};

const CLUSTER_KEYS: [&str; 9] =
    ["workload", "manifests", "ignoreNamespace", "namespace", "service", "port", "container", "patch", "signalLog"];
const LOCAL_KEYS: [&str; 7] = ["replicas", "ready", "stopSignal", "routingLag", "pid1", "env", "workingDir"];
const SIGNALS: [&str; 10] = ["TERM", "INT", "QUIT", "HUP", "USR1", "USR2", "WINCH", "ABRT", "ALRM", "KILL"];

pub fn target(node: &Node, files: &Files) -> Read<Target> {
    if node.scalar().is_some() {
        return Ok(Target::Cluster(Cluster::of(parsed(node, str::parse)?)));
    }
    let fields = Fields::of(node, &keys::TARGET)?;
    match fields.get("command") {
        Some(node) => local(fields, command(node)?, files).map(Target::Local),
        None => cluster(fields, files).map(Target::Cluster),
    }
}

fn local(fields: Fields, command: Vec<String>, files: &Files) -> Read<Local> {
    fields.refuse(&CLUSTER_KEYS, "is for a cluster, and `command` runs on the local stage; keep one of the two")?;
    let directory = fields.read("workingDir", |node| folder(node, files))?;
    Ok(Local {
        command,
        directory: directory.unwrap_or_else(|| files.home()),
        env: fields.read("env", |node| environment(node, files))?.unwrap_or_default(),
        replicas: fields.read("replicas", |node| count(node, 1..=limits::LOCAL_REPLICAS))?.unwrap_or(2),
        ready: fields.read("ready", text)?.map(|path| encoded_path(&path)),
        ready_timeout: fields.read("readyTimeout", positive_duration)?.unwrap_or(Duration::from_secs(15)),
        pre_stop: fields.read("preStop", hook)?.unwrap_or_default(),
        grace: fields.read("grace", duration)?.unwrap_or(model::duration(DEFAULT_GRACE)),
        stop_signal: fields.read("stopSignal", |node| parsed(node, parse_signal))?.unwrap_or_else(|| "TERM".into()),
        routing_lag: fields.read("routingLag", duration)?.unwrap_or(Duration::from_secs(1)),
        pid1: fields.read("pid1", flag)?.unwrap_or(false),
    })
}

pub fn folder(node: &Node, files: &Files) -> Read<std::path::PathBuf> {
    let path = files.path(node)?;
    let path = std::path::absolute(&path).unwrap_or(path);
    if path.is_dir() { Ok(path) } else { Err(node.mistake(format!("there is no folder {}", path.display()))) }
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

fn environment(node: &Node, files: &Files) -> Read<BTreeMap<String, Secret>> {
    let entries = node.entries().ok_or_else(|| node.mistake("`env` is a mapping, as `{LOG_LEVEL: debug}`"))?;
    let variable = |(key, value): &(Node, Node)| match text(key)? {
        name if name.contains('=') || value.is_null() => Err(key.mistake("a variable reads `NAME: value`")),
        name if name == "PORT" => Err(key.mistake("each replica gets a PORT of its own; leave it out")),
        name => Ok((name, files.line(value)?)),
    };
    entries.iter().map(variable).collect()
}

fn cluster(fields: Fields, files: &Files) -> Read<Cluster> {
    fields.refuse(&LOCAL_KEYS, "is for the local stage, which needs `command`; on a cluster, the manifests set it")?;
    if fields.get("manifests").is_some() {
        fields.refuse(
            &["namespace"],
            "is for a workload that already runs; manifests get a namespace of the run's own",
        )?;
    } else {
        fields.refuse(&["ignoreNamespace"], "is for `manifests`, and there are none")?;
    }
    let (manifests, left_out) = fields.read("manifests", |node| manifests(node, fields, files))?.unwrap_or_default();
    let workload = match manifests.is_empty() {
        true => parsed(fields.require("workload", "`deployment/web`; or `manifests`, or a `command`")?, str::parse)?,
        false => workload_among(fields, &manifests)?,
    };
    let service = |node: &Node| {
        let typed = text(node)?;
        let is_kind = |kind: &str| matches!(kind.to_lowercase().as_str(), "svc" | "service" | "services");
        object_name(&node.with_text(typed.split_once('/').filter(|(kind, _)| is_kind(kind)).map_or(&typed, |it| it.1)))
    };
    let cluster = Cluster {
        manifests,
        left_out,
        namespace: fields.read("namespace", object_name)?,
        workload,
        service: fields.read("service", service)?,
        port: fields.read("port", |node| parsed(node, str::parse))?,
        container: fields.read("container", object_name)?,
        patch: fields.read("patch", patch)?,
        pre_stop: fields.read("preStop", hook)?,
        grace: fields.read("grace", whole_seconds)?,
        ready_timeout: fields.read("readyTimeout", positive_duration)?,
        signal_log: fields.read("signalLog", text)?,
    };
    let workload = cluster.manifests.iter().find(|manifest| manifest.workload().as_ref() == Some(&cluster.workload));
    let pod = workload.map(|manifest| pod_spec(&manifest.object));
    if let Some(pod) = pod {
        check_names(fields, &cluster, pod)?;
    }
    check_hook(fields, &cluster, pod.filter(|_| cluster.patch.is_none()))?;
    Ok(cluster)
}

fn patch(node: &Node) -> Read<Value> {
    let patch = Some(node.to_kubernetes()).filter(|patch| patch["spec"].is_object());
    patch.ok_or_else(|| node.mistake("a patch of the workload reads `{spec: ...}`"))
}

/// With the names of those that are left out.
fn manifests(node: &Node, fields: Fields, files: &Files) -> Read<(Vec<Manifest>, Vec<String>)> {
    let mut manifests = Vec::new();
    for item in node.items() {
        let path = if item.scalar() == Some("-") { Path::new("-").to_owned() } else { files.path(item)? };
        manifests.extend(read_manifest_path(&path).map_err(|error| item.mistake(error.to_string()))?);
    }
    let left_out = keep_installed(&mut manifests);
    if manifests.is_empty() {
        return Err(node.mistake("the manifests hold no objects; if a command made them, check that it worked"));
    }
    let ignore_namespace = fields.read("ignoreNamespace", flag)?.unwrap_or(false);
    confine(&mut manifests, ignore_namespace).map_err(|why| node.mistake(why))?;
    Ok((manifests, left_out))
}

fn workload_among(fields: Fields, manifests: &[Manifest]) -> Read<Workload> {
    let held: Vec<_> = manifests.iter().filter_map(Manifest::workload).collect();
    let by_name = |name: &str| held.iter().filter(|workload| workload.name == name).collect::<Vec<_>>();
    match (fields.get("workload"), &held[..]) {
        (_, []) => Err(fields.mistake("manifests", "the manifests hold no Deployment, StatefulSet or DaemonSet")),
        (None, [only]) => Ok(only.clone()),
        (None, _) => {
            Err(fields
                .mistake("manifests", format!("the manifests hold several workloads; name one: {}", either(&held))))
        }
        (Some(node), _) => parsed(node, |typed| {
            let named = if let [only] = by_name(typed)[..] { only.clone() } else { typed.parse()? };
            match held.contains(&named) {
                true => Ok(named),
                false => Err(format!("`{named}` is not in the manifests; use {}", either(&held))),
            }
        }),
    }
}

fn check_names(fields: Fields, cluster: &Cluster, pod: &Value) -> Read<()> {
    let services: Vec<_> = cluster.manifests.iter().filter(|it| it.kind() == "Service").map(Manifest::name).collect();
    let containers: Vec<_> = containers(pod).filter_map(|container| container["name"].as_str()).collect();
    for (key, named, held) in [("service", &cluster.service, services), ("container", &cluster.container, containers)] {
        if let Some(name) = named.as_deref().filter(|name| !held.contains(name)) {
            let fix = if held.is_empty() { "add it to them".into() } else { format!("use {}", either(held)) };
            return Err(fields.mistake(key, format!("the manifests have no {key} `{name}`; {fix}")));
        }
    }
    Ok(())
}

/// What the API server would refuse. The pod is known only when it comes from manifests.
fn check_hook(fields: Fields, cluster: &Cluster, pod: Option<&Value>) -> Read<()> {
    let sleep = match &cluster.pre_stop {
        Some(Hook::Sleep(length)) if length % SECOND != 0 => {
            let (whole, exact) = (length / SECOND + 1, seconds(*length));
            let fix = format!("use `sleep {whole}s`, or `exec sleep {exact}` if the image has a sleep program");
            return Err(fields.mistake("preStop", format!("the sleep action takes whole seconds; {fix}")));
        }
        Some(Hook::HttpGet(handler)) if handler["port"].is_null() => {
            return Err(fields.mistake("preStop", "on a cluster the hook needs a port, as `httpGet :8080/drain`"));
        }
        Some(Hook::Sleep(length)) => Some(length / SECOND),
        Some(_) => None,
        None => pod
            .into_iter()
            .flat_map(containers)
            .filter_map(|it| match Hook::of_handler(&it["lifecycle"]["preStop"]) {
                Hook::Sleep(length) => Some(length / SECOND),
                _ => None,
            })
            .max(),
    };
    match sleep.zip(cluster.grace.map(micros).or(pod.map(grace)).map(|grace| grace / SECOND)) {
        Some((sleep, grace)) if sleep > grace => Err(fields.mistake(
            if cluster.pre_stop.is_some() { "preStop" } else { "grace" },
            format!(
                "the sleep action of {sleep}s is longer than the grace of {grace}s, which Kubernetes refuses; \
                 shorten it or raise the grace (to test an overrun, use the hook `exec sleep {sleep}`)"
            ),
        )),
        _ => Ok(()),
    }
}
