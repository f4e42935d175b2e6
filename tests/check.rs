//! `check` and `init` with no cluster.

mod support;

use std::fs;
use std::path::Path;

use assert_cmd::Command;
use serde_json::Value;
use support::{BINARY, Outcome, WEB, exits_with};

fn command(program: impl AsRef<Path>, folder: &Path, words: &str) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(folder).args(words.split(' ')).env("KUBECONFIG", folder.join("no-kubeconfig"));
    command.env_remove("KUBERNETES_SERVICE_HOST");
    command
}

#[test]
fn a_server_with_no_hook_fails_from_routing_lag() -> Outcome {
    let folder = tempfile::tempdir()?;
    let words = "check --json --disruption delete -- draingauge sample --port $PORT";
    let summary: Value = serde_json::from_str(&exits_with(1, &mut command(BINARY, folder.path(), words)).0)?;
    assert_eq!(summary["findings"][0]["cause"], "routing-lag");
    Ok(())
}

#[test]
fn check_runs_what_init_prints_and_keeps_its_secrets_out_of_the_results() -> Outcome {
    let folder = tempfile::tempdir()?;
    let run = |words: &str| exits_with(0, command(BINARY, folder.path(), words).env("TOKEN", "hunter2"));
    let words = "--pre-stop 1.5s --routing-lag 200ms --disruption delete --rate 100 --ready /ready \
                 -H Cookie:hunter2 --header-env Authorization=TOKEN -- draingauge sample";
    let (said, told) = run(&format!("check --out out {words}"));
    assert!(!said.contains("hunter2") && !told.contains("hunter2"), "{said}{told}");

    fs::write(folder.path().join("s.yaml"), run(&format!("init {words}")).0)?;
    let stored = fs::read_to_string(folder.path().join("out/scenario.resolved.yaml"))?;
    let (resolved, _) = run("validate --resolved s.yaml");
    assert!(stored.ends_with(resolved.trim_start_matches("---\n")), "{stored}\n{resolved}");
    assert!(!stored.contains("hunter2"), "{stored}");
    Ok(())
}

#[test]
fn a_readiness_path_that_fails_on_purpose_is_no_loss_but_refusing_clients_is() -> Outcome {
    let folder = tempfile::tempdir()?;
    for (on_hook, code) in [("unready", 0), ("reject", 1)] {
        let mut check = command(BINARY, folder.path(), "check --ready /ready --disruption delete --pre-stop");
        check.args(["httpGet /prestop?ms=2500", "--", "draingauge", "sample", "--on-hook", on_hook]);
        let (said, _) = exits_with(code, &mut check);
        assert_eq!(said.contains("rejects-while-routed"), code == 1, "{said}");
    }
    Ok(())
}

#[test]
fn a_slow_path_is_in_flight_at_sigterm_however_long_the_hook() -> Outcome {
    let folder = tempfile::tempdir()?;
    for (on_signal, code) in [("drain", 0), ("exit", 1)] {
        // Pooled connections would race an exit, so the scenario is `init`'s without them.
        let words =
            "init --pre-stop 2s --routing-lag 200ms --disruption delete --slow-path /slow?ms=600 -- draingauge sample";
        let (scenario, _) = exits_with(0, command(BINARY, folder.path(), words).args(["--on-signal", on_signal]));
        let kept: Vec<_> = scenario.lines().filter(|line| !line.contains("name: pooled")).collect();
        fs::write(folder.path().join("s.yaml"), kept.join("\n"))?;
        let (said, _) = exits_with(code, &mut command(BINARY, folder.path(), "run --json s.yaml"));
        let summary: Value = serde_json::from_str(&said)?;
        assert_eq!(summary["findings"][0]["cause"].as_str(), (code == 1).then_some("hard-stop"), "{said}");
    }
    Ok(())
}

#[test]
fn init_reads_piped_manifests_when_installed_as_a_kubectl_plugin() -> Outcome {
    let folder = tempfile::tempdir()?;
    let plugin = folder.path().join("kubectl-draingauge");
    std::os::unix::fs::symlink(BINARY, &plugin)?;
    let manifests = WEB.replace("path: /", "path: /healthz");
    let (scenario, _) = exits_with(0, command(&plugin, folder.path(), "init -f -").write_stdin(manifests.as_str()));
    assert!(scenario.contains("path: /healthz") && scenario.lines().count() < 25, "{scenario}");
    fs::write(folder.path().join("s.yaml"), scenario)?;
    exits_with(0, command(&plugin, folder.path(), "validate s.yaml").write_stdin(manifests));
    Ok(())
}

#[test]
fn several_ports_are_listed_before_any_cluster_is_asked() -> Outcome {
    let folder = tempfile::tempdir()?;
    let manifests = WEB.replace("  - port: 80\n", "  - {name: metrics, port: 9090}\n  - name: http\n    port: 80\n");
    fs::write(folder.path().join("web.yaml"), manifests)?;
    let (_, error) = exits_with(2, &mut command(BINARY, folder.path(), "check -f web.yaml"));
    assert!(error.contains("metrics (9090), http (80)") && error.contains("--port"), "{error}");
    exits_with(0, &mut command(BINARY, folder.path(), "init -f web.yaml --port http"));
    Ok(())
}

#[test]
fn init_with_no_cluster_says_so_and_still_prints_a_valid_scenario() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (scenario, warning) = exits_with(0, &mut command(BINARY, folder.path(), "init deploy/web -n shop"));
    assert!(warning.contains("are defaults"), "{warning}");
    fs::write(folder.path().join("s.yaml"), scenario)?;
    let (resolved, _) = exits_with(0, &mut command(BINARY, folder.path(), "validate --resolved s.yaml"));
    assert!(resolved.contains("namespace: shop") && resolved.contains("workload: deployment/web"), "{resolved}");
    Ok(())
}
