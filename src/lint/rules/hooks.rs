//! Rules about preStop hooks.

use serde_json::Value;

use crate::advice::{UNMEASURED_LAG, UNMEASURED_WORK, grace_for, longer_grace, sleep_for, whole};
use crate::lint::container::Container;
use crate::lint::object::Object;
use crate::lint::subject::Subject;
use crate::lint::{Flaw, Rule};
use crate::model::{Hook, LEAST_AFTER_SIGNAL, Micros, seconds};
use crate::objects::{declared_port, grace, items, text};

/// Shutdown endpoints that refuse GET, and whose they are.
const POST_ONLY: [(&str, &str); 6] = [
    ("/quitquitquit", "Envoy and Istio"),
    ("/drain_listeners", "Envoy"),
    ("/healthcheck/fail", "Envoy"),
    ("/actuator/shutdown", "Spring Boot"),
    ("/-/quit", "Prometheus"),
    ("/v1.0/shutdown", "Dapr"),
];

/// How long a hook is sure to sleep: the sleeps of a script up to its first branch or loop.
fn least_sleep(container: &Container) -> Micros {
    if let Hook::Sleep(length) = container.hook() {
        return length;
    }
    let statements = container.hook_script();
    let certain = statements.iter().take_while(|it| !matches!(it.program(), "if" | "while" | "until" | "for" | "case"));
    let mut total: Micros = 0;
    let mut is_fallback = false;
    for statement in certain {
        if statement.then != "&" && !is_fallback {
            total = total.saturating_add(Hook::Exec(statement.words.clone()).plain_sleep().unwrap_or(0));
        }
        is_fallback = statement.then == "||";
    }
    total
}

/// A sleep, and with it a longer grace period if the sleep would leave too little of the pod's.
pub fn a_sleep(subject: &Subject, sleep: Micros) -> String {
    format!("`lifecycle: {{preStop: {{sleep: {{seconds: {}}}}}}}`{}", seconds(sleep), with_grace(subject, sleep))
}

pub fn with_grace(subject: &Subject, sleep: Micros) -> String {
    let grace = longer_grace(grace(subject.pod), sleep, 0).map(|_| seconds(grace_for(sleep, UNMEASURED_WORK)));
    grace.map(|grace| format!(" with `terminationGracePeriodSeconds: {grace}`")).unwrap_or_default()
}

fn has_hook(container: &Container) -> bool {
    !matches!(container.hook(), Hook::None | Hook::Sleep(..=0))
}

/// The Service whose requests reach a container, directly or through the pod's proxy.
pub fn routed_by<'a>(subject: &Subject<'a>, container: &Container) -> Option<Object<'a>> {
    // What listens in a pod whose Service leads to a proxy is taken to be what the proxy calls.
    let is_backend = !container.is_proxy()
        && !container.native_sidecar
        && items(&container.value["ports"]).iter().any(|port| !text(&port["name"]).contains("metrics"))
        && !container.image().contains("exporter");
    let through_proxy =
        || subject.containers.iter().filter(|it| is_backend && it.is_proxy()).find_map(|it| subject.service_of(it));
    subject.service_of(container).or_else(through_proxy)
}

pub fn no_hook(subject: &Subject, container: &Container) -> Option<Flaw> {
    // A native sidecar is stopped after the main containers, so their hooks are its delay too.
    let is_covered = container.native_sidecar && subject.containers.iter().any(has_hook);
    if has_hook(container) || is_covered {
        return None;
    }
    let service = routed_by(subject, container)?;
    let (hook, verb) = match container.value["lifecycle"]["preStop"]["tcpSocket"].is_object() {
        true => ("a `tcpSocket` hook, which the kubelet does not run", "replace it with"),
        false => ("no preStop hook", "add"),
    };
    let message = format!(
        "container {} is behind {service} and has {hook}, so it gets SIGTERM while new connections still reach it",
        container.name()
    );
    let sleep = a_sleep(subject, sleep_for(UNMEASURED_LAG));
    let fix = format!("{verb} {sleep}, unless the program itself keeps serving for that long after SIGTERM");
    Some(subject.workload.flaw(Rule::NoHook, &container.pointer, &message, &fix))
}

