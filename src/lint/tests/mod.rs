mod commands;
mod neighbours;

use serde_json::json;

use super::*;
use crate::model::{Cause, WorkloadKind};

const POD: &str = "/0/spec/template/spec";
const APP: &str = "/0/spec/template/spec/containers/0";

/// A Deployment, its Service and its budget, with nothing to warn of.
fn good() -> Value {
    let app = json!({
        "name": "app", "image": "shop/web:1", "ports": [{"name": "http", "containerPort": 8080}],
        "readinessProbe": {"httpGet": {"path": "/", "port": 8080}}, "lifecycle": {"preStop": {"sleep": {"seconds": 5}}},
    });
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [app]}});
    json!([
        {"kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 3, "template": template}},
        {"kind": "Service", "metadata": {"name": "web"},
         "spec": {"selector": {"app": "web"}, "ports": [{"port": 80, "targetPort": "http"}]}},
        {"kind": "PodDisruptionBudget", "metadata": {"name": "web"},
         "spec": {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}}},
    ])
}

/// The good objects, with each value put at its pointer. An index one past the end appends.
fn changed(changes: &[(&str, Value)]) -> Vec<Value> {
    let mut objects = good();
    for (pointer, value) in changes {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match objects.pointer_mut(parent).unwrap() {
            Value::Array(items) if key.parse() == Ok(items.len()) => items.push(value.clone()),
            Value::Array(items) => items[key.parse::<usize>().unwrap()] = value.clone(),
            parent => parent[key] = value.clone(),
        }
    }
    serde_json::from_value(objects).unwrap()
}

fn rules(changes: &[(&str, Value)]) -> Vec<Rule> {
    review(&changed(changes)).flaws.iter().map(|flaw| flaw.rule).collect()
}

fn with_app(key: &str, value: Value) -> Vec<Rule> {
    rules(&[(&format!("{APP}/{key}"), value)])
}

fn shell(script: &str) -> Value {
    json!({"exec": {"command": ["sh", "-c", script]}})
}

#[test]
fn a_sound_workload_has_no_warning() {
    assert_eq!(rules(&[]), []);
}

#[test]
fn a_quoted_number_is_read_as_the_number() {
    let sleep = (&*format!("{APP}/lifecycle/preStop/sleep/seconds"), json!("40"));
    let grace = (&*format!("{POD}/terminationGracePeriodSeconds"), json!("60"));
    assert_eq!(rules(&[("/0/spec/replicas", json!("3")), sleep, grace]), []);
    assert!(rules(&[("/0/spec/replicas", json!("1"))]).contains(&Rule::SingleReplica));
}

#[test]
fn a_hook_is_wanted_only_behind_a_service() {
    let hookless = (&*format!("{APP}/lifecycle"), Value::Null);
    assert_eq!(rules(std::slice::from_ref(&hookless)), [Rule::NoHook]);
    assert_eq!(with_app("lifecycle/preStop", json!({"sleep": {"seconds": 0}})), [Rule::NoHook]);
    assert_eq!(rules(&[hookless.clone(), ("/1/spec/selector/app", json!("other"))]), []);
    assert_eq!(rules(&[hookless.clone(), ("/1/spec/ports/0/name", json!("metrics"))]), []);
    assert_eq!(rules(&[hookless, ("/0/metadata/namespace", json!("a")), ("/1/metadata/namespace", json!("b"))]), []);
}

#[test]
fn the_application_behind_a_proxy_needs_a_hook_and_a_log_shipper_does_not() {
    let (proxy, second) = ((&*format!("{APP}/image"), json!("nginx:1.27")), format!("{POD}/containers/1"));
    let backend = json!({"name": "api", "ports": [{"containerPort": 9000}]});
    assert_eq!(rules(&[proxy.clone(), (&second, backend)]), [Rule::NoHook]);
    assert_eq!(rules(&[proxy, (&second, json!({"name": "shipper", "image": "fluent-bit"}))]), []);
}

#[test]
fn only_sleeps_that_surely_run_count_against_the_grace() {
    for hook in [json!({"sleep": {"seconds": 30}}), shell("touch /tmp/x; sleep 20 && sleep 15"), shell("sleep 1m")] {
        assert_eq!(with_app("lifecycle/preStop", hook), [Rule::HookLeavesNoGrace]);
    }
    for hook in [json!({"sleep": {"seconds": 29}}), shell("sleep 60 & sleep 5"), shell("drain || sleep 60")] {
        assert_eq!(with_app("lifecycle/preStop", hook), []);
    }
}

#[test]
fn an_http_hook_warns_only_on_a_path_known_to_need_post() {
    let hook = |path: &str| with_app("lifecycle/preStop", json!({"httpGet": {"path": path, "port": 8080}}));
    assert_eq!(hook("/drain_listeners?graceful"), [Rule::HookNeedsPost]);
    assert_eq!(hook("actuator/shutdown"), [Rule::HookNeedsPost]);
    assert_eq!(hook("/shutdown"), []);
}

