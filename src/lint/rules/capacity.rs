//! Rules about how many pods stay while others stop.

use serde_json::Value;

use crate::lint::object::Object;
use crate::lint::subject::{Kind, Subject};
use crate::lint::{Flaw, Rule};
use crate::model::WorkloadKind;

const SURGE: &str = "`strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}`";

/// A count, or a percentage of `total` before it is rounded.
fn amount(value: &Value, total: u64) -> Option<f64> {
    let share = || Some(value.as_str()?.strip_suffix('%')?.parse::<f64>().ok()? * total as f64 / 100.0);
    value.as_f64().or_else(share)
}

pub fn rollout_leaves_no_pod(subject: &Subject) -> Option<Flaw> {
    let workload = subject.workload;
    let strategy = &workload.spec()["strategy"];
    if subject.kind != Kind::Known(WorkloadKind::Deployment) || !subject.is_served() || subject.is_lone_store() {
        return None;
    }
    let (pointer, message) = if strategy["type"] == "Recreate" {
        ("/spec/strategy/type", "Recreate stops every old pod before it starts a new one".to_owned())
    } else {
        let replicas = subject.replicas()?;
        let setting = |key| amount(&strategy["rollingUpdate"][key], replicas).unwrap_or(replicas as f64 / 4.0);
        // When both come to zero, the controller takes one pod down so that it can make progress.
        let least = if setting("maxSurge") > 0.0 { 0.0 } else { 1.0 };
        let unavailable = Some(setting("maxUnavailable").floor().max(least)).filter(|it| *it >= replicas as f64)?;
        let message = format!("a rollout may stop {unavailable} of {replicas} pods before a new one is ready");
        ("/spec/strategy/rollingUpdate/maxUnavailable", message)
    };
    let message = format!("{message}, which leaves the Service with no endpoint");
    Some(workload.flaw(Rule::RolloutLeavesNoPod, pointer, &message, &format!("set {SURGE}")))
}

pub fn single_replica(subject: &Subject) -> Option<Flaw> {
    (subject.is_served() && subject.replicas() == Some(1)).then(|| {
        let has_no_surge = subject.kind == Kind::Known(WorkloadKind::StatefulSet);
        let ways = if has_no_surge { "a rollout, an eviction" } else { "an eviction" };
        let message = format!("with one replica, {ways} or a node drain leaves no ready pod");
        let fix = match subject.is_lone_store() {
            true => {
                "it keeps data of its own, which a plain second pod would not share: use the program's own \
                 replication, or have its clients retry through the gap and silence this rule"
            }
            false => "run at least 2: set `replicas`, or the autoscaler's minimum if there is one",
        };
        subject.workload.flaw(Rule::SingleReplica, "/spec/replicas", &message, fix)
    })
}

/// A single replica is left to its own rule: no budget can both keep it and allow a drain.
pub fn no_budget(subject: &Subject) -> Option<Flaw> {
    (subject.is_served() && subject.budgets.is_empty() && subject.replicas()? > 1).then(|| {
        let message = "no PodDisruptionBudget selects its pods, so node drains may evict all of them at once";
        let fix = "add a PodDisruptionBudget with the same selector and `maxUnavailable: 1`";
        subject.workload.flaw(Rule::NoBudget, "/metadata/name", message, fix)
    })
}

pub fn budgets_overlap(subject: &Subject) -> Option<Flaw> {
    let first = subject.budgets.first()?;
    // The same budget may be in the input twice, as in two overlays.
    let second = subject.budgets.iter().find(|budget| budget.name() != first.name())?;
    let message = format!("{first} selects {} too, and a pod under two budgets can never be evicted", subject.workload);
    Some(second.flaw(Rule::BudgetBlocksEviction, "/spec/selector", &message, "keep one budget for these pods"))
}

pub fn budget_blocks_eviction(budget: Object, selected: &[&Subject]) -> Option<Flaw> {
    let (most, least) = (&budget.spec()["maxUnavailable"], &budget.spec()["minAvailable"]);
    let replicas = selected.iter().map(|subject| subject.replicas()).sum::<Option<u64>>().filter(|total| *total > 0);
    let (key, message) = if most.is_null() && least.is_null() {
        ("maxUnavailable", "it has neither `maxUnavailable` nor `minAvailable`".to_owned())
    } else if amount(most, 1) == Some(0.0) {
        ("maxUnavailable", "it lets no pod be unavailable".to_owned())
    } else if least == "100%" {
        ("minAvailable", "it needs every pod to be available".to_owned())
    } else {
        let replicas = replicas?;
        let needed = Some(amount(least, replicas)?.ceil()).filter(|needed| *needed >= replicas as f64)?;
        ("minAvailable", format!("it needs {needed} available out of {replicas}"))
    };
    let message = format!("{message}, so every eviction is refused and a node drain never ends");
    let place = if least.is_null() { "" } else { " in place of `minAvailable`" };
    let can_grow = replicas == Some(1) && !selected.iter().any(|subject| subject.is_lone_store());
    let fix = format!("set `maxUnavailable: 1`{place}{}", if can_grow { ", with at least 2 replicas" } else { "" });
    Some(budget.flaw(Rule::BudgetBlocksEviction, &format!("/spec/{key}"), &message, &fix))
}
