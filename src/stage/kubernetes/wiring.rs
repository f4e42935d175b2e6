//! Which Service, port and container carry a workload's traffic.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::scenario::{Cluster, Port};

#[derive(Debug, Clone, PartialEq)]
pub struct Wiring {
    pub service: String,
    pub headless: bool,
    /// The Service's port.
    pub port: u16,
    pub port_name: Option<String>,
    pub app_protocol: Option<String>,
    /// The container behind the port.
    pub container: String,
    pub container_port: Option<u16>,
    /// That container's readiness probe, as Kubernetes spells it.
    pub readiness: Option<Value>,
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn object<'a>(objects: &'a [Value], kind: &str, called: &str) -> Option<&'a Value> {
    objects.iter().find(|object| object["kind"] == kind && name(object) == called)
}

/// A pod's containers, and its init containers that keep running.
pub fn containers(pod_spec: &Value) -> impl Iterator<Item = &Value> + Clone {
    let sidecars = items(&pod_spec["initContainers"]).iter().filter(|init| init["restartPolicy"] == "Always");
    items(&pod_spec["containers"]).iter().chain(sidecars)
}

fn number(value: &Value) -> Option<u16> {
    value.as_u64().and_then(|number| u16::try_from(number).ok())
}

pub fn listed(choices: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let choices: Vec<_> = choices.into_iter().map(|choice| choice.as_ref().to_owned()).collect();
    if choices.is_empty() { "none".into() } else { choices.join(", ") }
}

impl Wiring {
    pub fn find(target: &Cluster, objects: &[Value]) -> Result<Self> {
        let workload = object(objects, &target.workload.kind.to_string(), &target.workload.name)
            .ok_or_else(|| Error::Input(format!("the manifests hold no {}", target.workload)))?;
        let template = &workload["spec"]["template"];
        let service = choose_service(target, objects, &template["metadata"]["labels"])?;
        let port = choose_port(target, service)?;
        let behind = if port["targetPort"].is_null() { &port["port"] } else { &port["targetPort"] };
        let declared = |container: &Value| {
            let mut ports = items(&container["ports"]).iter();
            number(&ports.find(|port| port["containerPort"] == *behind || port["name"] == *behind)?["containerPort"])
        };
        let probed = |container: &&Value| {
            ["httpGet", "tcpSocket", "grpc"].iter().any(|kind| container["readinessProbe"][kind]["port"] == *behind)
        };
        let all = containers(&template["spec"]);
        let chosen = match &target.container {
            Some(wanted) => Some(all.clone().find(|container| container["name"] == *wanted).ok_or_else(|| {
                let known = listed(all.clone().map(|container| text(&container["name"])));
                Error::Input(format!("{} has no container {wanted}. It has: {known}", target.workload))
            })?),
            None => None,
        };
        // Ports need not be declared; then the first container is the likeliest, as for kubectl.
        let container = (all.clone().find(|container| declared(container).is_some()))
            .or_else(|| all.clone().find(probed))
            .or(chosen)
            .or_else(|| all.clone().next())
            .ok_or_else(|| Error::Input(format!("{} has no container", target.workload)))?;
        Ok(Self {
            service: name(service).into(),
            headless: service["spec"]["clusterIP"] == "None",
            port: number(&port["port"]).unwrap_or_default(),
            port_name: port["name"].as_str().map(Into::into),
            app_protocol: port["appProtocol"].as_str().map(Into::into),
            container: text(&container["name"]).into(),
            container_port: declared(container).or(number(behind)),
            readiness: container.get("readinessProbe").cloned(),
        })
    }
}

