//! Each example in scenarios/ gives the verdict that its comment promises, for the reason that it gives.

use std::collections::BTreeSet;
use std::process::Command;

use crate::support::{BINARY, Cluster, Namespace, Outcome, kubectl, list, repository, scratch};

/// Checks the file's line `# Verdict: VERDICT[, CAUSE]`, and what holds for every run.
fn check(name: &str, outcome: Outcome) -> Outcome {
    let text = std::fs::read_to_string(repository(&format!("scenarios/{name}.yaml"))).unwrap();
    let mut promise = text.lines().find_map(|line| line.strip_prefix("# Verdict: ")).unwrap().split(", ");
    outcome.assert_verdict(promise.next().unwrap(), promise.next());
    outcome.assert_one_row_for_each_request();
    outcome.assert_no_pod_is_misnamed();
    outcome
}

fn example(name: &str) -> Outcome {
    run_on(&Cluster::take(), name)
}

fn run_on(cluster: &Cluster, name: &str) -> Outcome {
    check(name, cluster.run(&repository(&format!("scenarios/{name}.yaml")), &[]))
}

/// One field of each termination, as text.
fn each(outcome: &Outcome, field: &str) -> Vec<String> {
    outcome.terminations().iter().map(|stop| stop[field].as_str().unwrap_or_default().to_owned()).collect()
}

#[test]
fn every_example_has_a_test_here() {
    let tests = include_str!("examples.rs");
    for entry in std::fs::read_dir(repository("scenarios")).unwrap() {
        let file = entry.unwrap().file_name().into_string().unwrap();
        if let Some(name) = file.strip_suffix(".yaml") {
            assert!(tests.contains(&format!("\"{name}\"")), "scenarios/{file} has no test");
        }
    }
}

#[test]
fn the_local_example_needs_no_cluster() {
    let folder = scratch("run");
    let mut command = Command::new(BINARY);
    command.arg("run").arg(repository("scenarios/local.yaml")).arg("--out").arg(&folder);
    command.env("KUBECONFIG", scratch("absent"));
    check("local", Outcome::of(command.output().unwrap(), folder));
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_rollout_with_no_hook_loses_requests_and_conntrack_names_their_pods() {
    let outcome = example("rollout-broken");
    outcome.assert_attribution("conntrack", |_| true);
    outcome.assert_attribution("conntrack", |row| row["outcome"] != "ok");
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_rollout_with_a_sleep_loses_nothing() {
    let outcome = example("rollout-fixed");
    assert_eq!(each(&outcome, "hook"), ["sleep 3s"; 2], "{outcome}");
    outcome.assert_attribution("conntrack", |_| true);
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn an_eviction_that_a_budget_refuses_is_recorded_and_tried_again() {
    let outcome = example("evict");
    assert_eq!(each(&outcome, "how"), ["evict"; 2], "{outcome}");
    assert!(outcome.summary()["steps"][0]["evictionsRefused"].as_u64() > Some(0), "{outcome}");
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_drain_evicts_from_one_node_and_uncordons_it() {
    let cluster = Cluster::take();
    let outcome = run_on(&cluster, "drain");
    assert_eq!(BTreeSet::from_iter(each(&outcome, "how")), ["evict".into()].into(), "{outcome}");
    let nodes = BTreeSet::from_iter(each(&outcome, "node"));
    assert_eq!(nodes.len(), 1, "{outcome}");
    let node = list(&format!("nodes --field-selector metadata.name={}", nodes.first().unwrap()));
    assert_eq!(node[0]["spec"].get("unschedulable"), None);
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn every_protocol_comes_through_a_correct_drain() {
    let outcome = example("every-protocol");
    let summary = outcome.summary();
    for traffic in summary["traffic"].as_array().unwrap() {
        let ending = match traffic["protocol"].as_str().unwrap() {
            "http1" => continue,
            "http2" | "grpc" => &traffic["goaways"],
            _ => &traffic["streams"]["goodbye"],
        };
        assert!(ending.as_u64() > Some(0), "{} saw no goodbye: {outcome}", traffic["name"]);
    }
    assert_eq!([&summary["streams"]["idsLost"], &summary["streams"]["idsRepeated"]], [0, 0], "{outcome}");
}

mod slow {
    use super::*;

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_daemonset_stops_a_pod_on_every_node() {
        let outcome = example("daemonset");
        assert_eq!(BTreeSet::from_iter(each(&outcome, "node")).len(), list("nodes").len(), "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_local_nodeport_is_dialled_on_every_node() {
        let outcome = example("nodeport-local");
        let dialled: BTreeSet<_> = outcome.rows("requests.csv").iter().map(|row| row["dialed"].clone()).collect();
        assert_eq!(dialled.len(), list("nodes").len(), "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn packets_name_the_pod_of_each_request_through_traefik_whose_errors_are_all_routing_lag() {
        let outcome = example("ingress");
        outcome.assert_attribution("observed", |row| row["outcome"] == "ok");
        assert_eq!(outcome.summary()["findings"].as_array().unwrap().len(), 1, "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn the_advised_sleep_passes_through_an_http_route() {
        let outcome = example("httproute");
        assert!(outcome.printed.contains("the HTTPRoute web"), "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn nginx_turns_refused_connections_into_502s() {
        let outcome = example("proxy-502");
        let rows = outcome.rows("requests.csv");
        assert!(rows.iter().any(|row| row["judged"] == "true" && row["status"] == "502"), "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_request_that_haproxy_saved_shows_as_a_stall() {
        let outcome = example("proxy-retry");
        let gates = &outcome.summary()["gates"];
        assert_eq!([&gates[0]["holds"], &gates[1]["holds"]], [true, false], "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_delete_stops_one_pod() {
        let outcome = example("delete");
        assert_eq!(each(&outcome, "how"), ["delete"], "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_statefulsets_old_and_new_pods_are_told_apart() {
        let outcome = example("statefulset");
        assert_eq!(each(&outcome, "pod"), ["web-1", "web-0"], "{outcome}");
        let rows = outcome.rows("requests.csv");
        let uids: BTreeSet<_> = rows.iter().filter(|row| row["pod"] == "web-0").map(|row| &row["pod_uid"]).collect();
        assert_eq!(uids.len(), 2, "{outcome}");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn an_agent_on_the_pod_network_meets_the_restricted_standard() {
        let cluster = Cluster::take();
        let namespace = Namespace { name: "restricted-example".into() };
        kubectl(&format!("delete namespace {} --ignore-not-found", namespace.name));
        namespace.apply(&std::fs::read_to_string(repository("scenarios/manifests/restricted.yaml")).unwrap());
        namespace.wait_for_web();
        run_on(&cluster, "restricted").assert_attribution("header", |_| true);
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn only_the_client_with_a_stale_cache_loses_requests() {
        let outcome = example("headless-stale-cache");
        assert_eq!(outcome.summary()["traffic"][1]["requests"]["failed"], 0, "{outcome}");
        outcome.assert_attribution("dialed", |_| true);
    }
}
