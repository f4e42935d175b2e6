//! All that can be learnt, and refused, before anything is changed.

mod permissions;
mod refusals;
mod routes;
pub mod wiring;

use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::core::v1::{Namespace, PodSpec, Service};
use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use serde::Deserialize;
use serde_json::{Value, json};

use self::refusals::Proposal;
use self::wiring::Wiring;
use super::api::access::{Access, Connection};
use super::api::call::{call, found};
use super::api::{names, pods};
use super::ingress::{self, Backend};
use super::install::{Installation, load, scaled_objects};
use super::workload::autoscaler::Autoscaler;
use super::workload::{WorkloadApi, patches};
use crate::error::{Error, Result};
use crate::objects::{listed, named, pod_spec};
use crate::scenario::{AgentNetwork, Cluster, Observe, Scenario};

pub struct Survey {
    pub connection: Connection,
    pub run: String,
    pub namespace: String,
    pub owns_namespace: bool,
    pub workload: WorkloadApi,
    /// The workload, with the Services, budgets and autoscalers beside it: live, or one for each manifest.
    pub objects: Vec<Value>,
    /// Missing if the workload already runs.
    pub installation: Option<Installation>,
    pub wiring: Wiring,
    pub agent_network: AgentNetwork,
}

impl Survey {
    pub async fn take(scenario: &Scenario, target: &Cluster, access: &Access) -> Result<Self> {
        let connection = Connection::open(access).await?;
        connection.check_consent(access)?;
        let client = &connection.client;
        let (run, owns_namespace) = (names::new_run(), !target.is_live());
        let namespace = if owns_namespace { format!("draingauge-{run}") } else { live_namespace(client, target) };
        let workload = WorkloadApi::find(client, &namespace, &target.workload).await?;
        permissions::check(client, scenario, target, &workload, &namespace).await?;
        let (installation, objects) = match &target.installer {
            Some(installer) => {
                let planned = Installation::plan(installer, scenario, target, &connection, &namespace, access).await?;
                (Some(planned.0), planned.1)
            }
            None => (None, live_objects(client, &namespace, &workload).await?),
        };
        let wiring = Wiring::of(scenario, target, &objects)?;
        let agent_network = match scenario.agent.network {
            Some(network) => network,
            None if connection.is_kind() && (owns_namespace || admits_host_network(client, &namespace).await) => {
                AgentNetwork::Host
            }
            None => AgentNetwork::Pod,
        };
        if let Some(service) = wiring.service.as_ref().and_then(|name| named(&objects, "Service", name)) {
            routes::check(&scenario.traffic, service, agent_network)?;
        }
        let survey =
            Self { connection, run, namespace, owns_namespace, workload, objects, installation, wiring, agent_network };
        let manifests = owns_namespace.then_some(&survey.objects[..]);
        ingress::check(&survey.connection.client, survey.backend(), manifests, &scenario.traffic).await?;
        if survey.observes(scenario) && survey.connection.nodes.is_empty() {
            return Err(Error::Input(
                "`agent.observe: packets` puts a pod on every node, and you may not list the nodes".into(),
            ));
        }
        let (object, nodes) = (survey.object(), survey.connection.nodes.iter().map(ResourceExt::name_any).collect());
        let overrides = survey.overridden(object, target)? != object["spec"]["template"];
        Proposal {
            scenario,
            target,
            kind: &*survey.workload.kind,
            object,
            overrides,
            autoscaler: survey.autoscaler(),
            nodes,
        }
        .check()?;
        survey.check_held_pods().await?;
        if !survey.connection.is_kind() && !target.images.is_empty() {
            return Err(Error::Input(
                "only kind can be handed images directly. Push them to a registry, and leave out `images` (--image)"
                    .into(),
            ));
        }
        if !survey.connection.is_kind() && load::agent_image(scenario, &survey.connection).is_none() {
            return Err(Error::Input(
                "only kind can be handed the agent's image directly. Write it with `draingauge image`, push it, \
                 and name it with --agent-image or the scenario's agent.image"
                    .into(),
            ));
        }
        Ok(survey)
    }

    pub fn object(&self) -> &Value {
        self.workload.id.among(&self.objects).unwrap_or(&Value::Null)
    }

    pub fn backend(&self) -> Backend {
        let Wiring { service, port, port_name, .. } = self.wiring.clone();
        Backend { namespace: self.namespace.clone(), service: service.unwrap_or_default(), port, port_name }
    }

    /// Whether the run watches the pods' side of its proxied traffic.
    pub fn observes(&self, scenario: &Scenario) -> bool {
        let by_default = self.connection.is_kind() && self.agent_network == AgentNetwork::Host;
        scenario.agent.observe.map_or(by_default, |observe| observe == Observe::Packets)
            && self.wiring.service.is_some()
            && scenario.traffic.iter().any(|traffic| traffic.route.is_proxied() && traffic.payload.head().is_some())
    }

