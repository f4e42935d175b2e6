//! Why pods are not ready, in the cluster's own words.

use std::time::Duration;

use k8s_openapi::api::core::v1::{ContainerStateTerminated, ContainerStatus, Event, Pod};
use kube::ResourceExt;
use kube::api::{ListParams, LogParams};
use serde_json::{Value, json};

use crate::objects::{items, named};
use crate::redact;
use crate::stage::kubernetes::api::call::call;
use crate::stage::kubernetes::api::pods;
use crate::stage::kubernetes::survey::Survey;

/// How often a wait asks.
pub const EVERY: Duration = Duration::from_secs(2);

#[derive(Debug, Default)]
pub struct Trouble {
    pub text: String,
    /// Whether waiting will not help.
    pub is_final: bool,
    /// Whether it may only be a matter of a download.
    pub is_pulling: bool,
}

/// `owner` is the name of what makes the pods.
pub async fn trouble(survey: &Survey, pods: &[Pod], owner: &str) -> Trouble {
    let waiting: Vec<_> = pods.iter().filter(|pod| pods::is_starting(pod)).collect();
    for pod in &waiting {
        redact::learn_object(&json!(pod.spec));
        if let Some(trouble) = fatal_trouble(survey, pod).await {
            return trouble;
        }
    }
    let about = match waiting.first() {
        Some(pod) => format!("involvedObject.uid={}", pod.uid().unwrap_or_default()),
        None => "reason=FailedCreate".into(),
    };
    let events = call("", survey.namespaced::<Event>().list(&ListParams::default().fields(&about))).await;
    let mut events: Vec<_> = events.into_iter().flatten().collect();
    events.sort_by_key(|event| event.last_timestamp.as_ref().map(|at| at.0));
    if let Some(pod) = waiting.first() {
        return not_ready(pod, &events);
    }
    if let Some(pod) = pods.iter().find(|pod| pods::is_terminating(pod)) {
        return Trouble { text: format!("the pod {} is still terminating", pod.name_any()), ..Trouble::default() };
    }
    match events
        .iter()
        .rev()
        .find(|event| event.involved_object.name.as_ref().is_some_and(|name| name.starts_with(owner)))
    {
        // With some pods there, the event may be an old one, or a quota that will have room again.
        Some(event) => Trouble { text: said(event), is_final: pods.is_empty(), is_pulling: false },
        None if pods.is_empty() => Trouble { text: "no pod has been created".into(), ..Trouble::default() },
        None => {
            Trouble { text: "its pods are ready, but not all are up to date and routed".into(), ..Trouble::default() }
        }
    }
}

/// Takes the pod's events, oldest first.
fn not_ready(pod: &Pod, events: &[Event]) -> Trouble {
    let warning = events.iter().rev().find(|event| event.type_.as_deref() == Some("Warning"));
    let inits = pod.status.iter().flat_map(|status| status.init_container_statuses.iter().flatten());
    let init = inits.filter(|it| !it.ready).find(|it| it.state.as_ref().is_some_and(|it| it.running.is_some()));
    let why = match (warning, init) {
        (None, Some(init)) => format!("its init container {} is still running", init.name),
        _ => warning.or(events.last()).map_or("no event says why".into(), said),
    };
    let is_pulling = warning.is_none() && events.last().is_some_and(|event| event.reason.as_deref() == Some("Pulling"));
    Trouble { text: format!("the pod {} is not ready: {why}", pod.name_any()), is_pulling, is_final: false }
}

fn said(event: &Event) -> String {
    redact::text(event.message.as_deref().unwrap_or_default().trim().trim_end_matches('.'))
}

