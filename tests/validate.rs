//! `validate` and `schema` as a user runs them, and every scenario that the project shows.

mod support;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use assert_cmd::Command;
use support::{BINARY, Outcome, ROOT, WEB, exits_with};

const SCENARIO: &str = "name: café\ntarget:\n  manifests: [mes pièces/web.yaml]\ntraffic:\n  - {rate: 200/s}\n";

fn draingauge(folder: &Path) -> Command {
    let mut command = Command::new(BINARY);
    command.current_dir(folder);
    command
}

fn files_under(folder: &Path, extension: &str) -> Outcome<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_under(&path, extension)?);
        } else if path.extension().is_some_and(|end| end == extension) {
            files.push(path);
        }
    }
    Ok(files)
}

#[test]
fn every_example_and_every_case_of_the_corpus_is_valid() -> Outcome {
    for folder in ["scenarios", "corpus"] {
        let mut files = files_under(&Path::new(ROOT).join(folder), "yaml")?;
        files.retain(|file| !file.ancestors().any(|folder| folder.ends_with("manifests") || folder.ends_with("chart")));
        let (said, _) = exits_with(0, draingauge(Path::new(ROOT)).arg("validate").args(&files));
        assert_eq!(said.matches(" is valid: ").count(), files.len());
    }
    Ok(())
}

/// A block is a scenario, or part of one, if it starts with a scenario's key. A part gets a target.
#[test]
fn every_scenario_in_the_manual_is_valid() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (schema, _) = exits_with(0, draingauge(folder.path()).arg("schema"));
    let keys = serde_json::from_str::<serde_json::Value>(&schema)?["properties"].take();
    let mut pages = files_under(&Path::new(ROOT).join("docs"), "md")?;
    pages.extend(Some(Path::new(ROOT).join("README.md")).filter(|page| page.exists()));
    let mut blocks = Vec::new();
    for page in pages {
        for (index, after) in fs::read_to_string(&page)?.split("```yaml\n").enumerate().skip(1) {
            let block = after.split("```").next().unwrap_or_default();
            let first_key = block.lines().find(|line| !line.starts_with('#')).and_then(|line| line.split(':').next());
            let has = |key: &str| block.lines().any(|line| line.starts_with(key));
            if first_key.is_some_and(|key| keys.get(key).is_some()) && !has("jobs:") {
                let name = format!("{}-block-{index}.yaml", page.file_name().unwrap_or_default().display());
                let target = if has("target:") { "" } else { "target: deployment/web\n" };
                fs::write(folder.path().join(&name), format!("{block}{target}"))?;
                blocks.push(name);
            }
        }
    }
    // What the manual's examples take the reader to have.
    fs::write(folder.path().join("web.yaml"), WEB)?;
    for (name, text) in [("users.csv", "email\na@shop.example\n"), ("login.json", "{}"), ("ci.yaml", "replicas: 2\n")] {
        fs::write(folder.path().join(name), text)?;
    }
    std::os::unix::fs::symlink(Path::new(ROOT).join("scenarios/chart"), folder.path().join("chart"))?;
    // These tests need only Rust, so the chart renders as web.yaml.
    let helm = folder.path().join("helm");
    fs::write(&helm, format!("#!/bin/sh\n/bin/cat '{}/web.yaml'", folder.path().display()))?;
    fs::set_permissions(helm, fs::Permissions::from_mode(0o755))?;
    let variables =
        [("TOKEN", "t"), ("DB_PASSWORD", "p"), ("LOGIN_JSON", "{}"), ("BROKER_URL", "amqp://user:secret@queue")];
    let mut validate = draingauge(folder.path());
    exits_with(0, validate.env("PATH", folder.path()).envs(variables).arg("validate").args(blocks).write_stdin(WEB));
    Ok(())
}

#[test]
fn files_saved_on_windows_give_what_clean_files_give() -> Outcome {
    let folder = tempfile::tempdir()?;
    fs::create_dir(folder.path().join("mes pièces"))?;
    let resolved = |save: fn(&str) -> Vec<u8>, scenario: &str| -> Outcome<String> {
        fs::write(folder.path().join("mes pièces/web.yaml"), save(WEB))?;
        fs::write(folder.path().join("mon scénario.yaml"), save(scenario))?;
        Ok(exits_with(0, draingauge(folder.path()).args(["validate", "--resolved", "mon scénario.yaml"])).0)
    };
    let clean = resolved(|text| text.into(), SCENARIO)?;
    assert!(clean.contains("name: café") && clean.contains("workload: deployment/web"), "{clean}");
    let notepad = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes();
    assert_eq!(resolved(notepad, &SCENARIO.replace("/web", "\\web"))?, clean);
    let powershell = |text: &str| {
        format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect()
    };
    assert_eq!(resolved(powershell, SCENARIO)?, clean);
    Ok(())
}

#[test]
fn every_bad_file_is_reported_and_the_good_one_too() -> Outcome {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("good.yaml"), "target: deploy/web")?;
    fs::write(folder.path().join("bad.yaml"), "target: deploy/web\nsteps: [\"\\e[2Jrolout\"]")?;
    let (said, errors) =
        exits_with(2, draingauge(folder.path()).args(["validate", "bad.yaml", "absent.yaml", "good.yaml"]));
    assert_eq!(said, "good.yaml is valid: deployment/web; traffic: fresh, pooled; steps: rollout restart\n");
    assert!(errors.contains("error: bad.yaml:2:9: ") && errors.contains("error: cannot read absent.yaml"), "{errors}");
    assert!(!errors.contains('\u{1b}'));
    Ok(())
}

#[test]
fn piped_manifests_are_checked_down_to_their_service() -> Outcome {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("s.yaml"), "target: {manifests: '-'}")?;
    let validate =
        |code, input: &str| exits_with(code, draingauge(folder.path()).args(["validate", "s.yaml"]).write_stdin(input));
    assert!(validate(0, WEB).0.contains("deployment/web"));
    let (_, service) = WEB.rsplit_once("---").ok_or("the Service is the last document")?;
    let twice = format!("{WEB}---{}", service.replace("name: web", "name: canary"));
    assert!(validate(2, &twice).1.contains("web, canary"));
    assert!(validate(2, "").1.contains("hold no objects"));
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn an_endless_file_and_an_alias_bomb_are_refused_in_256_mib() -> Outcome {
    let folder = tempfile::tempdir()?;
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    fs::write(folder.path().join("bomb.yaml"), format!("a0: &a0 a\n{laughs}"))?;
    fs::write(folder.path().join("applies-bomb.yaml"), "target: {manifests: bomb.yaml}")?;
    fs::write(folder.path().join("applies-zero.yaml"), "target: {manifests: /dev/zero}")?;
    for file in ["/dev/zero", "bomb.yaml", "applies-bomb.yaml", "applies-zero.yaml"] {
        let mut capped = Command::new("sh");
        capped.current_dir(&folder).args(["-c", "ulimit -v 262144 && exec \"$0\" validate \"$1\""]);
        let (_, error) = exits_with(2, capped.args([BINARY, file]));
        assert!(error.contains("the limit of"), "{error}");
    }
    Ok(())
}
