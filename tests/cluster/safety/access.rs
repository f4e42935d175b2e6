//! Which clusters a run may touch, and with which permissions.

use serde_json::{Value, json};

use super::relay::Relay;
use super::running::{CLEAN, FRESH, assert_restored, draingauge, spec};
use crate::support::{Cluster, Namespace, kubectl, repository, write};

/// A kubeconfig for the account of deploy/rbac.yaml. Its context is `limited`.
fn limited_account(namespace: &Namespace) -> String {
    namespace.apply(&std::fs::read_to_string(repository("deploy/rbac.yaml")).unwrap());
    let admin: Value = serde_json::from_str(&kubectl("config view --minify --flatten --output json")).unwrap();
    let config = json!({
        "current-context": "limited",
        "contexts": [{"name": "limited", "context": {"cluster": admin["clusters"][0]["name"], "user": "limited"}}],
        "clusters": admin["clusters"],
        "users": [{"name": "limited", "user": {"token": namespace.kubectl("create token draingauge").trim()}}],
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
    let rehearsed = draingauge(&[&run[..], &["--allow-context", "relayed", "--dry-run"]].concat());
    assert!(rehearsed.code == Some(0) && rehearsed.printed.contains(pod.as_str().unwrap()), "{rehearsed}");
    assert_eq!(namespace.list("deployments")[0]["metadata"]["generation"], 1);
    assert_restored(&namespace, &before);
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
