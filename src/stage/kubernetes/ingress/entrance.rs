//! Where the controller that serves a rule takes requests.

use std::net::IpAddr;

use serde_json::Value;

use super::rule::{Parent, Rule, host_fits};
use crate::objects::{items, listed, name, port_number, text};

/// A Service is taken for a controller's only if it is called one of these, so that a team's own `nginx` is not.
const CONTROLLERS: [&str; 6] = ["ingress", "gateway", "traefik", "kong", "envoy", "controller"];
/// What a controller's chart installs beside it.
const ASIDES: [&str; 6] = ["admission", "webhook", "metrics", "dashboard", "backend", "admin"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entrance {
    /// An address or a name, and a port. The first is the one to dial.
    pub addresses: Vec<(String, u16)>,
    pub is_secure: bool,
    /// The host that a Gateway's listener asks for.
    pub host: Option<String>,
    /// As `namespace/name`, if the first address is this Service's.
    pub service: Option<String>,
}

fn namespace(object: &Value) -> &str {
    text(&object["metadata"]["namespace"])
}

fn of_kind<'a>(objects: &'a [Value], kind: &'a str) -> impl Iterator<Item = &'a Value> {
    objects.iter().filter(move |object| object["kind"] == kind)
}

/// `objects` are the cluster's Services, Gateways, classes and nodes. `wants_tls` is missing to leave it to the rule.
pub fn find(rule: &Rule, wants_tls: Option<bool>, objects: &[Value]) -> Result<Entrance, String> {
    let (mut published, port, is_secure, host, class, gateway) = match &rule.parent {
        Parent::Class(class) => {
            let is_secure = wants_tls.unwrap_or(rule.has_tls);
            let port = if is_secure { 443 } else { 80 };
            (
                rule.addresses.clone(),
                port,
                is_secure,
                None,
                class_words(objects, "IngressClass", class.as_deref()),
                None,
            )
        }
        Parent::Gateway { namespace: at, name: called, section, port } => {
            let gateway = of_kind(objects, "Gateway").find(|it| (namespace(it), name(it)) == (at, called));
            let gateway = gateway.ok_or_else(|| format!("its Gateway {at}/{called} is missing, or may not be read"))?;
            let is_secure = |listener: &Value| listener["protocol"] == "HTTPS";
            let listeners = items(&gateway["spec"]["listeners"]).iter().filter(|listener| {
                let hosts = listener["hostname"].as_str().zip(rule.host.as_deref());
                matches!(text(&listener["protocol"]), "HTTP" | "HTTPS")
                    && section.as_ref().is_none_or(|section| listener["name"] == *section)
                    && port.is_none_or(|port| listener["port"] == port)
                    && hosts.is_none_or(|(its, own)| host_fits(its, own) || host_fits(own, its))
            });
            let listener = listeners.min_by_key(|listener| is_secure(listener) != wants_tls.unwrap_or(false));
            let listener = listener.ok_or_else(|| format!("the Gateway {at}/{called} has no HTTP listener for it"))?;
            let published = items(&gateway["status"]["addresses"]).iter().map(|it| text(&it["value"]).into()).collect();
            let class = class_words(objects, "GatewayClass", gateway["spec"]["gatewayClassName"].as_str());
            let (port, host) = (port_number(&listener["port"]).unwrap_or(80), listener["hostname"].as_str());
            (published, port, is_secure(listener), host.map(String::from), class, Some(called))
        }
    };
    // Controllers for kind publish `localhost`, which is the user's machine and not the agent's.
    published.retain(|it: &String| it != "localhost" && !it.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()));

    let door = |service: &Value| Some((cluster_ip(service)?, service_port(service, port, is_secure)?));
    let services = || of_kind(objects, "Service").filter(|service| door(service).is_some());
    let owner = services().find(|service| addresses(service).any(|it| published.iter().any(|known| known == it)));
    let is_the_gateways = |service: &&Value| {
        let labels = ["gateway.networking.k8s.io/gateway-name", "gateway.envoyproxy.io/owning-gateway-name"];
        gateway.is_some_and(|called| labels.iter().any(|label| service["metadata"]["labels"][label] == *called))
    };
    let mut likely: Vec<_> = services().filter(is_the_gateways).collect();
    if likely.is_empty() {
        likely = services().filter(|service| is_named_for(service, &class)).collect();
    }
    // A controller behind a node port publishes the nodes' addresses, at which it need not have the usual ports.
    let node_addresses = || of_kind(objects, "Node").flat_map(|node| items(&node["status"]["addresses"]));
    let is_on_nodes = published.iter().all(|it| node_addresses().any(|known| known["address"] == *it));
    let guessed = if let [only] = likely[..] { Some(only).filter(|_| is_on_nodes && owner.is_none()) } else { None };

    let inside = owner.or(guessed).and_then(door);
    let outer_port = inside.as_ref().filter(|_| owner.is_some()).map_or(port, |(_, port)| *port);
    let outside = published.into_iter().map(|address| (address, outer_port));
    let addresses: Vec<_> =
        if guessed.is_some() { inside.into_iter().chain(outside).collect() } else { outside.chain(inside).collect() };
    let full_name = |service: &Value| format!("{}/{}", namespace(service), name(service));
    if addresses.is_empty() {
        let likely = listed(likely.into_iter().map(full_name));
        return Err(format!("its status has no address, and no one Service is its controller's (likely: {likely})"));
    }
    Ok(Entrance { addresses, is_secure, host, service: guessed.map(full_name) })
}

