//! All that can be learnt, and refused, before anything is changed.

use k8s_openapi::api::core::v1::{Namespace, Service};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::{ApiResource, ListParams};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};

use super::access::{Access, Connection};
use super::call::{call, found};
use super::wiring::{Wiring, listed};
use super::workload::{self, WorkloadApi};
use super::{namespace, permissions};
use crate::error::{Error, Result};
use crate::objects::named;
use crate::scenario::{Action, AgentNetwork, Cluster, Route, Scenario, Workload, WorkloadKind};

pub struct Survey {
    pub connection: Connection,
    pub run: String,
    pub namespace: String,
    pub owns_namespace: bool,
    pub workload: Workload,
    /// The workload, with the Services and budgets beside it: live, or as the manifests have them.
    pub objects: Vec<Value>,
    /// For each manifest.
    pub resources: Vec<ApiResource>,
    pub wiring: Wiring,
    pub agent_network: AgentNetwork,
}

impl Survey {
    pub fn has_own_namespace(target: &Cluster) -> bool {
        !target.manifests.is_empty()
    }

    pub async fn take(scenario: &Scenario, target: &Cluster, access: &Access) -> Result<Self> {
        let connection = Connection::open(access).await?;
        connection.check_consent(access)?;
        let client = &connection.client;
        let run: String = std::iter::repeat_with(|| fastrand::digit(36)).take(8).collect();
        let owns_namespace = Self::has_own_namespace(target);
        let namespace = if owns_namespace { format!("draingauge-{run}") } else { live_namespace(client, target) };
        permissions::check(client, scenario, target, &namespace).await?;
        let objects = match owns_namespace {
            true => target.objects(),
            false => live_objects(client, &namespace, &target.workload).await?,
        };
        let wiring = Wiring::find(target, &objects)?;
        let resources = namespace::resolve(client, &target.manifests).await?;
        let agent_network = match scenario.agent.network {
            Some(network) => network,
            None if connection.is_kind() && (owns_namespace || admits_host_network(client, &namespace).await) => {
                AgentNetwork::Host
            }
            None => AgentNetwork::Pod,
        };
        let workload = target.workload.clone();
        let survey =
            Self { connection, run, namespace, owns_namespace, workload, objects, resources, wiring, agent_network };
        survey.check_routes(scenario)?;
        survey.check_steps(scenario, target)?;
        if !survey.connection.is_kind() && scenario.agent.image.is_none() {
            return Err(Error::Input(
                "only kind can be handed the agent's image directly. Write it with `draingauge image`, push it, \
                 and name it with --agent-image or the scenario's agent.image"
                    .into(),
            ));
        }
        Ok(survey)
    }

    pub fn object(&self) -> &Value {
        self.workload.among(&self.objects).unwrap_or(&Value::Null)
    }

    pub fn service(&self) -> &Value {
        named(&self.objects, "Service", &self.wiring.service).unwrap_or(&Value::Null)
    }

    pub fn api(&self) -> WorkloadApi {
        WorkloadApi::new(&self.connection.client, &self.namespace, &self.workload)
    }

    pub fn namespaced<K>(&self) -> Api<K>
    where
        K: kube::Resource<Scope = k8s_openapi::NamespaceResourceScope, DynamicType = ()>,
    {
        Api::namespaced(self.connection.client.clone(), &self.namespace)
    }

    fn check_routes(&self, scenario: &Scenario) -> Result<()> {
        let has_node_port = matches!(self.service()["spec"]["type"].as_str(), Some("NodePort" | "LoadBalancer"));
        for traffic in &scenario.traffic {
            let problem = match (&traffic.route, self.wiring.headless) {
                (Route::Service, true) => "is headless. Set `route: headless`, or `route: endpoints`",
                (Route::Headless(_), false) => "is not headless. Set `route: service`, or name a headless Service",
                (Route::Nodeport, _) if !has_node_port => "has no node port. Give it `type: NodePort`",
                _ => continue,
            };
            let (name, service) = (&traffic.name, &self.wiring.service);
            return Err(Error::Input(format!("the traffic {name} has no route: the Service {service} {problem}")));
        }
        Ok(())
    }

