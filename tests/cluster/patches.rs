//! The API server accepts every patch that is printed.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{BINARY, Cluster, Namespace, repository, scratch, stdout_of, web, write};

/// Applies a patch, as a dry run, and gives the workload's spec as it would then be.
fn patched(namespace: &Namespace, workload: &str, patch: &str) -> Value {
    let file = write("patch", patch);
    let words = format!("patch {workload} --dry-run=server --output json --patch-file {}", file.display());
    serde_json::from_str::<Value>(&namespace.kubectl(&words)).unwrap()["spec"].take()
}

fn patches(summary: &Value) -> Vec<&str> {
    summary["findings"].as_array().unwrap().iter().filter_map(|finding| finding["yaml"].as_str()).collect()
}

/// A workload that starts no pod.
fn idle(kind: &str, name: &str, pod: Value, spec: Value) -> Value {
    let mut object = json!({"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    object["spec"]["selector"] = json!({"matchLabels": {"app": name}});
    object["spec"]["template"] = json!({"metadata": {"labels": {"app": name}}, "spec": pod});
    object["spec"]["template"]["spec"]["nodeSelector"] = json!({"no": "node"});
    object
}

/// What stands between backticks.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

fn lint(objects: &Value) -> String {
    let output = Command::new(BINARY).arg("lint").arg(write("linted", &objects.to_string())).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

mod slow {
    use super::*;

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn each_patch_of_the_stored_corpus_fits_its_manifests() {
        let cluster = Cluster::take();
        let mut tried = 0;
        for case in fs::read_dir(repository("corpus")).unwrap().map(|entry| entry.unwrap().path()) {
            let stored = repository(&format!("tests/fixtures/corpus/{}-broken", case.file_name().unwrap().display()));
            if !stored.exists() {
                continue;
            }
            let report =
                Command::new(BINARY).args(["report", "--json", "--out"]).args([scratch("report"), stored]).output();
            let summary: Value = serde_json::from_slice(&report.unwrap().stdout).unwrap();
            // The local stage's patches are keys of a scenario.
            for patch in patches(&summary).into_iter().filter(|patch| patch.starts_with("spec:")) {
                let namespace = cluster.namespace();
                namespace.kubectl("create quota none --hard pods=0");
                namespace.apply(&fs::read_to_string(case.join("manifests/broken.yaml")).unwrap());
                patched(&namespace, summary["target"]["workload"].as_str().unwrap(), patch);
                tried += 1;
            }
        }
        assert!(tried >= 5, "only {tried} patches were found");
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn each_fix_of_lint_is_accepted_and_leaves_no_warning() {
        let namespace = Cluster::take().namespace();
        let sleep = json!({"sleep": {"seconds": 5}});
        for (number, (hook, grace, strategy, has_proxy)) in [
            (Value::Null, 30, "RollingUpdate", false),
            (Value::Null, 2, "RollingUpdate", false),
            (json!({"tcpSocket": {"port": 80}}), 30, "RollingUpdate", false),
            (json!({"exec": {"command": ["touch", "/tmp/x"]}}), 3, "RollingUpdate", false),
            (sleep.clone(), 30, "Recreate", false),
            (json!({"sleep": {"seconds": 28}}), 30, "RollingUpdate", true),
        ]
        .into_iter()
        .enumerate()
        {
            let (name, probe) = (format!("web{number}"), json!({"tcpSocket": {"port": 80}}));
            let app = json!({"name": "app", "image": "web", "readinessProbe": probe, "lifecycle": {"preStop": hook}});
            let containers = [Some(app), has_proxy.then(|| json!({"name": "envoy", "image": "envoy"}))];
            let containers: Vec<_> = containers.into_iter().flatten().collect();
            let pod = json!({"containers": containers, "terminationGracePeriodSeconds": grace});
            let mut workload = idle("Deployment", &name, pod, json!({"replicas": 2, "strategy": {"type": strategy}}));
            workload["metadata"]["annotations"] = json!({"draingauge/ignore": "no-budget"});
            let spec = json!({"selector": {"app": name}, "ports": [{"port": 80}]});
            let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec});

            let said = lint(&json!([workload, service]));
            for setting in said.lines().filter(|line| line.starts_with("  fix: ")).flat_map(quoted) {
                let Some((key, value)) = setting.split_once(": ") else { continue };
                let place = match key {
                    "strategy" => "/spec".into(),
                    "terminationGracePeriodSeconds" => "/spec/template/spec".into(),
                    "lifecycle" => format!("/spec/template/spec/containers/{}", containers.len() - 1),
                    "restartPolicy" => continue,
                    _ => panic!("this test does not know where {setting} goes"),
                };
                workload.pointer_mut(&place).unwrap()[key] = serde_saphyr::from_str(value).unwrap();
            }
            let apply = ["apply", "--dry-run=server", "--namespace", &namespace.name, "--filename", "-"];
            stdout_of(Command::new("kubectl").args(apply), &workload.to_string());
            let after = lint(&json!([workload, service]));
            assert!(said.contains("1 warning ") && after.starts_with("No warnings"), "{said}{after}");
        }
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn each_setting_that_explain_prints_is_accepted() {
        let namespace = Cluster::take().namespace();
        let pod = json!({"containers": [{"name": "app", "image": "web"}]});
        for kind in ["Deployment", "DaemonSet"] {
            namespace.apply(&idle(kind, &kind.to_lowercase(), pod.clone(), json!({})).to_string());
        }
        let page = fs::read_to_string(repository("docs/causes.md")).unwrap();
        for block in page.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap()) {
            let mut setting: Value = serde_saphyr::from_str(block).unwrap();
            let spec = match block.split(':').next().unwrap() {
                "strategy" | "minReadySeconds" => setting,
                "lifecycle" => {
                    setting["name"] = json!("app");
                    json!({"template": {"spec": {"containers": [setting]}}})
                }
                _ => json!({"template": {"spec": setting}}),
            };
            let answer = patched(&namespace, "deployment/deployment", &json!({"spec": spec}).to_string());
            assert!(spec.as_object().unwrap().keys().all(|key| !answer[key].is_null()), "{block}");
        }
        for text in [page, fs::read_to_string(repository("src/report/prose/fixes.rs")).unwrap()] {
            let advice = text.split_once("(a DaemonSet").unwrap().1.split(')').next().unwrap();
            let settings = Vec::from_iter(quoted(advice)).join(", ");
            let patch = format!("spec: {{updateStrategy: {{rollingUpdate: {{{settings}}}}}}}");
            patched(&namespace, "daemonset/daemonset", &patch);
        }
    }

    /// The workload's own hook and grace period are not those that its pods had in the run.
    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_findings_patch_fits_the_workload_whatever_its_handler_and_the_runs_overrides() {
        let cluster = Cluster::take();
        for (handler, overrides) in
            [("tcpSocket: {port: 8080}", ""), ("httpGet: {path: /ready, port: 8080}", "preStop: none, grace: 60s")]
        {
            let container = format!("args: [sample], lifecycle: {{preStop: {{{handler}}}}}");
            let manifests = web("web", 2, cluster.image(), &container).replace("Seconds: 10", "Seconds: 2");
            let file = write("manifests", &manifests);
            let scenario = write("scenario", &scenario(&file, overrides));
            let outcome = cluster.run(&scenario, &[]);
            let (summary, namespace) = (outcome.summary(), cluster.namespace());
            namespace.apply(&manifests.replace("replicas: 2", "replicas: 0"));
            let patch = patches(&summary).into_iter().find(|patch| patch.contains("sleep"));
            let spec = patched(&namespace, "deployment/web", patch.unwrap_or_else(|| panic!("{outcome}")));
            assert!(spec["template"]["spec"]["containers"][0]["lifecycle"]["preStop"]["sleep"].is_object(), "{spec}");
        }
    }

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn the_command_that_tune_prints_is_accepted() {
        let cluster = Cluster::take();
        let container = "args: [sample], lifecycle: {preStop: {tcpSocket: {port: 8080}}}";
        let (manifests, out) = (web("web", 2, cluster.image(), container), scratch("tune"));
        let scenario = write("scenario", &scenario(&write("manifests", &manifests), ""));
        stdout_of(Command::new(BINARY).arg("tune").arg(scenario).args(["--repeat", "1", "--out"]).arg(&out), "");
        let tuned: Value = serde_json::from_slice(&fs::read(out.join("tune.json")).unwrap()).unwrap();
        let namespace = cluster.namespace();
        namespace.apply(&manifests.replace("replicas: 2", "replicas: 0"));
        let apply = tuned["recommendation"]["apply"].as_str().unwrap();
        stdout_of(Command::new("sh").arg("-c").arg(format!("{apply} --dry-run=server -n {}", namespace.name)), "");
    }

    /// Clients that dial for 2 s more make a pod with no sleep lose requests, however quick the routing is.
    fn scenario(manifests: &Path, overrides: &str) -> String {
        let rest = "traffic: [{rate: 50, connection: fresh}]\nsteps: [delete]";
        format!("target: {{manifests: [{manifests:?}], routingLag: 2s, {overrides}}}\n{rest}")
    }
}
