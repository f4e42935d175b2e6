//! Secrets go to the target and nowhere else.

use super::running::{CLEAN, Running, agent};
use crate::support::Cluster;

const SECRET: &str = "hunter2-7f3a9c";

fn holds_secret(bytes: &[u8]) -> bool {
    bytes.windows(SECRET.len()).any(|window| window == SECRET.as_bytes())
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
    let namespace = cluster.sample(2, CLEAN);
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
    for place in [log.as_bytes(), objects.as_bytes(), &processes, outcome.printed.as_bytes(), &history] {
        assert!(!holds_secret(place), "{}", String::from_utf8_lossy(place));
    }
    for file in std::fs::read_dir(&outcome.folder).unwrap().map(Result::unwrap) {
        assert!(!holds_secret(&std::fs::read(file.path()).unwrap()), "{:?}", file.path());
    }
}
