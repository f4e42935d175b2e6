//! `compare`, `sweep` and `tune` from end to end, on the local stage with the sample server.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

/// With no hook, each stop loses half a second of a replica's new connections.
const SCENARIO: &str = "\
target: {command: [draingauge, sample], routingLag: 500ms, grace: 10s}
traffic: [{name: fresh, rate: 60, connection: fresh, headers: {x-key: hunter2}}]
";

struct Place(tempfile::TempDir);

impl Place {
    fn new() -> Self {
        let place = Self(tempfile::tempdir().unwrap());
        place.write("web.yaml", SCENARIO);
        place
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_draingauge"));
        command.args(words.split(' ')).current_dir(self.0.path());
        command
    }

    /// Gives all that it printed, on one line.
    #[track_caller]
    fn exits(&self, code: i32, words: &str) -> String {
        let output = self.command(words).output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(code), "draingauge {words}\n{text}");
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn rows(&self, name: &str) -> Vec<HashMap<String, String>> {
        csv::Reader::from_reader(self.read(name).as_bytes()).deserialize().map(Result::unwrap).collect()
    }
}

fn column<'a>(rows: &'a [HashMap<String, String>], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

#[test]
fn a_sweep_tells_settings_apart_and_compare_tells_its_cells_apart() {
    let place = Place::new();
    // It holds in every cell, and still allows no failure.
    place.write("web.yaml", &format!("{SCENARIO}gates: ['failed{{outcome=status}} == 0']"));
    place.exits(0, "sweep web.yaml --pre-stop 0s,2s,11s --repeat 1 --out s");
    let rows = place.rows("s/sweep.csv");
    assert_eq!(column(&rows, "pre_stop_s"), ["0", "2", "11"]);
    assert_eq!(column(&rows, "verdict"), ["fail", "pass", "skipped"]);
    assert_eq!(column(&rows, "terminations"), ["2", "2", "0"]);
    assert_eq!(column(&rows, "causes"), ["routing-lag", "", ""]);
    let (broken, fixed) = (format!("s/{}", rows[0]["folder"]), format!("s/{}", rows[1]["folder"]));
    assert_eq!(rows[0]["failed"], place.json(&format!("{broken}/1/summary.json"))["judged"]["failed"].to_string());
    let page = place.read("s/sweep.html");
    let links: Vec<_> = page.split("href=\"runs/").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(links.len() == 2 && links.iter().all(|link| place.has(&format!("s/runs/{link}"))), "{links:?}");

    let mut baseline = place.json(&format!("{fixed}/1/summary.json"));
    place.write("baseline.json", &baseline.to_string());
    place.exits(1, &format!("compare baseline.json {broken} --out c"));
    let comparison = place.json("c/compare.json");
    assert_eq!((&comparison["result"], &comparison["newCauses"][0]["cause"]), (&json!("worse"), &json!("routing-lag")));
    assert!(["c/compare.md", "c/compare.html"].iter().all(|name| place.read(name).contains("routing-lag")));
    place.exits(1, &format!("compare baseline.json {broken} --out c"));
    place.write("c/compare.md", "Our own notes");
    assert!(place.exits(2, &format!("compare baseline.json {broken} --out c")).contains("--overwrite"));
    assert_eq!(place.read("c/compare.md"), "Our own notes");
    place.exits(1, &format!("compare baseline.json {broken} --out c --overwrite"));
    assert!(place.exits(0, &format!("compare {broken} {fixed}/1")).starts_with("NO WORSE"));
    assert!(place.exits(2, "compare s baseline.json").contains("must be alike"));

    baseline["traffic"][0]["rate"] = json!(600);
    place.write("faster.json", &baseline.to_string());
    assert!(place.exits(2, &format!("compare faster.json {broken}")).contains("measured different things"));

    // As a run that was killed leaves its folder.
    std::fs::remove_file(place.0.path().join(format!("{fixed}/1/summary.json"))).unwrap();
    let history =
        std::fs::File::options().write(true).open(place.0.path().join(format!("{fixed}/1/history.bin"))).unwrap();
    history.set_len(history.metadata().unwrap().len() - 5).unwrap();
    assert!(place.exits(3, &format!("compare {broken} {fixed}")).contains("candidate is inconclusive"));
}

