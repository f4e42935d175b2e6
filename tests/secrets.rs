//! Nothing that a run shows or stores holds a secret, and nothing of anyone else's is replaced.

mod support;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use assert_cmd::Command;
use serde_json::{Value, json};
use support::{BINARY, Outcome, ROOT, exits_with, turn};
use tempfile::TempDir;

/// It prints its arguments and its secrets, some of them taken apart, and then serves.
const TALKER: &str = r#"
echo "$NODE_ENV $0 $* $DATABASE_URL $INHERITED_TOKEN $SENT"
password=${DATABASE_URL#*u:}; echo "denied: ${password%@*}"
printf '%s' "$SENT" | base64
[ "$HOSTNAME" != "$FAILS" ] || exit 1
exec "$DRAINGAUGE" sample
"#;

fn folder(scenario: &Value) -> Outcome<TempDir> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("scenario.yaml"), scenario.to_string())?;
    fs::write(folder.path().join("talker.sh"), TALKER)?;
    Ok(folder)
}

fn draingauge(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(BINARY);
    command.args(arguments.split(' ')).current_dir(folder).env("DRAINGAUGE", BINARY);
    command.envs([("DB", "postgres://u:canaryone@db/x"), ("INHERITED_TOKEN", "canarytwo"), ("SENT", "canarythree")]);
    command
}

fn files(folder: &Path) -> Outcome<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        found.extend(if path.is_dir() { files(&path)? } else { vec![path] });
    }
    Ok(found)
}

/// With the history's frames unpacked.
fn readable(path: &Path) -> Outcome<String> {
    let bytes = fs::read(path)?;
    let mut text = bytes.clone();
    for at in (0..bytes.len()).filter(|at| bytes[*at..].starts_with(&[0x28, 0xb5, 0x2f, 0xfd])) {
        std::io::copy(&mut zstd::Decoder::new(&bytes[at..])?.single_frame(), &mut text)?;
    }
    Ok(String::from_utf8_lossy(&text).into())
}

#[test]
fn no_secret_reaches_the_terminal_the_history_the_reports_or_the_logs() -> Outcome {
    let folder = folder(&json!({
        "target": {
            "command": ["sh", "talker.sh", "--token", "canaryfour"],
            "env": {"DATABASE_URL": {"env": "DB"}, "NODE_ENV": "production", "API_KEY": "canaryfive", "FAILS": "replica-4"},
            "preStop": "exec sh -c 'sleep 1.5; echo --password=canarysix $API_KEY'",
        },
        "traffic": {"rate": 20, "headers": {"X-Mine": {"env": "SENT"}}},
        "steps": [{"exec": ["sh", "-c", "echo step $DB $INHERITED_TOKEN"]}, "delete", "delete"],
    }))?;
    let (out, err) = exits_with(3, &mut draingauge(&folder, "run scenario.yaml --allow-exec --out out"));
    let mut all = out + &err;
    for file in files(&folder.path().join("out"))? {
        all += &format!("\n{}:\n{}", file.display(), readable(&file)?);
    }
    // The second is how the sent header starts in base64.
    let leaks: Vec<_> = all.lines().filter(|line| line.contains("canary") || line.contains("Y2FuYXJ5")).collect();
    assert_eq!(leaks, [""; 0]);
    for kept in ["| production talker.sh --token <hidden>", "| step <hidden>", "sleep 1.5; echo", "env: DB"] {
        assert!(all.contains(kept), "{kept} is missing");
    }
    assert!(readable(&folder.path().join("out/history.bin"))?.contains("denied: <hidden>"));
    Ok(())
}

#[test]
fn a_killed_run_leaves_no_temporary_file() -> Outcome {
    let _turn = turn();
    let folder = folder(&json!({"target": {"command": ["sh", "talker.sh"]}, "steps": "wait 60s"}))?;
    let temporary = tempfile::tempdir()?;
    let mut command = std::process::Command::new(BINARY);
    command.args(["run", "scenario.yaml", "--out", "out"]).current_dir(&folder).stderr(Stdio::piped());
    let mut run = command.env("DRAINGAUGE", BINARY).env("TMPDIR", temporary.path()).spawn()?;
    let mut first = String::new();
    std::io::BufRead::read_line(&mut std::io::BufReader::new(run.stderr.take().ok_or("no pipe")?), &mut first)?;
    run.kill()?;
    run.wait()?;
    assert_eq!(first, "Warming up\n");
    assert_eq!(temporary.path().read_dir()?.count(), 0);
    Ok(())
}

fn quick() -> Value {
    json!({"target": {"command": ["draingauge", "sample"], "replicas": 1}, "steps": "wait 0.1s"})
}

#[test]
fn a_run_replaces_no_file_link_or_folder_unless_it_is_told_to() -> Outcome {
    let folder = folder(&quick())?;
    let (out, theirs) = (folder.path().join("out"), folder.path().join("theirs"));
    for name in ["junit.xml", "summary.json", "scenario.resolved.yaml", "history.bin", "output"] {
        fs::create_dir_all(&out)?;
        symlink("nowhere", out.join(name))?;
        let (_, said) = exits_with(2, &mut draingauge(&folder, "run scenario.yaml --out out"));
        assert!(said.contains(&format!("out/{name} exists already")) && !said.contains("Warming up"), "{said}");
        fs::remove_dir_all(&out)?;
    }
    fs::create_dir_all(out.join("output"))?;
    for file in [theirs.clone(), out.join("output/notes.txt"), out.join("output/replica-9.log")] {
        fs::write(file, "theirs")?;
    }
    for name in ["junit.xml", "scenario.resolved.yaml", "output/replica-1.log"] {
        symlink(&theirs, out.join(name))?;
    }
    exits_with(3, &mut draingauge(&folder, "run scenario.yaml --out out --overwrite"));
    assert_eq!([fs::read_to_string(theirs)?, fs::read_to_string(out.join("output/notes.txt"))?], ["theirs"; 2]);
    assert!(!out.join("output/replica-9.log").exists());
    exits_with(0, &mut draingauge(&folder, "validate out/scenario.resolved.yaml"));
    Ok(())
}

#[test]
fn report_demo_and_image_replace_only_what_draingauge_wrote() -> Outcome {
    let folder = folder(&quick())?;
    fs::copy(format!("{ROOT}/tests/fixtures/format-1/pass/history.bin"), folder.path().join("history.bin"))?;
    fs::create_dir_all(folder.path().join("demo/fixed"))?;
    for (file, arguments) in [
        ("junit.xml", "report ."),
        ("demo/summary.md", "report . --out demo"),
        ("demo/fixed/report.html", "demo --out demo"),
        ("image.tar", "image --out image.tar"),
    ] {
        fs::write(folder.path().join(file), "theirs")?;
        let (printed, said) = exits_with(2, &mut draingauge(&folder, arguments));
        assert!(printed.is_empty() && said.starts_with("error: ") && said.contains("--overwrite"), "{said}");
        assert_eq!(fs::read_to_string(folder.path().join(file))?, "theirs");
    }
    exits_with(0, &mut draingauge(&folder, "report . --overwrite"));
    exits_with(0, &mut draingauge(&folder, "report ."));
    if cfg!(target_os = "linux") {
        exits_with(0, &mut draingauge(&folder, "image --out image.tar --overwrite"));
        exits_with(0, &mut draingauge(&folder, "image --out image.tar"));
    }
    Ok(())
}
