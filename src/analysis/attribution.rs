//! Which pod was at the other end, where an address or a header proves it.

use std::collections::BTreeSet;
use std::hash::Hash;
use std::net::{IpAddr, SocketAddr};

use foldhash::{HashMap, HashMapExt};

use crate::analysis::events::{Facts, PodId};
use crate::analysis::support::intervals::Dated;
use crate::history::{Connection, Peer, Request, Stream, TrafficFacts};
use crate::model::{Attribution, Micros, RouteKind};

/// When the pod behind an exchange was chosen. A proxy chooses for each request, anything else for each connection.
pub fn routed_at(traffic: &TrafficFacts, opened: Option<Micros>, sent: Micros) -> Micros {
    opened.filter(|_| traffic.route.path().ends_at_pod()).unwrap_or(sent)
}

/// Addresses and names are reused, so each leads to its holders by time.
#[derive(Debug, Clone, Default)]
pub struct Directory {
    addresses: HashMap<AddressKey, Dated<Holder>>,
    names: HashMap<String, Dated<PodId>>,
    ports: BTreeSet<u16>,
    by_own_port: bool,
    has_observers: bool,
    /// Under a Local policy, a node port leads only to the node's own pods.
    local_pods: HashMap<IpAddr, Dated<Option<PodId>>>,
}

/// Each request is looked up in every pass, and numbers hash faster than addresses.
type AddressKey = (u128, u16);

fn key(ip: IpAddr, port: Option<u16>) -> AddressKey {
    let ip = match ip {
        IpAddr::V4(ip) => ip.to_ipv6_mapped(),
        IpAddr::V6(ip) => ip,
    };
    (ip.to_bits(), port.unwrap_or(0))
}

#[derive(Debug, Clone, Copy)]
struct Holder {
    pod: PodId,
    /// A pod on its node's network shares the address with node ports and proxies.
    shares_address: bool,
}

impl Directory {
    pub fn new(facts: &Facts) -> Self {
        let pods = || facts.pods.iter().enumerate();
        let addresses = pods().flat_map(|(id, pod)| {
            pod.state.ips.iter().map(move |ip| {
                let holder = Holder { pod: id, shares_address: pod.state.node_ip == Some(*ip) };
                (key(*ip, pod.state.own_port), pod.addressed.unwrap_or(pod.first_seen), holder)
            })
        });
        let is_local = facts.service().is_some_and(|service| service.external_local);
        Self {
            addresses: index(addresses),
            names: index(pods().map(|(id, pod)| (pod.state.name.clone(), pod.first_seen, id))),
            ports: facts.readiness.ports.clone(),
            by_own_port: facts.pods.iter().any(|pod| pod.state.own_port.is_some()),
            has_observers: facts.proxy.has_observers,
            local_pods: if is_local { sole_pods(facts) } else { HashMap::new() },
        }
    }

    pub fn of_request(&self, request: &Request, traffic: &TrafficFacts) -> Option<(PodId, Attribution)> {
        let routed = routed_at(traffic, request.connection.map(|connection| connection.opened), request.began());
        self.locate(&request.peer, traffic.route, routed, !request.outcome.is_connect_failure())
    }

    pub fn of_stream(&self, stream: &Stream, traffic: &TrafficFacts) -> Option<(PodId, Attribution)> {
        self.locate(
            &stream.peer,
            traffic.route,
            routed_at(traffic, Some(stream.connection.opened), stream.opened),
            true,
        )
    }

    /// Behind a proxy, a connection belongs to no pod.
    pub fn of_connection(&self, connection: &Connection, traffic: &TrafficFacts) -> Option<PodId> {
        let located = self.locate(&connection.peer, traffic.route, connection.opened, true);
        located.filter(|_| traffic.route.path().ends_at_pod()).map(|(pod, _)| pod)
    }

    fn locate(&self, peer: &Peer, route: RouteKind, at: Micros, connected: bool) -> Option<(PodId, Attribution)> {
        let by_address = |address: Option<SocketAddr>, how| Some((self.holder(address?, at)?, how));
        let by_node = || {
            // A connect that failed may have got no further than the node.
            let node = peer.dialed.filter(|_| route == RouteKind::Nodeport && connected)?;
            Some(((*self.local_pods.get(&node.ip())?.current(at)?)?, Attribution::Dialed))
        };
        let is_observed = self.has_observers && connected && !route.path().ends_at_pod();
        let of_backend = if is_observed { Attribution::Observed } else { Attribution::Conntrack };
        // A node's own traffic is not held to the Local policy, so what was seen comes before what the policy implies.
        by_address(peer.dialed, Attribution::Dialed)
            .or_else(|| by_address(peer.backend, of_backend))
            .or_else(|| Some((*self.names.get(peer.answered_by.as_deref()?)?.current(at)?, Attribution::Header)))
            .or_else(by_node)
    }

    fn holder(&self, address: SocketAddr, at: Micros) -> Option<PodId> {
        let port = self.by_own_port.then_some(address.port());
        let holder = self.addresses.get(&key(address.ip(), port))?.current(at)?;
        (port.is_some() || !holder.shares_address || self.ports.contains(&address.port())).then_some(holder.pod)
    }
}

fn index<K: Eq + Hash, T>(entries: impl Iterator<Item = (K, Micros, T)>) -> HashMap<K, Dated<T>> {
    let mut lists: HashMap<K, Vec<(Micros, T)>> = HashMap::new();
    for (key, since, value) in entries {
        lists.entry(key).or_default().push((since, value));
    }
    lists.into_iter().map(|(key, list)| (key, list.into_iter().collect())).collect()
}

/// For each node's address, its pod while it had exactly one that traffic could reach.
fn sole_pods(facts: &Facts) -> HashMap<IpAddr, Dated<Option<PodId>>> {
    let mut changes = Vec::new();
    for (id, pod) in facts.pods.iter().enumerate() {
        if let (Some(node), Some(ready)) = (pod.state.node_ip, pod.ready) {
            changes.push((ready, node, id, true));
            changes.extend(pod.gone.map(|gone| (gone, node, id, false)));
        }
    }
    changes.sort_by_key(|change| change.0);
    let mut present: HashMap<IpAddr, Vec<PodId>> = HashMap::new();
    let states = changes.into_iter().flat_map(|(at, node, id, arrives)| {
        let before = (!present.contains_key(&node)).then_some((node, Micros::MIN, None));
        let pods = present.entry(node).or_default();
        if arrives {
            pods.push(id);
        } else {
            pods.retain(|pod| *pod != id);
        }
        before.into_iter().chain([(node, at, pods.first().copied().filter(|_| pods.len() == 1))])
    });
    index(states)
}