    pub fn autoscaler(&self) -> Option<Autoscaler> {
        Autoscaler::of(self.object(), &self.objects)
    }

    /// The template of `object`, with the scenario's preStop hook and grace period.
    pub fn overridden(&self, object: &Value, target: &Cluster) -> Result<Value> {
        patches::overridden(object, target, &self.wiring.hook_container, self.connection.has_sleep_action())
    }

    pub fn namespaced<K>(&self) -> Api<K>
    where
        K: kube::Resource<Scope = k8s_openapi::NamespaceResourceScope, DynamicType = ()>,
    {
        Api::namespaced(self.connection.client.clone(), &self.namespace)
    }

    /// A pod that is held at an earlier template would be judged for settings that it does not have, and to delete it
    /// could upgrade it for good.
    async fn check_held_pods(&self) -> Result<()> {
        let (workload, object) = (&self.workload, self.object());
        let replicas = workload.kind.replicas(object);
        let is_behind = !self.owns_namespace && replicas.updated < replicas.current;
        let Some(hold) = workload.kind.hold(object).filter(|_| is_behind) else { return Ok(()) };
        // A restart alone changes no setting.
        let is_current = |template: &Value| {
            PodSpec::deserialize(&template["spec"]).ok() == PodSpec::deserialize(pod_spec(object)).ok()
        };
        let mut current = workload.revisions(object).await?;
        current.retain(|revision| is_current(&revision.template));
        let mut behind = workload.pods(object).await?;
        behind.retain(|pod| !pods::revision(pod).is_some_and(|hash| current.iter().any(|it| it.name.ends_with(hash))));
        if behind.is_empty() {
            return Ok(());
        }
        Err(Error::Input(format!(
            "{workload} has pods of an earlier template ({}), because {hold}. They do not have the settings that \
             would be reported. Finish its rollout first, or test its manifests instead",
            listed(behind.iter().map(ResourceExt::name_any))
        )))
    }
}

/// The installer's objects, which need no cluster; or a workload that already runs, with its namespace's Services,
/// disruption budgets and autoscalers.
pub async fn fetch_objects(access: &Access, target: &Cluster) -> Result<Vec<Value>> {
    if let Some(installer) = &target.installer {
        return Ok(scaled_objects(&installer.manifests()?));
    }
    let client = Connection::open(access).await?.client;
    let namespace = live_namespace(&client, target);
    live_objects(&client, &namespace, &WorkloadApi::find(&client, &namespace, &target.workload).await?).await
}

fn live_namespace(client: &Client, target: &Cluster) -> String {
    target.namespace.clone().unwrap_or_else(|| client.default_namespace().into())
}

async fn live_objects(client: &Client, namespace: &str, workload: &WorkloadApi) -> Result<Vec<Value>> {
    let all = ListParams::default();
    let Some(object) = found(workload.get().await)? else {
        let namespaces = Api::<Namespace>::all(client.clone());
        if call("", namespaces.get(namespace)).await.is_err_and(|failure| failure.is(404)) {
            return Err(Error::Input(format!("there is no namespace {namespace}, and so no {workload} in it")));
        }
        let others =
            call("", workload.api.list(&all)).await.map(|others| listed(others.iter().map(ResourceExt::name_any)));
        let choices =
            others.map(|others| format!(". Its {}: {others}", workload.kind.resource().plural)).unwrap_or_default();
        return Err(Error::Input(format!("there is no {workload} in the namespace {namespace}{choices}")));
    };
    if !workload.kind.takes_patches() && workload.pods(&object).await?.is_empty() {
        return Err(Error::Input(format!(
            "no pod's owner references lead to {workload}. Check that its controller runs, and that you may `get` \
             what lies between the two, such as ReplicaSets"
        )));
    }
    let services = call("list the Services", Api::<Service>::namespaced(client.clone(), namespace).list(&all)).await?;
    let mut objects: Vec<_> = [object].into_iter().chain(services.into_iter().map(|service| json!(service))).collect();
    // A user who may not read these can still run.
    let budgets = call("", Api::<PodDisruptionBudget>::namespaced(client.clone(), namespace).list(&all)).await;
    objects.extend(budgets.into_iter().flatten().map(|budget| json!(budget)));
    let autoscalers = call("", Api::<HorizontalPodAutoscaler>::namespaced(client.clone(), namespace).list(&all)).await;
    objects.extend(autoscalers.into_iter().flatten().map(|autoscaler| json!(autoscaler)));
    Ok(objects)
}

async fn admits_host_network(client: &Client, namespace: &str) -> bool {
    call("", Api::<Namespace>::all(client.clone()).get(namespace)).await.is_ok_and(|namespace| {
        namespace.labels().get("pod-security.kubernetes.io/enforce").is_none_or(|level| level == "privileged")
    })
}
