//! A run that cannot start says why, does not sit out a deadline that it need not, and leaves nothing behind.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::time::{Duration, Instant};

use socket2::{Domain, Socket, Type};

use crate::support::{Cluster, Namespace, eventually, list, repository, unique, web, write};

/// Generous for a loaded machine, and far below the deadlines that these scenarios set.
const QUICK: Duration = Duration::from_secs(45);

fn assert_refused(cluster: &Cluster, scenario: &Path, flags: &[&str], code: i32, words: &[&str]) {
    let began = Instant::now();
    let outcome = cluster.run(scenario, flags);
    assert!(began.elapsed() < QUICK, "it took {:?}: {outcome}", began.elapsed());
    assert_eq!(outcome.code, Some(code), "{outcome}");
    let (_, error) = outcome.printed.split_once("error: ").unwrap_or_else(|| panic!("no error: {outcome}"));
    for word in words {
        assert!(error.contains(word), "the error does not mention `{word}`: {outcome}");
    }
    assert!(!outcome.folder.exists(), "{outcome}");
}

/// Each object of a kind that a run makes, with the generation that any change to its spec would raise.
fn contents(namespace: &Namespace) -> Vec<String> {
    let mut objects = namespace.list("deployments,services,jobs,pods,leases,configmaps,secrets");
    // Kubernetes adds this one itself, a moment after the namespace.
    objects.retain(|object| object["metadata"]["name"] != "kube-root-ca.crt");
    objects
        .iter()
        .map(|it| format!("{} {} {}", it["kind"], it["metadata"]["name"], it["metadata"]["generation"]))
        .collect()
}

/// Runs a workload from manifests, and checks that its namespace goes with it.
fn assert_cannot_start(image: &str, container: &str, ready_timeout: &str, words: &[&str]) {
    let cluster = Cluster::take();
    let name = unique("stuck");
    let manifests = write("manifests", &web(&name, 1, image, container));
    let target = format!("{{manifests: [{manifests:?}], workload: deployment/{name}, readyTimeout: {ready_timeout}}}");
    let scenario = write("scenario", &format!("name: {name}\ntarget: {target}\n"));
    let is_left = || {
        let objects = list("namespaces,deployments,pods,jobs,leases --all-namespaces");
        objects.iter().any(|object| object["metadata"].to_string().contains(&name))
    };
    assert_refused(&cluster, &scenario, &[], 2, words);
    eventually("the run's namespace and workload had gone", || !is_left());
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_cluster_that_does_not_answer_is_named() {
    // Bound and not listening, so the port refuses and no other program can take it.
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
    let address = socket.local_addr().unwrap().as_socket().unwrap().to_string();
    let kubeconfig = write(
        "kubeconfig",
        &format!(
            "current-context: stopped
contexts: [{{name: stopped, context: {{cluster: stopped, user: nobody}}}}]
clusters: [{{name: stopped, cluster: {{server: 'https://{address}'}}}}]
users: [{{name: nobody, user: {{}}}}]
"
        ),
    );
    let flags = ["--kubeconfig", kubeconfig.to_str().unwrap()];
    assert_refused(&Cluster::take(), &repository("scenarios/delete.yaml"), &flags, 4, &["stopped", &address]);
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_context_that_does_not_exist_is_named() {
    let flags = ["--context", "no-such-context"];
    assert_refused(&Cluster::take(), &repository("scenarios/delete.yaml"), &flags, 2, &["no-such-context"]);
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_missing_workload_or_service_is_named_and_nothing_is_touched() {
    let cluster = Cluster::take();
    let namespace = cluster.sample(1, "");
    let before = contents(&namespace);

    let target = format!("target: {{namespace: {}, workload: deployment/shop, preStop: sleep 1s}}\n", namespace.name);
    assert_refused(&cluster, &write("scenario", &target), &[], 2, &["deployment/shop", &namespace.name]);
    assert_refused(&cluster, &namespace.scenario("  service: cart\n  preStop: sleep 1s\n"), &[], 2, &["cart"]);
    assert_eq!(contents(&namespace), before);
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn an_image_that_cannot_be_pulled_is_named_at_once() {
    // The node asks its own loopback for it, so the pull fails at once with or without a network.
    assert_cannot_start("localhost:1/absent:1", "", "10m", &["localhost:1/absent:1", "pull"]);
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_pod_that_never_turns_ready_is_named_with_its_probe() {
    assert_cannot_start("draingauge", "args: [sample, --start-delay, 1h]", "8s", &["stuck-", "ready", "probe"]);
}
