//! A workload, with the other objects that bear on it.

use std::fmt;

use serde_json::Value;

use super::{Flaw, IGNORE_ANNOTATION, Rule};
use crate::model::shell::{Statement, basename, statements_of};
use crate::model::{Hook, WorkloadKind};
use crate::objects::{declared_port, is_sidecar, items, name, selects, service_selects, target_port, text};
use crate::redact;

const PROXIES: [&str; 8] = ["proxy", "envoy", "nginx", "openresty", "traefik", "caddy", "pgbouncer", "varnish"];

/// What has pods. Lint reads more kinds than a run can stop.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Known(WorkloadKind),
    ReplicaSet,
    /// Argo's.
    Rollout,
    Pod,
}

impl Kind {
    fn of(object: Object) -> Option<Self> {
        // What a controller made is left out: its owner has the same flaws, and is where to mend them.
        let is_made = !items(&object.value["metadata"]["ownerReferences"]).is_empty();
        match object.kind() {
            "ReplicaSet" => (!is_made).then_some(Self::ReplicaSet),
            "Pod" => (!is_made).then_some(Self::Pod),
            "Rollout" => Some(Self::Rollout),
            other => other.parse().ok().map(Self::Known),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub index: usize,
    pub value: &'a Value,
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind().to_lowercase(), self.name())
    }
}

impl<'a> Object<'a> {
    pub fn all(values: &'a [Value]) -> Vec<Self> {
        values.iter().enumerate().map(|(index, value)| Self { index, value }).collect()
    }

    pub fn kind(self) -> &'a str {
        text(&self.value["kind"])
    }

    pub fn name(self) -> &'a str {
        name(self.value)
    }

    pub fn spec(self) -> &'a Value {
        &self.value["spec"]
    }

    pub fn ignores(self, rule: Rule) -> bool {
        let names = text(&self.value["metadata"]["annotations"][IGNORE_ANNOTATION]).split([',', ' ', '\n']);
        names.into_iter().any(|name| name.eq_ignore_ascii_case(&rule.to_string()))
    }

    pub fn flaw(self, rule: Rule, pointer: &str, message: &str, fix: &str) -> Flaw {
        Flaw {
            rule,
            object: self.index,
            pointer: pointer.into(),
            message: redact::text(&format!("{self}: {message}")),
            fix: redact::text(fix),
        }
    }

    /// An object with no namespace may be applied in any.
    fn may_share_namespace(self, other: Self) -> bool {
        let (own, other) = (text(&self.value["metadata"]["namespace"]), text(&other.value["metadata"]["namespace"]));
        own == other || own.is_empty() || other.is_empty()
    }
}

/// A container that runs for as long as its pod.
pub struct Container<'a> {
    pub value: &'a Value,
    pub pointer: String,
    pub native_sidecar: bool,
}

impl Container<'_> {
    pub fn name(&self) -> &str {
        text(&self.value["name"])
    }

    pub fn hook(&self) -> Hook {
        Hook::of_handler(&self.value["lifecycle"]["preStop"])
    }

    /// What its exec hook runs, if it has one.
    pub fn hook_script(&self) -> Vec<Statement> {
        let Hook::Exec(command) = self.hook() else { return Vec::new() };
        statements_of(&command.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Without its registry and tag.
    pub fn image(&self) -> &str {
        basename(text(&self.value["image"])).split([':', '@']).next().unwrap_or_default()
    }

    pub fn is_proxy(&self) -> bool {
        let names = [self.name(), self.image(), basename(text(&self.value["command"][0]))];
        let has = |parts: &[&str]| names.iter().any(|name| parts.iter().any(|part| name.contains(part)));
        has(&PROXIES) && !has(&["exporter", "reloader", "metrics", "rbac", "-log"])
    }
}

pub struct Subject<'a> {
    pub workload: Object<'a>,
    pub kind: Kind,
    pub pod: &'a Value,
    pub containers: Vec<Container<'a>>,
    pub services: Vec<Object<'a>>,
    pub budgets: Vec<Object<'a>>,
    neighbours: Vec<Object<'a>>,
}

