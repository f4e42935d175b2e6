//! patch.yaml. A hook that may hold a secret is never written, and neither is a redacted copy in its place.

use std::path::Path;

use serde_json::{Value, json};

use super::Tuner;
use super::setting::Setting;
use crate::advice::{Container, Patch};
use crate::history::StageFacts;
use crate::model::{Hook, SECOND, Workload, WorkloadKind};
use crate::objects::items;
use crate::redact;
use crate::scenario::Target;
use crate::tuning::settings::Current;

pub struct Written {
    /// The hook as it may be shown.
    pub pre_stop: String,
    pub patch: String,
    /// The command that applies it. Empty on the local stage.
    pub apply: String,
    /// What the patch has had to leave to the user.
    pub by_hand: Option<String>,
}

/// The tuner's setting was verified on `stage`.
pub fn of(tuner: &Tuner, stage: &StageFacts, path: &Path) -> Written {
    let (setting, current) = (&tuner.search.setting, &tuner.current);
    let (Target::Cluster(cluster), Some(container), StageFacts::Kubernetes { namespace, has_sleep_action, .. }) =
        (&tuner.scenario.target, &current.container, stage)
    else {
        let (patch, by_hand) = printable(setting, &current.hook);
        let patch = commented(&by_hand) + &patch.local();
        return Written { pre_stop: setting.hook_name(), patch, apply: String::new(), by_hand };
    };
    let (patch, kind, by_hand) = for_cluster(setting, current, container, &cluster.workload, *has_sleep_action);
    let place = if cluster.is_live() { format!(" -n {namespace}") } else { String::new() };
    let path = path.to_string_lossy();
    let path = shlex::try_quote(&path).unwrap_or_default();
    Written {
        pre_stop: redact::hook(&setting.hook().for_cluster(*has_sleep_action)).to_string(),
        patch,
        apply: match cluster.is_custom() {
            // The API server takes no strategic merge patch of a custom resource.
            true => format!("Merge {path} into the manifest of {}", cluster.workload),
            false => format!("kubectl patch {}{place}{kind} --patch-file {path}", cluster.workload),
        },
        by_hand,
    }
}

/// The text, the flag that kubectl needs for it, and what is left to the user.
fn for_cluster(
    setting: &Setting,
    current: &Current,
    container: &Container,
    workload: &Workload,
    has_sleep_action: bool,
) -> (String, &'static str, Option<String>) {
    let (patch, by_hand) = printable(setting, &container.hook);
    if let Some(operations) = by_hand.as_ref().and_then(|_| sleep_before_own_hook(setting, &current.pod, container)) {
        return (operations, " --type json", None);
    }
    let head = match &workload.kind {
        WorkloadKind::Custom(_) => String::new(),
        kind @ (WorkloadKind::Deployment | WorkloadKind::StatefulSet | WorkloadKind::DaemonSet) => {
            format!("apiVersion: apps/v1\nkind: {kind}\nmetadata:\n  name: {}\n", json!(workload.name))
        }
    };
    (commented(&by_hand) + &head + &patch.cluster(container, has_sleep_action), "", by_hand)
}

fn printable(setting: &Setting, old: &Hook) -> (Patch, Option<String>) {
    let hook = setting.hook();
    let is_secret = redact::hook(&hook) != hook;
    let by_hand = (is_secret && hook != *old).then(|| {
        let first =
            if setting.sleep > 0 { format!(", after a sleep of {} s", setting.sleep / SECOND) } else { "".into() };
        format!("The hook may hold a secret, so the patch leaves it out. Make it run the scenario's hook{first}.")
    });
    let is_written = !is_secret && hook != *old;
    (Patch { hook: is_written.then_some(hook), grace: Some(setting.grace) }, by_hand)
}

fn commented(sentence: &Option<String>) -> String {
    sentence.as_ref().map(|sentence| format!("# {sentence}\n")).unwrap_or_default()
}

