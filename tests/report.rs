//! `draingauge report` on results that real runs stored. They must open for ever: never make them again.

#![allow(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::{TempDir, tempdir};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}

fn history(name: &str) -> Vec<u8> {
    fs::read(fixture(name).join("history.bin")).unwrap()
}

fn folder_with(history: &[u8]) -> TempDir {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("history.bin"), history).unwrap();
    folder
}

fn report(dir: &Path, flags: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_draingauge"));
    command.env_remove("CLICOLOR_FORCE").arg("report").arg(dir).args(flags).output().unwrap()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn stored_runs_open_whole_and_give_the_verdict_and_counts_that_they_gave() {
    for (name, code) in [("pass", 0), ("fail", 1), ("inconclusive", 3), ("odd-names", 1)] {
        let folder = folder_with(&history(name));
        let output = report(folder.path(), &["--json"]);
        assert_eq!(output.status.code(), Some(code), "{name}: {}", text(&output.stderr));
        assert_eq!(output.stdout, fs::read(folder.path().join("summary.json")).unwrap());

        let now: Value = serde_json::from_slice(&output.stdout).unwrap();
        let then: Value = serde_json::from_slice(&fs::read(fixture(name).join("summary.json")).unwrap()).unwrap();
        for field in
            ["/verdict", "/requests", "/streams/cut", "/durationMs", "/findings/0/cause", "/terminations/0/uid"]
        {
            assert_eq!(now.pointer(field), then.pointer(field), "{name}: {field}");
        }
        assert!(!now["doubts"].to_string().contains("history"), "{name}: {}", now["doubts"]);
        let rows = csv::Reader::from_path(folder.path().join("requests.csv")).unwrap().into_records();
        assert_eq!(rows.map(Result::unwrap).count(), then["requests"]["scheduled"], "{name}");
        assert_eq!(fs::read(folder.path().join("history.bin")).unwrap(), history(name));
    }
}

#[test]
fn the_summary_in_a_pipe_has_no_colour_and_marks_the_estimated_signal() {
    let output = report(folder_with(&history("fail")).path(), &[]);
    let summary = text(&output.stdout);
    assert!(summary.starts_with("FAIL") && !summary.contains('\x1b'), "{summary}");
    assert!(summary.contains("preStop:"), "{summary}");
    assert_eq!(
        summary.lines().filter(|line| line.starts_with("  web-") && line.contains(" ~0.")).count(),
        2,
        "{summary}"
    );
}

#[test]
fn a_pass_that_is_cut_short_or_damaged_is_no_pass() {
    let whole = history("pass");
    let mut damaged = whole.clone();
    damaged[whole.len() / 2] ^= 0xff;
    let cuts = [0, 5, 21, 40, whole.len() / 3, whole.len() / 2, whole.len() - 1].map(|length| &whole[..length]);
    for bytes in cuts.into_iter().chain([&damaged[..]]) {
        let output = report(folder_with(bytes).path(), &[]);
        assert_eq!(output.status.code(), Some(3), "{} bytes: {}", bytes.len(), text(&output.stdout));
    }
}

#[test]
fn reports_that_hold_more_than_a_damaged_history_are_kept() {
    let whole = history("pass");
    let folder = folder_with(&whole[..whole.len() / 2]);
    let summary = fs::read(fixture("pass").join("summary.json")).unwrap();
    fs::write(folder.path().join("summary.json"), &summary).unwrap();
    let output = report(folder.path(), &[]);
    assert_eq!(output.status.code(), Some(3));
    assert!(text(&output.stderr).contains("--out FOLDER"));
    assert_eq!(fs::read(folder.path().join("summary.json")).unwrap(), summary);
}

#[test]
fn out_leaves_the_folder_of_the_run_as_it_is() {
    let (run, elsewhere) = (folder_with(&history("pass")), tempdir().unwrap());
    let out = elsewhere.path().join("new/résultats 1");
    assert!(report(&run.path().join("history.bin"), &["--out", out.to_str().unwrap()]).status.success());
    assert_eq!([run.path(), &out].map(|folder| folder.read_dir().unwrap().count()), [1, 8]);
}

#[test]
fn what_is_no_history_of_this_format_is_bad_input_and_nothing_is_written() {
    let (newer, foreign) = (folder_with(b"draingauge history 3\n"), folder_with(b"PK\x03\x04"));
    for (dir, message) in [
        (newer.path(), "of format 3"),
        (foreign.path(), "is not a draingauge history"),
        (&newer.path().join("missing"), "cannot open"),
        (&fixture(""), "name the folder of one run, such as"),
    ] {
        let output = report(dir, &[]);
        assert_eq!((output.status.code(), text(&output.stdout)), (Some(2), ""));
        assert!(text(&output.stderr).contains(message), "{}", text(&output.stderr));
    }
    assert_eq!(newer.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_report_that_cannot_be_written_exits_4_after_the_verdict_and_leaves_the_history() {
    let folder = folder_with(&history("pass"));
    fs::create_dir(folder.path().join("report.html")).unwrap();
    let output = report(folder.path(), &["--overwrite"]);
    assert_eq!(output.status.code(), Some(4));
    assert!(text(&output.stdout).starts_with("PASS") && text(&output.stderr).contains("report.html"));
    assert_eq!(fs::read(folder.path().join("history.bin")).unwrap(), history("pass"));
}
