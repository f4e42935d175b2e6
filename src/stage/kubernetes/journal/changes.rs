//! An edit as the fields that it changed, so that it can be undone without undoing anyone else's.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::seal::KEY_LABEL;
use crate::objects::{items, text};
use crate::stage::kubernetes::workload::RESTARTED_AT;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Keys, and within a list of containers their names.
    pub path: Vec<String>,
    /// Null stands for absent.
    pub before: Value,
    pub after: Value,
}

pub fn between(before: &Value, after: &Value) -> Vec<Change> {
    let mut changes = Vec::new();
    for key in ["metadata", "spec"] {
        let fields = |object: &Value| match key {
            "metadata" => {
                serde_json::json!({"labels": object[key]["labels"], "annotations": object[key]["annotations"]})
            }
            _ => object[key].clone(),
        };
        collect(&mut vec![key.into()], &fields(before), &fields(after), &mut changes);
    }
    changes
}

fn collect(path: &mut Vec<String>, before: &Value, after: &Value, changes: &mut Vec<Change>) {
    let key = path.last().cloned().unwrap_or_default();
    // Taking a restart's annotation away would roll the pods again. The key must outlast the other changes.
    if before == after || key == RESTARTED_AT || key == KEY_LABEL {
        return;
    }
    let names = |list: &Value| items(list).iter().map(|item| text(&item["name"]).to_owned()).collect::<Vec<_>>();
    // Half of one of these and half of another is not valid.
    let is_whole =
        matches!(key.as_str(), "preStop" | "postStart" | "strategy" | "updateStrategy") || key.ends_with("Probe");
    let parts = if is_map(&key) || (before.is_object() && after.is_object() && !is_whole) {
        let mut keys: Vec<_> =
            [before, after].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys().cloned()).collect();
        keys.sort();
        keys.dedup();
        keys
    } else if matches!(key.as_str(), "containers" | "initContainers") && names(before) == names(after) {
        names(before)
    } else {
        return changes.push(Change { path: path.clone(), before: before.clone(), after: after.clone() });
    };
    for part in parts {
        let (before, after) = (child(before, &part), child(after, &part));
        path.push(part);
        collect(path, before, after, changes);
        path.pop();
    }
}

/// For these, empty is the same as absent.
fn is_map(key: &str) -> bool {
    matches!(key, "annotations" | "labels")
}

fn child<'a>(value: &'a Value, part: &str) -> &'a Value {
    match value {
        Value::Array(list) => list.iter().find(|item| item["name"] == part).unwrap_or(&Value::Null),
        _ => &value[part],
    }
}

/// Undoes `changes`, last first. Gives the paths that someone else has changed since, which are left as they are.
pub fn revert(object: &mut Value, changes: &[Change]) -> Vec<String> {
    let at =
        |object: &Value, change: &Change| change.path.iter().fold(object, |value, part| child(value, part)).clone();
    let mut left = Vec::new();
    for change in changes.iter().rev() {
        let now = &at(object, change);
        let path = change.path.join(".");
        let undone = *now == change.before
            || (*now == change.after && !left.contains(&path) && put(object, &change.path, &change.before).is_some());
        if !undone && !left.contains(&path) {
            left.push(path);
        }
    }
    // An undoing that was cut short may have put it back already.
    let first =
        |path: &String| changes.iter().find(|change| format!("{path}.").starts_with(&(change.path.join(".") + ".")));
    left.retain(|path| first(path).is_none_or(|first| at(object, first) != first.before));
    left
}

fn put(object: &mut Value, path: &[String], value: &Value) -> Option<()> {
    let (key, above) = path.split_last()?;
    let parent = above.iter().try_fold(object, |value, part| match value {
        Value::Array(list) => list.iter_mut().find(|item| item["name"] == *part),
        Value::Object(map) => match is_map(part) {
            true => Some(map.entry(part).or_insert_with(|| serde_json::json!({}))),
            false => map.get_mut(part),
        },
        _ => None,
    })?;
    match value {
        Value::Null => parent.as_object_mut()?.remove(key),
        _ => parent.as_object_mut()?.insert(key.clone(), value.clone()),
    };
    Some(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn web(replicas: u32, container: Value) -> Value {
        json!({"metadata": {}, "spec": {"replicas": replicas, "template": {"metadata": {}, "spec": {"containers": [container]}}}})
    }

    fn hooked(image: &str, handler: Value) -> Value {
        json!({"name": "app", "image": image, "lifecycle": {"preStop": handler}})
    }

    #[test]
    fn several_edits_are_undone_back_to_the_first_state_however_often() {
        let first = web(2, json!({"name": "app", "image": "v1"}));
        let second = web(3, hooked("v1", json!({"sleep": {"seconds": 2}})));
        let mut third = web(5, hooked("v2", json!({"exec": {"command": ["true"]}})));
        let changes = [between(&first, &second), between(&second, &third)].concat();
        assert_eq!(revert(&mut third, &changes), Vec::<String>::new());
        assert_eq!(third, first);
        assert_eq!(revert(&mut third, &changes), Vec::<String>::new());
        assert_eq!(third, first);
    }

    #[test]
    fn what_someone_else_changed_since_stays_and_the_rest_is_undone() {
        let (exec, sleep) = (json!({"exec": {"command": ["true"]}}), json!({"sleep": {"seconds": 2}}));
        let changes = between(&web(2, hooked("v1", exec.clone())), &web(3, hooked("v1", sleep.clone())));
        let mut now = web(7, hooked("theirs", sleep));
        assert_eq!(revert(&mut now, &changes), ["spec.replicas"]);
        assert_eq!(now, web(7, hooked("theirs", exec)));
    }

    #[test]
    fn a_hook_that_someone_else_retuned_is_not_mixed_with_the_old_one() {
        let (exec, theirs) = (json!({"exec": {"command": ["true"]}}), json!({"sleep": {"seconds": 9}}));
        let changes = between(&web(2, hooked("v1", exec)), &web(2, hooked("v1", json!({"sleep": {"seconds": 2}}))));
        let mut now = web(2, hooked("v1", theirs.clone()));
        assert_eq!(revert(&mut now, &changes).len(), 1);
        assert_eq!(now, web(2, hooked("v1", theirs)));
    }

    #[test]
    fn an_edit_that_was_journaled_but_never_made_needs_no_undoing() {
        let first = web(2, json!({"name": "app"}));
        let mut now = first.clone();
        assert!(revert(&mut now, &between(&first, &web(4, json!({"name": "app"})))).is_empty());
        assert_eq!(now, first);
    }

    #[test]
    fn a_restart_stays_when_the_annotations_beside_it_go() {
        let first = web(2, json!({"name": "app"}));
        let mut now = first.clone();
        now["spec"]["template"]["metadata"]["annotations"] = json!({"trial": "1", RESTARTED_AT: "noon"});
        let changes = between(&first, &now);
        revert(&mut now, &changes);
        assert_eq!(now["spec"]["template"]["metadata"]["annotations"], json!({RESTARTED_AT: "noon"}));
    }
}
