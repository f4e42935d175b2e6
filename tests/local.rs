//! The local stage from end to end, with the sample server.

mod support;

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::MutexGuard;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process};
use serde_json::{Value, json};
use support::{BINARY, Outcome, turn};
use tempfile::TempDir;

/// How long a signalled process may wait for a CPU before the generator, too, would call it a stall.
const SCHEDULING_MS: f64 = 250.0;

struct Run {
    folder: TempDir,
    driver: Child,
    _turn: MutexGuard<'static, ()>,
}

impl Run {
    fn of(arguments: &[&str], scenario: &Value) -> Outcome<Self> {
        let _turn = turn();
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("scenario.yaml"), scenario.to_string())?;
        let printed = fs::File::create(folder.path().join("printed"))?;
        let mut command = Command::new(BINARY);
        command.args(arguments).args(["--out", "out"]).current_dir(&folder).process_group(0);
        command.env("DRAINGAUGE", BINARY).env("TMPDIR", folder.path());
        let driver = command.stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(printed).spawn()?;
        Ok(Self { folder, driver, _turn })
    }

    fn start(target: Value, steps: Value) -> Outcome<Self> {
        let traffic = json!([{"protocol": "http1", "path": "/?key=hunter2", "rate": 50, "connection": "fresh"}]);
        Self::of(&["run", "scenario.yaml"], &json!({"target": target, "traffic": traffic, "steps": steps}))
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.folder.path().join(file)).unwrap_or_default()
    }

    /// Returns what it printed.
    fn exits_with(&mut self, code: i32) -> Outcome<String> {
        let status = self.driver.wait()?;
        assert_eq!(status.code(), Some(code), "{}", self.read("printed"));
        Ok(self.read("printed"))
    }

    fn summary(&self) -> Outcome<Value> {
        Ok(serde_json::from_str(&self.read("out/summary.json"))?)
    }

    fn terminations(&self) -> Outcome<Vec<Value>> {
        Ok(serde_json::from_value(self.summary()?["terminations"].take())?)
    }

    /// Those that `family` wrote down.
    fn pids(&self) -> Vec<Pid> {
        self.read("pids").split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)).collect()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}

fn sample(flags: &[&str]) -> Value {
    json!([&["draingauge", "sample"], flags].concat())
}

/// A server that ignores its signal, and a child that never gets one. The server's pid is also in a file of its name.
fn family() -> Value {
    json!([
        "sh",
        "-c",
        r#"echo $$ > $HOSTNAME; sleep 120 & echo $$ $! >> pids; exec "$DRAINGAUGE" sample --on-signal ignore"#
    ])
}

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true that {what}");
        sleep(Duration::from_millis(20));
    }
}

fn is_alive(pid: &Pid) -> bool {
    test_kill_process(*pid).is_ok()
}

fn at(termination: &Value, moment: &str, bound: &str) -> Outcome<f64> {
    Ok(termination["moments"][moment][bound].as_f64().ok_or(format!("no {moment} in {termination}"))?)
}

#[test]
fn the_demo_shows_routing_lag_a_hard_stop_and_the_fix() -> Outcome {
    let mut run = Run::of(&["demo"], &Value::Null)?;
    let printed = run.exits_with(0)?;
    for part in ["FAIL", "PASS", "routing-lag", "hard-stop", "dropped", "finished", "out/broken/report.html"] {
        assert!(printed.contains(part), "{printed}");
    }
    let fixed: Value = serde_json::from_str(&run.read("out/fixed/summary.json"))?;
    assert_eq!((&fixed["findings"], &fixed["judged"]["failed"]), (&json!([]), &json!(0)));
    Ok(())
}

#[test]
fn the_servers_own_record_of_its_signal_lies_within_the_reported_bounds() -> Outcome {
    let hook = json!({"exec": {"command": ["sh", "-c", "echo hook of $HOSTNAME on $PORT; sleep 2"]}});
    let mut run =
        Run::start(json!({"command": sample(&[]), "preStop": hook, "stopSignal": "INT"}), json!(["rollout"]))?;
    run.exits_with(0)?;
    let started: jiff::Timestamp = serde_json::from_value(run.summary()?["started"].take())?;
    let terminations = run.terminations()?;
    assert_eq!(terminations.len(), 2);
    for stop in &terminations {
        let name = stop["pod"].as_str().ok_or("no name")?;
        let log = run.read(&format!("out/output/{name}.log"));
        assert!(log.contains(&format!("hook of {name} on ")), "{log}");
        let logged: i64 = log.lines().find_map(|line| line.strip_suffix(" signal INT")).ok_or(log.clone())?.parse()?;
        let logged = (logged - started.as_microsecond()) as f64 / 1000.0;
        // The server writes its line when it next runs, which is after the signal was sent but before it exits.
        assert!(at(stop, "signal", "earliestMs")? - 1.0 <= logged, "{logged} in {stop}");
        assert!(logged <= at(stop, "exited", "latestMs")? + 1.0, "{logged} in {stop}");
        assert!(logged <= at(stop, "signal", "latestMs")? + SCHEDULING_MS, "{logged} in {stop}");
        assert!(at(stop, "signal", "earliestMs")? - at(stop, "deleted", "atMs")? >= 2000.0, "{stop}");
        assert_eq!(stop["moments"]["signal"]["source"], "process");
    }
    Ok(())
}

