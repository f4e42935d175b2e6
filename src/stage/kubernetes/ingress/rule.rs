//! The rules of Ingresses and HTTPRoutes in one shape, and which of them takes a request.

use serde_json::Value;

use crate::objects::{items, name, port_number, text, words};

/// The port of the Service under test.
#[derive(Debug, Clone)]
pub struct Backend {
    pub namespace: String,
    pub service: String,
    pub port: u16,
    pub port_name: Option<String>,
}

/// What serves a rule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Parent {
    Class(Option<String>),
    Gateway { namespace: String, name: String, section: Option<String>, port: Option<u16> },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rule {
    /// As `Ingress web`.
    pub object: String,
    pub namespace: String,
    pub parent: Parent,
    pub host: Option<String>,
    /// Of a pattern, the text before its first special character.
    pub path: String,
    pub fit: Fit,
    /// The method, and the names of headers and query parameters, that it asks for too. All are in lower case.
    pub conditions: Vec<String>,
    /// Whether all that it takes goes to the backend.
    pub is_ours: bool,
    /// For an Ingress: whether it has TLS for this host, and the addresses in its status.
    pub has_tls: bool,
    pub addresses: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// An Ingress's default backend.
    Otherwise,
    Segments,
    Text,
    Exact,
}

/// What a rule is matched against.
pub struct Call {
    pub host: String,
    pub path: String,
    /// Its method, and the names of its headers and query parameters, in lower case.
    pub traits: Vec<String>,
}

/// An object that names no namespace is in the backend's.
pub fn rules(object: &Value, backend: &Backend) -> Vec<Rule> {
    let base = Rule {
        object: format!("{} {}", text(&object["kind"]), name(object)),
        namespace: object["metadata"]["namespace"].as_str().unwrap_or(&backend.namespace).into(),
        parent: Parent::Class(None),
        host: None,
        path: "/".into(),
        fit: Fit::Otherwise,
        conditions: Vec::new(),
        is_ours: false,
        has_tls: false,
        addresses: Vec::new(),
    };
    match text(&object["kind"]) {
        "Ingress" => of_ingress(object, backend, base),
        "HTTPRoute" => of_route(object, backend, &base),
        _ => Vec::new(),
    }
}

fn owned(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(Into::into)
}

fn path_and_fit(path: &Value, kind: &Value) -> (String, Fit) {
    let path = path.as_str().filter(|path| !path.is_empty()).unwrap_or("/");
    match text(kind) {
        "Exact" => (path.into(), Fit::Exact),
        "Prefix" | "PathPrefix" | "" => (path.into(), Fit::Segments),
        _ => {
            let plain = path.trim_start_matches('^').split(['(', '[', '*', '?', '+', '$', '{', '\\', '|']).next();
            (plain.unwrap_or_default().trim_end_matches('.').into(), Fit::Text)
        }
    }
}

fn of_ingress(ingress: &Value, backend: &Backend, mut base: Rule) -> Vec<Rule> {
    let spec = &ingress["spec"];
    let annotated = &ingress["metadata"]["annotations"]["kubernetes.io/ingress.class"];
    base.parent = Parent::Class(owned(&spec["ingressClassName"]).or(owned(annotated)));
    let balancers = items(&ingress["status"]["loadBalancer"]["ingress"]).iter();
    base.addresses = balancers.filter_map(|it| owned(&it["ip"]).or(owned(&it["hostname"]))).collect();
    let is_ours = |to: &Value| {
        let (service, port) = (&to["service"], &to["service"]["port"]);
        let is_port =
            port["number"] == backend.port || (port["name"].is_string() && owned(&port["name"]) == backend.port_name);
        base.namespace == backend.namespace && service["name"] == backend.service && is_port
    };
    let mut rules = Vec::new();
    for rule in items(&spec["rules"]) {
        let host = owned(&rule["host"]);
        let secures = |tls: &Value| {
            let hosts = words(&tls["hosts"]);
            hosts.is_empty() || hosts.iter().any(|it| host.as_ref().is_some_and(|host| host_fits(it, host)))
        };
        for entry in items(&rule["http"]["paths"]) {
            let (path, fit) = path_and_fit(&entry["path"], &entry["pathType"]);
            let (is_ours, has_tls) = (is_ours(&entry["backend"]), items(&spec["tls"]).iter().any(secures));
            rules.push(Rule { host: host.clone(), path, fit, is_ours, has_tls, ..base.clone() });
        }
    }
    rules.extend(spec.get("defaultBackend").map(|to| Rule { is_ours: is_ours(to), ..base.clone() }));
    rules
}

