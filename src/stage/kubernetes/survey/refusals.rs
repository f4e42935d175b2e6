//! Scenarios that would not test what they say, or would do harm that cannot be undone.

use serde_json::Value;

use crate::error::{Error, Result};
use crate::objects::listed;
use crate::scenario::{Action, Cluster, Installer, Rollout, Scenario};
use crate::stage::kubernetes::workload::autoscaler::Autoscaler;
use crate::stage::kubernetes::workload::{Hold, Kind};

pub struct Proposal<'a> {
    pub scenario: &'a Scenario,
    pub target: &'a Cluster,
    pub kind: &'a dyn Kind,
    /// The workload, before any change.
    pub object: &'a Value,
    /// Whether the scenario's hook or grace period differs from the workload's.
    pub overrides: bool,
    pub autoscaler: Option<Autoscaler>,
    /// Empty if they cannot be listed.
    pub nodes: Vec<String>,
}

impl Proposal<'_> {
    pub fn check(&self) -> Result<()> {
        let step = |action| Some(format!("the step `{action}` {}", self.step(action)?));
        let refusal = (self.replicas())
            .or_else(|| self.custom_settings())
            .or_else(|| self.settings())
            .or_else(|| self.volumes())
            .or_else(|| self.agent_node())
            .or_else(|| self.scenario.steps.iter().map(|step| &step.action).find_map(step));
        refusal.map_or(Ok(()), |refusal| Err(Error::Input(refusal)))
    }

    fn desired(&self) -> u64 {
        self.kind.replicas(self.object).desired
    }

    /// The workload's own, or that of the target's patch.
    fn hold(&self) -> Option<Hold> {
        self.target.patch.iter().chain([self.object]).find_map(|object| self.kind.hold(object))
    }

    fn is_unknown(&self, node: &String) -> bool {
        !self.nodes.is_empty() && !self.nodes.contains(node)
    }

    fn replicas(&self) -> Option<String> {
        let workload = &self.target.workload;
        if !self.kind.is_per_node() && self.desired() == 0 {
            return Some(format!("{workload} has no replicas. Scale it up first"));
        }
        let patched = self.target.patch.as_ref()?["spec"]["replicas"].as_u64()?;
        let Autoscaler { least, most } = self.autoscaler.filter(|autoscaler| !autoscaler.allows(patched))?;
        Some(format!(
            "the patch sets the replicas of {workload} to {patched}, and its autoscaler keeps {least} to {most}. \
             Choose a count in that range, or remove the autoscaler"
        ))
    }

    /// Only its manifest can be changed, before it is applied.
    fn custom_settings(&self) -> Option<String> {
        let is_manifest = matches!(self.target.installer, Some(Installer::Manifests { .. }));
        let needs_patch = self.target.patch.is_some() || (self.overrides && !is_manifest);
        (needs_patch && !self.kind.takes_patches()).then(|| {
            format!(
                "`preStop`, `grace` and `patch` cannot be set on {}, whose spec is its controller's own. Change it \
                 yourself, or test its manifests, in which `preStop` and `grace` can be set",
                self.target.workload
            )
        })
    }

    /// Pods that a team holds back are not ours to replace. In a namespace of the run's own, they are.
    fn settings(&self) -> Option<String> {
        let hold = self.hold().filter(|_| self.target.is_live() && (self.overrides || self.target.patch.is_some()))?;
        Some(format!(
            "another hook, grace period or patch would not reach every pod of {}: {hold}. \
             Test its manifests instead, or let it roll out first",
            self.target.workload
        ))
    }

    /// Scaling up counts too, since it is undone by scaling down.
    fn volumes(&self) -> Option<String> {
        let mut patches: Vec<_> = self.target.patch.iter().cloned().collect();
        for step in &self.scenario.steps {
            if let Action::Rollout(Rollout::Patch(patch)) = &step.action {
                patches.push(patch.clone());
            } else if let Action::Scale { replicas } = step.action {
                patches.push(self.kind.scale(replicas));
            }
        }
        let differs =
            |patch: &Value, field| patch["spec"].get(field).is_some_and(|it| *it != self.object["spec"][field]);
        let scales = patches.iter().any(|patch| differs(patch, "replicas") || differs(patch, "ordinals"));
        let deletes = patches.iter().chain([self.object]).any(|object| self.kind.scaling_deletes_volumes(object));
        let has_volumes = !self.object["spec"]["volumeClaimTemplates"][0].is_null();
        (self.target.is_live() && scales && deletes && has_volumes).then(|| {
            format!(
                "to scale {}, or to scale it back afterwards, would delete its volumes: its \
                 persistentVolumeClaimRetentionPolicy has `whenScaled: Delete`. Use `delete` or `rollout`, \
                 or test its manifests instead",
                self.target.workload
            )
        })
    }

    fn agent_node(&self) -> Option<String> {
        let node = self.scenario.agent.node.as_ref().filter(|node| self.is_unknown(node))?;
        Some(format!("agent.node: there is no node {node}. There are: {}", listed(&self.nodes)))
    }

    fn step(&self, action: &Action) -> Option<String> {
        let (is_per_node, kind) = (self.kind.is_per_node(), &self.target.workload.kind);
        match action {
            Action::Rollout(rollout) => self.rollout(rollout),
            Action::Scale { .. } => (!self.kind.has_scale())
                .then(|| format!("cannot work: {kind} has no scale subresource. Use `delete`, `evict` or `await`")),
            Action::Upgrade(_) | Action::Rollback => (self.overrides || self.target.patch.is_some()).then(|| {
                "would not test the chart's own settings beside `preStop`, `grace` or `patch`. Set those in its \
                 values; `sweep --variant` takes values files"
                    .into()
            }),
            Action::Drain { .. } if is_per_node => Some(format!("would skip a {kind}'s pods. Use `evict`")),
            Action::Drain { node: Some(node), .. } if self.is_unknown(node) => {
                Some(format!("names no node. There are: {}", listed(&self.nodes)))
            }
            Action::Drain { node, .. } => (self.nodes.len() == 1
                || (node.is_some() && *node == self.scenario.agent.node))
                .then(|| "would take the agent's node. It needs a cluster with another node for the agent".into()),
            Action::Delete { .. }
            | Action::Evict { .. }
            | Action::Wait(_)
            | Action::Exec { .. }
            | Action::Http { .. }
            | Action::Await => None,
        }
    }

    fn rollout(&self, rollout: &Rollout) -> Option<String> {
        let (workload, desired) = (&self.target.workload, self.desired());
        let patch = if let Rollout::Patch(patch) = rollout { patch } else { &Value::Null };
        let mut holds = self.hold().into_iter().chain(self.kind.hold(patch));
        if let Some(hold) = holds.find(|hold| hold.pods(desired) == desired) {
            return Some(format!("would stop no pod of {workload}: {hold}. Use `delete`"));
        }
        // The hold would come back together with the template, and keep the pods as the run left them.
        let hold = self.hold().filter(|hold| self.target.is_live() && patch["spec"].get(hold.field()).is_some())?;
        Some(format!("could not be undone on every pod of {workload}: {hold}. Leave {} out of the patch", hold.field()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::scenario::Target;

    /// `rest` goes on from inside `target`, for a workload of three replicas that already runs.
    fn refusal(kind: &str, mut spec: Value, rest: &str) -> Option<String> {
        let text = format!("target:\n  workload: {kind}/web\n{rest}");
        let scenario = Scenario::parse("web", &text, std::path::Path::new(".")).unwrap();
        let Target::Cluster(target) = &scenario.target else { panic!("not a cluster") };
        (spec["replicas"], spec["volumeClaimTemplates"]) = (json!(3), json!([{}]));
        let (object, autoscaler) = (&json!({"spec": spec}), Some(Autoscaler { least: 2, most: 6 }));
        let overrides = target.has_overrides();
        let kind = &*crate::stage::kubernetes::workload::built_in(&target.workload.kind).unwrap();
        let proposal = Proposal { scenario: &scenario, target, kind, object, overrides, autoscaler, nodes: Vec::new() };
        proposal.check().err().map(|error| error.to_string())
    }

    fn partition(partition: u64) -> Value {
        json!({"updateStrategy": {"rollingUpdate": {"partition": partition}}})
    }

    #[test]
    fn settings_that_would_miss_a_pod_are_refused() {
        let on_delete = json!({"updateStrategy": {"type": "OnDelete"}});
        for (kind, spec, why) in [
            ("sts", partition(1), "partition of 1"),
            ("sts", on_delete.clone(), "OnDelete"),
            ("ds", on_delete, "OnDelete"),
            ("deploy", json!({"paused": true}), "paused"),
        ] {
            assert!(refusal(kind, spec.clone(), "  preStop: none\nsteps: [delete]").unwrap().contains(why));
            let held_by_patch = format!("  patch: {}\nsteps: [delete]", json!({"spec": spec}));
            assert!(refusal(kind, json!({}), &held_by_patch).unwrap().contains(why));
            assert_eq!(refusal(kind, spec, "steps: [delete]"), None);
        }
        assert_eq!(refusal("sts", partition(0), "  preStop: none"), None);
    }

    #[test]
    fn a_rollout_must_stop_a_pod_and_be_undone_on_each() {
        assert_eq!(refusal("sts", partition(2), "steps: [rollout]"), None);
        assert!(refusal("sts", partition(3), "steps: [rollout]").unwrap().contains("would stop no pod"));
        let patch = |mut spec: Value| {
            spec["template"] = json!({"spec": {"terminationGracePeriodSeconds": 9}});
            format!("steps: [rollout: {}]", json!({"patch": {"spec": spec}}))
        };
        assert!(refusal("deploy", json!({}), &patch(json!({"paused": true}))).unwrap().contains("would stop no pod"));
        assert!(refusal("sts", partition(2), &patch(partition(0))).unwrap().contains("could not be undone"));
    }

    #[test]
    fn nothing_scales_a_stateful_set_that_would_delete_its_volumes() {
        let policy = |when: &str| json!({"persistentVolumeClaimRetentionPolicy": {"whenScaled": when}});
        for scaling in [
            "steps: [scale: {replicas: 2}]",
            "steps: [scale: {replicas: 4}]",
            "  patch: {spec: {replicas: 2}}",
            "steps: [rollout: {patch: {spec: {ordinals: {start: 1}, template: {spec: {hostname: web}}}}}]",
        ] {
            assert!(refusal("sts", policy("Delete"), scaling).unwrap().contains("delete its volumes"), "{scaling}");
            assert_eq!(refusal("sts", policy("Retain"), scaling), None);
        }
        let set_by_patch = format!("  patch: {}\nsteps: [scale: {{replicas: 2}}]", json!({"spec": policy("Delete")}));
        assert!(refusal("sts", policy("Retain"), &set_by_patch).is_some());
        assert_eq!(refusal("sts", policy("Delete"), "steps: [rollout, delete]"), None);
    }

    #[test]
    fn a_count_that_the_autoscaler_would_not_keep_is_refused() {
        assert!(refusal("deploy", json!({}), "  patch: {spec: {replicas: 1}}").unwrap().contains("keeps 2 to 6"));
        assert_eq!(refusal("deploy", json!({}), "  patch: {spec: {replicas: 2}}"), None);
    }
}
