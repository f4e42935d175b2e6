//! From the tree of a file to a valid scenario.

mod fields;
mod grpc;
mod hook;
mod http;
mod route;
mod secret;
mod step;
mod target;
mod traffic;

use std::path::Path;
use std::time::Duration;

use fields::{Fields, choice, count, flag, object_name, parsed, positive_duration, scalar, text};
pub use hook::parse_hook;
use secret::Files;
pub use secret::absolute;
pub use traffic::parse_protocol;

use super::units::parse_share;
use super::write::REMOVED;
use super::yaml::{Node, Read};
use super::{Agent, Scenario, Step, Target, Traffic, Warmup, keys, limits};
use crate::model::{Coverage, Gate};

pub fn scenario(root: &Node, default_name: &str, directory: &Path) -> Read<Scenario> {
    if let Some(format) = root.get("format").filter(|format| !matches!(format.scalar(), Some("1" | "1.0"))) {
        return Err(format.mistake("this draingauge reads `format: 1`; a later format needs a newer draingauge"));
    }
    let fields = Fields::of(root, &keys::SCENARIO)?;
    if let Some(removed) = root.find(REMOVED) {
        return Err(
            removed.mistake("this value was removed when the run was stored; put it back, or use `{env: NAME}`")
        );
    }
    let files = Files::new(directory);
    let target = fields.read("target", |node| target::target(node, &files))?.unwrap_or(Target::None);
    let traffic = match items(fields, "traffic", limits::TRAFFIC)? {
        Some(items) => traffic::list(items, &target, &files)?,
        None if target == Target::None => {
            return Err(root.mistake("a scenario needs a `target`, as `target: {workload: deployment/web}`"));
        }
        None => traffic::defaults(),
    };
    let steps = match items(fields, "steps", limits::STEPS)? {
        Some(items) => items.iter().map(|item| step::step(item, &target, &files)).collect::<Read<_>>()?,
        None => step::defaults(&target),
    };
    let gates = gates(fields, &traffic, &steps)?;
    if !matches!(target, Target::Cluster(_)) {
        fields.refuse(&["agent"], "is for a workload on a cluster; leave it out")?;
    }
    Ok(Scenario {
        name: fields.read("name", label)?.unwrap_or_else(|| default_name.to_owned()),
        target,
        traffic,
        steps,
        gates,
        require: fields.read("require", require)?.unwrap_or_default(),
        warmup: fields.read("warmup", warmup)?.unwrap_or_default(),
        agent: fields.read("agent", agent)?.unwrap_or_default(),
    })
}

fn items<'a>(fields: Fields<'a>, key: &str, limit: usize) -> Read<Option<&'a [Node]>> {
    fields.read(key, |node| match node.items() {
        [] => Err(node.mistake(format!("`{key}` is empty; add to it, or leave it out for the default"))),
        items if items.len() > limit => {
            Err(items[limit].mistake(format!("`{key}` is longer than the limit of {limit}")))
        }
        items => Ok(items),
    })
}

/// A name for reports.
fn label(node: &Node) -> Read<String> {
    Some(text(node)?)
        .filter(|name| name.chars().count() <= limits::NAME_CHARS)
        .ok_or_else(|| node.mistake(format!("this name is longer than the limit of {} characters", limits::NAME_CHARS)))
}

fn gates(fields: Fields, traffic: &[Traffic], steps: &[Step]) -> Read<Vec<Gate>> {
    let names: Vec<_> = traffic.iter().map(|traffic| traffic.name.as_str()).collect();
    let steps: Vec<_> = steps.iter().map(|step| step.action.facts()).collect();
    let gate = |item: &Node| {
        scalar(item).map_err(|_| item.mistake("a gate is one line, as `failed == 0` or `p99{phase=hook} < 300ms`"))?;
        text(item)?;
        parsed(item, |typed| typed.parse().and_then(|gate: Gate| gate.check(&names, &steps).map(|()| gate)))
    };
    let mut gates = items(fields, "gates", limits::GATES)?.into_iter().flatten().map(gate).collect::<Read<Vec<_>>>()?;
    if fields.read("defaultGates", flag)?.unwrap_or(true) {
        gates.extend(Gate::defaults_beside(&gates));
    } else if gates.is_empty() {
        return Err(fields.mistake("defaultGates", "with no gate, every run would pass; list your own under `gates`"));
    }
    Ok(gates)
}

fn require(node: &Node) -> Read<Vec<Coverage>> {
    let mut required = node.items().iter().map(|item| choice(item, "a kind of coverage")).collect::<Read<Vec<_>>>()?;
    required.sort_unstable();
    required.dedup();
    Ok(required)
}

impl Default for Warmup {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(15), tolerate: 0.0 }
    }
}

fn warmup(node: &Node) -> Read<Warmup> {
    if node.scalar().is_some() {
        return Err(
            node.mistake("warm-up lasts until traffic is clean; write `{timeout: 30s}`, or start with a `wait` step")
        );
    }
    let (fields, default) = (Fields::of(node, &keys::WARMUP)?, Warmup::default());
    Ok(Warmup {
        timeout: fields.read("timeout", positive_duration)?.unwrap_or(default.timeout),
        tolerate: fields.read("tolerate", |node| parsed(node, parse_share))?.unwrap_or(default.tolerate),
    })
}

fn agent(node: &Node) -> Read<Agent> {
    let fields = Fields::of(node, &keys::AGENT)?;
    Ok(Agent {
        network: fields.read("network", |node| choice(node, "a network"))?,
        image: fields.read("image", text)?,
        node: fields.read("node", object_name)?,
        replicas: fields.read("replicas", |node| count(node, 1..=limits::AGENTS))?.map(|count| count as u16),
    })
}
