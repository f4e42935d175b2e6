//! The whole summary of a stored run of each corpus case, broken and fixed. The histories are format 1, from kind.
//!
//! After a change that is meant, `UPDATE_SNAPSHOTS=1 cargo test --test snapshots` rewrites the summaries: read the diff.

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn each_stored_run_gives_its_whole_summary() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/corpus");
    let runs: Vec<_> = fixtures.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(runs.len() >= 40, "{runs:?}");
    let mut differences = Vec::new();
    for run in runs {
        let out = tempfile::tempdir().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_draingauge"));
        let output = command.arg("report").arg(&run).arg("--json").arg("--out").arg(out.path()).output().unwrap();
        let now = String::from_utf8(output.stdout).unwrap();
        assert!(now.starts_with('{'), "{}: {}", run.display(), String::from_utf8_lossy(&output.stderr));
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            fs::write(run.join("summary.json"), &now).unwrap();
        }
        let then = fs::read_to_string(run.join("summary.json")).unwrap();
        if now != then {
            let first = then.lines().zip(now.lines()).find(|(then, now)| then != now);
            differences.push(format!("{}: {first:#?}", run.display()));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}
