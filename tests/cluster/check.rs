//! `check` on a workload that already runs, with no flag but its namespace.

use std::fs;
use std::process::Command;

use crate::outcome::Outcome;
use crate::support::{Cluster, repository, scratch};

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn check_tells_a_broken_deployment_from_a_fixed_one() {
    let cluster = Cluster::take();
    for (variant, verdict, cause) in [("broken", "fail", Some("routing-lag")), ("fixed", "pass", None)] {
        let namespace = cluster.namespace();
        namespace
            .apply(&fs::read_to_string(repository(&format!("corpus/routing-lag/manifests/{variant}.yaml"))).unwrap());
        namespace.wait_for_web();
        let folder = scratch("check");
        let mut check = Command::new(env!("CARGO_BIN_EXE_draingauge"));
        check.args(["check", "deploy/web", "-n", &namespace.name, "--out"]).arg(&folder);
        Outcome::of(check.output().unwrap(), folder).assert_verdict(verdict, cause);
    }
}
