//! A `target` that is a workload on a cluster.

use std::time::Duration;

use serde_json::{Value, json};

use super::helm::HELM;
use super::hook;
use super::image::{IMAGE, image_name};
use super::installer::Installer;
use super::names::Port;
use crate::model::suggest::either;
use crate::model::{Hook, RoutingLag, SECOND, Workload, WorkloadKind, micros, seconds};
use crate::objects::{containers, grace, name, pod_spec};
use crate::scenario::fields::{Fields, object_name, parsed, positive_duration, text, whole_seconds};
use crate::scenario::files::Files;
use crate::scenario::keys::Shape::{self, Any, Flag, Json, List, Map, Text};
use crate::scenario::keys::{Section, public, secret};
use crate::scenario::lag;
use crate::scenario::store::{Store, length, present};
use crate::scenario::yaml::{Node, Read};

#[derive(Debug, Clone, PartialEq)]
pub struct Cluster {
    /// With none, the workload already runs.
    pub installer: Option<Installer>,
    /// Loaded into kind from the local engine.
    pub images: Vec<String>,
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
            "As deployment/web, statefulset/db, daemonset/edge or rollouts.argoproj.io/web. Default: the only one installed.",
        ),
        public(
            "manifests",
            List(&Text),
            "Files or folders, applied in a namespace of the run's own. `-` is standard input.",
        ),
        public("helm", Any(&[Map(&HELM), Text]), "A chart, installed by your helm in a namespace of the run's own."),
        public("image", Any(&[Map(&IMAGE), Text]), "An image to run, behind a Service for `port`."),
        public("images", List(&Text), "Images to load into kind from the local engine."),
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
            installer: None,
            images: Vec::new(),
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

    /// Whether the workload already runs, in a namespace that is not the run's own.
    pub fn is_live(&self) -> bool {
        self.installer.is_none()
    }

    pub fn is_custom(&self) -> bool {
        matches!(self.workload.kind, WorkloadKind::Custom(_))
    }

    /// Those that are known with neither a cluster nor Helm.
    pub fn objects(&self) -> Vec<Value> {
        let manifests = match &self.installer {
            Some(Installer::Manifests { manifests, .. }) => manifests.clone(),
            Some(Installer::Image(image)) => image.manifests(),
            Some(Installer::Helm(_)) | None => Vec::new(),
        };
        manifests.into_iter().map(|manifest| manifest.object).collect()
    }

    pub fn left_out(&self) -> &[String] {
        if let Some(Installer::Manifests { left_out, .. }) = &self.installer { left_out } else { &[] }
    }

    pub fn has_overrides(&self) -> bool {
        self.patch.is_some() || self.pre_stop.is_some() || self.grace.is_some()
    }

    pub(super) fn read(fields: Fields, files: &Files) -> Read<Self> {
        let installer = Installer::read(fields, files)?;
        let example = "`deployment/web`; or `manifests`, `helm`, an `image` or a `command`";
        let workload = match &installer {
            Some(installer) => installer.workload(fields)?,
            None => parsed(fields.require("workload", example)?, str::parse)?,
        };
        let service = |node: &Node| {
            let typed = text(node)?;
            let is_kind = |kind: &str| matches!(kind.to_lowercase().as_str(), "svc" | "service" | "services");
            object_name(
                &node.with_text(typed.split_once('/').filter(|(kind, _)| is_kind(kind)).map_or(&typed, |it| it.1)),
            )
        };
        let cluster = Self {
            installer,
            images: fields.read("images", |node| node.items().iter().map(image_name).collect())?.unwrap_or_default(),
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
        let objects = cluster.objects();
        let pod = cluster.workload.among(&objects).map(pod_spec);
        if let Some(pod) = pod {
            check_names(fields, &cluster, &objects, pod)?;
        }
        check_hook(fields, &cluster, pod.filter(|_| cluster.patch.is_none()))?;
        Ok(cluster)
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let Self {
            installer,
            images,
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
        let mut keys = installer.as_ref().map_or_else(|| json!({}), |installer| installer.write(store));
        let rest = json!({
            "images": images,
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
        });
        rest.as_object().into_iter().flatten().for_each(|(key, value)| keys[key] = value.clone());
        present(keys)
    }
}

fn patch(node: &Node) -> Read<Value> {
    let patch = Some(node.to_kubernetes()).filter(|patch| patch["spec"].is_object());
    patch.ok_or_else(|| node.mistake("a patch of the workload reads `{spec: ...}`"))
}

fn check_names(fields: Fields, cluster: &Cluster, objects: &[Value], pod: &Value) -> Read<()> {
    let services: Vec<_> = objects.iter().filter(|it| it["kind"] == "Service").map(name).collect();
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
