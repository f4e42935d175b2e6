//! patch.yaml: a strategic merge patch that `kubectl patch` and Kustomize both take, or scenario keys.

use serde_json::json;

use crate::model::{Hook, Micros, SECOND};
use crate::scenario::Workload;
use crate::tuning::settings::Container;

pub fn local(hook: &Hook, grace: Micros) -> String {
    let hook = match hook {
        Hook::Exec(command) => format!("  preStop: {{exec: {{command: {}}}}}\n", json!(command)),
        // It is the scenario's own, and its headers may be secret.
        Hook::HttpGet(_) => String::new(),
        Hook::None | Hook::Sleep(_) => format!("  preStop: {hook}\n"),
    };
    format!("target:\n{hook}  grace: {}s\n", grace / SECOND)
}

/// Text is written as JSON, which every version of YAML reads alike.
pub fn cluster(workload: &Workload, container: &Container, hook: &Hook, grace: Micros) -> String {
    let mut lines = vec![
        "apiVersion: apps/v1".to_string(),
        format!("kind: {}", workload.kind),
        format!("metadata:\n  name: {}", json!(workload.name)),
        "spec:\n  template:\n    spec:".into(),
        format!("      terminationGracePeriodSeconds: {}", grace / SECOND),
    ];
    if *hook != container.hook {
        let old = container.hook.handler().map(|(kind, _)| kind).or(container.has_tcp_socket.then_some("tcpSocket"));
        let new = hook.handler();
        lines.push(format!("      {}:\n        - name: {}", container.list, json!(container.name)));
        lines.push(format!("          lifecycle:\n            preStop:{}", if new.is_none() { " null" } else { "" }));
        if let Some((kind, fields)) = new {
            lines.push(format!("              {kind}:"));
            if hook.is_private() {
                lines.push(
                    "                # Add the query and headers of the scenario's hook: they may be secret.".into(),
                );
            }
            for (name, value) in fields.as_object().into_iter().flatten().filter(|(name, _)| *name != "httpHeaders") {
                let path = value.as_str().filter(|_| name == "path").and_then(|path| path.split('?').next());
                lines.push(format!("                {name}: {}", path.map_or_else(|| value.clone(), Into::into)));
            }
            // A merge would keep the old handler beside the new one, and the API server refuses two.
            lines.extend(old.filter(|old| *old != kind).map(|old| format!("              {old}: null")));
        }
    }
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::scenario::read_manifests;

    fn container(hook: Hook) -> Container {
        Container { name: "on".into(), list: "containers", hook, has_tcp_socket: false }
    }

    fn pod_of_patch(old: Hook, new: Hook) -> Value {
        patched(&container(old), &new)
    }

    fn patched(container: &Container, new: &Hook) -> Value {
        let text = cluster(&"deployment/123".parse().unwrap(), container, new, 10 * SECOND);
        let patch = read_manifests("patch.yaml", text.as_bytes()).unwrap().remove(0);
        assert_eq!((patch.kind(), patch.name()), ("Deployment", "123"));
        patch.object["spec"]["template"]["spec"].clone()
    }

    #[test]
    fn a_new_handler_removes_one_of_another_kind() {
        let pod = pod_of_patch(Hook::Exec(vec!["sleep".into(), "1".into()]), Hook::Sleep(3 * SECOND));
        let container = json!({"name": "on", "lifecycle": {"preStop": {"sleep": {"seconds": 3}, "exec": null}}});
        assert_eq!(pod, json!({"terminationGracePeriodSeconds": 10, "containers": [container]}));
    }

    #[test]
    fn a_new_handler_removes_a_tcp_socket_though_that_is_no_hook() {
        let pod = patched(&Container { has_tcp_socket: true, ..container(Hook::None) }, &Hook::Sleep(3 * SECOND));
        assert_eq!(pod["containers"][0]["lifecycle"]["preStop"], json!({"sleep": {"seconds": 3}, "tcpSocket": null}));
    }

    #[test]
    fn a_script_stays_one_word() {
        let command = vec!["sh".to_string(), "-c".into(), "sleep 2; echo \"a: b\"\n# c".into()];
        let pod = pod_of_patch(Hook::None, Hook::Exec(command.clone()));
        assert_eq!(pod["containers"][0]["lifecycle"]["preStop"], json!({"exec": {"command": command}}));
    }

    #[test]
    fn a_hook_that_stays_is_not_written() {
        let hook = Hook::HttpGet(json!({"path": "/drain?token=1", "port": 80}));
        assert_eq!(pod_of_patch(hook.clone(), hook), json!({"terminationGracePeriodSeconds": 10}));
    }

    #[test]
    fn a_new_call_is_written_without_its_query_and_headers_and_says_so() {
        let call =
            json!({"path": "/drain?key=hunter2", "port": 80, "httpHeaders": [{"name": "a", "value": "hunter2"}]});
        let (container, hook) = (container(Hook::None), Hook::HttpGet(call));
        let text = cluster(&"deployment/web".parse().unwrap(), &container, &hook, SECOND);
        assert!(!text.contains("hunter2") && text.contains("# Add the query"), "{text}");
        let handler = &pod_of_patch(Hook::None, hook)["containers"][0]["lifecycle"]["preStop"];
        assert_eq!(*handler, json!({"httpGet": {"path": "/drain", "port": 80}}));
    }
}
