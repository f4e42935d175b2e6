//! The hook and grace period that a target has, and a scenario with others.

use serde_json::Value;

use crate::advice::Container;
use crate::error::{Error, Result};
use crate::model::{DEFAULT_GRACE, Hook, Micros, duration, micros};
use crate::objects::{handler_kind, items, named_grace, pod_spec};
use crate::redact;
use crate::scenario::{Cluster, Scenario, Target};
use crate::stage::kubernetes::{Access, Wiring, fetch_objects};

/// With the scenario's own overrides.
#[derive(Debug, Clone, PartialEq)]
pub struct Current {
    /// A worker has none, and so no routing to outlast.
    pub has_port: bool,
    pub hook: Hook,
    pub grace: Micros,
    /// The one that takes the hook, without the scenario's `preStop`. Missing on the local stage.
    pub container: Option<Container>,
    /// The spec of the workload's pods, with no override. Null on the local stage.
    pub pod: Value,
}

impl Current {
    pub async fn of(scenario: &Scenario, access: &Access) -> Result<Self> {
        scenario.learn_secrets();
        match &scenario.target {
            Target::None => {
                Err(Error::Input("the scenario has no target, and so no settings to try. Give it one".into()))
            }
            Target::Local(local) => Ok(Self {
                has_port: scenario.needs_port(),
                hook: local.pre_stop.clone(),
                grace: micros(local.grace),
                container: None,
                pod: Value::Null,
            }),
            Target::Cluster(cluster) => {
                let objects = fetch_objects(access, cluster).await?;
                Self::among(cluster, &Wiring::of(scenario, cluster, &objects)?, &objects)
            }
        }
    }

    fn among(cluster: &Cluster, wiring: &Wiring, objects: &[Value]) -> Result<Self> {
        objects.iter().for_each(redact::learn_object);
        let name = wiring.hook_container.clone();
        let pods: Vec<_> = cluster.patch.iter().chain(cluster.workload.among(objects)).map(pod_spec).collect();
        let within = |list: &str| -> Vec<&Value> {
            pods.iter().flat_map(|pod| items(&pod[list])).filter(|container| container["name"] == name).collect()
        };
        let native_sidecar = !within("initContainers").is_empty();
        let list = if native_sidecar { "initContainers" } else { "containers" };
        let handlers = || within(list).into_iter().filter_map(|container| container.pointer("/lifecycle/preStop"));
        let hook = handlers().next().map_or(Hook::None, Hook::of_handler);
        let other_handlers = within(list).into_iter().filter_map(handler_kind).map(String::from).collect();
        let in_effect = if hook == Hook::Sleep(0) { Hook::None } else { hook.clone() };
        let grace = pods.iter().copied().find_map(named_grace).unwrap_or(DEFAULT_GRACE);
        Ok(Self {
            has_port: wiring.service.is_some(),
            hook: cluster.pre_stop.clone().unwrap_or(in_effect),
            grace: cluster.grace.map_or(grace, micros),
            container: Some(Container { name, native_sidecar, hook, other_handlers }),
            pod: cluster.workload.among(objects).map(pod_spec).cloned().unwrap_or_default(),
        })
    }
}

pub fn with(scenario: &Scenario, hook: Option<&Hook>, grace: Option<Micros>) -> Scenario {
    let (mut scenario, grace) = (scenario.clone(), grace.map(duration));
    match &mut scenario.target {
        Target::Cluster(cluster) => {
            cluster.pre_stop = hook.cloned().or(cluster.pre_stop.take());
            cluster.grace = grace.or(cluster.grace);
        }
        Target::Local(local) => {
            local.pre_stop = hook.unwrap_or(&local.pre_stop).clone();
            local.grace = grace.unwrap_or(local.grace);
        }
        Target::None => {}
    }
    scenario
}

/// A deletion with a grace period of its own would ignore the one that is being tried.
pub fn check_grace_applies(scenario: &Scenario) -> Result<()> {
    match scenario.steps.iter().find(|step| step.action.grace().is_some()) {
        Some(step) => Err(Error::Input(format!(
            "the step `{}` sets a grace period of its own, so no other would be tried. Remove its `grace` or `force`",
            step.action
        ))),
        None => Ok(()),
    }
}
