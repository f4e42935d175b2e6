//! The Indexed Jobs whose pods are the agents and the observers.

use k8s_openapi::api::core::v1::{Node, ResourceQuota};
use kube::ResourceExt;
use kube::api::ListParams;
use serde_json::{Value, json};

use super::agent_patch::merge;
use crate::agent::{SOCKET_FOLDER, image};
use crate::scenario::{Action, AgentNetwork, Scenario};
use crate::stage::kubernetes::api::call::call;
use crate::stage::kubernetes::api::names::{self, AGENT_LABEL, RUN_LABEL};
use crate::stage::kubernetes::survey::Survey;

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
const ARCHITECTURE: &str = "kubernetes.io/arch";
/// Only a last resort: an agent leaves by itself soon after its driver has.
const DEADLINE_SECONDS: u32 = 25 * 3600;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    Send,
    Observe,
}

impl Duty {
    pub fn label(self) -> &'static str {
        match self {
            Self::Send => "true",
            Self::Observe => "observer",
        }
    }

    pub fn job_name(self, run: &str) -> String {
        match self {
            Self::Send => names::agent_job(run),
            Self::Observe => names::observer_job(run),
        }
    }
}

/// What the run's own pods are made from.
pub struct Pods<'a> {
    survey: &'a Survey,
    scenario: &'a Scenario,
    image: &'a str,
    owner: Value,
    needs_limits: bool,
}

impl<'a> Pods<'a> {
    pub async fn new(survey: &'a Survey, scenario: &'a Scenario, image: &'a str, owner: Value) -> Self {
        let is_on_limits = |quota: &Value| {
            let mut limited = quota["spec"]["hard"].as_object().into_iter().flatten();
            quota["kind"] == "ResourceQuota" && limited.any(|(resource, _)| resource.starts_with("limits."))
        };
        let live = call("", survey.namespaced::<ResourceQuota>().list(&ListParams::default())).await;
        // A user who may not read the quotas is likely to be under one.
        let needs_limits = survey.objects.iter().any(is_on_limits)
            || live.map_or(true, |quotas| quotas.iter().any(|quota| is_on_limits(&json!(quota))));
        Self { survey, scenario, image, owner, needs_limits }
    }

    pub fn count(&self, duty: Duty) -> usize {
        match duty {
            Duty::Send => self.scenario.agent.replicas.unwrap_or(1).into(),
            Duty::Observe => self.observed_nodes().count(),
        }
    }

