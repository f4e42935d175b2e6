//! The script with which action.yml runs a scenario and decides the job. Its `run` is a stand-in that leaves a
//! prepared summary; its `compare` is the real one.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};
use support::{BINARY, Outcome};
use tempfile::TempDir;

const ACTION: &str = include_str!("../action.yml");
const BASELINE: &str = include_str!("fixtures/baseline-0.2.0.json");
const STAND_IN: &str = r#"#!/bin/sh
[ "$1" != compare ] || exec "$REAL" "$@"
printf '%s\n' "$@" >arguments
cp run.json "${3#--out=}/summary.json"
exit "$RUN_CODE"
"#;

/// A run of `rounds` rollouts that lost nothing, in which these gates held or broke.
fn summary(started: &str, rounds: usize, gates: &[(&str, bool)]) -> Outcome<Value> {
    let mut run: Value = serde_json::from_str(BASELINE)?;
    run["started"] = json!(started);
    run["steps"] = vec![run["steps"][0].clone(); rounds].into();
    run["gates"] = gates.iter().map(|(gate, holds)| json!({"gate": gate, "holds": holds, "observed": ""})).collect();
    run["verdict"] = json!(if gates.iter().all(|(_, holds)| *holds) { "pass" } else { "fail" });
    Ok(run)
}

/// The step's exit code, and what it put on the job's page.
fn job(baseline: Option<&Value>, run: &Value, run_code: i32) -> Outcome<(i32, String)> {
    let (code, folder) = step(baseline, run, run_code, &[])?;
    Ok((code, fs::read_to_string(folder.path().join("page"))?))
}

/// The step's exit code, and the folder in which it ran.
fn step(baseline: Option<&Value>, run: &Value, run_code: i32, inputs: &[(&str, &str)]) -> Outcome<(i32, TempDir)> {
    let action: Value = serde_saphyr::from_str(ACTION)?;
    let step = action["runs"]["steps"].as_array().into_iter().flatten().find(|step| step["id"] == "run");
    let script = step.and_then(|step| step["run"].as_str()).ok_or("the action has no step `run`")?;
    let folder = tempfile::tempdir()?;
    let at = |name| folder.path().join(name);
    fs::write(at("run.json"), run.to_string())?;
    fs::write(at("baseline.json"), json!(baseline).to_string())?;
    fs::write(at("page"), "")?;
    fs::write(at("stand-in"), STAND_IN)?;
    fs::set_permissions(at("stand-in"), fs::Permissions::from_mode(0o755))?;
    let output = Command::new("bash")
        .args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script])
        .current_dir(&folder)
        .envs([("CLUSTER", "existing"), ("SCENARIO", "web.yaml"), ("REPEAT", "1"), ("REAL", BINARY)])
        .envs([
            ("BINARY", "./stand-in"),
            ("RUNNER_TEMP", "."),
            ("GITHUB_OUTPUT", "outputs"),
            ("GITHUB_STEP_SUMMARY", "page"),
        ])
        .env("BASELINE", if baseline.is_some() { "baseline.json" } else { "" })
        .env("RUN_CODE", run_code.to_string())
        .envs(inputs.iter().copied())
        .output()?;
    let code = output.status.code().ok_or("it was killed")?;
    assert!(fs::read_to_string(at("outputs"))?.ends_with(&format!("exit-code={code}\n")), "{output:?}");
    Ok((code, folder))
}

/// One test, since a program cannot start while another thread's child holds it open for writing.
#[test]
fn the_action() -> Outcome {
    a_chart_is_checked_with_its_inputs_as_words_and_each_use_has_an_artifact_of_its_own()?;
    the_job_is_green_only_on_a_pass_or_on_a_fault_that_the_baseline_had()
}

fn a_chart_is_checked_with_its_inputs_as_words_and_each_use_has_an_artifact_of_its_own() -> Outcome {
    let inputs = [
        ("SCENARIO", ""),
        ("CHART", "./chart"),
        ("VALUES", "ci.yaml\nmy values.yaml\n"),
        ("IMAGES", "web:1 web:2"),
        ("ARGS", "--gate 'p99 < 1s'\n--upgrade-set tag=$(date)*"),
        ("ARTIFACT", "draingauge-*"),
    ];
    let mut artifacts = Vec::new();
    for _ in 0..2 {
        let (code, folder) = step(None, &Value::Null, 0, &inputs)?;
        let arguments = fs::read_to_string(folder.path().join("arguments"))?;
        let words: Vec<_> = arguments.lines().filter(|word| !word.starts_with("--out=")).collect();
        let expected = "check|--repeat=1|--chart=./chart|--values=ci.yaml|--values=my values.yaml|--image=web:1|\
                        --image=web:2|--gate|p99 < 1s|--upgrade-set|tag=$(date)*";
        assert_eq!((code, words.join("|").as_str()), (0, expected));
        let outputs = fs::read_to_string(folder.path().join("outputs"))?;
        artifacts.extend(outputs.lines().find_map(|line| line.strip_prefix("artifact=draingauge-")).map(String::from));
    }
    assert_ne!(artifacts[0], artifacts[1]);
    Ok(())
}

fn the_job_is_green_only_on_a_pass_or_on_a_fault_that_the_baseline_had() -> Outcome {
    let baseline = summary("2026-01-01T00:00:00Z", 1, &[("p99{step=1} < 1s", true), ("max{step=1} < 1s", false)])?;
    for (gate, rounds, code) in [
        ("max{step=1} < 1s", 1, 0),
        ("max{step=1|2|3} < 1s", 3, 0),
        ("p99{step=1} < 1s", 1, 1),
        ("p99{step=1|2|3} < 1s", 3, 1),
        ("p99{step=1} < 100ms", 1, 1),
        ("max{step=1} < 100ms", 1, 1),
        ("graceLeft > 5s", 1, 1),
    ] {
        let (found, page) = job(Some(&baseline), &summary("2026-02-01T00:00:00Z", rounds, &[(gate, false)])?, 1)?;
        assert_eq!((found, page.contains(gate)), (code, code == 1), "{gate}\n{page}");
    }

    let clean = summary("2026-02-01T00:00:00Z", 1, &[("failed == 0", true)])?;
    for run_code in 0..=4 {
        assert_eq!(job(None, &clean, run_code)?.0, run_code);
    }
    for run_code in [0, 2, 3, 4] {
        assert_eq!(job(Some(&baseline), &clean, run_code)?.0, run_code);
    }
    Ok(())
}
