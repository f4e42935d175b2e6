//! The driver is stopped in the middle of a step.

use std::net::TcpListener;
use std::time::Duration;

use rustix::process::Signal;

use super::running::{
    CLEAN, FRESH, Running, agent, assert_readable_and_no_pass, assert_restored, cordoned, draingauge, spec,
};
use crate::support::{Cluster, Namespace, eventually};

const PATCH: &str = "rollout: {patch: {spec: {template: {spec: {terminationGracePeriodSeconds: 9}}}}}";

/// Each run scales first, so that every kind of step has a change behind it to undo.
fn stop_during(cluster: &Cluster, namespace: &Namespace, step: &str, signal: Signal) {
    namespace.wait_for_web();
    let before = spec(namespace);
    let scenario = namespace.scenario(&format!("{FRESH}steps:\n  - scale: {{replicas: 3}}\n  - {step}\n"));
    let running = Running::start(cluster, &scenario, &["--allow-exec"]).until("Step 2 of 2");
    std::thread::sleep(Duration::from_millis(700));
    assert_ne!(spec(namespace), before);
    assert_eq!(cordoned().len(), usize::from(step == "drain"));
    running.signal(signal);
    let outcome = running.finish();
    if signal == Signal::KILL {
        assert_ne!(spec(namespace), before);
        let logs = format!("logs {}", agent(namespace)["metadata"]["name"].as_str().unwrap());
        eventually("the agent had stopped sending", || namespace.kubectl(&logs).contains("stopped sending"));
        let cleanup = draingauge(&["cleanup", "--namespace", &namespace.name]);
        assert_eq!(cleanup.code, Some(0), "{cleanup}");
    } else {
        assert_eq!(outcome.code, Some(130), "{outcome}");
    }
    assert_restored(namespace, &before);
    assert_readable_and_no_pass(&outcome);
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn ctrl_c_in_a_rollout_restores_the_workload() {
    let cluster = Cluster::take();
    stop_during(&cluster, &cluster.sample(2, CLEAN), PATCH, Signal::INT);
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn cleanup_undoes_a_drain_whose_driver_was_killed() {
    let cluster = Cluster::take();
    stop_during(&cluster, &cluster.sample(2, CLEAN), "drain", Signal::KILL);
}

mod slow {
    use super::*;

    fn stop_in_each_kind_of_step(signal: Signal) {
        let cluster = Cluster::take();
        let namespace = cluster.sample(2, CLEAN);
        let never_answers = TcpListener::bind("127.0.0.1:0").unwrap();
        let http = format!("http: {{url: 'http://{}/'}}", never_answers.local_addr().unwrap());
        for step in
            ["delete", "evict", "drain", PATCH, "scale: {replicas: 1}", "wait: 1m", "exec: [sleep, '20']", &http]
        {
            stop_during(&cluster, &namespace, step, signal);
        }
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn ctrl_c_is_safe_in_each_kind_of_step() {
        stop_in_each_kind_of_step(Signal::INT);
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn sigterm_is_safe_in_each_kind_of_step() {
        stop_in_each_kind_of_step(Signal::TERM);
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn sigkill_and_cleanup_are_safe_in_each_kind_of_step() {
        stop_in_each_kind_of_step(Signal::KILL);
    }
}
