//! Which clusters a run may touch, and with which permissions.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use serde_json::{Value, json};

use super::relay::Relay;
use super::running::{CLEAN, FRESH, assert_restored, draingauge, spec};
use crate::support::{BINARY, Cluster, Namespace, Outcome, kubectl, repository, scratch, write};

fn limited_account(namespace: &Namespace) -> String {
    account(namespace, "deploy/rbac.yaml", "draingauge")
}

/// A kubeconfig for an account that a file of the repository makes. Its context is `limited`.
pub fn account(namespace: &Namespace, file: &str, name: &str) -> String {
    namespace.apply(&std::fs::read_to_string(repository(file)).unwrap());
    let admin: Value = serde_json::from_str(&kubectl("config view --minify --flatten --output json")).unwrap();
    let config = json!({
        "current-context": "limited",
        "contexts": [{"name": "limited", "context": {"cluster": admin["clusters"][0]["name"], "user": "limited"}}],
        "clusters": admin["clusters"],
        "users": [{"name": "limited", "user": {"token": namespace.kubectl(&format!("create token {name}")).trim()}}],
    });
    write("kubeconfig", &config.to_string()).to_str().unwrap().into()
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_cluster_that_is_not_kind_needs_its_context_named_and_a_dry_run_changes_nothing() {
    let (cluster, relay) = (Cluster::take(), Relay::start());
    let namespace = cluster.sample(1, CLEAN);
    let (before, pod) = (spec(&namespace), namespace.list("pods")[0]["metadata"]["name"].clone());
    let scenario = namespace.scenario("  preStop: none\n");
    relay.hide_kind();
    let run = ["run", scenario.to_str().unwrap(), "--kubeconfig", &relay.kubeconfig, "--agent-image", cluster.image()];

    for consent in [&[][..], &["--allow-context", "another"]] {
        let refused = draingauge(&[&run[..], consent].concat());
        assert!(refused.code == Some(2) && refused.printed.contains("--allow-context relayed"), "{refused}");
    }
    let dry_run = draingauge(&[&run[..], &["--allow-context", "relayed", "--dry-run"]].concat());
    assert!(dry_run.code == Some(0) && dry_run.printed.contains(pod.as_str().unwrap()), "{dry_run}");
    assert_eq!(namespace.list("deployments")[0]["metadata"]["generation"], 1);
    assert_restored(&namespace, &before);
}

/// A proxy on loopback that takes each CONNECT for `api.test` to `upstream`. Gives its address.
fn tunnel(upstream: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&client).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            assert!(head[0].starts_with("CONNECT api.test:443 "), "{head:?}");
            let server = TcpStream::connect(&upstream).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    address
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_list_of_kubeconfigs_and_a_proxy_lead_where_they_lead_kubectl() {
    let _cluster = Cluster::take();
    let mut config: Value = serde_json::from_str(&kubectl("config view --minify --flatten --output json")).unwrap();
    let cluster = &mut config["clusters"][0]["cluster"];
    let proxy = tunnel(cluster["server"].as_str().unwrap().trim_start_matches("https://").to_owned());
    (cluster["server"], cluster["tls-server-name"]) = (json!("https://api.test"), json!("kubernetes"));
    let files = [scratch("missing"), write("empty", "current-context: ''"), write("good", &config.to_string())];
    let run = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).env("KUBECONFIG", std::env::join_paths(&files).unwrap());
        let output = command.env("HTTPS_PROXY", &proxy).env("NO_PROXY", "other.test,10.0.0.0/8,").output().unwrap();
        let outcome = Outcome::of(output, Default::default());
        assert_eq!(outcome.code, Some(0), "{outcome}");
    };
    run("kubectl", &["get", "nodes"]);
    run(BINARY, &["run", repository("scenarios/delete.yaml").to_str().unwrap(), "--dry-run"]);
}

mod slow {
    use super::*;

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn the_shipped_role_is_enough_and_what_it_lacks_is_listed_before_any_change() {
        let cluster = Cluster::take();
        let namespace = cluster.sample(2, CLEAN);
        let (before, kubeconfig) = (spec(&namespace), limited_account(&namespace));
        let flags = ["--kubeconfig", &kubeconfig, "--allow-context", "limited", "--agent-image", cluster.image()];

        let refused = cluster.run(&namespace.scenario("steps: [scale: {replicas: 1}, drain]"), &flags);
        assert_eq!(refused.code, Some(2), "{refused}");
        for missing in ["patch nodes", "list nodes", "create leases.coordination.k8s.io in default"] {
            assert!(refused.printed.contains(missing), "{refused}");
        }
        assert_eq!(namespace.list("deployments")[0]["metadata"]["generation"], 1);

        let outcome =
            cluster.run(&namespace.scenario(&format!("{FRESH}steps: [scale: {{replicas: 1}}, rollout]")), &flags);
        outcome.assert_verdict("pass", None);
        assert_restored(&namespace, &before);
    }
}
