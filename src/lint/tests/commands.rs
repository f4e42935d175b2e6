//! What hooks and containers run.

use super::*;

fn with_hook(command: &[&str]) -> Vec<Rule> {
    with_app("lifecycle/preStop", json!({"exec": {"command": command}}))
}

#[test]
fn a_hook_that_cannot_run_as_it_is_written_warns() {
    for command in [
        &[][..],
        &["sleep 5"],
        &["/bin/sh -c", "sleep 5"],
        &["sh", "-c sleep 5"],
        &["sh", "sleep 5"],
        &["sh", "-c", "sleep", "5"],
        &["sh", "-c", "sleep 5", "nginx -s quit"],
        &["sh", "-c", "'sleep 5'"],
        &["sh", "-c", "sleep 5 nginx -s quit\n"],
        &["sleep", "5", "&&", "nginx", "-s", "quit"],
        &["sleep", "5;", "nginx"],
        &["sleep", "$(DELAY)"],
        &["sleep"],
    ] {
        assert_eq!(with_hook(command), [Rule::HookCannotRun], "{command:?}");
    }
    for command in [
        &["sleep", "5s"][..],
        &["sh", "-c", "sleep ${DELAY:-5} >/dev/null 2>&1"],
        &["sh", "-c", "sleep $((2 + 3))"],
        &["sh", "-c", "(sleep 5); nginx -s quit"],
        &["sh", "-c", "sleep 5\nnginx -s quit\n"],
        &["sh", "-c", "sleep 3; exec \"$@\"", "sh", "drain"],
        &["sh", "-c", "sleep 5", "--"],
        &["sh", "-c", "pkill -f cron; sleep 5"],
        &["sh", "/hooks/stop.sh", "5"],
        &["python", "-c", "import time; time.sleep(5)"],
    ] {
        assert_eq!(with_hook(command), [], "{command:?}");
    }
}

#[test]
fn a_hook_needs_its_program_and_its_port() {
    let (image, hook) = (format!("{APP}/image"), format!("{APP}/lifecycle/preStop"));
    assert_eq!(rules(&[(&image, json!("gcr.io/distroless/java21")), (&hook, shell("sleep 5"))]), [Rule::HookCannotRun]);
    assert_eq!(rules(&[(&hook, json!({"httpGet": {"path": "/drain", "port": "admin"}}))]), [Rule::HookCannotRun]);
    assert_eq!(rules(&[(&hook, json!({"httpGet": {"path": "/drain", "port": "http"}}))]), []);
}

#[test]
fn a_hook_must_sleep_before_it_stops_the_server() {
    assert_eq!(with_hook(&["/usr/sbin/nginx", "-s", "quit"]), [Rule::HookDoesNotWait]);
    assert_eq!(with_hook(&["pkill", "-TERM", "web"]), [Rule::HookDoesNotWait]);
    for script in
        ["nginx -s quit; sleep 9", "echo bye; kill -QUIT 1", "apachectl -k graceful-stop", "touch /x", "sleep 5 &"]
    {
        assert_eq!(with_hook(&["sh", "-c", script]), [Rule::HookDoesNotWait], "{script}");
    }
    for script in [
        "sleep 5; nginx -s quit",
        "/drain.sh; kill 1",
        "kill -USR2 1; sleep 5",
        "kong quit --wait=15",
        "sleep 5 & wait",
    ] {
        assert_eq!(with_hook(&["sh", "-c", script]), [], "{script}");
    }
}

#[test]
fn quitquitquit_needs_post_only_in_envoy() {
    let beside = |image: &str, port: u16| {
        let hook = json!({"preStop": {"httpGet": {"path": "/quitquitquit", "port": port}}});
        rules(&[(&format!("{POD}/containers/1"), json!({"name": "side", "image": image, "lifecycle": hook}))])
    };
    assert_eq!(beside("cloud-sql-proxy:2.14.0", 9091), []);
    assert_eq!([beside("envoyproxy/envoy:v1.31", 8001), beside("mesh:1", 15020)], [[Rule::HookNeedsPost]; 2]);
}

#[test]
fn a_trap_counts_only_where_the_shell_can_run_it() {
    let command = |script: &str| with_app("command", json!(["sh", "-c", script]));
    for script in [
        "trap 'kill 0' TERM; serve",
        "trap 'kill 0' TERM; tail -f log & serve",
        "stop() { kill $pid; wait $pid; }; trap stop TERM; serve",
        "trap 'kill $!' INT; serve & wait",
    ] {
        assert_eq!(command(script), [Rule::ShellKeepsSignal], "{script}");
    }
    assert_eq!(command("serve & pid=$!; trap 'kill $pid; wait $pid' TERM; wait $pid"), []);
    assert_eq!(command("trap 'stop; exit' TERM; start; while true; do sleep 1; done"), []);
}

#[test]
fn bash_and_ash_pass_only_where_they_exec_the_last_command() {
    let keeps = |script: &str| ["bash", "ash"].map(|it| !with_app("command", json!([it, "-c", script])).is_empty());
    assert_eq!(keeps("cd /app && serve"), [false, false]);
    assert_eq!(keeps("set -e; cd /app && serve"), [true, false]);
    assert_eq!(keeps("set -e\ncd /app\nserve \\\n  --port 80\n"), [false, true]);
    assert_eq!(keeps("serve\n# done"), [true, true]);
    assert_eq!(keeps("trap tidy EXIT; serve"), [true, true]);
    assert_eq!(with_app("command", json!(["tini", "--", "sh", "-c", "migrate; serve"])), [Rule::ShellKeepsSignal]);
}

#[test]
fn a_package_manager_is_no_way_to_start_a_server() {
    for command in [
        json!(["npm", "start"]),
        json!(["/usr/local/bin/yarn", "run", "serve"]),
        json!(["dumb-init", "--", "env", "A=1", "pnpm", "start"]),
        json!(["sh", "-c", "migrate && exec npm start"]),
        json!(["go", "run", "."]),
    ] {
        assert_eq!(with_app("command", command.clone()), [Rule::WrapperKeepsSignal], "{command}");
    }
    assert_eq!(with_app("args", json!(["npm", "start"])), [Rule::WrapperKeepsSignal]);
    assert_eq!(with_app("command", json!(["sh", "-c", "npm run migrate && exec node server.js"])), []);
}
