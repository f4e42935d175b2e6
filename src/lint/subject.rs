//! A workload, with the other objects that bear on it.

use serde_json::Value;

use super::container::Container;
use super::index::Index;
use super::object::Object;
use crate::model::WorkloadKind;
use crate::objects::{declared_port, is_sidecar, items, target_port, text};

/// Images of programs whose replicas do not share their data unless they are set up to.
const STORES: [&str; 14] = [
    "redis",
    "valkey",
    "memcached",
    "postgres",
    "postgresql",
    "mysql",
    "mariadb",
    "mongo",
    "mongodb",
    "rabbitmq",
    "etcd",
    "elasticsearch",
    "opensearch",
    "minio",
];

/// What has pods. Lint reads more kinds than a run can stop.
#[derive(Clone, PartialEq, Eq)]
pub enum Kind {
    Known(WorkloadKind),
    ReplicaSet,
    /// Argo's.
    Rollout,
    Pod,
    /// A Job, a CronJob, or a pod that is not restarted. No rule is about how these stop.
    OneOff,
}

impl Kind {
    /// With a pointer to the object's pod, or to its template of one.
    fn of(object: Object) -> Option<(Self, &'static str)> {
        let is_one_off = matches!(text(&object.spec()["restartPolicy"]), "Never" | "OnFailure");
        Some(match object.kind() {
            "ReplicaSet" | "Pod" | "Job" if object.is_made() => return None,
            "ReplicaSet" => (Self::ReplicaSet, "/spec/template"),
            "Rollout" => (Self::Rollout, "/spec/template"),
            "Pod" => (if is_one_off { Self::OneOff } else { Self::Pod }, ""),
            "Job" => (Self::OneOff, "/spec/template"),
            "CronJob" => (Self::OneOff, "/spec/jobTemplate/spec/template"),
            other => (Self::Known(other.parse().ok()?), "/spec/template"),
        })
    }
}

pub struct Subject<'a> {
    pub workload: Object<'a>,
    pub kind: Kind,
    pub pod: &'a Value,
    pub labels: &'a Value,
    pub containers: Vec<Container<'a>>,
    pub services: Vec<Object<'a>>,
    pub budgets: Vec<Object<'a>>,
    index: &'a Index<'a>,
}

impl<'a> Subject<'a> {
    /// With nothing that selects it yet.
    pub fn new(workload: Object<'a>, index: &'a Index<'a>) -> Option<Self> {
        let (kind, pointer) = Kind::of(workload)?;
        let template = workload.value.pointer(pointer)?;
        let (pod, labels) = (&template["spec"], &template["metadata"]["labels"]);
        let mut containers = Vec::new();
        for (key, native_sidecar) in [("containers", false), ("initContainers", true)] {
            let running = items(&pod[key]).iter().enumerate().filter(|(_, it)| !native_sidecar || is_sidecar(it));
            containers.extend(running.map(|(at, value)| Container {
                value,
                pointer: format!("{pointer}/spec/{key}/{at}"),
                native_sidecar,
            }));
        }
        let (services, budgets) = (Vec::new(), Vec::new());
        (!containers.is_empty()).then_some(Self { workload, kind, pod, labels, containers, services, budgets, index })
    }

    /// The fewest replicas that it is meant to have; unknown for a DaemonSet or a lone pod.
    pub fn replicas(&self) -> Option<u64> {
        let scaler = self.index.scaler_of(self.workload).map(|scaler| (scaler.kind(), scaler.spec()));
        match (&self.kind, scaler) {
            (Kind::Known(WorkloadKind::DaemonSet) | Kind::Pod | Kind::OneOff, _) => None,
            (_, Some(("ScaledObject", spec))) => spec["minReplicaCount"].as_u64(),
            (_, Some((_, spec))) => Some(spec["minReplicas"].as_u64().unwrap_or(1)),
            _ => Some(self.workload.spec()["replicas"].as_u64().unwrap_or(1)),
        }
        .filter(|replicas| *replicas > 0)
    }

    /// Whether it is one pod with data of its own, so that a second would split the data or wait for its volume.
    pub fn is_lone_store(&self) -> bool {
        let is_exclusive = |volume: &Value| {
            let source = &volume["persistentVolumeClaim"];
            let claim = self.index.named(self.workload, "PersistentVolumeClaim", text(&source["claimName"]));
            // Most storage has no other mode, so a claim that is not at hand is taken to have none.
            let modes = claim.map_or(&[][..], |claim| items(&claim.spec()["accessModes"]));
            source.is_object() && !modes.iter().any(|mode| text(mode).ends_with("Many"))
        };
        self.replicas() == Some(1)
            && (items(&self.pod["volumes"]).iter().any(is_exclusive)
                || !items(&self.workload.spec()["volumeClaimTemplates"]).is_empty()
                || self.containers.iter().any(|it| STORES.contains(&it.image()) && self.service_of(it).is_some()))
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
            let map = self.index.named(self.workload, "ConfigMap", text(&source["name"]))?;
            map.value["data"][key].as_str()
        })
    }
}
