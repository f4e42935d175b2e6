//! The Ingress or HTTPRoute that points at the Service, and the address of its controller.

mod entrance;
mod routes;
mod rule;
#[cfg(test)]
mod tests;

use std::time::Duration;

use futures::future::join_all;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, ListParams};
use kube::{Api, Client};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use self::routes::{Routes, Unrouted};
pub use self::rule::Backend;
use super::api::call::{POLL, call};
use crate::error::{Error, Result};
use crate::history::{Lead, Proxied};
use crate::scenario::{Route, Traffic};

const GATEWAY_API: &str = "gateway.networking.k8s.io";
/// A group, a kind and its plural.
type Resource = (&'static str, &'static str, &'static str);
const RULES: [Resource; 2] = [("networking.k8s.io", "Ingress", "ingresses"), (GATEWAY_API, "HTTPRoute", "httproutes")];
const CONTROLLERS: [Resource; 5] = [
    ("", "Service", "services"),
    ("", "Node", "nodes"),
    ("networking.k8s.io", "IngressClass", "ingressclasses"),
    (GATEWAY_API, "Gateway", "gateways"),
    (GATEWAY_API, "GatewayClass", "gatewayclasses"),
];
/// How long a controller may take to give a new object its address.
const ADDRESSING: Duration = Duration::from_secs(60);

/// Lists in the whole cluster if it is `wide` and allowed, and else in the namespace. A kind that the cluster lacks,
/// or that the user may not read, has no objects.
async fn list(client: &Client, namespace: &str, resources: &[Resource], wide: bool) -> Vec<Value> {
    let of = async |&(group, kind, plural): &Resource| {
        let resource = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, "v1", kind), plural);
        let everywhere = wide.then(|| Api::<DynamicObject>::all_with(client.clone(), &resource));
        for api in everywhere.into_iter().chain([Api::namespaced_with(client.clone(), namespace, &resource)]) {
            if let Ok(listed) = call("", api.list(&ListParams::default())).await {
                let mut objects: Vec<_> = listed.into_iter().map(|object| json!(object)).collect();
                objects.iter_mut().for_each(|object| object["kind"] = kind.into());
                return objects;
            }
        }
        Vec::new()
    };
    join_all(resources.iter().map(of)).await.concat()
}

fn refusal(traffic: &Traffic, Unrouted { why, .. }: Unrouted) -> Error {
    Error::Input(format!("the traffic group {} has no route: {why}", traffic.name))
}

/// Refuses a `route: ingress` that cannot work, before anything is changed. `manifests` are those yet to be applied.
pub async fn check(client: &Client, backend: Backend, manifests: Option<&[Value]>, traffic: &[Traffic]) -> Result<()> {
    let mut wanting = traffic.iter().filter(|traffic| traffic.route == Route::Ingress).peekable();
    match manifests {
        _ if wanting.peek().is_none() => Ok(()),
        Some(manifests) => {
            let mut objects = manifests.to_vec();
            objects.iter_mut().for_each(|object| object["metadata"]["namespace"] = Value::Null);
            let routes = Routes::new(backend, objects);
            wanting.try_for_each(|traffic| routes.choose(traffic).map(drop).map_err(|why| refusal(traffic, why)))
        }
        None => resolve(client, backend, traffic, false).await.map(drop),
    }
}

/// Gives the traffic as it is to be sent, and what the cluster shows of where it leads.
pub async fn resolve(
    client: &Client,
    backend: Backend,
    traffic: &[Traffic],
    is_new: bool,
) -> Result<(Vec<Traffic>, Vec<Proxied>)> {
    if !traffic.iter().any(|traffic| traffic.route.is_proxied()) {
        let objects = list(client, &backend.namespace, &RULES, false).await;
        let unused = Routes::new(backend, objects).any().map(|object| Proxied::Unused { object });
        return Ok((traffic.to_vec(), Vec::from_iter(unused)));
    }
    let deadline = Instant::now() + ADDRESSING;
    loop {
        let objects = list(client, &backend.namespace, &[&RULES[..], &CONTROLLERS].concat(), true).await;
        match route(&Routes::new(backend.clone(), objects), traffic) {
            Err((_, why)) if why.may_pass && is_new && Instant::now() < deadline => sleep(5 * POLL).await,
            routed => return routed.map_err(|(traffic, why)| refusal(traffic, why)),
        }
    }
}

type Routed = (Vec<Traffic>, Vec<Proxied>);

fn route<'a>(routes: &Routes, traffic: &'a [Traffic]) -> Result<Routed, (&'a Traffic, Unrouted)> {
    let (mut routed, mut leads) = (Vec::new(), Vec::new());
    for (id, group) in (0..).zip(traffic) {
        let (sent, lead) = match &group.route {
            Route::Ingress => {
                routes.through_ingress(group).map(|(it, lead)| (it, Some(lead))).map_err(|why| (group, why))?
            }
            Route::Url { host, reaches_target: false, .. } => {
                let addresses = routes.leading_addresses(group, host);
                (group.clone(), (!addresses.is_empty()).then_some(Lead::AtAddresses(addresses)))
            }
            Route::Url { .. }
            | Route::Broker { .. }
            | Route::Service
            | Route::Headless(_)
            | Route::Endpoints
            | Route::Nodeport => (group.clone(), None),
        };
        routed.push(sent);
        leads.extend(lead.map(|lead| Proxied::Leads { traffic: id, lead }));
    }
    Ok((routed, leads))
}