fn of_route(route: &Value, backend: &Backend, base: &Rule) -> Vec<Rule> {
    let spec = &route["spec"];
    let or_one = |list: &Value| if items(list).is_empty() { vec![Value::Null] } else { items(list).to_vec() };
    let namespace = |reference: &Value| owned(&reference["namespace"]).unwrap_or_else(|| base.namespace.clone());
    let is_backend = |to: &Value| {
        matches!(text(&to["kind"]), "" | "Service")
            && (namespace(to), text(&to["name"])) == (backend.namespace.clone(), &backend.service)
            && to["port"] == backend.port
    };
    let gateways = items(&spec["parentRefs"]).iter().filter(|it| matches!(text(&it["kind"]), "" | "Gateway"));
    let mut rules = Vec::new();
    for (gateway, rule) in gateways.flat_map(|gateway| items(&spec["rules"]).iter().map(move |rule| (gateway, rule))) {
        let (name, section, port) =
            (text(&gateway["name"]).into(), owned(&gateway["sectionName"]), port_number(&gateway["port"]));
        let parent = Parent::Gateway { namespace: namespace(gateway), name, section, port };
        let weighted: Vec<_> = items(&rule["backendRefs"]).iter().filter(|to| to["weight"] != 0).collect();
        let is_ours = !weighted.is_empty() && weighted.into_iter().all(is_backend);
        for wanted in or_one(&rule["matches"]) {
            let (path, fit) = path_and_fit(&wanted["path"]["value"], &wanted["path"]["type"]);
            let named = items(&wanted["headers"]).iter().chain(items(&wanted["queryParams"])).map(|it| &it["name"]);
            let conditions = named.chain([&wanted["method"]]).filter_map(owned).map(|it| it.to_lowercase()).collect();
            let rule = Rule { parent: parent.clone(), path, fit, conditions, is_ours, ..base.clone() };
            rules.extend(or_one(&spec["hostnames"]).iter().map(|host| Rule { host: owned(host), ..rule.clone() }));
        }
    }
    rules
}

pub fn host_fits(pattern: &str, host: &str) -> bool {
    pattern.strip_prefix('*').map_or(pattern == host, |suffix| host.ends_with(suffix))
}

impl Rule {
    pub fn takes(&self, call: &Call) -> bool {
        let rest = call.path.strip_prefix(self.path.trim_end_matches('/'));
        let path_fits = match self.fit {
            Fit::Otherwise => true,
            Fit::Segments => rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
            Fit::Text => call.path.starts_with(&self.path),
            Fit::Exact => call.path == self.path,
        };
        path_fits
            && self.host.as_ref().is_none_or(|pattern| host_fits(pattern, &call.host))
            && self.conditions.iter().all(|condition| call.traits.contains(condition))
    }

    fn rank(&self) -> (bool, Option<(bool, usize)>, bool, usize) {
        let host = self.host.as_ref().map(|host| (!host.starts_with('*'), host.len()));
        (self.fit != Fit::Otherwise, host, self.fit == Fit::Exact, self.path.trim_end_matches('/').len())
    }

    /// Another rule of the same controller that may take the call, and send it elsewhere. A tie counts, since
    /// controllers break it in different ways, and since only the names of conditions are compared.
    pub fn rival<'a>(&self, rules: &'a [Rule], call: &Call) -> Option<&'a Rule> {
        rules.iter().find(|other| {
            !other.is_ours && self.parent.may_be(&other.parent) && other.takes(call) && other.rank() >= self.rank()
        })
    }
}

impl Parent {
    fn may_be(&self, other: &Self) -> bool {
        let agree = |one: &Option<String>, other: &Option<String>| one.is_none() || other.is_none() || one == other;
        match (self, other) {
            (Self::Class(one), Self::Class(other)) => agree(one, other),
            (
                Self::Gateway { namespace, name, section, .. },
                Self::Gateway { namespace: its, name: called, section: at, .. },
            ) => (namespace, name) == (its, called) && agree(section, at),
            (Self::Class(_), Self::Gateway { .. }) | (Self::Gateway { .. }, Self::Class(_)) => false,
        }
    }
}
