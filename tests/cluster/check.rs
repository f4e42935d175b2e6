//! `check` on a workload that already runs, with no flag but its namespace.

use std::process::Command;

use crate::outcome::Outcome;
use crate::support::{Cluster, scratch};

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn check_tells_a_broken_deployment_from_a_fixed_one() {
    let cluster = Cluster::take();
    // The default traffic is pooled too, so the server has to be one that closes its connections with a warning.
    let hook = "lifecycle: {preStop: {sleep: {seconds: 3}}}";
    for (container, verdict, cause) in [("", "fail", Some("routing-lag")), (hook, "pass", None)] {
        let namespace = cluster.sample(2, container);
        let folder = scratch("check");
        let mut check = Command::new(env!("CARGO_BIN_EXE_draingauge"));
        check.args(["check", "deploy/web", "-n", &namespace.name, "--out"]).arg(&folder);
        Outcome::of(check.output().unwrap(), folder).assert_verdict(verdict, cause);
    }
}
