//! A `target` that is a workload on a cluster.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use super::hook;
use super::names::Port;
use crate::model::suggest::either;
use crate::model::{Hook, RoutingLag, SECOND, Workload, micros, seconds};
use crate::objects::{containers, grace, pod_spec};
use crate::scenario::fields::{Fields, flag, object_name, parsed, positive_duration, text, whole_seconds};
use crate::scenario::files::{Files, absolute};
use crate::scenario::keys::Shape::{self, Flag, Json, List, Text};
use crate::scenario::keys::{Section, public, secret};
use crate::scenario::lag;
use crate::scenario::manifest::{Manifest, confine, keep_installed, read_manifest_path};
use crate::scenario::store::{Store, length, present};
use crate::scenario::yaml::{Node, Read};

#[derive(Debug, Clone, PartialEq)]
pub struct Cluster {
    /// Applied in a namespace of the run's own. With none, the workload already runs.
    pub manifests: Vec<Manifest>,
    /// A chart's hooks that an install would not run, as `Job migrate (pre-upgrade)`.
    pub left_out: Vec<String>,
    /// Where the workload already runs; by default the context's namespace.
    pub namespace: Option<String>,
    pub workload: Workload,
    pub service: Option<String>,
    /// The Service's port; needed only if it has several.
    pub port: Option<Port>,
    pub container: Option<String>,
    /// A strategic merge patch of the workload. Like the hook and the grace period, it rolls out unmeasured.
    pub patch: Option<Value>,
    pub pre_stop: Option<Hook>,
    /// In whole seconds.
    pub grace: Option<Duration>,
    /// How long pods may take to turn ready; by default worked out from their probes.
    pub ready_timeout: Option<Duration>,
    /// Text that the container logs when it gets SIGTERM.
    pub signal_log: Option<String>,
    /// How long clients go on dialling each pod after it has turned unready.
    pub routing_lag: Option<RoutingLag>,
}

pub static CLUSTER: Section = Section {
    name: "`target`",
    keys: &[
        public(
            "workload",
            Text,
            "As deployment/web, statefulset/db or daemonset/edge. Default: the only one in the manifests.",
        ),
        public(
            "manifests",
            List(&Text),
            "Files or folders, applied in a namespace of the run's own. `-` is standard input.",
        ),
        public("ignoreNamespace", Flag, "Drop the namespace that the manifests name, instead of refusing them."),
        public("namespace", Text, "Where the workload already runs. Default: the context's namespace."),
        public("service", Text, "Default: the one Service that selects the workload."),
        public("port", Text, "The Service's port, by number or name. Needed only if it has several."),
        public("container", Text, "Where the hook goes. Default: the container behind the Service's port."),
        secret("patch", Json, "A strategic merge patch of the workload, rolled out before warm-up and undone after."),
        public("signalLog", Text, "Text that the container logs when it gets SIGTERM, to date that moment."),
        public("preStop", hook::SHAPE, "Replaces the hook: `sleep 2s`, `none`, `exec COMMAND`, or a handler."),
        public("grace", Shape::Duration, "Replaces terminationGracePeriodSeconds."),
        public("readyTimeout", Shape::Duration, "How long a pod may take to turn ready. Default: from its probes."),
        public(
            "routingLag",
            Text,
            "Go on dialling each stopping pod this long: a duration, or gke, gcp-lb, aws-alb or aws-nlb. Default: 1s with no `traffic`, or else none.",
        ),
    ],
};

impl Cluster {
    /// A workload that already runs, with nothing overridden.
    pub fn of(workload: Workload) -> Self {
        Self {
            manifests: Vec::new(),
            left_out: Vec::new(),
            namespace: None,
            workload,
            service: None,
            port: None,
            container: None,
            patch: None,
            pre_stop: None,
            grace: None,
            ready_timeout: None,
            signal_log: None,
            routing_lag: None,
        }
    }

    pub fn objects(&self) -> Vec<Value> {
        self.manifests.iter().map(|manifest| manifest.object.clone()).collect()
    }

