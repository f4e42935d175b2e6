//! What can be told about the port that traffic will reach, from the Service and the readiness probe.

use serde_json::Value;

use super::words::TrafficWords;
use crate::error::{Error, Result};
use crate::model::Protocol;
use crate::objects::{containers, declared_port, items, pod_spec, port_number, text};
use crate::scenario::Target;
use crate::stage::kubernetes::{Access, Wiring, fetch_objects};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Port {
    /// With none, nothing says, and HTTP/1.1 is the best guess.
    pub protocol: Option<Protocol>,
    pub tls: bool,
    pub headless: bool,
    /// The target is a worker, and gets no traffic.
    pub is_absent: bool,
    /// An HTTP readiness probe of this very port: its path is known to be answered.
    pub probe: Option<Probe>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Probe {
    pub path: String,
    pub headers: Vec<(String, String)>,
}

/// The workload and its Services, from the manifests or the cluster.
pub async fn objects(target: &Target, access: &Access) -> Result<Vec<Value>> {
    match target {
        Target::Cluster(cluster) => fetch_objects(access, cluster).await,
        Target::Local(_) | Target::None => Ok(Vec::new()),
    }
}

impl Port {
    /// A flag that describes traffic says that the target serves it.
    pub fn wanted(words: &TrafficWords, target: &Target, objects: &[Value]) -> Result<Self> {
        let is_worker = match target {
            Target::Cluster(cluster) => Wiring::is_worker(cluster, objects),
            Target::Local(local) => local.ready_log.is_some(),
            Target::None => false,
        };
        match (words.no_traffic, *words == TrafficWords { no_traffic: words.no_traffic, ..TrafficWords::default() }) {
            (true, false) => {
                Err(Error::Input("--no-traffic excludes the flags that describe traffic; keep one".into()))
            }
            (is_asked, true) if is_asked || is_worker => Ok(Self { is_absent: true, ..Self::default() }),
            (_, _) => Self::behind(target, objects),
        }
    }

    pub fn behind(target: &Target, objects: &[Value]) -> Result<Self> {
        let cluster = match target {
            Target::Cluster(cluster) => cluster,
            Target::Local(local) => {
                let probe = local.ready.clone().map(|path| Probe { path, headers: Vec::new() });
                return Ok(Self { probe, ..Self::default() });
            }
            Target::None => return Ok(Self::default()),
        };
        let wiring = Wiring::find(cluster, objects)?;
        Ok(Self::of(&wiring, cluster.workload.among(objects).map_or(&Value::Null, pod_spec)))
    }

    fn of(wiring: &Wiring, pod: &Value) -> Self {
        let probe_of = |kind: &str| {
            let handler = wiring.readiness.as_ref()?.get(kind)?;
            (handler["host"].is_null() && probed_port(&handler["port"], pod)? == wiring.container_port?)
                .then_some(handler)
        };
        let http = probe_of("httpGet");
        let declared = [&wiring.app_protocol, &wiring.port_name].into_iter().flatten().find_map(|name| declared(name));
        let protocol = match (declared.map(|(protocol, _)| protocol), http) {
            _ if probe_of("grpc").is_some() => Some(Protocol::Grpc),
            // These names leave open what else the port takes, and the probe settles it.
            (None | Some(Protocol::Tcp | Protocol::Websocket), Some(_)) => Some(Protocol::Http1),
            (declared, _) => declared,
        };
        let tls = match http {
            Some(handler) => handler["scheme"] == "HTTPS",
            None => declared.is_some_and(|(_, tls)| tls) || matches!(wiring.container_port, Some(443 | 8443)),
        };
        Self { protocol, tls, headless: wiring.headless, is_absent: false, probe: http.map(Probe::of) }
    }
}

impl Probe {
    fn of(handler: &Value) -> Self {
        let header = |header: &Value| Some((header["name"].as_str()?.into(), header["value"].as_str()?.into()));
        Self {
            path: format!("/{}", text(&handler["path"]).trim_start_matches('/')),
            headers: items(&handler["httpHeaders"]).iter().filter_map(header).collect(),
        }
    }
}

fn probed_port(port: &Value, pod: &Value) -> Option<u16> {
    port_number(port)
        .or_else(|| port.as_str()?.parse().ok())
        .or_else(|| containers(pod).find_map(|container| declared_port(container, port)))
}

/// The protocol, and whether it has TLS, by an `appProtocol` or by the convention `PROTOCOL[-SUFFIX]` for port names.
fn declared(name: &str) -> Option<(Protocol, bool)> {
    let name = name.rsplit('/').next()?.to_lowercase();
    if name.starts_with("grpc-web") {
        return Some((Protocol::Http1, false));
    }
    let is_secure = name.ends_with("-tls");
    Some(match name.split('-').next()? {
        "http" => (Protocol::Http1, is_secure),
        "https" => (Protocol::Http1, true),
        "http2" | "h2" | "h2c" => (Protocol::Http2, is_secure),
        "grpc" => (Protocol::Grpc, is_secure),
        "grpcs" => (Protocol::Grpc, true),
        "ws" | "websocket" => (Protocol::Websocket, is_secure),
        "wss" => (Protocol::Websocket, true),
        "tls" => (Protocol::Tcp, true),
        "tcp" | "redis" | "mysql" | "postgres" | "postgresql" | "mongo" | "mongodb" | "amqp" | "mqtt" | "kafka" => {
            (Protocol::Tcp, is_secure)
        }
        _ => return None,
    })
}
