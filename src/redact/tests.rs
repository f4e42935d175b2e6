use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::history::{Container, Happening, Notice, Pod, Record, Replay, Request, Run, StageFacts};

fn knowing(teach: impl FnOnce(&mut Secrets)) -> Redactor {
    let (mut redactor, mut secrets) = (Redactor::default(), Secrets::default());
    teach(&mut secrets);
    redactor.learn(secrets);
    redactor
}

fn split(line: &str) -> Vec<String> {
    shlex::split(line).unwrap()
}

fn script(text: &str) -> Hook {
    Hook::Exec(["sh", "-c", text].map(String::from).into())
}

#[test]
fn a_harmless_command_stays_as_it_is() {
    for line in [
        "node server.js production 8080",
        "python3 -u -m http.server $PORT --bind 127.0.0.1",
        "gunicorn -b 127.0.0.1:$PORT -w 4 -k gevent --graceful-timeout=30 app.main:create_app",
        "java -Xmx512m -XX:+UseG1GC -Dserver.port=${PORT} -jar target/shop-1.0.0-SNAPSHOT.jar",
        "/tmp/.tmpA1b2C3/server --config /tmp/.tmpA1b2C3/conf --key-file tls.key --key /etc/tls/key.pem",
        "cargo run --release -p server",
        "next start -H 0.0.0.0 -p $PORT",
        "draingauge sample --on-signal ignore --drain 1500ms",
        r#"sh -c 'echo $$ > $HOSTNAME; sleep 120 & exec "$DRAINGAUGE" sample --token "$TOKEN"'"#,
        r#"node -e "require('http').createServer((q, r) => r.end('ok')).listen(process.env.PORT)""#,
        "sh -c 'NODE_ENV=production exec python3 app.py'",
    ] {
        assert_eq!(Redactor::default().command(&split(line)), split(line));
    }
}

#[test]
fn a_secret_among_a_commands_words_is_hidden() {
    for (line, shown) in [
        ("app --token=letmein --port 80", "app --token=<hidden> --port 80"),
        ("app --db-password 'let me;in' -v", "app --db-password <hidden> -v"),
        ("app hunter2 p@ss!word topsecret", "app <hidden> <hidden> <hidden>"),
        ("app --db=postgres://app:letmein@db/shop", "app --db=<hidden>"),
        ("redis-cli -a letmein shutdown", "redis-cli -a <hidden> shutdown"),
        ("cargo run -p server -- -p letmein", "cargo run -p server -- -p <hidden>"),
        ("app --password Xk29fq7.ab", "app --password <hidden>"),
        ("mysql -pHunter22", "mysql <hidden>"),
        ("app c2VjcmV0MTIz==", "app <hidden>"),
        ("env API_KEY=letmein app", "env API_KEY=<hidden> app"),
        ("curl -u ann:letmein http://shop/drain?a=b", "curl -u <hidden> http://shop/drain?<hidden>"),
        ("sh -c 'TOKEN=\"let me\" app; other X9f8s7d6'", "sh -c 'TOKEN=<hidden> app; other <hidden>'"),
        (
            r#"sh -c "curl -H 'X-Mine: letmein' -d '{\"pw\":\"abc\"}'""#,
            r#"sh -c "curl -H <hidden> -d '{\"pw\":\"<hidden>\"}'""#,
        ),
        ("'app --token letmein'", "'app --token <hidden>'"),
    ] {
        assert_eq!(Redactor::default().command(&split(line)), split(shown));
        assert_eq!(Redactor::default().command(&split(shown)), split(shown));
    }
}

#[test]
fn a_hook_keeps_its_programs_flags_and_sleeps() {
    for (raw, shown) in [
        ("sleep 3; consul-deregister --token=letmein", "sleep 3; consul-deregister --token=<hidden>"),
        ("sleep 3 && deregister letmein", "sleep 3 && deregister <hidden>"),
        ("sleep 2.5; nginx -s quit; kill -USR1 1", "sleep 2.5; nginx -s quit; kill -USR1 1"),
        ("touch /tmp/drain; curl -X POST localhost:80/quit", "touch /tmp/drain; curl -X POST localhost:80/quit"),
    ] {
        assert_eq!(Redactor::default().hook(&script(raw)), script(shown));
    }
    let call = json!({"path": "/drain/A8f7s6d5?a=b", "port": 80, "httpHeaders": [{"name": "a", "value": "b"}]});
    assert_eq!(
        Redactor::default().hook(&Hook::HttpGet(call)),
        Hook::HttpGet(json!({"path": "/drain/<hidden>", "port": 80}))
    );
}