fn choose_service<'a>(target: &Cluster, objects: &'a [Value], labels: &Value) -> Result<&'a Value> {
    let workload = &target.workload;
    let selects = |service: &&Value| {
        let selector = service["spec"]["selector"].as_object().filter(|selector| !selector.is_empty());
        selector.is_some_and(|selector| selector.iter().all(|(key, value)| labels[key] == *value))
    };
    let selecting: Vec<_> = objects.iter().filter(|object| object["kind"] == "Service").filter(selects).collect();
    let choices = listed(selecting.iter().map(|service| name(service)));
    let problem = match (&target.service, selecting.as_slice()) {
        (Some(wanted), _) => match object(objects, "Service", wanted) {
            Some(service) if selects(&service) => return Ok(service),
            Some(_) => format!("the Service {wanted} does not select the pods of {workload}. Those that do: {choices}"),
            None => format!("there is no Service {wanted}. Those that select {workload}: {choices}"),
        },
        (None, [only]) => return Ok(only),
        (None, []) => format!("no Service selects the pods of {workload}. Add one, or check its selector"),
        (None, _) => format!(
            "several Services select {workload}: {choices}. Choose one with `service` in the scenario's target, \
             or with --service"
        ),
    };
    Err(Error::Input(problem))
}

fn choose_port<'a>(target: &Cluster, service: &'a Value) -> Result<&'a Value> {
    let is_tcp = |port: &&Value| matches!(port["protocol"].as_str(), None | Some("TCP"));
    let ports: Vec<_> = items(&service["spec"]["ports"]).iter().filter(is_tcp).collect();
    let chosen = match (&target.port, ports.as_slice()) {
        (Some(Port::Number(wanted)), _) => ports.iter().find(|port| port["port"] == *wanted),
        (Some(Port::Name(wanted)), _) => ports.iter().find(|port| port["name"] == *wanted),
        (None, [only]) => Some(only),
        (None, _) => None,
    };
    chosen.copied().ok_or_else(|| {
        let choices = listed(ports.iter().map(|port| match port["name"].as_str() {
            Some(name) => format!("{name} ({})", port["port"]),
            None => port["port"].to_string(),
        }));
        let service = name(service);
        Error::Input(match &target.port {
            _ if ports.is_empty() => format!("the Service {service} has no TCP port, and only TCP can be measured"),
            Some(wanted) => format!("the Service {service} has no port {wanted}. It has: {choices}"),
            None => format!(
                "the Service {service} has several ports: {choices}. Choose one with `port` in the scenario's target, \
                 or with --port"
            ),
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::scenario::{Workload, WorkloadKind};

    fn target() -> Cluster {
        Cluster::of(Workload { kind: WorkloadKind::Deployment, name: "web".into() })
    }

    fn deployment() -> Value {
        json!({"kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": {
            "metadata": {"labels": {"app": "web", "tier": "front"}},
            "spec": {
                "containers": [{"name": "app", "ports": [{"containerPort": 8080}]}],
                "initContainers": [{"name": "proxy", "restartPolicy": "Always", "ports": [{"name": "edge", "containerPort": 9000}]}],
            },
        }}})
    }

    fn service(name: &str, app: &str, ports: Value) -> Value {
        json!({"kind": "Service", "metadata": {"name": name}, "spec": {"selector": {"app": app}, "ports": ports}})
    }

    fn refusal(target: &Cluster, objects: &[Value]) -> String {
        Wiring::find(target, objects).expect_err("it is ambiguous").to_string()
    }

    #[test]
    fn a_named_target_port_leads_to_the_sidecar_that_declares_it() {
        let ports = json!([{"port": 80, "targetPort": "edge"}, {"port": 53, "protocol": "UDP"}]);
        let objects = [deployment(), service("other", "db", json!([{"port": 1}])), service("web", "web", ports)];
        let wiring = Wiring::find(&target(), &objects).expect("one Service and one TCP port fit");
        assert_eq!(
            (wiring.service.as_str(), wiring.container.as_str(), wiring.container_port),
            ("web", "proxy", Some(9000))
        );
    }

    #[test]
    fn several_services_or_ports_are_listed_as_choices() {
        let ports = json!([{"name": "http", "port": 80}, {"name": "metrics", "port": 9090}]);
        let objects = [deployment(), service("a", "web", ports.clone()), service("b", "web", ports)];
        assert!(refusal(&target(), &objects).contains("a, b"));
        assert!(
            refusal(&Cluster { service: Some("b".into()), ..target() }, &objects).contains("http (80), metrics (9090)")
        );
    }

    #[test]
    fn a_service_of_other_pods_is_refused() {
        let objects = [deployment(), service("db", "db", json!([{"port": 80}]))];
        assert!(refusal(&Cluster { service: Some("db".into()), ..target() }, &objects).contains("does not select"));
    }
}