#[test]
fn a_startup_probe_can_stand_in_for_a_readiness_probe() {
    let unprobed = (&*format!("{APP}/readinessProbe"), Value::Null);
    assert_eq!(rules(std::slice::from_ref(&unprobed)), [Rule::NoReadinessProbe]);
    assert_eq!(rules(&[unprobed, (&format!("{APP}/startupProbe"), json!({"tcpSocket": {"port": 8080}}))]), []);
}

#[test]
fn a_probe_warns_when_it_needs_the_marker_and_not_when_it_shuns_it() {
    let probe = |script: &str, hook: &str| {
        rules(&[(&format!("{APP}/readinessProbe"), shell(script)), (&format!("{APP}/lifecycle/preStop"), shell(hook))])
    };
    for script in [
        "test -f /tmp/x",
        "[ -e /tmp/x ] || exit 1",
        "cat /tmp/x && curl localhost",
        "if [ -f /tmp/x ]; then exit 0; else exit 1; fi",
    ] {
        assert_eq!(probe(script, "touch /tmp/x; sleep 5"), [Rule::ProbeNeedsDrainMarker], "{script}");
        assert_eq!(probe(script, "rm /tmp/x; sleep 5"), [], "{script}");
    }
    for script in [
        "test ! -f /tmp/x",
        "! test -f /tmp/x",
        "[ -f /tmp/x ] && exit 1 || exit 0",
        "if [ -f /tmp/x ]; then exit 1; fi",
    ] {
        assert_eq!(probe(script, "touch /tmp/x; sleep 5"), [], "{script}");
    }
    assert_eq!(probe("cat /tmp/draining", "sleep 5"), [Rule::ProbeNeedsDrainMarker]);
    assert_eq!(probe("cat /tmp/healthy", "sleep 5"), []);
}

#[test]
fn a_shell_warns_unless_it_hands_the_signal_on() {
    let command = |shell: &str, script: &str| with_app("command", json!([shell, "-ec", script]));
    for script in ["serve", "migrate && serve", "exec 2>&1; serve", "echo 'exec x'; serve", "trap tidy EXIT; serve"] {
        assert_eq!(command("/bin/sh", script), [Rule::ShellKeepsSignal], "{script}");
    }
    for script in ["migrate && exec serve", "trap 'kill $!' TERM; serve & wait", "if a; then exec b; else exec c; fi"] {
        assert_eq!(command("/bin/sh", script), [], "{script}");
    }
    assert_eq!(command("bash", "serve --port 80"), []);
    assert_eq!(command("bash", "serve | tee log"), [Rule::ShellKeepsSignal]);
}

#[test]
fn a_script_is_read_from_the_config_map_that_holds_it() {
    let with_script = |script: &str| {
        rules(&[
            (&format!("{APP}/command"), json!(["/app/start"])),
            (&format!("{APP}/volumeMounts"), json!([{"name": "files", "mountPath": "/app/"}])),
            (&format!("{POD}/volumes"), json!([{"name": "files", "configMap": {"name": "web"}}])),
            ("/3", json!({"kind": "ConfigMap", "metadata": {"name": "web"}, "data": {"start": script}})),
        ])
    };
    assert_eq!(with_script("#!/usr/bin/env bash\nserve\n"), [Rule::ShellKeepsSignal]);
    assert_eq!(with_script("#!/bin/sh\nexec serve\n"), []);
    assert_eq!(with_script("#!/usr/bin/python3\nserve()\n"), []);
}

#[test]
fn a_proxy_beside_the_application_must_be_native_or_have_a_hook() {
    let mut proxy = json!({"name": "db", "image": "gcr.io/cloud-sql-connectors/cloud-sql-proxy:2"});
    let second = format!("{POD}/containers/1");
    assert_eq!(rules(&[(&second, proxy.clone())]), [Rule::SidecarNotNative]);
    assert_eq!(rules(&[(&second, json!({"name": "stats", "image": "nginx/nginx-prometheus-exporter"}))]), []);
    proxy["restartPolicy"] = json!("Always");
    assert_eq!(rules(&[(&format!("{POD}/initContainers"), json!([proxy]))]), []);
    assert_eq!(rules(&[(&second, json!({"name": "envoy", "lifecycle": {"preStop": shell("sleep 9")}}))]), []);
}

