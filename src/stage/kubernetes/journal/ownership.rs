//! Giving fields back to their managers.
//!
//! A patch takes each field that it changes from its manager, and putting the value back does not return it. The next
//! server-side apply of another value, as by Helm 4, would then conflict.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::objects::items;
use crate::stage::kubernetes::api::names::MANAGER;

/// Each as the keys that lead to it in `fieldsV1`.
type Fields = BTreeSet<Vec<String>>;

/// What each manager lost in an edit, as entries of `managedFields`.
pub fn taken(before: &Value, after: &Value) -> Vec<Value> {
    let lost = |entry: &Value| {
        let kept = entries(after).iter().find(|other| is_same_manager(other, entry)).map(fields).unwrap_or_default();
        with_fields(entry, &(&fields(entry) - &kept))
    };
    entries(before).iter().filter(|entry| !is_ours(entry)).filter_map(lost).collect()
}

/// The object's `managedFields` without us. A field that someone else has changed since is no longer ours to give.
pub fn given_back(object: &Value, taken: &[Value]) -> Vec<Value> {
    let (ours, mut others): (Vec<_>, Vec<_>) = entries(object).iter().cloned().partition(is_ours);
    let ours: Fields = ours.iter().flat_map(fields).collect();
    for lost in taken {
        let now = others.iter().position(|entry| is_same_manager(entry, lost)).map(|at| others.remove(at));
        let kept = now.as_ref().map(fields).unwrap_or_default();
        others.extend(with_fields(now.as_ref().unwrap_or(lost), &(&kept | &(&fields(lost) & &ours))));
    }
    others
}

pub fn owns_any(object: &Value) -> bool {
    entries(object).iter().any(is_ours)
}

fn entries(object: &Value) -> &[Value] {
    items(&object["metadata"]["managedFields"])
}

fn is_ours(entry: &Value) -> bool {
    entry["manager"] == MANAGER && entry["operation"] == "Update"
}

fn is_same_manager(one: &Value, other: &Value) -> bool {
    ["manager", "operation", "apiVersion", "subresource"].iter().all(|key| one[key] == other[key])
}

fn fields(entry: &Value) -> Fields {
    let (mut fields, mut unvisited) = (Fields::new(), vec![(Vec::new(), &entry["fieldsV1"])]);
    while let Some((path, node)) = unvisited.pop() {
        for (key, below) in node.as_object().into_iter().flatten() {
            // A field that has fields of its own counts only if "." is among them.
            let path = if key == "." { path.clone() } else { [&path[..], std::slice::from_ref(key)].concat() };
            match below.as_object().is_some_and(|below| below.is_empty()) {
                true => drop(fields.insert(path)),
                false => unvisited.push((path, below)),
            }
        }
    }
    fields
}

/// An entry with no fields is none.
fn with_fields(entry: &Value, fields: &Fields) -> Option<Value> {
    let mut entry = entry.clone();
    entry["fieldsV1"] = json!({});
    // Backwards, a field comes after those below it.
    for path in fields.iter().rev() {
        match path.iter().fold(&mut entry["fieldsV1"], |node, key| &mut node[key]) {
            leaf @ Value::Null => *leaf = json!({}),
            parent => parent["."] = json!({}),
        }
    }
    (!fields.is_empty()).then_some(entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, operation: &str, spec: Value) -> Value {
        json!({"manager": manager, "operation": operation, "apiVersion": "apps/v1", "fieldsV1": {"f:spec": spec}})
    }

    fn object(entries: &[&Value]) -> Value {
        json!({"metadata": {"managedFields": entries}})
    }

    #[test]
    fn each_manager_gets_back_what_it_had_even_if_that_was_all_it_had() {
        let helm = entry("helm", "Apply", json!({"f:grace": {}, "k:app": {".": {}, "f:image": {}, "f:name": {}}}));
        let scaler = entry("kubectl", "Update", json!({"f:replicas": {}}));
        let rest = entry("helm", "Apply", json!({"k:app": {".": {}, "f:name": {}}}));
        let all = json!({"f:grace": {}, "f:replicas": {}, "f:added": {}, "k:app": {"f:image": {}}});
        let edited = object(&[&rest, &entry(MANAGER, "Update", all)]);
        assert_eq!(given_back(&edited, &taken(&object(&[&helm, &scaler]), &edited)), [helm, scaler]);
    }

    #[test]
    fn a_field_that_someone_else_has_taken_since_stays_theirs() {
        let both = json!({"f:grace": {}, "f:replicas": {}});
        let taken =
            taken(&object(&[&entry("helm", "Apply", both.clone())]), &object(&[&entry(MANAGER, "Update", both)]));
        let scaler = entry("kubectl", "Update", json!({"f:replicas": {}}));
        let now = object(&[&scaler, &entry(MANAGER, "Update", json!({"f:grace": {}}))]);
        assert_eq!(given_back(&now, &taken), [scaler, entry("helm", "Apply", json!({"f:grace": {}}))]);
    }
}
