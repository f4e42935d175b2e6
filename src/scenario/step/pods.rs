//! The steps that stop some of the pods: `delete`, `evict`, `drain` and `scale`.

use std::time::Duration;

use serde_json::{Value, json};

use super::action::{Action, DrainScope, TIMEOUT};
use crate::model::Pick;
use crate::model::suggest::names;
use crate::scenario::fields::{Fields, choice, count, duration, flag, object_name, whole_seconds};
use crate::scenario::keys::Shape::{self, Choice, Count, Flag, Text};
use crate::scenario::keys::{Key, Section, public};
use crate::scenario::limits;
use crate::scenario::store::length;
use crate::scenario::target::Target;
use crate::scenario::yaml::Read;

const COUNT: Key = public("count", Count, "How many pods, oldest first. Default: 1.");
const POD: Key = public("pod", Text, "In place of count: one pod's name.");
const GRACE: Key = public("grace", Shape::Duration, "The grace period of this call. Default: the pod's own.");

pub static DELETE: Section = Section {
    name: "`delete`",
    keys: &[COUNT, POD, GRACE, public("force", Flag, "Remove the pod from the API at once."), TIMEOUT],
};

pub static EVICT: Section = Section { name: "`evict`", keys: &[COUNT, POD, GRACE, TIMEOUT] };

pub static DRAIN: Section = Section {
    name: "`drain`",
    keys: &[
        public("node", Text, "Default: the node with the most target pods."),
        public(
            "scope",
            Choice(names::<DrainScope>),
            "Whose pods are evicted: the target's (the default), or all of the node's.",
        ),
        public("force", Flag, "With scope: node, also evict pods that no controller owns."),
        public("deleteEmptyDirData", Flag, "With scope: node, also evict pods that have an emptyDir volume."),
        TIMEOUT,
    ],
};

pub static SCALE: Section =
    Section { name: "`scale`", keys: &[public("replicas", Count, "The number to scale to."), TIMEOUT] };

fn most_pods(target: &Target) -> u32 {
    if matches!(target, Target::Local(_)) { limits::LOCAL_REPLICAS } else { limits::PODS }
}

fn pick(fields: Fields, target: &Target) -> Read<Pick> {
    fields.at_most_one(&["count", "pod"])?;
    let count = fields.read("count", |node| count(node, 1..=most_pods(target)))?.unwrap_or(1);
    Ok(fields.read("pod", object_name)?.map_or(Pick::Count(count), Pick::Pod))
}

pub fn delete(fields: Fields, target: &Target) -> Read<Action> {
    let grace = fields.read("grace", if matches!(target, Target::Local(_)) { duration } else { whole_seconds })?;
    let force = fields.read("force", flag)?.unwrap_or(false);
    if force && grace.is_some_and(|grace| !grace.is_zero()) {
        return Err(fields.mistake("grace", "`force` deletes with no grace period; keep one of the two"));
    }
    Ok(Action::Delete { pick: pick(fields, target)?, grace, force })
}

pub fn evict(fields: Fields, target: &Target) -> Read<Action> {
    Ok(Action::Evict { pick: pick(fields, target)?, grace: fields.read("grace", whole_seconds)? })
}

pub fn scale(fields: Fields, target: &Target) -> Read<Action> {
    Ok(Action::Scale { replicas: count(fields.require("replicas", "`scale: 2`")?, 0..=most_pods(target))? })
}

pub fn drain(fields: Fields) -> Read<Action> {
    Ok(Action::Drain {
        node: fields.read("node", object_name)?,
        scope: fields.read("scope", |node| choice(node, "a scope"))?.unwrap_or(DrainScope::Target),
        force: fields.read("force", flag)?.unwrap_or(false),
        delete_empty_dir_data: fields.read("deleteEmptyDirData", flag)?.unwrap_or(false),
    })
}

/// `force` is for a delete alone.
pub fn write_stop(pick: &Pick, grace: Option<Duration>, force: Option<bool>) -> Value {
    let (key, value) = match pick {
        Pick::Count(count) => ("count", json!(count)),
        Pick::Pod(name) => ("pod", json!(name)),
    };
    json!({"grace": length(grace), "force": force, key: value})
}

pub fn write_drain(node: Option<&str>, scope: DrainScope, force: bool, delete_empty_dir_data: bool) -> Value {
    json!({"node": node, "scope": scope.to_string(), "force": force, "deleteEmptyDirData": delete_empty_dir_data})
}

pub fn write_scale(replicas: u32) -> Value {
    json!({"replicas": replicas})
}