proptest! {
    #[test]
    fn hiding_changes_no_sleep(
        pieces in prop::collection::vec(prop::sample::select(&[
            "sleep 3", "/bin/sleep 0.5s", "busybox ", "exec ", "sleep", " ", "; ", " && ", " & ", "\n", "1m", "'", "\"",
            "--token", "=", "Hunter22", "-p", "\\", "é", "?", "/",
        ][..]), 0..8)
    ) {
        let redactor = knowing(|secrets| ["sleep", "0.5s", "busybox"].iter().for_each(|it| secrets.named("token", it)));
        for hook in [script(&pieces.concat()), Hook::Exec(pieces.concat().split(' ').map(String::from).collect())] {
            let shown = redactor.hook(&hook);
            prop_assert_eq!((shown.plain_sleep(), shown.leading_sleep()), (hook.plain_sleep(), hook.leading_sleep()));
        }
    }
}

#[test]
fn the_password_of_a_url_is_hidden_alone_and_in_every_encoding() {
    let redactor = knowing(|secrets| secrets.named("DATABASE_URL", "postgres://app:let%20me%2F%22in@db:5432/shop"));
    for form in ["let me/\"in", "let%20me%2f%22in", "let+me%2F%22in", r#"let me/\"in"#, r#"let me\/\"in"#] {
        assert_eq!(redactor.known(&format!("app on db:5432 tried {form}.")), "app on db:5432 tried <hidden>.");
    }
    for user in ["a:", "an:", "ann:"] {
        let shown = redactor.known(&STANDARD.encode(format!("{user}let me/\"in")));
        assert!(shown.contains(HIDDEN) && shown.len() < HIDDEN.len() + 10, "{shown}");
    }
}

