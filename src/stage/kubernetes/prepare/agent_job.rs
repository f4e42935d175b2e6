//! The Indexed Job whose pods are the agents.

use serde_json::{Value, json};

use crate::agent::{SOCKET_FOLDER, image};
use crate::scenario::{Action, AgentNetwork, Scenario};
use crate::stage::kubernetes::api::names::{self, AGENT_LABEL, RUN_LABEL};
use crate::stage::kubernetes::survey::Survey;

const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
/// Only a last resort: an agent leaves by itself soon after its driver has.
const DEADLINE_SECONDS: u32 = 25 * 3600;

pub fn manifest(survey: &Survey, scenario: &Scenario, image: &str, owner: Value) -> Value {
    let replicas = scenario.agent.replicas.unwrap_or(1);
    let on_host = survey.agent_network == AgentNetwork::Host;
    let ours = json!({RUN_LABEL: survey.run, AGENT_LABEL: "true"});
    let mut labels = ours.clone();
    labels["sidecar.istio.io/inject"] = json!("false");
    labels["istio.io/dataplane-mode"] = json!("none");
    labels["kuma.io/sidecar-injection"] = json!("disabled");
    // Reading conntrack takes NET_ADMIN, and a capability takes effect only for root.
    let (user, capabilities) = if on_host { (0, json!(["NET_ADMIN"])) } else { (image::USER, json!([])) };
    let mut spec = json!({
        "restartPolicy": "Never",
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "hostNetwork": on_host,
        "dnsPolicy": if on_host { "ClusterFirstWithHostNet" } else { "ClusterFirst" },
        "securityContext": {"runAsUser": user, "runAsNonRoot": !on_host, "seccompProfile": {"type": "RuntimeDefault"}},
        "topologySpreadConstraints": [{
            "maxSkew": 1,
            "topologyKey": "kubernetes.io/hostname",
            "whenUnsatisfiable": if replicas > 1 { "DoNotSchedule" } else { "ScheduleAnyway" },
            "nodeTaintsPolicy": "Honor",
            "labelSelector": {"matchLabels": ours},
        }],
        "volumes": [{"name": "socket", "emptyDir": {}}],
        "containers": [{
            "name": "agent",
            "image": image,
            "imagePullPolicy": "IfNotPresent",
            "command": ["draingauge", "agent", "serve"],
            "terminationMessagePolicy": "FallbackToLogsOnError",
            // A request gives it a share of a busy node; a limit would stall it.
            "resources": {"requests": {"cpu": "200m", "memory": "64Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"], "add": capabilities},
            },
            "volumeMounts": [{"name": "socket", "mountPath": SOCKET_FOLDER}],
        }],
        "affinity": {"nodeAffinity": placement(survey, scenario)},
    });
    if survey.connection.is_kind() {
        spec["tolerations"] = json!([{"key": CONTROL_PLANE, "operator": "Exists", "effect": "NoSchedule"}]);
    }
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": names::agent_job(&survey.run), "labels": ours, "ownerReferences": [owner]},
        "spec": {
            "completionMode": "Indexed",
            "completions": replicas,
            "parallelism": replicas,
            "backoffLimit": 0,
            "activeDeadlineSeconds": DEADLINE_SECONDS,
            "ttlSecondsAfterFinished": 60,
            "template": {
                "metadata": {
                    "labels": labels,
                    "annotations": {"linkerd.io/inject": "disabled", "consul.hashicorp.com/connect-inject": "false"},
                },
                "spec": spec,
            },
        },
    })
}

fn placement(survey: &Survey, scenario: &Scenario) -> Value {
    let by_name =
        |operator: &str, node: &String| json!({"key": "metadata.name", "operator": operator, "values": [node]});
    let drained = scenario.steps.iter().filter_map(|step| {
        let Action::Drain { node, .. } = &step.action else { return None };
        node.as_ref()
    });
    let chosen = scenario.agent.node.iter().map(|node| by_name("In", node));
    let fields: Vec<_> = chosen.chain(drained.map(|node| by_name("NotIn", node))).collect();
    let linux = json!([{"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]}]);
    let mut affinity = json!({
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": linux, "matchFields": fields}]},
    });
    // No workload runs on kind's control plane, so no step wants to drain it.
    if survey.connection.is_kind() {
        let control_plane = json!({"matchExpressions": [{"key": CONTROL_PLANE, "operator": "Exists"}]});
        affinity["preferredDuringSchedulingIgnoredDuringExecution"] =
            json!([{"weight": 100, "preference": control_plane}]);
    }
    affinity
}
