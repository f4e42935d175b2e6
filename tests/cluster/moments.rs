//! SIGTERM is nowhere in the API. These tests hold draingauge's estimate against the server's own record.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::support::{Cluster, Namespace};

/// A pod's log is gone with the pod, so it is followed from before the run.
struct Log {
    kubectl: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Log {
    fn follow(namespace: &Namespace, pod: &str) -> Self {
        let mut command = Command::new("kubectl");
        command.args(["logs", "--follow", "--namespace", &namespace.name, pod]).stdout(Stdio::piped());
        let mut kubectl = command.spawn().unwrap();
        let lines = BufReader::new(kubectl.stdout.take().unwrap()).lines();
        let mut log = Self { kubectl, lines };
        log.time_of("listening");
        log
    }

    /// In microseconds of Unix time.
    fn time_of(&mut self, event: &str) -> i64 {
        let line = self.lines.by_ref().map(Result::unwrap).find(|line| line.contains(event));
        line.unwrap_or_else(|| panic!("the pod never logged `{event}`")).split(' ').next().unwrap().parse().unwrap()
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        let _ = self.kubectl.kill();
        let _ = self.kubectl.wait();
    }
}

/// Deletes a pod and checks that its signal lies within the bounds. Gives the estimate's error in milliseconds.
/// A kind node shares this host's clock, so the two records can be compared.
fn error_of_the_estimate(container: &str) -> f64 {
    let cluster = Cluster::take();
    let namespace = cluster.sample(2, container);
    let pods = namespace.list("pods");
    let names = pods.iter().map(|pod| pod["metadata"]["name"].as_str().unwrap());
    let mut logs: HashMap<_, _> = names.map(|name| (name, Log::follow(&namespace, name))).collect();

    let outcome = cluster.run(&namespace.scenario("steps: [delete]\n"), &[]);
    let summary = outcome.summary();
    let [stop] = &outcome.terminations()[..] else { panic!("not one termination: {outcome}") };
    let started: jiff::Timestamp = summary["started"].as_str().unwrap().parse().unwrap();
    let logged = logs.get_mut(stop["pod"].as_str().unwrap()).unwrap().time_of("signal TERM");
    let truth = (logged - started.as_microsecond()) as f64 / 1000.0;

    let signal = &stop["moments"]["signal"];
    let [earliest, at, latest] = ["earliestMs", "atMs", "latestMs"].map(|field| signal[field].as_f64().unwrap());
    println!("SIGTERM came at {truth} ms; reported: {signal}");
    assert_eq!(signal["source"], "estimate", "{outcome}");
    assert!((earliest..=latest).contains(&truth), "SIGTERM came at {truth} ms, outside {signal}: {outcome}");
    at - truth
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn with_no_hook_the_signal_is_known_to_50_ms() {
    let error = error_of_the_estimate("");
    assert!(error.abs() <= 50.0, "the estimate is off by {error} ms");
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn after_a_sleep_action_the_signal_is_known_to_50_ms() {
    let error = error_of_the_estimate("lifecycle: {preStop: {sleep: {seconds: 2}}}");
    assert!(error.abs() <= 50.0, "the estimate is off by {error} ms");
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn after_an_exec_hook_the_signal_lies_within_its_bounds() {
    error_of_the_estimate("lifecycle: {preStop: {exec: {command: [/bin/sleep, '2']}}}");
}
