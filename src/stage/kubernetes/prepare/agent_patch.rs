//! Merging `agent.patch` into a pod.

use serde_json::Value;

/// Mappings merge and a null removes, as in a strategic merge patch. Entries of a list merge by their `name`, and
/// other mappings, such as tolerations, are added. A list of anything else is replaced.
pub fn merge(into: &mut Value, patch: &Value) {
    match (into, patch) {
        (Value::Object(into), Value::Object(patch)) => {
            for (key, value) in patch {
                if value.is_null() {
                    into.remove(key);
                } else {
                    merge(into.entry(key).or_insert(Value::Null), value);
                }
            }
        }
        (Value::Array(into), Value::Array(patch)) if patch.iter().any(Value::is_object) => {
            for entry in patch {
                match into.iter_mut().find(|known| entry["name"].is_string() && known["name"] == entry["name"]) {
                    Some(known) => merge(known, entry),
                    None => into.push(entry.clone()),
                }
            }
        }
        (into, patch) => *into = patch.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_adds_to_the_pod_and_keeps_what_it_does_not_name() {
        let mut pod = json!({
            "nodeSelector": {"arch": "amd64", "os": "linux"},
            "tolerations": [{"key": "ours"}],
            "containers": [{"name": "agent", "image": "own", "resources": {"requests": {"cpu": "200m"}}}],
        });
        let patch = json!({
            "nodeSelector": {"arch": null},
            "tolerations": [{"key": "theirs"}],
            "imagePullSecrets": [{"name": "registry"}],
            "containers": [{"name": "agent", "resources": {"limits": {"cpu": "2"}}}],
        });
        merge(&mut pod, &patch);
        let resources = json!({"requests": {"cpu": "200m"}, "limits": {"cpu": "2"}});
        let expected = json!({
            "nodeSelector": {"os": "linux"},
            "tolerations": [{"key": "ours"}, {"key": "theirs"}],
            "containers": [{"name": "agent", "image": "own", "resources": resources}],
            "imagePullSecrets": [{"name": "registry"}],
        });
        assert_eq!(pod, expected);
    }
}
