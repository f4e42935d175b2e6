//! When the Service had ready endpoints, and where.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::PodFacts;
use crate::analysis::intervals::Intervals;
use crate::history::Endpoint;
use crate::model::Micros;

/// Stands for a stretch that the history does not see end. It leaves room to add to.
const FOR_EVER: Micros = Micros::MAX / 4;

#[derive(Debug, Clone, Default)]
pub struct Readiness {
    /// When no endpoint was ready, having been so before.
    pub gaps: Intervals,
    /// For each node that ever had a ready endpoint, when it had none.
    node_gaps: HashMap<String, Intervals>,
    /// The ports behind the Service's port.
    pub ports: BTreeSet<u16>,
}

impl Readiness {
    /// Whether a node had no ready endpoint at some time in a stretch.
    pub fn node_was_empty(&self, node: &str, from: Micros, to: Micros) -> bool {
        self.node_gaps.get(node).is_none_or(|gaps| gaps.meets(from, to))
    }
}

#[derive(Default)]
struct Gaps {
    since: Option<Micros>,
    closed: Vec<(Micros, Micros)>,
}

impl Gaps {
    fn update(&mut self, at: Micros, has_ready: bool) {
        if !has_ready {
            self.since.get_or_insert(at);
        } else if let Some(since) = self.since.take() {
            self.closed.push((since, at));
        }
    }

    fn finish(self) -> Intervals {
        self.closed.into_iter().chain(self.since.map(|since| (since, FOR_EVER))).collect()
    }
}

#[derive(Default)]
pub(super) struct Tracker {
    all: Gaps,
    nodes: HashMap<String, Gaps>,
    ports: BTreeSet<u16>,
    /// By UID, the endpoints that are ready, and since when those that were have not been.
    ready: HashSet<String>,
    unready: HashMap<String, Micros>,
}

impl Tracker {
    pub(super) fn update(&mut self, at: Micros, endpoints: &[Endpoint]) {
        let ready = || endpoints.iter().filter(|endpoint| endpoint.ready);
        self.ports.extend(endpoints.iter().map(|endpoint| endpoint.address.port()));

        let uids: HashSet<&str> = ready().filter_map(|endpoint| endpoint.uid.as_deref()).collect();
        self.unready.extend(self.ready.extract_if(|uid| !uids.contains(uid.as_str())).map(|uid| (uid, at)));
        for uid in uids {
            if !self.ready.contains(uid) {
                self.unready.remove(uid);
                self.ready.insert(uid.to_string());
            }
        }
        if !self.ready.is_empty() || !self.unready.is_empty() {
            self.all.update(at, ready().next().is_some());
        }

        let nodes: HashSet<&str> = ready().filter_map(|endpoint| endpoint.node.as_deref()).collect();
        for node in &nodes {
            if !self.nodes.contains_key(*node) {
                self.nodes.insert(node.to_string(), Gaps { since: Some(-FOR_EVER), closed: Vec::new() });
            }
        }
        for (node, gaps) in &mut self.nodes {
            gaps.update(at, nodes.contains(node.as_str()));
        }
    }

    pub(super) fn finish(self, pods: &mut [PodFacts]) -> Readiness {
        for pod in pods {
            pod.unready = self.unready.get(&pod.state.uid).copied();
        }
        let node_gaps = self.nodes.into_iter().map(|(node, gaps)| (node, gaps.finish())).collect();
        Readiness { gaps: self.all.finish(), node_gaps, ports: self.ports }
    }
}
