//! Why pods are not ready, in the cluster's own words.

use std::time::Duration;

use k8s_openapi::api::core::v1::{Event, Pod};
use kube::ResourceExt;
use kube::api::{ListParams, LogParams};

use super::call::call;
use super::convert;
use super::survey::Survey;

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
    let waiting: Vec<_> =
        pods.iter().filter(|pod| pod.metadata.deletion_timestamp.is_none() && !convert::is_ready(pod)).collect();
    for pod in &waiting {
        if let Some(trouble) = hopeless(survey, pod).await {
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
    let said = |event: &Event| event.message.clone().unwrap_or_default().trim().trim_end_matches('.').to_owned();
    if let Some(pod) = waiting.first() {
        let warning = events.iter().rev().find(|event| event.type_.as_deref() == Some("Warning"));
        let why = warning.or(events.last()).map_or("no event says why".into(), said);
        let is_pulling =
            warning.is_none() && events.last().is_some_and(|event| event.reason.as_deref() == Some("Pulling"));
        return Trouble {
            text: format!("the pod {} is not ready: {why}", pod.name_any()),
            is_pulling,
            ..Trouble::default()
        };
    }
    if let Some(pod) = pods.iter().find(|pod| pod.metadata.deletion_timestamp.is_some()) {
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

async fn hopeless(survey: &Survey, pod: &Pod) -> Option<Trouble> {
    let name = pod.name_any();
    for status in convert::statuses(pod) {
        let state = status.state.clone().unwrap_or_default();
        let waiting = state.waiting.unwrap_or_default();
        let (container, message) = (&status.name, waiting.message.unwrap_or_default());
        let text = match waiting.reason.as_deref() {
            Some(reason @ ("ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName")) => {
                let image = &status.image;
                let fix = match survey.connection.is_kind() {
                    true => format!("Check the name, or load it with `kind load docker-image {image}`"),
                    false => "Check the name, and the pull secret".into(),
                };
                format!("the image {image} cannot be pulled for the pod {name} ({reason}: {message}). {fix}")
            }
            Some("CreateContainerConfigError") => {
                format!("the container {container} of {name} cannot start: {message}")
            }
            // A program may well crash once or twice while what it depends on starts.
            _ if state.running.is_none() && (status.restart_count >= 2 || convert::has_ended(pod)) => {
                let Some(ended) = state.terminated.or_else(|| status.last_state.clone()?.terminated) else { continue };
                let words = last_words(survey, &name, container).await.or(ended.message).unwrap_or("none".into());
                let (code, words) = (ended.exit_code, words.trim());
                format!("the container {container} of {name} exits with code {code}. Its last output: {words}")
            }
            _ => continue,
        };
        return Some(Trouble { text, is_final: true, is_pulling: false });
    }
    None
}

async fn last_words(survey: &Survey, pod: &str, container: &str) -> Option<String> {
    let last = LogParams { container: Some(container.into()), tail_lines: Some(8), ..LogParams::default() };
    call("", survey.namespaced::<Pod>().logs(pod, &last)).await.ok().filter(|log| !log.is_empty())
}
