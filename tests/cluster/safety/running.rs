//! A run that is under way, and the state that it must leave.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::{BINARY, Cluster, Namespace, Outcome, eventually, list};

/// A container's keys under which its pods stop cleanly.
pub const CLEAN: &str = "lifecycle: {preStop: {sleep: {seconds: 3}}}";
pub const FRESH: &str = "traffic: [{name: fresh, rate: 50}]\n";

pub struct Running {
    child: Child,
    progress: BufReader<ChildStderr>,
    printed: String,
    pub folder: PathBuf,
}

impl Running {
    pub fn start(cluster: &Cluster, scenario: &Path, flags: &[&str]) -> Self {
        let (mut command, folder) = cluster.command(scenario);
        Self::of(command.args(flags), folder)
    }

    pub fn of(command: &mut Command, folder: PathBuf) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { progress: BufReader::new(child.stderr.take().unwrap()), child, printed: String::new(), folder }
    }

    /// Returns when the run has printed `words`.
    pub fn until(mut self, words: &str) -> Self {
        while !self.printed.contains(words) {
            let read = self.progress.read_line(&mut self.printed).unwrap();
            assert!(read > 0, "the run ended before `{words}`:\n{}", self.printed);
        }
        self
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Fails if the run does not end by itself.
    pub fn finish(mut self) -> Outcome {
        let deadline = Instant::now() + Duration::from_secs(180);
        while self.child.try_wait().unwrap().is_none() {
            assert!(Instant::now() < deadline, "the run does not end:\n{}", self.printed);
            std::thread::sleep(Duration::from_millis(100));
        }
        self.progress.read_to_string(&mut self.printed).unwrap();
        self.child.stdout.take().unwrap().read_to_string(&mut self.printed).unwrap();
        Outcome { code: self.child.wait().unwrap().code(), printed: self.printed.clone(), folder: self.folder.clone() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            self.signal(Signal::TERM);
            self.child.wait().unwrap();
        }
    }
}

pub fn draingauge(arguments: &[&str]) -> Outcome {
    Outcome::of(Command::new(BINARY).args(arguments).output().unwrap(), PathBuf::new())
}

/// The Deployment's spec, but for the annotation of a restart.
pub fn spec(namespace: &Namespace) -> Value {
    let mut spec = namespace.list("deployments --field-selector metadata.name=web")[0]["spec"].clone();
    let annotations = &mut spec["template"]["metadata"]["annotations"];
    annotations["kubectl.kubernetes.io/restartedAt"] = json!("any");
    spec
}

pub fn cordoned() -> Vec<String> {
    let nodes = list("nodes --field-selector spec.unschedulable=true");
    nodes.iter().map(|node| node["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

pub fn agent(namespace: &Namespace) -> Value {
    namespace.list("pods --selector draingauge/agent").remove(0)
}

pub fn assert_restored(namespace: &Namespace, before: &Value) {
    assert_eq!(spec(namespace), *before);
    assert_eq!(cordoned(), [""; 0]);
    assert_eq!(namespace.list("leases,jobs"), [Value::Null; 0]);
    assert_eq!(list("leases --namespace default --selector draingauge/run"), [Value::Null; 0]);
    eventually("the agent had gone", || namespace.list("pods --selector draingauge/agent").is_empty());
}

/// `report` reads what the run recorded, at least its warm-up, and does not call it a pass.
pub fn assert_readable_and_no_pass(outcome: &Outcome) {
    let again = draingauge(&["report", outcome.folder.to_str().unwrap()]);
    assert!(matches!(again.code, Some(1 | 3)), "{again}\nafter {outcome}");
    assert!(outcome.summary()["requests"]["ok"].as_u64().unwrap() >= 20, "{again}\nafter {outcome}");
}
