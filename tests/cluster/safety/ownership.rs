//! What a run leaves on the Lease, and whether a deploy still works after it.

use std::path::Path;
use std::process::Command;

use rustix::process::Signal;
use serde_json::{Value, json};

use super::running::{CLEAN, FRESH, Running, assert_restored, draingauge, spec};
use crate::support::{Cluster, Namespace, kubectl, list, repository, scratch, stdout_of, web, write};

const PASSWORD: &str = "former-7f3a9c";
const PATCHED: &str = "patched-41d2be";

fn first(image: &str) -> String {
    let container = format!("args: [sample], env: [{{name: PASSWORD, value: {PASSWORD}}}], {CLEAN}");
    // With no old ReplicaSet, only the journal knows what was there.
    web("web", 1, image, &container).replace("  replicas:", "  revisionHistoryLimit: 0\n  replicas:")
}

/// It differs from the first, and from what the run sets, in each field that the run changes.
fn next(image: &str) -> String {
    let changed =
        first(&format!("{image}-next")).replace("Seconds: 10", "Seconds: 11").replace("seconds: 3", "seconds: 4");
    changed.replace(PASSWORD, "next").replace("replicas: 1", "replicas: 0")
}

fn overrides() -> String {
    let patch = json!({"spec": {"template": {"spec": {"containers": [{"name": "web", "env": [{"name": "PASSWORD", "value": PATCHED}]}]}}}});
    format!("  grace: 8s\n  preStop: exec sleep 2\n  patch: {patch}\n{FRESH}")
}

/// Who owns which field, but for the controller, whose part is the status.
fn managers(namespace: &Namespace) -> Vec<Value> {
    let object = namespace.list("deployments --show-managed-fields").remove(0);
    let mut managers = object["metadata"]["managedFields"].as_array().unwrap().clone();
    managers.retain(|entry| entry["subresource"] != "status");
    managers
}

fn apply_on_server(namespace: &Namespace, manifests: &str) {
    namespace.kubectl(&format!("apply --server-side --filename {}", write("web", manifests).display()));
}