async fn fatal_trouble(survey: &Survey, pod: &Pod) -> Option<Trouble> {
    let name = pod.name_any();
    for status in pods::statuses(pod) {
        let waiting = status.state.clone().and_then(|state| state.waiting).unwrap_or_default();
        let (container, message) = (&status.name, redact::text(&waiting.message.unwrap_or_default()));
        let text = match waiting.reason.as_deref() {
            Some(reason @ ("ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName")) => {
                let image = &status.image;
                let fix = pull_fix(pod, container, reason, survey.connection.is_kind());
                format!("the image {image} cannot be pulled for the pod {name} ({reason}: {message}). {fix}")
            }
            Some("CreateContainerConfigError") => {
                format!("the container {container} of {name} cannot start: {message}")
            }
            _ => {
                let Some(ended) = last_crash(pod, status) else { continue };
                let output = match unseen_secret(&json!(pod.spec), container, &survey.objects) {
                    Some(secret) => format!(
                        "Its output could hold values of the Secret {secret}, so read it with `kubectl logs {name} -c {container}`"
                    ),
                    None => {
                        let output = last_output(survey, &name, container).await.or(ended.message);
                        format!("Its last output: {}", redact::unvetted(output.as_deref().unwrap_or("none").trim()))
                    }
                };
                format!("the container {container} of {name} exits with code {}. {output}", ended.exit_code)
            }
        };
        return Some(Trouble { text, is_final: true, is_pulling: false });
    }
    None
}

fn pull_fix(pod: &Pod, container: &str, reason: &str, is_kind: bool) -> String {
    let specs = pod.spec.iter().flat_map(|spec| spec.containers.iter().chain(spec.init_containers.iter().flatten()));
    let spec = specs.into_iter().find(|spec| spec.name == container).cloned().unwrap_or_default();
    let load = format!("load it with `kind load docker-image {}`", spec.image.unwrap_or_default());
    match (spec.image_pull_policy.as_deref(), is_kind) {
        _ if reason == "InvalidImageName" => "Correct the name".into(),
        (Some("Always"), true) => format!(
            "Its imagePullPolicy is Always, the default for `latest` or no tag, so a loaded image is not used: \
             set `imagePullPolicy: IfNotPresent`, and {load}"
        ),
        (Some("Never"), false) => "Its imagePullPolicy is Never and the node does not have it: set IfNotPresent".into(),
        (_, true) => format!("Check the name, or {load}"),
        (_, false) => "Check the name, and the pull secret".into(),
    }
}

/// How a container ended, if it will not be tried again or has failed three times. A program may well crash once or
/// twice while what it depends on starts.
fn last_crash(pod: &Pod, status: &ContainerStatus) -> Option<ContainerStateTerminated> {
    let state = status.state.clone()?;
    let is_backing_off = state.waiting.is_some_and(|waiting| waiting.reason.as_deref() == Some("CrashLoopBackOff"));
    let ended = state.terminated.or_else(|| status.last_state.clone().filter(|_| is_backing_off)?.terminated)?;
    let mut inits = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten());
    let runs_once = inits.any(|init| init.name == status.name && init.restart_policy.as_deref() != Some("Always"));
    let is_done = runs_once && ended.exit_code == 0;
    (!is_done && (status.restart_count >= 2 || pods::has_ended(pod))).then_some(ended)
}

/// A Secret that gives the container variables, and is not among `objects`. A run reads no Secret from the cluster,
/// and so cannot know what to hide.
pub fn unseen_secret(pod: &Value, container: &str, objects: &[Value]) -> Option<String> {
    let container =
        items(&pod["containers"]).iter().chain(items(&pod["initContainers"])).find(|it| it["name"] == container)?;
    let single = items(&container["env"]).iter().map(|variable| &variable["valueFrom"]["secretKeyRef"]);
    let whole = items(&container["envFrom"]).iter().map(|source| &source["secretRef"]);
    let mut names = single.chain(whole).filter_map(|secret| secret["name"].as_str());
    names.find(|name| named(objects, "Secret", name).is_none()).map(Into::into)
}

