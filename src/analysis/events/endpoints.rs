//! When the Service had ready endpoints, and where.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::pod::PodFacts;
use crate::analysis::support::intervals::Intervals;
use crate::history::{Endpoint, EndpointChange};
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
    /// The UID of every endpoint that was ever ready.
    pub ever_ready: BTreeSet<Option<String>>,
    /// By UID, since when the endpoints that were ready have not been.
    pub unready: HashMap<String, Micros>,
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
    ready: HashSet<Endpoint>,
    all: Gaps,
    nodes: HashMap<String, Gaps>,
    ports: BTreeSet<u16>,
    /// By UID, since when the endpoints that were ready have not been.
    unready: HashMap<String, Micros>,
    was_ever_ready: bool,
    ever_ready: BTreeSet<Option<String>>,
}

impl Tracker {
    pub(super) fn update(&mut self, at: Micros, change: &EndpointChange) {
        self.ports.extend(change.listed.iter().map(|endpoint| endpoint.address.port()));
        self.ready.extend(change.listed.iter().filter(|endpoint| endpoint.ready).cloned());
        self.ever_ready.extend(change.listed.iter().filter(|it| it.ready).map(|it| it.uid.clone()));
        for endpoint in &change.unlisted {
            self.ready.remove(endpoint);
        }
        for changed in change.unlisted.iter().chain(&change.listed).filter(|endpoint| endpoint.ready) {
            if let Some(uid) = &changed.uid {
                self.was_ever_ready = true;
                if self.ready.iter().any(|endpoint| endpoint.uid == changed.uid) {
                    self.unready.remove(uid);
                } else {
                    self.unready.insert(uid.clone(), at);
                }
            }
            if let Some(node) = &changed.node {
                let gaps =
                    self.nodes.entry(node.clone()).or_insert(Gaps { since: Some(-FOR_EVER), closed: Vec::new() });
                gaps.update(at, self.ready.iter().any(|endpoint| endpoint.node == changed.node));
            }
        }
        if self.was_ever_ready {
            self.all.update(at, !self.ready.is_empty());
        }
    }

    pub(super) fn finish(self, pods: &mut [PodFacts]) -> Readiness {
        for pod in pods {
            pod.unready = self.unready.get(&pod.state.uid).copied();
        }
        let node_gaps = self.nodes.into_iter().map(|(node, gaps)| (node, gaps.finish())).collect();
        Readiness {
            gaps: self.all.finish(),
            node_gaps,
            ports: self.ports,
            ever_ready: self.ever_ready,
            unready: self.unready,
        }
    }
}