#[test]
fn an_interrupted_sweep_keeps_its_finished_trials_and_resumes() {
    let place = Place::new();
    place.write("patient.yaml", "target: {command: [draingauge, sample, --close-delay, 2s], routingLag: 500ms}");
    let words = "sweep web.yaml --variant plain --variant patient=patient.yaml --repeat 1 --out s";
    let mut sweep = place.command(words).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    for line in BufReader::new(sweep.stderr.take().unwrap()).lines() {
        if line.unwrap().starts_with("Trial 2 of 2") {
            kill_process(Pid::from_child(&sweep), Signal::INT).unwrap();
        }
    }
    assert_eq!(sweep.wait().unwrap().code(), Some(130));
    let rows = place.rows("s/sweep.csv");
    assert_eq!((column(&rows, "verdict"), column(&rows, "trials")), (vec!["fail", "inconclusive"], vec!["1", "0"]));
    let first = format!("s/{}/1/summary.json", rows[0]["folder"]);
    let kept = place.read(&first);

    assert!(place.exits(2, words).contains("--resume"));
    place.write("web.yaml", &SCENARIO.replace("hunter2", "swordfish"));
    assert!(place.exits(2, &format!("{words} --resume")).contains("have changed"));
    place.write("web.yaml", SCENARIO);
    place.exits(0, &format!("{words} --resume"));
    let rows = place.rows("s/sweep.csv");
    assert_eq!((column(&rows, "variant"), column(&rows, "verdict")), (vec!["plain", "patient"], vec!["fail", "pass"]));
    assert_eq!(place.read(&first), kept);
}

#[test]
fn tune_measures_the_lag_and_verifies_a_sleep_that_outlasts_it() {
    let place = Place::new();
    assert!(place.exits(0, "tune web.yaml --repeat 1 --out t").contains("2 clean terminations bound"));
    assert_eq!(place.read("t/patch.yaml"), "target:\n  preStop: sleep 2s\n  grace: 10s\n");
    let tuned = place.json("t/tune.json");
    assert!(tuned["routingLagMs"].as_f64().unwrap() > 100.0, "{tuned}");
    let last = tuned["trials"].as_array().unwrap().last().unwrap();
    let stop = &place.json(&format!("t/{}/summary.json", last["folder"].as_str().unwrap()))["terminations"][0];
    assert_eq!((&stop["hook"], &stop["graceMs"]), (&json!("sleep 2s"), &json!(10_000.0)));
    assert!(place.exits(2, "tune web.yaml --out t").contains("holds earlier trials"));
}

#[test]
fn tune_names_a_cause_that_no_setting_cures_and_writes_no_patch() {
    let place = Place::new();
    let target = "target: {command: [draingauge, sample, --no-close-frame], routingLag: 0s}";
    place.write("chat.yaml", &format!("{target}\ntraffic: [{{protocol: websocket, path: /ws, streams: 8}}]"));
    assert!(place.exits(1, "tune chat.yaml --out t").contains("the cause is no-close-frame"));
    assert!(place.json("t/tune.json")["recommendation"].is_null() && !place.has("t/patch.yaml"));
}

#[test]
fn bad_input_is_refused_before_anything_runs_or_is_written() {
    let place = Place::new();
    place.write("patch.yaml", "spec: {replicas: 3}");
    place.write("sweep.csv", "Another tool's");
    place.write("newer.json", r#"{"format": 2}"#);
    place.write("hasty.yaml", &format!("{SCENARIO}steps: [{{delete: {{grace: 1s}}}}]"));
    for (words, named) in [
        ("sweep web.yaml", "--pre-stop"),
        ("sweep web.yaml --pre-stop 1s,soon", "not a hook"),
        ("sweep web.yaml --pre-stop 1s,1000ms", "twice"),
        ("sweep web.yaml --pre-stop 9s --grace 5s", "longer than its grace"),
        ("sweep web.yaml --variant more=patch.yaml", "on the local stage"),
        ("sweep web.yaml --variant more=missing.yaml", "missing.yaml"),
        ("sweep hasty.yaml --grace 5s", "grace period of its own"),
        ("tune hasty.yaml", "grace period of its own"),
        ("sweep web.yaml --pre-stop 1s --out . --resume", "sweep.csv"),
        ("tune web.yaml --out .", "patch.yaml"),
        ("compare . .", "holds no results"),
        ("compare web.yaml web.yaml", "not the summary of a run"),
        ("compare newer.json newer.json", "newer format"),
        ("compare a b --least-change 50", "percentage"),
    ] {
        let text = place.exits(2, words);
        assert!(text.contains(named), "draingauge {words}\n{text}");
    }
    assert!(place.exits(0, "sweep web.yaml --pre-stop 0s,1s --dry-run").starts_with("Would run 6 trials"));
    assert!(!place.has("results"));
}
