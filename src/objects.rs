//! Reading Kubernetes objects as JSON, from a manifest or from the API. What is missing or malformed reads as empty.

use serde_json::Value;

use crate::model::{DEFAULT_GRACE, Micros, SECOND};

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn words(list: &Value) -> Vec<&str> {
    items(list).iter().map(text).collect()
}

/// For a message that offers choices.
pub fn listed(choices: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let choices: Vec<_> = choices.into_iter().map(|choice| choice.as_ref().to_owned()).collect();
    if choices.is_empty() { "none".into() } else { choices.join(", ") }
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn named<'a>(objects: &'a [Value], kind: &str, called: &str) -> Option<&'a Value> {
    objects.iter().find(|object| object["kind"] == kind && name(object) == called)
}

/// The spec of a workload's pods, which the functions below take as `pod`.
pub fn pod_spec(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]
}

/// Whether an init container keeps running beside the others.
pub fn is_sidecar(init: &Value) -> bool {
    init["restartPolicy"] == "Always"
}

/// Those that run for as long as the pod: its containers, then its native sidecars.
pub fn containers(pod: &Value) -> impl Iterator<Item = &Value> + Clone {
    items(&pod["containers"]).iter().chain(items(&pod["initContainers"]).iter().filter(|init| is_sidecar(init)))
}

/// The key of a container's preStop handler. The kubelet runs no `tcpSocket`, but the API server counts it.
pub fn handler_kind(container: &Value) -> Option<&str> {
    let handler = container["lifecycle"]["preStop"].as_object()?;
    handler.iter().find(|(_, fields)| fields.is_object()).map(|(kind, _)| kind.as_str())
}

pub fn named_grace(pod: &Value) -> Option<Micros> {
    pod["terminationGracePeriodSeconds"].as_i64().map(|grace| grace.saturating_mul(SECOND))
}

pub fn grace(pod: &Value) -> Micros {
    named_grace(pod).unwrap_or(DEFAULT_GRACE)
}

pub fn port_number(port: &Value) -> Option<u16> {
    port.as_u64().and_then(|number| u16::try_from(number).ok())
}

/// The number of a port, given by number or name, if the container declares it.
pub fn declared_port(container: &Value, port: &Value) -> Option<u16> {
    let declared = items(&container["ports"]).iter().find(|own| own["containerPort"] == *port || own["name"] == *port);
    port_number(&declared?["containerPort"])
}

/// The number or name that a Service's port leads to. Generated manifests write 0 for none, as the API server reads it.
pub fn target_port(port: &Value) -> &Value {
    let target = &port["targetPort"];
    if target.is_null() || target == 0 || target == "" { &port["port"] } else { target }
}

/// A Service with an empty selector selects nothing.
pub fn service_selects(selector: &Value, labels: &Value) -> bool {
    selector.as_object().is_some_and(|wanted| !wanted.is_empty()) && has_labels(selector, labels)
}

/// An empty label selector selects everything, and a missing one nothing.
pub fn selects(selector: &Value, labels: &Value) -> bool {
    let holds = |expression: &Value| {
        let label = &labels[text(&expression["key"])];
        match text(&expression["operator"]) {
            "In" => items(&expression["values"]).contains(label),
            "NotIn" => !items(&expression["values"]).contains(label),
            "Exists" => !label.is_null(),
            _ => label.is_null(),
        }
    };
    selector.is_object()
        && has_labels(&selector["matchLabels"], labels)
        && items(&selector["matchExpressions"]).iter().all(holds)
}

fn has_labels(wanted: &Value, labels: &Value) -> bool {
    wanted.as_object().into_iter().flatten().all(|(key, value)| labels[key] == *value)
}