/// What the controller of a class, or of the default one, is likely to be called.
fn class_words(objects: &[Value], kind: &str, wanted: Option<&str>) -> Vec<String> {
    let mut classes: Vec<_> =
        of_kind(objects, kind).filter(|it| wanted.is_none_or(|wanted| name(it) == wanted)).collect();
    if classes.len() > 1 {
        classes.retain(|it| it["metadata"]["annotations"]["ingressclass.kubernetes.io/is-default-class"] == "true");
    }
    let Some(class) = classes.first() else { return vec![wanted.unwrap_or_default().into()] };
    let controller = class["spec"]["controller"].as_str().unwrap_or(text(&class["spec"]["controllerName"]));
    let is_telling = |word: &&str| word.len() > 3 && !["ingress", "gateway", "controller"].contains(word);
    controller.split(['.', '/', '-']).filter(is_telling).chain([name(class)]).map(Into::into).collect()
}

fn is_named_for(service: &Value, class: &[String]) -> bool {
    let label = text(&service["metadata"]["labels"]["app.kubernetes.io/name"]);
    let called = format!("{} {label}", name(service));
    class.iter().any(|word| called.contains(word) || namespace(service).contains(word))
        && CONTROLLERS.iter().any(|word| called.contains(word))
        && !ASIDES.iter().any(|word| name(service).contains(word))
}

fn cluster_ip(service: &Value) -> Option<String> {
    service["spec"]["clusterIP"].as_str().filter(|ip| *ip != "None").map(Into::into)
}

fn addresses(service: &Value) -> impl Iterator<Item = &str> {
    let balancers =
        items(&service["status"]["loadBalancer"]["ingress"]).iter().flat_map(|it| [&it["ip"], &it["hostname"]]);
    balancers
        .chain(items(&service["spec"]["externalIPs"]))
        .chain([&service["spec"]["clusterIP"]])
        .filter_map(Value::as_str)
}

/// A Gateway's listener can name the port of the controller's pod, and not that of its Service.
fn service_port(service: &Value, port: u16, is_secure: bool) -> Option<u16> {
    let (usual, names) = if is_secure { (443, ["https", "websecure"]) } else { (80, ["http", "web"]) };
    let by = |fits: &dyn Fn(&Value) -> bool| items(&service["spec"]["ports"]).iter().find(|it| fits(it));
    let found = (by(&|it| it["port"] == port))
        .or_else(|| by(&|it| it["targetPort"] == port))
        .or_else(|| by(&|it| it["port"] == usual || names.contains(&text(&it["name"]))));
    port_number(&found?["port"])
}
