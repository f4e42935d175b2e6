//! The `agent` section: the pods that send the traffic on a cluster.

use serde_json::{Value, json};
use strum::{Display, EnumIter, EnumString};

use super::fields::{Fields, choice, count, object_name, text};
use super::keys::Shape::{Choice, Count, Json, Text};
use super::keys::{Section, public, secret};
use super::limits;
use super::store::{Store, present};
use super::yaml::{Node, Read};
use crate::model::suggest::names;
use crate::objects::items;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Agent {
    /// By default `host` on kind, and `pod` elsewhere.
    pub network: Option<AgentNetwork>,
    pub image: Option<String>,
    /// The node to run on; by default one that no step drains.
    pub node: Option<String>,
    /// By default one. Several are spread over nodes and split the traffic.
    pub replicas: Option<u16>,
    /// By default `packets` on kind if the agent is on the host's network, and otherwise `none`.
    pub observe: Option<Observe>,
    /// Merged into the agents' and the observers' pods.
    pub patch: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Observe {
    Packets,
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Display, EnumIter, EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum AgentNetwork {
    Host,
    Pod,
}

pub static AGENT: Section = Section {
    name: "`agent`",
    keys: &[
        public(
            "network",
            Choice(names::<AgentNetwork>),
            "host names the pod behind every connection; pod needs no privilege. Default: host on kind, and pod elsewhere.",
        ),
        public("image", Text, "A pushed image of draingauge, for clusters other than kind."),
        public("node", Text, "The node to run on. Default: one that no step drains."),
        public("replicas", Count, "How many agents share the traffic. Default: 1."),
        public(
            "observe",
            Choice(names::<Observe>),
            "packets names the pod behind each proxied request, from a privileged pod on every node. Default: packets on kind with the host network, and otherwise none.",
        ),
        secret("patch", Json, "Merged into the agent's pod, as {spec: {tolerations: [...]}}."),
    ],
};

impl Agent {
    pub(super) fn read(node: &Node) -> Read<Self> {
        let fields = Fields::of(node, &AGENT)?;
        Ok(Self {
            network: fields.read("network", |node| choice(node, "a network"))?,
            image: fields.read("image", text)?,
            node: fields.read("node", object_name)?,
            replicas: fields.read("replicas", |node| count(node, 1..=limits::AGENTS))?.map(|count| count as u16),
            observe: fields.read("observe", |node| choice(node, "a thing to observe"))?,
            patch: fields.read("patch", patch)?,
        })
    }

    pub(super) fn write(&self, store: &mut Store) -> Value {
        let Self { network, image, node, replicas, observe, patch } = self;
        let (observe, patch) = (observe.map(|it| it.to_string()), patch.as_ref().map(|patch| store.object(patch)));
        let network = network.map(|network| network.to_string());
        present(
            json!({"network": network, "image": image, "node": node, "replicas": replicas, "observe": observe, "patch": patch}),
        )
    }
}

fn patch(node: &Node) -> Read<Value> {
    let patch = node.to_kubernetes();
    let is_of_a_pod =
        |(key, value): (&String, &Value)| matches!(key.as_str(), "metadata" | "spec") && value.is_object();
    if !patch.as_object().is_some_and(|keys| keys.iter().all(is_of_a_pod)) {
        return Err(
            node.mistake("a patch of the agent's pod reads `{metadata: {labels: ...}, spec: {tolerations: ...}}`")
        );
    }
    if items(&patch["spec"]["containers"]).iter().any(|it| it["name"] != "agent" && it["image"].is_null()) {
        return Err(node.mistake("the agent's container is called `agent`; write `containers: [{name: agent, ...}]`"));
    }
    Ok(patch)
}