pub fn hook_leaves_no_grace(subject: &Subject, container: &Container) -> Option<Flaw> {
    let grace = grace(subject.pod);
    let sleep = least_sleep(container);
    (has_hook(container) && sleep >= grace).then(|| {
        let takes = if sleep > 0 { format!("sleeps {} s", seconds(sleep)) } else { "runs".to_owned() };
        let message = format!(
            "the hook of container {} {takes} within a grace period of {} s, so SIGKILL follows SIGTERM after only {} s",
            container.name(),
            seconds(grace),
            seconds(LEAST_AFTER_SIGNAL)
        );
        let fix = format!(
            "set `terminationGracePeriodSeconds` above the hook plus the longest request, such as {}, or shorten the hook",
            seconds(grace_for(sleep, UNMEASURED_WORK))
        );
        subject.workload.flaw(Rule::HookLeavesNoGrace, &format!("{}/lifecycle/preStop", container.pointer), &message, &fix)
    })
}

/// Other programs have a `/quitquitquit` too, and Cloud SQL's and AlloyDB's proxies take GET there.
fn is_envoys(subject: &Subject, container: &Container, port: &Value) -> bool {
    let listener = subject.containers.iter().find(|it| declared_port(it.value, port).is_some()).unwrap_or(container);
    let is_named = |name: &str| ["envoy", "istio", "proxyv2"].iter().any(|part| name.contains(part));
    [9901, 15000, 15020, 19000].iter().any(|admin: &u64| port.as_u64() == Some(*admin))
        || is_named(listener.name())
        || is_named(listener.image())
}

pub fn hook_needs_post(subject: &Subject, container: &Container) -> Option<Flaw> {
    let Hook::HttpGet(handler) = container.hook() else { return None };
    let path = format!("/{}", handler["path"].as_str()?.split('?').next()?.trim_matches('/'));
    let linkerd = (path == "/shutdown" && handler["port"] == 4191).then_some(("/shutdown", "Linkerd"));
    let (path, owner) = POST_ONLY.into_iter().find(|(known, _)| path.ends_with(known)).or(linkerd)?;
    if path == "/quitquitquit" && !is_envoys(subject, container, &handler["port"]) {
        return None;
    }
    let message = format!(
        "the hook of container {} sends GET to {path}, which in {owner} takes only POST; the kubelet ignores the refusal",
        container.name()
    );
    let fix = "use an exec hook that sleeps and then sends POST, as with `curl -X POST`, or a plain sleep";
    let pointer = format!("{}/lifecycle/preStop/httpGet/path", container.pointer);
    Some(subject.workload.flaw(Rule::HookNeedsPost, &pointer, &message, fix))
}

pub fn sidecar_not_native(subject: &Subject, container: &Container) -> Option<Flaw> {
    let is_exposed = container.is_proxy() && !container.native_sidecar && !has_hook(container);
    let has_company =
        subject.containers.iter().any(|other| other.pointer != container.pointer && !other.native_sidecar);
    // nginx behind the Service with a log shipper beside it is the application, and `no-hook` says all there is to say.
    let is_the_application = subject.service_of(container).is_some()
        && subject
            .containers
            .iter()
            .all(|other| other.pointer == container.pointer || items(&other.value["ports"]).is_empty());
    (is_exposed && has_company && !is_the_application && !waits_by_itself(container)).then(|| {
        let message = format!(
            "container {} looks like a proxy, and with no hook it stops at once, while the other containers still need it",
            container.name()
        );
        let longest_hook = subject.containers.iter().map(least_sleep).max().unwrap_or(0).min(grace(subject.pod));
        let fix = format!(
            "move it to `initContainers` with `restartPolicy: Always` (Kubernetes 1.29 on), or give it a hook that \
             outlasts their drain, such as {}",
            a_sleep(subject, whole(longest_hook) + sleep_for(UNMEASURED_LAG))
        );
        subject.workload.flaw(Rule::SidecarNotNative, &container.pointer, &message, &fix)
    })
}

/// The settings with which Istio's and Cloud SQL's proxies put off their own exit.
fn waits_by_itself(container: &Container) -> bool {
    let settings = ["args", "command", "env"].map(|key| container.value[key].to_string().to_lowercase()).concat();
    let delays = ["exit_on_zero_active_connections", "terminationdrainduration", "sigterm-delay", "term_timeout"];
    delays.iter().any(|delay| settings.contains(delay))
}
