//! A change of hook and grace period, as YAML. Text is written as JSON, which every version of YAML reads alike.

use serde_json::json;

use crate::model::{Hook, Micros, SECOND};

const HANDLERS: [&str; 4] = ["exec", "httpGet", "sleep", "tcpSocket"];

/// What is missing stays as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Patch {
    pub hook: Option<Hook>,
    /// In whole seconds.
    pub grace: Option<Micros>,
}

/// The container whose hook a patch sets, as it is before.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Container {
    pub name: String,
    pub native_sidecar: bool,
    pub hook: Hook,
    /// The kinds of handler that the workload may have besides: a `tcpSocket`, or one that the run overrode.
    pub other_handlers: Vec<String>,
}

impl Patch {
    /// Keys for a scenario on the local stage.
    pub fn local(&self) -> String {
        let mut lines = vec!["target:".to_string()];
        lines.extend(self.hook.as_ref().map(|hook| match (hook, handler(hook)) {
            (Hook::Exec(_) | Hook::HttpGet(_), Some((kind, fields))) => format!("  preStop: {{{kind}: {fields}}}"),
            (plain, _) => format!("  preStop: {plain}"),
        }));
        lines.extend(self.grace.map(|grace| format!("  grace: {}s", grace / SECOND)));
        lines.join("\n") + "\n"
    }

    /// The `spec` of a strategic merge patch of the workload.
    pub fn cluster(&self, container: &Container, has_sleep_action: bool) -> String {
        let mut lines = vec!["spec:\n  template:\n    spec:".to_string()];
        lines.extend(self.grace.map(|grace| format!("      terminationGracePeriodSeconds: {}", grace / SECOND)));
        if let Some(hook) = &self.hook {
            let list = if container.native_sidecar { "initContainers" } else { "containers" };
            lines.push(format!("      {list}:\n        - name: {}\n          lifecycle:", json!(container.name)));
            if let Some((kind, fields)) = handler(&hook.for_cluster(has_sleep_action)) {
                lines.push("            preStop:".into());
                // A merge would keep the old handler beside the new one, and the API server refuses two.
                let known = container.hook.handler().map(|(old, _)| old);
                let is_old = |old: &&str| known == Some(*old) || container.other_handlers.iter().any(|it| it == old);
                let old = HANDLERS.into_iter().filter(is_old).filter(|old| *old != kind);
                lines.extend(old.map(|old| format!("              {old}: null")));
                lines.push(format!("              {kind}: {fields}"));
            } else {
                lines.push("            preStop: null".into());
            }
        }
        lines.join("\n") + "\n"
    }
}

/// The handler's key, and its fields on one line.
fn handler(hook: &Hook) -> Option<(&'static str, String)> {
    let (kind, fields) = hook.handler()?;
    let fields = fields.as_object().into_iter().flatten().map(|(name, value)| format!("{name}: {value}"));
    Some((kind, format!("{{{}}}", Vec::from_iter(fields).join(", "))))
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn exec(words: &[&str]) -> Hook {
        Hook::Exec(words.iter().map(ToString::to_string).collect())
    }

    fn read(yaml: &str) -> Value {
        serde_saphyr::from_str(yaml).unwrap()
    }

    fn pre_stop(container: &Container, new: Hook, has_sleep_action: bool) -> Value {
        let patch = read(&Patch { hook: Some(new), grace: None }.cluster(container, has_sleep_action));
        patch["spec"]["template"]["spec"]["containers"][0]["lifecycle"]["preStop"].clone()
    }

    #[test]
    fn a_new_handler_removes_one_of_any_other_kind() {
        let with = |hook| Container { hook, ..Container::default() };
        for (container, old) in [
            (with(exec(&["drain"])), "exec"),
            (with(Hook::HttpGet(json!({"port": 80}))), "httpGet"),
            (Container { other_handlers: vec!["tcpSocket".into()], ..Container::default() }, "tcpSocket"),
        ] {
            assert_eq!(
                pre_stop(&container, Hook::Sleep(3 * SECOND), true),
                json!({old: null, "sleep": {"seconds": 3}})
            );
        }
        assert_eq!(
            pre_stop(&with(Hook::Sleep(SECOND)), Hook::Sleep(3 * SECOND), true),
            json!({"sleep": {"seconds": 3}})
        );
        assert_eq!(pre_stop(&with(Hook::Sleep(SECOND)), Hook::None, true), Value::Null);
    }

    #[test]
    fn with_no_sleep_action_the_image_sleeps() {
        let handler = pre_stop(&Container::default(), Hook::Sleep(3 * SECOND), false);
        assert_eq!(handler, json!({"exec": {"command": ["sleep", "3"]}}));
    }

    #[test]
    fn a_native_sidecar_is_patched_among_the_init_containers_and_its_name_stays_text() {
        let container = Container { name: "on".into(), native_sidecar: true, ..Container::default() };
        let patch = Patch { hook: Some(Hook::Sleep(SECOND)), grace: Some(10 * SECOND) }.cluster(&container, true);
        let sidecar = json!({"name": "on", "lifecycle": {"preStop": {"sleep": {"seconds": 1}}}});
        let pod = json!({"terminationGracePeriodSeconds": 10, "initContainers": [sidecar]});
        assert_eq!(read(&patch)["spec"]["template"]["spec"], pod);
    }

    #[test]
    fn the_local_stage_gets_the_keys_of_a_scenario() {
        let patch = Patch { hook: Some(Hook::Sleep(2 * SECOND)), grace: Some(10 * SECOND) };
        assert_eq!(patch.local(), "target:\n  preStop: sleep 2s\n  grace: 10s\n");
        let patch = Patch { hook: Some(exec(&["sleep", "2"])), grace: None };
        assert_eq!(read(&patch.local()), json!({"target": {"preStop": {"exec": {"command": ["sleep", "2"]}}}}));
    }
}