    fn check_steps(&self, scenario: &Scenario, target: &Cluster) -> Result<()> {
        let (workload, frozen) = (&self.workload, workload::frozen(self.object()));
        let is_daemon_set = workload.kind == WorkloadKind::DaemonSet;
        let nodes: Vec<_> = self.connection.nodes.iter().map(ResourceExt::name_any).collect();
        let unknown = |node: &String| !nodes.is_empty() && !nodes.contains(node);
        if let Some(why) = frozen.filter(|_| !self.owns_namespace && target.has_overrides()) {
            return Err(Error::Input(format!("another hook or grace would not reach the pods of {workload}: {why}")));
        }
        if !is_daemon_set && workload::desired(self.object()) == 0 {
            return Err(Error::Input(format!("{workload} has no replicas. Scale it up first")));
        }
        if let Some(node) = scenario.agent.node.as_ref().filter(|node| unknown(node)) {
            return Err(Error::Input(format!("agent.node: there is no node {node}. There are: {}", listed(&nodes))));
        }
        for step in &scenario.steps {
            let problem = match (&step.action, frozen) {
                (Action::Rollout(_), Some(why)) => format!("would stop no pod of {workload}: {why}. Use `delete`"),
                (Action::Scale { .. }, _) if is_daemon_set => "cannot work: a DaemonSet has no replicas".into(),
                (Action::Drain { .. }, _) if is_daemon_set => "would skip a DaemonSet's pods. Use `evict`".into(),
                (Action::Drain { node: Some(node), .. }, _) if unknown(node) => {
                    format!("names no node. There are: {}", listed(&nodes))
                }
                (Action::Drain { node, .. }, _)
                    if nodes.len() == 1 || (node.is_some() && *node == scenario.agent.node) =>
                {
                    "would take the agent's node. It needs a cluster with another node for the agent".into()
                }
                _ => continue,
            };
            return Err(Error::Input(format!("the step `{}` {problem}", step.action)));
        }
        Ok(())
    }
}

/// The manifests' objects, which need no cluster; or a workload that already runs, with its namespace's Services and
/// disruption budgets.
pub async fn fetch_objects(access: &Access, target: &Cluster) -> Result<Vec<Value>> {
    if Survey::has_own_namespace(target) {
        return Ok(target.objects());
    }
    let client = Connection::open(access).await?.client;
    live_objects(&client, &live_namespace(&client, target), &target.workload).await
}

fn live_namespace(client: &Client, target: &Cluster) -> String {
    target.namespace.clone().unwrap_or_else(|| client.default_namespace().into())
}

async fn live_objects(client: &Client, namespace: &str, workload: &Workload) -> Result<Vec<Value>> {
    let (api, all) = (WorkloadApi::new(client, namespace, workload), ListParams::default());
    let Some(object) = found(api.get().await)? else {
        let namespaces = Api::<Namespace>::all(client.clone());
        if call("", namespaces.get(namespace)).await.is_err_and(|failure| failure.is(404)) {
            return Err(Error::Input(format!("there is no namespace {namespace}, and so no {workload} in it")));
        }
        let others = call("", api.api.list(&all)).await.map(|others| listed(others.iter().map(ResourceExt::name_any)));
        let choices = others.map(|others| format!(". Its {}s: {others}", workload.kind)).unwrap_or_default();
        return Err(Error::Input(format!("there is no {workload} in the namespace {namespace}{choices}")));
    };
    let services = call("list the Services", Api::<Service>::namespaced(client.clone(), namespace).list(&all)).await?;
    // They only sharpen the warnings, so a user who may not read them can still run.
    let budgets = call("", Api::<PodDisruptionBudget>::namespaced(client.clone(), namespace).list(&all)).await;
    let budgets = budgets.into_iter().flatten().map(|budget| json!(budget));
    Ok([object].into_iter().chain(services.into_iter().map(|service| json!(service))).chain(budgets).collect())
}

async fn admits_host_network(client: &Client, namespace: &str) -> bool {
    call("", Api::<Namespace>::all(client.clone()).get(namespace)).await.is_ok_and(|namespace| {
        namespace.labels().get("pod-security.kubernetes.io/enforce").is_none_or(|level| level == "privileged")
    })
}
