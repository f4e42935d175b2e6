//! Every key of a scenario, once. The reader takes no others, and the JSON Schema is made from the same tables.

mod step;
mod target;
mod traffic;

use Shape::{Any, Choice, Count, Duration, List, Map, Named, Number, Text, Words};
pub use step::{DELETE, DRAIN, EVICT, EXEC, HTTP, ROLLOUT, SCALE, STEP};
pub use target::{EXEC_HOOK, HOOK, HTTP_GET, SLEEP, TARGET};
pub use traffic::{POOL, ROUTE, TLS, TRAFFIC};

use super::AgentNetwork;
use super::suggest::{names, nearest};
use crate::model::Coverage;

pub struct Section {
    /// As in "a key of a traffic".
    pub name: &'static str,
    pub keys: &'static [Key],
}

/// Its name, what it takes, and what it means.
pub struct Key(pub &'static str, pub Shape, pub &'static str);

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    /// Text, with what an editor should offer.
    Words(&'static [&'static str]),
    Flag,
    Count,
    /// With or without a unit.
    Number,
    Duration,
    Choice(fn() -> Vec<String>),
    Json,
    Map(&'static Section),
    /// A mapping whose keys the user chooses.
    Named(&'static Shape),
    /// A list, or its one item.
    List(&'static Shape),
    Any(&'static [Shape]),
}

const SECRET: Shape = Any(&[Text, Map(&SOURCE)]);
const HEADERS: Shape = List(&Any(&[Named(&SECRET), Text]));
const COMMAND: Shape = List(&Text);

pub static SCENARIO: Section = Section {
    name: "a scenario",
    keys: &[
        Key("format", Count, "The version of the scenario format: 1."),
        Key("name", Text, "The run's name in reports. Default: the file's name."),
        Key("target", Any(&[Map(&TARGET), Text]), "What is stopped. With none, traffic to URLs is only measured."),
        Key("traffic", List(&Map(&TRAFFIC)), "What is sent. Default: fresh and pooled HTTP/1.1."),
        Key(
            "steps",
            List(&Any(&[Map(&STEP), Words(&["rollout", "delete", "evict", "drain"])])),
            "What is done while traffic runs. Default: one rollout.",
        ),
        Key(
            "gates",
            List(&Text),
            "What must hold, beside failed == 0, streamsCut == 0, killed == 0 and crashed == 0. A gate on one of those measures replaces its default.",
        ),
        Key("defaultGates", Shape::Flag, "false leaves only the gates that the scenario lists. Default: true."),
        Key("require", List(&Choice(names::<Coverage>)), "Coverage without which the run is inconclusive."),
        Key("warmup", Map(&WARMUP), "How traffic must come clean before the first step."),
        Key("agent", Map(&AGENT), "The pods that send the traffic on a cluster."),
    ],
};

pub static SOURCE: Section = Section {
    name: "a value from elsewhere",
    keys: &[
        Key("env", Text, "The environment variable that holds the value."),
        Key("file", Text, "The file that holds the value, relative to the scenario."),
        Key("prefix", Text, "Text to put before it, as \"Bearer \"."),
    ],
};

pub static WARMUP: Section = Section {
    name: "`warmup`",
    keys: &[
        Key("timeout", Duration, "How long a traffic that fails may take to come clean. Default: 15s."),
        Key("tolerate", Number, "The share of requests that may fail in a clean stretch, as 1%. Default: none."),
    ],
};

pub static AGENT: Section = Section {
    name: "`agent`",
    keys: &[
        Key(
            "network",
            Choice(names::<AgentNetwork>),
            "host names the pod behind every connection; pod needs no privilege. Default: host on kind, and pod elsewhere.",
        ),
        Key("image", Text, "A pushed image of draingauge, for clusters other than kind."),
        Key("node", Text, "The node to run on. Default: one that no step drains."),
        Key("replicas", Count, "How many agents share the traffic. Default: 1."),
    ],
};

pub static SECTIONS: [&Section; 21] = [
    &SCENARIO, &TARGET, &HOOK, &SLEEP, &EXEC_HOOK, &HTTP_GET, &TRAFFIC, &ROUTE, &POOL, &TLS, &SOURCE, &STEP, &ROLLOUT,
    &DELETE, &EVICT, &DRAIN, &SCALE, &EXEC, &HTTP, &WARMUP, &AGENT,
];

impl Section {
    pub fn names(&self) -> Vec<&'static str> {
        self.keys.iter().map(|key| key.0).collect()
    }
}

/// Whether what stands under this key may be a secret.
pub fn is_secret(key: &str) -> bool {
    matches!(
        key,
        "headers"
            | "httpHeaders"
            | "body"
            | "message"
            | "env"
            | "key"
            | "prefix"
            | "url"
            | "exec"
            | "http"
            | "command"
            | "patch"
    )
}

fn every_name() -> impl Iterator<Item = &'static str> {
    let of_manifests = ["apiVersion", "kind", "metadata", "items"];
    SECTIONS.iter().flat_map(|section| section.keys).map(|key| key.0).chain(of_manifests)
}

/// Whether an error may show the value of this key.
pub fn is_public(key: &str) -> bool {
    !is_secret(key) && every_name().any(|name| name == key)
}

pub fn is_slip_for_public(key: &str) -> bool {
    !key.to_lowercase().starts_with("x-") && nearest(key, every_name()).is_some_and(is_public)
}