/// Kills a run that has changed the workload, and cleans up after it.
fn kill_and_clean_up(cluster: &Cluster, namespace: &Namespace, steps: &str) {
    let running =
        Running::start(cluster, &namespace.scenario(&format!("{}steps: [{steps}, wait: 1m]", overrides())), &[]);
    let running = running.until(": wait 60s");
    assert!(managers(namespace).iter().any(|entry| entry["manager"] == "draingauge"));
    let objects = namespace.kubectl("get leases,jobs,configmaps,secrets --output yaml");
    assert!(objects.contains("draingauge/journal"), "{objects}");
    assert!(!objects.contains(PASSWORD) && !objects.contains(PATCHED), "{objects}");
    running.signal(Signal::KILL);
    running.finish();
    let cleanup = draingauge(&["cleanup", "--namespace", &namespace.name]);
    assert_eq!(cleanup.code, Some(0), "{cleanup}");
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn the_lease_shows_no_value_and_cleanup_gives_back_each_value_and_field() {
    let cluster = Cluster::take();
    let namespace = cluster.namespace();
    apply_on_server(&namespace, &first(cluster.image()));
    namespace.wait_for_web();
    let (before, owners) = (spec(&namespace), managers(&namespace));
    kill_and_clean_up(&cluster, &namespace, "scale: {replicas: 2}");
    assert_restored(&namespace, &before);
    assert_eq!(managers(&namespace), owners);
    assert_eq!(namespace.list("deployments")[0]["metadata"]["labels"], Value::Null);
    apply_on_server(&namespace, &next(cluster.image()));
}

mod slow {
    use super::*;

    fn helm(namespace: &Namespace, chart: &Path, manifests: &str) {
        std::fs::create_dir_all(chart.join("templates")).unwrap();
        std::fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: web, version: 1.0.0}").unwrap();
        std::fs::write(chart.join("templates/web.yaml"), manifests).unwrap();
        // Helm 3 does not know this flag, and would show nothing: it does not apply on the server.
        let upgrade = ["upgrade", "--install", "--server-side=true", "--namespace", &namespace.name, "web"];
        stdout_of(Command::new("helm").args(upgrade).arg(chart), "");
    }

    #[test]
    #[ignore = "needs a kind cluster and Helm 4: run scripts/test --full"]
    fn helm_upgrades_the_fields_that_a_run_changed_however_it_ended() {
        let cluster = Cluster::take();
        let steps = format!("scale: {{replicas: 2}}, rollout, rollout: {{image: '{}'}}", cluster.image_again());
        for is_killed in [false, true] {
            let (namespace, chart) = (cluster.namespace(), scratch("chart"));
            helm(&namespace, &chart, &first(cluster.image()));
            namespace.wait_for_web();
            let (before, owners) = (spec(&namespace), managers(&namespace));
            if is_killed {
                kill_and_clean_up(&cluster, &namespace, &steps);
            } else {
                let scenario = namespace.scenario(&format!("{}steps: [{steps}]", overrides()));
                let outcome = cluster.run(&scenario, &[]);
                assert_eq!(outcome.terminations().len(), 4, "two rollouts of two pods: {outcome}");
            }
            assert_restored(&namespace, &before);
            assert_eq!(managers(&namespace), owners);
            helm(&namespace, &chart, &next(cluster.image()).replace("-next'", "-later'"));
            assert_eq!(spec(&namespace)["template"]["spec"]["terminationGracePeriodSeconds"], 11);
        }
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_removed_hook_and_a_cordon_leave_no_trace_for_a_client_side_apply_to_meet() {
        let cluster = Cluster::take();
        let namespace = cluster.namespace();
        namespace.apply(&first(cluster.image()));
        namespace.wait_for_web();
        kubectl(&format!("--namespace {} scale deployment/web --replicas 2", namespace.name));
        let (before, owners) = (spec(&namespace), managers(&namespace));
        let outcome = cluster.run(&namespace.scenario("  preStop: none\nsteps: [scale: {replicas: 3}, drain]"), &[]);
        assert!(!outcome.terminations().is_empty(), "{outcome}");
        assert_restored(&namespace, &before);
        assert_eq!(managers(&namespace), owners);
        for node in list("nodes --show-managed-fields") {
            let mut entries = node["metadata"]["managedFields"].as_array().unwrap().iter();
            assert!(!entries.any(|entry| entry["manager"] == "draingauge"), "{node}");
        }
        namespace.apply(&next(cluster.image()));
        assert_eq!(
            spec(&namespace)["template"]["spec"]["containers"][0]["lifecycle"]["preStop"]["sleep"]["seconds"],
            4
        );
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn cleanup_restores_from_the_journal_of_0_2_0() {
        let cluster = Cluster::take();
        let namespace = cluster.namespace();
        let fixture = std::fs::read_to_string(repository("tests/fixtures/journal-1.json")).unwrap();
        let fixture: Value = serde_json::from_str(&fixture).unwrap();
        let server = "require('http').createServer((request, response) => response.end()).listen(8080)";
        let files = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "web"}, "data": {"server.js": server}});
        let edited = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": fixture["edited"]["spec"]});
        namespace.apply(&format!("{files}\n{edited}"));

        let stored = &fixture["lease"]["metadata"];
        let mut journal: Value =
            serde_json::from_str(stored["annotations"]["draingauge/journal"].as_str().unwrap()).unwrap();
        journal["edits"]["uid"] = namespace.list("deployments")[0]["metadata"]["uid"].clone();
        let annotations = json!({"draingauge/journal": journal.to_string()});
        let mut lease = fixture["lease"].clone();
        lease["metadata"] = json!({"name": stored["name"], "labels": stored["labels"], "annotations": annotations});
        namespace.apply(&lease.to_string());

        let cleanup = draingauge(&["cleanup", "--namespace", &namespace.name]);
        assert_eq!(cleanup.code, Some(0), "{cleanup}");
        assert_eq!(namespace.list("deployments")[0]["spec"], fixture["original"]["spec"]);
        assert_eq!(namespace.list("leases"), [Value::Null; 0]);
    }
}
