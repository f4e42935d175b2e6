//! Jobs from end to end: an API that answers 202 and spools each job, and a shell script that works them off.

mod support;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::{fs, thread};

use assert_cmd::Command;
use serde_json::{Value, json};
use support::{BINARY, Outcome, exits_with};

/// Its argument is what it does at SIGTERM.
const WORKER: &str = r#"
trap "$1" TERM
echo listening
while :; do
  for job in spool/*; do
    id=${job#spool/}
    mv "$job" "taken/$id" 2>/dev/null || continue
    (echo "start $id"; sleep 1; echo "done $id" | tee -a ledger) &
  done
  sleep 0.05
done"#;

/// `POST /jobs/ID` spools a job, and `GET /done` gives the ledger.
fn api(folder: &Path) -> Outcome<String> {
    let (listener, folder) = (TcpListener::bind("127.0.0.1:0")?, folder.to_owned());
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
            let (status, body) = match path.strip_prefix("/jobs/") {
                Some(id) => (fs::write(folder.join("spool").join(id), "").map_or(500, |()| 202), String::new()),
                None => (200, fs::read_to_string(folder.join("ledger")).unwrap_or_default()),
            };
            let _ = write!(stream, "HTTP/1.1 {status} OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        }
    });
    Ok(url)
}

/// Gives the summary, and how many jobs the worker took and never finished.
fn run(on_signal: &str, done: impl Fn(&str) -> Value, code: i32) -> Outcome<(Value, usize)> {
    let folder = tempfile::tempdir()?;
    let here = folder.path();
    ["spool", "taken"].iter().try_for_each(|name| fs::create_dir(here.join(name)))?;
    let url = api(here)?;
    let work = json!({"started": {"log": "start {{id}}"}, "done": done(&url), "within": "3s"});
    let scenario = json!({
        "target": {"command": ["sh", "-c", WORKER, "sh", on_signal], "replicas": 1, "ready": {"log": "listening"}, "routingLag": 0},
        "traffic": [{"url": url + "/jobs/{{id}}", "method": "POST", "rate": 10, "work": work}],
    });
    fs::write(here.join("scenario.yaml"), scenario.to_string())?;
    exits_with(code, Command::new(BINARY).args(["run", "scenario.yaml", "--out", "out"]).current_dir(here));
    let summary: Value = serde_json::from_str(&fs::read_to_string(here.join("out/summary.json"))?)?;
    assert_eq!(summary["work"]["accepted"], fs::read_to_string(here.join("out/work.csv"))?.lines().count() - 1);
    Ok((summary, here.join("taken").read_dir()?.count() - fs::read_to_string(here.join("ledger"))?.lines().count()))
}

#[test]
fn the_jobs_that_a_worker_drops_at_its_signal_are_lost_though_no_request_fails() -> Outcome {
    let (summary, unfinished) = run("exit 0", |url| json!({"url": format!("{url}/done")}), 1)?;
    assert_eq!((&summary["work"]["lost"], &summary["judged"]["failed"]), (&json!(unfinished), &json!(0)));
    assert_eq!(summary["findings"][0]["cause"], "work-dropped");
    assert_eq!(summary["findings"][0]["pods"], json!(["replica-1"]));
    Ok(())
}

#[test]
fn a_worker_that_finishes_its_jobs_passes() -> Outcome {
    let (summary, unfinished) = run("wait; exit 0", |_| json!({"log": "done {{id}}"}), 0)?;
    assert_eq!((&summary["work"]["done"], unfinished), (&summary["work"]["accepted"], 0));
    assert_ne!(summary["terminations"][0]["work"]["atSignal"], 0);
    Ok(())
}

#[test]
fn jobs_for_another_host_and_a_command_each_need_consent() -> Outcome {
    let folder = tempfile::tempdir()?;
    let jobs =
        r#"{url: "redis://queue.invalid", command: [LPUSH, jobs, "{{id}}"], work: {done: {exec: [cat, ledger]}}}"#;
    fs::write(folder.path().join("scenario.yaml"), format!("target: {{command: 'false'}}\ntraffic: [{jobs}]"))?;
    let run = |code, flag: &str| {
        exits_with(code, Command::new(BINARY).args(["run", "scenario.yaml", flag]).current_dir(folder.path()))
    };
    assert!(run(2, "--no-logs").1.contains("add --allow-exec"));
    assert!(run(2, "--allow-exec").1.contains("add --allow-jobs queue.invalid"));
    let plan = run(0, "--dry-run").0;
    assert!(plan.contains("LPUSH jobs, 5/s, by queue.invalid:6379") && plan.contains("real jobs: about 18"), "{plan}");
    Ok(())
}
