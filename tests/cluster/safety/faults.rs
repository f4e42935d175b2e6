//! The harness is hurt in mid-run. Each target here would pass; none of these runs may.

use std::process::Command;
use std::time::Duration;

use super::relay::Relay;
use super::running::{CLEAN, FRESH, Running, agent, assert_readable_and_no_pass, assert_restored, spec};
use crate::support::{BINARY, Cluster, Namespace, Outcome, list, scratch};

const STEPS: &str = "steps: [scale: {replicas: 3}, wait: 2s, delete]\n";

/// Does `harm` in the wait, when there is a change to undo and a termination to come.
fn hurt(flags: &[&str], cluster: &Cluster, harm: impl FnOnce(&Namespace)) -> Outcome {
    let namespace = cluster.sample(2, CLEAN);
    let before = spec(&namespace);
    let running = Running::start(cluster, &namespace.scenario(&format!("{FRESH}{STEPS}")), flags).until("Step 2 of 3");
    harm(&namespace);
    let outcome = running.finish();
    assert_restored(&namespace, &before);
    assert_readable_and_no_pass(&outcome);
    outcome
}

fn assert_inconclusive(outcome: &Outcome, reason: &str) {
    outcome.assert_verdict("inconclusive", None);
    assert!(outcome.summary().to_string().contains(reason), "no word of `{reason}`: {outcome}");
}

/// Runs containerd's `ctr tasks` on the one container of a pod.
fn task(pod: &serde_json::Value, arguments: &[&str]) {
    let id = pod["status"]["containerStatuses"][0]["containerID"].as_str().unwrap().trim_start_matches("containerd://");
    let on_node = ["exec", pod["spec"]["nodeName"].as_str().unwrap(), "ctr", "--namespace=k8s.io", "tasks"];
    assert!(Command::new("docker").args(on_node).args(arguments).arg(id).status().unwrap().success());
}

mod slow {
    use super::*;

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_broken_connection_to_the_api_server_loses_no_request() {
        let (cluster, relay) = (Cluster::take(), Relay::start());
        let outcome = hurt(&["--kubeconfig", &relay.kubeconfig], &cluster, |_| {
            relay.set_cut(true);
            std::thread::sleep(Duration::from_secs(3));
            relay.set_cut(false);
        });
        assert_inconclusive(&outcome, "was interrupted");
        outcome.assert_one_row_for_each_request();
        assert_eq!(outcome.terminations().len(), 1, "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_watch_that_gets_410_lists_again_and_leaves_a_gap() {
        let (cluster, relay) = (Cluster::take(), Relay::start());
        let outcome = hurt(&["--kubeconfig", &relay.kubeconfig], &cluster, |_| relay.expire_watch("pods", || ()));
        assert_inconclusive(&outcome, "too old resource version");
        assert_eq!(outcome.terminations().len(), 1, "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_watch_on_events_that_gets_410_leaves_a_gap_only_if_a_pod_stopped_meanwhile() {
        let (cluster, relay) = (Cluster::take(), Relay::start());
        let namespace = cluster.sample(2, CLEAN);
        let scenario = namespace.scenario(&format!("{FRESH}steps: [delete, wait: 6s, delete]"));
        let run = |meanwhile: &dyn Fn()| {
            let running =
                Running::start(&cluster, &scenario, &["--kubeconfig", &relay.kubeconfig]).until("Step 2 of 3");
            relay.expire_watch("events", meanwhile);
            running.finish()
        };
        run(&|| ()).assert_verdict("pass", None);
        let stop_a_pod = || {
            let pod = namespace.kubectl("get pods --selector app=web --output jsonpath={.items[0].metadata.name}");
            namespace.kubectl(&format!("delete pod {pod}"));
        };
        assert_inconclusive(&run(&stop_a_pod), "the watch on events was interrupted");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_restart_of_the_api_server_is_outlasted() {
        let cluster = Cluster::take();
        let server = list("pods --namespace kube-system --selector component=kube-apiserver").remove(0);
        let outcome = hurt(&[], &cluster, |_| task(&server, &["kill", "--signal", "KILL"]));
        assert_inconclusive(&outcome, "was interrupted");
        outcome.assert_one_row_for_each_request();
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn an_agent_that_is_deleted_is_missed() {
        let outcome = hurt(&[], &Cluster::take(), |namespace| {
            namespace.kubectl("delete pods --selector draingauge/agent --wait=false");
        });
        assert_inconclusive(&outcome, "was lost");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn an_agent_that_stalls_is_not_trusted() {
        let outcome = hurt(&[], &Cluster::take(), |namespace| {
            let agent = agent(namespace);
            task(&agent, &["pause"]);
            std::thread::sleep(Duration::from_secs(3));
            task(&agent, &["resume"]);
        });
        assert_inconclusive(&outcome, "generator");
        outcome.assert_one_row_for_each_request();
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_rollout_that_sticks_ends_at_its_timeout_and_is_undone() {
        let cluster = Cluster::take();
        let namespace = cluster.sample(2, CLEAN);
        let before = spec(&namespace);
        let patch = "{spec: {template: {spec: {containers: [{name: web, args: [sample, --start-delay, 1h]}]}}}}";
        let outcome =
            cluster.run(&namespace.scenario(&format!("{FRESH}steps: [rollout: {{patch: {patch}, timeout: 5s}}]")), &[]);
        assert_inconclusive(&outcome, "is not ready");
        assert_restored(&namespace, &before);
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_disk_that_fills_ends_the_run_and_keeps_what_was_written() {
        let cluster = Cluster::take();
        let namespace = cluster.sample(2, CLEAN);
        let (before, folder) = (spec(&namespace), scratch("full"));
        let scenario = namespace.scenario("traffic: [{rate: 200}]\nsteps: [scale: {replicas: 3}, wait: 2m, delete]\n");
        // A limit on the size of files fails a write part of the way through, as a full disk does, and needs no root.
        let mut limited = Command::new("bash");
        limited
            .args(["-c", r#"trap '' XFSZ; ulimit -f 24; exec "$@""#, "-", BINARY, "run"])
            .arg(scenario)
            .arg("--out")
            .arg(&folder);
        let outcome = Running::of(&mut limited, folder).until("Step 1 of 3").finish();
        assert_eq!(outcome.code, Some(4), "{outcome}");
        assert!(outcome.printed.contains("cannot write"), "{outcome}");
        assert_restored(&namespace, &before);
        assert_readable_and_no_pass(&outcome);
    }
}
