//! Other runs, other teams' pods, and other people's changes.

use serde_json::Value;

use super::running::{CLEAN, FRESH, Running, assert_restored, cordoned, draingauge, spec};
use crate::support::{Cluster, Namespace, kubectl, web};

fn node_of_web(namespace: &Namespace) -> String {
    namespace.list("pods --selector app=web")[0]["spec"]["nodeName"].as_str().unwrap().into()
}

fn staying(namespace: &Namespace, selector: &str) -> Vec<Value> {
    let pods = namespace.list(&format!("pods --selector {selector}"));
    let staying = pods.iter().filter(|pod| pod["metadata"]["deletionTimestamp"].is_null());
    staying.map(|pod| pod["metadata"]["uid"].clone()).collect()
}

struct Cordon(String);

impl Drop for Cordon {
    fn drop(&mut self) {
        kubectl(&format!("uncordon {}", self.0));
    }
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_second_run_on_a_workload_is_refused_and_cleanup_spares_the_first() {
    let cluster = Cluster::take();
    let namespace = cluster.sample(2, CLEAN);
    let scenario = namespace.scenario(&format!("{FRESH}steps: [wait: 7s, delete]"));
    let first = Running::start(&cluster, &scenario, &[]).until("Warming up");
    let second = cluster.run(&scenario, &[]);
    assert_eq!(second.code, Some(2), "{second}");
    assert!(second.printed.contains("another draingauge run is using deployment/web"), "{second}");
    let cleanup = draingauge(&["cleanup", "--namespace", &namespace.name]);
    assert!(cleanup.printed.contains("is alive"), "{cleanup}");
    first.finish().assert_verdict("pass", None);
}

mod slow {
    use super::*;

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_drain_spares_other_pods_and_leaves_an_earlier_cordon() {
        let cluster = Cluster::take();
        let namespace = cluster.sample(2, CLEAN);
        let node = node_of_web(&namespace);
        // Its labels match the target's selector, so only its owner tells it apart.
        let theirs =
            web("theirs", 1, cluster.image(), "args: [sample]").replace("{app: theirs}", "{app: web, team: other}");
        namespace.apply(&theirs.replace("      containers:", &format!("      nodeName: {node}\n      containers:")));
        namespace.kubectl("rollout status deployment/theirs --timeout 60s");
        let before = staying(&namespace, "team=other");
        kubectl(&format!("cordon {node}"));
        let _cordon = Cordon(node.clone());

        let outcome = cluster.run(&namespace.scenario(&format!("{FRESH}steps: [drain: {{node: {node}}}]")), &[]);
        outcome.assert_verdict("pass", None);
        assert_eq!((staying(&namespace, "team=other"), cordoned()), (before, vec![node]));
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn two_runs_on_different_workloads_are_both_right() {
        let cluster = Cluster::take();
        let (clean, broken) = (cluster.sample(2, CLEAN), cluster.sample(2, ""));
        let start =
            |namespace: &Namespace| Running::start(&cluster, &namespace.scenario("traffic: [{rate: 200}]"), &[]);
        let (first, second) = (start(&clean), start(&broken));
        first.finish().assert_verdict("pass", None);
        second.finish().assert_verdict("fail", Some("routing-lag"));
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn what_someone_else_changes_during_a_run_is_not_undone() {
        let cluster = Cluster::take();
        let namespace = cluster.sample(1, CLEAN);
        let mut expected = spec(&namespace);
        let scenario = namespace.scenario(&format!("  grace: 8s\n{FRESH}steps: [scale: {{replicas: 2}}, wait: 3s]"));
        let running = Running::start(&cluster, &scenario, &[]).until("Step 2 of 2");
        namespace.kubectl("scale deployment/web --replicas 3");
        let outcome = running.finish();
        assert!(outcome.printed.contains("Left spec.replicas"), "{outcome}");
        expected["replicas"] = 3.into();
        assert_restored(&namespace, &expected);
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn an_exec_step_needs_consent_and_gets_a_kubeconfig_of_the_run_alone() {
        let cluster = Cluster::take();
        let namespace = cluster.sample(2, CLEAN);
        let scenario =
            namespace.scenario(&format!("{FRESH}steps: [exec: [kubectl, rollout, restart, deployment/web]]"));
        let refused = cluster.run(&scenario, &[]);
        assert!(refused.code == Some(2) && refused.printed.contains("--allow-exec"), "{refused}");
        let outcome = cluster.run(&scenario, &["--allow-exec"]);
        outcome.assert_verdict("pass", None);
        assert_eq!(outcome.terminations().len(), 2, "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_new_image_is_rolled_out_undone_and_leaves_no_trace() {
        let cluster = Cluster::take();
        let namespace = cluster.sample(1, CLEAN);
        let before = spec(&namespace);
        let next = cluster.image_again();
        let steps = format!("steps: [rollout: {{image: '{next}'}}, rollout: {{undo: true}}, rollout: {{undo: true}}]");
        let outcome = cluster.run(&namespace.scenario(&format!("{FRESH}{steps}")), &[]);
        outcome.assert_verdict("pass", None);
        let revisions: Vec<_> = outcome.terminations().iter().map(|stopped| stopped["revision"].clone()).collect();
        assert!(revisions[0] != revisions[1] && revisions[0] == revisions[2], "{revisions:?}");
        assert_restored(&namespace, &before);
    }
}