    pub fn has_overrides(&self) -> bool {
        self.patch.is_some() || self.pre_stop.is_some() || self.grace.is_some()
    }

    pub(super) fn read(fields: Fields, files: &Files) -> Read<Self> {
        if fields.get("manifests").is_some() {
            fields.refuse(
                &["namespace"],
                "is for a workload that already runs; manifests get a namespace of the run's own",
            )?;
        } else {
            fields.refuse(&["ignoreNamespace"], "is for `manifests`, and there are none")?;
        }
        let (manifests, left_out) =
            fields.read("manifests", |node| manifests(node, fields, files))?.unwrap_or_default();
        let workload = match manifests.is_empty() {
            true => {
                parsed(fields.require("workload", "`deployment/web`; or `manifests`, or a `command`")?, str::parse)?
            }
            false => workload_among(fields, &manifests)?,
        };
        let service = |node: &Node| {
            let typed = text(node)?;
            let is_kind = |kind: &str| matches!(kind.to_lowercase().as_str(), "svc" | "service" | "services");
            object_name(
                &node.with_text(typed.split_once('/').filter(|(kind, _)| is_kind(kind)).map_or(&typed, |it| it.1)),
            )
        };
        let cluster = Self {
            manifests,
            left_out,
            namespace: fields.read("namespace", object_name)?,
            workload,
            service: fields.read("service", service)?,
            port: fields.read("port", |node| parsed(node, str::parse))?,
            container: fields.read("container", object_name)?,
            patch: fields.read("patch", patch)?,
            pre_stop: fields.read("preStop", hook::read)?,
            grace: fields.read("grace", whole_seconds)?,
            ready_timeout: fields.read("readyTimeout", positive_duration)?,
            signal_log: fields.read("signalLog", text)?,
            routing_lag: fields.read("routingLag", lag::read)?,
        };
        let workload =
            cluster.manifests.iter().find(|manifest| manifest.workload().as_ref() == Some(&cluster.workload));
        let pod = workload.map(|manifest| pod_spec(&manifest.object));
        if let Some(pod) = pod {
            check_names(fields, &cluster, pod)?;
        }
        check_hook(fields, &cluster, pod.filter(|_| cluster.patch.is_none()))?;
        Ok(cluster)
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let Self {
            manifests,
            left_out: _,
            namespace,
            workload,
            service,
            port,
            container,
            patch,
            pre_stop,
            grace,
            ready_timeout,
            signal_log,
            routing_lag,
        } = self;
        manifests.iter().for_each(|manifest| store.secrets.object(&manifest.object));
        let file = |manifest: &Manifest| manifest.source.file.as_deref().map_or_else(|| "-".into(), absolute);
        let mut files: Vec<_> = manifests.iter().map(file).collect();
        files.dedup();
        present(json!({
            "manifests": files,
            "ignoreNamespace": manifests.iter().any(Manifest::named_a_namespace).then_some(true),
            "namespace": namespace,
            "workload": workload.to_string(),
            "service": service,
            "port": port.as_ref().map(ToString::to_string),
            "container": container,
            "patch": patch.as_ref().map(|patch| store.object(patch)),
            "preStop": pre_stop.as_ref().map(|hook| hook::write(hook, store)),
            "grace": length(*grace),
            "readyTimeout": length(*ready_timeout),
            "signalLog": signal_log,
            "routingLag": routing_lag.map(lag::write),
        }))
    }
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
                Hook::None | Hook::Exec(_) | Hook::HttpGet(_) => None,
            })
            .max(),
    };
    match sleep.zip(cluster.grace.map(micros).or(pod.map(grace)).map(|grace| grace / SECOND)) {
        Some((sleep, grace)) if sleep > grace => Err(fields.mistake(
            if cluster.pre_stop.is_some() { "preStop" } else { "grace" },
            format!(
                "the sleep action of {sleep}s is longer than the grace period of {grace}s, which Kubernetes refuses; \
                 shorten it or raise `grace` (to test an overrun, use the hook `exec sleep {sleep}`)"
            ),
        )),
        _ => Ok(()),
    }
}
