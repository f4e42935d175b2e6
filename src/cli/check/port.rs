//! What can be told about the port that traffic will reach, from the Service and the readiness probe.

use serde_json::Value;

use crate::error::Result;
use crate::model::Protocol;
use crate::scenario::Target;
use crate::stage::kubernetes::{Access, Wiring, fetch_objects};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Port {
    /// With none, nothing says, and HTTP/1.1 is the best guess.
    pub protocol: Option<Protocol>,
    pub tls: bool,
    pub headless: bool,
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
        Target::Cluster(cluster) if cluster.manifests.is_empty() => fetch_objects(access, cluster).await,
        Target::Cluster(cluster) => Ok(cluster.manifests.iter().map(|manifest| manifest.object.clone()).collect()),
        Target::Local(_) | Target::None => Ok(Vec::new()),
    }
}

impl Port {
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
        let kind = cluster.workload.kind.to_string();
        let workload = objects.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == cluster.workload.name);
        Ok(Self::of(&wiring, workload.map_or(&Value::Null, |workload| &workload["spec"]["template"]["spec"])))
    }

    fn of(wiring: &Wiring, pod: &Value) -> Self {
        let probe_of = |kind: &str| {
            let handler = wiring.readiness.as_ref()?.get(kind)?;
            (handler["host"].is_null() && port_number(&handler["port"], pod)? == u64::from(wiring.container_port?))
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
        Self { protocol, tls, headless: wiring.headless, probe: http.map(Probe::of) }
    }
}

impl Probe {
    fn of(handler: &Value) -> Self {
        let header = |header: &Value| Some((header["name"].as_str()?.into(), header["value"].as_str()?.into()));
        Self {
            path: format!("/{}", handler["path"].as_str().unwrap_or_default().trim_start_matches('/')),
            headers: items(&handler["httpHeaders"]).filter_map(header).collect(),
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn port_number(port: &Value, pod: &Value) -> Option<u64> {
    let mut declared =
        items(&pod["containers"]).chain(items(&pod["initContainers"])).flat_map(|it| items(&it["ports"]));
    port.as_u64()
        .or_else(|| port.as_str()?.parse().ok())
        .or_else(|| declared.find(|declared| declared["name"] == *port)?["containerPort"].as_u64())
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