#[test]
fn a_strategy_warns_when_it_can_stop_every_pod() {
    let strategy = |value: Value| rules(&[("/0/spec/strategy", value)]);
    assert_eq!(strategy(json!({"type": "Recreate"})), [Rule::RolloutLeavesNoPod]);
    assert_eq!(strategy(json!({"rollingUpdate": {"maxUnavailable": "100%"}})), [Rule::RolloutLeavesNoPod]);
    assert_eq!(strategy(json!({"rollingUpdate": {"maxUnavailable": "99%"}})), []);
    let no_surge = ("/0/spec/strategy", json!({"rollingUpdate": {"maxSurge": 0}}));
    assert_eq!(rules(&[no_surge, ("/0/spec/replicas", json!(1))]), [Rule::RolloutLeavesNoPod, Rule::SingleReplica]);
}

#[test]
fn an_autoscalers_minimum_is_the_replica_count() {
    let spec = json!({"scaleTargetRef": {"kind": "Deployment", "name": "web"}, "minReplicas": 2});
    let scaler = json!({"kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"}, "spec": spec});
    assert_eq!(rules(&[("/0/spec/replicas", Value::Null)]), [Rule::SingleReplica]);
    assert_eq!(rules(&[("/0/spec/replicas", Value::Null), ("/3", scaler)]), []);
}

#[test]
fn a_budget_must_select_the_pods_and_allow_an_eviction() {
    let budget = |spec: Value| rules(&[("/2/spec", spec)]);
    let other = json!({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["web"]}]});
    assert_eq!(budget(json!({"maxUnavailable": 1, "selector": other})), [Rule::NoBudget]);
    for (key, value) in [("maxUnavailable", json!("0%")), ("minAvailable", json!(3)), ("minAvailable", json!("67%"))] {
        assert_eq!(budget(json!({key: value, "selector": {}})), [Rule::BudgetBlocksEviction]);
    }
    for (key, value) in [("maxUnavailable", json!("1%")), ("minAvailable", json!(2)), ("minAvailable", json!("66%"))] {
        assert_eq!(budget(json!({key: value, "selector": {}})), []);
    }
    assert_eq!(rules(&[("/3", good()[2].clone()), ("/3/metadata/name", json!("all"))]), [Rule::BudgetBlocksEviction]);
}

#[test]
fn unready_pods_may_be_published_only_to_their_peers() {
    assert_eq!(rules(&[("/1/spec/publishNotReadyAddresses", json!(true))]), [Rule::PublishesUnready]);
    let spec = json!({"clusterIP": "None", "publishNotReadyAddresses": true, "selector": {"app": "web"}});
    assert_eq!(rules(&[("/3", json!({"kind": "Service", "metadata": {"name": "peers"}, "spec": spec}))]), []);
}

#[test]
fn an_annotation_silences_the_rules_that_it_names_and_no_other() {
    let annotations = ("/0/metadata/annotations", json!({IGNORE_ANNOTATION: "no-budget, single-replica"}));
    let changes = [annotations, ("/0/spec/replicas", json!(1)), (&format!("{APP}/lifecycle"), Value::Null)];
    assert_eq!(rules(&changes), [Rule::NoHook]);
}

#[test]
fn a_run_is_warned_only_about_its_own_workload() {
    let foreign = json!({"kind": "Service", "metadata": {"name": "db"}, "spec": {"publishNotReadyAddresses": true}});
    let objects = changed(&[(&format!("{APP}/lifecycle"), Value::Null), ("/3", foreign)]);
    let warnings = |name: &str| warnings_for(&objects, &Workload { kind: WorkloadKind::Deployment, name: name.into() });
    let [warning] = &warnings("web")[..] else { panic!("{:?}", warnings("web")) };
    assert!(warning.rule == "no-hook" && warning.causes.contains(&Cause::RoutingLag));
    assert_eq!(warnings("other"), []);
}

#[test]
fn a_sleep_that_would_use_up_the_grace_period_comes_with_a_longer_one() {
    let fix = |grace: u32| {
        let grace = (&*format!("{POD}/terminationGracePeriodSeconds"), json!(grace));
        review(&changed(&[(&format!("{APP}/lifecycle"), Value::Null), grace])).flaws.remove(0).fix
    };
    assert!(fix(30).contains("{seconds: 5}}}`, unless"), "{}", fix(30));
    assert!(fix(5).contains("{seconds: 5}}}` with `terminationGracePeriodSeconds: 35`"), "{}", fix(5));
}

#[test]
fn beside_a_finding_no_warning_guesses_at_a_length() {
    let objects = changed(&[
        (&format!("{APP}/lifecycle"), Value::Null),
        (&format!("{POD}/containers/1"), json!({"name": "envoy"})),
        (&format!("{POD}/containers/2"), json!({"name": "log", "lifecycle": {"preStop": shell("sleep 45")}})),
    ]);
    let warnings = warnings_for(&objects, &Workload { kind: WorkloadKind::Deployment, name: "web".into() });
    assert_eq!(warnings.iter().filter(|warning| warning.fix.contains('5')).count(), 3, "{warnings:?}");
    assert!(warnings.iter().all(|warning| !beside_findings(warning).fix.contains('5')));
}