#[test]
fn a_token_is_hidden_without_its_scheme_and_a_basic_password_when_decoded() {
    let redactor = knowing(|secrets| {
        secrets.named("Authorization", "Bearer letmeinnow");
        secrets.named("Authorization", &format!("Basic {}", STANDARD.encode("ann:sesame")));
        secrets.value("\n\x06unlock\x10\x01");
        secrets.value(r#"{"item": "orders", "code": "X9f8s7d6", "password": "abc"}"#);
    });
    assert_eq!(
        redactor.known("unlock ann orders letmeinnow sesame X9f8s7d6 abc abcd"),
        "<hidden> ann orders <hidden> <hidden> <hidden> <hidden> abcd"
    );
}

#[test]
fn settings_and_the_names_of_pods_stay_readable() {
    let mut redactor = knowing(|secrets| {
        ["production", "8080", "application/json", "127.0.0.1"].iter().for_each(|value| secrets.value(value));
        secrets.named("ENTRY", "server.js");
        secrets.named("ROUTING_KEY", "runs");
        secrets.object(&json!({"kind": "ConfigMap", "data": {"b.js": "get('http://a') ?\nserver.js"}}));
        secrets.named("DB_PASSWORD", "postgres");
        for (name, value) in [("PWD", "/srv/X9f8s7d6"), ("GITHUB_SHA", "4f2a9c81d7"), ("LANG", "en_US.UTF-8")] {
            secrets.inherited(name, value);
        }
    });
    redactor.keep_pod_name("postgres-0");
    let harmless = "postgres-0 runs server.js in production on 127.0.0.1:8080, /srv/X9f8s7d6 4f2a9c81d7 en_US.UTF-8";
    assert_eq!(redactor.text(&format!("{harmless} postgres")), format!("{harmless} <hidden>"));
}

#[test]
fn an_inherited_variable_is_hidden_by_its_name_or_its_shape() {
    let redactor = knowing(|secrets| {
        for (name, value) in [("NPM_TOKEN", "letmein"), ("STRIPE", "sk_live_X9f8s7d6"), ("DB", "redis://:sesame@db")] {
            secrets.inherited(name, value);
        }
        secrets.inherited("DB_PASSWORD", "Xk29fq7.ab");
    });
    assert_eq!(redactor.known("letmein sk_live_X9f8s7d6 sesame Xk29fq7.ab"), "<hidden> <hidden> <hidden> <hidden>");
}

#[test]
fn a_secret_that_was_never_learned_is_hidden_by_its_shape() {
    for (raw, shown) in [
        ("cannot connect to postgres://u:letmein@db/x", "cannot connect to postgres://u:<hidden>@db/x"),
        ("GET /?page=2&access_token=letmein 200", "GET /?page=2&access_token=<hidden> 200"),
        (r#"{"user":"ann","apiKey":"let me in"}"#, r#"{"user":"ann","apiKey":"<hidden>"}"#),
        ("bad Bearer abc123", "bad Bearer <hidden>"),
        ("DB_PASSWORD=letmein password: letmein", "DB_PASSWORD=<hidden> password: <hidden>"),
        ("got eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln or aB3dE6gH9jK2mN5pQ8sT", "got <hidden> or <hidden>"),
    ] {
        assert_eq!([Redactor::default().text(raw), Redactor::default().text(shown)], [shown; 2]);
    }
    let harmless = r#"token: expired; secret "db" not found; Http2ServerResponse of web-6d4cf56db6-x7k2p: EADDRINUSE"#;
    assert_eq!(Redactor::default().text(harmless), harmless);
}

#[test]
fn the_last_output_of_a_program_with_unknown_secrets_loses_its_odd_words() {
    let harmless = "web-6d4cf56db6-x7k2p of web:4f2a9c81d7 at 2026-01-02T15:04:05.123Z: python3 got EADDRINUSE";
    let shown = Redactor::default().unvetted(&format!("{harmless} with hunter22 or Open5esame"));
    assert_eq!(shown, format!("{harmless} with <hidden> or <hidden>"));
}

#[test]
fn an_object_gives_up_its_secrets_and_is_shown_without_them() {
    let container = |[password, argument, header]: [&str; 3]| {
        json!({"containers": [{
            "name": "web",
            "args": ["serve", "--token", argument],
            "env": [{"name": "DB_PASSWORD", "value": password}, {"name": "LOG_LEVEL", "value": "verbose"}],
            "readinessProbe": {"httpGet": {"path": "/ready", "httpHeaders": [{"name": "X-Mine", "value": header}]}},
        }]})
    };
    let raw = container(["first", "second", "third"]);
    assert_eq!(Redactor::default().object(&raw), container([HIDDEN; 3]));
    let redactor = knowing(|secrets| {
        secrets.object(&raw);
        secrets.object(&json!({"kind": "Secret", "data": {"a": STANDARD.encode("fourth")}}));
    });
    assert_eq!(redactor.known("first second third fourth verbose"), "<hidden> <hidden> <hidden> <hidden> verbose");
}

#[test]
fn a_history_that_was_stored_raw_is_replayed_without_its_secrets() {
    let stage = StageFacts::Local { command: "app --key rawcommandword".into(), routing_lag: 0, stop_signal: None };
    let container = Container { hook: script("sleep 3; leave --token rawhookword"), ..Container::default() };
    let answered = |name: &str| {
        let mut request = Request::unsent(0, 0);
        request.peer.answered_by = Some(name.into());
        Record::Request(request)
    };
    let (notice, message) = (Notice::FailedPreStopHook, "rawhookword and rawcommandword were refused".into());
    let raw = vec![
        Record::event(0, Happening::Run(Run { stage, ..Run::default() })),
        answered("rawhookword-0"),
        answered("raw4header5word"),
        Record::event(0, Happening::Notice { uid: "a".into(), container: None, notice, when: None, message }),
        Record::event(
            0,
            Happening::Pod(Pod { name: "rawhookword-0".into(), containers: vec![container], ..Pod::default() }),
        ),
    ];
    let mut shown = Vec::new();
    Redacted::new(raw).replay(&mut |record| shown.push(record.clone()));
    assert_eq!(shown[1..3], [answered("rawhookword-0"), answered(HIDDEN)]);
    let shown = format!("{shown:?}").replace("rawhookword-0", "");
    assert!(!shown.contains("raw") && shown.contains("sleep 3; leave --token <hidden>"), "{shown}");
}

#[test]
fn a_summary_that_was_stored_raw_is_read_without_its_secrets() {
    let mut stored = json!({
        "target": {"command": "node server.js --key oldcommandword"},
        "terminations": [{"hook": "exec sh -c sleep 3; leave oldhookword"}, {"hook": "sleep 2s"}],
        "findings": [{"evidence": "The hook (`exec sh -c sleep 3; leave oldhookword`) failed: oldcommandword"}],
    });
    summary(&mut stored);
    let shown = json!({
        "target": {"command": "node server.js --key <hidden>"},
        "terminations": [{"hook": "exec sh -c sleep 3; leave <hidden>"}, {"hook": "sleep 2s"}],
        "findings": [{"evidence": "The hook (`exec <hidden>`) failed: <hidden>"}],
    });
    assert_eq!(stored, shown);
}
