//! `draingauge lint`, as a user runs it.

mod support;

use std::fs;
use std::path::Path;

use assert_cmd::cargo::cargo_bin_cmd;
use support::{Outcome, ROOT};

const WEB: &str = "\
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: app
          readinessProbe: {tcpSocket: {port: 80}}
";

/// The exit code, and all that was printed.
fn lint(arguments: &[&str], input: &str) -> Outcome<(i32, String)> {
    let output = cargo_bin_cmd!("draingauge").arg("lint").args(arguments).write_stdin(input).output()?;
    Ok((output.status.code().ok_or("it was killed")?, String::from_utf8([output.stdout, output.stderr].concat())?))
}

#[test]
fn a_warning_has_its_line_and_a_fix() -> Outcome {
    let (code, text) = lint(&["-"], WEB)?;
    assert_eq!(code, 1);
    assert!(text.starts_with("<stdin>:19: no-hook: deployment/web: container app is behind service/web"), "{text}");
    assert!(text.contains("\n  fix: add `lifecycle: {preStop:") && text.contains("<stdin>:11: no-budget"), "{text}");
    Ok(())
}

#[test]
fn a_flag_or_an_annotation_silences_a_rule() -> Outcome {
    assert_eq!(lint(&["-", "--ignore", "no-budget"], WEB)?.0, 1);
    assert_eq!(lint(&["--ignore", "no-budget,no-hook", "-"], WEB)?.0, 0);
    let annotated = WEB.replace("  name: web\n", "  name: web\n  annotations: {draingauge/ignore: no-hook}\n");
    assert_eq!(lint(&["-", "--ignore", "no-budget"], &annotated)?.0, 0);
    Ok(())
}

#[test]
fn files_and_lists_are_read_as_one_set() -> Outcome {
    let folder = tempfile::tempdir()?;
    let (service, deployment) = WEB.split_once("---\n").ok_or("one document")?;
    let file = folder.path().join("web.yaml");
    fs::write(&file, deployment)?;
    let file = file.to_str().ok_or("not UTF-8")?;
    let (code, text) = lint(&[file], "")?;
    assert!(code == 0 && text.contains("No Service here selects deployment/web"), "{text}");

    let list = format!("apiVersion: v1\nkind: List\nitems:\n- {}", service.replace('\n', "\n  "));
    let (code, text) = lint(&[file, "-"], &list)?;
    assert!(code == 1 && text.starts_with(&format!("{file}:12: no-hook")), "{text}");
    Ok(())
}

#[test]
fn subfolders_are_read_and_a_chart_among_them_is_named() -> Outcome {
    let folder = tempfile::tempdir()?;
    for (path, text) in [("web/all.yaml", WEB), ("web/values.yaml", "replicas: 2"), ("chart/Chart.yaml", "name: a")] {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().ok_or("no parent")?)?;
        fs::write(path, text)?;
    }
    std::os::unix::fs::symlink(folder.path(), folder.path().join("web/up"))?;
    let (code, text) = lint(&[&folder.path().to_string_lossy()], "")?;
    assert!(code == 1 && text.contains("all.yaml:19: no-hook") && text.contains("in 1 workload."), "{text}");
    assert!(text.contains("chart was left out: run `helm template "), "{text}");
    Ok(())
}

#[test]
fn bad_input_exits_2_and_names_the_cause() -> Outcome {
    for (arguments, input, cause) in [
        (&["missing.yaml"][..], "", "missing.yaml"),
        (&["-"], "", "holds no objects"),
        (&["-"], "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", "nothing was checked"),
        (&["-"], &WEB.replace("Deployment", "CloneSet"), "does not know the kind of cloneset/web"),
        (&["-"], "kind: [", "<stdin>"),
        (&["-"], "replicas: 2", "not a Kubernetes object"),
        (&["-", "--ignore", "no-hok"], WEB, "no-hook"),
    ] {
        let (code, text) = lint(arguments, input)?;
        assert!(code == 2 && text.contains(cause), "{arguments:?} gave {code}: {text}");
    }
    Ok(())
}

#[test]
fn a_name_cannot_steer_the_terminal() -> Outcome {
    let (_, text) = lint(&["-"], &WEB.replace("name: app", r#"name: "a\e[2J\nb""#))?;
    assert!(text.contains("container a\u{fffd}[2J b is behind"), "{text}");
    Ok(())
}

#[test]
fn the_corpus_is_warned_of_the_faults_that_manifests_show_and_not_once_fixed() -> Outcome {
    let cases = [
        ("routing-lag", "no-hook"),
        ("signal-ignored", "shell-keeps-signal"),
        ("hook-overrun", "hook-leaves-no-grace"),
        ("sidecar-exits-first", "sidecar-not-native"),
        ("capacity-gap", "rollout-leaves-no-pod"),
        ("eviction-blocked", "budget-blocks-eviction"),
        ("unready-published", "publishes-unready"),
    ];
    for (case, rule) in cases {
        // Most cases have no budget, which has no bearing on their fault.
        let of = |variant: &str| {
            let file = Path::new(ROOT).join(format!("corpus/{case}/manifests/{variant}.yaml"));
            lint(&["--ignore", "no-budget", &file.to_string_lossy()], "")
        };
        let ((broken, warned), (fixed, text)) = (of("broken")?, of("fixed")?);
        assert!(broken == 1 && warned.contains(&format!(": {rule}: ")) && warned.contains("1 warning "), "{warned}");
        assert_eq!(fixed, 0, "{text}");
    }
    Ok(())
}
