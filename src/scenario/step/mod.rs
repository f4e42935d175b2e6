//! The `steps` section: which kinds of step there are, and the short forms of each.

mod action;
mod calls;
mod pods;
mod release;
mod rollout;

use std::time::Duration;

pub use action::{Action, DrainScope, Rollout};
pub use release::Upgrade;
use serde_json::json;

use self::action::TIMEOUT;
use self::calls::{EXEC, HTTP};
use self::pods::{DELETE, DRAIN, EVICT, SCALE};
use self::release::{AWAIT, ROLLBACK, UPGRADE};
use self::rollout::ROLLOUT;
use super::fields::{Fields, duration, positive_duration, unknown_key};
use super::files::Files;
use super::keys::Shape::{self, Any, Count, Map, Text, Words};
use super::keys::{COMMAND, Section, public, secret};
use super::store::{Store, length, present};
use super::target::{Cluster, Installer, Target};
use super::units::format_duration;
use super::yaml::{Mistake, Node, Read, Value};
use crate::model::suggest::{advice, either, folded, names, quoted};
use crate::model::{Pick, StepKind, WorkloadKind};

const DEFAULT_WAIT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, PartialEq)]
pub struct Step {
    pub action: Action,
    /// By default worked out from the target's replicas, grace period and probes.
    pub timeout: Option<Duration>,
}

pub const SHAPE: Shape =
    Any(&[Map(&STEP), Words(&["rollout", "delete", "evict", "drain", "upgrade", "rollback", "await"])]);

pub static STEP: Section = Section {
    name: "a step",
    keys: &[
        public("wait", Shape::Duration, "Do nothing for so long. Default: 5s."),
        public("rollout", Any(&[Map(&ROLLOUT), Words(&["restart", "undo"])]), "Replace every pod. Default: a restart."),
        public("delete", Any(&[Map(&DELETE), Text]), "Delete pods."),
        public("evict", Any(&[Map(&EVICT), Text]), "Evict pods, as disruption budgets allow."),
        public("drain", Any(&[Map(&DRAIN), Text]), "Cordon a node, evict from it, and uncordon it."),
        public("scale", Any(&[Map(&SCALE), Count]), "Change the number of replicas."),
        secret(
            "exec",
            Any(&[COMMAND, Map(&EXEC)]),
            "Run a command on this host, in the scenario's folder. It needs --allow-exec.",
        ),
        secret(
            "http",
            Any(&[Map(&HTTP), Text]),
            "Make an unmeasured call from this host, which must be answered with 2xx.",
        ),
        public(
            "upgrade",
            Any(&[Map(&UPGRADE), Text]),
            "helm upgrade, to the target's chart and values with these on top.",
        ),
        public("rollback", Map(&ROLLBACK), "helm rollback, to the revision before."),
        public(
            "await",
            Any(&[Map(&AWAIT), Shape::Duration]),
            "Wait for someone else to stop pods, and follow that to its end.",
        ),
        TIMEOUT,
    ],
};

impl Step {
    pub(super) fn default_for(target: &Target) -> Self {
        let action = match target {
            Target::None => Action::Wait(DEFAULT_WAIT),
            Target::Cluster(cluster) if cluster.is_custom() => {
                Action::Delete { pick: Pick::Count(1), grace: None, force: false }
            }
            Target::Cluster(_) | Target::Local(_) => Action::Rollout(Rollout::Restart),
        };
        Self { action, timeout: None }
    }

    pub(super) fn read_all(items: &[Node], target: &Target, files: &Files) -> Read<Vec<Self>> {
        let steps: Vec<_> = items.iter().map(|item| Self::read(item, target, files)).collect::<Read<_>>()?;
        let first = steps.iter().position(|step| matches!(step.action, Action::Upgrade(_) | Action::Rollback));
        match first.filter(|&first| steps[first].action == Action::Rollback) {
            Some(first) => {
                Err(items[first].mistake("the release has no earlier revision; put an `upgrade` before this"))
            }
            None => Ok(release::both_ways(steps)),
        }
    }