impl<'a> Subject<'a> {
    pub fn all(objects: &[Object<'a>]) -> Vec<Self> {
        objects.iter().filter_map(|object| Self::new(*object, objects)).collect()
    }

    fn new(workload: Object<'a>, objects: &[Object<'a>]) -> Option<Self> {
        let kind = Kind::of(workload)?;
        let (template, pod_pointer) = match kind {
            Kind::Pod => (workload.value, "/spec"),
            Kind::Known(_) | Kind::ReplicaSet | Kind::Rollout => (&workload.spec()["template"], "/spec/template/spec"),
        };
        let (pod, labels) = (&template["spec"], &template["metadata"]["labels"]);
        let mut containers = Vec::new();
        for (key, native_sidecar) in [("containers", false), ("initContainers", true)] {
            let running = items(&pod[key]).iter().enumerate().filter(|(_, it)| !native_sidecar || is_sidecar(it));
            containers.extend(running.map(|(at, value)| Container {
                value,
                pointer: format!("{pod_pointer}/{key}/{at}"),
                native_sidecar,
            }));
        }
        let is_one_off = matches!(text(&pod["restartPolicy"]), "Never" | "OnFailure");
        if containers.is_empty() || is_one_off {
            return None;
        }
        let neighbours: Vec<_> =
            objects.iter().copied().filter(|object| object.may_share_namespace(workload)).collect();
        let selecting = |kind, selects: fn(&Value, &Value) -> bool| {
            neighbours
                .iter()
                .copied()
                .filter(|it| it.kind() == kind && selects(&it.spec()["selector"], labels))
                .collect()
        };
        let (services, budgets) = (selecting("Service", service_selects), selecting("PodDisruptionBudget", selects));
        let wanted = ["ConfigMap", "HorizontalPodAutoscaler", "ScaledObject"];
        let neighbours = neighbours.into_iter().filter(|object| wanted.contains(&object.kind())).collect();
        Some(Self { workload, kind, pod, containers, services, budgets, neighbours })
    }

    /// The fewest replicas that it is meant to have; unknown for a DaemonSet or a lone pod.
    pub fn replicas(&self) -> Option<u64> {
        let scaler = self.neighbours.iter().map(|object| (object.kind(), object.spec())).find(|(_, spec)| {
            let target = &spec["scaleTargetRef"];
            target["name"] == self.workload.name()
                && target["kind"].as_str().unwrap_or("Deployment") == self.workload.kind()
        });
        match (self.kind, scaler) {
            (Kind::Known(WorkloadKind::DaemonSet) | Kind::Pod, _) => None,
            (_, Some(("ScaledObject", spec))) => spec["minReplicaCount"].as_u64(),
            (_, Some((_, spec))) => Some(spec["minReplicas"].as_u64().unwrap_or(1)),
            _ => Some(self.workload.spec()["replicas"].as_u64().unwrap_or(1)),
        }
        .filter(|replicas| *replicas > 0)
    }

    /// The first Service that sends the container requests. A scrape that is lost does no harm.
    pub fn service_of(&self, container: &Container) -> Option<Object<'a>> {
        let leads_there = |port: &Value| {
            let declares = |it: &&Container| declared_port(it.value, target_port(port)).is_some();
            let behind = self.containers.iter().find(declares).or(self.containers.first());
            behind.is_some_and(|behind| behind.pointer == container.pointer)
        };
        let is_scrape =
            |port: &Value| [&port["name"], &port["targetPort"]].iter().any(|it| text(it).contains("metrics"));
        let serves =
            |service: &Object| items(&service.spec()["ports"]).iter().any(|it| !is_scrape(it) && leads_there(it));
        self.services.iter().copied().find(serves)
    }

    pub fn is_served(&self) -> bool {
        self.containers.iter().any(|container| self.service_of(container).is_some())
    }

    /// The text of a file that a container mounts from one of the ConfigMaps at hand.
    pub fn mounted_file(&self, container: &Container, path: &str) -> Option<&'a str> {
        let path = match path.starts_with('/') {
            true => path.to_owned(),
            false => format!(
                "{}/{}",
                text(&container.value["workingDir"]).trim_end_matches('/'),
                path.trim_start_matches("./")
            ),
        };
        items(&container.value["volumeMounts"]).iter().find_map(|mount| {
            let within = path.strip_prefix(text(&mount["mountPath"]).trim_end_matches('/'))?;
            let file = if within.is_empty() { mount["subPath"].as_str() } else { within.strip_prefix('/') }?;
            let source =
                &items(&self.pod["volumes"]).iter().find(|volume| volume["name"] == mount["name"])?["configMap"];
            let key =
                items(&source["items"]).iter().find(|item| item["path"] == file).map_or(file, |it| text(&it["key"]));
            let map = self.neighbours.iter().find(|it| it.kind() == "ConfigMap" && source["name"] == it.name())?;
            map.value["data"][key].as_str()
        })
    }
}