/// A merge patch replaces a command whole. A JSON patch can put words before it without repeating it.
fn sleep_before_own_hook(setting: &Setting, pod: &Value, container: &Container) -> Option<String> {
    let list = if container.native_sidecar { "initContainers" } else { "containers" };
    let (position, own) = items(&pod[list]).iter().enumerate().find(|(_, it)| it["name"] == container.name)?;
    let Hook::Exec(verified) = setting.hook() else { return None };
    if Hook::of_handler(&own["lifecycle"]["preStop"]) != setting.kept || setting.sleep == 0 {
        return None;
    }
    let at = format!("/spec/template/spec/{list}/{position}");
    let operation = |op, path: String, value: Value| format!("- {{op: {op}, path: {path}, value: {value}}}\n");
    let mut text = operation("test", format!("{at}/name"), json!(container.name));
    text +=
        &operation("add", "/spec/template/spec/terminationGracePeriodSeconds".into(), json!(setting.grace / SECOND));
    for (place, word) in setting.sleeping_words(&verified[0]).iter().enumerate() {
        text += &operation("add", format!("{at}/lifecycle/preStop/exec/command/{place}"), json!(word));
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::read_manifests;

    fn exec(words: &[&str]) -> Hook {
        Hook::Exec(words.iter().map(ToString::to_string).collect())
    }

    fn written(own: &Hook, kept: &Hook, sleep: i64) -> (String, &'static str, Option<String>) {
        let container = Container { name: "app".into(), hook: own.clone(), ..Container::default() };
        let handler = own.handler().map(|(kind, fields)| json!({kind: fields}));
        let pod = json!({"containers": [{"name": "proxy"}, {"name": "app", "lifecycle": {"preStop": handler}}]});
        let current = Current { has_port: true, hook: kept.clone(), grace: 0, container: None, pod };
        let setting = Setting { sleep: sleep * SECOND, kept: kept.clone(), grace: 10 * SECOND };
        for_cluster(&setting, &current, &container, &"deployment/123".parse().unwrap(), true)
    }

    fn pod_of(text: &str) -> Value {
        let patch = read_manifests("patch.yaml", text.as_bytes()).unwrap().remove(0);
        assert_eq!((patch.kind(), patch.name()), ("Deployment", "123"));
        patch.object["spec"]["template"]["spec"].clone()
    }

    #[test]
    fn a_sleep_takes_the_place_of_the_old_handler() {
        let pod = pod_of(&written(&exec(&["sleep", "1"]), &Hook::None, 3).0);
        let container = json!({"name": "app", "lifecycle": {"preStop": {"sleep": {"seconds": 3}, "exec": null}}});
        assert_eq!(pod, json!({"terminationGracePeriodSeconds": 10, "containers": [container]}));
    }

    #[test]
    fn a_hook_that_stays_is_not_written() {
        let hook = Hook::HttpGet(json!({"path": "/drain?token=hunter2", "port": 80}));
        let (text, _, by_hand) = written(&hook, &hook, 0);
        assert_eq!((pod_of(&text), by_hand), (json!({"terminationGracePeriodSeconds": 10}), None));
    }

    #[test]
    fn a_sleep_is_put_before_the_workloads_own_secret_command_without_repeating_it() {
        let hook = exec(&["/bin/bash", "-c", "drain --token hunter2"]);
        let (text, flag, by_hand) = written(&hook, &hook, 3);
        assert_eq!((flag, by_hand), (" --type json", None));
        assert!(!text.contains("drain") && !text.contains("hunter2"), "{text}");
        let command = "/spec/template/spec/containers/1/lifecycle/preStop/exec/command";
        assert!(text.contains(&format!("{command}/0, value: \"/bin/bash\"")), "{text}");
        assert!(text.contains(&format!(r#"{command}/2, value: "sleep 3; exec \"$@\"""#)), "{text}");
    }

    #[test]
    fn a_secret_hook_that_the_scenario_brings_is_left_to_the_user_and_not_written_in_part() {
        let call =
            json!({"path": "/drain?key=hunter2", "port": 80, "httpHeaders": [{"name": "a", "value": "hunter2"}]});
        for (kept, sleep) in [(Hook::HttpGet(call), 0), (exec(&["drain", "--token", "hunter2"]), 2)] {
            let (text, _, by_hand) = written(&exec(&["stop"]), &kept, sleep);
            assert!(text.starts_with(&format!("# {}", by_hand.unwrap())) && !text.contains("hunter2"), "{text}");
            assert_eq!(pod_of(&text), json!({"terminationGracePeriodSeconds": 10}));
        }
    }
}
