//! Secrets go to the target and nowhere else.

use super::running::{Running, agent};
use crate::support::{Cluster, stdout_of, web};

const SECRET: &str = "hunter2-7f3a9c";
const IN_WORKLOAD: &str = "own-hook-41d2be";

fn holds(bytes: &[u8], secret: &str) -> bool {
    bytes.windows(secret.len()).any(|window| window == secret.as_bytes())
}

/// The history is compressed, so each of its frames is opened too.
fn frames(history: &[u8]) -> Vec<u8> {
    let starts =
        (0..history.len()).filter(|&at| history[at..].starts_with(&zstd::zstd_safe::MAGICNUMBER.to_le_bytes()));
    let frame = |at: usize| {
        let length = zstd::zstd_safe::find_frame_compressed_size(&history[at..]).ok()?;
        zstd::decode_all(&history[at..at + length]).ok()
    };
    starts.filter_map(frame).flatten().collect()
}

#[test]
#[ignore = "needs a kind cluster: run scripts/test"]
fn a_secret_reaches_no_result_file_log_pod_spec_or_process_list() {
    let cluster = Cluster::take();
    // The image has only `sleep`, which takes no notice of further words.
    let hook = format!("lifecycle: {{preStop: {{exec: {{command: [sleep, '3', --token={IN_WORKLOAD}]}}}}}}");
    let namespace = cluster.sample(2, &hook);
    let scenario = namespace.scenario(&format!(
        "traffic:
  - {{name: inline, method: POST, path: '/?token={SECRET}', headers: {{Authorization: {SECRET}}}, body: {SECRET}}}
  - {{name: from-env, method: POST, headers: {{X-Key: {{env: TOKEN}}}}, body: {{env: TOKEN}}}}
  - {{name: in-url, route: {{url: 'http://web/?key={SECRET}'}}}}
steps: [delete]
"
    ));
    let (mut command, folder) = cluster.command(&scenario);
    let running = Running::of(command.env("TOKEN", SECRET), folder).until("Step 1 of 1");

    let log = namespace.kubectl(&format!("logs {}", agent(&namespace)["metadata"]["name"].as_str().unwrap()));
    let objects = namespace.kubectl("get jobs,pods,leases,events,configmaps,secrets --output yaml");
    let processes = std::process::Command::new("ps").args(["-A", "-ww", "-o", "args"]).output().unwrap().stdout;
    assert!(String::from_utf8_lossy(&processes).contains(scenario.to_str().unwrap()));
    let outcome = running.finish();
    outcome.assert_verdict("pass", None);

    let history = frames(&std::fs::read(outcome.folder.join("history.bin")).unwrap());
    assert!(String::from_utf8_lossy(&history).contains("from-env"));
    for place in [log.as_bytes(), objects.as_bytes(), &processes] {
        assert!(!holds(place, SECRET), "{}", String::from_utf8_lossy(place));
    }
    let paths = stdout_of(std::process::Command::new("find").arg(&outcome.folder).args(["-type", "f"]), "");
    let files = paths.lines().map(|path| std::fs::read(path).unwrap());
    for result in files.chain([outcome.printed.into_bytes(), history]) {
        assert!(!holds(&result, SECRET) && !holds(&result, IN_WORKLOAD), "{}", String::from_utf8_lossy(&result));
    }
}

mod slow {
    use super::*;

    #[test]
    #[ignore = "needs a kind cluster: run scripts/test --full"]
    fn a_pod_that_prints_its_variables_and_crashes_gives_none_away() {
        let cluster = Cluster::take();
        let secret = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {word: swordfish}}";
        for (source, shown) in [
            ("value: swordfish", "cannot log in with <hidden>"),
            ("valueFrom: {secretKeyRef: {name: db, key: word}}", "kubectl logs"),
        ] {
            let command = "command: [sh, -c, 'echo cannot log in with $DB_PASSWORD; exit 1']";
            let container = format!("{command}, env: [{{name: DB_PASSWORD, {source}}}]");
            let namespace = cluster.namespace();
            namespace.apply(&format!("{}---\n{secret}", web("web", 1, "real-servers:1", &container)));
            let outcome = cluster.run(&namespace.scenario("  readyTimeout: 2m\n"), &[]);
            assert!(outcome.code == Some(2) && outcome.printed.contains(shown), "{outcome}");
            assert!(!outcome.printed.contains("swordfish"), "{outcome}");
        }
    }
}