#[test]
fn a_program_that_ignores_its_signal_is_killed_with_its_children_two_seconds_after_a_hook_that_overran() -> Outcome {
    let mut run =
        Run::start(json!({"command": family(), "preStop": "exec sleep 60", "grace": "2s"}), json!(["delete"]))?;
    run.exits_with(1)?;
    let [stop] = &run.terminations()?[..] else { panic!("{}", run.read("printed")) };
    assert_eq!((&stop["killed"], &stop["containers"][0]["exitCode"]), (&json!(true), &json!(137)));
    assert!(at(stop, "signal", "earliestMs")? - at(stop, "deleted", "atMs")? >= 2000.0, "{stop}");
    assert!(at(stop, "exited", "latestMs")? - at(stop, "signal", "earliestMs")? >= 2000.0, "{stop}");
    assert_eq!(run.summary()?["findings"][0]["cause"], "hook-overrun");
    assert_eq!((run.pids().len(), run.pids().iter().any(is_alive)), (6, false));
    Ok(())
}

#[test]
fn scaling_down_stops_the_newest_and_an_http_hook_holds_the_signal_back() -> Outcome {
    let target =
        json!({"command": sample(&[]), "ready": "/ready", "preStop": {"httpGet": {"path": "/prestop?ms=2000"}}});
    let mut run = Run::start(target, json!([{"scale": {"replicas": 3}}, {"scale": {"replicas": 2}}]))?;
    run.exits_with(0)?;
    let [stop] = &run.terminations()?[..] else { panic!("{}", run.read("printed")) };
    assert_eq!(stop["pod"], "replica-3");
    assert_eq!(stop["hook"], "httpGet /prestop", "a query can hold a token");
    assert!(at(stop, "signal", "earliestMs")? - at(stop, "deleted", "atMs")? >= 2000.0, "{stop}");
    Ok(())
}

