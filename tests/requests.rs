//! Real requests through the command: a login's token, and a pasted curl command.

mod support;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use assert_cmd::Command;
use serde_json::json;
use support::{BINARY, Outcome, exits_with};

/// Answers each login with this status and a token of its own. Gives its URL.
fn issuer(status: u16) -> Outcome<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/login", listener.local_addr()?);
    std::thread::spawn(move || {
        for (mut socket, number) in listener.incoming().flatten().zip(0..) {
            BufReader::new(&socket).lines().map_while(Result::ok).find(String::is_empty);
            let _ = write!(socket, "HTTP/1.1 {status} So\r\nx-token: canary{number}\r\ncontent-length: 0\r\n\r\n");
        }
    });
    Ok(url)
}

fn draingauge(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.args(arguments).current_dir(folder).env("DRAINGAUGE", BINARY);
    command
}

/// Its server prints the tokens, and a password from the file, before any is used.
fn run(code: i32, login_status: u16, folder: &Path) -> Outcome<String> {
    let scenario = json!({
        "target": {"command": ["sh", "serve.sh"], "replicas": 1},
        "vars": {
            "user": {"csv": "users.csv"},
            "token": {"login": {"url": issuer(login_status)?, "take": {"header": "x-token"}, "every": "300ms"}},
        },
        "traffic": {"headers": {"Authorization": "Bearer {{token}}", "X-User": "{{user.password}}", "X-Id": "{{id}}"}},
        "steps": ["wait 100ms"],
    });
    fs::write(folder.join("serve.sh"), "echo issued canary0 canary2 to canarypass; exec \"$DRAINGAUGE\" sample")?;
    fs::write(folder.join("users.csv"), "name,password\nann,canarypass\n")?;
    fs::write(folder.join("scenario.yaml"), scenario.to_string())?;
    let (out, err) = exits_with(code, &mut draingauge(folder, &["run", "scenario.yaml", "--out", "out"]));
    Ok(out + &err)
}

#[test]
fn no_token_of_a_login_reaches_the_terminal_the_history_or_a_log() -> Outcome {
    let folder = tempfile::tempdir()?;
    let mut all = run(3, 200, folder.path())?;
    assert!(all.contains("warning: `{{id}}` names no variable") && all.contains("No pod terminated"), "{all}");
    let out = folder.path().join("out");
    assert!(fs::read_to_string(out.join("output/replica-1.log"))?.contains("issued <hidden> <hidden> to <hidden>"));
    for file in out.read_dir()?.flatten().filter(|file| file.path().is_file()) {
        let bytes = fs::read(file.path())?;
        let mut text = bytes.clone();
        for at in (0..bytes.len()).filter(|at| bytes[*at..].starts_with(&[0x28, 0xb5, 0x2f, 0xfd])) {
            std::io::copy(&mut zstd::Decoder::new(&bytes[at..])?.single_frame(), &mut text)?;
        }
        all += &String::from_utf8_lossy(&text);
    }
    assert!(all.contains("trafficStarted") && !all.contains("canary"));
    Ok(())
}

#[test]
fn a_login_that_is_denied_ends_the_run_with_its_status() -> Outcome {
    let printed = run(3, 401, tempfile::tempdir()?.path())?;
    assert!(printed.contains("The login `token` failed (HTTP 401)") && !printed.contains("kept failing"), "{printed}");
    Ok(())
}

const PASTED: &str = r#"curl 'https://shop.example/api/orders?page=2&api_key=canary' \
  -H 'accept: application/json' \
  -H 'accept-encoding: gzip' \
  -H 'authorization: Bearer canary' \
  -H 'content-type: application/json' \
  -b 'sid=canary' \
  -H 'sec-fetch-mode: cors' \
  -H 'x-csrf: canary' \
  --data-raw $'{"note":"it\'s \u0021"}' \
  --compressed"#;

#[test]
fn a_pasted_curl_command_becomes_a_scenario_that_takes_its_credentials_from_the_environment() -> Outcome {
    let folder = tempfile::tempdir()?;
    for target in [&["--", "serve"][..], &[]] {
        let arguments = [&["init", "--from-curl", "-", "--expect-body", "order"], target].concat();
        let (scenario, err) = exits_with(0, draingauge(folder.path(), &arguments).write_stdin(PASTED));
        assert!(!["canary", "gzip", "sec-fetch"].iter().any(|word| scenario.contains(word) || err.contains(word)));
        assert!(scenario.contains(r#"body: "{\"note\":\"it's !\"}""#), "{scenario}");
        assert_eq!(scenario.contains("https://shop.example"), target.is_empty(), "{scenario}");
        fs::write(folder.path().join("s.yaml"), &scenario)?;
        let needed: Vec<_> = scenario.lines().filter_map(|line| line.strip_prefix("#   ")?.split(':').next()).collect();
        assert_eq!(needed, ["AUTHORIZATION", "X_CSRF", "COOKIE", "REQUEST_QUERY"]);
        let mut validate = draingauge(folder.path(), &["validate", "--resolved", "s.yaml"]);
        let (resolved, _) = exits_with(0, validate.envs(needed.into_iter().map(|name| (name, "value"))));
        assert!(resolved.contains("method: POST") && resolved.contains("expectBody"), "{resolved}");
    }
    Ok(())
}

#[test]
fn a_command_that_cannot_be_read_is_refused_without_its_credentials() {
    for (pasted, told) in [
        ("wget http://a/?canary", "does not start with `curl`"),
        ("curl http://a/ --proxy-user=a:canary", "curl's `--proxy-user` is not supported"),
        ("curl http://a/ -H Authorization: Bearer canary", "more than one URL"),
        ("curl http://a/ -H 'canary", "a quote that is not closed"),
        ("curl http://a/ -F password=canary", "a form with parts"),
    ] {
        let (_, err) = exits_with(2, &mut draingauge(Path::new("."), &["init", "--from-curl", pasted]));
        assert!(err.contains(told) && !err.contains("canary"), "{err}");
    }
}
