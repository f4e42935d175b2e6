//! The `agent` section: the pods that send the traffic on a cluster.

use serde_json::{Value, json};
use strum::{Display, EnumIter, EnumString};

use super::fields::{Fields, choice, count, object_name, text};
use super::keys::Shape::{Choice, Count, Text};
use super::keys::{Section, public};
use super::limits;
use super::store::present;
use super::yaml::{Node, Read};
use crate::model::suggest::names;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Agent {
    /// By default `host` on kind, and `pod` elsewhere.
    pub network: Option<AgentNetwork>,
    pub image: Option<String>,
    /// The node to run on; by default one that no step drains.
    pub node: Option<String>,
    /// By default one. Several are spread over nodes and split the traffic.
    pub replicas: Option<u16>,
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
        })
    }

    pub(super) fn write(&self) -> Value {
        let Self { network, image, node, replicas } = self;
        let network = network.map(|network| network.to_string());
        present(json!({"network": network, "image": image, "node": node, "replicas": replicas}))
    }
}