#[test]
fn as_pid_1_a_shell_keeps_the_signal_or_the_run_says_why_it_cannot_be_tried() -> Outcome {
    let command = json!(["sh", "-c", r#"echo pid $$; "$DRAINGAUGE" sample; echo after"#]);
    let hook = json!({"exec": {"command": ["sh", "-c", "echo main $MAINPID is $(cat /proc/1/comm)"]}});
    let mut run =
        Run::start(json!({"command": command, "pid1": true, "preStop": hook, "grace": "3s"}), json!(["delete"]))?;
    let can = |flags: &[&str]| {
        let trial = Command::new("unshare").args(flags).args(["--pid", "--fork", "--mount-proc", "true"]).output();
        trial.is_ok_and(|output| output.status.success())
    };
    if !can(&[]) && !can(&["--user", "--map-current-user", "--keep-caps"]) {
        assert!(run.exits_with(2)?.contains("cannot run the program as PID 1"));
        return Ok(());
    }
    run.exits_with(1)?;
    assert_eq!(run.summary()?["findings"][0]["cause"], "signal-ignored");
    let log = run.read("out/output/replica-1.log");
    assert!(log.contains("pid 1\n") && log.contains("main 1 is sh\n") && !log.contains("signal TERM"), "{log}");
    Ok(())
}

#[test]
fn no_process_outlives_ctrl_c_or_kill_9() -> Outcome {
    for signal in [Signal::INT, Signal::KILL] {
        let mut run = Run::start(json!({"command": family(), "preStop": "sleep 20s"}), json!(["rollout"]))?;
        eventually("the rollout has started both new replicas", || run.pids().len() == 8);
        assert!(run.pids().iter().all(is_alive));
        // To the whole group, as a terminal or a CI runner sends it.
        kill_process_group(Pid::from_child(&run.driver), signal)?;
        if signal == Signal::INT {
            run.exits_with(130)?;
            assert!(!run.pids().iter().any(is_alive));
            assert_eq!(run.summary()?["verdict"], "inconclusive");
        }
        eventually("every process has ended", || !run.pids().iter().any(is_alive));
    }
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_program_that_daemonises_is_refused_and_its_daemon_ended() -> Outcome {
    let script = "setsid sh -c 'echo $$ >> pids; exec sleep 120' & until [ -s pids ]; do sleep 0.05; done";
    let mut run = Run::start(json!({"command": ["sh", "-c", script], "replicas": 1}), json!(["rollout"]))?;
    assert!(run.exits_with(2)?.contains("stay in the foreground"));
    assert_eq!((run.pids().len(), run.pids().iter().any(is_alive)), (1, false));
    Ok(())
}

#[test]
fn a_replica_that_crashes_gives_no_pass_even_if_every_gate_holds() -> Outcome {
    let target = json!({"command": family(), "replicas": 3, "routingLag": "0s", "preStop": "sleep 2s", "grace": "3s"});
    let traffic = json!([{"protocol": "http1", "rate": 50, "connection": "fresh"}]);
    let scenario = json!({"target": target, "traffic": traffic, "steps": ["delete"], "gates": ["failed < 50%"], "defaultGates": false});
    let mut run = Run::of(&["run", "scenario.yaml"], &scenario)?;
    eventually("the replacement has started", || run.pids().len() == 8);
    kill_process(Pid::from_raw(run.read("replica-2").trim().parse()?).ok_or("no pid")?, Signal::KILL)?;
    let printed = run.exits_with(3)?;
    assert!(printed.contains("replica-2 exited with 137"), "{printed}");
    Ok(())
}

#[test]
fn a_command_that_cannot_serve_is_bad_input_with_its_output_and_a_fix() -> Outcome {
    for (target, parts) in [
        (json!({"command": ["no-such-program"]}), ["`no-such-program` was not found", "install it"]),
        (json!({"command": ["sh", "-c", "echo no $((40 + 2)) here; exit 7"]}), ["exited with 7", "| no 42 here"]),
        (json!({"command": ["sleep", "120"], "readyTimeout": "1s"}), ["did not listen", "'$PORT'"]),
        (json!({"command": sample(&[]), "ready": "/nowhere", "readyTimeout": "3s"}), ["with 404", "listening on"]),
    ] {
        let printed = Run::start(target, json!(["rollout"]))?.exits_with(2)?;
        assert!(parts.iter().all(|part| printed.contains(part)), "{printed}");
    }
    Ok(())
}

#[test]
fn a_secret_that_the_program_prints_is_kept_out_of_the_results() -> Outcome {
    let command = json!(["sh", "-c", r#"echo "GET /?key=hunter$((1 + 1))"; exec "$DRAINGAUGE" sample"#]);
    let mut run = Run::start(json!({"command": command}), json!([{"wait": "0.1s"}]))?;
    run.exits_with(3)?;
    assert!(run.read("out/output/replica-1.log").starts_with("GET /?<hidden>\n"));
    Ok(())
}

#[test]
fn a_replica_that_dies_in_its_hook_has_its_exit_recorded_and_no_signal() -> Outcome {
    for hook in ["exec sh -c 'kill -ABRT $MAINPID; sleep 20'", "httpGet /prestop?ms=20000"] {
        let mut run = Run::start(json!({"command": family(), "preStop": hook}), json!(["delete"]))?;
        eventually("the replacement has started", || run.pids().len() == 6);
        // The exec hook has done this already.
        let _ = kill_process(Pid::from_raw(run.read("replica-1").trim().parse()?).ok_or("no pid")?, Signal::ABORT);
        run.exits_with(1)?;
        let [stop] = &run.terminations()?[..] else { panic!("{}", run.read("printed")) };
        let container = &stop["containers"][0];
        assert_eq!((&container["exitCode"], &container["hookFailure"]), (&json!(134), &Value::Null), "{stop}");
        assert_eq!((&stop["crashed"], &container["exited"]["source"]), (&json!(true), &json!("process")), "{stop}");
        assert_eq!(container["signal"], Value::Null, "{stop}");
    }
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_shell_that_exits_over_its_server_is_named_with_what_it_printed() -> Outcome {
    let script = r#"trap 'echo leaving, password=hunter22; exit 0' TERM; "$DRAINGAUGE" sample & wait"#;
    let target = json!({"command": ["sh", "-c", script], "replicas": 1, "preStop": "sleep 1s", "routingLag": "100ms"});
    let traffic = json!([{"path": "/slow?ms=1500", "rate": 10, "connection": "fresh"}]);
    let mut run = Run::of(&["run", "scenario.yaml"], &json!({"target": target, "traffic": traffic}))?;
    let printed = run.exits_with(1)?;
    let [finding]: [Value; 1] = serde_json::from_value(run.summary()?["findings"].take())?;
    let has = |key: &str, text: &str| finding[key].to_string().contains(text);
    assert!(has("evidence", "`sh > draingauge`") && has("fix", "with `exec`"), "{printed}");
    assert!(has("log", "leaving, password=<hidden>"), "{finding}");
    Ok(())
}

#[test]
fn a_run_whose_replicas_all_exit_in_the_warm_up_ends_with_their_output_and_can_keep_no_logs() -> Outcome {
    let script = r#""$DRAINGAUGE" sample & until [ -e out/history.bin ]; do sleep 0.02; done; echo no config; exit 3"#;
    let scenario = json!({"target": {"command": ["sh", "-c", script]}, "traffic": [{"expect": 204}]});
    let mut run = Run::of(&["run", "scenario.yaml", "--no-logs"], &scenario)?;
    let printed = run.exits_with(2)?;
    assert!(printed.contains("every replica has exited") && printed.contains("| no config"), "{printed}");
    assert!(!run.folder.path().join("out/output").exists());
    Ok(())
}