    fn read(node: &Node, target: &Target, files: &Files) -> Read<Self> {
        let (kind, key, argument) = split(node)?;
        let (argument, beside) = (spelled_out(kind, &argument)?, node.get("timeout"));
        let mut inside = None;
        let mut fields = |section| {
            let fields = Fields::of(&argument, section)?;
            inside = fields.get("timeout");
            Ok::<_, Mistake>(fields)
        };
        let action = match kind {
            StepKind::Wait if argument.is_null() => Action::Wait(DEFAULT_WAIT),
            StepKind::Wait => Action::Wait(duration(&argument)?),
            StepKind::Rollout => Action::Rollout(rollout::read(fields(&ROLLOUT)?)?),
            StepKind::Delete => pods::delete(fields(&DELETE)?, target)?,
            StepKind::Evict => pods::evict(fields(&EVICT)?, target)?,
            StepKind::Drain => pods::drain(fields(&DRAIN)?)?,
            StepKind::Scale => pods::scale(fields(&SCALE)?, target)?,
            StepKind::Exec => calls::exec(fields(&EXEC)?, files)?,
            StepKind::Http => calls::http(fields(&HTTP)?, files)?,
            StepKind::Upgrade => Action::Upgrade(Upgrade::read(fields(&UPGRADE)?, files)?),
            StepKind::Rollback => fields(&ROLLBACK).map(|_| Action::Rollback)?,
            StepKind::Await => fields(&AWAIT).map(|_| Action::Await)?,
        };
        if let Some(why) = misfit(&action, target) {
            return Err(key.mistake(why));
        }
        if let (Some(second), Some(_)) = (inside, beside) {
            return Err(second.mistake("this step has `timeout` twice; keep one"));
        }
        Ok(Self { action, timeout: inside.or(beside).map(positive_duration).transpose()? })
    }

    pub(super) fn write(&self, store: &mut Store) -> serde_json::Value {
        let argument = match &self.action {
            Action::Wait(length) => format_duration(*length).into(),
            Action::Rollout(rollout) => rollout::write(rollout, store),
            Action::Delete { pick, grace, force } => pods::write_stop(pick, *grace, Some(*force)),
            Action::Evict { pick, grace } => pods::write_stop(pick, *grace, None),
            Action::Drain { node, scope, force, delete_empty_dir_data } => {
                pods::write_drain(node.as_deref(), *scope, *force, *delete_empty_dir_data)
            }
            Action::Scale { replicas } => pods::write_scale(*replicas),
            Action::Exec { command, directory } => calls::write_exec(command, directory, store),
            Action::Http { method, url, headers, body } => {
                calls::write_http(method, url, headers, body.as_ref(), store)
            }
            Action::Upgrade(upgrade) => upgrade.write(store),
            Action::Rollback | Action::Await => json!({}),
        };
        let (kind, timeout) = (self.action.facts().kind().to_string(), length(self.timeout));
        let mut step = json!({kind: present(argument)});
        timeout.into_iter().for_each(|timeout| step["timeout"] = timeout.into());
        step
    }
}

/// The step's kind, where that is typed, and what follows it: from `wait 2s`, or from `{wait: 2s, timeout: 3s}`.
fn split(node: &Node) -> Read<(StepKind, &Node, Node)> {
    let (kinds, kind_of) = (names::<StepKind>(), |typed: &str| folded(typed).parse().ok());
    if let Some(typed) = node.scalar() {
        let (word, rest) = typed.trim().split_once(' ').unwrap_or((typed.trim(), ""));
        return match kind_of(word) {
            Some(kind) => Ok((kind, node, node.with_text(rest.trim()))),
            None if folded(typed) == "restart" => Ok((StepKind::Rollout, node, node.with_text(""))),
            None => Err(node.mistake(format!("{} is not a step; {}", quoted(word), advice(word, &kinds)))),
        };
    }
    let entries = node.entries().unwrap_or_default().iter().filter(|(key, _)| key.scalar() != Some("timeout"));
    let entries = entries.map(|(key, value)| (key.scalar().and_then(kind_of), key, value));
    let (steps, others): (Vec<_>, Vec<_>) = entries.partition(|(kind, ..)| kind.is_some());
    match (&steps[..], &others[..]) {
        ([(Some(kind), key, argument)], []) => Ok((*kind, key, (*argument).clone())),
        ([(_, kind, _)], [(_, key, _), ..]) => Err(key.mistake(format!(
            "only `timeout` stands beside a step; indent the step's own keys under {}",
            quoted(kind.scalar().unwrap_or_default())
        ))),
        ([_, (_, key, _), ..], _) => Err(key.mistake("this is a second step in one item; start each step with `- `")),
        (_, [(_, key, value), ..]) => Err(unknown_key(key, value, STEP.name, &STEP.names())),
        _ => Err(node.mistake(format!("this is not a step; use {}", either(&kinds)))),
    }
}