    pub fn job(&self, duty: Duty) -> Value {
        let (run, count) = (&self.survey.run, self.count(duty));
        let ours = json!({RUN_LABEL: run, AGENT_LABEL: duty.label()});
        let mut pod = self.pod(duty, &ours);
        self.scenario.agent.patch.iter().for_each(|patch| merge(&mut pod, patch));
        merge(&mut pod, &json!({"metadata": {"labels": ours}}));
        if duty == Duty::Observe {
            // Where a patch puts the agents is not where the packets are.
            pod["spec"]["nodeSelector"] = json!({});
            pod["spec"]["nodeName"] = Value::Null;
            pod["spec"]["affinity"] = self.one_on_each_node(&ours);
        }
        json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": duty.job_name(run), "labels": ours, "ownerReferences": [self.owner]},
            "spec": {
                "completionMode": "Indexed",
                "completions": count,
                "parallelism": count,
                "backoffLimit": 0,
                "activeDeadlineSeconds": DEADLINE_SECONDS,
                "ttlSecondsAfterFinished": 60,
                "template": pod,
            },
        })
    }

    fn pod(&self, duty: Duty, ours: &Value) -> Value {
        // Reading conntrack takes NET_ADMIN, and packets NET_RAW. A capability takes effect only for root.
        let (capabilities, cpu) = match (duty, self.survey.agent_network) {
            (Duty::Send, AgentNetwork::Pod) => (vec![], "200m"),
            (Duty::Send, AgentNetwork::Host) => (vec!["NET_ADMIN"], "200m"),
            (Duty::Observe, _) => (vec!["NET_RAW"], "50m"),
        };
        let on_host = !capabilities.is_empty();
        let user = if on_host { 0 } else { image::USER };
        let mut spec = json!({
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            "hostNetwork": on_host,
            "dnsPolicy": if on_host { "ClusterFirstWithHostNet" } else { "ClusterFirst" },
            "securityContext": {"runAsUser": user, "runAsNonRoot": !on_host, "seccompProfile": {"type": "RuntimeDefault"}},
            "volumes": [{"name": "socket", "emptyDir": {}}],
            "containers": [{
                "name": "agent",
                "image": self.image,
                "imagePullPolicy": "IfNotPresent",
                "command": ["draingauge", "agent", "serve"],
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "resources": {"requests": {"cpu": cpu, "memory": "64Mi"}},
                "securityContext": {
                    "allowPrivilegeEscalation": false,
                    "readOnlyRootFilesystem": true,
                    "capabilities": {"drop": ["ALL"], "add": capabilities},
                },
                "volumeMounts": [{"name": "socket", "mountPath": SOCKET_FOLDER}],
            }],
        });
        // A request gives it a share of a busy node. A limit can stall it, so it has one only where it must.
        if self.needs_limits {
            let cpu = if duty == Duty::Send { "1" } else { "250m" };
            spec["containers"][0]["resources"]["limits"] = json!({"cpu": cpu, "memory": "256Mi"});
        }
        match duty {
            Duty::Send => merge(&mut spec, &self.placement(ours)),
            Duty::Observe => spec["tolerations"] = json!([{"operator": "Exists"}]),
        }
        let mut labels = ours.clone();
        labels["sidecar.istio.io/inject"] = json!("false");
        labels["istio.io/dataplane-mode"] = json!("none");
        labels["kuma.io/sidecar-injection"] = json!("disabled");
        let annotations = json!({"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false"});
        json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": spec})
    }

    /// An image is taken to be of this binary's architecture, unless no node is. A patch can name another.
    fn architecture(&self) -> Option<&str> {
        let patch = self.scenario.agent.patch.as_ref();
        if let Some(patched) = patch.and_then(|patch| patch["spec"]["nodeSelector"].get(ARCHITECTURE)) {
            return patched.as_str();
        }
        let (own, nodes) = (image::architecture(), &self.survey.connection.nodes);
        let is_there = nodes.iter().any(|node| has_label(node, ARCHITECTURE, own));
        (is_there || (nodes.is_empty() && cfg!(target_os = "linux"))).then_some(own)
    }

    fn placement(&self, ours: &Value) -> Value {
        let drained = self.scenario.steps.iter().filter_map(|step| {
            let Action::Drain { node, .. } = &step.action else { return None };
            node.as_ref()
        });
        let chosen = self.scenario.agent.node.iter().map(|node| by_name("In", node));
        let fields: Vec<_> = chosen.chain(drained.map(|node| by_name("NotIn", node))).collect();
        let linux = json!([{"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]}]);
        let mut spec = json!({
            "affinity": {"nodeAffinity": {
                "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": linux, "matchFields": fields}]},
            }},
            "nodeSelector": self.architecture().map(|architecture| json!({ARCHITECTURE: architecture})),
            "topologySpreadConstraints": [{
                "maxSkew": 1,
                "topologyKey": "kubernetes.io/hostname",
                "whenUnsatisfiable": if self.count(Duty::Send) > 1 { "DoNotSchedule" } else { "ScheduleAnyway" },
                "nodeTaintsPolicy": "Honor",
                "labelSelector": {"matchLabels": ours},
            }],
        });
        // No workload runs on kind's control plane, so no step wants to drain it.
        if self.survey.connection.is_kind() {
            let control_plane = json!({"matchExpressions": [{"key": CONTROL_PLANE, "operator": "Exists"}]});
            spec["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"] =
                json!([{"weight": 100, "preference": control_plane}]);
            spec["tolerations"] = json!([{"key": CONTROL_PLANE, "operator": "Exists", "effect": "NoSchedule"}]);
        }
        spec
    }

    /// Those that can run the image now.
    fn observed_nodes(&self) -> impl Iterator<Item = &Node> {
        let is_ready = |node: &Node| {
            let mut conditions = node.status.iter().filter_map(|status| status.conditions.as_ref()).flatten();
            conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
        };
        let architecture = self.architecture();
        self.survey.connection.nodes.iter().filter(move |node| {
            is_ready(node)
                && has_label(node, "kubernetes.io/os", "linux")
                && architecture.is_none_or(|architecture| has_label(node, ARCHITECTURE, architecture))
        })
    }

    fn one_on_each_node(&self, ours: &Value) -> Value {
        let terms: Vec<_> =
            self.observed_nodes().map(|node| json!({"matchFields": [by_name("In", &node.name_any())]})).collect();
        let apart = json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": ours}});
        json!({
            "nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}},
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]},
        })
    }
}

fn has_label(node: &Node, key: &str, value: &str) -> bool {
    node.labels().get(key).is_some_and(|label| label == value)
}

fn by_name(operator: &str, node: &str) -> Value {
    json!({"key": "metadata.name", "operator": operator, "values": [node]})
}