async fn last_output(survey: &Survey, pod: &str, container: &str) -> Option<String> {
    let last = LogParams { container: Some(container.into()), tail_lines: Some(8), ..LogParams::default() };
    call("", survey.namespaced::<Pod>().logs(pod, &last)).await.ok().filter(|log| !log.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn crash(name: &str, restarts: u32, state: Value) -> Option<i32> {
        let inits = json!([{"name": "init"}, {"name": "sidecar", "restartPolicy": "Always"}]);
        let pod = json!({"spec": {"initContainers": inits, "containers": [{"name": "app"}]}});
        let status = json!({"name": name, "restartCount": restarts, "state": state, "lastState": exited(1)});
        let (pod, status) = (serde_json::from_value(pod).unwrap(), serde_json::from_value(status).unwrap());
        last_crash(&pod, &status).map(|ended| ended.exit_code)
    }

    fn exited(code: i32) -> Value {
        json!({"terminated": {"exitCode": code}})
    }

    #[test]
    fn only_a_secret_that_the_run_has_not_seen_keeps_a_containers_output_back() {
        let pod = json!({
            "initContainers": [{"name": "init", "envFrom": [{"configMapRef": {"name": "flags"}}, {"secretRef": {"name": "all"}}]}],
            "containers": [{"name": "app", "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "db"}}}]}, {"name": "plain"}],
        });
        let unseen = |container, objects: &[Value]| unseen_secret(&pod, container, objects);
        assert_eq!(
            [unseen("init", &[]), unseen("app", &[]), unseen("plain", &[])],
            [Some("all".into()), Some("db".into()), None]
        );
        assert_eq!(unseen("app", &[json!({"kind": "Secret", "metadata": {"name": "db"}})]), None);
    }

    #[test]
    fn loading_an_image_is_not_enough_where_it_is_always_pulled() {
        let fix = |policy: &str, is_kind| {
            let pod = json!({"spec": {"containers": [{"name": "app", "image": "web", "imagePullPolicy": policy}]}});
            pull_fix(&serde_json::from_value(pod).unwrap(), "app", "ErrImagePull", is_kind)
        };
        assert!(fix("Always", true).ends_with("IfNotPresent`, and load it with `kind load docker-image web`"));
        assert_eq!(fix("Never", true), "Check the name, or load it with `kind load docker-image web`");
        assert!(fix("Never", false).ends_with("set IfNotPresent"));
        assert_eq!(fix("Always", false), "Check the name, and the pull secret");
    }

    #[test]
    fn a_pod_waits_for_its_running_init_container_unless_a_warning_says_otherwise() {
        let why = |state: Value, kind: &str, message: &str| {
            let inits = json!([{"name": "sidecar", "ready": true, "state": {"running": {}}}, {"name": "migrate", "state": state}]);
            let pod = json!({"metadata": {"name": "web-1"}, "status": {"initContainerStatuses": inits}});
            let event = serde_json::from_value(json!({"type": kind, "message": message})).unwrap();
            not_ready(&serde_json::from_value(pod).unwrap(), &[event]).text.replace("the pod web-1 is not ready: ", "")
        };
        assert_eq!(why(json!({"running": {}}), "Normal", "Started."), "its init container migrate is still running");
        assert_eq!(why(json!({"running": {}}), "Warning", "The probe failed."), "The probe failed");
        assert_eq!(why(exited(0), "Normal", "Started."), "Started");
    }

    #[test]
    fn an_init_container_may_succeed_on_its_third_try() {
        assert_eq!(crash("init", 2, json!({"waiting": {"reason": "PodInitializing"}})), None);
        assert_eq!(crash("init", 2, json!({"running": {}})), None);
        assert_eq!(crash("init", 2, exited(0)), None);
        assert_eq!(crash("init", 2, exited(3)), Some(3));
    }

    #[test]
    fn a_container_that_should_keep_running_may_end_only_twice() {
        let backing_off = || json!({"waiting": {"reason": "CrashLoopBackOff"}});
        for name in ["app", "sidecar"] {
            assert_eq!(crash(name, 1, backing_off()), None);
            assert_eq!(crash(name, 2, backing_off()), Some(1));
            assert_eq!(crash(name, 2, exited(0)), Some(0));
        }
    }
}