/// A short form as the mapping that it stands for: `delete: 2` is `delete: {count: 2}`.
fn spelled_out(kind: StepKind, argument: &Node) -> Read<Node> {
    if argument.is_null() || argument.entries().is_some() {
        return Ok(argument.clone());
    }
    let typed = argument.scalar().unwrap_or_default();
    let (key, value) = match kind {
        StepKind::Wait => return Ok(argument.clone()),
        StepKind::Rollout if folded(typed) == "restart" => return Ok(argument.with_text("")),
        StepKind::Rollout if folded(typed) == "undo" => ("undo", argument.with_text("true")),
        StepKind::Rollout => {
            return Err(argument.mistake("a rollout is `restart`, `undo`, `{image: ...}` or `{patch: ...}`"));
        }
        StepKind::Delete | StepKind::Evict if typed.starts_with(char::is_alphabetic) => ("pod", argument.clone()),
        StepKind::Delete | StepKind::Evict => ("count", argument.clone()),
        StepKind::Drain => ("node", argument.clone()),
        StepKind::Scale => ("replicas", argument.clone()),
        StepKind::Exec => ("command", argument.clone()),
        StepKind::Http => ("url", argument.clone()),
        StepKind::Upgrade => ("chart", argument.clone()),
        StepKind::Rollback => {
            return Err(argument.mistake("a rollback goes back by one revision; write a bare `rollback`"));
        }
        StepKind::Await => ("timeout", argument.clone()),
    };
    Ok(Node { place: argument.place.clone(), value: Value::Map([(argument.with_text(key), value)].into()) })
}

/// Why the target cannot take the step.
fn misfit(action: &Action, target: &Target) -> Option<&'static str> {
    let is_local = matches!(target, Target::Local(_));
    match action {
        Action::Wait(_) | Action::Exec { .. } | Action::Http { .. } => None,
        Action::Delete { .. }
        | Action::Evict { .. }
        | Action::Drain { .. }
        | Action::Rollout(_)
        | Action::Scale { .. }
        | Action::Await
            if *target == Target::None =>
        {
            Some("this step stops pods, and the scenario has no `target`; add one")
        }
        Action::Upgrade(_) | Action::Rollback => {
            (!matches!(target, Target::Cluster(Cluster { installer: Some(Installer::Helm(_)), .. })))
                .then_some("this step is for a release of the run's own; give the target a chart with `helm` (--chart)")
        }
        Action::Await => is_local.then_some("nobody else can stop a local replica; use `delete`, `rollout` or `scale`"),
        Action::Rollout(_) if matches!(target, Target::Cluster(it) if it.is_custom()) => Some(
            "`rollout` works only on a Deployment, StatefulSet or DaemonSet; use `await` and start the rollout \
             yourself, or use `delete`, `evict`, `drain` or `scale`",
        ),
        Action::Delete { .. } => None,
        Action::Evict { .. } | Action::Drain { .. } => is_local
            .then_some("the local stage has no nodes and no disruption budgets; use `delete`, `rollout` or `scale`"),
        Action::Rollout(rollout) => (is_local && *rollout != Rollout::Restart)
            .then_some("on the local stage a rollout can only restart; write a bare `rollout`"),
        Action::Scale { .. } => matches!(target, Target::Cluster(it) if it.workload.kind == WorkloadKind::DaemonSet)
            .then_some("a DaemonSet cannot be scaled; use `delete`, `evict` or `rollout`"),
    }
}
