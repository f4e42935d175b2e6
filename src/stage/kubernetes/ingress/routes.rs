//! From the cluster's objects to where a traffic group is sent, and to what is known of where that leads.

use std::net::SocketAddr;

use serde_json::Value;

use super::entrance::{self, Entrance};
use super::rule::{self, Backend, Call, Rule};
use crate::history::Lead;
use crate::objects::{listed, name, text};
use crate::scenario::{Route, Secret, Traffic};

const OR_URL: &str = "or give the controller's address as `url`, with a Host header and `reachesTarget: true`";

pub struct Routes {
    backend: Backend,
    rules: Vec<Rule>,
    objects: Vec<Value>,
}

#[derive(Debug)]
pub struct Unrouted {
    pub why: String,
    /// Whether the cluster may mend it by itself.
    pub may_pass: bool,
}

impl Routes {
    pub fn new(backend: Backend, objects: Vec<Value>) -> Self {
        let mut rules: Vec<_> = objects.iter().flat_map(|object| rule::rules(object, &backend)).collect();
        rules.sort_by_key(|rule| (rule.conditions.len(), rule.host.is_none(), rule.path.len()));
        Self { backend, rules, objects }
    }

    fn ours(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.is_ours)
    }

    /// An object that points at the Service.
    pub fn any(&self) -> Option<String> {
        self.ours().next().map(|rule| rule.object.clone())
    }

    /// The rule for a group with `route: ingress`, and the request as that takes it.
    pub fn choose(&self, traffic: &Traffic) -> Result<(&Rule, Call), Unrouted> {
        let refused = |why: String| Unrouted { why, may_pass: false };
        let Backend { service, port, .. } = &self.backend;
        let (own_host, own) = (given_host(traffic), call(traffic, ""));
        let calls = |adopts_path: bool| {
            let (own_host, own) = (&own_host, &own);
            self.ours().filter(move |_| !adopts_path || own.path == "/").map(move |rule| {
                let host = own_host.clone().or(rule.host.as_deref().map(named)).unwrap_or_default();
                let path = if adopts_path { &rule.path } else { &own.path }.clone();
                (rule, Call { host, path, traits: own.traits.clone() })
            })
        };
        let mut taken = calls(false).chain(calls(true)).filter(|(rule, call)| rule.takes(call)).peekable();
        let rival = taken.peek().and_then(|(rule, call)| rule.rival(&self.rules, call));
        if let Some(free) = taken.find(|(rule, call)| rule.rival(&self.rules, call).is_none()) {
            return Ok(free);
        }
        Err(match (rival, self.any()) {
            (Some(Rule { object, namespace, .. }), _) => Unrouted {
                why: format!(
                    "the {object} in {namespace} takes the same host and path, and does not send all of it to the \
                     Service {service}. Name another path or host"
                ),
                // The namespace of an earlier run takes a while to go.
                may_pass: namespace.starts_with("draingauge-") && *namespace != self.backend.namespace,
            },
            (None, None) => refused(format!(
                "no Ingress or HTTPRoute sends its requests to port {port} of the Service {service} alone. Add one, {OR_URL}"
            )),
            (None, Some(_)) => refused(format!(
                "no rule for the Service {service} takes its host and path. They take: {}",
                listed(self.ours().map(|rule| format!("{}{}", rule.host.as_deref().unwrap_or("*"), rule.path)))
            )),
        })
    }

    /// Turns a group with `route: ingress` into one that dials the controller.
    pub fn through_ingress(&self, traffic: &Traffic) -> Result<(Traffic, Lead), Unrouted> {
        let (rule, call) = self.choose(traffic)?;
        let Entrance { addresses, is_secure, host, service } =
            entrance::find(rule, traffic.tls.as_ref().map(|_| true), &self.objects).map_err(|why| Unrouted {
                why: format!("the {} cannot be reached: {why}. Install its controller, {OR_URL}", rule.object),
                may_pass: true,
            })?;
        let (address, port) = addresses[0].clone();
        let host = match host {
            Some(listeners) if !rule::host_fits(&listeners, &call.host) => named(&listeners),
            _ => call.host,
        };
        let mut routed = traffic.clone();
        let adopts_path = call.path != traffic.public_path();
        if let Some(head) = routed.payload.head_mut() {
            if given_host(traffic).is_none() && !host.is_empty() {
                head.headers.push(("host".into(), Secret::new(host.as_str())));
            }
            if adopts_path {
                head.path = Secret::new(format!("{}{}", call.path, &head.path.text()[1..]));
            }
        }
        routed.tls = is_secure.then(|| traffic.tls.clone().unwrap_or_default());
        let entrance = match service {
            Some(service) => format!("port {port} of the Service {service}"),
            None => format!("port {port} of {address}"),
        };
        routed.route = Route::Url { host: address, port, source: None, reaches_target: true };
        Ok((routed, Lead::Through { object: rule.object.clone(), entrance, path: call.path }))
    }

    /// The addresses at which a request for this URL reaches the Service. Its host alone proves nothing, since DNS
    /// may give that of another cluster.
    pub fn leading_addresses(&self, traffic: &Traffic, host: &str) -> Vec<SocketAddr> {
        let Backend { namespace, service, port, .. } = &self.backend;
        let is_own =
            |it: &&Value| it["kind"] == "Service" && name(it) == service && it["metadata"]["namespace"] == *namespace;
        let own = self.objects.iter().filter(is_own).map(|it| (text(&it["spec"]["clusterIP"]).to_owned(), *port));
        let call = call(traffic, &given_host(traffic).unwrap_or_else(|| host.into()));
        let is_http = traffic.payload.head().is_some();
        let rules = self.ours().filter(|rule| is_http && rule.takes(&call) && rule.rival(&self.rules, &call).is_none());
        let entrances = rules.filter_map(|rule| entrance::find(rule, Some(traffic.tls.is_some()), &self.objects).ok());
        let addresses = own.chain(entrances.flat_map(|entrance| entrance.addresses));
        addresses.filter_map(|(address, port)| Some(SocketAddr::new(address.parse().ok()?, port))).collect()
    }
}

/// A host that a pattern takes.
fn named(pattern: &str) -> String {
    pattern.replacen('*', "draingauge", 1)
}

fn given_host(traffic: &Traffic) -> Option<String> {
    let (_, host) = traffic.payload.head()?.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("host"))?;
    host.text().split(':').next().map(str::to_lowercase)
}

fn call(traffic: &Traffic, host: &str) -> Call {
    let mut traits = vec![traffic.payload.method().to_lowercase()];
    if let Some(head) = traffic.payload.head() {
        traits.extend(head.headers.iter().map(|(name, _)| name.to_lowercase()));
        let path = head.path.text();
        traits.extend(path.split(['?', '&']).skip(1).filter_map(|pair| Some(pair.split('=').next()?.to_lowercase())));
    }
    Call { host: host.into(), path: traffic.public_path(), traits }
}
