//! The pods that are stopped are the ones that the scenario describes.

use serde_json::{Value, json};

use crate::support::{Cluster, Outcome, eventually, web, write};

const HOOK: &str = "args: [sample], lifecycle: {preStop: {sleep: {seconds: 3}}}";

/// `spec` is one more line of its spec.
fn workload(kind: &str, image: &str, spec: &str) -> String {
    let manifests = web("web", 2, image, HOOK).replace("kind: Deployment", &format!("kind: {kind}"));
    let replicas = if kind == "DaemonSet" { "" } else { "  replicas: 2\n" };
    manifests.replace("  replicas: 2\n", &format!("{replicas}  {spec}\n"))
}

fn run(cluster: &Cluster, manifests: &str, rest: &str, flags: &[&str]) -> Outcome {
    let scenario = format!("target:\n  manifests: [{:?}]\n{rest}", write("manifests", manifests));
    cluster.run(&write("scenario", &scenario), flags)
}

fn assert_refused(outcome: &Outcome, why: &str) {
    assert!(outcome.code == Some(2) && outcome.printed.contains(why), "{outcome}");
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn pods_that_a_partition_holds_back_are_not_taken_for_the_template() {
    let cluster = Cluster::take();
    let namespace = cluster.namespace();
    let manifests = workload("StatefulSet", cluster.image(), "updateStrategy: {rollingUpdate: {partition: 2}}");
    let is_observed = || {
        let set = namespace.list("statefulsets").remove(0);
        set["status"]["replicas"] == 2 && set["status"]["observedGeneration"] == set["metadata"]["generation"]
    };
    let dry_run = |rest: &str| {
        eventually("the StatefulSet had its pods", is_observed);
        let scenario = format!("target:\n  namespace: {}\n  workload: sts/web\n{rest}steps: [delete]", namespace.name);
        cluster.run(&write("scenario", &scenario), &["--dry-run"])
    };
    namespace.apply(&manifests);
    assert_refused(&dry_run("  preStop: none\n"), "partition of 2");
    namespace.kubectl("rollout restart statefulset/web");
    let restarted = dry_run("");
    assert_eq!(restarted.code, Some(0), "{restarted}");
    namespace.apply(&manifests.replace("seconds: 3", "seconds: 5"));
    assert_refused(&dry_run(""), "earlier template (web-0, web-1)");
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_dry_run_names_the_autoscalers_count_and_the_hooks_that_are_left_out() {
    let hook = |name: &str, events: &str| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "annotations": {"helm.sh/hook": events}}});
    let objects = [hook("seed", "pre-upgrade, pre-install"), hook("drop", "pre-delete"), autoscaler()];
    let manifests = format!("{}---\n{}", web("web", 1, "draingauge", HOOK), json!(objects));
    let outcome = run(&Cluster::take(), &manifests, "", &["--dry-run"]);
    for words in
        ["Service web, ConfigMap seed, Horizontal", "leave out ConfigMap drop (pre-delete)", "start 3 replicas"]
    {
        assert!(outcome.printed.contains(words), "{outcome}");
    }
}

fn autoscaler() -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": "web"},
           "spec": {"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 6}})
}

mod slow {
    use super::*;

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_patch_reaches_the_pods_of_manifests_that_hold_them_back() {
        let cluster = Cluster::take();
        for (kind, hold) in [
            ("StatefulSet", "updateStrategy: {type: OnDelete}"),
            ("StatefulSet", "updateStrategy: {rollingUpdate: {partition: 2}}"),
            ("DaemonSet", "updateStrategy: {type: OnDelete}"),
            ("Deployment", "paused: true"),
        ] {
            let patch = "{spec: {template: {spec: {terminationGracePeriodSeconds: 8}}}}";
            // The last of these stops a pod that was made after the hold had come back.
            let rest = format!("  patch: {patch}\n  preStop: sleep 2s\nsteps: [delete, delete, delete]");
            let outcome = run(&cluster, &workload(kind, "draingauge", hold), &rest, &[]);
            let graces: Vec<_> = outcome.terminations().iter().map(|stopped| stopped["graceMs"].clone()).collect();
            assert_eq!(graces, [8000.0; 3], "{kind}, {hold}: {outcome}");
        }
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_run_starts_with_the_replicas_that_an_autoscaler_keeps() {
        let cluster = Cluster::take();
        let manifests = |image| format!("{}---\n{}", web("web", 1, image, HOOK), autoscaler());
        let from_manifests = run(&cluster, &manifests("draingauge"), "steps: [delete: {count: 3}]", &[]);
        assert_eq!(from_manifests.terminations().len(), 3, "{from_manifests}");

        let namespace = cluster.namespace();
        namespace.apply(&manifests(cluster.image()));
        let just_applied = cluster.run(&namespace.scenario("steps: [delete: {count: 3}]"), &[]);
        assert_eq!(just_applied.terminations().len(), 3, "{just_applied}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_variable_set_twice_and_an_init_container_that_needs_three_tries_are_ordinary() {
        let init = "      volumes: [{name: tries, emptyDir: {}}]
      initContainers:
        - name: init
          image: real-servers:1
          volumeMounts: [{name: tries, mountPath: /tries}]
          command: [sh, -c, 'echo >> /tries/log; test $(wc -l < /tries/log) -ge 3']
      containers:";
        let container = "args: [sample, --start-delay, 5s], env: [{name: A, value: one}, {name: A, value: two}]";
        let manifests = web("web", 1, "draingauge", container).replace("      containers:", init);
        let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}";
        let outcome = run(&Cluster::take(), &format!("{manifests}---\n{account}"), "steps: [wait: 1s]", &[]);
        assert!(outcome.summary()["requests"]["ok"].as_u64().unwrap() > 0, "{outcome}");
    }
}
