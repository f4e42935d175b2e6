//! Which Service, port and container carry a workload's traffic.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::objects::{
    containers, declared_port, items, listed, name, named, port_number, service_selects, target_port, text,
};
use crate::scenario::{Cluster, Port, Scenario};

/// Parts of the names of ports that no client uses.
const OPERATORS_PORTS: [&str; 7] = ["metric", "prom", "health", "probe", "admin", "debug", "pprof"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Wiring {
    /// None for a worker, which has no port either.
    pub service: Option<String>,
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
    /// The one that the scenario names, or else the one behind the port.
    pub hook_container: String,
}

impl Wiring {
    /// A scenario that sends nothing to the workload's port needs no Service.
    pub fn of(scenario: &Scenario, target: &Cluster, objects: &[Value]) -> Result<Self> {
        if scenario.needs_port() && !(scenario.has_default_traffic() && Self::is_worker(target, objects)) {
            return Self::find(target, objects);
        }
        // Jobs that go to a URL may reach the workload through its Service.
        let may_be_served = scenario.traffic.iter().any(|group| !group.protocol().is_broker());
        Self::find(target, objects).ok().filter(|_| may_be_served).map_or_else(|| Self::portless(target, objects), Ok)
    }

    /// A server whose Service has a wrong selector must not pass for one, so it may declare no port for clients.
    pub fn is_worker(target: &Cluster, objects: &[Value]) -> bool {
        let Some(template) = target.workload.among(objects).map(|workload| &workload["spec"]["template"]) else {
            return false;
        };
        let selects = |it: &Value| {
            it["kind"] == "Service" && service_selects(&it["spec"]["selector"], &template["metadata"]["labels"])
        };
        let is_for_operators = |port: &Value| OPERATORS_PORTS.iter().any(|word| text(&port["name"]).contains(word));
        let mut ports = containers(&template["spec"]).flat_map(|container| items(&container["ports"]));
        target.service.is_none() && target.port.is_none() && !objects.iter().any(selects) && ports.all(is_for_operators)
    }

    fn portless(target: &Cluster, objects: &[Value]) -> Result<Self> {
        let spec = &workload(target, objects)?["spec"]["template"]["spec"];
        let container = chosen(target, spec)?.or(items(&spec["containers"]).first());
        let name =
            text(&container.ok_or_else(|| Error::Input(format!("{} has no container", target.workload)))?["name"]);
        Ok(Self { container: name.into(), hook_container: name.into(), ..Self::default() })
    }

    pub fn find(target: &Cluster, objects: &[Value]) -> Result<Self> {
        let template = &workload(target, objects)?["spec"]["template"];
        let service = choose_service(target, objects, &template["metadata"]["labels"])?;
        let port = choose_port(target, service)?;
        let behind = target_port(port);
        let declared = |container: &Value| declared_port(container, behind);
        let probed = |container: &&Value| {
            ["httpGet", "tcpSocket", "grpc"].iter().any(|kind| container["readinessProbe"][kind]["port"] == *behind)
        };
        let all = containers(&template["spec"]);
        let chosen = chosen(target, &template["spec"])?;
        // Ports need not be declared; then the first container is the likeliest, as for kubectl.
        let container = (all.clone().find(|container| declared(container).is_some()))
            .or_else(|| all.clone().find(probed))
            .or(chosen)
            .or_else(|| all.clone().next())
            .ok_or_else(|| Error::Input(format!("{} has no container", target.workload)))?;
        Ok(Self {
            service: Some(name(service).into()),
            headless: is_headless(service),
            port: port_number(&port["port"]).unwrap_or_default(),
            port_name: port["name"].as_str().map(Into::into),
            app_protocol: port["appProtocol"].as_str().map(Into::into),
            container: text(&container["name"]).into(),
            container_port: declared(container).or(port_number(behind)),
            readiness: container.get("readinessProbe").cloned(),
            hook_container: text(&chosen.unwrap_or(container)["name"]).into(),
        })
    }
}

pub fn is_headless(service: &Value) -> bool {
    service["spec"]["clusterIP"] == "None"
}

fn workload<'a>(target: &Cluster, objects: &'a [Value]) -> Result<&'a Value> {
    target.workload.among(objects).ok_or_else(|| {
        let held = objects.iter().filter(|object| object["spec"]["template"].is_object());
        let held = listed(held.map(|object| format!("{}/{}", text(&object["kind"]).to_lowercase(), name(object))));
        Error::Input(format!("what would be installed holds no {}. Its workloads: {held}", target.workload))
    })
}

/// The container that the scenario names.
fn chosen<'a>(target: &Cluster, spec: &'a Value) -> Result<Option<&'a Value>> {
    let Some(wanted) = &target.container else { return Ok(None) };
    containers(spec).find(|container| container["name"] == *wanted).map(Some).ok_or_else(|| {
        let known = listed(containers(spec).map(|container| text(&container["name"])));
        Error::Input(format!("{} has no container {wanted}. It has: {known}", target.workload))
    })
}

fn choose_service<'a>(target: &Cluster, objects: &'a [Value], labels: &Value) -> Result<&'a Value> {
    let workload = &target.workload;
    let selects = |service: &&Value| service_selects(&service["spec"]["selector"], labels);
    let selecting: Vec<_> = objects.iter().filter(|object| object["kind"] == "Service").filter(selects).collect();
    let choices = listed(selecting.iter().map(|service| name(service)));
    let problem = match (&target.service, selecting.as_slice()) {
        (Some(wanted), _) => match named(objects, "Service", wanted) {
            Some(service) if selects(&service) => return Ok(service),
            Some(_) => format!("the Service {wanted} does not select the pods of {workload}. Those that do: {choices}"),
            None => format!("there is no Service {wanted}. Those that select {workload}: {choices}"),
        },
        (None, [only]) => return Ok(only),
        (None, []) => format!(
            "no Service selects the pods of {workload}. Add one, or check its selector. \
             If it is a worker, add --no-traffic, or `traffic: none` in a scenario"
        ),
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
    use crate::model::{Workload, WorkloadKind};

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
            (wiring.service.as_deref().unwrap(), wiring.container.as_str(), wiring.container_port),
            ("web", "proxy", Some(9000))
        );
    }

    #[test]
    fn a_target_port_of_zero_stands_for_the_services_own() {
        let objects = [deployment(), service("web", "web", json!([{"port": 9000, "targetPort": 0}]))];
        assert_eq!(Wiring::find(&target(), &objects).unwrap().container, "proxy");
    }

    #[test]
    fn the_hook_goes_to_the_named_container_whichever_serves() {
        let objects = [deployment(), service("web", "web", json!([{"port": 9000}]))];
        let wiring = Wiring::find(&Cluster { container: Some("app".into()), ..target() }, &objects).unwrap();
        assert_eq!((wiring.container.as_str(), wiring.hook_container.as_str()), ("proxy", "app"));
        assert_eq!(Wiring::find(&target(), &objects).unwrap().hook_container, "proxy");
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
